"""HDF5, which MATLAB also writes from version 7.3. Nothing outside the file is ever followed."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from engine.arrays import Array
from engine.datasets.formats.damage import reading
from engine.datasets.formats.fields import NUMERIC_KINDS, Contents, Field, with_unique_names
from engine.datasets.formats.matlab import matlab_object_note
from engine.datasets.formats.objects import fields_of
from engine.datasets.formats.pickles import SAVE_AS_NPZ
from engine.datasets.limits import require_memory
from engine.errors import InputError
from engine.progress import SILENT, Progress
from engine.workers import blocks

_BLOCK_BYTES = 1 << 24
_KIND = "an HDF5 file"


def read_hdf5(path: Path, closing: ExitStack, progress: Progress, *, matlab: bool) -> Contents:
    fields: list[Field] = []
    notes = []
    with reading(path.name, _KIND):
        file = closing.enter_context(h5py.File(path, "r", locking=False))
        for key, item in _items(file, progress):
            if "pandas_type" in item.attrs:
                raise InputError(f"{path.name} is in pandas' own layout. {SAVE_AS_NPZ}")
            if not isinstance(item, h5py.Dataset) or key.startswith("#") or item.shape is None:
                continue
            if "MATLAB_object_decode" in item.attrs:
                notes.append(matlab_object_note(key))
            else:
                fields += _fields(path.name, key, item, matlab, progress)
    return Contents(path.name, with_unique_names(fields), column_major=matlab, notes=tuple(notes))


def _items(file: h5py.File, progress: Progress) -> Iterator[tuple[str, h5py.HLObject]]:
    links: dict[str, object] = {}
    file.visititems_links(links.__setitem__)
    for key, link in links.items():
        progress.check()
        if isinstance(link, h5py.ExternalLink):
            raise _reaches_outside(Path(file.filename).name, key)
        if isinstance(link, h5py.HardLink):
            yield key, file[key]


def _fields(
    name: str, key: str, stored: h5py.Dataset, matlab: bool, progress: Progress
) -> list[Field]:
    if stored.dtype.kind in NUMERIC_KINDS and not (matlab and _is_special(stored)):
        # MATLAB stores its arrays transposed.
        def read(progress: Progress) -> Array:
            values = _read(name, stored, progress)
            return values.T if matlab else values

        return [Field(key, stored.shape[::-1] if matlab else stored.shape, True, read)]
    value = _matlab_value(name, stored, progress) if matlab else _read(name, stored, progress)
    return fields_of(name, key, value, progress)


def _is_special(stored: h5py.Dataset) -> bool:
    return stored.attrs.get("MATLAB_class") in (b"char", "char") or "MATLAB_empty" in stored.attrs


def _matlab_value(name: str, stored: h5py.Dataset, progress: Progress) -> object:
    progress.check()
    if not isinstance(stored, h5py.Dataset) or "MATLAB_empty" in stored.attrs:
        return None
    values = _read(name, stored, SILENT).T
    if _is_special(stored):
        texts = [row.astype("<u2").tobytes().decode("utf-16-le") for row in values]
        return texts[0] if len(texts) == 1 else texts
    if h5py.check_ref_dtype(stored.dtype):
        return [_matlab_value(name, stored.file[cell], progress) for cell in values.ravel()]
    return values.item() if values.size == 1 else values


def _read(name: str, stored: h5py.Dataset, progress: Progress) -> Array:
    with reading(name, _KIND):
        if stored.is_virtual or stored.external:
            raise _reaches_outside(name, stored.name)
        require_memory(name, stored.nbytes)
        if stored.nbytes <= _BLOCK_BYTES:
            return np.asarray(stored[...])
        values = np.empty(stored.shape, stored.dtype)
        chunk = stored.chunks[0] if stored.chunks else 1
        step = chunk * max(1, _BLOCK_BYTES * len(stored) // (stored.nbytes * chunk))
        for rows in blocks(len(stored), step):
            progress.report(rows.start / len(stored))
            values[rows] = stored[rows]
        return values


def _reaches_outside(name: str, key: str) -> InputError:
    return InputError(
        f"{name}: “{key}” points to another file, and such links are not followed. "
        "Open that file, or copy the data into this one."
    )
