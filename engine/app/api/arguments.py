"""From what Python callers pass to what jobs take: datasets, paths and settings."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from engine.core.paths import with_home
from engine.core.progress import SILENT
from engine.core.settings import Setting, Settings
from engine.core.workers import as_guest
from engine.data.dataset import Dataset, Extractor, fingerprints
from engine.data.photo_files import with_photos_in
from engine.data.photo_settings import PhotoSettings
from engine.data.sample import POPULATION, sample_dataset
from engine.data.source import Source
from engine.readers.loading import load_dataset, read_like

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Dataset | PathLike | ArrayLike
"""A dataset, a file or folder to load, or n × d embeddings without labels."""
SettingsType = TypeVar("SettingsType", bound=Settings)


def load(
    path: PathLike,
    labels: PathLike | Iterable[PathLike] | None = None,
    *,
    photo_folder: PathLike | None = None,
    **options: Any,
) -> Dataset:
    """Read a file of embeddings, or embed a folder of photos.

    Args:
        path: Any input that the command line takes as DATA.
        labels: A file of identities or attributes to join to it, or a list of such files.
        photo_folder: Where the photos behind a file of embeddings now lie.
        **options: The command line's reading options, such as `identity_column="person"`,
            `labels_header="no"` or `recognizer="model.onnx"`.

    Raises:
        InputError: If the file is broken, or could be read in two ways.
    """
    dataset = _load(path, labels, options)
    return with_photos_in(dataset, as_path(photo_folder), SILENT) if photo_folder else dataset


def _load(
    path: PathLike,
    labels: PathLike | Iterable[PathLike] | None,
    options: Mapping[str, Any],
    like: Extractor | None = None,
) -> Dataset:
    values = _values(Source.options() | PhotoSettings.declared(), options)
    files = [labels] if isinstance(labels, str | os.PathLike) else labels or ()
    source = Source(as_path(path), tuple(map(as_path, files)), PhotoSettings.from_values(values))
    with as_guest() as progress:
        dataset = load_dataset(
            replace(source.with_options(values), like=fingerprints(like)), progress
        )
    for warning in dataset.warnings:
        warnings.warn(warning, stacklevel=3)
    return dataset


def sample(name: str = POPULATION) -> Dataset:
    """A synthetic dataset: "population", "probes", "wide generator" or "narrow generator"."""
    return sample_dataset(name)


def as_path(path: PathLike) -> Path:
    return with_home(Path(path)).absolute()


def as_dataset(data: Data) -> Dataset:
    if isinstance(data, Dataset):
        return data
    return load(data) if isinstance(data, str | os.PathLike) else Dataset.from_arrays(data)


def as_dataset_like(
    data: Data, like: Extractor | None, photo_options: Mapping[str, Any]
) -> Dataset:
    """As `as_dataset`. Photos take the input convention of `like`, if it is their recogniser's."""
    if isinstance(data, str | os.PathLike):
        return _load(data, None, photo_options, like)
    with as_guest() as progress:
        return read_like(as_dataset(data), like, progress)


def take_photo_options(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that say how photos are read from `given`, and return them."""
    return {name: given.pop(name) for name in PhotoSettings.declared() if name in given}


def as_optional_dataset(data: Data | None) -> Dataset | None:
    return None if data is None else as_dataset(data)


def as_settings(kind: type[SettingsType], given: Mapping[str, Any]) -> SettingsType:
    return kind.from_values(_values(kind.declared(), given))


def _values(declared: Mapping[str, Setting], given: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in declared:
            choices = get_close_matches(name, declared) or declared
            raise TypeError(f"There is no setting “{name}”. Try: {', '.join(choices)}.")
    return {name: _value(declared[name], value) for name, value in given.items()}


def _value(declared: Setting, value: Any) -> Any:
    """In plain Python types. Text is read as on the command line, and one value may be a list."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if declared.many and not isinstance(value, str):
        values = value if isinstance(value, Iterable) else () if value is None else (value,)
        return tuple(_single(declared, one) for one in values)
    if isinstance(value, str) and (declared.many or declared.kind in (int, float)):
        return declared.parse(value)
    return _single(declared, value)


def _single(declared: Setting, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    # People are often known by numbers, and so are rows and columns.
    return declared.kind(value) if type(value) is int and declared.kind in (str, float) else value
