from dataclasses import replace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.metrics.scored_pairs import fold_accuracy
from engine.readers.pair_files import read_pairs
from engine.verification.evaluation import evaluate
from engine.verification.experiment import prepare
from tests.engine.verification import oracle
from tests.engine.verification.oracle import faces
from tests.engine.verification.test_evaluation import chosen, rounds, text


@pytest.fixture
def listing(tmp_path):
    def write(content):
        path = tmp_path / "pairs.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def lfw_list(folds, each=6):
    lines = [f"{folds}\t{each}"]
    for fold in np.arange(folds * each).reshape(folds, each):
        lines += [f"P{person}\t1\t2" for person in fold]
        lines += [
            f"P{one}\t3\tP{other}\t1" for one, other in zip(fold, np.roll(fold, 1), strict=True)
        ]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "content",
    [
        "1\t1\nP0\t1\t2\nP0\t3\tP1\t1\n",
        "1\nP0 1 2\nP0 3 P1 1",
        "name,imagenum1,imagenum2,\r\nP0,1,2,\r\nP0,3,P1,1\r\n",
        "P0/P0_0001.jpg P0/P0_0002.jpg\nP0/P0_0003.jpg P1/P1_0001.jpg\n",
        "image1;image2\nP0_0001;P0_0002\n\nP0_0003;P1_0001\n".encode("utf-16"),
        "My pairs\nreference,probe,same\np0_0001.png,P0_0002.png,yes\nP0_0003,P1_0001,no\n",
        "1 lfw\\P0\\P0_0001.jpg lfw\\P0\\P0_0002.jpg\n0 P0_0003.jpg P1_0001.jpg\n",
        ",label,img1,img2,remark\n0,1E+00,P0_0001,P0_0002,\n1,0.0,P0_0003,P1_0001,blurred\n",
        "name1,imagenum1,name2,imagenum2\nP0,1,P0,2\nP0,3,P1,1\n",
    ],
)
def test_every_form_gives_the_same_pairs(listing, content):
    plan = prepare(faces(3), pairs=listing(content), settings=chosen(), progress=SILENT).test.plan
    assert plan.pair_list.listed == 2
    pairs = plan.rounds[0].listed
    assert [*zip(pairs.references, pairs.probes, pairs.genuine, strict=True)] == [
        (0, 1, 1),
        (2, 3, 0),
    ]


def test_a_column_can_name_the_folds(listing):
    lines = "fold,img1,img2,same\n7,a,b,1\n3,c,d,0\n7,e,f,0\n"
    listed = read_pairs(listing(lines), SILENT)
    assert (listed.folds, listed.fold_of) == (2, [0, 1, 0])


