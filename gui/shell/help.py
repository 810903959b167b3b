"""Offline help, from the same files as the manual, and the About box."""

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextCursor, QTextDocument, QTextFormat, QTextTable
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QListWidget,
    QMessageBox,
    QTextBrowser,
    QWidget,
)

from engine import __version__
from engine.core import citations
from gui.widgets.theme import current_theme
from resources import MANUAL

_PICTURE_WIDTH = 680
_FIRST_PAGES = ("window.md", "enrollment.md", "verification.md", "capacity.md", "privacy.md")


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
    """Shows the manual's pages beside a list of them."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Antipode help")
        others = sorted({path.name for path in MANUAL.glob("*.md")} - {*_FIRST_PAGES})
        self._pages = [*_FIRST_PAGES, *others]
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setFixedWidth(230)
        self.contents.setWordWrap(True)
        self.contents.addItems([_title(name) for name in self._pages])
        self.contents.currentRowChanged.connect(self._show_row)
        self.view = _ManualView(openLinks=False)
        self.view.document().setDocumentMargin(18)
        # Links lead to other pages of the manual only: the program opens no connection.
        self.view.anchorClicked.connect(lambda link: self.show_page(link.fileName()))
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.view, 1)
        self.resize(1020, 660)

    def show_page(self, name: str) -> None:
        if name in self._pages:
            self.contents.setCurrentRow(self._pages.index(name))
        self.show()
        self.raise_()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            _style(self.view.document())
        super().changeEvent(event)

    def _show_row(self, row: int) -> None:
        self.view.setMarkdown((MANUAL / self._pages[row]).read_text(encoding="utf-8"))
        _style(self.view.document())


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
