"""Offline help, from the same files as the manual, and the About box."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextTable,
)
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QTextBrowser,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from engine import __version__
from engine.core import citations
from engine.core.wording import counted
from gui.widgets.text import label, show_text
from gui.widgets.theme import current_theme
from resources import MANUAL

_MARK = "#ffe066"
_PICTURE_WIDTH = 680
# In the README's order. Those about the program itself follow.
_FIRST_PAGES = (
    "window.md",
    "enrollment.md",
    "privacy.md",
    "verification.md",
    "comparing.md",
    "capacity.md",
    "curate.md",
    "reports-and-studies.md",
    "command-line.md",
    "python.md",
    "input-formats.md",
    "photos.md",
    "pair-lists.md",
    "score-files.md",
    "gallery-format.md",
    "method-templates.md",
    "method-gallery.md",
    "method-error-rates.md",
    "method-privacy.md",
    "method-capacity.md",
)


@dataclass(frozen=True)
class _Passage:
    """What stands under one heading of the manual."""

    page: str
    place: int  # among the page's headings
    label: str
    text: str  # in lower case

    @property
    def heading(self) -> str:
        return self.label.rpartition("› ")[2].casefold()

    @property
    def link(self) -> str:
        """Its address, as Markdown's viewers make it of the heading."""
        return self.page + "#" + re.sub(r"[^\w -]", "", self.heading).replace(" ", "-")

    def weight(self, words: list[str]) -> tuple[int, bool, int]:
        in_heading = sum(word in self.heading for word in words)
        return in_heading, " ".join(words) in self.text, sum(map(self.text.count, words))


