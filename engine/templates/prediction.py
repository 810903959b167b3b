"""The negative scores that theory expects, given how far positive templates agree."""

import numpy as np
from scipy.special import gammaln

from engine.arrays import Array, Doubles

_REACH = 8  # standard deviations, beyond which a binomial has no mass worth keeping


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
