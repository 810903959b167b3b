"""The map from embeddings to positive templates: fitted once, then frozen."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from engine.core.arrays import Array, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.data.dataset import Dataset
from engine.data.splits import people_of
from engine.data.unit_rows import UnitRows, map_rows, row_lengths
from engine.methods.binning import Binning, between_ties, fit_binning, normal_binning
from engine.methods.crowd import Crowd, fit_crowd
from engine.methods.enlargement import (
    INPUT_SCALE,
    ROTATION_SCALE,
    Enlargement,
    HiddenLayer,
    random_rotations,
    train_network,
)
from engine.methods.eraser import Eraser, fit_eraser
from engine.methods.settings import CROWD, FEW_PEOPLE, MAX_FIT_ROWS, EncoderSettings
from engine.methods.short_matrix import ShortMatrix
from engine.pairwise.packing import PackedTemplates, empty, pack

_BLOCK_VALUES = 1 << 20
_USUAL_CORRELATION = 0.7
_CORRELATION_LIMITS = (0.3, 0.85)
_REACH = 1.1
_MAX_OFFSET = 0.1  # the mean cosine of strangers up to which features count as centred
_MAX_CROWD_FEATURES = 1024  # wider embeddings are enlarged already
_MIN_PAIRS, _MAX_PAIRS = 30, 256


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns n × d embeddings into positive templates of L positions and k bins.

    Made by `fit_encoder`. A row's template depends on that row alone, on any processor.
    """

    dimension: int
    eraser: Eraser | None
    enlargement: Enlargement | None
    binning: Binning
    correlation: float  # ρ of the soft score: between a person's standardised features
    fitted_rows: int
    fitted_people: int  # known to be different people
    reach: float = _REACH  # the root mean square of standardised features that a face may have
    crowd: Crowd | None = None  # how the fitted people vary, if they were `FEW_PEOPLE` or more

    @property
    def length(self) -> int:
        return int(self.binning.edges.shape[1])

    @property
    def bins(self) -> int:
        return len(self.binning.edges) + 1

    @property
    def enlarge(self) -> str:
        if self.enlargement is None:
            return "none"
        return "network" if self.enlargement.hidden else "rotations"

    @property
    def small_fit(self) -> bool:
        return self.fitted_people < FEW_PEOPLE

    @property
    def centred(self) -> bool:
        """Whether the edges follow the fitting data, and not theory alone."""
        return bool(self.binning.mean.any())

    @property
    def normalises(self) -> bool:
        """Whether an embedding's length plays no part."""
        return self.enlargement is not None or self.eraser is not None

    @property
    def collapsed(self) -> int:
        """The number of features whose ties left a bin with no width."""
        return self.binning.collapsed

    @property
    def block_rows(self) -> int:
        """How many rows' features to hold at once."""
        return max(1, _BLOCK_VALUES // max(self.length, self.dimension))

    @cached_property
    def centre(self) -> Array:
        """The prepared embedding around which the bins lie; 0 where a network hides it."""
        if self.crowd or self.enlargement is None:
            return self.crowd.mean if self.crowd else self.binning.mean
        if self.enlargement.hidden or not self.centred:
            return np.zeros(self.dimension, np.float32)
        directions = self.enlargement.directions / ROTATION_SCALE
        gram = directions.T @ directions + 1e-3 * np.eye(self.dimension, dtype=np.float32)
        return np.linalg.solve(gram, self.binning.mean @ directions) / INPUT_SCALE / ROTATION_SCALE

    def prepared(self, embeddings: Floats) -> Floats:
        """The n × d rows that are enlarged: normalised, and erased if the encoder erases."""
        if embeddings.shape[1] != self.dimension:
            raise InputError(
                f"The samples have {embeddings.shape[1]} features each, but the encoder was fitted "
                f"on {self.dimension}. Both must come from the same feature extractor."
            )
        return _prepared(embeddings, self.eraser, normalise=self.enlargement is not None)

    def features(self, embeddings: Floats) -> Floats:
        """The n × L values that are cut into bins. Meant for `block_rows` at a time."""
        rows = self.prepared(embeddings)
        return rows if self.enlargement is None else self.enlargement.apply(rows)

    def standardised(self, embeddings: Floats) -> Floats:
        """The features in units of their spread. A row beyond `reach` is scaled to the usual size.

        Otherwise noise, or a face times ten, would be sure of every position, and score wildly.
        """
        values = self.binning.standardised(self.features(embeddings))
        values.clip(-1e9, 1e9, out=values)
        # Sums that are the same on every processor take long, so few rows get them.
        rows = np.flatnonzero(np.sqrt(np.vecdot(values, values) / self.length) > 0.99 * self.reach)
        sizes = row_lengths(values[rows]) / np.float32(math.sqrt(self.length))
        far = sizes > self.reach
        values[rows[far]] /= sizes[far, None]
        return values

    def positives(self, embeddings: Floats, progress: Progress = SILENT) -> PackedTemplates:
        """The positive template of each usable embedding, given as it was read."""
        packed = empty(len(embeddings), self.length, self.bins)

        def encode(rows: slice) -> None:
            bins = self.binning.assign(self.features(embeddings[rows]))
            packed.words[rows] = pack(bins, self.bins).words

        run_all(encode, blocks(len(embeddings), self.block_rows), progress)
        return packed

    def to_arrays(self) -> dict[str, Array]:
        """The encoder as named arrays. Galleries keep them, so no name or meaning may change."""
        arrays = {
            "dimension": np.array(self.dimension),
            "correlation": np.array(self.correlation),
            "fitted_rows": np.array(self.fitted_rows),
            "fitted_people": np.array(self.fitted_people),
            "reach": np.array(self.reach),
            **_prefixed("binning", _field_arrays(self.binning)),
        }
        if self.eraser is not None:
            arrays |= _prefixed("eraser", self.eraser.to_arrays())
        if self.crowd is not None:
            arrays |= _prefixed("crowd", self.crowd.to_arrays())
        if self.enlargement is not None:
            arrays["directions"] = self.enlargement.directions.astype(np.int16)
            for number, layer in enumerate(self.enlargement.hidden):
                arrays |= _prefixed(f"hidden{number}", _field_arrays(layer))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Encoder:
        enlargement = None
        if "directions" in arrays:
            hidden: list[HiddenLayer] = []
            while layer := _part(f"hidden{len(hidden)}", arrays):
                hidden.append(HiddenLayer(**layer))
            enlargement = Enlargement(arrays["directions"].astype(np.float32), tuple(hidden))
        eraser, binning, crowd = (_part(name, arrays) for name in ("eraser", "binning", "crowd"))
        return cls(
            int(arrays["dimension"]),
            Eraser.from_arrays(eraser) if eraser else None,
            enlargement,
            Binning(
                binning["edges"],
                binning["mean"],
                binning["spread"],
                int(binning["collapsed"]),
                binning.get("shares"),
            ),
            float(arrays["correlation"]),
            int(arrays["fitted_rows"]),
            int(arrays["fitted_people"]),
            float(arrays.get("reach", math.inf)),
            Crowd.from_arrays(crowd) if crowd else None,
        )


def fit_encoder(
    data: Dataset,
    settings: EncoderSettings,
    random: np.random.Generator,
    progress: Progress = SILENT,
    *,
    distinct_rows: bool = False,
) -> Encoder:
    """Fit an encoder: erasure, enlargement and bin edges, in that order.

    Args:
        data: The people to fit on, of whose rows at most `MAX_FIT_ROWS` are used.
        settings: The enlargement, L, k, and what to erase.
        random: Draws the sample, the rotations and the network's weights.
        progress: Reports the advance, and can cancel.
        distinct_rows: Count each row without an identity as another person.
    """
    data.require_rows(1, "fitting an encoder")
    if len(data) > MAX_FIT_ROWS:
        data = data.subset(np.sort(random.choice(len(data), MAX_FIT_ROWS, replace=False)))
    unnamed = len(data) - (np.count_nonzero(data.identities.known) if data.identities else 0)
    people = data.people + (int(unnamed) if distinct_rows else 0)
    erasing, enlarging, cutting = progress.named("Fitting the encoder").split(
        2 * bool(settings.erase), 20 if settings.enlarge == "network" else 0.2, 1
    )
    eraser = None
    if settings.erase:
        eraser = fit_eraser(data, settings.erase, settings.erasure, random, erasing)
    rows = map_rows(
        partial(_prepared, eraser=eraser, normalise=settings.enlarge != "none"),
        data.embeddings,
        progress,
    )
    enlargement = _fit_enlargement(data, rows, settings, random, enlarging)
    if enlargement and not enlargement.hidden and people < FEW_PEOPLE:
        crowd = people_of(data) if people >= CROWD else None
        binning = _normal_edges(rows, crowd, enlargement, settings.bins)
    else:
        binning = _fit_edges(rows, enlargement, settings.bins, cutting)
    encoder = Encoder(
        data.dimension, eraser, enlargement, binning, _USUAL_CORRELATION, len(data), people
    )
    if people >= FEW_PEOPLE and data.dimension <= _MAX_CROWD_FEATURES:
        varying = run_detached(lambda: fit_crowd(rows, people_of(data)), progress)
        encoder = replace(encoder, crowd=varying)
    return replace(encoder, correlation=_genuine_correlation(encoder, data, random))


def _fit_enlargement(
    data: Dataset,
    unit: Floats,
    settings: EncoderSettings,
    random: np.random.Generator,
    progress: Progress,
) -> Enlargement | None:
    if settings.enlarge == "none":
        return None
    if settings.enlarge == "rotations":
        return run_detached(
            lambda: random_rotations(data.dimension, settings.length, random), progress
        )
    identities = data.require_identities("enlargement by a network", "enlarge")
    if data.people < 2:
        raise InputError(
            f"{data.title} shows one person, and a network learns by telling people apart. "
            "Fit on more people, or enlarge by rotations.",
            "enlarge",
        )
    return train_network(
        unit, identities, settings.length, random, progress.named("Training the network")
    )


def _normal_edges(
    unit: Floats, crowd: Integers | None, rotations: Enlargement, bins: int
) -> Binning:
    """Edges from theory, around the `crowd`'s mean if that is far from 0. It numbers rows' people.

    Quantiles of a few faces would give those faces away, and let most strangers pass.
    """
    centre: Array = np.zeros(unit.shape[1])
    if crowd is not None:
        sizes = np.bincount(crowd)
        average = np.average(unit, axis=0, weights=1 / sizes[crowd])
        if average @ average - 1 / np.count_nonzero(sizes) > _MAX_OFFSET:
            centre = average
    variance = max(1 - float(centre @ centre), 1e-6) / len(centre)
    [mean] = rotations.apply(centre[None].astype(np.float32))
    return normal_binning(mean, INPUT_SCALE * ROTATION_SCALE * math.sqrt(variance), bins)


def _fit_edges(
    rows: Floats, enlargement: Enlargement | None, bins: int, progress: Progress
) -> Binning:
    if enlargement is None:
        binning = fit_binning(lambda part: rows[:, part].T.copy(), rows.shape[1], bins, progress)
        return between_ties(binning, rows)
    inputs = ShortMatrix(map_rows(enlargement.inputs, rows, progress))
    directions = enlargement.directions
    return fit_binning(
        lambda part: inputs.products(directions[part]), len(directions), bins, progress
    )


def _genuine_correlation(encoder: Encoder, data: Dataset, random: np.random.Generator) -> float:
    """Estimate ρ from one pair per person, so that much-photographed people do not decide it."""
    groups = [rows for rows in data.identities.groups() if len(rows) > 1] if data.identities else []
    if len(groups) < _MIN_PAIRS:
        return _USUAL_CORRELATION
    chosen = random.permutation(len(groups))[:_MAX_PAIRS]
    pairs = np.array([random.choice(groups[person], 2, replace=False) for person in chosen])
    first, second = (
        encoder.binning.standardised(encoder.features(data.embeddings[rows])) for rows in pairs.T
    )
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    cosines = np.vecdot(first, second) / np.maximum(lengths, np.finfo(np.float32).tiny)
    return round(float(np.clip(cosines.mean(), *_CORRELATION_LIMITS)), 2)


def _prepared(embeddings: Floats, eraser: Eraser | None, normalise: bool) -> Floats:
    """The rows that are enlarged. Erasure works on unit rows, so it always normalises."""
    if eraser is None and not normalise:
        return np.ascontiguousarray(embeddings, np.float32)
    unit = UnitRows.of(embeddings)[:]
    return unit if eraser is None else np.ascontiguousarray(eraser.apply(unit))


def _field_arrays(record: Binning | HiddenLayer) -> dict[str, Array]:
    return {name: np.asarray(value) for name, value in vars(record).items() if value is not None}


def _prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _part(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}
