"""Tab order from the layout. Qt's own is that of creation, which forms and results do not keep."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget


def order_as_laid_out(*parts: QWidget) -> None:
    """Make Tab visit the visible widgets of these parts in the order of their layouts."""
    stops = (stop for part in parts for stop in _stops(part))
    for first, second in pairwise(stops):
        QWidget.setTabOrder(first, second)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if not widget.isVisible():
        return
    if isinstance(widget, QScrollArea) and (content := widget.widget()):
        yield from _stops(content)
    elif widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
    elif (layout := widget.layout()) is not None:
        yield from _stops_in(layout, widget)


def _stops_in(layout: QLayout, owner: QWidget) -> Iterator[QWidget]:
    # Not `itemAt`: Python keeps its wrappers after Qt has freed the items, and then takes the
    # next objects at those addresses for them, which corrupts the heap.
    parts: list[QWidget | QLayout] = [one for one in owner.children() if isinstance(one, QWidget)]
    parts += [one for one in layout.children() if isinstance(one, QLayout)]
    places = {layout.indexOf(part): part for part in parts}
    for part in (places[place] for place in sorted(places) if place >= 0):
        yield from _stops(part) if isinstance(part, QWidget) else _stops_in(part, owner)
