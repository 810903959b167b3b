"""A matrix of scores with identities along its top and left edges."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.data.source import AUTO
from engine.data.texts import is_number, to_number
from engine.readers.files import is_file_name
from engine.readers.scores.files import MAX_LIST_WIDTH
from engine.readers.scores.people import identities, person_advice, self_comparisons_note
from engine.readers.scores.score_set import ScoreSet
from engine.readers.scores.settings import ONE_SET, TWO_SETS, ScoreSettings
from engine.readers.tables.cells import TextTable

_MAX_TITLES = 10
_SAMPLE_ROWS = 20_000


def read_score_matrix(table: TextTable, settings: ScoreSettings) -> ScoreSet | None:
    """The scores of a matrix; None unless the rows, titles and header included, are one."""
    width = int(table.part(slice(-_SAMPLE_ROWS, None)).row_widths().max())
    if width < 3 or settings.label_column or settings.identity_columns:
        return None
    for top in range(min(_MAX_TITLES, len(table) - 2)):
        edge, body = table.row(top), table.part(slice(top + 1, None))
        # Separated by spaces, the top edge cannot start with an empty corner.
        corner, names = ("", edge) if len(edge) == width - 1 else (edge[0], edge[1:])
        if len(names) == width - 1 and _is_top_edge(corner, names, body, settings):
            titles = (f"{table.place(row)} was left out as a title." for row in range(top))
            return _read(names, body, settings).assuming(*titles)
    return None


def _is_top_edge(
    corner: str, names: Sequence[str], body: TextTable, settings: ScoreSettings
) -> bool:
    if not is_file_name(corner) and all(map(is_file_name, (*names, body.row(0)[0]))):
        return True
    # The first line of a list of comparisons starts with an identity; a corner does not.
    # And it ends with a score, where an edge ends with a name.
    like_list = is_number(corner) or (to_number(names[-1]) or 0) % 1
    if like_list and len(body) != len(names):
        return False
    edges = pl.concat([pl.Series([corner, *names]), body.column(0)[:_SAMPLE_ROWS]])
    codes = identities(edges, settings.person_from).codes
    columns, rows = set(codes[1 : 1 + len(names)]), set(codes[1 + len(names) :])
    if len(body) == len(names) and columns == rows:
        return True
    if like_list or codes[0] in rows:
        return False
    numbered = [*names] == [str(place) for place in range(len(names))]
    if numbered and len(names) <= MAX_LIST_WIDTH and rows - columns and settings.matrix == AUTO:
        return False  # pandas' numbers for the columns and rows of a list
    shared = len(columns & rows)
    return shared > 1 and 2 * shared >= min(len(columns), len(rows))


def _read(names: Sequence[str], body: TextTable, settings: ScoreSettings) -> ScoreSet:
    compares, edges = settings.matrix, pl.concat([pl.Series(names), body.column(0)])
    if is_file_name(names[0]):
        _ask_for_people(body.name, edges, settings)
    people = identities(edges, settings.person_from)
    codes = people.codes
    columns, rows = codes[: len(names)], codes[len(names) :]
    if codes.min() < 0:
        raise InputError(
            f"{body.name} is a score matrix with a row or column that has no identity. Name each "
            "along the top and left edges."
        )
    if compares != TWO_SETS and (odd := np.setxor1d(rows, columns)).size:
        name = [*names, *body.column(0)][int(np.argmax(codes == odd[0]))]
        raise InputError(
            f"“{name[:40]}” stands on only one edge of the matrix in {body.name}. Correct or "
            "remove it or, if it is a person, say that two sets are compared (--matrix two-sets).",
            "matrix",
        )
    _require_whole_rows(body, len(names) + 1)
    scores = body.matrix(range(1, len(names) + 1))
    square = np.array_equal(rows, columns)
    if compares == ONE_SET and not square:
        raise InputError(
            f"{body.name} lists its identities in another order on each edge, so it "
            "cannot compare one set with itself.",
            "matrix",
        )
    used = _own_pairs(body.name, scores, rows, compares) if square else None
    layout = "a matrix of one set against itself: each pair once, without the diagonal"
    if used is None:
        used, layout = np.ones(scores.shape, bool), "a matrix of two sets: every cell"
    notes = []
    if settings.splits_names:
        samples = identities(edges).codes
        same = used & (samples[len(names) :, None] == samples[: len(names)])
        used, notes = used & ~same, self_comparisons_note(body.name, int(same.sum()))

    def of_cells(edge: Integers) -> Integers:
        return np.broadcast_to(edge.astype(np.int32), scores.shape)[used]

    sides = np.stack([of_cells(rows[:, None]), of_cells(columns)])
    lines = of_cells(body.lines[:, None])
    found = ScoreSet.of_people(layout, scores[used], people.values, sides, lines)
    if not len(found.genuine):
        _ask_for_people(body.name, edges, settings)
    return replace(found, layout_guessed=compares == AUTO).assuming(*notes)


def _ask_for_people(name: str, edges: pl.Series, settings: ScoreSettings) -> None:
    if settings.person_from == AUTO and (advice := person_advice(edges, or_whole=True)):
        raise InputError(
            f"The edges of the matrix in {name} seem to name samples, not people. {advice}",
            "person_from",
        )


def _own_pairs(name: str, scores: Doubles, people: Integers, compares: str) -> Mask | None:
    """The cells that count if a square matrix compares one set with itself, or else None."""
    if compares == TWO_SETS:
        return None
    if (filled := _filled_triangle(scores)) is not None:
        return filled
    if compares == ONE_SET or _compares_with_itself(name, scores, people):
        return ~np.tri(len(people), dtype=bool)
    return None


def _require_whole_rows(body: TextTable, width: int) -> None:
    """Lines may end early only as those of a lower triangle do."""
    if body.lengths is None or (np.diff(body.lengths) == 1).all():
        return
    if (short := np.flatnonzero(body.lengths < width)).size:
        raise InputError(
            f"{body.place(int(short[0]))} has fewer scores than the matrix has columns. "
            "Write nan where a score is missing."
        )


def _filled_triangle(scores: Doubles) -> Mask | None:
    """The side of the diagonal that holds the scores, if the other is blank or all zeros."""
    lower = np.tri(len(scores), k=-1, dtype=bool)
    lower_filled, upper_filled = (np.nan_to_num(scores[side]).any() for side in (lower, lower.T))
    if lower_filled == upper_filled:
        return None
    return lower if lower_filled else lower.T


def _compares_with_itself(name: str, scores: Doubles, people: Integers) -> bool:
    """Whether the diagonal holds each sample against itself, and so no comparison at all."""
    diagonal = scores.diagonal()

    def all_are(value: float) -> bool:
        return np.allclose(diagonal, value, atol=1e-4, equal_nan=True)

    if len(np.unique(people)) == len(people):
        # Unless it is plainly idle, the diagonal holds the only genuine scores that there can be.
        return any(map(all_are, (0, 1, np.nan)))
    if all_are(diagonal[0]) or np.allclose(scores, scores.T, atol=1e-6, equal_nan=True):
        return True
    if not (scores > diagonal[:, None]).any() or not (scores < diagonal[:, None]).any():
        raise InputError(
            f"The diagonal of {name} holds each row's best or worst score, so it may compare "
            "samples with themselves. Say whether the matrix compares one set or two (--matrix).",
            "matrix",
        )
    return False
