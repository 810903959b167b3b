"""From a path to the datasets that it stands for, and from a dataset to its files."""

from pathlib import Path

from engine.datasets.source import Source

EXTRACTOR_FOLDERS = {"arcface": "ArcFace", "adaface": "AdaFace"}
PICKLE_SUFFIXES = (".pkl", ".pickle")


def expand_sources(path: Path) -> list[Source]:
    """One source per file of a `features`, `arcface` or `adaface` folder; else one for the path."""
    files = []
    if path.is_dir():
        for folder in (path, *sorted(path.iterdir())):
            if folder.is_dir() and folder.resolve().name.lower() in EXTRACTOR_FOLDERS:
                files += [file for file in sorted(folder.iterdir()) if _is_pickle(file)]
    return [Source(file) for file in files or [path]]


def extractor_family(path: Path) -> str | None:
    """The key in `EXTRACTOR_FOLDERS` of the folder in which a file lies."""
    folder = path.absolute().parent.name.lower()
    return folder if folder in EXTRACTOR_FOLDERS and path.is_file() else None


def attribute_donor(path: Path) -> Path | None:
    """The ArcFace file from which an AdaFace file takes its attributes."""
    if extractor_family(path) != "adaface":
        return None
    folders = sorted(path.absolute().parents[1].iterdir())
    files = (folder / path.name for folder in folders if folder.name.lower() == "arcface")
    return next(filter(Path.is_file, files), None)


def files_under(folder: Path) -> list[Path]:
    """The files in a folder and below it, sorted, without hidden ones."""
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and file.is_file()
    )


def source_files(source: Source) -> list[Path]:
    """Every file on which the loaded dataset depends."""
    if source.path is None:
        return []
    files = files_under(source.path) if source.path.is_dir() else [source.path]
    models = (source.photos.recognizer, source.photos.detector) if source.photos else ()
    others = (attribute_donor(source.path), source.labels, *models)
    return [*files, *(Path(other) for other in others if other)]


def _is_pickle(path: Path) -> bool:
    return path.suffix.lower() in PICKLE_SUFFIXES and not path.name.startswith(".")
