"""The gallery file: what it holds, and what it notices."""

import hashlib
import io
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from engine.core.errors import InputError
from engine.core.files import is_gallery
from engine.data.dataset import assemble
from engine.gallery.database import NameTaken
from engine.gallery.enrollment import remove
from engine.gallery.gallery import Gallery
from engine.gallery.matching import verify
from engine.gallery.settings import VerifySettings
from engine.pairwise.packing import unpack

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def values(path, table):
    return [value for (value,) in sql(path, f"SELECT value FROM {table} ORDER BY slot")]


def templates(gallery):
    people = gallery.contents.people
    return dict(zip(people.names, map(bytes, people.negatives.words), strict=True))


def test_a_gallery_comes_back_as_it_was_saved(saved, reopen):
    again = reopen(saved)
    assert templates(again) == templates(saved)
    assert again.contents.decisions == saved.contents.decisions
    assert again.contents.people.rows.tolist() == [3] * 40
    assert list(saved.path.parent.iterdir()) == [saved.path]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "enlarge"),
    [
        ("format-1", "rotations"),
        ("format-1-network", "network"),
        ("format-1-intakes", "none"),
        ("format-1-crowd", "rotations"),
    ],
)
def test_the_format_1_fixtures_open_and_score_as_they_did(name, enlarge):
    known = json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))
    gallery = Gallery.open(FIXTURES / f"{name}.gallery", known["passphrase"])
    assert gallery.contents.encoder.enlarge == enlarge
    assert sorted(gallery.contents.people.names) == known["identities"]
    probes = assemble("probes", np.array(known["probes"]), identities=known["claims"])
    for method, expected in known["methods"].items():
        result = verify(gallery, probes, settings=VerifySettings(method=method))
        assert result.decision.threshold == expected["threshold"]
        assert [verdict.score for verdict in result.verdicts] == pytest.approx(
            expected["scores"], rel=0, abs=0.01 if method == "decoded" else 0
        )


def test_the_documented_format_holds_negatives_and_no_face(saved, faces, add):
    """Reads the file from docs/gallery-format.md alone."""
    newcomer = faces(1, first=500)
    add(saved, newcomer)

    def unseal(key, sealed, label):
        return AESGCM(key).decrypt(sealed[:12], sealed[12:], label.encode())

    [lock], [encoder], [state] = (values(saved.path, one) for one in ("lock", "encoder", "state"))
    wrapping = hashlib.scrypt(b"open sesame", salt=lock[1:17], n=2 ** lock[0], r=8, p=1, dklen=32)
    key, records = unseal(wrapping, lock[17:-8], "key"), values(saved.path, "people")
    state = json.loads(unseal(key, state, "state"))
    nonces = b"".join(value[:12] for value in (encoder, *records))
    assert (state["people"], state["digest"]) == (41, hashlib.sha256(nonces).hexdigest())

    record = unseal(key, records[40], "record 40")
    assert record[128 + 12 :].rstrip(b"\0") == b"Person 0500"
    low, high = np.unpackbits(np.frombuffer(record[:128], np.uint8), bitorder="little").reshape(
        2, -1
    )
    assert (low + 2 * high != unpack(saved.contents.encoder.positives(newcomer.embeddings))).all()
    # Fitted on these few people, the encoder is random rotations and edges from theory.
    arrays = np.load(io.BytesIO(unseal(key, encoder, "encoder")), allow_pickle=False)
    assert {name for name in arrays if len(np.unique(arrays[name])) > 3} == {"directions"}
    assert "Person" not in json.dumps(state)
    assert b"Person" not in saved.path.read_bytes()


def test_adding_one_person_writes_one_record(saved, faces, add):
    before = values(saved.path, "people"), values(saved.path, "encoder")
    add(saved, faces(1, first=99))
    assert (values(saved.path, "people")[:-1], values(saved.path, "encoder")) == before


