"""Probes against everyone in the gallery."""

from engine.gallery.settings import IdentifySettings
from engine.reporting.gallery.search import present_search
from engine.studies.analysis import deferred
from gui.enrollment.gallery_page import MatchingPage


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
