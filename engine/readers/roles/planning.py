"""From the files of a source to a role for each of their fields."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import MAX_FEATURES, require_within_limits
from engine.data.saving import attribute_key
from engine.data.source import AUTO, Layout, Role, Source, TableFormat, labels_prefix
from engine.readers.formats.fields import Field, FileFields, read_matrix, with_unique_names
from engine.readers.formats.registry import open_contents
from engine.readers.roles.features import guess_features
from engine.readers.roles.labels import guess_labels
from engine.readers.roles.orientation import orient
from engine.readers.roles.plan import Doubt, RolePlan, apply_choices
from engine.readers.vocabulary import (
    ATTRIBUTE_NAMES,
    FEATURE_NAMES,
    meaning,
    meanings,
)

_MAX_LABEL_COLUMNS = 64
_VAGUE_NAMES = ("label", "y", "class", "target")


@dataclass(frozen=True)
class Plans:
    """The roles in a source's data file and in its labels files."""

    data: RolePlan | None  # None for photos and loose files
    labels: tuple[RolePlan, ...]

    def __iter__(self) -> Iterator[RolePlan]:
        return (plan for plan in (self.data, *self.labels) if plan)

    @property
    def doubts(self) -> list[Doubt]:
        return [doubt for plan in self for doubt in plan.doubts]


@contextmanager
def open_plans(source: Source, progress: Progress) -> Iterator[Plans]:
    """The source's files with no roles given yet. Their fields can be read within the block."""
    for_labels, for_data = progress.split(1, 9)
    with ExitStack() as closing:
        data, labels = None, []
        for place, path in enumerate(source.labels):
            contents = closing.enter_context(open_labels(path, source.labels_format, for_labels))
            labels.append(RolePlan(contents, labels_prefix(place), for_labels))
        if source.path and not (source.photos or source.others):
            contents = closing.enter_context(
                open_contents(source.path, source.table_format, for_data)
            )
            data = RolePlan(_with_label_columns_apart(contents, for_data), progress=for_data)
        yield Plans(data, tuple(labels))


