"""Colours on light or dark: Okabe and Ito's colour-blind-safe set, and four more for overlays."""

from dataclasses import dataclass

BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, OLIVE, GREY = range(8)
_MEANINGS = {
    "genuine": BLUE,  # also mated pairs and FNMR
    "impostor": VERMILION,  # also non-mated pairs and FMR
    "inter": BLUE,  # θ
    "intra": ORANGE,  # φ
    "reference": GREY,  # chance, ceilings, real sets
    # Methods now give their hue by number, but saved studies hold these names.
    "cosine": GREY,
    "positive": ORANGE,
    "negative": GREEN,
    "soft": PURPLE,
}


def is_colour(meaning: str | int) -> bool:
    """Whether a theme can draw in it."""
    return isinstance(meaning, int) or meaning in (*_MEANINGS, "ink")


@dataclass(frozen=True)
class Theme:
    """The colours of the window and of charts, for a light or a dark background."""

    dark: bool
    window: str
    paper: str
    ink: str
    faint_ink: str
    line: str
    accent: str
    good: str
    bad: str
    warning_paper: str
    hues: tuple[str, ...]

    def colour(self, meaning: str | int) -> str:
        """The code of a name above, of "ink" (thresholds, probes) or of a hue or series number."""
        if isinstance(meaning, int):
            return self.hues[meaning % len(self.hues)]
        return self.ink if meaning == "ink" else self.hues[_MEANINGS[meaning]]


LIGHT = Theme(
    dark=False,
    window="#f3f4f6",
    paper="#ffffff",
    ink="#1c2128",
    faint_ink="#59626d",
    line="#d5d9df",
    accent="#0069a5",
    good="#00704f",
    bad="#b3400a",
    warning_paper="#fdf2dc",
    hues=(
        "#0072b2",
        "#e69f00",
        "#009e73",
        "#cc79a7",
        "#56b4e9",
        "#d55e00",
        "#999933",
        "#6b7280",
        "#332288",
        "#882255",
        "#44aa99",
        "#663300",
    ),
)
DARK = Theme(
    dark=True,
    window="#1e2126",
    paper="#282c33",
    ink="#e6e9ed",
    faint_ink="#a3abb6",
    line="#434a54",
    accent="#1f7ab8",
    good="#45cfa2",
    bad="#ff9a66",
    warning_paper="#453a22",
    hues=(
        "#409fdd",
        "#e69f00",
        "#1fba8c",
        "#d98cb8",
        "#a1d6f5",
        "#f07a2b",
        "#f0e442",
        "#a3abb6",
        "#a99bf5",
        "#ee6f8f",
        "#7fdccb",
        "#c9a27a",
    ),
)
