"""What a report holds, and in which order."""

import hashlib
import json
import re
from datetime import date
from html import unescape
from pathlib import Path

import pytest
from msgspec.structs import replace
from PIL import Image
from pypdf import PdfReader

from engine.app.api import antipode
from engine.app.report import Reported, write_report
from engine.core import citations
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.saving import save_dataset
from engine.documents.document import (
    Column,
    Document,
    FaceRow,
    FaceSheet,
    Headline,
    Note,
    Photo,
    Section,
    Table,
)
from engine.documents.report_layout import ReportSettings
from engine.methods.settings import EncoderSettings
from tests.engine.verification import oracle

STUDY = Path(__file__).parents[2] / "fixtures" / "format-2.antipode-study"


def table(title, rows):
    return Table(title, (Column("Name", [f"{title} row {row}" for row in range(rows)]),))


DOCUMENT = Document(
    "Trial",
    (Headline("EER", "1.00 %", "rough"), Headline("Decision", "Accepted")),
    (Note("Mind <this>.", warning=True),),
    (
        Section("Rates, in short", tables=(table("Overview", 40), table("Points", 17))),
        Section("Worst pairs", tables=(table("Pairs", 30),)),
        Section("Groups", tables=(table("Gaps", 16),)),
    ),
    method=("A jackknife gave it.",),
    citations=(citations.LEACE,),
)


def text_of(path):
    if path.suffix == ".pdf":
        return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def report(path, *documents, inputs=None, settings=None, **chosen):
    results = [Reported.recorded(one, inputs or {}, settings, SILENT) for one in documents]
    write_report(path, results, SILENT, ReportSettings(**chosen))
    return text_of(path)


@pytest.fixture(params=["html", "pdf"])
def path(request, tmp_path):
    return tmp_path / f"report.{request.param}"


def test_findings_come_first_and_long_lists_last(path):
    text = report(path, DOCUMENT)
    expected = [
        "EER came to 1.00 % (rough). Decision: Accepted.",
        "Mind <this>.",
        f"{date.today():%B %Y}",
        "Contents",
        "Table 1. Overview.",
        "See Appendix A for “Points”.",
        "Table 2. Gaps.",
        "A jackknife gave it.",
        "Belrose, Schneider-Joseph",
        "Efron and Stein",
        "Table A1. Points.",
        "Table B1. Pairs.",
    ]
    assert sorted(expected, key=text.index) == expected
    assert "Wilson" not in text


def test_the_contents_give_the_right_pages(tmp_path):
    long = Section("Long", tables=(table("Many", 150),))
    text = report(tmp_path / "r.pdf", replace(DOCUMENT, sections=(long, *DOCUMENT.sections)))
    reader = PdfReader(tmp_path / "r.pdf")
    place = next(n for n, page in enumerate(reader.pages) if "Gaps row 0" in page.extract_text())
    (mark,) = (one for one in reader.outline if one.title.endswith("Groups"))
    assert reader.get_destination_page_number(mark) == place > 1
    assert re.search(rf"\.\s*{place + 1}\s*2 Groups", text)


def test_a_documents_own_sentences_open_its_report(path):
    text = report(path, replace(DOCUMENT, findings=("It errs once in a hundred.",)))
    assert text.index("It errs once") < text.index("Contents") < text.index("1.00 %")
    assert "came to" not in text


def test_sections_are_chosen_by_title(path):
    text = report(path, DOCUMENT, report_sections=("rates in short", "Worst pairs"))
    assert "Left out for length: “Points”." in text
    assert not re.search("Gaps|Pairs row|jackknife|Belrose|Appendix", text)
    with pytest.raises(InputError, match="Its sections are: Rates, in short; Worst pairs"):
        report(path, DOCUMENT, report_sections=("Rats",))


def test_several_results_share_their_hashes_and_references(path, tmp_path):
    (file := tmp_path / "scores.txt").write_bytes(b"1 1\n")
    text = report(path, DOCUMENT, DOCUMENT, inputs={"scores": file, "dev": file})
    for once in (hashlib.sha256(b"1 1\n").hexdigest(), "Belrose", "A jackknife gave it."):
        assert text.count(once) == 1
    assert "2 Trial (2)" in text
    assert "Table 4. Gaps." in text


@pytest.mark.parametrize("erase", [(), ("age",)])
def test_erasure_is_listed_only_if_something_was_erased(tmp_path, erase):
    text = report(tmp_path / "r.html", DOCUMENT, settings=EncoderSettings(erase=erase))
    assert "Bins 4 --bins" in text
    assert ("--erasure" in text) is ("--erase " in text) is bool(erase)


@pytest.mark.parametrize("wanted", [False, True])
def test_faces_are_shown_only_on_request(path, tmp_path, wanted):
    files = [tmp_path / f"{colour}.png" for colour in ("red", "green", "blue")]
    for file in files:
        Image.new("RGB", (40, 40), file.stem).save(file)
    row = FaceRow("Ada", (Photo(str(files[0]), "", (0.2, 0.2, 0.5, 0.5)), Photo("gone.png")))
    pairs = Table("Pairs", (Column("Photo", [str(files[1])], "photo"), Column("Name", ["Ada"])))
    section = Section("Faces", tables=(pairs,), faces=(FaceSheet("Alike", (row,)),))
    document = Document("Trial", sections=(section,), photos=(Photo(str(files[2])),))
    text = report(path, document, report_faces=wanted)
    if path.suffix == ".pdf":
        shown = sum(len(page.images) for page in PdfReader(path).pages)
    else:
        shown = path.read_text(encoding="utf-8").count("data:image/jpeg")
    assert shown == 3 * wanted
    assert ("Not readable" in text) is wanted


@pytest.mark.slow
def test_a_study_is_shown_and_reported_from_its_stored_results(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.app.analyses.Request.run", None)
    stored = [one for one in json.loads(STUDY.read_bytes())["study"]["entries"] if one["document"]]
    chosen = "--report-sections", "Method,How to repeat this"
    shown = cli.json("show", STUDY, "--report", tmp_path / "cli.html", *chosen)["analyses"]
    assert [one["result"] for one in shown] == [one["summary"] for one in stored]
    study = antipode.Study(STUDY)
    study.save_report(tmp_path / "api.html", report_sections=chosen[1])
    assert text_of(tmp_path / "api.html") == text_of(tmp_path / "cli.html")
    for entry, result in zip(stored, study.results, strict=True):
        assert entry["summary"].items() <= result.summary().items()
        assert entry["document"]["title"] in text_of(tmp_path / "api.html")


@pytest.mark.slow
def test_a_later_enrollment_reports_the_encoder_that_it_used(tmp_path):
    gallery, data = antipode.Gallery(), oracle.faces(40)
    gallery.enroll(data, rows="1-80", length=256, bins=3)
    gallery.enroll(data, only_new=True).save_report(tmp_path / "r.html")
    assert "Template length 256 --length Bins 3 --bins" in text_of(tmp_path / "r.html")


def test_report_options_need_a_report(cli, tmp_path):
    save_dataset(oracle.faces(4), tmp_path / "faces.npz")
    assert "needs --report" in cli.error("inspect", tmp_path / "faces.npz", "--report-faces")
