"""The map that removes attributes from unit embeddings, and how it is fitted.

BLAS adds in an order that depends on the batch and the processor. Here both sides of each product
are multiples of 2⁻²⁰ whose lengths multiply to less than 2¹³, so float64 holds every partial sum
exactly and the order cannot matter. All else is +, ×, ÷ and √, which IEEE 754 fixes to the bit.

Groups differ in covariance as well as in mean, which linear erasure cannot touch. A covariance
estimated from some hundred people is mostly noise, and correcting that noise would plant new
differences. So each difference is believed only as far as it shows again in other people.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.attributes import Attribute, read_attribute
from engine.data.dataset import Dataset
from engine.data.splits import people_of, row_weights, stratified_group_folds

_GRID = 2.0**20
_SQUARINGS = 10
_RIDGE = 1e-4  # real covariances are nearly singular
_FOLDS = 5
_ROUNDS = 4
_MAX_DIRECTIONS = 512
_PEOPLE_PER_DIRECTION = 4  # with fewer, the directions would span the fitted faces themselves
_FAINTEST = 0.02  # of the mean variance; fainter directions drown in a negative's own noise
_NARROWEST = 0.15  # of the common variance, for any group in any direction
_GATE_C = 0.1
# These two were chosen on held-out halves of a fitting set; docs/method-privacy.md says why.
_OVERSHOOT = 1.3
_REMOVED_SHARE = 0.1  # of the main directions, at strength 1
_MAX_FEATURES = 4096
_MIN_PEOPLE = _FOLDS  # also keeps a group's stored mean from being somebody's face


@dataclass(frozen=True, eq=False)
class Step:
    """x ↦ x + Σ p_g (z · maps[g] · write + shifts[g]), scaled to unit length.

    Here z = x · read, and p = softmax(z · gate + bias) says how likely each group is.
    Galleries keep these arrays for good, so their names and meanings must never change.
    """

    read: Doubles  # d × r
    gate: Doubles  # r × groups
    bias: Doubles  # groups
    maps: Doubles  # groups × r × r
    write: Doubles  # r × d
    shifts: Doubles  # groups × d

    @classmethod
    def rounded(cls, **arrays: Array) -> Step:
        return cls(**{name: _on_grid(array) for name, array in arrays.items()})

    def apply(self, unit: Array) -> Doubles:
        rows = _on_grid(unit)
        seen = _on_grid(rows @ self.read)
        chances = _softmax(seen @ self.gate + self.bias)
        change = np.zeros_like(seen)
        for chance, group_map in zip(chances.T, self.maps, strict=True):
            change += chance[:, None] * (seen @ group_map)
        moved = _on_grid(rows + _on_grid(change) @ self.write + chances @ self.shifts)
        lengths = np.sqrt(np.square(moved).sum(axis=1, keepdims=True))
        # A row of which nothing is left has no direction; any fixed one will do.
        result = np.full_like(moved, moved.shape[1] ** -0.5)
        np.divide(moved, lengths, out=result, where=lengths > 0)
        return result


def _on_grid(values: Array) -> Doubles:
    return np.rint(np.asarray(values, np.float64) * _GRID) / _GRID


def _softmax(logits: Doubles) -> Doubles:
    """Softmax with (1 + t/n)ⁿ for exp(t), whose last bits differ between processors."""
    powers = np.maximum(0, 1 + (logits - logits.max(axis=1, keepdims=True)) / 2**_SQUARINGS)
    for _ in range(_SQUARINGS):
        powers *= powers
    powers = _on_grid(powers)
    return _on_grid(powers / powers.sum(axis=1, keepdims=True))


_PARTS = tuple(field.name for field in fields(Step))


@dataclass(frozen=True, eq=False)
class Eraser:
    """Removes attributes from embeddings. It holds statistics of groups, and nobody's face."""

    steps: tuple[Step, ...]

    def apply(self, unit: Floats) -> Floats:
        """Erase n × d unit rows. Each result depends on its own row alone, on any processor."""
        rows: Array = unit
        for step in self.steps:
            rows = step.apply(rows)
        return rows.astype(np.float32)

    def to_arrays(self) -> dict[str, Array]:
        """The eraser as named arrays. Galleries keep them, so no name or meaning may change."""
        return {
            f"step{number}.{part}": getattr(step, part)
            for number, step in enumerate(self.steps)
            for part in _PARTS
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Eraser:
        numbers = range(len(arrays) // len(_PARTS))
        return cls(tuple(Step(*(arrays[f"step{n}.{part}"] for part in _PARTS)) for n in numbers))


def fit_eraser(
    data: Dataset,
    attributes: tuple[str, ...],
    strength: float,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Eraser:
    """Fit an eraser of the `attributes`, on the rows that have labels. Strength 0 is linear."""
    return Eraser(
        run_detached(lambda: _fit_steps(data, attributes, strength, random, progress), progress)
    )


def _centred(rows: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(rows - np.average(rows, axis=0, weights=weights))


def _scatter(rows: Doubles, weights: Doubles) -> Doubles:
    """The weighted mean of xxᵀ, which for centred rows is their covariance."""
    scaled = rows * np.sqrt(weights / weights.sum())[:, None]
    return np.asarray(scaled.T @ scaled)


def _on_eigenvalues(function: Callable[[Doubles], Doubles], symmetric: Doubles) -> Doubles:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * function(values)) @ vectors.T)


def _root(symmetric: Doubles) -> Doubles:
    return _on_eigenvalues(lambda values: np.sqrt(values.clip(0)), symmetric)


def _fit_linear(rows: Doubles, weights: Doubles, attributes: Sequence[Attribute]) -> Step:
    """Fit LEACE, the step after which all groups have one mean."""
    from scipy.linalg import orth  # slow to import, and not needed to apply an eraser

    mean = np.average(rows, axis=0, weights=weights)
    telling = orth(np.hstack([_cross_covariance(rows, weights, one) for one in attributes]))
    dimension, rank = telling.shape
    if rank > dimension - 2:
        raise InputError(
            f"Erasure would remove {rank} of the {dimension} directions of these embeddings, and "
            "leave too little to recognise anyone. Erase fewer attributes.",
            "erase",
        )
    solved = np.linalg.solve(_scatter(rows - mean, weights) + _RIDGE * np.eye(dimension), telling)
    read = solved @ np.linalg.inv(telling.T @ solved)
    return Step.rounded(
        read=read,
        gate=np.zeros((rank, 1)),
        bias=np.zeros(1),
        maps=-np.eye(rank)[None],
        write=telling.T,
        shifts=(mean @ read @ telling.T - mean)[None],
    )


def _cross_covariance(rows: Doubles, weights: Doubles, attribute: Attribute) -> Doubles:
    """The rows' covariance with an attribute, up to scale and without the last group's column."""
    known = attribute.known
    if attribute.numbers is None:
        targets = np.eye(attribute.group_count)[attribute.groups[known], :-1]
    else:
        targets = attribute.numbers[known, None] / np.abs(attribute.numbers[known]).max()
    targets = _centred(targets, weights[known])
    return np.asarray(rows[known].T @ (weights[known, None] * targets / targets.std(axis=0)))


def _fit_transport(
    rows: Doubles,
    groups: Integers,
    people: Integers,
    weights: Doubles,
    strength: float,
    random: np.random.Generator,
    progress: Progress,
) -> Step | None:
    """Fit the step that moves all groups onto one law. None if no group's rows vary."""
    members = [groups == group for group in range(groups.max() + 1)]
    means = np.array([np.average(rows[one], axis=0, weights=weights[one]) for one in members])
    basis = _main_directions(_centred(rows, weights), weights, len(np.unique(people)))
    if not basis.size:
        return None
    within = (rows - means[groups]) @ basis
    rank = basis.shape[1]
    common = _scatter(within, weights) + _FAINTEST**2 / len(basis) * np.eye(rank)
    colour = _root(common)
    white = within @ np.linalg.inv(colour)
    excess = _OVERSHOOT * _confirmed_excess(white, groups, people, weights, random, progress)
    # What transport leaves behind lies where the groups differed most, so those directions go.
    shares = np.bincount(groups, weights) / weights.sum()
    disagreement = _root(np.tensordot(shares, excess @ excess, 1))
    kept = np.linalg.eigh(disagreement).eigenvectors[
        :, : rank - round(_REMOVED_SHARE * strength * rank)
    ]
    projection = np.linalg.solve(colour, kept) @ kept.T @ colour
    maps = []
    for one in excess:
        progress.check()
        own = _on_eigenvalues(lambda size: np.maximum(1 + size, _NARROWEST), one)
        maps.append(_optimal_map(colour @ own @ colour, common) @ projection - np.eye(rank))
    gate, bias = _fit_gate(rows @ basis, groups)
    shifts = -means - np.einsum("gi,gij->gj", means @ basis, np.array(maps)) @ basis.T
    return Step.rounded(
        read=basis, gate=gate, bias=bias, maps=np.array(maps), write=basis.T, shifts=shifts
    )


def _main_directions(rows: Doubles, weights: Doubles, people: int) -> Doubles:
    variances, directions = np.linalg.eigh(_scatter(rows, weights))
    strong = np.count_nonzero(variances > _FAINTEST / len(variances))
    count = min(int(strong), _MAX_DIRECTIONS, people // _PEOPLE_PER_DIRECTION)
    return np.asarray(directions[:, ::-1][:, :count])


def _confirmed_excess(
    white: Doubles,
    groups: Integers,
    people: Integers,
    weights: Doubles,
    random: np.random.Generator,
    progress: Progress,
) -> Doubles:
    """Each group's covariance less the common one: axes from some people, sizes from the others."""
    sizes = np.bincount(groups, weights)

    def covariances(chosen: Mask) -> Doubles:
        parts = (chosen & (groups == group) for group in range(len(sizes)))
        return np.array([_scatter(white[part], weights[part]) for part in parts])

    def excess(own: Doubles) -> Doubles:
        return np.asarray(own - np.tensordot(sizes / sizes.sum(), own, 1))

    whole = covariances(np.ones(len(white), bool))
    total = np.zeros_like(whole)
    for turn in range(_ROUNDS):
        folds = stratified_group_folds(people, groups, _FOLDS, random)
        for fold in range(_FOLDS):
            progress.report((turn * _FOLDS + fold) / (_ROUNDS * _FOLDS))
            held = covariances(folds == fold)
            share = (np.bincount(groups, weights * (folds == fold)) / sizes)[:, None, None]
            axes = np.linalg.eigh(excess((whole - share * held) / (1 - share))).eigenvectors
            confirmed = (axes * (excess(held) @ axes)).sum(axis=1)
            total += (axes * confirmed[:, None]) @ axes.mT
    return total / (_ROUNDS * _FOLDS)


def _optimal_map(source: Doubles, target: Doubles) -> Doubles:
    """Of the linear maps that turn one covariance into the other, the one that moves rows least."""
    half = _root(source)
    inverse = np.linalg.inv(half)
    return np.asarray(inverse @ _root(half @ target @ half) @ inverse)


def _fit_gate(seen: Doubles, groups: Integers) -> tuple[Doubles, Doubles]:
    from sklearn.linear_model import LogisticRegression  # slow to import

    scale = np.sqrt(seen.shape[1])  # gives features a variance near one
    model = LogisticRegression(C=_GATE_C, class_weight="balanced", max_iter=1000)
    model.fit(seen * scale, groups)
    # For two groups scikit-learn keeps only the second one's odds.
    missing = len(model.classes_) - len(model.coef_)
    gate = np.pad(model.coef_.T * scale, ((0, 0), (missing, 0)))
    return gate, np.pad(model.intercept_, (missing, 0))


def _fit_steps(
    data: Dataset,
    names: tuple[str, ...],
    strength: float,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Step, ...]:
    if data.dimension > _MAX_FEATURES:
        raise InputError(
            f"{data.title} has {data.dimension:,} features per row, and erasure takes at most "
            f"{_MAX_FEATURES:,}. Erase before the features are enlarged.",
            "erase",
        )
    unique = dict.fromkeys(name.strip().lower() for name in names)
    attributes = [read_attribute(data, name, _MIN_PEOPLE, "erase") for name in unique]
    rows, people = data.unit[:].astype(np.float64), people_of(data)
    weights = row_weights(people)
    steps = []
    transported = attributes if strength else []
    for attribute, share in zip(transported, progress.split(*[1] * len(transported)), strict=True):
        known = attribute.known
        step = _fit_transport(
            rows[known],
            attribute.groups[known],
            people[known],
            weights[known],
            strength,
            random,
            share,
        )
        if step:
            steps.append(step)
            rows = step.apply(rows)
    labelled = np.any([attribute.known for attribute in attributes], axis=0)
    return (*steps, _fit_linear(rows, weights * labelled, attributes))
