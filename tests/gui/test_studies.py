"""Studies are saved by the window, reopened by it, and repeated by the command line."""

import json
import shutil
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu

from engine.app.studies import provenance
from engine.app.studies.study import read_study
from engine.core.serialisation import to_json
from engine.data.sample import POPULATION, sample_dataset
from engine.data.source import Layout, Source
from engine.readers import loading
from engine.readers.loading import load_dataset
from gui.capacity.calculator_page import CalculatorPage
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.scores_page import ScoresPage
from gui.verification.templates_page import TemplatesPage
from tests.engine.verification import oracle

TABS = {"Pages": (EvaluationPage, TemplatesPage, CalculatorPage)}


def choose_menu(window, text):
    next(
        one for one in window.findChildren(QAction) if one.text().replace("&", "") == text
    ).trigger()


def write_people(path, count=240):
    sample = sample_dataset(POPULATION).subset(np.arange(count))
    np.savez(path, embeddings=sample.embeddings, identity=sample.identities.texts())


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "lab").mkdir()
    write_people(tmp_path / "lab" / "people.npz")
    return tmp_path / "lab"


@pytest.fixture
def window(user, lab):
    """With a result on people.npz that is not saved yet."""
    window = user.open_window(TABS)
    user.drop(window, lab / "people.npz")
    window.pages[0].form.set_values({"length": 256, "seed": 7})
    user.click(window.pages[0].primary_button)
    return window


@pytest.fixture
def study(window, user, lab):
    user.will_choose(lab / "work")
    choose_menu(window, "Save study")
    user.wait()
    return lab / "work.antipode-study"


def reopen(user, study):
    window = user.open_window(TABS)
    user.drop(window, study)
    return window, window.pages[0]


@pytest.mark.slow
def test_a_reopened_study_shows_its_result_and_gives_it_again(window, study, user):
    original = to_json(window.pages[0].results.document)
    reopened, page = reopen(user, study)
    assert to_json(page.results.document) == original
    assert not reopened.isWindowModified()
    assert not page.results.stale
    user.click(page.primary_button)
    assert to_json(page.finding.document) == original


@pytest.mark.slow
def test_saving_a_reopened_study_keeps_its_results(study, user):
    before = json.loads(study.read_text("utf-8"))
    reopened, _ = reopen(user, study)
    choose_menu(reopened, "Save study")
    user.wait()
    assert json.loads(study.read_text("utf-8")) == before


@pytest.mark.slow
def test_settings_changed_after_the_run_are_kept_beside_the_result(window, study, user):
    window.pages[0].form.set_values({"length": 512})
    assert window.isWindowModified()
    choose_menu(window, "Save study")
    user.wait()
    _, page = reopen(user, study)
    assert page.form.value("length") == 512
    assert page.results.stale


@pytest.mark.slow
def test_a_study_holds_no_embedding_and_no_template(window, study, user, lab):
    page = window.page(TemplatesPage)
    window.show_page(page)
    page.form.set_values({"data": window.workspace.datasets[0]})
    user.click(page.primary_button)
    choose_menu(window, "Save study")
    user.wait()
    private = [c for section in page.results.document.sections for c in section.charts if c.private]
    text = study.read_text("utf-8")
    assert private
    assert '"private":true' not in text
    assert f"{np.load(lab / 'people.npz')['embeddings'][0, 0]:.7f}"[:-1] not in text


@pytest.mark.slow
def test_run_repeats_the_numbers(window, study, cli):
    answer = cli.json("run", study)
    page = window.pages[0]
    assert answer["same"] is answer["analyses"][0]["same"] is True
    assert answer["analyses"][0]["result"] == json.loads(
        to_json(page.analysis.summarise(page.finding.result))
    )
    assert "Same numbers" in cli.text("run", study, "--report", study.with_suffix(".html"))


def test_inputs_that_moved_with_the_study_are_found(study, lab, cli):
    moved = lab.rename(lab.with_name("elsewhere"))
    assert cli.json("run", moved / study.name)["same"]


@pytest.mark.slow
def test_a_moved_input_is_noticed_and_located(study, lab, user, cli, tmp_path):
    old, new = lab / "people.npz", tmp_path / "renamed.npz"
    shutil.move(old, new)
    assert "people.npz is no longer there" in cli.error("run", study)
    assert cli.json("run", study, "--locate", old, new)["same"]
    reopened, page = reopen(user, study)
    assert "changed or gone" in user.reads(page.results)
    user.will_choose(new)
    user.will_answer("Locate file…")
    user.click(page.primary_button)
    assert page.finding.request.inputs["data"].title == "renamed.npz"
    assert not page.results.banner.isVisible()
    assert "people.npz" not in json.dumps(save(reopened, user))


