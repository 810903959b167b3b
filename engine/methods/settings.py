"""What users choose about templates and other protections. Light to import."""

from dataclasses import dataclass

from engine.core.settings import Settings, setting

METHODS = ("cosine", "positive", "negative", "soft")
FEW_PEOPLE = 300  # a fit on fewer people than this is small
CROWD = 30  # so many people hide each other in their mean, and can calibrate a threshold
MAX_FIT_ROWS = 20_000
MIN_BINS, MAX_BINS = 3, 16
MIN_LENGTH, MAX_LENGTH = 16, 32_768
WHY_THESE_BINS = (
    "With 2 bins a negative template is just the inverted positive one and hides nothing; "
    "with many, it says too little to recognise anyone."
)
SCHEME_TITLES = {
    "pe-miu": "PE-MIU",
    "ive": "Variable elimination",
    "noise": "Cosine-sensitive noise",
}
SCHEMES = tuple(SCHEME_TITLES)
SLOW_SCHEMES = ("pe-miu",)
"""A comparison takes microseconds, so these are evaluated on a sample of the impostor pairs."""
SCHEME_CITATIONS = {
    "pe-miu": "Terhörst, Riehl, Damer, Rot, Bortolato, Kirchbuchner, Štruc and Kuijper: PE-MIU: A "
    "Training-Free Privacy-Enhancing Face Recognition Approach Based on Minimum Information Units. "
    "IEEE Access, 2020.",
    "ive": "Terhörst, Damer, Kirchbuchner and Kuijper: Suppressing Gender and Age in Face "
    "Templates Using Incremental Variable Elimination. ICB 2019.",
    "noise": "Terhörst, Damer, Kirchbuchner and Kuijper: Unsupervised privacy-enhancement of face "
    "representations using similarity-sensitive noise transformations. Applied Intelligence, 2019.",
}


def enlarge_setting() -> str:
    return setting(
        "rotations",
        "Enlargement",
        "How an embedding is spread over the template's positions: by random rotations, by a "
        "network trained on identities, or not at all (for features that are enlarged already).",
        choices=("rotations", "network", "none"),
    )


def erase_setting() -> tuple[str, ...]:
    return setting(
        (),
        "Erase",
        "Attributes to remove from embeddings before encoding. Only the fitting data needs them.",
        attribute=True,
        unset="Nothing",
    )


def erasure_setting() -> str:
    return setting(
        "strong",
        "Erasure",
        "Strong erasure hides more of an attribute; linear erasure costs less accuracy.",
        choices=("strong", "linear"),
        advanced=True,
    )


@dataclass(frozen=True)
class EncoderSettings(Settings):
    enlarge: str = enlarge_setting()
    length: int = setting(
        4096,
        "Template length",
        "The number of positions, L. Without enlargement there is one per feature instead.",
        low=MIN_LENGTH,
        high=MAX_LENGTH,
        advanced=True,
    )
    bins: int = setting(
        4,
        "Bins",
        "The number of values, k, that each position can take.",
        low=MIN_BINS,
        high=MAX_BINS,
        why=WHY_THESE_BINS,
        advanced=True,
    )
    erase: tuple[str, ...] = erase_setting()
    erasure: str = erasure_setting()


@dataclass(frozen=True)
class SchemeSettings(Settings):
    block_size: int = setting(
        16,
        "PE-MIU block size",
        "The number of features in each of the blocks that PE-MIU shuffles.",
        low=2,
        high=4096,
        advanced=True,
    )
    eliminate: str | None = setting(
        None,
        "Eliminate for",
        "The attribute whose most telling features variable elimination drops.",
        attribute=True,
        advanced=True,
    )
    eliminated_share: float = setting(
        0.8,
        "Features eliminated",
        "The share of the features that variable elimination drops.",
        low=0.01,
        high=0.99,
        percent=True,
        advanced=True,
    )
    noise_cosine: float = setting(
        0.8,
        "Noise cosine",
        "The cosine between an embedding and the random vector that replaces it.",
        low=0.05,
        high=1.0,
        advanced=True,
    )
