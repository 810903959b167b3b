"""Data that is hard on the 8-bit screen, and a way to put small inputs through it."""

import numpy as np
import pytest

from engine.pairwise import extremes, scorers, screening

SHAPES_OF_DATA = {
    "isotropic": lambda noise: noise,
    "sorted clusters": lambda noise: noise[np.arange(len(noise)) // 40] + 0.2 * noise,
    "near-duplicates": lambda noise: noise[np.arange(len(noise)) % 9] + 1e-4 * noise,
    "all the same": lambda noise: np.ones_like(noise),
    "dominant features": lambda noise: noise * np.where(np.arange(noise.shape[1]) < 3, 50, 1),
    "common direction": lambda noise: noise + 20,
    "signs": np.sign,
    "extreme lengths": lambda noise: noise * np.logspace(-30, 30, len(noise))[:, None],
}


@pytest.fixture(params=SHAPES_OF_DATA, scope="session")
def make_rows(request):
    """`make_rows(count, dimension)`, once for each shape of data."""

    def make(count, dimension):
        noise = np.random.default_rng(count).normal(size=(count, dimension))
        return SHAPES_OF_DATA[request.param](noise).astype(np.float32)

    return make


@pytest.fixture(params=["float32", "screened"])
def either_search(request, monkeypatch):
    """Runs a test on both paths of the search, in tiles small enough that there are many."""
    for module in (scorers, screening):
        monkeypatch.setattr(module, "square_tile", lambda *_: (48, 48))
    if request.param == "screened":
        monkeypatch.setattr(extremes, "_MIN_PRODUCTS", 0)
        monkeypatch.setattr(extremes, "_MIN_ROWS", extremes._TRIAL_QUERIES + 1)
        monkeypatch.setattr(extremes, "_MAX_RESCORED", 1.0)
