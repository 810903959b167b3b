"""Error rates from score files, in words and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from msgspec.structs import replace as changed

from engine.core.serialisation import Summary
from engine.core.wording import percent, round_percent
from engine.documents.charts import Chart, Histogram, Layer, Line, ThresholdLine
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.metrics.curve import OperatingPoint
from engine.metrics.rates import ErrorRates
from engine.verification.reports.rates import (
    INTERVALS_METHOD,
    MISFILED,
    ONE_PERSON_TWICE,
    RATES_METHOD,
    RateSeries,
    det_chart,
    eer_headline,
    histogram_chart,
    operating_points_table,
    overview_table,
    point_columns,
    point_summary,
    rate_column,
    rated_system,
    rates_notes,
    rates_summary,
    roc_chart,
    target_key,
    target_text,
    threshold_chart,
)
from engine.verification.scores import MeasuredScores, ScoreReport, WorstComparison
from engine.verification.systems import System

_HEADLINE_FMR = 1e-3
_FAILURES_METHOD = (
    "A score that is missing or not finite is a failure to acquire: it is counted, and left out "
    "of every rate."
)
_DISTANCE_METHOD = (
    "These scores are distances, so the order is reversed: a comparison is accepted at or below "
    "the threshold."
)
_CARRIED_METHOD = (
    "Carried thresholds are chosen on the development scores alone. The half total error rate "
    "(HTER) is the mean of the test FMR and FNMR at such a threshold."
)


def summarise_scores(report: ScoreReport) -> Summary:
    summary = _summary(report.test, report.distance) | {"distance": report.distance}
    if report.development:
        summary["development"] = _summary(report.development, report.distance)
        summary["carried"] = {
            "eer" if target is None else target_key(target): point_summary(
                _point_as_written(point, report.distance)
            )
            for target, point in report.carried.items()
        }
    return summary


def score_systems(report: ScoreReport) -> tuple[System, ...]:
    """The record of the test scores, for comparisons."""
    return (rated_system(report.test.rates, report.test.people, report.carried.get(None)),)


def present_scores(report: ScoreReport) -> Document:
    test, development = report.test, report.development
    named = {"Test": test, "Development": development} if development else {"Test": test}
    series = [
        RateSeries(label, _rates_as_written(one.rates, report.distance), colour)
        for colour, (label, one) in enumerate(named.items())
    ]
    tables = (
        *_carried_table(report),
        overview_table(series, "Set"),
        operating_points_table(series, "Set"),
        _files_table(list(named.values())),
    )
    has_intervals = any(one.rates.intervals.eer for one in series)
    return Document(
        f"Error rates of {test.title}",
        tuple(_headlines(report)),
        tuple(note for one in named.values() for note in _notes(one, report)),
        (
            Section("Overview", _charts(report, series), tables),
            Section("More curves", _more_charts(report, series)),
            *_worst_section(test, report.distance),
        ),
        method=(
            RATES_METHOD,
            *[INTERVALS_METHOD] * has_intervals,
            _FAILURES_METHOD,
            *[_DISTANCE_METHOD] * report.distance,
            *[_CARRIED_METHOD] * bool(development),
        ),
        assumptions=tuple(dict.fromkeys(text for one in named.values() for text in _assumed(one))),
    )


def _summary(scores: MeasuredScores, distance: bool) -> Summary:
    return rates_summary(_rates_as_written(scores.rates, distance)) | {
        "failures_to_acquire": {
            "genuine": scores.failed_genuine,
            "impostor": scores.failed_impostor,
        },
        "looks_reversed": scores.looks_reversed,
        "layout": scores.layout,
        "worst_genuine": [*map(asdict, scores.worst_genuine)],
        "worst_impostor": [*map(asdict, scores.worst_impostor)],
    }


def _headlines(report: ScoreReport) -> Iterator[Headline]:
    test, rates = report.test, report.test.rates
    yield eer_headline("EER", rates)
    supported = [(fmr, point) for fmr, point in rates.at_fmr.items() if point]
    supported = [(fmr, point) for fmr, point in supported if fmr >= _HEADLINE_FMR]
    if supported and not rates.rough:
        target, point = supported[-1]
        label = f"FNMR at FMR ≤ {round_percent(target)}"
        yield Headline(label, percent(point.fnmr), f"FMR achieved: {percent(point.fmr)}")
    if (carried := report.carried.get(None)) and rates.impostor and not rates.rough:
        detail = f"FMR {percent(carried.fmr)}, FNMR {percent(carried.fnmr)}"
        yield Headline("HTER at the carried threshold", percent(carried.mean_error), detail)
    failed = test.failed_genuine + test.failed_impostor
    detail = f"{rates.genuine:,} genuine" + f"; {failed:,} more failed" * bool(failed)
    yield Headline("Comparisons", f"{rates.genuine + rates.impostor:,}", detail)


def _notes(scores: MeasuredScores, report: ScoreReport) -> Iterator[Note]:
    if scores.looks_reversed:
        remedy = (
            "They may be similarities, and not distances"
            if report.distance
            else "If they are distances, say so (--distance)"
        )
        yield Note(
            f"The scores of {scores.title} look reversed: impostors match better than genuine "
            f"pairs. {remedy}; otherwise check that the two kinds are not swapped.",
            warning=True,
        )
    yield Note(_read_as(scores))
    prefix = f"{scores.title}: " if report.development else ""
    for note in rates_notes(scores.rates):
        yield changed(note, text=prefix + note.text)


def _read_as(scores: MeasuredScores) -> str:
    return f"Read {scores.title} as {scores.layout}."


def _assumed(scores: MeasuredScores) -> tuple[str, ...]:
    return (*[_read_as(scores)] * scores.layout_guessed, *scores.assumptions)


def _charts(report: ScoreReport, series: list[RateSeries]) -> tuple[Chart, ...]:
    histogram = histogram_chart("Score distributions", report.test.rates)
    return _chart_as_written(histogram, report.distance), det_chart(series)


def _more_charts(report: ScoreReport, series: list[RateSeries]) -> tuple[Chart, ...]:
    rates = report.test.rates
    by_score = (
        histogram_chart("Score distributions, logarithmic", rates, log=True),
        threshold_chart("Error rates against threshold", rates),
    )
    charts = [_chart_as_written(chart, report.distance) for chart in by_score]
    return (*charts, roc_chart(series))


def _carried_table(report: ScoreReport) -> tuple[Table, ...]:
    if not report.carried:
        return ()
    points = [_point_as_written(point, report.distance) for point in report.carried.values()]
    columns = (
        Column("Development target", list(map(target_text, report.carried))),
        *point_columns(points),
        rate_column("HTER", [point.mean_error if point else None for point in points]),
    )
    return (Table("Test errors at the development thresholds", columns),)


def _files_table(sets: list[MeasuredScores]) -> Table:
    return Table(
        "Comparisons and failures to acquire",
        (
            Column("File", [one.title for one in sets]),
            Column("Genuine", [one.rates.genuine for one in sets], "count"),
            Column("Impostor", [one.rates.impostor for one in sets], "count"),
            Column("Failed genuine", [one.failed_genuine for one in sets], "count"),
            Column("Failed impostor", [one.failed_impostor for one in sets], "count"),
        ),
    )


def _worst_section(scores: MeasuredScores, distance: bool) -> Iterator[Section]:
    if not (scores.worst_genuine or scores.worst_impostor):
        return
    kind = "Distance" if distance else "Score"
    best, worst = ("Lowest", "Highest") if distance else ("Highest", "Lowest")

    def table(title: str, pairs: Sequence[WorstComparison], caption: str) -> Table:
        columns = (
            Column(kind, [pair.score for pair in pairs], "number"),
            Column("Reference identity", [pair.reference_identity for pair in pairs]),
            Column("Probe identity", [pair.probe_identity for pair in pairs]),
            Column("Line", [pair.line for pair in pairs], "count"),
        )
        return Table(f"{title} {kind.lower()}s", columns, caption)

    tables = (
        table(f"{best} impostor", scores.worst_impostor, ONE_PERSON_TWICE),
        table(f"{worst} genuine", scores.worst_genuine, MISFILED),
    )
    yield Section("Worst pairs", tables=tables)


def _point_as_written(point: OperatingPoint | None, distance: bool) -> OperatingPoint | None:
    """Distances were measured with their sign changed; users see them as they wrote them."""
    return replace(point, threshold=0.0 - point.threshold) if point and distance else point


def _rates_as_written(rates: ErrorRates, distance: bool) -> ErrorRates:
    at_fmr = {target: _point_as_written(one, distance) for target, one in rates.at_fmr.items()}
    return replace(rates, equal_error=_point_as_written(rates.equal_error, distance), at_fmr=at_fmr)


def _chart_as_written(chart: Chart, distance: bool) -> Chart:
    if not distance:
        return chart
    x = changed(chart.x, label=chart.x.label.replace("Score", "Distance"))
    return changed(chart, x=x, layers=tuple(map(_mirrored, chart.layers)))


def _mirrored(layer: Layer) -> Layer:
    match layer:
        case Histogram():
            return changed(layer, edges=-layer.edges[::-1], heights=layer.heights[::-1])
        case Line():
            return changed(layer, x=-layer.x)
        case ThresholdLine():
            rates = {"fmr": layer.fmr[::-1], "fnmr": layer.fnmr[::-1]}
            return changed(layer, value=-layer.value, thresholds=-layer.thresholds[::-1], **rates)
    return layer
