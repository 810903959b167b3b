import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.serialisation import from_json, to_json
from engine.data.sample import PROBES, sample_dataset
from engine.data.saving import save_dataset
from engine.data.source import Layout, Source, TableFormat
from engine.readers.loading import load_dataset
from engine.readers.sources import expand_sources, source_files


def test_the_capacity_authors_folders(faces):
    genders = [0] * 6 + [1] * 6
    arcface = {"feats": faces.embeddings, "age": faces.ages, "gender": np.array(genders, float)}
    arcface |= {"fnames": faces.names, "ids": np.array(faces.numbers)}
    arcface = {key: values[::-1] for key, values in arcface.items()}
    donor = faces.write("features/arcface/dcface.pkl", pickle.dumps(arcface))
    adaface = {"feats": faces.embeddings, "fnames": faces.names}
    own = faces.write("features/adaface/dcface.pkl", pickle.dumps(adaface))
    sources = expand_sources(faces.folder / "features")
    ada, arc = map(load_dataset, sources)
    faces.check(ada, faces.numbers, age=faces.ages, gender=genders)
    assert (ada.title, arc.title) == ("dcface (AdaFace)", "dcface (ArcFace)")
    assert (ada.extractor.family, arc.extractor.family) == ("adaface", "arcface")
    assert source_files(sources[0]) == [own, donor]
    assert expand_sources(own.parent) == sources[:1]
    assert "holds 2 datasets" in faces.refusal(faces.folder / "features")


def test_a_folder_of_features_and_their_labels(faces):
    files = [
        faces.npy("run/embeddings.npy", faces.embeddings),
        faces.npy("run/labels.npy", faces.numbers),
    ]
    dataset = faces.load(faces.folder / "run")
    faces.check(dataset, faces.numbers)
    assert source_files(dataset.source) == files


def test_the_nfr_authors_samples(real_data):
    folder = real_data / "nfr-authors"
    ive, sample = map(load_dataset, expand_sources(folder))
    assert sample.identities.texts() == [
        str(int(one)) for one in np.load(folder / "sample_IDs.npy")
    ]
    assert ive.identities is None
    assert ive.attributes["gender"].counts().tolist() == [8, 12]
    assert ive.embeddings.shape == (20, 128)


def test_a_source_survives_json():
    layout = Layout(feature_columns=("2:9",), identity_column=("labels/who",), join_by="order")
    source = Source(
        Path("a.csv"), (Path("b"),), layout=layout, labels_format=TableFormat(sheet="x")
    )
    assert from_json(to_json(source), Source) == source


def test_a_saved_dataset_comes_back_whole(tmp_path):
    sample = sample_dataset(PROBES)
    awkward = dict.fromkeys(("name", "file", "identity", "a/b"), sample.attributes["region"])
    dataset = replace(
        sample,
        attributes={**sample.attributes, **awkward},
        photo_folder=tmp_path,
        face_boxes=np.random.default_rng(0).random((len(sample), 4), np.float32),
        identities_from_folders=True,
    )
    for rows in (np.arange(len(sample)), np.array([5, 2]), np.array([3])):
        path = tmp_path / f"{len(rows)}.npz"
        save_dataset(dataset, path, rows)
        found, wanted = load_dataset(Source(path)), dataset.subset(rows)
        np.testing.assert_array_equal(found.embeddings, wanted.embeddings)
        np.testing.assert_array_equal(found.face_boxes, wanted.face_boxes)
        assert found.identities.texts() == wanted.identities.texts()
        assert {name: labels.texts() for name, labels in found.attributes.items()} == {
            name: labels.texts() for name, labels in wanted.attributes.items()
        }
        for name in ("names", "extractor", "photo_folder", "identities_from_folders"):
            assert getattr(found, name) == getattr(wanted, name)


def test_an_arcface_file_without_labels_gives_none(faces):
    content = pickle.dumps({"feats": faces.embeddings})
    faces.write("arcface/a.pkl", content)
    faces.check(faces.load(faces.write("adaface/a.pkl", content)))


def test_files_come_in_the_same_order_on_every_system(tmp_path):
    for name in ("ann.npz", "Bo.npz"):
        np.savez(tmp_path / name, embeddings=np.eye(4))
    assert [one.path.name for one in expand_sources(tmp_path)] == ["Bo.npz", "ann.npz"]
