"""Score files made from the synthetic sample, to try the page on and to show a layout."""

from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from engine.core.files import replacing
from engine.data.sample import POPULATION, sample_dataset

_ROWS = 800  # 200 people for development, and as many others for the test
_IMPOSTORS = 10_000


def sample_score_paths() -> tuple[Path, Path]:
    """Where the development file and the test file are kept."""
    folder = user_cache_path("Antipode", appauthor=False)
    return folder / "synthetic-development-scores.txt", folder / "synthetic-test-scores.txt"


def write_sample_scores() -> tuple[Path, Path]:
    """A development file and a test file of cosines, in bob's two columns."""
    paths = sample_score_paths()
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths):
        content = _lines(np.arange(_ROWS) + number * _ROWS).encode()
        if not path.is_file() or path.read_bytes() != content:  # once read, it is an input
            with replacing(path) as stream:
                stream.write(content)
    return paths


def _lines(rows: np.ndarray) -> str:
    population = sample_dataset(POPULATION)
    people = population.require_identities("the sample").codes[rows]
    # Each person's rows are neighbours, so pairs of neighbours supply the genuine ones.
    neighbours = np.stack([np.arange(len(rows) - 1), np.arange(1, len(rows))])
    others = np.random.default_rng(0).integers(len(rows), size=(2, _IMPOSTORS))
    first, second = np.hstack([neighbours, others[:, others[0] != others[1]]])
    unit = population.unit[rows]
    labels = np.where(people[first] == people[second], 1, -1).tolist()
    cosines = np.vecdot(unit[first], unit[second]).tolist()
    return "".join(f"{label} {cosine:.4f}\n" for label, cosine in zip(labels, cosines, strict=True))
