"""NumPy's .npy and .npz, and folders of .npy files."""

import math
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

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
from engine.readers.formats.fields import (
    NUMERIC_KINDS,
    Field,
    FileFields,
    reading,
    with_unique_names,
)
from engine.readers.formats.objects import fields_of
from engine.readers.formats.pickles import load_pickle, refuse_pytorch

_BLOCK_BYTES = 1 << 22


def read_npy(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """The array of a .npy file, or its parts if it is structured or holds objects."""
    fields = _file_fields(path, path.name, "", progress)
    return FileFields(path.name, with_unique_names(fields))


def read_npz(path: Path, _: TableFormat, closing: ExitStack, progress: Progress) -> FileFields:
    """The arrays of an archive, and what Antipode noted in it if it saved the file."""
    with reading(path.name, "a NumPy archive"):
        archive = closing.enter_context(zipfile.ZipFile(path))
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if any(name.endswith("data.pkl") for name in archive.namelist()):
        refuse_pytorch(path)
    if not members:
        raise InputError(f"{path.name} holds no arrays. If it is a zipped folder, unpack it first.")
    fields = []
    for member in members:
        key, opener = member.filename.removesuffix(".npy"), partial(archive.open, member)
        fields += _fields(path.name, key, opener, member.file_size, progress)
    own = {one.name: one for one in fields if one.name in (PROVENANCE_KEY, FACE_BOXES_KEY)}
    others = with_unique_names([one for one in fields if one.name not in own])
    contents = FileFields(path.name, others)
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
        found = _file_fields(file, key, key, progress)
        if len(found) != 1 or not found[0].numeric:
            raise InputError(f"{file} is not an array of numbers. Move it out of the folder.")
        fields += found
    return FileFields(folder.resolve().name, fields, keyed=True)


def _file_fields(path: Path, name: str, key: str, progress: Progress) -> list[Field]:
    return _fields(name, key, lambda: path.open("rb"), path.stat().st_size, progress)


def _fields(
    name: str, key: str, opener: Callable[[], IO[bytes]], size: int, progress: Progress
) -> list[Field]:
    """An array of numbers is known by its header alone, until it is read."""
    progress.check()
    with reading(name, "a NumPy file"), opener() as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        start = stream.tell()
        if dtype.hasobject:
            require_memory(name, 2 * size)
            return fields_of(name, key, load_pickle(stream, name, progress), progress)
        if min(shape, default=0) < 0 or not dtype.itemsize:
            raise ValueError("its header is impossible")

    def read(progress: Progress) -> Array:
        needed = math.prod(shape) * dtype.itemsize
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
        return fields_of(name, key, read(progress), progress)
    return [Field(key, shape, dtype.kind in NUMERIC_KINDS, read)]
