"""Photos to embeddings on the worker pool. Pixels live only as long as their task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, legible, listed
from engine.core.workers import blocks, run_all
from engine.data.dataset import Dataset, assemble, require_within_limits
from engine.data.photo_settings import AUTO, IDENTITY, LARGEST, MODEL_SOURCES, PhotoSettings
from engine.readers.files import common_folder, joint_title
from engine.readers.photos.alignment import SIDE
from engine.readers.photos.cropping import NOT_A_CROP, crop_face, read_aligned
from engine.readers.photos.decoding import UnusablePhoto
from engine.readers.photos.folders import PhotoFolder, list_photos
from engine.readers.photos.models import Models, load_models
from engine.readers.photos.recogniser import mean_cosine

PEOPLE_NOTE = "Each sub-folder was taken to be one person."
_NAMED = 3
_MIN_COMPARED, _MAX_COMPARED = 10, 1000
_ALIKE = 0.9
_PHOTOS_PER_TASK = 4


def _with_notes(
    dataset: Dataset, folder: PhotoFolder, models: Models, settings: PhotoSettings
) -> Dataset:
    unclear = folder.depth and not (settings.folder_levels or dataset.identities_from_folders)
    warnings = (_all_alike(dataset), _unclear_levels(folder) if unclear else "")
    notes = (
        _convention(models) if settings.convention == AUTO else "",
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


def _convention(models: Models) -> str:
    way = models.convention
    return f"{models.recogniser.name} was given the {way.title} input convention: {way.meaning}."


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
    failures: dict[int, str]


def load_photos(
    path: Path, settings: PhotoSettings, progress: Progress = SILENT, others: Sequence[Path] = ()
) -> Dataset:
    """Embed a folder, or a photo and any `others`. One that gives no face is a skipped row."""
    if not path.exists():
        raise InputError(f"There is no photo or folder {path}.")
    # "." and ".." have no name to show; a linked photo keeps its own.
    path = path.resolve() if path.is_dir() else path.absolute()
    preparing, working = progress.split(1, 99)
    if path.is_dir():
        folder = list_photos(path, preparing.named("Listing photos"))
        levels = settings.folder_levels or folder.guess_levels()
    else:
        # Where loose photos happen to lie, such as Desktop and Downloads, names nobody.
        folder, levels = PhotoFolder(*common_folder([path, *others]), loose=True), ()
    identities, attributes = folder.labels(levels)
    models = load_models(settings, preparing.named("Loading the models"))
    rows = _embed(folder, models, settings, working.named("Reading photos"))
    names = [legible(name) for name in folder.names]
    dataset = assemble(
        joint_title([path, *others]),
        rows.embeddings,
        identities=identities,
        names=names,
        attributes=attributes,
        failures=rows.failures,
    )
    _require_detector_if_needed(dataset)
    dataset = replace(
        dataset,
        extractor=models.extractor,
        photo_folder=Path(legible(str(folder.path))),
        face_boxes=rows.boxes[dataset.input_rows],
        identities_from_folders=identities is not None and not settings.folder_levels,
        several_faces=tuple(names[row] for row in np.flatnonzero(rows.faces > 1)),
    )
    return _with_notes(dataset, folder, models, settings)


def _embed(
    folder: PhotoFolder, models: Models, settings: PhotoSettings, progress: Progress
) -> _Rows:
    count, dimension = len(folder.names), models.recogniser.dimension
    require_within_limits(folder.path.name, count, dimension)
    require_memory(folder.path.name, 4 * count * dimension)
    rows = _Rows(
        np.zeros((count, dimension), np.float32),
        np.zeros((count, 4), np.float32),
        np.zeros(count, np.int32),
        {},
    )
    detector = models.detector

    def fill(block: slice) -> None:
        crops = {}
        for row in range(block.start, block.stop):
            progress.check()
            path = folder.path / folder.names[row]
            try:
                crop = crop_face(path, detector, settings) if detector else read_aligned(path)
            except UnusablePhoto as problem:
                rows.failures[row] = str(problem)
            else:
                crops[row], rows.boxes[row], rows.faces[row] = crop.pixels, crop.box, crop.faces
        embeddings = models.recogniser.embed(list(crops.values()), models.convention)
        rows.embeddings[list(crops)] = embeddings

    batch = models.recogniser.batch
    run_all(fill, blocks(count, batch * math.ceil(_PHOTOS_PER_TASK / batch)), progress)
    return rows


def _require_detector_if_needed(dataset: Dataset) -> None:
    if not len(dataset) and any(row.reason == NOT_A_CROP for row in dataset.skipped):
        raise InputError(
            f"{dataset.title} needs a face detector, which only aligned {SIDE}×{SIDE} crops can do "
            "without. Choose one in the photo settings or with --detector, such as "
            f"{MODEL_SOURCES['detector']}.",
            "detector",
        )
