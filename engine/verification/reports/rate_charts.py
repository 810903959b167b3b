"""The charts of error rates."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from engine.core.arrays import Array, Doubles
from engine.documents.charts import (
    Axis,
    Chart,
    Colour,
    Histogram,
    Layer,
    Line,
    Stroke,
    ThresholdLine,
)
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import MAX_DRAWN, ErrorRates, ScoreHistogram
from engine.verification.reports.rates import RateSeries

_SCORE = Axis("Score")


def histogram_chart(
    title: str,
    rates: ErrorRates,
    *,
    threshold: float | None = None,
    log: bool = False,
    predicted: ScoreHistogram | None = None,
) -> Chart:
    """The line starts at `threshold`, or else at the equal error rate."""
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
    """Each curve comes with its label and colour."""
    curves = [entry for entry in curves if entry[2].genuine and entry[2].impostor]
    lines = [
        Line(curve.fmr, curve.fnmr, _stroke(place), label=label, colour=colour)
        for place, (label, colour, curve) in enumerate(curves)
    ]
    left = _lowest_rate([curve.impostor for *_, curve in curves])
    bottom = _lowest_rate([curve.genuine for *_, curve in curves])
    # The plot reaches to where the worst curve meets its left edge.
    highest = max((line.y[line.x <= 10 * left].min() for line in lines), default=0.0)
    crossing = max((np.maximum(line.x, line.y).min() for line in lines), default=0.0)
    right = 0.5 if crossing < 0.3 else 0.99
    top = 0.5 if highest < 0.4 and crossing < 0.3 else 0.99
    return Chart(
        title,
        Axis("False match rate", "deviate", (left, right), percent=True),
        Axis("False non-match rate", "deviate", (max(bottom, 1e-4), top), percent=True),
        tuple(lines),
        _separation_caption(lines),
    )


def roc_chart(series: Sequence[RateSeries]) -> Chart:
    series = [one for one in series if one.rates.equal_error]
    left = _lowest_rate([one.rates.impostor for one in series])
    lines = []
    for one in series:
        curve = one.rates.curve
        line = Line(curve.fmr, 1 - curve.fnmr, label=one.label, colour=one.colour)
        shown = line.x >= left
        lines.append(replace(line, x=line.x[shown], y=line.y[shown]))
    x = Axis("False match rate", "log", (left, 1.0), percent=True)
    return Chart("ROC curve", x, Axis("True match rate", percent=True), tuple(lines))


def _stroke(place: int) -> Stroke:
    """Colours repeat after eight lines."""
    strokes: tuple[Stroke, ...] = "solid", "dashed", "dotted"
    return strokes[place // 8 % len(strokes)]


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
