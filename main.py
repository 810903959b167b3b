"""Antipode: with no arguments the window, with a subcommand the same jobs headless."""

import os
import sys
import warnings
from multiprocessing import freeze_support
from pathlib import Path

from engine.app.cli.program import COMMANDS, run_command
from engine.core.caches import use_user_cache
from engine.core.memory import spare_address_space
from engine.core.streams import use_utf8_streams
from engine.core.workers import pin_numeric_threads


def main() -> int:
    """Qt is imported only for the window, so that commands start quickly and need no display."""
    freeze_support()  # in the standalone program, multiprocessing starts its children here
    use_utf8_streams()
    pin_numeric_threads()
    use_user_cache()
    spare_address_space()
    # Pillow warns of large photos and odd metadata; what matters becomes a reason for skipping.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    arguments = sys.argv[1:]
    if arguments[:1] == ["--self-test"]:
        from gui.shell.self_test import run_self_test

        run_self_test(arguments[1:])
    if arguments == ["--serve-reader"]:  # the standalone program has no other interpreter to start
        from engine.readers.formats.isolation import serve

        serve()
        return 0
    # Unlike Path.exists, this does not raise for a word that is too long to be a name.
    if all(word not in COMMANDS and os.path.exists(word) for word in arguments):  # noqa: PTH110
        from gui.shell.application import run_window

        run_window([Path(word).absolute() for word in arguments])
    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
