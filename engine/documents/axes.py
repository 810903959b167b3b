"""The rules by which every axis fits its data: its scale, its range, and its ticks."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, Locator, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from engine.core.wording import power_of_ten
from engine.documents.charts import Axis, Chart, Line, Numbers, Points

Side: TypeAlias = Literal["x", "y"]
_Range: TypeAlias = tuple[float, float]

_MIN_RATE = 1e-12
_DET_LIMITS = (1e-6, 0.999)
_HIGH_RATES = (0.4, 0.6, 0.8, 0.9, 0.95, 0.99, 0.999)
# In order of preference, since only some fit.
_RATE_TICKS = (
    *(10.0**-power for power in range(1, 11)),
    *(0.5, 0.9, 0.99, 0.999, 0.05, 0.2, 0.02, 0.7, 0.005, 0.002, 0.0005, 0.0002, 0.3),
)
_ROUND_RATES = np.unique([*_RATE_TICKS, *_HIGH_RATES, 5e-5, 2e-5, 5e-6, 2e-6])
_MAX_TICKS = 9
_DIGIT_WIDTH = 0.62  # this and the next two are in units of the font's size
_TICK_GAP = 0.9
_TICK_ROW = 1.4


def set_scale(axes: Axes, side: Side, axis: Axis, font_size: float) -> None:
    """Set the scale and ticks of one side, before anything is drawn."""
    if axis.scale == "deviate":
        getattr(axes, f"set_{side}scale")("function", functions=(_deviate, ndtr))
    elif axis.scale == "log":
        getattr(axes, f"set_{side}scale")("log")
    drawn = getattr(axes, f"{side}axis")
    drawn.set_major_locator(_RoundTicks(axis, side, font_size))
    drawn.set_minor_locator(NullLocator())
    drawn.set_major_formatter(_OneNotation(axis))


def set_ranges(axes: Axes, chart: Chart) -> None:
    """Set the range of both sides, after all is drawn."""
    limits = _det_ranges(chart) if chart.is_det else (chart.x.limits, chart.y.limits)
    for side, axis, given in zip("xy", (chart.x, chart.y), limits, strict=True):
        wanted = axis.view or given
        if not wanted or wanted[0] == wanted[1]:
            data = getattr(axes.dataLim, f"interval{side}")
            wanted = _fitted(axis, getattr(axes, f"get_{side}lim")(), (data[0], data[1]))
        getattr(axes, f"set_{side}lim")(wanted)


def _fitted(axis: Axis, padded: _Range, data: _Range) -> _Range:
    """matplotlib's padded range, without room for values that cannot be, such as 105 %."""
    low, high = padded
    if axis.scale == "deviate":
        return max(low, _DET_LIMITS[0]), min(high, _DET_LIMITS[1])
    if axis.scale != "linear" or low > high or not data[0] <= data[1]:
        return padded
    if axis.whole and data[0] >= 1:
        return max(low, 0.01), high  # there is no rank 0
    if axis.percent and data[0] >= 0 and data[1] <= 1:
        margin = 0.02 * (high - low)  # so that a curve at 0 or 100 % clears the frame
        return max(low, -margin), min(high, 1 + margin)
    return padded


def _det_ranges(chart: Chart) -> tuple[_Range, _Range]:
    """The round rates that enclose the curves as far as they matter, within the axes' limits."""
    (left, right), (bottom, top) = chart.x.limits or _DET_LIMITS, chart.y.limits or _DET_LIMITS
    curves = [one for one in chart.layers if isinstance(one, Line | Points) and one.x.size]
    if not curves:
        return (left, right), (bottom, top)
    # No system is run far beyond its equal error point, however long its curve's tail is.
    worst = max(np.nan_to_num(np.maximum(one.x, one.y), nan=1).min() for one in curves)
    right = min(right, _round_above(max(2 * worst, 0.05, 20 * left)))
    x, y = np.concatenate([one.x for one in curves]), np.concatenate([one.y for one in curves])
    shown = (left <= x) & (x <= right) & (y >= bottom) & (y < 1)
    if not (shown & (y <= top)).any():
        return (left, right), (bottom, min(top, _round_above(max(2 * worst, 0.05, 20 * bottom))))
    return _enclosing(x[shown], left, right), _enclosing(y[shown], bottom, top)


def _enclosing(rates: Numbers, low: float, high: float) -> _Range:
    below = _ROUND_RATES[np.less(_ROUND_RATES, 0.95 * rates.min())].max(initial=0)
    return max(low, float(below)), min(high, _round_above(rates.max()))


def _round_above(rate: float) -> float:
    return float(_ROUND_RATES[np.greater(_ROUND_RATES, rate)].min(initial=_DET_LIMITS[1]))


def _deviate(rates: Numbers) -> Numbers:
    return np.asarray(ndtri(np.clip(rates, _MIN_RATE, 1 - _MIN_RATE)))


