"""What helps a newcomer: the first screen, explained terms, next steps and the manual's search."""

import pytest
from PySide6.QtCore import QUrl

from gui.capacity.calculator_page import CalculatorPage
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage
from gui.shell.help import _headings
from gui.widgets.guidance import set_explaining


@pytest.mark.slow
def test_the_first_screen_explains_the_tabs_and_its_terms(user):
    window = user.open_window()
    first = user.reads(window.current_page)
    for words in (
        "Check a new photo against a name",
        "stores what a face is not",
        "Rotations look",
    ):
        assert first.count(words) == 1
    assert first.count("false match rate") == 1
    assert all(page.after_sample for page in window.pages)
    set_explaining(window, False)
    assert "false match rate" not in user.reads(window.current_page)
    user.press(window.current_page, "Capacity")
    assert window.tabs.currentIndex() == 2


@pytest.mark.slow
def test_a_sample_leads_to_the_next_whose_result_explains_each_term_once(user, open_page):
    page = open_page(EnrollPage, ProbePage)
    user.click(page.results.sample_button)
    user.press(page, "Try Verify")
    shown = user.reads(page.window().current_page)
    assert "Accepted" in shown
    assert shown.count("A probe is the new photo") == 1  # in the form, and so not again
    assert shown.count("false match rate") == shown.count("A genuine pair shows") == 1


def test_the_whole_manual_is_searched(user, open_page):
    manual = open_page(CalculatorPage).window().help_window
    manual.begin_search()
    user.type(manual.search, "RECENT fil")
    assert manual.found.currentItem().text() == "The window › Recent files"
    assert manual.view.textCursor().block().text() == "Recent files"
    assert "recent" in {one.cursor.selectedText() for one in manual.view.extraSelections()}
    user.type(manual.search, "recent xylophone")
    assert "No passage" in user.reads(manual)
    manual.search.clear()
    assert manual.contents.isVisible()


def test_a_link_leads_to_its_heading(open_page):
    manual = open_page(CalculatorPage).window().help_window
    for link, heading in (
        ("method-capacity.md#the-first-estimate-of-θ", "The first estimate of θ"),
        ("#as-published", '"As published"'),
        ("photos.md", "Photos"),
    ):
        manual.view.anchorClicked.emit(QUrl(link))
        assert manual.view.textCursor().block().text() == heading


@pytest.mark.slow
def test_every_passage_leads_to_its_own_heading(open_page):
    manual = open_page(CalculatorPage).window().help_window
    for passage in manual._passages:
        manual.show_page(passage.page)
        assert passage.label.endswith(_headings(manual.view.document())[passage.place].text())
