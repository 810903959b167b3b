"""The attacker's own labelled faces: kept apart from the tested people, and labelled like them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.core.arrays import Array, Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import listed, round_percent
from engine.core.workers import blocks, run_all, run_detached
from engine.data.attributes import Attribute
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN, Labels

_FIELD = "outside"
_CLOSEST_STRANGERS = 0.99  # the share of tested rows whose nearest stranger is less alike
_MAX_VALUES = 100  # of an attribute with groups
_SAME_NAME = 0.15  # what an equal name counts for, as a share of rows read alike
_CLEARLY = 0.6  # the share of a label's rows that must read as a group of another name
_MAX_WIDTH = 512


@dataclass(frozen=True, eq=False)
class OutsideLabels:
    """The outside rows that have one attribute, in the terms of the tested people."""

    rows: Integers
    targets: Array
    assumptions: tuple[str, ...]


def require_same_model(tested: Dataset, outside: Dataset, progress: Progress) -> None:
    """Refuse faces that do not vary in the directions in which the tested ones do."""
    tested.require_comparable(outside, _FIELD)
    step = -(-tested.dimension // _MAX_WIDTH)

    def shape(unit: Floats) -> Doubles:
        rows = unit[:, ::step].astype(np.float64)
        moments = rows.T @ rows / len(rows)
        return np.asarray(moments - np.eye(len(moments)) * moments.trace() / len(moments))

    def compare() -> bool:
        # Whole people lie on each side, or their photos would make any two halves look alike.
        order = np.argsort(tested.identity_labels.codes, kind="stable")
        first, second = (shape(tested.unit[half]) for half in np.array_split(order, 2))
        shared = np.vdot(first, second)
        telling = shared > 0.3 * np.vdot(first, first)
        return bool(telling and np.vdot(first, shape(outside.unit[:])) < 0.15 * shared)

    if run_detached(compare, progress):
        raise InputError(
            f"The embeddings of {outside.title} vary in other directions than those of "
            f"{tested.title}, so they seem to come from another model. Make both with one.",
            _FIELD,
        )


def lookalikes(tested: Dataset, people: Integers, outside: Dataset, progress: Progress) -> Mask:
    """The outside rows that may show a tested person: they come closer than strangers do."""
    unit = tested.unit[:]

    def nearest_stranger(rows: slice) -> Floats:
        cosines = np.where(people[rows, None] == people, -1, unit[rows] @ unit.T)
        return np.asarray(cosines.max(axis=1))

    def nearest(rows: slice) -> Floats:
        return np.asarray((outside.unit[rows] @ unit.T).max(axis=1))

    strangers = np.concatenate(run_all(nearest_stranger, blocks(len(unit), 256), progress))
    found = np.concatenate(run_all(nearest, blocks(len(outside), 256), progress))
    return np.asarray(found > np.quantile(strangers, _CLOSEST_STRANGERS))


def label_outside(
    outside: Dataset, name: str, tested: Dataset, attribute: Attribute, training: Integers
) -> OutsideLabels:
    """Match the outside labels with the tested ones. Only the `training` rows are consulted."""
    labels = outside.attribute(name, _FIELD)
    assumptions: tuple[str, ...] = ()
    if attribute.numbers is not None:
        targets: Array = np.append(labels.value_numbers, np.nan)[labels.codes]
        rows, wanted = np.flatnonzero(np.isfinite(targets)), "numbers"
    else:
        groups = np.full(len(labels.values), UNKNOWN)
        if len(groups) <= _MAX_VALUES:
            shares = _read_as(outside, labels, tested.unit[training], attribute.groups[training])
            groups, assumptions = _pair(labels, attribute.group_names, shares, outside.title)
        targets = np.append(groups, UNKNOWN)[labels.codes]
        rows, wanted = np.flatnonzero(targets != UNKNOWN), listed(attribute.group_names)
    if len(np.unique(targets[rows])) < 2:
        raise InputError(
            f"“{name}” in {outside.title} has {listed(labels.values) or 'no labels'}, and the "
            f"tested people have {wanted}. At least two values must be in both; rename them in a "
            "labels file.",
            _FIELD,
        )
    return OutsideLabels(rows, targets[rows], assumptions)


def _read_as(outside: Dataset, labels: Labels, unit: Floats, groups: Integers) -> Doubles:
    """For each outside label, the share of its rows that lie nearest to each tested group."""
    count = groups.max() + 1
    means = np.array([unit[groups == group].mean(axis=0) for group in range(count)])
    means -= means.mean(axis=0)
    faces, codes = outside.unit[np.flatnonzero(labels.known)], labels.codes[labels.known]
    # Each source has an offset of its own, which is taken out with all labels weighing alike.
    if len(faces):
        faces -= np.average(faces, axis=0, weights=1 / np.bincount(codes)[codes]).astype(np.float32)
    tally = np.zeros((len(labels.values), count))
    np.add.at(tally, (codes, (faces @ means.T - np.vecdot(means, means) / 2).argmax(axis=1)), 1)
    return np.asarray(tally / tally.sum(axis=1, keepdims=True))


def _pair(
    labels: Labels, names: tuple[str, ...], shares: Doubles, title: str
) -> tuple[Integers, tuple[str, ...]]:
    """Each outside label's group: by its name, unless its faces clearly say otherwise."""
    same = np.array(
        [[one.casefold() == name.casefold() for name in names] for one in labels.values]
    )
    same = same.reshape(shares.shape)
    # A rare label, such as "unknown", must not take a group from a common one.
    sizes = labels.counts()
    evidence = shares * np.minimum(1, sizes / (0.1 * sizes.max(initial=1)))[:, None]
    groups, guessed = np.full(len(labels.values), UNKNOWN), []
    pairs = linear_sum_assignment(evidence + _SAME_NAME * same, maximize=True)
    for code, group in zip(*pairs, strict=True):
        if evidence[code, group] >= _CLEARLY and not same[code, group]:
            groups[code] = group
            share = round_percent(round(shares[code, group], 2))
            guessed.append(f"“{labels.values[code]}” as “{names[group]}” ({share} look so)")
    for code, group in zip(*np.nonzero(same), strict=True):
        if groups[code] == UNKNOWN and group not in groups:
            groups[code] = group
    unused = [f"“{one}”" for one, group in zip(labels.values, groups, strict=True) if group < 0]
    said = {
        f"Judging by their faces, labels of {title} were taken thus: {listed(guessed)}.": guessed,
        f"Faces of {title} labelled {listed(unused)} fit no tested group, and are unused.": unused,
    }
    return groups, tuple(text for text, found in said.items() if found)
