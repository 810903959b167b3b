"""Score files that could be misread: each gives its right value, or a question that settles it."""

import gzip
import io
import json
import re

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

RANDOM = np.random.default_rng(0)
GENUINE = RANDOM.normal(0.55, 0.2, 30).round(4)
IMPOSTOR = RANDOM.normal(0.2, 0.2, 60).round(4)
SCORES, MATED = np.r_[GENUINE, IMPOSTOR], np.arange(90) < 30
AUC = (GENUINE[:, None] > IMPOSTOR).mean()


def rows(pattern, header=None, scores=SCORES):
    found = [header] if header else []
    for row, (score, same) in enumerate(zip(scores, MATED, strict=True)):
        a, b = row % 15, (row + (not same)) % 15
        cells = {"a": a, "b": b, "row": row, "same": bool(same), "score": score}
        cells |= {"accepted": bool(score > 0.4), "other": np.sin(row), "whole": round(score * 1e4)}
        found.append(pattern.format(**cells, file_a=f"p{a}_{row}.jpg", file_b=f"p{b}_x{row}.jpg"))
    return "\n".join(found) + "\n"


def text_of(array, **options):
    stream = io.StringIO()
    np.savetxt(stream, array, **options)
    return stream.getvalue()


@pytest.fixture
def write(tmp_path):
    def write(content, name="scores.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def sides(write):
    def sides(spell):
        genuine, impostor = write(spell(GENUINE), "g.txt"), write(spell(IMPOSTOR), "i.txt")
        return "--genuine", genuine, "--impostor", impostor

    return sides


def assert_right(summary):
    assert (summary["genuine"], summary["impostor"]) == (30, 60)
    assert summary["auc"] == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("text", "assumed"),
    [
        (rows("{same},{score}", "label,score"), None),
        (rows("{same},{score}", "match,score"), "labels in “match”"),
        (rows("{a},{b},{accepted},{score}", "reference_id,probe_id,match,score"), "decision"),
        (rows("{accepted},{same},{score}", "verified,actual,score"), None),
        (rows("{accepted},{same},{score}", "match,y,score"), None),
        (rows("{score},{same},0.4,{a}", "net,label,threshold,fold"), "from “net”"),
        (rows("{whole},{same},{a}", "net,label,fold"), "from “net”"),
        (rows("{same},{score},{other}", "label,score,quality"), "not from “quality”"),
        (rows("{row},{same:.1f},{score}", ",0,1"), "two columns"),
        (rows("{same:d},{score}", "0,1"), "pandas"),
        (rows("{row},{a},{b},{score}", ",0,1,2"), "two identities"),
        (rows("{a} {b} {whole} {same:d}"), "column 3"),
    ],
)
def test_what_is_guessed_is_said(cli, write, text, assumed):
    summary = cli.json("scores", write(text))
    assert_right(summary)
    assert assumed in " ".join(summary["assumptions"]) if assumed else not summary["assumptions"]


@pytest.mark.parametrize(
    ("text", "option", "answer"),
    [
        (rows("{same},{score},{other}", "label,net,old"), "--score-column", "net"),
        (rows("{same},{whole},{row}", "label,net,old"), "--score-column", "net"),
        (rows("{same:d} {score} {other}"), "--score-column", "2"),
        (rows("{accepted},{same},{score}", "ok,right,score"), "--label-column", "right"),
        (
            rows("{a},{b},{accepted},{score}", "id1,id2,label,score"),
            "--identity-columns",
            "id1,id2",
        ),
        (rows("{a} 7 {same:d} {score}"), "--label-column", "3"),
        (rows("{score},{a},{b}", "score,left,right"), "--identity-columns", "left,right"),
        (
            rows("{a},{b},{accepted},{score},x,y", "l,r,match,score,c,d"),
            "--identity-columns",
            "1,2",
        ),
        (rows("{file_a},{file_b},{accepted},{score}", "a,b,verified,score"), "--person-from", None),
        (rows("{file_a} {file_b} {accepted} {score}"), "--person-from", None),
        (rows("{file_a} {file_b} {score}"), "--person-from", None),
        (
            rows("d/{a}/{row}.png,d/{b}/x{row}.png,{score}", "reference,probe,score"),
            "--person-from",
            None,
        ),
        (rows("{file_a} {file_b} {score}") + "p1_1.jpg p1_1.jpg 1.0\n", "--person-from", None),
        (
            rows("{a}_{row} {b}_x{row} {score}") + "1_1 1_1 1\n2_2 2_2 1\n3_3 3_3 1",
            "--person-from",
            None,
        ),
    ],
)
def test_a_question_names_the_option_that_settles_it(cli, write, text, option, answer):
    path = write(text)
    message = cli.error("scores", path)
    assert option in message
    answer = answer or re.search(rf"{option} ([\w-]+)", message)[1]
    assert_right(cli.json("scores", path, option, answer))


