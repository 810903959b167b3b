"""Probes against everyone in the gallery."""

from engine.core.deferred import deferred
from engine.gallery.reports.search import present_search
from engine.gallery.settings import IdentifySettings
from gui.gallery.gallery_page import MatchingPage


class SearchPage(MatchingPage):
    title = "Search"
    purpose = (
        "Compare probes with everyone in the gallery and list the best candidates. "
        "A search ranks people; it never declares a match."
    )
    action = "Search"
    settings_type = IdentifySettings
    job = staticmethod(deferred("engine.gallery.matching:identify"))
    present = staticmethod(present_search)
