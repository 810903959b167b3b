"""Every analysis that a study can hold."""

from importlib import import_module
from typing import Any

from engine.errors import InputError
from engine.studies.analysis import Analysis

_FEATURES = ("capacity", "privacy", "score_files", "templates", "verification")


def analysis_named(name: str) -> Analysis[Any]:
    for feature in _FEATURES:
        for value in vars(import_module(f"engine.{feature}.analyses")).values():
            if isinstance(value, Analysis) and value.name == name:
                return value
    raise InputError(f"This Antipode has no analysis “{name}”. Open the study with a newer one.")
