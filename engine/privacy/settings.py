"""What users choose about an audit. Light enough for the window to import at start-up."""

from collections.abc import Iterator
from dataclasses import dataclass, field, make_dataclass, replace
from itertools import islice, product
from types import GenericAlias
from typing import Any

from engine.core.errors import InputError
from engine.core.settings import Settings, Values, group, runs_setting, seed_setting, setting
from engine.methods.method import Method, TradeoffList
from engine.methods.own import metric_setting
from engine.methods.registry import PROTECTIONS, MethodSettings, methods_named, read_by
from engine.methods.settings import EncoderSettings
from engine.methods.template_scores import NEGATIVE

PROTECTION_TITLES = {name: method.audit_title for name, method in PROTECTIONS.items()}
LISTS = tuple(
    dict.fromkeys(one for method in PROTECTIONS.values() for one in method.tradeoff_lists)
)
_MAX_POINTS = 40
_READ = "What the tests try to read from templates: groups, or a quantity such as age."


def _list_field(listed: TradeoffList) -> tuple[str, Any, Any]:
    """The name, type and declaration of a list, which has the limits of the setting it varies."""
    one = (EncoderSettings.declared() | MethodSettings.declared())[listed.setting]
    declaration = setting(
        listed.default,
        listed.label,
        f"{one.help} Each value gives a point.",
        low=one.low,
        high=one.high,
        why=one.why,
        choices=one.choices,
        named=one.named,
        percent=one.percent,
        applies=lambda values: any(
            listed in method.tradeoff_lists for method in methods_named(values["schemes"])
        ),
        advanced=True,
    )
    return listed.name, GenericAlias(tuple, (one.kind, ...)), declaration


TradeoffLists = make_dataclass(
    "TradeoffLists", [*map(_list_field, LISTS)], bases=(Settings,), frozen=True
)
"""The settings that hold every protection's lists of values to try."""


def _read_by_scheme(values: Values) -> set[str]:
    """The user's own templates take the scheme's place, and have none of its settings."""
    return read_by("scheme")(values) if values["protected"] is None else set()


@dataclass(frozen=True)
class AuditSettings(Settings):
    """Which attributes are attacked, and under which protection."""

    attribute: tuple[str, ...] = setting((), "Attributes", _READ, attribute=True)
    scheme: str = setting(
        NEGATIVE.name,
        "Protection",
        "What is audited: Antipode's negative templates, or another scheme to compare with.",
        choices=tuple(PROTECTIONS),
        applies=lambda values: values["protected"] is None,
    )
    encoder: EncoderSettings = group(EncoderSettings, _read_by_scheme)
    method_settings: MethodSettings = group(MethodSettings, _read_by_scheme)
    protected_metric: str = metric_setting()
    runs: int = runs_setting()
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        if self.attribute is None or isinstance(self.attribute, str):  # one, or none
            object.__setattr__(self, "attribute", (self.attribute,) if self.attribute else ())
        super().__post_init__()
        if self.encoder.erase and not self.method.encoded:
            raise InputError(
                f"Erasure is a step of the encoder, which {self.scheme} does not use. Audit "
                "negative templates, or erase nothing.",
                "erase",
            )

    @property
    def attributes(self) -> tuple[str, ...]:
        """Each attribute once, however it is written."""
        return tuple({name.strip().lower(): name for name in self.attribute}.values())

    @property
    def method(self) -> Method:
        """The protection that is audited."""
        return PROTECTIONS[self.scheme]

    @property
    def own_settings(self) -> MethodSettings:
        """The methods' settings, in which an attribute that is left unset is the first audited."""
        unset = [
            name
            for name, one in self.method.settings.declared().items()
            if one.attribute and not one.many and not getattr(self.method_settings, name)
        ]
        first = next(iter(self.attribute), None)
        return replace(self.method_settings, **dict.fromkeys(unset, first))


@dataclass(frozen=True)
class TradeoffSettings(Settings):
    """Which protections are compared, each at every combination of its lists' values."""

    attribute: str | None = setting(None, "Attribute", _READ, attribute=True, unset="Choose…")
    schemes: tuple[str, ...] = setting(
        tuple(PROTECTIONS),
        "Schemes",
        "The protections to compare. Negative templates are tried without erasure and at each "
        "strength of it.",
        choices=tuple(PROTECTIONS),
    )
    lists: TradeoffLists = field(default_factory=TradeoffLists)  # type: ignore[valid-type]
    protected_metric: str = metric_setting()
    runs: int = runs_setting()
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len([*islice(self.candidates(), _MAX_POINTS + 1)])
        if count > _MAX_POINTS:
            raise InputError(
                f"These settings make more than {_MAX_POINTS} points. List fewer values.",
                "schemes",
            )

    def candidates(self) -> Iterator[AuditSettings]:
        """The audit behind each point."""
        erased = [self.attribute] if self.attribute else []
        for method in methods_named(self.schemes):
            common = {"attribute": self.attribute, "scheme": method.name, "seed": self.seed}
            tried = {
                one.setting: dict.fromkeys(getattr(self.lists, one.name))
                for one in method.tradeoff_lists
            }
            erasures = [{"erase": erased, "erasure": one} for one in tried.pop("erasure", ())]
            for *values, erasure in product(*tried.values(), [{}, *erasures]):
                varied = dict(zip(tried, values, strict=True))
                yield AuditSettings.from_values({**common, **varied, **erasure})
