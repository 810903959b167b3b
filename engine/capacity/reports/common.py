"""What capacity's reports are made of: series, wording, and shared charts, columns and JSON."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from engine.capacity.diversity import Vendi
from engine.capacity.estimates import CapacityPoint, Estimate, estimate
from engine.capacity.geometry import log10_ceiling
from engine.capacity.matchers import TYPED, Matcher
from engine.capacity.results import CapacityResult, Distinct, MeasuredSet, Population
from engine.core.arrays import Doubles
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed, magnitude, round_percent
from engine.documents.charts import (
    Axis,
    Bars,
    Chart,
    Colour,
    Histogram,
    Layer,
    Line,
    Points,
    Rule,
)
from engine.documents.document import Cell, Column, Format, Note, Section, Table

MAX_CHARTED = 12  # sets that get charts of their own
MAX_TILES = 4  # sets that get headlines of their own
MAX_NAMED = 3  # sets that one note names
MAX_BARS = 24
DIVERSITY = "Diversity"  # the title of the first section
HUES = 7  # the palette's eighth is the grey of ceilings
CAPACITY_AXIS = Axis("Capacity (people)", "log10")
CEILING = "Whole-sphere ceiling"
PUBLISHED_NOTE = Note(
    "“As published” repeats the paper's procedure, which takes a wrong area for caps wider than "
    "a hemisphere, interpolates on a coarse grid of thresholds, and stops at 10,000 photos. Use it "
    "to compare with the paper, and quote the exact figure."
)
THRESHOLD_AXIS = Axis("Cosine threshold")
_MARGIN = 0.08
_MAX_COSINE = 0.999  # at 1, a φ of 0 has no bound
_ALL_ROWS, _EQUAL_ROWS = 0, 4  # two blues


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
        return Line(x, y, markers=markers, label=self.name, colour=self.colour)


@dataclass(frozen=True)
class SetSeries(EstimateSeries):
    """A whole set, or one of its groups."""

    population: Population
    measured: MeasuredSet

    @property
    def distinct(self) -> Distinct | None:
        return self.population.distinct_at(self.measured.counted_for(self.estimate.threshold))


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class PartReport:
    """How one further analysis is shown. Each function must take a partial result too.

    Attributes:
        sections: Its sections, or none if it has measured nothing. Those of one title are joined.
        summary: Its keys in the JSON of one set under one matcher.
        notes: Its warnings and remarks, which stand under the headlines.
        method: Its paragraphs on the method.
        citations: The works that those paragraphs rest on, cited only with them.
    """

    sections: Callable[[CapacityResult, Sequence[SetSeries]], Iterable[Section]]
    summary: Callable[[CapacityResult, SetSeries], Summary]
    notes: Callable[[CapacityResult, Sequence[SetSeries]], Iterable[Note]] = _nothing
    method: Callable[[CapacityResult], Iterable[str]] = _nothing
    citations: tuple[str, ...] = ()


def set_series(result: CapacityResult) -> list[SetSeries]:
    """A series for each set, under its first matcher. A generator has one colour throughout."""
    generators = list(dict.fromkeys(one.generator for one in result.sets))
    return [
        SetSeries(estimate(one, result.settings), generators.index(one.generator), one.whole, one)
        for one in result.sets
    ]


def grid_series(result: CapacityResult, sets: Sequence[SetSeries]) -> list[SetSeries]:
    """A series for each set under each of its matchers."""
    return [
        replace(one, estimate=estimate(one.measured, result.settings, matcher=matcher))
        for one in sets
        for matcher in one.measured.matchers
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
    """The series named by its generator alone, for legends under a title that has the extractor."""
    return replace(one, estimate=replace(one.estimate, name=one.measured.generator))


def uncharted_notes(count: int) -> tuple[Note, ...]:
    """A note if there are more sets than get charts."""
    text = f"The first {MAX_CHARTED} sets are drawn. Choose fewer to see the others."
    return (Note(text),) if count > MAX_CHARTED else ()


def point_text(point: CapacityPoint) -> str:
    """A threshold with the FMR that it was seen to give, or else with one marked as unchecked."""
    cosine = f"cosine {point.threshold:.4g}"
    if point.measured_fmr is not None:
        return f"{cosine}, FMR {rate_text(point.measured_fmr)} on {point.measured_on}"
    return cosine if point.fmr is None else f"{cosine}, unchecked FMR {round_percent(point.fmr)}"


def rate_text(rate: float) -> str:
    """A measured rate to two digits: "1.1 %"."""
    return round_percent(float(f"{rate:.2g}"))


def rough(number: float) -> str:
    """An estimate without false precision: "4.3", "55" or "1,210"."""
    return f"{number:.2g}" if number < 10 else f"{float(f'{number:.3g}'):,.0f}"


def angle_text(angle: float) -> str:
    return f"{angle:.4f} rad ({math.degrees(angle):.1f}°)"


def figures(
    title: str,
    values: Iterable[float],
    format: Format = "number",
    digits: int = 4,
    missing: str = "–",
    help: str = "",
) -> Column:
    """A column of numbers, in which those that are not finite read as `missing`."""
    cells: list[Cell] = [value if math.isfinite(value) else None for value in map(float, values)]
    return Column(title, cells, format, digits, missing, help)


def angle_column(title: str, angles: Iterable[float]) -> Column:
    return figures(f"{title} (rad)", angles, digits=6)


def distinct_column(counts: Sequence[Distinct | None], title: str = "Distinct") -> Column:
    return Column(title, [one.count if one else None for one in counts], "count")


def shares_histogram(values: Doubles, edges: Doubles, label: str, colour: Colour) -> Histogram:
    """The share of `values` in each bin. They are in rising order, which spares a pass."""
    counts = np.diff(np.searchsorted(values, edges))
    return Histogram(edges, counts / len(values), label=label, colour=colour)


def even_edges(*samples: Doubles) -> Doubles:
    """Bins that cover all of some samples, each of which is in rising order."""
    low, high = min(one[0] for one in samples), max(one[-1] for one in samples)
    bins = int(np.clip(2 * math.sqrt(min(map(len, samples))), 20, 100))
    margin = max(1e-3 * (high - low), 0.005)
    return np.linspace(low - margin, high + margin, bins + 1)


def threshold_chart(
    title: str, series: Sequence[EstimateSeries], under: Sequence[Layer] = (), caption: str = ""
) -> Chart:
    """Capacity against threshold for series that share a matcher, with `under` drawn beneath."""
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
    return Chart(title, THRESHOLD_AXIS, CAPACITY_AXIS, tuple(layers), caption)


def _points_text(matcher: Matcher) -> str:
    return "the typed thresholds" if matcher.name == TYPED else f"the thresholds of {matcher.name}"


def threshold_range(estimate: Estimate) -> Doubles:
    """The cosines at which a curve is drawn: the marked thresholds, between and a little beyond."""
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
    """A row for each operating point of each estimate. `of` heads the column of their names."""
    rows = [(one.name, point) for one in estimates for point in listed_points(one)]
    points = [point for _, point in rows]
    published = any(one.published_angles for one in estimates)
    names = (Column(of, [name for name, _ in rows]),) if len(estimates) > 1 else ()
    sources = list(dict.fromkeys(point.measured_on for point in points if point.measured_on))
    caption = (
        f"FMRs were measured between different people of {listed(sources)}." if sources else ""
    )
    columns = (*names, *threshold_columns(points), *capacity_columns(points, published))
    return Table(title, columns, caption)


def listed_points(estimate: Estimate) -> list[CapacityPoint]:
    """The matcher's points, and the one being read if it is another."""
    extra = [] if estimate.threshold in estimate.matcher.thresholds else [estimate.reading]
    return sorted([*estimate.points, *extra], key=lambda point: -point.threshold)


