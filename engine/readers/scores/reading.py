"""Score files as bob and pyeer take them, and tables that say which comparisons are genuine."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from engine.core.arrays import Doubles, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.core.workers import run_detached
from engine.data.labels import Labels
from engine.readers.scores import columns
from engine.readers.scores.columns import ScoreSet
from engine.readers.scores.matrices import read_score_matrix
from engine.readers.scores.settings import ScoreSettings
from engine.readers.tables.cells import TextTable
from engine.readers.tables.headers import split_header
from engine.readers.tables.text_tables import read_rows
from engine.readers.vocabulary import PAIR_LABEL_NAMES

# By the number of columns: where the claimed and the real identity stand.
_BY_PLACE = {
    3: (0, 1, "two identities and a score"),
    4: (0, 1, "bob's four columns: claimed identity, real identity, probe, score"),
    5: (0, 2, "bob's five columns: claimed identity, model, real identity, probe, score"),
}
_MAX_COUNT = 2**53
_GroundTruth = Mask | Labels  # which comparisons are genuine, or whom they compare


def read_scores(path: Path, settings: ScoreSettings, progress: Progress) -> ScoreSet:
    """Read one file that holds both the genuine and the impostor comparisons."""
    rows = _read_rows(path, settings, progress)
    return run_detached(
        lambda: (
            read_score_matrix(rows, settings.matrix) or _read_list(_body(rows, settings), settings)
        ),
        progress,
    )


def read_side(path: Path, settings: ScoreSettings, progress: Progress) -> tuple[Doubles, TextTable]:
    """The scores of a genuine or an impostor file: the last cell of each line."""
    table = _body(_read_rows(path, settings, progress), settings)
    column = columns.named_score_column(table, settings.score_column)
    if column is None and len(table) == 1 and table.width > max(_BY_PLACE):
        raise InputError(f"{table.name} has one long line. Write one score per line.")
    if column is None and table.delimiter == "space":  # lines may differ in their lengths
        last = table.cells.select(pl.coalesce(reversed(table.cells.columns)))
        table = replace(table, cells=last, header=None)
    else:
        _require_even_lines(table)
    column = table.width - 1 if column is None else column
    return run_detached(lambda: table.numbers(column), progress), table


def with_counted_impostors(scores: ScoreSet, table: TextTable) -> ScoreSet:
    """Take the impostor numbers, read from `table`, as how often 0, 1, 2… were scored."""
    counts = scores.impostor
    valid = (counts >= 0) & (counts == np.floor(counts)) & (np.cumsum(counts) < _MAX_COUNT)
    if not valid.all():
        raise InputError(
            f"{table.place(int(valid.argmin()))} holds no count, so this is no histogram. "
            "Read it as a list of scores instead.",
            "impostor_histogram",
        )
    return replace(
        scores,
        layout="a list of genuine scores and a histogram of impostor scores",
        impostor=np.arange(len(counts), dtype=np.float64),
        impostor_counts=counts.astype(np.int64),
    )


def _read_rows(path: Path, settings: ScoreSettings, progress: Progress) -> TextTable:
    rows = read_rows(path, settings.table_format, progress.named(f"Reading {path.name}"))
    # bob allows comments anywhere. One on the first line may be a header, as NumPy writes it.
    comments = rows.column(0).str.contains(r"^#(\s|$)").fill_null(False).to_numpy(writable=True)
    comments[0] = False
    return rows.part(np.flatnonzero(~comments)) if comments.any() else rows


def _body(rows: TextTable, settings: ScoreSettings) -> TextTable:
    table = split_header(rows, columns.KNOWN_NAMES, settings.table_format.header)
    if table.header and not table.header[0] and table.width > 1:  # pandas' and R's row numbers
        return replace(table, cells=table.cells[:, 1:], header=table.header[1:])
    return table


def _read_list(table: TextTable, settings: ScoreSettings) -> ScoreSet:
    if table.width == 1:
        raise InputError(
            f"{table.name} has a single column, so it does not say which scores are genuine. "
            "Give genuine and impostor scores as two files (--genuine and --impostor)."
        )
    _require_even_lines(table)
    table = _without_attacks(table)
    score = columns.named_score_column(table, settings.score_column)
    if score is None:
        last = table.width - 1
        label_last = columns.holds_labels(table, last) and not columns.holds_labels(table, last - 1)
        score = last - label_last
    ground_truth, layout = _ground_truth_by_name(table) or _ground_truth_by_place(table, score)
    scores = table.numbers(score)
    if isinstance(ground_truth, Labels):
        sides = ground_truth.codes.reshape(2, -1)
        found = ScoreSet.of_people(layout, scores, ground_truth.values, sides, table.lines)
    else:
        found = ScoreSet.labelled(layout, scores, ground_truth)
    return replace(found, notes=table.notes)


def _require_even_lines(table: TextTable) -> None:
    """In a line of another length, cells have slipped into the wrong columns."""
    if (lengths := table.lengths) is None:
        return
    usual = np.bincount(lengths).argmax()
    if (uneven := np.flatnonzero(lengths != usual)).size:
        raise InputError(
            f"{table.place(int(uneven[0]))} has {counted(lengths[uneven[0]], 'cell')} where the "
            f"others have {usual}. Write nan for a missing score, and no delimiter within a cell."
        )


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


def _ground_truth_by_name(table: TextTable) -> tuple[_GroundTruth, str] | None:
    # Beside a label, columns such as "reference" and "probe" may name files and not people.
    for names in (columns.BOB_SUBJECTS, *zip(PAIR_LABEL_NAMES), *columns.IDENTITY_PAIRS):
        found = [at for name in names if (at := columns.column_named(table, name)) is not None]
        if len(found) < len(names) or table.header is None:
            continue
        titles = " and ".join(f"“{table.header[at]}”" for at in found)
        if len(found) == 2:
            return columns.compared_people(table, *found), f"a table with identities in {titles}"
        if columns.holds_labels(table, found[0]):
            return columns.mated_by_label(table, found[0]), f"a table with labels in {titles}"
    return None


def _ground_truth_by_place(table: TextTable, score: int) -> tuple[_GroundTruth, str]:
    if table.width == 2:
        return columns.mated_by_label(table, 1 - score), "two columns: a label and a score"
    others = [column for column in range(table.width) if column != score]
    labels = [
        column
        for column in others
        if columns.holds_labels(table, column) and table.column(column).n_unique() > 1
    ]
    if table.width in _BY_PLACE and score == table.width - 1:
        claimed, real, layout = _BY_PLACE[table.width]
        # A lone column of labels is no identity; nor are two columns that never agree.
        if labels not in ([claimed], [real]):
            people = columns.compared_people(table, claimed, real)
            if np.equal(*people.codes.reshape(2, -1)).any():
                return people, layout
    if len(labels) == 1:
        mated = columns.mated_by_label(table, labels[0])
        return mated, f"a table with labels in column {labels[0] + 1}"
    raise InputError(
        f"{table.name} does not say which of its comparisons are genuine. Give it a header with "
        "the columns “label” and “score”, or with “reference_id”, “probe_id” and “score”. A "
        "matrix needs identities along its top and left edges, spelt alike on both."
    )
