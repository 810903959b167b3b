"""A study saved from any of the pages reopens with its result, and repeats."""

import numpy as np
import pytest

from engine.core.serialisation import to_json
from engine.data.saving import save_dataset
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.scores_page import ScoresPage
from gui.verification.sweep_page import SweepPage
from gui.verification.templates_page import TemplatesPage
from tests.engine.verification import oracle
from tests.gui.test_studies import choose_menu


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page_type", "dropped", "values"),
    [
        (EvaluationPage, "faces.npz", {"protocol": "folds", "folds": 2, "length": 99}),
        (IdentificationPage, "faces.npz", {"strangers": 0.5, "length": 99}),
        (ScoresPage, "scores.txt", {"distance": True}),
        (ScoresPage, "scores.txt", {"identity_columns": ("1", "2"), "failure_score": 3.0}),
        (ScoresPage, "named.csv", {"score_column": "b", "person_from": "folder"}),
        (ScoresPage, "named.csv", {"score_column": "3", "label_column": "match"}),
        (SweepPage, "faces.npz", {"lengths": (32, 99), "methods": ("soft",)}),
        (TemplatesPage, "faces.npz", {"bins": 3}),
    ],
)
def test_a_study_reopens_and_repeats(user, open_page, cli, tmp_path, page_type, dropped, values):
    save_dataset(oracle.faces(40, blur=1.0), tmp_path / "faces.npz")
    (tmp_path / "scores.txt").write_text("a a p 1\na b q 3\nb a r 2\nb b s 2\n")
    (tmp_path / "named.csv").write_text(
        "x,y,a,b,match\nA/1,A/2,0.9,0.4,1\nA/1,B/1,0.6,0.5,1\nB/1,B/2,0.3,0.7,0\n"
    )
    page, study = open_page(page_type), tmp_path / "work.antipode-study"
    user.drop(page.window(), tmp_path / dropped)
    page.form.set_values(values)
    user.click(page.primary_button)
    user.will_choose(study)
    choose_menu(page.window(), "Save study")
    user.wait()
    assert cli.json("run", study)["same"]
    assert '"label":"Bin"' not in study.read_text("utf-8")  # a picture of templates

    reopened = open_page(page_type)
    user.drop(reopened.window(), study)
    assert reopened.results.document.headlines == page.results.document.headlines
    assert not reopened.results.stale
    user.click(reopened.primary_button)
    assert to_json(reopened.finding.document) == to_json(page.finding.document)


@pytest.mark.slow
def test_a_study_keeps_the_answers_about_a_pair_list(user, open_page, cli, tmp_path):
    people = np.arange(40) // 2
    embeddings = np.eye(20)[people] + np.random.default_rng(0).normal(0, 0.05, (40, 20))
    names = [f"{row}.jpg" for row in range(40)]
    np.savez(tmp_path / "faces.npz", embeddings=embeddings, identity=people, filename=names)
    lines = [f"{row} {row + 1} {row % 2}\n" for row in range(39)]
    (tmp_path / "pairs.txt").write_text("".join(lines))
    page, study = open_page(EvaluationPage), tmp_path / "work.antipode-study"
    user.drop(page.window(), tmp_path / "faces.npz")
    answers = {"pair_labels": "reversed", "numbers_are_names": True}
    page.form.set_values({"protocol": "pairs", "methods": ("cosine",), **answers})
    page.form.set_values({"pairs": tmp_path / "pairs.txt"})
    user.click(page.primary_button)
    user.will_choose(study)
    choose_menu(page.window(), "Save study")
    user.wait()
    assert cli.json("run", study)["same"]

    reopened = open_page(EvaluationPage)
    user.drop(reopened.window(), study)
    assert {name: reopened.form.value(name) for name in answers} == answers
    user.click(reopened.primary_button)
    assert to_json(reopened.finding.document) == to_json(page.finding.document)
