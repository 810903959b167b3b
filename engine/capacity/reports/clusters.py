"""The largest clusters of look-alikes, as rows of faces."""

from collections.abc import Iterator, Sequence

from engine.capacity.clusters import Clusters
from engine.capacity.reports.common import PartReport, SetSeries
from engine.capacity.results import CapacityResult
from engine.core.serialisation import Summary
from engine.core.wording import percent
from engine.documents.document import Column, FaceSheet, Section, Table
from engine.documents.faces import face_sheets


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    searched = [(one.name, found) for one in sets if (found := one.population.find(Clusters))]
    rows = [(name, found, cluster) for name, found in searched for cluster in found.largest]
    if not rows:
        return
    columns = (
        Column("Set", [name for name, _, _ in rows]),
        Column("Centre", [cluster.centre for _, _, cluster in rows]),
        Column("Faces", [cluster.size for _, _, cluster in rows], "count"),
        Column("Share", [cluster.size / found.searched for _, found, cluster in rows], "percent"),
    )
    caption = "A cluster is one face and all that match it. No face is in two."
    sheets = tuple(sheet for name, found in searched for sheet in _sheets(name, found))
    yield Section("Faces", tables=(Table("Largest clusters", columns, caption),), faces=sheets)


def _sheets(name: str, found: Clusters) -> tuple[FaceSheet, ...]:
    kind = "identities" if found.of_identities else "faces"
    rows = (
        (f"{one.size:,} {kind} ({percent(one.size / found.searched)})", one.faces)
        for one in found.largest
    )
    caption = (
        f"Each matches its centre at cosine {found.threshold:.4g} or more. They are shown with "
        "that cosine, evenly from the closest to the least close."
    )
    if found.of_identities:
        caption += " Each identity stands in with its first photo."
    if found.searched < found.available:
        caption += f" A random {found.searched:,} of the {found.available:,} {kind} were searched."
    return face_sheets(f"Largest clusters of look-alikes: {name}", rows, caption)


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    found = one.population.find(Clusters)
    summary = found and {
        "threshold": found.threshold,
        "samples": found.searched,
        "largest": [{"centre": cluster.centre, "size": cluster.size} for cluster in found.largest],
    }
    return {"clusters": summary}


REPORT = PartReport(_sections, _summary)
