"""The quick look at a sample of photos that settles how all of them are read, or asks."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all
from engine.data.photo_settings import ALIGNED, AUTO, DETECT, PhotoSettings
from engine.data.source import Source
from engine.readers.photos.alignment import SIDE
from engine.readers.photos.conventions import MAX_FACES, known_convention, try_conventions
from engine.readers.photos.cropping import NOT_A_CROP, Crop, read_aligned
from engine.readers.photos.decoding import UnusablePhoto
from engine.readers.photos.face_pattern import CLEAR_MATCH, FAINT_MATCH, FAIR_MATCH
from engine.readers.photos.folders import PhotoFolder, gather_photos
from engine.readers.photos.models import Models, load_models
from resources.default_models import YUNET

_MAX_OPENED = 8 * MAX_FACES
_FEW = 5


@dataclass(frozen=True)
class PhotoReading:
    """How photos are to be read, with nothing left to `auto`, and how that was found."""

    models: Models
    notes: tuple[str, ...]


def check_photos(source: Source, progress: Progress) -> PhotoReading:
    """Raise now, from a sample, whatever reading all of a source's photos would ask."""
    assert source.path is not None
    listing, checking = progress.split(1, 4)
    folder = gather_photos(source.path, source.others, listing)
    return settle_reading(folder, source.photos or PhotoSettings(), source.like, checking)


def settle_reading(
    folder: PhotoFolder, settings: PhotoSettings, like: Collection[str], progress: Progress
) -> PhotoReading:
    """Load the models, and find the alignment and the convention unless the settings give them.

    Args:
        folder: The photos. The same ones always give the same sample.
        settings: What the user chose.
        like: As `Source.like`.
        progress: Gets the share that is done, and can cancel.

    Raises:
        InputError: A model does not work, or the photos leave a question open. Its `field` is the
            setting that answers it.
    """
    loading, aligning, trying = progress.named("Checking the photos").split(1, 1, 4)
    models = load_models(settings, loading.named("Loading the models"))
    count = len(folder.names)
    drawn = np.random.default_rng(0).choice(count, min(count, _MAX_OPENED), replace=False)
    sample = [folder.path / folder.names[row] for row in drawn]
    notes, reason = [], ""
    if settings.convention == AUTO:
        models, reason = _with_known_convention(models, like)
    if models.settings.alignment == AUTO:
        models = _with_alignment(models, sample, aligning)
        if models.detector is None:
            notes.append("The photos look like aligned crops, so no detector was used.")
    if settings.convention == AUTO:
        if not reason:
            models, reason = _with_tried_convention(models, sample, trying)
        given = f"{models.convention.meaning} ({models.settings.convention})"
        notes.append(f"{models.recogniser.name} was given {given}, {reason}.")
    return PhotoReading(models, tuple(notes))


def _look_aligned(models: Models, sample: list[Path], progress: Progress) -> bool:
    def as_crop(path: Path) -> Crop:
        try:
            return read_aligned(path, models.recogniser.size)
        except UnusablePhoto as problem:
            if str(problem) != NOT_A_CROP:
                raise
            return Crop(np.empty(0, np.uint8), match=0)

    crops = _first_crops(as_crop, sample, progress)
    if not crops:
        return True  # none can be read, and each will say why
    match = float(np.median([crop.match for crop in crops]))
    if len(crops) >= _FEW or any(crop.length != SIDE for crop in crops) or models.detector:
        return match >= CLEAR_MATCH
    # A few faces may all match poorly, and a photo of just this size is rarely anything else.
    faces = sum(models.shows_face(crop, models.embed([crop.pixels])) for crop in crops)
    return match >= FAIR_MATCH and 2 * faces > len(crops)


def _with_alignment(models: Models, sample: list[Path], progress: Progress) -> Models:
    if _look_aligned(models, sample, progress):
        return replace(models.using(alignment=ALIGNED, detector=None), detector=None)
    if models.detector:
        return models.using(alignment=DETECT)
    raise InputError(
        f"{'This photo needs' if len(sample) == 1 else 'These photos need'} a face detector: only "
        "upright faces that are cropped to the ArcFace template can do without, and "
        f"{'it does' if len(sample) == 1 else 'they do'} not look so. Choose one in the photo "
        f"settings or with --detector, such as {YUNET.page}. For crops that are aligned after "
        f"all, say so there or with --alignment {ALIGNED}.",
        "detector",
    )


def _with_known_convention(models: Models, like: Collection[str]) -> tuple[Models, str]:
    """With the convention that needs no trial and the reason for it, or else with no reason."""
    if key := models.convention_behind(like):
        return models.using(convention=key), "as for the embeddings that these are compared with"
    return models, "as its makers do" if known_convention(models.recogniser) else ""


def _with_tried_convention(
    models: Models, sample: list[Path], progress: Progress
) -> tuple[Models, str]:
    cropping, trying = progress.split(1, 3)
    crops = _first_crops(models.crop, sample, cropping)
    faces = [crop.pixels for crop in crops if crop.match > FAINT_MATCH]
    if not faces:
        return models, "as is usual; there was no face to try it on"
    key = try_conventions(models.recogniser, models.settings.convention, faces, trying)
    return models.using(convention=key), "which did best in a trial on these faces"


def _first_crops(crop: Callable[[Path], Crop], paths: list[Path], progress: Progress) -> list[Crop]:
    """The crops of the first `MAX_FACES` photos that give one."""

    def attempt(path: Path) -> Crop | None:
        with suppress(UnusablePhoto):
            return crop(path)
        return None

    crops: list[Crop] = []
    lots = blocks(len(paths), MAX_FACES)
    for lot, share in zip(lots, progress.split(*[1] * len(lots)), strict=True):
        crops += filter(None, run_all(attempt, paths[lot], share))
        if len(crops) >= MAX_FACES:
            break
    return crops[:MAX_FACES]
