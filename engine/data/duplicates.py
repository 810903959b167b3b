"""Exact repeats, as of a photo that was saved twice. They are no evidence, so jobs leave them out.

Equal rows are repeats unless the features are so coarse that rows are equal by chance.
"""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, Floats, Integers, Mask
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN, Labels

_BLOCK_VALUES = 1 << 19
_MIN_FOR_JOIN = 20  # different rows; so many all occur an even number of times once in 2²⁰
_STRANGERS = 1000


def without_repeats(data: Dataset, progress: Progress = SILENT) -> Dataset:
    """The dataset with one row of each set of exact repeats; itself, if it has none."""
    return leave_out(data, is_repeat(find_originals(data, progress)))


def leave_out(data: Dataset, repeated: Mask) -> Dataset:
    """The dataset without the `repeated` rows, which are added to its count of `repeats`."""
    if not repeated.any():
        return data
    rest = data.subset(np.flatnonzero(~repeated))
    return replace(rest, skipped=data.skipped, repeats=data.repeats + int(repeated.sum()))


def is_repeat(originals: Integers) -> Mask:
    """Which rows have another row for their original, as `find_originals` gives it."""
    return np.not_equal(originals, np.arange(len(originals)))


def places_without_repeats(originals: Integers) -> Integers:
    """For each row, where its original stands once the repeats are left out."""
    return np.asarray((np.cumsum(~is_repeat(originals)) - 1)[originals])


def find_originals(data: Dataset, progress: Progress = SILENT) -> Integers:
    """For each row, the row that stands for it, which is itself unless it is a repeat.

    That is the first of its copies, unless a later one is more credibly labelled.
    """
    progress = progress.quiet()
    originals = _first_copies(data.embeddings, data.identity_labels.codes, progress)
    people = data.identities
    if people is None or np.array_equal(people.codes, people.codes[originals]):
        return originals
    rows = np.flatnonzero(np.isin(originals, originals[people.codes != people.codes[originals]]))
    resemblance = _resemblance(data, people, rows, progress)
    alias = _aliases(people, originals, rows, progress)[people.codes[rows]]
    ranked = rows[np.lexsort((rows, alias, -resemblance, ~people.known[rows]))]
    contested, best = np.unique(originals[ranked], return_index=True)
    chosen = np.arange(len(data))
    chosen[contested] = ranked[best]
    return np.asarray(chosen[originals])


def find_copies(data: Dataset, other: Dataset, progress: Progress = SILENT) -> Integers:
    """For each row of `data`, the row of `other` that it repeats, or `UNKNOWN`."""
    progress = progress.quiet()
    if not np.isin(_digests(data.embeddings, progress), _digests(other.embeddings, progress)).any():
        return np.full(len(data), UNKNOWN)
    names = [*other.identity_labels.texts(), *data.identity_labels.texts()]
    both = np.concatenate([other.embeddings, data.embeddings])
    first = _first_copies(both, Labels.from_texts(names).codes, progress)[len(other) :]
    return np.where(first < len(other), first, UNKNOWN)


def first_occurrences(embeddings: Floats, progress: Progress = SILENT) -> Integers:
    """For each row, the first row that equals it, which is itself unless it is a duplicate."""
    count, width = embeddings.shape
    digests = _digests(embeddings, progress)
    first, pending = np.arange(count), np.arange(count)
    # Rows that share a digest by chance differ from its first row, and go round again.
    while len(pending):
        _, leaders, groups = np.unique(digests[pending], return_index=True, return_inverse=True)
        first[pending] = pending[leaders][groups]
        later = pending[first[pending] != pending]
        unequal = np.zeros(len(later), bool)
        for block in _row_blocks(len(later), width):
            progress.check()
            rows = later[block]
            unequal[block] = (embeddings[rows] != embeddings[first[rows]]).any(axis=1)
        pending = later[unequal]
    return first


def times_joined(copies: Integers) -> int:
    """How often a set was joined to itself, judging by the `copies` of each different row."""
    return int(np.gcd.reduce(copies)) if len(copies) >= _MIN_FOR_JOIN else 1


