import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC

from engine.core.errors import InputError
from engine.data.attributes import read_attribute
from engine.data.dataset import Dataset, assemble
from engine.data.sample import POPULATION, sample_dataset
from engine.data.splits import stratified_group_folds
from engine.methods.eraser import Eraser, fit_eraser


def texts(values):
    return [None if value is None else str(value) for value in values]


def dataset(rows, **attributes):
    return assemble("Faces", rows, attributes={k: texts(v) for k, v in attributes.items()})


def fitted(data, *names, strength=1):
    return fit_eraser(data, names, strength, np.random.default_rng(0))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def unequal_groups(count, seed):
    """Two groups that differ in mean and in covariance."""
    random = np.random.default_rng(seed)
    groups = random.integers(2, size=count)
    rows = random.standard_normal((count, 16))
    rows[:, 0] += 5 * groups - 2.5
    rows[:, 1:4] *= np.where(groups, 1.5, 0.7)[:, None]
    return dataset(rows, group=groups), groups


@pytest.fixture(scope="module")
def sample():
    return sample_dataset(POPULATION)


@pytest.fixture(scope="module")
def eraser(sample):
    return fitted(sample, "gender", "region", "age")


def test_linear_erasure_follows_the_closed_form():
    random = np.random.default_rng(1)
    groups = random.integers(3, size=500)
    data = dataset(random.standard_normal((500, 12)) + np.eye(12)[groups], group=groups)
    centred = data.unit[:].astype(float) - data.unit[:].mean(axis=0)
    inverse = np.linalg.inv(centred.T @ centred / 500 + 1e-4 * np.eye(12))
    cross = centred.T @ np.eye(3)[groups] / 500
    middle = np.linalg.pinv(cross.T @ inverse @ cross, 1e-8)
    expected = unit(centred - centred @ (cross @ middle @ cross.T @ inverse).T)
    erased = fitted(data, "group", strength=0).apply(data.unit[:])
    assert erased == pytest.approx(expected, abs=2e-5)


def test_strong_erasure_hides_what_linear_erasure_leaves():
    data, _ = unequal_groups(3000, 2)
    others, groups = unequal_groups(2000, 3)

    def read(strength):
        rows = fitted(data, "group", strength=strength).apply(others.unit[:])
        return SVC().fit(rows[:1000], groups[:1000]).score(rows[1000:], groups[1000:])

    assert read(0) > 0.72
    assert read(1) < 0.6


def faint_tail(count, seed):
    """Two groups in 30 main features and 20 faint ones, all of which tell the groups apart."""
    random = np.random.default_rng(seed)
    groups = random.integers(2, size=count)
    rows = random.standard_normal((count, 50))
    rows[:, 0] += 5 * groups
    rows[:, 30:] *= np.where(groups, 0.01, 0.003)[:, None]
    return dataset(rows, group=groups), groups


def magnified(rows):
    """The rows with equal variance in every direction, however faint it was."""
    return np.linalg.svd(rows - rows.mean(axis=0, dtype=float), full_matrices=False)[0]


def test_nothing_that_is_removed_can_be_magnified_back():
    eraser = fitted(faint_tail(2000, 10)[0], "group")
    others, groups = faint_tail(2000, 11)
    rows = magnified(eraser.apply(others.unit[:]))
    features = np.hstack([rows, np.square(rows)])
    model = LinearRegression().fit(features[:1000], groups[:1000])
    assert np.mean((model.predict(features[1000:]) > 0.5) == groups[1000:]) < 0.57


