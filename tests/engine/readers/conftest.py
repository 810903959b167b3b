"""One small set of faces, which the tests write in every form and expect back unchanged."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.source import Layout, Source, TableFormat
from engine.readers.loading import load_dataset


@dataclass
class Faces:
    folder: Path

    def __post_init__(self):
        self.embeddings = np.random.default_rng(3).standard_normal((12, 20)).astype(np.float32)
        self.identities = [name for name in ("007", "7", "Ann Lee", "José") for _ in range(3)]
        self.numbers = [number for number in (5, 9, 12, 40) for _ in range(3)]
        self.names = [f"{person}/{row:02}.jpg" for row, person in enumerate(self.identities)]
        self.genders = ["male"] * 6 + ["female"] * 6
        self.ages = [20 + 3 * row for row in range(12)]

    def text(self, name, before=None, after=None, *, header=True, sep=",", features="f{}"):
        """Write a table with the columns `before` and `after` on either side of the features."""
        middle = {features.format(at): values for at, values in enumerate(self.embeddings.T)}
        columns = (before or {}) | (middle if features else {}) | (after or {})
        rows = [columns] * header + list(zip(*columns.values(), strict=True))
        return self.write(name, "".join(sep.join(map(str, row)) + "\n" for row in rows))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def npy(self, name, values):
        path = self.write(name, b"")
        np.save(path, values)
        return path

    def npz(self, name="faces.npz", /, **arrays):
        np.savez(self.folder / name, **arrays)
        return self.folder / name

    @staticmethod
    def load(path, labels=None, **options):
        layout, table = Layout.from_values(options), TableFormat.from_values(options)
        files = [labels] if isinstance(labels, Path) else labels or ()
        formats = {"labels_format" if labels else "table_format": table}
        return load_dataset(Source(path, tuple(files), layout=layout, **formats))

    def refusal(self, path, labels=None, **options):
        with pytest.raises(InputError) as raised:
            self.load(path, labels, **options)
        return str(raised.value)

    def check(self, dataset, identities=None, **attributes):
        """The dataset has these embeddings, and exactly the labels given."""
        np.testing.assert_array_equal(dataset.embeddings, self.embeddings)
        assert dataset.embeddings.dtype == np.float32
        found = dataset.identities.texts() if dataset.identities else None
        assert found == (identities and list(map(str, identities)))
        assert {name: labels.texts() for name, labels in dataset.attributes.items()} == {
            name: list(map(str, values)) for name, values in attributes.items()
        }


@pytest.fixture
def faces(tmp_path):
    return Faces(tmp_path)
