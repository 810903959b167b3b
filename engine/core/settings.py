"""Job settings: each default, limit and explanation is declared once, on a dataclass field.

The command line makes its options from these declarations, and the window its forms.
"""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Self, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from engine.core.errors import InputError

Value = TypeVar("Value")
Group = TypeVar("Group", bound="Settings")
Values: TypeAlias = Mapping[str, Any]
"""A job's settings and inputs by name. An input that is not given reads as None."""
_ACCEPTED: dict[type, type] = {bool: bool, int: Integral, float: Real, str: str}
_KIND_NAMES = {
    bool: "on or off",
    int: "a whole number",
    float: "a number, with a point for decimals",
    str: "text",
}


@dataclass(frozen=True)
class Setting:
    """One declared field. Its type is bool, int, float or str, a tuple of one, or one or None."""

    label: str
    help: str
    low: float | None = None
    high: float | None = None
    why: str = ""  # added to the message when a limit is broken
    choices: tuple[str, ...] = ()
    named: tuple[tuple[str, float], ...] = ()  # words that stand for numbers
    percent: bool = False  # a fraction that people read as a percentage
    attribute: bool = False  # names attributes of the dataset
    advanced: bool = False
    unset: str = "None"  # what the window shows for None or an empty tuple
    applies: Callable[[Values], object] | None = None  # whether it has any effect; None: always
    # Filled in from the dataclass:
    name: str = ""
    default: Any = None
    kind: type = str
    many: bool = False
    optional: bool = False

    def parse(self, text: str) -> Any:
        """The value that a person typed. Lists are separated by commas; 0.1% is 0.001."""
        if self.many:
            return tuple(self._parse_one(part) for part in text.split(",") if part.strip())
        return None if self.optional and not text.strip() else self._parse_one(text)

    def format(self, value: Any) -> str:
        """The text that `parse` turns back into the value."""
        # A study may hold one text for a setting that has since become a list.
        listed = self.many and not isinstance(value, str)
        values = () if value is None else value if listed else (value,)
        return ", ".join(self._format_one(self.as_number(one)) for one in values)

    def as_number(self, value: Any) -> Any:
        """The value, with the numbers that its words stand for."""
        if isinstance(value, tuple):
            return tuple(map(self.as_number, value))
        return next((number for word, number in self.named if word == value), value)

    def as_word(self, value: Any) -> Any:
        """The word that stands for a number, or else the value."""
        return next((word for word, number in self.named if number == value), value)

    def check(self, value: Any) -> None:
        if self.many and not isinstance(value, tuple | list):
            self._refuse(f"must be a list, not “{value}”.")
        for one in value if self.many else () if value is None and self.optional else (value,):
            if not isinstance(one, _ACCEPTED[self.kind]):
                self._refuse(f"must be {self._wanted}, not “{one}”.")
            if self.choices and one not in self.choices:
                self._refuse(f"must be one of {', '.join(self.choices)}, not “{one}”.")
            if self.kind is float and not math.isfinite(one):
                self._refuse(f"must be a finite number, not {one}.")
            if self.low is not None and one < self.low:
                self._refuse_past("at least", self.low, one)
            if self.high is not None and one > self.high:
                self._refuse_past("at most", self.high, one)

    @property
    def _wanted(self) -> str:
        return ", or ".join([*(f"“{word}”" for word, _ in self.named), _KIND_NAMES[self.kind]])

    def _parse_one(self, text: str) -> Any:
        text = text.strip()
        try:
            if self.percent and text.endswith("%"):
                return float(f"{float(text[:-1]) / 100:.15g}")
            return self.kind(self.as_number(text))
        except ValueError:
            complaint = f"{self.label} must be {self._wanted}, not “{text}”."
            raise InputError(complaint, self.name) from None

    def _format_one(self, value: Any) -> str:
        if self.percent:
            return f"{value * 100:.12g} %"
        return str(value).removesuffix(".0") if self.kind is float else str(value)

    def _refuse_past(self, side: str, limit: float, value: float) -> None:
        limit_text, value_text = self._format_one(limit), self._format_one(value)
        self._refuse(f"must be {side} {limit_text}, not {value_text}. {self.why}".strip())

    def _refuse(self, complaint: str) -> None:
        raise InputError(f"{self.label} {complaint}", self.name)


