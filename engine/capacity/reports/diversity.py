"""The figures to decide by: effective people, look-alikes and the Vendi score, in ranking order."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from engine.capacity.diversity import MAX_VENDI_SIDE
from engine.capacity.lookalikes import CROWDING_SHARES, SetLookalikes
from engine.capacity.ranking import Diversity, diversity, ranks
from engine.capacity.reports.common import (
    DIVERSITY,
    HUES,
    MAX_BARS,
    MAX_NAMED,
    PartReport,
    SetSeries,
    by_matcher,
    figures,
    grid_series,
    point_text,
    rate_text,
    rough,
    set_series,
)
from engine.capacity.results import CapacityResult
from engine.core.arrays import Doubles
from engine.core.serialisation import Summary
from engine.core.wording import listed, round_percent
from engine.documents.charts import Axis, Bars, Chart, Layer, Line, Points
from engine.documents.document import Column, Note, Section, Table

_PEOPLE = "Effective people"
_PEOPLE_HELP = "The number of equally likely people whose photos would match as often."
_FMR_TOLERANCE = 2  # a measured FMR within this factor of the nominal one raises no warning
_KEYS = (
    *("lookalike_threshold", "lookalike_samples", "lookalike_pairs", "lookalike_rate"),
    *("lookalike_interval", "real_rate", "times_real", "effective_people", "effective_interval"),
    *("vendi", "rank", "tied_with"),
)


@dataclass(frozen=True, eq=False)
class Standing:
    """A set or group among those that it is compared with."""

    series: SetSeries
    figures: Diversity
    rank: int

    @property
    def name(self) -> str:
        return self.series.name

    @property
    def equal_size(self) -> int | None:
        subsets = self.series.population.equal_size
        return subsets.size if subsets else None

    @property
    def distinct_at_equal_size(self) -> float:
        count = self.series.distinct
        return count.growth.at(self.equal_size) if count else math.nan

    @property
    def read_at(self) -> str:
        return point_text(self.series.estimate.point_at(self.figures.threshold))


def standings(result: CapacityResult, lot: Sequence[SetSeries]) -> list[Standing]:
    """Those of `lot` that have their figures, the most diverse first. They share a matcher."""
    found = {
        place: own
        for place, one in enumerate(lot)
        if (own := diversity(one.measured, one.population, one.estimate, result.settings))
    }
    placed = map(
        Standing, (lot[place] for place in found), found.values(), ranks([*found.values()])
    )
    return sorted(placed, key=lambda one: one.figures.excess.value)


def people_text(one: Standing, noun: str = "") -> str:
    """Effective people as they read: a number with `noun`, or what is known in its place."""
    own = one.figures
    if _only_a_floor(one):
        return f"at least {rough(own.people_interval[0])} {noun}".strip()
    if math.isfinite(own.effective_people):
        return f"{rough(own.effective_people)} {noun}".strip()
    return "as diverse as real people"


def interval_text(one: Standing) -> str:
    own = one.figures
    low, high = own.people_interval
    if _only_a_floor(one):
        if own.real is not None:
            return "too few photos to tell it from real people"
        return "false matches may be all there are" if own.rate.value else "no pair matches"
    if math.isfinite(high):
        ends = rough(low), rough(high)
        return " to ".join(ends) if ends[0] != ends[1] else f"{low:,.2f} to {high:,.2f}"
    if math.isfinite(low):
        return f"at least {rough(low)}, as far as this sample shows"
    return "fewer look-alikes than they have"


def _only_a_floor(one: Standing) -> bool:
    """Whether its matches may all be false: they are few, or between labelled identities."""
    own, labelled = one.figures, one.series.measured.angles.identities is not None
    if math.isnan(own.effective_people):
        return not own.is_like_real and math.isfinite(own.people_interval[0])
    return labelled and own.real is None


def ties_text(ranked: Sequence[Standing]) -> str:
    """Sentences on the neighbours in the ranking that cannot be told apart, if there are any."""
    runs, covered = [], 0
    for first in range(len(ranked)):
        last = first + 1
        while last < len(ranked) and not any(
            one.figures.differs_from(ranked[last].figures) for one in ranked[first:last]
        ):
            last += 1
        if last > max(first + 1, covered):
            runs.append(listed([one.name for one in ranked[first:last]], MAX_NAMED))
            covered = last
    sentences = [f"{names} cannot be told apart." for names in runs[:2]]
    return " ".join(sentences + ["The table has further ties."] * (len(runs) > 2))


def ranking_chart(title: str, ranked: Sequence[Standing]) -> Chart:
    """Effective people side by side. Where the sample sets only a lower limit, the bar is that."""
    shown = ranked[:MAX_BARS]
    values, low, high = np.log10(_people_and_limits(shown))
    names = tuple(
        one.name if math.isfinite(value) else f"{one.name} (at least)"
        for one, value in zip(shown, values, strict=True)
    )
    values = np.where(np.isnan(values), low, values)
    bars = Bars(names, values, low, np.where(np.isnan(high), values, high))
    x = Axis(_PEOPLE, "log10", (0.0, max(1.0, float(np.nanmax([*values, *high, 0])) + 0.1)))
    caption = f"{_PEOPLE_HELP} Whiskers are 95 % intervals."
    if len(ranked) > len(shown):
        caption += f" These are the first {len(shown)}; the table has all."
    return Chart(title, x, Axis(""), (bars,), caption)


def _people_and_limits(some: Sequence[Standing]) -> Doubles:
    """Effective people and their two limits, of shape (3, some), with NaN where there is none."""
    found = np.array([(one.figures.effective_people, *one.figures.people_interval) for one in some])
    return np.where(np.isfinite(found), found, np.nan).T


def ranking_table(title: str, of: str, ranked: Sequence[Standing]) -> Table:
    """A row of figures for each. `of` heads the column of their names."""
    own, size = [one.figures for one in ranked], _equal_size(ranked)
    people, low, high = _people_and_limits(ranked)
    columns = [
        *([Column("Rank", [one.rank for one in ranked], "count")] if len(ranked) > 1 else []),
        Column(of, [one.name for one in ranked]),
        Column("Photos", [one.lookalikes.total for one in own], "count"),
        figures(_PEOPLE, people, digits=1, missing="no limit seen", help=_PEOPLE_HELP),
        figures("From", low, digits=1),
        figures("To", high, digits=1),
        figures("Look-alike pairs", (one.rate.value for one in own), "percent"),
    ]
    if any(one.real for one in own):
        columns.append(figures("× real", (one.times_real for one in own), digits=1))
    if size is None:
        columns.append(figures("Vendi", (one.vendi.score for one in own), digits=1))
    else:
        scores = (one.vendi.at_equal_size for one in own)
        columns.append(figures(f"Vendi at {size:,}", scores, digits=1))
        if any(one.series.distinct for one in ranked):
            counts = (one.distinct_at_equal_size for one in ranked)
            columns.append(figures(f"Distinct at {size:,}", counts, "count"))
    return Table(title, tuple(columns), _table_caption(ranked))


def _equal_size(ranked: Sequence[Standing]) -> int | None:
    return next((one.equal_size for one in ranked if one.equal_size), None)


def _table_caption(ranked: Sequence[Standing]) -> str:
    first = ranked[0].figures
    sentences = [f"At cosine {first.threshold:.4g}, with 95 % intervals."]
    reals = {
        one.real_faces.title if one.real_faces else "as typed, unchecked": one.real.value
        for one in (each.figures for each in ranked)
        if one.real
    }
    if reals:
        rates = listed([f"{rate_text(rate)} ({name})" for name, rate in reals.items()], MAX_NAMED)
        sentences.append(f"Deducted is how often different real people match: {rates}.")
    else:
        sentences.append("The matcher's false matches are unknown, and count as look-alikes.")
    if any(one.series.measured.angles.identities for one in ranked):
        sentences.append("With identities, only pairs of different ones count.")
    counted = [own for one in ranked for own in (one.figures.lookalikes, one.figures.real_faces)]
    if sizes := sorted({own.samples for own in counted if own and own.samples < own.total}):
        drawn = " or ".join(f"{size:,}" for size in sizes)
        sentences.append(f"In larger sets, pairs are counted among {drawn} random photos.")
    if ranked[0].series.measured.dimension > MAX_VENDI_SIDE:
        sentences.append(f"Vendi scores are of at most {MAX_VENDI_SIDE:,} random photos.")
    return " ".join(sentences)


def ranking_summary(ranked: Sequence[Standing], series: SetSeries) -> Summary:
    """The JSON of one set or group among those `ranked`."""
    found = next((one for one in ranked if one.series.population is series.population), None)
    if found is None:
        return dict.fromkeys(_KEYS)
    own = found.figures
    tied = [one for one in ranked if one is not found and not own.differs_from(one.figures)]
    values = (
        *(own.threshold, own.lookalikes.samples, own.lookalikes.matches[own.threshold]),
        *(own.rate.value, [own.rate.low, own.rate.high], own.real and own.real.value),
        *(own.times_real, own.effective_people, list(own.people_interval), own.vendi.score),
        *(found.rank, [one.name for one in tied]),
    )
    return dict(zip(_KEYS, values, strict=True))


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    # The section is there from the first partial result on, since the window stays on its tab.
    for one in sets:
        if (found := one.population.find(SetLookalikes)) is None:
            yield Section(DIVERSITY, notes=(Note(f"{one.name} is yet to be counted."),))
        elif not found.rates:
            text = f"{one.name} has one identity, so no pair of different ones can be counted."
            yield Section(DIVERSITY, notes=(Note(text),))
    for ending, lot in by_matcher(sets):
        if not (ranked := standings(result, lot)):
            continue
        charts = [*_series_charts(result, ranked, ending)]
        if len(ranked) > 1 and not charts:
            charts.append(ranking_chart(f"{_PEOPLE}{ending}", ranked))
        if len(charts) + result.settings.counts_distinct < 2 and len(ranked) <= HUES:
            charts.append(_crowding_chart(f"Look-alikes of each face{ending}", ranked))
        yield Section(
            DIVERSITY, tuple(charts), (ranking_table(f"Diversity{ending}", "Set", ranked),)
        )


def _crowding_chart(title: str, ranked: Sequence[Standing]) -> Chart:
    first = ranked[0].figures
    layers: list[Layer] = [
        one.series.line(CROWDING_SHARES, one.figures.lookalikes.crowding[first.threshold])
        for one in ranked
    ]
    if real := first.real_faces:
        shares, label = real.crowding[first.threshold], f"{real.title} (real)"
        layers.append(Line(CROWDING_SHARES, shares, label=label, colour="reference"))
    x, y = Axis("Faces, most crowded first", percent=True), Axis("Others matched", percent=True)
    return Chart(title, x, y, tuple(layers), "A steep start means a few faces that recur often.")


def _series_charts(
    result: CapacityResult, ranked: Sequence[Standing], ending: str
) -> Iterator[Chart]:
    """Each figure against the number in the sets' names, if they form a series."""
    if result.series is None:
        return
    label, size = result.series.label, _equal_size(ranked)
    ordered = sorted(ranked, key=lambda one: result.series_value(one.series.measured))
    x = np.array([result.series_value(one.series.measured) for one in ordered])
    names = tuple(one.name for one in ordered)

    def chart(y: Axis, values: Doubles, caption: str, *limits: Doubles) -> Chart:
        low, high = limits or (None, None)
        layers = Line(x, values), Points(x, values, names, y_low=low, y_high=high)
        return Chart(f"{y.label} against {label}{ending}", Axis(label), y, layers, caption)

    def each(figure: Callable[[Standing], float]) -> Doubles:
        return np.array([*map(figure, ordered)])

    people, *limits = _people_and_limits(ordered)
    whiskers = f"At {ranked[0].read_at}. Whiskers are 95 % intervals."
    if np.isfinite(people).any():
        yield chart(Axis(_PEOPLE, "log"), people, whiskers, *limits)
    if not np.isfinite(people).all():
        rates = np.array([astuple(one.figures.rate) for one in ordered]).T
        yield chart(Axis("Look-alike pairs", percent=True), rates[0], whiskers, *rates[1:])
    if size is not None:
        caption = f"Among {size:,} photos of each set."
        yield chart(Axis("Vendi score"), each(lambda one: one.figures.vendi.at_equal_size), caption)
        if any(one.series.distinct for one in ordered):
            counts = each(lambda one: one.distinct_at_equal_size)
            yield chart(Axis("Distinct faces"), counts, caption)


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Note]:
    everyone = [one for _, lot in by_matcher(sets) for one in standings(result, lot)]
    for text in dict.fromkeys(filter(None, map(_fmr_warning, everyone))):
        yield Note(text, warning=True)
    if any(one.figures.real is None for one in everyone):
        yield Note(
            "False matches are not deducted, so effective people are too low and stay below "
            "1 / FMR. Add real faces of 80 people or more to measure them."
        )
    elif result.real_title is None and (reference := next(_deducted_from(everyone), None)):
        yield Note(
            f"The false matches of {reference} are deducted. Other kinds of faces, such as "
            "children's, match more often, which lowers effective people. Add real faces like the "
            "generated ones to allow for that."
        )


