"""What users choose about an evaluation. Light to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.settings import Settings, group, runs_setting, seed_setting, setting, when_set
from engine.data.attributes import band_width_setting
from engine.data.source import AUTO
from engine.methods.cosine import COSINE
from engine.methods.own import OWN, metric_setting
from engine.methods.registry import METHODS, SCORES, MethodSettings, read_by
from engine.methods.settings import (
    MAX_BINS,
    MAX_LENGTH,
    MIN_BINS,
    MIN_LENGTH,
    WHY_THESE_BINS,
    EncoderSettings,
    enlarge_setting,
    erase_setting,
    erasure_setting,
    when_enlarged,
)
from engine.methods.template_scores import NEGATIVE

EXPORT_FORMATS = {
    "bob": "bob, two columns",
    "bob-4": "bob, four columns",
    "bob-csv": "bob, CSV",
    "pyeer": "pyeer, two files",
}
AS_WRITTEN, REVERSED, IGNORED = "as-written", "reversed", "ignored"
_USUAL_METHODS = tuple(name for name, method in METHODS.items() if method.by_default)
_SEARCHED = (COSINE.name, *SCORES)
_METHODS_HELP = "The ways of scoring that are compared, all on the same samples."
TEMPLATE_FORMATS = {".npz": "Templates and scores as NumPy arrays", ".csv": "Score matrix as CSV"}


def score_files(path: Path, methods: Sequence[str], kind: str) -> dict[str, list[Path]]:
    """Each method's files. `path` gains the method's name if there are several."""
    sides = ("-genuine", "-impostor") if kind == "pyeer" else ("",)
    return {
        method: [
            path.with_stem(path.stem + (f"-{method}" if len({*methods}) > 1 else "") + side)
            for side in sides
        ]
        for method in methods
    }


def methods_for_several(values: Mapping[str, Any]) -> dict[str, Any]:
    """The default of `methods` for several datasets, if it differs, from the other given values.

    Recognisers are compared by cosine, which tests everyone, unless templates were asked about.
    """
    of_templates = any(values.get(name) for name in ("fit", *EncoderSettings.declared()))
    return {} if of_templates else {"methods": (COSINE.name,)}


def _protects(values: Mapping[str, Any]) -> bool:
    """Whether a method other than cosine is chosen. All of those draw at random."""
    return any(name != COSINE.name for name in values["methods"])


@dataclass(frozen=True)
class PairSettings(Settings):
    """What a pair list means, where the data leaves doubt."""

    pair_labels: str = setting(
        AUTO,
        "Pair labels",
        "How a pair list's labels are used: as written, with 1 for the same person; reversed, with "
        "0 for the same person; or ignored, so that the dataset's identities decide. Unless this "
        "is set, they are used as written if the data agrees.",
        choices=(AUTO, AS_WRITTEN, REVERSED, IGNORED),
        applies=when_set("pairs"),
    )
    numbers_are_names: bool = setting(
        False,
        "Listed numbers are file names",
        "A pair list's 17 means the file 17.jpg, and not a line of another list or a template.",
        applies=when_set("pairs"),
        advanced=True,
    )


@dataclass(frozen=True)
class EvaluationSettings(Settings):
    """Which methods an evaluation compares, and how."""

    methods: tuple[str, ...] = setting(
        _USUAL_METHODS,
        "Methods",
        _METHODS_HELP,
        choices=tuple(name for name in METHODS if name != OWN.name),
    )
    folds: int | None = setting(
        None,
        "Folds",
        "Split the people into this many folds, and test each on an encoder fitted on the others.",
        low=2,
        high=20,
    )
    by: str | None = setting(
        None,
        "Compare groups by",
        "An attribute whose groups get their own error rates, at one shared threshold.",
        attribute=True,
    )
    leave_out: tuple[str, ...] = setting(
        (),
        "Left out",
        "Samples to leave out, such as misfiled ones: by file name, or as “row 17” or "
        "“probe row 17”. The people stay split as they were, and the result names these samples.",
        applies=when_set("leave_out"),
    )
    encoder: EncoderSettings = group(EncoderSettings, read_by("methods"))
    fmr: float = setting(
        0.001,
        "Target FMR",
        "The false match rate at which groups are compared and the threshold line starts.",
        low=1e-9,
        high=0.5,
        percent=True,
        advanced=True,
    )
    band_width: float | None = band_width_setting()
    worst: int = setting(
        20,
        "Worst pairs",
        "How many of the lowest genuine and highest impostor pairs to list.",
        low=1,
        high=1000,
        advanced=True,
    )
    log_histograms: bool = setting(
        False, "Logarithmic histograms", "Draw histograms on a logarithmic axis, to show the tails."
    )
    method_settings: MethodSettings = group(MethodSettings, read_by("methods"))
    seed: int = seed_setting(
        lambda values: _protects(values) or when_set("folds", "protected")(values)
    )
    pair_settings: PairSettings = field(default_factory=PairSettings)
    protected_metric: str = metric_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_methods(self.methods, self.encoder)

    def compared(self, protected: object) -> tuple[str, ...]:
        """The methods, and after them the user's own if there are `protected` templates."""
        return self.methods if protected is None else (*self.methods, OWN.name)


