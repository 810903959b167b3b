"""A sweep over template lengths and bin counts, in words and as JSON."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import percent, round_percent
from engine.documents.charts import Axis, Chart, Layer, Line, Rule
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.cosine import COSINE
from engine.methods.registry import METHODS, SCORES, citations_of
from engine.metrics.rates import ErrorRates
from engine.verification.reports.rates import (
    RATES_METHOD,
    eer_headline,
    rate_column,
    rates_notes,
    rates_summary,
)
from engine.verification.reports.setup import fitting_sentence, setup_notes, setup_summary
from engine.verification.sweep import Sweep, SweepPoint

_Figure = Callable[[ErrorRates], float | None]
_PREFERRED_FMR = 1e-3
_NEAR_BEST = 1.25
_METHOD = (
    "Each combination of template length L and bin count k gets its own encoder and negatives, "
    "and all are tested on the same pairs as the cosine of unprotected embeddings. Each point is "
    "one random draw, so small differences between neighbours may be chance."
)


def summarise_sweep(sweep: Sweep) -> Summary:
    points = [
        {
            "length": point.length,
            "bins": point.bins,
            "method": point.method,
            "template_bytes": point.template_bytes,
            "collapsed": point.collapsed,
            **rates_summary(point.rates),
        }
        for point in sweep.points
    ]
    setup = {key: value for key, value in setup_summary(sweep.setup).items() if key != "encoder"}
    return {"cosine": rates_summary(sweep.cosine), "points": points, **setup}


def present_sweep(sweep: Sweep) -> Document:
    figures: dict[str, _Figure] = {"EER": lambda rates: rates.eer, **_fnmr_figure(sweep.cosine)}
    charts = [_chart(sweep, title, figure) for title, figure in figures.items()]
    encoder, fitting = sweep.settings.encoders()[0], fitting_sentence(sweep.setup)
    return Document(
        f"Length and bins on {sweep.setup.title}",
        tuple(_headlines(sweep)),
        (Note(fitting), *rates_notes(sweep.cosine), *setup_notes(sweep.setup, encoder)),
        (
            Section(
                "Sweep",
                tuple(charts) if sweep.cosine.equal_error else (),
                (_table(sweep, figures),),
            ),
        ),
        method=(f"{_METHOD} {fitting}", RATES_METHOD),
        citations=citations_of(sweep.settings.methods, encoder),
    )


def _fnmr_figure(cosine: ErrorRates) -> dict[str, _Figure]:
    """The FNMR at the usual target, or else at the strictest that the pairs support."""
    supported = [fmr for fmr, point in cosine.at_fmr.items() if point and fmr >= _PREFERRED_FMR]
    if not supported:
        return {}
    target = min(supported)

    def fnmr(rates: ErrorRates) -> float | None:
        point = rates.at_fmr[target]
        return point.fnmr if point else None

    return {f"FNMR at FMR ≤ {round_percent(target)}": fnmr}


def _headlines(sweep: Sweep) -> Iterator[Headline]:
    yield eer_headline("Cosine EER, unprotected", sweep.cosine)
    # Positive templates protect nothing, so they lead only when they are all that was asked for.
    points = [point for point in sweep.points if METHODS[point.method].protects] or sweep.points
    errors = {point: point.rates.eer for point in points if point.rates.eer is not None}
    if sweep.cosine.rough or not errors:
        return
    best = min(errors, key=lambda point: errors[point])
    yield Headline("Lowest EER", percent(errors[best]), _described(best))
    near = [point for point in errors if errors[point] <= _NEAR_BEST * errors[best]]
    smallest = min(near, key=lambda point: (point.template_bytes, errors[point]))
    label = f"Smallest with at most {round_percent(_NEAR_BEST - 1)} more errors"
    yield Headline(label, percent(errors[smallest]), _described(smallest))


def _described(point: SweepPoint) -> str:
    size = f"{point.template_bytes:,} bytes"
    return f"{METHODS[point.method].title}, L = {point.length:,}, k = {point.bins}: {size}"


def _chart(sweep: Sweep, title: str, figure: _Figure) -> Chart:
    """A figure against L with a line per k or, where L does not vary, against k."""
    by_length = len({point.length for point in sweep.points}) > 1
    bin_counts = sorted({point.bins for point in sweep.points})
    groups: dict[tuple[str, int], list[SweepPoint]] = {}
    for point in sweep.points:
        groups.setdefault((point.method, point.bins if by_length else 0), []).append(point)
    lines = [
        Line(
            np.array([point.length if by_length else point.bins for point in points], float),
            np.array([figure(point.rates) for point in points], float),
            SCORES[method].stroke,
            markers=True,
            label=METHODS[method].title + f", k = {bins}" * by_length,
            colour=bin_counts.index(bins) if by_length else METHODS[method].colour,
        )
        for (method, bins), points in groups.items()
    ]
    floor = figure(sweep.cosine) or 0.0
    layers: tuple[Layer, ...] = (*lines, Rule("y", floor, label=COSINE.title, colour=COSINE.colour))
    x = Axis("Template length L (positions)", "log") if by_length else Axis("Bins k", whole=True)
    logarithmic = floor > 0 and all(line.y.all() for line in lines)
    y = Axis(title.split()[0], "log" if logarithmic else "linear", percent=True)
    return Chart(title, x, y, layers)


def _table(sweep: Sweep, figures: dict[str, _Figure]) -> Table:
    points = sweep.points
    rates = [sweep.cosine, *(point.rates for point in points)]
    cost = [one.eer / sweep.cosine.eer if one.eer and sweep.cosine.eer else None for one in rates]
    return Table(
        "All combinations",
        (
            Column("Method", [COSINE.title, *(METHODS[point.method].title for point in points)]),
            Column("L", [None, *(point.length for point in points)], "count"),
            Column("k", [None, *(point.bins for point in points)], "count"),
            Column("Bytes", [None, *(point.template_bytes for point in points)], "count"),
            *(rate_column(name, [*map(one, rates)]) for name, one in figures.items()),
            Column("EER ÷ cosine's", [*cost], "number", 2),
        ),
        f"{sweep.cosine.genuine:,} genuine and {sweep.cosine.impostor:,} impostor pairs.",
    )
