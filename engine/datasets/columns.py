"""The roles that a file's columns and arrays can have."""

from dataclasses import dataclass
from enum import StrEnum

LABELS_PREFIX = "labels/"  # marks a column of the labels file in a `Layout`


class Role(StrEnum):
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
