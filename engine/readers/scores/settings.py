"""How score files are read."""

from dataclasses import dataclass, field

from engine.core.errors import InputError
from engine.core.settings import Settings, setting, when_set
from engine.data.source import AUTO, TableFormat

ONE_SET, TWO_SETS = "one-set", "two-sets"
ALL_COLUMNS = "all"
WHOLE, FOLDER, FIRST_WORD, BUT_LAST_WORD = "whole-name", "folder", "first-word", "all-but-last-word"


@dataclass(frozen=True)
class ScoreSettings(Settings):
    """What a score file's numbers mean, and where in it they stand."""

    distance: bool = setting(
        False, "Scores are distances", "The scores are distances: lower means more alike."
    )
    score_column: str | None = setting(
        None,
        "Score column",
        "The column of scores, by its name or its number from 1. In genuine and impostor files, "
        "“all” takes every cell for a score.",
        unset=AUTO,
        advanced=True,
    )
    label_column: str | None = setting(
        None,
        "Label column",
        "The column that says which comparisons truly are genuine, by its name or number.",
        applies=when_set("scores"),
        unset=AUTO,
        advanced=True,
    )
    identity_columns: tuple[str, ...] = setting(
        (),
        "Identity columns",
        "The two columns that say who is compared, by their names or numbers.",
        applies=when_set("scores"),
        unset=AUTO,
        advanced=True,
    )
    person_from: str = setting(
        AUTO,
        "Part of a name that is the person",
        "Where samples are named in place of people: the part of a name that says who is shown. "
        "Of s7/Ann_Lee_01.jpg, the folder is s7, the first word Ann, and all but the last Ann_Lee.",
        choices=(AUTO, WHOLE, FOLDER, FIRST_WORD, BUT_LAST_WORD),
        applies=when_set("scores"),
        advanced=True,
    )
    failure_score: float | None = setting(
        None,
        "Score that means failure",
        "The number, such as -1, that the system writes where it could not compare.",
        unset=AUTO,
        advanced=True,
    )
    no_failure_score: bool = setting(
        False,
        "Every number is a score",
        "Every finite number is a score, even one that looks like a code for failure.",
        advanced=True,
    )
    matrix: str = setting(
        AUTO,
        "A matrix compares",
        "Whether a score matrix compares one set of samples with itself, so that each pair counts "
        "once and the diagonal not at all, or two sets, so that every cell counts.",
        choices=(AUTO, ONE_SET, TWO_SETS),
        applies=when_set("scores"),
        advanced=True,
    )
    impostor_histogram: bool = setting(
        False,
        "Impostor file is a histogram",
        "Line n of the impostor file, from 0, says how many scores equal n, as pyeer allows.",
        applies=when_set("impostor"),
        advanced=True,
    )
    table_format: TableFormat = field(default_factory=TableFormat)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.identity_columns) not in (0, 2):
            raise InputError("Name two identity columns, with a comma between.", "identity_columns")
        if self.label_column and (self.identity_columns or self.splits_names):
            raise InputError(
                "Either a label column or the identities say which comparisons are genuine. "
                "Choose only one of the two.",
                "label_column",
            )
        if self.no_failure_score and self.failure_score is not None:
            raise InputError("Name a score that means failure or none, not both.", "failure_score")

    @property
    def splits_names(self) -> bool:
        """Whether names are those of samples, with the person as a part."""
        return self.person_from not in (AUTO, WHOLE)
