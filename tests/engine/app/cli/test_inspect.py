import shutil

import numpy as np


def test_what_inspect_reports(cli, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,sex,f0,f1\na,m,.5,.25\nb,f,0,0\nb,F,.5,.25\n,,.1,.2\na,m,.3,.1\n")
    found = cli.json("inspect", path)
    counts = [found[key] for key in ("rows", "dimension", "identities", "genuine_pairs")]
    assert counts == [4, 2, 2, 1]
    assert found["attributes"] == {"sex": {"f": 1, "m": 2}}
    assert found["duplicates"] == [{"row": 3, "same_as": 1}]
    assert found["skipped"] == [{"row": 2, "name": None, "identity": "b", "reason": "all zeros"}]
    assert [one["role"] for one in found["columns"]] == ["identity", "attribute", "features"]
    assert "two different people" in cli.text("inspect", path)


def test_options_settle_what_is_unclear(cli, tmp_path):
    path, labels, out = tmp_path / "a.txt", tmp_path / "b.txt", tmp_path / "c.npz"
    path.write_text("7 .5 .25 .1\n7 .3 .1 .2\n9 .1 .2 .3\n")
    labels.write_bytes("город\nТула\nТула\nОмск\n".encode("cp1251"))
    assert "--identity-column" in cli.error("inspect", path)
    options = ["--labels", labels, "--labels-encoding", "cp1251", "--labels-header", "yes"]
    options += ["--identity-column", "1", "--attribute-columns", "город", "--out", out]
    assert cli.json("inspect", path, *options)["attributes"] == {"город": {"Омск": 1, "Тула": 2}}
    assert np.load(out)["identity"].tolist() == ["7", "7", "9"]
    assert "--overwrite" in cli.error("inspect", path, *options)


def test_labels_for_photos(cli, real_data, tmp_path):
    photos = sorted((real_data / "photos/lfw-fold1").glob("*/*.jpg"))[:2]
    (tmp_path / "photos").mkdir()
    for photo in photos:
        shutil.copy(photo, tmp_path / "photos")
    labels = tmp_path / "labels.csv"
    labels.write_text(f"image,person\n{photos[1].stem},b\n{photos[0].stem},a\n")
    options = ["--recognizer", real_data / "models/mobilefacenet.onnx", "--labels", labels]
    options += ["--detector", real_data / "models/yunet_n_dynamic.onnx"]
    cli.json("inspect", tmp_path / "photos", *options, "--out", tmp_path / "a.npz")
    assert np.load(tmp_path / "a.npz")["identity"].tolist() == ["a", "b"]
    labels.write_text("person\na\nb\n")
    assert "filename column" in cli.error("inspect", tmp_path / "photos", *options)
