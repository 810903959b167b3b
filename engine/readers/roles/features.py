"""Which fields hold the embeddings. What could be an id, an index or an age is never guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Floats, Mask
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.source import Role
from engine.readers.files import is_file_name
from engine.readers.formats.fields import Field, stack_columns
from engine.readers.roles.plan import Doubt, RolePlan, quoted_names
from engine.readers.vocabulary import (
    ATTRIBUTE_NAMES,
    FEATURE_NAMES,
    IDENTITY_NAMES,
    INDEX_NAMES,
    PART_NAMES,
    named_like_labels,
    words,
)

USUAL_DIMENSIONS = (128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
_SAMPLE_ROWS = 2000
_NARROW = 16  # boxes and landmarks have fewer values than this, and embeddings more
_FEW_KEYS = 4
_MANY_PHOTOS = 100
_FEATURE_COLUMN = re.compile(r"(?i)(f|x|dim|feat|feature|column )_?\d+")
_NUMBERING = re.compile(r" \(\d+\)|\d+")
_EDGE = 4  # labels stand this close to either end of a table


def guess_features(plan: RolePlan) -> None:
    """Give the embeddings' fields their role unless the user has, and note any doubt in `plan`."""
    if _take_lone_column(plan):
        return
    plan.keyed = plan.contents.keyed or _is_keyed(plan)
    numeric = [one for one in plan.having(None) if one.numeric]
    if chosen := plan.having(Role.FEATURES):
        several_matrices = len(chosen) > 1 and any(one.is_matrix for one in chosen)
        plan.keyed = several_matrices or plan.contents.keyed or (plan.keyed and len(chosen) > 1)
    elif plan.keyed and numeric:
        plan.assign(Role.FEATURES, *numeric)
    elif arrays := _vector_fields(plan, numeric):
        _choose_array(plan, arrays)
    else:
        _choose_columns(plan, [one for one in numeric if one.is_column])
    _set_aside_labels_of_others(plan)


def _take_lone_column(plan: RolePlan) -> bool:
    """Whether the table is one embedding with a value on each line, as `numpy.savetxt` writes."""
    contents = plan.contents
    *index, values = contents.fields
    if contents.table is None or len(index) > 1 or not values.is_column:
        return False
    if plan.roles.get(values) != Role.FEATURES and not (
        values not in plan.roles
        and _NARROW <= values.width <= USUAL_DIMENSIONS[-1]
        and (not values.named or values.meaning in FEATURE_NAMES)
        and values.fractional
    ):
        return False
    if not all(is_index(plan, one) and plan.roles.get(one) != Role.FEATURES for one in index):
        return False
    plan.assign(Role.IGNORED, *index)
    plan.assign(Role.FEATURES, values)
    plan.contents = replace(contents, tabular=False)
    plan.notes.append(f"The {values.width:,} lines of {contents.name} were read as one embedding.")
    return True


def _set_aside_labels_of_others(plan: RolePlan) -> None:
    """Where arrays have no names, labels belong to the matrix that has as many rows."""
    features = plan.having(Role.FEATURES)
    if len(features) != 1 or not features[0].is_matrix:
        return
    unused = [
        one for one in plan.contents.fields if one.is_matrix and one.width == features[0].width
    ]
    counts = {one.vectors for one in unused} - {features[0].vectors}
    unnamed = [one for one in plan.having(None) if one.is_column and not one.named]
    plan.assign(Role.IGNORED, *(one for one in unnamed if one.width in counts))


def _is_keyed(plan: RolePlan) -> bool:
    """Whether the file maps names to vectors."""
    fields = plan.contents.fields
    labelled = not set(plan.roles.values()) <= {Role.FEATURES, Role.IGNORED}
    if plan.contents.tabular or labelled or not all(one.numeric for one in fields):
        return False
    if all(is_file_name(one.name) for one in fields):
        return True
    widths = Counter(one.width for one in fields if one.width)
    if len(fields) < 2 or not widths or 4 * max(widths.values()) < 3 * widths.total():
        return False
    if _are_columns(fields):
        return False
    if len(fields) > 3 * _FEW_KEYS:
        return True
    if not any(one.is_matrix or one.meaning in FEATURE_NAMES for one in fields):
        return True
    if any(one.meaning or set(words(one.name)) & {*PART_NAMES, "arr"} for one in fields):
        return False
    # A few large arrays are more likely sets, or models, than people.
    labelled_square = any(one.vectors == one.width for one in fields) and any(
        one.is_column and not one.fractional for one in fields
    )
    return len(fields) > _FEW_KEYS or (
        all(one.vectors < _MANY_PHOTOS for one in fields) and not labelled_square
    )


