"""What users choose about an audit. Light enough for the window to import at start-up."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from engine.core.errors import InputError
from engine.core.settings import Settings, seed_setting, setting
from engine.methods.settings import SCHEME_TITLES, EncoderSettings, SchemeSettings

PROTECTIONS = {"negative": "Negative templates", **SCHEME_TITLES}
SCHEME_FIELDS = {
    "negative": tuple(EncoderSettings.declared()),
    "pe-miu": ("block_size",),
    "ive": ("eliminate", "eliminated_share"),
    "noise": ("noise_cosine",),
}
"""The settings of an audit that only one protection reads."""
LISTS = {
    "negative": {"lengths": "length", "bin_counts": "bins"},
    "pe-miu": {"block_sizes": "block_size"},
    "ive": {"eliminated_shares": "eliminated_share"},
    "noise": {"noise_cosines": "noise_cosine"},
}
"""A trade-off's lists for each protection, and the setting of an audit that each one varies."""
_MAX_POINTS = 40


def _attribute_setting() -> str | None:
    explanation = "What the tests try to read from templates: groups, or a quantity such as age."
    return setting(None, "Attribute", explanation, attribute=True, unset="Choose…")


def _several(owner: type[Settings], name: str, default: Any, label: str) -> Any:
    """A list of values for one of `owner`'s settings, within that setting's own limits."""
    one = owner.declared()[name]
    limits = {"low": one.low, "high": one.high, "why": one.why, "percent": one.percent}
    return setting(default, label, f"{one.help} Each value gives a point.", advanced=True, **limits)


@dataclass(frozen=True)
class AuditSettings(Settings):
    attribute: str | None = _attribute_setting()
    scheme: str = setting(
        "negative",
        "Protection",
        "What is audited: Antipode's negative templates, or another scheme to compare with.",
        choices=tuple(PROTECTIONS),
    )
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    schemes: SchemeSettings = field(default_factory=SchemeSettings)
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder.erase and self.scheme != "negative":
            raise InputError(
                f"Erasure is a step of the encoder, which {self.scheme} does not use. Audit "
                "negative templates, or erase nothing.",
                "erase",
            )

    @property
    def scheme_settings(self) -> SchemeSettings:
        """Variable elimination hides the audited attribute, unless another is named."""
        return replace(self.schemes, eliminate=self.schemes.eliminate or self.attribute)


@dataclass(frozen=True)
class TradeoffSettings(Settings):
    attribute: str | None = _attribute_setting()
    schemes: tuple[str, ...] = setting(
        tuple(PROTECTIONS),
        "Schemes",
        "The protections to compare. Negative templates are tried without erasure and with each "
        "kind of it.",
        choices=tuple(PROTECTIONS),
    )
    lengths: tuple[int, ...] = _several(
        EncoderSettings, "length", (EncoderSettings.length,), "Template lengths"
    )
    bin_counts: tuple[int, ...] = _several(EncoderSettings, "bins", (EncoderSettings.bins,), "Bins")
    block_sizes: tuple[int, ...] = _several(
        SchemeSettings, "block_size", (16, 32), "PE-MIU block sizes"
    )
    eliminated_shares: tuple[float, ...] = _several(
        SchemeSettings, "eliminated_share", (0.5, 0.8), "Features eliminated"
    )
    noise_cosines: tuple[float, ...] = _several(
        SchemeSettings, "noise_cosine", (0.9, 0.7), "Noise cosines"
    )
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len([*islice(self.candidates(), _MAX_POINTS + 1)])
        if not count:
            raise InputError("Choose at least one scheme, and a setting for it.", "schemes")
        if count > _MAX_POINTS:
            raise InputError(
                f"These settings make more than {_MAX_POINTS} points. List fewer values.",
                "schemes",
            )

    def candidates(self) -> Iterator[AuditSettings]:
        """The audit behind each point."""
        erased = [self.attribute] if self.attribute else []
        erasures = [{}, *({"erase": erased, "erasure": kind} for kind in ("linear", "strong"))]
        for scheme in dict.fromkeys(self.schemes):
            common = {"attribute": self.attribute, "scheme": scheme, "seed": self.seed}
            lists = (dict.fromkeys(getattr(self, name)) for name in LISTS[scheme])
            for *values, erasure in product(*lists, erasures if scheme == "negative" else [{}]):
                varied = dict(zip(LISTS[scheme].values(), values, strict=True))
                yield AuditSettings.from_values({**common, **varied, **erasure})
