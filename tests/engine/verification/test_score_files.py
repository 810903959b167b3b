import numpy as np
import pytest

from engine.app.analyses import SCORES
from engine.core.progress import SILENT
from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from engine.documents.charts import Histogram, ThresholdLine
from engine.readers.scores.settings import ScoreSettings
from engine.verification.settings import EXPORT_FORMATS, score_files
from tests.engine.verification import oracle

# Claimed identity, real identity and score. The EER is 0.375.
TRIALS = [
    *[("ann", "bob", 1), ("ann", "ann", 2), ("bob", "ann", 1), ("bob", "bob", 2)],
    *[("ann", "cy", 2), ("cy", "cy", 4), ("cy", "bob", 3), ("ann", "ann", 4)],
]
NUMBERS = {"ann": 1, "bob": 2, "cy": 3}


def lines(pattern, header=None):
    rows = [
        pattern.format(
            claimed=claimed,
            real=real,
            claimed_number=NUMBERS[claimed],
            real_number=NUMBERS[real],
            score=score + 0.5,
            row=row,
            sign=1 if claimed == real else -1,
            same=claimed == real,
            word="target" if claimed == real else "nontarget",
        )
        for row, (claimed, real, score) in enumerate(TRIALS)
    ]
    return "\n".join([header, *rows] if header else rows) + "\n"


def matrix(rows, columns, scores, delimiter=",", corner=""):
    top = delimiter.join([corner, *columns])
    body = [delimiter.join(map(str, [name, *row])) for name, row in zip(rows, scores, strict=True)]
    return "\n".join([top, *body])


@pytest.fixture
def write(tmp_path):
    def write(text, name="scores.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def counts(summary):
    return summary["genuine"], summary["impostor"]


@pytest.mark.parametrize(
    "text",
    [
        lines("{sign} {score}"),
        lines("{sign:.18e} {score:.18e}", "# label score"),
        lines("{score},{same:d}"),
        lines("{sign};{score}").replace(".", ","),
        lines("{claimed} {real} {score}"),
        lines("{claimed} {real} probe{row} {score}"),
        lines("{claimed} {real} probe{row} {score}\n# a comment of some words"),
        lines("{claimed_number} {real_number} {row} {score}"),
        lines("{claimed_number} {real_number} 3 {score}").replace("1 2 3", "9 2 3", 1),
        lines("{claimed_number} {real_number}.0 1 {score}"),
        lines("{claimed} model{row} {real} probe{row} {score}"),
        lines("a{row}.jpg b{row}.jpg {score} {word}"),
        lines("a{row}.jpg,b{row}.jpg,{same:d},{score}"),
        lines("{row},{same},{score}", ",is_same,similarity"),
        lines("{score}\t{claimed}\t{real}", "Score\tReference ID\tProbe ID"),
        lines("a{row},b{row},{score},{sign}", "reference,probe,score,label"),
        lines(
            "t{row},{real},{claimed},m{row},{score},f",
            "probe_template_id,probe_subject_id,bio_ref_subject_id,bio_ref_template_id,score,sex",
        ),
        lines(
            "{claimed},{real},,{score}",
            "bio_ref_reference_id,probe_reference_id,probe_attack_type,score\nann,ann,print,0.1",
        ),
        lines(
            "{claimed},{real},0,,{score}",
            "bio_ref_template_id,probe_template_id,probe_key,probe_attack_type,score",
        ),
    ],
)
def test_every_layout_gives_the_same_rates(cli, write, text):
    summary = cli.json("scores", write(text))
    assert (*counts(summary), summary["eer"]) == (4, 4, 0.375)
    assert summary["equal_error"]["threshold"] == 3.5
    assert not summary["looks_reversed"]


@pytest.mark.parametrize(
    ("impostor", "options"),
    [
        ("1\n1\n2\n3\n", ()),
        ("a b 1\n1\nc 2\nd e f 3\n", ()),
        ("score,pair\n1,7\n1,8\n2,9\n3,10\n", ()),
        ("0\n2\n1\n1\n", ("--impostor-histogram",)),
    ],
)
def test_files_as_pyeer_takes_them(cli, write, impostor, options):
    files = "--genuine", write(" 2\n 2\n 4\n 4\n", "g.txt"), "--impostor", write(impostor, "i.txt")
    summary = cli.json("scores", *files, *options)
    assert (*counts(summary), summary["eer"]) == (4, 4, 0.375)


ONE_SET = np.array([[1, 0.8, 0.1, 0.2], [0.8, 1, 0.3, 0.4], [0.1, 0.3, 1, 0.7], [0.2, 0.4, 0.7, 1]])
SKEW = np.tril(np.full((4, 4), 0.01), -1)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (matrix("aabb", "aabb", ONE_SET), (), (2, 4)),
        (matrix("0011", "0011", ONE_SET, " "), (), (2, 4)),
        (matrix("0011", "0011", ONE_SET, corner="0"), (), (2, 4)),
        ("My scores\n" + matrix("aabb", "aabb", ONE_SET, ";", "identity"), (), (2, 4)),
        (matrix("aabb", "aabb", ONE_SET + SKEW), (), (2, 4)),
        (matrix("aabb", "aabb", np.triu(ONE_SET)), (), (2, 4)),
        (matrix("aabb", "aabb", np.tril(ONE_SET)).replace("0.0", ""), (), (2, 4)),
        (matrix("aabb", "aabb", ONE_SET), ("--matrix", "two-sets"), (8, 8)),
        (matrix("abcd", "abcd", ONE_SET * 0.9), (), (4, 12)),
        (matrix("abcd", "abcd", ONE_SET + SKEW), (), (0, 6)),
        (matrix("aab", "aabb", ONE_SET[:3]), (), (6, 6)),
        (matrix("aabb", "aabb", ONE_SET).replace("\n", ",\n") + ",", (), (2, 4)),
        (matrix("aabbc", "aabb", [*ONE_SET, [0] * 4]), ("--matrix", "two-sets"), (8, 12)),
    ],
)
def test_matrices(cli, write, text, options, expected):
    summary = cli.json("scores", write(text), *options)
    assert counts(summary) == expected
    assert summary["eer"] == (0 if expected[0] else None)


