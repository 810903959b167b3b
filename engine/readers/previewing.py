"""Opening files with a person at hand: which belong together, and what each column is for."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.paths import in_order
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.photo_settings import PhotoSettings
from engine.data.source import Layout, Role, Source
from engine.data.texts import to_number
from engine.readers.files import is_photo
from engine.readers.formats.fields import Field
from engine.readers.formats.registry import table_options
from engine.readers.loading import Unsettled, finish_loading, resolve_source, split_progress
from engine.readers.preview import ColumnPreview, Preview
from engine.readers.roles.plan import Doubt, RolePlan
from engine.readers.roles.planning import Plans, assign_roles, open_plans, row_count
from engine.readers.sources import expand_sources, labels_for, reads_photos
from engine.readers.vocabulary import named_like_labels, named_like_metadata

_MAX_LABELS_BYTES = 200_000_000
_MIN_FEATURES = 8
_EXAMPLES = 5
_MAX_NUMBER_LENGTH = 12
_OPTION = re.compile(r" \(--[a-z -]+\)")  # the preview has its own inputs for these


@dataclass(frozen=True)
class _Glance:
    """What a file seems to hold, which decides how it is grouped with others."""

    like_labels: bool = False
    vector_width: int = 0  # if the file holds just one embedding, and reads without a doubt


def group_paths(paths: Sequence[Path], progress: Progress = SILENT) -> list[Source]:
    """The sources among paths that were chosen together, each with its labels files.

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
            first, *others = in_order(files)
            sources.append(Source(first, photos=settings, others=tuple(others)))
    if len(sources) == 1:
        return [replace(sources[0], labels=(*sources[0].labels, *labels))]
    sources = [
        replace(source, labels=source.labels or labels_for(source.path, labels))
        for source in sources
        if source.path
    ]
    if stray := [path for path in labels if all(path not in one.labels for one in sources)]:
        raise InputError(
            f"{stray[0].name} holds no embeddings that can be read. If it holds labels, open it "
            "with just the file that they belong to."
        )
    return sources


def _sources(path: Path) -> list[Source]:
    return [
        Source(path, photos=PhotoSettings()) if reads_photos(one.path or path) else one
        for one in expand_sources(path)
    ]


def _glance(path: Path, progress: Progress) -> _Glance:
    source = resolve_source(Source(path)) if path.is_file() else None
    if source is None or source.photos or path.stat().st_size > _MAX_LABELS_BYTES:
        return _Glance()
    try:
        with open_plans(source, progress) as plans:
            assign_roles(plans, Layout())
            assert plans.data is not None
            first, *others = features = plans.data.having(Role.FEATURES)
            width = len(features) if others and plans.data.contents.tabular else first.width
            single, narrow = row_count(plans.data) == 1, width < _MIN_FEATURES
            vector_width = width if single and not (narrow or plans.doubts) else 0
            if single and not others:
                return _Glance(not first.fractional or named_like_labels(path), vector_width)
            # CelebA's 40 attributes would pass for features.
            return _Glance(narrow or (bool(others) and named_like_metadata(path)), vector_width)
    except InputError:
        return _Glance(like_labels=True)


def preview_source(source: Source, progress: Progress = SILENT) -> Preview:
    """The columns with their roles, and whatever stands in the way of reading them."""
    result = _attempt(source, progress, lambda _: False)
    assert isinstance(result, Preview)
    return result


def open_or_preview(source: Source, progress: Progress = SILENT) -> Dataset | Preview:
    """The dataset if nothing had to be guessed; a preview for a table, or where that could help."""
    result = _attempt(source, progress, lambda plans: not _has_feature_columns(plans))
    if isinstance(result, Preview) and not result.columns:
        adjustable = source.labels or (
            source.path and not source.others and table_options(source.path)
        )
        if not adjustable:
            raise InputError(result.problem)
    return result


def open_confirmed(source: Source, progress: Progress = SILENT) -> Dataset | Preview:
    """The dataset whose preview the user has seen, or a preview of what is still wrong."""
    return _attempt(source, progress, lambda _: True)


def _attempt(
    source: Source, progress: Progress, load_if: Callable[[Plans], bool]
) -> Dataset | Preview:
    source, started = resolve_source(source), time.time()
    opening, building = split_progress(source, progress)
    try:
        with open_plans(source, opening) as plans:
            try:
                assign_roles(plans, source.layout)
                if load_if(plans) and not plans.doubts:
                    return finish_loading(source, plans, started, building)
            except Unsettled:  # by the rows, now that they are read
                pass
            except InputError as error:
                if _about_photos(error) or not (source.labels or _has_choices(plans)):
                    raise
                return _preview(source, plans, str(error))
            return _preview(source, plans, "")
    except InputError as error:
        if _about_photos(error):
            raise
        return Preview(source, problem=str(error))


def _about_photos(error: InputError) -> bool:
    """Whether the photo settings answer it, which no preview offers."""
    return error.field in PhotoSettings.declared()


def _has_feature_columns(plans: Plans) -> bool:
    """Whether the data is a table in which any column might pass for a feature."""
    data = plans.data
    if data is None or not data.contents.tabular:
        return False
    return data.contents.table is not None or len(data.having(Role.FEATURES)) > 1


def _has_choices(plans: Plans) -> bool:
    return any(len(plan.contents.fields) > 1 and not plan.contents.keyed for plan in plans)


def _preview(source: Source, plans: Plans, problem: str) -> Preview:
    columns = tuple(column for plan in plans for column in _columns(plan))
    asks_roles = any(not doubt.setting for doubt in plans.doubts)
    doubts = tuple(map(_question, plans.doubts))
    return Preview(source, columns, doubts, _OPTION.sub("", problem), asks_roles)


def _question(doubt: Doubt) -> str:
    """The doubt as the preview asks it, with the input that settles it."""
    if not doubt.setting:
        return doubt.question
    label = Layout.declared()[doubt.setting].label
    options = doubt.options.replace(f"--{doubt.setting.replace('_', '-')} ", "")
    return f"{doubt.question} Set “{label}” to {options}."


def _columns(plan: RolePlan) -> Iterator[ColumnPreview]:
    contents = plan.contents
    head = contents.table.part(slice(0, _EXAMPLES)).cells if contents.table else None
    for place, one in enumerate(contents.fields):
        role = plan.roles.get(one, Role.IGNORED)
        cells = head.to_series(place).to_list() if head is not None else _first_values(one)
        examples = " · ".join(map(_example, cells))
        yield ColumnPreview(contents.name, plan.prefix, one.name, role, examples)


def _example(cell: object) -> str:
    """numpy.savetxt writes 25 as 2.500000000000000000e+01."""
    text = "blank" if cell is None else str(cell)
    number = to_number(text) if len(text) > _MAX_NUMBER_LENGTH and not text.isdecimal() else None
    return text[:40] if number is None else f"{number:.7g}"


def _first_values(one: Field) -> list[object]:
    if not one.is_column:
        return [" × ".join(f"{size:,}" for size in one.shape) + " values"]
    return [*one.read(SILENT).ravel()[:_EXAMPLES]]
