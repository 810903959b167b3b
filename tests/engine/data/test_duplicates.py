import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from engine.data import duplicates
from engine.data.dataset import assemble
from engine.data.duplicates import find_copies, first_occurrences, without_repeats
from tests.engine.verification.oracle import faces

VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0])


@given(hnp.arrays(np.float32, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=VALUES))
def test_against_comparing_every_pair(values):
    rows = values.tolist()
    assert first_occurrences(values).tolist() == [rows.index(row) for row in rows]


def test_rows_that_only_share_a_digest_are_told_apart(monkeypatch):
    monkeypatch.setattr(duplicates, "run_all", lambda *_: [np.zeros(5)])
    values = np.array([[1], [2], [3], [2], [1]], np.float32)
    assert first_occurrences(values).tolist() == [0, 1, 2, 1, 0]


def named(values, names):
    return assemble("x", np.array(values, np.float32), identities=names)


def signs(people, photos, width, flips):
    """±1 features, each flipped with the chance `flips` in every photo."""
    random = np.random.default_rng(0)
    shown = np.arange(people).repeat(photos)
    values = random.choice([-1, 1], (people, width))[shown]
    return values * np.where(random.random(values.shape) < flips, -1, 1), [*map(str, shown)]


def test_a_set_without_repeats_is_not_copied():
    data = faces(5)
    assert without_repeats(data) is data


@pytest.mark.parametrize("name", ["P3", "Somebody", None])
def test_the_rightly_named_copy_stays_though_it_comes_later(name):
    data = faces(30, blur=0.4)
    names = data.identities.texts()
    kept = without_repeats(named([data.embeddings[60], *data.embeddings], [name, *names]))
    assert (kept.repeats, kept.identities.texts()) == (1, names)


def test_a_person_filed_twice_is_not_split_between_the_two_names():
    data, order = faces(30), np.random.default_rng(0).permutation(180)
    names = np.array([*data.identities.texts(), *(f"{one}'" for one in data.identities.texts())])
    kept = without_repeats(named(np.tile(data.embeddings, (2, 1))[order], names[order].tolist()))
    assert kept.identities.counts().tolist() == [3] * 30


@pytest.mark.parametrize(("width", "flips"), [(8, 0.1), (16, 0.1), (64, 0.02), (128, 0.02)])
def test_rows_that_are_equal_by_chance_stay_but_a_join_is_undone(width, flips):
    values, names = signs(200, 4, width, flips)
    assert len(np.unique(values, axis=0)) < 800
    assert without_repeats(named(values, names)).repeats == 0
    kept = without_repeats(named(np.tile(values, (3, 1)), names * 3))
    assert np.array_equal(kept.embeddings, values)
    assert kept.identities.texts() == names


@pytest.mark.parametrize("flips", [0.02, 0.2])
def test_long_codes_of_two_people_are_not_equal_by_chance(flips):
    values, names = signs(200, 4, 64, flips)
    kept = without_repeats(named([*values, *values[:40:10]], [*names, *"abcd"]))
    assert kept.identities.texts() == names


def test_copies_in_another_set_are_found_unless_chance_explains_them():
    data = faces(5)
    probes = named([data.embeddings[7], -data.embeddings[0]], None)
    assert find_copies(probes, data).tolist() == [7, -1]
    values, names = signs(200, 2, 8, 0.1)
    assert (find_copies(named(values[::2], names[::2]), named(values[1::2], names[::2])) < 0).all()
