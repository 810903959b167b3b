"""Parquet, HDF5, MATLAB and safetensors."""

import json
import struct

import h5py
import numpy as np
import polars as pl
import psutil
import pytest
from safetensors.numpy import save_file
from scipy.io import savemat

from engine.core.progress import Cancelled, Progress
from engine.data.source import Source
from engine.readers.loading import load_dataset


@pytest.mark.parametrize(
    "kind", [pl.List(pl.Float64), pl.Array(pl.Float32, 20), pl.List(pl.List(pl.Float32))]
)
def test_parquet_with_a_list_column(faces, kind):
    vectors = faces.embeddings[:, None] if kind.inner.is_nested() else faces.embeddings
    frame = pl.DataFrame(
        {
            "__index_level_0__": range(5, 18),
            "label": [*faces.identities, "Bo"],
            "embedding": pl.Series([*vectors.tolist(), None], dtype=kind),
            "image": [{"bytes": b""}] * 13,
        }
    )
    frame.write_parquet(faces.folder / "a.parquet")
    dataset = faces.load(faces.folder / "a.parquet")
    faces.check(dataset, faces.identities)
    assert [row.reason for row in dataset.skipped] == ["no embedding"]


def test_parquet_with_a_column_per_feature(faces):
    frame = pl.DataFrame(faces.embeddings).with_columns(
        id=pl.Series(faces.numbers), age=pl.Series(faces.ages, dtype=float)
    )
    frame.write_parquet(faces.folder / "a.parquet")
    faces.check(faces.load(faces.folder / "a.parquet"), faces.numbers, age=faces.ages)


def test_a_parquet_name_is_no_pattern(faces):
    pl.DataFrame({"x": faces.embeddings[:2]}).write_parquet(faces.folder / "a1.parquet")
    with (faces.folder / "a[1].parquet").open("wb") as stream:
        pl.DataFrame({"x": faces.embeddings}).write_parquet(stream)
    faces.check(faces.load(faces.folder / "a[1].parquet"))


def test_hdf5(faces):
    with h5py.File(faces.folder / "a.h5", "w") as file:
        file.create_dataset("set/features", data=faces.embeddings.astype(">f8"), compression="gzip")
        file["set/labels"] = faces.identities
        file["set/gender"] = np.array(faces.genders, "S6")
    faces.check(faces.load(faces.folder / "a.h5"), faces.identities, gender=faces.genders)


@pytest.mark.slow
def test_a_large_hdf5_array_is_read_when_it_is_needed(faces):
    values = np.random.default_rng(0).random((33_000, 512), np.float32)
    with h5py.File(faces.folder / "a.h5", "w") as file:
        file["features"] = values
        file.create_dataset("images", (33_000, 1000, 1000, 3), "u1", chunks=True)
        file.create_dataset("links", data=[file["features"].ref], dtype=h5py.ref_dtype)
    np.testing.assert_array_equal(faces.load(faces.folder / "a.h5").embeddings, values)


def test_hdf5_with_a_group_per_person(faces):
    with h5py.File(faces.folder / "a.h5", "w") as file:
        for name, vector in zip(faces.names, faces.embeddings, strict=True):
            file[name] = vector
    faces.check(faces.load(faces.folder / "a.h5"), faces.identities)


