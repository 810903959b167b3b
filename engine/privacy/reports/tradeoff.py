"""A trade-off as a document and as JSON."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.serialisation import Summary, to_json
from engine.core.wording import listed, percent
from engine.documents import palette
from engine.documents.charts import Axis, Chart, Layer, Line, Points
from engine.documents.document import Column, Document, Headline, Note, Section
from engine.methods.cosine import COSINE
from engine.methods.own import OWN
from engine.methods.own_templates import own_summary
from engine.methods.registry import PROTECTIONS, citations_of
from engine.privacy.exposure import ERASED
from engine.privacy.findings import Findings
from engine.privacy.reports.findings import (
    CITATIONS,
    Wording,
    assumptions_of,
    cohort_notes,
    cohort_summary,
    findings_summary,
    findings_table,
    method_paragraphs,
    plus_minus,
    spread_of,
    title_of,
)
from engine.privacy.tradeoff import Tradeoff, TradeoffPoint

_LOG_SPAN = 8  # of the highest EER to the lowest


def present_tradeoff(result: Tradeoff) -> Document:
    wording, settings, facts = Wording(result.facts), result.settings, [result.facts]
    order = [COSINE, OWN, *PROTECTIONS.values(), ERASED]
    points = sorted(result.points, key=lambda point: order.index(point.findings.method))
    names = Column("Protection", [_name(result, point) for point in points])
    table = findings_table("Points", wording, names, [point.findings for point in points])
    notes = [*cohort_notes(facts, result.small_fit)]
    if result.unprotected.eer is None:
        notes.insert(0, Note("There are too few genuine pairs for an EER to plot.", warning=True))
    if rising := sum(wording.reading(point.findings).still_rising for point in points):
        notes.append(
            Note(
                f"For {rising} of the {len(points)} points the leak is still rising with the "
                "attacker's labelled people, so more would read more. The table says which."
            )
        )
    cited = (
        text for one in settings.candidates() for text in citations_of([one.scheme], one.encoder)
    )
    return Document(
        f"Accuracy against leakage on {result.facts.title}",
        tuple(_headlines(result, wording)),
        tuple(notes),
        (Section("Trade-off", (_chart(result, wording, points),), (table,)),),
        method=tuple(method_paragraphs(facts, settings.schemes, result.own, settings.runs)),
        citations=(*dict.fromkeys(cited), *CITATIONS),
        assumptions=assumptions_of(facts, result.own),
    )


def _name(result: Tradeoff, point: TradeoffPoint) -> str:
    return title_of(point.findings.method, point.settings, result.own)


def _headlines(result: Tradeoff, wording: Wording) -> Iterator[Headline]:
    def headline(label: str, findings: Findings, detail: str) -> Headline:
        eer = "" if findings.eer is None else f"EER {percent(findings.eer)}; "
        spread = plus_minus(findings, wording.strongest, 1 if wording.numeric else 100)
        return Headline(label, wording.text(wording.strongest(findings)), spread + eer + detail)

    guessing = f"guessing {wording.text(wording.chance)}"
    yield headline(f"{wording.subject}, unprotected", result.unprotected, guessing)
    for point in result.points_of(OWN):
        yield headline(OWN.title, point.findings, result.own.title if result.own else "")
    for ours, label in ((True, "with the encoder"), (False, "of other schemes")):
        if points := [one for one in _tried(result) if one.findings.method.encoded == ours]:
            least = min(points, key=lambda one: wording.reading(one.findings).strongest.advantage)
            yield headline(f"Least leakage {label}", least.findings, _name(result, least))


def _tried(result: Tradeoff) -> list[TradeoffPoint]:
    """The points of the schemes that the settings chose."""
    return [point for point in result.points if point.findings.method.audited]


def _chart(result: Tradeoff, wording: Wording, points: Sequence[TradeoffPoint]) -> Chart:
    """EER against leakage. Points that differ only in the strength of erasure form a curve."""
    series: dict[str, list[TradeoffPoint]] = {}
    for point in points:
        series.setdefault(_series(result, point), []).append(point)
    layers = [layer for label in series for layer in _layers(result, wording, label, series[label])]
    eers = np.array([point.findings.eer for point in points], float)
    spread_out = eers.min() > 0 and eers.max() > _LOG_SPAN * eers.min()
    runs = result.unprotected.runs
    bars = f"span the {len(runs)} runs" if runs else "are 95 % intervals of the leakage"
    curves = " Curves join strengths of erasure." * bool(result.points_of(ERASED))
    return Chart(
        "EER against the strongest test",
        Axis(f"{wording.subject}: {wording.name.lower()}", percent=not wording.numeric),
        Axis("EER", "log" if spread_out else "linear", percent=True),
        (*layers, wording.rule()),
        f"Lower and nearer to the dashed line is better. Bars {bars}.{curves}",
        wide=True,
    )


def _series(result: Tradeoff, point: TradeoffPoint) -> str:
    """The legend's entry for a point."""
    method, erased = point.findings.method, listed(point.settings.encoder.erase)
    if method is ERASED:
        return f"Erasing {erased} alone"
    if method is OWN:
        return _name(result, point)
    return method.audit_title + (f" after erasing {erased}" if erased else "")