def _first_copies(embeddings: Floats, codes: Integers, progress: Progress) -> Integers:
    """`first_occurrences`, except that rows which may be equal by chance stand for themselves.

    Chance that makes rows equal also makes rows that differ in a single feature, and copying does
    not. It acts far sooner within a person than between people, so the two are judged apart.
    """
    first = first_occurrences(embeddings, progress)
    if not is_repeat(first).any():
        return first
    unjoined = _undo_join(first)
    equal = is_repeat(first) & ~is_repeat(unjoined)
    if not equal.any():
        return first
    renamed = codes != codes[first]
    near, near_renamed = _near_misses(embeddings, codes, ~is_repeat(first), progress)
    if 2 * near < len(np.unique(first[equal])):
        return first
    if 2 * near_renamed < len(np.unique(first[equal & renamed])):
        return np.where(renamed[unjoined], first, unjoined)
    return unjoined


def _undo_join(first: Integers) -> Integers:
    """If all rows come in multiples of k, the set was joined to itself: each one's first part."""
    _, groups, sizes = np.unique(first, return_inverse=True, return_counts=True)
    times = times_joined(sizes)
    order = np.argsort(groups, kind="stable")
    starts = (np.cumsum(sizes) - sizes)[groups]
    turns = np.argsort(order) - starts
    return np.asarray(order[starts + turns % (sizes // times)[groups]])


def _near_misses(
    embeddings: Floats, codes: Integers, different: Mask, progress: Progress
) -> tuple[int, int]:
    """How often `different` rows differ in one feature only: in all, and between two people."""
    rows = np.flatnonzero(different)
    # Such rows agree in all even or all odd features, which rules out most others cheaply.
    sharing = np.zeros(len(rows), bool)
    for half in (embeddings[:, ::2], embeddings[:, 1::2]):
        digests = _digests(half, progress)[rows]
        _, groups, sizes = np.unique(digests, return_inverse=True, return_counts=True)
        sharing |= sizes[groups] > 1
    values, codes = embeddings[rows[sharing]], codes[rows[sharing]]
    digests, near, renamed = _digests(values, progress), 0, 0
    for feature, weight in zip(values.T, _weights(values.shape[1]), strict=True):
        progress.check()
        others = digests - _bits(feature).astype(np.uint64) * weight
        order = np.argsort(others, kind="stable")
        alike = np.diff(others[order]) == 0
        near += int(alike.sum())
        renamed += int(np.count_nonzero(np.diff(codes[order])[alike]))
    return near, renamed


def _resemblance(data: Dataset, people: Labels, rows: Integers, progress: Progress) -> Floats:
    """By how much each row is closer to a row of its own name than to any stranger, or 0.

    The `rows` themselves, whose names are in doubt, vouch for nobody.
    """
    sure = people.known
    sure[rows] = False
    margins = np.zeros(len(rows), np.float32)
    sample = np.flatnonzero(sure)[:: 1 + int(sure.sum()) // _STRANGERS]
    strangers, groups = data.unit[sample], people.groups()
    for place in np.flatnonzero(np.isin(people.codes[rows], people.codes[sure])):
        progress.check()
        code, (face,) = people.codes[rows[place]], data.unit[rows[place : place + 1]]
        own = data.unit[groups[code][sure[groups[code]]]] @ face
        others = (strangers @ face)[people.codes[sample] != code]
        margins[place] = max(0, own.max() - others.max(initial=-1))
    return margins


def _aliases(people: Labels, originals: Integers, rows: Integers, progress: Progress) -> Mask:
    """For each code of the `rows`, whether an earlier name has just the same faces."""
    alias, seen = np.zeros(len(people.values) + 1, bool), set[bytes]()
    groups = people.groups()
    for code in sorted(np.setdiff1d(people.codes[rows], UNKNOWN), key=lambda one: groups[one][0]):
        progress.check()
        faces = np.unique(originals[groups[code]]).tobytes()
        alias[code] = faces in seen
        seen.add(faces)
    return alias


def _digests(embeddings: Floats, progress: Progress) -> Array:
    """A number for each row, equal for equal rows: a weighted sum of its features' bits."""
    count, width = embeddings.shape
    weights, parts = _weights(width), _row_blocks(count, width) or [slice(0, 0)]
    return np.concatenate(run_all(lambda rows: _bits(embeddings[rows]) @ weights, parts, progress))


def _weights(width: int) -> Array:
    return np.random.default_rng(0).integers(1 << 63, size=width, dtype=np.uint64) * 2 + 1


def _bits(values: Floats) -> Array:
    return (values + np.float32(0)).view(np.uint32)  # adding zero turns −0 into 0


def _row_blocks(count: int, width: int) -> list[slice]:
    return blocks(count, max(1, _BLOCK_VALUES // max(1, width)))
