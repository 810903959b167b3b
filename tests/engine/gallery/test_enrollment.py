"""Names, the encoder's guards, and calibration."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.data.dataset import Extractor, assemble
from engine.gallery.calibration import calibrate
from engine.gallery.contents import People
from engine.gallery.enrollment import remove
from engine.gallery.gallery import Gallery
from engine.gallery.matching import verify
from engine.gallery.rows import as_spans, chosen_rows
from engine.gallery.sampling import calibration_sample
from engine.gallery.settings import CalibrationSettings, VerifySettings
from engine.gallery.thresholds import take_target, type_threshold
from engine.pairwise.packing import PackedTemplates, unpack


def scores(gallery, data, **values):
    return [one.score for one in verify(gallery, data, settings=VerifySettings(**values)).verdicts]


def test_a_template_is_the_negative_of_the_mean_unit_row(faces, add):
    data, gallery = faces(5, 4), Gallery()
    raw = data.embeddings * np.arange(1, 21)[:, None]
    add(gallery, assemble("scaled", raw, identities=data.identities.texts()))
    means = (raw / np.linalg.norm(raw, axis=1, keepdims=True)).reshape(5, 4, -1).mean(axis=1)
    assert scores(gallery, assemble("m", means, identities=data.identities.values)) == [1.0] * 5


def test_enrolling_twice_draws_other_negatives_and_other_rotations(faces, add):
    gallery, data = Gallery(), faces(1)
    first, second = (add(gallery, data, replace=True).contents for _ in range(2))
    same = unpack(first.people.negatives) == unpack(second.people.negatives)
    assert 0.2 < same.mean() < 0.5
    other = add(Gallery(), data).contents.encoder
    assert not np.array_equal(other.enlargement.directions, first.encoder.enlargement.directions)


def test_one_person_at_a_time_separates_people(faces, add):
    gallery = Gallery()
    for person in range(8):
        add(gallery, faces(1, first=person), length=4096)
    assert gallery.contents.decision("negative").threshold is None
    assert min(scores(gallery, faces(8, seed=1))) > 0.8
    assert max(scores(gallery, faces(50, first=100), claim="Person 0000")) < 0.8


def test_a_known_name_needs_a_choice(saved, faces, add):
    before, data = saved.path.read_bytes(), faces(4, first=38, seed=1)
    with pytest.raises(InputError, match=r"Person 0038.*2 of 4") as refusal:
        add(saved, data)
    assert refusal.value.field == "replace"
    assert saved.path.read_bytes() == before
    done = add(saved, data, only_new=True)
    assert (done.enrolled, done.passed_over) == (2, 2)
    assert [score == 1 for score in scores(saved, data)] == [False, False, True, True]
    assert add(saved, data, only_new=True).enrolled == 0
    done = add(saved, data, replace=True)
    assert (done.enrolled, done.replaced, len(done.contents.people)) == (4, 4, 42)
    assert scores(saved, data) == [1.0] * 4


def test_rows_without_identities(faces, add):
    gallery = Gallery()
    add(gallery, faces(2, labelled=False, names=["a.jpg", "b.jpg"]))
    add(gallery, faces(1, 3, first=5, labelled=False), name=" Zoe\u0308 ")
    assert gallery.contents.people.names == ("a.jpg", "b.jpg", "Zoë")
    for first in (10, 20):  # two files of the same name
        add(gallery, faces(2, first=first, labelled=False), distinct_rows=True)
    assert len(gallery.contents.people) == 7
    partly = assemble("p", np.eye(48)[:3] * [[1], [1], [0]], identities=["007", "", "7"])
    done = add(gallery, partly)
    assert (done.enrolled, [row.row for row in done.skipped]) == (1, [1, 2])


@pytest.mark.parametrize(
    ("details", "values", "message"),
    [
        ({"labelled": False}, {}, "neither identities nor file names"),
        ({"labelled": False, "names": ["1.jpg", "1.jpg"]}, {}, "also names another sample"),
        ({}, {"name": "Both"}, "blend"),
        ({"labelled": False}, {"name": "Both", "distinct_rows": True}, "blend"),
        ({"labelled": False}, {"name": "é" * 129}, "longer than 256"),
        ({"labelled": False}, {"name": "a\0"}, "not text"),
        ({}, {"rows": ("3",)}, "rows 1 to 2"),
        ({}, {"rows": ("2-1",)}, "names none"),
        ({}, {"enlarge": "none"}, "at least 300 people"),
        ({}, {"enlarge": "network"}, "at least 300 people"),
        ({"attributes": {"g": ["a", "b"]}}, {"erase": ("g",)}, "at least 300 people"),
    ],
)
def test_a_refused_first_enrollment_leaves_the_gallery_unfitted(
    faces, add, details, values, message
):
    gallery = Gallery()
    with pytest.raises(InputError, match=message):
        add(gallery, faces(2, **details), **values)
    assert gallery.contents is None


def test_unlabelled_rows_are_people_only_when_the_user_says_so(faces, add):
    crowd = faces(300, labelled=False)
    with pytest.raises(InputError, match="at least 300"):
        add(Gallery(), faces(1), crowd, enlarge="none")
    assert add(Gallery(), faces(1), crowd).contents.decision("negative").calibration is None
    album = faces(1, 3, labelled=False)
    contents = add(Gallery(), album, crowd, name="Ada", enlarge="none", distinct_rows=True).contents
    assert contents.decision("negative").calibration.impostor_pairs == 300 * 299 // 2
    assert contents.encoder.length == 48


def test_the_stored_edges_do_not_show_a_much_photographed_person(faces, add):
    star, others = faces(1, 1000), faces(300, first=1)
    names = star.identities.texts() + others.identities.texts()
    data = assemble("video", np.vstack([star.embeddings, others.embeddings]), identities=names)
    medians = add(Gallery(), data, enlarge="none").contents.encoder.binning.edges[1]
    assert np.corrcoef(medians, star.embeddings.mean(axis=0))[0, 1] < 0.7


def test_erasure_is_stored_and_needs_groups_that_hide_their_members(faces, add, tmp_path, reopen):
    with pytest.raises(InputError, match="“rare” has 29 people"):
        add(Gallery(), faces(300, attributes={"g": ["rare"] * 29 + ["b"] * 271}), erase=("g",))
    ages = [str(20 + person % 50) for person in range(299)]
    with pytest.raises(InputError, match="age 999"):
        add(Gallery(), faces(300, attributes={"age": [*ages, "999"]}), erase=("age",))
    add(Gallery(), faces(300, attributes={"age": [*ages, "95"]}), erase=("age",), erasure="linear")
    gallery = Gallery()
    add(gallery, faces(300, attributes={"g": ["a", "b"] * 150}), erase=("G",))
    gallery.save_as(tmp_path / "g", "open sesame")
    assert reopen(gallery).contents.encoder.eraser is not None
    assert scores(reopen(gallery), faces(300)) == [1.0] * 300


@pytest.mark.parametrize(("first", "again"), [("linear", 0.0), (1.0, "strong"), (1.5, 1.5)])
def test_a_gallery_remembers_the_strength_of_its_erasure(
    faces, add, tmp_path, reopen, first, again
):
    gallery, crowd = Gallery(), faces(301, attributes={"g": ["a", "b"] * 150 + ["a"]})
    add(gallery, crowd.subset(np.arange(300)), erase=("g",), erasure=first)
    gallery.save_as(tmp_path / "g", "open sesame")
    gallery, newcomer = reopen(gallery), crowd.subset(np.array([300]))
    with pytest.raises(InputError, match=r"the gallery has [\d.]+, not 2"):
        add(gallery, newcomer, erasure=2.0)
    assert len(add(gallery, newcomer, erasure=again).contents.people) == 301


@pytest.mark.parametrize(
    "values", [{"length": 256}, {"bins": 5}, {"enlarge": "none"}, {"erase": ("g",)}, {"fmr": 0.01}]
)
def test_other_options_for_an_existing_gallery_are_refused(saved, faces, add, values):
    with pytest.raises(InputError, match=r"the gallery has|another target"):
        add(saved, faces(1, first=99), **values)


def test_the_first_options_may_be_repeated_but_not_another_fitting_set(saved, faces, add):
    add(saved, faces(1, first=99), faces(40, 3), length=512, bins=4, fmr=0.001)
    with pytest.raises(InputError, match="not fitted on"):
        add(saved, faces(1, first=98), faces(41, 3))


def test_models_are_never_mixed(faces, add):
    def of(model, first):
        return replace(faces(1, first=first), extractor=Extractor(model, model))

    gallery = Gallery()
    add(gallery, faces(1))
    add(gallery, of("ArcFace", 1))
    for use in (add, scores, lambda *both: calibrate(*both, settings=CalibrationSettings())):
        with pytest.raises(InputError, match="from SFace but the gallery from ArcFace"):
            use(gallery, of("SFace", 2))
        with pytest.raises(InputError, match=r"has 20 features per sample.*48"):
            use(gallery, faces(1, dimension=20))


def test_removing_is_all_or_nothing(saved, reopen):
    with pytest.raises(InputError, match="“Nobody”"):
        remove(saved, ["Person 0001", "Nobody"])
    assert remove(saved, saved.contents.people.names)[0] == 40
    assert reopen(saved).contents.people.names == ()


@pytest.mark.parametrize(
    ("people", "photos", "fmr", "calibrated"),
    [(29, 9, 0.1, False), (30, 1, 0.01, True), (77, 1, 0.001, False), (78, 1, 0.001, True)],
)
def test_calibration_needs_30_people_and_3_over_fmr_pairs(
    faces, add, people, photos, fmr, calibrated
):
    contents = add(Gallery(), faces(people, photos), fmr=fmr).contents
    for method in ("negative", "soft"):
        assert (contents.decision(method).threshold is not None) == calibrated


@pytest.mark.parametrize("method", ["negative", "soft"])
def test_a_threshold_holds_on_strangers(faces, add, method):
    gallery = Gallery()
    threshold = add(gallery, faces(300, 2), fmr=0.02).contents.decision(method).threshold
    strangers = faces(400, first=1000)
    found = [scores(gallery, strangers, claim=f"Person {n:04}", method=method) for n in range(25)]
    assert 0.01 < np.mean(np.array(found) >= threshold) < 0.03


def test_three_ways_to_a_threshold(faces, add):
    gallery = Gallery()
    add(gallery, faces(30))
    with pytest.raises(InputError, match=r"needs 3,000 impostor pairs.*435.*one of 1 %"):
        take_target(gallery, 0.001)
    looser = take_target(gallery, 0.01).decisions
    assert 0 < looser["negative"].point.fmr <= 0.01
    typed = type_threshold(gallery, "negative", 0.9).decisions
    assert (typed["negative"].threshold, typed["soft"]) == (0.9, looser["soft"])
    with pytest.raises(InputError, match="between 0 and 1"):
        type_threshold(gallery, "negative", 79)
    for too_little in (faces(29, 5), faces(40), faces(100, labelled=False)):
        with pytest.raises(InputError):
            calibrate(gallery, too_little, settings=CalibrationSettings())
    assert gallery.contents.decisions == typed
    decision = calibrate(gallery, faces(50, 2), settings=CalibrationSettings()).decision("negative")
    assert (decision.target, decision.calibration.impostor_pairs) == (0.001, 4900)


@pytest.mark.parametrize(("people", "photos"), [(30, 2000), (20_000, 3)])
def test_a_large_set_is_sampled_with_people_and_genuine_pairs(people, photos):
    codes = np.arange(people).repeat(photos)
    counts = np.bincount(codes[calibration_sample(codes, 0.001)])
    assert np.count_nonzero(counts > 1) == min(people, 2000)
    assert len(calibration_sample(codes, 1e-7)) == 20_000


@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from("abcdefgh"))), max_size=8))
def test_people_behave_as_a_dictionary(edits):
    people, model = People.nobody(64, 3), {}
    for step, (adding, names) in enumerate(edits, 1):
        before = people
        if adding:
            marks = np.array([100 * step + ord(name) for name in sorted(names)], np.int64)
            words = PackedTemplates(np.column_stack([marks, marks]).astype(np.uint64), 64, 3)
            people = people.including(People(tuple(sorted(names)), words, marks, marks))
            model |= dict(zip(sorted(names), marks, strict=True))
        else:
            people = people.without(names & set(model))
            model = {name: mark for name, mark in model.items() if name not in names}
        for column in (people.negatives.words[:, 1], people.rows, people.enrolled):
            assert dict(zip(people.names, column, strict=True)) == model
        assert len(people.changed_places(before)) <= len(names)


@given(st.sets(st.integers(0, 29), min_size=1))
def test_spans_name_the_rows_that_they_were_made_from(rows):
    chosen = chosen_rows(assemble("d", np.eye(30)), as_spans(np.array([*rows])))
    assert chosen.input_rows.tolist() == sorted(rows)