def _layers(
    result: Tradeoff, wording: Wording, label: str, points: list[TradeoffPoint]
) -> Iterator[Layer]:
    """A series. A point of the encoder's templates has its `EncoderSettings` as key."""
    method, erased = points[0].findings.method, bool(points[0].settings.encoder.erase)
    colour = palette.ORANGE if erased and method.encoded else method.colour
    if erased:
        points = sorted(points, key=lambda point: point.settings.encoder.erasure)
    findings = [point.findings for point in points]
    x, x_low, x_high = np.array([_leakage(wording, one) for one in findings]).T
    y = np.array([one.eer for one in findings], float)
    ranges = [spread_of(one, lambda run: run.eer) for one in findings]
    y_low, y_high = (
        np.array([end(one.values) if one else np.nan for one in ranges]) for end in (min, max)
    )
    sizes = [(point.settings.encoder.length, point.settings.encoder.bins) for point in points]
    for size in dict.fromkeys(sizes) if erased else ():
        on_curve = [one == size for one in sizes]
        yield Line(x[on_curve], y[on_curve], colour=colour)
    yield Points(
        x,
        y,
        tuple(_name(result, point) for point in points),
        tuple(to_json(one.settings.encoder).decode() for one in points) if method.encoded else (),
        tuple(_text(result, point) for point in points),
        x_low,
        x_high,
        y_low,
        y_high,
        label=label,
        colour=colour,
    )


def _leakage(wording: Wording, findings: Findings) -> tuple[float, float, float]:
    """The strongest test with its interval or, of several runs, with their range."""
    best, spread = wording.reading(findings).strongest, spread_of(findings, wording.strongest)
    if spread:
        return best.value, min(spread.values), max(spread.values)
    return best.value, best.low, best.high


def _text(result: Tradeoff, point: TradeoffPoint) -> str:
    """What stands beside a point: whatever tells it from the others of its series."""
    method, encoder = point.findings.method, point.settings.encoder
    if method is COSINE:
        return "unprotected"
    if method is OWN and result.own:
        return result.own.title
    parts = [f"strength {encoder.erasure:g}" if encoder.erase else ""]
    if method.encoded:
        parts[0] = parts[0] or "no erasure"
        tried = [one.encoder for one in result.settings.candidates() if one.method is method]
        parts += [f"L = {encoder.length}"] * (len({one.length for one in tried}) > 1)
        parts += [f"k = {encoder.bins}"] * (len({one.bins for one in tried}) > 1)
    return ", ".join(filter(None, [*parts, method.describe(point.settings.own_settings)]))


def summarise_tradeoff(result: Tradeoff) -> Summary:
    wording = Wording(result.facts)

    def summary(point: TradeoffPoint) -> Summary:
        method, settings = point.findings.method, point.settings
        values = settings.values() | settings.own_settings.values()
        names = ("erase", "erasure") if method is ERASED else method.setting_names
        return {
            "scheme": method.name,
            "name": _name(result, point),
            "settings": {name: values[name] for name in names},
            "suppression_rate": wording.suppression(result.unprotected, point.findings),
            **findings_summary(wording, point.findings),
        }

    return {
        **cohort_summary(wording),
        **own_summary(result.own),
        "runs": result.settings.runs,
        "unprotected": findings_summary(wording, result.unprotected),
        "points": [*map(summary, [*_tried(result), *result.points_of(OWN)])],
        "erased": [*map(summary, result.points_of(ERASED))],
    }
