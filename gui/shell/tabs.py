"""Which pages the window has, and in which order."""

from collections.abc import Mapping, Sequence

from gui.capacity.calculator_page import CalculatorPage
from gui.capacity.capacity_page import CapacityPage
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.probe_page import ProbePage
from gui.gallery.search_page import SearchPage
from gui.pages.page import Page
from gui.privacy.privacy_page import PrivacyPage
from gui.privacy.tradeoff_page import TradeoffPage
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.scores_page import ScoresPage
from gui.verification.sweep_page import SweepPage
from gui.verification.templates_page import TemplatesPage

TABS: Mapping[str, Sequence[type[Page]]] = {
    "Enrollment": (EnrollPage, PrivacyPage, TradeoffPage),
    "Verification": (
        ProbePage,
        SearchPage,
        EvaluationPage,
        IdentificationPage,
        SweepPage,
        TemplatesPage,
        ScoresPage,
    ),
    "Capacity": (CapacityPage, CalculatorPage),
}