class _RoundTicks(Locator):
    """As many round values as there is room to write."""

    def __init__(self, axis: Axis, side: Side, font_size: float) -> None:
        self._axis, self._side, self._font_size = axis, side, font_size
        self._last: tuple[object, list[float]] = (None, [])

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = sorted(map(float, self.axis.get_view_interval()))
        axes = self.axis.axes  # type: ignore[union-attr]
        pixels = axes.bbox.width if self._side == "x" else axes.bbox.height
        view = low, high, 72 * pixels / axes.figure.dpi / self._font_size
        if view != self._last[0]:  # one painting asks many times
            self._last = view, self._choose(*view)
        return self._last[1]

    def nonsingular(self, v0: float, v1: float) -> _Range:
        """A range that is not empty, for data of one value or none."""
        if self._axis.scale != "log":
            return super().nonsingular(v0, v1)
        if not 0 < v1 < math.inf:
            return 0.01, 1
        v0 = v0 if v0 > 0 else min(self.axis.get_minpos(), v1)  # type: ignore[union-attr]
        return (v0, v1) if v0 != v1 else (v0 / 2, v1 * 2)

    def _choose(self, low: float, high: float, length: float) -> list[float]:
        slack = 1e-9 * (high - low)
        ticks: list[float] = []
        if self._axis.scale == "deviate":
            for rate in _RATE_TICKS:
                more = sorted([*ticks, rate])
                if low * 0.999 <= rate <= high * 1.001 and self._fit(more, low, high, length):
                    ticks = more
            if len(ticks) > 2 or high > 10 * low:
                return ticks
        for candidates in _round_values(self._axis, low, high):
            inside = [tick for tick in candidates if low - slack <= tick <= high + slack]
            if ticks and len(inside) < 2:
                continue
            ticks = inside
            if 1 < len(ticks) <= _MAX_TICKS and self._fit(ticks, low, high, length):
                break
        counts_from_one = self._axis.whole and 0 < low < 1 < min(ticks, default=0)
        return (
            [1, *ticks] if counts_from_one and self._fit([1, *ticks], low, high, length) else ticks
        )

    def _fit(self, ticks: list[float], low: float, high: float, length: float) -> bool:
        """Whether the ticks' texts stand clear of each other on an axis of that length."""
        scale = self.axis.get_transform()  # type: ignore[union-attr]
        start, *places, end = scale.transform(np.array([low, *ticks, high]))
        gaps = np.diff(places) * length / ((end - start) or 1)
        if self._side == "y":
            return bool((gaps >= _TICK_ROW).all())
        widths = [_DIGIT_WIDTH * len(text) for text in tick_texts(self._axis, ticks)]
        return bool((gaps >= [(a + b) / 2 + _TICK_GAP for a, b in pairwise(widths)]).all())


def _round_values(axis: Axis, low: float, high: float) -> Iterator[Numbers]:
    """Sets of round values around a range, from dense to sparse."""
    if axis.scale == "log10":
        yield from _round_exponents(low, high)
    elif axis.scale == "log":
        with np.errstate(over="ignore"):
            yield from [10**one for one in _round_exponents(math.log10(low), math.log10(high))]
    else:
        yield from _even_steps(low, high, axis.whole)


def _even_steps(low: float, high: float, whole: bool = False) -> Iterator[Numbers]:
    for count in (8, 6, 4, 3, 2):
        steps = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
        yield np.asarray(steps.tick_values(low, high))


def _round_exponents(low: float, high: float) -> Iterator[Numbers]:
    first = math.floor(low)
    if high - low < 1:
        for values in _even_steps(10 ** (low - first), 10 ** (high - first)):
            yield first + np.log10(values[values > 0])
    if high - low < 2.5:
        decades = np.arange(first, high + 1)[:, None]
        yield from ((decades + np.log10(steps)).ravel() for steps in ([1, 2, 5], [1, 3]))
    if high - low >= 1:
        yield from _even_steps(low, high, whole=True)


class _OneNotation(Formatter):
    def __init__(self, axis: Axis) -> None:
        self._axis = axis

    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_texts(self._axis, [x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_texts(self._axis, values)


def tick_texts(axis: Axis, ticks: Sequence[float]) -> list[str]:
    """The ticks of one axis in one notation: all as plain numbers, or all with powers of ten."""
    values = _decimals(axis, ticks)
    exponents = [value.adjusted() for value in values if value] or [0]
    finest = max(exponents) if axis.scale == "linear" else min(exponents)
    if max(exponents) < 6 and finest >= (-6 if axis.percent else -4):
        places = [max(0, -int(value.as_tuple().exponent)) for value in values]
        if axis.scale == "linear":
            places = [max(places, default=0)] * len(places)
        texts = [f"{value:z,.{count}f}" for value, count in zip(values, places, strict=True)]
    else:
        factors = [value.scaleb(-value.adjusted()) for value in values]
        bare = all(factor == 1 for factor in factors)
        texts = [
            ("" if bare else f"{factor:f}×") + power_of_ten(value.adjusted()) if value else "0"
            for factor, value in zip(factors, values, strict=True)
        ]
    return [text.replace("-", "−") for text in texts]


def _decimals(axis: Axis, ticks: Sequence[float]) -> list[Decimal]:
    """The values that ticks stand for, without the rounding errors of floats."""
    if axis.scale == "log10":
        parts = [divmod(min(max(tick, -9e5), 9e5), 1) for tick in ticks]  # Decimal's range
        values = [Decimal(f"{10**rest:.9g}e{whole:.0f}") for whole, rest in parts]
    else:
        noise = 1e-13 * max(map(abs, ticks), default=0) * (axis.scale == "linear")
        values = [Decimal(f"{tick:.12g}" if abs(tick) > noise else 0) for tick in ticks]
    return [(value * (100 if axis.percent else 1)).normalize() for value in values]
