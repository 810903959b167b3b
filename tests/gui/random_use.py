"""Uses the real window at random: `python -m tests.gui.random_use FOLDER SEED EVENTS`.

Exits with 1 after a traceback or a wrapper that could outlive its object. `test_random_use.py`
starts it with a scratch home, and with freed memory overwritten so that using it is fatal.
"""

import faulthandler
import gc
import random
import sys
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
from PySide6.QtCore import (
    QMetaObject,
    QMimeData,
    QObject,
    QPoint,
    QPointF,
    Qt,
    QThread,
    QTimer,
    QUrl,
)
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLineEdit,
    QMenu,
    QScrollArea,
    QWidget,
)
from shiboken6 import Shiboken

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from gui.shell import application
from gui.widgets import jobs
from gui.widgets.fields import FormField
from gui.widgets.preferences import remember
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops

KEYS = (
    *["Tab"] * 8,
    *(
        "Shift+Tab",
        "Space",
        "Return",
        "Esc",
        "Up",
        "Down",
        "Left",
        "Right",
        "Home",
        "End",
        "PgDown",
    ),
    *("Backspace", "+", "-", "3", "a", "F1", "Shift+Down", "Ctrl+A", "Ctrl+C", "Ctrl+V", "Ctrl+Z"),
    *("Ctrl+Return", "Ctrl+PgDown", "Ctrl+PgUp", "Ctrl+1", "Ctrl+2", "Ctrl+3", "Ctrl+S", "Ctrl+R"),
)
TEXTS = ("", "0", "1", "3", "-1", "0.3", "0.2, 0.5", "64", "256", "2-40", "1e999", "nan", "<b>&x")
TEXTS += ("x" * 300,)
PASSPHRASE = "maple tundra violin ochre ferry"


def untracked_wrappers():
    """Wrappers of what Qt owns and can free without telling Python, which only a QObject does."""
    return Counter(
        type(one).__name__
        for one in Shiboken.getAllValidWrappers()
        if isinstance(one, Shiboken.Object)
        and not isinstance(one, QObject | QMetaObject)
        and not (Shiboken.ownedByPython(one) or Shiboken.createdByPython(one))
    )


def visible_widgets(kind=QWidget):
    """From the top left. `findChildren` would change which wrapper keeps which alive."""
    found = [one for one in QApplication.allWidgets() if isinstance(one, kind) and one.isVisible()]
    return sorted(found, key=lambda one: (*one.mapToGlobal(QPoint()).toTuple(), one.width()))


def write_inputs(folder):
    """Choices of files to open, each a list of paths that are chosen together."""
    everyone = sample_dataset(POPULATION)
    for name in ("sets", "vectors"):
        (folder / name).mkdir()
    for part in range(2):
        rows = np.flatnonzero(everyone.identities.codes % 2 == part)[:400]
        save_dataset(everyone.subset(rows), folder / "sets" / f"{part}.npz")
    for row, name in enumerate(("Ada", "Bob", "Cy")):
        np.save(folder / "vectors" / name, everyone.embeddings[20 * row])
    np.save(folder / "flawed.npy", everyone.embeddings[:60] * (np.arange(60) > 1)[:, None])
    np.savetxt(folder / "table.csv", everyone.embeddings[:60], delimiter=",")
    (folder / "ids.txt").write_text("".join(f"p{row // 3}\n" for row in range(60)))
    (folder / "scores.csv").write_text(
        "score,label\n" + "".join(f"{row % 7 + 3 * (row % 2)},{row % 2}\n" for row in range(200))
    )
    (folder / "broken.npz").write_bytes(b"PK cut short")
    write_crops(folder / "faces", "Ada/1.png", "Ada/2.png", "Bob/1.png")
    remember("photos/recognizer", saved(recogniser(), folder / "tiny.onnx"))
    groups = ("sets/0.npz", "sets/1.npz") * 3 + ("sets", "vectors", "vectors/*", "vectors/Ada.npy")
    groups += ("faces", "faces/*/*", "*.csv", "table.csv", "scores.csv", "[fi]*.*", "broken.npz")
    return [sorted(folder.glob(pattern)) for pattern in groups]


