"""Lists and dicts, each as a pickle and as JSON."""

import json
import pickle

import numpy as np
import pytest


@pytest.fixture(params=["pkl", "json"])
def save(request, faces):
    def write(value):
        if request.param == "pkl":
            return faces.write("a.pkl", pickle.dumps(value))
        return faces.write("a.json", json.dumps(value, default=np.ndarray.tolist))

    return write


def test_deepface(faces, save):
    records = [
        {"identity": f"C:\\db\\{name}".replace("/", "\\"), "hash": "ab", "embedding": vector}
        | {f"target_{side}": 7 for side in "xywh"}
        for name, vector in zip(faces.names, faces.embeddings.tolist(), strict=True)
    ]
    records.insert(4, {"identity": "C:\\db\\Bo\\1.jpg", "hash": "cd", "embedding": None})
    dataset = faces.load(save(records))
    faces.check(dataset, faces.identities)
    assert [(row.row, row.identity, row.reason) for row in dataset.skipped] == [
        (4, "Bo", "no embedding")
    ]


def test_early_deepface(faces, save):
    rows = [list(pair) for pair in zip(faces.names, faces.embeddings.tolist(), strict=True)]
    faces.check(faces.load(save(rows)), faces.identities)


def test_photos_in_one_folder_are_not_one_person(faces, save):
    rows = [
        {"identity": f"db/{at}.jpg", "embedding": one} for at, one in enumerate(faces.embeddings)
    ]
    faces.check(faces.load(save(rows)))


def test_name_to_vectors(faces, save):
    people = {faces.identities[row]: faces.embeddings[row : row + 3] for row in range(0, 12, 3)}
    faces.check(faces.load(save(people)), faces.identities)
    faces.check(faces.load(save({k: list(v) for k, v in people.items()})), faces.identities)


def test_name_to_vector(faces, save):
    people = {f"p{row}": vector for row, vector in enumerate(faces.embeddings)}
    dataset = faces.load(save(people | {"nobody": None}))
    faces.check(dataset, list(people))
    assert [(row.identity, row.reason) for row in dataset.skipped] == [("nobody", "no embedding")]


def test_two_people_with_different_numbers_of_vectors(faces, save):
    path = save({"a": faces.embeddings[0], "b": faces.embeddings[1:]})
    faces.check(faces.load(path), ["a"] + ["b"] * 11)


def test_path_to_vector(faces, save):
    dataset = faces.load(save(dict(zip(faces.names, faces.embeddings, strict=True))))
    faces.check(dataset, faces.identities)
    assert dataset.names == faces.names


def test_person_to_file_to_vector(faces, save):
    people = {}
    for name, vector in zip(faces.names, faces.embeddings, strict=True):
        person, file = name.split("/")
        people.setdefault(person, {})[file] = vector
    faces.check(faces.load(save(people)), faces.identities)


def test_name_to_record(faces, save):
    people = {
        f"p{at}": {"embedding": faces.embeddings[at], "age": faces.ages[at]} for at in range(12)
    }
    faces.check(faces.load(save(people)), list(people), age=faces.ages)


def test_pair_of_embeddings_and_labels(faces, save):
    faces.check(faces.load(save((faces.embeddings, faces.identities))), faces.identities)
    faces.check(faces.load(save((faces.embeddings, faces.numbers))), faces.numbers)


def test_plain_lists(faces, save):
    faces.check(faces.load(save(faces.embeddings.tolist())))
    faces.check(faces.load(save(faces.embeddings[:, None].tolist())))


def test_tables_as_pandas_writes_them(faces, save):
    columns = {"id": faces.numbers, "age": faces.ages}
    columns |= {f"f{at}": values for at, values in enumerate(faces.embeddings.T.tolist())}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    for form in (
        columns,
        {name: dict(enumerate(values)) for name, values in columns.items()},
        [dict(zip(columns, row, strict=True)) for row in rows],
        {"results": [dict(zip(columns, row, strict=True)) for row in rows], "model": "r100"},
        {"columns": list(columns), "index": list(range(12)), "data": rows},
    ):
        faces.check(faces.load(save(form)), faces.numbers, age=faces.ages)


def test_long_identity_numbers_stay_apart(faces, save):
    numbers = [2**60 + row // 3 for row in range(12)]
    faces.check(faces.load(save({"x": faces.embeddings, "y": numbers})), numbers)


def test_ragged_vectors_name_the_row(faces, save):
    vectors = faces.embeddings.tolist()
    vectors[6].pop()
    assert "row 7 of “emb” has 19 values" in faces.refusal(save({"emb": vectors}))


def test_json_lines(faces):
    pairs = zip(faces.identities, faces.embeddings.tolist(), strict=True)
    text = "\r\n".join(json.dumps({"person": person, "vector": one}) for person, one in pairs)
    faces.check(faces.load(faces.write("a.jsonl", text.encode("utf-16"))), faces.identities)


def test_broken_json(faces):
    assert "line 2 column" in faces.refusal(faces.write("a.json", '{"a":\n [1, 2'))
    assert "“a” twice" in faces.refusal(faces.write("a.json", '{"a": [1, 2], "a": [3, 4]}'))


def test_unlabelled_tables_are_not_read_as_people(faces, save):
    columns = faces.embeddings.T.tolist()
    faces.check(faces.load(save({at: dict(enumerate(one)) for at, one in enumerate(columns)})))
    faces.check(faces.load(save({f"f{at}": one for at, one in enumerate(columns)})))


def test_people_with_awkward_names(faces, save):
    names, faces.embeddings = ["probe", "AC/DC", "Y"], faces.embeddings[:3]
    faces.check(faces.load(save(dict(zip(names, faces.embeddings, strict=True)))), names)


def test_text_within_vectors_never_shortens_them(faces, save):
    vectors = [list(map(str, vector)) for vector in faces.embeddings.tolist()]
    faces.check(faces.load(save([{"vec": vector} for vector in vectors])))
    vectors = faces.embeddings.tolist()
    vectors[0][0] = "N/A"
    assert faces.load(save({"emb": vectors})).embeddings.shape == (11, 20)
    vectors[0][0] = "oops"
    assert "“oops” is not a number" in faces.refusal(save(vectors))
