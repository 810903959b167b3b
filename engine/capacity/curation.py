"""Making a training set from a generator's output: which faces stay, and why each other goes."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from engine.capacity.curation_settings import CurationSettings
from engine.capacity.groups import group_rows
from engine.capacity.leakage import Chance, RealSearch
from engine.capacity.matchers import Matcher
from engine.capacity.measuring import PreparedSet, prepare_inputs
from engine.capacity.prediction import Prediction
from engine.capacity.selection import Selection
from engine.capacity.thresholds import choose_matchers
from engine.core.arrays import Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, listed
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN, Labels
from engine.data.splits import people_of, stream
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import highest_cosines

_ROUNDING = 2e-6  # of a float32 cosine: a pair this near the threshold is taken to match
_BLOCK_ROWS = 4_096


class Reason(IntEnum):
    """Why a photo is left out. Of several that apply, it gets the first."""

    KEPT = 0
    FAILURE = 1
    REPEAT = 2
    COPY = 3
    REAL_MATCH = 4
    UNUSUALLY_CLOSE = 5
    STRAY = 6
    REAL_IDENTITY = 7
    NO_GROUP = 8
    SMALL_GROUP = 9
    REPEATED_IDENTITY = 10
    LOOKALIKE = 11
    SURPLUS = 12

    @property
    def text(self) -> str:
        """As the list of reasons and the JSON word it. Scripts depend on these."""
        return _TEXTS[self]


_TEXTS = {
    Reason.KEPT: "",
    Reason.FAILURE: "failure to acquire",
    Reason.REPEAT: "exact repeat",
    Reason.COPY: "near copy of a real face",
    Reason.REAL_MATCH: "matches a real face",
    Reason.UNUSUALLY_CLOSE: "unusually close to a real face",
    Reason.STRAY: "strays from its identity",
    Reason.REAL_IDENTITY: "identity resembles a real person",
    Reason.NO_GROUP: "no group to balance by",
    Reason.SMALL_GROUP: "group too small",
    Reason.REPEATED_IDENTITY: "identity matches a kept one",
    Reason.LOOKALIKE: "look-alike of a kept face",
    Reason.SURPLUS: "surplus in balancing",
}
REAL_REASONS = (Reason.COPY, Reason.REAL_MATCH, Reason.UNUSUALLY_CLOSE)


@dataclass(frozen=True, eq=False)
class Curation:
    """The verdict on each usable row of `data`. Its `skipped` rows are failures to acquire."""

    data: Dataset  # with the predicted attribute, if there is one
    real: Dataset | None
    matched_by_chance: float | None  # the share of real faces that match a stranger among them
    settings: CurationSettings
    matcher: Matcher
    reasons: Integers  # a `Reason` for each row
    partners: Integers  # the row, of `real` for `REAL_REASONS`, that a row resembles, or −1
    cosines: Doubles  # to that row
    people: Integers | None  # each row's identity, if whole identities are kept
    groups: Labels | None  # that were balanced
    exhausted: tuple[str, ...]  # the groups that had no more to give
    prediction: Prediction | None

    @property
    def kept(self) -> Integers:
        return np.flatnonzero(self.reasons == Reason.KEPT)

    def counts(self) -> dict[Reason, int]:
        """How many of the input's rows were left out for each reason that occurs."""
        counts = np.bincount(self.reasons, minlength=len(Reason))
        counts[Reason.FAILURE] = len(self.data.skipped)
        return {one: int(counts[one]) for one in Reason if one != Reason.KEPT and counts[one]}


