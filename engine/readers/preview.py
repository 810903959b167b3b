"""What a person is shown of a file's columns, and how their corrections become a `Source`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from engine.data.source import ROLE_SETTINGS, Layout, Role, Source


@dataclass(frozen=True)
class ColumnPreview:
    """One column with its role and its first values."""

    file: str
    prefix: str  # tells each labels file's columns from the data's
    name: str
    role: Role
    examples: str


@dataclass(frozen=True)
class Preview:
    """How a source would be read, and what its files leave open."""

    source: Source
    columns: tuple[ColumnPreview, ...] = ()
    doubts: tuple[str, ...] = ()
    problem: str = ""  # why it cannot be opened as it stands
    asks_roles: bool = False  # a doubt is one that the roles answer, and no other setting

    def with_roles(self, roles: Sequence[Role]) -> Source:
        """The source that gives each column its role. That also answers the doubts about roles."""
        if not self.asks_roles and list(roles) == [column.role for column in self.columns]:
            return self.source
        chosen: dict[str, tuple[str, ...]] = dict.fromkeys(ROLE_SETTINGS.values(), ())
        pairs = zip(self.columns, roles, strict=True)
        for (prefix, role), run in groupby(pairs, lambda pair: (pair[0].prefix, pair[1])):
            names = [column.name for column, _ in run]
            names = [f"{names[0]}:{names[-1]}"] if len(names) > 2 else names
            chosen[ROLE_SETTINGS[role]] += tuple(prefix + name for name in names)
        return _with_layout(self.source, chosen)


def without_roles(source: Source, *, labels_only: bool) -> Source:
    """The source without its chosen roles, or without those in its labels files.

    Roles refer to columns by name, so they lapse when a file is to be read another way.
    """
    kept = {
        setting: tuple(
            name
            for name in getattr(source.layout, setting)
            if labels_only and not re.match(r"labels\d*/", name)
        )
        for setting in ROLE_SETTINGS.values()
    }
    return _with_layout(source, kept)


def _with_layout(source: Source, values: dict[str, tuple[str, ...]]) -> Source:
    return replace(source, layout=Layout.from_values(source.layout.values() | values))
