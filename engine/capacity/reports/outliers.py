"""The rows that set θ, and the capacity without them."""

from collections.abc import Iterator, Sequence

from engine.capacity.outliers import Outlier, Outliers
from engine.capacity.reports.common import (
    PartReport,
    SetSeries,
    angle_column,
    figures,
    first_few,
)
from engine.capacity.results import CapacityResult
from engine.core.serialisation import Summary
from engine.core.wording import counted, magnitude, percent
from engine.documents.document import Column, Note, Section, Table
from engine.documents.faces import face_sheets

_TELLING_DROP = 0.03  # radians; ordinary sets of a few hundred rows lose half of this


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    rows = [(one, outlier) for one in sets for outlier in _outliers(one)]
    if not rows:
        return
    without = [outlier.without.inter_angle(result.settings.quantile) for _, outlier in rows]
    pairs = list(zip((one.estimate for one, _ in rows), without, strict=True))
    columns = (
        Column("Set", [one.name for one, _ in rows]),
        Column("Photo", [outlier.name for _, outlier in rows]),
        Column("Farthest for", [outlier.share for _, outlier in rows], "percent"),
        angle_column("θ without", without),
        figures("Change (rad)", (angle - one.inter_angle for one, angle in pairs)),
        figures(
            "Capacity without",
            (float(one.log10_capacity(inter=angle)) for one, angle in pairs),
            "log10",
        ),
        figures("Ceiling", (one.reading.log10_ceiling for one, _ in pairs), "log10"),
    )
    caption = "“Without” leaves out that photo and those listed before it in its set."
    note = Note(
        "θ rests on each photo's farthest partner. If one photo, such as a failed image, is the "
        "farthest for many, it sets the result alone."
    )
    table = Table("Photos that are the farthest for most others", columns, caption)
    faces = ((one.name, [outlier.face for outlier in _outliers(one)]) for one in sets)
    sheets = face_sheets("Faces that are farthest from most others", faces)
    yield Section("Outliers", tables=(table,), notes=(note,), faces=sheets)


def _warning(one: SetSeries, quantile: float) -> Note | None:
    """A warning about the fewest rows whose removal narrows θ markedly."""
    outliers = _outliers(one)
    for count, outlier in enumerate(outliers, 1):
        angle = outlier.without.inter_angle(quantile)
        if one.estimate.inter_angle - angle > _TELLING_DROP:
            share = percent(sum(other.share for other in outliers[:count]))
            capacity = magnitude(float(one.estimate.log10_capacity(inter=angle)))
            return Note(
                f"In {one.name}, {share} of the photos are farthest from the same "
                f"{counted(count, 'photo')} (see Outliers). "
                f"The rest give θ = {angle:.4f} and a capacity of {capacity}.",
                warning=True,
            )
    return None


def _outliers(one: SetSeries) -> tuple[Outlier, ...]:
    found = one.population.find(Outliers)
    return found.rows if found else ()


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> list[Note]:
    return first_few([_warning(one, result.settings.quantile) for one in sets], "Outliers")


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    return {
        "outliers": [
            {
                "row": outlier.name,
                "share": outlier.share,
                "inter_angle_without": outlier.without.inter_angle(result.settings.quantile),
            }
            for outlier in _outliers(one)
        ]
    }


REPORT = PartReport(_sections, _summary, _notes)
