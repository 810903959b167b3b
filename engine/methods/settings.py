"""What users choose about the encoder. Light to import."""

from dataclasses import dataclass

from engine.core.settings import Settings, Values, setting, when_set
from engine.core.wording import listed

FEW_PEOPLE = 300  # a fit on fewer people than this is small
CROWD = 30  # so many people hide each other in their mean, and can calibrate a threshold
MAX_FIT_ROWS = 20_000
MIN_BINS, MAX_BINS = 3, 16
MIN_LENGTH, MAX_LENGTH = 16, 32_768
WHY_THESE_BINS = (
    "With 2 bins a negative template is just the inverted positive one and hides nothing; "
    "with many, it says too little to recognise anyone."
)


def when_enlarged(values: Values) -> bool:
    """For `applies`: without enlargement, the features decide a template's length."""
    return bool(values["enlarge"] != "none")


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


def erasure_setting() -> float:
    return setting(
        1.0,
        "Erasure strength",
        "A larger number hides more of an attribute, and costs more accuracy. 0, or “linear”, "
        "only gives the groups one mean; 1 is also called “strong”.",
        low=0,
        high=4,
        named=(("linear", 0.0), ("strong", 1.0)),
        applies=when_set("erase"),
        advanced=True,
    )


def erasure_title(strength: float | str) -> str:
    """Such as "linear erasure" or "erasure at strength 1.5"."""
    named = EncoderSettings.declared()["erasure"].as_word(strength)
    return f"{named} erasure" if isinstance(named, str) else f"erasure at strength {named:g}"


@dataclass(frozen=True)
class EncoderSettings(Settings):
    """How embeddings become templates of L positions with k bins each."""

    enlarge: str = enlarge_setting()
    length: int = setting(
        4096,
        "Template length",
        "The number of positions, L. Without enlargement there is one per feature instead.",
        low=MIN_LENGTH,
        high=MAX_LENGTH,
        applies=when_enlarged,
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
    erasure: float = erasure_setting()

    @property
    def learns(self) -> bool:
        """Whether the encoder needs people to fit on. Rotations alone can take bins from theory."""
        return self.enlarge != "rotations" or bool(self.erase)


def erased_title(encoder: EncoderSettings, how: str = "") -> str:
    """What the encoder erases, to follow "erasing": "gender and age (strength 1)"."""
    return f"{listed(encoder.erase)}{how} (strength {encoder.erasure:g})"
