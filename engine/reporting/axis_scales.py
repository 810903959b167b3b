"""The scale, ticks and tick labels of one chart axis."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from engine.reporting.charts import Axis, Numbers
from engine.reporting.wording import magnitude, power_of_ten

_SMALLEST_RATE = 1e-12
_DEVIATE_LIMITS = (1e-5, 0.5)
# In order of preference, since only some fit.
_DEVIATE_TICKS = (*(10.0**-power for power in range(1, 11)), 0.5, 0.9, 0.99, 0.3, 0.05, 0.2, 0.02)


class _DeviateLocator(Locator):
    """Round rates that lie far enough apart on a normal-deviate axis."""

    def __init__(self, share_per_label: float) -> None:
        self._share_per_label = share_per_label

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        gap = self._share_per_label * np.ptp(_deviate(np.array([low, high])))
        ticks: list[float] = []
        for rate in (*_DEVIATE_TICKS, *MaxNLocator(5).tick_values(low, high)):
            inside = low <= rate <= high and 0 < rate < 1
            if inside and all(abs(ndtri(rate) - ndtri(tick)) > gap for tick in ticks):
                ticks.append(rate)
        return sorted(ticks)


def _deviate(rates: Numbers) -> Numbers:
    return np.asarray(ndtri(np.clip(rates, _SMALLEST_RATE, 1 - _SMALLEST_RATE)))


def set_scale(axes: Axes, name: str, axis: Axis) -> None:
    """Call before drawing on the axis `name`, "x" or "y"."""
    side = getattr(axes, f"{name}axis")
    if axis.scale == "deviate":
        getattr(axes, f"set_{name}scale")("function", functions=(_deviate, ndtr))
        side.set_major_locator(_DeviateLocator(0.12 if name == "x" else 0.08))
    elif axis.scale == "log":
        getattr(axes, f"set_{name}scale")("log")
        side.get_major_locator().set_params(numticks=7)
    else:
        whole = axis.scale == "log10" or axis.whole
        side.set_major_locator(
            MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2 if whole else 4)
        )
    side.set_minor_locator(NullLocator())
    tick_text = _tick_text(axis)
    side.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value)))
    side.set_label_text(axis.label + (" (%)" if axis.percent and "%" not in axis.label else ""))


def set_limits(axes: Axes, name: str, axis: Axis) -> None:
    """Call after drawing, when the data's range is known."""
    limits = axis.limits or (_DEVIATE_LIMITS if axis.scale == "deviate" else None)
    if limits and limits[0] != limits[1]:
        getattr(axes, f"set_{name}lim")(limits)
    low, high = getattr(axes, f"get_{name}lim")()
    if axis.scale == "log" and high < 100 * low:
        # Two decades or less would get a tick or two.
        subdivisions = (1, 2, 5) if high > 4 * low else "all"
        getattr(axes, f"{name}axis").get_major_locator().set_params(subs=subdivisions)


def _tick_text(axis: Axis) -> Callable[[float], str]:
    if axis.scale == "log10":
        return _log10_text
    return lambda value: _number_text(100 * value if axis.percent else value, axis)


def _log10_text(exponent: float) -> str:
    return power_of_ten(round(exponent)) if exponent == round(exponent) else magnitude(exponent)


def _number_text(value: float, axis: Axis) -> str:
    if axis.scale != "linear" and value > 0 and not 0.99e-3 < value < 1e5:
        exponent = math.log10(value)
        if math.isclose(exponent, round(exponent)):
            return power_of_ten(round(exponent))
    return f"{round(value, 12) + 0.0:,.10g}".replace("-", "−")
