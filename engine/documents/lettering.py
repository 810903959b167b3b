"""Text in figures: a font for every script, and names wrapped or placed so that they fit."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.textpath import text_to_path

from engine.core.wording import without_controls
from engine.documents.charts import Numbers

LINE_HEIGHT = 1.25  # in units of the font's size
_FAMILY = "DejaVu Sans"  # comes with matplotlib
_MAX_LENGTH = 250
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_DISTANCES = (0.6, 1.4, 2.4, 3.6, 5, 7, 9)  # from a point to its text, in units of its height


def font_for(text: str, size: float) -> FontProperties:
    """The figures' font, followed by installed ones for the characters that it lacks."""
    others = filter(None, map(_family_with, sorted(set(without_controls(text)))))
    return FontProperties(family=list(dict.fromkeys([_FAMILY, *others])), size=size)


def unprintable(text: str) -> str:
    """The characters that no installed font can draw."""
    return "".join(one for one in dict.fromkeys(without_controls(text)) if not _family_with(one))


@cache
def _family_with(character: str) -> str | None:
    if character.isascii():
        return _FAMILY
    return next((name for name, path in _fonts() if _has(path, character)), None)


def _has(path: str, character: str) -> bool:
    with suppress(OSError, RuntimeError):  # a font that is damaged, or was removed
        return bool(get_font(path).get_char_index(ord(character)))
    return False


def _fonts() -> Iterator[tuple[str, str]]:
    """Families with their files: ours, and then the others, sans-serif ones first."""
    yield _FAMILY, findfont(FontProperties(family=[_FAMILY]))
    yield from _installed_fonts()


@cache
def _installed_fonts() -> list[tuple[str, str]]:
    # matplotlib lists the fonts once, and so misses those that were installed since.
    for path in set(findSystemFonts()) - {one.fname for one in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(path)
    regular = {
        one.name: one.fname
        for one in fontManager.ttflist
        if one.style == "normal" and one.weight == 400 and not one.name.startswith("Last Resort")
    }
    return sorted(
        regular.items(),
        key=lambda font: (not _is_true_type(font[1]), "Sans" not in font[0], font[0]),
    )


def _is_true_type(path: str) -> bool:
    """Whether a PDF can embed the font as TrueType, which one with PostScript outlines is not."""
    with suppress(OSError, RuntimeError):
        table = get_font(path).get_sfnt_table("maxp")
        return table is not None and table["version"][0] == 1
    return False


def shortened(text: str, limit: int) -> str:
    """The text on one line, cut in the middle, since file names often differ only at their ends."""
    text = " ".join(without_controls(text).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"


@lru_cache(4096)
def text_width(text: str, size: float) -> float:
    """The width of the longest line, in points."""
    font = font_for(text, size)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, font, False)[0] for line in text.split("\n") if line), default=0.0)


def text_height(text: str, size: float) -> float:
    """The height of all lines, in points."""
    return LINE_HEIGHT * size * len(text.splitlines())


def wrapped(text: str, size: float, width: float, most: int = 3) -> str:
    """The text in lines of at most `width` points, shortened if it needs more than `most`."""
    text = lines = shortened(text, _MAX_LENGTH)
    count = len(text)
    while count > 4 and (found := text_width(lines, size)) > width:
        count = max(4, min(count - 1, int(count * width / found) + 1))
        lines = textwrap.fill(text, count)
        if lines.count("\n") >= most:
            short = shortened(text, most * count)
            lines = "\n".join(short[at : at + count] for at in range(0, len(short), count))
    return lines


def clear_offsets(
    points: Numbers, sizes: Numbers, frame: Numbers, marks: Numbers, lines: Numbers
) -> Numbers:
    """Where to write a text for each point, so that it covers as little as possible.

    Args:
        points: The places of the points, of shape (n, 2), from the frame's lower left corner.
        sizes: The width and height of each text, of shape (n, 2).
        frame: The width and height of the plot.
        marks: The places of all markers, which no text should cover, of shape (m, 2).
        lines: Places along lines, which a text covers only if it must, of shape (k, 2).

    Returns:
        The offset from each point to the centre of its text, of shape (n, 2).
    """
    centres = points.copy()
    # The most crowded points choose first.
    crowding = (np.abs(points[:, None] - marks) < 2 * sizes[:, None]).all(axis=2).sum(axis=1)
    order = np.argsort(-crowding, kind="stable")
    for done, index in enumerate(order):
        half, height = sizes[index] / 2, sizes[index, 1]
        rings = [
            _DIRECTIONS * (half + height * one / np.hypot(*_DIRECTIONS.T)[:, None])
            for one in _DISTANCES
        ]
        spots = points[index] + np.concatenate(rings)
        placed = order[:done]
        cost = (
            1000.0 * ((spots < half) | (spots + half > frame)).any(axis=1)
            + 1000 * _within(spots, centres[placed], half + sizes[placed] / 2 + 1)
            + 200 * _within(spots, marks, half + 0.4 * height)
            + 12 * _within(spots, lines, half).clip(max=1)
            + np.arange(len(spots))
        )
        centres[index] = spots[cost.argmin()]
    return np.asarray(centres - points)


def _within(spots: Numbers, others: Numbers, reach: Numbers) -> Numbers:
    """For each spot, how many of the others are within reach both across and up."""
    return np.asarray((np.abs(spots[:, None] - others) < reach).all(axis=2).sum(axis=1))
