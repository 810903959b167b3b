"""A system's result as a small record, which can be set beside others. Light to import.

A system is one method on one input. Studies store these records, so their names never change.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from engine.core.arrays import Array, Doubles
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import Interval

_DECIMALS = 10  # of a change in a rate; further ones would only double a study's size


class SystemRate(Struct, frozen=True):
    """One figure of a system, such as its EER. `value` is None if the data cannot support it."""

    key: str  # in JSON
    title: str
    value: float | None
    changes: np.ndarray | None = None  # as each of the system's people is left out
    higher_is_better: bool = False
    interval: Interval | None = None  # 95 %, of this figure alone


class System(Struct, frozen=True):
    """The curves and figures of a system, with what pairing needs. It holds no score or name."""

    method: str  # its title; empty for a score file
    rates: tuple[SystemRate, ...]  # the first is the one to quote
    curve: ErrorCurve  # of a search, FMR stands for FPIR and FNMR for FNIR
    people: np.ndarray  # a digest of each tested person's name, rising; empty if none is named
    trials: int  # a digest of how many comparisons of each kind each person is in
    cmc: np.ndarray | None = None
    key: str = ""  # the method's name in JSON
    run: str = ""  # the name of its input or kept result, where there are several

    def errs_like(self, other: "System") -> bool:
        """Whether both have the very same curves, on the same people."""
        ours, theirs = (
            (one.curve.false_matches, one.curve.false_non_matches, one.people)
            for one in (self, other)
        )
        return self.trials == other.trials and all(map(np.array_equal, ours, theirs))

    @property
    def is_valid(self) -> bool:
        """Whether the parts of a record that was read from a file fit together."""
        counts = self.curve.thresholds, self.curve.false_matches, self.curve.false_non_matches
        changes = [one.changes for one in self.rates if one.changes is not None]
        arrays = [self.people, *counts[1:], *changes, *([] if self.cmc is None else [self.cmc])]
        return (
            bool(self.rates and counts[0].size)
            and all(one.ndim == 1 and np.isfinite(one).all() for one in arrays)
            and all(one.shape == counts[0].shape for one in counts)
            and all(one.shape == self.people.shape for one in changes)
        )


class Participants:
    """The people of one result, in an order that does not depend on how it numbered them."""

    def __init__(self, names: Sequence[str], trials: Array) -> None:
        """`trials` counts each person's comparisons of each kind, shape (kinds, people)."""
        tested = np.flatnonzero(trials.any(axis=0))
        digests = np.array([_digest(names[one].encode()) for one in tested.tolist()], np.float64)
        self._order, self.digests = tested[np.argsort(digests)], np.sort(digests)
        self.trials = _digest(trials[:, self._order].astype("<f8").tobytes())

    def arranged(self, changes: Doubles | None) -> Doubles | None:
        """A number for each of the result's people, in the order of `digests`."""
        return None if changes is None else changes[self._order].round(_DECIMALS)


def _digest(content: bytes) -> int:
    """48 bits, which a float holds exactly."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=6).digest())
