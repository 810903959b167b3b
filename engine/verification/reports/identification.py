"""Search accuracy as a document and as JSON."""

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.documents.charts import Axis, Chart, Line
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.registry import METHODS, citations_of
from engine.metrics.curve import OperatingPoint
from engine.metrics.rates import MIN_GENUINE
from engine.verification.identification import FPIR_TARGETS, Identification, SearchRates
from engine.verification.reports.rates import rate_column, target_key
from engine.verification.reports.setup import (
    encoder_paragraphs,
    fitting_sentence,
    people,
    setup_notes,
    setup_summary,
)

_TABLED_RANKS = (1, 2, 5, 10, 20, 50, 100)
_HEADLINE_FPIR = 0.01
_METHOD = (
    "Each person has one reference, the mean of their enrolled samples. The CMC gives the share of "
    "mated probes whose own person is among the first candidates; a tie counts against them. FPIR "
    "is the share of strangers whose best score reaches the threshold. FNIR is the share of mated "
    "probes whose own person is not first, or is first with a score below the threshold. Both "
    "depend on the size of the gallery."
)


def present_identification(result: Identification) -> Document:
    protocol = (
        f"A gallery of {people(result.enrolled)}, searched by {result.mated:,} mated and "
        f"{counted(result.non_mated, 'non-mated probe')}. {fitting_sentence(result.setup)}"
    ).strip()
    notes = [Note(protocol)]
    if result.mated < MIN_GENUINE:
        text = f"Every rate is rough: there are fewer than {MIN_GENUINE} mated probes."
        notes.append(Note(text, warning=True))
    charts, tables = [_cmc_chart(result)], [_rank_table(result)]
    if result.non_mated:
        charts.append(_open_set_chart(result))
        tables.append(_open_set_table(result))
    encoder = result.settings.encoder
    return Document(
        f"Search accuracy of {result.setup.title}",
        headlines=tuple(_headline(name, rates) for name, rates in result.methods.items()),
        notes=(*notes, *setup_notes(result.setup, encoder)),
        sections=(Section("Search accuracy", tuple(charts), tuple(tables)),),
        method=(
            f"{protocol} The seed is {result.settings.seed}.",
            *encoder_paragraphs(result.setup, encoder),
            _METHOD,
        ),
        citations=citations_of(result.methods, encoder),
    )


def summarise_identification(result: Identification) -> Summary:
    return {
        "enrolled": result.enrolled,
        "mated": result.mated,
        "non_mated": result.non_mated,
        "methods": {name: _method_summary(rates) for name, rates in result.methods.items()},
        **setup_summary(result.setup),
    }


def _method_summary(rates: SearchRates) -> Summary:
    points = {target_key(target): point for target, point in rates.at_fpir.items()}
    return {
        "rank_1": rates.cmc[0],
        "cmc": rates.cmc,
        "fnir_at_fpir": {key: point.fnmr if point else None for key, point in points.items()},
        "at_fpir": {key: _point_summary(point) if point else None for key, point in points.items()},
    }


def _point_summary(point: OperatingPoint) -> Summary:
    return {
        "threshold": point.threshold,
        "fpir": point.fmr,
        "fnir": point.fnmr,
        "false_positives": point.false_matches,
        "misses": point.false_non_matches,
    }


def _headline(name: str, rates: SearchRates) -> Headline:
    label, point = f"{METHODS[name].title} rank 1", rates.at_fpir[_HEADLINE_FPIR]
    if rates.curve.genuine < MIN_GENUINE:
        return Headline(label, NOT_ENOUGH_DATA, counted(rates.curve.genuine, "mated probe"))
    detail = f"FNIR {percent(point.fnmr)} at FPIR {round_percent(_HEADLINE_FPIR)}" if point else ""
    return Headline(label, percent(rates.cmc[0]), detail)


def _cmc_chart(result: Identification) -> Chart:
    lines = tuple(
        Line(
            np.arange(len(rates.cmc)) + 1.0,
            rates.cmc,
            markers=len(rates.cmc) <= 30,
            label=METHODS[name].title,
            colour=METHODS[name].colour,
        )
        for name, rates in result.methods.items()
    )
    y = Axis("Mated probes found", percent=True)
    return Chart("Closed set: CMC", Axis("Rank", whole=True), y, lines)


def _open_set_chart(result: Identification) -> Chart:
    lines = []
    for name, rates in result.methods.items():
        # The first point accepts even the probes whose own person is not first.
        shown = (rates.curve.fmr > 0) & (rates.curve.fnmr >= 1 - rates.cmc[0] - 1e-12)
        fpir, fnir = rates.curve.fmr[shown], rates.curve.fnmr[shown]
        lines.append(Line(fpir, fnir, label=METHODS[name].title, colour=METHODS[name].colour))
    x = Axis("False positive identification rate", "log", percent=True)
    return Chart("Open set: FNIR against FPIR", x, Axis("FNIR", percent=True), tuple(lines))


def _rank_table(result: Identification) -> Table:
    last = min(result.settings.ranks, result.enrolled)
    columns = [
        rate_column(f"Rank {rank}", [float(one.cmc[rank - 1]) for one in result.methods.values()])
        for rank in (*(rank for rank in _TABLED_RANKS if rank < last), last)
    ]
    names = Column("Method", [METHODS[name].title for name in result.methods])
    return Table("Mated probes found", (names, *columns))


def _open_set_table(result: Identification) -> Table:
    rows = [(target, name) for target in FPIR_TARGETS for name in result.methods]
    points = [result.methods[name].at_fpir[target] for target, name in rows]
    return Table(
        "Open-set operating points",
        (
            Column("Target", [f"FPIR ≤ {round_percent(target)}" for target, _ in rows]),
            Column("Method", [METHODS[name].title for _, name in rows]),
            rate_column("FNIR", [point.fnmr if point else None for point in points]),
            Column("FPIR", [point.fmr if point else None for point in points], "percent"),
            Column("Threshold", [point.threshold if point else None for point in points], "number"),
            Column(
                "False positives",
                [point.false_matches if point else None for point in points],
                "count",
            ),
            Column(
                "Misses", [point.false_non_matches if point else None for point in points], "count"
            ),
        ),
        "These thresholds hold for a gallery of this size only.",
    )
