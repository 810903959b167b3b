"""The parts that all pages share, on a page made for the purpose."""

import threading
from dataclasses import dataclass

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from engine.app.analyses import Analysis, DeclaredInput, Steps
from engine.core.settings import Settings, seed_setting, setting
from engine.data.sample import POPULATION
from engine.documents.document import Column, Table
from engine.documents.palette import DARK
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.table import TableModel, TableView
from gui.widgets.theme import apply_scheme
from tests.documents import DOCUMENT, TRICKY

LEFT = Qt.MouseButton.LeftButton


@dataclass(frozen=True)
class ExampleSettings(Settings):
    fmr: float = setting(0.001, "FMR", "", high=0.5, percent=True)
    by: str | None = setting(None, "By", "", attribute=True)
    stall: bool = setting(False, "Stall", "")
    seed: int = seed_setting()


def example(data, *, settings, progress):
    if settings.stall:
        progress.publish(settings)
    while settings.stall:
        progress.report(0.5)
        threading.Event().wait(0.01)
    return settings


class ExamplePage(AnalysisPage):
    title, purpose, action, help_page = "Example", "What it is for.", "Go", "capacity.md"
    analysis = Analysis(
        "example",
        ExampleSettings,
        lambda: Steps(example, lambda _: DOCUMENT, vars),
        (DeclaredInput("data", "dataset", "Dataset", "", required=True),),
    )

    def __init__(self, workspace):
        super().__init__(workspace)
        self.add_inputs("data")
        self.form.add_settings(ExampleSettings)

    def try_sample(self):
        self.form.set_values({"data": self.workspace.sample(POPULATION)})
        self.run()


@pytest.fixture
def page(open_page, user):
    page = open_page(ExamplePage)
    user.click(page.results.sample_button)
    return page


def test_a_missing_input_is_pointed_out_beside_its_field(open_page, user):
    page = open_page(ExamplePage)
    assert "What it is for." in user.reads(page.results)
    user.click(page.primary_button)
    assert "Choose this first" in user.reads(page.form)


def test_a_bad_advanced_setting_unfolds_and_says_why(page, user):
    page.form.field("seed").editor.setText("-1")
    user.click(page.primary_button)
    assert "Seed must be at least 0" in user.reads(page.form)


def test_a_changed_setting_marks_the_result_stale_until_the_next_run(page, user):
    user.type(page.form.field("fmr").editor, "1")
    page.form.field("by").editor.setCurrentText("gender")
    assert page.results.stale
    user.click(page.primary_button)
    assert not page.results.stale
    assert page.finding.result == ExampleSettings(fmr=0.01, by="gender")


def test_a_cancelled_job_leaves_its_partial_result_marked(page, user, qtbot):
    user.click(page.form.field("stall").editor)
    user.click(page.primary_button, wait=False)
    qtbot.waitUntil(lambda: page.finding is None)
    user.click(page.job_bar.cancel_button)
    assert "incomplete" in user.reads(page.results)
    assert not page.results.report_button.isEnabled()


def test_text_is_never_markup(page):
    showing = [one for one in page.findChildren(QLabel) if one.text() == TRICKY]
    assert {one.textFormat() for one in showing} == {Qt.TextFormat.PlainText}


def test_dragging_the_threshold_moves_the_rates(page, user, qtbot):
    plot = page.results.section.plots[0]
    start, end = plot.canvas.position_of(0.5, 0.5), plot.canvas.position_of(0.81, 0.5)
    qtbot.mousePress(plot.canvas, LEFT, pos=start)
    qtbot.mouseMove(plot.canvas, end)
    qtbot.mouseRelease(plot.canvas, LEFT, pos=end)
    assert plot.readout.text() == "Threshold 0.8000 · FMR 20.0 % · FNMR 40.0 %"
    qtbot.keyClick(plot.canvas, Qt.Key.Key_Left)
    assert plot.readout.text().startswith("Threshold 0.7000")


def test_plots_zoom_pan_and_reset(page, user, qtbot):
    plot = page.results.section.plots[0]
    canvas, whole = plot.canvas, plot.canvas.viewport.limits[:, 0].tolist()
    user.press(plot, "+")
    zoomed = canvas.viewport.limits[:, 0].tolist()
    assert np.ptp(zoomed) == pytest.approx(np.ptp(whole) / 1.5)
    start = canvas.position_of(0.7, 0.5)
    qtbot.mousePress(canvas, LEFT, pos=start)
    qtbot.mouseMove(canvas, start + QPoint(30, 0))
    qtbot.mouseRelease(canvas, LEFT)
    assert canvas.viewport.limits[:, 0].tolist()[0] < zoomed[0]
    user.press(plot, "Fit")
    assert canvas.viewport.limits[:, 0].tolist() == whole


