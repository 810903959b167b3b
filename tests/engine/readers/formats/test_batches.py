"""Embeddings that were saved a batch, a person or a face at a time."""

import io
import json
import pickle

import numpy as np
import pytest

APPENDED = {
    "dicts of lists": lambda name, rows: [{"encodings": list(rows), "names": [name] * 3}],
    "dicts of arrays": lambda name, rows: [{"x": rows, "y": np.array([name] * 3)}],
    "records": lambda name, rows: [{"name": name, "embedding": row} for row in rows],
    "lists of records": lambda name, rows: [[{"name": name, "embedding": row} for row in rows]],
    "tuples": lambda name, rows: [(name, row) for row in rows],
    "tuples of lists": lambda name, rows: [(row.tolist(), name) for row in rows],
    "lists of tuples": lambda name, rows: [[(name, row) for row in rows]],
    "batches": lambda name, rows: [(rows, [name] * 3)],
    "people": lambda name, rows: [(name, list(rows))],
    "keys": lambda name, rows: [{name: rows}],
    "repeated keys": lambda name, rows: [{name: row} for row in rows],
    "in turns": lambda name, rows: [part for row in rows for part in (name, row)],
}


def people(faces):
    return zip(faces.identities[::3], np.split(faces.embeddings, 4), strict=True)


def saved(*arrays):
    stream = io.BytesIO()
    for values in arrays:
        np.save(stream, values)
    return stream.getvalue()


@pytest.mark.parametrize("form", APPENDED)
def test_all_of_an_appended_pickle_is_read(faces, form):
    parts = [part for person in people(faces) for part in APPENDED[form](*person)]
    dataset = faces.load(faces.write("a.pkl", b"".join(map(pickle.dumps, parts))))
    faces.check(dataset, faces.identities)
    assert f"its {len(parts)} parts" in dataset.notes[0]


def test_all_of_an_appended_npy_is_read(faces):
    rows, names = faces.embeddings, np.array(faces.identities)
    for parts in (rows, np.split(rows, [5, 6]), rows[:, None]):
        faces.check(faces.load(faces.write("a.npy", saved(*parts))))
    labels = faces.write("b.npy", saved(*np.split(np.array(faces.numbers), 4)))
    faces.check(faces.load(faces.folder / "a.npy", labels), faces.numbers)
    records = [{"name": name, "embeddings": rows} for name, rows in people(faces)]
    for parts in ((rows, names), (rows[:5], names[:5], rows[5:], names[5:]), records):
        faces.check(faces.load(faces.write("a.npy", saved(*parts))), faces.identities)


def test_parts_that_cannot_be_joined_are_refused(faces):
    rows = faces.embeddings
    assert "cut short" in faces.refusal(faces.write("a.npy", saved(rows, rows)[:-9]))
    assert "cut short" in faces.refusal(faces.write("a.pkl", (2 * pickle.dumps(rows))[:-9]))
    assert "one extractor" in faces.refusal(faces.write("a.npy", saved(rows, rows[:, :9])))
    mixed = b"".join(map(pickle.dumps, [rows, rows, rows, rows, "done"]))
    assert "different kinds" in faces.refusal(faces.write("a.pkl", mixed))
    twice = 2 * faces.npz(x=rows).read_bytes()
    assert "appended" in faces.refusal(faces.write("a.npz", twice))


@pytest.mark.parametrize("spell", [list, lambda row: dict(enumerate(row))])
def test_face_api_descriptors(faces, spell):
    records = [
        {"label": name, "descriptors": [*map(spell, rows.tolist())]} for name, rows in people(faces)
    ]
    faces.check(faces.load(faces.write("a.json", json.dumps(records))), faces.identities)


def test_lists_with_an_item_per_batch(faces):
    value = {
        "embeddings": np.split(faces.embeddings, [8]),
        "labels": np.split(np.array(faces.numbers), [8]),
    }
    faces.check(faces.load(faces.write("a.pkl", pickle.dumps(value))), faces.numbers)
    dataset = faces.load(faces.write("a.pkl", pickle.dumps(value["embeddings"])))
    faces.check(dataset)
    assert "batches" in dataset.notes[0]


def test_a_photo_beside_an_embedding_is_no_batch(faces):
    pairs = zip(faces.identities, faces.embeddings, strict=True)
    rows = [(name, row, np.ones((9, 9))) for name, row in pairs]
    faces.check(faces.load(faces.write("a.pkl", pickle.dumps(rows))), faces.identities)


def test_printed_lists_of_arrays(faces):
    cells = [f'"[array({row.tolist()}, dtype=float32)]"' for row in faces.embeddings]
    path = faces.text("a.csv", {"name": faces.identities, "encoding": cells}, features="")
    faces.check(faces.load(path), faces.identities)
    cells = [f'"{[row, row]}"' for row in faces.embeddings]
    path = faces.text("a.csv", {"name": faces.identities, "encoding": cells}, features="")
    assert "several vectors" in faces.refusal(path)


@pytest.mark.parametrize("spell", [bytes, lambda data: np.frombuffer(data, np.uint8)])
def test_insightface_sets_hold_photos(faces, spell):
    content = pickle.dumps(([spell(b"\xff\xd8\xff\xe0JFIF")] * 4, [True, False]), 2)
    assert "holds 4 photos" in faces.refusal(faces.write("lfw.bin", content))
