"""Which comparisons of a list truly are genuine, checked against what else the list says."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Doubles, Mask
from engine.core.errors import InputError
from engine.core.wording import counted, listed
from engine.data.source import AUTO
from engine.readers.files import is_file_name
from engine.readers.scores import columns
from engine.readers.scores.columns import name_of, title_of
from engine.readers.scores.people import (
    Compared,
    grouping_parts,
    person_advice,
    self_comparisons_note,
)
from engine.readers.scores.score_set import ScoreSet
from engine.readers.scores.settings import WHOLE, ScoreSettings
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import PAIR_LABEL_NAMES

# By the number of columns: where the claimed and the real identity stand.
_BY_PLACE = {
    3: ((0, 1), "two identities and a score"),
    4: ((0, 1), "bob's four columns: claimed identity, real identity, probe, score"),
    5: ((0, 2), "bob's five columns: claimed identity, model, real identity, probe, score"),
}
# Of the truth, or of a system's decision.
_EITHER_NAMES = ("match", "ismatch", "sameperson", "issameperson", "sameidentity", "sameid")
_TRUTH_NAMES = (
    *(name for name in PAIR_LABEL_NAMES if name not in _EITHER_NAMES),
    *("labels", "truelabel", "gt", "actual", "expected"),
)
_DECISION_STARTS = ("verified", "isverified", "pred", "ypred", "accept", "isaccept")
_TRUTH_WORDS = ("genuine", "mated", "target", "client")
_NEIGHBOURS = 10
_CHOOSE_TRUTH = (
    "Choose the label column (--label-column) or the two identity columns (--identity-columns)."
)


def sort_comparisons(table: TextTable, score: int, settings: ScoreSettings) -> ScoreSet:
    """The numbers of the column `score`, sorted into genuine and impostor.

    Raises InputError if the table holds no truth, or contradicts what seems to be it.
    """
    scores = table.numbers(score)
    if settings.label_column:
        chosen = columns.column_chosen(table, settings.label_column, "label_column")
        if chosen == score:
            raise InputError("The labels and the scores cannot be one column.", "label_column")
        mated = columns.mated_by_label(table, chosen)
        return _with_people(_by_label(table, chosen, scores), table, score, mated, settings)
    named = identities_named(table, settings)
    if settings.splits_names and not (named := named or _sample_columns(table, score)):
        raise InputError(
            f"Say which two columns of {table.name} name the samples (--identity-columns).",
            "identity_columns",
        )
    people = Compared.read(table, named, settings.person_from) if named else None
    labels = [
        column
        for column in range(table.width)
        if column not in (score, *(named or ())) and columns.holds_labels(table, column)
    ]
    label = next(
        (
            at
            for name in (*_TRUTH_NAMES, *_EITHER_NAMES)
            for at in labels
            if name_of(table, at) == name
        ),
        None,
    )
    if people:
        from_bob = tuple(name_of(table, at) for at in people.columns) == columns.BOB_SUBJECTS
        if label is None or from_bob or settings.identity_columns or settings.splits_names:
            return _by_people(people, scores, settings)
    if label is not None:
        return _by_checked_label(table, label, score, people, settings)
    return _by_place(table, score, labels, settings)


def identities_named(table: TextTable, settings: ScoreSettings) -> tuple[int, int] | None:
    """The columns of identities that the user chose, or else that the header names."""
    if chosen := settings.identity_columns:
        one, other = (columns.column_chosen(table, name, "identity_columns") for name in chosen)
        if one == other:
            raise InputError("Name two different identity columns.", "identity_columns")
        return one, other
    for names in (columns.BOB_SUBJECTS, *columns.IDENTITY_PAIRS):
        first, second = (columns.column_named(table, name) for name in names)
        if first is not None and second is not None:
            return first, second
    return None


def identities_by_place(table: TextTable, score: int) -> Compared | None:
    """The identities where bob has them, if the score is last and they ever agree."""
    if table.width not in _BY_PLACE or score != table.width - 1:
        return None
    people = Compared.read(table, _BY_PLACE[table.width][0])
    return people if people.mated.any() else None


def _sample_columns(table: TextTable, score: int) -> tuple[int, int] | None:
    """The only two columns of file names, or else of any text."""
    sample = columns.sample_of(table)
    texts = [
        column
        for column in range(table.width)
        if column != score
        and columns.numbers_in(sample, column) is None
        and not columns.holds_labels(table, column)
    ]
    files = [at for at in texts if all(map(is_file_name, sample.column(at).drop_nulls()))]
    return next(((one[0], one[1]) for one in (files, texts) if len(one) == 2), None)


def _by_place(table: TextTable, score: int, labels: list[int], settings: ScoreSettings) -> ScoreSet:
    if table.width == 2:
        found = _by_checked_label(table, 1 - score, score, None, settings)
        return replace(found, layout="two columns: a label and a score", layout_guessed=True)
    labels = [column for column in labels if table.column(column).n_unique() > 1]
    people = identities_by_place(table, score)
    if people and not set(labels) & set(people.columns):
        scores = table.numbers(score)
        if not (len(labels) == 1 and people.are_samples(scores)):
            for label in labels:
                _require_no_better_label(people, label, score, scores)
            found = _by_people(people, scores, settings)
            return replace(found, layout=_BY_PLACE[table.width][1], layout_guessed=True)
    if len(labels) == 1:
        found = _by_checked_label(table, labels[0], score, None, settings)
        return replace(found, layout_guessed=True)
    unsaid = f"{table.name} does not say which of its comparisons are genuine."
    if labels:
        titles = listed([title_of(table, column) for column in labels])
        raise InputError(f"{unsaid} {titles} could be labels. {_CHOOSE_TRUTH}", "label_column")
    if advice := _advice_on_names(table, score):
        raise InputError(f"{unsaid} {advice}", "person_from")
    raise InputError(
        f"{unsaid} Give it a column “label”, or choose the two columns that name the people "
        "(--identity-columns). A matrix needs identities along its top and left edges, spelt "
        "alike on both.",
        "identity_columns",
    )


def _by_label(table: TextTable, label: int, scores: Doubles) -> ScoreSet:
    layout = f"a table with labels in {title_of(table, label)}"
    return ScoreSet.labelled(layout, scores, columns.mated_by_label(table, label))


def _by_people(compared: Compared, scores: Doubles, settings: ScoreSettings) -> ScoreSet:
    table, part = compared.table, settings.person_from
    if (unknown := np.flatnonzero(~compared.known)).size:
        place = table.place(int(unknown[0]))
        if settings.splits_names:
            raise InputError(f"{place} has a name with no part “{part}”.", "person_from")
        raise InputError(
            f"{place} lacks an identity, so the comparison is neither genuine nor impostor. "
            "Correct it, or remove the row."
        )
    if part == AUTO:
        _require_people(compared, scores)
    layout = "a table with identities in " + listed(
        [title_of(table, at) for at in compared.columns]
    )
    kept = np.ones(len(table), bool)
    if settings.splits_names:
        if len(compared.people) == 1:
            raise InputError(
                f"By “{part}”, every name in {table.name} shows “{compared.people[0][:40]}”. "
                "Choose another part, or add a column “label”.",
                "person_from",
            )
        layout, kept = f"{layout} ({part})", ~Compared.read(table, compared.columns).mated
    sides, lines = compared.sides[:, kept], table.lines[kept]
    found = ScoreSet.of_people(layout, scores[kept], compared.people, sides, lines)
    return found.assuming(*self_comparisons_note(table.name, int((~kept).sum())))


def _require_people(compared: Compared, scores: Doubles) -> None:
    """Names of samples, taken for people, make impostors of all real genuine pairs."""
    name = compared.table.name
    if compared.are_samples(scores):
        advice = person_advice(compared.names) or "Add a column “label”, or name the people."
        raise InputError(
            f"The only equal names in {name} seem to be samples compared with themselves. {advice} "
            f"Choose “{WHOLE}” only if they are two samples of one person.",
            "person_from",
        )
    if not compared.mated.any() and (advice := person_advice(compared.names, or_whole=True)):
        raise InputError(f"No comparison in {name} has equal names. {advice}", "person_from")


def _require_no_better_label(people: Compared, label: int, score: int, scores: Doubles) -> None:
    """Numbers where bob has identities may count templates, and be equal only by chance."""
    table, finite = people.table, np.isfinite(scores)
    mated = columns.says_genuine(table, label)

    def distance_apart(genuine: Mask) -> float:
        one, other = scores[finite & genuine], scores[finite & ~genuine]
        return abs(float(np.median(one) - np.median(other))) if len(one) and len(other) else 0.0

    spread = np.subtract(*np.quantile(scores[finite], (0.75, 0.25))) if finite.any() else 0
    better = distance_apart(mated) > max(2 * distance_apart(people.mated), spread / 2)
    if better and not _is_decision(table, label, mated, score, plain=False):
        titles = listed([title_of(table, at) for at in people.columns])
        raise InputError(
            f"The scores of {table.name} fit labels in {title_of(table, label)} better than "
            f"identities in {titles}. Which is the truth? {_CHOOSE_TRUTH}",
            "label_column",
        )


def _by_checked_label(
    table: TextTable, label: int, score: int, people: Compared | None, settings: ScoreSettings
) -> ScoreSet:
    """By a label that nobody chose, unless the identities or the scores speak against it."""
    scores, mated = table.numbers(score), columns.mated_by_label(table, label)
    found, title = _by_label(table, label, scores), title_of(table, label)
    plain = _is_plainly_truth(table, label)
    if people and people.mated.any() and not people.are_samples(scores):
        if not (differing := int(((people.mated != mated) & people.known).sum())):
            return _with_people(found, table, score, mated, settings)
        decided = _is_decision(table, label, mated, score, plain=False)
        if decided and not plain:
            note = f"{title} in {table.name} was taken as the system's decision, not as the truth."
            return _by_people(people, scores, settings).assuming(note)
        titles = listed([title_of(table, at) for at in people.columns])
        conflict = f"In {table.name}, {title} contradicts {titles} in {counted(differing, 'row')}"
        if decided or not plain or mated[people.mated].mean() < 0.5:
            raise InputError(f"{conflict}. Which is the truth? {_CHOOSE_TRUTH}", "identity_columns")
        return found.assuming(f"{conflict}; the labels were followed.")
    if _is_decision(table, label, mated, score, plain) and not _names_agree(table, score, mated):
        advice = _advice_on_names(table, score)
        remedy = advice or "Add the true labels, or name the people (--identity-columns)."
        if not name_of(table, label).startswith(_DECISION_STARTS):
            remedy += " Only if it is the truth, choose it as the label column (--label-column)."
        raise InputError(
            f"In {table.name}, {title} looks like the system's own decision, a threshold on its "
            f"score, and so cannot show its errors. {remedy}",
            "person_from" if advice else "label_column",
        )
    return _with_people(replace(found, layout_guessed=not plain), table, score, mated, settings)


def _with_people(
    found: ScoreSet, table: TextTable, score: int, mated: Mask, settings: ScoreSettings
) -> ScoreSet:
    """Labelled scores with the people whom they compare, if names give the very same labels."""
    named = identities_named(table, settings)
    if not (pair := named or _sample_columns(table, score)):
        return found
    whole, note = Compared.read(table, pair), None
    if not whole.known.all():
        return found
    people = _agreeing(whole, mated)
    if people is None:
        people = whole.joined_by(mated)
        note = f"For intervals, samples that genuine pairs join in {table.name} are one person."
    elif people is not whole:
        name, person = (one.people[one.sides[0, 0]][-60:] for one in (whole, people))
        note = f"For intervals, names in {table.name} say who is shown: “{person}” in “{name}”."
    if not (people.known.all() and np.array_equal(people.mated, mated)):
        return found
    of_people = ScoreSet.of_people(
        "", table.numbers(score), people.people, people.sides, table.lines
    )
    return replace(found, named=of_people.named).assuming(*filter(None, [note]))


def _is_plainly_truth(table: TextTable, label: int) -> bool:
    """By its name, by its words, or as the first or second of bob's two columns."""
    name = name_of(table, label)
    if name in _TRUTH_NAMES or (not name and table.width == 2):
        return True
    return table.column(label).unique().str.to_lowercase().is_in(_TRUTH_WORDS).any()