@dataclass(frozen=True)
class IdentificationSettings(Settings):
    """Which methods search, and how many of the probes are strangers."""

    methods: tuple[str, ...] = setting(
        tuple(name for name in _USUAL_METHODS if name in _SEARCHED),
        "Methods",
        _METHODS_HELP,
        choices=_SEARCHED,
    )
    strangers: float = setting(
        0.25,
        "Strangers",
        "Without a probe set: the share of people who stay out of the gallery, and so should "
        "match nobody. With 0 the search is closed-set.",
        low=0,
        high=0.9,
        applies=lambda values: values["probes"] is None,
        percent=True,
    )
    encoder: EncoderSettings = group(EncoderSettings, read_by("methods"))
    ranks: int = setting(
        20, "Ranks", "The last rank of the CMC curve.", low=1, high=200, advanced=True
    )
    seed: int = seed_setting(lambda values: _protects(values) or values["probes"] is None)

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_methods(self.methods, self.encoder)


def _check_methods(methods: tuple[str, ...], encoder: EncoderSettings) -> None:
    if not methods:
        raise InputError("Choose at least one method.", "methods")
    if encoder.erase and SCORES.keys().isdisjoint(methods):
        *first, last = SCORES
        raise InputError(
            "Erasure is a step of the encoder, which these methods do not use. Add the "
            f"{', '.join(first)} or {last} method, or erase nothing.",
            "methods",
        )


@dataclass(frozen=True)
class InspectionSettings(Settings):
    """How a small set is turned into templates to look at."""

    rows_hold: str = setting(
        "auto",
        "The file holds",
        "Embeddings are encoded first; ready-made positive templates are only negated. Unless "
        "this is set, rows of nothing but whole numbers from 0 to 15 are taken as templates.",
        choices=("auto", "embeddings", "positives"),
    )
    encoder: EncoderSettings = group(
        EncoderSettings,
        lambda values: () if values["rows_hold"] == "positives" else EncoderSettings.declared(),
    )
    shown: int = setting(
        12,
        "Samples to show",
        "The first samples that are drawn. Exports hold all.",
        low=1,
        high=500,
    )
    seed: int = seed_setting()


@dataclass(frozen=True)
class SweepSettings(Settings):
    """The lengths, bin counts and scores that a sweep combines."""

    lengths: tuple[int, ...] = setting(
        (256, 512, 1024, 2048, 4096, 8192),
        "Template lengths",
        "The values of L to try. Without enlargement, L is the number of features instead.",
        low=MIN_LENGTH,
        high=MAX_LENGTH,
        applies=when_enlarged,
    )
    bins: tuple[int, ...] = setting(
        (3, 4, 8),
        "Bins",
        "The values of k to try.",
        low=MIN_BINS,
        high=MAX_BINS,
        why=WHY_THESE_BINS,
    )
    methods: tuple[str, ...] = setting(
        (NEGATIVE.name,), "Methods", "The scores to set against cosine.", choices=tuple(SCORES)
    )
    enlarge: str = enlarge_setting()
    erase: tuple[str, ...] = erase_setting()
    erasure: float = erasure_setting()
    runs: int = runs_setting()
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("lengths", "bins", "methods"):
            if not getattr(self, name):
                raise InputError(f"{self.declared()[name].label} needs at least one value.", name)

    def encoders(self) -> list[EncoderSettings]:
        """The encoder's settings for each combination, the quickest first."""
        lengths = self.lengths[:1] if self.enlarge == "none" else sorted(set(self.lengths))
        return [
            EncoderSettings(self.enlarge, length, bins, self.erase, self.erasure)
            for length in lengths
            for bins in sorted(set(self.bins))
        ]


def require_export_format(path: Path) -> None:
    if path.suffix.lower() not in TEMPLATE_FORMATS:
        raise InputError(
            f"Cannot export as {path.name}: end the name in .npz for templates and scores, or in "
            ".csv for the score matrix."
        )