def threshold_columns(points: Sequence[CapacityPoint]) -> list[Column]:
    fmrs = [None if point.fmr is None else round_percent(point.fmr) for point in points]
    columns = [Column("Nominal FMR", [*fmrs])] if any(fmrs) else []
    measured = [point.measured_fmr for point in points]
    if any(fmrs) or any(rate is not None for rate in measured):
        columns.append(Column("Measured FMR", [*measured], "percent", missing="unchecked"))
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


def equal_size(series: Sequence[SetSeries]) -> int | None:
    """The size of the subsets, unless all have that many rows to begin with."""
    sizes = (one.population.equal_size.size for one in series if one.population.equal_size)
    size = next(sizes, None)
    return None if all(one.population.samples == size for one in series) else size


def bar_chart(title: str, series: Sequence[SetSeries]) -> Chart:
    """Capacities side by side, with all rows and at equal size. The series share a matcher."""
    shown = series[:MAX_BARS]
    names = tuple(one.name for one in shown)
    capacities = np.array([one.estimate.reading.log10_capacity for one in shown])
    ceilings = np.array([one.estimate.reading.log10_ceiling for one in shown])
    layers: list[Layer] = [Bars(names, capacities, label="All photos", colour=_ALL_ROWS)]
    caption = f"At {point_text(shown[0].estimate.reading)}."
    if size := equal_size(shown):
        low, median, high = equal_size_capacities(shown)
        layers.append(Bars(names, median, low, high, label=f"{size:,} photos", colour=_EQUAL_ROWS))
        caption += " Whiskers span the repeated subsets."
    if (ceilings == ceilings[0]).all():
        layers.append(Rule("x", float(ceilings[0]), "dotted", label=CEILING, colour="reference"))
    else:
        layers.append(Bars(names, ceilings, label=CEILING, colour="reference"))
    if len(series) > len(shown):
        caption += f" These are the first {len(shown)}; the table has all."
    return Chart(title, CAPACITY_AXIS, Axis(""), tuple(layers), caption)


