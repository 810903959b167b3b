"""The user's two models, loaded, checked and kept for the next photo."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.data.dataset import Extractor
from engine.data.photo_settings import CONVENTIONS, MODEL_SOURCES, Convention, PhotoSettings
from engine.readers.photos.detector import Detector
from engine.readers.photos.recogniser import Recogniser, settle_convention

_ALIGNMENT = "five points, ArcFace template"


@dataclass(frozen=True)
class Models:
    """A recogniser with its input convention, and a detector unless photos are aligned crops."""

    recogniser: Recogniser
    convention: Convention
    detector: Detector | None

    @property
    def extractor(self) -> Extractor:
        """What identifies these embeddings. Any detector, or none, gives the same kind of crop."""
        way = self.convention
        recipe = (self.recogniser.digest, _ALIGNMENT, way.channels, way.offset, way.scale)
        fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()
        name = f"{self.recogniser.name} ({way.title} input, {fingerprint[:8]})"
        return Extractor(name, fingerprint)


def load_models(settings: PhotoSettings, progress: Progress) -> Models:
    """The models that the settings name. The last of each kind is kept until its file changes."""
    if not settings.recognizer:
        raise InputError(
            "Photos need a face recogniser and, unless they are aligned crops, a detector: name "
            "two ONNX files with --recognizer and --detector. OpenCV's are at "
            f"{MODEL_SOURCES['recognizer']} and {MODEL_SOURCES['detector']}.",
            "recognizer",
        )
    recogniser, detector = Path(settings.recognizer), settings.detector

    def load() -> Models:
        return Models(
            *_recogniser(recogniser, _version(recogniser), settings.convention),
            _detector(Path(detector), _version(Path(detector))) if detector else None,
        )

    progress.report(0)
    return run_detached(load, progress)


def _version(path: Path) -> tuple[int, ...]:
    """Changes when the file does, so that a replaced model is loaded anew."""
    if not path.exists():
        return ()
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(1)
def _recogniser(path: Path, _: tuple[int, ...], convention: str) -> tuple[Recogniser, Convention]:
    recogniser = Recogniser(path)
    return recogniser, CONVENTIONS[settle_convention(recogniser, convention)]


@lru_cache(1)
def _detector(path: Path, _: tuple[int, ...]) -> Detector:
    return Detector(path)
