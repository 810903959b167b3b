"""What someone gets who holds a cohort's templates, whichever protection made them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.splits import stream
from engine.data.unit_rows import UnitRows
from engine.methods.encoder import Encoder
from engine.methods.fitting import FittedMethods
from engine.methods.method import Faces, FittedScheme, FittedScore, Method
from engine.methods.negation import negate
from engine.pairwise.packing import PackedTemplates, unpack
from engine.pairwise.scorers import CosineScorer, PositiveScorer, Scorer
from engine.privacy.attacks import directions
from engine.privacy.cohort import Cohort
from engine.privacy.recovery import RidgeInverter, estimate_positives, known_faces


@dataclass(frozen=True, eq=False)
class Exposure:
    """What an attacker has to work with. Arrays have a row for each tested row of the cohort."""

    templates: Callable[[Integers], Floats]  # a new array of the given rows, as numbers
    recovered: Floats | None  # unit embeddings; None where nothing was hidden
    matcher: Callable[[Integers, Integers], Scorer]  # stored rows against probes
    linker: Scorer  # stored rows against each other


def expose_embeddings(cohort: Cohort) -> Exposure:
    """The baseline: the tested rows without any protection."""
    unit = cohort.tested.unit
    return Exposure(
        unit.__getitem__,
        None,
        lambda stored, probes: CosineScorer(unit.subset(stored), unit.subset(probes)),
        CosineScorer(unit, unit),
    )


def expose(
    method: Method, fitted: FittedMethods, cohort: Cohort, seed: int, progress: Progress
) -> Exposure:
    """Protect the cohort's tested rows by the method, and recover what an attacker can."""
    protection = fitted.methods[method]
    if isinstance(protection, FittedScore):
        return InformedAttacker(protection.encoder, cohort, seed, progress).expose(
            protection, progress
        )
    assert isinstance(protection, FittedScheme)
    return _expose_scheme(protection, cohort, seed, progress)


def _expose_scheme(scheme: FittedScheme, cohort: Cohort, seed: int, progress: Progress) -> Exposure:
    random, unit = stream(seed, "exposure"), cohort.tested.unit[:]
    known = UnitRows.of(_known_faces(cohort, seed, progress))[:]
    templates = scheme.protect(unit, random)
    if (recovered := scheme.recover(templates, known, progress)) is not None:
        recovered = directions(recovered)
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
    """Recovers embeddings as somebody can who has the encoder as well as the templates."""

    def __init__(self, encoder: Encoder, cohort: Cohort, seed: int, progress: Progress) -> None:
        encoding, learning, inverting = progress.split(2, 1, 6)
        self._seed, self._embeddings = seed, cohort.tested.embeddings
        self._positives = encoder.positives(cohort.tested.embeddings, encoding)
        known = _known_faces(cohort, seed, progress)
        templates = _as_numbers(encoder.positives(known, learning), np.arange(len(known)))
        self._inverter = RidgeInverter(templates, UnitRows.of(known)[:], inverting)

    def expose(self, score: FittedScore, progress: Progress) -> Exposure:
        """What the templates that the score stores give away: negatives, or the positives."""
        rows, embeddings = np.arange(len(self._positives)), self._embeddings
        stored = score.protect(self._positives, stream(self._seed, "exposure", 0), SILENT)
        if stored is self._positives:
            recovered = self._inverter.recover(_as_numbers(stored, rows), 0, progress)
        else:
            recovered = self._from_negatives([stored], progress)
        return Exposure(
            partial(_as_numbers, stored),
            recovered,
            lambda held, probes: score.scorer(
                stored.subset(held), Faces(embeddings[probes]), SILENT
            ),
            PositiveScorer(stored, stored),
        )

    def recover(self, copies: int, rows: Integers, progress: Progress) -> Floats:
        """Recover unit embeddings from that many independent negatives of each of the rows."""
        draws = (stream(self._seed, "exposure", copy) for copy in range(copies))
        negatives = (negate(self._positives, random).subset(rows) for random in draws)
        return self._from_negatives(negatives, progress)

    def _from_negatives(self, negatives: Iterable[PackedTemplates], progress: Progress) -> Floats:
        estimate = run_detached(
            lambda: estimate_positives([*map(unpack, negatives)], self._positives.bins), progress
        )
        return self._inverter.recover(*estimate, progress)


def _known_faces(cohort: Cohort, seed: int, progress: Progress) -> Floats:
    return run_detached(lambda: known_faces(cohort, stream(seed, "own faces")), progress)


def _as_numbers(templates: PackedTemplates, rows: Integers) -> Floats:
    return unpack(templates.subset(rows)).astype(np.float32)
