"""Telling, among files that were dropped together, the embeddings from their labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine.datasets.columns import Role
from engine.datasets.reading.steps import settled
from engine.datasets.roles.planning import assign_roles, open_plans, row_count
from engine.datasets.source import Layout, Source
from engine.datasets.sources import expand_sources, labels_for, named_like_labels, reads_photos
from engine.errors import InputError
from engine.photos.settings import PhotoSettings
from engine.progress import SILENT, Progress

_LARGEST_LABELS_BYTES = 200_000_000
_FEWEST_FEATURES = 8


def group_paths(paths: Sequence[Path], progress: Progress = SILENT) -> list[Source]:
    """The sources among paths that were chosen together, each with its labels file.

    Photos are marked by default `PhotoSettings`, for the caller to replace.
    """
    labels = [path for path in paths if len(paths) > 1 and _holds_labels(path, progress)]
    if len(labels) == len(paths):
        labels = []  # each will say what is wrong with it
    sources = [source for path in paths if path not in labels for source in _sources(path)]
    if len(labels) == 1 and len(sources) == 1:
        return [replace(sources[0], labels=labels[0])]
    sources = [
        replace(source, labels=source.labels or labels_for(source.path, labels))
        for source in sources
        if source.path
    ]
    if stray := [path for path in labels if all(one.labels != path for one in sources)]:
        raise InputError(
            f"{stray[0].name} holds no embeddings that can be read. If it holds labels, open it "
            "with just the file that they belong to. A dataset takes one labels file, so put "
            "several columns of labels into one table."
        )
    return sources


def _sources(path: Path) -> list[Source]:
    return [
        Source(path, photos=PhotoSettings()) if reads_photos(one.path or path) else one
        for one in expand_sources(path)
    ]


def _holds_labels(path: Path, progress: Progress) -> bool:
    source = settled(Source(path)) if path.is_file() else None
    if source is None or source.photos or path.stat().st_size > _LARGEST_LABELS_BYTES:
        return False
    try:
        with open_plans(source, progress) as plans:
            assign_roles(plans, Layout())
            assert plans.data is not None
            first, *others = features = plans.data.having(Role.FEATURES)
            if row_count(plans.data) == 1 and not others:
                return not first.fractional or named_like_labels(path)
            width = len(features) if others and plans.data.contents.tabular else first.width
            return width < _FEWEST_FEATURES
    except InputError:
        return True
