import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.progress import SILENT, Cancelled, Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import score_pairs, sweep, visit_all


def scorer_of(references, probes, tile_shape):
    unit = UnitRows.of(np.random.default_rng(0).normal(size=(max(references, probes), 4)))
    scorer = CosineScorer(unit.subset(np.arange(references)), unit.subset(np.arange(probes)))
    scorer.tile_shape = tile_shape
    return scorer


def times_met(scorer, upper):
    met = np.zeros(scorer.shape, int)
    for tile in sweep(scorer, lambda tile: tile, SILENT, upper):
        counted = np.ones(tile.scores.shape, int)
        met[tile.rows, tile.columns] += np.triu(counted, 1) if tile.diagonal else counted
    return met


COUNTS, SHAPES = st.integers(0, 60), st.tuples(st.integers(2, 20), st.integers(2, 20))


@given(COUNTS, COUNTS, SHAPES)
def test_every_pair_is_met_once(references, probes, shape):
    assert (times_met(scorer_of(references, probes, shape), upper=False) == 1).all()


@given(COUNTS, SHAPES)
def test_an_upper_sweep_meets_each_unordered_pair_once(count, shape):
    met = times_met(scorer_of(count, count, shape), upper=True)
    np.testing.assert_array_equal(met, np.triu(np.ones((count, count)), 1))


def test_two_sweeps_meet_the_same_values_in_the_same_order():
    scorer = scorer_of(300, 300, (16, 16))
    first, second = (
        list(sweep(scorer, lambda tile: tile.scores.tobytes(), SILENT, upper=True)) for _ in "12"
    )
    assert first == second


def test_cancel_leaves_most_tiles_unscored():
    progress, visited = Progress(), []

    def cancel(tile):
        visited.append(tile)
        progress.cancel()

    with pytest.raises(Cancelled):
        visit_all(scorer_of(400, 400, (4, 4)), cancel, progress)
    assert len(visited) < 1000


def test_no_pairs_give_no_scores():
    none = np.empty(0, int)
    assert score_pairs(scorer_of(3, 3, (2, 2)), none, none).shape == (0,)
