"""Negative face templates, verification and generator capacity. See docs/python.md.

data = antipode.Dataset.from_arrays(embeddings, identities)
antipode.evaluate(data, methods=["cosine", "negative"]).summary()
"""

# The wheel holds this file as antipode/__init__.py.
from engine import __version__
from engine.app.api.analyses import (
    audit,
    capacity,
    error_rates,
    evaluate,
    identification,
    sweep,
    tradeoff,
)
from engine.app.api.arguments import load, sample
from engine.app.api.curation import CuratedSet, curate
from engine.app.api.encoder import Encoder
from engine.app.api.gallery import Gallery
from engine.app.api.result import Result, compare
from engine.app.api.study import Study
from engine.core.errors import InputError
from engine.data.dataset import Dataset

__all__ = [
    "CuratedSet",
    "Dataset",
    "Encoder",
    "Gallery",
    "InputError",
    "Result",
    "Study",
    "__version__",
    "audit",
    "capacity",
    "compare",
    "curate",
    "error_rates",
    "evaluate",
    "identification",
    "load",
    "sample",
    "sweep",
    "tradeoff",
]
