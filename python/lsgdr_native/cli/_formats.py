"""Reads CSV, xlsx and Parquet files as batches of numbered rows."""

import csv
import datetime
import io
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from .._tables.names import fold, listed

_TOP_ROWS = 100  # The header is among these.
_TOP_CHARACTERS = 2**16
_BATCH_CELLS = 2**19
_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".zip", ".lsgdr")


@dataclass
class Batch:
    rows: np.ndarray  # Their numbers, from 1, as a spreadsheet shows them.
    columns: list[pa.Array]

    def select(self, keep: np.ndarray) -> "Batch":
        if keep.all():
            return self
        mask = pa.array(keep)
        return Batch(self.rows[keep], [column.filter(mask) for column in self.columns])


@dataclass
class Source:
    names: list[str]
    batches: Callable[[], Iterator[Batch]]
    header_row: int = 0  # Parquet has none.
    delimiter: str | None = None  # Only text has one.
    sheet: str | None = None  # Set if there was a choice.


def open_source(options: Namespace, wanted: Sequence[str]) -> Source:
    """Open ``options.data``. The header is the row that has most of the wanted names."""
    path: Path = options.data
    path.stat()
    if not path.is_file():
        raise ValueError(f"{path} must be a regular file, since it is read more than once.")
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise ValueError(f"{path} is a {suffix} file, but DATA must be CSV, TSV, Parquet or xlsx.")
    if suffix in _PARQUET:
        return _open_parquet(path)
    opener = _open_workbook if suffix in _WORKBOOKS else _open_text
    return opener(path, options, {fold(name) for name in wanted})


def _likeness(row: Sequence[Any], wanted: set[str]) -> tuple[int, int]:
    """How much a row looks like the header: its wanted names, then its words."""
    texts = [str(cell) for cell in row if cell is not None]
    words = sum(any(map(str.isalpha, cell)) for cell in row if isinstance(cell, str))
    return len(wanted.intersection(map(fold, texts))), words


def _header_index(rows: Sequence[Sequence[Any]], options: Namespace, wanted: set[str]) -> int:
    if not any(cell not in (None, "") for row in rows for cell in row):
        raise ValueError(f"{options.data} is empty.")
    if options.header_row is None:
        return max(range(len(rows)), key=lambda index: _likeness(rows[index], wanted))
    if options.header_row > len(rows) or not rows[options.header_row - 1]:
        raise ValueError(f"--header-row is {options.header_row}, but that row is empty.")
    return options.header_row - 1


@contextmanager
def _text_errors(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, csv.Error, clevercsv.Error, pa.ArrowInvalid) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise ValueError(
                f"{path} is not {encoding} text. Pass --encoding: Excel writes cp1252 in Western"
                " Europe and the Americas, and utf-16 for 'Unicode text'."
            ) from error
        raise ValueError(f"{path} cannot be read as a table: {error}") from error


def _open_text(path: Path, options: Namespace, wanted: set[str]) -> Source:
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    with (
        _text_errors(path, options.encoding),
        io.TextIOWrapper(pa.input_stream(path), encoding) as stream,
    ):
        lines = list(islice(stream, (options.header_row or 1) - 1))
        above = len(lines)
        lines += [*stream.readlines(_TOP_CHARACTERS), stream.readline()][:_TOP_ROWS]
        delimiter = options.delimiter or _sniff_delimiter(path, "".join(lines[above:]))
        reader = csv.reader(lines, delimiter=delimiter)
        top = [(row, reader.line_num) for row in reader]
    index = _header_index([row for row, _ in top], options, wanted)
    names, header_lines = top[index]
    source = Source(names, lambda: _read_text(source, header_lines, options), index + 1, delimiter)
    return source


def _sniff_delimiter(path: Path, sample: str) -> str:
    if not sample.strip():
        return ","
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t|"))
    if dialect is None:
        raise ValueError(f"Cannot tell what separates the cells of {path}. Pass --delimiter.")
    return dialect.delimiter or ","