def test_the_picture_follows_a_drag_that_outruns_the_painting(page, user, qtbot):
    canvas = page.results.section.plots[0].canvas
    for threshold in (0.2, 0.9, 0.3):
        canvas.move_threshold(threshold)
        qtbot.wait(2)
    user.wait()
    picture = canvas.grab().toImage()

    def darkness(x):
        spot = canvas.position_of(x, 0.5).x()
        rows = range(picture.height())
        return sum(picture.pixelColor(spot, y).lightness() < 100 for y in rows) / len(rows)

    assert darkness(0.3) > 0.5 > max(map(darkness, (0.2, 0.5, 0.9)))


def test_a_click_on_a_point_reports_its_key(page, qtbot):
    canvas = page.results.section.plots[1].canvas
    with qtbot.waitSignal(page.results.section.point_clicked) as click:
        qtbot.mouseClick(canvas, LEFT, pos=canvas.position_of(0.1, 900))
    assert click.args == ["two"]


def test_plots_follow_the_colour_scheme(page, user):
    apply_scheme("Dark")
    user.wait()
    assert (
        page.results.section.plots[0].canvas.grab().toImage().pixelColor(2, 2).name() == DARK.paper
    )


def test_a_template_picture_cannot_be_exported(page, user):
    user.show_section(page, "Templates")
    assert not page.results.section.plots[0].export_button.isVisible()


def test_tables_sort_with_missing_cells_last_and_copy_what_is_selected(page, user, qtbot):
    view = page.results.section.tables[0].view
    view.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    assert list(view.rows.order) == [2, 0, 1]
    view.selectRow(0)
    qtbot.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    user.wait()
    assert QApplication.clipboard().text().splitlines()[1:] == ["abe\t0.001\t"]
    view.rows.set_search("ZOË")
    assert list(view.rows.order) == [0]


def test_a_long_table_is_sorted_aside_and_the_last_choice_counts(page, user):
    view, numbers = page.results.section.tables[0].view, np.arange(9000) * 7919 % 3000
    names = Column("Name", [f"s{number}" for number in numbers])
    view.show_table(Table("Long", (names, Column("Row", [*range(9000)], "count"))))
    view.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    view.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    view.rows.set_search("S2")
    user.wait()
    expected = np.argsort(-numbers, kind="stable")
    assert view.rows.order == [row for row in expected if str(numbers[row])[0] == "2"]


def test_painting_a_table_does_not_visit_every_selected_row(qtbot, monkeypatch):
    asked, count = [], TableModel.rowCount
    monkeypatch.setattr(TableModel, "rowCount", lambda *given: asked.append(1) or count(*given))
    view = TableView()
    view.show_table(Table("Long", (Column("Row", [*range(20_000)], "count"),)))
    view.selectAll()
    view.grab()
    assert 0 < len(asked) < 2000


def open_report_dialog(page, user):
    user.click(page.results.report_button)
    return QApplication.activeModalWidget()


def test_table_and_report_are_saved(page, user, tmp_path):
    section = page.results.section
    for name, save in {
        "table.tex": section.tables[0].export_button.click,
        "report.html": lambda: open_report_dialog(page, user).save_button.click(),
    }.items():
        user.will_choose(tmp_path / name)
        save()
        user.wait()
        assert f"Saved {tmp_path / name}" in user.reads(page.results)
    assert "built-in synthetic sample" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plot", "table"])
def test_a_save_dialog_outlasts_the_result_behind_it(page, user, tmp_path, kind):
    def save(dialog):
        page.results.clear()
        user.wait()
        user.type(dialog.findChild(QLineEdit), str(tmp_path / "kept.csv"))
        dialog.accept()

    button = page.results.section.tables[0].export_button
    if kind == "plot":
        user.click(page.results.section.plots[0].export_button)
        button = QApplication.activeModalWidget().save_button
    user.on_dialog(save)
    button.click()
    user.wait()
    assert (tmp_path / "kept.csv").stat().st_size


def test_a_name_completed_with_its_ending_replaces_nothing_unasked(page, user, tmp_path):
    (tmp_path / "report.html").write_text("old")
    user.will_choose(tmp_path / "report")
    dialog = open_report_dialog(page, user)
    user.will_answer("Cancel")
    user.click(dialog.save_button)
    dialog.reject()
    assert (tmp_path / "report.html").read_text() == "old"


def test_a_search_and_a_sorting_end_with_their_table(page):
    def numbered(title):
        return Table(title, (Column("Name", [f"{title} {row}" for row in range(20)]),))

    card = page.results.section.tables[0]
    card.show_table(numbered("pair"))
    card.search.setText("pair 1")
    card.view.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    card.show_table(numbered("person"))
    assert card.view.shown_table() == numbered("person")


def test_a_file_name_may_start_with_a_tilde(page):
    field = page.form.add_input(DeclaredInput("list", "file", "List", ""))
    field.editor.setText("~scores.csv")
    assert field.value().name == "~scores.csv"


@pytest.mark.slow
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_plots_can_be_zoomed_without_end(page, user, factor):
    for plot in page.results.section.plots:
        for _ in range(120):
            plot.canvas.zoom(factor)
        user.wait()
        assert np.isfinite(plot.canvas.viewport.limits).all()