class _ManualView(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        ratio = self.devicePixelRatioF()
        picture = QImage(MANUAL / "images" / QUrl(name).fileName()).scaledToWidth(
            round(_PICTURE_WIDTH * ratio), Qt.TransformationMode.SmoothTransformation
        )
        picture.setDevicePixelRatio(ratio)
        return picture


class HelpWindow(QDialog):
    """Shows the manual's pages beside a list of them, or of the passages that a search finds."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Antipode help")
        others = sorted({path.name for path in MANUAL.glob("*.md")} - {*_FIRST_PAGES})
        self._pages = [*_FIRST_PAGES, *others]
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setWordWrap(True)
        self.contents.addItems([_title(name) for name in self._pages])
        self.contents.currentRowChanged.connect(self._show_row)
        self.view = _ManualView(openLinks=False)
        self.view.document().setDocumentMargin(18)
        # Links lead to other pages of the manual only: the program opens no connection.
        self.view.anchorClicked.connect(lambda link: self.show_page(link.toString()))
        self._passages = [one for name in self._pages for one in _passages(name)]
        self._hits: list[_Passage] = []
        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.search.textChanged.connect(self._find)
        self.search.returnPressed.connect(self._next_hit)
        QShortcut(QKeySequence.StandardKey.Find, self, self.begin_search)
        self.found = QListWidget()
        self.found.setWordWrap(True)
        self.found.setSpacing(3)
        self.found.hide()
        self.found.setAccessibleName("Search results")
        self.found.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.found.currentRowChanged.connect(self._show_hit)
        self._count = label(role="faint")
        side = QWidget()
        side.setFixedWidth(250)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.search, self._count, self.contents, self.found):
            column.addWidget(widget)
        self._count.hide()
        layout = QHBoxLayout(self)
        layout.addWidget(side)
        layout.addWidget(self.view, 1)
        self.resize(1020, 660)

    def show_page(self, link: str) -> None:
        """Open at `page.md`, at `page.md#heading`, or at a `#heading` of the page in view."""
        self.show()
        self.raise_()
        if link.startswith("#"):
            link = self._pages[self.contents.currentRow()] + link
        if passage := next((one for one in self._passages if link in (one.page, one.link)), None):
            self.search.clear()
            self._go_to(passage)

    def begin_search(self) -> None:
        self.show_page("" if self.contents.currentRow() >= 0 else self._pages[0])
        self.search.setFocus()
        self.search.selectAll()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            _style(self.view.document())
        super().changeEvent(event)

    def _show_row(self, row: int) -> None:
        text = (MANUAL / self._pages[row]).read_text(encoding="utf-8")
        # Qt garbles the first cell of a table that directly follows a block of code.
        self.view.setMarkdown(text.replace("```\n\n|", "```\n\n&nbsp;\n\n|"))
        _style(self.view.document())

    def _find(self, text: str) -> None:
        """List the passages that have all the words, those with most in their heading first."""
        words = text.casefold().split()
        hits = [one for one in self._passages if words and all(word in one.text for word in words)]
        self._hits = sorted(hits, key=lambda one: one.weight(words), reverse=True)
        self.view.setExtraSelections([])
        self.found.clear()
        self.found.addItems([one.label for one in self._hits])
        self.found.setVisible(bool(words))
        self.contents.setVisible(not words)
        count = counted(len(hits), "passage") if hits else "No passage has all these words."
        show_text(self._count, count if words else "")
        self.found.setCurrentRow(0)

    def _next_hit(self) -> None:
        self.found.setCurrentRow((self.found.currentRow() + 1) % max(1, len(self._hits)))

    def _show_hit(self, row: int) -> None:
        """Go to the passage, and mark the words throughout its page."""
        if not 0 <= row < len(self._hits):
            return
        document = self.view.document()
        self.view.setExtraSelections([])
        start = self._go_to(self._hits[row])
        marks = [mark for word in self.search.text().split() for mark in _marks(document, word)]
        self.view.setExtraSelections(marks)
        later = (one.cursor.selectionStart() for one in marks)
        self._move_cursor(min((place for place in later if place >= start), default=start))

    def _go_to(self, passage: _Passage) -> int:
        """Show the passage's page from its heading on, and return that heading's position."""
        self.contents.setCurrentRow(self._pages.index(passage.page))
        document = self.view.document()
        start = _headings(document)[passage.place].position()
        # From the end, so that the heading comes to lie at the top.
        self._move_cursor(document.characterCount() - 1)
        self._move_cursor(start)
        return start

    def _move_cursor(self, position: int) -> None:
        cursor = self.view.textCursor()
        cursor.setPosition(position)
        self.view.setTextCursor(cursor)


def _passages(name: str) -> Iterator[_Passage]:
    """A page cut at its headings. A # in a block of code starts none."""
    parts: list[list[str]] = []
    fenced = False
    for line in (MANUAL / name).read_text(encoding="utf-8").splitlines():
        fenced ^= line.startswith("```")
        if not parts or (re.match("#+ ", line) and not fenced):
            parts.append([])
        parts[-1].append(line)
    title = _title(name)
    for place, lines in enumerate(parts):
        heading = lines[0].lstrip("# ").replace("`", "")
        yield _Passage(
            name, place, f"{title} › {heading}" if place else title, " ".join(lines).casefold()
        )


def _headings(document: QTextDocument) -> list[QTextBlock]:
    blocks = map(document.findBlockByNumber, range(document.blockCount()))
    return [block for block in blocks if block.blockFormat().headingLevel()]


def _marks(document: QTextDocument, word: str) -> Iterator[QTextEdit.ExtraSelection]:
    cursor = document.find(word)
    while not cursor.isNull():
        mark = QTextEdit.ExtraSelection()
        mark.cursor = cursor
        mark.format.setBackground(QColor(_MARK))
        mark.format.setForeground(QColor("black"))
        yield mark
        cursor = document.find(word, cursor)


def _title(name: str) -> str:
    return (MANUAL / name).read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def _style(document: QTextDocument) -> None:
    """Add spacing, a background for code and padding in tables, which Qt's Markdown lacks."""
    theme = current_theme()
    block = document.begin()
    while block.isValid():
        style = block.blockFormat()
        style.setNonBreakableLines(False)
        if style.headingLevel() > 1:
            style.setTopMargin(18)
        if style.hasProperty(QTextFormat.Property.BlockCodeFence):
            style.setBackground(QColor(theme.window))
        QTextCursor(block).setBlockFormat(style)
        block = block.next()
    for frame in document.rootFrame().childFrames():
        if isinstance(frame, QTextTable):
            table_style = frame.format()
            table_style.setCellPadding(4)
            table_style.setBorderCollapse(True)
            table_style.setBorderStyle(table_style.BorderStyle.BorderStyle_Solid)
            table_style.setBorderBrush(QColor(theme.line))
            table_style.setTopMargin(8)
            table_style.setBottomMargin(8)
            frame.setFormat(table_style)


def show_about(parent: QWidget) -> None:
    """Show the version, the methods' sources and the licences."""
    paragraphs = (
        f"Antipode {__version__}",
        "An offline workbench for negative face templates, verification and generator capacity. "
        "It opens no network connection.",
        f"The methods are those of:\n{citations.NEGATIVE_TEMPLATES}",
        citations.CAPACITY,
        "Built with Qt and PySide6 under the LGPL, version 3. In the standalone program, "
        "THIRD-PARTY-NOTICES.txt has the licences of all libraries.",
    )
    QMessageBox.about(parent, "About Antipode", "\n\n".join(paragraphs))
