"""Reads CSV and its relatives, with Arrow's parser alone.

It is given a block of lines at a time, on this thread. As a stream it would keep our callback on
threads of its own, and abort the process if they held it at exit.
"""

import io
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._tables.cells import matches
from .._tables.names import fold
from ._source import (
    FORMULA_START,
    MOST_FOOTER_ROWS,
    TOP_ROWS,
    Batch,
    Source,
    empty_rows,
    header_row,
    is_numeral,
    numbered_names,
    remarks_note,
)

_TOP_CHARACTERS = 2**16
_LONGEST_CELL = 2**26
_DELIMITERS = "\t;|,"  # A tie goes to the earlier, since cells hold commas most often.
_PADDING = re.compile(r'("[^"\n]*")|^ +| +(?=\r?$)|(?<= ) +', re.MULTILINE)
_ESCAPE = re.compile(f"'({FORMULA_START})")  # As our own output has it.
_LINE_BREAKS = r"[\r\n]+"


@contextmanager
def open_decoded(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(
            pa.input_stream(path), "utf-8-sig" if encoding == "utf-8" else encoding, newline=""
        ) as stream:
            yield stream
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text. Pass --encoding: Excel writes cp1252 in Western"
            " Europe and the Americas, and utf-16 for 'Unicode text'."
        ) from error


class _Ragged(NamedTuple):
    """A row with more or fewer cells than the table."""

    number: int
    width: int
    text: str


class _Block(NamedTuple):
    batch: Batch
    ragged: list[_Ragged]
    last_row: int
    ends_in_quote: bool


def _parse(text: str, delimiter: str, width: int, rows_before: int = 0) -> _Block:
    """The rows of whole lines of text."""
    ragged = []

    def set_aside(row: Any) -> str:
        ragged.append(_Ragged(rows_before + row.number, row.actual_columns, row.text))
        return "skip"

    end = f"\x04{delimiter * width}"  # It comes back as a ragged row, unless a quote is open.
    data = pa.BufferOutputStream()
    data.write((text + "\n" * (not text.endswith(("\n", "\r"))) + end).encode())
    keys = numbered_names(width)
    table = pyarrow.csv.read_csv(
        data.getvalue(),
        pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=2**30),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    closed = bool(ragged) and ragged[-1].text == end
    numbers = rows_before + 1 + np.arange(len(table) + len(ragged))
    regular = np.delete(numbers, [row.number - numbers[0] for row in ragged])
    batch = Batch(regular, [column.combine_chunks() for column in table.columns])
    return _Block(batch, ragged[: len(ragged) - closed], int(numbers[-1]) - closed, not closed)


def _grid(text: str, delimiter: str) -> list[list[str]]:
    """The cells of each row, however many it has."""
    rows: dict[int, list[str]] = {}
    for width in {1, *(row.width for row in _parse(text, delimiter, 1).ragged)}:
        batch = _parse(text, delimiter, width).batch
        cells = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        rows |= dict(zip(batch.rows, map(list, cells), strict=True))
    return [rows[number] for number in sorted(rows)]


def open_text(path: Path, options: Namespace, wanted: set[str]) -> Source:
    above = (options.header_row or 1) - 1
    with open_decoded(path, options.encoding) as stream:
        lines = list(islice(stream, above))
        lines += [*stream.readlines(_TOP_CHARACTERS), stream.readline()][:TOP_ROWS]
    text = _Text(options, options.delimiter or _find_delimiter(lines[above:]))
    if text.delimiter == " ":
        rows = [row for row in _grid("".join(lines), " ") if any(row)]
        text.is_aligned = len(set(map(len, rows))) > 1 or not all(map(any, zip(*rows, strict=True)))
    source, _ = next(text.blocks(1, sum(map(len, lines))), ("", None))
    top = _grid(source, text.delimiter)[: above + TOP_ROWS]
    _refuse_quoted_lines(path, top, lines)
    unmarked = [[row[0].removeprefix("# "), *row[1:]] for row in top]
    is_named = any(fold(row[0]) in wanted for row in top)
    text.header_row = header_row(top if is_named else unmarked, options, wanted)
    below = [row for row in top[text.header_row :] if any(row)]
    if text.header_row:
        is_quoted = any(line.startswith('"') for line in lines[text.header_row :][:1])
        names = _names(top[text.header_row - 1], below, wanted, is_quoted)
    else:
        names = numbered_names(max(map(len, below)))
    text.width = len(names)
    names = [name[1:] if _ESCAPE.match(name) else name for name in names]
    return Source(names, text.batches, text.header_row, text.delimiter, text.notes)


