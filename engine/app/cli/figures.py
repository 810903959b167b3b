"""The options by which any command saves its plots for print."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.app.cli.options import add_settings, read_settings
from engine.core.errors import InputError
from engine.core.files import require_creatable
from engine.core.progress import Progress
from engine.documents.document import Document
from engine.documents.figure_settings import FigureFileSettings


def add_figure_options(parser: ArgumentParser) -> None:
    """Add `--figures`, and the options for the figures' format and size."""
    group = parser.add_argument_group("figures")
    group.add_argument(
        "--figures", type=Path, metavar="FOLDER", help="Also save each plot there, for print."
    )
    add_settings(group, FigureFileSettings)


def check_figure_options(arguments: Namespace) -> None:
    """Refuse before the work is done what could not be saved afterwards."""
    kind, folder = read_settings(arguments, FigureFileSettings).figure_format, arguments.figures
    if folder is None:
        if name := next((one for one in FigureFileSettings.declared() if one in arguments), None):
            raise InputError(f"--{name.replace('_', '-')} needs --figures FOLDER.", name)
    elif not folder.is_dir():
        if folder.exists():
            raise InputError(f"{folder} is a file. Give --figures the name of a folder.", "figures")
        require_creatable(folder)
    else:
        require_creatable(folder / f"00-figure.{kind}")
        if not arguments.overwrite and any(folder.glob(f"[0-9][0-9]*-*.{kind}")):
            raise InputError(
                f"{folder} holds figures. Choose another, or add --overwrite to replace them.",
                "figures",
            )


def write_figures(document: Document, arguments: Namespace, progress: Progress) -> list[Path]:
    """Save the document's plots as the options say, and return their paths."""
    from engine.documents.chart_export import save_figures  # late: it brings matplotlib

    settings = read_settings(arguments, FigureFileSettings)
    return save_figures(document, arguments.figures, settings, progress)
