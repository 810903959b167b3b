"""A plot opened large, and exported for print."""

import pytest
from pypdf import PdfReader
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from gui.widgets.plot import LargePlot
from tests.documents import TRICKY
from tests.gui.test_pages import LEFT, ExamplePage


@pytest.fixture
def plots(open_page, user):
    page = open_page(ExamplePage)
    user.click(page.results.sample_button)
    return page.results.section.plots


def export(user, plot):
    user.click(plot.export_button)
    return QApplication.activeModalWidget()


@pytest.mark.slow
def test_a_click_or_enter_opens_a_plot_large_and_a_drag_does_not(plots, user, qtbot):
    canvas = plots[0].canvas
    spot = canvas.position_of(0.2, 0.8)
    qtbot.mouseClick(canvas, LEFT, pos=spot)
    user.wait()
    large = QApplication.activeModalWidget()
    assert large.card.canvas.height() > 1.5 * canvas.height()
    qtbot.keyClick(large.card.canvas, Qt.Key.Key_Left)
    assert plots[0].readout.text().startswith("Threshold 0.4000")
    qtbot.keyClick(large.card.canvas, Qt.Key.Key_Escape)
    qtbot.mousePress(canvas, LEFT, pos=spot)
    qtbot.mouseMove(canvas, spot + QPoint(30, 0))
    qtbot.mouseRelease(canvas, LEFT)
    user.wait()
    assert QApplication.activeModalWidget() is None
    qtbot.keyClick(canvas, Qt.Key.Key_Return)
    assert isinstance(QApplication.activeModalWidget(), LargePlot)
    QApplication.activeModalWidget().reject()


@pytest.mark.slow
def test_an_export_has_what_was_chosen_and_is_remembered(plots, user, tmp_path):
    plots[0].canvas.zoom(10)
    dialog = export(user, plots[0])
    before = dialog.preview.image
    dialog.size_choice.set_value("own")
    for name, text in {"figure_width": "127", "figure_height": "50.8", "font_size": "9"}.items():
        dialog.numbers[name].editor.setText(text)
    dialog.title.setText("From $5 to $6")
    dialog.names[TRICKY].setText("_ours")
    user.wait()
    assert dialog.preview.image.width() / dialog.preview.image.height() == pytest.approx(2.5, 0.01)
    assert dialog.preview.image != before
    user.will_choose(tmp_path / "plot.pdf")
    user.click(dialog.save_button)
    [page] = PdfReader(tmp_path / "plot.pdf").pages
    assert (page.mediabox.width, page.mediabox.height) == pytest.approx((360, 144))
    for text in ("From $5 to $6", "_ours", "0.52"):  # the last is a tick of the zoomed view
        assert text in page.extract_text()

    again = export(user, plots[0])
    assert (again.title.text(), again.names[TRICKY].text()) == ("From $5 to $6", "_ours")
    again.reject()
    other = export(user, plots[1])
    assert (other.title.text(), other.status.text()) == ("", "127 × 50.8 mm, with text of 9 pt")
    other.reject()


@pytest.mark.slow
def test_a_size_without_room_is_explained_and_cannot_be_saved(plots, user):
    dialog = export(user, plots[0])
    dialog.numbers["font_size"].editor.setText("30")
    user.wait()
    assert "needs a width of 170 mm" in dialog.problem.text()
    assert not dialog.save_button.isEnabled()
    dialog.numbers["font_size"].editor.setText("7")
    user.wait()
    user.click(dialog.copy_button)
    assert not QApplication.clipboard().image().isNull()
