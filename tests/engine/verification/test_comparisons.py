"""Sweeping tiles must give what sorting all the scores gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.progress import SILENT
from engine.data.labels import Labels
from engine.metrics.all_pairs import all_pairs_rates
from engine.metrics.scored_pairs import ScoredPairs
from engine.pairwise import counting
from engine.pairwise.counting import Block, Pairs
from engine.pairwise.counting_kernels import key_scores, lowest_keys_reaching, to_keys
from engine.verification.comparisons import ListedComparisons, SweptComparisons
from engine.verification.experiment import sample_pairs
from tests.engine.verification import oracle
from tests.engine.verification.interval_coverage import coverage
from tests.engine.verification.oracle import rates_from_scores

TARGETS = (0.1, 0.01, 0.001)
VALUES = {
    "spread": lambda normal: normal,
    "tied": lambda normal: np.round(normal),
    "all equal": lambda normal: 0 * normal,  # with zeros of both signs
    "in one bin": lambda normal: 1 + 1e-5 * normal,
    "tiny": lambda normal: 1e-39 * normal,
    "reversed": lambda normal: -1e6 * normal,
    "stepped": lambda normal: np.clip(6 * normal + 20, 0, 50),
}


class TableScorer:
    bounds = None

    def __init__(self, values, steps=None, side=37):
        self.values, self.steps = values.astype(np.int32 if steps else np.float32), steps
        self.shape, self.tile_shape, self.scored = values.shape, (side, side), 0

    def tile(self, references, probes):
        self.scored += 1
        return self.values[references, probes].copy()


def make(seed, kind, rows, people, square, side=37):
    """The same pairs, swept and listed."""
    random = np.random.default_rng(seed)
    references = np.arange(rows)
    probes = references if square else rows + np.arange(rows // 2 + 1)
    codes = random.integers(-1, people, 2 * rows + 1)
    same = codes[references, None] == codes[probes]
    steps = 50 if kind == "stepped" else None
    scorer = TableScorer(VALUES[kind](random.standard_normal(same.shape) + 4 * same), steps, side)
    valid = (codes[references, None] >= 0) & (codes[probes] >= 0)
    first, second = np.nonzero(np.triu(valid, 1) if square else valid)
    scores = scorer.values[first, second].astype(float) / (steps or 1)
    listed = ScoredPairs(first, probes[second], same[first, second], scores)
    swept = Pairs([Block(scorer, references, None if square else probes)], codes)
    return SweptComparisons(swept), ListedComparisons(listed, codes, steps)


cases = st.builds(
    make,
    st.integers(0, 999),
    st.sampled_from(list(VALUES)),
    st.sampled_from([1, 2, 5, 38, 110, 150]),
    st.sampled_from([1, 2, 12, 40, 500]),
    st.booleans(),
)


def counts(point):
    return point and (point.false_matches, point.impostor, point.false_non_matches, point.genuine)


def assert_same_figures(found, expected):
    assert (found.genuine, found.impostor) == (expected.genuine, expected.impostor)
    for target, point in expected.points.items():
        assert counts(found.points[target]) == counts(point)
        assert point is None or found.points[target].threshold == point.threshold


@given(cases)
def test_swept_figures_are_exact(case):
    swept, listed = case
    pairs = listed.pairs
    expected = listed.measure(TARGETS, (), 7, SILENT)
    found = swept.measure(TARGETS, (0.3, 1.000001), 7, SILENT)
    assert_same_figures(found.rates, expected.rates)
    assert_same_figures(swept.rates(TARGETS, SILENT), expected.rates)
    assert found.rates.auc == pytest.approx(expected.rates.auc, abs=1e-4)
    for threshold in (0.3, 1.000001, *found.rates.curve.thresholds[::25]):
        assert counts(found.curve.at(threshold)) == counts(expected.curve.at(threshold))
    edges = found.rates.histogram.edges
    binned = np.histogram(pairs.scores[~pairs.genuine], edges)[0]
    assert found.rates.histogram.impostor.sum() == binned.sum()
    for side in ("worst_genuine", "worst_impostor"):
        for column in ("scores", "references", "probes"):
            ours, theirs = (getattr(getattr(one, side), column) for one in (found, expected))
            assert ours.tolist() == theirs.tolist()


@given(cases)
def test_swept_groups_are_exact(case):
    _, listed = case
    codes = np.random.default_rng(0).integers(-1, 3, len(listed.codes))
    groups, whole = Labels(codes, ("a", "b", "c")), listed.pairs.curve().thresholds
    shared = whole[len(whole) // 2]
    thresholds = np.union1d(whole[[0, -1]], [*whole[::50], shared])
    found, expected = (one.by_group(groups, thresholds, shared, SILENT) for one in case)
    for ours, theirs in zip(found.curves, expected.curves, strict=True):
        assert [counts(ours.at(at)) for at in thresholds] == [
            counts(theirs.at(at)) for at in thresholds
        ]
    for ours, theirs in zip(found.people, expected.people, strict=True):
        for side in ("genuine", "impostor"):
            lines = [
                [np.trim_zeros(line, "b").tolist() for line in getattr(one, side)]
                for one in (ours, theirs)
            ]
            assert lines[0] == lines[1]


@given(cases)
def test_batches_hold_every_pair_once(case):
    swept, listed = (
        sorted(
            entry
            for batch in one.batches(SILENT)
            for entry in zip(
                batch.references, batch.probes, batch.genuine, batch.scores, strict=True
            )
        )
        for one in case
    )
    assert swept == listed


@pytest.mark.parametrize("kind", ["spread", "stepped"])
@pytest.mark.parametrize("room", [0, 50_000, 10**7])
def test_kept_tails_change_nothing_but_the_work(monkeypatch, kind, room):
    monkeypatch.setattr(counting, "_MAX_KEPT", room)
    swept, listed = make(0, kind, 1400, 300, True, side=700)
    found, expected = (one.measure((0.01, 0.001), (), 30, SILENT) for one in (swept, listed))
    assert_same_figures(found.rates, expected.rates)
    assert found.worst_impostor.scores.tolist() == expected.worst_impostor.scores.tolist()
    assert found.rates.intervals.eer == pytest.approx(expected.rates.intervals.eer, rel=0.02)
    assert found.rates.d_prime == pytest.approx(expected.rates.d_prime, rel=1e-5)
    assert swept.pairs.blocks[0].scorer.scored in {0: [6], 10**7: [3]}.get(room, range(3, 7))


def test_references_against_probes():
    values = np.random.default_rng(0).standard_normal((30, 20))
    first, second = np.arange(30) % 7, np.arange(20) % 9
    scorer, same = TableScorer(values), first[:, None] == second
    rates = all_pairs_rates(scorer, first, probe_codes=second)
    assert rates.eer == pytest.approx(oracle.eer(scorer.values[same], scorer.values[~same]))
    assert_same_figures(rates, rates_from_scores(scorer.values[same], scorer.values[~same]))


@given(st.lists(st.floats(-1e30, 1e30), min_size=1))
def test_keys_keep_order_and_value(numbers):
    wanted, values = np.array(numbers), np.array(numbers, np.float32)
    keys = to_keys(values.copy(), None)
    assert np.array_equal(key_scores(keys, None), values)
    reached = keys[:, None] >= lowest_keys_reaching(wanted, None)
    assert np.array_equal(reached, values[:, None] >= wanted)


@pytest.mark.parametrize("square", [True, False])
def test_a_sample_has_all_genuine_pairs_and_no_pair_twice(square):
    codes = np.random.default_rng(0).integers(150, size=500)
    block = Block(None, np.arange(300), None if square else np.arange(300, 500))
    rows, columns = sample_pairs(block, codes, 5000, np.random.default_rng(1))
    same = codes[block.references, None] == codes[block.columns]
    assert same[rows, columns].sum() == (np.triu(same, 1) if square else same).sum()
    assert (~same[rows, columns]).sum() == pytest.approx(5000, rel=0.05)
    assert len({*zip(rows, columns, strict=True)}) == len(rows)
    assert not square or (rows < columns).all()


@pytest.mark.slow
def test_intervals_hold_the_truth_about_95_times_in_100():
    held = coverage(150, "4 each", runs=250, population=200_000)
    assert held.min() >= 0.92
    assert held.max() <= 0.985
