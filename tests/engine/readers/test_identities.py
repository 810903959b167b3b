"""Guessed identities against the embeddings."""

import numpy as np
import pytest

from engine.data.dataset import Dataset
from engine.data.source import Source
from engine.readers.clustering import measure_clustering
from engine.readers.previewing import open_or_preview


def clustered(people, each, noise=0.4, seed=0, dimension=32):
    """Embeddings and the number of the person in each."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    centres = random.standard_normal((people, dimension))
    return centres[who] + noise * random.standard_normal((len(who), dimension)), who


def shuffled(values):
    return np.random.default_rng(1).permutation(values)


@pytest.mark.parametrize(("people", "each"), [(2, 2), (6, 3), (30, 4), (500, 2), (20, 60)])
@pytest.mark.parametrize("noise", [0.1, 1, 3.2])  # the last gives an EER of about 40 %
def test_true_labels_are_never_contradicted(people, each, noise):
    for seed in range(10):
        dataset = Dataset.from_arrays(*clustered(people, each, noise, seed))
        assert not measure_clustering(dataset, dataset.identities).contradicted


@pytest.mark.parametrize(("people", "each"), [(8, 3), (40, 5), (3000, 4)])
def test_a_vaguely_named_column_that_is_no_person(faces, people, each):
    embeddings, who = clustered(people, each, 0.3)
    path = faces.npz(x=embeddings, label=shuffled(who))
    assert "--attribute-columns label" in faces.refusal(path)
    assert faces.load(path, attribute_columns=["label"]).identities is None
    assert faces.load(path, identity_column=["label"]).people == people
    assert faces.load(faces.npz(x=embeddings, identity=shuffled(who))).people == people


def test_noise_says_nothing_against_a_column(faces):
    embeddings, who = clustered(100, 5, noise=1000)
    assert faces.load(faces.npz(x=embeddings, y=who)).people == 100


def test_labels_in_another_order(faces):
    embeddings, who = clustered(40, 5)
    data, labels = faces.npy("x.npy", embeddings), faces.npz(person=shuffled(who))
    assert "different orders" in faces.refusal(data, labels)
    assert faces.load(data, labels, join_by="order").people == 40


def test_identities_that_fit_are_not_replaced_unasked(faces):
    embeddings, who = clustered(6, 3)
    data, labels = faces.npz(x=embeddings, y=who), faces.npz("b.npz", label=who // 2)
    assert "would replace the 6 people" in faces.refusal(data, labels)
    assert faces.load(data, labels, attribute_columns=["labels/label"]).people == 6
    assert faces.load(data, labels, identity_column=["labels/label"]).people == 3
    better = faces.load(faces.npz(x=embeddings, y=who // 2), faces.npz("b.npz", label=who))
    assert better.people == 6
    assert "replaced" in better.notes[-1]


@pytest.mark.parametrize("names", [[f"epoch_{at}" for at in range(8)], [*"abcdefgh"]])
@pytest.mark.parametrize("rows", [30, 200])
def test_the_arrays_of_eight_checkpoints_are_not_eight_people(faces, names, rows):
    for seed, name in enumerate(names):
        faces.npy(f"runs/{name}.npy", clustered(rows, 1, seed=seed)[0] + 0.02 * seed)
    folder = faces.folder / "runs"
    assert "--person-folder none" in faces.refusal(folder)
    assert faces.load(folder, person_folder="none").identities is None
    assert faces.load(folder, person_folder="1").people == 8
    assert "Set “Person's folder” to none" in open_or_preview(Source(folder)).doubts[0]


def test_a_file_of_many_rows_per_person(faces):
    embeddings, who = clustered(8, 200, noise=1)
    for person in range(8):
        faces.npy(f"people/{person}.npy", embeddings[who == person])
    assert faces.load(faces.folder / "people").people == 8


@pytest.mark.parametrize(
    ("pattern", "choice"),
    [
        ("p{person}/{half}/{row}.jpg", "2"),
        ("p{person}/video{person}-{half}/{row}.jpg", "2"),
        ("site{half}/p{person}/{row}.jpg", "name"),
        ("group{parity}/p{person}/{row}.jpg", None),
    ],
)
def test_one_person_in_several_folders(faces, pattern, choice):
    embeddings, who = clustered(6, 4)
    paths = [
        pattern.format(person=person, half=2019 + row % 2, parity=person % 2, row=row)
        for row, person in enumerate(who)
    ]
    keyed = faces.npz("keyed.npz", **dict(zip(paths, embeddings, strict=True)))
    for path in (faces.npz(x=embeddings, identity=paths), keyed):
        if choice:
            assert f"--person-folder {choice}," in faces.refusal(path)
        dataset = faces.load(path, person_folder=choice or "auto")
        assert dataset.identities.texts() == [f"p{person}" for person in who]


def test_the_years_of_one_person_are_not_people(faces):
    for row, vector in enumerate(faces.embeddings):
        faces.npy(f"faces/Ada/{2019 + row % 2}/{row}.npy", vector)
    assert "2 if the folders above" in faces.refusal(faces.folder / "faces")
    assert faces.load(faces.folder / "faces", person_folder="2").identities.values == ("Ada",)
