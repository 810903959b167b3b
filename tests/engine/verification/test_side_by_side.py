"""Several inputs on the same pairs, their paired differences, and samples that are left out."""

from dataclasses import replace

import numpy as np
import pytest

from engine.app.analyses import EVALUATION
from engine.app.api import antipode
from engine.core.errors import InputError
from engine.core.serialisation import from_json, to_json
from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from engine.metrics.intervals import paired_interval, share_changes
from engine.verification.differences import difference
from engine.verification.evaluation import evaluate
from engine.verification.settings import EvaluationSettings
from engine.verification.systems import Participants, System
from tests.engine.verification import oracle, paired_coverage

DATA = oracle.faces(60, 4, blur=1.1)


def recogniser(title, rows=slice(None), noise=0.0, features=32, named=True, data=DATA):
    """Another recogniser's embeddings of some of the photos."""
    random = np.random.default_rng(features)
    values = (data.embeddings + noise * random.standard_normal(data.embeddings.shape))[:, :features]
    people, names = np.array(data.identities.texts())[rows], np.array(data.names)[rows]
    return Dataset.from_arrays(values[rows], people, names=names if named else None, title=title)


def test_datasets_are_matched_by_name_and_scored_on_the_same_pairs():
    shuffled = np.random.default_rng(0).permutation(240)[:230]
    small = recogniser("small", shuffled, features=12)
    small = replace(small, names=[name.replace(".jpg", ".png") for name in small.names])
    found = antipode.evaluate([recogniser("whole", slice(2, None)), small]).summary()
    shared = np.sort(shuffled[shuffled >= 2])
    expected = [
        oracle.eer(*oracle.all_pair_scores(recogniser("", shared, features=features)))
        for features in (32, 12)
    ]
    assert [one["name"] for one in found["systems"]] == ["whole", "small"]
    assert [one["methods"]["cosine"]["eer"] for one in found["systems"]] == pytest.approx(expected)
    assert [one["unmatched"] for one in found["systems"]] == [238 - len(shared), 230 - len(shared)]
    (difference,) = found["differences"]
    assert (difference["first"], difference["second"]) == ("whole", "small")
    assert difference["eer_difference"] == pytest.approx(expected[0] - expected[1])
    assert difference["interval"][0] < difference["eer_difference"] < difference["interval"][1] < 0
    assert difference["pairing"] == "same people"


def test_rows_stay_matched_past_failures_and_repeats_that_only_one_dataset_has():
    values = DATA.embeddings.copy()
    values[5], values[9] = 0, values[8]
    flawed = Dataset.from_arrays(values, DATA.identities.texts(), title="same")
    result = antipode.evaluate([recogniser("same", named=False), flawed])
    found = result.summary()
    assert [one["name"] for one in found["systems"]] == ["same", "same (2)"]
    assert [one["samples"] for one in found["systems"]] == [238, 238]
    assert found["systems"][1]["failure_to_acquire_rate"] == 1 / 240
    assert found["differences"][0]["eer_difference"] == 0
    assert "1 of same and 1 that only some hold as exact repeats" in str(result)


def test_every_person_may_have_a_photo_of_one_name():
    def numbered(data):
        return replace(data, names=[name[-8:] for name in data.names])

    both = [numbered(recogniser("a")), numbered(recogniser("b", slice(None, None, -1)))]
    found = antipode.evaluate(both).summary()
    assert found["matching"]["data"]["shared"] == 240
    assert found["differences"][0]["interval"][0] == -found["differences"][0]["interval"][1]


@pytest.mark.parametrize(("named", "example"), [(True, "“P0/P0_0003.jpg”"), (False, "row 3")])
def test_disagreement_on_an_identity_names_an_example(named, example):
    people = DATA.identities.texts()
    people[2] = "P7"
    other = Dataset.from_arrays(DATA.embeddings, people, names=DATA.names if named else None)
    with pytest.raises(InputError, match=f"{example} is “P0” in a but “P7” in Embeddings"):
        antipode.evaluate([recogniser("a"), other])


def test_each_dataset_needs_its_own_fitting_set_and_gets_the_same_split():
    both = [recogniser("a"), recogniser("b", slice(None, None, -1), features=20)]
    with pytest.raises(InputError, match="give 2, not 1"):
        antipode.evaluate(both, fit=oracle.faces(range(100, 140)))
    found = antipode.evaluate(both, length=64, methods=["cosine", "soft"]).summary()
    assert [(one["methods"], one["pairing"]) for one in found["differences"]] == [
        ([name, name], "same people") for name in ("cosine", "soft")
    ]


def test_a_pair_list_loses_the_same_pairs_in_all(tmp_path):
    lines = [f"P{n} 1 2\nP{n} 3 P{(n + 1) % 60} 4\n" for n in range(60)]
    (tmp_path / "pairs.txt").write_text("".join(lines))
    both = [recogniser("a"), recogniser("b", slice(1, None), features=20)]
    found = antipode.evaluate(both, pairs=tmp_path / "pairs.txt").summary()
    assert [one["methods"]["cosine"]["genuine"] for one in found["systems"]] == [59, 59]


