"""Antipode: with no arguments the window, with a subcommand the same jobs headless."""

import sys


def main() -> int:
    """Import only the side that is asked for, so that each starts quickly."""
    arguments = sys.argv[1:]
    if not arguments:
        from gui.application import run_window

        return run_window()
    from engine.cli.program import run_command

    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