@pytest.mark.parametrize("way", ["link", "virtual", "storage"])
def test_hdf5_never_reads_another_file(faces, way):
    other = str(faces.folder / "other.h5")
    with h5py.File(other, "w") as file:
        file["x"] = faces.embeddings
    with h5py.File(faces.folder / "a.h5", "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(other, "x")
        elif way == "storage":
            file.create_dataset("x", (12, 20), "u1", external=[(other, 0, 240)])
        else:
            layout = h5py.VirtualLayout((12, 20), "f4")
            layout[:] = h5py.VirtualSource(other, "x", (12, 20))
            file.create_virtual_dataset("x", layout)
    assert "points to another file" in faces.refusal(faces.folder / "a.h5")


def test_hdf5_limits_come_from_the_header(faces):
    with h5py.File(faces.folder / "a.h5", "w") as file:
        file.create_dataset("x", (10**9, 512), "f4", chunks=(10, 512))
    assert "limit is 5,000,000" in faces.refusal(faces.folder / "a.h5")


@pytest.mark.slow
@pytest.mark.parametrize("as_cells", [False, True])
@pytest.mark.parametrize("in_columns", [False, True])
def test_matlab(faces, as_cells, in_columns):
    names = np.array(faces.identities, object if as_cells else str)
    features = faces.embeddings.T if in_columns else faces.embeddings
    savemat(faces.folder / "a.mat", {"fea": features, "names": names, "age": faces.ages})
    faces.check(faces.load(faces.folder / "a.mat"), faces.identities, age=faces.ages)


def test_matlab_struct(faces):
    savemat(faces.folder / "a.mat", {"data": {"X": faces.embeddings, "y": faces.numbers}})
    faces.check(faces.load(faces.folder / "a.mat"), faces.numbers)


def test_a_matlab_file_that_crashes_scipy_is_refused(faces):
    path = faces.folder / "a.mat"
    savemat(path, {"X": faces.embeddings})
    content = bytearray(path.read_bytes())
    content[content.index(faces.embeddings.tobytes("F")) - 8] = 0  # the type of its numbers
    assert "a.mat is cut short, damaged" in faces.refusal(faces.write("a.mat", content))


def test_a_large_matlab_matrix_arrives_whole_or_is_cancelled(faces):
    faces.embeddings = np.random.default_rng(1).random((3000, 200), np.float32)
    path = faces.folder / "a.mat"
    savemat(path, {"X": faces.embeddings})
    faces.check(faces.load(path))
    progress = Progress(on_report=lambda *_: progress.cancel())
    others = set(psutil.Process().children())
    with pytest.raises(Cancelled):
        load_dataset(Source(path), progress)
    assert set(psutil.Process().children()) <= others


def test_unlabelled_matlab_matrix_that_may_be_transposed(faces):
    faces.embeddings = np.random.default_rng(1).random((50, 128), np.float32)
    path = faces.folder / "a.mat"
    savemat(path, {"X": faces.embeddings.T})
    assert "--samples-in" in faces.refusal(path)
    faces.check(faces.load(path, samples_in="columns"))


def test_matlab_7_3(faces):
    def characters(group, key, texts):
        codes = [[ord(letter) for letter in text.ljust(max(map(len, texts)))] for text in texts]
        group[key] = np.array(codes, np.uint16).T
        group[key].attrs["MATLAB_class"] = np.bytes_("char")
        return group[key].ref

    path = faces.folder / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["features"] = faces.embeddings.T
        file["age"] = np.array([faces.ages], float)
        cells = file.create_group("#refs#")
        links = [characters(cells, str(at), [one]) for at, one in enumerate(faces.identities)]
        file.create_dataset("labels", data=[links], dtype=h5py.ref_dtype)
        characters(file, "gender", faces.genders)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    faces.check(faces.load(path), faces.identities, age=faces.ages, gender=faces.genders)


def test_safetensors(faces):
    path = faces.folder / "a.safetensors"
    tensors = {"embeddings": faces.embeddings, "labels": np.array(faces.numbers)}
    save_file(tensors, path, {"format": "pt", "gender": json.dumps(faces.genders)})
    faces.check(faces.load(path), faces.numbers, gender=faces.genders)


def test_safetensors_in_bfloat16(faces):
    faces.embeddings = np.rint(faces.embeddings * 8) / 8
    data = (faces.embeddings.view(np.uint32) >> 16).astype("<u2").tobytes()
    header = json.dumps({"x": {"dtype": "BF16", "shape": [12, 20], "data_offsets": [0, 480]}})
    content = struct.pack("<Q", len(header)) + header.encode() + data
    faces.check(faces.load(faces.write("a.safetensors", content)))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["parquet", "h5", "mat", "safetensors", "npz"])
def test_a_file_cut_short_anywhere_is_refused(faces, suffix):
    path = faces.folder / f"a.{suffix}"
    arrays = {"x": faces.embeddings}
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    else:
        {
            "parquet": lambda: pl.DataFrame(arrays).write_parquet(path),
            "mat": lambda: savemat(path, arrays),
            "safetensors": lambda: save_file(arrays, path),
            "npz": lambda: np.savez(path, **arrays),
        }[suffix]()
    whole = path.read_bytes()
    for size in range(3, len(whole) - 1, len(whole) // (3 if suffix in ("mat", "h5") else 15)):
        assert path.name in faces.refusal(faces.write(path.name, whole[:size]))
