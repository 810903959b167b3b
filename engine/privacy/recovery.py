"""Recovering embeddings from templates, and measuring how close they come to the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bytes, Floats
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.privacy.attacks import directions, products
from engine.privacy.cohort import Cohort

KNOWN_FACES = 3000
_SOLVED_AT_ONCE = 400
_NOISES = (1e-5, 1e-3, 0.03, 0.3, 3)  # of the features' variance
_CHECKED = 6  # one known row in so many decides between them
_FAINTEST = 1e-3  # of the mean variance
_MAX_BITS = 2048
_FITTING_STEPS, _CLIMBING_STEPS = 60, 20
RECOVERY_FMR = 0.001


def known_faces(cohort: Cohort, random: np.random.Generator) -> Floats:
    """Embeddings from the fitting set, made up to `KNOWN_FACES` with draws from a Gaussian.

    A small fitting set must not pass for protection: anybody can make up embeddings. They follow
    the training people, who would be recovered too well if they were used themselves.
    """
    real = cohort.fit.embeddings[random.permutation(len(cohort.fit))[:KNOWN_FACES]]
    known = cohort.tested.embeddings[cohort.training]
    mixtures = random.standard_normal((KNOWN_FACES - len(real), len(known)), np.float32)
    mean = known.mean(axis=0)
    return np.concatenate([real, mean + mixtures @ (known - mean) / len(known) ** 0.5])


class RidgeInverter:
    """Ridge regression from templates to unit embeddings, solved on the shorter side."""

    def __init__(self, templates: Floats, unit: Floats, progress: Progress) -> None:
        """Learn from m × w `templates`, which are overwritten, and their m × d embeddings."""
        self._centre, self._mean = templates.mean(axis=0), unit.mean(axis=0)
        templates -= self._centre
        self._templates, self._unit = templates, unit - self._mean
        self._wide = templates.shape[1] > len(templates)
        side = self._templates if self._wide else np.ascontiguousarray(self._templates.T)
        self._gram = products(side, side, progress)
        self._weights: dict[float, Floats] = {}  # by noise

    def recover(self, templates: Floats, noise: float, progress: Progress) -> Floats:
        """Recover n × d unit embeddings from n × w templates.

        `noise` is the variance by which `templates` stray, as a multiple of the fitted ones'.
        """
        if noise not in self._weights:
            self._weights[noise] = run_detached(lambda: self._fit(noise), progress)
        weights = self._weights[noise]
        offset = self._mean - self._centre @ weights
        return directions(products(templates, weights.T, progress.quiet()) + offset)

    def _fit(self, noise: float) -> Floats:
        # Training on noisy copies comes to the same as this ridge: n times the noise's variance.
        ridge = noise * float(self._gram.trace()) / len(self._centre)
        system = self._gram.copy()
        system[np.diag_indices_from(system)] += ridge or 1.0
        if self._wide:
            return self._templates.T @ _solve(system, self._unit)
        return _solve(system, self._templates.T @ self._unit)


class BitModel:
    """Sees each bit as a logistic function of the embedding, and finds the likeliest embedding.

    It knows that a bit says on which side of a plane a face lies, which a regression does not.
    """

    def __init__(self, bits: Floats, unit: Floats, progress: Progress) -> None:
        """Learn from m × w zeros and ones, and their m × d embeddings."""
        self._mean, self._progress = unit.mean(axis=0), progress
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(unit.T)))
        main = variances > _FAINTEST * variances.mean()
        axes, spreads = axes[:, main].astype(np.float32), np.sqrt(variances[main], dtype=np.float32)
        self._to_white, self._from_white = axes / spreads, (axes * spreads).T
        white = np.insert((unit - self._mean) @ self._to_white, 0, 1, axis=1)

        def fit(columns: slice) -> Floats:
            # Gradient descent with momentum. Stopping early is all that keeps the planes soft.
            wanted = np.ascontiguousarray(bits[:, columns])
            planes, speed = np.zeros((2, white.shape[1], wanted.shape[1]), np.float32)
            for _ in range(_FITTING_STEPS):
                speed = 0.9 * speed + white.T @ (wanted - _logistic(white @ planes)) * (
                    8 / len(bits)
                )
                planes += speed
            return np.asarray(planes)

        planes = np.hstack(run_all(fit, blocks(min(bits.shape[1], _MAX_BITS), 64), progress))
        self._offsets, self._planes = planes[0], planes[1:]
        chances = _logistic(white @ planes)
        curvature = self._planes * (chances * (1 - chances)).mean(axis=0) @ self._planes.T
        self._step = np.linalg.inv(2 * curvature + np.eye(len(curvature), dtype=np.float32))

    def refine(self, bits: Floats, start: Floats) -> Floats:
        """Better n × d unit embeddings than `start`, for n × w bits."""

        def climb(rows: slice) -> Floats:
            wanted = bits[rows, : len(self._offsets)]
            white = (start[rows] - self._mean) @ self._to_white
            for _ in range(_CLIMBING_STEPS):
                misses = wanted - _logistic(white @ self._planes + self._offsets)
                white += (misses @ self._planes.T - white) @ self._step
            return directions(self._mean + white @ self._from_white)

        return np.concatenate(run_all(climb, blocks(len(bits), 128), self._progress))


def _logistic(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


class WayBack:
    """A map from templates to unit embeddings: a ridge regression, which `by_bits` refines."""

    def __init__(
        self, templates: Floats, unit: Floats, noise: float, by_bits: bool, progress: Progress
    ) -> None:
        self._noise, self._progress = noise, progress
        self._inverter = RidgeInverter(templates.copy(), unit, progress)
        self._bits = BitModel(templates, unit, progress) if by_bits else None

    def __call__(self, templates: Floats) -> Floats:
        recovered = self._inverter.recover(templates, self._noise, self._progress)
        return self._bits.refine(templates, recovered) if self._bits else recovered

    def refitted(self, templates: Floats, unit: Floats) -> "WayBack":
        """The same kind of map, learnt from other pairs."""
        return WayBack(templates, unit, self._noise, bool(self._bits), self._progress)


def learn_way_back(templates: Floats, unit: Floats, progress: Progress) -> WayBack:
    """Learn from m × w `templates` of m × d `unit` rows. The last of them choose among the ways."""
    cut, progress = len(unit) - max(1, len(unit) // _CHECKED), progress.quiet()
    inverter = RidgeInverter(templates[:cut].copy(), unit[:cut], progress)
    tried = {noise: inverter.recover(templates[cut:], noise, progress) for noise in _NOISES}

    def closeness(recovered: Floats) -> float:
        return float(np.nan_to_num(np.vecdot(recovered, unit[cut:]).mean()))

    noise, by_bits = max(tried, key=lambda noise: closeness(tried[noise])), False
    if ((templates == 0) | (templates == 1)).all():
        model = BitModel(templates[:cut], unit[:cut], progress)
        by_bits = closeness(model.refine(templates[cut:], tried[noise])) > closeness(tried[noise])
    return WayBack(templates, unit, noise, by_bits, progress)


def _solve(system: Floats, targets: Floats) -> Floats:
    """Solve a positive definite system by halves.

    Most of the work is then float32 products, where NumPy's solver would take float64 throughout.
    """
    if len(system) <= _SOLVED_AT_ONCE:
        return np.asarray(np.linalg.solve(system, targets), np.float32)
    half = len(system) // 2
    side = np.hstack([system[:half, half:], targets[:half]])
    links, first = np.hsplit(_solve(system[:half, :half], side), [len(system) - half])
    below = system[half:, :half]
    second = _solve(system[half:, half:] - below @ links, targets[half:] - below @ first)
    return np.vstack([first - links @ second, second])


def estimate_positives(negatives: Sequence[Bytes], bins: int) -> tuple[Floats, float]:
    """An unbiased estimate of the positives behind several negatives of each, and its noise.

    The positive's bin is equally likely to be any that no negative shows. The mean of those
    leans towards the middle by a known factor, which for one negative is 1 / (k − 1)².
    """
    shown = np.zeros(negatives[0].shape, np.uint16)
    for negative in negatives:
        shown |= np.uint16(1) << negative
    middle = (bins - 1) / 2
    possible = 1 - (np.arange(2**bins - 1)[:, None] >> np.arange(bins) & 1)
    means = (possible @ np.arange(bins) / possible.sum(axis=1) - middle).astype(np.float32)
    estimate = means[shown]
    lean = float(np.vecdot(estimate, estimate).mean()) / estimate.shape[1] / ((bins**2 - 1) / 12)
    estimate /= lean
    estimate += middle
    return estimate, 1 / lean - 1


@dataclass(frozen=True)
class Recovery:
    """How close recovered embeddings come to the true ones."""

    cosine: float  # the mean, between recovered and true
    accepted: float | None  # by a cosine matcher at `RECOVERY_FMR`, if that can be set


def measure_recovery(recovered: Floats, true: Floats, threshold: float | None) -> Recovery:
    """Compare two n × d arrays of unit embeddings row by row, at a cosine `threshold`."""
    cosines = np.vecdot(recovered, true).clip(-1, 1)
    accepted = None if threshold is None else float(np.mean(cosines >= threshold))
    return Recovery(round(float(cosines.mean()), 6), accepted)
