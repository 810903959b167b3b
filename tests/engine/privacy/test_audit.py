import threading
from dataclasses import replace

import numpy as np
import pytest

from engine.app.analyses import AUDIT, EVALUATION, TRADEOFF
from engine.app.api import antipode
from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, sample_dataset
from engine.data.unit_rows import UnitRows
from engine.privacy import attacks
from engine.privacy.audit import Bench, audit
from engine.privacy.cohort import split_cohorts
from engine.privacy.settings import AuditSettings, TradeoffSettings
from engine.privacy.tradeoff import compare_schemes
from engine.verification.settings import EvaluationSettings

SHORT = {"length": 512, "attribute": "trait"}


def population(trait, count=400, photos=3):
    """People whose attribute is `trait(faces, random)`."""
    random = np.random.default_rng(0)
    faces = random.standard_normal((count, 12))
    shown = np.arange(count).repeat(photos)
    return assemble(
        "Faces",
        faces[shown] + 0.25 * random.standard_normal((len(shown), 12)),
        identities=[f"{person:04}" for person in shown] if photos > 1 else None,
        attributes={"trait": trait(faces, random)[shown].astype(str).tolist()},
    )


def audited(data, progress=SILENT, **values):
    return audit(data, settings=AuditSettings.from_values(SHORT | values), progress=progress)


@pytest.fixture(scope="module")
def planted():
    return population(lambda faces, _: faces[:, 0] > 0.6)


@pytest.fixture(scope="module")
def run(planted):
    partial, fractions = [], []
    progress = Progress(lambda fraction, _: fractions.append(fraction), partial.append)
    return audited(planted, progress), partial, fractions


@pytest.mark.slow
def test_a_planted_attribute_is_found_by_every_kind_of_test(run):
    summary = AUDIT.summarise(run[0])
    for template in ("unprotected", "positive", "protected"):
        assert summary[template]["strongest"] == max(summary[template]["tests"].values()) > 0.8
        assert min(summary[template]["tests"].values()) > 0.64
    before, after = (summary[side]["strongest"] for side in ("unprotected", "protected"))
    assert summary["suppression_rate"] == pytest.approx((before - after) / before)
    assert summary["verdict"].startswith("Trait can be read from negative templates")
    assert f"{100 * after:.1f} %" in summary["verdict"]


def test_more_negatives_give_more_back(run):
    result = run[0]
    cosines = [one.cosine for one in result.accumulation.one_photo.values()]
    assert 0.99 < cosines[0] < cosines[1] < cosines[3]
    assert cosines[3] == pytest.approx(result.findings["positive"].recovery.cosine, abs=0.005)
    several = result.accumulation.several_photos
    assert several[1].cosine < several[2].cosine < cosines[1]


def test_decoded_negatives_link_as_embeddings_do(run):
    links = run[0].findings["negative"].links
    assert links["matching"] + 0.05 < links["components"] < links["recovered"]
    assert links["recovered"] == pytest.approx(run[0].findings["cosine"].d_sys, abs=0.02)


def test_the_eer_is_that_of_an_evaluation(run, planted):
    methods = ["cosine", "positive", "negative", "soft", "decoded"]
    settings = EvaluationSettings.from_values(SHORT | {"methods": methods})
    rates = EVALUATION.summarise(EVALUATION.job(planted, settings=settings, progress=SILENT))
    eers = {method: one.eer for method, one in run[0].findings.items()}
    eers |= run[0].findings["negative"].further_eers
    assert eers == {method: one["eer"] for method, one in rates["methods"].items()}


def test_results_fill_in_and_no_verdict_comes_before_its_last_test(run):
    _, partial, fractions = run
    assert np.diff(fractions).min() > -1e-9
    for result in partial:
        document = AUDIT.present(result)
        negative = result.findings.get("negative")
        done = negative and len(negative.readings["trait"].attacks) == 9
        assert done or not any("can be read" in note.text for note in document.notes)
    assert len(partial) > 20


@pytest.mark.slow
def test_shuffled_labels_give_chance():
    data = population(lambda faces, random: random.random(len(faces)) < 0.3, count=1600, photos=1)
    result = audited(data)
    for findings in result.findings.values():
        reading = findings.readings["trait"]
        assert not reading.leaks
        assert not reading.still_rising
        assert reading.strongest.value < 0.6
    assert AUDIT.summarise(result)["verdict"].startswith("No test reads trait")


