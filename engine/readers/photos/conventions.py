"""Which input convention a recogniser has, found from the model and from drawn faces of nobody.

The photos have no say, so one probe and a whole folder are always treated alike.
"""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from engine.core.arrays import Bytes, Floats
from engine.core.errors import InputError
from engine.data.photo_settings import AUTO, CONVENTIONS
from engine.readers.photos.alignment import SIDE, TEMPLATE
from engine.readers.photos.recogniser import Recogniser

_ZOOM = 2  # drawn large and reduced, for soft edges
_DRAWN_FACES = 6
# A spread is 1 − the mean cosine of the drawn faces. For a MobileFaceNet it is about 0.3 with
# its own scaling, and about 0.01 or less with pixels 127 times too large or too small.
_CLEARLY_APART = 0.05
_MUCH_BETTER = 4
_ALL_ALIKE = 0.002


def drawn_face(number: int) -> Bytes:
    """An aligned crop. Each number gives other colours and proportions, the same every time."""
    vary = np.random.default_rng(number).uniform
    skin = np.array([235, 180, 150]) * vary(0.5, 1.05)
    hair = np.array([120, 90, 60]) * vary(0.1, 1.5)
    picture = Image.new("RGB", (_ZOOM * SIDE,) * 2, tuple(int(one) for one in vary(40, 220, 3)))
    pen = ImageDraw.Draw(picture)

    def oval(x: float, y: float, across: float, down: float, colour: np.ndarray) -> None:
        corners = [_ZOOM * edge for edge in (x - across, y - down, x + across, y + down)]
        pen.ellipse(corners, tuple(int(one) for one in colour))

    width, eye, lid, brow = vary(34, 46), vary(6, 10), vary(2, 4.5), vary(6, 13)
    brow_size, nostril = (vary(7, 13), vary(1, 3.5)), vary(3.5, 7)
    oval(56, 45, width + 7, 58, hair)
    oval(56, vary(58, 66), width, vary(46, 56), skin)
    for x, y in TEMPLATE[:2]:
        oval(x, y - 1, eye + 3, lid + 4, 0.8 * skin)
        oval(x, y, eye, lid, np.full(3, 215))
        oval(x, y, 3.2, lid, 0.4 * hair)
        oval(x, y - brow, *brow_size, 0.6 * hair)
    x, y = TEMPLATE[2]
    oval(x, y + 1, nostril + 4, 5, 0.8 * skin)
    oval(x, y - 9, nostril - 1, 13, np.minimum(1.08 * skin, 255))
    for side in (-1, 1):
        oval(x + side * nostril, y + 3, 2.5, 1.5, 0.35 * skin)
    x, y = TEMPLATE[3:].mean(axis=0)
    lips = vary(11, 19)
    oval(x, y, lips, vary(2.5, 7), skin * (0.8, 0.55, 0.6))
    oval(x, y, lips, vary(0.5, 2), 0.25 * skin)
    return np.asarray(picture.filter(ImageFilter.BoxBlur(_ZOOM)).reduce(_ZOOM))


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