def equal_size_columns(series: Sequence[SetSeries], missing: str) -> list[Column]:
    """The median, lowest and highest capacity at equal size, if the sizes differ."""
    size = equal_size(series)
    if size is None:
        return []
    low, median, high = equal_size_capacities(series)
    return [
        figures(f"Capacity at {size:,} photos", median, "log10", missing=missing),
        figures("Lowest", low, "log10"),
        figures("Highest", high, "log10"),
    ]


def equal_size_capacities(series: Sequence[SetSeries]) -> Doubles:
    """The lowest, median and highest log₁₀ capacity at equal size, of shape (3, series)."""
    estimates = (one.estimate for one in series)
    unknown = [math.nan] * 3
    return np.array(
        [one.log10_capacity(inter=one.equal_size_angles or unknown) for one in estimates]
    ).T


def first_few(notes: Sequence[Note | None], section: str) -> list[Note]:
    """The first warnings of one kind, and one that sends the reader to `section` for the rest."""
    given = [note for note in notes if note is not None]
    more = counted(len(given) - MAX_NAMED, "more set")
    rest = [Note(f"The same holds for {more}: see {section}.", True)] * (len(given) > MAX_NAMED)
    return given[:MAX_NAMED] + rest


def bound_text(log10: float) -> str:
    """A capacity or ceiling as it reads. NaN means that there is no bound."""
    return "∞" if math.isnan(log10) else magnitude(log10)


def estimate_summary(one: Estimate) -> Summary:
    """The JSON of two angles and their operating points."""
    return {
        "dimension": one.dimension,
        "inter_angle": one.inter_angle,
        "intra_angle": one.intra_angle,
        "points": [asdict(point) for point in one.points],
    }


def population_summary(series: SetSeries) -> Summary:
    """The JSON that a set and a group have in common."""
    population, one, count = series.population, series.estimate, series.distinct
    equal = None
    if subsets := population.equal_size:
        vendi = population.find(Vendi)
        equal = subsets_summary(subsets.size, one.equal_size_angles, one) | {
            "vendi": vendi and vendi.at_equal_size,
            "distinct_mean": count and count.growth.at(subsets.size),
        }
    return {
        "samples": population.given,
        "repeats": population.repeats,
        "skipped": 0,
        **estimate_summary(one),
        "at": None if one.at is None else asdict(one.reading),
        "no_estimate": one.obstacle,
        "distinct": count and count.count,
        "distinct_threshold": count and count.threshold,
        "distinct_mean": count and count.growth.mean,
        "distinct_range": count and [count.growth.lowest, count.growth.highest],
        "equal_size": equal,
        "groups": {},
    }


def subsets_summary(size: int, angles: Sequence[float], one: Estimate) -> Summary:
    """The JSON of subsets of one size, from their lowest, median and highest θ."""
    low, median, high = one.log10_capacity(inter=angles).tolist()
    return {
        "samples": size,
        "inter_angle": angles[1],
        "log10_capacity": median,
        "log10_lowest": low,
        "log10_highest": high,
    }
