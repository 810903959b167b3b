"""Opening data with a person at hand, who can see each column's role and correct it."""

import re
import time
from collections.abc import Callable, Iterator

from engine.datasets.columns import Role
from engine.datasets.dataset import Dataset
from engine.datasets.formats.fields import Field
from engine.datasets.preview import ColumnPreview, Preview, is_table
from engine.datasets.reading.steps import finish, settled, shares
from engine.datasets.roles.plan import Plan
from engine.datasets.roles.planning import Plans, assign_roles, open_plans
from engine.datasets.source import Source
from engine.datasets.spellings import to_number
from engine.errors import InputError
from engine.progress import SILENT, Progress

_EXAMPLES = 5
_LONGEST_NUMBER = 12
_OPTION = re.compile(r" \(--[a-z -]+\)")  # the preview has its own inputs for these


def preview_source(source: Source, progress: Progress = SILENT) -> Preview:
    """The columns with their roles, and whatever stands in the way of reading them."""
    result = _attempt(source, progress, lambda _: False)
    assert isinstance(result, Preview)
    return result


def open_or_preview(source: Source, progress: Progress = SILENT) -> Dataset | Preview:
    """The dataset if nothing had to be guessed; a preview for a table, or where that could help."""
    result = _attempt(source, progress, lambda plans: not _has_feature_columns(plans))
    if isinstance(result, Preview) and not result.columns:
        adjustable = source.labels or (source.path and not source.others and is_table(source.path))
        if not adjustable:
            raise InputError(result.problem)
    return result


def open_confirmed(source: Source, progress: Progress = SILENT) -> Dataset | Preview:
    """The dataset whose preview the user has seen, or a preview of what is still wrong."""
    return _attempt(source, progress, lambda _: True)


def _attempt(
    source: Source, progress: Progress, load_if: Callable[[Plans], bool]
) -> Dataset | Preview:
    source, started = settled(source), time.time()
    opening, building = shares(source, progress)
    try:
        with open_plans(source, opening) as plans:
            try:
                assign_roles(plans, source.layout)
                if load_if(plans) and not plans.doubts:
                    return finish(source, plans, started, building)
            except InputError as error:
                if not source.labels and not _has_choices(plans):
                    raise
                return _preview(source, plans, str(error))
            return _preview(source, plans, "")
    except InputError as error:
        return Preview(source, problem=str(error))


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
    doubts = tuple(doubt.question for doubt in plans.doubts)
    return Preview(source, columns, doubts, _OPTION.sub("", problem))


def _columns(plan: Plan) -> Iterator[ColumnPreview]:
    contents = plan.contents
    head = contents.table.cells.head(_EXAMPLES) if contents.table else None
    for place, one in enumerate(contents.fields):
        role = plan.roles.get(one, Role.IGNORED)
        cells = head.to_series(place).to_list() if head is not None else _first_values(one)
        examples = " · ".join(map(_example, cells))
        yield ColumnPreview(contents.name, plan.prefix, one.name, role, examples)


def _example(cell: object) -> str:
    """numpy.savetxt writes 25 as 2.500000000000000000e+01."""
    text = "blank" if cell is None else str(cell)
    number = to_number(text) if len(text) > _LONGEST_NUMBER and not text.isdecimal() else None
    return text[:40] if number is None else f"{number:.7g}"


def _first_values(one: Field) -> list[object]:
    if not one.is_column:
        return [" × ".join(f"{size:,}" for size in one.shape) + " values"]
    return [*one.read(SILENT).ravel()[:_EXAMPLES]]