@pytest.mark.slow
def test_a_changed_input_is_noticed(study, lab, user, cli):
    write_people(lab / "people.npz", count=200)
    assert "people.npz has changed" in cli.error("run", study)
    assert cli.json("run", study, "--accept-changes")["same"] is False
    _, page = reopen(user, study)
    user.will_answer("Cancel")
    user.click(page.primary_button)
    assert page.finding is None
    user.will_answer("Use the changed one")
    user.click(page.primary_button)
    assert len(page.finding.request.inputs["data"]) == 200


@pytest.mark.slow
def test_results_outlive_their_input(window, study, lab, user):
    (lab / "people.npz").unlink()
    _, page = reopen(user, study)
    assert page.results.document.headlines == window.pages[0].results.document.headlines


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"version":2', '"version":3', 1), "newer Antipode"),
        (lambda text: text.replace('"length":256', '"length":"long"', 1), "whole number"),
        (lambda text: text.replace('"analysis":"', '"analysis":"x', 1), "no analysis"),
    ],
)
def test_a_spoilt_study_gets_a_clear_message(study, cli, spoil, message):
    study.write_text(spoil(study.read_text("utf-8")), "utf-8")
    assert message in cli.error("run", study)


def test_closing_with_unsaved_results_asks_first(window, user, lab):
    user.will_answer("Cancel")
    assert not window.close()
    user.will_choose(lab / "late")
    user.will_answer("Save")
    window.close()
    user.wait()
    assert (lab / "late.antipode-study").exists()
    assert not window.isVisible()


def save(window, user):
    choose_menu(window, "Save study")
    user.wait()
    return json.loads(window.study.path.read_text("utf-8"))["study"]


def test_a_study_takes_no_input_from_the_work_that_it_replaces(window, study, lab, user):
    page = window.pages[0]
    page.form.set_values({"pairs": lab / "other-pairs.txt"})
    user.will_answer("Discard")
    user.drop(window, study)
    assert page.form.value("pairs") is None


@pytest.mark.slow
def test_saving_while_an_input_is_away_loses_nothing(window, study, lab, user):
    window.pages[0].form.set_values({"length": 512})
    window.page(TemplatesPage).form.set_values({"data": window.workspace.datasets[0]})
    before = save(window, user)
    assert len(before["entries"]) == 3
    (lab / "people.npz").unlink()
    reopened, _ = reopen(user, study)
    assert save(reopened, user) == before


@pytest.mark.slow
def test_results_show_although_their_input_can_no_longer_be_read(study, lab, user):
    (lab / "people.npz").write_bytes(b"spoilt")
    _, page = reopen(user, study)
    user.will_answer("Use the changed one")
    user.click(page.primary_button)
    assert page.results.document.headlines
    box = QApplication.activeModalWidget()
    assert "people.npz" in user.reads(box)
    box.close()


def test_the_settings_of_a_cancelled_run_are_saved(window, study, user):
    page = window.page(TemplatesPage)
    page.form.set_values({"data": window.workspace.datasets[0], "seed": 11})
    page.trigger()
    page.runner.cancel()
    assert save(window, user)["entries"][-1]["provenance"]["settings"]["seed"] == 11


def test_closing_waits_for_the_exports_under_way(window, study, lab, user):
    gate = threading.Event()

    def write(path, progress):
        gate.wait(5)
        progress.check()
        path.touch()

    paths = [lab / "first.csv", lab / "second.csv"]
    for path in paths:
        window.pages[0].export(partial(write, path), path)
    window.close()
    gate.set()
    user.wait()
    assert all(path.exists() for path in paths)
    assert not window.isVisible()


def test_column_roles_and_a_labels_file_survive_a_move(user, lab):
    np.save(lab / "faces.npy", sample_dataset(POPULATION).embeddings[:8])
    (lab / "who.csv").write_text("".join(f"p{n // 2};q{n // 4}\n" for n in range(8)))
    source = Source(
        lab / "faces.npy", (lab / "who.csv",), layout=Layout(identity_column=("column 2",))
    )
    window = user.open_window(TABS)
    window.workspace.add(load_dataset(source))
    user.will_choose(lab / "work")
    before = json.dumps(save(window, user))
    moved = lab.rename(lab.with_name("elsewhere"))
    reopened, _ = reopen(user, moved / "work.antipode-study")
    assert json.dumps(save(reopened, user)) == before.replace(
        *(json.dumps(str(one))[:-1] for one in (lab, moved))
    )
    reopened.workspace.study_inputs.when_read(lambda: reopened.workspace.datasets, lambda: None)
    user.wait()
    assert reopened.workspace.datasets[0].people == 2


@pytest.mark.slow
def test_a_study_of_the_first_version_has_no_loose_files_and_opens(user, study):
    assert '"others":[]' in study.read_text("utf-8")
    study.write_text(study.read_text("utf-8").replace(',"others":[]', ""), "utf-8")
    later = user.open_window(TABS)
    user.drop(later, study)
    assert later.pages[0].form.value("data").title == "people.npz"


