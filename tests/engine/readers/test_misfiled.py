"""Suspected labels, on the synthetic sample with planted faults."""

import numpy as np
import pytest

from engine.data.dataset import Dataset
from engine.data.sample import sample_dataset
from engine.readers.inspection import inspect_dataset, present_inspection, summarise_inspection

SAMPLE = sample_dataset("population")
FACES, NAMES = SAMPLE.embeddings[:240], SAMPLE.identities.texts()[:240]


def inspect(names, faces=FACES):
    return inspect_dataset(Dataset.from_arrays(faces, names))


def suspects(names):
    return summarise_inspection(inspect(names))["suspected_labels"]


def test_right_labels_are_not_accused():
    assert suspects(NAMES) == []


def test_a_misfiled_sample_is_named_with_its_true_person():
    names = [*NAMES]
    names[9] = NAMES[100]
    (found,) = suspects(names)
    assert (found["row"], found["identity"], found["resembles"]) == (10, NAMES[100], NAMES[9])
    unit = FACES / np.linalg.norm(FACES, axis=1, keepdims=True)
    assert found["own_cosine"] == pytest.approx((unit[100:104] @ unit[9]).mean(), abs=1e-5)
    assert found["other_cosine"] == pytest.approx((unit[[8, 10, 11]] @ unit[9]).mean(), abs=1e-5)


def test_strangers_in_a_folder_do_not_drag_its_owner_down():
    found = inspect([*NAMES, NAMES[0], NAMES[0]], SAMPLE.embeddings[[*range(240), 400, 500]])
    assert {(one.row, one.resembles) for one in found.labels.suspects} == {(240, None), (241, None)}


def test_one_face_under_two_names():
    twin = FACES[:1] + FACES[1:4].sum(axis=0)
    found = inspect([*NAMES, "Alias"], np.vstack([FACES, twin]))
    table = present_inspection(found).sections[0].tables[0]
    assert table.columns[1].cells == [f"Alias and {NAMES[0]} may be one person"]


def test_samples_without_a_person_are_passed_over():
    assert suspects([None if row % 7 == 0 else name for row, name in enumerate(NAMES)]) == []


@pytest.mark.parametrize("names", [np.random.default_rng(0).permutation(NAMES), range(240)])
def test_labels_that_show_no_true_match_are_not_called_right(names):
    found = inspect([*names])
    assert summarise_inspection(found)["suspected_labels"] is None
    assert present_inspection(found).headlines[2].value == "not checked"
