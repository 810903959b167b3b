"""The dashes, markers and hatching by which a chart's series differ in grey print."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from engine.documents.charts import Bars, Chart, Histogram, Layer, Line, Points, Rule, Wedge

Dashes: TypeAlias = tuple[float, ...]  # lengths of ink and gap, in line widths

_STROKES: dict[str, Dashes] = {"solid": (), "dashed": (3, 2), "dotted": (1, 1.8)}
_CURVE_DASHES: tuple[Dashes, ...] = ((), (5, 1.5), (5, 1.3, 1, 1.3), (1.6, 1.1))
_RULE_DASHES: tuple[Dashes, ...] = (_STROKES["dashed"], (8, 2, 1, 2), (8, 2, 1, 2, 1, 2), (12, 3))
_MARKERS = "os^DvPX<>p*hd"  # 13, so that no pair of marker and dashes repeats before 52
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "||||", "++++", "oo")


@dataclass(frozen=True)
class Mark:
    """How a layer is drawn, apart from its colour."""

    dashes: Dashes = ()
    marker: str = ""
    hatch: str = ""


def marks(chart: Chart) -> list[Mark]:
    """The mark of each layer."""
    curves = _curve_marks([one for one in chart.layers if isinstance(one, Line)])
    found = []
    for layer in chart.layers:
        place = _place(layer, chart.layers)
        match layer:
            case Line():
                mark = curves.get(_series(layer), Mark(_STROKES[layer.stroke], "o" * layer.markers))
            case Rule():
                dashes = (
                    _RULE_DASHES[place % len(_RULE_DASHES)] if place else _STROKES[layer.stroke]
                )
                mark = Mark(dashes)
            case Points() | Bars() | Histogram() | Wedge():
                hatch = _HATCHES[place % len(_HATCHES)]
                mark = Mark(marker=_marker(place), hatch=hatch)
            case _:
                mark = Mark()
        found.append(mark)
    return found


def _place(layer: Layer, layers: Sequence[Layer]) -> int:
    """How many labels come before the layer's own among those that would look like it."""
    stroke = getattr(layer, "stroke", None)
    alike = (
        one for one in layers if type(one) is type(layer) and getattr(one, "stroke", None) == stroke
    )
    labels = [*dict.fromkeys(one.label for one in alike if one.label)]
    return labels.index(layer.label) if layer.label else 0


def _marker(place: int) -> str:
    return _MARKERS[place % len(_MARKERS)]


def _series(line: Line) -> tuple[str, str]:
    return line.label, line.stroke


def _curve_marks(lines: Sequence[Line]) -> dict[tuple[str, str], Mark]:
    """Dashes for solid curves, and markers where dashes run out or already mean something."""
    strokes = {line.stroke for line in lines}
    lines = [line for line in lines if line.label]
    solid = [line for line in lines if line.stroke == "solid"]
    # The last pattern is too like a dotted line to stand beside one.
    patterns = _CURVE_DASHES[: 1 if "dashed" in strokes else 3 if "dotted" in strokes else None]
    found = {}
    for line in lines:
        last = max(_place(one, lines) for one in lines if one.stroke == line.stroke)
        if line.stroke == "solid":
            place = _place(line, lines)
            dashes, ambiguous = patterns[place % len(patterns)], last >= len(patterns)
        else:
            # It shares the marker of the curve that it goes with.
            owner = next((one for one in solid if one.colour == line.colour), None)
            place = _place(owner or line, lines)
            dashes = _STROKES[line.stroke]
            ambiguous = last > 0 and (owner is not None or line.stroke == "dashed")
        found[_series(line)] = Mark(dashes, _marker(place) if ambiguous or line.markers else "")
    return found
