"""The figures and warnings that lead a capacity document."""

import math
from collections.abc import Sequence

from engine.capacity.estimates import Estimate
from engine.capacity.reports.angles import outlier_warning
from engine.capacity.reports.comparison import equal_size, equal_size_capacities
from engine.capacity.reports.leakage import leakage_warning
from engine.capacity.reports.parts import SetSeries, point_text
from engine.capacity.results import CapacityResult
from engine.core.wording import counted, listed, magnitude, percent
from engine.documents.document import Headline, Note

_MAX_TILES = 4
_MAX_NAMED = 3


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