def test_a_larger_strength_removes_more_directions_and_the_most_telling_first():
    random = np.random.default_rng(12)
    groups = random.integers(3, size=3000)
    rows = random.standard_normal((3000, 40))
    rows[:, :2] += 5 * np.eye(3)[groups, :2]
    rows[:, 2] *= np.array([0.4, 1, 1.4])[groups]
    data = dataset(rows, group=groups)
    erased = [fitted(data, "group", strength=one).apply(data.unit[:]) for one in (0, 0.5, 1, 2, 4)]
    ranks = [np.linalg.matrix_rank(one, 0.01) for one in erased]
    # All features have about one variance, so each unit of strength leaves 85 % of them.
    assert ranks == pytest.approx([38 * 0.85**one for one in (0, 0.5, 1, 2, 4)], abs=1.5)
    telling, plain = (
        LinearRegression().fit(erased[1], rows[:, one]).score(erased[1], rows[:, one])
        for one in (2, slice(3, None))
    )
    assert telling < 0.2 < 0.8 < plain


def test_groups_far_apart_do_not_make_identity_look_faint():
    random = np.random.default_rng(13)
    groups = random.integers(2, size=600)
    rows = random.standard_normal((600, 20))
    rows[:, 0] = 200 * groups - 100
    data = dataset(rows, group=groups)
    assert np.linalg.matrix_rank(fitted(data, "group").apply(data.unit[:]), 0.01) >= 16


def test_a_quantity_is_erased_where_faces_change_with_it_along_a_curve():
    random = np.random.default_rng(14)
    ages = random.uniform(20, 80, 2000)
    rows = random.standard_normal((2000, 20))
    bend = np.square(ages / 30 - 5 / 3)
    rows[:, :2] += np.column_stack([ages / 10 - 5, 6 * bend - 2])
    data = dataset(rows, age=ages)
    erased = [fitted(data, "age", strength=one).apply(data.unit[:]) for one in (0, 1)]
    linear, strong = (LinearRegression().fit(one, bend).score(one, bend) for one in erased)
    assert strong < 0.05 < 0.5 < linear


def test_the_gate_weighs_people_and_not_photos():
    random = np.random.default_rng(15)
    groups = np.arange(400) % 2
    rows = random.standard_normal((400, 8)) + np.outer(2 * groups - 1, np.eye(8)[0])
    # One person of the first group looks like the second, and has as many photos as all others.
    photos = 3 * np.eye(8)[0] + 0.1 * random.standard_normal((400, 8))
    data = Dataset.from_arrays(
        np.vstack([rows, photos]), [*range(400), *[400] * 400], group=[*groups, *[0] * 400]
    )
    step = fitted(data, "group").steps[0]
    guesses = (data.unit[:400] @ step.read @ step.gate + step.bias).argmax(axis=1)
    assert np.mean(guesses == groups) > 0.8


def test_several_attributes_go_at_once_and_people_stay_recognisable(sample, eraser):
    erased = eraser.apply(sample.unit[:])
    gender, region, age = (sample.attribute(name) for name in ("gender", "region", "age"))
    for target in (gender.codes, region.codes == 0, region.codes == 2, age.quantities):
        before, after = (
            np.abs(np.corrcoef(rows.T, target)[-1, :-1]).max() for rows in (sample.unit[:], erased)
        )
        assert after < 0.03 < 0.2 < before
    genuine = [np.vecdot(rows[0::4], rows[1::4]).mean() for rows in (sample.unit[:], erased)]
    assert genuine[1] > genuine[0] - 0.08
    assert np.linalg.norm(erased, axis=1) == pytest.approx(1, abs=1e-6)


@given(st.integers(0, 2799), st.integers(1, 40))
def test_a_row_does_not_depend_on_its_batch(sample, eraser, row, before):
    batch = sample.unit[max(0, row - before) : row + 1]
    assert np.array_equal(eraser.apply(batch)[-1], eraser.apply(batch[-1:])[0])


def test_the_order_of_summation_changes_no_bit(sample, eraser):
    order = np.random.default_rng(4).permutation(sample.dimension)
    arrays = eraser.to_arrays()
    for name in arrays:
        if name.endswith("read"):
            arrays[name] = arrays[name][order]
        elif name.endswith(("write", "shifts")):
            arrays[name] = arrays[name][:, order]
    rows = sample.unit[:200]
    assert np.array_equal(
        Eraser.from_arrays(arrays).apply(rows[:, order]), eraser.apply(rows)[:, order]
    )


