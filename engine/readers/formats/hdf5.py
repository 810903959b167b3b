"""HDF5, which MATLAB also writes from version 7.3. Nothing outside the file is ever followed.

One wrong byte can crash the HDF5 library or send it round in circles, so only child processes
call it.
"""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.source import TableFormat
from engine.readers.formats.fields import (
    NUMERIC_KINDS,
    Field,
    FileFields,
    reading,
    with_unique_names,
)
from engine.readers.formats.isolation import read_isolated
from engine.readers.formats.matlab import matlab_object_note
from engine.readers.formats.objects import fields_of
from engine.readers.formats.pickles import SAVE_AS_NPZ

if TYPE_CHECKING:
    import h5py

_KIND = "an HDF5 file"
_SMALL_BYTES = 1 << 26


@dataclass(frozen=True)
class _Unread:
    """A large array, or a stack of images, which is read only if it is needed."""

    shape: tuple[int, ...]


def read_hdf5(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """The arrays at any depth, named by their paths in the file."""
    return _read_file(path, progress, matlab=False)


def read_matlab_hdf5(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """As `read_hdf5`, but with MATLAB's transposed arrays, texts and cells."""
    return _read_file(path, progress, matlab=True)


def _read_file(path: Path, progress: Progress, *, matlab: bool) -> FileFields:
    def read(key: str, progress: Progress) -> Array:
        with reading(path.name, _KIND):
            return read_isolated(partial(_load_array, key=key, matlab=matlab), path, progress)

    with reading(path.name, _KIND):
        values, objects = read_isolated(partial(_load, matlab=matlab), path, progress)
    fields: list[Field] = []
    for key, value in values.items():
        if isinstance(value, _Unread):
            fields.append(Field(key, value.shape, True, partial(read, key)))
        else:
            fields += fields_of(path.name, key, value, progress)
    notes = tuple(map(matlab_object_note, objects))
    return FileFields(path.name, with_unique_names(fields), column_major=matlab, notes=notes)


def _open(path: Path) -> h5py.File:
    import h5py

    return h5py.File(path, "r", locking=False)


def _load(path: Path, *, matlab: bool) -> tuple[dict[str, object], list[str]]:
    """Each array by its key, and the keys of MATLAB objects, which cannot be read."""
    import h5py

    links: dict[str, object] = {}
    values, objects = {}, []
    with _open(path) as file:
        file.visititems_links(links.__setitem__)
        for key, link in links.items():
            if isinstance(link, h5py.ExternalLink):
                raise _reaches_outside(path.name, key)
            if not isinstance(link, h5py.HardLink) or key.startswith("#"):
                continue
            item = file[key]
            if "pandas_type" in item.attrs:
                raise InputError(f"{path.name} is in pandas' own layout. {SAVE_AS_NPZ}")
            if "MATLAB_object_decode" in item.attrs:
                objects.append(key)
            elif isinstance(item, h5py.Dataset) and item.shape is not None:
                values[key] = _value(path.name, item, matlab)
    return values, objects


def _load_array(path: Path, *, key: str, matlab: bool) -> Array:
    with _open(path) as file:
        return _read(path.name, file[key], matlab)


def _value(name: str, stored: h5py.Dataset, matlab: bool) -> object:
    if stored.dtype.kind not in NUMERIC_KINDS or (matlab and _is_special(stored)):
        return _matlab_value(name, stored) if matlab else _read(name, stored, matlab)
    if stored.nbytes > _SMALL_BYTES or sum(size > 1 for size in stored.shape) > 2:
        return _Unread(stored.shape[::-1] if matlab else stored.shape)
    return _read(name, stored, matlab)


def _is_special(stored: h5py.Dataset) -> bool:
    return stored.attrs.get("MATLAB_class") in (b"char", "char") or "MATLAB_empty" in stored.attrs


def _matlab_value(name: str, stored: h5py.HLObject) -> object:
    import h5py

    if not isinstance(stored, h5py.Dataset) or "MATLAB_empty" in stored.attrs:
        return None
    values = _read(name, stored, matlab=True)
    if _is_special(stored):
        texts = [row.astype("<u2").tobytes().decode("utf-16-le") for row in values]
        return texts[0] if len(texts) == 1 else texts
    if h5py.check_ref_dtype(stored.dtype):
        return [_matlab_value(name, stored.file[cell]) for cell in values.ravel()]
    return values.item() if values.size == 1 else values


def _read(name: str, stored: h5py.Dataset, matlab: bool) -> Array:
    if stored.is_virtual or stored.external:
        raise _reaches_outside(name, stored.name)
    require_memory(name, 2 * stored.nbytes)  # here, and in the process that it is sent to
    values = np.asarray(stored[...])
    if not matlab and "ref" in (values.dtype.metadata or {}):
        return np.empty(0)  # references mean nothing outside the file
    return values.T if matlab else values  # MATLAB stores its arrays transposed


def _reaches_outside(name: str, key: str) -> InputError:
    return InputError(
        f"{name}: “{key}” points to another file, and such links are not followed. "
        "Open that file, or copy the data into this one."
    )
