"""A matcher's operating points, and the presets that hold the paper's."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.wording import counted
from engine.data.dataset import Dataset, Extractor
from engine.readers.sources import extractor_family
from resources import RESOURCES

TYPED = "typed thresholds"


@dataclass(frozen=True)
class Matcher:
    """Cosine thresholds, strictest first, with the FMR that each is meant to have, if any."""

    name: str
    thresholds: tuple[float, ...]
    fmrs: tuple[float, ...] = ()

    @classmethod
    def typed(cls, thresholds: Sequence[float], fmrs: Sequence[float] = ()) -> Matcher:
        """The matcher of thresholds in any order, with an FMR for each or for none."""
        ordered = tuple(sorted(set(thresholds), reverse=True))
        if not fmrs:
            return cls(TYPED, ordered)
        if len(fmrs) != len(thresholds):
            raise InputError(
                f"Give one FMR for each typed threshold, or none: there are "
                f"{counted(len(thresholds), 'threshold')} and {counted(len(fmrs), 'FMR')}.",
                "fmrs",
            )
        rates = tuple(map(dict(zip(thresholds, fmrs, strict=True)).__getitem__, ordered))
        if list(rates) != sorted(rates):
            raise InputError(
                "A higher threshold cannot have a higher FMR. Check the order.", "fmrs"
            )
        return cls(TYPED, ordered, rates)

    @property
    def strictest(self) -> float:
        return self.thresholds[0]

    def fmr_at(self, threshold: float) -> float | None:
        return dict(zip(self.thresholds, self.fmrs, strict=False)).get(threshold)


@dataclass(frozen=True)
class _Preset:
    extractor: str
    benchmark: str
    matcher: Matcher

    @property
    def family(self) -> str:
        return self.extractor.lower()

    @property
    def key(self) -> str:
        return f"{self.family}/{self.benchmark.lower()}"


_TABLE = tomllib.loads((RESOURCES / "presets.toml").read_text("utf-8"))
PRESET_DIMENSION: int = _TABLE["dimension"]
FMRS: tuple[float, ...] = tuple(_TABLE["fmrs"])
_PRESETS = [
    _Preset(
        extractor,
        benchmark,
        Matcher(f"{extractor}/{benchmark}", tuple(round(1 - t / 2, 6) for t in distances), FMRS),
    )
    for extractor, benchmarks in _TABLE["distances"].items()
    for benchmark, distances in benchmarks.items()
]

ALL_PRESETS = "all"
SINGLE_PRESETS = {preset.key: preset.matcher.name for preset in _PRESETS}
PRESET_CHOICES = {
    **SINGLE_PRESETS,
    **{preset.family: f"All five of {preset.extractor}" for preset in _PRESETS},
    **{preset.benchmark.lower(): f"{preset.benchmark}, by folder" for preset in _PRESETS},
    ALL_PRESETS: "All presets, by folder",
}
"""What can be asked for, with its wording. Those "by folder" follow each set's own extractor."""


def lies_in_extractor_folder(dataset: Dataset) -> bool:
    """Whether it is filed as the paper's features are, which says whose presets fit it."""
    path = dataset.source.path if dataset.source else None
    return path is not None and extractor_family(path) is not None


def preset_matchers(
    choice: str, title: str, dimension: int, extractor: Extractor | None = None
) -> tuple[Matcher, ...]:
    """The presets of `choice` that fit the features of `title`. Raises InputError if none does."""
    remedy = "Use a labelled reference set from the same extractor, or type its thresholds."
    if dimension != PRESET_DIMENSION:
        raise InputError(
            f"Presets are for {PRESET_DIMENSION}-d ArcFace or AdaFace features, and {title} has "
            f"{dimension} per photo. {remedy}",
            "preset",
        )
    asked = [one for one in _PRESETS if choice in (ALL_PRESETS, one.key, *one.key.split("/"))]
    if extractor is None:
        if len({preset.family for preset in asked}) > 1:
            raise InputError(
                f"Nothing tells whether {title} comes from ArcFace or AdaFace. Choose a preset "
                f"that names the extractor, such as {asked[0].key}.",
                "preset",
            )
        return tuple(preset.matcher for preset in asked)
    if fitting := [preset for preset in asked if preset.family == extractor.family]:
        return tuple(preset.matcher for preset in fitting)
    if any(preset.family == extractor.family for preset in _PRESETS):
        remedy = f"Choose a preset that follows the folders, such as {asked[0].benchmark.lower()}."
    raise InputError(
        f"{title} comes from {extractor.name}, and the thresholds of the paper's "
        f"{asked[0].extractor} would give a wrong answer for another model. {remedy}",
        "preset",
    )
