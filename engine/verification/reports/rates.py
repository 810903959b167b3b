"""Error rates in headlines, notes, tables, charts and JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
from msgspec.structs import replace

from engine.core.arrays import Array, Doubles
from engine.core.serialisation import Summary
from engine.core.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.documents.charts import (
    Axis,
    Chart,
    Colour,
    Histogram,
    Layer,
    Line,
    ThresholdLine,
)
from engine.documents.document import Cell, Column, Headline, Note, Table
from engine.metrics.curve import ErrorCurve, OperatingPoint
from engine.metrics.rates import MAX_DRAWN, MIN_GENUINE, ErrorRates, Interval, ScoreHistogram
from engine.verification.systems import Participants, System, SystemRate

RATES_METHOD = (
    "A comparison is accepted when its score is at or above the threshold, so tied scores are "
    "never split. The EER is the mean of FMR and FNMR at the threshold where they differ least. "
    "The FNMR at a target FMR is measured at the lowest threshold whose FMR does not exceed the "
    "target, and only with at least 3 / target impostor pairs."
)
INTERVALS_METHOD = (
    "The 95 % intervals resample people: a jackknife leaves out each person with all their pairs, "
    "and Wilson's interval is taken for as many independent trials as its variance implies, with "
    "Student's t for the few people in whom errors gather."
)
ONE_PERSON_TWICE = "A score like a genuine pair's often means one person under two names."
MISFILED = "A sample that keeps turning up here may be filed under the wrong person."
_SCORE = Axis("Score")


@dataclass(frozen=True)
class RateSeries:
    label: str
    rates: ErrorRates
    colour: Colour = 0


def rated_system(
    rates: ErrorRates,
    people: Sequence[str],
    carried: OperatingPoint | None,
    *further: SystemRate,
) -> System:
    """The record of these rates, with the HTER at any `carried` threshold and `further` figures.

    `people` names those whom the intervals resample.
    """
    tested = Participants(people, rates.intervals.pairs)

    def figure(target: float | None, point: OperatingPoint | None) -> SystemRate:
        changes = tested.arranged(rates.intervals.changes.get(target))
        if target is None:
            return SystemRate("eer", "EER", rates.eer, changes, interval=rates.intervals.eer)
        value = point.fnmr if point and point.genuine else None
        return SystemRate(target_key(target), f"FNMR at {round_percent(target)}", value, changes)

    figures = [*starmap(figure, rates.points.items()), *further]
    if carried and carried.genuine and carried.impostor:
        figures.append(SystemRate("hter", "HTER", carried.mean_error))
    return System("", tuple(figures), rates.curve, tested.digests, tested.trials)


def rates_summary(rates: ErrorRates) -> Summary:
    points = {target_key(target): point for target, point in rates.at_fmr.items()}
    return {
        "genuine": rates.genuine,
        "impostor": rates.impostor,
        "eer": rates.eer,
        "fnmr_at_fmr": {
            key: point.fnmr if point and point.genuine else None for key, point in points.items()
        },
        "auc": rates.auc,
        "d_prime": rates.d_prime,
        "rough": rates.rough,
        "equal_error": point_summary(rates.equal_error),
        "at_fmr": {key: point_summary(point) for key, point in points.items()},
        "eer_interval": rates.intervals.eer,
        "fnmr_intervals": {
            target_key(target): rates.intervals.fnmr.get(target) for target in rates.at_fmr
        },
    }


def point_summary(point: OperatingPoint | None) -> Summary | None:
    if point is None:
        return None
    return {
        "threshold": point.threshold,
        "fmr": point.fmr if point.impostor else None,
        "fnmr": point.fnmr if point.genuine else None,
        "false_matches": point.false_matches,
        "false_non_matches": point.false_non_matches,
        "genuine": point.genuine,
        "impostor": point.impostor,
    }


def target_key(target: float) -> str:
    """A target FMR as a JSON key, never in exponent form: "0.00001"."""
    return np.format_float_positional(target)


def eer_headline(label: str, rates: ErrorRates) -> Headline:
    """The EER with its interval or, if it is rough, the numbers of pairs."""
    if rates.eer is None or rates.rough:
        pairs = f"{rates.genuine:,} genuine and {counted(rates.impostor, 'impostor pair')}"
        return Headline(label, NOT_ENOUGH_DATA, pairs)
    return rate_headline(label, rates.eer, rates.intervals.eer)


def rate_headline(label: str, rate: float | None, interval: Interval | None) -> Headline:
    detail = f"95 % interval {interval_text(interval)}" if interval else ""
    return Headline(label, percent(rate), detail)


def rates_notes(rates: ErrorRates) -> tuple[Note, ...]:
    """Warnings for too few pairs."""
    if not rates.genuine:
        text = "There are no genuine pairs, so no FNMR or EER: no pair shows one person twice."
    elif not rates.impostor:
        text = "There are no impostor pairs, so no FMR or EER: no pair shows two people."
    elif rates.rough:
        text = (
            f"Every rate is rough: there are fewer than {MIN_GENUINE} genuine pairs "
            f"({rates.genuine})."
        )
    else:
        return ()
    return (Note(text, warning=True),)


def overview_table(series: Sequence[RateSeries], kind: str = "Method") -> Table:
    """One row for each series. `kind` heads the column of their labels."""
    rates = [one.rates for one in series]
    return Table(
        "Overview",
        (
            Column(kind, [_label(one) for one in series]),
            rate_column("EER", [one.eer for one in rates]),
            *_interval_column([one.intervals.eer for one in rates]),
            Column("AUC", [one.auc for one in rates], "number", 6, help="Area under the ROC."),
            Column("d′", [one.d_prime for one in rates], "number", 2, help="Decidability index."),
            Column("Genuine pairs", [one.genuine for one in rates], "count"),
            Column("Impostor pairs", [one.impostor for one in rates], "count"),
        ),
    )


def operating_points_table(series: Sequence[RateSeries], kind: str = "Method") -> Table:
    """The equal error point and each target FMR, with the series side by side at each."""
    rows = [(target, one) for target in series[0].rates.points for one in series]
    points = [one.rates.points[target] for target, one in rows]
    intervals = [
        None if target is None else one.rates.intervals.fnmr.get(target) for target, one in rows
    ]
    threshold, fmr, fnmr, *counts = point_columns(points)
    return Table(
        "Operating points",
        (
            Column("Target", [target_text(target) for target, _ in rows]),
            Column(kind, [_label(one) for _, one in rows]),
            fnmr,
            *_interval_column(intervals),
            fmr,
            threshold,
            *counts,
        ),
    )


def point_columns(points: Sequence[OperatingPoint | None]) -> tuple[Column, ...]:
    """Threshold, FMR, FNMR, false matches and false non-matches."""

    def cells(name: str) -> list[Cell]:
        return [getattr(point, name) if point else None for point in points]

    return (
        Column("Threshold", cells("threshold"), "number"),
        Column("FMR", cells("fmr"), "percent", help="The false match rate achieved."),
        rate_column("FNMR", cells("fnmr")),
        Column("False matches", cells("false_matches"), "count"),
        Column("False non-matches", cells("false_non_matches"), "count"),
    )


def rate_column(title: str, cells: Sequence[Cell]) -> Column:
    return Column(title, list(cells), "percent", missing=NOT_ENOUGH_DATA)


def target_text(target: float | None) -> str:
    """A target FMR in words. None stands for the equal error point."""
    return "Equal errors" if target is None else f"FMR ≤ {round_percent(target)}"


def interval_text(interval: Interval) -> str:
    return f"{percent(interval[0]).removesuffix(' %')}–{percent(interval[1])}"


def _interval_column(intervals: Sequence[Interval | None]) -> tuple[Column, ...]:
    cells: list[Cell] = [interval_text(one) if one else None for one in intervals]
    column = Column("95 % interval", cells, help="From resampling people, not pairs.")
    return (column,) if any(intervals) else ()


def _label(series: RateSeries) -> str:
    return f"{series.label} (rough)" if series.rates.rough else series.label


def histogram_chart(
    title: str,
    rates: ErrorRates,
    *,
    threshold: float | None = None,
    log: bool = False,
    predicted: ScoreHistogram | None = None,
) -> Chart:
    """Genuine and impostor scores, with a line at `threshold` or else at equal errors."""
    histogram = rates.histogram
    layers: list[Layer] = [
        Histogram(histogram.edges, _shares(counts), label=f"{side.title()} pairs", colour=side)
        for side, counts in (("impostor", histogram.impostor), ("genuine", histogram.genuine))
        if counts.any()
    ]
    if predicted:
        centres = (predicted.edges[:-1] + predicted.edges[1:]) / 2
        layers += [
            Line(centres, counts / total, "dashed", label="Predicted", colour="ink")
            for counts, total in (
                (predicted.impostor, rates.impostor),
                (predicted.genuine, rates.genuine),
            )
            if total
        ]
    limits = (0.5 / max(1, rates.genuine, rates.impostor), 1.0) if log else None
    y = Axis("Share of pairs", "log" if log else "linear", limits, percent=True)
    return Chart(title, _SCORE, y, (*layers, *_threshold_line(rates, threshold)))


def threshold_chart(title: str, rates: ErrorRates, *, threshold: float | None = None) -> Chart:
    """FMR and FNMR against the threshold."""
    curve = rates.curve
    drawn = np.abs(curve.thresholds) < MAX_DRAWN
    lines = [
        Line(
            curve.thresholds[drawn & (errors > 0)],
            errors[drawn & (errors > 0)],
            label=label,
            colour=colour,
        )
        for label, colour, errors in (
            ("FMR", "impostor", curve.fmr),
            ("FNMR", "genuine", curve.fnmr),
        )
    ]
    y = Axis("Error rate", "log", (0.5 / max(1, rates.genuine, rates.impostor), 1.0), percent=True)
    return Chart(title, Axis("Threshold"), y, (*lines, *_threshold_line(rates, threshold)))


def det_chart(series: Sequence[RateSeries]) -> Chart:
    return curves_det_chart(
        "DET curve", [(one.label, one.colour, one.rates.curve) for one in series]
    )


def curves_det_chart(title: str, curves: Sequence[tuple[str, Colour, ErrorCurve]]) -> Chart:
    """A DET chart of curves that each come with a label and a colour."""
    curves = [entry for entry in curves if entry[2].genuine and entry[2].impostor]
    lines = [
        Line(curve.fmr, curve.fnmr, label=label, colour=colour) for label, colour, curve in curves
    ]
    left = _lowest_rate([curve.impostor for *_, curve in curves])
    bottom = _lowest_rate([curve.genuine for *_, curve in curves])
    # The plot reaches at most to where the worst curve meets its left edge.
    highest = max((line.y[line.x <= 10 * left].min() for line in lines), default=0.0)
    crossing = max((np.maximum(line.x, line.y).min() for line in lines), default=0.0)
    top = 0.5 if highest < 0.4 and crossing < 0.3 else 0.99
    return Chart(
        title,
        Axis("False match rate", "deviate", (left, 0.99), percent=True),
        Axis("False non-match rate", "deviate", (max(bottom, 1e-4), top), percent=True),
        tuple(lines),
        _separation_caption(lines),
    )


def roc_chart(series: Sequence[RateSeries]) -> Chart:
    return curves_roc_chart([(one.label, one.colour, one.rates.curve) for one in series])


def curves_roc_chart(curves: Sequence[tuple[str, Colour, ErrorCurve]]) -> Chart:
    """A ROC chart of curves that each come with a label and a colour."""
    curves = [entry for entry in curves if entry[2].genuine and entry[2].impostor]
    left = _lowest_rate([curve.impostor for *_, curve in curves])
    lines = []
    for label, colour, curve in curves:
        line = Line(curve.fmr, 1 - curve.fnmr, label=label, colour=colour)
        shown = line.x >= left
        lines.append(replace(line, x=line.x[shown], y=line.y[shown]))
    x = Axis("False match rate", "log", (left, 1.0), percent=True)
    return Chart("ROC curve", x, Axis("True match rate", percent=True), tuple(lines))


def cmc_chart(title: str, searches: Sequence[tuple[str, Colour, ErrorCurve, Doubles]]) -> Chart:
    """The CMC of searches that each come as a label, a colour, a curve and a CMC."""
    lines = tuple(
        Line(np.arange(len(cmc)) + 1.0, cmc, markers=len(cmc) <= 30, label=label, colour=colour)
        for label, colour, _, cmc in searches
    )
    return Chart(title, Axis("Rank", whole=True), Axis("Mated probes found", percent=True), lines)


def open_set_chart(searches: Sequence[tuple[str, Colour, ErrorCurve, Doubles]]) -> Iterator[Chart]:
    """FNIR against FPIR, of those of the `cmc_chart`'s searches that had strangers."""
    lines = []
    for label, colour, curve, cmc in searches:
        # The first point accepts even the probes whose own person is not first.
        shown = (curve.fmr > 0) & (curve.fnmr >= 1 - cmc[0] - 1e-12)
        if curve.impostor:
            lines.append(Line(curve.fmr[shown], curve.fnmr[shown], label=label, colour=colour))
    if lines:
        x = Axis("False positive identification rate", "log", percent=True)
        yield Chart("Open set: FNIR against FPIR", x, Axis("FNIR", percent=True), tuple(lines))


def _shares(counts: Array) -> Doubles:
    shares: Doubles = counts / counts.sum()
    return shares


def _threshold_line(rates: ErrorRates, threshold: float | None) -> tuple[ThresholdLine, ...]:
    if threshold is None and rates.equal_error:
        threshold = rates.equal_error.threshold
    if threshold is None or abs(threshold) >= MAX_DRAWN:
        return ()
    curve = rates.curve.subset(np.flatnonzero(np.abs(rates.curve.thresholds) < MAX_DRAWN))
    return (ThresholdLine(threshold, curve.thresholds, curve.fmr, curve.fnmr, colour="ink"),)


def _lowest_rate(totals: Sequence[int]) -> float:
    """Where a logarithmic axis starts: at a single error, but no lower than anyone reads."""
    return float(np.clip(0.8 / max(totals, default=1), 1e-6, 1e-2))


def _separation_caption(lines: Sequence[Line]) -> str:
    perfect = [line.label for line in lines if not (line.x + line.y).all()]
    return f"No curve where one threshold makes no error: {', '.join(perfect)}." if perfect else ""
