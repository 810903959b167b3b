import cmath

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from engine.readers.photos.alignment import SIDE, TEMPLATE, View, aligned_view
from engine.readers.photos.recogniser import drawn_face

BILINEAR = Image.Resampling.BILINEAR


def least_squares_matrix(landmarks):
    """The similarity from the landmarks to the template, as four linear unknowns."""
    equations = [row for x, y in landmarks for row in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, across, down = np.linalg.lstsq(equations, TEMPLATE.ravel())[0]
    return np.array([[a, -b, across], [b, a, down]])


@given(st.floats(0.5, 1.8), st.floats(-3.1, 3.1), st.integers(0, 1000))
def test_the_crop_is_opencvs_warp_by_the_least_squares_similarity(scale, angle, seed):
    photo = Image.fromarray(drawn_face(1)).resize((400, 400), BILINEAR)
    exact = View(cmath.rect(scale, angle), 200 + 200j, SIDE).in_photo(TEMPLATE - 56)
    landmarks = exact + np.random.default_rng(seed).normal(0, scale, (5, 2))
    expected = cv2.warpAffine(np.asarray(photo), least_squares_matrix(landmarks), (SIDE, SIDE))
    assert np.abs(aligned_view(landmarks).cut(photo, BILINEAR).astype(int) - expected).max() <= 2


def test_a_large_face_is_averaged_and_stays_in_place():
    face = drawn_face(2)
    large = face.repeat(6, axis=0).repeat(6, axis=1) * 0.5 + 60
    large[::2] += 50  # fine stripes, which point samples would take for a change of brightness
    large[1::2] -= 50
    photo = Image.fromarray(large.astype(np.uint8))
    crop = aligned_view(6 * TEMPLATE + 2.5).cut(photo, BILINEAR)
    assert np.abs(crop - (face * 0.5 + 60)).mean() < 1.5


def test_a_view_beside_the_photo_is_black():
    assert not View(5, -900 - 900j, SIDE).cut(Image.new("RGB", (50, 50), "white"), BILINEAR).any()
