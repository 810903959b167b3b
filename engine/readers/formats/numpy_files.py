"""NumPy's .npy and .npz, and folders of .npy files."""

import io
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.serialisation import from_json
from engine.core.workers import blocks
from engine.data.saving import FACE_BOXES_KEY, PROVENANCE_KEY, SavedMetadata
from engine.data.source import TableFormat
from engine.readers.files import npy_files
from engine.readers.formats.batches import join_appended, open_archive
from engine.readers.formats.fields import (
    NUMERIC_KINDS,
    Field,
    FileFields,
    reading,
    with_unique_names,
)
from engine.readers.formats.objects import fields_of
from engine.readers.formats.pickle_files import read_pytorch
from engine.readers.formats.pytorch import TensorReader

_BLOCK_BYTES = 1 << 22
_Found = tuple[list[Field], tuple[str, ...]]  # with notes


def read_npy(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """The array of a .npy file, or its parts if it is structured or holds objects."""
    fields, notes = _file_fields(path, path.name, "", progress)
    return FileFields(path.name, with_unique_names(fields), notes=notes)


def read_npz(
    path: Path, table_format: TableFormat, closing: ExitStack, progress: Progress
) -> FileFields:
    """The arrays of an archive, and what Antipode noted in it if it saved the file."""
    with reading(path.name, "a NumPy archive"):
        archive = closing.enter_context(open_archive(path))
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if any(name.endswith("data.pkl") for name in archive.namelist()):
        return read_pytorch(path, table_format, closing, progress)
    if not members:
        raise InputError(f"{path.name} holds no arrays. If it is a zipped folder, unpack it first.")
    fields = []
    for member in members:
        key, opener = member.filename.removesuffix(".npy"), partial(archive.open, member)
        fields += _fields(path.name, key, opener, member.file_size, progress)[0]
    own = {one.name: one for one in fields if one.name in (PROVENANCE_KEY, FACE_BOXES_KEY)}
    others = with_unique_names([one for one in fields if one.name not in own])
    contents = FileFields(path.name, others, saved=PROVENANCE_KEY in own)
    with reading(path.name, "a file that Antipode saved"):
        if PROVENANCE_KEY in own:
            record = str(own[PROVENANCE_KEY].read(progress)).encode()
            contents = replace(contents, provenance=from_json(record, SavedMetadata))
        if FACE_BOXES_KEY in own:
            boxes = own[FACE_BOXES_KEY].read(progress).astype(np.float32).reshape(-1, 4)
            contents = replace(contents, face_boxes=boxes)
    return contents


def read_npy_folder(folder: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """A field for each .npy file in the folder or below it, named by its path."""
    files = npy_files(folder)
    if not files:
        raise InputError(f"{folder} holds neither photos nor .npy files. Choose a file in it.")
    fields = []
    for done, key in enumerate(files):
        progress.report(done / len(files))
        file = folder / key
        found, _notes = _file_fields(file, key, key, progress)
        if len(found) != 1 or not found[0].numeric:
            raise InputError(f"{file} is not an array of numbers. Move it out of the folder.")
        fields += found
    return FileFields(folder.resolve().name, fields, keyed=True)


def _file_fields(path: Path, name: str, key: str, progress: Progress) -> _Found:
    return _fields(name, key, lambda: path.open("rb"), path.stat().st_size, progress)


def _fields(
    name: str, key: str, opener: Callable[[], IO[bytes]], size: int, progress: Progress
) -> _Found:
    """An array of numbers is known by its header alone, until it is read."""
    progress.check()
    with reading(name, "a NumPy file"), opener() as stream:
        shape, fortran, dtype = _header(stream)
        start, needed = stream.tell(), math.prod(shape) * dtype.itemsize
        if dtype.hasobject or start + needed < size:
            require_memory(name, 2 * size)
            stream.seek(0)
            value, notes = join_appended(name, _all_arrays(stream, name, progress))
            return fields_of(name, key, value, progress), notes

    def read(progress: Progress) -> Array:
        require_memory(name, needed)
        if size - start < needed:
            raise InputError(
                f"{name} is cut short: it has {size - start:,} of the {needed:,} bytes that an "
                f"array of {' × '.join(map(str, shape))} needs. Copy or save it again."
            )
        data = np.empty(needed, np.uint8)
        with reading(name, "a NumPy file"), opener() as stream:
            stream.seek(start)
            for block in blocks(needed, _BLOCK_BYTES):
                progress.report(block.start / needed)
                data[block] = np.frombuffer(stream.read(block.stop - block.start), np.uint8)
            return data.view(dtype).reshape(shape, order="F" if fortran else "C")

    if dtype.names or (dtype.kind in "SU" and len(shape) == 2):
        return fields_of(name, key, read(progress), progress), ()
    return [Field(key, shape, dtype.kind in NUMERIC_KINDS, read)], ()


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if min(shape, default=0) < 0 or not dtype.itemsize:
        raise ValueError("its header is impossible")
    return shape, fortran, dtype


def _all_arrays(stream: IO[bytes], name: str, progress: Progress) -> list[Any]:
    """`numpy.save` to an open file writes one array after another."""
    reader = TensorReader(io.BufferedReader(stream), name, progress)
    arrays: list[Any] = []
    while not reader.at_end():
        shape, fortran, dtype = _header(reader.stream)
        if dtype.hasobject:
            values = reader.load()
        else:
            data = reader.source.read(math.prod(shape) * dtype.itemsize)
            values = np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")
        plain = dtype.hasobject and not dtype.names
        arrays.append(values.tolist() if plain or not shape else values)
    return arrays
