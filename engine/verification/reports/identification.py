"""Search accuracy as a document and as JSON."""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Doubles, Mask
from engine.core.serialisation import Summary
from engine.core.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.registry import METHODS, citations_of
from engine.metrics.curve import OperatingPoint
from engine.metrics.intervals import share_changes
from engine.metrics.rates import MIN_GENUINE
from engine.verification.identification import FPIR_TARGETS, Identification, SearchRates
from engine.verification.reports.comparison import PAIRED_METHOD, SideBySide
from engine.verification.reports.rates import cmc_chart, open_set_chart, rate_column, target_key
from engine.verification.reports.setup import (
    encoder_paragraphs,
    fitting_sentence,
    people,
    setup_notes,
    setup_summary,
)
from engine.verification.systems import Participants, System, SystemRate

_TABLED_RANKS = (1, 2, 5, 10, 20, 50, 100)
_COMPARED_RANKS = (1, 5, 10)
_HEADLINE_FPIR = 0.01
_METHOD = (
    "Each person has one reference, the mean of their enrolled samples. The CMC gives the share of "
    "mated probes whose own person is among the first candidates; a tie counts against them. FPIR "
    "is the share of strangers whose best score reaches the threshold. FNIR is the share of mated "
    "probes whose own person is not first, or is first with a score below the threshold. Both "
    "depend on the size of the gallery, which intervals of differences take as given."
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
    searches = [
        (METHODS[name].title, METHODS[name].colour, rates.curve, rates.cmc)
        for name, rates in result.methods.items()
    ]
    charts = cmc_chart("Closed set: CMC", searches), *open_set_chart(searches)
    tables = _rank_table(result), *[_open_set_table(result)] * bool(result.non_mated)
    compared = SideBySide(identification_systems(result))
    encoder = result.settings.encoder
    return Document(
        f"Search accuracy of {result.setup.title}",
        headlines=tuple(_headline(name, rates) for name, rates in result.methods.items()),
        notes=(*notes, *setup_notes(result.setup, encoder)),
        sections=(
            Section("Search accuracy", charts, tables),
            *compared.differences_section(*compared.notes()),
        ),
        method=(
            protocol,
            *encoder_paragraphs(result.setup, encoder, result.methods),
            _METHOD,
            *[PAIRED_METHOD] * (len(searches) > 1),
        ),
        citations=citations_of(result.methods, encoder),
        findings=compared.findings(),
    )


def summarise_identification(result: Identification) -> Summary:
    return {
        "enrolled": result.enrolled,
        "mated": result.mated,
        "non_mated": result.non_mated,
        "methods": {name: _method_summary(rates) for name, rates in result.methods.items()},
        **setup_summary(result.setup),
        "differences": SideBySide(identification_systems(result)).summary(),
    }


def identification_systems(result: Identification) -> tuple[System, ...]:
    """Each method's record, for comparisons."""

    def per_person(probes: Mask | None = None) -> Doubles:
        return np.bincount(result.searchers, probes, len(result.setup.names)).astype(np.float64)

    searches = per_person()
    tested = Participants(result.setup.names, searches[None])

    def figures(rates: SearchRates) -> Iterator[SystemRate]:
        for rank in (rank for rank in _COMPARED_RANKS if rank <= len(rates.cmc)):
            changes = tested.arranged(share_changes(per_person(rates.ranks <= rank), searches))
            value = float(rates.cmc[rank - 1])
            yield SystemRate(f"rank_{rank}", f"Rank {rank}", value, changes, higher_is_better=True)
        for target, point in rates.at_fpir.items():
            title = f"FNIR at {round_percent(target)}"
            yield SystemRate(target_key(target), title, point.fnmr if point else None)

    return tuple(
        System(
            METHODS[name].title,
            (*figures(rates),),
            rates.curve,
            tested.digests,
            tested.trials,
            rates.cmc,
            name,
        )
        for name, rates in result.methods.items()
    )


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
