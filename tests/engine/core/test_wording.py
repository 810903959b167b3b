import pytest

from engine.core.wording import listed, magnitude, percent, round_percent


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (None, "not enough data"),
        (0, "0 %"),
        (1, "100 %"),
        (0.0029973, "0.300 %"),
        (1.2e-7, "0.0000120 %"),
        (0.00099997, "0.100 %"),
        (0.973, "97.3 %"),
        (0.9908, "99.08 %"),
        (0.999997, "99.99970 %"),
    ],
)
def test_percent(fraction, text):
    assert percent(fraction) == text


def test_round_percent():
    assert [round_percent(rate) for rate in (0.1, 1e-6)] == ["10 %", "0.0001 %"]


@pytest.mark.parametrize(
    ("log10", "text"),
    [(0, "1"), (2.7497, "562"), (10.1611, "1.4 × 10¹⁰"), (895.9999, "1.0 × 10⁸⁹⁶")],
)
def test_magnitude(log10, text):
    assert magnitude(log10) == text


def test_listed():
    texts = [listed("abcd"[:count], most=2) for count in range(5)]
    assert texts == ["", "a", "a and b", "a, b and 1 more", "a, b and 2 more"]
