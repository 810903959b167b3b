"""Whether a document that was read from a file can be shown. Its types are checked already."""

from collections.abc import Iterator

import numpy as np

from engine.documents import charts
from engine.documents.document import Document, FaceSheet, Table
from engine.documents.palette import is_colour

_MAX_DIGITS = 20


def invalid_parts(document: Document) -> Iterator[str]:
    """The titles of the tables, charts and photos whose parts do not fit together."""
    for section in document.sections:
        yield from (table.title for table in section.tables if not _is_valid_table(table))
        yield from (
            one.title for one in section.charts if not all(map(_is_valid_layer, one.layers))
        )
        yield from (sheet.title for sheet in section.faces if not _is_valid_sheet(sheet))
    yield from (photo.caption for photo in document.photos if len(photo.box) not in (0, 4))


def _is_valid_sheet(sheet: FaceSheet) -> bool:
    boxes = (photo.box for row in sheet.rows for photo in row.photos)
    return all(row.photos for row in sheet.rows) and all(len(box) in (0, 4) for box in boxes)


def _is_valid_table(table: Table) -> bool:
    return all(
        len(column.cells) == table.row_count and 0 <= column.digits <= _MAX_DIGITS
        for column in table.columns
    )


def _is_valid_layer(layer: charts.Layer) -> bool:
    if not is_colour(layer.colour):
        return False
    match layer:
        case charts.Line():
            return _aligned(layer.x, layer.y)
        case charts.Band():
            return _aligned(layer.x, layer.low, layer.high)
        case charts.Histogram():
            return _aligned(layer.heights) and layer.edges.shape == (layer.heights.size + 1,)
        case charts.Points():
            texts = (one or None for one in (layer.names, layer.keys, layer.texts))
            bars = layer.x_low, layer.x_high, layer.y_low, layer.y_high
            return _aligned(layer.x, layer.y, *texts, *bars)
        case charts.Bars():
            return _aligned(layer.categories, layer.values, layer.low, layer.high)
        case charts.ThresholdLine():
            return _aligned(layer.thresholds, layer.fmr, layer.fnmr) and layer.thresholds.size > 0
        case charts.HeatMap():
            return _is_valid_heat_map(layer)
        case _:
            return True


def _is_valid_heat_map(layer: charts.HeatMap) -> bool:
    if layer.values.ndim != 2 or layer.values.size == 0 or layer.levels < 0:
        return False
    rows, columns = layer.values.shape
    return len(layer.rows) in (0, rows) and len(layer.columns) in (0, columns)


def _aligned(*series: charts.Numbers | tuple[str, ...] | None) -> bool:
    """Whether those that are given are flat and equally long."""
    shapes = {np.shape(one) for one in series if one is not None}
    return len(shapes) == 1 and len(shapes.pop()) == 1
