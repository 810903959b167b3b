"""Files that PyTorch wrote, by tests/fixtures/pytorch/write.py, and damaged copies of them."""

import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parents[3] / "fixtures" / "pytorch"
ROWS = (np.arange(6 * 16).reshape(6, 16) * 37 % 101 - 50) / 8
NAMES = ["ann", "ann", "bob", "bob", "José", "José"]
NUMBERS = ["4", "4", "7", "7", "9", "9"]


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("tensor.pt", None),
        ("gpu.pt", NAMES),
        ("gpu-legacy.pt", NAMES),
        ("lists.pt", NAMES),
        ("batches.pt", NUMBERS),
        ("scalars.pt", NUMBERS),
        ("dumped.pkl", NUMBERS),
    ],
)
@pytest.mark.parametrize("renamed", [False, True])
def test_layouts(faces, name, people, renamed):
    dataset = faces.load(faces.write("a.bin" if renamed else name, (FIXTURES / name).read_bytes()))
    np.testing.assert_array_equal(dataset.embeddings, ROWS)
    assert (dataset.identities.texts() if dataset.identities else None) == people


@pytest.mark.parametrize("name", ["kinds.pt", "kinds-legacy.pt"])
@pytest.mark.parametrize(
    "kind",
    ["half", "bfloat", "double", "view", "turned", "parameter", "tagged"]
    + [f"int{bits}" for bits in (8, 16, 32, 64)],
)
def test_types_and_views(faces, name, kind):
    dataset = faces.load(FIXTURES / name, feature_columns=(kind,))
    np.testing.assert_array_equal(dataset.embeddings, 8 * ROWS if "int" in kind else ROWS)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("checkpoint.pt", "model or checkpoint"),
        ("model.pt", "model or checkpoint"),
        ("script.pt", "TorchScript"),
        ("sparse.pt", "sparse"),
    ],
)
def test_what_holds_no_embeddings_is_named(faces, name, cause):
    assert cause in faces.refusal(FIXTURES / name)


@pytest.mark.parametrize("name", ["gpu.pt", "gpu-legacy.pt", "dumped.pkl"])
def test_a_file_that_is_cut_short(faces, name):
    assert "cut short" in faces.refusal(faces.write(name, (FIXTURES / name).read_bytes()[:-40]))


def test_appended_files_lose_nothing(faces):
    assert len(faces.load(faces.write("a.pt", 2 * (FIXTURES / "gpu-legacy.pt").read_bytes()))) == 12
    refusal = faces.refusal(faces.write("a.pt", 2 * (FIXTURES / "gpu.pt").read_bytes()))
    assert "appended" in refusal or "zip64" in refusal  # later Pythons refuse it themselves


def test_a_model_in_a_folder_is_no_dataset(faces):
    faces.npy("run/lfw.npy", faces.embeddings)
    faces.write("run/names.txt", "\n".join(faces.identities))
    faces.write("run/best.pth", (FIXTURES / "checkpoint.pt").read_bytes())
    faces.check(faces.load(faces.folder / "run"), faces.identities)


def archive_with(pickled):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a/data.pkl", pickled)
        archive.writestr("a/data/0", ROWS.astype("<f4").tobytes())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("offset", "shape", "steps", "cause"),
    [
        (1, (6, 16), (16, 1), "beyond its data"),
        (0, (6, 16), (1 << 62, 1), "beyond its data"),
        (0, (6, 16), (-16, 1), "impossible"),
        (0, (1 << 22, 1 << 12), (0, 0), "repeats its own"),
    ],
)
def test_a_view_stays_within_its_storage(faces, offset, shape, steps, cause):
    storage = "(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI96\ntQ"
    view = "I{}\n(I{}\nI{}\nt(I{}\nI{}\nt".format(offset, *shape, *steps)
    pickled = f"ctorch._utils\n_rebuild_tensor_v2\n({storage}{view}tR."
    assert cause in faces.refusal(faces.write("a.pt", archive_with(pickled)))


def test_no_code_runs(faces):
    marker = faces.folder / "ran"

    class Call:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    assert "run code" in faces.refusal(faces.write("a.pt", archive_with(pickle.dumps(Call()))))
    assert not marker.exists()
