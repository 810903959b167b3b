"""The map that removes attributes from unit embeddings, and how it is fitted.

BLAS adds in an order that depends on the batch and the processor. Here both sides of each product
are multiples of 2⁻²⁰ whose lengths multiply to less than 2¹³, so float64 holds every partial sum
exactly and the order cannot matter. All else is +, ×, ÷ and √, which IEEE 754 fixes to the bit.

Groups differ in covariance as well as in mean, which linear erasure cannot touch. A covariance
estimated from some hundred people is mostly noise, and correcting that noise would plant new
differences. So each difference is believed only as far as it shows again in other people. What
that misses is spread over all directions, and only removing some of them lessens it: whoever holds
the eraser can undo any mere damping.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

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
_FAINTEST = 0.02  # of the mean variance, for a main direction
_NEGLIGIBLE = 0.03  # of all variance; if the main directions leave no more, the rest is removed
_MAX_SPARED = 1024  # directions; the arrays that remove them grow with their square
_NARROWEST = 0.15  # of the common variance, for any group in any direction
# These were chosen on held-out people of a fitting set; docs/method-privacy.md says how.
_GATE_C = 0.1
_REMOVED = 0.15  # of the variance, at strength 1
_EVEN_LEAK = 0.1  # what any direction is taken to leak, in units of the mean that is seen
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


def _fit_projection(rows: Doubles, weights: Doubles, removed: Doubles) -> Step:
    """Fit the step that centres rows and removes d × m directions, moving rows least (LEACE)."""
    mean = np.average(rows, axis=0, weights=weights)
    # SciPy's `orth` would hold the interpreter, for a second where features are many.
    axes, sizes, _ = np.linalg.svd(removed, full_matrices=False)
    telling = axes[:, sizes > sizes.max(initial=0) * max(removed.shape) * np.finfo(float).eps]
    dimension, rank = telling.shape
    if rank > dimension - 2:
        raise InputError(
            f"Erasure would remove {rank} of the {dimension} directions of these embeddings, and "
            "leave too little to recognise anyone. Erase fewer attributes, or less strongly.",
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


def _mean_directions(rows: Doubles, weights: Doubles, attributes: Sequence[Attribute]) -> Doubles:
    """The d × m directions without which all groups have one mean."""
    return np.hstack([_cross_covariance(rows, weights, one) for one in attributes])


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
    main: Doubles,
    removed: Doubles,
    budget: float,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Step, Doubles] | None:
    """Choose further directions to remove, and fit the step that equalises covariances in the rest.

    The step removes nothing itself, so that the gates of later attributes still see everything.

    Args:
        rows: The n × d rows that have a label, with their `groups`, `people` and `weights`.
        main: The d × r main directions, the strongest first.
        removed: The d × m directions that will be removed in any case.
        budget: The share of the remaining variance that the further directions may hold.

    Returns:
        The step and the further directions, as columns. None if no direction is left to work in.
    """
    from scipy.linalg import null_space  # slow to import, and not needed to apply an eraser

    basis = main[:, : len(np.unique(people)) // _PEOPLE_PER_DIRECTION]
    mean = np.average(rows, axis=0, weights=weights) @ basis
    seen = rows @ basis - mean
    free = null_space(removed.T @ basis)
    if not free.size:
        return None
    covariance = _scatter(seen, weights) + _FAINTEST**2 / len(basis) * np.eye(len(mean))
    # Rows of `loadings` are the directions for which the columns of `whiten` give coordinates.
    whiten = free @ np.linalg.inv(_root(free.T @ covariance @ free))
    loadings = whiten.T @ covariance
    excess = _confirmed_excess(seen @ whiten, groups, people, weights, random, progress)
    shares = np.bincount(groups, weights) / weights.sum()
    kept, dropped = _split_by_leak(np.tensordot(shares, excess @ excess, 1), loadings, budget)
    whiten, written = whiten @ kept, kept.T @ loadings
    common = written @ written.T
    colour = _root(common)
    maps = []
    for one in kept.T @ excess @ kept:
        progress.check()
        own = _on_eigenvalues(lambda size: np.maximum(1 + size, _NARROWEST), one)
        change = _optimal_map(colour @ own @ colour, common) - np.eye(len(own))
        maps.append(whiten @ colour @ change @ np.linalg.solve(colour, written))
    gate, bias = _fit_gate(rows @ basis, groups, weights)
    shifts = -mean @ np.array(maps) @ basis.T
    step = Step.rounded(
        read=basis, gate=gate, bias=bias, maps=np.array(maps), write=basis.T, shifts=shifts
    )
    return step, basis @ loadings.T @ dropped


def _split_by_leak(leak: Doubles, loadings: Doubles, budget: float) -> tuple[Doubles, Doubles]:
    """Orthonormal whitened axes to keep, and those to drop, which leak most for their worth.

    The order does not depend on the `budget`, so a larger one drops all that a smaller one does.
    """
    from scipy.linalg import eigh

    variance = loadings @ loadings.T
    leak = leak + (_EVEN_LEAK * np.trace(leak) / len(leak) or 1) * np.eye(len(leak))
    # A direction's worth for recognition rises about as the square of its variance.
    axes = np.linalg.qr(eigh(variance @ variance, leak)[1]).Q
    lost = np.cumsum(np.vecdot(axes.T, axes.T @ variance)) / np.trace(variance)
    count = np.count_nonzero(lost <= budget)
    return axes[:, count:], axes[:, :count]


def _main_directions(
    rows: Doubles, weights: Doubles, people: int, removed: Doubles
) -> tuple[Doubles, Doubles]:
    """The directions that transport works in, and the others if they can be spared, as columns.

    Those others do nothing for recognition, yet they tell groups apart once they are magnified.
    """
    covariance = _scatter(_centred(rows, weights), weights)
    # Groups that lie far apart must not make everything else look faint.
    total = np.trace(covariance) - np.trace(np.linalg.pinv(removed) @ covariance @ removed)
    variances, directions = np.linalg.eigh(covariance)
    variances, directions = variances[::-1], directions[:, ::-1]
    strong = np.count_nonzero(variances > _FAINTEST * total / len(variances))
    count = min(int(strong), _MAX_DIRECTIONS, people // _PEOPLE_PER_DIRECTION)
    rest = variances[count:]
    spared = rest.sum() < _NEGLIGIBLE * total and len(rest) <= _MAX_SPARED
    return directions[:, :count], directions[:, count if spared else len(variances) :]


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


def _fit_gate(seen: Doubles, groups: Integers, weights: Doubles) -> tuple[Doubles, Doubles]:
    """A logistic regression in which all groups weigh the same, and people by their `weights`."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    scale = np.sqrt(seen.shape[1])  # gives features a variance near one
    sizes = np.bincount(groups, weights)
    model = LogisticRegression(C=_GATE_C, max_iter=1000)
    model.fit(seen * scale, groups, weights * sizes.mean() / sizes[groups])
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
            f"{data.title} has {data.dimension:,} features per sample, and erasure takes at most "
            f"{_MAX_FEATURES:,}. Erase before the features are enlarged.",
            "erase",
        )
    unique = dict.fromkeys(name.strip().lower() for name in names)
    attributes = [read_attribute(data, name, _MIN_PEOPLE, "erase") for name in unique]
    rows, people = data.unit[:].astype(np.float64), people_of(data)
    labelled = np.any([attribute.known for attribute in attributes], axis=0)
    weights = row_weights(people) * labelled
    if not strength:
        return (_fit_projection(rows, weights, _mean_directions(rows, weights, attributes)),)
    # Faces do not age along a straight line, so a quantity's bands get one mean too.
    bands = [replace(one, numbers=None) for one in attributes if one.numbers is not None]
    means = _mean_directions(rows, weights, attributes + bands)
    main, faint = _main_directions(rows, weights, len(np.unique(people[labelled])), means)
    budget = 1 - (1 - _REMOVED) ** (strength / len(attributes))
    steps, leaking = [], main[:, :0]
    for attribute, share in zip(attributes, progress.split(*[1] * len(attributes)), strict=True):
        known = attribute.known
        removed = np.hstack([means, leaking])
        labels = attribute.groups[known], people[known], weights[known]
        if found := _fit_transport(rows[known], *labels, main, removed, budget, random, share):
            step, further = found
            steps.append(step)
            rows, leaking = step.apply(rows), np.hstack([leaking, further])
            means = _mean_directions(rows, weights, attributes + bands)
    last = _fit_projection(rows, weights, np.hstack([means, leaking, faint]))
    # Rounded arrays let a millionth of what is removed through, which can be magnified and read.
    return (*steps, last, replace(last, shifts=np.zeros_like(last.shifts)))
