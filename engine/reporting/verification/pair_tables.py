"""Tables that name single pairs."""

from collections.abc import Sequence

from engine.reporting.document import Column, Table
from engine.reporting.verification.rate_tables import MISFILED, ONE_PERSON_TWICE
from engine.reporting.verification.setup import LOSS_REASONS
from engine.verification.evaluation import Evaluation, WorstPair
from engine.verification.protocols import ListReport
from engine.verification.samples import Sample
from engine.verification.settings import METHOD_TITLES


def worst_tables(result: Evaluation) -> tuple[Table, ...]:
    methods = {METHOD_TITLES[name]: method for name, method in result.methods.items()}
    impostor = [(title, pair) for title, one in methods.items() for pair in one.worst_impostor]
    genuine = [(title, pair) for title, one in methods.items() for pair in one.worst_genuine]
    return (
        _worst_table("Highest impostor scores", impostor, ONE_PERSON_TWICE),
        _worst_table("Lowest genuine scores", genuine, MISFILED),
    )


def lost_table(report: ListReport) -> Table:
    return Table(
        f"Pairs of {report.title} that could not be scored",
        (
            Column("Line", [pair.line for pair in report.lost], "count"),
            Column("Sample", [pair.name for pair in report.lost]),
            Column("The sample is", [LOSS_REASONS[pair.reason] for pair in report.lost]),
        ),
    )


def _worst_table(title: str, rows: Sequence[tuple[str, WorstPair]], caption: str) -> Table:
    pairs = [pair for _, pair in rows]
    sides = {"Reference": [one.reference for one in pairs], "Probe": [one.probe for one in pairs]}
    photos = [Column(side, [one.photo for one in sides[side]], "photo") for side in sides]
    columns = (
        Column("Method", [method for method, _ in rows]),
        Column("Score", [pair.score for pair in pairs], "number"),
        *(column for column in photos if any(column.cells)),
        *(Column(f"{side} identity", [one.identity for one in sides[side]]) for side in sides),
        *(Column(f"{side} sample", [*map(_short_name, sides[side])]) for side in sides),
    )
    return Table(title, columns, caption)


def _short_name(sample: Sample) -> str:
    """Without a folder that only repeats the identity beside it."""
    return sample.name.removeprefix(f"{sample.identity}/")
