import io
import os
import pickle
import tracemalloc
from collections import OrderedDict, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.readers.formats.fields import reading
from engine.readers.formats.pytorch import TensorReader


def unpickle(data):
    with reading("a.pkl", "a pickle"):
        return TensorReader(io.BufferedReader(io.BytesIO(data)), "a.pkl", SILENT).load()


class Reduces:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


DTYPES = st.one_of(
    hnp.floating_dtypes(),
    hnp.integer_dtypes(),
    hnp.boolean_dtypes(),
    hnp.unicode_string_dtypes(),
    hnp.byte_string_dtypes(),
    st.sampled_from([np.dtype("M8[D]"), np.dtype([("a", ">i2"), ("b", "f4", (3,))])]),
)


@given(
    hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, min_side=0)), st.integers(0, 5), st.booleans()
)
def test_arrays_come_back_as_pickle_gives_them(values, protocol, transposed):
    values = values.T if transposed else values
    found = unpickle(pickle.dumps({"a": values}, protocol))["a"]
    assert found.shape == values.shape
    assert found.astype(values.dtype).tobytes() == values.tobytes()


@pytest.mark.parametrize("protocol", range(6))
def test_containers_and_scalars(protocol):
    objects = np.asfortranarray(np.array([["a", None], [1, 2.5]], object))
    value = OrderedDict(a=defaultdict(list, b=[(np.float32(0.5), np.str_("é"), {np.int64(3)})]))
    found = unpickle(pickle.dumps([value, objects, b""], protocol))
    assert found[0] == {"a": {"b": [[0.5, "é", [3]]]}}
    assert found[1].tolist() == objects.tolist()


def test_numpy_1_spelling(faces):
    data = pickle.dumps(faces.embeddings, 2).replace(b"numpy._core", b"numpy.core")
    faces.check(faces.load(faces.write("a.pkl", data)))


def test_no_container_lets_a_pickle_call_a_function(faces):
    marker = faces.folder / "ran"
    call = Reduces(os.mkdir, (str(marker),))
    objects = np.array([call] * 12, object)
    features = faces.npy("x.npy", faces.embeddings)
    for files in (
        [faces.write("a.pkl", pickle.dumps({"feats": faces.embeddings, "ids": call}))],
        [faces.npy("a.npy", objects)],
        [faces.npz(x=faces.embeddings, y=objects)],
        [features, faces.npy("labels.npy", objects)],
    ):
        assert "numpy.savez" in faces.refusal(*files)
    assert not marker.exists()


@pytest.mark.parametrize(
    "name",
    [
        "torch\nload",
        "pandas.core.frame\nDataFrame",
        "numpy\nload",
        "numpy\nndarray.tofile",
        "builtins\ngetattr",
        "copyreg\n_reconstructor",
    ],
)
def test_other_names_are_refused(name):
    with pytest.raises(InputError, match=r"numpy\.savez"):
        unpickle(f"c{name}\n.".encode())


def test_bytes_never_become_object_pointers():
    rebuild, arguments, _ = np.zeros(1).__reduce__()
    disguised = Reduces(np.dtype, ("O8", False, True), (3, "|", None, None, None, -1, -1, 0))
    for forged in (
        Reduces(rebuild, arguments, (1, (1,), disguised, False, b"A" * 8)),
        Reduces(rebuild, arguments, (1, (1000,), np.dtype(object), False, [1])),
        Reduces(np.ndarray, ((1,), np.dtype(object), b"A" * 8)),
        Reduces(np.float32(1).__reduce__()[0], (disguised, b"A" * 8)),
    ):
        with pytest.raises(InputError, match="damaged"):
            unpickle(pickle.dumps(forged, 2))


def test_endless_nesting_is_refused(faces):
    loop = []
    loop.append(loop)
    assert "a.pkl" in faces.refusal(faces.write("a.pkl", pickle.dumps(loop)))
    bomb = {"leaf": 1}
    for _ in range(40):
        bomb = {"a": bomb, "b": bomb}
    assert "repeats its own" in faces.refusal(faces.write("a.pkl", pickle.dumps(bomb)))


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "damaged",
    [
        pickle.NONE + pickle.LONG_BINPUT + (1 << 24).to_bytes(4, "little"),
        pickle.NONE + pickle.PUT + b"16777216\n",
        *(
            opcode + (1 << 28).to_bytes(8, "little")
            for opcode in (pickle.BYTEARRAY8, pickle.BINBYTES8, pickle.BINUNICODE8, pickle.FRAME)
        ),
    ],
)
def test_a_false_index_or_length_claims_no_memory(damaged):
    def refuse():
        with pytest.raises(InputError, match="damaged"):
            unpickle(b"\x80\x05" + damaged)

    assert peak_memory(refuse) < 20e6


def test_one_row_cannot_stand_for_gigabytes():
    with pytest.raises(InputError, match="repeats its own"):
        unpickle(pickle.dumps([[0.5] * 10_000] * 50_000))


def test_a_deeply_nested_key_is_refused():
    key = pickle.NONE + pickle.TUPLE1 * 200_000
    with pytest.raises(InputError, match="damaged"):
        unpickle(pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM + pickle.STOP)


@given(st.lists(st.floats(allow_nan=False) | st.integers(), max_size=6), st.integers(0, 5))
def test_long_lists_of_numbers_come_back_exactly(numbers, protocol):
    values = [*numbers, *[0.1 * count for count in range(1500)], "G" * 9, *numbers]
    assert unpickle(pickle.dumps(values, protocol)) == values


@pytest.mark.parametrize("protocol", [4, 5])
def test_a_large_array_is_held_once(faces, protocol):
    values = np.random.default_rng(0).random((30_000, 512), np.float32)
    path = faces.write("a.pkl", pickle.dumps({"feats": values}, protocol))
    faces.load(path)  # the first dataset also loads libraries
    loaded = []
    assert peak_memory(lambda: loaded.append(faces.load(path))) < 1.5 * values.nbytes
    np.testing.assert_array_equal(loaded[0].embeddings, values)
