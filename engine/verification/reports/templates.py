"""A small set's templates and score matrix, in words and as JSON."""

from collections.abc import Iterator

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import counted
from engine.documents.charts import Axis, Chart, HeatMap
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.settings import FEW_PEOPLE
from engine.methods.template_scores import NEGATIVE
from engine.pairwise.packing import PackedTemplates, unpack
from engine.verification.reports.rates import (
    RATES_METHOD,
    RateSeries,
    eer_headline,
    histogram_chart,
    overview_table,
    rates_notes,
    rates_summary,
)
from engine.verification.templates import TemplateInspection

_SHOWN_POSITIONS = 64
_MAX_NAMED_ROWS = 16  # more names would overlap
_METHOD = (
    "A positive template holds the bin of each of L features. Its negative holds, at each "
    "position, one of the k − 1 other bins, drawn uniformly from a seeded generator. A score is "
    "the share of positions at which a negative reference differs from a positive probe: 1 for "
    "the sample itself, and about 1 − 1/k for strangers."
)


def summarise_inspection(result: TemplateInspection) -> Summary:
    """The inspection as JSON. Templates stay out of it, since studies keep summaries."""
    encoder, shown = result.encoder, len(result.shown_scores)
    return {
        "rows": len(result.data),
        "skipped": len(result.data.skipped),
        "repeats": result.repeats,
        "length": result.positives.length,
        "bins": result.positives.bins,
        "ready_made": encoder is None,
        "in_sample": encoder is not None,
        "collapsed": encoder.collapsed if encoder else None,
        "labels": [result.row_label(row) for row in range(shown)],
        "scores": result.shown_scores.tolist(),
        "rates": rates_summary(result.rates) if result.rates else None,
    }


def present_inspection(result: TemplateInspection) -> Document:
    labels = tuple(result.row_label(row) for row in range(len(result.shown_scores)))
    templates = (
        _template_chart("Positive templates", result.positives, labels),
        _template_chart("Negative templates", result.negatives, labels),
    )
    names = _row_names(labels)
    numbers = tuple(str(number) for number in range(1, len(names) + 1))
    scores = HeatMap(result.shown_scores, names, numbers, label="Score")
    axes = Axis("Positive probe, in the same order"), Axis("Negative reference")
    matrix = Chart("Score matrix", *axes, (scores,), wide=True)
    return Document(
        f"Templates of {result.data.title}",
        tuple(_headlines(result)),
        tuple(_notes(result)),
        (
            Section("Templates", templates),
            Section("Score matrix", (matrix,), (_best_matches(result, labels),)),
            *_rates_section(result),
        ),
        method=(_METHOD, *[RATES_METHOD] * bool(result.rates)),
        citations=(NEGATIVE.citation,),
    )


def _headlines(result: TemplateInspection) -> Iterator[Headline]:
    data, positives = result.data, result.positives
    people = counted(data.people, "person", "people") if data.people else "no identities"
    yield Headline("Templates", f"{len(data):,}", people)
    origin = f"enlargement: {result.encoder.enlarge}" if result.encoder else "ready-made"
    yield Headline("Positions × bins", f"{positives.length:,} × {positives.bins}", origin)
    if result.rates:
        yield eer_headline("EER, in-sample" if result.encoder else "EER", result.rates)


def _notes(result: TemplateInspection) -> Iterator[Note]:
    encoder, data = result.encoder, result.data
    if encoder is None:
        yield Note("The samples were read as ready-made positive templates, so nothing was fitted.")
    else:
        yield Note(
            "In-sample: the encoder was fitted on the very samples that are scored, so the scores "
            "may be better than other people's would be.",
            warning=True,
        )
        if encoder.small_fit:
            theory = ", so the bin edges come from theory" * (encoder.enlarge == "rotations")
            yield Note(f"The fit is small: fewer than {FEW_PEOPLE} known people{theory}.")
        if encoder.collapsed:
            features = counted(encoder.collapsed, "feature")
            yield Note(f"Ties left {features} with fewer bins in use.", warning=True)
    if len(result.shown_scores) < len(data):
        yield Note(f"The pictures show the first {counted(len(result.shown_scores), 'sample')}.")
    yield from (Note(text, warning=True) for text in data.warnings)
    if data.skipped:
        yield Note(f"Left out as failures to acquire: {counted(len(data.skipped), 'sample')}.")
    if result.repeats:
        repeats = counted(result.repeats, "exact repeat")
        yield Note(f"Left out of the fit and the error rates, though not of the matrix: {repeats}.")


def _row_names(labels: tuple[str, ...]) -> tuple[str, ...]:
    if len(labels) > _MAX_NAMED_ROWS:
        return ()
    return tuple(
        label if label == f"row {number}" else f"{label} (row {number})"
        for number, label in enumerate(labels, 1)
    )


def _template_chart(title: str, templates: PackedTemplates, labels: tuple[str, ...]) -> Chart:
    bins = unpack(templates.subset(slice(len(labels))))[:, :_SHOWN_POSITIONS]
    picture = HeatMap(bins, _row_names(labels), levels=templates.bins, label="Bin")
    x = Axis(f"Position (the first {bins.shape[1]} of {templates.length:,})")
    return Chart(title, x, Axis("Sample"), (picture,), private=True)


def _best_matches(result: TemplateInspection, labels: tuple[str, ...]) -> Table:
    others = np.where(np.eye(len(labels), dtype=bool), -np.inf, result.shown_scores)
    best = others.argmax(axis=0).tolist() if len(labels) > 1 else []
    name = result.data.row_name
    columns = []
    for side, rows in (("Probe", range(len(best))), ("Reference", best)):
        columns.append(Column(side, [name(row) for row in rows]))
        if result.data.identities:
            columns.append(Column(f"{side} shows", [labels[row] for row in rows]))
    scores = Column("Score", [float(others[row, at]) for at, row in enumerate(best)], "number")
    return Table("Each probe's best other reference, among the samples shown", (*columns, scores))


def _rates_section(result: TemplateInspection) -> tuple[Section, ...]:
    if result.rates is None or not result.rates.genuine + result.rates.impostor:
        return ()
    series = [RateSeries(NEGATIVE.title, result.rates, NEGATIVE.colour)]
    chart = histogram_chart("Scores of all pairs", result.rates)
    tables = (overview_table(series),)
    return (Section("Error rates", (chart,), tables, rates_notes(result.rates)),)
