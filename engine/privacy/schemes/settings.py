"""The names and settings of the schemes. Light enough for the window to import at start-up."""

from dataclasses import dataclass

from engine.settings import Settings, setting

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
