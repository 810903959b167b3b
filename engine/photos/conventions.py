"""Which input convention a recogniser has, found from the model alone.

The photos have no say, so one probe and a whole folder are always treated alike.
"""

from functools import cache

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.photos.drawn_faces import drawn_face
from engine.photos.recogniser import Recogniser
from engine.photos.settings import AUTO, CONVENTIONS

_DRAWN_FACES = 6
# A spread is 1 − the mean cosine of the drawn faces. For a MobileFaceNet it is about 0.3 with
# its own scaling, and about 0.01 or less with pixels 127 times too large or too small.
_CLEARLY_APART = 0.05
_MUCH_BETTER = 4
_ALL_ALIKE = 0.002


def settle_convention(recogniser: Recogniser, asked: str) -> str:
    """The key in `CONVENTIONS` to use. Refuses one under which all faces look alike."""
    spread = cache(lambda key: _spread(recogniser, key))
    centred = "adaface" if _looks_like_adaface(recogniser) else "arcface"
    first = centred if asked == AUTO else asked
    if spread(first) >= _CLEARLY_APART:
        return first
    other = centred if first == "sface" else "sface"
    if max(spread(first), spread(other)) < _ALL_ALIKE:
        raise InputError(
            f"{recogniser.name} makes all faces look alike under every input convention. Check "
            "that it is a face recogniser, and that its export works.",
            "recognizer",
        )
    if spread(other) < _MUCH_BETTER * spread(first):
        return first
    if asked == AUTO:
        return other
    raise InputError(
        f"With the {CONVENTIONS[asked].title} input convention, {recogniser.name} makes all faces "
        f"look alike (mean cosine {1 - spread(asked):.3f} between different test faces). "
        f"Choose the convention {other}, or {AUTO}.",
        "convention",
    )


def _looks_like_adaface(recogniser: Recogniser) -> bool:
    """Swapped channels harm too little to be seen in a few faces, so this goes by other signs.

    AdaFace's network returns the norm beside the embedding. Its CVLface editions take RGB.
    """
    name = recogniser.name.lower()
    return "cvlface" not in name and (recogniser.gives_norm or "adaface" in name)


def _spread(recogniser: Recogniser, convention: str) -> float:
    faces = [drawn_face(number) for number in range(_DRAWN_FACES)]
    return 1 - mean_cosine(recogniser.embed(faces, CONVENTIONS[convention]))


def mean_cosine(embeddings: Floats) -> float:
    """Over all pairs of two or more rows; 1 if a row is zero or not finite."""
    count = len(embeddings)
    with np.errstate(all="ignore"):
        total = (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).sum(axis=0)
    return float(np.nan_to_num((total @ total - count) / (count * (count - 1)), nan=1))
