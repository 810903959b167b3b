"""The built-in sample: synthetic embeddings drawn from a seed. They show no real person."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.errors import InputError
from engine.data.dataset import Dataset, Extractor, assemble
from engine.data.source import Source

POPULATION = "population"  # 700 people with 4 photos each
PROBES = "probes"  # a further photo of 150 of them, and of 50 strangers
WIDE_GENERATOR = "wide generator"
NARROW_GENERATOR = "narrow generator"
SAMPLES = (POPULATION, PROBES, WIDE_GENERATOR, NARROW_GENERATOR)

_EXTRACTOR = Extractor("the synthetic sample", "synthetic", "synthetic")
_SEED = 2020
_DIMENSION = 128
_POPULATION_SIZE = 700
_GENDERS = ("female", "male")
_REGIONS = ("east", "north", "south")
# Real embeddings spend their variance unevenly over directions, which widens impostor scores.
_SPECTRUM = 1 / np.sqrt(1 + np.arange(_DIMENSION) / 12)
_SPECTRUM /= np.linalg.norm(_SPECTRUM)


@dataclass(frozen=True)
class _People:
    faces: Doubles
    gender: Integers
    region: Integers
    age: Integers


@cache
def sample_dataset(name: str) -> Dataset:
    """One of `SAMPLES`, the same in every run."""
    if name not in SAMPLES:
        raise InputError(f"There is no sample “{name}”. The samples are: {', '.join(SAMPLES)}.")
    random = np.random.default_rng([_SEED, SAMPLES.index(name)])
    if name in (POPULATION, PROBES):
        people = _draw_people(np.random.default_rng([_SEED, 10]), _POPULATION_SIZE + 50)
        everyone = np.arange(len(people.faces))
        shown = everyone[:_POPULATION_SIZE].repeat(4) if name == POPULATION else everyone[-200:]
    else:
        people = _draw_people(random, 2000, diversity=0.9 if name == WIDE_GENERATOR else 0.55)
        shown = np.arange(len(people.faces))
    labelled = name in (POPULATION, PROBES)
    dataset = assemble(
        f"Synthetic {name}",
        _photograph(random, people.faces[shown]),
        identities=[f"Synthetic {person + 1:04}" for person in shown] if labelled else None,
        names=[f"synthetic-{name.split()[0]}-{row + 1:04}" for row in range(len(shown))],
        attributes={
            "gender": [_GENDERS[code] for code in people.gender[shown]],
            "region": [_REGIONS[code] for code in people.region[shown]],
            "age": [str(age) for age in people.age[shown]],
        },
    )
    return replace(dataset, extractor=_EXTRACTOR, source=Source(sample=name))


def _directions(random: np.random.Generator, count: int) -> Doubles:
    return random.standard_normal((count, _DIMENSION)) * _SPECTRUM


def _draw_people(random: np.random.Generator, count: int, diversity: float = 1.0) -> _People:
    """Random people. Below a `diversity` of 1 they crowd around one face, as a weak generator's."""
    traits = _directions(np.random.default_rng([_SEED, 11]), 7)
    gender, region = random.integers(2, size=count), random.integers(3, size=count)
    age = random.integers(18, 80, size=count)
    faces = _directions(random, count)
    faces += 0.33 * traits[gender] + 0.25 * traits[2 + region]
    faces += 0.25 * np.outer((age - 49) / 18, traits[5])
    faces = diversity * faces + np.sqrt(1 - diversity**2) * traits[6]
    return _People(faces / np.linalg.norm(faces, axis=1, keepdims=True), gender, region, age)


def _photograph(random: np.random.Generator, faces: Doubles) -> Doubles:
    # A few poor photos among many good ones give genuine scores their long lower tail.
    blur = random.lognormal(np.log(0.65), 0.33, size=(len(faces), 1))
    return faces + blur * _directions(random, len(faces))
