import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.core.wording import percent
from engine.data.saving import save_dataset
from gui.verification.evaluation_page import EvaluationPage
from tests.engine.verification import oracle


@pytest.fixture
def page(open_page):
    return open_page(EvaluationPage)


@pytest.fixture
def data(page, user, tmp_path):
    """A dataset dropped on the page, with only cosine ticked."""
    faces = oracle.faces(40, blur=1.0)
    save_dataset(faces, tmp_path / "faces.npz")
    user.drop(page.form.field("data"), tmp_path / "faces.npz")
    for method in ("Positive", "Negative", "Soft"):
        user.press(page.form, method)
    return faces


@pytest.mark.slow
def test_one_click_gives_every_section(page, user):
    user.press(page, "Try with sample data")
    assert all(f"{name} EER" in user.reads(page) for name in ("Cosine", "Negative", "Soft"))
    for title, plots, tables in (("Scores", 8, 0), ("Groups", 4, 5), ("Worst pairs", 0, 2)):
        user.show_section(page, title)
        section = page.results.section
        assert (len(section.plots), len(section.tables)) == (plots, tables)


def test_the_dragged_threshold_shows_exact_rates(page, user, qtbot, data):
    user.press(page, "Evaluate")
    user.show_section(page, "Scores")
    plot = page.results.section.plots[0]
    canvas, left = plot.canvas, Qt.MouseButton.LeftButton
    start, end = (canvas.position_of(x, 0.01) for x in (plot.chart.threshold_line.value, 0.2))
    qtbot.mousePress(canvas, left, pos=start)
    qtbot.mouseMove(canvas, end)
    qtbot.mouseRelease(canvas, left, pos=end)
    assert canvas.threshold == pytest.approx(0.2, abs=0.02)
    matches, misses = oracle.errors(*oracle.all_pair_scores(data), canvas.threshold - 1e-7)
    assert f"FMR {percent(matches / 7020)} · FNMR {percent(misses / 120)}" in plot.readout.text()


def test_the_log_axis_needs_no_new_run(page, user, data):
    user.press(page, "Evaluate")
    user.show_section(page, "Scores")
    measured = page.finding.result.methods
    user.press(page.form, "Logarithmic histograms")
    assert page.results.section.plots[0].chart.y.scale == "log"
    assert page.finding.result.methods is measured
    assert not page.results.stale


def test_only_the_fields_that_apply_are_shown_and_restored(page, user, data):
    assert "Fitting set" not in user.reads(page.form)
    before = page.request()
    page.form.set_values({"protocol": "folds"})
    user.type(page.form.field("folds").editor, "4")
    user.press(page, "Evaluate")
    assert len(page.finding.result.methods["cosine"].fold_eers) == 4
    for request in (before, page.finding.request):
        page.restore({**request.inputs, **request.settings.values()})
        assert page.request() == request


def test_a_problem_with_the_pair_list_shows_beside_it(page, user, data, tmp_path):
    (tmp_path / "pairs.txt").write_text("P0\t1\t2\nP0\tone\ttwo\n")
    page.form.set_values({"protocol": "pairs"})
    user.drop(page.form.field("pairs"), tmp_path / "pairs.txt")
    user.press(page, "Evaluate")
    assert "pairs.txt, line 2 is not a pair" in user.reads(page.form)


def test_reversed_labels_are_asked_about_beside_the_field_that_settles_it(
    page, user, data, tmp_path
):
    lines = [f"P{n}_0001 P{n}_0002 0\nP{n}_0003 P{n + 1}_0001 1\n" for n in range(30)]
    (tmp_path / "pairs.txt").write_text("".join(lines))
    assert "Pair labels" not in user.reads(page.form)
    page.form.set_values({"protocol": "pairs"})
    user.drop(page.form.field("pairs"), tmp_path / "pairs.txt")
    user.press(page, "Evaluate")
    assert "set “Pair labels” to “reversed”" in user.reads(page.form)
    page.form.set_values({"pair_labels": "reversed"})
    user.press(page, "Evaluate")
    assert page.finding.result.methods["cosine"].rates.auc > 0.9
    assert page.finding.request.settings.values()["pair_labels"] == "reversed"


def test_scores_are_exported_and_never_replace_a_file_unasked(page, user, data, tmp_path):
    user.press(page, "Evaluate")
    user.will_choose(tmp_path / "scores.txt")
    pyeer, written = page.export_button.menu().actions()[-1], tmp_path / "scores-genuine.txt"
    pyeer.trigger()
    user.wait()
    assert np.loadtxt(written) == pytest.approx(oracle.all_pair_scores(data)[0], abs=1e-6)
    written.write_text("mine")
    user.will_answer("Cancel")
    pyeer.trigger()
    user.wait()
    assert written.read_text() == "mine"


def test_the_standard_pairs_of_lfw(page, user, data, real_data):
    user.drop(page.form.field("data"), real_data / "lfw.npz")
    page.form.set_values({"protocol": "pairs", "pairs": real_data / "lfw-pairs.txt"})
    user.press(page, "Evaluate")
    assert "Cosine accuracy\n99.10" in user.reads(page)


def test_all_pairs_of_lfw(page, user, data, real_data):
    user.drop(page.form.field("data"), real_data / "lfw.npz")
    user.press(page, "Evaluate")
    rates = page.finding.result.methods["cosine"].rates
    assert (rates.genuine, rates.impostor) == (242_257, 87_307_271)
    assert (rates.eer, rates.at_fmr[0.001].fnmr) == pytest.approx((0.0029973, 0.0052424), abs=1e-7)
    assert "Cosine EER\n0.300" in user.reads(page)


def test_every_method_on_the_halves_of_lfw(page, user, real_data):
    user.drop(page.form.field("data"), real_data / "lfw-test.npz")
    user.drop(page.form.field("fit"), real_data / "lfw-fit.npz")
    user.press(page, "Evaluate")
    eers = [100 * method.rates.eer for method in page.finding.result.methods.values()]
    assert eers == pytest.approx([0.7727, 0.85, 1.05, 0.90], abs=0.12)
    assert "Cosine EER\n0.773" in user.reads(page)


def test_the_pages_load_no_heavy_library():
    script = (
        "import sys, gui.verification.evaluation_page, gui.verification.identification_page\n"
        "assert not {'numba', 'scipy', 'matplotlib', 'polars', 'sklearn'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
