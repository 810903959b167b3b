"""A report as a PDF on A4."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from html import escape
from pathlib import Path

import matplotlib
from reportlab import platypus
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase.pdfmetrics import registerFont, registerFontFamily, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus.tableofcontents import TableOfContents

from engine.core.progress import Progress
from engine.core.wording import legible, unbroken
from engine.documents.chart_export import chart_picture
from engine.documents.charts import Chart
from engine.documents.document import Column, FaceSheet, Headline, Note, Photo, Table, cell_text
from engine.documents.figure_settings import FigureSettings
from engine.documents.palette import LIGHT
from engine.documents.report_layout import Chapter, Report

_MARGIN = 50
_WIDTH = A4[0] - 2 * _MARGIN - 12  # a frame has padding of its own
_FONT, _BOLD_FONT = "DejaVuSans", "DejaVuSans-Bold"
_CELL_POINTS, _TIGHT_CELL_POINTS, _CELL_PADDING = 7, 6, 4
_MAX_CELL_LENGTH = 400  # characters; a cell cannot be split across pages
_MAX_WORD_WIDTH = 64  # a longer name may be broken, so that its table stays in one piece
_HASH = re.compile("[0-9a-f]{64}")
_NUMBER_INDENT = 5  # keeps numbers off the text in the next column
_FIGURE_GAP, _MAX_FIGURE_HEIGHT = 14, 560
_FIGURE_POINTS = 7
_FACE, _FACE_IN_TABLE = 60, 40
_MAX_HEIGHT_KEPT_TOGETHER = 330
_EVERYWHERE = (0, 0), (-1, -1)
_SIDES = "LEFT", "RIGHT", "TOP", "BOTTOM"
_Pictures = Mapping[Photo, bytes]


class _Heading(platypus.Paragraph):
    """The heading of a chapter, which the contents and the PDF's bookmarks list."""

    chapter: Chapter


class _Template(platypus.SimpleDocTemplate):
    def afterFlowable(self, flowable: platypus.Flowable) -> None:
        if isinstance(flowable, _Heading):
            chapter = flowable.chapter
            self.canv.bookmarkPage(chapter.number)
            self.canv.addOutlineEntry(legible(chapter.heading), chapter.number, chapter.depth)
            entry = chapter.depth, _markup(chapter.heading), self.page, chapter.number
            self.notify("TOCEntry", entry)


def render_pdf(report: Report, progress: Progress) -> bytes:
    """The report as the content of a PDF file, with numbered pages."""
    story = [*_opening(report)]
    for done, chapter in enumerate(report.chapters):
        progress.report(done / len(report.chapters))
        story += _chapter(chapter, report.pictures, progress)

    def number_page(canvas: Canvas, _: object) -> None:
        progress.check()
        canvas.setFont(_FONT, 8)
        canvas.drawCentredString(A4[0] / 2, _MARGIN / 2, str(canvas.getPageNumber()))

    content = io.BytesIO()
    _Template(
        content,
        pagesize=A4,
        title=legible(report.title),
        author="",
        creator="Antipode",
        leftMargin=_MARGIN,
        rightMargin=_MARGIN,
        topMargin=_MARGIN,
        bottomMargin=_MARGIN,
    ).multiBuild(story, onFirstPage=number_page, onLaterPages=number_page)
    return content.getvalue()


