"""The first estimate of θ, against the exact value that follows it."""

import math

import numpy as np
import pytest

from engine.app.analyses import CAPACITY
from engine.capacity import job, previews
from engine.capacity.angles import Minima
from engine.capacity.estimates import estimate
from engine.capacity.previews import Previews, inter_angle_interval
from engine.capacity.settings import CapacitySettings
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import to_json

SETTINGS = CapacitySettings(thresholds=(0.6,))


@pytest.fixture(autouse=True)
def large_from_300_rows(monkeypatch):
    monkeypatch.setattr(previews, "_LARGE_SET", 300)


def watch(*data):
    partials = []
    progress = Progress(on_partial=partials.append)
    return partials, job.estimate_capacity(data, settings=SETTINGS, progress=progress)


def labels(result):
    return [tile.label for tile in CAPACITY.present(result).headlines]


@pytest.mark.parametrize("quantile", [0, 0.002, 0.05, 0.5, 1])
def test_the_interval_holds_the_exact_angle(quantile):
    random = np.random.default_rng(0)
    cosines = random.beta(2, 5, 20_000) - 0.5
    exact = math.acos(np.quantile(cosines, quantile)) / 2
    draws = (Minima.of(random.choice(cosines, 512, replace=False)) for _ in range(400))
    intervals = [inter_angle_interval(drawn, quantile) for drawn in draws]
    assert np.mean([low <= exact <= high for low, high in intervals]) > 0.93


def test_the_interval_of_a_median_has_the_textbook_ranks():
    cosines = np.arange(1, 101) / 101
    interval = inter_angle_interval(Minima(cosines), 0.5)
    assert interval == pytest.approx(np.arccos(np.array([61, 40]) / 101) / 2)


def test_drawing_every_row_gives_the_exact_angles_with_repeats_and_identities(faces):
    rows, names = faces.people(100, 3)
    taken = [*range(300), *[7] * 60, *[8] * 60]
    partials, final = watch(faces.dataset(rows[taken], identities=[names[at] for at in taken]))
    (first,), exact = partials[1].find(Previews).sets, estimate(final.sets[0], SETTINGS)
    assert first.bound.inter_angle == pytest.approx(exact.inter_angle, abs=1e-6)
    assert first.bound.intra_angle == exact.intra_angle


def test_the_estimate_comes_first_and_leaves_no_trace(faces, monkeypatch):
    data = faces.dataset(faces.rows(2000), "large")
    partials, final = watch(data)
    (first,) = partials[0].find(Previews).sets
    assert first.drawn == 512
    assert first.interval[0] < estimate(final.sets[0], SETTINGS).inter_angle < first.interval[1]
    assert labels(partials[1]) == ["Estimated θ of large", "Estimated bound"]
    assert not any(one.find(Previews) for one in (*partials[2:], final))
    monkeypatch.delattr(previews, "_preview")  # nobody watches the next run
    unwatched = job.estimate_capacity([data], settings=SETTINGS)
    assert to_json(CAPACITY.summarise(final)) == to_json(CAPACITY.summarise(unwatched))


def test_each_large_set_keeps_its_estimate_until_it_is_measured(faces):
    sizes = {"a": 400, "small": 50, "b": 500}
    partials, _ = watch(*(faces.dataset(faces.rows(size), name) for name, size in sizes.items()))
    estimated = [[one[15:] for one in labels(result) if "Estim" in one] for result in partials[2:6]]
    assert estimated == [["a", "b"], ["b"], ["b"], []]


def test_the_angle_does_not_wait_for_thresholds_but_bad_input_is_refused_first(faces):
    rows, names = faces.people(100, 3)
    data, events = [faces.dataset(faces.rows(400), "large")], []
    progress = Progress(
        lambda _, stage: events.append(stage), lambda one: events.append(labels(one))
    )
    with pytest.raises(InputError, match="no identities"):
        job.estimate_capacity(
            data, faces.dataset(rows), settings=CapacitySettings(), progress=progress
        )
    assert not events
    reference = faces.dataset(rows, identities=names)
    job.estimate_capacity(data, reference, settings=CapacitySettings(), progress=progress)
    assert events.index(["Estimated θ of large"]) < events.index("Finding thresholds")
