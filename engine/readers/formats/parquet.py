"""Parquet tables."""

from contextlib import ExitStack
from pathlib import Path

from engine.core.arrays import Array
from engine.core.frames import pl
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks, run_detached
from engine.data.dataset import require_within_limits
from engine.data.source import TableFormat
from engine.readers.formats.fields import Field, FileFields, reading, with_unique_names
from engine.readers.formats.tables import SAMPLE_ROWS, Place, read_vectors, text_field, usual_width

_ROWS_SEARCHED = 10_000
_BATCH_VALUES = 1 << 24
_KIND = "a Parquet file"


def read_parquet(path: Path, _: TableFormat, closing: ExitStack, progress: Progress) -> FileFields:
    """A field for each plain column, and for each column of lists of numbers."""

    def place(row: int) -> str:
        return f"{path.name}, row {row + 1:,}"

    require_memory(path.name, path.stat().st_size)
    # Given an open file, polars cannot take the name for a pattern or an address.
    stream = closing.enter_context(path.open("rb"))
    with reading(path.name, _KIND):
        scan = pl.scan_parquet(stream)
        schema = scan.collect_schema()
        rows = scan.select(pl.len()).collect().item()
        require_within_limits(path.name, rows, len(schema))
        plain = [at for at, kind in enumerate(schema.dtypes()) if not kind.is_nested()]
        require_memory(path.name, 8 * rows * len(plain))
        frame = run_detached(scan.select(pl.nth(plain)).collect, progress)
        fields = []
        for at, (name, kind) in enumerate(schema.items()):
            progress.check()
            if not kind.is_nested():
                fields.append(_plain_field(frame[name], place))
            elif _holds_numbers(kind):
                fields.append(_list_field(path.name, scan.select(pl.nth(at)), rows, place))
    return FileFields(path.name, with_unique_names(fields), tabular=True)


def _holds_numbers(kind: pl.DataType) -> bool:
    while isinstance(kind, pl.List | pl.Array):
        kind = kind.inner  # type: ignore[assignment]
    return kind.is_numeric()


def _plain_field(column: pl.Series, place: Place) -> Field:
    if column.dtype.is_float() or column.dtype == pl.Binary:
        return Field.of(column.name, column.to_numpy())
    return text_field(column.name, column.cast(pl.String), place)


def _list_field(name: str, column: pl.LazyFrame, rows: int, place: Place) -> Field:
    """Read a batch at a time, so that the embeddings are never held twice."""
    sample = column.head(_ROWS_SEARCHED).drop_nulls().head(SAMPLE_ROWS).collect().to_series()
    shape = (rows, usual_width(sample))

    def read(progress: Progress) -> Array:
        with reading(name, _KIND):
            step = max(1, _BATCH_VALUES // max(1, shape[1]))
            require_memory(name, (4 * rows + 8 * min(rows, step)) * shape[1])
            frames = (run_detached(column[part].collect, progress) for part in blocks(rows, step))
            batches = (frame.to_series() for frame in frames)
            return read_vectors(batches, shape, place, progress)

    return Field(sample.name, shape, True, read)
