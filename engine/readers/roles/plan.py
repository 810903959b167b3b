"""What each field of a file is used for, and the roles that users have set themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.source import AUTO, ROLE_SETTINGS, ColumnUse, Layout, Role, labels_prefix
from engine.readers.formats.fields import Field, FileFields
from engine.readers.vocabulary import plain_name


@dataclass(frozen=True)
class Doubt:
    """Something that the file leaves open, and the options that would settle it."""

    question: str
    options: str
    setting: str = ""  # the one of `Layout` that settles it, if the columns' roles do not


@dataclass(eq=False)
class RolePlan:
    """The roles of a file's fields, filled in first from the user's choices, then by guesses."""

    contents: FileFields
    prefix: str = ""  # put before a field's name to refer to it in a `Layout`
    progress: Progress = SILENT  # guessing reads whole columns, so Cancel must reach it
    roles: dict[Field, Role] = field(default_factory=dict)
    chosen: set[Field] = field(default_factory=set)  # the user set their roles
    keyed: bool = False  # each field with features holds the vectors of one person or file
    transposed: bool = False
    person_folder: str = AUTO  # that of `Layout`, if this file has the rows' paths
    paths: list[str] | None = None  # each row's, once its folder has been taken as its identity
    order_assumed: bool = False  # these labels were joined by row order, unasked
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def having(self, role: Role | None) -> list[Field]:
        """The fields with that role, in the file's order; for None, those without one yet."""
        self.progress.check()
        return [one for one in self.contents.fields if self.roles.get(one) == role]

    def the(self, role: Role) -> Field | None:
        return next(iter(self.having(role)), None)

    def assign(self, role: Role, *fields: Field) -> None:
        self.progress.check()
        self.roles |= dict.fromkeys(fields, role)

    def reference(self, one: Field) -> str:
        """What to type on the command line for a field."""
        name = self.prefix + one.name
        return f'"{name}"' if " " in name else name

    def uses(self) -> Iterator[ColumnUse]:
        """Every field's role, with neighbouring features as one entry."""
        for role, group in groupby(self.contents.fields, self.roles.__getitem__):
            names = [one.name for one in group]
            if role is Role.FEATURES and len(names) > 1:
                yield ColumnUse(self.contents.name, f"{names[0]} … {names[-1]}", role, len(names))
            else:
                yield from (ColumnUse(self.contents.name, name, role) for name in names)


def apply_choices(layout: Layout, data: RolePlan | None, labels: Sequence[RolePlan]) -> None:
    """Give the fields that the layout names their roles. A name is sought in the data first."""
    plans = [plan for plan in (data, *labels) if plan]
    for role, setting in ROLE_SETTINGS.items():
        for reference in getattr(layout, setting):
            plan, fields = _resolve(reference, plans)
            if clash := next((one for one in fields if plan.roles.get(one, role) != role), None):
                raise InputError(f"“{clash.name}” cannot be both {plan.roles[clash]} and {role}.")
            plan.assign(role, *fields)
            plan.chosen.update(fields)
    for plan in plans:
        for role in (Role.IDENTITY, Role.FILE_NAME):
            if len(fields := plan.having(role)) > 1:
                raise InputError(
                    f"Only one column of {plan.contents.name} can be the {role}: "
                    f"choose among {quoted_names(fields)}."
                )
    for plan in labels:
        if plan.the(Role.FEATURES):
            raise InputError(f"Features cannot come from the labels file {plan.contents.name}.")


def quoted_names(fields: Sequence[Field], limit: int = 6) -> str:
    """The names of some fields, for a message."""
    names = [f"“{one.name}”" for one in fields]
    return ", ".join(names if len(names) <= limit else [*names[: limit - 2], "…", *names[-2:]])


def _resolve(reference: str, plans: list[RolePlan]) -> tuple[RolePlan, Sequence[Field]]:
    # A bare number is a place among columns, which an archive of arrays does not have.
    for plan in sorted(plans, key=lambda plan: reference.isdigit() and not plan.contents.tabular):
        name = reference.removeprefix(plan.prefix)
        name = name.removeprefix(labels_prefix(0)) if plan.prefix else name
        if found := _find_range(name, plan.contents.fields):
            return plan, found
    offers = "; ".join(
        f"{one.contents.name} has {quoted_names(one.contents.fields, 12)}" for one in plans
    )
    raise InputError(f"There is no column “{reference}”. {offers or 'Add a labels file'}.")


def _find_range(reference: str, fields: Sequence[Field]) -> Sequence[Field]:
    cuts = [(reference[:at], reference[at + 1 :]) for at, one in enumerate(reference) if one == ":"]
    for find in (_find_exactly, _find_loosely):
        for first_name, last_name in [(reference, reference), *cuts]:
            first, last = find(first_name, fields), find(last_name, fields)
            if first is not None and last is not None:
                return fields[first : last + 1]
    return ()


def _find_exactly(name: str, fields: Sequence[Field]) -> int | None:
    return next((place for place, one in enumerate(fields) if one.name == name), None)


def _find_loosely(name: str, fields: Sequence[Field]) -> int | None:
    """In any case and spacing, or else by its place from 1."""
    wanted = plain_name(name)
    places = (place for place, one in enumerate(fields) if plain_name(one.name) == wanted)
    numbered = wanted.isdecimal() and 1 <= int(wanted) <= len(fields)
    return next(places, int(wanted) - 1 if numbered else None)