@pytest.mark.parametrize(
    "text",
    [
        rows("{same:d} {score}", scores=SCORES + 2 * MATED),
        rows("{same},{score},x", "label,score,note", SCORES + 2 * MATED),
        rows("{a},{b},{same},{score}", "id1,id2,match,score", SCORES + 2 * MATED),
        rows("{file_a},{file_b},{same},{score}", "a,b,match,score", SCORES + 2 * MATED),
        rows("{a}.jpg {b}.jpg {score}", scores=SCORES + 2 * MATED),
    ],
)
def test_a_system_without_errors_is_believed(cli, write, text):
    assert cli.json("scores", write(text))["eer"] == 0


def test_labels_that_cut_through_the_scores_are_questioned_whatever_their_name(cli, write):
    scores = np.random.default_rng(1).normal(size=500)
    path = write("label,score\n" + "".join(f"{one > 0.3},{one}\n" for one in scores))
    assert "own decision" in cli.error("scores", path)
    assert cli.json("scores", path, "--label-column", "label")["eer"] == 0


def test_decisions_by_a_threshold_for_each_row_are_questioned(cli, write):
    lines = [f"{one > at % 2 / 2},{one},{at % 2 / 2}" for at, one in enumerate(SCORES)]
    assert "own decision" in cli.error(
        "scores", write("\n".join(["match,score,threshold", *lines]))
    )


def test_a_matrix_of_two_sets_of_files(cli, write):
    path = write(",a/1.jpg,b/1.jpg\na/2.jpg,0.9,0.1\nb/2.jpg,0.2,0.8\nb/3.jpg,0.3,0.7\n")
    assert "--person-from folder" in cli.error("scores", path)
    summary = cli.json("scores", path, "--person-from", "folder")
    assert (summary["genuine"], summary["impostor"], summary["eer"]) == (3, 3, 0)


def test_a_matrix_of_file_names(cli, write):
    names = ["a_1.jpg", "a_2.jpg", "b_1.jpg", "b_2.jpg"]
    scores = [[1, 0.8, 0.1, 0.2], [0.8, 1, 0.3, 0.4], [0.1, 0.3, 1, 0.7], [0.2, 0.4, 0.7, 1]]
    lines = [["", *names], *([name, *row] for name, row in zip(names, scores, strict=True))]
    path = write("\n".join(",".join(map(str, line)) for line in lines))
    assert "--person-from all-but-last-word" in cli.error("scores", path)
    summary = cli.json("scores", path, "--person-from", "all-but-last-word")
    assert (summary["genuine"], summary["impostor"]) == (2, 4)


@pytest.mark.parametrize("probe", ["probe_{row}", "{row}", "m {row}"])
def test_bobs_columns_with_decisions_for_scores(cli, write, probe):
    pattern = "{a} m {b} {row}" if " " in probe else "{a} {b} " + probe
    summary = cli.json("scores", write(rows(pattern + " {accepted:d}")))
    assert summary["equal_error"]["false_matches"] == (IMPOSTOR > 0.4).sum()
    assert summary["equal_error"]["false_non_matches"] == (GENUINE <= 0.4).sum()


