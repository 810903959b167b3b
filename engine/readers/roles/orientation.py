"""Whether a matrix or a table has its embeddings in rows or in columns."""

import re
from collections.abc import Collection

from engine.data.dataset import MAX_FEATURES
from engine.data.source import AUTO, Role
from engine.readers.files import is_file_name
from engine.readers.formats.fields import Field
from engine.readers.roles.features import USUAL_DIMENSIONS, is_index
from engine.readers.roles.plan import Doubt, RolePlan
from engine.readers.vocabulary import FEATURE_NAMES, FILE_NAMES, IDENTITY_NAMES, meaning

_FEATURE_STEMS = ("f", "e", "d", "z", "dim", "pc", "component")


def orient(plan: RolePlan, label_counts: Collection[int], samples_in: str) -> None:
    """Follow `samples_in`, or else the labels; without either, doubt a shape that looks turned.

    `label_counts` are the numbers of rows of the labels files.
    """
    features = plan.having(Role.FEATURES)
    table = plan.contents.tabular and len(features) > 1 and not plan.keyed
    if samples_in == "columns":
        _turn(plan, table=table)
    if samples_in != AUTO or plan.keyed or plan.contents.saved:
        return
    if table:
        _orient_table(plan, features, label_counts)
    elif len(features) == 1 and features[0].is_matrix and not plan.contents.tabular:
        _orient_matrix(plan, features[0], label_counts)


def _orient_matrix(plan: RolePlan, matrix: Field, label_counts: Collection[int]) -> None:
    rows, width = matrix.shape
    columns = [one for one in plan.contents.fields if one.is_column]
    counts = {
        one.width
        for one in columns
        if one.meaning in (*IDENTITY_NAMES, *FILE_NAMES) or not one.numeric
    } | {*label_counts}
    if rows in counts:
        return
    if width in counts and (plan.contents.column_major or _looks_turned(rows, width)):
        _turn_for_labels(plan, table=False)
    elif _looks_turned(rows, width) and not any(
        one.width == rows and (one.meaning or not one.fractional) for one in columns
    ):
        plan.transposed = width > MAX_FEATURES
        _doubt(plan, f"is {rows:,} × {width:,}", rows, width)


def _orient_table(plan: RolePlan, features: list[Field], label_counts: Collection[int]) -> None:
    rows, samples = features[0].width, _sample_columns(plan)
    if all(is_file_name(one.name) for one in features):
        _doubt(plan, "has file names for headings", rows, len(samples))
        return
    if not _looks_turned(rows, len(features)) or rows in label_counts:
        return
    others = [one for one in plan.contents.fields if one not in samples]
    if _name_features([one.name for one in features]) or not all(
        is_index(plan, one) or _name_features(one.texts) for one in others
    ):
        return
    if len(samples) in label_counts:
        _turn_for_labels(plan, table=True)
    elif not plan.doubts or features[0].named:
        _doubt(plan, f"is {rows:,} × {len(samples):,}", rows, len(samples))


def _looks_turned(rows: int, width: int) -> bool:
    return rows in USUAL_DIMENSIONS and width not in USUAL_DIMENSIONS


def _name_features(names: Collection[str | None]) -> bool:
    """Whether these are f0, f1… or the like."""
    stems = {re.sub(r"[\W_]*\d+$", "", name or "").lower() for name in names}
    return all(stem in _FEATURE_STEMS or meaning(stem) in FEATURE_NAMES for stem in stems)


def _sample_columns(plan: RolePlan) -> list[Field]:
    """A table's columns that are embeddings if it lies that way. Their names need not be alike."""
    features = plan.having(Role.FEATURES)
    if features[0] in plan.chosen:
        return features
    return [
        one
        for one in plan.contents.fields
        if one in features
        or (
            one.numeric
            and one.is_column
            and one not in plan.chosen
            and (one.fractional or is_file_name(one.name))
        )
    ]


def _turn(plan: RolePlan, *, table: bool) -> None:
    plan.transposed = not plan.keyed
    if not table:
        return
    samples = _sample_columns(plan)
    plan.assign(Role.FEATURES, *samples)
    others = plan.having(None)
    plan.assign(Role.IGNORED, *others)
    plan.notes += [
        f"“{one.name}” was left out: it is no embedding."
        for one in others
        if not is_index(plan, one)
    ]
    plan.doubts.clear()  # they were about columns as features
    if all(one.named for one in samples):  # each heading says whose embedding is below it
        plan.keyed, plan.transposed = True, False


def _turn_for_labels(plan: RolePlan, *, table: bool) -> None:
    _turn(plan, table=table)
    plan.notes.append("Each column was read as one embedding, because the labels fit so.")


def _doubt(plan: RolePlan, evidence: str, rows: int, width: int) -> None:
    question = (
        f"{plan.contents.name} {evidence}. That may be {rows:,} embeddings in rows, or {width:,} "
        "embeddings in columns."
    )
    plan.doubts.insert(0, Doubt(question, "--samples-in rows or --samples-in columns"))