@pytest.mark.slow
def test_what_was_assumed_is_shown_and_kept_with_the_study(user, tmp_path):
    data = oracle.faces(40)
    names = [f"{name}/{name}_{row}.jpg" for row, name in enumerate(data.identities.texts())]
    np.savez(tmp_path / "guessed.npz", embeddings=data.embeddings, filename=names)
    window = user.open_window()
    page = window.page(EvaluationPage)
    window.show_page(page)
    user.drop(window, tmp_path / "guessed.npz")
    user.click(page.primary_button)
    line = "Assumed in reading: The folder in each row's path was taken as its identity."
    assert line in user.reads(page.results)
    path = tmp_path / "kept.antipode-study"
    user.will_choose(path)
    choose_menu(window, "Save study")
    user.wait()
    assert read_study(path).entries[0].document.all_notes[-1].text == line


def act_on_dataset(window, text):
    menu = next(one for one in window.findChildren(QMenu) if one.title() == "Da&tasets")
    menu.aboutToShow.emit()
    next(one for one in menu.actions() if one.text() == text).trigger()


def test_opening_and_saving_a_study_read_no_input(window, study, user, monkeypatch):
    monkeypatch.setattr(loading, "load_dataset", None)
    monkeypatch.setattr(provenance, "_file_hash", None)
    before = json.loads(study.read_text("utf-8"))["study"]
    reopened, page = reopen(user, study)
    assert page.results.document.headlines == window.pages[0].results.document.headlines
    assert "240 × 128 · 60 people · read when needed" in user.reads(page.form)
    assert save(reopened, user) == before


def test_a_new_study_asks_first_and_starts_from_nothing(window, user):
    page = window.pages[0]
    user.will_answer("Cancel")
    choose_menu(window, "New study")
    assert page.finding
    user.will_answer("Discard")
    choose_menu(window, "New study")
    assert (page.results.document, window.workspace.datasets) == (None, [])
    assert (page.form.value("length"), page.form.value("methods")[0]) == (4096, "cosine")
    assert not window.isWindowModified()


@pytest.mark.slow
def test_a_dataset_keeps_its_new_name(window, study, user, cli, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (" Lab <b>A ", True))
    act_on_dataset(window, "Rename people.npz…")
    assert window.isWindowModified()
    assert not window.pages[0].results.stale
    save(window, user)
    assert "Lab <b>A" in cli.text("run", study)
    _, page = reopen(user, study)
    assert page.form.value("data").title == "Lab <b>A"
    user.click(page.primary_button)
    assert "Lab <b>A" in page.finding.document.title


def test_a_closed_dataset_leaves_its_result_and_stays_closed(window, study, user):
    act_on_dataset(window, "Close people.npz")
    assert window.pages[0].results.stale
    save(window, user)
    reopened, page = reopen(user, study)
    assert not reopened.workspace.datasets
    assert page.results.stale
    assert page.results.document.headlines == window.pages[0].results.document.headlines


@pytest.mark.slow
def test_samples_leave_with_the_first_real_data_and_stay_out_of_its_study(user, lab):
    window = user.open_window({"Pages": (EvaluationPage, TemplatesPage, ScoresPage)})
    first, templates, scores = window.pages
    for page in (templates, scores):
        page.try_sample()
    user.wait()
    user.drop(window, lab / "people.npz")
    assert [one.title for one in window.workspace.datasets] == ["people.npz"]
    assert templates.results.document is scores.results.document is None
    for page in (templates, scores):
        page.try_sample()
    user.wait()
    assert templates.finding
    assert first.form.field("data").choice.editor.findText("Synthetic population") < 0
    user.will_choose(lab / "work")
    assert "synthetic" not in json.dumps(save(window, user)).lower()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_an_older_study_opens_and_is_saved_whole(user, tmp_path, name):
    path = Path(
        shutil.copy(Path(__file__).parents[1] / f"fixtures/{name}.antipode-study", tmp_path)
    )
    before = read_study(path).entries
    window = user.open_window()
    user.drop(window, path)
    shown = [page.results.document for page in window.analysis_pages if page.results.document]
    assert len(shown) == sum(one.document is not None for one in before)
    save(window, user)
    assert sorted(map(to_json, read_study(path).entries)) == sorted(map(to_json, before))


@pytest.mark.slow
def test_a_study_is_reported_as_a_whole_without_its_inputs(window, study, lab, user):
    window.page(CalculatorPage).try_sample()
    user.wait()
    save(window, user)
    (lab / "people.npz").unlink()
    reopened, _ = reopen(user, study)
    choose_menu(reopened, "Report the study…")
    user.wait()
    dialog = QApplication.activeModalWidget()
    for name, box in dialog.sections.items():
        box.setChecked(name.endswith(("Method", "repeat this")))
    user.will_choose(lab / "all.html")
    user.click(dialog.save_button)
    text = (lab / "all.html").read_text(encoding="utf-8")
    for page in (window.pages[0], window.page(CalculatorPage)):
        assert page.results.document.title in text
    assert "SHA-256" in text
    assert "<img" not in text
