"""One file that holds both the genuine and the impostor comparisons."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted, listed
from engine.core.workers import run_detached
from engine.readers.scores import columns
from engine.readers.scores.columns import GENUINE, IMPOSTOR
from engine.readers.scores.files import Arrays, as_table, open_scores
from engine.readers.scores.matrices import read_score_matrix
from engine.readers.scores.score_set import ScoreSet
from engine.readers.scores.settings import ScoreSettings
from engine.readers.scores.sides import named_sides
from engine.readers.scores.truth import identities_by_place, identities_named, sort_comparisons
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import INDEX_NAMES

_NO_SCORES = (*INDEX_NAMES, "fold", "split", "id", "pair", "pairid", "threshold")
_CHANCE, _POOR, _FAR_BETTER = 0.6, 0.75, 0.2  # in AUC; a system with an EER of 40 % has 0.64
_FEW, _SAMPLE = 10, 5_000


def read_scores(path: Path, settings: ScoreSettings, progress: Progress) -> ScoreSet:
    """Read a list of comparisons, a matrix, or a genuine and an impostor column."""
    contents = open_scores(path, settings, progress)
    return run_detached(lambda: _read(contents, settings), progress)


def _read(contents: TextTable | Arrays, settings: ScoreSettings) -> ScoreSet:
    if isinstance(contents, TextTable) and (matrix := read_score_matrix(contents, settings)):
        return matrix
    chosen = settings.score_column or settings.label_column or settings.identity_columns
    if not chosen and (sides := named_sides(contents, settings)):
        genuine, impostor = sides[GENUINE], sides[IMPOSTOR]
        layout = "a column of genuine and a column of impostor scores"
        found = ScoreSet(layout, genuine.scores, impostor.scores)
        return found.assuming(*genuine.assumptions, *impostor.assumptions)
    return _read_list(as_table(contents, settings), settings)


def _read_list(table: TextTable, settings: ScoreSettings) -> ScoreSet:
    if table.width == 1:
        raise InputError(
            f"{table.name} has a single column, so it does not say which scores are genuine. "
            "Give genuine and impostor scores as two files (--genuine and --impostor)."
        )
    columns.require_even_lines(table)
    table = _without_attacks(table)
    measured = columns.measured_columns(table)
    named = columns.named_score_column(table, settings.score_column)
    score = _unnamed_score_column(table, measured, settings) if named is None else named
    found = sort_comparisons(table, score, settings).assuming(*table.notes)
    if not settings.score_column:
        _require_no_better_scores(table, score, found, measured, settings)
    others = [columns.title_of(table, column) for column in measured if column != score]
    if settings.score_column or (named is not None and not others):
        return found
    if not columns.name_of(table, score) and found.layout_guessed and score == table.width - 1:
        return found  # the layout says it
    taken = f"The scores of {table.name} were taken from {columns.title_of(table, score)}"
    return found.assuming(f"{taken}, not from {listed(others)}." if others else f"{taken}.")


def _unnamed_score_column(table: TextTable, measured: list[int], settings: ScoreSettings) -> int:
    """The only column that can hold the scores; of unnamed whole numbers, the last."""
    if len(measured) == table.width:
        raise InputError(
            f"{table.name} has only scores, so it does not say which are genuine. Head a column "
            "“genuine” and one “impostor”, or give a matrix identities along its top and left."
        )
    last, sample = table.width - 1, columns.sample_of(table)
    candidates = measured or _named_numbers(table, settings)
    if len(candidates) > 1:
        raise columns.which_scores(table, candidates)
    if candidates:
        return candidates[0]
    if (
        not columns.holds_labels(table, last)
        or columns.holds_labels(table, last - 1)
        or columns.numbers_in(sample, last - 1) is None
    ):
        return last
    # Zeros and ones at the end are labels, unless the identities say otherwise: then, decisions.
    people = identities_by_place(table, last) if table.width > 3 else None
    decisions = people and (people.mated != columns.mated_by_label(table, last)).any()
    return last if decisions else last - 1


def _named_numbers(table: TextTable, settings: ScoreSettings) -> list[int]:
    """The named columns of numbers that are neither labels, identities nor counters."""
    sample, taken = columns.sample_of(table), identities_named(table, settings) or ()
    return [
        column
        for column in range(table.width)
        if columns.name_of(table, column) not in ("", *_NO_SCORES)
        and column not in taken
        and columns.numbers_in(sample, column) is not None
        and not columns.holds_labels(table, column)
    ]


def _require_no_better_scores(
    table: TextTable, score: int, found: ScoreSet, measured: list[int], settings: ScoreSettings
) -> None:
    """A detector's confidence or a running time can pass for the score by its name or form."""
    own = _separation(found)
    if own is None or own > (_CHANCE if columns.name_of(table, score) == "score" else _POOR):
        return
    for column in sorted({*measured, *_named_numbers(table, settings)} - {score}):
        # A counter or a clock tells the kinds apart wherever one kind is listed first.
        if (np.diff(columns.lenient_numbers(table, column)) >= 0).all():
            continue
        try:
            other = _separation(sort_comparisons(table, column, settings))
        except InputError:
            continue
        if other is not None and other > own + _FAR_BETTER:
            raise InputError(
                f"In {table.name}, {columns.title_of(table, column)} tells genuine from impostor "
                f"comparisons far better than {columns.title_of(table, score)}. Choose one as the "
                "score column (--score-column).",
                "score_column",
            )


def _separation(scores: ScoreSet) -> float | None:
    """The AUC of a sample, as similarities or as distances; None if there are too few to tell."""
    sampled = (one[:: 1 + len(one) // _SAMPLE] for one in (scores.genuine, scores.impostor))
    genuine, impostor = (np.sort(one[np.isfinite(one)]) for one in sampled)
    if min(len(genuine), len(impostor)) < _FEW:
        return None
    ranks = np.searchsorted(impostor, genuine, "left") + np.searchsorted(impostor, genuine, "right")
    auc = float(ranks.mean()) / (2 * len(impostor))
    return max(auc, 1 - auc)


def _without_attacks(table: TextTable) -> TextTable:
    """bob lists presentation attacks under the identity that they attack."""
    column = columns.column_named(table, "probeattacktype")
    if column is None:
        return table
    attacks = table.column(column).fill_null("None").ne("None").to_numpy()
    if not attacks.any():
        return table
    note = f"Left out of {table.name}: {counted(attacks.sum(), 'presentation attack')}."
    return replace(table.part(np.flatnonzero(~attacks)), notes=(*table.notes, note))
