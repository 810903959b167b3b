"""Capacity results as documents and as JSON, where a figure that is NaN is printed as null."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from engine.capacity.estimates import Estimate, estimate
from engine.capacity.geometry import half_angle
from engine.capacity.matchers import Matcher
from engine.capacity.reports.angles import (
    angles_section,
    outlier_warning,
    outliers_section,
    wedge_chart,
)
from engine.capacity.reports.comparison import equal_size, equal_size_capacities
from engine.capacity.reports.curves import (
    PUBLISHED_NOTE,
    capacity_columns,
    threshold_chart,
    threshold_columns,
)
from engine.capacity.reports.distinct import beside_real, distinct_section
from engine.capacity.reports.groups import groups_section
from engine.capacity.reports.identities import identities_section
from engine.capacity.reports.leakage import leakage_section, leakage_warning
from engine.capacity.reports.overview import capacity_section, grid_sections
from engine.capacity.reports.parts import EstimateSeries, SetSeries, figures, point_text, set_series
from engine.capacity.reports.robustness import sample_size_section, sensitivity_section
from engine.capacity.results import CapacityResult, MeasuredSet, Population
from engine.capacity.subsets import LARGE_REPEATS, LARGE_SUBSET
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed, magnitude, percent, round_percent
from engine.documents import citations
from engine.documents.document import Column, Document, Headline, Note, Section, Table

_MAX_TILES = 4
_MAX_NAMED = 3
FORMULA = (
    "Capacity is the area of a spherical cap of half-angle θ + δ divided by that of one of φ + δ, "
    "and at least 1; δ is half the arccosine of the cosine threshold. The ceiling divides the "
    "whole sphere instead. The figure is an upper bound: it assumes that the population fills its "
    "cap and that one φ fits everyone, and it belongs to a generator and an extractor together."
)
_MAX_DIGITS = 10


def headlines(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Headline, ...]:
    if len(sets) == 1:
        (one,) = sets
        intra = "as you set it" if result.settings.intra_angle is not None else _intra_source(one)
        angles = Headline(
            "Angles",
            f"θ {one.estimate.inter_angle:.4f} · φ {one.estimate.intra_angle:.4f}",
            f"radians; φ {intra}",
        )
        return _bounds("Different people", one), ceiling_headline(one.estimate), angles
    if len(sets) <= _MAX_TILES:
        return tuple(_bounds(_with_size(one), one) for one in sets)
    ranked = sorted(sets, key=lambda one: one.estimate.reading.log10_capacity)
    return (
        _bounds(f"Highest of {len(sets)}: {ranked[-1].name}", ranked[-1]),
        _bounds(f"Lowest: {ranked[0].name}", ranked[0]),
    )


def ceiling_headline(estimate: Estimate) -> Headline:
    reading = estimate.reading
    filled = percent(10 ** (reading.log10_capacity - reading.log10_ceiling))
    detail = f"in {estimate.dimension:,} dimensions; the capacity is {filled} of it"
    return Headline("Whole-sphere ceiling", _figure(reading.log10_ceiling), detail)


def warnings(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Note, ...]:
    least = result.settings.smallest_group
    findings = {
        "the capacity is half its ceiling or more, so it says more about the dimension than "
        "about the generator": [one for one in sets if _near_ceiling(one.estimate)],
        f"with fewer than {least} rows, θ is a rough guess": [
            one for one in sets if one.population.samples < least
        ],
        "more distinct faces were seen than the capacity allows, so φ is too wide for this data "
        "or θ too narrow": [one for one in sets if _bounds_cross(one)],
        "φ comes from identities, but for the other sets from a threshold. To compare them, "
        "set one φ for all, or choose to ignore identities": _conditional_among_others(
            result, sets
        ),
    }
    for one in sets:
        if reason := one.measured.unconditional_because:
            findings.setdefault(f"estimated without identities, because {reason}", []).append(one)
    notes = [Note(f"{_names(some)}: {text}.", True) for text, some in findings.items() if some]
    notes += _first_few(
        [outlier_warning(one, result.settings.quantile) for one in sets], "Outliers"
    )
    notes += _first_few([leakage_warning(one, result.chance) for one in sets], "Leakage")
    notes += _first_few([_repeats_warning(one) for one in sets], "Capacity")
    notes += _equal_size_notes(sets)
    if result.counts_lag:
        notes.append(
            Note("Distinct counts are those of the earlier threshold until you run again.")
        )
    if skipped := [one for one in sets if one.measured.skipped]:
        rows = counted(sum(one.measured.skipped for one in skipped), "unusable row")
        notes.append(Note(f"Left out: {rows} of {_names(skipped)}."))
    for role, count in (("reference", result.reference_repeats), ("real", result.real_repeats)):
        if count:
            notes.append(Note(f"Left out: {counted(count, 'exact repeat')} in the {role} set."))
    return tuple(notes)


def _repeats_warning(one: SetSeries) -> Note | None:
    """A generator that makes the very same face again has told something about its capacity."""
    whole = one.measured.whole
    if not whole.repeats:
        return None
    return Note(
        f"{one.name} has {counted(whole.repeats, 'exact repeat')} among {whole.given:,} rows "
        f"({percent(whole.repeats / whole.given)}): a face was made or saved more than once. "
        f"Counts and comparisons are of the other {whole.samples:,}.",
        warning=True,
    )


def _equal_size_notes(sets: Sequence[SetSeries]) -> list[Note]:
    """Tiles side by side invite a comparison, which is fair only at one size."""
    size = equal_size(sets)
    if size is None or len(sets) < 2 or not all(one.estimate.equal_size_angles for one in sets):
        return []
    fair = "see Sample size"
    if len(sets) <= _MAX_TILES:
        medians = equal_size_capacities(sets)[1]
        fair = ", ".join(map(_figure, medians.tolist())) + ", in the same order"
    return [Note(f"More rows raise both bounds. Capacities at {size:,} rows each: {fair}.")]


def _first_few(notes: Sequence[Note | None], section: str) -> list[Note]:
    given = [note for note in notes if note is not None]
    more = counted(len(given) - _MAX_NAMED, "more set")
    rest = [Note(f"The same holds for {more}: see {section}.", True)] * (len(given) > _MAX_NAMED)
    return given[:_MAX_NAMED] + rest


def _with_size(one: SetSeries) -> str:
    return f"{one.name} · {counted(one.population.given, 'row')}"


def _bounds(label: str, one: SetSeries) -> Headline:
    reading, count = one.estimate.reading, one.measured.distinct
    value, detail = f"at most {_figure(reading.log10_capacity)}", f"at {point_text(reading)}"
    if count and count.threshold == reading.threshold:
        value = f"at least {count.count:,} seen, {value}"
    elif count:
        detail += f"; {count.count:,} seen at cosine {count.threshold:.4g}"
    return Headline(label, value, detail)


def _figure(log10: float) -> str:
    return "∞" if math.isnan(log10) else magnitude(log10)


def _intra_source(one: SetSeries) -> str:
    people = one.measured.angles.identities
    if people is None:
        return "from the strictest threshold"
    return f"from {counted(len(people.measured), 'identity', 'identities')}"


def _conditional_among_others(result: CapacityResult, sets: Sequence[SetSeries]) -> list[SetSeries]:
    """The two ways to φ can differ by more powers of ten than any two generators do."""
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
    return listed([one.name for one in sets], _MAX_NAMED)


def present_capacity(result: CapacityResult) -> Document:
    sets = set_series(result)
    sections = (
        capacity_section(result, sets),
        *grid_sections(result, sets),
        angles_section(sets),
        distinct_section(result, sets),
        groups_section(result, sets),
        identities_section(sets),
        sample_size_section(result, sets),
        sensitivity_section(result, sets),
        outliers_section(result, sets),
        leakage_section(result, sets),
    )
    return Document(
        f"Capacity of {sets[0].name if len(sets) == 1 else f'{len(sets)} sets'}",
        headlines(result, sets),
        warnings(result, sets),
        tuple(section for section in sections if section is not None),
        method=tuple(_method(result)),
        citations=(citations.CAPACITY, *[citations.DISTINCT_COUNT] * result.settings.distinct),
    )


def _method(result: CapacityResult) -> Iterator[str]:
    settings = result.settings
    yield FORMULA
    intra = (
        "With identities, φ is half the median of the widest angle within each one that has two "
        "rows; without, it is the δ of the strictest threshold."
        if settings.intra_angle is None
        else f"φ was set to {settings.intra_angle:g} rad."
    )
    sources = dict.fromkeys(matcher.name for one in result.sets for matcher in one.matchers)
    yield (
        f"θ is half the arccosine of the {round_percent(settings.quantile)} quantile of each row's "
        f"lowest cosine to another row. {intra} Operating points: {', '.join(sources)}."
    )
    if settings.sample_curve or settings.by or len(result.sets) > 1 or settings.equal_size:
        yield (
            f"Each subset size is drawn {settings.repeats} times without replacement (at most "
            f"{LARGE_REPEATS} times above {LARGE_SUBSET:,} rows), with φ held fixed."
        )
    if settings.distinct:
        yield (
            "The distinct count takes the rows in order, and keeps each whose cosine to all kept "
            "rows is below the strictest threshold. It is a lower bound."
        )
    if result.chance:
        yield (
            f"Each row's nearest match in {result.chance.title} is compared with the nearest match "
            f"of {len(result.chance.nearest.cosines):,} of its own rows among its other people."
        )


def present_calculation(estimate: Estimate) -> Document:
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
            ceiling_headline(estimate),
        ),
        sections=(Section("Capacity", charts, (Table("Operating points", columns),), notes),),
        method=(FORMULA,),
        citations=(citations.CAPACITY,),
    )


def _in_full(column: Column) -> Column:
    """Figures with all their digits, where those are few enough to read and to be right."""
    logs = [math.nan if cell is None else float(cell) for cell in column.cells]
    if column.format != "log10" or any(log >= _MAX_DIGITS for log in logs):
        return column
    return figures(column.title, (10**log for log in logs), digits=2)


def summarise_capacity(result: CapacityResult) -> Summary:
    """An entry for each set under each of its presets."""
    return {
        "quantile": result.settings.quantile,
        "reference_repeats": result.reference_repeats,
        "real_repeats": result.real_repeats,
        "datasets": [
            _set_summary(result, measured, matcher)
            for measured in result.sets
            for matcher in measured.matchers
        ],
    }


def summarise_estimate(one: Estimate) -> Summary:
    return {
        "dimension": one.dimension,
        "inter_angle": one.inter_angle,
        "intra_angle": one.intra_angle,
        "points": [asdict(point) for point in one.points],
    }


def _set_summary(result: CapacityResult, measured: MeasuredSet, matcher: Matcher) -> Summary:
    settings = result.settings
    whole = estimate(measured, settings, matcher=matcher)
    return {
        "name": measured.title,
        "generator": measured.generator,
        "extractor": measured.extractor,
        "thresholds_from": matcher.name,
        **_population_summary(measured.whole, whole),
        "skipped": measured.skipped,
        "groups": {
            group.name: _population_summary(group, estimate(measured, settings, group, matcher))
            for group in measured.groups
        },
        "identities": _identities_summary(measured),
        "outliers": [
            {
                "row": outlier.name,
                "share": outlier.share,
                "inter_angle_without": outlier.without.inter_angle(settings.quantile),
            }
            for outlier in measured.outliers
        ],
        "sample_curve": [
            _subsets_summary(one.size, one.inter_angles(settings.quantile).tolist(), whole)
            for one in measured.sample_curve
        ],
        "real": _real_summary(measured, matcher),
        "leakage": _leakage_summary(result, measured, whole.threshold),
        "unconditional_because": measured.unconditional_because,
    }


def _population_summary(population: Population, one: Estimate) -> Summary:
    count, subsets = population.distinct_for(one.matcher), population.equal_size
    return {
        "samples": population.given,
        "repeats": population.repeats,
        "skipped": 0,
        **summarise_estimate(one),
        "at": None if one.at is None else asdict(one.reading),
        "no_estimate": one.obstacle,
        "distinct": count and count.count,
        "distinct_threshold": count and count.threshold,
        "equal_size": subsets and _subsets_summary(subsets.size, one.equal_size_angles, one),
        "groups": {},
    }


def _subsets_summary(size: int, angles: Sequence[float], one: Estimate) -> Summary:
    low, median, high = one.log10_capacity(inter=angles).tolist()
    return {
        "samples": size,
        "inter_angle": angles[1],
        "log10_capacity": median,
        "log10_lowest": low,
        "log10_highest": high,
    }


def _identities_summary(measured: MeasuredSet) -> Summary | None:
    people, separation = measured.angles.identities, measured.separation
    if people is None:
        return None
    each = zip(people.samples.tolist(), people.half_angles, people.mean_cosines, strict=True)
    return {
        "count": len(people.names),
        "distinct": separation and separation.distinct,
        "distinct_threshold": separation and separation.threshold,
        "narrowest_angle": people.measured.min(),
        "widest_angle": people.measured.max(),
        "each": {
            name: {"samples": samples, "intra_angle": angle, "mean_cosine": cosine}
            for name, (samples, angle, cosine) in zip(people.names, each, strict=True)
            if samples > 1
        },
    }


def _real_summary(measured: MeasuredSet, matcher: Matcher) -> Summary | None:
    own, real = measured.whole.distinct_for(matcher), measured.real_distinct
    if own is None or real is None or own.threshold != real.threshold:
        return None
    return dict(zip(("samples", "distinct", "real_distinct"), beside_real(own, real), strict=True))


def _leakage_summary(
    result: CapacityResult, measured: MeasuredSet, threshold: float
) -> Summary | None:
    leakage, chance = measured.leakage, result.chance
    if leakage is None or chance is None:
        return None
    return {
        "threshold": threshold,
        "matched": leakage.nearest.share_from(threshold),
        "matched_by_chance": chance.nearest.share_from(threshold),
        "unusual_cosine": chance.unusual_cosine,
        "unusually_close": chance.unusual_share(leakage.nearest),
        "closest": [
            {"generated": pair.generated, "real": pair.real, "cosine": pair.cosine}
            for pair in leakage.closest
        ],
    }
