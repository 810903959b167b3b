"""Photos to embeddings on the worker pool. Pixels live only as long as their task."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.files import protect_inputs
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, legible, listed
from engine.core.workers import blocks, run_all
from engine.data.dataset import Dataset, assemble, require_within_limits
from engine.data.photo_settings import AUTO, IDENTITY, LARGEST, PhotoSettings
from engine.data.source import Source
from engine.readers.files import joint_title
from engine.readers.photos.checking import PhotoReading, settle_reading
from engine.readers.photos.cropping import NOT_A_CROP
from engine.readers.photos.decoding import UnusablePhoto
from engine.readers.photos.folders import PhotoFolder, gather_photos
from engine.readers.photos.models import Models
from engine.readers.photos.recogniser import mean_cosine

PEOPLE_NOTE = "Each sub-folder was taken to be one person."
_NAMED = 3
_MIN_COMPARED, _MAX_COMPARED = 10, 1000
_ALIKE = 0.9
_PHOTOS_PER_TASK = 4


def _with_notes(
    dataset: Dataset, folder: PhotoFolder, reading: PhotoReading, turned: int
) -> Dataset:
    settings = reading.models.settings
    unclear = folder.depth and not (settings.folder_levels or dataset.identities_from_folders)
    warnings = (_all_alike(dataset), _unclear_levels(folder) if unclear else "")
    notes = (
        *reading.notes,
        f"Turned {counted(turned, 'photo')} upright." if turned else "",
        PEOPLE_NOTE if dataset.identities_from_folders else "",
        _several_faces(dataset, settings),
        f"Passed over {counted(folder.other_files, 'other file')}." if folder.other_files else "",
    )
    return replace(
        dataset, notes=tuple(filter(None, notes)), warnings=tuple(filter(None, warnings))
    )


def _all_alike(dataset: Dataset) -> str:
    if len(dataset) < _MIN_COMPARED or dataset.people == 1:
        return ""
    cosine = mean_cosine(dataset.embeddings[:: 1 + len(dataset) // _MAX_COMPARED])
    if cosine < _ALIKE:
        return ""
    return (
        f"All these faces look alike to the recogniser (mean cosine {cosine:.3f}). Unless they "
        "show one person, the model or its input convention is wrong."
    )


def _unclear_levels(folder: PhotoFolder) -> str:
    return (
        f"The photos lie {counted(folder.depth, 'folder')} deep, but it is unclear which level "
        "names the people, and none was taken. Read them again and say what each level means "
        f"(such as --folder-levels {'gender,identity' if folder.depth > 1 else IDENTITY})."
    )


def _several_faces(dataset: Dataset, settings: PhotoSettings) -> str:
    names = dataset.several_faces
    if not names:
        return ""
    taken = "largest" if settings.several_faces == LARGEST else "one nearest the centre"
    return (
        f"In {counted(len(names), 'photo')} with several faces, the {taken} was taken: "
        f"{listed(names, _NAMED)}."
    )


@dataclass(frozen=True)
class _Rows:
    """One entry per photo. Each task fills its own."""

    embeddings: Floats
    boxes: Floats
    faces: Integers
    turns: Integers
    failures: dict[int, str]


def load_photos(
    path: Path,
    settings: PhotoSettings,
    progress: Progress = SILENT,
    others: Sequence[Path] = (),
    like: Collection[str] = (),
) -> Dataset:
    """Embed a folder, or a photo and any `others`. One that gives no face is a skipped row.

    The dataset's `source` has the settings as they were settled. `like` is as `Source.like`.
    """
    listing, checking, working = progress.split(1, 4, 95)
    folder = gather_photos(path, others, listing)
    levels = () if folder.loose else settings.folder_levels or folder.guess_levels()
    identities, attributes = folder.labels(levels)
    reading = settle_reading(folder, settings, like, checking)
    models = reading.models
    protect_inputs([*models.recogniser.files, *(models.detector.files if models.detector else ())])
    rows = _embed(folder, models, working.named("Reading photos"))
    names = [legible(name) for name in folder.names]
    dataset = assemble(
        joint_title([path, *others] if folder.loose else [folder.path]),
        rows.embeddings,
        identities=identities,
        names=names,
        attributes=attributes,
        failures=rows.failures,
    )
    dataset = replace(
        dataset,
        extractor=models.extractor,
        source=Source(path, photos=models.settings, others=tuple(others)),
        detector=models.detector.name if models.detector else "",
        convention_found=settings.convention == AUTO,
        photo_folder=Path(legible(str(folder.path))),
        face_boxes=rows.boxes[dataset.input_rows],
        identities_from_folders=identities is not None and not settings.folder_levels,
        several_faces=tuple(names[row] for row in np.flatnonzero(rows.faces > 1)),
    )
    return _with_notes(dataset, folder, reading, int(np.count_nonzero(rows.turns)))


def _embed(folder: PhotoFolder, models: Models, progress: Progress) -> _Rows:
    count, dimension = len(folder.names), models.recogniser.dimension
    require_within_limits(folder.path.name, count, dimension)
    require_memory(folder.path.name, 4 * count * dimension)
    rows = _Rows(
        np.zeros((count, dimension), np.float32),
        np.zeros((count, 4), np.float32),
        np.zeros(count, np.int32),
        np.zeros(count, np.int32),
        {},
    )

    def fill(block: slice) -> None:
        crops = {}
        for row in range(block.start, block.stop):
            progress.check()
            try:
                crops[row] = models.crop(folder.path / folder.names[row])
            except UnusablePhoto as problem:
                rows.failures[row] = str(problem)
        embeddings = models.embed([crop.pixels for crop in crops.values()])
        for (row, crop), embedding in zip(crops.items(), embeddings, strict=True):
            if models.shows_face(crop, embedding):
                rows.embeddings[row], rows.boxes[row] = embedding, crop.box
                rows.faces[row], rows.turns[row] = crop.faces, crop.turns
            else:
                rows.failures[row] = NOT_A_CROP

    batch = models.recogniser.batch
    run_all(fill, blocks(count, batch * math.ceil(_PHOTOS_PER_TASK / batch)), progress)
    return rows
