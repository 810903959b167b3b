"""What someone gets who holds a cohort's templates, whichever protection made them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.data.splits import stream
from engine.data.unit_rows import UnitRows
from engine.methods.encoder import Encoder
from engine.methods.negation import negate
from engine.methods.pe_miu import BlockShuffle
from engine.methods.scheme import Scheme
from engine.pairwise.packing import PackedTemplates, unpack
from engine.pairwise.scorers import CosineScorer, NegativeScorer, PositiveScorer, Scorer
from engine.privacy.attacks import directions
from engine.privacy.cohort import Cohort
from engine.privacy.recovery import RidgeInverter, estimate_positives, known_faces
from engine.privacy.reordering import reorder


@dataclass(frozen=True, eq=False)
class Exposure:
    """Arrays have a row for each tested row of the cohort."""

    templates: Callable[[Integers], Floats]  # a new array of the given rows, as numbers
    recovered: Floats | None  # unit embeddings; None where nothing was hidden
    matcher: Callable[[Integers, Integers], Scorer]  # stored rows against probes
    linker: Scorer  # stored rows against each other


def expose_embeddings(cohort: Cohort) -> Exposure:
    unit = cohort.tested.unit
    return Exposure(
        unit.__getitem__,
        None,
        lambda stored, probes: CosineScorer(unit.subset(stored), unit.subset(probes)),
        CosineScorer(unit, unit),
    )


def expose_scheme(scheme: Scheme, cohort: Cohort, seed: int, progress: Progress) -> Exposure:
    random, unit = stream(seed, "exposure"), cohort.tested.unit[:]
    known = UnitRows.of(_known_faces(cohort, seed, progress))[:]
    templates = scheme.protect(unit, random)
    if isinstance(scheme, BlockShuffle):
        recovered = directions(reorder(scheme, templates, known, progress)[:, : unit.shape[1]])
    else:
        inverter = RidgeInverter(scheme.protect(known, random), known, progress)
        recovered = inverter.recover(templates, 0, progress)
    return Exposure(
        templates.__getitem__,
        recovered,
        # Whoever sends probes is free to leave out the noise or the shuffle.
        lambda stored, probes: scheme.scorer(
            templates[stored], unit[probes] if templates.shape == unit.shape else templates[probes]
        ),
        scheme.scorer(templates, templates),
    )


class InformedAttacker:
    """Somebody who has the encoder as well as the templates."""

    def __init__(self, encoder: Encoder, cohort: Cohort, seed: int, progress: Progress) -> None:
        encoding, learning, inverting = progress.split(2, 1, 6)
        self._seed = seed
        self._positives = encoder.positives(cohort.tested.embeddings, encoding)
        known = _known_faces(cohort, seed, progress)
        templates = _as_numbers(encoder.positives(known, learning), np.arange(len(known)))
        self._inverter = RidgeInverter(templates, UnitRows.of(known)[:], inverting)

    def expose_positives(self, progress: Progress) -> Exposure:
        numbers = _as_numbers(self._positives, np.arange(len(self._positives)))
        recovered = self._inverter.recover(numbers, 0, progress)
        return self._exposure(self._positives, PositiveScorer, recovered)

    def expose_negatives(self, progress: Progress) -> Exposure:
        recovered = self.recover(1, np.arange(len(self._positives)), progress)
        return self._exposure(self._negatives(0), NegativeScorer, recovered)

    def recover(self, copies: int, rows: Integers, progress: Progress) -> Floats:
        """From that many independent negatives of each row."""
        negatives = (unpack(self._negatives(copy).subset(rows)) for copy in range(copies))
        estimate = run_detached(
            lambda: estimate_positives(list(negatives), self._positives.bins), progress
        )
        return self._inverter.recover(*estimate, progress)

    def _negatives(self, copy: int) -> PackedTemplates:
        return negate(self._positives, stream(self._seed, "exposure", copy))

    def _exposure(
        self,
        stored: PackedTemplates,
        scorer: Callable[[PackedTemplates, PackedTemplates], Scorer],
        recovered: Floats,
    ) -> Exposure:
        return Exposure(
            partial(_as_numbers, stored),
            recovered,
            lambda rows, probes: scorer(stored.subset(rows), self._positives.subset(probes)),
            PositiveScorer(stored, stored),
        )


def _known_faces(cohort: Cohort, seed: int, progress: Progress) -> Floats:
    return run_detached(lambda: known_faces(cohort, stream(seed, "own faces")), progress)


def _as_numbers(templates: PackedTemplates, rows: Integers) -> Floats:
    return unpack(templates.subset(rows)).astype(np.float32)
