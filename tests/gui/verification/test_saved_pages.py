"""A study saved from any of the pages reopens with its result, and repeats."""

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
        (SweepPage, "faces.npz", {"lengths": (32, 99), "methods": ("soft",)}),
        (TemplatesPage, "faces.npz", {"bins": 3}),
    ],
)
def test_a_study_reopens_and_repeats(user, open_page, cli, tmp_path, page_type, dropped, values):
    save_dataset(oracle.faces(40, blur=1.0), tmp_path / "faces.npz")
    (tmp_path / "scores.txt").write_text("a a p 1\na b q 3\nb a r 2\nb b s 2\n")
    page, study = open_page(page_type), tmp_path / "work.antipode-study"
    user.drop(page.window(), tmp_path / dropped)
    page.form.set_values(values)
    user.click(page.primary_button)
    user.will_choose(study)
    choose_menu(page.window(), "Save study")
    user.wait()
    assert cli.json("run", study)["same"]
    assert '"label":"Bin"' not in study.read_text()  # a picture of templates

    reopened = open_page(page_type)
    user.drop(reopened.window(), study)
    assert reopened.results.document.headlines == page.results.document.headlines
    assert not reopened.results.stale
    user.click(reopened.primary_button)
    assert to_json(reopened.finding.document) == to_json(page.finding.document)
