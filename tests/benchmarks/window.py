"""What the window feels like: `python -m tests.benchmarks.window [SCENE…]`, with a display.

Each scene runs the real program in a new process, with caches and preferences of its own. A stall
is the longest gap between ticks of a 2 ms timer. Cancel is timed until the worker has stopped.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

REAL_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
LARGE = 50_000
READING_SECONDS = 1.5  # between the window's appearance and a click


class Stage:
    def __init__(self, launched):
        from PySide6.QtCore import Qt, QTimer

        from engine.core.caches import use_user_cache
        from engine.core.workers import pin_numeric_threads

        pin_numeric_threads()
        use_user_cache()
        from gui.shell.application import open_window, start_application

        self.application = start_application()
        self.window = open_window()
        self.wait(lambda: self.window.windowHandle().isExposed())
        self.opening_seconds = time.time() - launched
        self.stall, self._tick = 0.0, time.perf_counter()
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self._note)
        self._timer.start()

    def _note(self):
        now = time.perf_counter()
        self.stall, self._tick = max(self.stall, now - self._tick), now

    def wait(self, done):
        from PySide6.QtCore import QEventLoop, QTimer

        started, loop = time.perf_counter(), QEventLoop()
        timer = QTimer(interval=5, timeout=lambda: done() and loop.quit())
        timer.start()
        loop.exec()
        return time.perf_counter() - started

    def pause(self, seconds):
        end = time.perf_counter() + seconds
        self.wait(lambda: time.perf_counter() > end)

    def page(self, title):
        page = next(page for page in self.window.pages if page.title == title)
        self.window.show_page(page)
        return page

    def open(self, path):
        """Seconds until the dataset is shown, and the longest stall."""
        from gui.widgets import turns

        self.stall = 0.0
        self.window.open_paths([path])
        whole = self.wait(lambda: not self.window.workspace.opener.runner.busy and turns.idle())
        return f"| {whole:.2f} s | {1000 * self.stall:.0f} ms"

    def run(self, page, button):
        """Seconds to the first result and to the whole, drawn, and the longest stall."""
        from gui.widgets import turns

        self.stall = 0.0
        page.results.clear()
        button.click()
        first = self.wait(lambda: page.results.document or not page.runner.busy)
        whole = first + self.wait(lambda: not page.runner.busy and turns.idle())
        assert page.results.document, f"{page.title} gave no result"
        for section in range(page.results.section_tabs.count()):
            page.results.section_tabs.setCurrentIndex(section)
            self.wait(turns.idle)
        return f"{first:.2f} s | {whole:.2f} s | {1000 * self.stall:.0f} ms"

    def cancel(self, page, after):
        before = set(threading.enumerate())
        page.primary_button.click()
        worker = next(iter(set(threading.enumerate()) - before))
        self.pause(after)
        assert page.runner.busy, "the job ended before Cancel"
        page.job_bar.cancel_button.click()
        return f"{1000 * self.wait(lambda: not worker.is_alive()):.0f} ms"


def launch(stage, name, reading=READING_SECONDS):
    print(f"| {name}: window up | {stage.opening_seconds:.2f} s | | | |")
    stage.pause(reading)
    page = stage.page("Gallery")
    timing = stage.run(page, page.results.sample_button)
    print(f"| {name}: sample enrolled, clicked after {reading:g} s | {timing} | |")


def samples(stage):
    stage.pause(3)
    for title in [page.title for page in stage.window.pages]:
        page = stage.page(title)
        print(f"| Sample: {title} | {stage.run(page, page.results.sample_button)} | |")


def real_data(stage):
    if not REAL_DATA.is_dir():
        return
    stage.pause(3)
    for title, name, values in (
        ("Error rates", "lfw.npz", {"methods": ("cosine",)}),
        ("Error rates", "lfw.npz", {"methods": ("cosine", "positive", "negative", "soft")}),
        ("Privacy", "lfw-test.npz", {"attribute": "gender"}),
        ("Generators", "lfw.npz", {"thresholds": (0.456, 0.353, 0.204)}),
    ):
        page = stage.page(title)
        stage.open(REAL_DATA / name)
        page.restore({"data": page.form.value("data"), **values})
        timing, cancel = stage.run(page, page.primary_button), stage.cancel(page, after=0.05)
        methods = ", ".join(values.get("methods", ()))
        print(f"| {title} of {name} {methods} | {timing} | {cancel} |")


def large_data(stage):
    from tests.benchmarks.commands import write_people

    path = Path(os.environ["XDG_CONFIG_HOME"], "people.npz")
    write_people(path, LARGE, 512)
    stage.pause(3)
    stage.page("Gallery")
    print(f"| Open {LARGE:,} × 512 | {stage.open(path)} | |")
    data = stage.window.workspace.datasets[-1]
    for title, values in (
        ("Gallery", {}),
        ("Verify", {}),
        ("Search", {}),
        ("Error rates", {}),
        ("Search accuracy", {}),
        ("Privacy", {"attribute": "gender"}),
        ("Generators", {"data": [data], "thresholds": (0.3, 0.2)}),
        ("Curate", {"thresholds": (0.3,)}),
    ):
        page = stage.page(title)
        getattr(page, "restore", page.form.set_values)({"data": data, **values})
        print(f"| {title} of these | {stage.run(page, page.primary_button)} | |")


SCENES = {
    "first-hurried": lambda stage: launch(stage, "First launch", reading=0),
    "first": lambda stage: launch(stage, "First launch"),
    "later": lambda stage: launch(stage, "Later launch", reading=0),
    "samples": samples,
    "real": real_data,
    "large": large_data,
}


def main(names):
    print("| Action | First result | Whole | Longest stall | Cancel |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        for name in names or SCENES:
            cache = tempfile.mkdtemp(dir=home) if name == "first-hurried" else home
            places = {"XDG_CACHE_HOME": cache, "XDG_CONFIG_HOME": home}
            command = [sys.executable, "-um", __spec__.name, "--play", name, str(time.time())]
            subprocess.run(command, env=os.environ | places, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--play"]:
        stage = Stage(float(sys.argv[3]))
        SCENES[sys.argv[2]](stage)
        stage.pause(3)  # lets the background compiling end, as a real visit would
        os._exit(0)
    main(sys.argv[1:])
