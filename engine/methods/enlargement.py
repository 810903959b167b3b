"""Spreading d features over L positions, by rotations or by a network, exactly on every CPU.

Rounded sums depend on their order, and so on the batch and the processor. Here both sides of each
product are whole numbers whose lengths multiply to less than 2²⁴. That bounds every partial sum, so
even float32 holds them all exactly and the order cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array, Floats, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks, run_detached
from engine.data.labels import Labels
from engine.methods.short_matrix import ShortMatrix

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

INPUT_SCALE = 2048
ROTATION_SCALE = 4096
ACTIVATION_SCALE = 256
_LAYER_SCALE = 2048  # times ACTIVATION_SCALE times √512 units stays below 2²⁴
_TANH_STEPS = 512  # per unit of input
_TANH_REACH = 4 * _TANH_STEPS
_HIDDEN_UNITS = (256, 512)
_MAX_PEOPLE = 1000
_MAX_ROWS_EACH = 5
_EPOCHS = 8
_BATCH_ROWS = 256
_LEARNING_RATE = 1e-3


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """tanh(gain × (inputs · weights) + bias), on whole numbers in and out."""

    weights: Floats  # units × inputs
    gain: Floats
    bias: Floats

    @classmethod
    def rounded(cls, weights: Array, bias: Array, input_scale: int) -> HiddenLayer:
        """Round real weights (units × inputs), for inputs that come times `input_scale`."""
        gain = np.linalg.norm(weights, axis=1) / (_LAYER_SCALE * input_scale)
        return cls(rounded_directions(weights), gain.astype(np.float32), bias.astype(np.float32))

    def apply(self, inputs: Floats) -> Floats:
        steps = np.rint(((inputs @ self.weights.T) * self.gain + self.bias) * _TANH_STEPS)
        places = np.clip(steps, -_TANH_REACH, _TANH_REACH).astype(np.intp) + _TANH_REACH
        return _tanh_table()[places]


@dataclass(frozen=True, eq=False)
class Enlargement:
    """Maps n × d unit rows to n × L features: any hidden layers, then a direction per position."""

    directions: Floats  # L × inputs
    hidden: tuple[HiddenLayer, ...] = ()

    def inputs(self, unit: Floats) -> Floats:
        """What the directions are applied to."""
        values: Floats = np.rint(unit * INPUT_SCALE)
        for layer in self.hidden:
            values = layer.apply(values)
        return values

    def apply(self, unit: Floats) -> Floats:
        return self._matrix.products(self.inputs(unit))

    @cached_property
    def _matrix(self) -> ShortMatrix:
        return ShortMatrix(self.directions)


def rounded_directions(weights: Array) -> Floats:
    """Each row as whole numbers, at one common length."""
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    return np.ascontiguousarray(np.rint(weights * (_LAYER_SCALE / lengths)), np.float32)


def random_rotations(dimension: int, length: int, random: np.random.Generator) -> Enlargement:
    """Independent, uniformly random orthogonal matrices, cut to `length` directions in all."""
    directions = np.empty((length, dimension), np.float32)
    for start in range(0, length, dimension):
        count = min(dimension, length - start)
        basis, triangle = np.linalg.qr(random.standard_normal((dimension, count)))
        # QR's own choice of signs would favour some rotations over others.
        basis *= np.copysign(ROTATION_SCALE, triangle.diagonal())
        directions[start : start + count] = np.rint(basis.T)
    return Enlargement(directions)


@cache
def _tanh_table() -> Floats:
    # A table, because the last bits of tanh differ between processors.
    inputs = np.arange(-_TANH_REACH, _TANH_REACH + 1) / _TANH_STEPS
    return np.asarray(np.rint(ACTIVATION_SCALE * np.tanh(inputs)), np.float32)


def train_network(
    unit: Floats, identities: Labels, length: int, random: np.random.Generator, progress: Progress
) -> Enlargement:
    """Train a classifier to tell the people apart, and keep its hidden layers.

    The output layer, which is the part that knows the people, is dropped.
    """
    from sklearn.neural_network import MLPClassifier  # slow to import

    rows = _training_rows(identities, random)
    people = identities.codes[rows]
    # Unit rows have tiny entries; the usual initial weights expect a variance of one.
    spread = np.float32(np.sqrt(unit.shape[1]))
    classifier = MLPClassifier(
        (*_HIDDEN_UNITS, length),
        activation="tanh",
        learning_rate_init=_LEARNING_RATE,
        batch_size=_BATCH_ROWS,
        shuffle=False,
        random_state=int(random.integers(2**31)),
    )
    run_detached(
        lambda: _train(classifier, unit[rows] * spread, people, random, progress), progress
    )
    (first, second, last, _), biases = classifier.coefs_, classifier.intercepts_
    hidden = (
        HiddenLayer.rounded(first.T * spread, biases[0], INPUT_SCALE),
        HiddenLayer.rounded(second.T, biases[1], ACTIVATION_SCALE),
    )
    # The last layer's bias and tanh keep the order of values, and quantile bins see only that.
    return Enlargement(rounded_directions(last.T), hidden)


def _training_rows(identities: Labels, random: np.random.Generator) -> Integers:
    """A few rows of each of the people who have the most, which bounds time and memory."""
    groups = identities.groups()
    shuffled = [groups[person] for person in random.permutation(len(groups))]
    chosen = sorted(shuffled, key=len, reverse=True)[:_MAX_PEOPLE]
    return np.concatenate([random.permutation(rows)[:_MAX_ROWS_EACH] for rows in chosen])


def _train(
    classifier: MLPClassifier,
    inputs: Floats,
    people: Integers,
    random: np.random.Generator,
    progress: Progress,
) -> None:
    orders = [random.permutation(len(inputs)) for _ in range(_EPOCHS)]
    batches = [order[part] for order in orders for part in blocks(len(inputs), _BATCH_ROWS)]
    classes = np.unique(people)
    for done, batch in enumerate(batches):
        progress.report(done / len(batches))
        classifier.batch_size = len(batch)
        classifier.partial_fit(inputs[batch], people[batch], classes=classes)
