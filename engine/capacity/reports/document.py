"""Capacity results as documents and as JSON, where a figure that is NaN is printed as null."""

import math
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from itertools import zip_longest

from msgspec import structs

from engine.capacity.angles import LARGE_REPEATS, LARGE_SUBSET
from engine.capacity.estimates import Estimate
from engine.capacity.geometry import half_angle
from engine.capacity.reports.bound import (
    capacity_section,
    grid_sections,
    wedge_chart,
)
from engine.capacity.reports.common import (
    DIVERSITY,
    MAX_NAMED,
    PUBLISHED_NOTE,
    EstimateSeries,
    PartReport,
    SetSeries,
    bound_text,
    capacity_columns,
    estimate_summary,
    figures,
    first_few,
    grid_series,
    point_text,
    population_summary,
    set_series,
    threshold_chart,
    threshold_columns,
)
from engine.capacity.reports.headlines import findings, headlines
from engine.capacity.reports.previews import preview_headlines
from engine.capacity.results import CapacityResult
from engine.capacity.settings import PARTS
from engine.core import citations
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed, magnitude, percent, round_percent
from engine.documents.document import Column, Document, Headline, Note, Section, Table

_FORMULA = (
    "Capacity is the area of a spherical cap of half-angle θ + δ divided by that of one of φ + δ, "
    "and at least 1; δ is half the arccosine of the cosine threshold. The ceiling divides the "
    "whole sphere instead. The figure is an upper bound: it assumes that the population fills its "
    "cap and that one φ fits everyone, and it belongs to a generator and an extractor together."
)
_ESTIMATED = Note(
    "These are estimates from random photos, each compared with all the others. "
    "The exact values take their place when every pair has been compared."
)
_MAX_DIGITS = 10
_MANY_REPEATS = 0.01
_MAX_NOTES = 2  # under the headlines; the others get a section
_REPORTS: list[PartReport] = [
    import_module(f"engine.capacity.reports.{name}").REPORT for name in PARTS
]
# These keys stand in this order, which is not that of the sections. Other parts' keys follow them.
_KEY_ORDER = ("identities", "outliers", "sample_curve", "real", "leakage")


def present_capacity(result: CapacityResult) -> Document:
    """A final or partial result as a document: the answer, the bound, and the further analyses."""
    if not result.sets:
        return Document("Capacity: a first estimate", preview_headlines(result), (_ESTIMATED,))
    sets = sorted(set_series(result), key=lambda one: result.series_value(one.measured))
    bound = capacity_section(result, sets)
    sections = [Section(DIVERSITY), Section(bound.title, notes=_bound_warnings(sets)), bound]
    sections += grid_sections(result, sets)
    method, cited = list(_method(result)), [citations.CAPACITY]
    for report in _REPORTS:
        sections += report.sections(result, sets)
        if paragraphs := list(report.method(result)):
            method += paragraphs
            cited += report.citations
    notes = _notes(result, sets)
    sections.append(Section(_more_notes_title(notes[_MAX_NOTES:]), notes=notes[_MAX_NOTES:]))
    return Document(
        f"Capacity of {sets[0].name if len(sets) == 1 else f'{len(sets)} sets'}",
        (*headlines(result, sets), *preview_headlines(result)),
        notes[:_MAX_NOTES],
        _joined(sections),
        method=tuple(method),
        citations=tuple(cited),
        findings=tuple(findings(result, sets)),
    )


def summarise_capacity(result: CapacityResult) -> Summary:
    """A result as JSON, with an entry in `datasets` for each set under each of its presets."""
    return {
        "quantile": result.settings.quantile,
        "reference_repeats": result.reference_repeats,
        "real_repeats": result.real_repeats,
        "datasets": [_set_summary(result, one) for one in grid_series(result, set_series(result))],
    }


