"""The decoded score in galleries: on old ones too, and decoding no more than it needs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.gallery.calibration import calibrate
from engine.gallery.gallery import Gallery
from engine.gallery.matching import identify, verify
from engine.gallery.scoring import count_impostors, scorer_for
from engine.gallery.settings import CalibrationSettings, IdentifySettings, VerifySettings
from engine.gallery.thresholds import take_target, type_threshold
from engine.methods.decoding import Decoder
from engine.pairwise.tiles import score_matrix

FIXTURES = Path(__file__).parents[2] / "fixtures"
DECODED = VerifySettings(method="decoded")


@pytest.fixture
def gallery(faces, add):
    gallery = Gallery()
    add(gallery, faces(320, 2), length=2048)
    return gallery


@pytest.fixture
def decoded(monkeypatch):
    """How many templates each call has decoded."""
    counts, decode = [], Decoder.decode

    def counting(self, templates, *arguments, **named):
        counts.append(len(templates[0]))
        return decode(self, templates, *arguments, **named)

    monkeypatch.setattr(Decoder, "decode", counting)
    return counts


@pytest.mark.slow
def test_only_the_claimed_person_and_a_short_list_are_decoded(gallery, faces, decoded):
    probe = faces(1, first=7, seed=1)
    [verdict] = verify(gallery, probe, settings=DECODED).verdicts
    assert (verdict.accepted, sum(decoded)) == (True, 1)
    [ranking] = identify(gallery, probe, settings=IdentifySettings(method="decoded")).rankings
    assert sum(decoded) == 1 + 64
    assert ranking.candidates[0] == ("Person 0007", pytest.approx(verdict.score, abs=1e-5))


@pytest.mark.slow
def test_the_short_list_holds_the_best_of_a_full_search(gallery, faces):
    probes, contents = faces(100, first=270, seed=1), gallery.contents  # half are strangers
    found = identify(gallery, probes, settings=IdentifySettings(method="decoded", top=1)).rankings
    negatives = contents.people.negatives
    scorer = scorer_for(contents.encoder, "decoded", negatives, probes.embeddings, SILENT)
    best = [contents.people.names[place] for place in score_matrix(scorer).argmax(axis=0)]
    same = np.equal([ranking.candidates[0][0] for ranking in found], best)
    assert same[:50].all()
    assert same[50:].mean() >= 0.9


@pytest.mark.slow
def test_a_sample_of_references_meets_each_other_person_once(gallery, faces):
    encoder, rows = gallery.contents.encoder, faces(1300, first=1000).embeddings
    templates = encoder.positives(rows)
    counts = count_impostors(encoder, "decoded", templates, rows, 0.001, SILENT, upper=True)
    assert counts.pairs == 1000 * 999 // 2 + 1000 * 300


@pytest.mark.slow
def test_a_format_1_gallery_gains_the_score_by_calibrating(tmp_path):
    known = json.loads((FIXTURES / "format-1.json").read_text(encoding="utf-8"))
    path = shutil.copy(FIXTURES / "format-1.gallery", tmp_path / "old.gallery")
    gallery, rows = Gallery.open(path, known["passphrase"]), np.array(known["probes"])
    probes = assemble("probes", rows, identities=known["claims"])
    before = verify(gallery, probes, settings=DECODED).verdicts
    assert all(one.accepted is None and -1 <= one.score <= 1 for one in before)

    type_threshold(gallery, "decoded", 0.5)
    assert take_target(gallery, 0.01).decision("decoded").threshold == 0.5

    others = np.random.default_rng(0).standard_normal((200, rows.shape[1]))
    settings = CalibrationSettings(distinct_rows=True)
    decision = calibrate(gallery, assemble("others", others), settings=settings).decision("decoded")
    after = verify(Gallery.open(path, known["passphrase"]), probes, settings=DECODED).verdicts
    assert decision.basis == "calibration"
    assert [one.score for one in after] == [one.score for one in before]
    assert [one.accepted for one in after] == [one.score >= decision.threshold for one in before]