@pytest.mark.parametrize(
    "spell",
    [
        lambda side: "0\n" + text_of(side, fmt="%.4f"),
        lambda side: ",0\n" + "".join(f"{row},{one}\n" for row, one in enumerate(side)),
        lambda side: text_of(side.reshape(-1, 3)),
        lambda side: "0,1\n" + text_of(side.reshape(-1, 2), delimiter=","),
        lambda side: text_of(side[None], delimiter=","),
        lambda side: f"ann {text_of(side[None, :7])}bob {text_of(side[None, 7:])}",
        lambda side: text_of(np.c_[np.arange(len(side) // 3), side.reshape(-1, 3)]),
        lambda side: text_of(np.c_[np.arange(len(side)), np.arange(len(side)) % 7, side]),
        lambda side: "".join(f"{at // 3} {at} {round(one * 1e4)}\n" for at, one in enumerate(side)),
    ],
)
def test_genuine_and_impostor_files_lose_and_gain_nothing(cli, sides, spell):
    assert_right(cli.json("scores", *sides(spell)))


@pytest.mark.parametrize(
    ("spell", "answer"),
    [
        (lambda side: text_of((side * 1e4).round().reshape(-1, 3), fmt="%d"), "all"),
        (lambda side: "".join(f"{one} 1\n" for one in side), "1"),
        (lambda side: "".join(f"{one} {one + 30}\n" for one in side), "1"),
        (lambda side: "net,old\n" + "".join(f"{one},{one / 2}\n" for one in side), "net"),
    ],
)
def test_numbers_that_may_not_all_be_scores(cli, sides, spell, answer):
    assert "--score-column" in cli.error("scores", *sides(spell))
    assert_right(cli.json("scores", *sides(spell), "--score-column", answer))


def test_a_first_score_of_zero_is_kept(cli, sides):
    assert cli.json("scores", *sides(lambda _: "0\n0.5\n0\n"))["genuine"] == 3
    assert cli.json("scores", *sides(lambda _: "0\n0.5\n0.7\n"), "--header", "no")["genuine"] == 3


@pytest.mark.parametrize("header", ["genuine,impostor", "mated_scores,Non-mated scores"])
def test_a_column_of_each_kind(cli, write, header):
    padded = [*GENUINE, *[""] * 30]
    path = write("\n".join([header, *map("{},{}".format, padded, IMPOSTOR)]))
    summary = cli.json("scores", path)
    assert_right(summary)
    assert summary["failures_to_acquire"] == {"genuine": 0, "impostor": 0}
    assert_right(cli.json("scores", "--genuine", path, "--impostor", path))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("s.mat", lambda path: savemat(path, {"genuine": GENUINE, "impostor": IMPOSTOR})),
        ("s.mat", lambda path: savemat(path, {"scores": SCORES, "labels": MATED, "cut": 0.4})),
        ("s.npz", lambda path: np.savez(path, imp_scores=IMPOSTOR, gen_scores=GENUINE)),
        ("s.npz", lambda path: np.savez(path, SCORES, MATED)),
        ("s.npy", lambda path: np.save(path, np.c_[MATED, SCORES])),
        ("s.npy", lambda path: np.save(path, np.array([SCORES, MATED], np.float32))),
        ("s.parquet", lambda path: pl.DataFrame({"y": MATED, "sim": SCORES}).write_parquet(path)),
        (
            "s.json",
            lambda path: path.write_text(json.dumps({"pos": [*GENUINE], "neg": [*IMPOSTOR]})),
        ),
        ("s.gz", lambda path: path.write_bytes(gzip.compress(rows("{same:d} {score}").encode()))),
        ("scores-dev", lambda path: path.write_text(rows("PK{a} PK{b} {row} {score}"))),
    ],
)
def test_other_formats(cli, tmp_path, name, save):
    save(tmp_path / name)
    assert_right(cli.json("scores", tmp_path / name))


@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (-1, 3), (2, -1), (-1, 5, 2)])
def test_an_array_of_each_kind(cli, tmp_path, shape):
    np.save(genuine := tmp_path / "g.npy", GENUINE.reshape(shape))
    np.save(impostor := tmp_path / "i.npy", IMPOSTOR.reshape(shape))
    assert_right(cli.json("scores", "--genuine", genuine, "--impostor", impostor))


def test_refusals_name_the_format(cli, write, tmp_path):
    assert "OpenBR" in cli.error("scores", write(b"S2\ng\np\nMF 1 1 xV4\x12\n\0\0\0\0", "s.mtx"))
    assert "gzip" in cli.error("scores", write(gzip.compress(b"1 0.5\n" * 9)[:-9], "s.gz"))
    np.save(tmp_path / "s.npy", np.eye(9))
    assert "an array of 9 × 9" in cli.error("scores", tmp_path / "s.npy")


@pytest.mark.parametrize(
    ("code", "scores"), [(-1, SCORES), (-1, 100 * SCORES + 50), (9999, SCORES), (-1.79e308, SCORES)]
)
def test_a_plain_failure_code(cli, write, code, scores):
    path = write(rows("{a} {b} {score}", scores=scores) + f"1 1 {code}\n1 2 {code}\n" * 20)
    summary = cli.json("scores", path)
    assert_right(summary)
    assert summary["failures_to_acquire"] == {"genuine": 20, "impostor": 20}
    assert "failures to acquire" in summary["assumptions"][-1]
    assert summary["worst_genuine"][0]["score"] != code
    assert cli.json("scores", path, "--no-failure-score")["genuine"] == 50


def test_a_zero_far_below_the_rest_may_be_a_failure(cli, write):
    text = rows("{same:d} {score}", scores=SCORES + 2) + "0 0\n" * 20
    assert cli.json("scores", write(text))["impostor"] == 80
    path = write(text + "1 0\n" * 5, "both.txt")
    assert "--failure-score 0" in cli.error("scores", path)
    assert_right(cli.json("scores", path, "--failure-score", "0"))


