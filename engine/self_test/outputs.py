"""Writes every output format."""

from pathlib import Path

import numpy as np

from engine.datasets.loading import load_dataset
from engine.datasets.sample import POPULATION, sample_dataset
from engine.datasets.saving import save_dataset
from engine.datasets.source import Source
from engine.progress import SILENT
from engine.reporting.chart_export import CHART_FORMATS, save_chart
from engine.reporting.document import Document
from engine.reporting.report import REPORT_FORMATS, write_report
from engine.reporting.table_export import TABLE_FORMATS, save_table
from engine.self_test.expectations import expect
from engine.studies.provenance import record_result
from engine.verification.experiment import prepare
from engine.verification.export import export_scores
from engine.verification.export_files import EXPORT_FORMATS, score_files
from engine.verification.settings import EvaluationSettings

_SIGNATURES = {
    ".png": b"\x89PNG",
    ".svg": b"<?xml",
    ".pdf": b"%PDF",
    ".html": b"<!DOCTYPE html>",
    ".csv": b"\xef\xbb\xbf",
    ".tex": b"%",
}
_ROWS = 40


def check_document_exports(document: Document, folder: Path) -> str:
    chart = next(chart for section in document.sections for chart in section.charts)
    table = next(table for section in document.sections for table in section.tables)
    provenance = record_result({}, None, SILENT)
    for suffix in CHART_FORMATS:
        save_chart(chart, folder / f"plot{suffix}")
    for suffix in TABLE_FORMATS:
        save_table(table, folder / f"table{suffix}")
    for suffix in REPORT_FORMATS:
        write_report(folder / f"report{suffix}", document, provenance, SILENT)
    written = sorted(folder.iterdir())
    for path in written:
        expect(path.read_bytes().startswith(_SIGNATURES[path.suffix]), f"{path.name} is malformed")
    return ", ".join(path.name for path in written)


def check_data_exports(folder: Path) -> str:
    data = sample_dataset(POPULATION).subset(np.arange(_ROWS))
    save_dataset(data, folder / "rows.npz")
    saved = load_dataset(Source(folder / "rows.npz"))
    expect(np.array_equal(saved.embeddings, data.embeddings), "a saved dataset is misread")
    experiment = prepare(data, settings=EvaluationSettings(methods=("cosine",)), progress=SILENT)
    for kind in EXPORT_FORMATS:
        path = folder / f"{kind}.txt"
        export_scores(experiment, path, kind, SILENT)
        files = score_files(path, ["cosine"], kind)["cosine"]
        lines = sum(len(file.read_bytes().splitlines()) for file in files)
        expect(lines >= _ROWS * (_ROWS - 1) // 2, f"the {kind} export lacks scores")
    return ", ".join(["npz", *EXPORT_FORMATS])