def test_numbered_files_are_not_taken_for_lfw_lines(listing):
    listed = read_pairs(listing("1 2 1\n17 40 0\n"), SILENT)
    assert [(pair.files, pair.genuine) for pair in listed.pairs] == [
        (("1", "2"), True),
        (("17", "40"), False),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("2\t2\nP0\t1\t2\nP0\t3\tP1\t1\n", "announces 8 pairs, but 2 follow"),
        ("P0\t1\t2\nP0\tx\tP1\t1\n", "line 2 is not a pair"),
        ("a,b,1\nc,d,perhaps\n", "line 2 is not a pair"),
        ("a.jpg,b.jpg,perhaps\nc.jpg,d.jpg,1\ne.jpg,f.jpg,0\n", "line 1 is not a pair"),
        ("P0\t1\ttwo\nP0\t3\tP1\t1\n", "line 1 is not a pair"),
        ("img1,img2,same,fold\na,b,1,1\nc,d,0,\n", "line 3 names no fold"),
        ("just\nwords\n", "line 1 is not a pair"),
        ("x.jpg,y.jpg\n", "No pair of pairs.txt can be scored"),
        ("", "empty"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(listing, content, said):
    with pytest.raises(InputError, match=said) as refusal:
        evaluate(faces(3), pairs=listing(content), settings=chosen())
    assert refusal.value.field == "pairs"


def test_a_name_that_fits_two_rows_is_refused(listing):
    data = replace(faces(2, 1), names=["a/1.jpg", "b/1.jpg"])
    with pytest.raises(InputError, match="fits 2 rows"):
        evaluate(data, pairs=listing("1.jpg,2.jpg"), settings=chosen())


def test_pairs_that_cannot_be_scored_are_counted(listing):
    whole = faces(3)
    embeddings, identities = whole.embeddings.copy(), whole.identities.texts()
    embeddings[4], identities[8] = 0, ""
    data = assemble("gaps", embeddings, identities=identities, names=whole.names)
    others = ["P0_0002", "P9_0001", "P1_0002", "P2_0003", "P1_0003"]
    path = listing("".join(f"P0_0001,{other}\n" for other in others))
    result = evaluate(data, pairs=path, settings=chosen())
    lost = [(pair.line, pair.reason) for pair in result.setup.pair_list.lost]
    assert lost == [(2, "missing"), (3, "failed"), (4, "unlabelled")]
    assert "3 of 5 listed pairs could not be scored" in text(result)


@pytest.mark.parametrize("labelled", [True, False])
def test_each_fold_is_fitted_on_the_other_folds_people(listing, labelled):
    data = faces(20) if labelled else replace(faces(20), identities=None)
    folds = rounds(data, chosen("negative"), pairs=listing(lfw_list(3)))
    for number, fold in enumerate(folds):
        assert {*fold.fitting // 3} == set(range(18)) - set(range(6 * number, 6 * number + 6))
    assert len(folds) == 3


def test_one_fold_is_fitted_outside_the_list_or_not_at_all_or_on_half_of_it(listing):
    path, settings = listing(lfw_list(1, 12)), chosen("cosine negative")
    outside = evaluate(faces(30), pairs=path, settings=settings)
    assert (outside.setup.fitting, outside.methods["negative"].rates.genuine) == ("unlisted", 12)
    assert outside.methods["negative"].accuracy is None
    unfitted = evaluate(faces(12), pairs=path, settings=settings)
    assert (unfitted.setup.fitting, unfitted.methods["negative"].rates.genuine) == ("theory", 12)
    settings = chosen("negative", enlarge="none")
    (half,) = rounds(faces(12), settings, pairs=path)
    assert not {*half.fitting // 3} & {*half.references // 3}
    spent = f"{24 - len(half.listed)} of 24 listed pairs were left out"
    assert spent in text(evaluate(faces(12), pairs=path, settings=settings))


def test_listed_rates_do_not_depend_on_the_other_methods(listing):
    data, path = faces(40, blur=1.2), listing(lfw_list(4, 10))
    alone, beside = (
        evaluate(data, pairs=path, settings=chosen(methods, by="side"))
        for methods in ("cosine", "cosine soft negative")
    )
    scores = oracle.cosines(data.embeddings, data.embeddings)
    people = np.arange(40).reshape(4, 10)
    genuine, impostor = (
        scores[3 * people, 3 * people + 1],
        scores[3 * people + 2, 3 * np.roll(people, 1, 1)],
    )
    assert alone.methods["cosine"].rates.eer == oracle.eer(genuine.ravel(), impostor.ravel())
    assert alone.methods["cosine"].accuracy == beside.methods["cosine"].accuracy
    assert "Accuracy by fold" in text(beside)


def test_a_folds_threshold_comes_from_the_other_folds():
    scores, genuine = np.array([0.9, 0.7, 0.5, 0.1]), np.array([True, False, True, False])
    accuracy = fold_accuracy(scores, genuine, np.array([0, 0, 1, 1]))
    assert accuracy.thresholds == pytest.approx((0.3, 0.8))
    assert accuracy.mean == 0.5
