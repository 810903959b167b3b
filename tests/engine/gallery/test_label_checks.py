"""Enrollment stores only what its labels truly say."""

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.dataset import assemble
from engine.data.saving import save_dataset
from engine.gallery import label_checks
from engine.gallery.calibration import calibrate
from engine.gallery.enrollment import enroll
from engine.gallery.gallery import Gallery
from engine.gallery.matching import verify
from engine.gallery.settings import CalibrationSettings, EnrollSettings, VerifySettings


@pytest.fixture
def faces(faces):
    return lambda *arguments, **details: faces(*arguments, dimension=256, **details)


@pytest.fixture
def add(add):
    return lambda *arguments, **values: add(*arguments, length=4096, **values)


def relabelled(data, names):
    names = [names.get(row, name) for row, name in enumerate(data.identities.texts())]
    return assemble(data.title, data.embeddings.copy(), identities=names)


@pytest.mark.parametrize(("people", "photos"), [(4, 6), (60, 2), (60, 5)])
def test_shuffled_labels_stop_everything(faces, add, people, photos):
    data, gallery = faces(people, photos), Gallery()
    names = np.array(data.identities.texts()).reshape(people, photos).T.ravel()
    shuffled = relabelled(data, dict(enumerate(names)))
    with pytest.raises(InputError, match="do not fit its embeddings") as refusal:
        add(gallery, shuffled)
    assert (gallery.contents, refusal.value.field) == (None, "trust_labels")
    assert add(gallery, shuffled, trust_labels=True).enrolled == people
    if people >= 30:
        with pytest.raises(InputError, match="do not fit its embeddings"):
            calibrate(gallery, shuffled, settings=CalibrationSettings())


@pytest.mark.parametrize("misfiled", [1, 40])
def test_a_sample_and_cosines_find_the_rows_that_judging_all_would(
    faces, add, monkeypatch, misfiled
):
    rows = range(4, 15 * misfiled, 15)
    data = relabelled(faces(250, 3), {row: f"Person {row // 3 + 1:04}" for row in rows})
    monkeypatch.setattr(label_checks, "_PEOPLE_SAMPLED", 25)
    assert [one.row for one in add(Gallery(), data).skipped] == [*rows]


@pytest.mark.parametrize("people", [3, 40])
def test_a_misfiled_row_is_left_out_of_the_template(faces, add, people):
    gallery = Gallery()
    done = add(gallery, relabelled(faces(people, 3), {5: "Person 0000"}))
    assert [(one.row, one.reason) for one in done.skipped] == [(5, "does not show its person")]
    assert (done.held_back, done.contents.people.rows[:3].tolist()) == ({}, [3, 2, 3])
    settings = VerifySettings(claim="Person 0000")
    assert verify(gallery, faces(1, first=1, seed=1), settings=settings).verdicts[0].score < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("photos", [1, 4])
@pytest.mark.parametrize("enrolled", [1, 40])
def test_three_people_under_one_name_are_not_enrolled(faces, add, photos, enrolled):
    gallery, album = Gallery(), faces(3, photos, first=100, labelled=False)
    with pytest.raises(InputError, match="“Trio” do not show one person"):
        add(gallery, album, name="Trio")
    add(gallery, faces(enrolled, 3))
    done = add(gallery, album, name="Trio")
    assert (done.enrolled, [*done.held_back], len(done.contents.people)) == (0, ["Trio"], enrolled)
    assert add(gallery, album, name="Trio", trust_labels=True).enrolled == 1


def test_a_blend_does_not_replace_a_good_template(faces, add):
    gallery = Gallery()
    before = add(gallery, faces(12, 3)).contents.people
    done = add(gallery, faces(2, first=50, labelled=False), name="Person 0003", replace=True)
    assert (done.replaced, len(done.contents.people.changed_places(before))) == (0, 0)


@pytest.mark.parametrize("enrolled", [2, 40])
def test_a_face_is_enrolled_under_one_name(faces, add, enrolled):
    gallery, again = Gallery(), faces(1, seed=1, first=1, labelled=False)
    add(gallery, faces(enrolled, 3))
    assert add(gallery, again, name="Alias").held_back == {
        "Alias": "the same face as “Person 0001”"
    }
    assert add(gallery, again, name="Person 0001", replace=True).replaced == 1
    assert add(gallery, again, name="Twin", trust_labels=True).enrolled == 1


def test_one_of_several_names_in_a_batch_keeps_the_face(faces, add):
    data = relabelled(faces(40, 6), {3: "A", 4: "B", 5: "C"})
    done = add(Gallery(), data)
    assert ([*done.held_back], done.enrolled) == (["A", "B", "C"], 40)
    assert done.contents.decision("negative").threshold < 0.79


def test_a_weak_recogniser_keeps_its_people(add):
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 64)).repeat(3, axis=0) + 1.3 * random.normal(size=(600, 64))
    done = add(Gallery(), assemble("weak", rows, identities=[str(row // 3) for row in range(600)]))
    assert done.enrolled >= 198


def test_the_command_lists_what_it_held_back(cli, faces, tmp_path):
    save_dataset(relabelled(faces(12, 4), {3: "Alias", 7: "Person 0002"}), tmp_path / "d.npz")
    command = "enroll", tmp_path / "d.npz", "--gallery", tmp_path / "g"
    found = cli.json(*command)
    assert found["held_back"] == [{"name": "Alias", "reason": "the same face as “Person 0000”"}]
    assert ([one["row"] for one in found["skipped_rows"]], found["total"]) == ([8], 12)
    assert "Not enrolled: “Alias”" in cli.text(*command, "--only-new")
    assert cli.json(*command, "--only-new", "--trust-labels")["total"] == 13


def test_few_real_people_are_held_back(real_dataset, add):
    done = add(Gallery(), real_dataset("lfw.npz"))
    assert len(done.held_back) <= 0.005 * 5749
    assert done.held_back["Sung_Hong_Choi"] == "the same face as “Choi_Sung-hong”"


def test_a_perfect_score_that_strangers_reach_by_chance_holds_nobody_back(faces):
    gallery, settings = Gallery(), EnrollSettings.from_values({"length": 64, "bins": 16})
    enroll(gallery, faces(300), settings=settings)
    assert enroll(gallery, faces(20, first=300), settings=settings).held_back == {}
