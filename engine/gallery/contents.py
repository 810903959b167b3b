"""All that a gallery holds at one moment. The structs are stored as JSON, field by field."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.wording import natural_key
from engine.data.dataset import Dataset, Extractor, require_same_extractor
from engine.gallery.score_counts import ScoreCounts
from engine.metrics.rates import MIN_GENUINE
from engine.pairwise.packing import PackedTemplates, empty

if TYPE_CHECKING:
    from engine.methods.encoder import Encoder

FEWEST_PAIRS = 10  # for an estimate: those of five people


@dataclass(frozen=True, eq=False)
class People:
    """The enrolled people, as columns. An edit gives new `People`, in which few have moved."""

    names: tuple[str, ...]
    negatives: PackedTemplates
    rows: Integers  # how many rows each template is the mean of
    enrolled: Integers  # seconds since 1970

    @classmethod
    def nobody(cls, length: int, bins: int) -> People:
        return cls((), empty(0, length, bins), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def alphabetical(self) -> list[int]:
        """The places in the order of their names, with s2 before s10."""
        return sorted(range(len(self)), key=[*map(natural_key, self.names)].__getitem__)

    def sorted_names(self) -> list[str]:
        return [self.names[place] for place in self.alphabetical()]

    def subset(self, places: Integers) -> People:
        names = tuple(self.names[place] for place in places.tolist())
        return People(
            names, self.negatives.subset(places), self.rows[places], self.enrolled[places]
        )

    def including(self, others: People) -> People:
        """These people and `others`, who take a namesake's place or else join at the end."""
        places = np.array([self.places.get(name, -1) for name in others.names], np.int64)
        joining = np.flatnonzero(places < 0)
        places[joining] = len(self) + np.arange(len(joining))

        def merged(ours: Integers, theirs: Integers) -> Integers:
            column = np.empty((len(ours) + len(joining), *ours.shape[1:]), ours.dtype)
            column[: len(ours)], column[places] = ours, theirs
            return column

        words = merged(self.negatives.words, others.negatives.words).view(np.uint64)
        return People(
            self.names + tuple(others.names[place] for place in joining.tolist()),
            PackedTemplates(words, self.negatives.length, self.negatives.bins),
            merged(self.rows, others.rows),
            merged(self.enrolled, others.enrolled),
        )

    def without(self, names: Collection[str]) -> People:
        """These people but for `names`. The last move into the gaps, and the rest stay put."""
        staying = np.ones(len(self), bool)
        staying[[self.places[name] for name in names]] = False
        count = np.count_nonzero(staying)
        order = np.arange(count)
        order[~staying[:count]] = count + np.flatnonzero(staying[count:])
        return self.subset(order)

    def changed_places(self, before: People) -> Integers:
        """The places that hold something else than in `before`, or are new."""
        if self is before:
            return np.zeros(0, np.int64)
        both = min(len(self), len(before))
        changed = np.ones(len(self), bool)
        changed[:both] = [new != old for new, old in zip(self.names, before.names, strict=False)]
        changed[:both] |= (self.negatives.words[:both] != before.negatives.words[:both]).any(axis=1)
        changed[:both] |= self.rows[:both] != before.rows[:both]
        changed[:both] |= self.enrolled[:both] != before.enrolled[:both]
        return np.flatnonzero(changed)


class Origin(Struct, frozen=True):
    """What was asked for when the gallery began, where the encoder does not show it."""

    erase: tuple[str, ...]
    erasure: str | float  # the strength, by its name if it has one
    fmr: float
    fit_checksum: int  # tells a repeated fitting set from another one


class CalibratedPoint(Struct, frozen=True):
    """The threshold for one target FMR, and the rates that are stated for it."""

    target: float  # the FMR asked for
    threshold: float
    fmr: float
    fnmr: float | None


