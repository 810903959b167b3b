"""`antipode capacity` and `antipode calculator`: reference values, the grid and bad input."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from engine.capacity import measuring
from engine.data.dataset import Extractor
from engine.data.saving import save_dataset

LFW = ("--thresholds", "0.204,0.456,0.353")


def column(entry, key):
    return [point[key] for point in entry["points"]]


@pytest.fixture
def saved(faces, tmp_path):
    def save(name, rows, extractor=None, **labels):
        path = tmp_path / f"{name}.npz"
        save_dataset(replace(faces.dataset(rows, **labels), extractor=extractor), path)
        return path

    return save


@pytest.fixture
def features(faces, tmp_path):
    """A folder in the layout of the paper's authors, and the rows of each file."""
    rows = {}
    for family in ("adaface", "arcface"):
        (tmp_path / "features" / family).mkdir(parents=True)
        for name in ("dcface", "stylegan3"):
            feats = rows[family, name] = faces.rows(60, 512, seed=len(rows), crowding=0.2)
            content = {"feats": feats, "fnames": [f"{row}.png" for row in range(60)]}
            if family == "arcface":
                content |= {"gender": np.arange(60) // 30, "age": np.arange(60) + 10}
            if name == "dcface":
                content["ids"] = np.arange(60) // 3
            (tmp_path / "features" / family / f"{name}.pkl").write_bytes(pickle.dumps(content))
    return tmp_path / "features", rows


def test_the_papers_figures_and_the_exact_ones(cli):
    found = cli.json(
        "calculator", "--inter-angle", 0.920624, "--preset", "arcface/lfw", "--as-published"
    )
    exact, published = (
        10 ** np.array(column(found, f"log10_{key}")) for key in ("capacity", "as_published")
    )
    assert exact == pytest.approx([1_237_100.01, 37_115.315, 2_089.8886], rel=2e-8)
    assert published == pytest.approx([1.429426e6, 17_960.05, 561.763], rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--dimension 4096 --inter-angle 0.5 --intra-angle 0.2 --deltas 0.2", 895.314166),
        ("--dimension 3 --inter-angle 1.2 --intra-angle 0.3 --thresholds 0.5", 0.555819),
        (
            "--dimension 3 --inter-angle 1.2 --intra-angle 0.3 --deltas 0",
            math.log10((1 - math.cos(1.2)) / (1 - math.cos(0.3))),
        ),
    ],
)
def test_typed_angles(cli, arguments, expected):
    (point,) = cli.json("calculator", *arguments.split())["points"]
    assert point["log10_capacity"] == pytest.approx(expected, abs=1e-6)
    assert point["log10_as_published"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--thresholds 0.3", "inter-class angle"),
        ("--inter-angle 1", "no default"),
        ("--inter-angle 53 --thresholds 0.3", "in radians"),
        ("--inter-angle 1 --deltas 0", "no bound"),
        ("--inter-angle 1 --dimension 128 --preset arcface/lfw", "512-d"),
    ],
)
def test_the_calculator_explains_bad_input(cli, arguments, message):
    assert message in cli.error("calculator", *arguments.split())


@pytest.mark.parametrize(
    ("name", "rows", "angles", "capacities", "distinct"),
    [
        ("generated-4000", (4000, 0), (0.959338, 0.548650), (10.1611, 8.2619, 5.8762), 57),
        ("stylegan2-463", (463, 0), (1.028905, 0.548650), (10.6058, 8.5024, 5.9420), 185),
        ("utk-adults", (5850, 3), (1.081980, 0.548650), (10.7764, 8.5707, 5.9518), 1758),
        ("lfw", (13_233, 0), (1.084831, 0.400117), (18.4201, 15.2985, 11.5135), None),
    ],
)
def test_reference_values(cli, real_data, name, rows, angles, capacities, distinct):
    counting = ["--distinct"] if distinct else []
    (found,) = cli.json("capacity", real_data / f"{name}.npz", *LFW, *counting)["datasets"]
    assert (found["samples"], found["skipped"], found["distinct"]) == (*rows, distinct)
    assert (found["inter_angle"], found["intra_angle"]) == pytest.approx(angles, abs=1e-6)
    assert column(found, "log10_capacity") == pytest.approx(capacities, abs=1e-4)


def test_reference_values_of_groups_and_ceilings(cli, real_data):
    (found,) = cli.json("capacity", real_data / "generated-4000.npz", *LFW, "--by", "gender")[
        "datasets"
    ]
    assert column(found, "log10_ceiling") == pytest.approx([10.8757, 8.5949, 5.9534], abs=1e-4)
    for name, angle, capacity in (("female", 0.917410, 9.7447), ("male", 0.901866, 9.5592)):
        assert found["groups"][name]["inter_angle"] == pytest.approx(angle, abs=1e-6)
        assert column(found["groups"][name], "log10_capacity")[0] == pytest.approx(
            capacity, abs=1e-4
        )


def test_lfw_as_the_reference_set(cli, real_data):
    found = cli.json("capacity", real_data / "sd3-200.npz", "--reference", real_data / "lfw.npz")
    assert column(found["datasets"][0], "threshold") == pytest.approx(
        [0.456, 0.353, 0.204], abs=5e-4
    )


def test_a_reference_set_gives_the_lowest_thresholds_within_each_fmr(cli, faces, saved):
    rows, names = faces.people(60, 2)
    reference = saved("reference", rows, identities=names)
    (found,) = cli.json("capacity", saved("made", faces.rows(30)), "--reference", reference)[
        "datasets"
    ]
    impostors = faces.cosines(rows)[np.less.outer(names, names)]
    assert column(found, "fmr") == [0.001, 0.01, 0.1]
    for point in found["points"]:
        assert np.sum(impostors >= point["threshold"] - 1e-6) == int(point["fmr"] * len(impostors))


