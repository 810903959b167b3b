"""Searches for the pairs that score as high as only one face does, without scoring all pairs.

Such pairs are far from strangers, so a sample of positions tells them apart. Whatever is reported
has been scored in full. docs/method-gallery.md has the measured share of pairs that are missed.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, Bytes, Doubles, Integers
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_each
from engine.pairwise.packing import WORD_BITS, PackedTemplates, Words, plane_count, plane_words
from engine.pairwise.popcount import count_ones, paired_differences
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import NegativeScorer
from engine.pairwise.tiles import Tile, sweep

NOBODY = np.iinfo(np.int64).max
_RISK = 1e-4  # that a sketch rules out a pair at the limit
# That a pair just below the limit shares none of the keys. Its negative's draw matters far more.
_KEY_RISK = 0.02
_POSITIVE_WORDS, _NEGATIVE_WORDS = (4, 8, 16, 32, 64), 16  # in a plane of a sketch
_STRIDE = 4  # words of a sketch that are compared at once
_FEW_NEWCOMERS = 32  # are searched for sooner than the gallery is sketched
_KEYS = 1 << 16
_MAX_KEY_POSITIONS = 24
# Costs are in comparisons of a sketch's word: sorting a row, and comparing a template's word.
_SORTING_COST, _FETCHING_COST = 50, 4
_TRIAL_PAIRS = 2000
_BLOCK_ROWS = 2048


def enrolled_owners(
    negatives: PackedTemplates, positives: PackedTemplates, limit: float, progress: Progress
) -> Integers:
    """For each positive, the negative that scores highest if that reaches `limit`, or `NOBODY`."""
    scorer, owners = NegativeScorer(negatives, positives), np.full(len(positives), NOBODY)
    if len(positives) <= _FEW_NEWCOMERS or positives.length <= 2 * _NEGATIVE_WORDS * WORD_BITS:
        places, scores = top_matches(scorer, 1, progress)
        return np.where(scores[:, 0] >= limit, places[:, 0], owners)
    sketches = NegativeScorer(*(_sketch(side, _NEGATIVE_WORDS) for side in (negatives, positives)))
    least = sketches.steps - _most_in_sample(1 - limit, sketches.steps)

    def best(tile: Tile) -> tuple[Integers, Integers, Array]:
        rows, columns = np.divmod(np.flatnonzero(tile.scores >= least), tile.scores.shape[1])
        if len(rows) > tile.scores.size / 16:  # a whole tile is then scored sooner
            scores = scorer.tile(tile.rows, tile.columns)[rows, columns]
        else:
            scores = scorer.pairs(rows + tile.rows.start, columns + tile.columns.start)
        order = np.argsort(-scores, kind="stable")
        chosen = order[np.unique(columns[order], return_index=True)[1]]
        return rows[chosen] + tile.rows.start, columns[chosen] + tile.columns.start, scores[chosen]

    highest = np.full(len(positives), _steps_reaching(limit, positives.length) - 1)
    for rows, columns, scores in sweep(sketches, best, progress):
        better = scores > highest[columns]
        owners[columns[better]], highest[columns[better]] = rows[better], scores[better]
    return owners


def earlier_owners(
    negatives: PackedTemplates, positives: PackedTemplates, limit: float, progress: Progress
) -> Integers:
    """For each row, the first earlier one whose negative reaches `limit` with it, or `NOBODY`.

    Rows are sorted by a *key*, their bins at m random positions, and only those of one key are
    compared. Two positives that agree at a share a of all positions share a key with a chance of
    aᵐ, whatever the data, so enough keys find them (Indyk and Motwani's bit sampling).
    """
    count, length, bins = len(positives), positives.length, positives.bins
    least, random = _steps_reaching(limit, length), np.random.default_rng(0)
    # One in k − 1 of the positions at which positives differ collides, give or take the draw.
    collisions = length - least
    differing = min(1.0, (bins - 1) * (collisions + math.sqrt(collisions + 1)) / length)
    trial = [*map(positives.subset, random.integers(count, size=(2, _TRIAL_PAIRS)))]
    pair_cost, words = _cheapest_sketch(trial, differing)
    usual = 1 - paired_differences(*trial) / length
    keys, size = _cheapest_keys(usual, 1 - differing, pair_cost * count / 2)
    positions = random.integers(length, size=(keys, size))
    weights = random.integers(_KEYS, size=(plane_count(bins), size), dtype=np.uint16) | 1
    columns = _byte_columns(positives, progress)
    sketch = _sketch(positives, words)
    most = _most_in_sample(differing, sketch.length)
    sketches = np.pad(_planes(sketch), [(0, 0), (0, 0), (0, -plane_words(sketch.length) % _STRIDE)])
    full = _planes(negatives), _planes(positives), least
    owners = np.full(count, NOBODY)

    def search(key: list[int]) -> Integers:
        values = np.zeros(count, np.uint16)
        for (plane, step), weight in np.ndenumerate(weights):
            byte, bit = divmod(key[step], 8)
            values += (columns[plane, byte] & 1 << bit > 0) * weight
        order, found = np.argsort(values, kind="stable"), owners.copy()
        ranked = order, values[order], sketches.take(order, axis=0)
        for part in blocks(count, _BLOCK_ROWS):
            progress.check()
            _compare_runs(part.start, part.stop, *ranked, most, *full, (0,) * len(weights), found)
        return found

    for found in run_each(search, positions.tolist(), progress):
        np.minimum(owners, found, out=owners)
    return owners


def _cheapest_sketch(trial: Sequence[PackedTemplates], differing: float) -> tuple[float, int]:
    """The words to sketch so that the `trial` pairs cost least, after that cost for each pair."""
    costs = []
    for words in _POSITIVE_WORDS:
        first, second = (_sketch(side, words) for side in trial)
        passing = paired_differences(first, second) <= _most_in_sample(differing, first.length)
        costs.append(
            (words + passing.mean() * _FETCHING_COST * plane_words(trial[0].length), words)
        )
    return min(costs)


def _cheapest_keys(usual: Doubles, agreement: float, row_cost: float) -> tuple[int, int]:
    """How many keys of how many positions find pairs of that `agreement` in the least time.

    Pairs agree as the `usual` ones do, and comparing a row with all before it takes `row_cost`.
    One key of no positions compares all pairs, which is quickest for some thousand rows.
    """
    usual = usual[usual < agreement]  # matches end their row's search at once
    costs = {(1, 0): _SORTING_COST + row_cost}
    for size in range(1, _MAX_KEY_POSITIONS + 1) if len(usual) else ():
        keys = math.ceil(math.log(_KEY_RISK) / math.log1p(-(agreement**size)))
        costs[keys, size] = keys * (_SORTING_COST + row_cost * (np.mean(usual**size) + 1 / _KEYS))
    return min(costs, key=costs.__getitem__)


def _steps_reaching(score: float, length: int) -> int:
    return int(np.searchsorted(np.arange(length + 1) / length, score))


def _most_in_sample(share: float, positions: int) -> int:
    """How many of so many positions may be of a kind that makes up this share of all."""
    spread = math.sqrt(positions * share * (1 - share))
    return math.ceil(positions * share + NormalDist().inv_cdf(1 - _RISK) * spread) + 1


def _sketch(templates: PackedTemplates, words: int) -> PackedTemplates:
    """The templates at so many evenly spaced words of each plane, or whole if they are short."""
    if templates.length <= words * WORD_BITS:
        return templates
    chosen = np.arange(words) * (templates.length // WORD_BITS) // words
    kept = _planes(templates).take(chosen, axis=2).reshape(len(templates), -1)
    return PackedTemplates(kept, words * WORD_BITS, templates.bins)


def _planes(templates: PackedTemplates) -> Words:
    return templates.words.reshape(len(templates), plane_count(templates.bins), -1)


def _byte_columns(templates: PackedTemplates, progress: Progress) -> Bytes:
    """The templates as [plane, byte, row]."""
    rows = _planes(templates).view(np.uint8)
    columns = np.empty((*rows.shape[1:], len(rows)), np.uint8)

    def turn(many: slice) -> None:
        for part in blocks(many.stop - many.start, 64):  # which stay in the cache meanwhile
            columns[..., many][..., part] = rows[many][part].transpose(1, 2, 0)

    run_all(turn, blocks(len(rows), _BLOCK_ROWS), progress.quiet())
    return columns


@kernel
def _compare_runs(
    start: int,
    stop: int,
    order: Integers,
    keys: Array,
    sketches: Words,
    most: int,
    negatives: Words,
    positives: Words,
    least: int,
    planes: tuple[int, ...],
    owners: Integers,
) -> None:
    """Compare each sorted row with the earlier rows of its key, until one is its owner.

    Only the length of `planes` counts: it is part of the type, so the loops over it are unrolled.
    """
    first, words = start, positives.shape[2]
    while first and keys[first - 1] == keys[start]:
        first -= 1
    for place in range(start, stop):
        first = first if keys[first] == keys[place] else place
        row = order[place]
        for other in range(np.uint64(first), np.uint64(place)):
            seen = _differences(sketches, other, sketches, place, 0, _STRIDE, planes)
            for at in range(_STRIDE, sketches.shape[2], _STRIDE):
                seen += _differences(sketches, other, sketches, place, at, _STRIDE, planes)
            if seen > most:
                continue
            earlier = order[other]
            if earlier >= owners[row]:
                break
            if _differences(negatives, earlier, positives, row, 0, words, planes) >= least:
                owners[row] = earlier
                break


@kernel
def _differences(
    first: Words,
    row: int,
    second: Words,
    other: int,
    start: int,
    words: int,
    planes: tuple[int, ...],
) -> int:
    total = np.int64(0)
    for step in range(words):
        word, differing = np.uint64(start + step), np.uint64(0)
        for plane in range(len(planes)):
            differing |= first[row, plane, word] ^ second[other, plane, word]
        total += np.int64(count_ones(differing))
    return int(total)
