"""Where a dataset comes from and how to read it: all that a study needs to load it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from engine.core.settings import Setting, Settings, setting
from engine.data.photo_settings import PhotoSettings

AUTO = "auto"
BY_FOLDER_NAME, NOBODY = "name", "none"  # choices of `Layout.person_folder`
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")  # any other table is delimited text
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "none": "\x1f"}


def labels_prefix(place: int) -> str:
    """What marks a labels file's columns in a `Layout`: "labels/", then "labels2/" and so on."""
    return f"labels{place + 1 if place else ''}/"


class Role(StrEnum):
    """What a column or array of a file is used for."""

    FEATURES = "features"
    IDENTITY = "identity"
    FILE_NAME = "file name"
    ATTRIBUTE = "attribute"
    IGNORED = "ignored"


ROLE_SETTINGS = {
    Role.FEATURES: "feature_columns",
    Role.IDENTITY: "identity_column",
    Role.FILE_NAME: "filename_column",
    Role.ATTRIBUTE: "attribute_columns",
    Role.IGNORED: "ignore_columns",
}


@dataclass(frozen=True)
class ColumnUse:
    """How a column was read. `count` is above 1 for a run of feature columns."""

    file: str
    name: str
    role: Role
    count: int = 1


@dataclass(frozen=True)
class TableFormat(Settings):
    """How one text file or workbook is cut into cells."""

    header: str = setting(
        AUTO, "Header", "Whether the first row names the columns.", choices=(AUTO, "yes", "no")
    )
    delimiter: str = setting(
        AUTO, "Delimiter", "What separates the cells of a row.", choices=(AUTO, *DELIMITERS)
    )
    encoding: str | None = setting(
        None,
        "Encoding",
        "Needed for text that is not UTF-8, UTF-16 or Windows-1252, such as cp1251 or shift_jis.",
        unset=AUTO,
    )
    sheet: str | None = setting(None, "Sheet", "The sheet of a workbook to read.", unset=AUTO)


@dataclass(frozen=True)
class Layout(Settings):
    """What the columns or arrays of a dataset and its labels files mean, unless left to guess."""

    feature_columns: tuple[str, ...] = setting(
        (), "Features", "The array or columns that hold the embeddings. FIRST:LAST is a range."
    )
    # One of each per file.
    identity_column: tuple[str, ...] = setting((), "Identity", "The column that says who is shown.")
    filename_column: tuple[str, ...] = setting((), "File name", "The column that names each row.")
    attribute_columns: tuple[str, ...] = setting(
        (), "Attributes", "Columns that describe a row, such as age."
    )
    ignore_columns: tuple[str, ...] = setting((), "Ignored", "Columns to leave out.")
    samples_in: str = setting(
        AUTO,
        "Samples are in",
        "Whether a matrix has one embedding per row or per column.",
        choices=(AUTO, "rows", "columns"),
    )
    join_by: str = setting(
        AUTO,
        "Join labels by",
        "Whether labels find their rows by file name or by row order.",
        choices=(AUTO, "name", "order"),
    )
    person_folder: str = setting(
        AUTO,
        "Person's folder",
        "Which part of a row's path names the person: 1 is its own folder, file of rows or key, "
        "and 2 the folder above. With name, folders of one name are one person wherever they lie.",
        choices=(AUTO, "1", "2", "3", BY_FOLDER_NAME, NOBODY),
    )


@dataclass(frozen=True)
class Source:
    """Where a dataset comes from: a `path` with its reading options, or a built-in `sample`."""

    path: Path | None = None
    labels: tuple[Path, ...] = ()
    photos: PhotoSettings | None = None
    sample: str | None = None
    layout: Layout = field(default_factory=Layout)
    table_format: TableFormat = field(default_factory=TableFormat)
    labels_format: TableFormat = field(default_factory=TableFormat)  # of every labels file
    others: tuple[Path, ...] = ()  # with `path`, loose photos or files of one embedding: a row each
    title: str | None = field(default=None, compare=False)  # the user's name for the dataset
    # Fingerprints of embeddings that photos will be compared with. The first that the recogniser
    # can have made gives the convention, unless `photos` names one.
    like: tuple[str, ...] = field(default=(), compare=False)
    photo_folder: Path | None = field(default=None, compare=False)  # where a file's photos now lie

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, *self.others) if self.path else ()

    @staticmethod
    def options() -> dict[str, Setting]:
        """The settings that say how its files are read, by name. Those of photos are apart."""
        table = TableFormat.declared()
        for_labels = {
            f"labels_{name}": replace(declared, help=f"As --{name}, for the labels files.")
            for name, declared in table.items()
        }
        return Layout.declared() | table | for_labels

    def with_options(self, values: Mapping[str, Any]) -> Self:
        """This source, read by these values of `options`. Missing names take their defaults."""
        keys = {name: f"labels_{name}" for name in TableFormat.declared()}
        of_labels = {name: values[key] for name, key in keys.items() if key in values}
        return replace(
            self,
            layout=Layout.from_values(values),
            table_format=TableFormat.from_values(values),
            labels_format=TableFormat.from_values(of_labels),
        )
