"""Recovering embeddings from templates, and measuring how close they come to the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Bytes, Floats
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.privacy.attacks import directions, products
from engine.privacy.cohort import Cohort

KNOWN_FACES = 3000
_SOLVED_AT_ONCE = 400
_NOISES = (1e-5, 1e-3, 0.03, 0.3, 3)  # of the features' variance
_CHECKED = 6  # one known row in so many decides between them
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


class WayBack:
    """A map from templates to unit embeddings: a ridge regression with a settled ridge."""

    def __init__(self, templates: Floats, unit: Floats, noise: float, progress: Progress) -> None:
        self._noise, self._progress = noise, progress
        self._inverter = RidgeInverter(templates.copy(), unit, progress)

    def __call__(self, templates: Floats) -> Floats:
        return self._inverter.recover(templates, self._noise, self._progress)

    def refitted(self, templates: Floats, unit: Floats) -> "WayBack":
        """The same kind of map, learnt from other pairs."""
        return WayBack(templates, unit, self._noise, self._progress)


def learn_way_back(templates: Floats, unit: Floats, progress: Progress) -> WayBack:
    """Learn from m × w `templates` of m × d `unit` rows. The last of them choose the ridge."""
    cut, progress = len(unit) - max(1, len(unit) // _CHECKED), progress.quiet()
    inverter = RidgeInverter(templates[:cut].copy(), unit[:cut], progress)

    def closeness(noise: float) -> float:
        recovered = inverter.recover(templates[cut:], noise, progress)
        return float(np.nan_to_num(np.vecdot(recovered, unit[cut:]).mean()))

    return WayBack(templates, unit, max(_NOISES, key=closeness), progress)


def _solve(system: Floats, targets: Floats) -> Floats:
    """Solve a positive definite system by halves.

    LAPACK's solver holds the GIL and would freeze the window. Products do not, and do most of this.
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
