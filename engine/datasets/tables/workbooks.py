"""The cells of a spreadsheet, as text."""

from pathlib import Path

import fastexcel
import polars as pl

from engine.errors import InputError
from engine.progress import Progress
from engine.workers import run_detached

_LONGEST_REMARKS = 20


def read_sheet(path: Path, sheet: str | None, progress: Progress) -> pl.DataFrame:
    """The sheet of that name, or else the only one that holds a table."""
    try:
        return run_detached(lambda: _read_sheet(path, sheet), progress)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{path.name} is damaged, locked by a password, or not a workbook. Save it again."
        ) from error


def _read_sheet(path: Path, sheet: str | None) -> pl.DataFrame:
    workbook = fastexcel.read_excel(path.read_bytes())
    if sheet is not None and sheet not in workbook.sheet_names:
        listed = ", ".join(workbook.sheet_names)
        raise InputError(f"{path.name} has no sheet “{sheet}”. It has: {listed}.")
    sheets = {
        name: _cells(workbook, name)
        for name in (workbook.sheet_names if sheet is None else [sheet])
    }
    filled = {name: cells for name, cells in sheets.items() if not cells.is_empty()}
    widest = max((cells.width for cells in filled.values()), default=0)
    tables = {name: one for name, one in filled.items() if widest == 1 or not _is_prose(one)}
    if not tables:
        raise InputError(f"{path.name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has several sheets: {', '.join(tables)}. Choose the sheet to read."
        )
    return next(iter(tables.values()))


def _is_prose(cells: pl.DataFrame) -> bool:
    """Whether this is a sheet of remarks, such as "Read me"."""
    numbers = cells.to_series().cast(pl.Float64, strict=False).count()
    return cells.width == 1 and cells.height <= _LONGEST_REMARKS and not numbers


def _cells(workbook: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """As text, "007" stays itself but numbers are cut to nine decimals, so both are read."""
    texts = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(texts, numbers, strict=True)
    )
