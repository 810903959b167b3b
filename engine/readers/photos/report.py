"""What became of a folder of photos, as a document and as JSON."""

from pathlib import Path

from engine.core import citations
from engine.core.serialisation import Summary
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.documents.document import Column, Document, Headline, Note, Section, Table

_METHOD = (
    "Faces were found with {}, in a reduced copy of the photo and then in an upright close view "
    "of the chosen face. A least-squares similarity mapped its five landmarks onto the ArcFace "
    "template, and the crop was sampled bilinearly."
)
_ALIGNED_METHOD = "The photos were taken to be crops that are aligned to the ArcFace template."


def present_embedding(dataset: Dataset, destination: Path) -> Document:
    """The document on photos that were embedded and saved at `destination`."""
    assert dataset.extractor is not None
    skipped = Table(
        "Skipped photos",
        (
            Column("File", [row.name for row in dataset.skipped]),
            Column("Reason", [row.reason for row in dataset.skipped]),
        ),
    )
    tables = (skipped, _several_faces(dataset))
    detector = dataset.detector
    return Document(
        f"Embeddings of {dataset.title}",
        (
            Headline("Embedded", counted(len(dataset), "photo"), f"saved in {destination}"),
            Headline("Skipped", f"{len(dataset.skipped):,}"),
            Headline("Identities", f"{dataset.people:,}"),
            Headline("Features", f"{dataset.dimension:,}", dataset.extractor.name),
        ),
        tuple(map(Note, dataset.notes)),
        tuple(Section(one.title, tables=(one,)) for one in tables if one.row_count),
        method=(
            _METHOD.format(detector) if detector else _ALIGNED_METHOD,
            f"The recogniser was {dataset.extractor.name}.",
        ),
        citations=(citations.DETECTORS[detector],) if detector else (),
    )


def _several_faces(dataset: Dataset) -> Table:
    names, folder = dataset.several_faces, dataset.photo_folder
    pictures = Column("Photo", [str(folder / name) if folder else None for name in names], "photo")
    return Table("Photos with several faces", (pictures, Column("File", [*names])))


def summarise_embedding(dataset: Dataset) -> Summary:
    """The JSON of `antipode embed`."""
    assert dataset.extractor is not None
    return {
        "embedded": len(dataset),
        "skipped": len(dataset.skipped),
        "identities": dataset.people,
        "dimension": dataset.dimension,
        "extractor": dataset.extractor.name,
        "fingerprint": dataset.extractor.fingerprint,
        "skipped_photos": [{"filename": row.name, "reason": row.reason} for row in dataset.skipped],
        "several_faces": dataset.several_faces,
        "notes": [*dataset.warnings, *dataset.notes],
    }
