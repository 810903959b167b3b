"""Whatever a file holds, it opens or is refused with a message; it never causes a fault."""

import json
import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from engine.core.errors import InputError
from engine.data.source import Source
from engine.readers.inspection import inspect_dataset, present_inspection
from engine.readers.previewing import preview_source

pytestmark = pytest.mark.filterwarnings("error")
many = settings(max_examples=120, suppress_health_check=list(HealthCheck))

WORDS = st.sampled_from(
    [
        "",
        "id",
        "label",
        "name",
        "age",
        "file",
        "x",
        "f0",
        "f1",
        "a",
        "a/1.jpg",
        "b/2.jpg",
        "NA",
        "#",
    ]
)
NUMBERS = st.sampled_from([0, 1, 2, 7, 0.5, -0.25, 1e300, float("nan")])
KEYS = st.one_of(WORDS, st.sampled_from(["0", "1", "columns", "data"]))
ARRAYS = hnp.arrays(
    st.sampled_from(["f4", "i2", "U2", "?"]), hnp.array_shapes(min_dims=0, min_side=0, max_side=3)
)
VALUES = st.recursive(
    st.one_of(st.none(), WORDS, NUMBERS, ARRAYS, st.lists(NUMBERS, min_size=3, max_size=3)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
CELLS = st.one_of(WORDS, NUMBERS.map(str), st.sampled_from(['"[1, 2]"', "[.5 .1]", "0,5", '"']))


def open_both_ways(faces, path):
    features = faces.npz(x=faces.embeddings[:3], filename=["a/1.jpg", "b/2.jpg", "c"])
    for files in ([path], [features, path], [faces.npy("x.npy", faces.embeddings[:3]), path]):
        preview_source(Source(files[0], tuple(files[1:])))
        with suppress(InputError):
            dataset = faces.load(*files)
            assert np.isfinite(dataset.embeddings).all()
            for column in (dataset.identities, dataset.names, *dataset.attributes.values()):
                assert column is None or len(column) == len(dataset)
            present_inspection(inspect_dataset(dataset))


@pytest.mark.slow
@many
@given(VALUES, st.booleans())
def test_any_nesting(faces, value, as_json):
    if as_json:
        open_both_ways(faces, faces.write("a.json", json.dumps(value, default=np.ndarray.tolist)))
    else:
        open_both_ways(faces, faces.write("a.pkl", pickle.dumps(value)))


@pytest.mark.slow
@many
@given(st.dictionaries(WORDS.filter(lambda word: word != "file"), ARRAYS, max_size=3))
def test_any_arrays(faces, arrays):
    open_both_ways(faces, faces.npz("a.npz", **arrays))


@pytest.mark.slow
@many
@given(st.lists(st.lists(CELLS, max_size=4), max_size=5), st.sampled_from(",; \t"))
def test_any_table(faces, rows, delimiter):
    open_both_ways(faces, faces.write("a.csv", "\n".join(map(delimiter.join, rows))))
