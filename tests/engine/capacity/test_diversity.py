"""Effective people, rankings, forecasts and series, against brute force and known answers."""

import math
from dataclasses import replace

import numpy as np
import pytest

from engine.app.analyses import CAPACITY
from engine.capacity import forecast, lookalikes
from engine.capacity.job import estimate_capacity
from engine.capacity.series import Series, find_series
from engine.capacity.settings import CapacitySettings
from engine.data.source import Source


def run(*data, reference=None, real=None, **settings):
    stated = {} if reference or "preset" in settings else {"thresholds": (0.7,)}
    return estimate_capacity(data, reference, real, settings=CapacitySettings(**stated | settings))


def summary(*data, **others):
    return CAPACITY.summarise(run(*data, **others))["datasets"]


def drawn(people, photos, seed=0):
    """Photos of people who are drawn with equal chances, and match only themselves."""
    random = np.random.default_rng(seed)
    centres = random.standard_normal((people, 64))[random.integers(people, size=photos)]
    return np.float32(centres + 0.2 * random.standard_normal(centres.shape))


def words(document):
    return " ".join([*map(str, document.headlines), *(note.text for note in document.notes)])


@pytest.mark.parametrize("each", [1, 3])
def test_the_rate_and_its_jackknife_equal_brute_force(faces, each):
    rows, person = faces.rows(600), np.arange(600) // each
    rows[:, 0] += np.linspace(-3, 3, 600)  # uneven crowding, which Clopper and Pearson would miss
    matches, strangers = faces.cosines(rows) >= 0.7, person[:, None] != person
    names = [f"p{one}" for one in person] if each > 1 else None
    (found,) = summary(faces.dataset(rows, identities=names))
    rate = matches[strangers].mean()
    without = [matches[strangers & np.outer(*[person != one] * 2)].mean() for one in set(person)]
    margin = 1.97 * math.sqrt((len(without) - 1) * np.var(without))
    assert found["lookalike_rate"] == pytest.approx(rate)
    assert found["lookalike_interval"] == pytest.approx([rate - margin, rate + margin], rel=1e-3)
    assert found["effective_people"] == pytest.approx(1 / rate)


@pytest.mark.parametrize("people", [1, 10, 300])
def test_effective_people_are_the_people_drawn_from(faces, people):
    (found,) = summary(faces.dataset(drawn(people, 1500)))
    low, high = found["effective_interval"]
    assert found["effective_people"] == pytest.approx(people, rel=0.1)
    assert low <= people <= high


def test_the_interval_covers_a_set_with_equally_many_photos_of_everyone(faces):
    (found,) = summary(faces.dataset(faces.people(100, 5, dimension=64, noise=0.2)[0]))
    assert found["effective_people"] == pytest.approx(499 / 4)
    assert found["effective_interval"][0] < 100


def test_a_handful_of_real_faces_does_not_set_the_real_rate(faces):
    (found,) = summary(faces.dataset(drawn(50, 300)), real=faces.dataset(drawn(3, 10)))
    assert found["real_rate"] is None


def test_exact_repeats_are_look_alikes(faces):
    rows = drawn(10**4, 20)
    (found,) = summary(faces.dataset(np.vstack([rows, rows[[0, 0, 0]]])))
    assert (found["lookalike_pairs"], found["lookalike_samples"]) == (6, 23)


def test_without_a_match_there_is_only_a_lower_limit(faces):
    result = run(faces.dataset(faces.rows(100, 64, crowding=0)))
    (found,) = CAPACITY.summarise(result)["datasets"]
    assert math.isnan(found["effective_people"])
    assert found["effective_interval"] == pytest.approx([4950 / -math.log(0.025), math.inf], 1e-3)
    assert CAPACITY.present(result).headlines[0].value == "at least 1,340"


@pytest.mark.parametrize("count", [10, 200])
def test_the_vendi_score_is_that_of_the_singular_values(faces, count):
    rows = faces.rows(count)
    shares = np.linalg.svd(rows / np.linalg.norm(rows, axis=1)[:, None])[1] ** 2 / count
    (found,) = summary(faces.dataset(rows))
    assert found["vendi"] == pytest.approx(np.exp(-shares @ np.log(shares)), rel=1e-4)


def test_real_faces_give_the_rate_that_is_deducted_and_check_the_fmr(faces):
    rows, names = faces.people(60, 2)
    reference, crowded = faces.dataset(rows, "labelled", identities=names), faces.rows(300, seed=1)
    made = faces.dataset(faces.rows(300, crowding=2), "made")
    result = run(made, reference=reference, real=faces.dataset(crowded, "crowded"))
    (found,) = CAPACITY.summarise(result)["datasets"]
    point = found["points"][0]
    real = (faces.cosines(crowded)[np.triu_indices(300, 1)] >= point["threshold"]).mean()
    assert point["measured_fmr"] == found["real_rate"] == pytest.approx(real)
    assert found["effective_people"] == pytest.approx(1 / (found["lookalike_rate"] - real))
    assert found["times_real"] == pytest.approx(found["lookalike_rate"] / real)
    assert "meant to give FMR 0.1 % (labelled)" in words(CAPACITY.present(result))
    assert "meant to give" not in words(CAPACITY.present(run(made, reference=reference)))


