"""What someone gets who holds a cohort's templates, whichever protection made them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.splits import stream
from engine.data.unit_rows import UnitRows, map_rows
from engine.documents import palette
from engine.methods.decoded import compare_decoded
from engine.methods.decoding import Decoder
from engine.methods.encoder import Encoder
from engine.methods.eraser import Eraser
from engine.methods.method import Faces, FittedScheme, FittedScore, Method
from engine.methods.negation import negate
from engine.methods.own import Supplied
from engine.methods.own_templates import OwnTemplates
from engine.methods.template_scores import DECODED
from engine.pairwise.packing import PackedTemplates, unpack
from engine.pairwise.scorers import CosineScorer, PositiveScorer, Scorer
from engine.privacy.attacks import directions
from engine.privacy.cohort import FOLDS, Cohort
from engine.privacy.recovery import (
    KNOWN_FACES,
    RidgeInverter,
    estimate_positives,
    known_faces,
    learn_way_back,
)

DECODING, REGRESSION, SCHEMES_OWN = "decoding", "regression", "own"
"""The ways to recover an embedding: the last is an attack that a scheme brings along."""
ERASED = Supplied(name="erased", title="Erasure alone", colour=palette.PURPLE, audited=False)
_TRIED_ROWS = 200
_EXACT = 0.99  # from this cosine on, the attacker's own faces need not go through templates
_LEAST_NOISE = 0.02
_ENOUGH_PAIRS = 2500


@dataclass(frozen=True, eq=False)
class Exposure:
    """What an attacker has to work with. Arrays have a row for each tested row of the cohort."""

    templates: Callable[[], Floats]  # as numbers, in a new array
    matcher: Callable[[Integers, Integers], Scorer]  # stored rows against probes
    linker: Scorer  # stored rows against each other
    informed: Floats | None = None  # what is rebuilt of the embeddings that were protected
    recovered: Floats | None = None  # unit embeddings, before any erasure
    attack: str | None = None  # that recovered them
    outside: Floats | None = None  # the attacker's faces, like `informed` or else like `templates`
    # Scores of all stored rows against all probes, which the attack has made on its way.
    scorers: Mapping[Method, Scorer] = field(default_factory=dict)


def expose_embeddings(cohort: Cohort) -> Exposure:
    """The baseline: the tested rows without any protection."""
    return _in_the_clear(
        cohort.tested.unit[:], None if cohort.outside is None else cohort.outside.unit[:]
    )


def _in_the_clear(
    rows: Floats, outside: Floats | None, recovered: Floats | None = None
) -> Exposure:
    unit = UnitRows.of(rows)
    return Exposure(
        rows.copy,
        lambda stored, probes: CosineScorer(unit.subset(stored), unit.subset(probes)),
        CosineScorer(unit, unit),
        recovered=recovered,
        attack=None if recovered is None else REGRESSION,
        outside=outside,
    )


@dataclass(frozen=True)
class ErasureAlone(FittedScheme):
    """The baseline for an encoder that erases: its erased embeddings, stored as they are."""

    eraser: Eraser

    def protect(self, unit: Floats, random: np.random.Generator | None = None) -> Floats:
        return self.eraser.apply(unit)

    def expose(self, cohort: Cohort, seed: int, progress: Progress) -> Exposure:
        known = UnitRows.of(_known_faces(cohort, seed, progress))[:]
        erased = map_rows(self.protect, cohort.tested.unit[:], progress)
        restore = learn_way_back(map_rows(self.protect, known, progress), known, progress)
        outside = (
            None
            if cohort.outside is None
            else map_rows(self.protect, cohort.outside.unit[:], progress)
        )
        return _in_the_clear(erased, outside, restore(erased))


def expose_scheme(scheme: FittedScheme, cohort: Cohort, seed: int, progress: Progress) -> Exposure:
    """Protect the tested rows by a scheme, and recover what an attacker can who has the scheme."""
    random, unit = stream(seed, "exposure"), cohort.tested.unit[:]
    known = UnitRows.of(_known_faces(cohort, seed, progress))[:]
    templates = everything = scheme.protect(unit, random)
    if cohort.outside is not None:
        everything = np.concatenate([templates, scheme.protect(cohort.outside.unit[:], random)])
    recovered, attack = scheme.recover(everything, known, progress), SCHEMES_OWN
    if recovered is None:
        way_back = learn_way_back(scheme.protect(known, random), known, progress)
        recovered, attack = way_back(everything), REGRESSION
    recovered, outside = np.split(directions(recovered), [len(unit)])
    return Exposure(
        templates.copy,
        # Whoever sends probes is free to leave out the noise or the shuffle.
        lambda stored, probes: scheme.scorer(
            templates[stored], unit[probes] if templates.shape == unit.shape else templates[probes]
        ),
        scheme.scorer(templates, templates),
        recovered,
        recovered,
        attack,
        outside if len(outside) else None,
    )


def expose_own(own: OwnTemplates, cohort: Cohort, seed: int, progress: Progress) -> Exposure:
    """A user's templates. The way back is learnt from those of people who are not scored."""
    unit, training = cohort.tested.unit[:], cohort.training
    templates = own.protect(unit)
    features, progress = own.as_features(templates), progress.quiet()
    others = cohort.fit.unit[stream(seed, "own faces").permutation(len(cohort.fit))[:KNOWN_FACES]]
    others = others[own.has(others)]
    # The training people fill up too few known pairs, and are never recovered by their own.
    lent = training[: KNOWN_FACES - len(others) if len(others) < _ENOUGH_PAIRS else 0]
    pairs = np.concatenate([own.as_features(own.protect(others)), features[lent]])
    faces = np.concatenate([others, unit[lent]])
    way_back = learn_way_back(pairs, faces, progress)
    recovered = way_back(features)
    folds = np.append(np.full(len(others), FOLDS), cohort.folds[: len(lent)])
    for fold in np.unique(cohort.folds[: len(lent)]):
        held, kept = training[cohort.folds == fold], folds != fold
        recovered[held] = way_back.refitted(pairs[kept], faces[kept])(features[held])
    outside = None if cohort.outside is None else cohort.outside.unit[:]
    if outside is not None and own.has(outside).all():
        outside = map_rows(
            lambda rows: way_back(own.as_features(own.protect(rows))), outside, progress
        )
    elif outside is not None:  # without templates of them, the attacker imitates the round trip
        outside = learn_way_back(unit[training], recovered[training], progress)(outside)
    return Exposure(
        features.copy,
        lambda stored, probes: own.scorer(templates[stored], templates[probes]),
        own.scorer(templates, templates),
        recovered,
        recovered,
        REGRESSION,
        outside,
    )


