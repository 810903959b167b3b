import numpy as np
import pytest

from engine.app.analyses import SWEEP
from engine.core.progress import SILENT, Progress
from engine.core.wording import percent
from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from engine.verification.settings import SweepSettings

PEOPLE = sample_dataset(POPULATION)


@pytest.fixture
def faces(tmp_path):
    save_dataset(PEOPLE, tmp_path / "faces.npz", np.arange(800))
    return tmp_path / "faces.npz"


def test_each_point_is_what_an_evaluation_gives(cli, faces):
    options = "--methods", "negative,soft", "--seed", 3
    sweep = cli.json("sweep", faces, "--lengths", "1024,128", "--bins", "5,3", *options)
    points = {(one["length"], one["bins"], one["method"]): one for one in sweep["points"]}
    assert len(points) == 8
    options += "--methods", "cosine"
    evaluated = cli.json("evaluate", faces, "--length", 1024, "--bins", 5, *options)["methods"]
    for key in ("genuine", "impostor", "eer", "fnmr_at_fmr"):
        assert sweep["cosine"][key] == evaluated["cosine"][key]
        for method in ("negative", "soft"):
            assert points[1024, 5, method][key] == evaluated[method][key]
    assert points[1024, 3, "negative"]["eer"] < points[128, 3, "negative"]["eer"]
    assert points[1024, 5, "soft"]["template_bytes"] == 384


def test_results_fill_in_as_they_come():
    partial = []
    settings = SweepSettings(lengths=(64, 128), bins=(3, 4))
    data, progress = PEOPLE.subset(np.arange(200)), Progress(on_partial=partial.append)
    final = SWEEP.job(data, settings=settings, progress=progress)
    assert [len(result.points) for result in (*partial, final)] == [1, 2, 3, 4]


def test_without_enlargement_only_the_bins_vary():
    sweep = SWEEP.job(PEOPLE, settings=SweepSettings(enlarge="none"), progress=SILENT)
    assert [(point.length, point.bins) for point in sweep.points] == [(128, 3), (128, 4), (128, 8)]
    assert SWEEP.present(sweep).sections[0].charts[0].layers[0].x.tolist() == [3, 4, 8]


def test_without_genuine_pairs_it_says_so():
    single = PEOPLE.subset(np.arange(0, 400, 4))
    document = SWEEP.present(SWEEP.job(single, settings=SweepSettings((64,)), progress=SILENT))
    assert [headline.value for headline in document.headlines] == ["not enough data"]
    assert "no genuine pairs" in document.notes[1].text


def test_bad_grids_are_refused(cli, faces):
    assert "inverted positive" in cli.error("sweep", faces, "--bins", "2,4")
    assert "at least one value" in cli.error("sweep", faces, "--lengths", ",")


def test_runs_are_the_sweeps_of_the_following_seeds(cli, faces):
    command = "sweep", faces, "--lengths", "64,128", "--bins", 4
    eers = [cli.json(*command, "--seed", seed)["points"][1]["eer"] for seed in (5, 6)]
    command += "--seed", 5, "--runs", 2
    spread = cli.json(*command)["points"][1]["spread"]["eer"]
    assert spread["values"] == eers
    assert (spread["mean"], spread["sd"]) == pytest.approx((np.mean(eers), np.std(eers, ddof=1)))
    assert f"{percent(np.mean(eers))} ±" in cli.text(*command)