def test_a_presets_fmr_is_unchecked_until_labelled_faces_are_at_hand(faces):
    rows, names = faces.people(40, 3, dimension=512)
    unlabelled = run(faces.dataset(rows + 0.45), preset="arcface/lfw")
    assert "unchecked FMR 0.1 %" in words(CAPACITY.present(unlabelled))
    assert CAPACITY.summarise(unlabelled)["datasets"][0]["real_rate"] is None
    labelled = run(faces.dataset(rows + 0.45, identities=names), preset="arcface/lfw")
    said = words(CAPACITY.present(labelled))
    assert "meant to give FMR 0.1 %" in said
    assert "unchecked" not in said
    assert "Effective people: at least" in said


def test_unlabelled_real_faces_give_thresholds_once_they_are_said_to_differ(faces):
    made, real = (faces.dataset(faces.rows(200, seed=seed)) for seed in (0, 1))
    result = run(made, real=real, distinct_rows=True, thresholds=())
    points = CAPACITY.summarise(result)["datasets"][0]["points"]
    assert [one["measured_fmr"] for one in points] == pytest.approx([0.001, 0.01, 0.1], abs=1e-4)
    assert CAPACITY.present(result).headlines[0].value == "as diverse as real people"


def test_a_few_photos_are_not_called_as_diverse_as_real_people(faces):
    made, real = (faces.dataset(faces.rows(size, seed=size)) for size in (8, 200))
    result = run(made, real=real, distinct_rows=True, thresholds=())
    headline = CAPACITY.present(result).headlines[0]
    assert headline.value.startswith("at least")
    assert headline.detail.startswith("Too few photos")


def test_files_of_one_name_are_told_apart_by_their_folders(cli, tmp_path):
    paths = [tmp_path / folder / "faces.npy" for folder in ("gan", "diffusion")]
    for path, people in zip(paths, (10, 100), strict=True):
        path.parent.mkdir()
        np.save(path, drawn(people, 200))
    found = cli.json("capacity", *paths, "--thresholds", "0.5")["datasets"]
    assert [one["name"] for one in found] == ["gan/faces.npy", "diffusion/faces.npy"]


def test_sets_are_ranked_by_look_alikes_and_halves_of_one_tie(faces):
    wide = drawn(100, 800)
    parts = {"narrow": drawn(10, 2000), "one half": wide[:400], "other half": wide[400:]}
    sets = [faces.dataset(rows, name) for name, rows in parts.items()]
    result = run(*sets, distinct=True)
    found = CAPACITY.summarise(result)["datasets"]
    assert [one["rank"] for one in found] == [3, 1, 1]
    assert [one["tied_with"] for one in found] == [[], ["other half"], ["one half"]]
    assert found[0]["equal_size"]["distinct_mean"] == 10
    verdict = CAPACITY.present(result).headlines[0]
    assert verdict.value == "No clear leader"
    assert "half cannot be told apart" in verdict.detail
    assert CAPACITY.present(run(*sets[:2])).headlines[0].value == "one half"


def test_groups_meet_at_one_size_and_beside_real_people_of_their_group(faces):
    sides = {"side": ["many"] * 900 + ["few"] * 100}
    made = faces.dataset(np.vstack([drawn(300, 900), drawn(300, 100, 1)]), attributes=sides)
    real = np.vstack([drawn(10**5, 900, 2), faces.rows(100, 64, crowding=1.3)])
    (found,) = summary(made, real=faces.dataset(real, attributes=sides), by="side", distinct=True)
    many, few = found["groups"]["many"], found["groups"]["few"]
    expected = 300 * (1 - (1 - 1 / 300) ** 100)
    assert many["distinct_mean"] > 3 * few["distinct_mean"]
    assert many["equal_size"]["distinct_mean"] == pytest.approx(expected, rel=0.02)
    assert few["equal_size"]["distinct_mean"] == few["distinct"]
    pairs = faces.cosines(real[900:])[np.triu_indices(100, 1)]
    assert many["real_rate"] < 1e-4 < few["real_rate"] == pytest.approx((pairs >= 0.7).mean())


def test_counts_are_made_at_the_cosine_that_is_read(faces):
    rows = faces.rows(200)
    (found,) = summary(faces.dataset(rows), at=0.85, distinct=True)
    assert found["distinct_threshold"] == found["lookalike_threshold"] == 0.85
    assert found["distinct"] == len(faces.distinct(rows, 0.85))
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(200), (30, 1)), axis=1)
    counts = [len(faces.distinct(rows[order], 0.85)) for order in orders]
    assert found["distinct_mean"] == pytest.approx(np.mean(counts), rel=0.02)
    assert found["distinct_range"][0] < found["distinct_mean"] < found["distinct_range"][1]


