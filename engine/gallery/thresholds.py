"""A gallery's thresholds: calibrated or typed, and held against the people who are enrolled."""

import math
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, round_percent
from engine.gallery.contents import Contents, Decision
from engine.gallery.evidence import samples
from engine.gallery.gallery import Gallery
from engine.gallery.settings import MAIN_SCORE
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import CROWD
from engine.metrics.curve import impostors_needed


def decided(contents: Contents, wishes: Mapping[str, Decision] | None = None) -> Contents:
    """The contents with each method's threshold set anew, from `wishes` or its own decision."""
    decisions = {
        method: decide(contents, method, (wishes or {}).get(method, contents.decision(method)))
        for method in GALLERY_SCORES
    }
    return replace(contents, decisions=decisions)


def decide(contents: Contents, method: str, wish: Decision) -> Decision:
    """The threshold for a wish's target and calibration, or its own if it has no target.

    Enrolled people can supply a threshold or raise one, but never lower it.
    """
    evidence = samples(contents.intakes, method)
    witness, target = next(iter(evidence), None), wish.target
    if target is None:
        assert wish.threshold is not None
        for counts in evidence[1:]:
            assert witness is not None
            rate = max(witness.fmr(wish.threshold), 1 / witness.pairs)
            witness = counts if counts.contradict(wish.threshold, rate) else witness
        return structs.replace(wish, enrolled=witness)
    if wish.calibration and wish.calibrated:
        threshold, usual = wish.calibrated.threshold, wish.calibration.impostors
    elif witness and witness.people >= CROWD and witness.pairs >= impostors_needed(target):
        threshold, usual = witness.supported(target)[0], witness
    else:
        return Decision(None, target, wish.calibration, witness)
    for counts in evidence:
        if counts.contradict(threshold, target, usual):
            supported, _ = counts.supported(target, usual.spread)
            highest = GALLERY_SCORES[method].limits[1]
            if counts.fmr(highest) <= target:
                supported = float(min(supported, highest))  # a margin must not shut everyone out
            threshold, witness, usual = max(threshold, supported), counts, counts
    return Decision(threshold, target, wish.calibration, witness)


def take_target(gallery: Gallery, fmr: float, progress: Progress = SILENT) -> Contents:
    """Move every threshold to another FMR that the stored counts support."""

    def retarget(contents: Contents) -> Contents:
        wishes = {}
        for method in GALLERY_SCORES:
            old = contents.decision(method)
            new = decide(contents, method, Decision(None, fmr, old.calibration))
            if new.threshold is None and method == MAIN_SCORE:
                raise unsupported(new)
            # A score that is newer than the calibration may have nothing but a typed threshold.
            wishes[method] = old if new.threshold is None and old.basis == "typed" else new
        return decided(contents, wishes)

    return gallery.update(retarget, progress)


def type_threshold(
    gallery: Gallery, method: str, threshold: float, progress: Progress = SILENT
) -> Contents:
    """Store a threshold of the user's own for one method."""
    return gallery.update(
        lambda contents: decided(contents, {method: typed(contents, method, threshold)}), progress
    )


def typed(contents: Contents, method: str, threshold: float) -> Decision:
    """The decision at a threshold of the user's own, with the counts that measure its FMR."""
    low, high = GALLERY_SCORES[method].limits
    if not (math.isfinite(threshold) and low <= threshold <= high):
        raise InputError(
            f"A threshold of {threshold:g} is not possible: {method} scores lie between "
            f"{low:g} and {high:g}.",
            "threshold",
        )
    return decide(
        contents, method, Decision(threshold, None, contents.decision(method).calibration)
    )


def unsupported(decision: Decision) -> InputError:
    """Why a decision's calibration gives no threshold for its target."""
    calibration, target = decision.calibration, decision.target
    if calibration is None or target is None:
        return InputError(
            f"The gallery has never been calibrated. Give data of at least {CROWD} people, or type "
            "a threshold.",
            "data",
        )
    needed, pairs = impostors_needed(target), calibration.impostor_pairs
    cause = (
        f"needs {needed:,} impostor pairs, and there are {counted(pairs, 'pair')}"
        if pairs < needed
        else "was not measured, and needs the data again"
    )
    offered = ", ".join(round_percent(point.target) for point in calibration.points)
    return InputError(
        f"An FMR of {round_percent(target)} {cause}. Give more data, or take one of {offered}.",
        "fmr",
    )
