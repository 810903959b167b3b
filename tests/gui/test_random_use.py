"""Whatever is pressed, the window neither fails nor touches memory that Qt has freed.

The long run: ANTIPODE_RANDOM_SEEDS=10 ANTIPODE_RANDOM_EVENTS=2000 scripts/test -k random_keys
"""

import os
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from gui.capacity.capacity_page import CapacityPage
from gui.widgets.theme import choose_scheme
from resources import MANUAL
from tests.gui.random_use import untracked_wrappers

SEEDS = int(os.environ.get("ANTIPODE_RANDOM_SEEDS", 1))
EVENTS = int(os.environ.get("ANTIPODE_RANDOM_EVENTS", 200))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_keys_and_clicks(tmp_path, seed):
    homes = ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
    environment = dict.fromkeys(homes, str(tmp_path / "home")) | {
        "PYTHONPATH": str(MANUAL.parent),
        "MPLCONFIGDIR": matplotlib.get_cachedir(),
        # glibc then overwrites what is freed, though not in its cache of small blocks.
        "MALLOC_PERTURB_": "165",
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    }
    run = subprocess.run(
        [sys.executable, "-m", "tests.gui.random_use", tmp_path, str(seed), str(EVENTS)],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600 + EVENTS,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.slow
def test_a_reopened_study_is_worked_on_without_leaving_stale_wrappers(user, qtbot, tmp_path):
    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        qtbot.keyClick(QApplication.focusWidget() or window, key, modifier)
        user.wait()

    def estimate(threshold):
        page.thresholds.field.set_value("thresholds")
        user.type(page.form.field("thresholds").editor, threshold)
        press(Qt.Key.Key_Tab)
        press(Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)

    (tmp_path / "sets").mkdir()
    for start, name in enumerate(("first", "sets/a", "sets/b")):
        part = sample_dataset(POPULATION).subset(np.arange(start, 900, 3))
        save_dataset(part, tmp_path / f"{name}.npz")
    window = user.open_window()
    page = window.page(CapacityPage)
    window.show_page(page)
    user.drop(window, tmp_path / "first.npz")
    estimate("0.3")
    user.will_choose(tmp_path / "work.antipode-study")
    window.study.save()
    user.wait()

    window.study.open(window.study.path)
    user.wait()
    user.click(page.primary_button)
    choose_scheme("Dark")
    press(Qt.Key.Key_F1)
    user.will_choose(tmp_path / "sets")
    press(Qt.Key.Key_O, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
    estimate("0.4")
    result = page.finding.result
    assert (len(result.sets), result.settings.thresholds) == (3, (0.4,))
    assert window.help_window.isVisible()
    assert not untracked_wrappers()