def present_calculation(estimate: Estimate) -> Document:
    """A capacity from typed angles as a document."""
    points, reading = estimate.points, estimate.reading
    published = estimate.published_angles is not None
    columns = (
        *threshold_columns(points),
        figures("δ (rad)", half_angle([point.threshold for point in points])),
        *map(_in_full, capacity_columns(points, published, digits=6)),
    )
    charts = (
        threshold_chart("Capacity against threshold", [EstimateSeries(estimate, 0)]),
        wedge_chart("The two caps", estimate),
    )
    notes = (PUBLISHED_NOTE,) if published else ()
    capacity = f"at most {magnitude(reading.log10_capacity)}"
    return Document(
        "Capacity from angles",
        (
            Headline("Different people", capacity, f"at {point_text(reading)}"),
            _ceiling_headline(estimate),
        ),
        sections=(Section("Capacity", charts, (Table("Operating points", columns),), notes),),
        method=(_FORMULA,),
        citations=(citations.CAPACITY,),
    )


def summarise_estimate(estimate: Estimate) -> Summary:
    """A capacity from typed angles as JSON."""
    return estimate_summary(estimate)


def _set_summary(result: CapacityResult, one: SetSeries) -> Summary:
    measured = one.measured
    summary = {
        "name": measured.title,
        "generator": measured.generator,
        "extractor": measured.extractor,
        "thresholds_from": one.estimate.matcher.name,
        **population_summary(one),
        "skipped": measured.skipped,
        **dict.fromkeys(_KEY_ORDER),
    }
    for report in _REPORTS:
        summary.update(report.summary(result, one))
    return {**summary, "unconditional_because": measured.unconditional_because}


def _joined(sections: Sequence[Section]) -> tuple[Section, ...]:
    """One section for each title that has any content, in the order of their first mention."""
    joined: dict[str, Section] = {}
    for one in sections:
        before = joined.get(one.title, Section(one.title))
        contents = zip(structs.astuple(before)[1:], structs.astuple(one)[1:], strict=True)
        joined[one.title] = Section(one.title, *(first + second for first, second in contents))
    return tuple(one for one in joined.values() if any(structs.astuple(one)[1:]))


def _more_notes_title(notes: Sequence[Note]) -> str:
    warnings = sum(note.warning for note in notes)
    return counted(warnings, "more warning") if warnings else "More notes"


def _ceiling_headline(estimate: Estimate) -> Headline:
    reading = estimate.reading
    filled = percent(10 ** (reading.log10_capacity - reading.log10_ceiling))
    detail = f"in {estimate.dimension:,} dimensions; the capacity is {filled} of it"
    return Headline("Whole-sphere ceiling", bound_text(reading.log10_ceiling), detail)


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Note, ...]:
    """All notes, the most pressing first."""
    least = result.settings.smallest_group
    findings = {
        f"with fewer than {least} photos, θ is a rough guess": [
            one for one in sets if one.population.samples < least
        ],
        "φ comes from identities, but for the other sets from a threshold. To compare bounds, "
        "set one φ for all, or choose to ignore identities": _conditional_among_others(
            result, sets
        ),
    }
    for one in sets:
        if reason := one.measured.unconditional_because:
            findings.setdefault(f"estimated without identities, because {reason}", []).append(one)
    of_parts = [list(report.notes(result, sets)) for report in reversed(_REPORTS)]
    warnings = [[note for note in own if note.warning] for own in of_parts]
    # Every part's first warning goes before any part's second, since few stand under the answer.
    notes = [note for turn in zip_longest(*warnings) for note in turn if note is not None]
    notes += _warnings(findings)
    notes += first_few([_repeats_warning(one) for one in sets], "Capacity")
    notes += [note for own in of_parts for note in own if not note.warning]
    if few := [one for one in sets if 0 < _repeated_share(one) < _MANY_REPEATS]:
        repeats = counted(sum(one.population.repeats for one in few), "exact repeat")
        notes.append(Note(f"Counted as look-alikes: {repeats} in {_names(few)}."))
    if skipped := [one for one in sets if one.measured.skipped]:
        rows = counted(sum(one.measured.skipped for one in skipped), "unusable photo")
        notes.append(Note(f"Left out: {rows} of {_names(skipped)}."))
    for role, count in (("reference", result.reference_repeats), ("real", result.real_repeats)):
        if count:
            notes.append(Note(f"Left out: {counted(count, 'exact repeat')} in the {role} set."))
    return tuple(notes)