def test_searches_are_compared(cli, tmp_path):
    for name, features in (("a", 32), ("b", 10)):
        (tmp_path / name).mkdir()
        save_dataset(recogniser(name, features=features), tmp_path / name / "faces.npz")
    found = cli.json("identification", tmp_path / "a/faces.npz", tmp_path / "b/faces.npz")
    first, second = found["systems"]
    assert (first["name"], second["name"]) == ("a/faces.npz", "b/faces.npz")
    (difference,) = found["differences"]
    gain = first["methods"]["cosine"]["rank_1"] - second["methods"]["cosine"]["rank_1"]
    assert difference["rank_1_difference"] == pytest.approx(gain)
    assert 0 < difference["interval"][0] < gain


def write_scores(path, data, line, order=slice(None)):
    scores, people = oracle.cosines(data.embeddings, data.embeddings), data.identities.texts()
    pairs = [(a, b) for a in range(len(data)) for b in range(a + 1, min(a + 12, len(data)))]
    values = [
        {"a": people[a], "b": people[b], "same": int(people[a] == people[b]), "score": scores[a, b]}
        | {"file_a": data.names[a], "file_b": data.names[b], "row_a": a, "row_b": b}
        for a, b in pairs
    ]
    path.write_text("".join(line.format(**one) + "\n" for one in values[order]))
    return path


def test_score_files_pair_only_where_they_name_the_same_people(cli, tmp_path):
    worse, strangers = recogniser("", features=12), oracle.faces(range(60, 120), 4)
    files = [
        write_scores(tmp_path / "a.txt", DATA, "{a} {b} {score}"),
        write_scores(tmp_path / "b.txt", worse, "{a} {b} {score}", slice(None, None, -1)),
        write_scores(tmp_path / "c.txt", worse, "{a} {b} {score}", slice(5, None)),
        write_scores(tmp_path / "d.txt", strangers, "{a} {b} {score}"),
        write_scores(tmp_path / "e.txt", worse, "{same} {score}"),
    ]
    found = cli.json("scores", *files)
    assert [(one["pairing"], one["interval"] is not None) for one in found["differences"][:4]] == [
        ("same people", True),
        ("other pairs", True),
        ("other people", False),
        ("no people", False),
    ]
    assert found["systems"][1]["eer"] == cli.json("scores", files[1])["eer"]
    assert "“a.txt” and “d.txt” cannot be paired" in str(antipode.error_rates(files[::3]))


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("id1,id2,label,score", "{a},{b},{same},{score}"),
        ("img1,img2,label,score", "{file_a},{file_b},{same},{score}"),
        ("img1,img2,label,score", "x{row_a}.jpg,x{row_b}.jpg,{same},{score}"),
    ],
)
def test_labelled_files_that_name_their_comparisons_pair_by_people(tmp_path, header, line):
    def difference(header, line):
        paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
        for path, data in zip(paths, (DATA, recogniser("", features=12)), strict=True):
            path.write_text(f"{header}\n{write_scores(path, data, line).read_text()}")
        return antipode.error_rates(paths).summary()["differences"][0]

    by_identities = difference("id1,id2,score", "{a},{b},{score}")
    assert difference(header, line)["interval"] == pytest.approx(by_identities["interval"])


def test_pairing_does_not_depend_on_how_people_are_numbered():
    trials, changes = np.array([[1, 0, 3, 2]]), np.array([0.1, 0.2, 0.3, 0.4])
    ours, theirs = Participants("abcd", trials), Participants("dcba", trials[:, ::-1])
    assert ours.trials == theirs.trials
    assert ours.arranged(changes).tolist() == theirs.arranged(changes[::-1]).tolist()
    assert sorted(ours.arranged(changes)) == [0.1, 0.3, 0.4]


def test_a_stored_system_is_the_same_system():

    settings = EvaluationSettings(methods=("cosine",))
    first, second = (
        EVALUATION.systems(evaluate(one, settings=settings))[0]
        for one in (DATA, recogniser("b", features=12))
    )
    stored = from_json(to_json(first), System)
    assert stored.is_valid
    fresh, reopened = (difference(one, second).rates["eer"] for one in (first, stored))
    assert reopened.interval == fresh.interval


def test_results_are_kept_by_commands_and_compared_in_python(cli, tmp_path):
    data, study = tmp_path / "faces.npz", tmp_path / "k.antipode-study"
    save_dataset(DATA, data)
    options = "evaluate", data, "--methods", "negative", "--length", "128", "--keep", study
    cli.json(*options, "--bins", "3", "--keep-as", "three")
    for bins in ("8", "3"):
        cli.json(*options, "--bins", bins)
    (shown,) = cli.json("show", study)["comparisons"]
    results = [antipode.evaluate(data, methods="negative", length=128, bins=k) for k in (8, 3)]
    compared = antipode.compare(results).summary()
    assert [one["name"] for one in shown["systems"]] == ["Bins 8", "three"]
    assert shown["differing"] == compared["differing"] == {"bins": ["8", "3"]}
    assert shown["differences"][0]["interval"] == compared["differences"][0]["interval"]
    with pytest.raises(InputError, match="of one experiment"):
        antipode.compare([results[0], antipode.error_rates([2, 3], [1, 2])])