class Calibration(Struct, frozen=True):
    """One method's scores on calibration data, as counts alone: nothing in it names a row."""

    people: int
    impostor_pairs: int
    genuine_pairs: int
    points: tuple[CalibratedPoint, ...]  # the targets that the pairs support, strictest first
    edges: tuple[float, ...]
    impostor_counts: tuple[int, ...]
    genuine_counts: tuple[int, ...]
    rows_each: float = 1  # in a reference, on average
    fine_counts: ScoreCounts | None = None

    @property
    def impostors(self) -> ScoreCounts:
        """The impostor scores, on the finest grid that was stored."""
        scale = 1 / (self.edges[1] - self.edges[0])
        coarse = ScoreCounts(self.people, scale, self.edges[0] * scale, self.impostor_counts)
        return self.fine_counts or coarse

    def fnmr(self, threshold: float) -> float | None:
        """The share of genuine scores below a threshold, if there are enough of them."""
        below = np.cumulative_sum(self.genuine_counts, include_initial=True)
        if self.genuine_pairs < MIN_GENUINE:
            return None
        return float(np.interp(threshold, self.edges, below) / below[-1])

    def at(self, target: float | None) -> CalibratedPoint | None:
        return next((point for point in self.points if point.target == target), None)


class Intake(Struct, frozen=True):
    """People who were enrolled together or one after another, with their scores by method."""

    since: int  # its people were enrolled from this second on, and before the next intake
    gathering: bool  # whether it was made of small enrollments
    within: dict[str, ScoreCounts]  # against each other
    earlier: dict[str, ScoreCounts]  # against people who came before


class Decision(Struct, frozen=True):
    """How one method's scores are judged. Without a threshold, nobody is accepted or rejected."""

    threshold: float | None = None
    target: float | None = None  # None if the threshold was typed
    calibration: Calibration | None = None
    enrolled: ScoreCounts | None = None  # scores of enrolled people: all, or the worst intake's
    may_estimate: bool = False  # the user accepts a threshold from too few enrolled people
    likely_worst: float | None = None  # the FMR, if the threshold is such an estimate

    @property
    def calibrated(self) -> CalibratedPoint | None:
        """What the calibration alone gives for the target."""
        return self.calibration.at(self.target) if self.calibration else None

    @property
    def point(self) -> CalibratedPoint | None:
        """The calibration's point, unless its threshold is not the one in force."""
        point = self.calibrated
        return point if point and point.threshold == self.threshold else None

    @property
    def basis(self) -> str | None:
        """Where the threshold comes from: "calibration", "enrolled", "estimate" or "typed"."""
        if self.threshold is None:
            return None
        if self.likely_worst is not None:
            return "estimate"
        return "typed" if self.target is None else "calibration" if self.point else "enrolled"

    @property
    def suggestion(self) -> tuple[float, float] | None:
        """For want of a threshold, one from the few enrolled people, and its likely worst FMR."""
        enrolled, target = self.enrolled, self.target
        if self.threshold is None and target and enrolled and enrolled.pairs >= FEWEST_PAIRS:
            return enrolled.estimated(target)
        return None

    @property
    def fmr(self) -> float | None:
        """The FMR to state. For a typed threshold it is the higher of those that were measured."""
        if self.threshold is None:
            return None
        if self.target:
            return self.likely_worst or (self.point.fmr if self.point else self.target)
        measured = self.enrolled, self.calibration and self.calibration.impostors
        return max((one.fmr(self.threshold) for one in measured if one), default=None)


@dataclass(frozen=True, eq=False)
class Contents:
    """All that a gallery holds at one moment. Never changed: an edit gives new contents."""

    encoder: Encoder
    origin: Origin
    extractor: Extractor | None
    decisions: Mapping[str, Decision]  # by scoring method
    people: People
    intakes: tuple[Intake, ...] = ()  # the oldest first

    def decision(self, method: str) -> Decision:
        return self.decisions.get(method, Decision(target=self.origin.fmr))

    @property
    def target_fmr(self) -> float:
        """The FMR last asked for. A new calibration keeps it unless told otherwise."""
        targets = (decision.target for decision in self.decisions.values())
        return next(filter(None, targets), self.origin.fmr)

    def require_comparable(self, data: Dataset, field: str = "data") -> None:
        """Refuse embeddings of another model than the gallery's."""
        if data.dimension != self.encoder.dimension:
            raise InputError(
                f"{data.title} has {data.dimension} features per sample, but the gallery was made "
                f"from {self.encoder.dimension}. Use the feature extractor that it was made with.",
                field,
            )
        require_same_extractor(data.extractor, self.extractor, (data.title, "the gallery"), field)
