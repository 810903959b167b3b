"""What was assumed in reading an input is in every form of its result."""

import html

import numpy as np
import pytest

from engine.app.api import antipode
from tests.engine.verification.oracle import faces

GUESS = "The folder in each row's path was taken as its identity."


@pytest.fixture
def guessed(tmp_path):
    data = faces(40)
    names = [f"{name}/{name}_{row}.jpg" for row, name in enumerate(data.identities.texts())]
    np.savez(tmp_path / "guessed.npz", embeddings=data.embeddings, filename=names)
    return tmp_path / "guessed.npz"


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["inspect", "evaluate --methods cosine", "capacity --thresholds 0.5", "enroll --gallery g"],
)
def test_every_form_of_a_result_states_the_guess_once(cli, guessed, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "open sesame")
    name, *options = command.split()
    assert cli.json(name, guessed, *options)["assumptions"] == [GUESS]
    (tmp_path / "g").unlink(missing_ok=True)
    assert cli.text(name, guessed, *options, "--report", "r.html").count(GUESS) == 1
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count(html.escape(GUESS)) == 1


def test_among_several_datasets_a_guess_names_its_own(guessed):
    result = antipode.capacity(antipode.sample("probes").embeddings[:, :32], thresholds=0.5)
    assert result.summary()["assumptions"] == []
    result = antipode.evaluate(faces(range(100, 140)), fit=guessed, length=64)
    assert result.summary()["assumptions"] == [f"guessed.npz: {GUESS}"]
    assert f"Assumed in reading: guessed.npz: {GUESS}" in str(result)
