"""Several inputs, kept results and samples that are left out, in the window."""

import pytest
from PySide6.QtWidgets import QInputDialog

from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from gui.capacity.calculator_page import CalculatorPage
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.scores_page import ScoresPage
from tests.engine.verification.test_side_by_side import DATA, recogniser, write_scores
from tests.gui.test_studies import choose_menu


def legend(page):
    return [line.label for line in page.shown_results.section.plots[0].chart.layers]


def tabs(page):
    bar = page.kept.tabs
    return [bar.tabText(place) for place in range(bar.count()) if bar.isTabVisible(place)]


def save(user, page, study):
    user.will_choose(study)
    choose_menu(page.window(), "Save study")
    user.wait()


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{features}.npz" for features in (32, 20, 12)]
    for path in paths:
        save_dataset(recogniser("", features=int(path.stem)), path)
    return paths


@pytest.mark.slow
@pytest.mark.parametrize("page_type", [EvaluationPage, IdentificationPage])
def test_datasets_dropped_together_are_compared(user, open_page, cli, files, tmp_path, page_type):
    page = open_page(page_type)
    user.drop(page.window(), *files)
    user.click(page.primary_button)
    assert sorted(legend(page)) == ["12.npz", "20.npz", "32.npz"]
    save(user, page, tmp_path / "work.antipode-study")
    assert cli.json("run", tmp_path / "work.antipode-study")["same"]
    for _ in range(2):
        user.press(page.form, "×")
    assert isinstance(page.form.value("data"), Dataset)
    assert "negative" in page.form.value("methods")


@pytest.mark.slow
def test_score_files_are_compared_and_reopened(user, open_page, tmp_path):
    paths = [
        write_scores(
            tmp_path / f"{features}.txt", recogniser("", features=features), "{a} {b} {score}"
        )
        for features in (32, 12)
    ]
    page = open_page(ScoresPage)
    user.drop(page.window(), paths[0])
    user.press(page.form, "+ Compare")
    user.click(page.primary_button)
    assert "Choose this first" in user.reads(page.form)
    user.drop(page.window(), *paths)
    user.click(page.primary_button)
    assert "“32.txt” beats “12.txt”" in user.reads(page.results)
    save(user, page, tmp_path / "work.antipode-study")
    reopened = open_page(ScoresPage)
    user.drop(reopened.window(), tmp_path / "work.antipode-study")
    assert reopened.request() == page.request()


@pytest.mark.slow
def test_a_kept_result_overlays_and_pairs_after_reopening(
    user, open_page, cli, files, tmp_path, monkeypatch
):
    page, study = open_page(EvaluationPage), tmp_path / "work.antipode-study"
    user.drop(page.window(), files[0])
    page.form.set_values({"methods": ("cosine", "negative"), "length": 256})
    user.click(page.primary_button)
    user.press(page, "Keep")
    assert tabs(page) == ["Latest", "Result 1"]
    assert not page.kept.keep_button.isEnabled()
    page.form.set_values({"bins": 3})
    user.click(page.primary_button)
    assert tabs(page) == ["Latest: Bins 3", "Comparison", "Bins 4"]
    assert legend(page) == ["Cosine", "Negative (Bins 4)", "Negative (Bins 3)"]
    *_, differing = page.shown_results.document.sections[0].tables
    assert [column.cells for column in differing.columns] == [["Bins"], ["4"], ["3"]]
    page.kept.tabs.setCurrentIndex(2)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("k = 4", True))
    user.press(page, "Rename…")
    page.kept.tabs.setCurrentIndex(1)
    before = page.shown_results.document
    assert "paired 95 % intervals" in before.notes[0].text
    save(user, page, study)
    assert [one["same"] for one in cli.json("run", study)["analyses"]] == [True, True]

    reopened = open_page(EvaluationPage)
    user.drop(reopened.window(), study)
    assert tabs(reopened) == ["Latest: Bins 3", "Comparison", "k = 4"]
    assert reopened.shown_results.document.notes == before.notes
    user.click(reopened.primary_button)
    assert reopened.shown_results.document.notes == before.notes
    reopened.kept.tabs.setCurrentIndex(2)
    user.will_answer("Remove")
    user.press(reopened, "Remove")
    assert reopened.results.isVisible()
    assert not reopened.kept.isVisible()


def test_a_result_without_curves_is_kept_with_what_differs(user, open_page):
    page = open_page(CalculatorPage)
    user.press(page, "Try with sample data")
    first = page.results.document.headlines
    user.press(page, "Keep")
    page.form.set_values({"inter_angle": 0.8})
    user.wait()
    page.kept.tabs.setCurrentIndex(1)
    user.wait()
    figures, details, differing = page.shown_results.document.sections[0].tables
    assert details.columns[3].cells[0] == first[0].detail
    assert figures.columns[1].cells == [one.value for one in first]
    assert differing.columns[2].cells == ["0.8"]
    page.kept.tabs.setCurrentIndex(2)
    assert page.shown_results.document.headlines == first


@pytest.mark.slow
def test_a_misfiled_sample_is_left_out_and_put_back(user, open_page, cli, tmp_path):
    people = DATA.identities.texts()
    people[0] = "P9"
    values = DATA.embeddings.copy()
    values[0] = -values[36:40].mean(axis=0)
    save_dataset(Dataset.from_arrays(values, people, names=DATA.names), tmp_path / "faces.npz")
    page = open_page(EvaluationPage)
    user.drop(page.window(), tmp_path / "faces.npz")
    page.form.set_values({"methods": ("cosine",)})
    user.click(page.primary_button)
    user.show_section(page, "Worst pairs")
    page.results.section.tables[1].view.selectRow(0)
    menu = page.leave_out_menu
    assert menu.button.isVisible()
    menu.aboutToShow.emit()
    offer = menu.actions()[0]
    assert offer.text() == "Leave out P0/P0_0001.jpg, filed as P9 (in 4 worst pairs)"
    offer.trigger()
    user.wait()
    assert "Left out by choice, 1 sample: P0/P0_0001.jpg" in user.reads(page.results)
    save(user, page, tmp_path / "work.antipode-study")
    assert (
        cli.json("run", tmp_path / "work.antipode-study")["analyses"][0]["result"]["samples"] == 239
    )
    reopened = open_page(EvaluationPage)
    user.drop(reopened.window(), tmp_path / "work.antipode-study")
    user.press(reopened.form, "P0/P0_0001.jpg")
    user.click(reopened.primary_button)
    assert reopened.finding.result.setup.samples == 240
