"""Passphrases for commands: from the environment or a prompt, and never from an argument."""

import os
import sys
from argparse import ArgumentParser
from getpass import getpass
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.gallery.database import require_gallery
from engine.gallery.gallery import Gallery
from engine.gallery.settings import NO_RECOVERY, require_strong

CURRENT = "ANTIPODE_PASSPHRASE"
NEW = "ANTIPODE_NEW_PASSPHRASE"


def add_gallery_option(parser: ArgumentParser) -> None:
    explanation = f"The gallery file. {CURRENT} replaces the prompt for its passphrase."
    parser.add_argument("--gallery", type=Path, required=True, metavar="G", help=explanation)


def open_gallery(path: Path, progress: Progress) -> Gallery:
    require_gallery(path, progress)
    passphrase = os.environ.get(CURRENT) or _prompt("Passphrase: ", CURRENT)
    return Gallery.open(path, passphrase, progress)


def new_passphrase(variable: str) -> str:
    """The value of the environment variable, or else one that is typed twice."""
    if given := os.environ.get(variable):
        require_strong(given)
        return given
    typed = _prompt(f"{NO_RECOVERY}\nNew passphrase: ", variable)
    require_strong(typed)
    if _prompt("Once more: ", variable) != typed:
        raise InputError("The two passphrases differ. Nothing was changed.")
    return typed


def _prompt(text: str, variable: str) -> str:
    typed = ""
    if sys.stdin is not None and sys.stdin.isatty():
        try:
            typed = getpass(text)
        except EOFError:
            raise KeyboardInterrupt from None
    if not typed:
        raise InputError(f"A passphrase is needed. Type it at a terminal, or set {variable}.")
    return typed
