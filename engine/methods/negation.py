"""Negative templates: at each position, one of the k − 1 other bins, drawn uniformly.

A bin is drawn from 0 … k − 2, and becomes k − 1 where it equals the positive's. The draw takes
whole random bits and throws away values that are too large, so no bin is favoured. All of this is
done on bit planes, for 64 positions at a time.
"""

import os
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from engine.core.arrays import Array, Doubles
from engine.core.jit import kernel
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all
from engine.pairwise.packing import WORD_BITS, PackedTemplates, Words, empty, plane_count

_BLOCK_WORDS = 1 << 17
_NOISE_WORDS = 1 << 15
_Noise = Callable[[int], Words]
"""Gives that many random words."""
_REACH = 8  # standard deviations, beyond which a binomial has no mass worth keeping


def negate(
    positives: PackedTemplates, random: np.random.Generator, progress: Progress = SILENT
) -> PackedTemplates:
    """Draw a negative for each positive template, repeatably. For experiments: never store them."""
    entropy = random.integers(2**63, size=2).tolist()
    # A stream per block keeps the result the same however the threads take turns.
    return _negate(positives, lambda row: np.random.SFC64([*entropy, row]).random_raw, progress)


def negate_securely(positives: PackedTemplates, progress: Progress = SILENT) -> PackedTemplates:
    """Draw negatives from the operating system's secure generator, which nobody can replay."""
    return _negate(positives, lambda _: _secure_words, progress)


def _secure_words(count: int) -> Words:
    return np.frombuffer(bytearray(os.urandom(8 * count)), np.uint64)


def _negate(
    positives: PackedTemplates, noise_from: Callable[[int], _Noise], progress: Progress
) -> PackedTemplates:
    length, bins = positives.length, positives.bins
    negatives = empty(len(positives), length, bins)
    last_word = np.uint64(2**WORD_BITS - 1 >> -length % WORD_BITS)

    def fill(rows: slice) -> None:
        noise, done = noise_from(rows.start), 0
        source, target = (
            packed.words[rows].reshape(rows.stop - rows.start, plane_count(bins), -1)
            for packed in (positives, negatives)
        )
        while done < source.shape[0] * source.shape[2]:
            words = noise(min(_NOISE_WORDS, 8 * source.size + 64))
            done = _draw(
                source, target, bins, words, done, *np.zeros((2, source.shape[1]), np.uint64)
            )
        target[:, :, -1] &= last_word

    block_rows = max(1, _BLOCK_WORDS // positives.words.shape[1])
    run_all(fill, blocks(len(positives), block_rows), progress)
    return negatives


@kernel
def _draw(
    positives: Words,
    negatives: Words,
    bins: int,
    noise: Words,
    done: int,
    drawn: Words,
    last_bin: Words,
) -> int:
    """Fill words from number `done` until `noise` runs out; return how many are now filled.

    `drawn` and `last_bin` are scratch, with a word for each plane.
    """
    rows, planes, width = positives.shape
    none, every = np.uint64(0), ~np.uint64(0)
    drawn_planes = 0
    for plane in range(planes):
        last_bin[plane] = every if (bins - 1) >> plane & 1 else none
        drawn_planes += (bins - 2) >> plane > 0
    # When k − 1 is a power of two its top plane is not drawn, and every value is small enough.
    never_too_large = every if drawn_planes < planes else none
    used = 0
    for number in range(done, rows * width):
        row, word = number // width, number % width
        drawn[planes - 1] = none
        pending = every
        while pending:
            if used + drawn_planes > len(noise):
                return number
            smaller = none  # than k − 1, compared from the lowest bit up
            for plane in range(drawn_planes):
                bits, limit = noise[used + plane], last_bin[plane]
                drawn[plane] = (drawn[plane] & ~pending) | (bits & pending)
                smaller = (~bits & limit) | (~(bits ^ limit) & smaller)
            used += drawn_planes
            pending &= ~(smaller | never_too_large)
        differs = none
        for plane in range(planes):
            differs |= drawn[plane] ^ positives[row, plane, word]
        for plane in range(planes):
            negatives[row, plane, word] = (drawn[plane] & differs) | (last_bin[plane] & ~differs)
    return int(rows * width)


def predict_negative_counts(agreement_counts: Array, bins: int) -> Doubles:
    """The expected number of pairs at each negative score s / L, for s = 0 … L.

    `agreement_counts[a]` is the number of pairs whose positive templates agree in a of their L
    positions. Each of the other L − a positions collides with a chance of 1 / (k − 1).
    """
    length = len(agreement_counts) - 1
    chance = 1 / (bins - 1)
    log_factorial = gammaln(np.arange(length + 1) + 1)
    by_collisions = np.zeros(length + 1)
    for agreements in np.flatnonzero(agreement_counts).tolist():
        trials = length - agreements
        reach = _REACH * (np.sqrt(trials * chance * (1 - chance)) + 1)
        hits = np.arange(
            max(0, int(trials * chance - reach)), min(trials, int(trials * chance + reach)) + 1
        )
        misses = trials - hits
        log_ways = log_factorial[trials] - log_factorial[hits] - log_factorial[misses]
        log_chance = log_ways + hits * np.log(chance) + misses * np.log1p(-chance)
        by_collisions[hits] += agreement_counts[agreements] * np.exp(log_chance)
    return by_collisions[::-1]
