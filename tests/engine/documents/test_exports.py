import csv
import hashlib
import os
import time
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace
from pypdf import PdfReader

from engine import __version__
from engine.app.report import Reported, write_report
from engine.app.studies.provenance import record_result
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.core.serialisation import from_json, to_json
from engine.documents.chart_export import save_chart
from engine.documents.document import Column, Document, Section, Table
from engine.documents.html_report import html_fragment
from engine.documents.latex import table_latex
from engine.documents.text_export import document_text, inert, save_table, table_csv
from engine.methods.settings import EncoderSettings
from tests.documents import CHARTS, DOCUMENT, SCORES, TABLE, TRICKY


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.texts, self.addresses = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_data(self, data):
        self.texts.append(data)

    def handle_starttag(self, tag, attrs):
        self.addresses += [value for name, value in attrs if name in ("src", "href")]


@pytest.fixture
def pairs(tmp_path):
    path = tmp_path / "pairs.txt"
    path.write_bytes(b"a b\n")
    return path


@pytest.fixture
def result(pairs):
    inputs = {"pairs": pairs, "fit": None}
    return Reported.recorded(DOCUMENT, inputs, EncoderSettings(length=777), SILENT)


def test_csv_keeps_full_precision_and_holds_no_formula(tmp_path):
    save_table(TABLE, tmp_path / "t.csv")
    assert read_csv(tmp_path / "t.csv") == [
        ["Name", "EER (fraction)", "Capacity (log10)"],
        [TRICKY, "0.0123456", "10.1611"],
        ["'=1+1", "", "2.75"],
        ["abe", "0.001", ""],
    ]


@pytest.mark.parametrize("text", ["=A1", "+A1", "-1+A1", "@SUM(1)", " =A1", "\tA"])
def test_what_a_spreadsheet_would_run_is_quoted(text):
    assert inert(text) == "'" + text


def test_latex_escapes_text_and_sets_powers():
    row = r"\textless{}b\textgreater{}Zoë\textless{}/b\textgreater{} \& \$\textbackslash{}frac\$"
    assert rf"{row} 100\% & 1.23~\% & 1.4~$\times$~10$^{{10}}$ \\" in table_latex(TABLE)


def test_the_best_cells_are_marked_everywhere_but_in_csv():
    column = Column("EER", [0.02, 0.010001, None, 0.01, float("nan")], "percent").with_best()
    table = Table("Systems", (column,))
    document = Document("", sections=(Section("", tables=(table,)),))
    assert [*map(column.is_best, column.cells)] == [False, True, False, True, False]
    assert document_text(document).count("1.00 % *") == 2
    assert table_latex(table).count(r"\textbf{\boldmath 1.00") == 2
    assert html_fragment(document).count("<b>1.00 %</b>") == 2
    assert table_csv(table).split()[2:4] == ["0.02", "0.010001"]
    assert column.with_best(max).best == 0.02
    assert Column("Alone", [0.5, None]).with_best().best is None


@pytest.mark.slow
@pytest.mark.parametrize("chart", CHARTS, ids=range(len(CHARTS)))
def test_every_layer_saves_in_every_format(chart, tmp_path):
    for suffix, start in {".png": b"\x89PNG", ".svg": b"<?xml", ".pdf": b"%PDF"}.items():
        save_chart(chart, tmp_path / f"plot{suffix}")
        assert (tmp_path / f"plot{suffix}").read_bytes().startswith(start)
    save_chart(chart, tmp_path / "plot.csv")
    assert len(read_csv(tmp_path / "plot.csv")) > 1


def test_a_plots_csv_holds_its_numbers(tmp_path):
    save_chart(SCORES.with_threshold(0.7), tmp_path / "plot.csv")
    rows = read_csv(tmp_path / "plot.csv")
    assert rows[:2] == [
        ["Series", "Score", "Upper edge", "Share (fraction)"],
        [TRICKY, "0.0", "0.1", "0.1"],
    ]
    assert rows[-1] == ["Threshold", "0.7", "", ""]


def test_a_document_survives_json():
    assert to_json(from_json(to_json(DOCUMENT), Document)) == to_json(DOCUMENT)


def test_terminal_text_has_no_escape_sequences():
    assert "\x1b" not in document_text(replace(DOCUMENT, title="\x1b[2J"))


def test_the_html_report_is_self_contained_and_says_how_to_repeat_it(result, tmp_path):
    write_report(tmp_path / "r.html", [result], SILENT)
    page = Page(tmp_path / "r.html")
    sha256 = hashlib.sha256(b"a b\n").hexdigest()
    assert {TRICKY, "How θ was found.", "A cited work.", sha256, "777"} <= set(page.texts)
    assert __version__ in "".join(page.texts)
    assert not {"Zoë", "Secret template"} & set(page.texts)
    assert [one[:5] for one in page.addresses if not one.startswith("#")] == ["data:"] * len(CHARTS)


def test_the_pdf_report_keeps_text_as_text_and_fits_wide_tables(result, tmp_path):
    wide = Table("Wide", tuple(Column(f"Column{n}", [f"cell-{n}-of-forty"]) for n in range(40)))
    document = replace(DOCUMENT, sections=(*DOCUMENT.sections, Section("More", tables=(wide,))))
    write_report(
        tmp_path / "r.pdf", [Reported(document, result.provenance, EncoderSettings)], SILENT
    )
    pages = PdfReader(tmp_path / "r.pdf").pages
    text = "".join(page.extract_text() for page in pages)
    for expected in (TRICKY, "How θ was found.", "not enough data", "cell-39-of-forty"):
        assert expected in text
    assert sum(len(page.images) for page in pages) == len(CHARTS)


def test_a_file_rewritten_after_the_result_gets_no_hash(pairs):
    now = time.time()
    os.utime(pairs, (now - 5, now - 5))
    record = record_result({"pairs": pairs}, None, SILENT, since=now - 10)
    assert record.inputs["pairs"].files[0].sha256 is None


def test_an_unknown_ending_is_refused(result, tmp_path):
    with pytest.raises(InputError, match=r"\.html or \.pdf"):
        write_report(tmp_path / "r.docx", [result], SILENT)