def _deducted_from(everyone: Sequence[Standing]) -> Iterator[str]:
    """The real sets behind those that have a number of effective people."""
    for own in (one.figures for one in everyone):
        if own.real_faces and math.isfinite(own.effective_people):
            yield own.real_faces.title


def _fmr_warning(one: Standing) -> str | None:
    """Words on a threshold whose FMR is clearly not what it is meant to be."""
    estimate = one.series.estimate
    faces, matcher = estimate.strangers, estimate.matcher
    threshold = one.figures.threshold
    meant = matcher.fmr_at(threshold)
    if faces is None or meant is None or threshold not in faces.rates:
        return None
    rate = faces.rates[threshold]
    if (
        rate.low <= meant <= rate.high
        or 1 / _FMR_TOLERANCE <= meant / (rate.value or math.inf) <= _FMR_TOLERANCE
    ):
        return None
    said = (
        f"Cosine {threshold:.4g} is meant to give FMR {round_percent(meant)} ({matcher.name}), but "
        f"matches {rate_text(rate.value)} of the pairs of different people in {faces.title}."
    )
    if faces is one.figures.real_faces:
        return f"{said} Effective people allow for that; the bound and the distinct count do not."
    return f"{said} The threshold does not fit these features, or the identities are too alike."


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    cells = grid_series(result, set_series(result))
    lot = [cell for cell in cells if cell.estimate.matcher == one.estimate.matcher]
    return {
        **ranking_summary(standings(result, lot), one),
        "series_value": result.series and result.series_value(one.measured),
    }


def _method(result: CapacityResult) -> Iterator[str]:
    yield (
        "The look-alike rate p is the share of pairs at or above the threshold, exact repeats "
        "included, with a 95 % jackknife interval. Effective people are 1 / (p − f), where f is "
        "the rate among different real people, or 0 if that is unknown. Photos of a real set "
        "without identities are taken for different people. Two sets cannot be told apart if the "
        "95 % interval of their difference includes zero. The Vendi score is the exponential of "
        "the entropy of the eigenvalues of XᵀX / n."
    )


REPORT = PartReport(_sections, _summary, _notes, _method)
