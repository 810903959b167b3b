from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.core.serialisation import to_json
from engine.data.dataset import assemble
from engine.documents.text_export import document_text
from engine.verification import experiment
from engine.verification.evaluation import evaluate
from engine.verification.reports.evaluation import present_evaluation, summarise_evaluation
from engine.verification.settings import EvaluationSettings
from tests.engine.verification import oracle
from tests.engine.verification.oracle import faces


def chosen(methods="cosine", **values):
    return EvaluationSettings.from_values({"methods": methods.split(), "length": 512} | values)


def text(result):
    assert to_json(summarise_evaluation(result))
    return document_text(present_evaluation(result))


def rounds(data, settings, **inputs):
    return experiment.prepare(data, **inputs, settings=settings, progress=SILENT).test.plan.rounds


def test_cosine_alone_uses_every_row():
    data = faces(20)
    genuine, impostor = oracle.all_pair_scores(data)
    rates = evaluate(data, settings=chosen()).methods["cosine"].rates
    assert (rates.genuine, rates.impostor) == (60, 1710)
    assert rates.eer == pytest.approx(oracle.eer(genuine, impostor))
    assert rates.at_fmr[0.01].fnmr == oracle.fnmr_at(genuine, impostor, 0.01)
    assert rates.at_fmr[0.001] is None


def test_every_method_gets_the_same_pairs_of_other_people_than_the_fit():
    data, settings = faces(41), chosen("cosine positive negative soft")
    (only,) = rounds(data, settings)
    assert not {*data.identities.codes[only.fitting]} & {*data.identities.codes[only.references]}
    result = evaluate(data, settings=settings)
    assert {(one.rates.genuine, one.rates.impostor) for one in result.methods.values()} == {
        (63, 1890)
    }
    expected = oracle.eer(*oracle.all_pair_scores(data.subset(only.references)))
    assert result.methods["cosine"].rates.eer == pytest.approx(expected)


def test_a_seed_repeats_whatever_else_is_asked_for():
    def scores(methods, **values):
        result = evaluate(faces(30), settings=chosen(methods, **values))
        return result.methods["negative"].worst_impostor

    assert scores("negative") == scores("noise soft negative", by="side")
    assert scores("negative") != scores("negative", seed=1)


def test_folds_test_everyone_once_and_never_on_their_own_fit():
    data, settings = faces(30), chosen("cosine negative", folds=3)
    folds, codes = rounds(data, settings), data.identities.codes
    assert sorted(np.concatenate([fold.references for fold in folds])) == list(range(90))
    assert all(np.intersect1d(codes[one.fitting], codes[one.references]).size == 0 for one in folds)
    result = evaluate(data, settings=settings)
    scores = [oracle.all_pair_scores(data.subset(fold.references)) for fold in folds]
    cosine = result.methods["cosine"]
    assert cosine.fold_eers == pytest.approx([oracle.eer(*fold) for fold in scores])
    pooled = map(np.concatenate, zip(*scores, strict=True))
    assert cosine.rates.eer == pytest.approx(oracle.eer(*pooled))
    assert "EER by fold" in text(result)


def test_references_against_probes_are_joined_by_name():
    data, probes = faces(20, 1), faces(range(8, 25), 2, seed=1)
    scores = oracle.cosines(data.embeddings, probes.embeddings)
    same = np.array(data.identities.texts())[:, None] == np.array(probes.identities.texts())
    result = evaluate(data, probes=probes, settings=chosen(by="age"))
    method = result.methods["cosine"]
    assert method.rates.eer == pytest.approx(oracle.eer(scores[same], scores[~same]))
    assert method.worst_genuine[0].score == pytest.approx(scores[same].min())
    assert method.worst_genuine[0].probe.name in probes.names
    assert [group.name for group in method.groups.groups] == ["20–29", "30–39"]


def test_a_sample_is_never_compared_with_itself():
    data = faces(12)
    result = evaluate(data.subset(np.arange(0, 36, 3)), probes=data, settings=chosen())
    assert result.methods["cosine"].rates.genuine == 24
    assert "12 probes also enrolled" in text(result)


