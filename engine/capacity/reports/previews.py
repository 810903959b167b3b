"""The headlines of large sets whose exact angles are yet to come."""

import math

from engine.capacity.previews import CONFIDENCE, Previews, SetPreview
from engine.capacity.reports.common import MAX_TILES, bound_text, point_text
from engine.capacity.results import CapacityResult
from engine.core.wording import round_percent
from engine.documents.document import Headline


def preview_headlines(result: CapacityResult) -> tuple[Headline, ...]:
    """θ and the bound as estimates: a tile for each if one set waits, or else one for each set."""
    previews = result.find(Previews)
    waiting = previews.sets if previews else ()
    if len(waiting) == 1 and not result.sets:
        return _angle(waiting[0]), *_bound(waiting[0])
    return tuple(map(_set_tile, waiting[: max(0, MAX_TILES - len(result.sets))]))


def _angle(one: SetPreview) -> Headline:
    low, high = one.interval
    detail = (
        f"{round_percent(CONFIDENCE)} interval {low:.4f} to {high:.4f}, "
        f"from {one.drawn:,} of {one.given:,} photos"
    )
    label = f"Estimated θ of {one.name}"
    return Headline(label, f"about {one.inter_angle:.3f} rad", detail)


def _bound(one: SetPreview) -> tuple[Headline, ...]:
    """The bound's tile, if there is a bound yet."""
    if one.bound is None or math.isnan(one.bound.reading.log10_capacity):
        return ()
    reading = one.bound.reading
    low, high = map(bound_text, one.bound.log10_capacity(inter=one.interval).tolist())
    detail = f"people at {point_text(reading)}; {low} to {high} over θ's interval"
    return (Headline("Estimated bound", f"about {bound_text(reading.log10_capacity)}", detail),)


def _set_tile(one: SetPreview) -> Headline:
    angle = _angle(one)
    sentences = [angle.detail, *(f"{tile.label}: {tile.value} people" for tile in _bound(one))]
    return Headline(angle.label, angle.value, ". ".join(sentences))
