"""Spreading d features over L positions, in arithmetic that is exact on every CPU.

Rounded sums depend on their order, and so on the batch and the processor. Here both sides of each
product are whole numbers whose lengths multiply to less than 2²⁴. That bounds every partial sum, so
even float32 holds them all exactly and the order cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from engine.arrays import Array, Floats
from engine.templates.short_product import ShortMatrix

INPUT_SCALE = 2048
ROTATION_SCALE = 4096
ACTIVATION_SCALE = 256
_LAYER_SCALE = 2048  # times ACTIVATION_SCALE times √512 units stays below 2²⁴
_TANH_STEPS = 512  # per unit of input
_TANH_REACH = 4 * _TANH_STEPS


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """tanh(gain × (inputs · weights) + bias), on whole numbers in and out."""

    weights: Floats  # units × inputs
    gain: Floats
    bias: Floats

    @classmethod
    def rounded(cls, weights: Array, bias: Array, input_scale: int) -> HiddenLayer:
        """From real weights (units × inputs), for inputs that come multiplied by `input_scale`."""
        gain = np.linalg.norm(weights, axis=1) / (_LAYER_SCALE * input_scale)
        return cls(rounded_directions(weights), gain.astype(np.float32), bias.astype(np.float32))

    def apply(self, inputs: Floats) -> Floats:
        steps = np.rint(((inputs @ self.weights.T) * self.gain + self.bias) * _TANH_STEPS)
        places = np.clip(steps, -_TANH_REACH, _TANH_REACH).astype(np.intp) + _TANH_REACH
        return _tanh_table()[places]


@dataclass(frozen=True, eq=False)
class Enlargement:
    """Hidden layers, of which rotations have none, and then one direction per position."""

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
