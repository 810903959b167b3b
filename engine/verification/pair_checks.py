"""Checking a pair list's labels against the dataset's identities, or else its embeddings."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.errors import InputError
from engine.core.wording import counted, listed
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN
from engine.data.source import AUTO
from engine.readers.pair_files import PairFile
from engine.verification.settings import AS_WRITTEN, IGNORED, REVERSED

_ERRATA = 0.1  # of either kind of pair; published lists have some wrong labels
_SAMPLED_PAIRS = 1000  # of either kind
_BACKWARDS_AUC = 0.45
_STANDARD_ERRORS = 2.5
# Numbers that are off by one still name the right person most of the time, so they need more.
_NUMBERS_ERRATA = 0.02
_NUMBERS_AUC = 0.95
_SET_LABELS = "set “Pair labels” (--pair-labels) to"


@dataclass(frozen=True, eq=False)
class ByIdentities:
    """The listed pairs whose two people the dataset knows."""

    lines: Integers
    genuine: Mask  # by the list
    same: Mask  # by the identities

    def fits(self, genuine: Mask, share: float = _ERRATA, spare: int = 2) -> bool:
        """Whether few labels of either kind are wrong. A list may be nearly all impostors."""
        kinds = ((genuine != self.same)[kind] for kind in (genuine, ~genuine) if kind.any())
        return all(one.sum() <= max(spare, share * len(one)) and one.mean() < 0.5 for one in kinds)


@dataclass(frozen=True)
class ByEmbeddings:
    """How well cosine scores follow the labels."""

    auc: float
    margin: float  # how far from 0.5 chance alone may take it


Evidence = ByIdentities | ByEmbeddings | None


def weigh_labels(pairs: PairFile, data: Dataset, row_of: dict[str, int]) -> Evidence:
    """What the data says of a list's labels. None without labels, or anything to check them by."""
    if pairs.pairs[0].genuine is None:
        return None
    rows = np.array([[row_of.get(file, len(data)) for file in one.files] for one in pairs.pairs])
    usable = (rows < len(data)).all(axis=1)
    rows, lines = rows[usable], np.array([one.line for one in pairs.pairs])[usable]
    genuine = np.array([one.genuine for one in pairs.pairs])[usable]
    people = data.identity_labels.codes[rows]
    known = (people != UNKNOWN).all(axis=1)
    # One name for all rows, or another for each, says nothing of who is who.
    if 1 < data.people < len(data) and 2 * known.sum() > len(rows):
        return ByIdentities(lines[known], genuine[known], (people[:, 0] == people[:, 1])[known])
    if genuine.all() or not genuine.any() or pairs.pairs[0].people:
        return None
    high, low = _cosines(data, rows[genuine]), _cosines(data, rows[~genuine])
    auc = (1 + float(np.sign(high[:, None] - low).mean())) / 2
    error = math.sqrt((len(high) + len(low) + 1) / (12 * len(high) * len(low)))  # Mann–Whitney
    return ByEmbeddings(auc, _STANDARD_ERRORS * error)


def _cosines(data: Dataset, rows: Integers) -> Doubles:
    first, second = rows[:: math.ceil(len(rows) / _SAMPLED_PAIRS)].T
    return np.asarray((data.unit[first] * data.unit[second]).sum(axis=1, dtype=np.float64))


def confirm_numbers(title: str, example: tuple[str, str], evidence: Evidence) -> str:
    """The assumption that listed numbers are file names. A question, unless the labels prove it.

    Reversed labels prove it too, and are the next question.
    """
    number, name = example
    if isinstance(evidence, ByIdentities):
        readings = (evidence.genuine, ~evidence.genuine)
        fitting = any(evidence.fits(one, _NUMBERS_ERRATA, 0) for one in readings)
        proven = fitting and evidence.same.any() and not evidence.same.all()
    elif evidence:
        proven = abs(evidence.auc - 0.5) > max(_NUMBERS_AUC - 0.5, evidence.margin)
    else:
        proven = False
    if proven:
        return f"The numbers in {title} were taken as file names: “{number}” is “{name}”."
    raise InputError(
        f"{title} lists numbers, and its labels do not bear out that “{number}” means “{name}”. "
        "If they are templates, as in IJB-C, or lines of another list, as in CFP, write the "
        "samples' names in their place. Only if they are file names, turn on “Listed numbers are "
        "file names” (--numbers-are-names).",
        "numbers_are_names",
    )


def check_labels(
    pairs: PairFile, dataset: str, evidence: Evidence, choice: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Assumptions and warnings about the labels.

    Labels that the data contradicts are a question, until `choice` says how to use them.
    """
    labels = f"The {'reversed ' * (choice == REVERSED)}labels of {pairs.title}"
    reverse = (
        f"If 0 means the same person, {_SET_LABELS} “{REVERSED}”; if the labels are right, to "
        f"“{AS_WRITTEN}”."
    )
    fault = remedy = None
    remarks: tuple[str, ...] = ()
    if isinstance(evidence, ByIdentities):
        wrong = evidence.lines[evidence.genuine != evidence.same]
        if not len(wrong):
            return (), ()
        found = (
            f"{labels} contradict the identities of {dataset} in {len(wrong):,} of "
            f"{counted(len(evidence.lines), 'pair')} (line {listed([*map(str, wrong)], 3)})"
        )
        if evidence.fits(evidence.genuine):
            remarks = (f"{found}; the labels were followed.",)
        elif evidence.fits(~evidence.genuine):
            fault, remedy = f"{found}.", reverse
        else:
            fault = f"{found}."
            remedy = (
                f"Check that the two belong together. To go by the labels, {_SET_LABELS} "
                f"“{AS_WRITTEN}”; to go by the identities, to “{IGNORED}”."
            )
    elif evidence and evidence.auc < _BACKWARDS_AUC:
        fault = (
            f"{labels} look backwards: its impostor pairs are more alike than its genuine pairs "
            f"(AUC {evidence.auc:.2f})."
        )
        remedy = reverse if evidence.auc < 0.5 - evidence.margin else None
    if pairs.verdict and not fault and choice == AUTO:
        fault = (
            f"In {pairs.title}, “{pairs.verdict}” is exactly a threshold on a score, so it seems "
            "to be a system's decision and not the truth."
        )
        remedy = (
            f"To go by the dataset's identities, {_SET_LABELS} “{IGNORED}”; if it is the truth, "
            f"to “{AS_WRITTEN}”."
        )
    if remedy and choice == AUTO:
        raise InputError(f"{fault} {remedy}", "pair_labels")
    return remarks, (fault,) if fault else ()
