"""The size and type of a figure for print."""

from dataclasses import dataclass

from engine.core.settings import Settings, setting

COLUMN_WIDTHS = {"single": 88.0, "double": 180.0}  # millimetres
FIGURE_FORMATS = {".pdf": "PDF", ".svg": "SVG", ".png": "PNG"}


@dataclass(frozen=True)
class FigureSettings(Settings):
    """How large a figure and its text are printed."""

    figure_size: str | None = setting(
        None,
        "Size",
        "One column of a journal (88 mm) or two (180 mm). Unless set, wide plots take two.",
        choices=tuple(COLUMN_WIDTHS),
    )
    figure_width: float | None = setting(
        None, "Width", "A width of your own, in millimetres.", low=30, high=500, why="It is in mm."
    )
    figure_height: float | None = setting(
        None,
        "Height",
        "In millimetres. Unless set, it suits the plot and its legend.",
        low=20,
        high=500,
        why="It is in mm.",
        unset="To suit the plot",
    )
    font_size: float = setting(8.0, "Font size", "Of a figure's text, in points.", low=4, high=36)

    def width(self, wide: bool) -> float:
        """The width in millimetres of a plot that is `wide`, or is not."""
        size = self.figure_size or ("double" if wide else "single")
        return self.figure_width or COLUMN_WIDTHS[size]


@dataclass(frozen=True)
class FigureFileSettings(FigureSettings):
    """The same for all the figures of a result, with the format of their files."""

    figure_format: str = setting(
        "pdf", "Format", "Of the files.", choices=tuple(one[1:] for one in FIGURE_FORMATS)
    )