def curate(
    data: Dataset,
    reference: Dataset | None = None,
    real: Dataset | None = None,
    predict_from: Dataset | None = None,
    *,
    settings: CurationSettings,
    progress: Progress = SILENT,
) -> Curation:
    """Keep as many faces as possible of which none matches another, or resembles a real one.

    Of a set with identities, whole identities are kept, and no faces of two of them match.

    Args:
        data: Generated faces.
        reference: Real faces that give the threshold if `settings` does not.
        real: Real faces that no kept face may resemble.
        predict_from: Labelled faces from which to predict the attribute to balance by.
        settings: The threshold, and what to balance.
        progress: Reports the stages.

    Raises:
        InputError: If the inputs do not fit each other, or a group to balance has no face left.
    """
    shared = settings.for_capacity
    data.require_rows(2, "curating", "data")
    inputs = prepare_inputs(shared, progress, [data], reference, real, predict_from)
    (prepared,), reference, real = inputs.sets, inputs.reference, inputs.real
    data, prediction = prepared.dataset, inputs.prediction
    search = None if real is None else RealSearch(real, shared)
    calibrating, searching, choosing, explaining = progress.split(
        0 if reference is None else 4 * len(reference) ** 2,
        0 if search is None else search.search_pairs(len(data)) + search.chance_pairs(),
        len(data) ** 2,
        len(data) ** 2 / 8,
    )
    groups = _groups(prepared, settings.balance)
    calibrating = calibrating.named("Finding the threshold")
    matcher = choose_matchers([data], reference, shared, calibrating)[0][0]

    curator = _Curator(prepared, matcher.strictest - _ROUNDING)
    by_chance = None
    if search is not None:
        chance = curator.drop_real(search, searching.named("Searching the real set"))
        by_chance = chance.strangers.share_from(matcher.strictest)
    if prepared.people is not None:
        curator.drop_strays(prepared.people, progress)
    curator.drop_real_identities()
    exhausted = curator.choose(groups, settings, choosing)
    curator.explain_rest(groups is not None, explaining.named("Finding look-alikes"))
    people = None if prepared.people is None else curator.person
    verdicts = curator.reasons, curator.partners, curator.cosines
    return Curation(
        data, real, by_chance, settings, matcher, *verdicts, people, groups, exhausted, prediction
    )


def _groups(prepared: PreparedSet, balance: str | None) -> Labels | None:
    if balance is None:
        return None
    prepared.dataset.attribute(balance, "balance")
    try:
        rows = group_rows(prepared, balance)
    except InputError as error:
        raise InputError(str(error), "balance") from None
    codes = np.full(len(prepared.dataset), UNKNOWN)
    for code, members in enumerate(rows.values()):
        codes[members] = code
    return Labels(codes, tuple(rows))


