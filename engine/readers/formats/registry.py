"""The table of formats that hold embeddings or labels. Light to import.

To add a format, write its `Reader` in a module beside this one and enter it in `FORMATS`. Commands,
the search of folders and the window's file dialogs all follow the table.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.source import WORKBOOK_SUFFIXES, TableFormat

if TYPE_CHECKING:
    from engine.readers.formats.fields import FileFields

Reader = Callable[[Path, TableFormat, ExitStack, Progress], "FileFields"]
"""Lists a file's fields. What must stay open until they are read goes on the `ExitStack`."""


@dataclass(frozen=True)
class Format:
    """A kind of file: how it is recognised, and how it is read.

    Attributes:
        name: What users call it.
        suffixes: The endings of its files, in lower case and with the dot.
        reader: Lists the fields of such a file.
        signatures: First bytes that identify it, whatever the file is called.
        suffix_decides: Its files can begin like another format's, so their bytes are not asked.
        holds: What such a file is taken for in a folder: a whole dataset, a table that may list
            the labels of another file, or an array that may be one person's.
        options: The settings of `TableFormat` that the window offers for it.
    """

    name: str
    suffixes: tuple[str, ...]
    reader: Reader
    signatures: tuple[bytes, ...] = ()
    suffix_decides: bool = False
    holds: Literal["dataset", "table", "array"] = "dataset"
    options: tuple[str, ...] = ()


def _reader(reference: str) -> Reader:
    """The function "module:name" in this folder. Its library loads with the first such file."""
    return deferred(f"{__package__}.{reference}")


NPY = Format(
    "NumPy array", (".npy",), _reader("numpy_files:read_npy"), (b"\x93NUMPY",), holds="array"
)
PICKLE = Format(
    "pickle",
    (".pkl", ".pickle"),
    _reader("pickle_files:read_pickle"),
    tuple(bytes([0x80, protocol]) for protocol in range(2, 6)),
)
PYTORCH = Format(
    "PyTorch", (".pt", ".pth"), _reader("pickle_files:read_pytorch"), suffix_decides=True
)
TEXT = Format(
    "delimited text",
    (".csv", ".tsv", ".txt"),
    _reader("tables:read_text_table"),
    suffix_decides=True,
    holds="table",
    options=("header", "delimiter", "encoding"),
)
FORMATS = (
    NPY,
    Format("NumPy archive", (".npz",), _reader("numpy_files:read_npz"), (b"PK",)),
    PICKLE,
    PYTORCH,
    Format("JSON", (".json", ".jsonl", ".ndjson"), _reader("json_files:read_json"), holds="table"),
    TEXT,
    Format(
        "workbook",
        WORKBOOK_SUFFIXES,
        TEXT.reader,
        suffix_decides=True,
        holds="table",
        options=("header", "sheet"),
    ),
    Format("Parquet", (".parquet",), _reader("parquet:read_parquet"), (b"PAR1",)),
    Format("HDF5", (".h5", ".hdf5"), _reader("hdf5:read_hdf5"), (b"\x89HDF",)),
    Format("MATLAB", (".mat",), _reader("matlab:read_matlab"), (b"MATLAB 5",)),
    Format("MATLAB 7.3", (), _reader("hdf5:read_matlab_hdf5"), (b"MATLAB 7.3",)),
    Format(
        "safetensors", (".safetensors",), _reader("tensors:read_safetensors"), suffix_decides=True
    ),
)


def _refuse_gzip(path: Path, *_: object) -> FileFields:
    raise InputError(f"{path.name} is compressed. Unpack it first.")


# Recognised only to tell users what to do with them.
_REFUSED = (Format("gzip", (), _refuse_gzip, (b"\x1f\x8b",)),)
_MODEL_SIGNS = re.compile(rb"torch\.nn\.modules|__torch__|state_dict|\w\.weight")
_GLANCE_BYTES = 1 << 16
_read_npy_folder = _reader("numpy_files:read_npy_folder")


def suffixes(holding: str | None = None) -> list[str]:
    """The suffixes of all formats, or of those whose `holds` is `holding`."""
    return [suffix for one in FORMATS if holding in (None, one.holds) for suffix in one.suffixes]


def table_options(path: Path) -> tuple[str, ...]:
    """The settings of `TableFormat` to offer for a file, going by its name; none if no table."""
    # The path may be anything that was typed, and Path.is_file raises for one that is too long.
    return _by_suffix(path, FORMATS).options if os.path.isfile(path) else ()  # noqa: PTH113


def format_of(path: Path) -> Format:
    """A file's format: by its first bytes, or else by its suffix, or else delimited text."""
    known = (*FORMATS, *_REFUSED)
    named = _by_suffix(path, known)
    with path.open("rb") as stream:
        start = stream.read(max(len(signature) for one in known for signature in one.signatures))
    if not start:
        raise InputError(f"{path.name} is empty.")
    if named.suffix_decides and path.suffix.lower() in named.suffixes:
        return named
    return next((one for one in known if start.startswith(one.signatures)), named)


def looks_like_model(path: Path) -> bool:
    """Whether a PyTorch file begins by naming a network's layers or weights."""
    with path.open("rb") as stream:
        return _MODEL_SIGNS.search(stream.read(_GLANCE_BYTES)) is not None


def _by_suffix(path: Path, formats: tuple[Format, ...]) -> Format:
    return next((one for one in formats if path.suffix.lower() in one.suffixes), TEXT)


@contextmanager
def open_contents(
    path: Path, table_format: TableFormat, progress: Progress
) -> Iterator[FileFields]:
    """The fields of a file, or of a folder of .npy files. They can be read within the block."""
    reader = _read_npy_folder if path.is_dir() else format_of(path).reader
    with ExitStack() as closing:
        contents = reader(path, table_format, closing, progress)
        if not contents.fields:
            raise InputError(" ".join((f"{contents.name} holds no data.", *contents.notes)))
        yield contents
