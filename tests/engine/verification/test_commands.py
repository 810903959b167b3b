import csv
from dataclasses import replace

import numpy as np
import pytest

from engine.data.labels import Labels
from engine.data.saving import save_dataset
from tests.engine.verification import oracle
from tests.engine.verification.oracle import faces


@pytest.fixture
def saved(tmp_path):
    def save(data):
        save_dataset(data, tmp_path / "faces.npz")
        return tmp_path / "faces.npz"

    return save


def test_all_pairs_of_lfw(cli, real_data):
    found = cli.json("evaluate", real_data / "lfw.npz", "--methods", "cosine")["methods"]["cosine"]
    assert (found["genuine"], found["impostor"]) == (242_257, 87_307_271)
    assert found["eer"] == pytest.approx(0.0029973, abs=1e-7)
    assert found["fnmr_at_fmr"]["0.001"] == pytest.approx(0.0052424, abs=1e-7)


def test_the_standard_pairs_of_lfw(cli, real_data):
    options = "--pairs", real_data / "lfw-pairs.txt", "--methods", "cosine"
    found = cli.json("evaluate", real_data / "lfw.npz", *options)
    assert found["methods"]["cosine"]["accuracy"] == pytest.approx(0.9908, abs=0.0005)
    assert found["pairs"]["unscored"] == []


def test_methods_side_by_side_on_lfw(cli, real_data):
    found = cli.json("evaluate", real_data / "lfw-test.npz", "--dev", real_data / "lfw-fit.npz")
    cosine, positive, negative, soft = found["methods"].values()
    assert (negative["genuine"], negative["impostor"]) == (7626, 14_215_485)
    assert cosine["eer"] == pytest.approx(0.007727, abs=1e-6)
    assert cosine["fnmr_at_fmr"]["0.001"] == pytest.approx(0.017965, abs=1e-6)
    assert positive["eer"] == pytest.approx(0.0085, abs=0.001)
    assert soft["eer"] < negative["eer"] <= 0.012
    assert negative["carried"]["0.001"]["test"]["threshold"] == pytest.approx(0.7927, abs=0.001)
    assert 0.0005 < negative["carried"]["0.001"]["test"]["fmr"] < 0.002
    assert found["shared"]["dev"] == {"people": 0, "samples": 0}


def test_what_the_data_cannot_support_is_null(cli, saved):
    found = cli.json("evaluate", saved(faces(20)), "--methods", "cosine")["methods"]["cosine"]
    assert list(found["fnmr_at_fmr"]) == ["0.1", "0.01", "0.001", "0.0001", "0.00001", "0.000001"]
    assert [value is None for value in found["fnmr_at_fmr"].values()] == [0, 0, 1, 1, 1, 1]
    assert found["accuracy"] is None


def test_identification_prints_both_kinds_of_search(cli, saved):
    path = saved(faces(100))
    found = cli.json("identification", path, "--methods", "cosine,negative", "--ranks", 5)
    assert len(found["methods"]["negative"]["cmc"]) == 5
    assert found["methods"]["cosine"]["at_fpir"]["0.1"]["fpir"] <= 0.1
    assert "Open-set" not in cli.text(
        "identification", path, "--methods", "cosine", "--strangers", 0
    )


def read_back(path, kind):
    """As bob and pyeer do."""
    if kind == "pyeer":
        return [
            np.loadtxt(path.with_stem(f"{path.stem}-{side}")) for side in ("genuine", "impostor")
        ]
    lines = path.read_text("utf-8").splitlines()
    if kind == "bob-csv":
        rows = csv.DictReader(lines)
        pairs = [
            (row["bio_ref_subject_id"] == row["probe_subject_id"], row["score"]) for row in rows
        ]
    elif kind == "bob-4":
        pairs = [(claimed == real, score) for claimed, real, _, score in map(str.split, lines)]
    else:
        pairs = [(label == "1", score) for label, score in map(str.split, lines)]
    return [[float(score) for same, score in pairs if same == side] for side in (True, False)]


@pytest.mark.parametrize("kind", ["bob", "bob-4", "bob-csv", "pyeer"])
def test_exported_scores_are_the_evaluated_ones(cli, saved, tmp_path, kind):
    awkward = ["Zoë Ng", "Zoë_Ng", "Zoë%20Ng", "=1+1", "#7", 'O"Neil, Pat', "a\nb", "-1"]
    data = replace(faces(8, blur=1.3), identities=Labels.from_texts(np.repeat(awkward, 3).tolist()))
    path = tmp_path / ("scores.csv" if kind == "bob-csv" else "scores.txt")
    options = "--methods", "cosine", "--export-scores", path, "--export-format", kind
    found = cli.json("evaluate", saved(data), *options)
    for written, true in zip(read_back(path, kind), oracle.all_pair_scores(data), strict=True):
        assert sorted(written) == pytest.approx(sorted(true), abs=1e-6)
    exported = found["exported"]
    files = ["--genuine", exported[0], "--impostor", exported[1]] if kind == "pyeer" else exported
    assert cli.json("scores", *files)["eer"] == found["methods"]["cosine"]["eer"]
    assert "--overwrite" in cli.error("evaluate", saved(data), *options)


def test_each_method_is_exported_to_its_own_file(cli, saved, tmp_path):
    options = "--methods", "negative,noise", "--export-scores", tmp_path / "s.txt"
    for name, rates in cli.json("evaluate", saved(faces(16)), *options)["methods"].items():
        assert oracle.eer(*read_back(tmp_path / f"s-{name}.txt", "bob")) == pytest.approx(
            rates["eer"]
        )


def test_an_export_that_would_mislabel_pairs_writes_nothing(cli, saved, tmp_path):
    (tmp_path / "pairs.txt").write_text("P0_0001 P1_0001 1\nP0_0001 P2_0001 0\n")
    options = "--pairs", tmp_path / "pairs.txt", "--export-scores", tmp_path / "s.csv"
    options += "--pair-labels", "as-written"
    assert "disagree" in cli.error("evaluate", saved(faces(3)), "--methods", "cosine", *options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["faces.npz", "pairs.txt"]
