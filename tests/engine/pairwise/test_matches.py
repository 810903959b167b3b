"""Counts and graphs of matching rows against brute force."""

import numpy as np
import pytest

from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows
from engine.pairwise.matches import distinct_steps, match_counts, match_graph


@pytest.fixture(params=[1, 7, 203])
def unit(request, either_search):
    return UnitRows.of(np.random.default_rng(request.param).normal(size=(request.param, 6)))


def matching(unit, threshold):
    rows = np.float64(unit[:])
    return (rows @ rows.T >= threshold) & ~np.eye(len(rows), dtype=bool)


def test_each_row_counts_its_matches_among_other_people(unit):
    people, thresholds = np.arange(len(unit)) % 5, (0.7, 0.1, -1.0)
    expected = np.array([matching(unit, threshold) for threshold in thresholds])
    assert np.array_equal(match_counts(unit, thresholds), expected.sum(axis=2))
    strangers = expected & (people[:, None] != people)
    assert np.array_equal(match_counts(unit, thresholds, people), strangers.sum(axis=2))


def test_a_threshold_is_reached_exactly_as_in_float64():
    unit = UnitRows.of(np.array([[1, 0], [3, 4]]))
    cosine = float(np.float32(0.6))
    assert match_counts(unit, (cosine - 1e-12, cosine, cosine + 1e-12))[:, 0].tolist() == [1, 1, 0]


def test_a_walk_through_the_graph_keeps_the_distinct_rows(unit):
    graph, order = match_graph(unit, 0.7), np.random.default_rng(0).permutation(len(unit))
    bits = np.unpackbits(graph, axis=1, count=len(unit), bitorder="little")
    assert np.array_equal(bits, matching(unit, 0.7))
    assert np.array_equal(distinct_steps(graph, order), distinct_rows(unit.subset(order), 0.7))
