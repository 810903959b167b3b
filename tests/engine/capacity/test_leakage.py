"""Closeness to real faces, judged by their own neighbours, against brute force."""

from dataclasses import replace

import numpy as np
import pytest

from engine.app.analyses import CAPACITY
from engine.capacity.leakage import RealSearch
from engine.capacity.settings import CapacitySettings
from engine.core.progress import SILENT


def run(*data, real):
    settings = CapacitySettings(thresholds=(0.4,), leakage=True)
    return CAPACITY.job(data, real=real, settings=settings)


def warnings(result):
    return " ".join(note.text for note in CAPACITY.present(result).notes if note.warning)


def with_children(faces, count, seed):
    """Faces of which a fifth crowd around one, as children's do."""
    rows = faces.rows(count, 48, seed, crowding=0)
    rows[::5] += 1.6
    return rows


def test_ratios_equal_brute_force(faces):
    rows, names = faces.people(60, 2, noise=0.6)
    made = faces.rows(50, seed=3, crowding=0)
    search = RealSearch(faces.dataset(rows, identities=names), CapacitySettings())
    same = np.equal.outer(names, names)
    within = np.where(same, -1, faces.cosines(rows))

    def ratio(cosines, absent):
        fifth = np.sort(within[cosines.argmax(), ~absent])[-5]
        return np.sqrt((1 - cosines.max()) / (1 - fifth))

    expected = [ratio(own, np.zeros(120, bool)) for own in faces.cosines(made, rows)]
    assert search.search(faces.dataset(made).unit, SILENT).ratios == pytest.approx(expected, 1e-4)
    expected = [ratio(own, absent) for own, absent in zip(within, same, strict=True)]
    assert search.measure_chance(SILENT).others.ratios == pytest.approx(expected, 1e-4)


def test_photos_in_one_of_many_real_folders_are_no_strangers(faces):
    rows, names = faces.people(60, 3, noise=0.6)
    labelled = faces.dataset(rows, identities=names)
    known, guessed = (
        RealSearch(real, CapacitySettings()).measure_chance(SILENT).others.cosines
        for real in (labelled, replace(labelled, identities_from_folders=True))
    )
    assert guessed == pytest.approx(known)


@pytest.mark.parametrize("labelled", [True, False])
def test_leakage_stands_out_from_chance_though_people_recur(faces, labelled):
    real_rows, names = faces.people(100, 9, dimension=64, noise=0.1)
    real = faces.dataset(real_rows, identities=names if labelled else None)
    clean = faces.rows(400, 64, seed=5, crowding=0)
    leaky = np.vstack([clean[:380], real_rows[:180:9] + 0.1 * clean[380:]])
    strangers = np.where(np.equal.outer(names, names), -1, faces.cosines(real_rows)).max(axis=1)
    result = run(faces.dataset(clean, "clean"), faces.dataset(leaky, "leaky"), real=real)
    found = CAPACITY.summarise(result)["datasets"][1]["leakage"]
    assert found["matched"] == pytest.approx(np.mean(faces.cosines(leaky, real_rows).max(1) >= 0.4))
    assert found["matched_by_chance"] == pytest.approx(np.mean(strangers >= 0.4))
    planted = {f"row {row}" for row in range(381, 401)}
    assert {pair["generated"] for pair in found["closest"][:20]} == planted
    assert "leaky may leak faces of set (see Leakage): 20 near copies" in warnings(result)
    assert "clean may leak" not in warnings(result)


def test_faces_that_all_look_alike_are_no_leak_and_hide_none(faces):
    real_rows, made = with_children(faces, 300, 0), with_children(faces, 300, 1)
    real = faces.dataset(real_rows)
    assert "may leak" not in warnings(run(faces.dataset(made), real=real))
    assert "may leak" not in warnings(run(faces.dataset(made[::5]), real=real))
    made[1:100:5] = real_rows[1:100:5] + 0.75 * made[1:100:5]
    nearest = faces.cosines(made, real_rows).max(axis=1)
    assert nearest[1:100:5].mean() < nearest[::5].mean()
    result = run(faces.dataset(made), real=real)
    found = CAPACITY.summarise(result)["datasets"][0]["leakage"]
    assert found["excess"]
    assert "unusually close, where chance gives" in warnings(result)
    assert sum(int(pair["generated"][4:]) % 5 == 2 for pair in found["closest"][:20]) >= 18


@pytest.mark.parametrize(("count", "warned"), [(1, False), (3, True)])
def test_a_few_noisy_copies_are_named_though_they_are_no_excess(faces, count, warned):
    real_rows, made = (faces.rows(300, 256, seed, crowding=0) for seed in (0, 1))
    made[:count] = real_rows[:count] + 0.68 * made[:count]
    notes = CAPACITY.present(
        result := run(faces.dataset(made), real=faces.dataset(real_rows))
    ).notes
    found = CAPACITY.summarise(result)["datasets"][0]["leakage"]
    assert (found["excess"], found["near_copies"]) == (False, 0)
    assert ("as close as a second photo" in warnings(result)) == warned
    assert "Leakage" in repr(notes)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_copy_is_found_in_a_tiny_real_set(faces, count):
    real_rows = faces.rows(count)
    result = run(faces.dataset(faces.rows(30)), real=faces.dataset(real_rows))
    assert CAPACITY.summarise(result)["datasets"][0]["leakage"]["near_copies"] >= count


def test_every_flagged_pair_shows_its_faces(faces, tmp_path):
    rows, names = faces.rows(90), [f"{row}.jpg" for row in range(90)]
    made, real = (
        replace(faces.dataset(part, names=names), photo_folder=tmp_path / folder)
        for folder, part in (
            ("made", rows),
            ("real", np.vstack([faces.rows(50, seed=1), rows[:40]])),
        )
    )
    sections = CAPACITY.present(run(made, real=real)).sections
    (sheet,) = next(one for one in sections if one.title == "Leakage").faces
    assert {tuple(photo.path for photo in row.photos) for row in sheet.rows} >= {
        (str(tmp_path / "made" / f"{row}.jpg"), str(tmp_path / "real" / f"{row + 50}.jpg"))
        for row in range(40)
    }
