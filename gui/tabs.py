"""Which pages the window has, and in which order."""

from collections.abc import Mapping, Sequence

from gui.pages.page import Page

TABS: Mapping[str, Sequence[type[Page]]] = {
    "Enrollment": (),
    "Verification": (),
    "Capacity": (),
}
