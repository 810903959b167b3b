import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from engine.metrics.curve import ErrorCurve, impostors_needed
from tests.engine.verification import oracle
from tests.engine.verification.oracle import rates_from_scores

tied_scores = st.lists(st.integers(0, 6), min_size=1, max_size=60)
any_scores = st.lists(st.floats(-5, 5, width=32), min_size=1, max_size=60)


@given(tied_scores | any_scores, tied_scores | any_scores)
@example([5, 6], [1, 2] * 20)
@example([1], [2] * 40)
def test_rates_follow_their_definitions(genuine, impostor):
    rates = rates_from_scores(genuine, impostor, (0.5, 0.29, 0.1))
    assert rates.eer == pytest.approx(oracle.eer(genuine, impostor))
    for target, point in rates.at_fmr.items():
        assert (point and point.fnmr) == oracle.fnmr_at(genuine, impostor, target)
    labels = [1] * len(genuine) + [0] * len(impostor)
    assert rates.auc == pytest.approx(roc_auc_score(labels, genuine + impostor))
    assert rates.histogram.genuine.sum() == len(genuine)
    assert rates.histogram.impostor.sum() == len(impostor)


@given(tied_scores, tied_scores, st.floats(-1, 8))
def test_a_curve_measures_at_any_threshold(genuine, impostor, threshold):
    counts = [np.bincount(side, minlength=7) for side in (genuine, impostor)]
    counted = ErrorCurve.from_counts(np.arange(7.0), *counts)
    for curve in (ErrorCurve.from_scores(genuine, impostor), counted):
        point = curve.at(threshold)
        expected = oracle.errors(genuine, impostor, threshold)
        assert (point.false_matches, point.false_non_matches) == expected


def test_ties_are_never_split():
    assert rates_from_scores([2, 2, 4, 4], [1, 1, 2, 3]).eer == 0.375
    assert rates_from_scores([3] * 5, [3] * 50).eer == 0.5


def test_a_target_is_read_as_written():
    assert rates_from_scores([50], range(100), (0.29,)).at_fmr[0.29].false_matches == 29
    assert [impostors_needed(10.0**-power) for power in (1, 3)] == [30, 3000]
    assert impostors_needed(1e-5) == 300_000


@pytest.mark.parametrize(("genuine", "impostor"), [([], []), ([1.0], []), ([], [1.0] * 40)])
def test_missing_pairs_give_no_figures(genuine, impostor):
    rates = rates_from_scores(genuine, impostor)
    assert (rates.eer, rates.auc, rates.d_prime) == (None, None, None)
    assert (rates.genuine, rates.impostor) == (len(genuine), len(impostor))


def test_a_thinned_curve_is_small_and_exact():
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(3, 1.5, 4000), random.normal(0, 1, 40_000)
    rates = rates_from_scores(genuine, impostor)
    curve = rates.curve
    assert len(curve.thresholds) < 2000
    assert rates.equal_error.threshold in curve.thresholds
    expected = [oracle.errors(genuine, impostor, threshold) for threshold in curve.thresholds]
    assert expected == list(zip(curve.false_matches, curve.false_non_matches, strict=True))
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    assert rates.d_prime == pytest.approx((genuine.mean() - impostor.mean()) / spread)


@pytest.mark.parametrize("steps", [1000, None])
def test_stepped_scores_show_no_comb(steps):
    levels = np.arange(137, 842) / 1000
    counts = rates_from_scores(levels, levels, steps=steps).histogram.impostor
    assert len(set(counts[:-1])) == 1


@pytest.mark.parametrize(
    ("name", "eer", "fnmrs"),
    [
        ("exp1", 0.0809633, {0.01: 0.1288937}),
        ("exp3", 0.1170964, {0.01: 0.1633166, 0.001: 0.2135678}),
    ],
)
def test_published_scores(real_data, name, eer, fnmrs):
    sides = (np.loadtxt(real_data / "scores" / f"{name}_{side}.txt") for side in ("true", "false"))
    rates = rates_from_scores(*sides)
    assert rates.eer == pytest.approx(eer, abs=1e-7)
    assert {fmr: rates.at_fmr[fmr].fnmr for fmr in fnmrs} == pytest.approx(fnmrs, abs=1e-7)
