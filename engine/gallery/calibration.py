"""A gallery's thresholds: calibrated on pairs of different people, or typed."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import structs

from engine.datasets.dataset import Dataset
from engine.errors import InputError
from engine.gallery.contents import Calibration, Contents, Decision, OperatingPoint
from engine.gallery.gallery import Gallery
from engine.gallery.sampling import calibration_sample, count_people, person_codes
from engine.gallery.settings import GALLERY_METHODS, LEAST_PEOPLE, CalibrationSettings
from engine.progress import SILENT, Progress
from engine.reporting.wording import counted, round_percent
from engine.templates.encoder import Encoder
from engine.templates.methods import MethodScorers
from engine.verification.all_pairs import all_pairs_rates
from engine.verification.curve import impostors_needed
from engine.verification.rates import ErrorRates

# Stored beside the target that was asked for, so that another can be taken without the data.
_TARGETS = (1e-6, 1e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 1e-2, 2e-2, 5e-2, 1e-1)


def measure(
    encoder: Encoder, data: Dataset, settings: CalibrationSettings, progress: Progress
) -> dict[str, Decision]:
    """Each method's decision, which lacks a threshold if the pairs are too few for the target.

    With too few people there are no decisions at all.
    """
    codes = person_codes(data, settings.distinct_rows)
    rows = calibration_sample(codes, settings.fmr)
    people = count_people(codes[rows])
    if people < LEAST_PEOPLE:
        return {}
    embeddings = data.embeddings[rows]
    scorers = MethodScorers(encoder, embeddings, embeddings, np.random.default_rng(0))
    targets = sorted({settings.fmr, *_TARGETS})
    decisions = {}
    shares = progress.named("Calibrating the thresholds").split(1, 5)
    for method, share in zip(GALLERY_METHODS, shares, strict=True):
        encoding, comparing = share.split(1, 5)
        scorer = scorers.scorer(method, encoding)
        rates = all_pairs_rates(scorer, codes[rows], comparing, targets=targets)
        decisions[method] = _decide(_summary(rates, people), settings.fmr)
    return decisions


def calibrate(
    gallery: Gallery, data: Dataset, *, settings: CalibrationSettings, progress: Progress = SILENT
) -> Contents:
    """New thresholds from `data`. If it cannot support the target, the old ones stay."""
    contents = gallery.current(progress)
    contents.require_comparable(data)
    decisions = measure(contents.encoder, data, settings, progress)
    if not decisions:
        raise InputError(
            f"Calibration needs at least {LEAST_PEOPLE} people who are known to be different, and "
            f"{data.title} has fewer. Use more people, add identities, or say that each unlabelled "
            "row is another person (--distinct-rows).",
            "data",
        )
    for decision in decisions.values():
        _require_supported(decision)
    return gallery.update(lambda newest: replace(newest, decisions=decisions), progress)


def take_target(gallery: Gallery, fmr: float, progress: Progress = SILENT) -> Contents:
    """Move every threshold to another FMR of the stored calibration."""

    def retarget(_: str, decision: Decision) -> Decision:
        if decision.calibration is None:
            raise InputError(
                f"The gallery has never been calibrated. Give data of at least {LEAST_PEOPLE} "
                "people, or type a threshold.",
                "data",
            )
        return _require_supported(_decide(decision.calibration, fmr))

    return _redecide(gallery, retarget, progress)


def type_threshold(
    gallery: Gallery, method: str, threshold: float, progress: Progress = SILENT
) -> Contents:
    require_possible(method, threshold)

    def retype(name: str, decision: Decision) -> Decision:
        typed = structs.replace(decision, threshold=threshold, target=None)
        return typed if name == method else decision

    return _redecide(gallery, retype, progress)


def require_possible(method: str, threshold: float) -> None:
    if not math.isfinite(threshold) or (method == "negative" and not 0 <= threshold <= 1):
        raise InputError(
            f"A threshold of {threshold:g} is not possible: negative scores lie between 0 and 1.",
            "threshold",
        )


def _redecide(
    gallery: Gallery, decide: Callable[[str, Decision], Decision], progress: Progress
) -> Contents:
    def change(contents: Contents) -> Contents:
        decisions = {name: decide(name, contents.decision(name)) for name in GALLERY_METHODS}
        return replace(contents, decisions=decisions)

    return gallery.update(change, progress)


def _decide(calibration: Calibration, target: float) -> Decision:
    point = calibration.at(target)
    return Decision(point.threshold if point else None, target, calibration)


def _require_supported(decision: Decision) -> Decision:
    calibration, target = decision.calibration, decision.target
    if decision.threshold is None and calibration and target:
        needed, pairs = impostors_needed(target), calibration.impostor_pairs
        cause = (
            f"needs {needed:,} impostor pairs, and there are {counted(pairs, 'pair')}"
            if pairs < needed
            else "was not measured, and needs the data again"
        )
        offered = ", ".join(round_percent(point.target) for point in calibration.points)
        raise InputError(
            f"An FMR of {round_percent(target)} {cause}. Give more data, or take one of {offered}.",
            "fmr",
        )
    return decision


def _summary(rates: ErrorRates, people: int) -> Calibration:
    points = tuple(
        OperatingPoint(target, point.threshold, point.fmr, None if rates.rough else point.fnmr)
        for target, point in rates.at_fmr.items()
        if point
    )
    histogram = rates.histogram
    return Calibration(
        people,
        rates.impostor,
        rates.genuine,
        points,
        tuple(histogram.edges.tolist()),
        tuple(histogram.impostor.tolist()),
        tuple(histogram.genuine.tolist()),
    )
