"""A capacity from typed angles, as a document."""

import math

from engine.capacity.estimates import Estimate
from engine.capacity.geometry import half_angle
from engine.capacity.reports.angles import wedge_chart
from engine.capacity.reports.curves import (
    PUBLISHED_NOTE,
    capacity_columns,
    threshold_chart,
    threshold_columns,
)
from engine.capacity.reports.document import FORMULA
from engine.capacity.reports.headlines import ceiling_headline
from engine.capacity.reports.parts import EstimateSeries, figures, point_text
from engine.core.wording import magnitude
from engine.documents import citations
from engine.documents.document import Column, Document, Headline, Section, Table

_MAX_DIGITS = 10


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