def _read_text(source: Source, header_lines: int, options: Namespace) -> Iterator[Batch]:
    keys = [str(position) for position in range(len(source.names))]
    skipped: list[int] = []
    ragged: list[str] = []

    def on_ragged(row: Any) -> str:
        number = row.number - header_lines + source.header_row
        if number in options.skip_rows or not row.text.strip(f" \t{source.delimiter}"):
            skipped.append(number)
            return "skip"
        ragged.append(
            f"Row {number} ({row.text[:40]!r}) has {row.actual_columns} cells, but the header in"
            f" row {source.header_row} has {len(keys)}. Mend it, or pass --skip-rows {number},"
            " --delimiter or --header-row."
        )
        return "error"

    settings = (
        pyarrow.csv.ReadOptions(
            skip_rows=header_lines,
            column_names=keys,
            encoding=options.encoding,
            use_threads=False,  # Or ragged rows have no numbers.
            block_size=min(max(4096 * len(keys), 2**20), 2**23),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=source.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    last = source.header_row
    with _text_errors(options.data, options.encoding):
        try:
            for batch in pyarrow.csv.open_csv(options.data, *settings):
                gaps = [number for number in skipped if number > last]
                rows = np.arange(last + 1, last + 1 + len(batch) + len(gaps))
                rows = rows[~np.isin(rows, gaps)][: len(batch)]
                last = rows.max(initial=last)
                yield Batch(rows, batch.columns)
        except pa.ArrowInvalid as error:
            if ragged:
                raise ValueError(ragged[0]) from error
            if not str(error).startswith(("Empty CSV file", "Could not skip")):  # Only a header.
                raise


def _open_workbook(path: Path, options: Namespace, wanted: set[str]) -> Source:
    title, rows, choice = _read_sheet(path, options, wanted)
    index = _header_index(rows[: options.header_row or _TOP_ROWS], options, wanted)
    columns = list(zip_longest(*rows[index:]))
    names = ["" if column[0] is None else str(column[0]) for column in columns]
    batch = Batch(
        np.arange(index + 2, len(rows) + 1), [_cells_to_array(column[1:]) for column in columns]
    )
    return Source(names, lambda: iter([batch]), index + 1, sheet=title if choice else None)


def _read_sheet(path: Path, options: Namespace, wanted: set[str]) -> tuple[str, list[Any], bool]:
    """The chosen sheet's title and rows, and whether there were others."""
    import openpyxl

    def likeness(sheet: Any) -> tuple[int, int]:
        top = islice(sheet.values, _TOP_ROWS)
        names, words = max((_likeness(row, wanted) for row in top), default=(0, 0))
        return names, min(words, 2) if names else words  # Of like tables, the first wins.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        try:
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        except Exception as error:  # A damaged archive raises errors of many types.
            raise ValueError(f"{path} is not an xlsx workbook: {error}.") from error
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if options.sheet is not None:
                sheets = [s for s in book.worksheets if fold(s.title) == fold(options.sheet)]
            if not sheets:
                raise ValueError(f"--sheet must be one of {listed(book.sheetnames)}.")
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs record a wrong size.
            sheet = max(sheets, key=likeness)
            return sheet.title, list(sheet.values), len(sheets) > 1


def _cells_to_array(cells: Sequence[Any]) -> pa.Array:
    types = {type(cell) for cell in cells if cell is not None}
    if types and types <= {int, float}:
        return pa.array([None if cell is None else float(cell) for cell in cells])
    if types in ({bool}, {datetime.datetime}, {datetime.date}, {datetime.time}):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _open_parquet(path: Path) -> Source:
    import pyarrow.parquet

    def open_file() -> Any:
        try:
            return pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
        except pa.ArrowInvalid as error:
            raise ValueError(f"{path} is not a Parquet file: {error}") from error

    with open_file() as file:
        names = file.schema_arrow.names

    def batches() -> Iterator[Batch]:
        done = 0
        with open_file() as file:
            for batch in file.iter_batches(max(_BATCH_CELLS // len(names), 256), use_threads=False):
                yield Batch(np.arange(len(batch)) + done + 1, batch.columns)
                done += len(batch)

    return Source(names, batches)
