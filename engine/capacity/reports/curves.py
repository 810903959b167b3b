"""Capacity against threshold, as a chart and as a table of operating points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from engine.capacity.estimates import CapacityPoint, Estimate
from engine.capacity.geometry import log10_ceiling
from engine.capacity.matchers import Matcher
from engine.capacity.reports.parts import (
    CAPACITY_AXIS,
    CEILING,
    EstimateSeries,
    figures,
    point_text,
)
from engine.core.arrays import Doubles
from engine.core.wording import round_percent
from engine.documents.charts import Axis, Chart, Layer, Line, Points, Rule
from engine.documents.document import Column, Note, Table

PUBLISHED_NOTE = Note(
    "“As published” repeats the paper's procedure, which takes a wrong area for caps wider than "
    "a hemisphere, interpolates on a coarse grid of thresholds, and stops at 10,000 rows. Use it "
    "to compare with the paper, and quote the exact figure."
)
_THRESHOLD_AXIS = Axis("Cosine threshold")
_MARGIN = 0.08
_MAX_COSINE = 0.999  # at 1, a φ of 0 has no bound


def threshold_chart(
    title: str, series: Sequence[EstimateSeries], under: Sequence[Layer] = (), caption: str = ""
) -> Chart:
    """The series share a matcher. `under` is drawn beneath their curves."""
    first = series[0].estimate
    x = threshold_range(first)
    layers = [*under]
    for one in series:
        points = one.estimate.points
        layers.append(one.line(x, one.estimate.log10_capacity(threshold=x)))
        layers.append(
            Points(
                np.array([point.threshold for point in points]),
                np.array([point.log10_capacity for point in points]),
                tuple(f"{one.name} at {point_text(point)}" for point in points),
                colour=one.colour,
            )
        )
    layers += ceiling_lines(series, x, threshold=x)
    if first.at is not None:
        layers.append(Rule("x", first.at, label=f"Cosine {first.at:.4g}", colour="ink"))
    caption = caption or f"Dots mark {_points_text(first.matcher)}."
    return Chart(title, _THRESHOLD_AXIS, CAPACITY_AXIS, tuple(layers), caption)


def share_chart(title: str, series: Sequence[EstimateSeries]) -> Chart:
    """Curves that span many powers of ten lie on top of each other. Their shares do not."""
    x = threshold_range(series[0].estimate)
    layers: list[Layer] = []
    for one in series:
        ceiling = log10_ceiling(one.estimate.dimension, one.estimate.intra_angle, x)
        layers.append(one.line(x, one.estimate.log10_capacity(threshold=x) - ceiling))
    layers.append(Rule("y", 0.0, "dotted", label=CEILING, colour="reference"))
    caption = "The share of the sphere that each set's cap covers."
    return Chart(
        title, _THRESHOLD_AXIS, Axis("Capacity / ceiling", "log10"), tuple(layers), caption
    )


def _points_text(matcher: Matcher) -> str:
    if not matcher.fmrs:
        return "the typed thresholds"
    return f"FMR {', '.join(map(round_percent, matcher.fmrs))} on {matcher.name}"


def threshold_range(estimate: Estimate) -> Doubles:
    marked = [*estimate.matcher.thresholds, estimate.threshold]
    low, high = max(-1.0, min(marked) - _MARGIN), min(_MAX_COSINE, max(marked) + _MARGIN)
    return np.union1d(np.linspace(low, high, 80), marked)


def ceiling_lines(
    series: Sequence[EstimateSeries], x: Doubles, threshold: ArrayLike | None = None
) -> list[Line]:
    """One line for each φ: in its series' colour if only one of several has that φ."""
    owners: dict[float, list[EstimateSeries]] = {}
    for one in series:
        owners.setdefault(one.estimate.intra_angle, []).append(one)
    lines = []
    for intra, (owner, *others) in owners.items():
        at = owner.estimate.threshold if threshold is None else threshold
        y = np.broadcast_to(log10_ceiling(owner.estimate.dimension, intra, at), x.shape)
        colour = "reference" if others or len(series) == 1 else owner.colour
        lines.append(Line(x, y.copy(), "dotted", label=CEILING, colour=colour))
    return lines


def points_table(
    estimates: Sequence[Estimate], title: str = "Operating points", of: str = "Set"
) -> Table:
    rows = [(one.name, point) for one in estimates for point in listed_points(one)]
    points = [point for _, point in rows]
    published = any(one.published_angles for one in estimates)
    names = (Column(of, [name for name, _ in rows]),) if len(estimates) > 1 else ()
    return Table(title, (*names, *threshold_columns(points), *capacity_columns(points, published)))


def listed_points(estimate: Estimate) -> list[CapacityPoint]:
    """The matcher's points, and the one being read if it is another."""
    extra = [] if estimate.threshold in estimate.matcher.thresholds else [estimate.reading]
    return sorted([*estimate.points, *extra], key=lambda point: -point.threshold)


def threshold_columns(points: Sequence[CapacityPoint]) -> list[Column]:
    fmrs = [None if point.fmr is None else round_percent(point.fmr) for point in points]
    columns = [Column("FMR", [*fmrs])] if any(fmrs) else []
    return [*columns, figures("Cosine", (point.threshold for point in points))]


def capacity_columns(
    points: Sequence[CapacityPoint], published: bool, digits: int = 4
) -> list[Column]:
    """Each figure as it reads, and as its logarithm."""
    kinds = {
        "Capacity": [point.log10_capacity for point in points],
        "Ceiling": [point.log10_ceiling for point in points],
    }
    if published:
        kinds["As published"] = [point.log10_as_published for point in points]
    return [
        *(figures(kind, values, "log10") for kind, values in kinds.items()),
        *(
            figures(f"log₁₀ {kind.lower()}", values, digits=digits)
            for kind, values in kinds.items()
        ),
    ]