@cache
def _styles() -> dict[str, ParagraphStyle]:
    # matplotlib's own font has the Greek letters and signs that results use.
    for font in (_FONT, _BOLD_FONT):
        registerFont(TTFont(font, Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")))
    registerFontFamily(_FONT, _FONT, _BOLD_FONT)
    body = ParagraphStyle("body", fontName=_FONT, fontSize=9, leading=13, spaceAfter=5)
    bold = body.clone("bold", fontName=_BOLD_FONT)
    cell = body.clone("cell", fontSize=_CELL_POINTS, leading=9, spaceAfter=0)
    caption = body.clone("caption", fontSize=7.5, leading=10, spaceBefore=3, spaceAfter=3)
    styles = [
        body,
        cell,
        caption,
        cell.clone("number", alignment=TA_RIGHT, rightIndent=_NUMBER_INDENT),
        cell.clone("best", alignment=TA_RIGHT, rightIndent=_NUMBER_INDENT, fontName=_BOLD_FONT),
        cell.clone("face", fontSize=5.5, leading=7),
        body.clone("finding", fontSize=9.5, leading=14, spaceAfter=7),
        body.clone(
            "warning", backColor=LIGHT.warning_paper, borderPadding=3, spaceBefore=8, spaceAfter=9
        ),
        caption.clone("above", spaceBefore=10),
        caption.clone("faint", textColor=LIGHT.faint_ink),
        bold.clone("title", fontSize=16, leading=20, spaceAfter=2),
        bold.clone("depth0", fontSize=13, leading=16, spaceBefore=16),
        bold.clone("depth1", fontSize=10.5, spaceBefore=12),
        body.clone("contents0", leading=12, spaceBefore=2, spaceAfter=0),
        body.clone("contents1", fontSize=8, leading=10.5, leftIndent=14, spaceAfter=0),
    ]
    return {style.name: style for style in styles}


def _markup(text: str) -> str:
    # Paragraphs parse markup, so all text passes through here.
    return escape(unbroken(legible(text)), quote=False)


@cache
def _cell_style(name: str, points: float) -> ParagraphStyle:
    return _styles()[name].clone(name, fontSize=points, leading=points + 2)


def _paragraph(text: str, style: str, lead: str = "") -> platypus.Flowable:
    """Text in a style, after an optional `lead` in bold."""
    opening = f"<b>{_markup(lead.rstrip('.'))}.</b> " if lead else ""
    return platypus.Paragraph(opening + _markup(text), _styles()[style])


def _note(note: Note) -> platypus.Flowable:
    return _paragraph(note.text, "warning" if note.warning else "body")


def _opening(report: Report) -> Iterator[platypus.Flowable]:
    yield _paragraph(report.title, "title")
    yield _paragraph("What was found", "depth0")
    for opening in report.openings:
        yield _paragraph(opening.text, "finding", opening.heading)
        yield from map(_note, opening.warnings)
    yield _paragraph(report.dateline, "faint")
    if report.chapters:
        yield platypus.CondPageBreak(100)
        yield _paragraph("Contents", "depth0")
        rows = platypus.TableStyle([(f"{side}PADDING", *_EVERYWHERE, 0) for side in _SIDES])
        yield TableOfContents(
            tableStyle=rows,
            levelStyles=[_styles()[f"contents{depth}"] for depth in (0, 1)],
            dotsMinLevel=0,
        )


def _chapter(chapter: Chapter, pictures: _Pictures, progress: Progress) -> list[platypus.Flowable]:
    section = chapter.section
    heading = _Heading(_markup(chapter.heading), _styles()[f"depth{chapter.depth}"])
    heading.chapter = chapter
    blocks = [[_headlines(chapter.headlines)]] if chapter.headlines else []
    blocks += ([_note(note)] for note in section.notes)
    for charts in section.chart_rows:
        progress.check()
        blocks.append([_figures(charts)])
    for sheet in section.faces:
        blocks += _sheet(sheet, pictures)
    for table in section.tables:
        blocks += _table(table, pictures)
    if chapter.pointer:
        blocks.append([_paragraph(chapter.pointer, "faint")])
    if not blocks:
        return [platypus.CondPageBreak(330), heading]
    # No heading or caption is left behind at a page's foot, and no short table is cut.
    if len(section.notes) == 1 and section.charts:
        blocks[:2] = [blocks[0] + blocks[1]]
    blocks[0].insert(0, heading)
    return [flowable for block in blocks for flowable in _kept_together(block)]


def _kept_together(block: list[platypus.Flowable]) -> list[platypus.Flowable]:
    if isinstance(block[-1], platypus.LongTable):
        return [platypus.CondPageBreak(170), *block]
    return [platypus.KeepTogether(block)]


def _abreast(cells: list[list[platypus.Flowable]], width: float, gap: float) -> platypus.Flowable:
    """Stacks of flowables side by side, each `width` wide."""
    row = platypus.Table([cells], [*[width + gap] * (len(cells) - 1), width], hAlign="LEFT")
    row.setStyle([("LEFTPADDING", *_EVERYWHERE, 0), ("VALIGN", *_EVERYWHERE, "TOP")])
    row.setStyle([("RIGHTPADDING", *_EVERYWHERE, gap), ("RIGHTPADDING", (-1, 0), (-1, -1), 0)])
    return row


def _headlines(headlines: tuple[Headline, ...]) -> platypus.Flowable:
    rows = [
        [
            _paragraph(text, style)
            for text, style in zip(texts, ("body", "body", "faint"), strict=True)
        ]
        for texts in ((one.label, one.value, one.detail) for one in headlines)
    ]
    grid = platypus.Table(rows, [_WIDTH * share for share in (0.32, 0.3, 0.38)], spaceAfter=8)
    grid.setStyle([("LEFTPADDING", *_EVERYWHERE, 0), ("VALIGN", *_EVERYWHERE, "MIDDLE")])
    grid.setStyle([("LINEBELOW", *_EVERYWHERE, 0.25, LIGHT.faint_ink)])
    return grid


def _figures(charts: list[Chart]) -> platypus.Flowable:
    """One row of charts, drawn at the size at which they are printed."""
    width = _WIDTH if charts[0].wide else (_WIDTH - _FIGURE_GAP) / 2
    settings = FigureSettings(figure_width=width / mm, font_size=_FIGURE_POINTS)
    cells = [
        [
            _image(chart_picture(chart, "png", 250, settings), width, _MAX_FIGURE_HEIGHT),
            _paragraph(chart.full_caption, "caption", chart.title),
        ]
        for chart in charts
    ]
    return _abreast(cells, width, _FIGURE_GAP)


def _image(content: bytes, width: float, height: float) -> platypus.Flowable:
    return platypus.Image(io.BytesIO(content), width, height, "proportional", hAlign="LEFT")


def _face(photo: Photo, pictures: _Pictures, side: float) -> platypus.Flowable:
    if photo in pictures:
        return _image(pictures[photo], side, side)
    return _paragraph("Not readable", "face")


def _sheet(sheet: FaceSheet, pictures: _Pictures) -> Iterator[list[platypus.Flowable]]:
    """The sheet line by line. Short rows, such as pairs, stand side by side."""
    most = int(_WIDTH // (_FACE + _CELL_PADDING))
    length = max(1, min(most, max((len(row.photos) for row in sheet.rows), default=1)))
    width = length * (_FACE + _CELL_PADDING)
    stacks: list[list[platypus.Flowable]] = []
    for row in sheet.rows:
        cells = [
            [_face(one, pictures, _FACE), _paragraph(one.caption[:_MAX_CELL_LENGTH], "face")]
            for one in row.photos
        ]
        for start in range(0, len(cells), length):
            caption = [_paragraph(row.caption, "faint")] if row.caption and not start else []
            stacks.append([*caption, _abreast(cells[start : start + length], _FACE, _CELL_PADDING)])
    abreast = max(1, int((_WIDTH + _FIGURE_GAP) // (width + _FIGURE_GAP)))
    block = [_paragraph(sheet.caption, "above", sheet.title)]
    for start in range(0, len(stacks), abreast):
        yield [*block, _abreast(stacks[start : start + abreast], width, _FIGURE_GAP)]
        block = []


def _table(table: Table, pictures: _Pictures) -> Iterator[list[platypus.Flowable]]:
    row_height = 12 if len(table.text_columns) == len(table.columns) else _FACE_IN_TABLE
    is_long = table.row_count * row_height > _MAX_HEIGHT_KEPT_TOGETHER
    kind = platypus.LongTable if is_long else platypus.Table
    is_tight = sum(_width_range(one, _CELL_POINTS)[1] for one in table.columns) > _WIDTH
    points = _TIGHT_CELL_POINTS if is_long and is_tight else _CELL_POINTS
    block = [_paragraph(table.caption, "above", table.title)]
    for columns in _fitting_groups(list(table.columns), points):
        cells = zip(*(_cells(column, pictures, points) for column in columns), strict=True)
        grid = kind(
            [*map(list, cells)], _widths(columns, points), repeatRows=1, hAlign="LEFT", spaceAfter=8
        )
        grid.setStyle(
            [
                ("LINEBELOW", (0, 0), (-1, 0), 0.5, LIGHT.faint_ink),
                ("ROWBACKGROUNDS", (0, 1), (-1, -1), [LIGHT.paper, LIGHT.window]),
                ("VALIGN", (0, 1), (-1, -1), "MIDDLE"),
                ("LEFTPADDING", *_EVERYWHERE, _CELL_PADDING),
                ("RIGHTPADDING", *_EVERYWHERE, _CELL_PADDING),
                ("TOPPADDING", *_EVERYWHERE, 1),
                ("BOTTOMPADDING", *_EVERYWHERE, 1.5),
            ]
        )
        yield [*block, grid]
        block = []


def _texts(column: Column) -> list[str]:
    return [cell_text(column, cell)[:_MAX_CELL_LENGTH] for cell in column.cells]


def _cells(column: Column, pictures: _Pictures, points: float) -> list[platypus.Flowable | str]:
    def cell(text: str, style: str) -> platypus.Flowable:
        return platypus.Paragraph(_markup(text), _cell_style(style, points))

    if column.format == "photo":
        faces = (
            _face(Photo(str(one)), pictures, _FACE_IN_TABLE) if one else "" for one in column.cells
        )
        return [cell(column.title, "cell"), *faces]
    style = "cell" if column.format == "text" else "number"
    styles = [style, *("best" if column.is_best(one) else style for one in column.cells)]
    return list(map(cell, (column.title, *_texts(column)), styles))


def _width_range(column: Column, points: float) -> tuple[float, float]:
    """The width at which no number or short word is broken, and that at which no cell wraps."""
    if column.format == "photo":
        return _FACE_IN_TABLE + 2 * _CELL_PADDING, _FACE_IN_TABLE + 2 * _CELL_PADDING
    font = _FONT if column.best is None else _BOLD_FONT

    def widest(texts: Iterable[str]) -> float:
        width: float = max(stringWidth(text, font, points) for text in {*texts, "00000"})
        return min(_WIDTH, width + 2 * _CELL_PADDING + 2)

    title, texts = unbroken(column.title).split(" "), [*map(unbroken, _texts(column))]
    if column.format != "text":
        return (widest([*title, *texts]) + _NUMBER_INDENT,) * 2
    words = widest(word for text in texts for word in text.split(" "))
    least = words if any(map(_HASH.fullmatch, texts)) else min(_MAX_WORD_WIDTH, words)
    return max(least, widest(title)), widest([*title, *texts])


def _widths(columns: list[Column], points: float) -> list[float]:
    least, most = zip(*(_width_range(one, points) for one in columns), strict=True)
    if sum(most) <= _WIDTH:
        spare = min(30.0, (_WIDTH - sum(most)) / len(columns))
        return [width + spare for width in most]
    share = (_WIDTH - sum(least)) / max(1.0, sum(most) - sum(least))
    if share < 0:  # two columns of endless words
        return [width * _WIDTH / sum(least) for width in least]
    return [low + share * (high - low) for low, high in zip(least, most, strict=True)]


def _fitting_groups(columns: list[Column], points: float) -> Iterator[list[Column]]:
    """Cut a table that is too wide for the page into parts that repeat what names a row."""
    widths = [_width_range(column, points)[0] for column in columns]
    repeats = len({*columns[0].cells}) < len(columns[0].cells)
    keys = 2 if repeats and len(columns) > 2 and sum(widths[:2]) < _WIDTH / 2 else 1
    group, used = columns[:keys], sum(widths[:keys])
    for column, width in zip(columns[keys:], widths[keys:], strict=True):
        if used + width > _WIDTH and len(group) > keys:
            yield group
            group, used = columns[:keys], sum(widths[:keys])
        group.append(column)
        used += width
    yield group
