"""Writes tables. A file appears whole or not at all, and text stays text in a spreadsheet."""

import csv
import datetime
import io
import math
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._tables.cells import is_number, is_opaque, matches, plain_column
from ._source import FORMULA_START
from ._workbook import EXACT_BELOW

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_LONGEST_CELL = 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FORMULA = f"^({FORMULA_START})"
_SIGNED_NUMBER = r"(?i)^\s*[+\-](\p{Sc}?[\d.,'\pZ]*\d(e[+\-]?\d+)?[.\pZ]?[\pL%°\p{Sc}]*|inf)?\s*$"
# One that a spreadsheet keeps exactly, unlike the code 007.
_PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,14})"
_FRACTIONS = {"point": r"(\.[0-9]+)?", "comma": "(,[0-9]+)?", None: ""}


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """Refuse, before any work, a path that cannot be written or must not be."""
    taken = list(inputs)
    for option, path in outputs.items():
        if path is None:
            continue
        for other in taken:
            both_exist = path.exists() and other.exists()
            if path.resolve() == other.resolve() or (both_exist and path.samefile(other)):
                raise ValueError(f"{option} {path} would overwrite {other}. Choose another name.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} must be a regular file.")
        if option != "--output" and path.suffix.lower() in SUFFIXES:
            raise ValueError(f"{option} {path} is named like a table, but will not be one.")
        folder = path.resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise ValueError(f"{option} {path} must be in a folder that exists and is writable.")
        taken.append(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of ``path`` if the block succeeds."""
    path = path.resolve()
    draft = path.with_name(f".lsgdr-{secrets.token_hex(8)}")
    try:
        draft.touch(exist_ok=False)
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    path: Path | None, batches: Iterator[pa.RecordBatch], delimiter: str | None, decimal: str | None
) -> None:
    """Write to a file of the type that its name gives, or to stdout.

    ``delimiter`` and ``decimal`` are the input's, which text output keeps. Without a delimiter,
    the input's cells had types of their own.
    """
    first = next(batches)  # Most errors come here, before anything is printed.
    names, rest = first.schema.names, chain([first], batches)
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        _write_text(sys.stdout, names, rest, delimiter or ",", decimal)
        return
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            import pyarrow.parquet

            with pyarrow.parquet.ParquetWriter(draft, first.schema) as writer:
                for batch in rest:
                    writer.write_batch(batch)
        elif suffix == ".xlsx":
            number = re.compile(_PLAIN_NUMBER + _FRACTIONS[decimal]) if delimiter else None
            _write_workbook(draft, names, rest, number)
        else:
            kept = delimiter if delimiter in (",", ";") else ","
            separator = {".tsv": "\t", ".csv": kept}.get(suffix, delimiter or ",")
            with draft.open("w", encoding="utf-8", newline="") as stream:
                _write_text(stream, names, rest, separator, decimal)


def _write_text(
    stream: TextIO,
    names: list[str],
    batches: Iterable[pa.RecordBatch],
    delimiter: str,
    decimal: str | None,
) -> None:
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerow(_without_formulas(pa.array(names)))
    for batch in batches:
        # All columns at once: each call compiles its patterns, which wide tables would feel.
        cells = pa.concat_arrays([_as_text(column, decimal) for column in batch.columns])
        writer.writerows(_without_formulas(cells).reshape(len(names), -1).T.tolist())


def _objects(column: pa.Array) -> list[Any]:
    """Python's times end at microseconds."""
    kind = column.type
    if getattr(kind, "unit", None) == "ns":
        coarser = pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")
        coarser = pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else coarser
        column = column.cast(coarser, safe=False)
    return column.to_pylist()


def _as_text(column: pa.Array, decimal: str | None) -> pa.Array:
    column = plain_column(column)
    if is_opaque(column):
        column = pa.array([None if cell is None else str(cell) for cell in _objects(column)])
    text = column.cast(pa.string())
    if is_number(column) and decimal == "comma":
        return pc.replace_substring(text, ".", ",")
    if pa.types.is_temporal(column.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
    return text


def _without_formulas(text: pa.Array) -> np.ndarray:
    """A spreadsheet runs a cell such as =A1, unless an apostrophe comes first."""
    cells = text.to_numpy(zero_copy_only=False)
    runs = matches(text, _FORMULA) & ~matches(text, _SIGNED_NUMBER)
    cells[runs] = "'" + cells[runs]
    # The csv module leaves a lone carriage return unquoted, which would end the row.
    for index in np.flatnonzero(matches(text, "\r")):
        cells[index] = re.sub("\r\n?", "\n", cells[index])
    return cells


def _write_workbook(
    path: Path, names: list[str], batches: Iterable[pa.RecordBatch], number: re.Pattern[str] | None
) -> None:
    """Text that matches ``number`` becomes one, since a sheet's column may mix types."""
    import openpyxl
    from openpyxl.cell.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("lsgdr")

    def text_cell(text: str) -> Any:
        if len(text) > _LONGEST_CELL:
            raise ValueError(
                f"A cell of a sheet holds {_LONGEST_CELL:,} characters, but {text[:20]!r}... has"
                f" {len(text):,}. Write CSV or Parquet."
            )
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text))
        cell.data_type = "s"  # Or "=..." would be a formula.
        return cell

    def cell(value: Any) -> Any:
        if value is None or value == "":
            return None
        if isinstance(value, int | Decimal):
            if abs(float(value)) >= EXACT_BELOW:
                return text_cell(str(value))
            return value if isinstance(value, int) else float(value)
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None):
            return value
        if number and number.fullmatch(str(value)):
            return float(value.replace(",", "."))
        return text_cell(str(value))

    try:
        sheet.append([text_cell(name) for name in names])
        rows = 1
        for batch in batches:
            rows += len(batch)
            if rows > _SHEET_ROWS or len(names) > _SHEET_COLUMNS:
                raise ValueError(
                    f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, which is"
                    " too few. Write CSV or Parquet."
                )
            for row in zip(*map(_objects, batch.columns), strict=True):
                sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # Also after an error: it closes the library's temporary file.
