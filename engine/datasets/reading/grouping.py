"""Telling, among files that were dropped together, which form a dataset and which hold labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine.datasets.columns import Role
from engine.datasets.reading.steps import settled
from engine.datasets.roles.planning import assign_roles, open_plans, row_count
from engine.datasets.source import Layout, Source
from engine.datasets.sources import expand_sources, labels_for, named_like_labels, reads_photos
from engine.errors import InputError
from engine.photos.files import is_photo
from engine.photos.settings import PhotoSettings
from engine.progress import SILENT, Progress

_LARGEST_LABELS_BYTES = 200_000_000
_FEWEST_FEATURES = 8


@dataclass(frozen=True)
class _Glance:
    like_labels: bool = False
    vector_width: int = 0  # if the file holds just one embedding, and reads without a doubt


def group_paths(paths: Sequence[Path], progress: Progress = SILENT) -> list[Source]:
    """The sources among paths that were chosen together, each with its labels file.

    Loose photos are one source, and so are files that each hold one embedding. Photos are marked
    by default `PhotoSettings`, for the caller to replace.
    """
    paths = list(dict.fromkeys(paths))
    glances = {path: _glance(path, progress) for path in paths if len(paths) > 1}
    # Beside embeddings of its length, person3.npy is one more of them.
    widths = {one.vector_width for one in glances.values() if not one.like_labels} - {0}
    labels = [
        path for path, one in glances.items() if one.like_labels and one.vector_width not in widths
    ]
    if len(labels) == len(paths):
        labels = []  # each will say what is wrong with it
    photos = {path for path in paths if is_photo(path.name) and not path.is_dir()}
    vectors = {path for path, one in glances.items() if one.vector_width} - {*labels}
    apart = {*labels, *photos, *vectors}
    sources = [source for path in paths if path not in apart for source in _sources(path)]
    for files, settings in ((photos, PhotoSettings()), (vectors, None)):
        if files:
            first, *others = sorted(files)
            sources.append(Source(first, photos=settings, others=tuple(others)))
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


def _glance(path: Path, progress: Progress) -> _Glance:
    source = settled(Source(path)) if path.is_file() else None
    if source is None or source.photos or path.stat().st_size > _LARGEST_LABELS_BYTES:
        return _Glance()
    try:
        with open_plans(source, progress) as plans:
            assign_roles(plans, Layout())
            assert plans.data is not None
            first, *others = features = plans.data.having(Role.FEATURES)
            width = len(features) if others and plans.data.contents.tabular else first.width
            single, narrow = row_count(plans.data) == 1, width < _FEWEST_FEATURES
            vector_width = width if single and not (narrow or plans.doubts) else 0
            if single and not others:
                return _Glance(not first.fractional or named_like_labels(path), vector_width)
            return _Glance(narrow, vector_width)
    except InputError:
        return _Glance(like_labels=True)
