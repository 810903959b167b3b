"""Which fields name the rows, say who they show, or describe them."""

from pathlib import Path

from engine.core.errors import InputError
from engine.data.source import Role
from engine.readers.formats.fields import Field
from engine.readers.roles.plan import Doubt, RolePlan, quoted_names
from engine.readers.vocabulary import (
    ATTRIBUTE_NAMES,
    BOOKKEEPING_NAMES,
    FILE_NAMES,
    IDENTITY_NAMES,
    INDEX_NAMES,
    PERSON_NAMES,
    meanings,
    named_like,
    part_of,
)

_BOX_SIDES = ("x", "y", "w", "h", "width", "height")


def guess_labels(plan: RolePlan, rows: int) -> None:
    """Give a role to each field that has none. Labels must have `rows` values."""
    _set_aside_other_sets(plan)
    _set_aside_misfits(plan, rows)
    _set_aside_boxes(plan)
    for one in plan.having(None):
        plan.progress.check()
        if one.meaning in (*INDEX_NAMES, *BOOKKEEPING_NAMES) or _is_row_index(plan, one):
            plan.assign(Role.IGNORED, one)
        elif one.meaning in ATTRIBUTE_NAMES or one.holds_genders:
            plan.assign(Role.ATTRIBUTE, one)
    _guess_file_name(plan)
    if not plan.the(Role.IDENTITY):
        _guess_named_identity(plan)
    if not plan.the(Role.IDENTITY):
        _guess_unnamed_identity(plan)
    if not plan.the(Role.IDENTITY):
        _guess_identity_by_a_word(plan)
    plan.assign(Role.ATTRIBUTE, *plan.having(None))


def attribute_name(one: Field) -> str:
    """The field's name without its group; "gender" for an unnamed column of genders."""
    return "gender" if not one.named and one.holds_genders else one.name.rpartition("/")[2]


def _set_aside_other_sets(plan: RolePlan) -> None:
    """With X_test as the features, y_train says nothing about them."""
    if features := plan.the(Role.FEATURES):
        others = [one for one in plan.contents.fields if one.is_matrix and one is not features]
        parts = {part_of(one.name) for one in others if one.width == features.width}
        parts -= {(), part_of(features.name)}
        plan.assign(Role.IGNORED, *(one for one in plan.having(None) if part_of(one.name) in parts))


def _set_aside_misfits(plan: RolePlan, rows: int) -> None:
    """Leave out what is no column of labels; but labels of the wrong length are an error."""
    others = [one for one in plan.contents.fields if plan.roles.get(one) != Role.FEATURES]
    fitting = {one for one in others if one.shape == (rows,)}
    identified = any(one.meaning in IDENTITY_NAMES for one in fitting)
    for one in others:
        if one in fitting or plan.roles.get(one) == Role.IGNORED:
            continue
        expected = one.meaning in (*FILE_NAMES, *ATTRIBUTE_NAMES) or (
            not identified and (one.meaning in IDENTITY_NAMES or not one.named)
        )
        if one in plan.chosen or (expected and one.is_column and one.width > 1):
            raise InputError(
                f"{plan.contents.name} has {rows:,} rows, but “{one.name}” has "
                f"{' × '.join(f'{size:,}' for size in one.shape)} values. There must be one label "
                "for each row. Correct the file, or ignore that column."
            )
        plan.assign(Role.IGNORED, one)
        if one.width > 1:
            plan.notes.append(f"“{one.name}” was left out: it does not hold one value per row.")


def _set_aside_boxes(plan: RolePlan) -> None:
    """Beside a column x, the column y is a face's position and not its label."""
    columns = {one.name.lower(): one for one in plan.having(None) if one.numeric}
    for group in {name.rpartition("/")[0] for name in columns}:
        box = [columns.get(f"{group}/{side}".lstrip("/")) for side in _BOX_SIDES]
        if box[0] and box[1]:
            plan.assign(Role.IGNORED, *filter(None, box))


def _is_row_index(plan: RolePlan, one: Field) -> bool:
    """pandas' index has no name, and keeps its numbers when rows are dropped or sorted."""
    fields, table = plan.contents.fields, plan.contents.table
    untitled = table is not None and table.header is not None and one.name.startswith("column ")
    if untitled or one.name.startswith(("Unnamed: ", "__index")):
        return one.numeric and not one.fractional
    return one is fields[0] and len(fields) > 1 and not one.named and one.counts_rows


