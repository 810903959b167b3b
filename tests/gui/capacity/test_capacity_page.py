import pickle
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from engine.capacity import measuring
from engine.core.serialisation import to_json
from engine.data.dataset import assemble
from engine.data.saving import save_dataset
from gui.capacity import capacity_page
from gui.capacity.calculator_page import CalculatorPage
from gui.capacity.capacity_page import CapacityPage


@pytest.fixture
def page(open_page):
    return open_page(CapacityPage)


def write(path, dimension=16, seed=0):
    np.savez(path, embeddings=np.random.default_rng(seed).standard_normal((80, dimension)) + 0.5)
    return path


def choose(field, text):
    field.editor.setCurrentIndex(field.editor.findText(text, Qt.MatchFlag.MatchContains))


def fill(user, page, **texts):
    for name, text in texts.items():
        user.type(page.form.field(name).editor, text)
    user.wait()


def estimate(user, page, *paths, thresholds="0.7, 0.5"):
    user.drop(page.window(), *paths)
    choose(page.thresholds.field, "Typed cosines")
    fill(user, page, thresholds=thresholds)
    user.click(page.primary_button)


def cells(page, table, column):
    """The numbers of a table that is on screen."""
    tables = {
        one.title: one for one in (card.view.shown_table() for card in page.results.section.tables)
    }
    return next(one.cells for one in tables[table].columns if one.title == column)


@pytest.mark.slow
def test_the_sample_gives_a_full_result(user, page):
    user.click(page.results.sample_button)
    assert "Most diverse\nSynthetic wide generator" in user.reads(page.results)
    titles = [section.title for section in page.results.document.sections]
    assert {"Diversity", "Capacity", "Groups", "Sensitivity", "Outliers", "Leakage"} <= set(titles)
    assert not page.results.stale


def test_reference_values(user, page, real_data):
    page.form.set_values({"sample_curve": False})
    names = ("generated-4000", "stylegan2-463", "utk-adults", "lfw")
    estimate(
        user, page, *(real_data / f"{name}.npz" for name in names), thresholds="0.456, 0.353, 0.204"
    )
    assert "at most 1.4 × 10¹⁰" in user.reads(page.results)
    assert cells(page, "Distinct faces", "In file order")[:3] == [57, 185, 1758]
    user.show_section(page, "Capacity")
    assert cells(page, "Sets", "Skipped") == [0, 0, 3, 0]
    inter = [0.959338, 1.028905, 1.081980, 1.084831]
    assert cells(page, "Sets", "θ (rad)") == pytest.approx(inter, abs=1e-6)
    assert cells(page, "Sets", "φ (rad)") == pytest.approx([0.548650] * 3 + [0.400117], abs=1e-6)
    capacities = [10.1611, 8.2619, 5.8762, 10.6058, 8.5024, 5.9420]
    capacities += [10.7764, 8.5707, 5.9518, 18.4201, 15.2985, 11.5135]
    assert cells(page, "Operating points", "log₁₀ capacity") == pytest.approx(capacities, abs=1e-4)
    ceilings = cells(page, "Operating points", "log₁₀ ceiling")[:3]
    assert ceilings == pytest.approx([10.8757, 8.5949, 5.9534], abs=1e-4)


def test_reference_values_of_groups(user, page, real_data):
    estimate(user, page, real_data / "generated-4000.npz", thresholds="0.456")
    choose(page.form.field("by"), "gender")
    assert page.results.stale
    user.click(page.primary_button)
    user.show_section(page, "Groups")
    angles = cells(page, "Capacity by gender", "θ (rad)")
    assert angles == pytest.approx([0.917410, 0.901866], abs=1e-6)
    capacities = cells(page, "Operating points of groups", "log₁₀ capacity")
    assert capacities == pytest.approx([9.7447, 9.5592], abs=1e-4)


def test_the_page_asks_for_thresholds_and_refuses_an_unfit_preset(user, page, tmp_path):
    user.drop(page.window(), write(tmp_path / "made.npz"))
    user.click(page.primary_button)
    assert "There is no default" in user.reads(page.form)
    choose(page.thresholds.field, "ArcFace/LFW")
    choices = page.thresholds.field.editor
    assert not choices.model().item(choices.currentIndex()).isEnabled()
    user.click(page.primary_button)
    assert "Presets are for 512-d" in user.reads(page.form)
    assert page.finding is None


