"""Fixtures that drive the real window as a user does."""

import gc

import pytest
from PySide6.QtCore import QMimeData, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLabel

from gui.shell.application import TABS
from gui.shell.main_window import MainWindow
from gui.widgets import turns
from gui.widgets.jobs import JobRunner
from gui.widgets.theme import apply_scheme


@pytest.fixture(autouse=True)
def _like_the_application(qapp, tmp_path):
    for kind in (QSettings.Format.IniFormat, QSettings.Format.NativeFormat):
        QSettings.setPath(kind, QSettings.Scope.UserScope, str(tmp_path / "ini"))
    apply_scheme("Light")
    # As in the application, only the GUI thread may collect Qt objects.
    gc.disable()
    yield
    gc.collect(1)


class User:
    """What a person does at the window."""

    def __init__(self, qtbot, monkeypatch):
        self._qtbot, self._monkeypatch = qtbot, monkeypatch
        self.windows = []

    def open_window(self, tabs=TABS):
        window = MainWindow(tabs)
        self.windows.append(window)
        window.show()
        self._qtbot.waitExposed(window)
        return window

    def wait(self):
        """Until no job runs and everything is drawn."""

        def quiet():
            runners = [one for window in self.windows for one in window.findChildren(JobRunner)]
            return turns.idle() and not any(runner.busy for runner in runners)

        for _ in range(2):
            self._qtbot.wait(5)
            self._qtbot.waitUntil(quiet, timeout=300_000)

    def click(self, button, wait=True):
        assert button.isVisible()
        assert button.isEnabled()
        spot = button.rect().center()
        if isinstance(button, QAbstractButton) and button.inherits("QCheckBox"):
            spot.setX(8)
        self._qtbot.mouseClick(button, Qt.MouseButton.LeftButton, pos=spot)
        if wait:
            self.wait()

    def press(self, within, text, wait=True):
        """Click the visible button with this text."""
        buttons = [one for one in within.findChildren(QAbstractButton) if one.isVisible()]
        self.click(next(one for one in buttons if one.text().replace("&", "") == text), wait)

    def type(self, editor, text):
        editor.clear()
        self._qtbot.keyClicks(editor, text)

    def drop(self, target, *paths, wait=True):
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        details = Qt.DropAction.CopyAction, content, Qt.MouseButton.LeftButton
        details += (Qt.KeyboardModifier.NoModifier,)
        place = QPointF(target.rect().center())
        QApplication.sendEvent(target, QDragEnterEvent(place, *details))
        QApplication.sendEvent(target, QDropEvent(place, *details))
        if wait:
            self.wait()

    def will_choose(self, path, *more):
        """Answer file dialogs with this path, and those for several files with `more` too."""
        for name, answer in {
            "getOpenFileName": (str(path), ""),
            "getOpenFileNames": ([*map(str, (path, *more))], ""),
            "getSaveFileName": (str(path), ""),
            "getExistingDirectory": str(path),
        }.items():
            self._monkeypatch.setattr(QFileDialog, name, lambda *_, answer=answer: answer)

    def on_dialog(self, act):
        """Call `act(dialog)` on the next modal dialog, which it must close."""
        before = QApplication.activeModalWidget()
        timer = QTimer(self.windows[-1], interval=10)

        def look():
            dialog = QApplication.activeModalWidget()
            if dialog is not None and dialog is not before:
                timer.stop()
                try:
                    act(dialog)
                except BaseException:
                    dialog.reject()
                    raise

        timer.timeout.connect(look)
        timer.start()

    def will_answer(self, text):
        self.on_dialog(lambda dialog: self.press(dialog, text, wait=False))

    def show_section(self, page, title):
        tabs = page.results.section_tabs
        index = [tabs.tabText(index) for index in range(tabs.count())].index(title)
        self._qtbot.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(index).center())
        self.wait()

    @staticmethod
    def reads(widget):
        """All the text that the labels in a widget show."""
        texts = (one.text() for one in widget.findChildren(QLabel) if one.isVisible())
        return "\n".join(texts).replace("\N{NO-BREAK SPACE}", " ")


@pytest.fixture
def user(qtbot, monkeypatch):
    person = User(qtbot, monkeypatch)
    yield person
    for window in person.windows:
        for runner in window.findChildren(JobRunner):
            runner.shut_down()
        window.hide()
        window.deleteLater()
    qtbot.wait(1)


@pytest.fixture
def open_page(user):
    """`open_page(PageType, *others)` shows a window with these pages and returns the first."""
    return lambda *page_types: user.open_window({"Pages": page_types}).pages[0]
