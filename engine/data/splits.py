"""Seeded ways to split and sample people. A person's rows always stay on one side of a split.

Saved studies repeat only while each function keeps the order of its draws.
"""

from __future__ import annotations

import zlib

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.data.dataset import Dataset

_PHOTO_DISCOUNT = 0.8


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator for each purpose, so that no draw depends on which others were made."""
    return np.random.default_rng([seed, zlib.crc32(repr(purpose).encode())])


def people_of(data: Dataset) -> Integers:
    """A number for each row's person. A row without an identity counts as a person of its own."""
    labels = data.identity_labels
    return np.where(labels.known, labels.codes, data.people + np.arange(len(data)))


def row_weights(people: Integers) -> Doubles:
    """Each row's weight. Further photos of a person add far less than a further person does."""
    return np.asarray(np.bincount(people)[people] ** -_PHOTO_DISCOUNT, np.float64)


def random_half(people: Integers, random: np.random.Generator) -> Integers:
    """The smaller half of the different numbers in `people`."""
    everyone = np.unique(people)
    return random.permutation(everyone)[: len(everyone) // 2]


def person_folds(people: int, folds: int, random: np.random.Generator) -> Integers:
    """The fold of each of so many people. Folds differ in size by one at most."""
    return random.permutation(people) % folds


def stratified_group_folds(
    people: Integers, strata: Integers, folds: int, random: np.random.Generator
) -> Integers:
    """Each row's fold, such that every fold gets its share of each stratum's people.

    `people` and `strata` have a number per row. A person's first row decides their stratum.
    """
    _, first_row, person = np.unique(people, return_index=True, return_inverse=True)
    order = np.lexsort((random.random(len(first_row)), strata[first_row]))
    return np.argsort(order)[person] % folds


def shuffled_by_person(
    rows: Integers, people: Integers, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """The `rows` person by person, all shuffled, and each one's rank among its person's, from 0.

    `people` has a number for every row of the dataset. Keep ranks below m for m rows a person.
    """
    turns = random.permutation(people.max(initial=0) + 1)[people[rows]]
    order = np.lexsort((random.random(len(rows)), turns))
    return rows[order], np.arange(len(rows)) - np.searchsorted(turns[order], turns[order])
