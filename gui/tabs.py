"""Which pages the window has, and in which order."""

from collections.abc import Mapping, Sequence

from gui.capacity.calculator_page import CalculatorPage
from gui.capacity.capacity_page import CapacityPage
from gui.enrollment.enroll_page import EnrollPage
from gui.enrollment.privacy_page import PrivacyPage
from gui.enrollment.tradeoff_page import TradeoffPage
from gui.pages.page import Page
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.probe_page import ProbePage
from gui.verification.scores_page import ScoresPage
from gui.verification.search_page import SearchPage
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
