"""Choosing the reader for a file: by its first bytes, or else by its extension."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.source import FORMATS, TableFormat
from engine.readers.formats.fields import FileFields
from engine.readers.formats.hdf5 import read_hdf5
from engine.readers.formats.json_files import read_json
from engine.readers.formats.matlab import read_matlab
from engine.readers.formats.numpy_files import read_npy, read_npy_folder, read_npz
from engine.readers.formats.objects import contents_of
from engine.readers.formats.pickles import SAVE_AS_NPZ, load_pickle

_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PK": "npz",
    b"\x89HDF": "hdf5",
    b"MATLAB 7.3": "matlab 7.3",
    b"MATLAB 5": "matlab",
    b"PAR1": "parquet",
    b"\x1f\x8b": "gzip",
    **{bytes([0x80, protocol]): "pickle" for protocol in range(2, 6)},
}


@contextmanager
def open_contents(
    path: Path, table_format: TableFormat, progress: Progress
) -> Iterator[FileFields]:
    """The fields of a file, or of a folder of .npy files. They can be read within the block."""
    with ExitStack() as closing:
        contents = _read(path, table_format, closing, progress)
        if not contents.fields:
            raise InputError(" ".join((f"{contents.name} holds no data.", *contents.notes)))
        yield contents


def _read(path: Path, table_format: TableFormat, closing: ExitStack, share: Progress) -> FileFields:
    # Each library is slow to import, so only the one that is needed is.
    match kind := _format_of(path):
        case "folder":
            return read_npy_folder(path, share)
        case "npy":
            return read_npy(path, share)
        case "npz":
            return read_npz(path, closing, share)
        case "pickle":
            require_memory(path.name, path.stat().st_size)
            with path.open("rb") as stream:
                return contents_of(path.name, load_pickle(stream, path.name, share), share)
        case "json":
            return read_json(path, table_format.encoding, share)
        case "parquet":
            from engine.readers.formats.parquet import read_parquet

            return read_parquet(path, closing, share)
        case "hdf5" | "matlab 7.3":
            return read_hdf5(path, share, matlab=kind != "hdf5")
        case "matlab":
            return read_matlab(path, share)
        case "safetensors":
            from engine.readers.formats.tensors import read_safetensors

            return read_safetensors(path, closing, share)
        case "gzip":
            raise InputError(f"{path.name} is compressed. Unpack it first.")
        case _:
            from engine.readers.formats.tables import read_text_table

            return read_text_table(path, table_format, share)


def _format_of(path: Path) -> str:
    if path.is_dir():
        return "folder"
    suffix = path.suffix.lower()
    with path.open("rb") as stream:
        start = stream.read(16)
    if not start:
        raise InputError(f"{path.name} is empty.")
    if suffix in (".pt", ".pth"):
        raise InputError(f"{path.name} is a PyTorch file, which could run code. {SAVE_AS_NPZ}")
    named = next((kind for kind, suffixes in FORMATS.items() if suffix in suffixes), None)
    if named in ("text", "workbook", "safetensors"):
        return named
    signed = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
    return next(signed, named or "text")