def test_scores_that_are_not_finite_are_failures_to_acquire(cli, write):
    summary = cli.json("scores", write(lines("{sign},{score}") + "1,nan\n-1,\n-1,-inf\n"))
    assert counts(summary) == (4, 4)
    assert summary["failures_to_acquire"] == {"genuine": 1, "impostor": 2}


def test_distances_keep_their_own_scale(cli, write):
    path = write("".join(f"{1 if a == b else -1} {10 - score}\n" for a, b, score in TRIALS))
    assert "look reversed" in cli.text("scores", path)
    summary = cli.json("scores", path, "--distance", "--dev", path)
    assert (summary["eer"], summary["looks_reversed"]) == (0.375, False)
    assert summary["equal_error"]["threshold"] == summary["carried"]["eer"]["threshold"] == 7
    report = SCORES.job(path, settings=ScoreSettings(distance=True), progress=SILENT)
    layers = SCORES.present(report).sections[0].charts[0].layers
    line = next(layer for layer in layers if isinstance(layer, ThresholdLine))
    at = line.thresholds.tolist().index(line.value)
    assert (line.value, line.fmr[at], line.fnmr[at]) == (7, 0.25, 0.5)
    genuine = next(one for one in layers if isinstance(one, Histogram) and one.colour == "genuine")
    assert (genuine.edges[:-1] + 0.5) @ genuine.heights == 7


def test_similarities_taken_as_distances_are_pointed_out(cli, write):
    assert "may be similarities" in cli.text("scores", write(lines("{sign} {score}")), "--distance")


def test_one_of_several_score_columns_is_chosen_by_name(cli, write):
    path = write(lines("{sign},{score},0.5", "label,new score,old score"))
    assert "--score-column" in cli.error("scores", path)
    assert cli.json("scores", path, "--score-column", "Old Score")["eer"] == 0.5


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ("0.5\n0.7\n", "single column"),
        (lines("{sign} {score}") + "2 0.5\n", "line 9: the label “2”"),
        (lines("{sign} {score}") + "0 0.5\n", "both 0 and -1"),
        (lines("{sign} {score}") + "1 high\n", "line 9, column 2: “high”"),
        (lines("{claimed} {real} p {score}") + "ann ann 7\n", "line 9 has 3 cells"),
        (lines("{claimed},{real},p,{score}") + "ann,,p,7\n", "line 9 lacks an identity"),
        (lines("{claimed} {real} p {score}") + "a b c d 0.5\n", "line 9 has 5 cells"),
        (lines("a b c d e {score}"), "does not say which"),
        (lines("a{row}.jpg,b{row}.jpg,{score}"), "does not say which"),
        (matrix([*"aabb", "Total"], "aabb", [*ONE_SET, [2] * 4]), "“Total” stands on only one"),
        ("1 nan\n-1 nan\n", "No score"),
        (matrix("aabb", "aabb", ONE_SET + SKEW + np.diag([0, 1, 2, 3])), "one set or two"),
        (matrix("aabb", "aabb", ONE_SET)[:-4], "line 5 has fewer scores"),
    ],
)
def test_bad_files_are_refused_with_the_cause(cli, write, text, complaint):
    assert complaint in cli.error("scores", write(text))


