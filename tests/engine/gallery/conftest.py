"""Small synthetic people and galleries."""

import numpy as np
import pytest

from engine.data.dataset import assemble
from engine.gallery import encryption
from engine.gallery.enrollment import enroll
from engine.gallery.gallery import Gallery
from engine.gallery.settings import EnrollSettings
from engine.methods import negation


@pytest.fixture(autouse=True)
def _cheap_passphrases(monkeypatch):
    monkeypatch.setattr(encryption, "COST", 10)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "open sesame")


@pytest.fixture(autouse=True)
def _repeatable_draws(monkeypatch):
    """Galleries take no seed, and tests of rates would now and then be unlucky."""
    generator, source = np.random.default_rng, np.random.default_rng(0)
    monkeypatch.setattr(
        np.random, "default_rng", lambda *seed: generator(*seed or [source.integers(2**63)])
    )
    monkeypatch.setattr(negation, "_secure_words", source.bit_generator.random_raw)


def _faces(people, photos=1, *, seed=0, first=0, dimension=48, labelled=True, **details):
    numbers = np.arange(first, first + people).repeat(photos)
    centres = [np.random.default_rng([7, one]).standard_normal(dimension) for one in numbers]
    noise = 0.35 * np.random.default_rng([seed, first]).standard_normal((len(numbers), dimension))
    identities = [f"Person {number:04}" for number in numbers] if labelled else None
    return assemble("faces", np.array(centres) + noise, identities=identities, **details)


@pytest.fixture
def faces():
    """`faces(people, photos)`. A person is the same in every call; `seed` gives other photos."""
    return _faces


@pytest.fixture
def add():
    """`add(gallery, data, fit, **settings)` enrolls, with short templates unless told otherwise."""

    def enroll_with(gallery, data, fit=None, **values):
        settings = EnrollSettings.from_values({"length": 512} | values)
        return enroll(gallery, data, fit, settings=settings, insisted=values)

    return enroll_with


@pytest.fixture
def saved(tmp_path, add):
    """A calibrated gallery of 40 people, in a folder of its own."""
    gallery = Gallery()
    add(gallery, _faces(40, 3))
    (tmp_path / "vault").mkdir()
    gallery.save_as(tmp_path / "vault" / "lab #1 é%3F.gallery", "open sesame")
    return gallery


@pytest.fixture
def reopen():
    return lambda gallery, passphrase="open sesame": Gallery.open(gallery.path, passphrase)
