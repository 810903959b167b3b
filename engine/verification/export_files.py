"""The formats and file names of exported scores. Light enough for the window's start-up."""

from collections.abc import Sequence
from pathlib import Path

EXPORT_FORMATS = {
    "bob": "bob, two columns",
    "bob-4": "bob, four columns",
    "bob-csv": "bob, CSV",
    "pyeer": "pyeer, two files",
}


def score_files(path: Path, methods: Sequence[str], kind: str) -> dict[str, list[Path]]:
    """Each method's files. `path` gains the method's name if there are several."""
    sides = ("-genuine", "-impostor") if kind == "pyeer" else ("",)
    return {
        method: [
            path.with_stem(path.stem + (f"-{method}" if len({*methods}) > 1 else "") + side)
            for side in sides
        ]
        for method in methods
    }
