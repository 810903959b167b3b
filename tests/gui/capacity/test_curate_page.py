"""Curating in the window, from dropping a file to taking the set away."""

from dataclasses import replace

import numpy as np
from PIL import Image

from engine.data.dataset import assemble
from engine.data.saving import save_dataset
from gui.capacity.curate_page import CuratePage


def test_a_set_is_curated_shown_and_exported(open_page, user, tmp_path):
    (tmp_path / "photos").mkdir()
    names = [f"{row}.png" for row in range(12)]
    for row, name in enumerate(names):
        Image.new("RGB", (40, 40), (row, 0, 0)).save(tmp_path / "photos" / name)
    rows = np.eye(16)[:4].repeat(3, axis=0) + 0.05 * np.random.default_rng(0).random((12, 16))
    made = replace(assemble("made", rows, names=names), photo_folder=tmp_path / "photos")
    save_dataset(made, tmp_path / "made.npz")
    page = open_page(CuratePage)
    user.drop(page.form.field("data"), tmp_path / "made.npz")
    user.click(page.primary_button)
    assert "Choose the thresholds" in user.reads(page.form)
    page.form.set_values({"preset": "thresholds", "thresholds": (0.5,)})
    user.click(page.primary_button)
    assert "4 of 12 photos" in user.reads(page.results)
    user.show_section(page, "Left out")
    assert len(page.results.section.faces[0].view.rows) == 8

    (tmp_path / "copies").mkdir()
    for action, name in zip(page.export_menu.actions(), ("a.csv", "a.npz", "copies"), strict=True):
        user.will_choose(tmp_path / name)
        action.trigger()
        user.wait()
    assert "Copied 4 photos" in user.reads(page.results)
    lines = [line.split(",") for line in (tmp_path / "a.csv").read_text().splitlines()]
    kept = {name for _, name, kept, _ in lines if kept == "1"}
    assert kept == {path.name for path in (tmp_path / "copies").iterdir()}
    assert kept == set(np.load(tmp_path / "a.npz")["filename"])
