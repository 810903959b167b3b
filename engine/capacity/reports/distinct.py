"""The faces that were seen to be different: a lower bound beside the upper one."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.capacity.distinct import RealCount
from engine.capacity.reports.common import (
    PartReport,
    SetSeries,
    by_matcher,
    distinct_column,
    figures,
)
from engine.capacity.results import CapacityResult, Distinct
from engine.core.arrays import Doubles
from engine.core.serialisation import Summary
from engine.documents.charts import Axis, Chart, Layer, Line
from engine.documents.document import Column, Note, Section, Table

_EXPLANATION = (
    "Rows are taken in order, and each is kept if it matches none kept so far. A curve that "
    "flattens means that new rows repeat faces. Different real people also match at any FMR"
)


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    counted = [one for one in sets if one.measured.distinct]
    if not counted:
        return
    charts = tuple(
        _growth_chart(f"Distinct faces against rows{ending}", lot, result.real_title)
        for ending, lot in by_matcher(counted)
    )
    ending = "." if result.real_title else ", so add a real set to see what can be reached."
    yield Section("Distinct", charts, (_table(counted, result),), (Note(_EXPLANATION + ending),))


def _beside_real(own: Distinct, real: Distinct) -> tuple[int, int, int]:
    """The size at which the two compare, and the set's and the real set's count at that size."""
    return real.samples, int(own.among_first(real.samples)), real.count


def _counts(sets: Sequence[SetSeries]) -> list[Distinct]:
    return [one.measured.distinct for one in sets if one.measured.distinct]


def _growth(count: Distinct) -> tuple[Doubles, Doubles]:
    rows = np.unique(np.geomspace(1, count.samples, 200).round().astype(np.int64))
    return rows.astype(float), count.among_first(rows).astype(float)


def _growth_chart(title: str, sets: Sequence[SetSeries], real_title: str | None) -> Chart:
    counts = _counts(sets)
    layers: list[Layer] = [one.line(*_growth(own)) for one, own in zip(sets, counts, strict=True)]
    if reals := [real for real in map(_real_count, sets) if real]:
        longest = max(reals, key=lambda count: count.samples)
        layers.append(Line(*_growth(longest), label=f"{real_title} (real)", colour="reference"))
    every = np.array([1.0, max(count.samples for count in counts)])
    layers.append(Line(every, every, "dotted", label="Every row distinct", colour="ink"))
    caption = f"Counted at cosine {counts[0].threshold:.4g}."
    return Chart(title, Axis("Rows", "log"), Axis("Distinct faces", "log"), tuple(layers), caption)


def _table(sets: Sequence[SetSeries], result: CapacityResult) -> Table:
    counts = _counts(sets)
    bounds = [one.estimate.point_at(own.threshold) for one, own in zip(sets, counts, strict=True)]
    columns = [
        Column("Set", [one.name for one in sets]),
        Column("Rows", [count.samples for count in counts], "count"),
        figures("Cosine", (count.threshold for count in counts)),
        distinct_column(counts),
        figures("Capacity", (point.log10_capacity for point in bounds), "log10"),
        figures("Ceiling", (point.log10_ceiling for point in bounds), "log10"),
    ]
    reals = [_real_count(one) for one in sets]
    if not any(reals):
        return Table("Distinct faces", tuple(columns))
    compared = [
        _beside_real(own, real) if real else None for own, real in zip(counts, reals, strict=True)
    ]
    for place, title in enumerate(("Equal size", "Distinct at that size", "Real set at that size")):
        columns.append(Column(title, [one[place] if one else None for one in compared], "count"))
    caption = f"The real rows are drawn at random from {result.real_title}."
    return Table("Distinct faces", tuple(columns), caption)


def _real_count(one: SetSeries) -> Distinct | None:
    found = one.population.find(RealCount)
    return found.distinct if found else None


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    own, real = one.population.distinct_for(one.estimate.matcher), _real_count(one)
    if own is None or real is None or own.threshold != real.threshold:
        return {"real": None}
    keys = ("samples", "distinct", "real_distinct")
    return {"real": dict(zip(keys, _beside_real(own, real), strict=True))}


def _method(result: CapacityResult) -> Iterator[str]:
    if result.settings.distinct:
        yield (
            "The distinct count takes the rows in order, and keeps each whose cosine to all kept "
            "rows is below the strictest threshold. It is a lower bound."
        )


REPORT = PartReport(_sections, _summary, method=_method, citations=("Kim et al.: DCFace. 2023.",))