def test_identities_are_judged_by_their_photos_and_not_by_their_cleaner_means(faces):
    rows, names = faces.people(30, 10, dimension=64, noise=1.0)
    rows += 1
    means = rows.reshape(30, 10, -1).mean(axis=1)
    assert len(faces.distinct(means, 0.55)) < 20
    (found,) = summary(faces.dataset(rows, identities=names), thresholds=(0.55,), distinct=True)
    assert found["identities"]["distinct"] == 30


@pytest.mark.parametrize("graph_rows", [10**4, 10])
def test_the_forecast_finds_the_count_of_equally_likely_people(faces, monkeypatch, graph_rows):
    monkeypatch.setattr(forecast, "MAX_GRAPH_ROWS", graph_rows)
    (found,) = summary(faces.dataset(drawn(600, 800)), forecast=4000, wanted_people=520)
    expected, needed = 600 * -math.expm1(-4000 / 600), -600 * math.log(1 - 520 / 600)
    assert found["forecast"]["distinct"] == pytest.approx(expected, rel=0.15)
    assert found["forecast"]["interval"][0] < expected < found["forecast"]["interval"][1]
    assert found["wanted"]["samples"] == pytest.approx(needed, rel=0.2)
    assert (found["backtest"]["samples"], found["backtest"]["parts"]) == (80, 10)


def test_what_lies_beyond_the_sample_is_not_foretold(faces):
    result = run(faces.dataset(drawn(50, 300)), forecast=10**5)
    (found,) = CAPACITY.summarise(result)["datasets"]
    assert found["forecast"]["distinct"] is found["wanted"]["samples"] is None
    assert words(CAPACITY.present(result)).count("beyond what the sample can tell") == 2


@pytest.mark.parametrize(("people", "samples"), [(5, 200), (500, 600)])
def test_large_sets_are_sampled_until_enough_pairs_match(faces, monkeypatch, people, samples):
    monkeypatch.setattr(lookalikes, "SAMPLED_ROWS", 200)
    monkeypatch.setattr(lookalikes, "MOST_ROWS", 600)
    result = run(faces.dataset(drawn(people, 1000)))
    (found,) = CAPACITY.summarise(result)["datasets"]
    assert found["effective_interval"][0] < people < found["effective_interval"][1]
    assert (
        f"among {samples} random photos" in CAPACITY.present(result).sections[0].tables[0].caption
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("gan2-psi0.7.h5 gan2-psi1.h5 gan2-psi0.55.h5", Series("psi", (0.7, 1, 0.55))),
        ("ckpt-0900 ckpt-10k ckpt-1.5M", Series("ckpt", (900, 10_000, 1_500_000))),
        ("psi_-0.5 psi_1e-1 psi_1", Series("psi", (-0.5, 0.1, 1))),
        ("epoch1_step50 epoch3_step150 epoch2_step100", Series("epoch", (1, 3, 2))),
        ("3 20 100", Series("Number in the name", (3, 20, 100))),
        ("generated-4000 sd3-200 stylegan2-463", None),
        ("a1-5 a2-3 a3-4", None),
        ("a1 a2 a2", None),
        ("a1 a2", None),
    ],
)
def test_a_series_is_names_that_differ_in_a_number(names, expected):
    assert find_series(names.split()) == expected


@pytest.mark.parametrize("in_folders", [False, True])
def test_a_series_is_sorted_and_plotted_against_its_number(faces, tmp_path, in_folders):
    sets = [faces.dataset(drawn(step, 400), f"step-{step}") for step in (100, 5, 20)]
    if in_folders:
        sets = [replace(one, title="a", source=Source(tmp_path / one.title / "a")) for one in sets]
    chart = CAPACITY.present(run(*sets)).sections[0].charts[0]
    assert (chart.x.label, chart.layers[0].x.tolist()) == ("step", [5, 20, 100])
    assert chart.layers[0].y == pytest.approx([5, 20, 100], rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "pairs", "people", "vendi", "distinct"),
    [
        ("generated-4000", 1_842_997, (4.34, 4.2, 4.5), 19.982, 51),
        ("sd3-200", 1138, (17.5, 14.8, 21.4), 29.735, 50),
        ("stylegan2-463", 1957, (54.7, 45.6, 68.3), 38.887, 183),
        ("utk-adults", 34_225, (500, 478, 524), 48.584, 1686),
    ],
)
def test_reference_values(cli, real_data, name, pairs, people, vendi, distinct):
    command = ("capacity", real_data / f"{name}.npz", "--thresholds", 0.456, "--distinct")
    (found,) = cli.json(*command)["datasets"]
    assert found["lookalike_pairs"] == pytest.approx(pairs, rel=1e-5)
    assert (found["effective_people"], *found["effective_interval"]) == pytest.approx(people, 0.01)
    assert found["vendi"] == pytest.approx(vendi, abs=1e-3)
    assert found["distinct_mean"] == pytest.approx(distinct, rel=0.03)