def test_a_choice_is_remembered_openly_and_only_for_like_features(user, open_page, tmp_path):
    estimate(user, open_page(CapacityPage), write(tmp_path / "first.npz"))
    alike, unlike = open_page(CapacityPage), open_page(CapacityPage)
    user.drop(alike.window(), write(tmp_path / "alike.npz", seed=1))
    assert alike.request().settings.thresholds == (0.7, 0.5)
    assert "Your last choice for 16-d features" in user.reads(alike.form)
    assert "Their FMRs" in user.reads(alike.form)
    user.drop(unlike.window(), write(tmp_path / "unlike.npz", 32))
    assert unlike.thresholds.field.value() is None


@pytest.mark.slow
def test_unlabelled_thresholds_come_back_short_and_with_their_fmrs(user, open_page, page, tmp_path):
    user.drop(page.window(), write(tmp_path / "made.npz"))
    choose(page.thresholds.field, "reference set")
    user.drop(page.form.field("reference"), write(tmp_path / "real.npz", seed=1))
    user.click(page.primary_button)
    assert "has no identities" in user.reads(page.form)
    user.press(page.form, "Each real photo is another person")
    user.click(page.primary_button)
    found = page.finding.result.sets[0].matchers[0].thresholds

    later = open_page(CapacityPage)
    user.drop(later.window(), write(tmp_path / "alike.npz", seed=2))
    settings = later.request().settings
    assert settings.thresholds == tuple(round(threshold, 4) for threshold in found)
    assert settings.fmrs == (0.001, 0.01, 0.1)
    fill(user, later, thresholds="0.9, 0.8, 0.7")
    assert later.request().settings.fmrs == ()


@pytest.mark.slow
def test_the_samples_reference_does_not_pass_to_real_data(user, page, tmp_path):
    user.click(page.results.sample_button)
    fill(user, page, at="0.3")
    user.drop(page.window(), write(tmp_path / "as wide as the sample.npz", 128))
    assert page.thresholds.field.value() is None
    assert page.form.value("reference") is page.form.value("at") is None


def test_sliders_redraw_without_measuring_angles(user, qtbot, page, tmp_path, monkeypatch):
    estimate(user, page, write(tmp_path / "made.npz"))
    monkeypatch.delattr(measuring, "measure_angles")
    for name in ("quantile", "intra_angle", "at"):
        before = page.results.document.headlines
        qtbot.keyClick(page.sliders[name].slider, Qt.Key.Key_PageDown)
        user.wait()
        assert page.results.document.headlines != before
        assert page.finding.request.settings == page.request().settings
        assert not page.results.stale
    assert page.finding.result.sets[0].distinct.threshold == page.request().settings.at


def test_a_count_that_cannot_follow_marks_the_result_stale(user, page, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity_page, "_MAX_RECOUNTED", 10)
    estimate(user, page, write(tmp_path / "made.npz"))
    user.show_section(page, "Capacity")
    fill(user, page, thresholds="0.6")
    assert cells(page, "Operating points", "Cosine") == [0.6]
    assert page.results.stale
    fill(user, page, thresholds="0.7")
    assert not page.results.stale
    fill(user, page, quantile="many")
    assert page.results.stale


def test_a_slider_moved_during_the_run_is_followed_after_it(user, page, tmp_path):
    estimate(user, page, write(tmp_path / "made.npz"))
    user.click(page.primary_button, wait=False)
    fill(user, page, quantile="20")
    user.wait()
    assert page.finding.result.settings.quantile == 0.2
    assert not page.results.stale


def test_sub_folders_need_confirming_for_each_set(user, page, tmp_path):
    rows = np.random.default_rng(0).standard_normal((40, 16))
    dataset = assemble("", rows, identities=[f"shard {row // 10}" for row in range(40)])
    for name in ("first.npz", "second.npz"):
        save_dataset(replace(dataset, identities_from_folders=True), tmp_path / name)
    estimate(user, page, tmp_path / "first.npz")
    user.show_section(page, "Capacity")
    assert cells(page, "Sets", "Identities used") == [None]
    user.press(page.form, "Each sub-folder is one person")
    user.click(page.primary_button)
    assert cells(page, "Sets", "Identities used") == [4]
    user.drop(page.window(), tmp_path / "second.npz")
    assert not page.request().settings.folders_are_people


