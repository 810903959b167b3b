"""Curation's guarantees by brute force, and its exports."""

import csv
import itertools
from dataclasses import replace

import numpy as np
import pytest

from engine.app.api import antipode
from engine.capacity import selection
from engine.capacity.curation import Reason, curate
from engine.capacity.curation_export import copy_photos
from engine.capacity.curation_settings import CurationSettings
from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.data.saving import save_dataset

THRESHOLD = 0.6


@pytest.fixture(params=["one block", "many blocks"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(selection, "_MAX_PASSES", 60)
    if request.param == "many blocks":
        monkeypatch.setattr(selection, "_BLOCK", 40)
        monkeypatch.setattr(selection, "_SAMPLE", 64)
        monkeypatch.setattr(selection, "_TELLING_COUNT", 1)


def run(data, real=None, threshold=THRESHOLD, progress=SILENT, **settings):
    chosen = CurationSettings(thresholds=(threshold,), **settings)
    return curate(data, real=real, settings=chosen, progress=progress)


def matching(faces, rows, threshold=THRESHOLD):
    return (faces.cosines(rows) >= threshold) & ~np.eye(len(rows), dtype=bool)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("crowding", [0, 0.6, 1.2])
def test_no_kept_face_matches_another_or_a_real_one_and_none_could_be_added(faces, crowding):
    rows, real = faces.rows(400, crowding=crowding), faces.rows(8, seed=1, crowding=0)
    found = run(faces.dataset(rows), faces.dataset(real))
    matches, kept = matching(faces, rows), found.kept
    assert not matches[np.ix_(kept, kept)].any()
    near_real = faces.cosines(rows, real).max(axis=1) >= THRESHOLD
    assert np.array_equal(np.isin(found.reasons, (Reason.COPY, Reason.REAL_MATCH)), near_real)
    alike = np.flatnonzero(found.reasons == Reason.LOOKALIKE)
    assert matches[alike, found.partners[alike]].all()
    assert np.isin(found.partners[alike], kept).all()
    assert set(found.counts()) <= {*map(Reason, range(3, 6)), Reason.LOOKALIKE}
    open_rows = np.union1d(kept, alike)
    assert len(kept) > len(faces.distinct(rows[open_rows], THRESHOLD))


@pytest.mark.parametrize("seed", range(4))
def test_a_small_set_keeps_the_most_that_is_possible(faces, seed):
    rows = faces.rows(16, 4, seed, crowding=0.3)
    matches = matching(faces, rows)
    count = len(run(faces.dataset(rows)).kept)
    larger = map(list, itertools.combinations(range(16), count + 1))
    assert all(matches[np.ix_(some, some)].any() for some in larger)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("each", [1, 4])
def test_groups_are_balanced_and_the_smallest_is_used_up(faces, each):
    rows, names = faces.people(300 // each, each, noise=0.2)
    sides = np.random.default_rng(0).choice(
        ["a", "b", "c", ""], 300 // each, p=(0.5, 0.3, 0.1, 0.1)
    )
    sides, names = sides.repeat(each), np.array(names)
    data = faces.dataset(rows, identities=[*names], attributes={"side": [*sides]})
    found = run(data, balance="Side")
    kept, matches = found.kept, matching(faces, rows) & (names[:, None] != names)
    sizes = {side: len(set(names[kept][sides[kept] == side])) for side in "abc"}
    assert sizes["a"] == sizes["b"] == sizes["c"] >= 0.6 * len(set(names[sides == "c"]))
    assert not matches[np.ix_(kept, kept)].any()
    assert np.array_equal(found.reasons == Reason.NO_GROUP, sides == "")
    assert "c" in found.exhausted
    if each == 1:
        assert not matches[np.ix_(found.reasons == Reason.SURPLUS, kept)].any()
        assert matches[np.ix_(found.reasons == Reason.LOOKALIKE, kept)].any(axis=1).all()
    wider = run(data, balance="side", smallest_group=50)
    assert np.array_equal(wider.reasons == Reason.SMALL_GROUP, sides == "c")
    assert len(wider.kept) > len(kept)


def test_a_group_without_a_usable_face_is_named(faces):
    rows = faces.rows(30, 64, crowding=0)
    data = faces.dataset(rows, attributes={"side": ["rare"] + ["usual"] * 29})
    real = faces.dataset(np.vstack([rows[:1], faces.rows(40, 64, 1, crowding=0)]))
    with pytest.raises(InputError, match="left in “rare”") as refusal:
        run(data, real, balance="side")
    assert refusal.value.field == "balance"
    with pytest.raises(InputError, match="no attribute “age”"):
        run(data, balance="age")


@pytest.mark.usefixtures("_blocks")
def test_whole_identities_stay_without_repeated_ones_and_strays(faces):
    rows, names = faces.people(30, 6, dimension=64)
    real = faces.rows(300, 64, 1, crowding=0)
    rows[6:12] = rows[:6] + 0.2 * faces.rows(6, 64, 2, crowding=0)  # the first person again
    rows[13] = rows[20] + 0.1  # another identity's face
    rows[24:26] = faces.rows(1, 64, 3, crowding=0) + 0.2 * faces.rows(2, 64, 4, crowding=0)
    real[0] = rows[31] * 2
    found = run(faces.dataset(rows, identities=names), faces.dataset(real))
    reasons = found.reasons.reshape(30, 6)
    assert sorted(map(set, reasons[:2].tolist()), key=min) == [{0}, {Reason.REPEATED_IDENTITY}]
    assert np.flatnonzero(found.reasons == Reason.STRAY).tolist() == [13, 24, 25]
    assert reasons[5, 1] == Reason.COPY
    assert reasons[5].all()
    assert (reasons[2:5] == Reason.KEPT).sum() == 15
    assert (reasons[6:] == Reason.KEPT).mean() > 0.9


@pytest.mark.usefixtures("_blocks")
def test_no_faces_of_two_crowded_identities_match(faces):
    rows, names = faces.people(60, 5, noise=0.4)
    names[:50] = ["many"] * 45 + [None] * 5
    rows[:45] = rows[0] + 0.2 * faces.rows(45, seed=1, crowding=0)
    found = run(faces.dataset(rows, identities=names))
    kept, people = found.kept, found.people
    assert not (matching(faces, rows) & (people[:, None] != people))[np.ix_(kept, kept)].any()
    own = np.bincount(people[found.reasons != Reason.STRAY])
    assert (2 * np.bincount(people[kept])[people[kept]] > own[people[kept]]).all()
    assert {Reason.REPEATED_IDENTITY, Reason.LOOKALIKE} <= set(found.counts())
    single = run(faces.dataset(rows, identities=names), unconditional=True).kept
    assert not matching(faces, rows)[np.ix_(single, single)].any()


def test_no_export_keeps_what_the_search_for_leaks_flags(faces, tmp_path, cli):
    rows, real = faces.rows(200, 64, crowding=0), faces.rows(300, 64, 1, crowding=0)
    rows[:3] = real[:3] + np.array([[0], [0.2], [0.7]]) * rows[:3]
    for name, values in (("made", rows), ("real", real)):
        save_dataset(faces.dataset(values), tmp_path / f"{name}.npz")
    given = (tmp_path / "made.npz", "--real", tmp_path / "real.npz", "--thresholds", 0.99)
    distinct, curated = tmp_path / "distinct.npz", tmp_path / "curated.npz"
    (found,) = cli.json("capacity", *given, "--leakage", "--export-distinct", distinct)["datasets"]
    closest = found["leakage"]["closest"]
    flagged = [int(pair["generated"][4:]) - 1 for pair in closest if pair["unusually_close"]]
    assert flagged[:3] == [0, 1, 2]
    cli.text("curate", *given, "--export", curated)
    for path in (distinct, curated):
        assert np.array_equal(np.load(path)["embeddings"], np.delete(rows, flagged, axis=0))


def test_the_list_has_a_line_for_each_input_row(faces, tmp_path, cli):
    rows = faces.rows(6, 64, crowding=0)
    rows[0], rows[3], rows[4], rows[5] = 0, rows[1], np.nan, rows[2] + 0.01
    names = ["=1+1", 'b,"c"', "é", "d", "e", "f"]
    np.savez(tmp_path / "made.npz", embeddings=rows, filename=names)
    command = ("curate", tmp_path / "made.npz", "--thresholds", "0.2,0.6", "--out")
    summary = cli.json(*command, tmp_path / "list.csv")
    assert (summary["kept"], summary["removed"], summary["threshold"]) == (2, 4, 0.6)
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as stream:
        lines = list(csv.reader(stream))
    assert lines[:3] == [
        ["row", "name", "kept", "reason"],
        ["1", "'=1+1", "0", "failure to acquire"],
        ["2", 'b,"c"', "1", ""],
    ]
    assert lines[4:6] == [["4", "d", "0", "exact repeat"], ["5", "e", "0", "failure to acquire"]]
    assert sorted([lines[3][2:], lines[6][2:]]) == [["0", "look-alike of a kept face"], ["1", ""]]
    assert "exists" in cli.error(*command, tmp_path / "list.csv")
    assert "saved as .csv" in cli.error(*command, tmp_path / "list.txt")

    result = antipode.curate(rows, thresholds=0.6)
    assert result.reasons == [line[3] for line in lines[1:]]
    assert result.kept.tolist() == [line[2] == "1" for line in lines[1:]]
    result.save_list(tmp_path / "plain.csv")
    assert (tmp_path / "plain.csv").read_bytes().startswith(b"row,name,kept,reason")


def test_a_set_of_real_faces_keeps_nothing_and_says_so(faces, tmp_path):
    data = faces.dataset(faces.rows(20))
    result = antipode.curate(data, real=data, thresholds=0.6)
    assert result.summary()["reasons"] == {"near copy of a real face": 20}
    assert "Every face resembles a real one" in str(result)
    with pytest.raises(InputError, match="No face was kept"):
        result.save_embeddings(tmp_path / "none.npz")


def test_copies_keep_each_persons_folder_and_replace_nothing(faces, tmp_path):
    source, out = tmp_path / "photos", tmp_path / "out"
    names = [
        "ann/1.jpg",
        "bob/1.jpg",
        "2.jpg",
        "../2.jpg",
        str(tmp_path / "far" / "2.jpg"),
        "x.jpg",
    ]
    for path in (*(source / name for name in names[:5]), out / "ann" / "1.jpg"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.jpg")}
    rows = np.eye(6, dtype=np.float32)
    data = faces.dataset(rows, names=names, identities=["ann", "bob", *["../c"] * 3, "dan"])
    curation = run(replace(data, photo_folder=source), unconditional=True)
    for _ in range(2):
        copies = copy_photos(curation, out, SILENT)
        assert (copies.copied, copies.renamed, copies.missing, copies.others) == (
            5,
            3,
            ("x.jpg",),
            1,
        )
    assert all(path.read_bytes() == content for path, content in before.items())
    made = {path: path.read_text() for path in tmp_path.rglob("*.jpg") if path not in before}
    places = ["ann/1 (2).jpg", "bob/1.jpg", ".._c/2.jpg", ".._c/2 (2).jpg", ".._c/2 (3).jpg"]
    assert made == {out / to: str(source / name) for to, name in zip(places, names, strict=False)}
    for folder, cause in ((source / "kept", "among the original"), (source / names[3], "not a")):
        with pytest.raises(InputError, match=cause):
            copy_photos(curation, folder, SILENT)
    with pytest.raises(InputError, match="no photos"):
        copy_photos(run(data), out, SILENT)


def test_people_whose_names_windows_would_merge_or_refuse_get_a_folder_each(faces, tmp_path):
    people = ["Ann", "ann", "a:b", "a?b", "aux", "Jr.", "Jr"]
    names = [f"{number}.jpg" for number in range(len(people))]
    (tmp_path / "photos").mkdir()
    for name in names:
        (tmp_path / "photos" / name).touch()
    data = faces.dataset(np.eye(len(people), dtype=np.float32), names=names, identities=people)
    curation = run(replace(data, photo_folder=tmp_path / "photos"), unconditional=True)
    assert copy_photos(curation, tmp_path / "out", SILENT).whole
    folders = sorted(path.parent.name.lower() for path in tmp_path.glob("out/*/*.jpg"))
    assert folders == ["a_b", "a_b (2)", "ann", "ann (2)", "aux_", "jr", "jr_"]


def test_cancel_stops_the_choice(faces):
    progress = Progress(lambda _, stage: stage == "Choosing faces" and progress.cancel())
    with pytest.raises(Cancelled):
        run(faces.dataset(faces.rows(90)), progress=progress)


@pytest.mark.slow
def test_more_generated_faces_are_kept_than_by_fewest_matches_first(faces, real_data):
    rows = np.load(real_data / "generated-4000.npz")["embeddings"]
    kept = run(faces.dataset(rows), threshold=0.456).kept
    assert len(kept) > 79
    assert not matching(faces, rows[kept], 0.456).any()
