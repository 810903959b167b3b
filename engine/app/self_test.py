"""The engine's part of `antipode --self-test`: every input and output format, and every library."""

import json
import os
import pickle
import zipfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import save_file
from scipy.io import savemat

from engine.app.report import REPORT_FORMATS, Reported, write_report
from engine.core.arrays import Floats
from engine.core.frames import pl
from engine.core.progress import SILENT
from engine.data.photo_settings import PhotoSettings
from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from engine.data.source import Source
from engine.data.unit_rows import UnitRows
from engine.documents.chart_export import CHART_FORMATS, save_chart
from engine.documents.document import Document
from engine.documents.text_export import TABLE_FORMATS, save_table
from engine.pairwise.extremes import lowest_cosines
from engine.readers.loading import load_dataset
from engine.verification.experiment import prepare
from engine.verification.export import export_scores
from engine.verification.settings import EXPORT_FORMATS, EvaluationSettings, score_files
from resources import RESOURCES

_WORKBOOK = RESOURCES / "synthetic-labels.xlsx"  # the identities of the sample's first rows
_READ_ROWS = 12
_ROWS, _DIMENSION, _CHECKED_ROWS = 12_000, 512, 100
_SIGNATURES = {
    ".png": b"\x89PNG",
    ".svg": b"<?xml",
    ".pdf": b"%PDF",
    ".html": b"<!DOCTYPE html>",
    ".csv": b"\xef\xbb\xbf",
    ".tex": b"%",
}
_WRITTEN_ROWS = 40


class CheckFailed(Exception):
    """A check did not hold. Unlike `assert`, it is also raised in an optimised build."""


def expect(condition: object, complaint: str) -> None:
    """Raise CheckFailed with the complaint unless the condition holds."""
    if not condition:
        raise CheckFailed(complaint)


def check_input_formats(folder: Path) -> str:
    """Write a sample into `folder` in every format and read it back. Returns what was read."""
    sample = sample_dataset(POPULATION).subset(np.arange(_READ_ROWS))
    people = [str(name) for name in sample.require_identities("the test").texts()]
    read = []
    for source in _write_sources(folder, sample.embeddings, people):
        dataset = load_dataset(source)
        identities = dataset.identities.texts() if dataset.identities else None
        expect(np.array_equal(dataset.embeddings, sample.embeddings), f"{dataset.title} is misread")
        expect(identities == people, f"the identities of {dataset.title} are misread")
        read.append(dataset.title)
    return ", ".join(read)


def _write_sources(folder: Path, rows: Floats, people: list[str]) -> Iterator[Source]:
    def path(suffix: str) -> Path:
        return folder / f"rows.{suffix}"

    np.savez(path("npz"), embeddings=rows, identity=people)
    path("pkl").write_bytes(pickle.dumps({"feats": rows, "ids": people}))
    records = [
        {"name": one, "embedding": row.tolist()} for one, row in zip(people, rows, strict=True)
    ]
    path("json").write_text(json.dumps(records))
    table = pl.DataFrame(rows).with_columns(identity=pl.Series(people))
    table.write_parquet(path("parquet"))
    table.write_csv(path("csv"))
    path("tsv").write_text(table.write_csv(separator="\t"), encoding="utf-16")
    with h5py.File(path("h5"), "w") as file:
        file.update(embeddings=rows, identity=people)
    savemat(path("mat"), {"embeddings": rows, "identity": np.array(people, dtype=object)})
    for suffix in ("npz", "pkl", "json", "parquet", "csv", "tsv", "h5", "mat"):
        yield Source(path(suffix))

    np.save(path("npy"), rows)
    save_file({"embeddings": rows}, path("safetensors"))
    np.savetxt(path("txt"), rows)
    _write_tensor(path("pt"), rows)
    for suffix in ("npy", "safetensors", "txt", "pt"):
        yield Source(path(suffix), labels=(_WORKBOOK,))

    for number, (person, row) in enumerate(zip(people, rows, strict=True)):
        (folder / "people" / person).mkdir(parents=True, exist_ok=True)
        np.save(folder / "people" / person / f"{number:02}.npy", row)
    yield Source(folder / "people")


def _write_tensor(path: Path, rows: Floats) -> None:
    """Write what `torch.save` does, with its pickle spelt out since PyTorch is not at hand."""
    count, width = rows.shape
    storage = f"(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI{rows.size}\ntQ"
    view = f"I0\n(I{count}\nI{width}\nt(I{width}\nI1\nt"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows/data.pkl", f"ctorch._utils\n_rebuild_tensor_v2\n({storage}{view}tR.")
        archive.writestr("rows/data/0", rows.astype("<f4").tobytes())


def check_large_set() -> str:
    """Check the lowest cosines of a set that is large enough for the integer screen."""
    unit = UnitRows.of(np.random.default_rng(0).standard_normal((_ROWS, _DIMENSION), np.float32))
    lowest, _ = lowest_cosines(unit, SILENT)
    plain = (unit[:_CHECKED_ROWS] @ unit[:].T).min(axis=1)
    expect(np.allclose(lowest[:_CHECKED_ROWS], plain, atol=1e-5), "the lowest cosines are wrong")
    return f"{_ROWS:,} × {_DIMENSION}"


def check_photos(folder: Path, settings: PhotoSettings) -> str:
    """Embed a folder of photos, most of which must give a face."""
    dataset = load_dataset(Source(folder, photos=settings))
    expect(len(dataset) > len(dataset.skipped), "most photos gave no embedding")
    expect(os.environ.get("ORT_DISABLE_TELEMETRY") == "1", "onnxruntime's telemetry is not off")
    return f"{len(dataset):,} embedded, {len(dataset.skipped):,} skipped, telemetry off"


def check_document_exports(document: Document, folder: Path) -> str:
    """Write a plot, a table and a report in every format, and check how each file begins."""
    chart = next(chart for section in document.sections for chart in section.charts)
    table = next(table for section in document.sections for table in section.tables)
    results = [Reported.recorded(document, {}, None, SILENT)]
    for suffix in CHART_FORMATS:
        save_chart(chart, folder / f"plot{suffix}")
    for suffix in TABLE_FORMATS:
        save_table(table, folder / f"table{suffix}")
    for suffix in REPORT_FORMATS:
        write_report(folder / f"report{suffix}", results, SILENT)
    written = sorted(folder.iterdir())
    for path in written:
        expect(path.read_bytes().startswith(_SIGNATURES[path.suffix]), f"{path.name} is malformed")
    return ", ".join(path.name for path in written)


def check_data_exports(folder: Path) -> str:
    """Save a dataset and export scores in every format, and read them back."""
    data = sample_dataset(POPULATION).subset(np.arange(_WRITTEN_ROWS))
    save_dataset(data, folder / "rows.npz")
    saved = load_dataset(Source(folder / "rows.npz"))
    expect(np.array_equal(saved.embeddings, data.embeddings), "a saved dataset is misread")
    experiment = prepare(data, settings=EvaluationSettings(methods=("cosine",)), progress=SILENT)
    for kind in EXPORT_FORMATS:
        path = folder / f"{kind}.txt"
        export_scores(experiment, path, kind, SILENT)
        files = score_files(path, ["cosine"], kind)["cosine"]
        lines = sum(len(file.read_bytes().splitlines()) for file in files)
        expect(lines >= _WRITTEN_ROWS * (_WRITTEN_ROWS - 1) // 2, f"the {kind} export lacks scores")
    return ", ".join(["npz", *EXPORT_FORMATS])
