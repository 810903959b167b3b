"""What users choose about templates. Light enough for the window to import at start-up."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import InputError
from engine.settings import Settings, seed_setting, setting

METHODS = ("cosine", "positive", "negative", "soft")
FEW_PEOPLE = 300  # a fit on fewer people than this is small
CROWD = 30  # so many people hide each other in their mean, and can calibrate a threshold
MOST_FIT_ROWS = 20_000
FEWEST_BINS, MOST_BINS = 3, 16
SHORTEST, LONGEST = 16, 32_768
WHY_THESE_BINS = (
    "With 2 bins a negative template is just the inverted positive one and hides nothing; "
    "with many, it says too little to recognise anyone."
)
EXPORT_FORMATS = {".npz": "Templates and scores as NumPy arrays", ".csv": "Score matrix as CSV"}


def _enlarge_setting() -> str:
    return setting(
        "rotations",
        "Enlargement",
        "How an embedding is spread over the template's positions: by random rotations, by a "
        "network trained on identities, or not at all (for features that are enlarged already).",
        choices=("rotations", "network", "none"),
    )


def _erase_setting() -> tuple[str, ...]:
    return setting(
        (),
        "Erase",
        "Attributes to remove from embeddings before encoding. Only the fitting data needs them.",
        attribute=True,
        unset="Nothing",
    )


def _erasure_setting() -> str:
    return setting(
        "strong",
        "Erasure",
        "Strong erasure hides more of an attribute; linear erasure costs less accuracy.",
        choices=("strong", "linear"),
        advanced=True,
    )


@dataclass(frozen=True)
class EncoderSettings(Settings):
    enlarge: str = _enlarge_setting()
    length: int = setting(
        4096,
        "Template length",
        "The number of positions, L. Without enlargement there is one per feature instead.",
        low=SHORTEST,
        high=LONGEST,
        advanced=True,
    )
    bins: int = setting(
        4,
        "Bins",
        "The number of values, k, that each position can take.",
        low=FEWEST_BINS,
        high=MOST_BINS,
        why=WHY_THESE_BINS,
        advanced=True,
    )
    erase: tuple[str, ...] = _erase_setting()
    erasure: str = _erasure_setting()


@dataclass(frozen=True)
class InspectionSettings(Settings):
    rows_hold: str = setting(
        "auto",
        "Rows hold",
        "Embeddings are encoded first; ready-made positive templates are only negated. Unless "
        "this is set, rows of nothing but whole numbers from 0 to 15 are taken as templates.",
        choices=("auto", "embeddings", "positives"),
    )
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    shown: int = setting(
        12, "Rows to show", "The first rows that are drawn. Exports hold all.", low=1, high=500
    )
    seed: int = seed_setting()


@dataclass(frozen=True)
class SweepSettings(Settings):
    lengths: tuple[int, ...] = setting(
        (256, 512, 1024, 2048, 4096, 8192),
        "Template lengths",
        "The values of L to try. Without enlargement, L is the number of features instead.",
        low=SHORTEST,
        high=LONGEST,
    )
    bins: tuple[int, ...] = setting(
        (3, 4, 8),
        "Bins",
        "The values of k to try.",
        low=FEWEST_BINS,
        high=MOST_BINS,
        why=WHY_THESE_BINS,
    )
    methods: tuple[str, ...] = setting(
        ("negative",), "Methods", "The scores to set against cosine.", choices=METHODS[1:]
    )
    enlarge: str = _enlarge_setting()
    erase: tuple[str, ...] = _erase_setting()
    erasure: str = _erasure_setting()
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("lengths", "bins", "methods"):
            if not getattr(self, name):
                raise InputError(f"{self.declared()[name].label} needs at least one value.", name)

    def encoders(self) -> list[EncoderSettings]:
        """One for each combination, the quickest first."""
        lengths = self.lengths[:1] if self.enlarge == "none" else sorted(set(self.lengths))
        return [
            EncoderSettings(self.enlarge, length, bins, self.erase, self.erasure)
            for length in lengths
            for bins in sorted(set(self.bins))
        ]


def require_export_format(path: Path) -> None:
    if path.suffix.lower() not in EXPORT_FORMATS:
        raise InputError(
            f"Cannot export as {path.name}: end the name in .npz for templates and scores, or in "
            ".csv for the score matrix."
        )
