import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.pairwise.packing import PackedTemplates, empty, pack, unpack


@given(st.integers(2, 16), st.integers(1, 200), st.integers(0, 5), st.integers(0, 99))
def test_stored_bytes_follow_the_documented_layout(bins, length, count, seed):
    templates = np.random.default_rng(seed).integers(bins, size=(count, length), dtype=np.uint8)
    packed = pack(templates, bins)
    plane_bytes, planes = 8 * ((length + 63) // 64), int(np.ceil(np.log2(bins)))
    for template, words in zip(templates.tolist(), packed.words, strict=True):
        numbers = [
            sum((value >> plane & 1) << position for position, value in enumerate(template))
            for plane in range(planes)
        ]
        assert words.tobytes() == b"".join(n.to_bytes(plane_bytes, "little") for n in numbers)
    np.testing.assert_array_equal(unpack(packed), templates)


def test_many_rows_survive_packing_and_subsets():
    templates = np.random.default_rng(0).integers(5, size=(700, 2001), dtype=np.uint8)
    packed = pack(templates, 5)
    for rows in (slice(None), slice(3, 600, 7), np.array([9, 0, 9])):
        np.testing.assert_array_equal(unpack(packed.subset(rows)), templates[rows])


def test_empty_templates_are_all_zero():
    np.testing.assert_array_equal(unpack(empty(3, 70, 9)), np.zeros((3, 70)))


@pytest.mark.parametrize(
    "words",
    [np.zeros((2, 3), np.uint64), np.zeros((2, 4), np.uint32), np.zeros((2, 8), np.uint64)[:, ::2]],
)
def test_words_that_a_kernel_would_misread_are_refused(words):
    with pytest.raises(ValueError, match="contiguous rows of 4"):
        PackedTemplates(words, 100, 4)
