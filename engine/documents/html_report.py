"""A document as one HTML file that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Iterable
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
    Headline,
    Note,
    Section,
    Table,
    cell_text,
)
from resources import RESOURCES


def render_html(document: Document, progress: Progress) -> bytes:
    """The document as a web page in UTF-8, with its charts embedded as SVG."""
    page = Template(_resource("report.html")).substitute(
        title=escape(document.title), style=_resource("report.css"), body=_body(document, progress)
    )
    return legible(page).encode()


def html_fragment(document: Document) -> str:
    """The document for another page, such as a notebook. Its style applies to it alone."""
    rules = _resource("report.css")
    style = (
        f"<style>.antipode {{ color: #1c2128; background: #fff; padding: 1em; {rules} }}</style>"
    )
    parts = [style, _text("h1", document.title), _body(document, SILENT)]
    return legible(_element("div", parts, "antipode"))


def _resource(name: str) -> str:
    return (RESOURCES / name).read_text(encoding="utf-8")


def _body(document: Document, progress: Progress) -> str:
    parts = [_element("div", map(_headline, document.headlines), "headlines")]
    parts += map(_note, document.all_notes)
    for done, section in enumerate(document.sections):
        progress.report(done / len(document.sections))
        parts.append(_section(section, progress))
    return "\n".join(parts)


def _element(tag: str, children: Iterable[str], style: str = "") -> str:
    """An element around children that are markup. Text gets here only through `_text`."""
    attribute = f' class="{style}"' if style else ""
    return f"<{tag}{attribute}>{''.join(children)}</{tag}>"


def _text(tag: str, text: str, style: str = "") -> str:
    return _element(tag, [escape(text)], style)


def _headline(headline: Headline) -> str:
    lines = [_text("span", headline.label), _text("b", headline.value, headline.tone)]
    return _element("div", [*lines, _text("span", headline.detail)])


def _note(note: Note) -> str:
    return _text("p", note.text, "warning" if note.warning else "")


def _section(section: Section, progress: Progress) -> str:
    figures = _element("div", (_figure(chart, progress) for chart in section.charts), "figures")
    notes, tables = map(_note, section.notes), map(_table, section.tables)
    return _element("section", [_text("h2", section.title), *notes, figures, *tables])


def _figure(chart: Chart, progress: Progress) -> str:
    progress.check()
    picture = b64encode(chart_picture(chart, "svg")).decode()
    image = f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{picture}">'
    parts = [_text("h3", chart.title), image, _text("figcaption", chart.full_caption)]
    return _element("figure", parts, "wide" if chart.wide else "")


def _table(table: Table) -> str:
    head = _element("tr", (_text("th", unbroken(one.title), _style(one)) for one in table.columns))
    cells = [[_cell(column, cell) for cell in column.cells] for column in table.columns]
    body = (_element("tr", row) + "\n" for row in zip(*cells, strict=True))
    grid = _element("table", [_element("thead", [head]), _element("tbody", body)])
    return _element("div", [_text("h3", table.title), grid, _text("p", table.caption)], "table")


def _cell(column: Column, cell: Cell) -> str:
    text = cell_text(column, cell)
    content = _text("b", text) if column.is_best(cell) else escape(text)
    return _element("td", [content], _style(column))


def _style(column: Column) -> str:
    return "" if column.format == "text" else "number"
