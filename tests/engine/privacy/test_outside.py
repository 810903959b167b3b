import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import Dataset
from engine.privacy.audit import Bench
from engine.privacy.cohort import split_cohorts

SPECTRUM = 0.9 ** np.arange(32)


def faces(seed, count, labels=("female", "male"), turned=False):
    """One photo each of people whose first feature tells their label."""
    random = np.random.default_rng(seed)
    groups = random.integers(2, size=count)
    rows = random.standard_normal((count, 32)) * SPECTRUM + 3 * np.outer(
        groups - 0.5, np.eye(32)[0]
    )
    rows = rows @ np.linalg.qr(random.standard_normal((32, 32)))[0] if turned else rows
    return Dataset.from_arrays(rows, title=f"set {seed}", gender=np.array(labels)[groups]), groups


TESTED, FIT = faces(0, 400)[0], faces(1, 50)[0]


def cohort_with(outside, names=("gender",)):
    return split_cohorts(TESTED, FIT, outside, names, 0, SILENT)[0]


@pytest.mark.parametrize(
    ("labels", "guessed"),
    [
        (("Female", "MALE"), False),
        (("w", "m"), True),
        (("1", "0"), True),
        (("male", "female"), True),
    ],
)
def test_labels_are_matched_by_name_unless_the_faces_say_otherwise(labels, guessed):
    outside, groups = faces(2, 200, labels)
    cohort = cohort_with(outside)
    assert np.array_equal(cohort.outside_labels.targets, groups[cohort.outside.input_rows])
    assert bool(cohort.facts.outside.assumptions) == guessed


def test_other_photos_of_tested_people_are_left_out():
    strangers = faces(2, 200)[0]
    again = TESTED.embeddings[:50] + 0.02 * np.random.default_rng(3).standard_normal((50, 32))
    genders = [*TESTED.attributes["gender"].texts()[:50], *strangers.attributes["gender"].texts()]
    cohort = cohort_with(Dataset.from_arrays([*again, *strangers.embeddings], gender=genders))
    assert cohort.outside.input_rows.min() >= 50
    assert 50 <= cohort.facts.outside.shared < 60


@pytest.mark.parametrize(
    ("outside", "complaint"),
    [
        (TESTED, "Everybody in set 0 is also tested"),
        (faces(2, 200, turned=True)[0], "another model"),
        (Dataset.from_arrays(np.eye(8), gender=[0, 1] * 4), "same feature extractor"),
        (Dataset.from_arrays(FIT.embeddings), "no attribute “gender”"),
        (faces(2, 200, ("male", "male"))[0], "At least two values"),
    ],
)
def test_faces_that_cannot_help_are_refused(outside, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        cohort_with(outside)
    assert refusal.value.field == "outside"


@pytest.mark.slow
def test_outside_faces_find_what_few_people_miss_and_the_curve_says_so():
    def quadrants(seed, count):
        rows = np.random.default_rng(seed).standard_normal((count, 24))
        return Dataset.from_arrays(rows, side=rows[:, 0] * rows[:, 1] > 0)

    cohorts = split_cohorts(quadrants(0, 800), None, quadrants(1, 1200), ["side"], 0, SILENT)
    reading = Bench(cohorts, 0).unprotected(SILENT).readings["side"]
    assert reading.attacks["outside_svm"].value > reading.attacks["direct_svm"].value + 0.1
    assert reading.still_rising
    people = [point.people for point in reading.curve.points]
    assert people[-1] == 200 + cohorts[0].facts.outside.people
    assert np.divide(people[1:], people[:-1]) == pytest.approx(2, rel=0.05)
    assert reading.curve.points[-1].strongest == reading.strongest


def test_a_curve_that_has_levelled_off_is_not_called_rising():
    reading = Bench([cohort_with(faces(2, 600)[0])], 0).unprotected(SILENT).readings["gender"]
    assert reading.leaks
    assert not reading.still_rising
