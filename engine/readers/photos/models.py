"""The two models: chosen, loaded, checked and kept for the next photo."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from engine.core.arrays import Bytes, Floats
from engine.core.errors import InputError
from engine.core.paths import in_order
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.data.dataset import Extractor
from engine.data.photo_settings import ALIGNED, CONVENTIONS, DETECT, Convention, PhotoSettings
from engine.readers.photos.alignment import SIDE
from engine.readers.photos.conventions import presumed_convention
from engine.readers.photos.cropping import Crop, crop_face, read_aligned
from engine.readers.photos.detector import Detector, open_detector
from engine.readers.photos.face_pattern import FAIR_MATCH, SURE_MATCH
from engine.readers.photos.packs import sort_pack, the_one
from engine.readers.photos.recogniser import Recogniser, mean_cosine
from resources.default_models import SFACE, YUNET

Loaded = TypeVar("Loaded", bound=Recogniser | Detector)
_last: dict[object, tuple[Recogniser | Detector, list[tuple[int, ...]]]] = {}
_ALIGNMENT = "five points, ArcFace template"
# A face has a cosine of about 0.05 with itself upside down. Anything else has 0.4 to 1, since a
# recogniser sees nobody in it either way. The limit is higher for a crop that matches well.
_UPSIDE_DOWN_LIMIT, _LEEWAY = 0.35, 0.12


@dataclass(frozen=True)
class Models:
    """A recogniser, a detector unless photos are aligned crops, and the settings that name them."""

    settings: PhotoSettings  # with files for models, and never `auto` for the convention
    recogniser: Recogniser
    detector: Detector | None

    @property
    def convention(self) -> Convention:
        return CONVENTIONS[self.settings.convention]

    @property
    def extractor(self) -> Extractor:
        """What identifies these embeddings. Any detector, or none, gives the same kind of crop."""
        way = self.convention
        recipe = (self.recogniser.digest, _ALIGNMENT, way.channels, way.offset, way.scale)
        fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()
        name = f"{self.recogniser.name} ({way.title} input, {fingerprint[:8]})"
        return Extractor(name, fingerprint)

    def using(self, **settings: Any) -> Self:
        return replace(self, settings=replace(self.settings, **settings))

    def convention_behind(self, fingerprints: Collection[str]) -> str | None:
        """The convention of the first of these fingerprints that is this recogniser's."""
        ours = {self.using(convention=key).extractor.fingerprint: key for key in CONVENTIONS}
        return next((ours[one] for one in fingerprints if one in ours), None)

    def crop(self, path: Path) -> Crop:
        """The aligned face of a photo, or what must pass `shows_face`. Raises `UnusablePhoto`."""
        if self.detector:
            return crop_face(path, self.detector, self.settings, self.recogniser.size)
        return read_aligned(path, self.recogniser.size)

    def shows_face(self, crop: Crop, embedding: Floats) -> bool:
        """Whether a crop is of an aligned face. About a doubtful one the recogniser is asked."""
        usual_size = crop.length % SIDE == 0 or crop.length == self.recogniser.size[1]
        if crop.match >= SURE_MATCH or (crop.match < FAIR_MATCH and not usual_size):
            return crop.match >= SURE_MATCH
        both_ways = np.vstack([embedding, self.embed([crop.pixels[::-1]])])
        return mean_cosine(both_ways) < max(_UPSIDE_DOWN_LIMIT, crop.match + _LEEWAY)

    def embed(self, crops: Sequence[Bytes]) -> Floats:
        return self.recogniser.embed(crops, self.convention)


def load_models(settings: PhotoSettings, progress: Progress) -> Models:
    """The models that the settings name, or else the default ones.

    What is left to `auto` is only presumed: `settle_reading` checks it against the photos.
    """

    def load() -> Models:
        named = _name_files(settings)
        recogniser = _kept(Recogniser, Path(named.recognizer or ""))
        return Models(
            replace(named, convention=presumed_convention(recogniser, settings.convention)),
            recogniser,
            _kept(open_detector, Path(named.detector)) if named.detector else None,
        )

    progress.report(0)
    return run_detached(load, progress)


def _name_files(settings: PhotoSettings) -> PhotoSettings:
    """The settings with a file for each model that may be used."""
    recogniser = settings.recognizer or SFACE.installed
    if not recogniser:
        raise InputError(
            "Photos need a face recogniser and, unless they are aligned crops, a detector. Name "
            "them with --recognizer and --detector, or fetch OpenCV's free pair as the manual's "
            f"page on photos says. They are at {SFACE.page} and {YUNET.page}.",
            "recognizer",
        )
    detector, alignment = settings.detector, settings.alignment
    if alignment == ALIGNED:
        detector = None
    elif detector:
        detector, alignment = _from_pack(detector, "detector"), DETECT
    elif Path(recogniser).is_dir() and _pack(Path(recogniser))["detector"]:
        detector = _from_pack(recogniser, "detector")
    else:
        detector = YUNET.installed
    if alignment == DETECT and not detector:
        raise InputError(
            f"Faces cannot be detected without a detector, such as {YUNET.page}.", "detector"
        )
    recogniser = _from_pack(recogniser, "recognizer")
    return replace(settings, recognizer=recogniser, detector=detector, alignment=alignment)


def _from_pack(chosen: str, field: str) -> str:
    path = Path(chosen)
    return the_one(path, _pack(path)[field], field) if path.is_dir() else chosen


def _pack(folder: Path) -> dict[str, list[Path]]:
    return _sorted_pack(folder, tuple(map(_version, in_order(folder.glob("*")))))


@lru_cache(2)
def _sorted_pack(folder: Path, _: object) -> dict[str, list[Path]]:
    return sort_pack(folder)


def _version(path: Path) -> tuple[int, ...]:
    """Changes when the file does, so that a replaced model is loaded anew."""
    if not path.exists():
        return ()
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _kept(open_model: Callable[[Path], Loaded], path: Path) -> Loaded:
    """The last model of this kind, unless it is another or one of its files has changed."""
    model, versions = _last.get(open_model, (None, []))
    if not model or model.files[0] != path or [*map(_version, model.files)] != versions:
        model = open_model(path)
        _last[open_model] = model, [*map(_version, model.files)]
    return cast(Loaded, model)
