"""Tables that name single pairs."""

from collections.abc import Sequence

from engine.reporting.document import Column, Table
from engine.reporting.verification.setup import LOSS_REASONS
from engine.verification.evaluation import Evaluation, WorstPair
from engine.verification.protocols import ListReport
from engine.verification.settings import METHOD_TITLES


def worst_tables(result: Evaluation) -> tuple[Table, ...]:
    """Of the first method, since a wrong label stands out under any."""
    name, method = next(iter(result.methods.items()))
    return (
        _worst_table(
            f"Highest impostor scores: {METHOD_TITLES[name]}",
            method.worst_impostor,
            "A score like a genuine pair's often means one person under two names.",
        ),
        _worst_table(
            f"Lowest genuine scores: {METHOD_TITLES[name]}",
            method.worst_genuine,
            "A sample that keeps turning up here may be filed under the wrong person.",
        ),
    )


def lost_table(report: ListReport) -> Table:
    return Table(
        f"Pairs of {report.title} that could not be scored",
        (
            Column("Line", [pair.line for pair in report.lost], "count"),
            Column("Sample", [pair.name for pair in report.lost]),
            Column("It is", [LOSS_REASONS[pair.reason] for pair in report.lost]),
        ),
    )


def _worst_table(title: str, pairs: Sequence[WorstPair], caption: str) -> Table:
    sides = {"Reference": [one.reference for one in pairs], "Probe": [one.probe for one in pairs]}
    photos = [Column(side, [one.photo for one in sides[side]], "photo") for side in sides]
    columns = (
        Column("Score", [pair.score for pair in pairs], "number"),
        *(column for column in photos if any(column.cells)),
        *(Column(f"{side} identity", [one.identity for one in sides[side]]) for side in sides),
        *(Column(f"{side} sample", [one.name for one in sides[side]]) for side in sides),
    )
    return Table(title, columns, caption)
