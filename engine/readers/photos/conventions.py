"""Finding out how a recogniser takes its pixels.

A network was trained to know a face through noise, blur and bad light, and does that best on the
input that it was trained on. So each convention is tried on some faces, which need no labels.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

from engine.core.arrays import Bytes, Doubles, Floats
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.core.workers import run_all
from engine.data.photo_settings import AUTO, CONVENTIONS
from engine.readers.photos.recogniser import Recogniser, mean_cosine
from resources.default_models import SFACE

_PACK_RECOGNISERS = ("w600k_r50.onnx", "w600k_mbf.onnx", "glintr100.onnx")  # InsightFace's
# A spread is 1 − the mean cosine of the drawn faces. For a MobileFaceNet it is about 0.3 with
# its own scaling, and about 0.01 or less with pixels 127 times too large or too small.
_CLEARLY_APART = 0.05
_MUCH_BETTER = 4
_ALL_ALIKE = 0.002
_ROUNDS = (2, 4, 8, 16, 32)  # faces tried so far
MAX_FACES = _ROUNDS[-1]
_LEAST_DEVIATION = 0.1  # of a lead from face to face; a few faces may agree by chance
_BEATEN = 3.5  # standard errors
_LEAST_LEAD = 0.08
# Too narrow a range of pixels costs a network little (0.3), and too wide a one much (0.9 to 1.9).
# So a model that really wants a narrower one shows it by far more than this.
_HANDICAP = 0.3
_SAME = 0.998  # a cosine
Scores = dict[str, list[float]]  # of each convention, on each face


def presumed_convention(recogniser: Recogniser, asked: str) -> str:
    """The key in `CONVENTIONS` that was asked for, or that is likeliest before any face is seen.

    Refuses one under which all faces look alike.
    """
    if asked == AUTO and (known := known_convention(recogniser)):
        return known
    centred = "adaface" if _looks_like_adaface(recogniser) else "arcface"
    if asked != AUTO and _tells_apart(recogniser, asked):
        return asked
    order = (centred, "sface", *CONVENTIONS)
    likeliest = next(filter(partial(_tells_apart, recogniser), order), None)
    if likeliest is None:
        raise InputError(
            f"{recogniser.name} makes all faces look alike under every input convention. Check "
            "that it is a face recogniser, and that its export works.",
            "recognizer",
        )
    if asked == AUTO:
        return likeliest
    raise InputError(
        f"With the {CONVENTIONS[asked].title} input convention, {recogniser.name} makes all faces "
        f"look alike (mean cosine {1 - recogniser.spread(CONVENTIONS[asked]):.3f} between "
        f"different test faces). Choose the convention {likeliest}, or {AUTO}.",
        "convention",
    )


def known_convention(recogniser: Recogniser) -> str | None:
    """The convention of OpenCV's SFace and of InsightFace's packs, which need no trial."""
    if recogniser.digest == SFACE.sha256:
        return "sface"
    from_pack = recogniser.name in _PACK_RECOGNISERS
    return "arcface" if from_pack and _tells_apart(recogniser, "arcface") else None


def try_conventions(
    recogniser: Recogniser, presumed: str, faces: Sequence[Bytes], progress: Progress
) -> str:
    """The convention under which the recogniser is steadiest on these aligned faces.

    Candidates drop out as soon as they are clearly behind, so most see only a few faces.

    Raises:
        InputError: The evidence is unclear. The message asks which of the best is right.
    """
    scores: dict[str, list[float]] = {key: [] for key in _candidates(recogniser, presumed, faces)}
    tried = 0
    *shares, last = progress.split(*[1] * len(_ROUNDS), 1)
    for count, share in zip(_ROUNDS, shares, strict=True):
        if len(scores) > 1:
            found = _score(recogniser, presumed, [*scores], faces[tried:count], share)
            scores, tried = {key: [*scores[key], *found[key]] for key in scores}, count
            leads = _leads(max(scores, key=lambda key: sum(scores[key])), scores)
            beaten = [key for key in leads if _is_clear(leads[key])]
            scores = {key: scores[key] for key in scores if key not in beaten}
    if len(scores) == 1:
        return next(iter(scores))
    if presumed in scores and _holds(recogniser, presumed, scores, last):
        return presumed
    close = sorted(scores, key=lambda key: -sum(scores[key]))[:3]
    raise InputError(
        f"How does {recogniser.name} take its pixels? {counted(len(faces), 'face')} did not "
        f"settle it: {' or '.join(f'{CONVENTIONS[key].meaning} ({key})' for key in close)}. "
        "Look it up where the model came from, and say which in the photo settings or with "
        "--convention. Or start with a folder of more people.",
        "convention",
    )


def _candidates(recogniser: Recogniser, presumed: str, faces: Sequence[Bytes]) -> list[str]:
    """The conventions worth a trial, without those that only repeat an earlier one's embeddings.

    Grey faces are the same in either order of channels, and some models undo any scaling.
    """
    widest = max(map(recogniser.spread, CONVENTIONS.values()))
    colourful = max(faces, key=lambda face: np.abs(face[..., 0] - face[..., 2].astype(int)).sum())
    kept: dict[str, Floats] = {}
    for key in dict.fromkeys([presumed, *CONVENTIONS]):
        if key == presumed or _MUCH_BETTER * recogniser.spread(CONVENTIONS[key]) > widest:
            embedding = recogniser.embed([colourful], CONVENTIONS[key])
            if all(mean_cosine(np.vstack([embedding, one])) < _SAME for one in kept.values()):
                kept[key] = embedding
    return [*kept]


def _holds(recogniser: Recogniser, presumed: str, scores: Scores, progress: Progress) -> bool:
    """Whether to keep the likeliest convention although no rival is clearly beaten.

    The faces must lean its way, or else be about even while the drawn ones clearly do.
    """
    leads = _leads(presumed, scores)
    open_rivals = [key for key in leads if _sureness(leads[key]) < 1]
    if any(leads[key].mean() < -_LEAST_LEAD / 2 for key in open_rivals):
        return False
    if not open_rivals:
        return True
    drawn = _score(
        recogniser, presumed, [presumed, *open_rivals], recogniser.drawn_faces(), progress
    )
    return all(_sureness(lead) >= 2 for lead in _leads(presumed, drawn).values())


def _score(
    recogniser: Recogniser,
    presumed: str,
    keys: list[str],
    faces: Sequence[Bytes],
    progress: Progress,
) -> Scores:
    def score(trial: tuple[str, Bytes]) -> float:
        narrower = np.mean(CONVENTIONS[trial[0]].scale) > np.mean(CONVENTIONS[presumed].scale)
        return _steadiness(recogniser, *trial) - _HANDICAP * bool(narrower)

    trials = [(key, face) for face in faces for key in keys]
    found = run_all(score, trials, progress)
    return {key: found[place :: len(keys)] for place, key in enumerate(keys)}


def _leads(first: str, scores: Scores) -> dict[str, Doubles]:
    """By how much one convention is ahead of each of the others, face by face."""
    return {key: np.subtract(scores[first], scores[key]) for key in scores if key != first}


def _is_clear(leads: Doubles) -> bool:
    return bool(leads.mean() >= _LEAST_LEAD and _sureness(leads) >= _BEATEN)


def _sureness(leads: Doubles) -> float:
    """The mean lead in standard errors."""
    return float(leads.mean() * np.sqrt(len(leads)) / max(float(leads.std()), _LEAST_DEVIATION))


def _steadiness(recogniser: Recogniser, key: str, face: Bytes) -> float:
    """How near a face stays to its spoilt copies and how far from a stranger, in log distances.

    The face upside down is the stranger, since the other photos may all show the same person. It
    counts double, or a scaling that shrinks every distance would cost nothing.
    """
    views = [face, face[::-1], *_spoilt(face)]
    cosines = recogniser.likeness(views, CONVENTIONS[key])
    stranger, *copies = np.log(np.maximum(1 - cosines, 1e-6))
    return float(2 * stranger - np.mean(copies))


def _spoilt(face: Bytes) -> list[Bytes]:
    """Copies with noise, blur, too little and too much light. None favours a colour."""
    height, width = face.shape[:2]
    noise = np.random.default_rng(0).normal(0, 20, (2, height, width, 1))
    mirrored = face[:, ::-1]
    blurred = np.asarray(Image.fromarray(face).filter(ImageFilter.GaussianBlur(height / 56)))
    copies = (face + noise[0], face + noise[1], blurred, 0.5 * mirrored, 128 + 0.5 * mirrored)
    return [np.clip(copy, 0, 255).astype(np.uint8) for copy in copies]


def _tells_apart(recogniser: Recogniser, key: str) -> bool:
    spread = recogniser.spread(CONVENTIONS[key])
    if spread >= _CLEARLY_APART:
        return True
    widest = max(map(recogniser.spread, CONVENTIONS.values()))
    return widest >= _ALL_ALIKE and _MUCH_BETTER * spread > widest


def _looks_like_adaface(recogniser: Recogniser) -> bool:
    """AdaFace's network returns the norm beside the embedding. Its CVLface editions take RGB."""
    name = recogniser.name.lower()
    return "cvlface" not in name and (recogniser.gives_norm or "adaface" in name)