def _bound_warnings(sets: Sequence[SetSeries]) -> tuple[Note, ...]:
    """Those that concern the bound alone, and so stand in its section."""
    findings = {
        "the capacity is half its ceiling or more, so it says more about the dimension than "
        "about the generator": [one for one in sets if _near_ceiling(one.estimate)],
        "more distinct faces were seen than the capacity allows, so φ is too wide for this data "
        "or θ too narrow": [one for one in sets if _bounds_cross(one)],
    }
    return _warnings(findings)


def _warnings(findings: Mapping[str, Sequence[SetSeries]]) -> tuple[Note, ...]:
    return tuple(Note(f"{_names(some)}: {text}.", True) for text, some in findings.items() if some)


def _repeated_share(one: SetSeries) -> float:
    return one.population.repeats / one.population.given


def _repeats_warning(one: SetSeries) -> Note | None:
    """A warning about exact repeats, which tell something about a generator's capacity."""
    whole = one.measured.whole
    if _repeated_share(one) < _MANY_REPEATS:
        return None
    return Note(
        f"{one.name} has {counted(whole.repeats, 'exact repeat')} among {whole.given:,} photos "
        f"({percent(_repeated_share(one))}): a face was made or saved more than once. "
        "Repeats count as look-alikes, unless the whole set was joined to itself.",
        warning=True,
    )


def _conditional_among_others(result: CapacityResult, sets: Sequence[SetSeries]) -> list[SetSeries]:
    """The sets whose φ comes from identities, if that of others comes from a threshold.

    The two ways to φ can differ by more powers of ten than any two generators do.
    """
    conditional = [one for one in sets if one.measured.angles.identities]
    mixed = len(conditional) < len(sets) and result.settings.intra_angle is None
    return conditional if mixed else []


def _near_ceiling(estimate: Estimate) -> bool:
    return estimate.reading.log10_ceiling - estimate.reading.log10_capacity <= math.log10(2)


def _bounds_cross(one: SetSeries) -> bool:
    seen = one.measured.distinct
    if seen is None:
        return False
    return math.log10(seen.count) > one.estimate.point_at(seen.threshold).log10_capacity


def _names(sets: Sequence[SetSeries]) -> str:
    return listed([one.name for one in sets], MAX_NAMED)


def _method(result: CapacityResult) -> Iterator[str]:
    """The paragraphs on the bound, and on the subsets that several parts draw."""
    settings = result.settings
    yield _FORMULA
    intra = (
        "With identities, φ is half the median of the widest angle within each one that has two "
        "photos; without, it is the δ of the strictest threshold."
        if settings.intra_angle is None
        else f"φ was set to {settings.intra_angle:g} rad."
    )
    sources = dict.fromkeys(matcher.name for one in result.sets for matcher in one.matchers)
    yield (
        f"θ is half the arccosine of the {round_percent(settings.quantile)} quantile of each "
        f"photo's lowest cosine to another photo. {intra} Operating points: {', '.join(sources)}."
    )
    if settings.sample_curve or settings.by or len(result.sets) > 1 or settings.equal_size:
        yield (
            f"Each subset size is drawn {settings.repeats} times without replacement (at most "
            f"{LARGE_REPEATS} times above {LARGE_SUBSET:,} photos), with φ held fixed."
        )


def _in_full(column: Column) -> Column:
    """Figures with all their digits, where those are few enough to read and to be right."""
    logs = [math.nan if cell is None else float(cell) for cell in column.cells]
    if column.format != "log10" or any(log >= _MAX_DIGITS for log in logs):
        return column
    return figures(column.title, (10**log for log in logs), digits=2)
