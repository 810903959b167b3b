"""Verifying, searching and exporting."""

import csv

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.dataset import assemble
from engine.gallery.enrollment import remove
from engine.gallery.export import export_templates
from engine.gallery.gallery import Gallery
from engine.gallery.matching import identify, verify
from engine.gallery.reports.search import present_search
from engine.gallery.reports.verification import present_verification
from engine.gallery.settings import IdentifySettings, VerifySettings
from engine.pairwise.packing import unpack


@pytest.mark.parametrize("method", ["negative", "soft"])
def test_a_probe_scores_alike_alone_in_a_batch_and_in_a_search(saved, faces, method):
    probes = faces(12, seed=1)
    batch = verify(saved, probes, settings=VerifySettings(method=method)).verdicts
    search = identify(saved, probes, settings=IdentifySettings(top=99, method=method))
    for row, (verdict, ranking) in enumerate(zip(batch, search.rankings, strict=True)):
        alone = verify(saved, probes, settings=VerifySettings((str(row + 1),), method=method))
        assert alone.verdicts == (verdict,)
        assert ranking.candidates[0] == (verdict.claim, verdict.score)
        assert len(ranking.candidates) == 40


def test_a_search_agrees_with_counting_collisions(saved, faces):
    probes, people = faces(6, first=37, seed=1), saved.contents.people
    positives = unpack(saved.contents.encoder.positives(probes.embeddings))
    expected = (positives[:, None] != unpack(people.negatives)).mean(axis=2)
    found = identify(saved, probes, settings=IdentifySettings(top=4))
    for ranking, row in zip(found.rankings, expected, strict=True):
        best = np.argsort(-row, kind="stable")[:4]
        assert ranking.candidates == tuple((people.names[one], row[one]) for one in best)
    assert present_search(found, {}).headlines[1].detail.startswith("3 of the 3 probes")


def test_a_score_on_the_threshold_is_accepted(saved, faces):
    def verdict(threshold):
        return verify(saved, faces(1), settings=VerifySettings(threshold=threshold)).verdicts[0]

    score = verdict(None).score
    assert verdict(score).accepted
    assert not verdict(score + 1e-9).accepted
    lax = verify(saved, faces(1), settings=VerifySettings(threshold=0.5))
    assert "impostors" in present_verification(lax, {}).notes[0].text


@pytest.mark.parametrize("method", ["negative", "soft"])
def test_failed_rows_are_never_accepted(saved, method):
    failed = assemble("bad", np.array([[0.0] * 48, [np.nan] * 48]), identities=["Person 0001"] * 2)
    result = verify(saved, failed, settings=VerifySettings(method=method, threshold=0))
    assert [(one.score, one.accepted) for one in result.verdicts] == [(None, False)] * 2
    assert present_verification(result, {}).headlines[1].value == "2"
    search = identify(saved, failed, settings=IdentifySettings(method=method))
    assert [ranking.candidates for ranking in search.rankings] == [(), ()]
    assert present_search(search, {}).headlines[0].detail == "2 failed to acquire"


def test_an_emptied_gallery(saved, faces, tmp_path):
    remove(saved, saved.contents.people.names)
    assert verify(saved, faces(1), settings=VerifySettings()).verdicts[0].accepted is False
    with pytest.raises(InputError, match="Nobody is enrolled"):
        identify(saved, faces(1), settings=IdentifySettings())
    export_templates(saved, tmp_path / "none.npz")
    assert np.load(tmp_path / "none.npz")["negatives"].shape == (0, 512)


def test_exports_hold_names_and_negatives_alone(faces, add, tmp_path):
    gallery = Gallery()
    add(gallery, faces(2, labelled=False, names=["=1+1", "Zoë, Jr."]))
    negatives = unpack(gallery.contents.people.negatives)
    export_templates(gallery, tmp_path / "out.npz")
    export_templates(gallery, tmp_path / "out.csv")
    with np.load(tmp_path / "out.npz") as archive:
        assert list(archive) == ["identity", "negatives"]
        assert archive["identity"].tolist() == ["=1+1", "Zoë, Jr."]
        assert np.array_equal(archive["negatives"], negatives)
    _, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in rows] == ["'=1+1", "Zoë, Jr."]
    assert np.array_equal(np.array([row[1:] for row in rows], int), negatives)
    gallery.save_as(tmp_path / "g.npz", "open sesame")
    with pytest.raises(InputError, match="is a gallery"):
        export_templates(gallery, tmp_path / "g.npz")