def _are_columns(fields: Sequence[Field]) -> bool:
    """Whether some arrays are named as only the columns of a table are."""
    columns = [one for one in fields if one.is_column]
    labels = (*IDENTITY_NAMES, *ATTRIBUTE_NAMES, *INDEX_NAMES)
    if any(one.meaning in labels and not one.fractional for one in columns):
        return True
    numbered = sum(bool(_FEATURE_COLUMN.fullmatch(one.name)) for one in columns)
    return 2 * numbered > len(fields) and columns[0].width not in USUAL_DIMENSIONS


def _vector_fields(plan: RolePlan, numeric: list[Field]) -> list[Field]:
    """The fields that could hold whole embeddings, one or many."""
    matrices = [one for one in numeric if one.is_matrix or one.stored_shape == (1, one.width)]
    if plan.contents.tabular:
        wide = any(one.width >= _NARROW or one.meaning in FEATURE_NAMES for one in matrices)
        return matrices if wide or len(numeric) < _NARROW else []
    if real := [one for one in matrices if one.is_matrix]:
        return real
    single = [one for one in numeric if one.is_column and one.width > 1]
    if len(single) != 1:
        return [one for one in single if one.meaning in FEATURE_NAMES]
    labels = named_like_labels(Path(plan.contents.name)) and not single[0].fractional
    return [] if labels else single


def _choose_array(plan: RolePlan, arrays: list[Field]) -> None:
    named = [one for one in arrays if one.meaning in FEATURE_NAMES]
    likely = named or arrays
    likely = [one for one in likely if one.width >= _NARROW] or likely
    plan.assign(Role.FEATURES, likely[0])
    if len(likely) > 1:
        plan.doubts.append(
            Doubt(
                f"{plan.contents.name} has several arrays that could be the embeddings: "
                f"{quoted_names(likely)}. Choose one, or all if each is a person.",
                f"--feature-columns {plan.reference(likely[0])}",
            )
        )


def _choose_columns(plan: RolePlan, numeric: list[Field]) -> None:
    unclaimed = [one for one in numeric if not one.meaning or one.meaning in FEATURE_NAMES]
    columns = _largest_family(plan, unclaimed)
    if len(columns) < 2 or len({one.shape for one in columns}) > 1:
        table = plan.contents.table
        if table and (key := table.unused_delimiter()):
            raise InputError(
                f"The lines of {table.name} were not cut into cells. Say that its delimiter is "
                f"the {key} (--delimiter {key})."
            )
        shapes = [one for one in plan.contents.fields if len(one.shape) > 2]
        cause = (
            f"“{shapes[0].name}” has the shape {shapes[0].stored_shape}, not rows × features"
            if shapes
            else f"it has only {quoted_names(plan.contents.fields)}"
        )
        raise InputError(
            f"{plan.contents.name} holds no embeddings: {cause}. If it holds labels, open the "
            "embeddings and add it as their labels file."
        )
    if len(columns) > 2 and is_index(plan, columns[0]):
        columns = columns[1:]
    rows = columns[0].shape[0]
    sample = np.unique(np.linspace(0, rows - 1, min(rows, _SAMPLE_ROWS)).astype(int))
    values = stack_columns(plan.contents, columns, SILENT, sample)
    odd = _odd_columns(values[np.isfinite(values).all(axis=1)], named=columns[-1].named)
    suspects = [one for one, flag in zip(columns, odd, strict=True) if flag]
    plan.assign(Role.FEATURES, *(one for one, flag in zip(columns, odd, strict=True) if not flag))
    if suspects:
        _doubt_columns(plan, suspects, columns)
    elif not columns[-1].named:
        _doubt_dimension(plan, columns)


