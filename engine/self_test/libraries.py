"""Checks of the parts that the sample alone does not reach."""

import os
from pathlib import Path

import numpy as np

from engine.datasets.loading import load_dataset
from engine.datasets.source import Source
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.extremes import lowest_cosines
from engine.photos.settings import PhotoSettings
from engine.progress import SILENT
from engine.self_test.expectations import expect

_ROWS, _DIMENSION, _CHECKED_ROWS = 12_000, 512, 100


def check_large_set() -> str:
    """Large enough for the integer screen, where the processor has one."""
    unit = UnitRows.of(np.random.default_rng(0).standard_normal((_ROWS, _DIMENSION), np.float32))
    lowest, _ = lowest_cosines(unit, SILENT)
    plain = (unit[:_CHECKED_ROWS] @ unit[:].T).min(axis=1)
    expect(np.allclose(lowest[:_CHECKED_ROWS], plain, atol=1e-5), "the lowest cosines are wrong")
    return f"{_ROWS:,} × {_DIMENSION}"


def check_photos(folder: Path, settings: PhotoSettings) -> str:
    dataset = load_dataset(Source(folder, photos=settings))
    expect(len(dataset) > len(dataset.skipped), "most photos gave no embedding")
    expect(os.environ.get("ORT_DISABLE_TELEMETRY") == "1", "onnxruntime's telemetry is not off")
    return f"{len(dataset):,} embedded, {len(dataset.skipped):,} skipped, telemetry off"
