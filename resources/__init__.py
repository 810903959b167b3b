"""Files that ship with the program. They lie at the same place in a checkout, wheel or bundle."""

from pathlib import Path

RESOURCES = Path(__file__).resolve().parent
MANUAL = RESOURCES.parent / "docs"