def _is_decision(table: TextTable, label: int, mated: Mask, score: int, plain: bool) -> bool:
    """Whether labels are a threshold on a score. Plain ones must also have scores crowd at it."""
    if name_of(table, label).startswith(_DECISION_STARTS):
        return True
    for column in [score] if plain else {score, *columns.measured_columns(table)}:
        scores = columns.lenient_numbers(table, column)
        if (threshold := columns.column_named(table, "threshold")) is not None:  # it may vary
            scores -= np.nan_to_num(columns.lenient_numbers(table, threshold))
        low, high = (scores[side & np.isfinite(scores)] for side in (~mated, mated))
        if not len(low) or not len(high):
            continue
        if low.min() > high.min():
            low, high = high, low
        # Rounded scores can tie at the threshold.
        divided = low.max() <= high.min() and low.min() < high.min() and low.max() < high.max()
        if divided and (not plain or _crowd_together(low, high)):
            return True
    return False


def _crowd_together(low: Doubles, high: Doubles) -> bool:
    """Whether two sets of scores are one, cut in two. Kinds that are truly apart thin out first."""
    if min(len(low), len(high)) < 2 * _NEIGHBOURS:
        return False
    below = np.partition(low, -_NEIGHBOURS)[-_NEIGHBOURS]
    above = np.partition(high, _NEIGHBOURS)[_NEIGHBOURS]
    span = np.quantile(high, 0.95) - np.quantile(low, 0.05)
    return bool(0 < high.min() - low.max() < 0.01 * span and above - below < 0.15 * span)


def _names_agree(table: TextTable, score: int, mated: Mask) -> bool:
    """Whether two columns of names, or a part of them, give the very same labels."""
    pair = _sample_columns(table, score)
    return pair is not None and _agreeing(Compared.read(table, pair), mated) is not None


def _agreeing(whole: Compared, mated: Mask) -> Compared | None:
    """The names, or else the first part of them, by which just these comparisons are genuine."""
    if np.array_equal(whole.mated, mated):
        return whole
    parts = (Compared.read(whole.table, whole.columns, one) for one in grouping_parts(whole.names))
    return next((one for one in parts if np.array_equal(one.mated, mated)), None)


def _advice_on_names(table: TextTable, score: int) -> str:
    pair = _sample_columns(table, score)
    return person_advice(Compared.read(table, pair).names) if pair else ""
