"""Which pages the window has, and in which order."""

from collections.abc import Mapping, Sequence

from gui.pages.page import Page

Tabs = Mapping[str, Sequence[type[Page]]]

TABS: Tabs = {
    "Enrollment": (),
    "Verification": (),
    "Capacity": (),
}
