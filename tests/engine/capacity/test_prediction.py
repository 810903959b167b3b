"""Groups that a model labels: their accuracy, their mark, and what is refused."""

import numpy as np
import pytest

from engine.app.analyses import CAPACITY
from engine.app.api import antipode
from engine.capacity.settings import CapacitySettings
from engine.core.errors import InputError

SPREAD = 1 / np.sqrt(1 + np.arange(32)) ** 2


def population(count, seed, each=1, **labels):
    """The first feature tells the side and the second the age; nothing tells the colour."""
    random = np.random.default_rng(seed)
    rows = (random.standard_normal((count, 32)) * SPREAD).repeat(each, axis=0)
    attributes = {
        "side": np.where(rows[:, 0] > 0, "left", "right"),
        "age": np.clip(45 + 25 * rows[:, 1], 20, 69).astype(int),
        "colour": random.choice(["red", "blue"], count).repeat(each),
    }
    rows += 0.01 * random.standard_normal(rows.shape)
    people = np.arange(count).repeat(each)
    return antipode.Dataset.from_arrays(rows, people, title="labelled", **attributes | labels)


def capacity(data, labelled, by):
    return antipode.capacity(data, predict_from=labelled, by=by, thresholds=0.9)


def test_predicted_groups_are_right_and_marked_wherever_they_show():
    truth, labelled = population(200, 1), population(300, 0)
    result = antipode.curate(
        truth.embeddings, predict_from=labelled, balance="side", thresholds=0.9
    )
    assert [*result.summary()["groups"]] == ["left (model-labelled)", "right (model-labelled)"]
    assert "Balanced by side (model-labelled)" in str(result)

    settings = CapacitySettings(thresholds=(0.9,), by="side", distinct=True)
    found = CAPACITY.job([truth], predict_from=labelled, settings=settings)
    (summary,) = CAPACITY.summarise(found)["datasets"]
    assert summary["model_labelled"]["balanced_accuracy"] > 0.9
    assert summary["model_labelled"]["agreement"]["labelled"] > 0.9
    left = summary["groups"]["left (model-labelled)"]["samples"]
    assert left == pytest.approx(truth.attributes["side"].counts()[0], abs=10)
    document = CAPACITY.present(found)
    section = next(one for one in document.sections if one.title == "Groups")
    for part in (*section.charts, *section.tables):
        assert "model-labelled" in repr(part)
    assert "held-out" in repr(document)


def test_ages_are_predicted_as_bands_in_their_order():
    result = capacity(population(300, 1).embeddings, population(400, 0), "age")
    bands = [f"{low}–{low + 9} (model-labelled)" for low in range(20, 70, 10)]
    assert [*result.summary()["datasets"][0]["groups"]] == bands
    assert "Many faces will be in the wrong group" in str(result)


def test_a_label_that_could_only_be_memorised_is_refused():
    with pytest.raises(InputError, match="would say nothing") as refusal:
        capacity(population(50, 1).embeddings, population(30, 0, each=10), "colour")
    assert refusal.value.field == "predict_from"


@pytest.mark.parametrize(
    ("features", "by", "cause"),
    [
        (slice(None, None, -1), "side", "different extractors"),
        (slice(16), "side", "same feature extractor"),
        (slice(None), None, "which attribute"),
        (slice(None), "height", "no attribute “height”"),
        (slice(None), "site", "has 1 group of"),
    ],
)
def test_an_unfit_labelled_set_is_refused(features, by, cause):
    labelled = population(200, 0, site=["a"] * 195 + ["b"] * 5)
    with pytest.raises(InputError, match=cause):
        capacity(population(50, 1).embeddings[:, features], labelled, by)
