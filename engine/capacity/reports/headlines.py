"""The answer in words: how diverse each set is and which is the most, beside the paper's bound."""

import math
from collections.abc import Iterator, Sequence

from engine.capacity.identities import Separation
from engine.capacity.reports.common import (
    MAX_NAMED,
    MAX_TILES,
    SetSeries,
    bound_text,
    by_matcher,
    point_text,
    rough,
)
from engine.capacity.reports.distinct import forecast_text
from engine.capacity.reports.diversity import (
    Standing,
    interval_text,
    people_text,
    standings,
    ties_text,
)
from engine.capacity.results import CapacityResult
from engine.core.wording import counted, listed, percent
from engine.documents.document import Headline

_MEANING = "So many people would match as often"


def headlines(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Headline, ...]:
    """For one set, a tile for each figure. For several, their ranking and a tile for each."""
    if len(sets) == 1:
        return tuple(_of_one_set(result, sets[0]))
    lots = [(ending, standings(result, lot)) for ending, lot in by_matcher(sets)]
    tiles: list[Headline] = []
    for ending, ranked in lots:
        if len(ranked) > 1:
            tiles.append(_verdict(f"Most diverse{ending}", ranked))
        ends = [*ranked[:1], *ranked[1:][-1:]] if len(lots) == 1 else ranked[:1]
        tiles += map(_set_tile, ranked if len(sets) < MAX_TILES else ends)
    return tuple(tiles or (_bound(one.name, one) for one in sets[:MAX_TILES]))


def findings(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[str]:
    """The sentences that open a report: each matcher's ranking, and what its figure means."""
    rankings = [ranked for _, lot in by_matcher(sets) if (ranked := standings(result, lot))]
    for ranked in rankings:
        figures = listed([*map(_figure, ranked)], MAX_NAMED)
        order = " from the most diverse down," * (len(ranked) > 1)
        yield f"At {ranked[0].read_at},{order} {figures}. {ties_text(ranked)}".strip()
    if rankings:
        yield "Effective people are how many equally likely people would match as often."
    if rankings and len(sets) == 1:
        bound = bound_text(sets[0].estimate.reading.log10_capacity)
        yield f"The upper bound from the angles between its faces is {bound} people."


def _figure(one: Standing) -> str:
    people = people_text(one, "effective people")
    verb = "has" if people.endswith("effective people") else "is"
    return f"{one.name} {verb} {people} ({interval_text(one)})"


def _of_one_set(result: CapacityResult, one: SetSeries) -> Iterator[Headline]:
    for standing in standings(result, [one]):
        own, pairs = standing.figures, "of pairs match"
        if people := one.measured.angles.identities:
            pairs = f"of pairs across {counted(len(people.names), 'identity', 'identities')} match"
        known = interval_text(standing)
        known = f"{_MEANING}: {known}" if known[0].isdigit() else known.capitalize()
        detail = f"{known}. At {standing.read_at}"
        yield Headline("Effective people", people_text(standing), detail)
        times = f", {_times_real(standing)}" if math.isfinite(own.times_real) else ""
        detail = f"{pairs}{times}. Vendi score {own.vendi.score:.1f}"
        yield Headline("Look-alikes", percent(own.rate.value), detail)
    if (apart := one.population.find(Separation)) and (count := one.distinct):
        detail = f"{count.growth.mean:,.0f} of the {count.growth.samples:,} photos are told apart"
        yield Headline(
            "Identities told apart", f"{apart.distinct:,} of {len(apart.nearest):,}", detail
        )
    elif count := one.distinct:
        value = f"{count.growth.mean:,.0f} of {count.growth.samples:,}"
        yield Headline("Faces told apart", value, forecast_text(count, result.settings))
    yield _bound("The paper's bound", one)


def _bound(label: str, one: SetSeries) -> Headline:
    reading = one.estimate.reading
    detail = f"people at {point_text(reading)}; ceiling {bound_text(reading.log10_ceiling)}"
    return Headline(label, f"at most {bound_text(reading.log10_capacity)}", detail)


def _verdict(label: str, ranked: Sequence[Standing]) -> Headline:
    first, *others = ranked
    clear = all(first.figures.differs_from(one.figures) for one in others)
    then = f"Ahead of {listed([one.name for one in others], MAX_NAMED)}." if clear else ""
    detail = " ".join(filter(None, [then, ties_text(ranked), f"At {first.read_at}."]))
    return Headline(label, first.name if clear else "No clear leader", detail)


def _set_tile(one: Standing) -> Headline:
    own, size = one.figures, one.equal_size
    times = (
        _times_real(one) if math.isfinite(own.times_real) else f"{percent(own.rate.value)} of pairs"
    )
    sentences = [interval_text(one).capitalize(), f"Look-alikes: {times}"]
    if size is not None:
        count = one.distinct_at_equal_size
        distinct = f"{count:,.0f} distinct, " if math.isfinite(count) else ""
        sentences.append(
            f"In {counted(size, 'photo')}: {distinct}Vendi {own.vendi.at_equal_size:.1f}"
        )
    sentences.append(f"Bound: at most {bound_text(one.series.estimate.reading.log10_capacity)}")
    label = f"{one.rank}. {one.name}"
    return Headline(label, people_text(one, "effective people"), ". ".join(sentences))


def _times_real(one: Standing) -> str:
    return f"{rough(one.figures.times_real)} × real people's rate"