class RandomUser:
    """Acts from a timer, and so goes on inside modal dialogs and menus."""

    def __init__(self, window, folder, seed, events):
        self._window, self._folder, self._left = window, folder, events
        self._random = random.Random(seed)
        self._inputs = write_inputs(folder)
        self._levels = [0]  # of the event loops from which an action is under way
        self._patient_until = 0.0
        self.done = Counter()
        self.faults = 0
        QFileDialog.getOpenFileNames = lambda *_: ([*map(str, self._paths())], "")
        QFileDialog.getOpenFileName = lambda _, title, *__: (str(self._file(title)), "")
        QFileDialog.getExistingDirectory = lambda *_: str(folder / self._pick(["sets", "faces"]))
        QFileDialog.getSaveFileName = self._destination

    def note_fault(self, error):
        self.faults += 1
        traceback.print_exception(error)
        return "fault"

    def note_collection(self, *_):
        if threading.current_thread() is not threading.main_thread():
            traceback.print_stack()
            self.note_fault(RuntimeError("garbage was collected on a worker"))

    def step(self):
        QTimer.singleShot(2, self.step)
        level = QThread.currentThread().loopLevel()
        if level <= self._levels[-1] or (time.monotonic() < self._patient_until and self._busy()):
            return
        self._left -= 1
        if self._left < 0:
            self._finish()
        self._window.show()  # it may have been told to quit
        weights = {self._click: 12, self._press: 8, self._type: 3, self._drag: 1, self._wait: 1}
        if not (QApplication.activePopupWidget() or QApplication.activeModalWidget()):
            weights |= {
                self._menu: 2,
                self._drop: 1,
                self._run: 2,
                self._turn: 1,
                self._resize: 0.2,
            }
        (act,) = self._random.choices(list(weights), list(weights.values()))
        self.done[act.__name__] += 1
        self._levels.append(level)
        try:
            act()
        finally:
            self._levels.pop()

    def _finish(self):
        # Events are wrapped for as long as their handler runs, which may be around this call.
        left = [name for name in untracked_wrappers() if not name.endswith("Event")]
        print(f"{self.done.total()} events, {self.faults} faults, wrappers: {left}")
        application.leave(1 if self.faults or left else 0)

    def _pick(self, choices):
        return self._random.choice(choices)

    def _busy(self):
        return any(runner.busy for runner in self._window.findChildren(jobs.JobRunner))

    def _paths(self):
        written = [[path] for path in sorted(self._folder.glob("saved*"))]
        return self._pick(written if written and self._random.random() < 0.2 else self._inputs)

    def _file(self, title):
        fitting = sorted(self._folder.glob(f"saved*{title.split()[-1]}"))  # study, gallery
        return self._pick(fitting or self._paths())

    def _destination(self, parent, title, start, filters):
        name = f"saved{self._random.randrange(4)}"
        return str(self._folder / name), self._pick(filters.split(";;"))

    def _front(self):
        if front := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            return front
        return self._pick([*[self._window] * 6, *filter(QWidget.isWindow, visible_widgets())])

    def _aim(self, kind=QWidget):
        """A window, a widget in it that takes input, and a point on that widget."""
        front = self._front()
        widgets = [
            one
            for one in visible_widgets(kind)
            if one.window() is front
            and (one.focusPolicy() != Qt.FocusPolicy.NoFocus or one.inherits("QMenuBar"))
        ]
        widget = self._pick(widgets or [front])
        for area in visible_widgets(QScrollArea):
            if area.isAncestorOf(widget):
                area.ensureWidgetVisible(widget)
        across, down = (int(self._random.random() * size) for size in widget.size().toTuple())
        return front, widget, widget.mapTo(front, QPoint(across, down))

    def _click(self):
        front, _, point = self._aim(self._pick([QWidget, QAbstractButton]))
        click = self._pick([*[QTest.mouseClick] * 9, QTest.mouseDClick])
        button = self._pick([*[Qt.MouseButton.LeftButton] * 19, Qt.MouseButton.RightButton])
        click(front.windowHandle(), button, pos=point)

    def _drag(self):
        front, _, point = self._aim()
        end = point + QPoint(*(self._random.randint(-150, 150) for _ in range(2)))
        handle, button = front.windowHandle(), Qt.MouseButton.LeftButton
        QTest.mousePress(handle, button, pos=point)
        if Shiboken.isValid(handle):
            QTest.mouseMove(handle, end)
        if Shiboken.isValid(handle):
            QTest.mouseRelease(handle, button, pos=end)

    def _press(self):
        key, front = QKeySequence(self._pick(KEYS))[0], self._front()
        if not QApplication.activePopupWidget():
            front.activateWindow()
        QTest.keyClick(front.windowHandle(), key.key(), key.keyboardModifiers())

    def _type(self):
        front, editor, _ = self._aim(QLineEdit)
        if not isinstance(editor, QLineEdit):
            return
        if editor.echoMode() == QLineEdit.EchoMode.Password:
            for one in filter(front.isAncestorOf, visible_widgets(QLineEdit)):
                one.setText(PASSPHRASE)
        else:
            editor.setFocus()
            editor.clear()
            QTest.keyClicks(editor, self._pick([*TEXTS, *[""] * 6]))

    def _menu(self):
        menus = self._window.menuBar().findChildren(QMenu)
        QAction.trigger(self._pick([action for menu in menus for action in menu.actions()]))

    def _drop(self):
        target = self._pick(
            [self._window, *filter(QWidget.acceptDrops, visible_widgets(FormField))]
        )
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(path) for path in self._paths()])
        details = QPointF(target.rect().center()), Qt.DropAction.CopyAction, content
        details += Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(target, kind(*details))

    def _run(self):
        page = self._window.current_page
        self._pick([page.primary_button, page.results.sample_button]).click()
        if self._random.random() < 0.3:
            self._wait()

    def _turn(self):
        self._window.show_page(self._pick(self._window.pages))

    def _resize(self):
        self._window.resize(self._random.randint(900, 1500), self._random.randint(500, 900))

    def _wait(self):
        self._patient_until = time.monotonic() + self._pick([0.05, 0.05, 0.2, 1.5])


def main(folder, seed, events):
    faulthandler.enable()
    program = application.start_application()
    program.setQuitOnLastWindowClosed(False)
    window = application.MainWindow(application.TABS)
    application.apply_scheme("Light")
    application.preload(window)
    user = RandomUser(window, Path(folder), int(seed), int(events))
    sys.excepthook = lambda _, error, __: user.note_fault(error)
    jobs.log_fault = user.note_fault
    gc.callbacks.append(user.note_collection)
    QTimer.singleShot(0, user.step)
    program.exec()


if __name__ == "__main__":
    main(*sys.argv[1:])
