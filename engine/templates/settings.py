"""What users choose about an encoder. Light enough for the window to import at start-up."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import InputError
from engine.settings import Settings, seed_setting, setting

METHODS = ("cosine", "positive", "negative", "soft")
FEW_PEOPLE = 300  # a fit on fewer people than this is small
MOST_FIT_ROWS = 20_000
FEWEST_BINS, MOST_BINS = 3, 16
SHORTEST, LONGEST = 16, 32_768
WHY_THESE_BINS = (
    "With 2 bins a negative template is just the inverted positive one and hides nothing; "
    "with many, it says too little to recognise anyone."
)
EXPORT_FORMATS = {".npz": "Templates and scores as NumPy arrays", ".csv": "Score matrix as CSV"}


@dataclass(frozen=True)
class EncoderSettings(Settings):
    enlarge: str = setting(
        "rotations",
        "Enlargement",
        "How an embedding is spread over the template's positions: by random rotations, by a "
        "network trained on identities, or not at all (for features that are enlarged already).",
        choices=("rotations", "network", "none"),
    )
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
    erase: tuple[str, ...] = setting(
        (),
        "Erase",
        "Attributes to remove from embeddings before encoding. Only the fitting data needs them.",
        attribute=True,
        unset="Nothing",
    )
    erasure: str = setting(
        "strong",
        "Erasure",
        "Strong erasure hides more of an attribute; linear erasure costs less accuracy.",
        choices=("strong", "linear"),
        advanced=True,
    )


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
        24, "Rows to show", "The first rows that are drawn. Exports hold all.", low=1, high=500
    )
    seed: int = seed_setting()


def require_export_format(path: Path) -> None:
    if path.suffix.lower() not in EXPORT_FORMATS:
        raise InputError(
            f"Cannot export as {path.name}: end the name in .npz for templates and scores, or in "
            ".csv for the score matrix."
        )