@pytest.mark.slow
@pytest.mark.parametrize("length", [64, 4096, 16_000])
def test_nothing_of_an_old_record_stays_in_the_file(tmp_path, faces, add, reopen, length):
    gallery, random, seen = Gallery(), np.random.default_rng(length), set()
    add(gallery, faces(25), length=length)
    gallery.save_as(tmp_path / "g", "open sesame")
    for step in range(9):
        seen.update(
            one for table in ("people", "state", "lock") for one in values(gallery.path, table)
        )
        names = gallery.contents.people.names
        if step == 5:
            gallery.rekey("open sesame")
        elif step % 2:
            remove(gallery, random.choice(names, 2 * len(names) // 3, replace=False).tolist())
        else:
            add(gallery, faces(40, first=10 * step, seed=1), replace=True)
        assert templates(reopen(gallery)) == templates(gallery)
    live = {one for table in ("people", "state", "lock") for one in values(gallery.path, table)}
    content = gallery.path.read_bytes()
    pieces = {content[start : start + 16] for start in range(len(content))} - {bytes(16)}
    assert len(seen - live) > 100
    for old in seen - live:
        assert pieces.isdisjoint(old[start : start + 16] for start in range(0, len(old) - 16, 16))


TAMPERINGS = {
    "changed": "UPDATE people SET value = randomblob(length(value)) WHERE slot = 3",
    "blanked": "UPDATE people SET value = zeroblob(length(value)) WHERE slot = 39",
    "not a blob": "UPDATE people SET value = 7 WHERE slot = 3",
    "copied": "UPDATE people SET value = (SELECT value FROM people WHERE slot = 4) WHERE slot = 3",
    "swapped": "UPDATE people SET value = old.value FROM people AS old "
    "WHERE old.slot = 7 - people.slot AND people.slot IN (3, 4)",
    "missing": "DELETE FROM people WHERE slot = 3",
    "last missing": "DELETE FROM people WHERE slot = 39",
    "added": "INSERT INTO people SELECT 40, value FROM people WHERE slot = 3",
    "no state": "DELETE FROM state",
    "state for encoder": "UPDATE encoder SET value = (SELECT value FROM state)",
    "short state": "UPDATE state SET value = x'00'",
    "lock": "UPDATE lock SET value = randomblob(length(value))",
    "trigger": "CREATE TRIGGER t AFTER INSERT ON people BEGIN DELETE FROM people; END",
    "view": "CREATE VIEW v AS WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x + 1 FROM n) SELECT 1",
}


@pytest.mark.parametrize("statement", TAMPERINGS.values(), ids=TAMPERINGS)
def test_tampering_is_detected_on_opening_and_while_open(saved, reopen, faces, add, statement):
    sql(saved.path, statement)
    os.utime(saved.path, (1, 1))  # a clock's tick can outlast this whole test
    with pytest.raises(InputError, match="is damaged"):
        reopen(saved)
    with pytest.raises(InputError, match=r"is damaged|replaced it"):
        add(saved, faces(1, first=99))


@pytest.mark.parametrize(("table", "slot"), [("people", 3), ("people", 39), ("state", 0)])
def test_an_old_value_cannot_be_put_back(saved, reopen, faces, add, table, slot):
    old = values(saved.path, table)[slot]
    add(saved, faces(1, first=3, seed=1), replace=True)
    remove(saved, ["Person 0039"])
    sql(saved.path, f"UPDATE {table} SET value = ? WHERE slot = ?", old, slot)
    with pytest.raises(InputError, match="is damaged"):
        reopen(saved)


def test_a_flipped_bit_or_a_cut_never_gives_other_contents(saved, reopen):
    whole, random, refused = saved.path.read_bytes(), np.random.default_rng(0), 0
    places = [*range(16, 108), *range(3700, 4096, 4), *random.integers(len(whole), size=100)]
    variants = [whole[:at] + bytes([whole[at] ^ 0x84]) + whole[at + 1 :] for at in places]
    for content in [*variants, whole[:0], whole[:50], whole[:5000], whole[:-4096]]:
        saved.path.write_bytes(content)
        try:
            assert templates(reopen(saved)) == templates(saved)
        except InputError:
            refused += 1
    assert refused > 100


def test_a_file_cannot_ask_for_a_ruinous_key_derivation(saved, reopen):
    body = bytes([21]) + values(saved.path, "lock")[0][1:-8]
    sql(saved.path, "UPDATE lock SET value = ?", body + hashlib.sha256(body).digest()[:8])
    with pytest.raises(InputError, match="is damaged"):
        reopen(saved)


def test_an_encoder_whose_arrays_do_not_fit_is_refused(saved, tmp_path, reopen):
    encoder = saved.contents.encoder
    binning = replace(encoder.binning, mean=encoder.binning.mean[:7])
    crafted = Gallery()
    crafted.create(replace(saved.contents, encoder=replace(encoder, binning=binning)))
    crafted.save_as(tmp_path / "crafted", "open sesame")
    with pytest.raises(InputError, match="encoder is unreadable"):
        reopen(crafted)


def test_each_reason_not_to_open_has_its_own_message(saved, reopen, tmp_path):
    with pytest.raises(InputError, match="not the passphrase"):
        reopen(saved, "open barley")
    (tmp_path / "text").write_text("some notes " * 100)
    sql(tmp_path / "other words", "CREATE TABLE lock (slot, value)")
    for name, message in {
        "text": "not an Antipode",
        "other words": "not an Antipode",
        "no": "no gallery",
    }.items():
        with pytest.raises(InputError, match=message):
            Gallery.open(tmp_path / name, "open sesame")
        assert not is_gallery(tmp_path / name)
    assert not (tmp_path / "no").exists()
    sql(saved.path, "PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"format 2.*newer version"):
        reopen(saved)


def test_rekey_changes_every_value_and_takes_accents_either_way(saved, reopen):
    tables = ("lock", "encoder", "state", "people")
    before = {value for table in tables for value in values(saved.path, table)}
    old_lock, people = values(saved.path, "lock")[0], templates(saved)
    saved.rekey("caf\u00e9 au lait")
    assert before.isdisjoint(value for table in tables for value in values(saved.path, table))
    assert templates(reopen(saved, "cafe\u0301 au lait")) == people
    sql(saved.path, "UPDATE lock SET value = ?", old_lock)
    with pytest.raises(InputError, match="is damaged"):
        reopen(saved)


@pytest.mark.parametrize("links", [True, False])
def test_saving_never_replaces_a_file(saved, tmp_path, monkeypatch, reopen, links):
    def no_links(*_):
        raise PermissionError

    if not links:
        monkeypatch.setattr(os, "link", no_links)
    saved.save_as(tmp_path / "copy", "other words")
    assert is_gallery(tmp_path / "copy")
    with pytest.raises(NameTaken):
        saved.save_as(tmp_path / "copy", "third choice")
    with pytest.raises(InputError, match="fewer than 8"):
        saved.save_as(tmp_path / "bare", "")
    assert len(reopen(saved, "other words").contents.people) == 40


def test_a_gallery_whose_file_was_deleted_can_be_saved_again(saved, reopen):
    saved.path.unlink()
    with pytest.raises(InputError, match="no gallery"):
        saved.current()
    saved.save_as(saved.path, "open sesame")
    assert len(reopen(saved).contents.people) == 40


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")
def test_a_read_only_gallery_verifies_and_refuses_changes(saved, reopen, faces):
    probe, user = faces(1, seed=1), os.geteuid()
    verify(saved, probe, settings=VerifySettings())  # loads all code while it may be read
    with tempfile.TemporaryDirectory() as folder:
        saved.save_as(Path(folder, "g"), "open sesame")
        saved.path.chmod(0o444)
        Path(folder).chmod(0o555)
        os.seteuid(user or 65534)  # root ignores permissions
        try:
            gallery = reopen(saved)
            assert verify(gallery, probe, settings=VerifySettings()).verdicts[0].accepted
            with pytest.raises(InputError, match="read-only"):
                remove(gallery, ["Person 0000"])
        finally:
            os.seteuid(user)
