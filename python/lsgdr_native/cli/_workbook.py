"""Reads a sheet of an xlsx workbook."""

import datetime
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._tables.names import fold, listed
from ._source import TOP_ROWS, Batch, Source, header_row, likeness, numbered_names

EXACT_BELOW = 10**15  # A spreadsheet keeps 15 digits of a number.


def open_workbook(path: Path, options: Namespace, wanted: set[str]) -> Source:
    rows, notes = _read_sheet(path, options, wanted)
    above = header_row(rows[: options.header_row or TOP_ROWS], options, wanted)
    columns = list(zip_longest(*rows[max(above - 1, 0) :]))
    names = ["" if column[0] is None else str(column[0]) for column in columns]
    cells = [_cells_to_array(column[1:] if above else column) for column in columns]
    batch = Batch(np.arange(above + 1, len(rows) + 1), cells)
    names = names if above else numbered_names(len(columns))
    return Source(names, lambda: iter([batch]), above, notes=notes)


@contextmanager
def _open_book(path: Path, *, data_only: bool) -> Iterator[Any]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        try:
            book = openpyxl.load_workbook(path, read_only=True, data_only=data_only)
        except Exception as error:  # A damaged archive raises errors of many types.
            raise ValueError(f"{path} is not an xlsx workbook: {error}.") from error
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record a wrong size.
            yield book


def _read_sheet(path: Path, options: Namespace, wanted: set[str]) -> tuple[list[Any], list[str]]:
    """The chosen sheet's rows, and a note if there were others."""

    def score(sheet: Any) -> tuple[int, int]:
        top = islice(sheet.values, TOP_ROWS)
        names, words = max((likeness(row, wanted) for row in top), default=(0, 0))
        return names, min(words, 2) if names else words  # Of like tables, the first wins.

    with _open_book(path, data_only=True) as book:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if options.sheet is not None:
            sheets = [s for s in book.worksheets if fold(s.title) == fold(options.sheet)]
        if not sheets:
            raise ValueError(f"--sheet must be one of {listed(book.sheetnames)}.")
        sheet = max(sheets, key=score)
        rows = []
        blanks: set[str] = set()
        for row in sheet.iter_rows():
            rows.append([cell.value for cell in row])
            # A formula that gave "" has the type of text. A cell that is absent has no place.
            blank = (cell for cell in row if cell.value is None and cell.data_type == "n")
            blanks.update(cell.coordinate for cell in blank if hasattr(cell, "coordinate"))
    if blanks:
        _refuse_formulas(path, sheet.title, blanks, options.skip_rows)
    return rows, [f"Read the sheet {sheet.title!r}; --sheet chooses another."] * (len(sheets) > 1)


def _refuse_formulas(path: Path, title: str, blanks: set[str], skipped: list[int]) -> None:
    with _open_book(path, data_only=False) as book:
        for cell in (cell for row in book[title].iter_rows() for cell in row):
            if cell.data_type == "f" and cell.coordinate in blanks and cell.row not in skipped:
                raise ValueError(
                    f"Cell {cell.coordinate} of {path} has a formula with no stored value. Open and"
                    f" save the workbook in a spreadsheet program, or pass --skip-rows {cell.row}."
                )


def _cells_to_array(cells: Sequence[Any]) -> pa.Array:
    types = {type(cell) for cell in cells if cell is not None}
    long = any(type(cell) is int and abs(cell) >= EXACT_BELOW for cell in cells)
    if types and types <= {int, float} and not long:
        return pa.array([None if cell is None else float(cell) for cell in cells])
    if types in ({bool}, {datetime.datetime}, {datetime.date}, {datetime.time}):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
