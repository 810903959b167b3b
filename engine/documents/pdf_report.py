"""A document as a PDF on A4."""

import io
from collections.abc import Iterator
from functools import cache
from html import escape
from pathlib import Path

import matplotlib
from reportlab import platypus
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from engine.core.progress import Progress
from engine.core.wording import legible, unbroken
from engine.documents.chart_export import chart_picture, print_size
from engine.documents.charts import Chart
from engine.documents.document import Column, Document, Note, Table, cell_text
from engine.documents.palette import LIGHT

_MARGIN = 50
_WIDTH = A4[0] - 2 * _MARGIN - 12  # a frame has padding of its own
_FONT, _BOLD_FONT = "DejaVuSans", "DejaVuSans-Bold"
_CELL_POINTS, _CELL_PADDING = 7, 4
_MAX_CELL_LENGTH = 400  # characters; a cell cannot be split across pages


def render_pdf(document: Document, progress: Progress) -> bytes:
    """The document as the content of a PDF file, with numbered pages."""
    story = [_paragraph(document.title, "title")]
    for headline in document.headlines:
        story.append(_paragraph(f"{headline.label}: {headline.value}", "headline"))
        story.append(_paragraph(headline.detail, "caption"))
    story += map(_note, document.all_notes)
    for done, section in enumerate(document.sections):
        # Room for the first figures too, or the heading would be left behind at a page's foot.
        story.append(platypus.CondPageBreak(330 if section.charts else 120))
        story += [_paragraph(section.title, "section"), *map(_note, section.notes)]
        for charts in section.chart_rows:
            progress.report(done / len(document.sections))
            story.append(_figures(charts))
        for table in section.tables:
            story += _table(table)

    def number_page(canvas: Canvas, _: object) -> None:
        progress.check()
        canvas.setFont(_FONT, 8)
        canvas.drawCentredString(A4[0] / 2, _MARGIN / 2, str(canvas.getPageNumber()))

    content = io.BytesIO()
    platypus.SimpleDocTemplate(
        content,
        pagesize=A4,
        title=legible(document.title),
        author="",
        creator="Antipode",
        leftMargin=_MARGIN,
        rightMargin=_MARGIN,
        topMargin=_MARGIN,
        bottomMargin=_MARGIN,
    ).build(story, onFirstPage=number_page, onLaterPages=number_page)
    return content.getvalue()


@cache
def _styles() -> dict[str, ParagraphStyle]:
    # matplotlib's own font has the Greek letters and signs that results use.
    for font in (_FONT, _BOLD_FONT):
        registerFont(TTFont(font, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")))
    body = ParagraphStyle("body", fontName=_FONT, fontSize=9, leading=13, spaceAfter=5)
    bold = body.clone("bold", fontName=_BOLD_FONT, keepWithNext=True)
    cell = body.clone("cell", fontSize=_CELL_POINTS, leading=9, spaceAfter=0)
    styles = [
        body,
        cell,
        cell.clone("number", alignment=TA_RIGHT),
        cell.clone("best", alignment=TA_RIGHT, fontName=_BOLD_FONT),
        body.clone("warning", backColor=LIGHT.warning_paper, borderPadding=3, spaceBefore=8),
        body.clone("caption", fontSize=8, leading=11, textColor=LIGHT.faint_ink),
        bold.clone("title", fontSize=16, leading=20, spaceAfter=12),
        bold.clone("headline", fontSize=10.5, spaceAfter=1),
        bold.clone("section", fontSize=13, leading=16, spaceBefore=16),
        bold.clone("heading", spaceBefore=8, spaceAfter=3),
    ]
    return {style.name: style for style in styles}


def _paragraph(text: str, style: str) -> platypus.Flowable:
    # Paragraphs parse markup, so all text passes through here.
    return platypus.Paragraph(escape(unbroken(legible(text)), quote=False), _styles()[style])


def _note(note: Note) -> platypus.Flowable:
    return _paragraph(note.text, "warning" if note.warning else "body")


def _figures(charts: list[Chart]) -> platypus.Flowable:
    """One row of charts."""
    row = platypus.Table([list(map(_figure, charts))], [_WIDTH / len(charts)] * len(charts))
    everywhere = (0, 0), (-1, -1)
    row.setStyle([("LEFTPADDING", *everywhere, 0), ("VALIGN", *everywhere, "TOP")])
    return row


def _figure(chart: Chart) -> list[platypus.Flowable]:
    inches = print_size(chart)
    width = _WIDTH * (0.85 if chart.wide else 0.49)
    picture = io.BytesIO(chart_picture(chart, "png", dots_per_inch=200))
    return [
        _paragraph(chart.title, "heading"),
        platypus.Image(picture, width, width * inches[1] / inches[0], hAlign="LEFT"),
        _paragraph(chart.full_caption, "caption"),
    ]


def _table(table: Table) -> Iterator[platypus.Flowable]:
    yield _paragraph(table.title, "heading")
    for columns in _fitting_groups(list(table.columns)):
        grid = platypus.Table(
            [list(row) for row in zip(*map(_cells, columns), strict=True)],
            _widths(columns),
            repeatRows=1,
            hAlign="LEFT",
            spaceAfter=5,
        )
        everywhere = (0, 0), (-1, -1)
        grid.setStyle(
            [
                ("LINEBELOW", (0, 0), (-1, 0), 0.5, LIGHT.faint_ink),
                ("ROWBACKGROUNDS", (0, 1), (-1, -1), [LIGHT.paper, LIGHT.window]),
                ("LEFTPADDING", *everywhere, _CELL_PADDING),
                ("RIGHTPADDING", *everywhere, _CELL_PADDING),
            ]
        )
        yield grid
    yield _paragraph(table.caption, "caption")


def _texts(column: Column) -> list[str]:
    return [cell_text(column, cell)[:_MAX_CELL_LENGTH] for cell in column.cells]


def _cells(column: Column) -> list[platypus.Flowable]:
    style = "cell" if column.format == "text" else "number"
    styles = [style, *("best" if column.is_best(cell) else style for cell in column.cells)]
    return list(map(_paragraph, (column.title, *_texts(column)), styles))


def _natural_width(column: Column) -> float:
    """The width that keeps cells on one line, up to a limit. The title may wrap."""
    words = [*unbroken(column.title).split(" "), *_texts(column), "00000"]
    font = _FONT if column.best is None else _BOLD_FONT
    widest = max(stringWidth(word, font, _CELL_POINTS) for word in words)
    return min(_WIDTH / 2.5, widest + 2 * _CELL_PADDING + 2)


def _widths(columns: list[Column]) -> list[float]:
    natural = [_natural_width(column) for column in columns]
    spare = min(30.0, (_WIDTH - sum(natural)) / len(columns))
    return [width + spare for width in natural]


def _fitting_groups(columns: list[Column]) -> Iterator[list[Column]]:
    """Cut a table that is too wide for the page into parts that repeat its first column."""
    group = columns[:1]
    for column in columns[1:]:
        if sum(map(_natural_width, [*group, column])) > _WIDTH:
            yield group
            group = columns[:1]
        group.append(column)
    if group:
        yield group
