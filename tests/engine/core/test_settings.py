from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.core.settings import Settings, group, setting, when_set
from engine.methods.settings import EncoderSettings


@dataclass(frozen=True)
class Inner(Settings):
    bins: int = setting(4, "Bins", "", low=3, high=16, why="Two would hide nothing.")


@dataclass(frozen=True)
class Outer(Settings):
    rate: float = setting(0.001, "Rate", "", low=0, high=1, percent=True)
    names: tuple[str, ...] = setting(("a",), "Names", "", choices=("a", "b"))
    angle: float | None = setting(None, "Angle", "")
    inner: Inner = field(default_factory=Inner)


def test_nested_settings_round_trip_through_a_flat_mapping():
    made = Outer.from_values({"bins": 5, "names": ["b", "a"], "unrelated": 1})
    assert made == Outer(names=("b", "a"), inner=Inner(5))
    assert made.values() == {"rate": 0.001, "names": ("b", "a"), "angle": None, "bins": 5}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("bins", 2, "Bins must be at least 3, not 2. Two would hide nothing."),
        ("rate", 2.0, "Rate must be at most 100 %, not 200 %."),
        ("angle", float("nan"), "Angle must be a finite number"),
        ("names", ["c"], "Names must be one of a, b, not “c”."),
        ("bins", "four", "Bins must be a whole number"),
    ],
)
def test_a_bad_value_names_its_setting(name, value, message):
    with pytest.raises(InputError, match=message) as caught:
        Outer.from_values({name: value})
    assert caught.value.field == name


@pytest.mark.parametrize("text", ["0.001", "0.1%", " 0.1 % ", "1e-3"])
def test_rates_are_typed_as_fractions_or_percentages(text):
    assert Outer.declared()["rate"].parse(text) == 0.001


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_survives_its_text(angle):
    declared = Outer.declared()["angle"]
    assert declared.parse(declared.format(angle)) == angle


def test_a_word_and_its_number_are_one_setting():
    declared = EncoderSettings.declared()["erasure"]
    assert [declared.parse(text) for text in ("linear", " strong", "1.5")] == [0, 1, 1.5]
    assert EncoderSettings.from_values({"erasure": "linear"}) == EncoderSettings(erasure=0)
    stored = [EncoderSettings(erasure=one).values()["erasure"] for one in (0, 1, 1.5)]
    assert stored == ["linear", "strong", 1.5]
    assert [declared.format(one) for one in stored] == ["0", "1", "1.5"]
    with pytest.raises(InputError, match="“linear”, or “strong”, or a number"):
        declared.parse("weak")


@dataclass(frozen=True)
class Erasing(Settings):
    erase: tuple[str, ...] = setting((), "Erase", "")
    strength: int = setting(2, "Strength", "", applies=when_set("erase"))


@dataclass(frozen=True)
class Trial(Settings):
    method: str = setting("plain", "Method", "")
    erasing: Erasing = group(
        Erasing, lambda values: Erasing.declared() if values["method"] == "encoded" else ()
    )
    share: float = setting(0.5, "Share", "", applies=when_set("probes", "at"))


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ({"erase": ["age"], "probes": ()}, ["method"]),
        ({"method": "encoded", "erase": []}, ["method", "erase"]),
        ({"method": "encoded", "erase": ["age"]}, ["method", "erase", "strength"]),
        ({"at": 0.0}, ["method", "share"]),
    ],
)
def test_only_settings_that_apply_are_in_effect(values, names):
    assert [*Trial.in_effect(values)] == names
