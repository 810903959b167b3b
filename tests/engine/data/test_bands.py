from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.attributes import attribute_groups, by_majority
from engine.data.dataset import assemble
from engine.data.labels import Labels


def groups_of(values, name="age", width=None):
    texts = [None if value is None else str(value) for value in values]
    dataset = assemble("set", np.ones((len(texts), 2)), attributes={name: texts})
    return attribute_groups(dataset, name, width)


def test_ages_fall_into_decades_in_numeric_order():
    groups = groups_of([100, 9, 10, 19, 20, None, 0])
    assert groups.values == ("0–9", "10–19", "20–29", "100–109")
    assert groups.texts() == ["100–109", "0–9", "10–19", "10–19", "20–29", None, "0–9"]


@given(st.lists(st.integers(0, 120), min_size=1), st.integers(2, 40))
def test_each_age_lies_in_the_band_that_names_it(ages, width):
    ages = [*ages, 50]
    for age, band in zip(ages, groups_of(ages, width=float(width)).texts(), strict=True):
        low, high = map(int, band.split("–"))
        assert low <= age <= high == low + width - 1
        assert low % width == 0


@pytest.mark.parametrize("width", [None, 5.0])
def test_a_few_codes_stay_categories(width):
    groups = groups_of([1, "0", "1.0", 10, 2], "gender", width)
    assert groups.values == ("0", "1", "2", "10")
    assert groups.texts() == ["1", "0", "1", "10", "2"]


def test_numbered_age_classes_stay_categories():
    assert groups_of([0, 1, 8]).values == ("0", "1", "8")


def test_a_measure_is_cut_at_round_steps_that_own_their_lower_edge():
    groups = groups_of([step / 100 for step in range(20, 61)], "quality")
    assert groups.values[:2] == ("0.2 to <0.3", "0.3 to <0.4")
    assert groups.counts().tolist() == [10, 10, 10, 10, 1]


def test_negative_measures_read_plainly():
    assert groups_of(range(-15, 15), "yaw").values == ("-20 to -11", "-10 to -1", "0–9", "10–19")


def test_words_among_numbers_are_groups_of_their_own():
    assert groups_of([25, "90+", 27, 31]).texts() == ["20–29", "90+", "20–29", "30–39"]
    assert groups_of(["b", "a", None], "region").texts() == ["b", "a", None]


@given(st.lists(st.tuples(st.sampled_from(["", "p", "q", "r"]), st.sampled_from(["", "a", "b"]))))
def test_a_person_joins_the_group_of_most_of_their_rows(rows):
    def expected(person, own):
        votes = Counter(group for other, group in rows if other == person and group)
        return (max(sorted(votes), key=votes.get, default="") if person else own) or None

    people, groups = (Labels.from_texts([row[part] for row in rows]) for part in (0, 1))
    moved = by_majority(groups, people)
    assert moved.texts() == [expected(*row) for row in rows]
    assert moved.counts().all()
