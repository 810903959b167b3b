import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

USUAL_NAMES = ("identity", "id", "ids", "label", "labels", "y", "subject")


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "f2", "g", "i1", ">i2", "u1", "i8"])
def test_any_number_type(faces, dtype):
    faces.embeddings = np.abs(np.rint(faces.embeddings * 20))
    faces.check(faces.load(faces.npy("a.npy", faces.embeddings.astype(dtype))))


@pytest.mark.parametrize("shape", [(12, 1, 20), (1, 12, 20), (12, 20, 1, 1)])
def test_spare_axes(faces, shape):
    faces.check(faces.load(faces.npy("a.npy", faces.embeddings.reshape(shape))))


def test_fortran_order(faces):
    faces.check(faces.load(faces.npy("a.npy", np.asfortranarray(faces.embeddings))))


@pytest.mark.parametrize("shape", [(20,), (1, 20), (20, 1)])
def test_one_vector(faces, shape):
    faces.embeddings = faces.embeddings[:1]
    faces.check(faces.load(faces.npy("a.npy", faces.embeddings.reshape(shape))))
    path = faces.npz(embedding=faces.embeddings.reshape(shape), identity=["Ann"])
    faces.check(faces.load(path), ["Ann"])


@pytest.mark.parametrize(
    "key",
    [*USUAL_NAMES, "subject_id", "person", "name", "Person_ID", "train_y"],
)
def test_usual_identity_names(faces, key):
    path = faces.npz(whatever=faces.embeddings, **{key: faces.identities})
    faces.check(faces.load(path), faces.identities)


def test_arrays_without_keys(faces):
    np.savez_compressed(faces.folder / "a.npz", faces.embeddings, faces.numbers)
    faces.check(faces.load(faces.folder / "a.npz"), faces.numbers)


def test_other_arrays_are_left_out(faces):
    extras = {"boxes": np.ones((12, 4)), "mean": np.ones(20), "model": "r100", "name": ["a", "b"]}
    dataset = faces.load(faces.npz(vecs=faces.embeddings, y=faces.numbers, **extras))
    faces.check(dataset, faces.numbers)
    assert any("boxes" in note for note in dataset.notes)


def test_two_sets_in_one_archive_need_a_choice(faces):
    path = faces.npz(train=faces.embeddings[::-1], test=faces.embeddings)
    assert "several arrays" in faces.refusal(path)
    faces.check(faces.load(path, feature_columns=["test"]))


def test_labels_of_a_chosen_set_go_with_it(faces):
    path = faces.npz(
        X_train=faces.embeddings[::-1],
        y_train=faces.numbers[::-1],
        X_test=faces.embeddings,
        y_test=faces.numbers,
    )
    faces.check(faces.load(path, feature_columns=["X_test"]), faces.numbers)


def test_label_types(faces):
    path = faces.npz(
        feats=faces.embeddings,
        ids=np.array(faces.numbers, float)[:, None],
        gender=np.array(faces.genders, object),
        site=np.array([name.encode() for name in faces.identities]),
    )
    faces.check(faces.load(path), faces.numbers, gender=faces.genders, site=faces.identities)


def test_structured_array(faces):
    rows = np.array(
        list(zip(faces.identities, faces.embeddings, strict=True)), [("id", "U9"), ("v", "f4", 20)]
    )
    faces.check(faces.load(faces.npy("a.npy", rows)), faces.identities)


def test_dict_saved_by_numpy(faces):
    path = faces.npy("a.npy", {"emb": faces.embeddings, "label": faces.identities})
    faces.check(faces.load(path), faces.identities)


def test_label_column_inside_a_matrix_is_never_a_feature(faces):
    path = faces.npy("a.npy", np.column_stack([faces.embeddings, faces.numbers]))
    assert "column 21" in faces.refusal(path)
    faces.check(faces.load(path, identity_column=["21"]), faces.numbers)


def test_folder_per_person(faces):
    for name, vector in zip(faces.names, faces.embeddings, strict=True):
        faces.npy(f"set/{name}.npy", vector)
    faces.write("set/7/._03.npy", b"junk")
    faces.check(faces.load(faces.folder / "set"), faces.identities)
    faces.npy("set/7/99.npy", np.ones(19))
    assert "7/99.npy” has 19 values" in faces.refusal(faces.folder / "set")


def test_file_per_person(faces):
    for row in range(0, 12, 3):
        faces.npy(f"set/{faces.identities[row]}.npy", faces.embeddings[row : row + 3])
    faces.check(faces.load(faces.folder / "set"), faces.identities)


def test_failed_rows_are_skipped_with_their_reasons(faces):
    faces.embeddings[2], faces.embeddings[5, 1] = 0, np.nan
    dataset = faces.load(faces.npz(x=faces.embeddings, y=faces.identities))
    found = [(row.row, row.identity, row.reason) for row in dataset.skipped]
    assert found == [(2, "007", "all zeros"), (5, "7", "not finite")]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((0, 20)), "empty"),
        (np.ones((3, 4, 5)), "(3, 4, 5)"),
        (np.array(["a", "b"]), "If it holds labels"),
        (np.ones((3, 20), complex), "no embeddings"),
    ],
)
def test_arrays_that_are_no_embeddings(faces, values, cause):
    assert cause in faces.refusal(faces.npy("a.npy", values))


def test_broken_files(faces):
    whole = faces.npy("a.npy", faces.embeddings).read_bytes()
    assert "860 of the 960 bytes" in faces.refusal(faces.write("a.npy", whole[:-100]))
    assert "is empty" in faces.refusal(faces.write("a.npy", b""))
    assert "does not exist" in faces.refusal(faces.folder / "absent.npy")
    path = faces.npz(x=faces.embeddings, y=faces.numbers[:-1])
    assert "12 rows, but “y” has 11" in faces.refusal(path)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((5_000_001, 8), "limit is 5,000,000"),
        ((10, 65_537), "limit is 65,536"),
        ((5_000_000, 65_536), "GB of memory"),
    ],
)
def test_limits_are_checked_from_the_header(faces, shape, cause):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    assert cause in faces.refusal(faces.write("a.npy", header.getvalue()))
    with zipfile.ZipFile(faces.folder / "a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    assert cause in faces.refusal(faces.folder / "a.npz")


def test_loading_makes_no_copy(faces):
    values = np.ones((30_000, 512), np.float32)
    values[7] = 0
    for path in (faces.npy("a.npy", values), faces.npz(x=values, y=np.arange(len(values)))):
        tracemalloc.start()
        faces.load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.5 * values.nbytes


def test_labels_alone_are_no_embedding(faces):
    assert "If it holds labels" in faces.refusal(faces.npy("sample_IDs.npy", faces.numbers))


def test_a_small_set_is_not_dropped_beside_a_large_one(faces):
    path = faces.npz(ann=np.ones((150, 20)), bo=faces.embeddings)
    assert "several arrays" in faces.refusal(path)
    assert faces.load(path, feature_columns=["ann", "bo"]).identities.counts().tolist() == [150, 12]


def test_as_many_rows_as_features(faces):
    faces.embeddings = faces.embeddings[:, :12]
    faces.check(
        faces.load(faces.npz(vecs=faces.embeddings, site=faces.numbers)), site=faces.numbers
    )