@pytest.mark.slow
def test_too_few_people_do_not_give_a_clean_bill():
    data = population(lambda faces, _: np.arange(len(faces)) % 2, count=60, photos=1)
    verdict = AUDIT.present(audited(data, scheme="noise", seed=1)).notes[0]
    assert verdict.warning
    assert "too few to tell" in verdict.text


@pytest.mark.slow
def test_an_attribute_that_no_linear_classifier_sees_is_found():
    data = population(lambda faces, _: faces[:, 0] * faces[:, 1] > 0, count=2000, photos=1)
    summary = AUDIT.summarise(audited(data, length=1024))
    tests = summary["protected"]["tests"]
    assert max(tests["direct_linear"], tests["informed_linear"]) < 0.58
    # Each on its own, or one sound test would cover for the rest. Luck stays under 0.58.
    for family in ("svm", "forest", "neighbours"):
        assert summary["unprotected"]["tests"][f"direct_{family}"] > 0.65
        assert tests[f"informed_{family}"] > 0.62
    assert tests["score_based"] > 0.62
    assert (summary["protected"]["eer"], summary["d_sys"]) == (None, None)


@pytest.mark.slow
def test_a_quantity_is_read_in_its_units_until_it_is_erased():
    data = population(lambda faces, _: np.rint(50 + 10 * faces[:, 0]), count=1000, photos=1)
    summary = AUDIT.summarise(audited(data, erase=["trait"]))
    assert summary["measure"] == "mean_absolute_error"
    assert summary["chance"] == pytest.approx(8, rel=0.15)
    assert summary["unprotected"]["strongest"] == min(summary["unprotected"]["tests"].values()) < 3
    assert summary["protected"]["strongest"] > 0.85 * summary["chance"]
    assert summary["erased"]["strongest"] > 0.8 * summary["chance"]
    assert "from negative templates after erasing trait (strength 1)" in summary["verdict"]


@pytest.mark.slow
def test_a_point_of_the_trade_off_is_the_audit_of_its_settings(run, planted):
    lists = {"lengths": [512], "block_sizes": [4], "eliminated_shares": [0.5], "noise_cosines": [1]}
    settings = TradeoffSettings.from_values(SHORT | lists | {"erasures": ["linear", 1]})
    summary = TRADEOFF.summarise(compare_schemes(planted, settings=settings, progress=SILENT))
    plain, linear, strong, shuffled, eliminated, noiseless = summary["points"]
    protected = AUDIT.summarise(run[0])["protected"]
    assert all(plain[key] == protected[key] for key in ("tests", "eer", "d_sys"))
    assert [one["settings"]["erasure"] for one in (linear, strong)] == ["linear", "strong"]
    assert max(one["strongest"] for one in (linear, strong, eliminated)) < 0.65 < plain["strongest"]
    assert noiseless["eer"] == summary["unprotected"]["eer"] < shuffled["eer"]
    assert noiseless["recovery_cosine"] > 0.999


@pytest.mark.slow
def test_several_attributes_and_runs_are_the_audits_of_each():
    data = sample_dataset(POPULATION).subset(np.arange(500))

    def summary(attribute, **values):
        return antipode.audit(data, attribute, scheme="noise", **values).summary()

    both, alone = summary(["gender", "age"], runs=2), [summary("age", seed=seed) for seed in (0, 1)]
    assert [one["attribute"] for one in (both, *both["attributes"])] == ["gender", "gender", "age"]
    assert "attributes" not in alone[0]
    pooled = both["attributes"][1]["unprotected"]
    for key in ("strongest", "eer"):
        values = [one["unprotected"][key] for one in alone]
        assert pooled[key] == pytest.approx(np.mean(values))
        assert pooled["spread"][key]["values"] == values
        assert pooled["spread"][key]["sd"] == pytest.approx(np.std(values, ddof=1))


