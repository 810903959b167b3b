"""Rebuilding embeddings from templates, by expectation propagation.

Each position of a template rules out an interval of one feature. The features are taken to be
Gaussian, z = z₀ + Qᵀc + noise, with Q orthonormal and c ~ Normal(0, diag λ). A round asks each
position how its feature should move, and then finds the c that best follows all of those wishes.
docs/method-templates.md has the equations.

Both products of a round are of whole numbers, so a template takes the same path in any batch.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array, Bytes, Floats
from engine.core.jit import kernel, summing_kernel
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all
from engine.data.unit_rows import row_lengths
from engine.methods.crowd import Covariance, Crowd, fit_crowd
from engine.methods.encoder import Encoder
from engine.methods.enlargement import INPUT_SCALE
from engine.methods.settings import CROWD
from engine.methods.short_matrix import ShortMatrix
from engine.pairwise.packing import PackedTemplates, unpack

_SHORT = 32_000  # the length of both sides of a product, whose sum then fits 32 bits
_BLOCK_POSITIONS = 24 * 4096
_MAX_ROUNDS = 100
# A template is done when its squared step is this share of the variance left, or of all of it.
_SETTLED, _NEGLIGIBLE = 1e-3, 3e-5
_DAMPING = 0.25  # without it, rounds swing around the answer, or grow sure of a wrong one
_MAX_GAIN = 0.9  # the share of a feature's variance that one round may explain
_DOUBT = np.float32(1e-3)  # keeps a single position from vetoing an embedding
_LEAST_NOISE = 1e-5
_FAINTEST = 1e-6  # of the strongest component's variance
_FAR = 1e6
_NETWORK_DRAWS = 4096


class Decoder:
    """Rebuilds the embeddings behind an encoder's templates, as they were after any erasure.

    It serves every enlargement. A network is decoded to its last hidden layer, and from there by
    linear regression. Without enlargement, features tell of each other only by their correlations.
    """

    def __init__(self, encoder: Encoder, known: Floats | None = None) -> None:
        """`known` are m × d real embeddings of other people, as read: how faces vary.

        Without `CROWD` of them, that is taken from the encoder. Never pass mixtures of a few faces,
        outside whose span nothing would be found.
        """
        self._binning = binning = encoder.binning
        self._as_given = encoder.enlargement is None
        crowd = encoder.crowd
        if known is not None and len(known) >= CROWD:
            crowd = fit_crowd(encoder.prepared(known), np.arange(len(known)))
        self._mean, to_embedding, centre, to_features = _linear_model(encoder, crowd)
        to_features /= binning.spread
        variances, turn = np.linalg.eigh((to_features @ to_features.T).astype(np.float64))
        strong = variances > _FAINTEST * variances.max(initial=0)
        turn = (turn[:, strong] / np.sqrt(variances[strong])).T.astype(np.float32)
        self._variances = variances[strong].astype(np.float32)
        self._to_embedding = turn @ to_embedding
        components = np.rint(_SHORT * (turn @ to_features))
        self._analysis, self._synthesis = ShortMatrix(components), ShortMatrix(components.T)
        self._prior_variance = float(self._variances.sum()) / encoder.length
        self._noise = max(self._as_given * (1 - self._prior_variance), _LEAST_NOISE)
        inner = (binning.edges - centre) / binning.spread
        self._edges = np.pad(inner, ((1, 1), (0, 0)), constant_values=((-_FAR, _FAR), (0, 0)))

    def decode(
        self,
        templates: Sequence[PackedTemplates],
        progress: Progress = SILENT,
        *,
        positive: bool = False,
    ) -> Floats:
        """The n × d embeddings behind one or more sets of n templates of the same samples.

        They are negatives, unless they are `positive`. Each result is a posterior mean, and so
        shorter than the embedding by as much as the templates leave open.
        """
        rows = np.empty((len(templates[0]), len(self._mean)), np.float32)

        def fill(part: slice) -> None:
            bins = np.array([unpack(one.subset(part)) for one in templates])
            rows[part] = self._solve(*_excluded(bins, len(self._edges) - 1, positive), progress)

        size = max(1, _BLOCK_POSITIONS // (self._edges.shape[1] * len(templates)))
        run_all(fill, blocks(len(rows), size), progress)
        return rows

    def _solve(self, starts: Bytes, stops: Bytes, progress: Progress) -> Floats:
        """Iterate until each template settles. Its intervals are [template, interval, position]."""
        count, length = len(starts), self._edges.shape[1]
        lows, highs = np.empty((2, *starts.shape), np.float32)
        _look_up(self._edges, starts, lows)
        _look_up(self._edges, stops, highs)
        prior = self._variances
        # What all other positions say of each feature: its mean, also as components, and variance.
        guess, pulls = np.zeros((2, count, length), np.float32)
        seen, found = np.zeros((2, count, len(prior)), np.float32)
        variance = np.full(count, self._prior_variance, np.float32)
        active = np.arange(count)
        for _ in range(_MAX_ROUNDS):
            progress.check()
            v = variance[active, None]
            shorts, power = np.empty((len(active), length), np.int16), np.empty_like(v)
            spreads = np.sqrt(v + np.float32(self._noise))
            _pull(active, lows, highs, guess, spreads, pulls, power, shorts, np.empty(length, "f4"))
            if not len(prior):
                break
            pulled = self._analysis.products(shorts) * (np.sqrt(power) / _SHORT**2)
            gain = np.clip(power / length, 1e-9, _MAX_GAIN / v)
            precision = gain / (1 - v * gain)
            wish = seen[active] + pulled / gain
            left = prior / (1 + precision * prior)
            estimate = precision * left * wish
            rest = left.sum(axis=1, keepdims=True) / length
            step = np.square(estimate - found[active]).sum(axis=1) / length
            moving = step > _SETTLED * rest[:, 0] + _NEGLIGIBLE * self._prior_variance
            found[active] = estimate
            v = np.minimum(rest / np.maximum(1 - precision * rest, 1e-3), self._prior_variance)
            # The next guess leaves out what each position said itself.
            weights = np.hstack([v / rest, -v * precision, -v * precision / gain])
            weights *= 1 - _DAMPING
            weights[:, 1] += _DAMPING
            seen[active] = (
                weights[:, :1] * estimate + weights[:, 1:2] * seen[active] + weights[:, 2:] * pulled
            )
            variance[active] = (1 - _DAMPING) * v[:, 0] + _DAMPING * variance[active]
            active, estimate, weights = active[moving], estimate[moving], weights[moving]
            if not len(active):
                break
            scale = np.linalg.norm(estimate, axis=1, keepdims=True) / _SHORT
            weights[:, :1] *= scale / _SHORT
            features = self._synthesis.products(np.rint(estimate / scale))
            _blend(active, weights, features, pulls, guess)
        rows: Floats = self._mean + found @ self._to_embedding
        if self._as_given:
            rows += self._noise * pulls * self._binning.spread
        return rows


def _linear_model(encoder: Encoder, crowd: Crowd | None) -> tuple[Floats, Floats, Floats, Floats]:
    """Embeddings and features as μ + uB and m + uA, for one u ~ Normal(0, I): μ, B, m and A."""
    enlargement, binning = encoder.enlargement, encoder.binning
    if enlargement is None:
        crowd = crowd or Crowd(binning.mean, Covariance.isotropic(encoder.dimension, 0))
        # All other directions count as noise, so that wide features need no d × d matrix.
        root = np.sqrt(crowd.total.variances)[:, None] * crowd.total.axes
        return crowd.mean, root, crowd.mean, root.copy()
    directions = enlargement.directions
    if crowd is None:
        centre = encoder.centre
        variance = max(1 - float(centre @ centre), 1e-6) / len(centre)
        crowd = Crowd(centre, Covariance.isotropic(len(centre), variance))
    root = crowd.total.root()
    if not enlargement.hidden:
        [centre] = enlargement.apply(crowd.mean[None])
        return crowd.mean, root, centre, INPUT_SCALE * root @ directions.T
    draws = np.random.default_rng(0).standard_normal((_NETWORK_DRAWS, len(root)), np.float32)
    faces = crowd.mean + draws @ root
    faces /= row_lengths(faces)[:, None]
    hidden = enlargement.inputs(faces)
    mean, usual = faces.mean(axis=0), hidden.mean(axis=0)
    hidden -= usual
    variances, axes = np.linalg.eigh((hidden.T @ hidden).astype(np.float64) / len(hidden))
    strong = variances > _FAINTEST * variances.max()
    axes, spreads = axes.T[strong].astype(np.float32), np.sqrt(variances[strong, None], dtype="f4")
    to_embedding = axes / spreads @ (hidden.T @ (faces - mean)) / len(hidden)
    return mean, to_embedding, directions @ usual, spreads * axes @ directions.T


def _excluded(bins: Bytes, count: int, positive: bool) -> tuple[Bytes, Bytes]:
    """The edges between which features do not lie, by number. `bins` is sets × n × L."""
    if positive:
        starts = np.array([np.zeros_like(bins[0]), bins[0] + 1])
        stops = np.array([bins[0], np.full_like(bins[0], count)])
    else:
        starts = np.sort(bins, axis=0) if len(bins) > 1 else bins
        stops = starts + 1
        stops[1:] -= starts[1:] == starts[:-1]  # a bin is ruled out only once
    return np.ascontiguousarray(starts.swapaxes(0, 1)), np.ascontiguousarray(stops.swapaxes(0, 1))


@kernel
def _look_up(edges: Floats, numbers: Bytes, values: Floats) -> None:
    for row in range(numbers.shape[0]):
        for interval in range(numbers.shape[1]):
            for at in range(numbers.shape[2]):
                values[row, interval, at] = edges[numbers[row, interval, at], at]


@summing_kernel
def _normal(value: np.float32) -> tuple[np.float32, np.float32]:
    """Φ − ½ and φ, by a formula that runs in vector lanes: Abramowitz and Stegun's 26.2.18."""
    a, b, c, d = (
        np.float32(0.196854),
        np.float32(0.115194),
        np.float32(344e-6),
        np.float32(0.019527),
    )
    half, t = np.float32(0.5), abs(value)
    t = t if t < np.float32(16) else np.float32(16)
    inverse = np.float32(1) / (np.float32(1) + t * (a + t * (b + t * (c + t * d))))
    tail = half * (inverse * inverse) * (inverse * inverse)
    slope = a + t * (np.float32(2) * b + t * (np.float32(3) * c + t * np.float32(4) * d))
    return half - tail if value > 0 else tail - half, np.float32(4) * tail * inverse * slope


