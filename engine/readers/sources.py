"""From a path to the datasets that it stands for, and to their files. Light to import."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from engine.core.paths import in_order
from engine.data.photo_settings import PhotoSettings
from engine.data.source import Source
from engine.readers.files import holds_photos, is_photo, npy_files, walk_files
from engine.readers.formats.registry import NPY, PICKLE, PYTORCH, TEXT, looks_like_model, suffixes
from engine.readers.vocabulary import (
    ATTRIBUTE_NAMES,
    FEATURE_NAMES,
    FILE_NAMES,
    IDENTITY_NAMES,
    meaning,
    named_like,
    named_like_labels,
    other_words,
    part_of,
)

EXTRACTOR_FOLDERS = {"arcface": "ArcFace", "adaface": "AdaFace"}
_REMARKS = re.compile(r"(?i)read_?me|licen[cs]e|notes?\b|log\b|config|args\b|requirements")
_PATH_LISTS = set(FILE_NAMES) - {"image", "img", "photo", "bild"}  # images.npy holds pixels
_MAX_BUNDLED_FILES = 64


def expand_sources(path: Path) -> list[Source]:
    """One source for the path, unless it is a folder of files that are each a dataset.

    Those are a `features`, `arcface` or `adaface` folder of pickles, a folder of features files
    with their labels files, and a folder of files such as .npz with neither photos nor .npy.
    """
    if not path.is_dir():
        return [Source(path)]
    folders = (path, *in_order(entry for entry in path.iterdir() if entry.is_dir()))
    by_extractor = [
        Source(file)
        for folder in folders
        if folder.resolve().name.lower() in EXTRACTOR_FOLDERS
        for file in _files_in(folder, PICKLE.suffixes)
    ]
    found = (find(path) for find in (_bundles, _lone_array, _parts, _whole_datasets))
    return by_extractor or next(filter(None, found), [Source(path)])


def labels_for(data: Path, candidates: Sequence[Path]) -> tuple[Path, ...]:
    """The labels files named like the data: train_ids.npy for train_features.npy."""
    return tuple(file for file in candidates if other_words(file.stem) == other_words(data.stem))


def reads_photos(path: Path, settings: PhotoSettings | None = None) -> bool:
    """A folder of both photos and .npy files stands for its photos only if a model is named."""
    if settings and settings.recognizer:
        return holds_photos(path)
    return holds_photos(path) and not (path.is_dir() and npy_files(path))


def extractor_family(path: Path) -> str | None:
    """The key in `EXTRACTOR_FOLDERS` of the folder in which a file lies."""
    folder = path.absolute().parent.name.lower()
    return folder if folder in EXTRACTOR_FOLDERS and path.is_file() else None


def attribute_donor(path: Path) -> Path | None:
    """The ArcFace file from which an AdaFace file takes its attributes."""
    if extractor_family(path) != "adaface":
        return None
    folders = in_order(path.absolute().parents[1].iterdir())
    files = (folder / path.name for folder in folders if folder.name.lower() == "arcface")
    return next(filter(Path.is_file, files), None)


def source_files(source: Source) -> list[Path]:
    """Every file on which the loaded dataset depends."""
    path, photos = source.path, source.photos
    if path is None:
        return []
    files = [*source.paths]
    if path.is_dir():
        names = filter(is_photo, walk_files(path)) if photos else npy_files(path)
        files = [path / name for name in names]
    models = (photos.recognizer, photos.detector) if photos else ()
    others = (attribute_donor(path), *source.labels, *models)
    return [*files, *(Path(other) for other in others if other)]


def _bundles(folder: Path) -> list[Source]:
    files = _files_in(folder, suffixes())
    if len(files) > _MAX_BUNDLED_FILES:
        return []
    labels = [file for file in files if _named_like_a_list(file)]
    features = [file for file in files if named_like(file, FEATURE_NAMES) and file not in labels]
    sources = [Source(file, labels_for(file, labels)) for file in features]
    if len(sources) == 1 and sources[0].labels:  # there is nothing else that they could describe
        parts = ((), part_of(features[0].stem))
        labels += [one for one in files if one not in labels and _lists_the_rows(one, features[0])]
        return [Source(features[0], tuple(one for one in labels if part_of(one.stem) in parts))]
    return sources if any(source.labels for source in sources) else []


def _lists_the_rows(file: Path, features: Path) -> bool:
    """Whether a file of whatever name has a value or a line for each row of the features."""
    if file == features or _REMARKS.match(file.name):
        return False
    own = _possible_rows(file, vector=True)
    return bool(own and own & _possible_rows(features, vector=False))


def _possible_rows(file: Path, *, vector: bool) -> set[int]:
    """How many rows an array has, or a text with or without a header. Empty for other files."""
    if file.suffix.lower() in TEXT.suffixes:
        with file.open("rb") as stream:
            lines = sum(not line.isspace() for line in stream)
        return {lines, lines - 1}
    if file.suffix.lower() in NPY.suffixes:
        with suppress(ValueError, EOFError):
            array = np.load(file, mmap_mode="r", allow_pickle=False)
            if isinstance(array, np.ndarray) and (not vector or array.squeeze().ndim == 1):
                return set(array.shape[:1])
    return set()


def _lone_array(folder: Path) -> list[Source]:
    """One file of arrays is a dataset and no person. The lists beside it hold its labels."""
    files = [file for file in _files_in(folder, suffixes()) if not _REMARKS.match(file.name)]
    tables = suffixes("table")
    lists = [file for file in files if file.suffix.lower() in tables or _is_list(file)]
    arrays = [file for file in files if file not in lists]
    if len(arrays) != 1 or holds_photos(folder) or any("/" in name for name in npy_files(folder)):
        return []
    labels = [one for one in lists if _named_like_a_list(one) or _lists_the_rows(one, arrays[0])]
    return [Source(arrays[0], tuple(labels or lists))]


def _named_like_a_list(file: Path) -> bool:
    return named_like_labels(file) or meaning(file.stem) in _PATH_LISTS


def _is_list(file: Path) -> bool:
    return meaning(file.stem) in (*IDENTITY_NAMES, *ATTRIBUTE_NAMES, *FILE_NAMES)


def _parts(folder: Path) -> list[Source]:
    """train.npy and test.npy are sets, where other names would be people."""
    files = _files_in(folder, NPY.suffixes)
    parts = {part_of(file.stem) for file in files}
    apart = all(parts) and len(parts) == len(files) and not any(map(_is_list, files))
    if not files or not apart or len(npy_files(folder)) > len(files):
        return []
    return [Source(file) for file in files]


def _whole_datasets(folder: Path) -> list[Source]:
    files = _files_in(folder, suffixes("dataset"))
    if not files or holds_photos(folder) or npy_files(folder):
        return []
    return [Source(file) for file in files]


def _files_in(folder: Path, endings: Sequence[str]) -> list[Path]:
    return [
        file
        for file in in_order(folder.iterdir())
        if file.suffix.lower() in endings
        and not file.name.startswith(".")
        and file.is_file()
        and not (file.suffix.lower() in PYTORCH.suffixes and looks_like_model(file))
    ]
