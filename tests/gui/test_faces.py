"""Rows of faces in the window: cropped, read only when in view, and opened large."""

import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from engine.documents.document import Column, Document, FaceRow, FaceSheet, Photo, Section, Table
from gui.capacity.calculator_page import CalculatorPage
from gui.widgets import photos as photo_widgets

BOX = (0.6, 0.4, 0.2, 0.3)


@pytest.fixture
def portrait(tmp_path):
    """A blue photo with a red face, off its centre."""
    image = Image.new("RGB", (300, 200), "blue")
    image.paste("red", (165, 65, 255, 155))
    image.save(tmp_path / "face.png")
    return str(tmp_path / "face.png")


@pytest.fixture
def show(open_page, user):
    def show_section(**parts):
        page = open_page(CalculatorPage)
        page.results.show_document(Document("Faces", sections=(Section("All", **parts),)))
        user.wait()
        page.grab()  # painting asks for the pictures
        user.wait()
        return page.results.section

    return show_section


def test_a_face_is_cropped_and_opens_whole_on_a_click_or_enter(show, portrait, qtbot, user):
    pair = FaceRow("A pair", (Photo(portrait, "<b>first", BOX), Photo("gone.png", "second")))
    crowd = FaceRow("A crowd", tuple(Photo(portrait, f"{place}", BOX) for place in range(30)))
    view = show(faces=(FaceSheet("Sheet", (pair, crowd)),)).faces[0].view
    area = view.face_rect((0, 0)).adjusted(4, 4, -4, -4)
    painted = view.viewport().grab().toImage()
    assert {painted.pixelColor(at).name() for at in (area.topLeft(), area.bottomRight())} == {
        "#ff0000"
    }
    assert view.face_rect((1, 29)).right() < view.viewport().width()

    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=area.center())
    dialog = QApplication.activeModalWidget()
    dialog.grab()
    user.wait()
    assert dialog.view.grab().toImage().pixelColor(20, 240).name() == "#0000ff"
    user.press(dialog, "Next")
    assert set(user.reads(dialog).split("\n")) == {"gone.png", "2 of 2"}
    user.press(dialog, "Close")

    for key in (
        Qt.Key.Key_Down,
        Qt.Key.Key_Down,
        Qt.Key.Key_Up,
        Qt.Key.Key_Right,
        Qt.Key.Key_Return,
    ):
        qtbot.keyClick(view, key)
    dialog = QApplication.activeModalWidget()
    assert (dialog.windowTitle(), dialog.view.photo.caption) == ("A crowd", "1")
    dialog.reject()


def test_only_the_faces_in_view_are_read(show, monkeypatch, qtbot, user):
    read = []
    monkeypatch.setattr(photo_widgets, "_read_thumbnail", lambda path, *_: read.append(path.name))
    rows = tuple(FaceRow("Pair", (Photo(f"{row}a"), Photo(f"{row}b"))) for row in range(3000))
    view = show(faces=(FaceSheet("Sheet", rows),)).faces[0].view
    qtbot.keyClick(view, Qt.Key.Key_End)
    view.grab()
    user.wait()
    assert {"0a", "2999b"} <= set(read)
    assert len(read) == len(set(read)) < 150


def test_a_photo_in_a_table_opens_too(show, portrait, qtbot):
    columns = (Column("Name", ["a"]), Column("Probe", [portrait], "photo"))
    view = show(tables=(Table("Table", columns),)).tables[0].view
    for column in range(2):
        assert QApplication.activeModalWidget() is None
        middle = view.visualRect(view.rows.index(0, column)).center()
        qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert QApplication.activeModalWidget().view.photo.path == portrait
    QApplication.activeModalWidget().reject()
