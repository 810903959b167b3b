"""Users' own protection, as a method among the others. Light to import; see `own_templates`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arrays import Floats
from engine.core.settings import setting, when_set
from engine.data.source import AUTO
from engine.data.splits import stream
from engine.documents import palette
from engine.methods.method import Method

BY_COSINE, HAMMING, EUCLIDEAN = "cosine", "hamming", "euclidean"
Protect: TypeAlias = Callable[[Floats], ArrayLike]
"""A user's function from n × d embeddings, as they were read, to n × w templates."""


def metric_setting() -> str:
    return setting(
        AUTO,
        "Compare your templates by",
        "How two of your own templates are compared. Unless this is set: bits by Hamming distance, "
        "reals by cosine, and integers by whichever best follows the originals' similarities.",
        choices=(AUTO, BY_COSINE, HAMMING, EUCLIDEAN),
        applies=when_set("protected"),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Supplied(Method):
    """A method whose `FittedScheme` a job supplies, since settings alone do not make it."""

    encoded = False

    def generator(self, seed: int) -> np.random.Generator:
        return stream(seed, "templates", self.name)


OWN = Supplied(
    name="protected",
    title="Your templates",
    templates_title="Your templates",
    colour=palette.VERMILION,
    audited=False,
    effort=2,
)
