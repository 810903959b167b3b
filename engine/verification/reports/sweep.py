"""A sweep over template lengths and bin counts, in words and as JSON."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import percent, round_percent
from engine.documents.charts import Axis, Band, Chart, Layer, Line, Rule
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.cosine import COSINE
from engine.methods.registry import METHODS, SCORES, citations_of
from engine.methods.settings import erased_title
from engine.metrics.rates import ErrorRates
from engine.metrics.spread import Spread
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
_Runs = tuple[ErrorRates, ...]
_PREFERRED_FMR = 1e-3
_NEAR_BEST = 1.25
_METHOD = (
    "Each combination of template length L and bin count k gets its own encoder and negatives, "
    "and all are tested on the same pairs as the cosine of unprotected embeddings."
)
_ONE_RUN = "Each point is one random draw, so small differences between neighbours may be chance."
_SEVERAL_RUNS = (
    "Figures are means over {} seeds, ± is their standard deviation, and bands span the runs. The "
    "runs share their people, so that leaves out how other people would differ."
)


def summarise_sweep(sweep: Sweep) -> Summary:
    figures = dict(zip(("eer", "fnmr"), _figures(sweep).values(), strict=False))

    def summary(runs: _Runs) -> Summary:
        """The first run in full, and the spread of several."""
        spreads = {key: Spread.of([*map(figure, runs)]) for key, figure in figures.items()}
        spread = {key: one.summary() if one else None for key, one in spreads.items()}
        return rates_summary(runs[0]) | ({"spread": spread} if len(runs) > 1 else {})

    points = [
        {
            "length": point.length,
            "bins": point.bins,
            "method": point.method,
            "template_bytes": point.template_bytes,
            "collapsed": point.collapsed,
            **summary(point.runs),
        }
        for point in sweep.points
    ]
    setup = {key: value for key, value in setup_summary(sweep.setup).items() if key != "encoder"}
    return {"cosine": summary(sweep.cosine), "runs": sweep.settings.runs, "points": points, **setup}


def present_sweep(sweep: Sweep) -> Document:
    figures, cosine, runs = _figures(sweep), sweep.cosine[0], sweep.settings.runs
    chance = _SEVERAL_RUNS.format(runs) if runs > 1 else _ONE_RUN
    charts = [_chart(sweep, title, figure) for title, figure in figures.items()]
    encoder, fitting = sweep.settings.encoders()[0], fitting_sentence(sweep.setup)
    return Document(
        f"Length and bins{_after_erasing(sweep)} on {sweep.setup.title}",
        tuple(_headlines(sweep)),
        (
            Note(fitting),
            *[Note(chance)] * (runs > 1),
            *rates_notes(cosine),
            *setup_notes(sweep.setup, encoder),
        ),
        (
            Section(
                "Sweep",
                tuple(charts) if cosine.equal_error else (),
                (_table(sweep, figures),),
            ),
        ),
        method=(f"{_METHOD} {chance} {fitting}", RATES_METHOD),
        citations=citations_of(sweep.settings.methods, encoder),
    )


def _after_erasing(sweep: Sweep) -> str:
    encoder = sweep.settings.encoders()[0]
    return f" after erasing {erased_title(encoder)}" if encoder.erase else ""


def _figures(sweep: Sweep) -> dict[str, _Figure]:
    return {"EER": _eer, **_fnmr_figure(sweep.cosine[0])}


def _eer(rates: ErrorRates) -> float | None:
    return rates.eer


def _mean(figure: _Figure, runs: _Runs) -> float | None:
    spread = Spread.of([*map(figure, runs)])
    return spread.mean if spread else figure(runs[0])


def _eer_text(runs: _Runs) -> str:
    spread = Spread.of([*map(_eer, runs)])
    return percent(_mean(_eer, runs)) + (f" ± {100 * spread.sd:.2g}" if spread else "")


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
    cosine, label = sweep.cosine[0], "Cosine EER, unprotected"
    several = len(sweep.cosine) > 1 and not cosine.rough
    yield Headline(label, _eer_text(sweep.cosine)) if several else eer_headline(label, cosine)
    # Positive templates protect nothing, so they lead only when they are all that was asked for.
    points = [point for point in sweep.points if METHODS[point.method].protects] or sweep.points
    errors = {point: eer for point in points if (eer := _mean(_eer, point.runs)) is not None}
    if cosine.rough or not errors:
        return
    best = min(errors, key=lambda point: errors[point])
    yield Headline("Lowest EER", _eer_text(best.runs), _described(best))
    near = [point for point in errors if errors[point] <= _NEAR_BEST * errors[best]]
    smallest = min(near, key=lambda point: (point.template_bytes, errors[point]))
    label = f"Smallest with at most {round_percent(_NEAR_BEST - 1)} more errors"
    yield Headline(label, _eer_text(smallest.runs), _described(smallest))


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
            np.array([_mean(figure, point.runs) for point in points], float),
            SCORES[method].stroke,
            markers=True,
            label=METHODS[method].title + f", k = {bins}" * by_length,
            colour=bin_counts.index(bins) if by_length else METHODS[method].colour,
        )
        for (method, bins), points in groups.items()
    ]
    bands = []
    for line, points in zip(lines, groups.values(), strict=True) if len(sweep.cosine) > 1 else ():
        runs = np.array([[*map(figure, point.runs)] for point in points], float)
        bands.append(Band(line.x, runs.min(axis=1), runs.max(axis=1), colour=line.colour))
    floor = _mean(figure, sweep.cosine) or 0.0
    layers: tuple[Layer, ...] = (
        *bands,
        *lines,
        Rule("y", floor, label=COSINE.title, colour=COSINE.colour),
    )
    x = Axis("Template length L (positions)", "log") if by_length else Axis("Bins k", whole=True)
    logarithmic = floor > 0 and all(line.y.all() for line in lines)
    y = Axis(title.split()[0], "log" if logarithmic else "linear", percent=True)
    return Chart(title + _after_erasing(sweep), x, y, layers)


def _table(sweep: Sweep, figures: dict[str, _Figure]) -> Table:
    points = sweep.points
    rows, cosine = [sweep.cosine, *(point.runs for point in points)], sweep.cosine[0]
    eers = [_mean(_eer, runs) for runs in rows]
    cost = [eer / eers[0] if eer and eers[0] else None for eer in eers]
    columns = []
    for name, figure in figures.items():
        columns.append(rate_column(name, [_mean(figure, runs) for runs in rows]))
        spreads = [Spread.of([*map(figure, runs)]) for runs in rows]
        if any(spreads):
            deviations = [one.sd if one else None for one in spreads]
            columns.append(rate_column(f"{name.split()[0]} ±", deviations))
    return Table(
        "All combinations",
        (
            Column("Method", [COSINE.title, *(METHODS[point.method].title for point in points)]),
            Column("L", [None, *(point.length for point in points)], "count"),
            Column("k", [None, *(point.bins for point in points)], "count"),
            Column("Bytes", [None, *(point.template_bytes for point in points)], "count"),
            *columns,
            Column("EER ÷ cosine's", [*cost], "number", 2),
        ),
        f"{cosine.genuine:,} genuine and {cosine.impostor:,} impostor pairs.",
    )