@pytest.mark.slow
def test_own_templates_are_attacked_as_they_are(planted):
    key = np.random.default_rng(1).standard_normal((12, 96))
    by_file = antipode.audit(planted, "trait", protected=planted.embeddings @ key > 0)
    found = by_file.summary()
    by_function = antipode.audit(planted, "trait", protect=lambda rows: rows @ key > 0).summary()
    assert found["protected"] == by_function["protected"]
    assert (found["scheme"], found["positive"]) == ("protected", None)
    assert found["verdict"].startswith("Trait can be read from your templates")
    assert "Negative" not in str(by_file)
    # The transposed key, which the attacker lacks, brings back less than this.
    guessed = np.sign(planted.embeddings @ key) @ np.linalg.pinv(key)
    assert found["recovery_cosine"] > np.vecdot(UnitRows.of(guessed)[:], planted.unit[:]).mean()
    with pytest.raises(InputError, match="audited as they are"):
        antipode.audit(planted, "trait", protected=guessed, erase="trait")


@pytest.mark.slow
def test_templates_of_noise_give_nothing_away(planted):
    """The way back is learnt from the training people, which must not show in any figure."""
    random = np.random.default_rng(2)
    found = antipode.audit(
        planted, "trait", protect=lambda rows: random.standard_normal((len(rows), 700))
    ).summary()
    assert not found["protected"]["leaks"]
    assert abs(found["recovery_cosine"]) < 0.1
    assert found["d_sys"] < 0.2


def test_a_leak_in_a_direction_that_hardly_varies_is_found():
    data = population(lambda faces, _: np.abs(faces[:, 0]) > 0.67, count=2400, photos=1)
    turn = np.linalg.qr(np.random.default_rng(3).standard_normal((12, 12)))[0]
    damped = replace(data, embeddings=np.float32(data.embeddings * [0.002, *[1] * 11] @ turn))
    cohorts = split_cohorts(damped, None, None, ["trait"], 0, SILENT)
    assert Bench(cohorts, 0).unprotected(SILENT).readings["trait"].strongest.value > 0.65


def test_a_tiny_fitting_set_does_not_pass_for_protection(planted):
    settings = AuditSettings.from_values(SHORT)
    result = audit(planted, planted.subset(np.arange(3)), settings=settings, progress=SILENT)
    assert result.findings["negative"].recovery.cosine > 0.99


def test_cancel_does_not_wait_for_a_fit(planted, monkeypatch):
    progress, release = Progress(), threading.Event()

    def endless_fit(*_, **__):
        progress.cancel()
        release.wait()

    monkeypatch.setattr(attacks.DecisionTreeRegressor, "fit", endless_fit)
    with pytest.raises(Cancelled):
        audited(planted, progress)
    release.set()


@pytest.mark.parametrize(
    ("values", "field", "complaint"),
    [
        ({"attribute": None}, "attribute", "has: trait"),
        ({"attribute": "height"}, "attribute", "no attribute “height”"),
        ({"erase": ["height"]}, "erase", "no attribute “height”"),
        ({"erase": ["trait"], "scheme": "noise"}, "erase", "does not use"),
    ],
)
def test_bad_settings_are_refused(planted, values, field, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        audited(planted, **values)
    assert refusal.value.field == field


def test_a_study_with_one_attribute_as_text_still_opens():
    assert AuditSettings.from_values({"attribute": "age"}).attribute == ("age",)
    assert AuditSettings.declared()["attribute"].format("age") == "age"


def test_too_few_people_and_too_many_points_are_refused():
    sample = sample_dataset(POPULATION)
    with pytest.raises(InputError, match=r"13 people \(7 “female” and 6 “male”\).* at least 10"):
        audited(sample.subset(np.arange(100)), attribute="gender")
    with pytest.raises(InputError, match="without its exact repeats, is known for 1 person"):
        audited(replace(sample, embeddings=np.ones_like(sample.embeddings)), attribute="gender")
    with pytest.raises(InputError, match="more than 40 points"):
        TradeoffSettings.from_values({"lengths": tuple(range(16, 2000))})


@pytest.mark.slow
def test_on_lfw_plain_negatives_give_everything_away(real_dataset):
    data, fit = real_dataset("lfw-test.npz").subset(np.arange(1500)), real_dataset("lfw-fit.npz")
    values = {"attribute": "gender", "schemes": ["negative"], "erasures": []}
    result = compare_schemes(
        data, fit, settings=TradeoffSettings.from_values(values), progress=SILENT
    )
    summary = TRADEOFF.summarise(result)
    before, [after] = summary["unprotected"], summary["points"]
    assert after["strongest"] > 0.95
    assert after["recovery_cosine"] > 0.999
    assert after["d_sys"] == pytest.approx(before["d_sys"], abs=0.01)
    links = after["linkability"]
    assert links["matching"] < 0.9 < links["components"]
