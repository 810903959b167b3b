"""Pair lists in the layouts that benchmarks publish, and the checks on what they say."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from engine.app.api import antipode
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.data.labels import Labels
from engine.data.saving import save_dataset
from engine.readers.pair_files import read_pairs
from tests.engine.verification import oracle
from tests.engine.verification.oracle import faces

PEOPLE = 20
GENUINE = [(3 * person, 3 * person + 1) for person in range(PEOPLE)]
IMPOSTOR = [(3 * person + 2, 3 * (person ^ 1)) for person in range(PEOPLE)]
# Ten folds of two people: the two rows, the label and the fold, with the genuine pairs first.
PAIRS = [
    (*rows, label, place // 2 + 1)
    for label, kind in ((1, GENUINE), (0, IMPOSTOR))
    for place, rows in enumerate(kind)
]
BY_FOLD = sorted(PAIRS, key=lambda pair: pair[3])
DATA = faces(PEOPLE)
ANONYMOUS = replace(DATA, identities=None)
NUMBERED = [f"{row}.jpg" for row in range(len(DATA))]


def photo(row):
    return DATA.names[row]


def video(row):
    return f"P{row // 3}/{row % 3}"


def lines(form, pairs=PAIRS, name=photo, heading=""):
    """A list with `form` for each pair. `not_y` is the reversed label, and i and j the people."""
    return heading + "".join(
        form.format(
            a=name(a), b=name(b), y=y, not_y=1 - y, fold=fold, mark=y * fold, i=a // 3, j=b // 3
        )
        + "\n"
        for a, b, y, fold in pairs
    )


def rfw():
    return "".join(
        f"P{a // 3}\t1\t2\n" if y else f"P{a // 3}\t3\tP{b // 3}\t1\n" for a, b, y, _ in BY_FOLD
    )


def true_eer():
    scores = oracle.cosines(DATA.embeddings, DATA.embeddings)
    return oracle.eer(*([scores[pair] for pair in kind] for kind in (GENUINE, IMPOSTOR)))


@pytest.fixture
def run(tmp_path):
    def evaluate(content, data=DATA, **settings):
        path = tmp_path / "pairs.txt"
        path.write_text(content)
        return antipode.evaluate(data, pairs=path, methods=["cosine"], **settings).summary()

    return evaluate


def assert_right(summary):
    cosine = summary["methods"]["cosine"]
    assert (cosine["genuine"], cosine["impostor"]) == (PEOPLE, PEOPLE)
    assert cosine["eer"] == pytest.approx(true_eer())


YTF_HEADING = "split number, pair number in split, first name, second name, is same:\n"
YTF = lines("{fold}, 7, {a}, {b}, {y}", BY_FOLD, video, YTF_HEADING)
BFW = lines("{fold},{a},{b},{y},{i},{j},0.5", heading="fold,p1,p2,label,id1,id2,vgg16\n")
TABLE, HEADING = "{a},{b},{y},{fold}", "img1,img2,label,fold\n"
LISTS = {
    "CALFW": (lines("{a} {mark}\n{b} {mark}"), PAIRS, True),
    "CPLFW": (lines("{a} {y}\n{b} {y}"), PAIRS, True),
    "CPLFW as CSV": (lines("{a},{y}\n{b},{y}", heading="file,label\n"), PAIRS, True),
    "RFW": (rfw(), BY_FOLD, True),
    "BFW": (BFW, PAIRS, False),
    "YTF": (YTF, BY_FOLD, False),
    "YTF errata": (
        lines("{fold}, 7, {a}, {b}, 1, {y}", BY_FOLD, video, YTF_HEADING),
        BY_FOLD,
        True,
    ),
    "YTF, no heading": (YTF.removeprefix(YTF_HEADING), BY_FOLD, True),
    "own headings": (
        lines("{y};{a};{b};{fold}", heading="same;links;rechts;split\n"),
        PAIRS,
        False,
    ),
    "own label": (lines("{a},{b},{fold},{y}", heading="file_x,file_y,fold,gt\n"), PAIRS, True),
    "joined": (
        lines(TABLE, PAIRS[:9], heading=HEADING) + lines(TABLE, PAIRS[9:], heading=HEADING),
        PAIRS,
        True,
    ),
    "total": (BFW + "Total,,,20\n", PAIRS, True),
}


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("kind", LISTS)
def test_published_lists_open_with_their_folds(run, tmp_path, kind, labelled):
    content, order, guessed = LISTS[kind]
    data = DATA if labelled else ANONYMOUS
    if "YTF" in kind:
        data = replace(data, names=[*map(video, range(len(data)))])
    summary = run(content, data)
    assert_right(summary)
    assert bool(summary["assumptions"]) == guessed
    assert read_pairs(tmp_path / "pairs.txt", SILENT).fold_of == [pair[3] - 1 for pair in order]


@pytest.mark.parametrize(
    "content",
    [
        lines("{a},{b},{y}", heading="0,1,2\n"),
        lines("{i},{a},{b},{y}", heading=",0,1,2\n"),
        lines('"{i}" "{a}" "{b}" {y}', heading='"a" "b" "label"\n'),
        lines("{a} {b} {y}", heading="# img1 img2 label\n"),
        "name,imagenum1,name,imagenum2\n" + rfw().replace("\t", ","),
    ],
    ids=["pandas", "pandas with index", "R", "NumPy", "LFW as CSV"],
)
def test_headings_that_programs_write_are_understood(run, content):
    assert_right(run(content))


def test_a_table_names_people_only_if_its_labels_agree(run):
    assert run(BFW, ANONYMOUS)["people"] == PEOPLE
    photos = lines("{a},{b},{y},1{i},2{j}", heading="p1,p2,label,id1,id2\n")
    assert run(photos, ANONYMOUS)["people"] == 0


def test_a_fold_column_is_no_label(run):
    assert_right(run(lines("{a},{b},{not_y}", heading="img1,img2,fold\n")))


@pytest.mark.parametrize("name", ["db/{}/{}.jpg", "{}", "{}.npy"])
@pytest.mark.parametrize("person", [lambda row: f"P{row // 3}", video])
def test_a_video_is_the_mean_of_its_frames(run, name, person):
    unit = DATA.unit[:]
    shake = np.random.default_rng(0).standard_normal(unit.shape)
    shake -= unit * (shake * unit).sum(axis=1, keepdims=True)
    rows = [*range(len(DATA))] * 2
    frames = assemble(
        "frames",
        np.vstack([unit + shake, unit - shake]),
        identities=[*map(person, rows)],
        names=[name.format(video(row), frame) for frame, row in enumerate(rows)],
    )
    summary = run(YTF, frames)
    assert_right(summary)
    assert "120 frames in 60" in summary["assumptions"][0]


@pytest.mark.parametrize(
    "name", [lambda row: video(row) + ".npy", lambda row: f"P{row // 3}_{row % 3}"]
)
def test_a_video_may_be_one_row(run, name):
    assert_right(run(YTF, replace(DATA, names=[*map(name, range(len(DATA)))])))


@pytest.mark.parametrize("column", ["identities", "video"])
def test_without_file_names_the_column_that_holds_the_listed_names_serves(run, column):
    videos = {column: [*map(video, range(len(DATA)))]}
    summary = run(YTF, antipode.Dataset.from_arrays(DATA.embeddings, **videos))
    assert_right(summary)
    assert "looked up in the column" in summary["assumptions"][0]


def test_names_in_different_folders_never_share_a_row(run):
    with pytest.raises(InputError, match="both fit only"):
        run(YTF, replace(ANONYMOUS, names=NUMBERED))


@pytest.mark.parametrize("data", [DATA, ANONYMOUS])
def test_zero_for_the_same_person_is_a_question(run, data):
    content = lines("{a} {b} {not_y}")
    with pytest.raises(InputError, match=r"--pair-labels.*“reversed”") as question:
        run(content, data)
    assert question.value.field == "pair_labels"
    settled = run(content, data, pair_labels="reversed")
    assert_right(settled)
    assert not settled["assumptions"]
    assert "labels of pairs.txt" in run(content, data, pair_labels="as-written")["assumptions"][0]
    assert run(lines("{a} {b} {y}"), data, pair_labels="reversed")["assumptions"]


def test_the_command_takes_the_answer(cli, tmp_path):
    save_dataset(DATA, tmp_path / "faces.npz")
    (tmp_path / "pairs.txt").write_text(lines("{a} {b} {not_y}"))
    command = "evaluate", tmp_path / "faces.npz", "--pairs", tmp_path / "pairs.txt"
    assert_right(cli.json(*command, "--methods", "cosine", "--pair-labels", "reversed"))


def test_a_few_wrong_labels_are_stated_and_many_are_a_question(run):
    def mislabelled(count):
        return lines("{a} {b} {not_y}", PAIRS[:count]) + lines("{a} {b} {y}", PAIRS[count:])

    summary = run(mislabelled(2))
    assert summary["methods"]["cosine"]["genuine"] == PEOPLE - 2
    assert "2 of 40 pairs (line 1 and 2)" in summary["assumptions"][0]
    with pytest.raises(InputError, match="“ignored”"):
        run(mislabelled(10))
    assert_right(run(mislabelled(10), pair_labels="ignored"))


def test_a_weak_system_is_not_asked_about(run):
    for seed in range(5):
        run(lines("{a} {b} {y}"), replace(faces(PEOPLE, seed=seed, blur=4), identities=None))


def test_a_systems_own_decision_is_not_the_truth(run):
    heading = "img1,img2,distance,verified\n"
    content = lines("{a},{b},0.9,False", PAIRS[:1], heading=heading)
    content += lines("{a},{b},{not_y}.25,{y}", PAIRS[1:])
    with pytest.raises(InputError, match="system's decision"):
        run(content)
    assert_right(run(content, pair_labels="ignored"))


@pytest.mark.parametrize("data", [DATA, ANONYMOUS])
def test_numbers_are_file_names_only_if_the_labels_bear_it_out(run, data):
    data, content = replace(data, names=NUMBERED), lines("{a} {b} {y}", name=str)
    summary = run(content, data)
    assert_right(summary)
    assert "“0” is “0.jpg”" in summary["assumptions"][0]
    templates = replace(data, names=[*np.random.default_rng(0).permutation(NUMBERED)])
    with pytest.raises(InputError, match="--numbers-are-names") as question:
        run(content, templates)
    assert question.value.field == "numbers_are_names"


def test_numbers_without_labels_are_a_question_unless_rows_are_called_so(run):
    content, data = lines("{a},{b}", name=str), replace(DATA, names=NUMBERED)
    with pytest.raises(InputError, match="--numbers-are-names"):
        run(content, data)
    assert_right(run(content, data, numbers_are_names=True))
    assert_right(run(content, replace(DATA, names=[*map(str, range(len(DATA)))])))


@pytest.mark.parametrize("first", [1, 9])
def test_line_numbers_name_no_sample(run, first):
    names = [f"{row // 3:03}/frontal/{row % 3 + first:02}.jpg" for row in range(len(DATA))]
    with pytest.raises(InputError, match="name no sample"):
        run(lines("{a},{b}", name=str), replace(DATA, names=names))


def test_an_identity_for_each_row_contradicts_nothing(run):
    assert_right(run(lines("{a} {b} {y}"), replace(DATA, identities=Labels.from_texts(NUMBERED))))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("lfw.bin", pickle.dumps(([b"\xff\xd8"] * 2, [True]), 2), "InsightFace"),
        ("cut.txt", b"a.jpg 1\nb.jpg 1\nc.jpg 0\nd.j", "line 4 .* cut short"),
        ("pairs.txt", bytes(range(256)), "not text.*Save the list"),
        ("pairs.json", b'[["a.jpg", "b.jpg", 1]]', "JSON format"),
        ("labels.txt", b"a.jpg 1\nb.jpg 1\nc.jpg 1\nd.jpg 2\n", "line 3 has none.*labels file"),
        ("labels.txt", b"a.jpg 1\nb.jpg 1\nc.jpg 2\nd.jpg 2\n", "no folds.*labels file"),
    ],
)
def test_what_is_no_pair_list_is_refused_as_what_it_is(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=said):
        read_pairs(tmp_path / name, SILENT)
