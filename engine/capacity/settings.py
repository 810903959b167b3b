"""The settings of the capacity estimate and of the calculator, and the further analyses."""

import math
from dataclasses import dataclass

from engine.capacity.matchers import PRESET_CHOICES, PRESET_DIMENSION, SINGLE_PRESETS
from engine.core.settings import Settings, Values, seed_setting, setting, when_set
from engine.data.attributes import band_width_setting
from engine.data.dataset import MAX_FEATURES

PARTS = (
    "diversity",
    "distinct",
    "groups",
    "identities",
    "robustness",
    "outliers",
    "clusters",
    "leakage",
)
"""The further analyses, in the order of their sections.

A part is two modules of its name. `engine.capacity.NAME.plan(inputs)` yields the `PartStep`s that
the settings ask for, and `engine.capacity.reports.NAME.REPORT` is its `PartReport`. Parts are named
and not imported, since the window loads the settings at start and the job must not load reports.
"""

LIVE_SETTINGS = ("preset", "thresholds", "fmrs", "quantile", "intra_angle", "at")
"""Those that a finished result can follow without measuring its angles again."""

USUAL_WANTED = 1000
_MAX_FORECAST = 10**12
_HALF_ANGLE = {"low": 0, "high": math.pi / 2, "why": "It is half an angle, in radians."}
_COSINE = {"low": -1, "high": 1, "why": "A squared distance t is the cosine 1 − t/2."}


def _thresholds_setting() -> tuple[float, ...]:
    explanation = "The matcher's cosine thresholds, separated by commas."
    return setting((), "Cosine thresholds", explanation, unset="Separate with commas", **_COSINE)


def _intra_angle_setting(otherwise: str) -> float | None:
    explanation = f"The half-angle in radians that one person covers. Unless set, {otherwise}."
    return setting(None, "Intra-class angle φ", explanation, unset="Auto", **_HALF_ANGLE)


def _draws_subsets(values: Values) -> bool:
    return when_set("sample_curve", "by", "equal_size")(values) or len(values["data"] or ()) > 1


def _as_published_setting() -> bool:
    explanation = "Add the figures of the paper's own procedure, which departs from its formula."
    return setting(False, "Add “as published” figures", explanation)


@dataclass(frozen=True)
class CapacitySettings(Settings):
    """The thresholds, how θ and φ are found, and which further analyses run."""

    preset: str | None = setting(
        None,
        "Preset",
        "The paper's thresholds for 512-d features. An extractor alone means its five presets; a "
        "benchmark alone, or all, follows each file's arcface or adaface folder.",
        choices=tuple(PRESET_CHOICES),
    )
    thresholds: tuple[float, ...] = _thresholds_setting()
    fmrs: tuple[float, ...] = setting(
        (),
        "Their FMRs",
        "The FMR that you measured at each typed threshold, in the same order.",
        low=0,
        high=1,
        percent=True,
        unset="Unknown",
        applies=when_set("thresholds"),
    )
    distinct_rows: bool = setting(
        False,
        "Each real photo is another person",
        "Lets a reference or real set without identities give the thresholds.",
    )
    folders_are_people: bool = setting(
        False,
        "Each sub-folder is one person",
        "Confirms that the sub-folders of photos are people, and not shards or categories.",
    )
    by: str | None = setting(
        None, "Group by", "Also estimate each group of this attribute.", attribute=True
    )
    quantile: float = setting(
        0.05,
        "Quantile for θ",
        "θ is half the angle at this quantile of each photo's lowest cosine.",
        low=0,
        high=1,
        percent=True,
    )
    intra_angle: float | None = _intra_angle_setting(
        "it comes from the identities, or without them from the strictest threshold"
    )
    at: float | None = setting(
        None,
        "Read at cosine",
        "The threshold of the headline and of all counts; unless set, the strictest. φ stays.",
        unset="Strictest",
        **_COSINE,
    )
    distinct: bool = setting(
        False,
        "Count distinct faces",
        "Count the faces that the matcher tells apart, and forecast that count for more photos.",
    )
    wanted_people: int | None = setting(
        None,
        "People wanted",
        f"Forecast the photos needed for so many distinct faces; unless set, {USUAL_WANTED:,}.",
        low=1,
        high=_MAX_FORECAST,
        unset=f"{USUAL_WANTED:,}",
    )
    forecast: int | None = setting(
        None,
        "Forecast for photos",
        "Forecast the distinct faces among so many photos; unless set, ten times the sample.",
        low=1,
        high=_MAX_FORECAST,
        unset="Ten times the sample",
        advanced=True,
    )
    sample_curve: bool = setting(
        False, "Capacity against sample size", "Repeat the estimate on subsets of rising size."
    )
    leakage: bool = setting(
        False,
        "Look for leaked real faces",
        "Find each photo's nearest match in the real set.",
        applies=when_set("real"),
    )
    as_published: bool = _as_published_setting()
    unconditional: bool = setting(
        False,
        "Ignore identities",
        "Take φ from the strictest threshold even for a set with identities.",
        advanced=True,
    )
    band_width: float | None = band_width_setting()
    smallest_group: int = setting(
        20,
        "Smallest group",
        "A group with fewer photos gets no estimate.",
        low=2,
        applies=when_set("by"),
        advanced=True,
    )
    equal_size: int | None = setting(
        None,
        "Equal size",
        "The number of photos at which sets and groups are compared; unless set, the smallest's.",
        low=2,
        unset="Auto",
        advanced=True,
    )
    repeats: int = setting(
        10,
        "Repeats",
        "The random subsets drawn at each size.",
        low=2,
        high=200,
        applies=_draws_subsets,
        advanced=True,
    )
    seed: int = seed_setting()

    @property
    def counts_distinct(self) -> bool:
        """Whether distinct faces are counted, as they are for a forecast too."""
        return self.distinct or self.forecast is not None or self.wanted_people is not None


@dataclass(frozen=True)
class CalculatorSettings(Settings):
    """The dimension, angles and thresholds of a capacity without data."""

    dimension: int = setting(
        PRESET_DIMENSION, "Dimension d", "Features per embedding.", low=2, high=MAX_FEATURES
    )
    inter_angle: float | None = setting(
        None,
        "Inter-class angle θ",
        "The half-angle in radians that the whole population covers.",
        unset="Radians",
        **_HALF_ANGLE,
    )
    intra_angle: float | None = _intra_angle_setting("it is the δ of the strictest threshold")
    preset: str | None = setting(
        None, "Preset", "The paper's thresholds for 512-d features.", choices=tuple(SINGLE_PRESETS)
    )
    thresholds: tuple[float, ...] = _thresholds_setting()
    deltas: tuple[float, ...] = setting(
        (),
        "Threshold angles δ",
        "Thresholds as half-angles in radians, separated by commas.",
        unset="Separate with commas",
        **_HALF_ANGLE,
    )
    as_published: bool = _as_published_setting()
