"""A report as one HTML file that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from html import escape
from string import Template

from engine.core.progress import SILENT, Progress
from engine.core.wording import legible, unbroken
from engine.documents.chart_export import chart_picture
from engine.documents.charts import Chart
from engine.documents.document import (
    Cell,
    Column,
    Document,
    FaceSheet,
    Headline,
    Note,
    Photo,
    Section,
    Table,
    cell_text,
)
from engine.documents.report_layout import Chapter, Report
from resources import RESOURCES

_Pictures = Mapping[Photo, bytes]


def render_html(report: Report, progress: Progress) -> bytes:
    """The report as a web page in UTF-8, with its charts embedded as SVG."""
    parts = [_text("h2", "What was found")]
    for opening in report.openings:
        heading = _text("b", f"{opening.heading}. ") if opening.heading else ""
        parts += [_element("p", [heading, escape(opening.text)]), *map(_note, opening.warnings)]
    parts.append(_text("p", report.dateline, "faint"))
    if report.chapters:
        parts += [_text("h2", "Contents"), _element("nav", map(_link, report.chapters))]
    for done, chapter in enumerate(report.chapters):
        progress.report(done / len(report.chapters))
        heading = _text(f"h{2 + chapter.depth}", chapter.heading)
        body = _headlines(chapter.headlines) + _section(chapter.section, report.pictures, progress)
        body += _text("p", chapter.pointer, "faint") if chapter.pointer else ""
        parts.append(f'<section id="s{chapter.number}">{heading}{body}</section>')
    page = Template(_resource("report.html")).substitute(
        title=escape(report.title), style=_resource("report.css"), body="\n".join(parts)
    )
    return legible(page).encode()


def html_fragment(document: Document) -> str:
    """The document for another page, such as a notebook. Its style applies to it alone."""
    rules = _resource("report.css")
    style = (
        f"<style>.antipode {{ color: #1c2128; background: #fff; padding: 1em; {rules} }}</style>"
    )
    parts = [style, _text("h1", document.title), _headlines(document.headlines)]
    parts += map(_note, document.all_notes)
    for section in document.sections:
        parts += [_text("h2", section.title), _section(section, {}, SILENT)]
    return legible(_element("div", parts, "antipode"))


def _resource(name: str) -> str:
    return (RESOURCES / name).read_text(encoding="utf-8")


def _link(chapter: Chapter) -> str:
    return (
        f'<a class="depth{chapter.depth}" href="#s{chapter.number}">{escape(chapter.heading)}</a>'
    )


def _element(tag: str, children: Iterable[str], style: str = "") -> str:
    """An element around children that are markup. Text gets here only through `_text`."""
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{''.join(children)}</{tag}>"


def _text(tag: str, text: str, style: str = "") -> str:
    return _element(tag, [escape(text)], style)


def _headlines(headlines: Iterable[Headline]) -> str:
    return _element("div", map(_headline, headlines), "headlines")


def _headline(headline: Headline) -> str:
    lines = [_text("span", headline.label), _text("b", headline.value, headline.tone)]
    return _element("div", [*lines, _text("span", headline.detail)])


def _note(note: Note) -> str:
    return _text("p", note.text, "warning" if note.warning else "")


def _section(section: Section, pictures: _Pictures, progress: Progress) -> str:
    figures = _element("div", (_figure(chart, progress) for chart in section.charts), "figures")
    sheets = (_sheet(sheet, pictures) for sheet in section.faces)
    tables = (_table(table, pictures) for table in section.tables)
    return "".join([*map(_note, section.notes), figures, *sheets, *tables])


def _caption(tag: str, title: str, text: str) -> str:
    return _element(tag, [_text("b", f"{title.rstrip('.')}."), escape(f" {text}")], "caption")


def _image(content: bytes, kind: str, description: str) -> str:
    address = f"data:image/{kind};base64,{b64encode(content).decode()}"
    return f'<img alt="{escape(description)}" src="{address}">'


def _figure(chart: Chart, progress: Progress) -> str:
    progress.check()
    image = _image(chart_picture(chart, "svg"), "svg+xml", chart.title)
    caption = _caption("figcaption", chart.title, chart.full_caption)
    return _element("figure", [image, caption], "wide" if chart.wide else "")


def _face(photo: Photo, pictures: _Pictures) -> str:
    return _image(pictures[photo], "jpeg", photo.caption) if photo in pictures else "Not readable"


def _sheet(sheet: FaceSheet, pictures: _Pictures) -> str:
    rows = []
    for row in sheet.rows:
        faces = (
            _element("div", [_face(one, pictures), _text("p", one.caption)]) for one in row.photos
        )
        rows.append(_element("div", [_text("p", row.caption), _element("div", faces, "faces")]))
    caption = _caption("figcaption", sheet.title, sheet.caption)
    return _element("figure", [caption, _element("div", rows, "sheet")])


def _table(table: Table, pictures: _Pictures) -> str:
    head = _element("tr", (_text("th", unbroken(one.title), _style(one)) for one in table.columns))
    cells = [[_cell(column, cell, pictures) for cell in column.cells] for column in table.columns]
    body = (_element("tr", row) + "\n" for row in zip(*cells, strict=True))
    grid = _element("table", [_element("thead", [head]), _element("tbody", body)])
    return _element("div", [_caption("p", table.title, table.caption), grid], "table")


def _cell(column: Column, cell: Cell, pictures: _Pictures) -> str:
    if column.format == "photo":
        return _element("td", [_face(Photo(str(cell)), pictures) if cell else ""])
    text = cell_text(column, cell)
    content = _text("b", text) if column.is_best(cell) else escape(text)
    return _element("td", [content], _style(column))


def _style(column: Column) -> str:
    return "" if column.format in ("text", "photo") else "number"
