"""What a loaded dataset holds, for people who want to check it before they use it."""

from dataclasses import dataclass

import numpy as np

from engine.datasets.dataset import Dataset
from engine.datasets.duplicates import find_originals, first_occurrences, is_repeat
from engine.progress import SILENT, Progress


@dataclass(frozen=True)
class Duplicate:
    """`row` has the same embedding as the earlier row `first`. Both are rows of the dataset."""

    row: int
    first: int
    other_person: bool  # the two are labelled as different people


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset
    duplicates: tuple[Duplicate, ...]
    unidentified: int  # rows without an identity
    genuine_pairs: int  # without exact repeats


def inspect_dataset(dataset: Dataset, progress: Progress = SILENT) -> Inspection:
    first = first_occurrences(dataset.embeddings, progress.named("Looking for duplicates"))
    rows = np.flatnonzero(is_repeat(first))
    other_person = np.zeros(len(dataset), bool)
    unidentified, genuine_pairs = len(dataset), 0
    if people := dataset.identities:
        other_person = (people.codes != people.codes[first]) & people.known & people.known[first]
        unidentified -= int(people.known.sum())
        if len(rows):
            people = people.subset(np.unique(find_originals(dataset, progress)))
        counts = people.counts()
        genuine_pairs = int((counts * (counts - 1) // 2).sum())
    found = map(Duplicate, rows.tolist(), first[rows].tolist(), other_person[rows].tolist())
    return Inspection(dataset, tuple(found), unidentified, genuine_pairs)
