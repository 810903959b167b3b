"""Wording, columns and series that the sections of a capacity document share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.capacity.estimates import CapacityPoint, Estimate, estimate
from engine.capacity.results import CapacityResult, Distinct, MeasuredSet, Population
from engine.core.arrays import Doubles
from engine.core.wording import round_percent
from engine.documents.charts import Axis, Colour, Histogram, Line, Stroke
from engine.documents.document import Cell, Column, Format, Note

MAX_CHARTED = 12  # sets that get charts of their own
HUES = 7  # the palette's eighth is the grey of ceilings
CAPACITY_AXIS = Axis("Capacity (people)", "log10")
CEILING = "Whole-sphere ceiling"
_STROKES: tuple[Stroke, ...] = ("solid", "dashed", "dotted")


@dataclass(frozen=True)
class EstimateSeries:
    """An estimate with its look, which is the same in every chart."""

    estimate: Estimate
    number: int

    @property
    def name(self) -> str:
        return self.estimate.name

    @property
    def colour(self) -> int:
        return self.number % HUES

    def line(self, x: Doubles, y: Doubles, *, markers: bool = False) -> Line:
        stroke = _STROKES[self.number // HUES % len(_STROKES)]
        return Line(x, y, stroke, markers, label=self.name, colour=self.colour)


@dataclass(frozen=True)
class SetSeries(EstimateSeries):
    """A whole set, or one of its groups."""

    population: Population
    measured: MeasuredSet


def set_series(result: CapacityResult) -> list[SetSeries]:
    """A generator keeps its colour under every extractor."""
    generators = list(dict.fromkeys(one.generator for one in result.sets))
    return [
        SetSeries(estimate(one, result.settings), generators.index(one.generator), one.whole, one)
        for one in result.sets
    ]


def by_matcher(sets: Sequence[SetSeries]) -> list[tuple[str, list[SetSeries]]]:
    """Sets that share thresholds, and so a chart, each lot with an ending for the chart's title."""
    lots: dict[str, list[SetSeries]] = {}
    for one in sets:
        lots.setdefault(one.estimate.matcher.name, []).append(one)
    if len(lots) <= 1:
        return [("", lot) for lot in lots.values()]
    return [(f": {name}", list(map(_without_extractor, lot))) for name, lot in lots.items()]


def _without_extractor(one: SetSeries) -> SetSeries:
    """For legends under a title that names it already."""
    return replace(one, estimate=replace(one.estimate, name=one.measured.generator))


def uncharted_notes(count: int) -> tuple[Note, ...]:
    text = f"The first {MAX_CHARTED} sets are drawn. Choose fewer to see the others."
    return (Note(text),) if count > MAX_CHARTED else ()


def point_text(point: CapacityPoint) -> str:
    cosine = f"cosine {point.threshold:.4g}"
    return cosine if point.fmr is None else f"FMR {round_percent(point.fmr)}, {cosine}"


def angle_text(angle: float) -> str:
    return f"{angle:.4f} rad ({math.degrees(angle):.1f}°)"


def figures(
    title: str,
    values: Iterable[float],
    format: Format = "number",
    digits: int = 4,
    missing: str = "–",
) -> Column:
    cells: list[Cell] = [value if math.isfinite(value) else None for value in map(float, values)]
    return Column(title, cells, format, digits, missing)


def angle_column(title: str, angles: Iterable[float]) -> Column:
    return figures(f"{title} (rad)", angles, digits=6)


def distinct_column(counts: Sequence[Distinct | None]) -> Column:
    return Column("Distinct", [one.count if one else None for one in counts], "count")


def photo_columns(title: str, paths: Sequence[str | None]) -> tuple[Column, ...]:
    return (Column(title, [*paths], "photo"),) if any(paths) else ()


def shares_histogram(values: Doubles, edges: Doubles, label: str, colour: Colour) -> Histogram:
    """Of values in rising order, which need no pass over them all."""
    counts = np.diff(np.searchsorted(values, edges))
    return Histogram(edges, counts / len(values), label=label, colour=colour)


def even_edges(*samples: Doubles) -> Doubles:
    """Bins that cover all of some samples, each of which is in rising order."""
    low, high = min(one[0] for one in samples), max(one[-1] for one in samples)
    bins = int(np.clip(2 * math.sqrt(min(map(len, samples))), 20, 100))
    margin = max(1e-3 * (high - low), 0.005)
    return np.linspace(low - margin, high + margin, bins + 1)