@pytest.mark.slow
def test_a_features_folder_gives_the_grid_in_one_click(user, page, tmp_path):
    for family in ("arcface", "adaface"):
        (tmp_path / "features" / family).mkdir(parents=True)
        for name in ("pggan", "ldm"):
            content = {"feats": np.random.default_rng(len(name)).standard_normal((40, 512))}
            content["fnames"] = [f"{row}.png" for row in range(40)]
            (tmp_path / "features" / family / f"{name}.pkl").write_bytes(pickle.dumps(content))
    user.drop(page.window(), tmp_path / "features")
    user.click(page.primary_button)
    user.show_section(page, "Grid")
    axes = [
        cells(page, "Generator × extractor × reference", name)
        for name in ("Generator", "Extractor", "Reference")
    ]
    assert [len(set(axis)) for axis in axes] == [2, 2, 5]
    assert len(set(zip(*axes, strict=True))) == 20


def test_the_distinct_rows_of_the_chosen_set_are_exported(user, page, tmp_path):
    estimate(user, page, write(tmp_path / "a.npz"), write(tmp_path / "b.npz", seed=1))
    user.will_choose(tmp_path / "out.npz")
    user.click(page.export_button)
    page.export_menu.actions()[1].trigger()
    page.export_menu.close()
    user.wait()
    kept = page.finding.result.sets[1].distinct.rows
    with np.load(tmp_path / "b.npz") as source, np.load(tmp_path / "out.npz") as exported:
        assert np.array_equal(exported["embeddings"], np.float32(source["embeddings"][kept]))


@pytest.mark.slow
@pytest.mark.parametrize("page_type", [CapacityPage, CalculatorPage])
def test_restoring_a_request_gives_it_again(user, open_page, page_type):
    page = open_page(page_type)
    user.click(page.results.sample_button)
    request = page.request()
    choose(page.thresholds.field, "Typed cosines")
    fill(user, page, thresholds="0.1", intra_angle="0.3")
    page.restore({**request.inputs, **request.settings.values()})
    assert page.request() == request


@pytest.mark.slow
def test_a_study_is_saved_reopened_and_repeated(user, open_page, page, cli, tmp_path):
    random = np.random.default_rng(0)
    rows = random.standard_normal((50, 16)).repeat(2, axis=0) + random.normal(0, 0.2, (100, 16))
    np.savez(tmp_path / "real.npz", embeddings=rows, identity=np.arange(100) // 2)
    user.drop(page.window(), write(tmp_path / "a.npz"), write(tmp_path / "b.npz", seed=1))
    choose(page.thresholds.field, "reference set")
    user.drop(page.form.field("reference"), tmp_path / "real.npz")
    user.click(page.primary_button)
    fill(user, page, quantile="20")  # followed without a run, and the study must know of it
    shown, study = page.results.document, tmp_path / "three.antipode-study"
    user.will_choose(study)
    [save] = [
        one
        for one in page.window().findChildren(QAction)
        if one.text().replace("&", "") == "Save study"
    ]
    save.trigger()
    user.wait()

    repeated = cli.json("run", study)
    assert repeated["same"]
    angles = [one["inter_angle"] for one in repeated["analyses"][0]["result"]["datasets"]]
    user.show_section(page, "Capacity")
    assert angles == cells(page, "Sets", "θ (rad)")
    reopened = open_page(CapacityPage)
    user.drop(reopened.window(), study)
    assert to_json(reopened.results.document) == to_json(shown)
    user.click(reopened.primary_button)
    assert to_json(reopened.finding.document) == to_json(shown)


def test_the_calculator_gives_the_reference_values_as_one_types(user, open_page):
    page = open_page(CalculatorPage)
    user.click(page.results.sample_button)
    exact, published = (
        cells(page, "Operating points", name) for name in ("Capacity", "As published")
    )
    assert exact == pytest.approx([1_237_100.01, 37_115.315, 2_089.8886], rel=2e-8)
    assert published == pytest.approx([1.429426e6, 17_960.05, 561.763], rel=1e-6)
    choose(page.thresholds.field, "Typed angles")
    fill(user, page, dimension="4096", inter_angle="0.5", intra_angle="0.2", deltas="0.2")
    assert cells(page, "Operating points", "log₁₀ capacity") == pytest.approx(
        [895.314166], abs=1e-6
    )
    choose(page.thresholds.field, "Typed cosines")
    fill(user, page, dimension="3", inter_angle="1.2", intra_angle="0.3", thresholds="0.5")
    assert cells(page, "Operating points", "log₁₀ capacity") == pytest.approx([0.555819], abs=1e-6)
