"""What users choose about an evaluation. Light enough for the window to import at start-up."""

from dataclasses import dataclass, field

from engine.datasets.bands import band_width_setting
from engine.errors import InputError
from engine.privacy.schemes.settings import SCHEME_TITLES, SCHEMES, SchemeSettings
from engine.settings import Settings, seed_setting, setting
from engine.templates.settings import METHODS, EncoderSettings

METHOD_TITLES = {method: method.title() for method in METHODS} | SCHEME_TITLES
ENCODED_METHODS = frozenset(METHODS) - {"cosine"}
FITTED_METHODS = ENCODED_METHODS | {"ive"}
_METHODS_HELP = "The ways of scoring that are compared, all on the same samples."


@dataclass(frozen=True)
class EvaluationSettings(Settings):
    methods: tuple[str, ...] = setting(
        METHODS, "Methods", _METHODS_HELP, choices=(*METHODS, *SCHEMES)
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
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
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
    schemes: SchemeSettings = field(default_factory=SchemeSettings)
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_methods(self.methods, self.encoder)


@dataclass(frozen=True)
class IdentificationSettings(Settings):
    methods: tuple[str, ...] = setting(METHODS, "Methods", _METHODS_HELP, choices=METHODS)
    strangers: float = setting(
        0.25,
        "Strangers",
        "Without a probe set: the share of people who stay out of the gallery, and so should "
        "match nobody. With 0 the search is closed-set.",
        low=0,
        high=0.9,
        percent=True,
    )
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    ranks: int = setting(
        20, "Ranks", "The last rank of the CMC curve.", low=1, high=200, advanced=True
    )
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_methods(self.methods, self.encoder)


def _check_methods(methods: tuple[str, ...], encoder: EncoderSettings) -> None:
    if not methods:
        raise InputError("Choose at least one method.", "methods")
    if encoder.erase and ENCODED_METHODS.isdisjoint(methods):
        raise InputError(
            "Erasure is a step of the encoder, which these methods do not use. Add the positive, "
            "negative or soft method, or erase nothing.",
            "methods",
        )
