"""safetensors. Labels are integer tensors, or JSON lists in the file's metadata."""

import json
import math
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import deserialize, safe_open

from engine.core.arrays import Array
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks, run_detached
from engine.data.source import TableFormat
from engine.readers.formats.fields import (
    Field,
    FileFields,
    from_bfloat16,
    reading,
    with_unique_names,
)
from engine.readers.formats.objects import fields_of

_BLOCK_VALUES = 1 << 20
_KIND = "a safetensors file"


def read_safetensors(
    path: Path, _: TableFormat, closing: ExitStack, progress: Progress
) -> FileFields:
    """A field for each tensor, and for each list in the metadata."""

    @cache
    def raw_tensors() -> dict[str, bytes]:
        require_memory(path.name, 2 * path.stat().st_size)
        tensors = deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
        return {key: tensor["data"] for key, tensor in tensors}

    def read(key: str, progress: Progress) -> Array:
        with reading(path.name, _KIND):
            tensor = file.get_slice(key)
            require_memory(path.name, 4 * math.prod(tensor.get_shape()))
            if tensor.get_dtype() != "BF16":
                small = math.prod(tensor.get_shape()) <= _BLOCK_VALUES
                return file.get_tensor(key) if small else _in_blocks(path, key, tensor, progress)
            halves = np.frombuffer(run_detached(raw_tensors, progress)[key], "<u2")
            return from_bfloat16(halves).reshape(tensor.get_shape())

    with reading(path.name, _KIND):
        file = closing.enter_context(safe_open(path, "numpy"))
        fields = [
            Field(key, tuple(file.get_slice(key).get_shape()), True, partial(read, key))
            for key in file.keys()  # noqa: SIM118 (not a dict)
        ]
        for key, text in sorted((file.metadata() or {}).items()):
            with suppress(json.JSONDecodeError):
                if text.startswith("["):
                    fields += fields_of(path.name, key, json.loads(text), progress)
    return FileFields(path.name, with_unique_names(fields))


def _in_blocks(path: Path, key: str, tensor: Any, progress: Progress) -> Array:
    count, *others = shape = tensor.get_shape()
    values = np.empty(shape, tensor[:1].dtype)
    for rows in blocks(count, max(1, _BLOCK_VALUES // max(1, math.prod(others)))):
        progress.report(rows.start / count)
        # The file is mapped into memory, and only closing it lets go of the pages that were read.
        with safe_open(path, "numpy") as file:
            values[rows] = file.get_slice(key)[rows]
    return values
