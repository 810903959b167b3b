"""Data that is hard on the 8-bit screen, and a way to put small inputs through it."""

import numpy as np
import pytest

from engine.pairwise import scorers, screening
from engine.pairwise.subspace import principal_axes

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


@pytest.fixture(params=["float32", "screened", "thin"])
def either_search(request, monkeypatch):
    """Runs a test on each path of the search, in tiles small enough that there are many."""
    monkeypatch.setattr(scorers, "square_tile", lambda *_: (64, 64))
    if request.param != "float32":
        changes = {"_MAX_SIDE": 64, "_MIN_PRODUCTS": 0, "_MIN_ROWS": 130, "_FLOAT_COST": 1e9}
        for name, value in changes.items():
            monkeypatch.setattr(screening, name, value)
    if request.param == "thin":  # far too few axes, so that every row strays
        monkeypatch.setattr(screening, "_PAIRS_PER_ENTRY", 0)
        monkeypatch.setattr(screening, "_cheapest_axes", lambda rows, *_: half_the_axes(rows))


def half_the_axes(unit):
    return np.ascontiguousarray(principal_axes(unit[:])[:, : 1 + unit.dimension // 2])
