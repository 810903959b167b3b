"""All that a gallery holds at one moment. The structs are stored as JSON, field by field."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.datasets.dataset import Dataset
from engine.datasets.extractor import Extractor, require_same_extractor
from engine.errors import InputError
from engine.gallery.score_counts import ScoreCounts

if TYPE_CHECKING:
    from engine.gallery.people import People
    from engine.templates.encoder import Encoder


class Origin(Struct, frozen=True):
    """What was asked for when the gallery began, where the encoder does not show it."""

    erase: tuple[str, ...]
    erasure: str
    fmr: float
    fit_checksum: int  # tells a repeated fitting set from another one


class OperatingPoint(Struct, frozen=True):
    target: float  # the FMR asked for
    threshold: float
    fmr: float
    fnmr: float | None


class Calibration(Struct, frozen=True):
    """One method's scores on calibration data, as counts alone: nothing in it names a row."""

    people: int
    impostor_pairs: int
    genuine_pairs: int
    points: tuple[OperatingPoint, ...]  # the targets that the pairs support, strictest first
    edges: tuple[float, ...]
    impostor_counts: tuple[int, ...]
    genuine_counts: tuple[int, ...]
    rows_each: float = 1  # in a reference, on average
    fine_counts: ScoreCounts | None = None

    @property
    def impostors(self) -> ScoreCounts:
        """On the finest grid that was stored."""
        scale = 1 / (self.edges[1] - self.edges[0])
        coarse = ScoreCounts(self.people, scale, self.edges[0] * scale, self.impostor_counts)
        return self.fine_counts or coarse

    def at(self, target: float | None) -> OperatingPoint | None:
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

    @property
    def calibrated(self) -> OperatingPoint | None:
        """What the calibration alone gives for the target."""
        return self.calibration.at(self.target) if self.calibration else None

    @property
    def point(self) -> OperatingPoint | None:
        """The calibration's point, unless its threshold is not the one in force."""
        point = self.calibrated
        return point if point and point.threshold == self.threshold else None

    @property
    def basis(self) -> str | None:
        """Where the threshold comes from: "calibration", "enrolled" or "typed"."""
        if self.threshold is None:
            return None
        return "typed" if self.target is None else "calibration" if self.point else "enrolled"

    @property
    def fmr(self) -> float | None:
        """The FMR to state. For a typed threshold it is the higher of those that were measured."""
        if self.threshold is None:
            return None
        if self.target:
            return self.point.fmr if self.point else self.target
        measured = self.enrolled, self.calibration and self.calibration.impostors
        return max((one.fmr(self.threshold) for one in measured if one), default=None)


@dataclass(frozen=True, eq=False)
class Contents:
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
        """The one last asked for. A new calibration keeps it unless told otherwise."""
        targets = (decision.target for decision in self.decisions.values())
        return next(filter(None, targets), self.origin.fmr)

    def require_comparable(self, data: Dataset, field: str = "data") -> None:
        """Refuse embeddings of another model than the gallery's."""
        if data.dimension != self.encoder.dimension:
            raise InputError(
                f"{data.title} has {data.dimension} features per row, but the gallery was made "
                f"from {self.encoder.dimension}. Use the feature extractor that it was made with.",
                field,
            )
        require_same_extractor(data.extractor, self.extractor, (data.title, "the gallery"), field)
