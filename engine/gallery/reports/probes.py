"""What verifications and searches show alike: the probes, and faces where they are at hand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from engine.data.dataset import Dataset
from engine.documents.document import Column, Photo, Table
from engine.gallery.rows import own_names

if TYPE_CHECKING:
    from engine.gallery.matching import Probe

Portraits: TypeAlias = Mapping[str, str | None]
"""A photo's path by name. A gallery has no pictures, so they come from open datasets."""


def find_portraits(datasets: Iterable[Dataset]) -> Portraits:
    """The first photo of each name."""
    portraits: dict[str, str | None] = {}
    for dataset in datasets:
        for row, name in enumerate(own_names(dataset) if dataset.photo_folder else ()):
            if name and name not in portraits:
                portraits[name] = dataset.photo(row)
    return portraits


def probe_name(probe: Probe) -> str:
    return probe.name or f"row {probe.row + 1}"


def probe_photos(probe: Probe, name: str | None, portraits: Portraits) -> tuple[Photo, ...]:
    """The probe with its detected box, beside another photo of the enrolled person `name`."""
    photos = [Photo(probe.photo, "Probe", probe.box)] if probe.photo else []
    if name and (portrait := portraits.get(name)) and portrait != probe.photo:
        photos.append(Photo(portrait, name))
    return tuple(photos)


def probe_columns(probes: Sequence[Probe]) -> list[Column]:
    return [
        Column("Row", [probe.row + 1 for probe in probes], "count"),
        Column("Probe", [probe.photo for probe in probes], "photo"),
        Column("File", [probe.name for probe in probes]),
    ]


def filled(columns: Iterable[Column]) -> tuple[Column, ...]:
    """Without the columns that have nothing to show."""
    return tuple(one for one in columns if any(cell is not None for cell in one.cells))


def rows_table(data: Dataset) -> Table:
    """The usable rows of a dataset, to choose from."""
    columns = (
        Column("Row", (data.input_rows + 1).tolist(), "count"),
        Column("Photo", [*map(data.photo, range(len(data) if data.photo_folder else 0))], "photo"),
        Column("Identity", [*data.identities.texts()] if data.identities else []),
        Column("File", [*(data.names or ())]),
    )
    return Table(data.title, filled(columns))
