"""The labelled identities of a conditional generator: how wide each is, and how many differ."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.capacity.angles import Identities
from engine.capacity.identities import Separation
from engine.capacity.reports.common import (
    MAX_CHARTED,
    PartReport,
    SetSeries,
    angle_column,
    even_edges,
    figures,
    shares_histogram,
    threshold_chart,
    threshold_range,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.core.serialisation import Summary
from engine.documents.charts import Axis, Band, Chart, Layer, Rule
from engine.documents.document import Column, Section, Table

_MAX_LISTED = 20_000  # all tables together, so that a slider stays quick


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    labelled = [(one, people) for one in sets if (people := one.measured.angles.identities)]
    if not labelled:
        return
    charts, tables = [], [_summary_table(labelled)]
    for one, people in labelled[:MAX_CHARTED]:
        charts += [_band_chart(one, people), _consistency_chart(one, people)]
        tables.append(_identity_table(one, people, _MAX_LISTED // len(labelled)))
    yield Section("Identities", tuple(charts), tuple(tables), uncharted_notes(len(labelled)))


def _band_chart(one: SetSeries, people: Identities) -> Chart:
    x = threshold_range(one.estimate)
    low, high = (
        one.estimate.log10_capacity(intra=angle, threshold=x)
        for angle in (people.measured.max(), people.measured.min())
    )
    band = Band(x, low, high, label="Widest to narrowest identity", colour=one.colour)
    caption = "The band's edges take φ from one identity alone, whose own ceiling is not drawn."
    return threshold_chart(f"Range of capacity: {one.name}", [one], [band], caption)


def _consistency_chart(one: SetSeries, people: Identities) -> Chart:
    within = np.sort(people.mean_cosines[people.samples > 1])
    samples = {"Mean within an identity": (within, "genuine")}
    separation = one.population.find(Separation)
    if separation and len(people.names) > 1:
        samples["To the nearest other identity"] = (np.sort(separation.cosines), "impostor")
    edges = even_edges(*(values for values, _ in samples.values()))
    layers: list[Layer] = [
        shares_histogram(values, edges, label, colour)
        for label, (values, colour) in samples.items()
    ]
    layers.append(Rule("x", one.estimate.threshold, label="Threshold", colour="ink"))
    y = Axis("Share of identities", percent=True)
    return Chart(f"Consistency: {one.name}", Axis("Cosine"), y, tuple(layers))


def _summary_table(labelled: Sequence[tuple[SetSeries, Identities]]) -> Table:
    everyone = [people for _, people in labelled]
    consistent = [
        float(np.mean(np.cos(2 * people.measured) >= one.estimate.threshold))
        for one, people in labelled
    ]
    columns = [
        Column("Set", [one.name for one, _ in labelled]),
        Column("Identities", [len(people.names) for people in everyone], "count"),
        Column("With two photos", [len(people.measured) for people in everyone], "count"),
        Column("Consistent", [*consistent], "percent"),
        angle_column("Narrowest", (people.measured.min() for people in everyone)),
        angle_column("Median", (people.intra_angle for people in everyone)),
        angle_column("Widest", (people.measured.max() for people in everyone)),
    ]
    caption = "An identity is consistent if all its photos match each other at the threshold."
    separations = [one.population.find(Separation) for one, _ in labelled]
    if counted_at := dict.fromkeys(f"{one.threshold:.4g}" for one in separations if one):
        columns.insert(
            2, Column("Distinct", [one.distinct if one else None for one in separations], "count")
        )
        caption += (
            " Two are distinct if the mean cosine between their photos is below "
            f"{' or '.join(counted_at)}."
        )
    return Table("Labelled identities", tuple(columns), caption)


def _identity_table(one: SetSeries, people: Identities, limit: int) -> Table:
    order = np.argsort(-people.half_angles, kind="stable")[:limit]
    columns = [
        Column("Identity", [people.names[person] for person in order.tolist()]),
        Column("Photos", people.samples[order].tolist(), "count"),
        angle_column("Half its widest angle", people.half_angles[order].tolist()),
        figures("Mean cosine", people.mean_cosines[order].tolist()),
    ]
    if separation := one.population.find(Separation):
        columns += _neighbour_columns(people, separation, order.tolist())
    caption = "Widest first." if len(order) == len(people.names) else f"The {limit:,} widest."
    return Table(f"Identities of {one.name}", tuple(columns), caption)


def _neighbour_columns(people: Identities, apart: Separation, order: list[int]) -> list[Column]:
    names = [*people.names, None]
    return [
        Column("Nearest other", [names[other] for other in apart.nearest[order].tolist()]),
        figures("Cosine to it", apart.cosines[order].tolist()),
    ]


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    people, separation = one.measured.angles.identities, one.population.find(Separation)
    if people is None:
        return {"identities": None}
    each = zip(people.samples.tolist(), people.half_angles, people.mean_cosines, strict=True)
    summary = {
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
    return {"identities": summary}


REPORT = PartReport(_sections, _summary)