@contextmanager
def open_labels(path: Path, table_format: TableFormat, progress: Progress) -> Iterator[FileFields]:
    """The fields of a labels file as columns, also where it holds a matrix or a mapping."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose the labels files in it.")
    with open_contents(path, table_format, progress) as contents:
        if _split_at_spaces_in_names(contents) and table_format.delimiter == AUTO:
            with open_labels(path, replace(table_format, delimiter="none"), progress) as whole:
                yield whole
            return
        first = contents.fields[0]
        if len(contents.fields) == 1 and first.is_matrix and first.width <= _MAX_LABEL_COLUMNS:
            contents = _as_columns(contents, first.read(progress).reshape(first.shape))
        elif _maps_names_to_labels(contents):
            names, labels = zip(*((one.name, one.texts[0]) for one in contents.fields), strict=True)
            pair = [
                Field.of("filename", np.array(names, object)),
                Field.of("", np.array(labels, object)),
            ]
            contents = replace(contents, fields=with_unique_names(pair))
        yield _named_after_file(contents, path.stem)


def assign_roles(plans: Plans, layout: Layout) -> None:
    """Follow the layout, and guess what it leaves open. Guesses that are unsafe become doubts."""
    for table in (plan.contents.table for plan in plans):
        if table:
            table.refuse_long_rows()
    apply_choices(layout, plans.data, plans.labels)
    for labels in plans.labels:
        guess_labels(labels, label_count(labels))
        if len(labels.having(Role.IGNORED)) == len(labels.contents.fields):
            raise InputError(f"{labels.contents.name} holds no labels, only {_shapes(labels)}.")
    if data := plans.data:
        _follow_provenance(data)
        guess_features(data)
        orient(data, [*map(label_count, plans.labels)], layout.samples_in)
        guess_labels(data, row_count(data))
        with_paths = (plan for plan in plans if plan.keyed or _has_paths(plan))
        next(with_paths, data).person_folder = layout.person_folder


def row_count(plan: RolePlan) -> int:
    """The number of embeddings in the fields that hold the features."""
    features = plan.having(Role.FEATURES)
    if plan.keyed:
        return sum(one.vectors for one in features)
    first = features[0]
    if len(features) > 1:
        return len(features) if plan.transposed else first.shape[0]
    return first.width if plan.transposed else first.vectors


def label_count(plan: RolePlan) -> int:
    """The number of rows of a labels file: the commonest length of its likely columns."""
    columns = [one for one in plan.contents.fields if one.is_column]
    known = [one for one in columns if one in plan.chosen] or [
        one for one in columns if one.meaning
    ]
    lengths = Counter(one.width for one in known or columns if one.width)
    return max(lengths, key=lambda length: (lengths[length], length), default=1)


def _has_paths(plan: RolePlan) -> bool:
    identity = plan.the(Role.IDENTITY)
    return bool(plan.the(Role.FILE_NAME) or (identity and identity.holds_file_names))


def _shapes(plan: RolePlan) -> str:
    return ", ".join(
        " × ".join(map(str, one.shape)) + " values" for one in plan.contents.fields[:3]
    )


def _follow_provenance(plan: RolePlan) -> None:
    """A saved attribute stays one, even if it is called "name" or "label"."""
    keys = {attribute_key(name) for name in plan.contents.provenance.attributes}
    plan.assign(Role.ATTRIBUTE, *(one for one in plan.having(None) if one.name in keys))


def _with_label_columns_apart(contents: FileFields, progress: Progress) -> FileFields:
    """A lone matrix with whole numbers down one side has labels in it, so it is read as a table."""
    first = contents.fields[0]
    if len(contents.fields) > 1 or contents.keyed or contents.tabular or not first.is_matrix:
        return contents
    if first.meaning in FEATURE_NAMES:
        return contents
    require_within_limits(contents.name, max(first.shape), min(first.shape))
    if first.width > MAX_FEATURES or first.vectors < 3 or first.width < 3:
        return contents
    matrix = read_matrix(contents.name, first, False, progress)
    sample = np.nan_to_num(matrix[:2000].astype(np.float64))
    whole = (sample == np.rint(sample)).all(axis=0)
    if (whole & (np.ptp(sample, axis=0) > 0))[[0, -1]].any() and 2 * whole.sum() < len(whole):
        return _as_columns(contents, matrix)
    return replace(contents, fields=[Field.of(first.name, matrix)])


def _as_columns(contents: FileFields, matrix: np.ndarray) -> FileFields:
    columns = [Field.of("", column) for column in matrix.T]
    return replace(contents, fields=with_unique_names(columns), tabular=True, table=None)


def _split_at_spaces_in_names(contents: FileFields) -> bool:
    """Whether the lines are names such as "Ann Lee", and not pairs such as "1.jpg Ann"."""
    table, fields = contents.table, contents.fields
    if table is None or table.delimiter != "space":
        return False
    if table.header and all(table.header):
        return bool(meaning(" ".join(table.header)))
    if table.header:  # R and CelebA leave the column that names the rows without a name
        measured = len(fields) > 2 and any(one.numeric for one in fields[1:])
        return not (fields[0].numeric or fields[0].holds_file_names or measured)
    if any(one.holds_file_names or one.holds_genders for one in fields):
        return False
    if not fields[0].numeric and len(fields[0].counts) == 1:  # "Person 1", "Person 2"
        return True
    return not any(one.numeric and None not in one.texts for one in fields)


def _maps_names_to_labels(contents: FileFields) -> bool:
    fields = contents.fields
    return len(fields) > 1 and all(not one.stored_shape and not one.meaning for one in fields)


def _named_after_file(contents: FileFields, stem: str) -> FileFields:
    """In gender_labels.npy, the file's name is all that says what the values mean."""
    unnamed = [
        one
        for one in contents.fields
        if one.is_column
        and (not one.named or one.meaning in _VAGUE_NAMES)
        and not one.holds_file_names
    ]
    attribute = next((name for name in meanings(stem) if name in ATTRIBUTE_NAMES), None)
    if attribute is None or len(unnamed) != 1:
        return contents
    fields = [replace(one, name=attribute) if one in unnamed else one for one in contents.fields]
    return replace(contents, fields=with_unique_names(fields))
