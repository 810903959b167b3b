"""The job's figures against brute force."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.app.analyses import CAPACITY
from engine.capacity import measuring
from engine.capacity.estimates import estimate, revised
from engine.capacity.job import estimate_capacity, recount
from engine.capacity.settings import CapacitySettings
from engine.core.progress import Cancelled, Progress
from engine.core.serialisation import to_json


def run(*data, real=None, **settings):
    settings = CapacitySettings(**{"thresholds": (0.7, 0.5), **settings})
    return estimate_capacity(data, None, real, settings=settings)


def summary(*data, **others):
    return CAPACITY.summarise(run(*data, **others))["datasets"]


def warnings(result):
    document = CAPACITY.present(result)
    notes = (*document.notes, *document.sections[-1].notes)
    return " ".join(note.text for note in notes if note.warning)


@given(st.integers(2, 300), st.floats(0, 1))
def test_the_inter_angle_is_numpys_quantile_of_the_minima(faces, count, quantile):
    rows = faces.rows(count, seed=count)
    (found,) = summary(faces.dataset(rows), quantile=quantile)
    assert found["inter_angle"] == pytest.approx(faces.inter_angle(rows, quantile), abs=1e-6)
    assert found["intra_angle"] == pytest.approx(math.acos(0.7) / 2)


@pytest.mark.slow
def test_the_inter_angle_of_50_000_rows_equals_float64(faces):
    rows = faces.rows(50_000, 24, crowding=0.4)
    unit = np.float64(rows) / np.linalg.norm(np.float64(rows), axis=1, keepdims=True)
    lowest = np.concatenate([(part @ unit.T).min(axis=1) for part in np.split(unit, 1000)])
    (found,) = summary(faces.dataset(rows))
    assert found["inter_angle"] == pytest.approx(np.arccos(np.quantile(lowest, 0.05)) / 2, abs=1e-5)


def test_identities_give_the_intra_angle_and_single_rows_are_left_out(faces):
    rows, names = faces.people(21, 3)
    names[-3:] = ["alone", None, None]
    halves = np.arccos([faces.cosines(own).min() for own in np.split(rows[:-3], 20)]) / 2
    dataset = faces.dataset(rows, identities=names)
    (found,) = summary(dataset)
    people = found["identities"]
    assert found["intra_angle"] == pytest.approx(np.median(halves), abs=1e-5)
    assert people["narrowest_angle"] == pytest.approx(halves.min(), abs=1e-5)
    assert people["widest_angle"] == pytest.approx(halves.max(), abs=1e-5)
    assert (people["count"], len(people["each"])) == (21, 20)
    assert summary(dataset, unconditional=True)[0]["identities"] is None


def test_sets_with_and_without_identities_are_not_compared_unawares(faces):
    rows, names = faces.people(20, 3)
    sets = faces.dataset(rows, "labelled", identities=names), faces.dataset(rows)
    assert "labelled: φ comes from identities" in warnings(run(*sets))
    for remedy in ({"unconditional": True}, {"intra_angle": 0.3}):
        assert "φ comes from" not in warnings(run(*sets, **remedy))


def test_two_labels_for_one_face_are_one_distinct_identity(faces):
    rows, _ = faces.people(10, 4, dimension=64)
    dataset = faces.dataset(rows, identities=[f"p{row // 2:02}" for row in range(40)])
    people = summary(dataset, distinct=True)[0]["identities"]
    assert (people["count"], people["distinct"]) == (20, 10)


def test_sub_folders_are_people_only_once_confirmed(faces):
    rows, names = faces.people(10, 4)
    dataset = replace(faces.dataset(rows, identities=names), identities_from_folders=True)
    assert summary(dataset)[0]["identities"] is None
    assert "only once you confirm" in warnings(run(dataset))
    assert summary(dataset, folders_are_people=True)[0]["identities"]["count"] == 10


def test_the_sub_folders_of_a_reference_set_need_no_confirming(faces):
    rows, names = faces.people(50, 2)
    reference = replace(faces.dataset(rows, identities=names), identities_from_folders=True)
    data = [faces.dataset(faces.rows(30))]
    [measured] = estimate_capacity(data, reference, settings=CapacitySettings()).sets
    assert len(measured.matchers[0].thresholds) == 3


def test_groups_are_estimated_alone_and_small_ones_say_so(faces):
    rows, ages = faces.rows(150), ["25"] * 90 + ["30"] * 55 + ["70"] * 4 + [None]
    groups = summary(faces.dataset(rows, attributes={"age": ages}), by="Age", distinct=True)[0]
    young, older, few = (groups["groups"][name] for name in ("20–29", "30–39", "70–79"))
    assert young["inter_angle"] == pytest.approx(faces.inter_angle(rows[:90]), abs=1e-6)
    assert older["distinct"] == len(faces.distinct(rows[90:145], 0.7))
    assert young["equal_size"]["samples"] == older["equal_size"]["samples"] == 55
    assert older["equal_size"]["inter_angle"] == older["inter_angle"]
    assert few["no_estimate"] == "too small: fewer than 20 photos"
    assert math.isnan(few["points"][0]["log10_capacity"])


def test_a_person_counts_in_one_group_with_that_groups_own_intra_angle(faces):
    (tight, names), (loose, _) = faces.people(10, 3, noise=0.1), faces.people(10, 3, seed=1)
    dataset = faces.dataset(
        np.vstack([tight, loose]),
        identities=[*names, *(f"other {name}" for name in names)],
        attributes={"gender": ["f", "f", "m"] * 10 + ["m"] * 30},
    )
    groups = summary(dataset, by="gender")[0]["groups"]
    for name, rows in (("f", tight), ("m", loose)):
        halves = np.arccos([faces.cosines(own).min() for own in np.split(rows, 10)]) / 2
        assert groups[name]["samples"] == 30
        assert groups[name]["intra_angle"] == pytest.approx(np.median(halves), abs=1e-5)


def test_a_comparison_shows_shares_of_the_ceiling(faces):
    result = run(*(faces.dataset(faces.rows(count, seed=count)) for count in (600, 150)))
    document, entries = CAPACITY.present(result), CAPACITY.summarise(result)["datasets"]
    line, point = document.sections[1].charts[1].layers[0], entries[0]["points"][0]
    share = point["log10_capacity"] - point["log10_ceiling"]
    assert line.y[line.x == point["threshold"]] == pytest.approx([share])


def test_equal_size_removes_the_advantage_of_more_rows(faces):
    sets = [faces.dataset(faces.rows(count, seed=count)) for count in (3000, 150)]
    large, small = summary(*sets, sample_curve=True)
    assert (large["name"], small["name"]) == ("set", "set (2)")
    equal, own = large["equal_size"], small["points"][0]["log10_capacity"]
    assert equal["log10_lowest"] < own < equal["log10_highest"]
    assert equal["log10_highest"] < large["points"][0]["log10_capacity"]
    curve = large["sample_curve"]
    assert [one["samples"] for one in curve] == [10, 20, 50, 100, 200, 500, 1000, 3000]
    assert curve[0]["inter_angle"] < curve[3]["inter_angle"] < curve[-1]["inter_angle"]
    assert curve[-1]["inter_angle"] == large["inter_angle"]
    assert summary(*sets)[0]["equal_size"] == equal != summary(*sets, seed=1)[0]["equal_size"]


@pytest.mark.parametrize("crowding", [0.0, 0.5, 2.0])
def test_the_angle_without_each_outlier_equals_a_fresh_run(faces, crowding):
    rows = faces.rows(200, crowding=crowding)
    supplied = np.bincount(faces.cosines(rows).argmin(axis=1), minlength=200)
    outliers = summary(faces.dataset(rows))[0]["outliers"]
    places = [int(one["row"].removeprefix("row ")) - 1 for one in outliers]
    assert supplied[places].tolist() == sorted(supplied, reverse=True)[: len(places)]
    for count, outlier in enumerate(outliers, 1):
        expected = faces.inter_angle(np.delete(rows, places[:count], axis=0))
        assert outlier["inter_angle_without"] == pytest.approx(expected, abs=1e-6)


def test_one_outlier_cannot_set_the_result_unseen(faces):
    rows = faces.rows(2000, 64)
    assert "Outliers" not in warnings(run(faces.dataset(rows)))
    spoilt = faces.dataset(np.vstack([rows, -np.ones((1, 64), np.float32)]))
    assert f"1 photo (see Outliers). The rest give θ = {faces.inter_angle(rows):.4f}" in warnings(
        run(spoilt)
    )


def test_published_figures_stop_at_the_first_rows(faces, monkeypatch):
    monkeypatch.setattr(measuring, "PUBLISHED_ROWS", 100)
    rows = faces.rows(400)
    whole, first = (
        summary(faces.dataset(part), as_published=True)[0] for part in (rows, rows[:100])
    )
    for ours, theirs in zip(whole["points"], first["points"], strict=True):
        assert ours["log10_as_published"] == pytest.approx(theirs["log10_as_published"])
        assert ours["log10_capacity"] > theirs["log10_capacity"]


def test_distinct_counts_meet_the_real_set_at_equal_size(faces):
    rows, real = faces.rows(300), faces.dataset(faces.people(40, 2, noise=0.01)[0])
    (found,) = summary(faces.dataset(rows), real=real, distinct=True, thresholds=(0.85,))
    assert found["distinct"] == len(faces.distinct(rows, 0.85))
    early = len(faces.distinct(rows[:80], 0.85))
    assert found["real"].items() >= {"samples": 80, "distinct": early, "real_distinct": 40}.items()
    assert found["real"]["real_distinct_mean"] == 40


@pytest.mark.parametrize(
    "change", [{"quantile": 0.3}, {"intra_angle": 0.2}, {"at": 0.6}, {"thresholds": (0.7, 0.1)}]
)
def test_a_revised_result_equals_a_fresh_run(faces, change):
    data = [faces.dataset(faces.rows(90), attributes={"side": ["a", "a", "b"] * 30})]
    first = run(*data, by="side", distinct=True, sample_curve=True, as_published=True)
    settings = replace(first.settings, **change)
    moved = revised(first, data, settings)
    assert moved.counts_lag == bool({"at", "thresholds"} & change.keys())
    if moved.counts_lag:
        moved = recount(moved, Progress(), data=data)
    assert not moved.counts_lag
    expected = to_json(CAPACITY.summarise(estimate_capacity(data, settings=settings)))
    assert to_json(CAPACITY.summarise(moved)) == expected != to_json(CAPACITY.summarise(first))


def test_what_cannot_follow_keeps_its_own_threshold(faces):
    data = [faces.dataset(faces.rows(90))]
    first = run(*data, distinct=True)
    assert revised(first, data, replace(first.settings, seed=1)) is None
    moved = revised(first, data, replace(first.settings, thresholds=(0.8,)))
    people, *_, bound = CAPACITY.present(moved).headlines
    assert moved.counts_lag
    assert estimate(moved.sets[0], moved.settings).intra_angle == pytest.approx(math.acos(0.8) / 2)
    assert "At cosine 0.7" in people.detail
    assert "at cosine 0.8" in bound.detail


def test_the_headline_comes_first_and_every_partial_result_can_be_shown(faces):
    rows, names = faces.people(30, 3)
    labelled = faces.dataset(rows, identities=names, attributes={"side": ["a"] * 60 + ["b"] * 30})
    settings = CapacitySettings(
        thresholds=(0.6,), by="side", distinct=True, sample_curve=True, leakage=True
    )
    partials, fractions = [], []
    progress = Progress(lambda fraction, _: fractions.append(fraction), partials.append)
    data, real = [labelled, faces.dataset(faces.rows(50))], faces.dataset(faces.rows(70, seed=2))
    final = estimate_capacity(data, None, real, settings=settings, progress=progress)
    documents = [CAPACITY.present(result) for result in (*partials, final)]
    assert documents[0].headlines[0].value.startswith("at most")
    assert documents[-1].headlines[0].label == "Most diverse"
    assert len(documents[0].sections) < len(documents[-1].sections)
    assert documents[-1].sections[0].title == "Diversity"
    assert len(documents[-1].notes) == 2
    assert (np.diff(fractions) > -1e-9).all()


def test_cancel_stops_the_later_steps(faces):
    progress = Progress(on_partial=lambda _: progress.cancel())
    settings = CapacitySettings(thresholds=(0.5,), sample_curve=True)
    with pytest.raises(Cancelled):
        estimate_capacity([faces.dataset(faces.rows(90))], settings=settings, progress=progress)
