"""Embeddings in columns, and arrays that have only their places for names."""

import numpy as np
import pytest

from engine.data.saving import save_dataset

ROWS = np.random.default_rng(0).standard_normal((6, 128)).astype(np.float32)
PEOPLE = ["ann", "ann", "bob", "cy", "di", "ed"]


def table(faces, headings, rows=ROWS, *, index=False):
    lines = [headings, *rows.T.tolist()]
    if index:
        lines = [[at - 1 if at else "", *line] for at, line in enumerate(lines)]
    return faces.write("a.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))


def test_rows_that_number_a_usual_dimension_are_a_question(faces):
    for path in (faces.npy("a.npy", ROWS.T), table(faces, range(6)), faces.npz(emb=ROWS.T)):
        assert "--samples-in" in faces.refusal(path)
        np.testing.assert_array_equal(faces.load(path, samples_in="columns").embeddings, ROWS)
        np.testing.assert_array_equal(faces.load(path, samples_in="rows").embeddings, ROWS.T)
        labelled = faces.load(path, faces.npy("ids.npy", PEOPLE))
        np.testing.assert_array_equal(labelled.embeddings, ROWS)


def test_labels_and_headings_settle_it(faces):
    assert len(faces.load(table(faces, [f"f{at}" for at in range(6)]))) == 128
    assert len(faces.load(faces.npz(a=ROWS.T, b=np.arange(128) // 2))) == 128
    save_dataset(faces.load(faces.npy("a.npy", ROWS.T), samples_in="rows"), faces.folder / "b.npz")
    assert len(faces.load(faces.folder / "b.npz")) == 128


@pytest.mark.parametrize("index", [False, True])
def test_a_column_per_person_keeps_the_names(faces, index):
    path = table(faces, PEOPLE, index=index)
    assert "--samples-in" in faces.refusal(path)
    dataset = faces.load(path, samples_in="columns")
    np.testing.assert_array_equal(dataset.embeddings, ROWS)
    assert dataset.identities.texts() == PEOPLE


@pytest.mark.parametrize("index", [False, True])
def test_file_names_as_headings(faces, index):
    path = table(faces, faces.names, faces.embeddings, index=index)
    assert "file names for headings" in faces.refusal(path)
    dataset = faces.load(path, samples_in="columns")
    faces.check(dataset, faces.identities)
    assert dataset.names == faces.names


def test_a_value_on_each_line(faces):
    np.savetxt(faces.folder / "a.txt", ROWS[0])
    np.testing.assert_array_equal(faces.load(faces.folder / "a.txt").embeddings, ROWS[:1])
    for index in (False, True):
        dataset = faces.load(table(faces, [0], ROWS[:1], index=index))
        np.testing.assert_array_equal(dataset.embeddings, ROWS[:1])
    assert "no embeddings" in faces.refusal(faces.write("b.txt", "1\n2\n" * 64))


def test_two_sets_in_unnamed_arrays(faces):
    path = faces.folder / "a.npz"
    np.savez(path, faces.embeddings, faces.identities, faces.embeddings[:5], faces.identities[:5])
    assert "--feature-columns arr_0" in faces.refusal(path)
    faces.check(faces.load(path, feature_columns=("arr_0",)), faces.identities)
    assert faces.load(path, feature_columns=("arr_2",)).identities.texts() == faces.identities[:5]
