import numpy as np
import pytest

from gui.verification.sweep_page import SweepPage
from gui.verification.templates_page import TemplatesPage


@pytest.mark.slow
def test_the_sample_gives_templates_that_can_be_exported(user, open_page, tmp_path):
    page = open_page(TemplatesPage)
    user.click(page.results.sample_button)
    assert "In-sample" in user.reads(page)
    user.show_section(page, "Score matrix")
    user.will_choose(tmp_path / "templates.npz")
    user.press(page, "Export templates…")
    saved, shown = np.load(tmp_path / "templates.npz"), page.finding.result.shown_scores
    assert saved["negatives"].shape == (2800, 4096)
    assert np.array_equal(saved["scores"][: len(shown), : len(shown)], shown)


def test_ready_made_templates_need_no_encoder(user, open_page):
    page = open_page(TemplatesPage)
    page.form.set_values({"rows_hold": "positives"})
    assert not page.form.field("enlarge").isVisible()
    page.form.set_values({"data": page.workspace.sample("probes")})
    user.click(page.primary_button)
    assert "holds no positive templates" in user.reads(page.form)


def test_the_sweep_runs_the_typed_grid(user, open_page):
    page = open_page(SweepPage)
    user.type(page.form.field("lengths").editor, "64, 512")
    user.type(page.form.field("bins").editor, "2")
    user.click(page.results.sample_button)
    assert "inverted positive" in user.reads(page.form)
    user.type(page.form.field("bins").editor, "3")
    user.click(page.primary_button)
    assert [point.length for point in page.finding.result.points] == [64, 512]
    assert "Negative, L = 512, k = 3: 128 bytes" in user.reads(page.results)


def test_the_authors_workflow(user, open_page, real_data, tmp_path):
    page, folder = open_page(TemplatesPage), real_data / "nfr-authors"
    user.drop(page.form.field("data"), folder)
    page.form.field("data").choice.editor.setCurrentText("sample_features.npy")
    user.click(page.primary_button)
    assert "6 people" in user.reads(page.results)
    assert "In-sample" in user.reads(page.results)
    assert page.finding.result.shown_scores.diagonal().tolist() == [1] * 10

    user.drop(page.form.field("data"), folder / "pos_templates.npy")
    user.click(page.primary_button)
    assert "ready-made" in user.reads(page.results)
    user.show_section(page, "Score matrix")
    user.will_choose(tmp_path / "templates.npz")
    user.press(page, "Export templates…")
    saved = np.load(tmp_path / "templates.npz")
    assert np.array_equal(saved["positives"], np.load(folder / "pos_templates.npy"))
    differing = saved["negatives"][:, None] != saved["positives"]
    assert np.array_equal(saved["scores"], differing.mean(axis=2))