def setting(default: Value, label: str, help: str, **details: Any) -> Value:
    """Declare a field of a `Settings` dataclass; `details` are the fields of `Setting`."""
    return dataclasses.field(default=default, metadata={Setting: Setting(label, help, **details)})


def group(kind: type[Group], used: Callable[[Values], Collection[str]]) -> Group:
    """Declare nested settings, of which only those that `used` names can have an effect."""
    return dataclasses.field(default_factory=kind, metadata={group: used})


def when_set(*names: str) -> Callable[[Values], bool]:
    """For `applies`: whether any of these settings or inputs is set, and not empty or off."""

    def is_set(value: object) -> bool:
        return not (value is None or value is False or value in ((), []))

    return lambda values: any(is_set(values[name]) for name in names)


@dataclass(frozen=True)
class Settings:
    """Base of all job settings, which are checked as they are made.

    A field is declared with `setting`, or holds nested `Settings`. Names are unique across the
    nesting, so options and forms see one flat list.
    """

    def __post_init__(self) -> None:
        for name, member in self._members().items():
            if isinstance(member, Setting):
                if member.named:
                    object.__setattr__(self, name, member.as_number(getattr(self, name)))
                member.check(getattr(self, name))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """Every setting by name, nested ones too, in the order of declaration."""
        found: dict[str, Setting] = {}
        for name, member in cls._members().items():
            found |= {name: member} if isinstance(member, Setting) else member.declared()
        return found

    @classmethod
    def in_effect(cls, values: Values) -> dict[str, Any]:
        """The settings that have an effect, with their values: what forms and reports show.

        Args:
            values: Settings and inputs by name. Missing settings take their defaults. Inputs may
                be the data or a tuple of records of it, since only their number counts.
        """
        defaults = {name: one.default for name, one in cls.declared().items()}
        known = defaultdict(lambda: None, defaults | dict(values))
        return {name: known[name] for name in cls._applying(known)}

    @classmethod
    def _applying(cls, values: Values) -> Iterator[str]:
        members = cls._members()
        for field in dataclasses.fields(cls):
            member, used = members[field.name], field.metadata.get(group)
            if not isinstance(member, Setting):
                yield from (
                    one for one in member._applying(values) if not used or one in used(values)
                )
            elif member.applies is None or member.applies(values):
                yield field.name

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build from a flat mapping. Missing names take their defaults; others are ignored."""
        fields: dict[str, Any] = {}
        for name, member in cls._members().items():
            if not isinstance(member, Setting):
                fields[name] = member.from_values(values)
            elif name in values:
                value = values[name]
                fields[name] = tuple(value) if isinstance(value, list) else value
        return cls(**fields)

    def values(self) -> dict[str, Any]:
        """The flat mapping that `from_values` takes, with words for the numbers that have one."""
        found: dict[str, Any] = {}
        for name, member in self._members().items():
            value = getattr(self, name)
            found |= (
                {name: member.as_word(value)} if isinstance(member, Setting) else value.values()
            )
        return found

    @classmethod
    @cache  # forms ask at every change, and type hints are slow to read
    def _members(cls) -> dict[str, Setting | type[Settings]]:
        hints = get_type_hints(cls)
        members: dict[str, Setting | type[Settings]] = {}
        for field in dataclasses.fields(cls):
            hint = hints[field.name]
            if Setting not in field.metadata:
                members[field.name] = hint
                continue
            parts = get_args(hint)
            members[field.name] = replace(
                field.metadata[Setting],
                name=field.name,
                default=field.default,
                kind=parts[0] if parts else hint,
                many=get_origin(hint) is tuple,
                optional=type(None) in parts,
            )
        return members


def seed_setting(applies: Callable[[Values], object] | None = None) -> int:
    """The `seed` field of every experiment. `applies` says when anything is drawn."""
    explanation = "Fixes every random choice, so that a run repeats."
    return setting(0, "Seed", explanation, low=0, high=2**31 - 1, advanced=True, applies=applies)


def runs_setting() -> int:
    """The `runs` field of experiments that can be repeated with the seeds after `seed`."""
    explanation = (
        "Repeat everything with so many seeds, and report each figure's mean and its spread."
    )
    return setting(1, "Runs", explanation, low=1, high=20, advanced=True)
