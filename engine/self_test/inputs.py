"""Writes a few sample rows in every input format, and reads them back."""

import json
import pickle
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import polars as pl
from safetensors.numpy import save_file
from scipy.io import savemat

from engine.arrays import Floats
from engine.datasets.loading import load_dataset
from engine.datasets.sample import POPULATION, sample_dataset
from engine.datasets.source import Source
from engine.self_test.expectations import expect
from resources import RESOURCES

_WORKBOOK = RESOURCES / "synthetic-labels.xlsx"  # the identities of the sample's first rows
_ROWS = 12


def check_input_formats(folder: Path) -> str:
    sample = sample_dataset(POPULATION).subset(np.arange(_ROWS))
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
    for suffix in ("npy", "safetensors", "txt"):
        yield Source(path(suffix), labels=_WORKBOOK)

    for number, (person, row) in enumerate(zip(people, rows, strict=True)):
        (folder / "people" / person).mkdir(parents=True, exist_ok=True)
        np.save(folder / "people" / person / f"{number:02}.npy", row)
    yield Source(folder / "people")