def test_a_threshold_from_development_data_is_measured_on_the_test_set():
    data, dev = faces(25), faces(range(100, 130))
    result = evaluate(data, dev=dev, settings=chosen(fmr=0.02, by="side"))
    method = result.methods["cosine"]
    for target in (None, 0.1, 0.02):
        carried = method.carried[target]
        point = carried.test
        expected = oracle.errors(*oracle.all_pair_scores(data), point.threshold)
        assert (point.false_matches, point.false_non_matches) == expected
    assert carried.development.false_matches == int(0.02 * carried.development.impostor)
    assert method.groups.across.threshold == point.threshold
    assert method.carried[0.0001] is None
    assert "At thresholds fixed on" in text(result)


def test_shared_people_are_said_beside_the_result():
    def said(fit):
        return text(evaluate(faces(20), fit, settings=chosen("negative")))

    assert "share 5 people, so" in said(faces(range(15, 40), seed=1))
    assert "share 60 identical samples" in said(replace(faces(20), identities=None))
    assert "share" not in said(faces(range(20, 40)))


def test_groups_share_one_threshold():
    data = faces(40, blur=1.0)
    method = evaluate(data, settings=chosen(by="Side", fmr=0.01)).methods["cosine"]
    overall, groups = method.rates.at_fmr[0.01], method.groups
    for group, rows in zip(groups.groups, data.attribute("side").groups(), strict=True):
        scores = oracle.all_pair_scores(data.subset(rows))
        expected = oracle.errors(*scores, overall.threshold - 1e-6)
        assert (group.point.false_matches, group.point.false_non_matches) == expected
        assert group.fnmr_interval[0] < group.point.fnmr < group.fnmr_interval[1]
    points = [group.point for group in groups.groups]
    assert sum(one.false_matches for one in [*points, groups.across]) == overall.false_matches
    assert groups.fnmr_gap.difference == pytest.approx(abs(points[0].fnmr - points[1].fnmr))


def test_worst_pairs_point_to_a_wrong_label_and_its_photo(tmp_path):
    data = faces(20, blur=0.2)
    codes = data.identities.codes.copy()
    codes[0] = codes[-1]
    data = replace(data, identities=replace(data.identities, codes=codes), photo_folder=tmp_path)
    result = evaluate(data, settings=chosen(worst=2))
    method = result.methods["cosine"]
    assert {pair.reference.name for pair in method.worst_genuine + method.worst_impostor} == {
        "P0/P0_0001.jpg"
    }
    columns = present_evaluation(result).sections[-1].tables[0].columns
    assert columns[2].format == "photo"
    assert columns[2].cells[0] == str(tmp_path / "P0/P0_0001.jpg")


@pytest.mark.parametrize("methods", ["negative", "positive negative"])
def test_theory_predicts_the_negative_scores(methods):
    method = evaluate(faces(200), settings=chosen(methods)).methods["negative"]
    seen, predicted = method.rates.histogram, method.predicted
    for side, tolerance in (("impostor", 0.02), ("genuine", 0.08)):
        gap = np.cumsum(getattr(seen, side) - getattr(predicted, side))
        assert np.abs(gap).max() < tolerance * getattr(method.rates, side)


def test_other_schemes_and_a_sample_for_the_slow_one(monkeypatch):
    monkeypatch.setattr(experiment, "SAMPLED_PAIRS", 1000)
    settings = chosen("cosine pe-miu ive noise", eliminate="side", block_size=8, by="side")
    result = evaluate(faces(60), settings=settings)
    cosine, shuffled, *others = (one.rates for one in result.methods.values())
    assert shuffled.genuine == cosine.genuine
    assert 900 < shuffled.impostor < 1100
    assert all(one.impostor == cosine.impostor and cosine.eer < one.eer < 0.4 for one in others)
    assert "seeded sample of the pairs" in text(result)


def test_erasure_reaches_the_encoder():
    def run(**values):
        return evaluate(faces(60), settings=chosen("cosine positive", **values)).methods

    plain, erased = run(), run(erase=["side"], erasure="linear")
    assert plain["cosine"].worst_genuine == erased["cosine"].worst_genuine
    assert plain["positive"].worst_genuine != erased["positive"].worst_genuine