def test_a_features_folder_gives_the_grid_and_measures_each_file_once(
    cli, faces, features, monkeypatch
):
    folder, rows = features
    calls, measure = [], measuring.measure_angles
    monkeypatch.setattr(
        measuring, "measure_angles", lambda *given: calls.append(1) or measure(*given)
    )
    found = cli.json("capacity", folder, "--distinct")["datasets"]
    cells = {(entry["generator"], entry["thresholds_from"]): entry for entry in found}
    assert (len(calls), len(cells)) == (4, 20)
    for (name, preset), entry in cells.items():
        own = rows[entry["extractor"].lower(), name]
        assert preset.startswith(entry["extractor"])
        assert entry["inter_angle"] == pytest.approx(faces.inter_angle(own), abs=1e-6)
        assert entry["distinct"] == len(faces.distinct(own, entry["points"][0]["threshold"]))
        assert (entry["identities"] is not None) == (name == "dcface")
    assert column(cells["stylegan3", "AdaFace/CFP-FP"], "threshold") == [0.1795, 0.137, 0.0755]


def test_one_benchmark_follows_the_folders_and_adaface_borrows_attributes(cli, features):
    found = cli.json("capacity", features[0], "--preset", "cplfw", "--by", "gender")["datasets"]
    assert [one["thresholds_from"] for one in found] == ["AdaFace/CPLFW"] * 2 + [
        "ArcFace/CPLFW"
    ] * 2
    assert all([one["samples"] for one in entry["groups"].values()] == [30, 30] for entry in found)


def test_thresholds_never_cross_extractors(cli, faces, features, saved):
    folder, rows = features[0], faces.rows(30, 512)
    unknown, other = saved("unknown", rows), saved("other", rows, Extractor("my model", "abc"))
    assert "follows the folders" in cli.error("capacity", folder, "--preset", "arcface/lfw")
    assert "cannot be compared" in cli.error("capacity", folder, *LFW)
    assert "cannot be compared" in cli.error("capacity", unknown, other, folder / "arcface", *LFW)
    assert "my model" in cli.error("capacity", other, "--preset", "arcface/lfw")
    assert "ArcFace or AdaFace" in cli.error("capacity", unknown, "--preset", "all")
    assert len(cli.json("capacity", unknown, "--preset", "adaface")["datasets"]) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{made}", "no default"),
        ("{made} --thresholds 0.3 --reference {few}", "only one"),
        ("{made} --preset arcface/lfw", "has 16 per photo"),
        ("{made} --thresholds 1.575", "1 − t/2"),
        ("{made} {wide} --thresholds 0.3", "same feature extractor"),
        ("{wide} --reference {few}", "same feature extractor"),
        ("{made} --reference {made}", "no identities"),
        ("{made} --reference {few}", "10 people and 180 pairs"),
        ("{lone} --thresholds 0.3", "at least 2"),
        ("{made} --thresholds 0.3 --by age", "It has: tag"),
        ("{made} --thresholds 0.3 --by tag", "250 groups"),
        ("{made} --thresholds 0.3 --leakage", "--real"),
        ("{made} --thresholds 0.3,0.2 --fmrs 0.1%", "2 thresholds and 1 FMR"),
        ("{made} --thresholds 0.3,0.2 --fmrs 1%,0.1%", "Check the order"),
        ("{made} --reference {few} --fmrs 1%", "typed thresholds"),
        ("{made} --thresholds 0.3 --export-distinct {few}", "--overwrite"),
        ("{made} --thresholds 0.3 --export-distinct {few}.csv", ".npz"),
    ],
)
def test_bad_input_is_explained(cli, faces, saved, arguments, message):
    rows, names = faces.people(10, 2)
    files = {
        "made": saved("made", faces.rows(250), attributes={"tag": [f"t{n}" for n in range(250)]}),
        "few": saved("few", rows, identities=names),
        "wide": saved("wide", faces.rows(9, 32)),
        "lone": saved("lone", faces.rows(1)),
    }
    assert message in cli.error("capacity", *(word.format(**files) for word in arguments.split()))


def test_the_distinct_rows_are_exported_with_their_labels(cli, faces, saved, tmp_path):
    rows, names = faces.rows(200), [f"{row}.png" for row in range(200)]
    out, kept = tmp_path / "out.npz", faces.distinct(rows, 0.7)
    text = cli.text(
        "capacity", saved("made", rows, names=names), "--thresholds", 0.7, "--export-distinct", out
    )
    assert "Faces told apart" in text
    with np.load(out) as exported:
        assert np.array_equal(exported["embeddings"], rows[kept])
        assert exported["filename"].tolist() == [names[row] for row in kept]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("threshold", [-1, 0.5, 1])
@pytest.mark.parametrize("rows", [[[1, 0], [-1, 0]], [[1, 2]] * 40], ids=["opposite", "equal"])
def test_degenerate_sets_give_a_whole_report(cli, saved, tmp_path, rows, threshold):
    labels = [f"p{2 * row // len(rows)}" for row in range(len(rows))]
    path = saved("odd", np.float32(rows), identities=labels, attributes={"side": labels})
    options = ["--distinct", "--sample-curve", "--as-published", "--by", "side", "--leakage"]
    real = saved("real", np.float32([[1, 0], [-1, 0]]), identities=["p0", "p1"])
    report = ["--real", real, "--report", tmp_path / "report.html"]
    (found,) = cli.json("capacity", path, f"--thresholds={threshold}", *options, *report)[
        "datasets"
    ]
    assert found["inter_angle"] == pytest.approx(math.pi / 2 if len(rows) == 2 else 0, abs=1e-3)
    assert "Closest pairs" in (tmp_path / "report.html").read_text("utf-8")