def test_the_stored_arrays_mean_what_galleries_rely_on():
    random = np.random.default_rng(5)
    shapes = {"read": (6, 3), "gate": (3, 2), "bias": (2,), "maps": (2, 3, 3), "write": (3, 6)}
    step = {
        name: random.normal(size=shape) for name, shape in (shapes | {"shifts": (2, 6)}).items()
    }
    rows = unit(random.normal(size=(20, 6))).astype(np.float32)
    seen = rows @ step["read"]
    chances = softmax(seen @ step["gate"] + step["bias"], axis=1)
    change = np.einsum("ng,nr,grs->ns", chances, seen, step["maps"])
    expected = unit(rows + change @ step["write"] + chances @ step["shifts"])
    eraser = Eraser.from_arrays({f"step0.{name}": array for name, array in step.items()})
    assert eraser.apply(rows) == pytest.approx(expected, abs=5e-3)


def test_the_arrays_hold_nobody_even_from_a_small_fit_with_a_group_of_one():
    rows = np.random.default_rng(6).standard_normal((41, 256))
    data = dataset(rows, group=["a", "b"] * 20 + ["alone"])
    arrays = fitted(data, "group").to_arrays()
    stored = np.vstack(
        [array for name, array in arrays.items() if "write" in name or "shi" in name]
    )
    span = np.linalg.svd(stored, full_matrices=False)[2]
    kept = np.linalg.norm(data.unit[:] @ span.T, axis=1)
    assert kept.max() < 0.9
    assert kept[-1] < 0.5


@pytest.mark.parametrize("strength", [0, 1])
def test_rows_without_a_label_play_no_part(strength):
    data, groups = unequal_groups(400, 7)
    strangers = np.random.default_rng(8).normal(3, 1, (100, 16))
    more = dataset(np.vstack([data.embeddings, strangers]), group=[*groups, *[None] * 100])
    first, second = (
        fitted(one, "group", strength=strength).apply(data.unit[:]) for one in (data, more)
    )
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (["same"] * 200, "200 “same”"),
        ([f"file {row}" for row in range(200)], "two or more groups"),
        ([f"group {row % 25}" for row in range(200)], "the limit is 20"),
        ([f"group {row % 8}" for row in range(200)], "7 of the 8 directions"),
        ([None] * 200, "no labels"),
    ],
)
def test_an_attribute_that_cannot_be_erased_is_refused(labels, complaint):
    data = dataset(np.random.default_rng(9).standard_normal((200, 8)), group=labels)
    with pytest.raises(InputError, match=complaint) as refusal:
        fitted(data, "group")
    assert refusal.value.field == "erase"


def test_few_numbers_are_groups_and_many_are_a_quantity():
    data = dataset(np.ones((100, 2)), sex=[0, 1] * 50, age=[*range(99), "90+"])
    assert read_attribute(data, "sex", 5, "erase").group_names == ("0", "1")
    age = read_attribute(data, "age", 5, "erase")
    assert (age.group_names, age.left_out) == ((), ("90+",))
    assert age.numbers[age.known].tolist() == list(range(99))


@given(st.integers(0, 1000), st.integers(2, 6))
def test_dealing_keeps_people_whole_and_groups_even(seed, hands):
    random = np.random.default_rng(seed)
    people = random.integers(60, size=150)
    dealt = stratified_group_folds(people, people % 3, hands, random)
    assert len({*zip(people, dealt, strict=True)}) == len({*people})
    for group in range(3):
        sizes = [len({*people[(dealt == hand) & (people % 3 == group)]}) for hand in range(hands)]
        assert np.ptp(sizes) <= 1