def overlapping():
    """The labels and scores of 100 genuine and 300 impostor comparisons."""
    mated = np.arange(400) < 100
    return mated.astype(int), np.random.default_rng(0).normal(2 + 0.4 * mated, 0.15)


def save_columns(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6g", ",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("real", "other"), [("cos", "det_score"), ("similarity", "score"), ("matcher", "seconds")]
)
def test_a_column_that_only_passes_for_the_score_is_a_question(cli, tmp_path, real, other):
    labels, scores = overlapping()
    scores = np.round(100 * scores) if real == "matcher" else scores
    noise = np.random.default_rng(1).random(400)
    path = save_columns(tmp_path / "a.csv", f"label,{real},{other}", labels, scores, noise)
    assert "--score-column" in cli.error("scores", path)
    assert cli.json("scores", path, "--score-column", real)["eer"] < 0.15
    assert cli.json("scores", path, "--score-column", other)["eer"] > 0.4


def test_a_useless_system_beside_a_counter_is_no_question(cli, tmp_path):
    noise = np.random.default_rng(1).random(400)
    path = save_columns(
        tmp_path / "a.csv", "trial,label,score", range(400), overlapping()[0], noise
    )
    assert cli.json("scores", path)["eer"] > 0.4


@pytest.mark.parametrize(
    ("codes", "options"),
    [((-1, -2), ()), ((-999, -1), ()), ((-99.9, -99.9), ()), ((-9, 0), ("--failure-score", 0))],
)
def test_every_failure_code_of_a_file_counts(cli, tmp_path, codes, options):
    labels, scores = overlapping()
    scores[::10], scores[1::10] = codes
    path = save_columns(tmp_path / "a.csv", "label,score", labels, scores)
    found = cli.json("scores", path, *options)
    assert found["failures_to_acquire"] == {"genuine": 20, "impostor": 60}


@pytest.mark.parametrize("padding", [np.nan, 0])
def test_padding_of_the_shorter_column_is_neither_score_nor_failure(cli, tmp_path, padding):
    scores = overlapping()[1]
    genuine = np.r_[np.nan, scores[1:100], [padding] * 200]
    path = save_columns(tmp_path / "a.csv", "genuine,impostor", genuine, scores[100:])
    np.savez(tmp_path / "a.npz", genuine=genuine, impostor=scores[100:])
    for found in (cli.json("scores", one) for one in (path, tmp_path / "a.npz")):
        assert (found["genuine"], found["failures_to_acquire"]["genuine"]) == (99, 1)
        assert "as padding: 200" in found["assumptions"][0]


def test_zeros_that_end_a_sorted_column_are_scores(cli, tmp_path):
    scores = overlapping()[1] - 2
    impostor = np.sort(scores[100:200].clip(0))[::-1]
    path = save_columns(tmp_path / "a.csv", "genuine,impostor", scores[:100], impostor)
    assert cli.json("scores", path)["impostor"] == 100


@pytest.mark.parametrize("spelling", ["%.1f", "%.18e"])
def test_pandas_headings_are_no_scores_again_or_as_fractions(cli, tmp_path, spelling):
    lines = [f"{score:.5f}" for score in overlapping()[1]]
    genuine, impostor = tmp_path / "genuine.csv", tmp_path / "impostor.csv"
    genuine.write_text("\n".join(["0", *lines[:70], "0", *lines[70:100]]))
    rows = [[spelling % count for count in range(3)], *np.reshape(lines[100:], (-1, 3))]
    impostor.write_text("\n".join(map(",".join, rows)))
    found = cli.json("scores", "--genuine", genuine, "--impostor", impostor)
    assert (found["genuine"], found["impostor"]) == (100, 300)
    features = cli.json("inspect", impostor)
    assert (features["rows"], features["dimension"]) == (100, 3)
    assert "pandas' header" in features["assumptions"][0]


@pytest.mark.parametrize(("save", "name"), [(np.save, "all.npy"), (np.savetxt, "all.txt")])
def test_a_set_against_itself_is_no_list_of_impostor_scores(cli, tmp_path, save, name):
    vectors = np.random.default_rng(0).normal(size=(8, 16))
    save(tmp_path / name, vectors @ vectors.T)
    np.save(tmp_path / "genuine.npy", overlapping()[1])
    command = "scores", "--genuine", tmp_path / "genuine.npy", "--impostor", tmp_path / name
    assert "symmetric matrix" in cli.error(*command)
    assert cli.json(*command, "--score-column", "all")["impostor"] == 64
