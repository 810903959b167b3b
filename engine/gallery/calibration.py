"""Measuring a gallery's error rates on labelled data, with references like those it stores."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, mean_faces
from engine.data.labels import Labels
from engine.data.unit_rows import row_lengths
from engine.gallery.contents import CalibratedPoint, Calibration, Contents, Decision, People
from engine.gallery.gallery import Gallery
from engine.gallery.label_checks import check_labels
from engine.gallery.rows import checksum
from engine.gallery.sampling import (
    MAX_ROWS_EACH,
    affordable,
    calibration_sample,
    count_people,
    person_codes,
)
from engine.gallery.score_counts import ScoreCounts
from engine.gallery.scoring import count_impostors, pair_scorer
from engine.gallery.settings import CalibrationSettings
from engine.gallery.thresholds import decided, unsupported
from engine.methods.encoder import Encoder
from engine.methods.negation import negate
from engine.methods.registry import GALLERY_SCORES, SCORES
from engine.methods.settings import CROWD
from engine.metrics.curve import ErrorCurve, impostors_needed
from engine.metrics.rates import MIN_GENUINE, score_histogram
from engine.pairwise.packing import PackedTemplates

# Stored beside the target that was asked for, so that another can be taken without the data.
_TARGETS = (1e-6, 1e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 1e-2, 2e-2, 5e-2, 1e-1)
_MIN_FULL_REFERENCES = 200


def calibrate(
    gallery: Gallery, data: Dataset, *, settings: CalibrationSettings, progress: Progress = SILENT
) -> Contents:
    """New thresholds from `data`. If it cannot support the target, the old ones stay."""
    contents = gallery.current(progress)
    contents.require_comparable(data)
    wishes = measure(contents, data, contents.people.rows, settings, progress)
    if not wishes:
        raise InputError(
            f"Calibration needs at least {CROWD} people who are known to be different, and "
            f"{data.title} has fewer. Use more people, add identities, or say that each unlabelled "
            "sample is another person (--distinct-rows).",
            "data",
        )
    for wish in wishes.values():
        if wish.calibrated is None:
            raise unsupported(wish)
    return gallery.update(lambda newest: decided(newest, wishes), progress)


def measure(
    contents: Contents,
    data: Dataset,
    sizes: Integers,
    settings: CalibrationSettings,
    progress: Progress,
) -> dict[str, Decision]:
    """Each method's target and calibration, still without a threshold; none with too few people.

    Single rows are compared with means of rows, whose numbers are drawn from `sizes`.
    """
    encoder, random = contents.encoder, np.random.default_rng(0)
    sizes = np.minimum(sizes, MAX_ROWS_EACH) if len(sizes) else np.ones(1, np.int64)
    codes = person_codes(data, settings.distinct_rows)
    rows = calibration_sample(codes, settings.fmr, int(sizes.max()))
    if count_people(codes[rows]) < CROWD:
        return {}
    efforts = (SCORES[method].effort for method in GALLERY_SCORES)
    checking, encoding, *shares = progress.named("Calibrating the thresholds").split(2, 2, *efforts)
    fitted_on = encoder.centred and checksum(data) == contents.origin.fit_checksum
    data, (people, codes) = data.subset(rows), np.unique(codes[rows], return_inverse=True)
    groups = Labels(codes, tuple(map(str, people))).groups()
    nobody = People.nobody(encoder.length, encoder.bins)
    vacant = replace(contents, people=nobody, decisions={}, intakes=())
    checked = check_labels(vacant, data, groups, settings.trust_labels, checking)
    different = [checked.groups[place] for place in checked.undoubted]
    if len(different) < CROWD:
        return {}
    if fitted_on:
        data = _as_if_unseen(encoder, data, groups, random)

    def templates(references: Sequence[Integers], share: Progress) -> PackedTemplates:
        faces = mean_faces(data, references, share, as_given=not encoder.normalises)
        return negate(encoder.positives(faces, share), random)

    # Rows that fail the label checks make no impostors, but do count as false non-matches.
    owners, references = _references(different, sizes, random, with_own_row=True)
    rest = np.setdiff1d(np.concatenate(different), owners)
    probes, own_references = _references(groups, sizes, random, with_own_row=False)
    negatives, own_negatives = map(templates, (references, own_references), encoding.split(1, 1))
    wishes = {}
    for method, share in zip(GALLERY_SCORES, shares, strict=True):
        *comparing, matching = share.split(len(owners) / 2, len(rest), 500)
        parts = (
            count_impostors(
                encoder,
                method,
                negatives,
                data.embeddings[side],
                settings.fmr,
                step,
                codes=(codes[owners], codes[side]),
                upper=side is owners,
            )
            for side, step in zip((owners, rest), comparing, strict=True)
        )
        impostors = ScoreCounts.pooled(parts, len(different))
        score = pair_scorer(encoder, method, own_negatives, data.embeddings[probes], matching)
        pairs = np.flatnonzero(affordable(method, len(probes), 1))
        genuine = score(pairs, pairs, matching)
        rows_each = float(np.mean([len(one) for one in references]))
        calibration = _summary(impostors, genuine, rows_each, settings.fmr)
        wishes[method] = Decision(None, settings.fmr, calibration)
    return wishes


def _references(
    groups: Sequence[Integers], sizes: Integers, random: np.random.Generator, *, with_own_row: bool
) -> tuple[Integers, list[Integers]]:
    """Rows, each with the rows of a reference of its person, which it is part of or is not.

    A row whose person has too few for the size that it drew is passed over, if enough remain.
    """
    spare = int(not with_own_row)
    turns = [
        np.concatenate([rows[turn : turn + MAX_ROWS_EACH + 1], rows[:turn]])
        for rows in groups
        if len(rows) > spare
        for turn in range(1 if spare and len(rows) == 2 else len(rows))  # two rows are one pair
    ]
    available = np.array([len(rows) - spare for rows in turns], np.int64)
    wanted = np.minimum(random.choice(sizes, len(turns)), available.max(initial=0))
    chosen = np.flatnonzero(available >= wanted)
    if len(chosen) < _MIN_FULL_REFERENCES:
        chosen = np.arange(len(turns))
    owners = np.array([turns[one][0] for one in chosen], np.int64)
    return owners, [turns[one][spare : spare + wanted[one]] for one in chosen]


def _as_if_unseen(
    encoder: Encoder, data: Dataset, groups: Sequence[Integers], random: np.random.Generator
) -> Dataset:
    """The fitting data, moved off the encoder's centre as far as other people lie from it.

    Around their own mean, n people correlate by −1/n, and other people by +1/n. With 512 features
    and 50 people, that alone would make strangers pass several times as often as stated.
    """
    rows = data.unit[:] if encoder.normalises else data.embeddings
    means: Floats = np.array([rows[group].mean(axis=0) for group in groups])
    signs = random.choice([-1, 1], len(groups))
    shift = (
        signs @ (means - means.mean(axis=0)) * math.sqrt(2 / len(groups) / encoder.fitted_people)
    )
    moved = (rows + shift).astype(np.float32)
    return replace(data, embeddings=moved, lengths=row_lengths(moved))


def _summary(impostors: ScoreCounts, genuine: Doubles, rows_each: float, fmr: float) -> Calibration:
    points = []
    for target in sorted({fmr, *_TARGETS}):
        if impostors.pairs >= impostors_needed(target):
            threshold, stated = impostors.supported(target)
            fnmr = float(np.mean(genuine < threshold)) if len(genuine) >= MIN_GENUINE else None
            points.append(CalibratedPoint(target, threshold, stated, fnmr))
    bins = np.floor(np.round(genuine * impostors.scale, 6))
    scores, places = np.unique(
        [*bins / impostors.scale, *impostors.edges[:-1]], return_inverse=True
    )
    counts = np.zeros((2, len(scores)), np.int64)
    np.add.at(counts[0], places[: len(bins)], 1)
    counts[1, places[len(bins) :]] = impostors.counts
    histogram = score_histogram(ErrorCurve.from_counts(scores, *counts), impostors.scale)
    return Calibration(
        impostors.people,
        impostors.pairs,
        len(genuine),
        tuple(points),
        tuple(histogram.edges.tolist()),
        tuple(histogram.impostor.tolist()),
        tuple(histogram.genuine.tolist()),
        rows_each,
        impostors,
    )
