"""The figures and warnings that lead a capacity document."""

import math
from collections.abc import Sequence

from engine.capacity.estimates import Estimate
from engine.capacity.results import CapacityResult
from engine.reporting.capacity.angles import outlier_warning
from engine.reporting.capacity.leakage import leakage_warning
from engine.reporting.capacity.parts import SetSeries, listed, point_text
from engine.reporting.document import Headline, Note
from engine.reporting.wording import counted, magnitude, percent

_MOST_TILES = 4
_MOST_NAMED = 3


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
    if len(sets) <= _MOST_TILES:
        return tuple(_bounds(one.name, one) for one in sets)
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
        "The cap covers half the sphere or more, so the capacity says more about the dimension "
        "than about the generator": [one for one in sets if _near_ceiling(one.estimate)],
        f"With fewer than {least} rows, θ is a rough guess": [
            one for one in sets if one.population.samples < least
        ],
        "More distinct faces were seen than the capacity allows, so φ is too wide for this data "
        "or θ too narrow": [one for one in sets if _bounds_cross(one)],
    }
    for one in sets:
        if reason := one.measured.unconditional_because:
            findings.setdefault(f"Estimated without identities, because {reason}", []).append(one)
    notes = [Note(f"{text}: {_names(some)}.", True) for text, some in findings.items() if some]
    notes += _first_few(
        [outlier_warning(one, result.settings.quantile) for one in sets], "Outliers"
    )
    notes += _first_few([leakage_warning(one, result.chance) for one in sets], "Leakage")
    if result.counts_lag:
        notes.append(
            Note("Distinct counts are those of the earlier threshold until you run again.")
        )
    if skipped := [one for one in sets if one.measured.skipped]:
        rows = counted(sum(one.measured.skipped for one in skipped), "unusable row")
        notes.append(Note(f"Left out: {rows} of {_names(skipped)}."))
    return tuple(notes)


def _first_few(notes: Sequence[Note | None], section: str) -> list[Note]:
    given = [note for note in notes if note is not None]
    more = counted(len(given) - _MOST_NAMED, "more set")
    rest = [Note(f"The same holds for {more}: see {section}.", True)] * (len(given) > _MOST_NAMED)
    return given[:_MOST_NAMED] + rest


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


def _near_ceiling(estimate: Estimate) -> bool:
    return estimate.reading.log10_ceiling - estimate.reading.log10_capacity <= math.log10(2)


def _bounds_cross(one: SetSeries) -> bool:
    seen = one.measured.distinct
    if seen is None:
        return False
    return math.log10(seen.count) > one.estimate.point_at(seen.threshold).log10_capacity


def _names(sets: Sequence[SetSeries]) -> str:
    return listed([one.name for one in sets], _MOST_NAMED)