class InformedAttacker:
    """Recovers embeddings as somebody can who has the encoder as well as the templates."""

    def __init__(self, encoder: Encoder, cohort: Cohort, seed: int, progress: Progress) -> None:
        self._encoder, self._cohort, self._seed = encoder, cohort, seed
        self._quiet = progress = progress.quiet()
        self._faces = Faces(cohort.tested.embeddings)
        self._positives = self._faces.positives(encoder, progress)
        # A small fitting set must not pass for protection: the attacker has faces too.
        others = np.concatenate([cohort.fit.embeddings, cohort.tested.embeddings[cohort.training]])
        known = None if encoder.crowd else others
        self._decoder = run_detached(lambda: Decoder(encoder, known), progress)
        self._restore: Callable[[Floats], Floats] = lambda rows: rows
        if encoder.eraser is not None:
            erased = map_rows(encoder.prepared, self._known, progress)
            self._restore = learn_way_back(erased, UnitRows.of(self._known)[:], progress)

    def expose(
        self, score: FittedScore, random: np.random.Generator, progress: Progress
    ) -> Exposure:
        """What the templates that the score stores give away: negatives, or the positives."""
        stored, embeddings = score.stored(self._faces, random), self._faces.embeddings
        positive = stored is self._positives
        attack = self._better_attack(stored, positive)
        tested, others = progress.split(1, self._cohort.outside is not None)
        informed, scorers = (
            self._rebuild(attack, [stored], positive, tested),
            dict[Method, Scorer](),
        )
        if attack == DECODING and self._encoder.crowd and not positive:  # as the score decodes
            scorers[DECODED] = compare_decoded(self._encoder, informed, embeddings, self._quiet)
        informed = directions(informed)
        outside = None
        if (faces := self._cohort.outside) is not None:
            if self._closeness(informed[self._tried]) >= _EXACT:
                outside = directions(map_rows(self._encoder.prepared, faces.embeddings, others))
            else:
                theirs = score.stored(Faces(faces.embeddings), stream(self._seed, "outside"))
                outside = directions(self._rebuild(attack, [theirs], positive, others))
        return Exposure(
            lambda: _as_numbers(stored),
            lambda held, probes: score.scorer(
                stored.subset(held), Faces(embeddings[probes]), SILENT
            ),
            PositiveScorer(stored, stored),
            informed,
            self._restore(informed),
            attack,
            outside,
            scorers,
        )

    def recover(self, attack: str, copies: int, rows: Integers, progress: Progress) -> Floats:
        """Recover unit embeddings from that many independent negatives of each of the rows."""
        draws = (stream(self._seed, "exposure", copy) for copy in range(copies))
        negatives = [negate(self._positives.subset(rows), random) for random in draws]
        return self._restore(directions(self._rebuild(attack, negatives, False, progress)))

    def _better_attack(self, stored: PackedTemplates, positive: bool) -> str:
        """Rotations are decoded outright. Otherwise a trial on some training people decides."""
        if self._encoder.enlarge == "rotations":
            return DECODING
        tried = [stored.subset(self._tried)]
        return max(
            (DECODING, REGRESSION),
            key=lambda attack: self._closeness(self._rebuild(attack, tried, positive, self._quiet)),
        )

    def _rebuild(
        self, attack: str, templates: list[PackedTemplates], positive: bool, progress: Progress
    ) -> Floats:
        """The rows as the encoder enlarged them, and so after any erasure."""
        if attack == DECODING:
            return self._decoder.decode(templates, progress, positive=positive)
        if positive:
            return self._inverter.recover(_as_numbers(templates[0]), _LEAST_NOISE, progress)
        estimate, noise = run_detached(
            lambda: estimate_positives([*map(unpack, templates)], self._encoder.bins), progress
        )
        return self._inverter.recover(estimate, max(noise, _LEAST_NOISE), progress)

    def _closeness(self, rebuilt: Floats) -> float:
        """The mean cosine of the `_tried` rows to what the encoder was given."""
        true = directions(self._encoder.prepared(self._faces.embeddings[self._tried]))
        return float(np.vecdot(directions(rebuilt), true).mean())

    @property
    def _tried(self) -> Integers:
        return self._cohort.training[:: 1 + len(self._cohort.training) // _TRIED_ROWS]

    @cached_property
    def _known(self) -> Floats:
        return _known_faces(self._cohort, self._seed, self._quiet)

    @cached_property
    def _inverter(self) -> RidgeInverter:
        encoder, quiet = self._encoder, self._quiet
        prepared = directions(map_rows(encoder.prepared, self._known, quiet))
        return RidgeInverter(_as_numbers(encoder.positives(self._known, quiet)), prepared, quiet)


def _known_faces(cohort: Cohort, seed: int, progress: Progress) -> Floats:
    return run_detached(lambda: known_faces(cohort, stream(seed, "own faces")), progress)


def _as_numbers(templates: PackedTemplates) -> Floats:
    return unpack(templates).astype(np.float32)