def _guess_file_name(plan: RolePlan) -> None:
    if plan.the(Role.FILE_NAME):
        return
    open_fields = plan.having(None)
    named = [one for one in open_fields if one.meaning in FILE_NAMES]
    # deepface's `identity` is a path, whose folder is the person.
    by_value = [one for one in open_fields if one.holds_file_names and one.meaning != "identity"]
    if found := [one for one in named if one in by_value] or named or by_value:
        plan.assign(Role.IGNORED, *(one for one in by_value))
        plan.assign(Role.FILE_NAME, found[0])


def _guess_named_identity(plan: RolePlan) -> None:
    candidates = [
        one
        for one in plan.having(None)
        if one.meaning in IDENTITY_NAMES and (one.meaning in PERSON_NAMES or not one.fractional)
    ]
    candidates.sort(key=lambda one: (one.holds_file_names, IDENTITY_NAMES.index(one.meaning)))
    if not candidates:
        return
    row_names = [one for one in candidates if one.unique]
    plain = [one for one in candidates if not one.holds_file_names] or candidates
    certain = [one for one in plain if one.meaning in PERSON_NAMES]
    # Beside a column that groups the rows, one that differs in every row only names them.
    grouping = [one for one in plain if not one.unique]
    telling = any(len(one.counts) > 2 for one in grouping) or all(
        one.counts_rows or one.holds_file_names for one in row_names
    )
    likely = certain or (grouping if telling else []) or plain
    plan.assign(Role.IDENTITY, likely[0])
    spare = [one for one in row_names if one is not likely[0] and not likely[0].unique]
    spare = [one for one in candidates if one.holds_file_names and one is not likely[0]] or spare
    if spare and not plan.the(Role.FILE_NAME):
        plan.assign(Role.FILE_NAME, spare[0])
    if not all(_same_groups(likely[0], other) for other in likely[1:]):
        _doubt_identity(plan, likely)


def _guess_unnamed_identity(plan: RolePlan) -> None:
    unnamed = [one for one in plan.having(None) if not one.named and not one.fractional]
    features = plan.having(Role.FEATURES)
    if len(features) > 1 and features[0] in plan.chosen:
        unnamed = [one for one in unnamed if not one.numeric]
    likely = [one for one in unnamed if not one.numeric] or unnamed
    if not likely:
        return
    plan.assign(Role.IDENTITY, likely[0])
    if len(unnamed) > 1 and len(likely) > 1 and not plan.doubts:
        _doubt_identity(plan, likely)
    elif len(plan.contents.fields) > 1:
        plan.notes.append(f"“{likely[0].name}” of {plan.contents.name} was taken as the identity.")


def _guess_identity_by_a_word(plan: RolePlan) -> None:
    """Take LFW_label_10Samples, or the lone variable of labels.mat, but not smile_label."""
    fields = plan.having(None)
    lone = bool(plan.prefix) and len(fields) == 1
    telling = {*PERSON_NAMES, "label", *(("id", "class") if lone else ())}
    file = Path(plan.contents.name)
    by_file = lone and not plan.contents.tabular and named_like(file, IDENTITY_NAMES)
    likely = [
        one
        for one in fields
        if (by_file or telling.intersection(meanings(one.name)))
        and set(meanings(one.name)).isdisjoint(ATTRIBUTE_NAMES)
        and not one.fractional
        and len(one.counts) > 2
    ]
    if likely:
        plan.assign(Role.IDENTITY, likely[0])
        plan.notes.append(f"“{likely[0].name}” of {plan.contents.name} was taken as the identity.")
        if not all(_same_groups(likely[0], other) for other in likely[1:]):
            _doubt_identity(plan, likely)


def _same_groups(first: Field, second: Field) -> bool:
    pairs = set(zip(first.texts, second.texts, strict=True))
    return len(pairs) == len(set(first.texts)) == len(set(second.texts))


def _doubt_identity(plan: RolePlan, candidates: list[Field]) -> None:
    plan.doubts.append(
        Doubt(
            f"{plan.contents.name} has several columns that could say who each row shows: "
            f"{quoted_names(candidates)}.",
            f"--identity-column {plan.reference(candidates[0])}, or whichever is right",
        )
    )
