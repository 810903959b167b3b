"""A capacity from typed angles, without data."""

import math

from engine.capacity.estimates import Estimate
from engine.capacity.geometry import half_angle
from engine.capacity.matchers import Matcher, preset_matchers
from engine.capacity.settings import CalculatorSettings
from engine.capacity.thresholds import require_one_source
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress


def calculate(*, settings: CalculatorSettings, progress: Progress = SILENT) -> Estimate:
    inter, intra = settings.inter_angle, settings.intra_angle
    if inter is None:
        raise InputError("Give the inter-class angle θ (--inter-angle).", "inter_angle")
    matcher = _matcher(settings)
    if intra is None:
        intra = float(half_angle(matcher.strictest))
    if intra == 0 and matcher.strictest == 1:
        raise InputError(
            "With φ = 0 and δ = 0 a person takes no room, so there is no bound. Raise one of them.",
            "intra_angle",
        )
    published = (inter, intra) if settings.as_published else None
    return Estimate("Capacity", settings.dimension, inter, intra, matcher, published)


def _matcher(settings: CalculatorSettings) -> Matcher:
    require_one_source(
        preset=settings.preset, thresholds=settings.thresholds, deltas=settings.deltas
    )
    if settings.preset:
        return preset_matchers(settings.preset, "this calculation", settings.dimension)[0]
    return Matcher.typed(settings.thresholds or [math.cos(2 * delta) for delta in settings.deltas])