def _largest_family(plan: RolePlan, columns: list[Field]) -> list[Field]:
    """Columns named alike but for a number, such as f0…f511; or all, if most have no such kin."""
    families: dict[str, list[Field]] = defaultdict(list)
    for one in plan.having(None):
        if one.is_column and not (one.meaning and one.meaning not in FEATURE_NAMES):
            blank_header = one.name.startswith("column ")
            families["#" if blank_header else _NUMBERING.sub("", one.name.lower())].append(one)
    numeric = set(columns)
    ranked = sorted((_span(group, numeric) for group in families.values()), key=len, reverse=True)
    if not ranked or (2 * len(ranked[0]) < len(columns) > 0 and len(ranked[0]) < _NARROW):
        return columns
    if len(ranked) > 1 and len(ranked[1]) >= _NARROW:
        first, second = (f"{group[0].name}:{group[-1].name}" for group in ranked[:2])
        plan.doubts.append(
            Doubt(
                f"{plan.contents.name} has two runs of columns that could be the embeddings: "
                f"{first} and {second}.",
                f"--feature-columns {first}",
            )
        )
    return ranked[0] if len(ranked[0]) > 1 else columns


def _span(family: list[Field], numeric: set[Field]) -> list[Field]:
    """Text among the features stays one of them, to be reported. Unnamed ends may be labels."""
    places = [place for place, one in enumerate(family) if one in numeric]
    if not places:
        return []
    return family if family[0].named else family[places[0] : places[-1] + 1]


def is_index(plan: RolePlan, one: Field) -> bool:
    """Whether this is a first column without a name that counts the rows."""
    first = one is plan.contents.fields[0] and not one.named
    return first and one.shape[0] > 2 and one.counts_rows


def _odd_columns(values: Floats, *, named: bool) -> Mask:
    """The columns whose values are of another kind than those of most."""
    rows, width = values.shape
    if not rows:
        return np.zeros(width, bool)
    edge = np.minimum(np.arange(width), np.arange(width)[::-1]) < _EDGE
    whole = (values == np.rint(values)).all(axis=0)
    size = np.abs(values).mean(axis=0, dtype=np.float64)
    odd: Mask = edge & (size > 10 * np.quantile(size, 0.75, method="lower")) & (rows > 2)
    if 2 * whole.sum() <= width:
        # A unit that never fires is all zeros; so is the label of a file with one person.
        outermost = np.isin(np.arange(width), (0, width - 1))
        unusual_width = not named and width not in USUAL_DIMENSIONS
        by_chance = named & (rows < 8) & (size <= 3 * np.median(size))
        odd |= whole & ~by_chance & np.where(size > 0, edge | (rows > 2), outermost & unusual_width)
    elif rows >= 12 and not named:
        rising = (values[1:] >= values[:-1]).all(axis=0) & (values[-1] > values[0])
        signed = (values < 0).any(axis=0)
        odd |= edge & (rising | ~whole | (~signed & (signed.mean() > 0.8)))
    return odd & (not odd.all())


def _doubt_columns(plan: RolePlan, suspects: list[Field], columns: Sequence[Field]) -> None:
    first = suspects[0]
    examples = ", ".join(text or "blank" for text in first.texts[:3])
    name = plan.reference(first)
    plan.doubts.append(
        Doubt(
            f"{plan.contents.name}: the numbers in {quoted_names(suspects)} are unlike the other "
            f"features; “{first.name}” begins {examples}. They may be an identity, an index or an "
            "attribute such as age.",
            f"--identity-column {name}, --attribute-columns {name} or --ignore-columns {name}; "
            f"if all are features, --feature-columns {_range(columns)}",
        )
    )


def _doubt_dimension(plan: RolePlan, columns: list[Field]) -> None:
    for extra in range(1, _EDGE):
        if len(columns) - extra in USUAL_DIMENSIONS:
            plan.doubts.append(
                Doubt(
                    f"{plan.contents.name} has {len(columns)} unnamed columns of numbers, {extra} "
                    f"more than the usual {len(columns) - extra}. Some may not be features.",
                    f"--feature-columns {_range(columns[extra:])}, or whichever range is right",
                )
            )


def _range(columns: Sequence[Field]) -> str:
    reference = f"{columns[0].name}:{columns[-1].name}".replace("column ", "")
    return f'"{reference}"' if " " in reference else reference
