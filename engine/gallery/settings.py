"""What users choose when they enroll, calibrate, verify and search. Light to import."""

import unicodedata
from dataclasses import dataclass, field

from engine.core.errors import InputError
from engine.core.settings import Settings, setting
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import EncoderSettings
from engine.methods.template_scores import NEGATIVE

MAIN_SCORE = NEGATIVE.name
"""The default score, by which labels are checked and a gallery's one threshold is stated."""
NAME_BYTES = 256
STRAY_ROW = "does not show its person"
OLD_COPIES = "Copies and backups of the file still open with the old passphrase."
NO_RECOVERY = "A forgotten passphrase cannot be recovered, and the gallery is lost with it."
ESTIMATE = (
    "Take the threshold that the enrolled people suggest, though they are too few to confirm it. "
    "It follows each enrollment, until there are enough."
)
EXPORT_FORMATS = {".npz": "NumPy archive", ".csv": "CSV"}
WHAT_AN_EXPORT_REVEALS = (
    "An export is not encrypted. It names everyone, and its templates are biometric data. Two "
    "templates of one person can be linked, attributes such as gender can be learnt from them, "
    "and whoever also has the gallery's encoder can recover embeddings that pass as the people."
)
MIN_CHARACTERS = 8
_MIN_DIFFERENT = 4
_FIRST_GUESSES = ("01234567890", "abcdefghijklmnopqrstuvwxyz", "qwertyuiop", "password123")


def _rows() -> tuple[str, ...]:
    explanation = (
        "Use only these photos or samples, by their place in the data, such as 3 or 10-20."
    )
    return setting((), "Which samples", explanation, unset="All")


def _method() -> str:
    explanation = (
        "How a probe is scored against the stored templates. The soft score keeps the probe's "
        "real values and makes fewer errors. The decoded score rebuilds the enrolled embedding in "
        "memory, and makes the fewest. Each has a threshold of its own."
    )
    return setting(MAIN_SCORE, "Score", explanation, choices=tuple(GALLERY_SCORES))


@dataclass(frozen=True)
class CalibrationSettings(Settings):
    """The target of a calibration, and how far its labels are believed."""

    fmr: float = setting(
        0.001,
        "Target FMR",
        "The share of impostors that the threshold may accept.",
        low=1e-7,
        high=0.5,
        percent=True,
    )
    distinct_rows: bool = setting(
        False,
        "Unlabelled faces are all different",
        "Count samples without an identity as different people. If two of them do show one person, "
        "the threshold comes out too high and genuine probes fail.",
    )
    trust_labels: bool = setting(
        False,
        "Trust the labels",
        "Keep samples that do not seem to show their person, and faces that seem enrolled under "
        "another name, as a twin's would.",
    )


@dataclass(frozen=True)
class EnrollSettings(Settings):
    """Whom to enroll, and how a new gallery is fitted and calibrated."""

    rows: tuple[str, ...] = _rows()
    name: str | None = setting(
        None, "Name", "Enroll the samples as one person of this name.", unset="From the data"
    )
    replace: bool = setting(False, "Replace", "Overwrite people who are enrolled already.")
    only_new: bool = setting(False, "Only new", "Pass over people who are enrolled already.")
    calibration: CalibrationSettings = field(default_factory=CalibrationSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)


@dataclass(frozen=True)
class VerifySettings(Settings):
    """Which probes claim whom, and how they are judged."""

    rows: tuple[str, ...] = _rows()
    claim: str | None = setting(
        None,
        "Claimed identity",
        "Whom every probe claims to be. Otherwise each claims its own identity.",
        unset="Each probe's own",
    )
    method: str = _method()
    threshold: float | None = setting(
        None,
        "Threshold",
        "Accept scores at or above this, in place of the gallery's threshold.",
        unset="The gallery's",
    )


@dataclass(frozen=True)
class IdentifySettings(Settings):
    """Which probes search, and how many candidates each gets."""

    rows: tuple[str, ...] = _rows()
    top: int = setting(5, "Candidates", "How many to list for each probe.", low=1, high=1000)
    method: str = _method()


@dataclass(frozen=True)
class ThresholdSettings(Settings):
    """A typed threshold, and the score that it is for."""

    method: str = _method()
    threshold: float | None = setting(
        None, "Threshold", "Store this threshold in place of a calibrated one.", unset=""
    )


def require_strong(passphrase: str) -> None:
    """Refuse a new passphrase that is among the first that anyone would try."""
    typed = unicodedata.normalize("NFC", passphrase).strip()
    if len(typed) < MIN_CHARACTERS:
        flaw = f"has fewer than {MIN_CHARACTERS} characters"
    elif len(set(typed)) < _MIN_DIFFERENT or any(typed.lower() in one for one in _FIRST_GUESSES):
        flaw = "is too easy to guess"
    else:
        return
    raise InputError(f"The new passphrase {flaw}. Use several unrelated words.", "passphrase")
