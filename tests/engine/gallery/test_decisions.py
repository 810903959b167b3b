"""The stated FMR holds on strangers of the enrolled population, and no probe passes as many."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import nbinom

from engine.core.errors import InputError
from engine.data.dataset import assemble
from engine.gallery.calibration import calibrate
from engine.gallery.enrollment import remove
from engine.gallery.gallery import Gallery
from engine.gallery.matching import identify, verify
from engine.gallery.reports.overview import present_gallery, summarise_gallery
from engine.gallery.reports.search import summarise_search
from engine.gallery.reports.verification import present_verification
from engine.gallery.score_counts import ScoreCounts
from engine.gallery.settings import CalibrationSettings, IdentifySettings, VerifySettings
from engine.gallery.thresholds import take_target, type_threshold

METHODS = "negative", "soft", "decoded"
FIXTURES = Path(__file__).parents[2] / "fixtures"


class Population:
    """Normal faces around `offset` times one fixed normal vector."""

    def __init__(self, name, offset=0.0, dimension=128):
        self._name, self._random = name, np.random.default_rng(list(name.encode()))
        normal = self._random.standard_normal
        self._faces = normal((2000, dimension)) + offset * normal(dimension)

    def __call__(self, people, photos=1, first=0):
        numbers = np.arange(first, first + people).repeat(photos)
        rows = self._faces[numbers] + 0.5 * self._random.standard_normal(self._faces[numbers].shape)
        return assemble(self._name, rows, identities=[f"{self._name} {one:04}" for one in numbers])

    def strangers(self):
        return self(600, first=1400)


def measured_fmr(gallery, strangers, method, prefix=""):
    """By the threshold alone, against the enrolled people whose names start with `prefix`."""
    search = identify(gallery, strangers, settings=IdentifySettings(top=1000, method=method))
    pairs = (pair for ranking in search.rankings for pair in ranking.candidates)
    scores = np.array([score for name, score in pairs if name.startswith(prefix)])
    return np.mean(scores >= search.decision.threshold)


def accepted(gallery, probes, method):
    verdicts = verify(gallery, probes, settings=VerifySettings(method=method)).verdicts
    return np.mean([one.accepted for one in verdicts])


def claiming_everyone(gallery, row):
    names = gallery.contents.people.names
    return assemble("wolf", np.tile(row, (len(names), 1)), identities=names)


def require_true_decisions(gallery, population, people):
    strangers = population.strangers()
    wolf = claiming_everyone(gallery, strangers.unit[:20].mean(axis=0))
    for method in METHODS:
        stated = gallery.contents.decision(method).fmr
        assert stated <= 0.001
        assert measured_fmr(gallery, strangers, method) <= 2 * stated
        assert accepted(gallery, wolf, method) <= 0.05
        assert accepted(gallery, population(people), method) >= 0.95


@pytest.fixture
def enroll(add):
    return lambda *arguments, **values: add(*arguments, length=4096, **values)


@pytest.mark.slow
@pytest.mark.parametrize(("people", "photos", "dimension"), [(150, 10, 128), (40, 3, 512)])
def test_a_small_fit_with_a_common_offset(enroll, people, photos, dimension):
    gallery, population = Gallery(), Population("a", 2.4, dimension)
    enroll(gallery, population(people, photos))
    assert gallery.contents.decision("negative").basis == "calibration"
    require_true_decisions(gallery, population, people)


@pytest.mark.slow
@pytest.mark.parametrize(("people", "step"), [(300, 300), (40, 1), (60, 20)])
def test_people_of_another_recogniser_raise_the_threshold(enroll, people, step):
    gallery, other = Gallery(), Population("b", 2.4)
    fit = Population("a")(400)
    for first in range(0, people, step):
        assert enroll(gallery, other(step, first=first), fit).enrolled == step
    require_true_decisions(gallery, other, people)
    summary = summarise_gallery(gallery.contents)["thresholds"]["negative"]
    assert (summary["basis"], summary["fnmr"]) == ("enrolled", None)
    assert summary["enrolled_pairs"] == people * (people - 1) // 2
    assert "100 % of" in present_gallery("", gallery.contents).notes[0].text


def test_a_few_more_of_the_same_kind_leave_a_raised_threshold_alone(enroll):
    gallery, other = Gallery(), Population("b", 2.4)
    raised = enroll(gallery, other(300), Population("a")(400)).contents.decision("negative")
    later = enroll(gallery, other(6, first=300)).contents.decision("negative")
    assert later.threshold == pytest.approx(raised.threshold, abs=0.001)


@pytest.mark.slow
def test_a_gallery_that_began_with_one_person(enroll):
    gallery, population = Gallery(), Population("a", 2.4)
    enroll(gallery, population(1, 10))
    enroll(gallery, population(76, 10, first=1))
    assert gallery.contents.decision("negative").threshold is None
    enroll(gallery, population(73, 10, first=77))
    require_true_decisions(gallery, population, 150)
    calibrate(gallery, population(200, 10, first=200), settings=CalibrationSettings())
    require_true_decisions(gallery, population, 150)
    wolf = claiming_everyone(gallery, population.strangers().unit[:].mean(axis=0))
    result = verify(gallery, wolf, settings=VerifySettings())
    assert np.mean([one.score >= result.decision.threshold for one in result.verdicts]) > 0.5
    assert "other enrolled people" in max((one.reason or "" for one in result.verdicts), key=len)
    assert present_verification(result, {}).headlines[2].value == "0"  # none went unscored


@pytest.mark.slow
def test_a_minority_keeps_its_threshold_until_it_leaves(enroll, tmp_path, reopen):
    gallery, usual, other = Gallery(), Population("a"), Population("b", 1)
    calibrated = enroll(gallery, usual(500)).contents.decision("negative").threshold
    gallery.save_as(tmp_path / "g", "open sesame")
    enroll(gallery, other(60))
    enroll(gallery, usual(200, first=500))
    calibrate(gallery, usual(500), settings=CalibrationSettings())
    gallery = reopen(gallery)
    assert measured_fmr(gallery, other.strangers(), "negative", "b") <= 0.002
    take_target(gallery, 0.01)
    assert 0.001 < measured_fmr(gallery, other.strangers(), "negative", "b") <= 0.02
    take_target(gallery, 0.001)
    names = other(60).identities.values
    assert remove(gallery, names[1:])[1].decision("negative").basis == "enrolled"
    restored = remove(gallery, names[:1])[1].decision("negative").threshold
    assert restored == pytest.approx(calibrated, abs=0.001)


def test_people_who_fit_the_calibration_leave_it_alone(enroll):
    gallery, population = Gallery(), Population("a")
    before = enroll(gallery, population(20), population(600, first=800)).contents
    for first in range(20, 400, 20):
        after = enroll(gallery, population(20, first=first)).contents
    assert len(after.intakes) == 16
    for method in METHODS:
        assert after.decision(method).threshold == pytest.approx(
            before.decision(method).threshold, rel=0.002 if method == "negative" else 0.1
        )


def test_enrolling_one_person_again_adds_no_evidence(add, faces):
    gallery = Gallery()
    add(gallery, faces(5))
    for _ in range(3):
        contents = add(gallery, faces(1), replace=True).contents
    assert contents.decision("negative").enrolled.pairs == 10


def test_a_typed_threshold_stays_and_shows_its_measured_fmr(enroll):
    gallery, other = Gallery(), Population("b", 0.5)
    enroll(gallery, other(1), Population("a")(400))
    assert type_threshold(gallery, "negative", 0.78).decision("negative").fmr < 0.002
    decision = enroll(gallery, other(300, first=1)).contents.decision("negative")
    assert (decision.threshold, decision.basis) == (0.78, "typed")
    fmr = measured_fmr(gallery, other.strangers(), "negative")
    assert decision.fmr == pytest.approx(fmr, rel=0.3)
    assert fmr > 0.02
    assert "% measured" in present_gallery("", gallery.contents).headlines[1].detail
    assert gallery.contents.decision("soft").basis == "enrolled"


def test_exact_repeats_are_no_evidence(enroll):
    gallery, population = Gallery(), Population("a")
    data = population(80)
    names = [*data.identities.texts(), *"wxyz"]
    repeated = assemble("r", data.embeddings[np.r_[:80, :4]], identities=names)
    done = enroll(gallery, repeated, trust_labels=True)
    decision = done.contents.decision("negative")
    assert (done.enrolled, decision.calibration.impostor_pairs) == (84, 3160)
    assert decision.enrolled.pairs == 3160
    assert accepted(gallery, population(80), "negative") >= 0.95
    twice = assemble("t", np.vstack([data.embeddings[:60]] * 2), identities=names[:60] * 2)
    done = enroll(Gallery(), twice)
    assert (done.contents.people.rows.max(), len(done.skipped)) == (1, 60)
    assert done.contents.decision("negative").threshold is None


def test_one_face_under_many_names_calibrates_nothing(add):
    rows = np.arange(48) + 1e-4 * np.random.default_rng(0).normal(size=(100, 48))
    done = add(Gallery(), assemble("one", rows, identities=[*map(str, range(100))]))
    assert (done.enrolled, done.contents.decision("negative").calibration) == (1, None)


def test_an_estimated_threshold_can_still_be_reached(enroll):
    gallery, other = Gallery(), Population("b", 15)
    pair = other(2)
    decision = enroll(gallery, pair, Population("a")(400)).contents.decision("negative")
    assert (decision.threshold, accepted(gallery, pair, "negative")) == (1, 1)


@pytest.mark.slow
def test_a_format_1_gallery_takes_newcomers_and_keeps_its_scores(add, tmp_path):
    known = json.loads((FIXTURES / "format-1.json").read_text(encoding="utf-8"))
    path = Path(shutil.copy(FIXTURES / "format-1.gallery", tmp_path))
    add(Gallery.open(path, known["passphrase"]), Population("b", 2.4, 16)(30))
    gallery = Gallery.open(path, known["passphrase"])
    probes = assemble("probes", np.array(known["probes"]), identities=known["claims"])
    for method, expected in known["methods"].items():
        result = verify(gallery, probes, settings=VerifySettings(method=method))
        assert [verdict.score for verdict in result.verdicts] == expected["scores"]
        assert result.decision.enrolled.pairs > 300


@pytest.mark.parametrize(("people", "pairs"), [(5, 10), (100, 4950), (2000, 10**6)])
def test_a_contradiction_is_a_rare_count_of_false_matches(people, pairs):
    shape = people / 6
    rare = (
        int(nbinom.isf(0.02 if pairs > 6000 else 0.001, shape, shape / (shape + pairs / 1000))) + 1
    )
    for count in (rare - 1, rare):
        counts = ScoreCounts(people, 1, 0, (pairs - count, count))
        assert counts.contradict(1, 0.001) == (count == rare)


def test_plenty_of_pairs_give_the_plain_quantile():
    scores = np.random.default_rng(0).binomial(400, 0.5, 10**6)
    counts = ScoreCounts(2000, 400, 0, tuple(np.bincount(scores).tolist()))
    threshold = np.sort(scores)[-1001] + 1
    assert counts.supported(0.001) == (threshold / 400, np.mean(scores >= threshold))


def test_real_faces_of_another_source(real_dataset, enroll):
    generated, gallery = real_dataset("generated-4000.npz"), Gallery()
    people = assemble("g", generated.embeddings[:3000:5].copy())
    enroll(gallery, people, real_dataset("lfw-fit.npz"), distinct_rows=True)
    strangers = generated.subset(np.arange(2, 3000, 5))
    wolf = claiming_everyone(gallery, strangers.unit[:20].mean(axis=0))
    for method in METHODS:
        assert measured_fmr(gallery, strangers, method) <= 0.002
        assert accepted(gallery, wolf, method) <= 0.05


def test_real_means_of_five_photos_get_their_own_rates(real_dataset, enroll):
    test, gallery = real_dataset("lfw-test.npz"), Gallery()
    groups = test.identities.groups()
    albums = [rows for rows in groups if len(rows) > 5]
    enroll(
        gallery,
        test.subset(np.concatenate([rows[:5] for rows in albums])),
        real_dataset("lfw-fit.npz"),
    )
    point = gallery.contents.decision("negative").point
    strangers = test.subset(np.array([rows[0] for rows in groups if len(rows) <= 5]))
    assert measured_fmr(gallery, strangers, "negative") == pytest.approx(point.fmr, rel=0.3)
    probes = test.subset(np.concatenate([rows[5:] for rows in albums]))
    assert 1 - accepted(gallery, probes, "negative") == pytest.approx(point.fnmr, abs=0.008)


def test_a_dozen_people_suggest_a_threshold_that_gives_way_to_a_firm_one(enroll):
    gallery, population = Gallery(), Population("a")
    enroll(gallery, population(4))
    with pytest.raises(InputError, match="five enrolled people"):
        take_target(gallery, None, estimate=True)
    offered = summarise_gallery(enroll(gallery, population(8, first=4)).contents)
    suggested = offered["thresholds"]["negative"]["suggested"]
    assert offered["threshold"] is None
    assert "66 pairs" in present_gallery("", gallery.contents).notes[0].text

    decision = take_target(gallery, None, estimate=True).decision("negative")
    assert (decision.basis, decision.threshold) == ("estimate", suggested["threshold"])
    assert decision.fmr == suggested["fmr_may_be"] > 0.001
    assert measured_fmr(gallery, population.strangers(), "negative") <= decision.fmr
    assert accepted(gallery, population(12), "negative") == 1
    assert (
        enroll(gallery, population(80, first=12)).contents.decision("negative").basis == "enrolled"
    )


@pytest.mark.slow
@pytest.mark.parametrize(("people", "offset"), [(12, 0), (400, 0), (400, 1.5)])
def test_a_search_calls_few_strangers_enrolled_at_any_size(enroll, people, offset):
    gallery, population = Gallery(), Population("b", offset)
    enroll(gallery, population(people), Population("a")(400) if offset else None)

    def found(probes):
        search = identify(gallery, probes, settings=IdentifySettings())
        return np.mean([one["probably_enrolled"] for one in summarise_search(search)["results"]])

    assert found(population.strangers()) <= 0.08
    assert found(population(people)) >= 0.95


def test_a_renamed_person_keeps_their_template(saved, reopen, cli):
    before = saved.contents.people
    assert cli.json("gallery", "rename", saved.path, "Person 0003", " Person 10000")["total"] == 40
    assert "already" in cli.error("gallery", "rename", saved.path, "Person 0004", "Person 0005")
    assert "Not enrolled" in cli.error("gallery", "rename", saved.path, "Person 0003", "Bo")
    after = reopen(saved).contents.people
    assert after.places["Person 10000"] == before.places["Person 0003"]
    assert np.array_equal(after.negatives.words, before.negatives.words)
    cli.json("gallery", "rename", saved.path, "Person 0004", "person 200")
    assert cli.json("gallery", "list", saved.path)["identities"][-2:] == [
        "person 200",
        "Person 10000",
    ]