def _find_delimiter(lines: list[str]) -> str:
    """The mark that cuts most rows into the same number of cells."""
    rows = [line for line in lines if line.strip()]
    body = rows[len(rows) // 2 :]
    present = [mark for mark in _DELIMITERS if any(mark in line for line in body)]
    if not present:
        return " " if body and all(len(line.split()) > 1 for line in body) else ","

    def agreeing(mark: str) -> int:
        widths = Counter(row.width for row in _parse("".join(rows), mark, 1).ragged)
        return max(widths.values(), default=0)

    return max(present, key=agreeing) if len(present) > 1 else present[0]


def _refuse_quoted_lines(path: Path, top: list[list[str]], lines: list[str]) -> None:
    rows = [row for row in top if any(row)]
    if (
        len(rows) > 1
        and all(len(row) == 1 and any(mark in row[0] for mark in _DELIMITERS) for row in rows)
        and all(line.startswith('"') for line in lines if line.strip())
    ):
        raise ValueError(
            f"Each line of {path} is inside quotes, which makes it one cell. A spreadsheet saves"
            " that if it has not split the columns: use its Text to Columns, or remove the quotes."
        )


def _names(
    header: list[str], below: list[list[str]], wanted: set[str], is_quoted: bool
) -> list[str]:
    """A name for each cell of the rows ``below``, where the header's own do not line up."""
    if not below:
        return header
    rows = below[: len(below) // 2 + 1]
    surplus = {len(row) - len(header) for row in rows}
    if header[0] == "#" and surplus == {-1}:  # NumPy's savetxt writes the header as a comment.
        return header[1:]
    commented = fold(header[0].removeprefix("# ")) in wanted or "e+" in "".join(rows[0])
    if commented and fold(header[0]) not in wanted:
        header = [header[0].removeprefix("# "), *header[1:]]
    if surplus == {1} and not any(row[-1].strip() for row in rows):
        return [*header, ""]
    labels = [row[0] for row in rows]
    if surplus == {1} and len(set(labels)) == len(labels):  # R gives its row labels no name.
        counts = all(map(str.isdecimal, labels))
        if counts or is_quoted or not any(map(is_numeral, labels)):
            return ["rownames", *header]
    return header


def _rest_of_quote(stream: TextIO) -> str:
    """The lines up to the first that can close an open quote. Quotes within come in pairs."""
    rest = io.StringIO(newline="")
    for line in stream:
        rest.write(line)
        if line.count('"') % 2 or rest.tell() > _LONGEST_CELL:
            break
    return rest.getvalue()


def _open_quote_error(number: int) -> ValueError:
    return ValueError(
        f"Row {number} opens a quote that is not closed where its cell ends. Close it, or"
        " remove it."
    )


@dataclass
class _Text:
    options: Namespace
    delimiter: str
    is_aligned: bool = False  # Whether a run of spaces is one delimiter.
    header_row: int = 0
    width: int = 0
    notes: list[str] = field(default_factory=list)

    def blocks(self, width: int, size: int) -> Iterator[tuple[str, _Block]]:
        """Whole rows of about ``size`` characters, as text and parsed."""
        done = 0
        with open_decoded(self.options.data, self.options.encoding) as stream:
            while text := self._unpadded(stream.read(size) + stream.readline()):
                while (block := _parse(text, self.delimiter, width, done)).ends_in_quote:
                    rest = _rest_of_quote(stream)
                    if not rest or len(text) > _LONGEST_CELL:
                        raise _open_quote_error(block.last_row)
                    text += self._unpadded(rest)
                yield text, block
                done = block.last_row

    def _unpadded(self, text: str) -> str:
        return _PADDING.sub(r"\1", text) if self.is_aligned else text

    def batches(self) -> Iterator[Batch]:
        """Ragged rows are an error, unless they are remarks below an empty row at the end."""
        skipped, last_filled = self.options.skip_rows, self.header_row
        remarks: list[_Ragged] = []
        for text, block in self.blocks(self.width, min(max(4096 * self.width, 2**20), 2**23)):
            batch = block.batch.select(block.batch.rows > self.header_row)
            if '"' in text:
                self._check_quotes(batch, text)
            filled = batch.rows[~(empty_rows(batch) | np.isin(batch.rows, skipped))]
            last_filled = filled[-1] if len(filled) else last_filled
            for row in block.ragged:
                is_blank = not row.text.replace(self.delimiter, "").replace('""', "").strip()
                if row.number > self.header_row and row.number not in skipped and not is_blank:
                    remarks.append(row)
            if remarks and not self._are_remarks(remarks, last_filled):
                raise self._ragged_error(remarks[0])
            if "'" in text and _ESCAPE.search(text):
                pattern = f"^{_ESCAPE.pattern}"
                batch.columns = [
                    pc.replace_substring_regex(c, pattern, r"\1") for c in batch.columns
                ]
            yield batch
        if remarks and remarks_note(remarks[0].number) not in self.notes:
            self.notes.append(remarks_note(remarks[0].number))

    def _are_remarks(self, rows: list[_Ragged], last_filled: int) -> bool:
        gap = range(last_filled + 1, rows[0].number)
        if len(rows) > MOST_FOOTER_ROWS or all(row in self.options.skip_rows for row in gap):
            return False
        numerals = [list(map(is_numeral, _grid(row.text, self.delimiter)[0])) for row in rows]
        return not any(row[0] or 2 * sum(row) > len(row) for row in numerals)

    def _check_quotes(self, batch: Batch, text: str) -> None:
        """A stray quote swallows the rows up to the next one."""
        for column in batch.columns:
            cells = column.buffers()[2].to_pybytes()
            if b"\n" not in cells and b"\r" not in cells:
                continue
            position = 0
            for index in np.flatnonzero(matches(column, _LINE_BREAKS)):
                number, cell = batch.rows[index], column[index].as_py()
                position = text.find('"' + cell.replace('"', '""') + '"', position)
                if position < 0:
                    raise _open_quote_error(number)
                if cell.count(self.delimiter) >= self.width - 1 > 0:
                    self._check_lines(number, re.split(_LINE_BREAKS, cell))

    def _check_lines(self, number: int, lines: list[str]) -> None:
        rows = [line.split(self.delimiter) for line in lines]
        if any(len(row) == self.width <= 2 * sum(map(is_numeral, row)) for row in rows[1:-1]):
            raise _open_quote_error(number)
        if sum(map(len, rows)) > (len(rows) - 1) * self.width and not self.notes:
            self.notes.append(
                f"Row {number} has a quoted cell of {len(rows)} lines that each look like a row."
                " If they are rows, remove the quotes."
            )

    def _ragged_error(self, row: _Ragged) -> ValueError:
        hint = ", one of them in quotes over several lines" * ("\n" in row.text)
        expected = f"the header in row {self.header_row}" if self.header_row else "the table"
        return ValueError(
            f"Row {row.number} ({row.text[:40]!r}) has {row.width} cells{hint}, but {expected} has"
            f" {self.width}. Mend it, or pass --skip-rows {row.number}, --delimiter or"
            " --header-row."
        )
