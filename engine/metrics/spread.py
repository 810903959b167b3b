"""How a figure varies over runs with different seeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from engine.core.serialisation import Summary


@dataclass(frozen=True)
class Spread:
    """One figure in each of two or more runs."""

    values: tuple[float, ...]

    @classmethod
    def of(cls, values: Sequence[float | None]) -> Spread | None:
        """The spread of the runs that have the figure, unless fewer than two do."""
        known = tuple(value for value in values if value is not None)
        return cls(known) if len(known) > 1 else None

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def sd(self) -> float:
        """The sample standard deviation."""
        return stdev(self.values)

    def summary(self) -> Summary:
        return {"mean": self.mean, "sd": self.sd, "values": self.values}
