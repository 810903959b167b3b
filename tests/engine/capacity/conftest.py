"""Small synthetic sets, and float64 brute force to check against."""

import numpy as np
import pytest

from engine.data.dataset import assemble


class Faces:
    @staticmethod
    def rows(count, dimension=16, seed=0, crowding=1.0):
        random = np.random.default_rng(seed)
        return (random.standard_normal((count, dimension)) + crowding).astype(np.float32)

    @staticmethod
    def people(count, each, dimension=16, seed=0, noise=0.3):
        """Rows, and the identity of each."""
        random = np.random.default_rng(seed)
        centres = random.standard_normal((count, dimension)).repeat(each, axis=0)
        rows = centres + noise * random.standard_normal(centres.shape)
        return rows.astype(np.float32), [f"p{row // each:03}" for row in range(len(rows))]

    @staticmethod
    def dataset(rows, title="set", **labels):
        return assemble(title, rows.copy(), **labels)

    @staticmethod
    def cosines(rows, others=None):
        first, second = (np.float64(one) for one in (rows, rows if others is None else others))
        lengths = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
        return first @ second.T / lengths

    def inter_angle(self, rows, quantile=0.05):
        return np.arccos(np.quantile(self.cosines(rows).min(axis=1), quantile)) / 2

    def distinct(self, rows, threshold):
        cosines, kept = self.cosines(rows), []
        for row in range(len(rows)):
            if (cosines[row, kept] < threshold).all():
                kept.append(row)
        return kept


@pytest.fixture(scope="session")
def faces():
    return Faces()
