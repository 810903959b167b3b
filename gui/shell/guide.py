"""The newcomer's way through the window: what each tab is for, and what to try after a sample."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from gui.capacity.calculator_page import CalculatorPage
from gui.capacity.capacity_page import CapacityPage
from gui.capacity.curate_page import CuratePage
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage, SearchPage
from gui.pages.page import Page
from gui.privacy.privacy_page import PrivacyPage
from gui.privacy.tradeoff_page import TradeoffPage
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.scores_page import ScoresPage
from gui.verification.sweep_page import SweepPage
from gui.verification.templates_page import TemplatesPage
from gui.widgets.guidance import NextStep
from gui.widgets.text import button, label

_TABS = {
    "Enrollment": "Store people's faces in a protected gallery, and test what a thief would learn.",
    "Verification": "Check a new photo against a name, search, and measure how often that errs.",
    "Capacity": "Count the different people that a face generator makes, and pick a training set.",
}
_AFTER_SAMPLE: Mapping[type[Page], tuple[type[Page], str]] = {
    EnrollPage: (ProbePage, "These people are enrolled. Check a new sample against a name."),
    ProbePage: (
        SearchPage,
        "Type another person's name to see a rejection, or search without one.",
    ),
    SearchPage: (EvaluationPage, "Measure how often such decisions are wrong."),
    EvaluationPage: (PrivacyPage, "That is what protection costs. See what it hides from a thief."),
    PrivacyPage: (TradeoffPage, "Weigh privacy against errors, for this and other schemes."),
    TradeoffPage: (SweepPage, "Find the template length and bins that cost least accuracy."),
    SweepPage: (TemplatesPage, "See what the templates themselves look like."),
    TemplatesPage: (IdentificationPage, "Measure how well they find one person among many."),
    IdentificationPage: (ScoresPage, "Measure any other system, from its scores alone."),
    ScoresPage: (CapacityPage, "Count the different people that a face generator can make."),
    CapacityPage: (CuratePage, "Pick a training set in which no two faces are alike."),
    CuratePage: (CalculatorPage, "See what a wider generator would gain, without any data."),
    CalculatorPage: (CapacityPage, "Measure these angles on a generator's own faces."),
}


def add_guidance(tabs: QTabWidget, pages: Sequence[Page]) -> None:
    """Introduce the tabs on the first page, and let each page's sample lead to another's."""
    pages[0].results.introduce(_tab_cards(tabs))
    by_type = {type(page): page for page in pages}
    for kind, (following, text) in _AFTER_SAMPLE.items():
        if kind in by_type and following in by_type:
            visit = partial(_visit, by_type[following])
            by_type[kind].after_sample = NextStep(text, f"Try {following.title}", visit)


def _visit(page: Page) -> None:
    """Go to a page, and try its sample unless that would displace the user's own work."""
    page.wants_attention.emit()
    if page.results.sample_button.isVisible() and not page.runner.busy:
        page.results.sample_button.click()


def _tab_cards(tabs: QTabWidget) -> QWidget:
    cards = QWidget()
    row = QHBoxLayout(cards)
    row.setContentsMargins(0, 0, 0, 0)
    for place in range(tabs.count()):
        if (title := tabs.tabText(place)) in _TABS:
            tabs.setTabToolTip(place, _TABS[title])
            card = QFrame()
            card.setProperty("role", "card")
            column = QVBoxLayout(card)
            column.addWidget(button(title, partial(tabs.setCurrentIndex, place), role="link"))
            column.addWidget(label(_TABS[title]), 1)
            row.addWidget(card, 1)
    return cards
