"""The largest clusters of look-alikes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.app.analyses import CAPACITY
from engine.capacity.settings import CapacitySettings


def found(data):
    result = CAPACITY.job([data], settings=CapacitySettings(thresholds=(0.7,)))
    sheets = [sheet for one in CAPACITY.present(result).sections for sheet in one.faces]
    return CAPACITY.summarise(result)["datasets"][0]["clusters"], sheets


def test_planted_clusters_show_largest_first_with_their_faces(faces):
    person = np.arange(40).repeat([3, 20, 7, *[1] * 37])
    rows = faces.rows(40, 64, crowding=0)[person] + 0.2 * faces.rows(len(person), 64, 1, 0)
    names = [f"{one}/{row}.jpg" for row, one in enumerate(person)]
    data = faces.dataset(rows, names=names)
    assert found(data) == (None, [])
    clusters, sheets = found(replace(data, photo_folder=Path("photos")))
    assert [one["size"] for one in clusters["largest"]] == [20, 7, 3]
    (sheet,) = (one for one in sheets if "clusters" in one.title)
    shown = [[Path(photo.path).parent.name for photo in row.photos] for row in sheet.rows]
    assert shown == [["1"] * 9, ["2"] * 7, ["0"] * 3]
    assert any("farthest" in one.title for one in sheets)

    labels = [
        name[0] + "ab"[row % 2] if person[row] < 2 else f"{row}" for row, name in enumerate(names)
    ]
    labelled = faces.dataset(rows, names=names, identities=labels)
    clusters, _ = found(replace(labelled, photo_folder=Path("photos")))
    assert [one["size"] for one in clusters["largest"]] == [7, 2, 2]
