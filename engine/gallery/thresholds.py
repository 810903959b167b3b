"""A gallery's thresholds: calibrated or typed, and held against the people who are enrolled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, round_percent
from engine.gallery.contents import FEWEST_PAIRS, Contents, Decision
from engine.gallery.evidence import samples
from engine.gallery.gallery import Gallery
from engine.gallery.score_counts import ScoreCounts
from engine.gallery.settings import MAIN_SCORE
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import CROWD
from engine.metrics.curve import impostors_needed

_STRANGERS_FOUND = 0.05  # a stricter search would call too many enrolled people strangers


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
    unset, worst = Decision(None, target, wish.calibration, witness, wish.may_estimate), None
    if wish.calibration and wish.calibrated:
        threshold, usual = wish.calibrated.threshold, wish.calibration.impostors
    elif witness and witness.people >= CROWD and witness.pairs >= impostors_needed(target):
        threshold, usual = witness.supported(target)[0], witness
    elif wish.may_estimate and witness and (suggestion := unset.suggestion):
        (threshold, worst), usual = suggestion, witness
    else:
        return unset
    threshold, against = _held_against(evidence, method, threshold, target, usual)
    return structs.replace(
        unset, threshold=threshold, enrolled=against or witness, likely_worst=worst
    )


def _held_against(
    evidence: Sequence[ScoreCounts], method: str, threshold: float, fmr: float, usual: ScoreCounts
) -> tuple[float, ScoreCounts | None]:
    """The threshold, raised as far as any of the counts contradict it, and the last that did."""
    against, highest = None, GALLERY_SCORES[method].limits[1]
    for counts in evidence:
        if counts.contradict(threshold, fmr, usual):
            supported, _ = counts.supported(fmr, usual.spread)
            if counts.fmr(highest) <= fmr:
                supported = float(min(supported, highest))  # a margin must not shut everyone out
            threshold, against, usual = max(threshold, supported), counts, counts
    return threshold, against


@dataclass(frozen=True)
class SearchThreshold:
    """The score below which a probe's best candidate is probably a stranger's."""

    threshold: float
    strangers: float  # the share of them whose best candidate reaches it
    missed: float | None  # the share of enrolled people's probes that do not, if that is known
    estimated: bool  # from too few pairs to show it


def search_threshold(contents: Contents, method: str) -> SearchThreshold | None:
    """A threshold for comparing a probe with everyone, or None with hardly any scores to go by."""
    people, calibration = len(contents.people), contents.decision(method).calibration
    fmr = min(contents.target_fmr, 1 - (1 - _STRANGERS_FOUND) ** (1 / people))
    evidence = samples(contents.intakes, method)
    known = [*([calibration.impostors] if calibration else []), *evidence[:1]]
    usual = next((one for one in known if one.pairs >= impostors_needed(fmr)), None)
    if estimated := usual is None:
        usual = max(known, key=lambda counts: counts.pairs, default=None)
    if usual is None or usual.pairs < FEWEST_PAIRS:
        return None
    threshold, _ = usual.estimated(fmr) if estimated else usual.supported(fmr)
    threshold, against = _held_against(evidence, method, threshold, fmr, usual)
    missed = calibration.fnmr(threshold) if calibration and not against else None
    return SearchThreshold(threshold, 1 - (1 - fmr) ** people, missed, estimated)


def take_target(
    gallery: Gallery, fmr: float | None, progress: Progress = SILENT, *, estimate: bool = False
) -> Contents:
    """Move every threshold to an FMR that the stored counts support, by default the gallery's.

    With `estimate`, too few enrolled people will do, from now on until there are enough.
    """

    def retarget(contents: Contents) -> Contents:
        wishes = {}
        for method in GALLERY_SCORES:
            old = contents.decision(method)
            target, may = fmr or contents.target_fmr, estimate or old.may_estimate
            new = decide(contents, method, Decision(None, target, old.calibration, None, may))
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
    if decision.may_estimate:
        return InputError("An estimate needs five enrolled people. Enroll more first.", "estimate")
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