def test_failures_and_unknown_people_are_counted():
    embeddings = faces(6).embeddings.copy()
    embeddings[0], embeddings[1] = 0, np.nan
    data = assemble("gaps", embeddings, identities=[*faces(6).identities.texts()[:-1], ""])
    result = evaluate(data, settings=chosen())
    rates = result.methods["cosine"].rates
    assert rates.genuine + rates.impostor == 15 * 14 // 2
    assert "2 failures to acquire (11.1 %); 1 sample without an identity" in text(result)
    assert "Cosine EER: not enough data" in text(result)
    assert "Cosine (rough)" in text(result)


@pytest.mark.parametrize(
    ("people", "photos", "methods", "said"),
    [
        (1, 1, "cosine", "no genuine pairs"),
        (1, 4, "cosine", "no impostor pairs"),
        (40, 1, "cosine positive negative soft pe-miu noise", "no genuine pairs"),
        (3, 2, "cosine positive negative soft", "rough"),
    ],
)
def test_too_few_pairs_give_a_warning_and_no_number(people, photos, methods, said):
    assert said in text(evaluate(faces(people, photos), settings=chosen(methods, by="side")))


@pytest.mark.parametrize(
    ("inputs", "values", "field", "said"),
    [
        ({"data": replace(faces(5), identities=None)}, {}, "data", "has no identities"),
        ({"data": faces(2)}, {"methods": "negative"}, "fit", "too few people"),
        ({"fit": assemble("wide", np.ones((4, 40)))}, {}, "fit", "32 features"),
        ({"probes": faces(5)}, {}, "probes", "compared with itself"),
        ({"dev": replace(faces(5), identities=None)}, {}, "dev", "has no identities"),
        ({}, {"folds": 3}, "folds", "at least 6 people"),
        ({"fit": faces(9)}, {"folds": 2}, "folds", "no fitting"),
        ({}, {"by": "height"}, "by", "It has: side, age"),
        ({}, {"erase": ["side"]}, "methods", "step of the encoder"),
        ({}, {"methods": ""}, "methods", "at least one"),
    ],
)
def test_bad_input_names_its_field(inputs, values, field, said):
    with pytest.raises(InputError, match=said) as refusal:
        evaluate(**{"data": faces(5)} | inputs, settings=chosen(**values))
    assert refusal.value.field == field


@st.composite
def scraps(draw):
    people = draw(st.lists(st.sampled_from([*"abcdefg", ""]), min_size=1, max_size=14))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    sides = random.choice(["left", "right", ""], len(people)).tolist()
    rows = random.integers(-1, 2, (len(people), 4)) + np.eye(4)[0] / 2
    return assemble("scraps", rows, identities=people, attributes={"side": sides})


@given(
    scraps(),
    st.dictionaries(st.sampled_from(["fit", "probes", "dev"]), scraps(), max_size=2),
    st.sampled_from([None, None, 2]),
    st.sampled_from(["cosine", "negative soft", "noise pe-miu"]),
)
def test_scraps_of_data_give_a_result_or_a_message(data, others, folds, methods):
    settings = chosen(methods, folds=folds, by="side", length=64, block_size=2)
    with suppress(InputError):
        result = evaluate(data, **others, settings=settings)
        assert (
            len({(one.rates.genuine, one.rates.impostor) for one in result.methods.values()}) == 1
        )
        assert "nan" not in text(result)


def test_results_fill_in_and_cancel_stops_the_rest():
    seen = []

    def on_partial(partial):
        seen.append(list(partial.methods))
        progress.cancel()

    progress = Progress(on_partial=on_partial)
    with pytest.raises(Cancelled):
        evaluate(faces(20), settings=chosen("cosine negative soft"), progress=progress)
    assert seen == [["cosine"]]


def test_every_method_lists_its_worst_pairs():
    result = evaluate(oracle.faces(20), settings=chosen("cosine negative", worst=2))
    for table in present_evaluation(result).sections[-1].tables:
        assert table.columns[0].cells == ["Cosine", "Cosine", "Negative", "Negative"]


def test_no_error_at_a_loose_target_is_never_less_certain_than_some_at_a_strict_one():
    rates = evaluate(oracle.faces(60, blur=0.8), settings=chosen()).methods["cosine"].rates
    assert rates.at_fmr[0.1].false_non_matches == 0 < rates.at_fmr[0.001].false_non_matches
    assert rates.intervals.fnmr[0.1][1] <= rates.intervals.fnmr[0.001][1]
