"""How score files are read."""

from dataclasses import dataclass, field

from engine.core.settings import Settings, setting
from engine.data.source import AUTO, TableFormat

ONE_SET, TWO_SETS = "one-set", "two-sets"


@dataclass(frozen=True)
class ScoreSettings(Settings):
    """What a score file's numbers mean, and where in it they stand."""

    distance: bool = setting(
        False, "Scores are distances", "The scores are distances: lower means more alike."
    )
    score_column: str | None = setting(
        None,
        "Score column",
        "The name of the column of scores, where a header offers several.",
        unset=AUTO,
        advanced=True,
    )
    matrix: str = setting(
        AUTO,
        "A matrix compares",
        "Whether a score matrix compares one set of samples with itself, so that each pair counts "
        "once and the diagonal not at all, or two sets, so that every cell counts.",
        choices=(AUTO, ONE_SET, TWO_SETS),
        advanced=True,
    )
    impostor_histogram: bool = setting(
        False,
        "Impostor file is a histogram",
        "Line n of the impostor file, from 0, says how many scores equal n, as pyeer allows.",
        advanced=True,
    )
    table_format: TableFormat = field(default_factory=TableFormat)
