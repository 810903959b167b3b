"""Tables that name single pairs."""

from collections.abc import Sequence

from engine.reporting.document import Column, Table
from engine.reporting.verification.setup import LOSS_REASONS
from engine.verification.evaluation import Evaluation, WorstPair
from engine.verification.protocols import ListReport
from engine.verification.samples import Sample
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
    columns = (
        Column("Score", [pair.score for pair in pairs], "number"),
        *_sample_columns("Reference", [pair.reference for pair in pairs]),
        *_sample_columns("Probe", [pair.probe for pair in pairs]),
    )
    return Table(title, columns, caption)


def _sample_columns(side: str, samples: Sequence[Sample]) -> list[Column]:
    photos = Column(f"{side} photo", [sample.photo for sample in samples], "photo")
    return [
        *([photos] if any(photos.cells) else []),
        Column(f"{side} identity", [sample.identity for sample in samples]),
        Column(side, [sample.name for sample in samples]),
    ]