def test_kept_results_of_different_datasets_say_that_only_names_pair_them(tmp_path):
    for name, features in (("a", 32), ("b", 12)):
        save_dataset(recogniser(name, features=features), tmp_path / f"{name}.npz")
    results = [antipode.evaluate(tmp_path / f"{name}.npz", methods="cosine") for name in "ab"]
    text = str(antipode.compare(results))
    assert "“a.npz” beats “b.npz”" in text
    assert "paired only because their people have the same names" in text


@pytest.mark.slow
def test_a_crowd_of_curves_is_shown_by_method_first():
    compared = antipode.compare([antipode.evaluate(DATA, length=64, bins=k) for k in (3, 4)])
    first, together, _ = compared._document.sections
    assert [chart.legend for chart in first.charts] == [["Bins 3", "Bins 4"]] * 3
    assert first.tables[0].columns[0].cells[1:3] == ["Positive (Bins 3)", "Positive (Bins 4)"]
    assert len(together.charts[0].legend) == 7


def test_results_of_other_people_are_not_paired():
    results = {
        seed: antipode.evaluate(DATA, methods="soft", length=64, seed=seed) for seed in (0, 1)
    }
    compared = antipode.compare(results)
    (difference,) = compared.summary()["differences"]
    assert (difference["paired"], difference["interval"]) == (False, None)
    assert "“0” and “1” cannot be paired" in str(compared)


def test_paired_intervals_of_a_share_hold_the_truth():
    """Each person has their own chance of being found, which the second system lowers by 0.05."""
    random, held = np.random.default_rng(0), []
    for _ in range(400):
        probes, chance = random.geometric(0.4, 80), random.uniform(0.5, 1, 80)
        first = random.binomial(probes, chance)
        second = random.binomial(first, 1 - 0.05 / chance)
        changes = share_changes(first, probes) - share_changes(second, probes)
        low, high = paired_interval(
            (first - second).sum() / probes.sum(), changes, 1 / probes.sum()
        )
        held.append(low <= 0.05 <= high)
    assert 0.93 < np.mean(held) < 0.995


@pytest.mark.slow
def test_paired_intervals_see_what_separate_ones_miss():
    held, paired, separate = paired_coverage.coverage(200, "4 each", "worse", 30, 100_000)
    assert held.min() > 0.85
    assert paired[-1] > 0.6 > 0.1 > separate[-1]


def test_a_sample_is_left_out_without_moving_anyone(tmp_path):
    people = DATA.identities.texts()
    people[0] = "Nobody else"
    data = Dataset.from_arrays(DATA.embeddings, people, names=["a,b.jpg", *DATA.names[1:]])
    before, after = (
        antipode.evaluate(data, methods=["cosine"], folds=3, leave_out=out)
        for out in ((), ("row 1", "P9_0002"))
    )
    eers = [one.summary()["methods"]["cosine"]["fold_eers"] for one in (before, after)]
    assert sum(ours == theirs for ours, theirs in zip(*eers, strict=True)) >= 1
    assert after.summary()["samples"] == 238
    assert after.summary()["left_out"] == [
        {"sample": "row 1", "identity": "Nobody else"},
        {"sample": "P9/P9_0002.jpg", "identity": "P9"},
    ]
    after.save_report(tmp_path / "report.html")
    assert "P9/P9_0002.jpg (filed as P9)" in (tmp_path / "report.html").read_text("utf-8")


def test_leaving_out_gives_the_figures_of_the_rest(cli, tmp_path):
    save_dataset(DATA, tmp_path / "faces.npz")
    options = "evaluate", tmp_path / "faces.npz", "--methods", "cosine", "--leave-out"
    found = cli.json(*options, "P0/P0_0001.jpg,row 2")["methods"]["cosine"]
    rest = oracle.all_pair_scores(recogniser("", slice(2, None)))
    assert (found["genuine"], found["eer"]) == (len(rest[0]), pytest.approx(oracle.eer(*rest)))
    (tmp_path / "pairs.txt").write_text("".join(f"P{n} 1 2\nP{n} 1 P59 4\n" for n in range(50)))
    listed = cli.json(*options, "P3_0001", "--pairs", tmp_path / "pairs.txt")
    assert (listed["pairs"]["left_out"], listed["methods"]["cosine"]["impostor"]) == (2, 49)
    with pytest.raises(InputError, match=r"no sample “P77_0001\.jpg”"):
        antipode.evaluate(DATA, leave_out="P77_0001.jpg")
