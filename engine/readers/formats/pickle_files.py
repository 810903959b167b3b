"""Pickles and PyTorch's files, and telling embeddings from other things that they hold."""

import io
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.source import TableFormat
from engine.readers.formats.batches import join_appended, open_archive
from engine.readers.formats.fields import FileFields, reading
from engine.readers.formats.objects import contents_of
from engine.readers.formats.pickles import UnknownName
from engine.readers.formats.pytorch import TensorReader, model_refusal
from engine.readers.formats.registry import looks_like_model
from engine.readers.vocabulary import FEATURE_NAMES, meaning

_WEIGHT = re.compile(r"(.+\.)?(weight|bias|running_mean)")
_PHOTO_STARTS = (b"\xff\xd8\xff", b"\x89PNG")


def read_pickle(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """The arrays, tensors, lists and records of all the pickles in a file."""
    require_memory(path.name, path.stat().st_size)
    with reading(path.name, "a pickle"), path.open("rb") as stream:
        reader = TensorReader(stream, path.name, progress)
        parts = [reader.load()]
        while not reader.at_end():
            parts.append(reader.load())
    _refuse_photo_pairs(path.name, parts[0])
    value, notes = join_appended(path.name, parts)
    return _without_weights(path.name, value, notes, progress)


def read_pytorch(
    path: Path, table_format: TableFormat, closing: ExitStack, progress: Progress
) -> FileFields:
    """What `torch.save` wrote, in either of its formats."""
    with path.open("rb") as stream:
        start = stream.read(2)
    if not start.startswith((b"PK", b"\x80")):
        raise InputError(
            f"{path.name} does not begin as a PyTorch file does. Copy or download it again."
        )
    try:
        if not start.startswith(b"PK"):
            return read_pickle(path, table_format, closing, progress)
        return _without_weights(path.name, _load_archive(path, progress), (), progress)
    except UnknownName as error:
        # A model or its trainer's settings can be of any class.
        raise model_refusal(path.name) if looks_like_model(path) else error from None


def _load_archive(path: Path, progress: Progress) -> object:
    with reading(path.name, "a PyTorch file"), open_archive(path) as archive:
        names = archive.namelist()
        if any(name.endswith(("/constants.pkl", "/models/model.json")) for name in names):
            raise model_refusal(path.name, "a TorchScript or exported model")
        main = next((name for name in names if name.endswith("data.pkl")), None)
        if main is None:
            raise ValueError("it has no data.pkl")
        require_memory(path.name, archive.getinfo(main).file_size)
        with io.BufferedReader(archive.open(main)) as stream:  # type: ignore[type-var]
            reader = TensorReader(stream, path.name, progress)
            return reader.load_archive(archive, main.removesuffix("data.pkl"))


def _without_weights(
    name: str, value: Any, notes: tuple[str, ...], progress: Progress
) -> FileFields:
    if _holds_weights(value):
        kept = {key: one for key, one in value.items() if not _holds_weights({key: one})}
        if not any(
            meaning(str(key)) in FEATURE_NAMES and not isinstance(one, dict)
            for key, one in kept.items()
        ):
            raise model_refusal(name)
        value, notes = kept, (*notes, f"The model's weights in {name} were left out.")
    contents = contents_of(name, value, progress)
    return replace(contents, notes=(*notes, *contents.notes))


def _holds_weights(value: object, depth: int = 2) -> bool:
    if not isinstance(value, dict):
        return False
    # A lone "weight" may be each person's.
    return any(
        (
            isinstance(one, np.ndarray)
            and _WEIGHT.fullmatch(str(key))
            and ("." in key or one.ndim > 1)
        )
        or (depth and _holds_weights(one, depth - 1))
        for key, one in value.items()
    )


def _refuse_photo_pairs(name: str, value: object) -> None:
    match value:
        case [[str() | bytes() | bytearray() | np.ndarray() as first, *_] as photos, _]:
            # Python 2's bytes are read as text.
            start = (
                first[:4].encode("latin1", "replace")
                if isinstance(first, str)
                else bytes(np.ravel(first)[:4] if isinstance(first, np.ndarray) else first[:4])
            )
            if start.startswith(_PHOTO_STARTS):
                raise InputError(
                    f"{name} is a verification set in InsightFace's form: it holds {len(photos):,} "
                    "photos and which pairs of them match, but no embeddings. Write its photos "
                    "into a folder and open that, or open the embeddings that you made of them."
                )
