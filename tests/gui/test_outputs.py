"""The window keeps inputs and galleries, and its own files private."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from gui.gallery.dialogs import ask_new_passphrase
from gui.verification.templates_page import TemplatesPage
from gui.widgets.fields import FileField
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.preferences import remember

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cause"), [("people.npz", "an input"), ("g.npz", "a gallery")])
def test_an_export_replaces_no_input_and_no_gallery(user, open_page, tmp_path, name, cause):
    np.savez(tmp_path / "people.npz", embeddings=np.random.default_rng(0).normal(size=(8, 16)))
    shutil.copy(next(FIXTURES.glob("*.gallery")), tmp_path / "g.npz")
    before = (tmp_path / name).read_bytes()
    page = open_page(TemplatesPage)
    user.drop(page.window(), tmp_path / "people.npz")
    user.click(page.primary_button)
    user.will_choose(tmp_path / name)
    user.press(page, "Export templates…")
    assert f"it is {cause}" in page.results.exporter.problem.text()
    assert (tmp_path / name).read_bytes() == before


def test_the_dialog_stays_open_for_a_weak_passphrase(user, open_page):
    page, problems = open_page(TemplatesPage), []

    def try_two(dialog):
        for passphrase in ("abc", "test-pass"):
            problems.append(dialog.problem.text())
            for editor in dialog.editors:
                user.type(editor, passphrase)
            user.click(dialog.action_button, wait=False)

    user.on_dialog(try_two)
    assert ask_new_passphrase(page, "lab.gallery") == "test-pass"
    assert "fewer than 8 characters" in problems[1]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_preferences_are_for_their_owner_only_also_older_ones(tmp_path):
    for value in ("first", "second"):
        remember("key", value)
        [file] = (tmp_path / "ini").rglob("*.ini")
        assert value in file.read_text()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        file.chmod(0o644)


def test_a_path_may_be_pasted_in_quotes(qtbot, tmp_path):
    qtbot.addWidget(field := FileField("Scores", ""))
    field.editor.setText(f'"{tmp_path / "our scores.txt"}"')
    assert field.value() == tmp_path / "our scores.txt"


def test_a_suggested_name_is_no_device(monkeypatch, qapp):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *given: (given[2], ""))
    assert choose_destination(None, "Save", "Aux", {".csv": "CSV"}).name == "aux_.csv"
