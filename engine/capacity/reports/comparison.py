"""Sets or groups side by side, with all their rows and at equal size."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from engine.capacity.reports.parts import CAPACITY_AXIS, CEILING, SetSeries, figures, point_text
from engine.core.arrays import Doubles
from engine.documents.charts import Axis, Bars, Chart, Layer, Rule
from engine.documents.document import Column

_MAX_BARS = 24
_ALL_ROWS, _EQUAL_ROWS = 0, 4  # two blues


def equal_size(series: Sequence[SetSeries]) -> int | None:
    """The size of the subsets, unless all have that many rows to begin with."""
    sizes = (one.population.equal_size.size for one in series if one.population.equal_size)
    size = next(sizes, None)
    return None if all(one.population.samples == size for one in series) else size


def bar_chart(title: str, series: Sequence[SetSeries]) -> Chart:
    """The series share a matcher."""
    shown = series[:_MAX_BARS]
    names = tuple(one.name for one in shown)
    capacities = np.array([one.estimate.reading.log10_capacity for one in shown])
    ceilings = np.array([one.estimate.reading.log10_ceiling for one in shown])
    layers: list[Layer] = [Bars(names, capacities, label="All rows", colour=_ALL_ROWS)]
    caption = f"At {point_text(shown[0].estimate.reading)}."
    lowest = float(np.nan_to_num(capacities).min())
    if size := equal_size(shown):
        low, median, high = equal_size_capacities(shown)
        layers.append(Bars(names, median, low, high, label=f"{size:,} rows", colour=_EQUAL_ROWS))
        lowest = float(np.nanmin([lowest, *low]))
        caption += " Whiskers span the repeated subsets."
    if (ceilings == ceilings[0]).all():
        layers.append(Rule("x", float(ceilings[0]), "dotted", label=CEILING, colour="reference"))
    else:
        layers.append(Bars(names, ceilings, label=CEILING, colour="reference"))
    if len(series) > len(shown):
        caption += f" These are the first {len(shown)}; the table has all."
    # A logarithmic axis has no zero, and starting at 1 would hide the differences.
    limits = max(0.0, (lowest - 0.5) // 1), max(1.0, float(np.nanmax([*ceilings, 0])) + 0.2)
    return Chart(title, replace(CAPACITY_AXIS, limits=limits), Axis(""), tuple(layers), caption)


def equal_size_columns(series: Sequence[SetSeries], missing: str) -> list[Column]:
    size = equal_size(series)
    if size is None:
        return []
    low, median, high = equal_size_capacities(series)
    return [
        figures(f"Capacity at {size:,} rows", median, "log10", missing=missing),
        figures("Lowest", low, "log10"),
        figures("Highest", high, "log10"),
    ]


def equal_size_capacities(series: Sequence[SetSeries]) -> Doubles:
    """Three rows: the lowest, the median and the highest."""
    estimates = (one.estimate for one in series)
    unknown = [math.nan] * 3
    return np.array(
        [one.log10_capacity(inter=one.equal_size_angles or unknown) for one in estimates]
    ).T