@summing_kernel
def _pull(
    active: Array,
    lows: Floats,
    highs: Floats,
    guess: Floats,
    spreads: Floats,
    pulls: Floats,
    power: Floats,
    shorts: Array,
    allowed: Floats,
) -> None:
    """How each position's log-likelihood grows with its guess, also as whole numbers.

    `power` gets the sum of their squares, and `allowed` is scratch.
    """
    length = guess.shape[1]
    for place in range(len(active)):
        row, scale = active[place], np.float32(1) / spreads[place, 0]
        mean, pull = guess[row], pulls[row]
        for at in range(length):
            allowed[at], pull[at] = np.float32(1) + _DOUBT, np.float32(0)
        for interval in range(lows.shape[1]):
            low, high = lows[row, interval], highs[row, interval]
            for at in range(length):
                below, density_below = _normal((low[at] - mean[at]) * scale)
                above, density_above = _normal((high[at] - mean[at]) * scale)
                allowed[at] -= above - below
                pull[at] += density_above - density_below
        total = np.float32(1e-20)
        for at in range(length):
            pull[at] *= scale / allowed[at]
            total += pull[at] * pull[at]
        power[place, 0], scale = total, np.float32(_SHORT) / np.sqrt(total)
        short = shorts[place]
        for at in range(length):
            short[at] = np.int32(np.rint(pull[at] * scale))


@kernel
def _blend(active: Array, weights: Floats, features: Floats, pulls: Floats, guess: Floats) -> None:
    for place in range(len(active)):
        new, pull, mean = features[place], pulls[active[place]], guess[active[place]]
        first, second, third = weights[place, 0], weights[place, 1], weights[place, 2]
        for at in range(len(mean)):
            mean[at] = first * new[at] + second * mean[at] + third * pull[at]