class _Curator:
    """The reasons so far. A row without one is still a candidate."""

    def __init__(self, prepared: PreparedSet, threshold: float) -> None:
        self._data, self._threshold = prepared.dataset, threshold
        count = len(self._data)
        self.person = np.arange(count) if prepared.people is None else people_of(self._data)
        self.reasons = np.where(prepared.repeated, Reason.REPEAT, Reason.KEPT)
        self.partners, self.cosines = np.full(count, -1), np.full(count, np.nan)
        self._own = ~prepared.repeated  # the photos that make up their identity
        self._chosen = np.zeros(count, np.bool_)

    def drop_real(self, search: RealSearch, progress: Progress) -> Chance:
        """Drop what matches a real face or would be flagged as leaked. Returns the chance level."""
        rows = self._candidates()
        measuring, searching = progress.split(search.chance_pairs(), search.search_pairs(len(rows)))
        chance = search.measure_chance(measuring)
        nearest = search.search(self._data.unit.subset(rows), searching)
        findings = [nearest.copies, nearest.cosines >= self._threshold, chance.unusual(nearest)]
        self.reasons[rows] = np.select(findings, REAL_REASONS, Reason.KEPT)
        found = self.reasons[rows] != Reason.KEPT
        self.partners[rows[found]] = nearest.rows[found]
        self.cosines[rows[found]] = nearest.cosines[found]
        return chance

    def drop_strays(self, people: Labels, progress: Progress) -> None:
        for members in people.groups():
            progress.check()
            if len(rows := members[self._own[members]]) > 1:
                typical, cosines = _fit_to_identity(self._data.unit.subset(rows), self._threshold)
                straying = cosines < self._threshold
                self._own[rows[straying]] = False
                straying &= self.reasons[rows] == Reason.KEPT
                strays = rows[straying]
                self.reasons[strays], self.partners[strays] = Reason.STRAY, rows[typical]
                self.cosines[strays] = cosines[straying]

    def drop_real_identities(self) -> None:
        """Drop an identity with a copy of a real face, or most of whose photos resemble one."""
        copied = self._per_person(self._own & (self.reasons == Reason.COPY)) > 0
        reduced = self._per_person(self.reasons == Reason.KEPT) < self._needed()
        self._drop((copied | reduced)[self.person], Reason.REAL_IDENTITY)

    def choose(
        self, groups: Labels | None, settings: CurationSettings, progress: Progress
    ) -> tuple[str, ...]:
        """Choose among the candidates. Returns the groups that limited the others."""
        group: Integers = np.zeros(len(self._data), np.int64)
        if groups is not None:
            group, names = self._balanced_groups(groups, settings)
        rows = self._candidates()
        people, first, person = np.unique(self.person[rows], return_index=True, return_inverse=True)
        selection = Selection(
            self._data.unit.subset(rows),
            person,
            self._needed()[people],
            group[rows[first]],
            self._threshold,
            stream(settings.seed, "curation"),
        )
        self._chosen[rows] = selection.run(progress)
        if groups is None:
            return ()
        exhausted = [names[code] for code in selection.exhausted]
        if not self._chosen.any():
            raise _unbalanced(exhausted, "that differs from those of the other groups")
        return tuple(exhausted)

    def explain_rest(self, balanced: bool, progress: Progress) -> None:
        """Give each candidate that was not chosen its reason, and the kept face it resembles."""
        kept, unit = np.flatnonzero(self._chosen), self._data.unit
        rest = np.setdiff1d(self._candidates(), kept)
        if not len(rest):
            return
        # The search and the choice may round a cosine differently.
        floor = self._threshold - _ROUNDING
        present = (self._per_person(self._chosen) > 0)[self.person]
        cosines, matches = highest_cosines(
            unit.subset(rest), unit.subset(kept), progress, floor=floor
        )
        # For a photo of a kept identity, the closest face is of that identity, and not the cause.
        found = (matches >= 0) & ~present[rest]
        self.partners[rest[found]], self.cosines[rest[found]] = kept[matches[found]], cosines[found]
        free = np.zeros(len(unit), np.bool_)
        free[rest[matches < 0]] = True
        if balanced:
            wanted = (self._per_person(free) >= self._needed())[self.person]
            self._drop(wanted & ~present, Reason.SURPLUS)
        several = (self._per_person(self._own) > 1)[self.person]
        self._drop(several & ~present, Reason.REPEATED_IDENTITY)
        self._drop(~self._chosen, Reason.LOOKALIKE)

    def _balanced_groups(
        self, groups: Labels, settings: CurationSettings
    ) -> tuple[Integers, list[str]]:
        """Each candidate's place among the groups that are large enough, and their names."""
        large = np.flatnonzero(groups.counts() >= settings.smallest_group)
        if not len(large):
            wanted = counted(settings.smallest_group, "photo")
            raise InputError(f"No group of “{settings.balance}” has {wanted}.", "balance")
        self._drop(~groups.known, Reason.NO_GROUP)
        self._drop(~np.isin(groups.codes, large), Reason.SMALL_GROUP)
        if len(empty := np.setdiff1d(large, groups.codes[self._candidates()])):
            raise _unbalanced([groups.values[code] for code in empty], "unlike the real ones")
        return np.searchsorted(large, groups.codes), [groups.values[code] for code in large]

    def _candidates(self) -> Integers:
        return np.flatnonzero(self.reasons == Reason.KEPT)

    def _drop(self, rows: Mask, reason: Reason) -> None:
        self.reasons[rows & (self.reasons == Reason.KEPT)] = reason

    def _per_person(self, rows: Mask) -> Integers:
        return np.bincount(self.person[rows], minlength=self.person.max() + 1)

    def _needed(self) -> Integers:
        """For each person, the photos without which they are not whole: more than half."""
        return self._per_person(self._own) // 2 + 1


def _unbalanced(groups: list[str], such: str) -> InputError:
    return InputError(
        f"Balancing would keep nothing, since no face {such} is left in "
        f"{listed([f'“{one}”' for one in groups])}. Leave small groups out (--smallest-group), "
        "or do not balance.",
        "balance",
    )


def _fit_to_identity(unit: UnitRows, threshold: float) -> tuple[int, Doubles]:
    """An identity's most typical photo, and each photo's cosine to the mean of the other core ones.

    The core is what matches the typical photo, so that a second person under one name is no part
    of the mean. The typical photo itself always fits.
    """
    parts = blocks(len(unit), _BLOCK_ROWS)

    def along(direction: Floats) -> Doubles:
        return np.concatenate([unit[part] @ direction for part in parts], dtype=np.float64)

    def total(rows: Mask) -> Floats:
        return np.asarray(sum(rows[part] @ unit[part] for part in parts))

    typical = int(along(total(np.ones(len(unit), np.bool_))).argmax())
    core = along(unit[typical : typical + 1][0]) >= threshold
    centre = total(core)
    products = along(centre)
    squared_lengths = float(centre @ centre) + core * (1 - 2 * products)
    cosines = (products - core) / np.sqrt(squared_lengths.clip(1e-12))
    cosines[typical] = 1.0
    return typical, cosines
