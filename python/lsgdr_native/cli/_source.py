"""What every kind of file is read as: names, and batches of numbered rows."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._tables.cells import is_text, plain_column
from .._tables.names import fold

TOP_ROWS = 100  # The header is among these.
BATCH_CELLS = 2**19
MOST_FOOTER_ROWS = 30
FORMULA_START = r"\s*[=+\-@]|[\t\r]"  # A spreadsheet runs a cell that starts so.
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")

Grid = Sequence[Sequence[Any]]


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
    header_row: int | None = None  # Only text and workbooks have rows that are not data.
    delimiter: str | None = None  # Only text has one.
    notes: Sequence[str] = ()  # Reading may add to them.


def batch_rows(names: list[str]) -> int:
    return max(BATCH_CELLS // max(len(names), 1), 256)


def typed_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    """Numbers the rows. A column that the file declares categorical stays a dictionary."""
    done = 0
    for batch in batches:
        columns = [
            pa.DictionaryArray.from_arrays(
                c.indices, plain_column(c.dictionary), ordered=c.type.ordered
            )
            if pa.types.is_dictionary(c.type)
            else plain_column(c)
            for c in batch.columns
        ]
        yield Batch(np.arange(len(batch)) + done + 1, columns)
        done += len(batch)


def as_categories(column: pa.Array, labels: pa.Array, ordered: bool = False) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pc.index_in(column, labels), labels, ordered=ordered)


def empty_rows(batch: Batch) -> np.ndarray:
    empty = np.ones(len(batch.rows), bool)
    for column in batch.columns:
        if not empty.any():
            break
        blank = (
            pc.equal(pc.utf8_trim_whitespace(column), "") if is_text(column) else column.is_null()
        )
        empty &= np.asarray(blank.fill_null(True))
    return empty


def remarks_note(first_row: int) -> str:
    return f"Left out the remarks below the table, from row {first_row}."


def numbered_names(count: int) -> list[str]:
    return [f"V{number}" for number in range(1, count + 1)]


def is_numeral(cell: Any) -> bool:
    return bool(_NUMBER.fullmatch(str(cell)))


def likeness(row: Sequence[Any], wanted: set[str]) -> tuple[int, int]:
    """How much a row looks like the header: its wanted names, then its words."""
    texts = [str(cell) for cell in row if cell is not None]
    words = sum(
        any(map(str.isalpha, cell)) and not is_numeral(cell)
        for cell in row
        if isinstance(cell, str)
    )
    return len(wanted.intersection(map(fold, texts))), words


def header_row(rows: Grid, options: Namespace, wanted: set[str]) -> int:
    """The number of the row that has most of the wanted names, from 1. With --no-header, 0."""
    filled = [index for index, row in enumerate(rows) if any(c not in (None, "") for c in row)]
    if not filled:
        raise ValueError(f"{options.data} is empty.")
    if options.no_header:
        return 0
    if options.header_row is not None:
        if options.header_row - 1 not in filled:
            raise ValueError(f"--header-row is {options.header_row}, but that row is empty.")
        return options.header_row
    best = max(filled, key=lambda index: likeness(rows[index], wanted))
    if _is_transposed([rows[index] for index in filled], rows[best], wanted):
        raise ValueError(
            f"{options.data} seems to have its names in the first column, and a variable in each"
            f" row. Transpose it, or pass --header-row {best + 1} if that row has the names."
        )
    if _is_data(rows[best], [rows[index] for index in filled if index != best]):
        raise ValueError(
            f"{options.data} seems to have no header, since its first rows all hold data. Pass"
            " --no-header to name the columns V1, V2 and so on, or --header-row if a row has names."
        )
    return best + 1


def _are_measurements(cells: Sequence[Any]) -> bool:
    """Whether they are numbers, and not such names as 0, 1, 2 or a run of wavelengths."""
    if not cells or not all(map(is_numeral, cells)):
        return False
    steps = np.diff([float(str(cell).replace(",", ".")) for cell in cells])
    monotone = len(steps) > 0 and ((steps > 0).all() or (steps < 0).all())
    return not (
        monotone
        and (len(steps) > 8 or (len(steps) > 1 and np.ptp(steps) == 0) or (steps == 1).all())
    )


def _is_data(row: Sequence[Any], others: Grid) -> bool:
    words = {
        j: cell for j, cell in enumerate(row) if cell not in (None, "") and not is_numeral(cell)
    }
    if len(row) > 1 and not words:
        return _are_measurements([cell for cell in row if is_numeral(cell)])
    # Labels come again further down, and names do not.
    again = [any(j < len(r) and r[j] == cell for r in others) for j, cell in words.items()]
    return 2 * sum(again) >= len(again) > 0 and any(map(is_numeral, row)) and row not in others[-1:]


def _is_transposed(rows: Grid, best: Sequence[Any], wanted: set[str]) -> bool:
    first = [str(row[0]) for row in rows if len(row) == len(best)]
    rest = [cell for cell in best[1:] if cell not in (None, "")]
    return (
        fold(str(best[0])) in wanted
        and len(rest) > 3
        and len(set(first)) == len(first) > 1
        and not any(map(is_numeral, first))
        and (_are_measurements(rest) or 2 * len(set(rest)) <= len(rest))
    )