def test_incomplete_requests_are_refused(cli, write):
    path = write("0.5\n0.7\n")
    assert "Give a score file" in cli.error("scores")
    assert "come in pairs" in cli.error("scores", "--genuine", path)
    assert "not both" in cli.error("scores", path, "--impostor", path)
    pair = "--genuine", path, "--impostor", path
    assert "line 1 holds no count" in cli.error("scores", *pair, "--impostor-histogram")


@pytest.mark.parametrize(
    ("name", "eer", "fnmr"),
    [
        ("exp1", 0.0809633, {"0.01": 0.1288937}),
        ("exp3", 0.1170964, {"0.01": 0.1633166, "0.001": 0.2135678}),
    ],
)
def test_pyeers_examples(cli, real_data, name, eer, fnmr):
    genuine, impostor = (real_data / "scores" / f"{name}_{side}.txt" for side in ("true", "false"))
    summary = cli.json("scores", "--genuine", genuine, "--impostor", impostor)
    assert summary["eer"] == pytest.approx(eer, abs=1e-7)
    assert {key: summary["fnmr_at_fmr"][key] for key in fnmr} == pytest.approx(fnmr, abs=1e-7)


def test_bobs_development_threshold_is_carried(cli, real_data):
    def errors(point):
        return [point[key] for key in ("false_matches", "impostor", "false_non_matches", "genuine")]

    folder = real_data / "scores"
    summary = cli.json("scores", folder / "test-1.txt", "--dev", folder / "dev-1.txt")
    assert errors(summary["development"]["equal_error"]) == [31, 495, 28, 451]
    assert errors(summary["carried"]["eer"]) == [27, 479, 29, 473]


@pytest.mark.parametrize("kind", EXPORT_FORMATS)
def test_exported_scores_read_back(cli, tmp_path, kind):
    faces, path = tmp_path / "faces.npz", tmp_path / "out.txt"
    save_dataset(sample_dataset(POPULATION), faces, np.arange(240))
    options = "--length", 300, "--export-scores", path, "--export-format", kind
    evaluated = cli.json("evaluate", faces, *options)["methods"]
    for method, paths in score_files(path, list(evaluated), kind).items():
        files = paths if len(paths) == 1 else ("--genuine", paths[0], "--impostor", paths[1])
        summary = cli.json("scores", *files)
        for key in ("genuine", "impostor", "eer", "fnmr_at_fmr"):
            assert summary[key] == evaluated[method][key]
        if kind in ("bob-4", "bob-csv"):
            assert summary["eer_interval"] == pytest.approx(evaluated[method]["eer_interval"], 0.01)
        else:
            assert summary["eer_interval"] is None


def test_a_matrix_has_the_intervals_of_the_evaluation(cli, write, tmp_path):
    faces = oracle.faces(40, blur=1.0)
    save_dataset(faces, tmp_path / "faces.npz")
    evaluated = cli.json("evaluate", tmp_path / "faces.npz", "--methods", "cosine")["methods"]
    names, unit = faces.identities.texts(), faces.unit[:]
    summary = cli.json("scores", write(matrix(names, names, unit @ unit.T)))
    assert summary["eer_interval"] == pytest.approx(evaluated["cosine"]["eer_interval"], 0.01)
    for side in ("worst_genuine", "worst_impostor"):
        ours, theirs = (one[side][0] for one in (summary, evaluated["cosine"]))
        assert ours["probe_identity"] == theirs["probe_identity"]
        assert names[ours["line"] - 2] == theirs["reference_identity"]


def test_a_name_in_two_spellings_is_pointed_out(cli, write):
    path = write(lines("{claimed} {real} p {score}") + "ANN ann p 4\n")
    assert "“ANN” and “ann”" in cli.text("scores", path)


def test_the_worst_pairs_are_named_with_their_lines(cli, write):
    path = write("bob bob p nan\n" + lines("{claimed} {real} p {score}"))
    worst = {"score": 3.5, "reference_identity": "cy", "probe_identity": "bob", "line": 8}
    assert cli.json("scores", path)["worst_impostor"][0] == worst
    distances = cli.json("scores", path, "--distance")["worst_genuine"]
    assert [(one["score"], one["line"]) for one in distances[:2]] == [(4.5, 7), (4.5, 9)]
    assert "Lowest impostor distances" in cli.text("scores", path, "--distance")
