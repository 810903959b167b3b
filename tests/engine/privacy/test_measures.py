import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, sample_dataset
from engine.data.unit_rows import UnitRows
from engine.methods.negation import negate
from engine.pairwise.packing import pack, unpack
from engine.pairwise.scorers import CosineScorer
from engine.privacy import cohort as cohorts
from engine.privacy.attacks import VOTERS, solve_columns, vote
from engine.privacy.cohort import split_cohorts
from engine.privacy.linkability import linkability
from engine.privacy.reading import AttackMetric, Reading
from engine.privacy.recovery import RidgeInverter, estimate_positives


@pytest.fixture(scope="module")
def sample():
    return sample_dataset(POPULATION)


def split_cohort(data, fit, attribute, outside=None):
    return split_cohorts(data, fit, outside, [attribute], 0, SILENT)[0]


def names(data, rows=slice(None)):
    return set(np.array(data.identities.texts())[rows])


def test_nobody_is_in_two_roles(sample):
    cohort = split_cohort(sample, None, "region")
    folds = [names(cohort.tested, cohort.training[cohort.folds == fold]) for fold in range(3)]
    roles = [names(cohort.fit), names(cohort.tested, cohort.scoring), *folds]
    assert sum(map(len, roles)) == len(set().union(*roles)) == 700


@pytest.mark.parametrize("by_name", [True, False])
def test_people_of_the_fitting_set_are_not_tested(sample, by_name):
    rows = np.arange(0, 1200, 4)
    fit = (
        assemble("Fit", sample.embeddings[rows] + 1, identities=sorted(names(sample, rows)))
        if by_name
        else assemble("Fit", sample.embeddings[rows])
    )
    cohort = split_cohort(sample, fit, "gender")
    assert names(cohort.tested) == names(sample, slice(1200, None))
    assert cohort.facts.shared == 1200


def test_fitting_on_the_tested_people_is_refused(sample):
    with pytest.raises(InputError, match="Everybody") as refusal:
        split_cohort(sample, sample, "gender")
    assert refusal.value.field == "fit"


def test_a_large_set_is_sampled_person_by_person(sample, monkeypatch):
    monkeypatch.setattr(cohorts, "MAX_ROWS", 300)
    monkeypatch.setattr(cohorts, "MAX_PHOTOS", 3)
    cohort = split_cohort(sample, None, "gender")
    assert cohort.tested.identities.counts().tolist() == [3] * 100
    assert cohort.facts.unsampled == 1100


def test_accuracy_is_balanced_and_its_interval_counts_people(sample):
    cohort, random = split_cohort(sample, None, "gender"), np.random.default_rng(0)
    truth = cohort.targets[cohort.scoring]
    wrong = (random.random(700) < 0.3)[cohort.people[cohort.scoring]]
    result = AttackMetric(cohort, random).measure(truth ^ wrong).result
    assert result.value == pytest.approx(balanced_accuracy_score(truth, truth ^ wrong))
    # A person's four photos err together, so they are worth one.
    error = np.sqrt(result.value * (1 - result.value) / cohort.facts.scoring_people)
    assert result.high - result.low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_the_best_of_many_lucky_guesses_is_seldom_called_a_leak(sample):
    cohort, random = split_cohort(sample, None, "gender"), np.random.default_rng(1)
    metric, people = AttackMetric(cohort, random), cohort.people[cohort.scoring]
    audits = [
        Reading.of({f"{n}": metric.measure(random.integers(2, size=700)[people]) for n in range(9)})
        for _ in range(120)
    ]
    assert sum(one.leaks for one in audits) <= 8
    assert sum(one.strongest.low > 0.5 for one in audits) > 12
    # The bar is no higher than it must be: Bonferroni's for nine tests and 175 people.
    assert np.mean([one.luck for one in audits]) == pytest.approx(2.77 * 0.5 / 175**0.5, rel=0.1)


def test_a_quantity_is_measured_against_the_training_median(sample):
    cohort = split_cohort(sample, None, "age")
    metric, ages = AttackMetric(cohort, np.random.default_rng(2)), cohort.targets[cohort.scoring]
    assert cohort.facts.chance == pytest.approx(
        np.abs(ages - np.median(cohort.targets[cohort.training])).mean()
    )
    result = metric.measure(ages + 3).result
    assert (result.value, result.advantage) == pytest.approx((3, cohort.facts.chance - 3))


def test_conjugate_gradients_solve_each_column():
    random = np.random.default_rng(7)
    rows, goals = (random.standard_normal((80, n), np.float32) for n in (6, 3))
    goals[:, 2] = 0
    system = rows @ rows.T + 20 * np.eye(80, dtype=np.float32)
    solved = solve_columns(system.__matmul__, goals, SILENT)
    assert solved == pytest.approx(np.linalg.solve(system, goals), abs=0.005)


def test_votes_match_a_plain_count():
    random = np.random.default_rng(3)
    stored, probes = (UnitRows.of(random.standard_normal((n, 8))) for n in (40, 251))
    labels = (random.random(251) < 0.2).astype(int)
    ranked = labels[np.argsort(-stored[:] @ probes[:].T, axis=1)]
    guesses = vote(CosineScorer(stored, probes), labels, False, SILENT)
    for count, guess in zip(VOTERS, guesses, strict=True):
        assert np.array_equal(guess, ranked[:, :count].mean(axis=1) > labels.mean())


@pytest.mark.parametrize("gap", [0, 1, 3, 20])
def test_d_sys_matches_the_integral_for_normal_scores(gap):
    random = np.random.default_rng(4)
    exact = quad(lambda s: np.tanh(gap * (s - gap / 2) / 2) * norm.pdf(s, gap), gap / 2, gap + 9)[0]
    measured = linkability(random.normal(gap, 1, 200_000), random.normal(0, 1, 200_000))
    assert measured.d_sys == pytest.approx(exact, abs=0.01)


def test_scores_in_steps_show_no_comb():
    scores = np.arange(700, 951) / 4096
    measured = linkability(scores, scores, 4096)
    assert measured.mated == pytest.approx(4096 / 251)
    assert measured.d_sys == 0


@pytest.mark.parametrize("width", [20, 200])
def test_inversion_is_ridge_regression(width):
    random = np.random.default_rng(5)
    templates, unit = (random.random((60, n), np.float32) for n in (width, 6))
    ridge = Ridge(60 * 2 * templates.var(axis=0).mean()).fit(templates, unit)
    stolen = random.random((5, width), np.float32)
    recovered = RidgeInverter(templates, unit, SILENT).recover(stolen, 2, SILENT)
    assert recovered == pytest.approx(UnitRows.of(ridge.predict(stolen))[:], abs=1e-4)


@pytest.mark.parametrize(("bins", "copies"), [(3, 1), (4, 1), (4, 4), (16, 8)])
def test_negatives_give_an_unbiased_estimate_with_the_stated_noise(bins, copies):
    random = np.random.default_rng(6)
    positives = random.integers(bins, size=(200, 2048), dtype=np.uint8)
    negatives = [unpack(negate(pack(positives, bins), random)) for _ in range(copies)]
    estimate, noise = estimate_positives(negatives, bins)
    means = [estimate[positives == value].mean() for value in range(bins)]
    assert means == pytest.approx(range(bins), abs=0.03 * bins)
    assert noise == pytest.approx((estimate - positives).var() / positives.var(), rel=0.03)
