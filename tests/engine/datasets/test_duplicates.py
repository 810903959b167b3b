import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from engine.datasets import duplicates
from engine.datasets.duplicates import first_occurrences

VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0])


@given(hnp.arrays(np.float32, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=VALUES))
def test_against_comparing_every_pair(values):
    rows = values.tolist()
    assert first_occurrences(values).tolist() == [rows.index(row) for row in rows]


def test_rows_that_only_share_a_digest_are_told_apart(monkeypatch):
    monkeypatch.setattr(duplicates, "run_all", lambda *_: [np.zeros(5)])
    values = np.array([[1], [2], [3], [2], [1]], np.float32)
    assert first_occurrences(values).tolist() == [0, 1, 2, 1, 0]
