"""Picking the detector and the recogniser out of a folder of models, such as InsightFace's."""

from pathlib import Path

from engine.core.errors import InputError
from engine.core.wording import listed
from engine.readers.files import walk_files
from engine.readers.photos.alignment import SIDE
from engine.readers.photos.detector import detector_kind
from engine.readers.photos.model_file import ModelFile
from engine.readers.photos.recogniser import declares_embedding

_MAX_MODELS = 12


def sort_pack(folder: Path) -> dict[str, list[Path]]:
    """The files that could be the "recognizer" and the "detector", judged by their graphs.

    A pack also holds models for landmarks, gender and age, which are neither.
    """
    paths = [folder / name for name in walk_files(folder) if name.lower().endswith(".onnx")]
    if len(paths) > _MAX_MODELS:
        raise InputError(f"{folder} holds {len(paths):,} models. Choose one pack or file.")
    detectors: list[Path] = []
    usual: list[Path] = []
    other_sizes: list[Path] = []
    for path in paths:
        file = ModelFile(path, "recognizer")
        if detector_kind(file):
            detectors.append(path)
        elif declares_embedding(file):
            (usual if SIDE in file.input_shape else other_sizes).append(path)
    return {"recognizer": usual or other_sizes, "detector": detectors}


def the_one(folder: Path, candidates: list[Path], field: str) -> str:
    """The only candidate for a setting. None, or several, are an `InputError`."""
    if len(candidates) == 1:
        return str(candidates[0])
    kind = "recogniser" if field == "recognizer" else "detector"
    names = (
        listed([path.relative_to(folder).as_posix() for path in candidates], 4)
        if candidates
        else ""
    )
    found = f"several face {kind}s: {names}" if candidates else f"no face {kind}"
    raise InputError(f"{folder.name} holds {found}. Choose the {kind}'s .onnx file.", field)
