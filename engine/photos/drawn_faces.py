"""Drawn faces of nobody, on which a recogniser is tried before it sees a photo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from engine.arrays import Bytes
from engine.photos.alignment import SIDE, TEMPLATE

_ZOOM = 2  # drawn large and reduced, for soft edges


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
