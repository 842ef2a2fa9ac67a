"""Reads CSV and its relatives.

Arrow reads regular rows quickly, and the csv module takes over at the first row that needs a closer
look. Arrow gets no Python callback: one that its threads held at exit would abort the process.
"""

import csv
import io
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .._tables.names import fold
from ._source import BATCH_CELLS, TOP_ROWS, Batch, Source, header_row, is_numeral, numbered_names

_TOP_CHARACTERS = 2**16
_LONGEST_CELL = 2**26
_MOST_FOOTER_ROWS = 30
_DELIMITERS = ",;\t|"


@contextmanager
def _lines(options: Namespace) -> Iterator[io.TextIOWrapper]:
    path, encoding = options.data, options.encoding
    limit = csv.field_size_limit(_LONGEST_CELL)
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
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as a table: {error}") from error
    finally:
        csv.field_size_limit(limit)


def open_text(path: Path, options: Namespace, wanted: set[str]) -> Source:
    with _lines(options) as stream:
        lines = list(islice(stream, (options.header_row or 1) - 1))
        above = len(lines)
        lines += [*stream.readlines(_TOP_CHARACTERS), stream.readline()][:TOP_ROWS]
        text = _Text(options, options.delimiter or _find_delimiter(path, lines[above:]))
        rows = [row for row, _ in text.records(lines) if row]
        text.is_aligned = text.delimiter == " " and (
            len(set(map(len, rows))) > 1 or not all(map(any, zip(*rows, strict=True)))
        )
        top, sources = zip(*text.records(lines), strict=True)
    _refuse_quoted_lines(path, top, sources)
    unmarked = [[row[0].removeprefix("# "), *row[1:]] if row else row for row in top]
    text.header_row = header_row(top if _names_any(top, wanted) else unmarked, options, wanted)
    text.header_lines = sum(map(len, sources[: text.header_row]))
    below = [(r, s[0]) for r, s in zip(top, sources, strict=True)][text.header_row :]
    below = [(row, line) for row, line in below if any(row)]
    if text.header_row:
        names = _names(top[text.header_row - 1], below, wanted)
    else:
        names = numbered_names(max(len(row) for row, _ in below))
    text.width = len(names)
    return Source(names, text.batches, text.header_row, text.delimiter, text.notes)


def _names_any(rows: Iterable[list[str]], wanted: set[str]) -> bool:
    return any(fold(row[0]) in wanted for row in rows if row)


def _find_delimiter(path: Path, lines: list[str]) -> str:
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    rows = [line for line in lines if line.strip()]
    body = rows[len(rows) // 2 :]
    if not any(mark in line for line in body for mark in present):
        return " " if body and all(len(line.split()) > 1 for line in body) else ","
    if len(present) == 1:
        return present[0]
    import clevercsv

    with suppress(clevercsv.Error):
        sample = "".join(line.rstrip("\r\n")[:_TOP_CHARACTERS] + "\n" for line in lines)
        if dialect := clevercsv.Sniffer().sniff(sample, delimiters=present):
            return dialect.delimiter or ","
    raise ValueError(f"Cannot tell what separates the cells of {path}. Pass --delimiter.")


def _refuse_quoted_lines(path: Path, rows: Iterable[list[str]], lines: Iterable[list[str]]) -> None:
    quoted = [
        len(row) == 1 and source[0].startswith('"') and any(mark in row[0] for mark in _DELIMITERS)
        for row, source in zip(rows, lines, strict=True)
        if any(row)
    ]
    if len(quoted) > 1 and all(quoted):
        raise ValueError(
            f"Each line of {path} is inside quotes, which makes it one cell. A spreadsheet saves"
            " that if it has not split the columns: use its Text to Columns, or remove the quotes."
        )


def _names(header: list[str], below: list[tuple[list[str], str]], wanted: set[str]) -> list[str]:
    """A name for each cell of the rows ``below``, where the header's own do not line up."""
    if not below:
        return header
    rows = [row for row, _ in below[: len(below) // 2 + 1]]
    surplus = {len(row) - len(header) for row in rows}
    if header[0] == "#" and surplus == {-1}:  # NumPy's savetxt writes the header as a comment.
        return header[1:]
    commented = fold(header[0].removeprefix("# ")) in wanted or "e+" in below[0][1]
    if commented and fold(header[0]) not in wanted:
        header = [header[0].removeprefix("# "), *header[1:]]
    if surplus == {1} and not any(row[-1].strip() for row in rows):
        return [*header, ""]
    labels = [row[0] for row in rows]
    if surplus == {1} and len(set(labels)) == len(labels):  # R gives its row labels no name.
        counts = all(map(str.isdecimal, labels))
        if counts or below[0][1].startswith('"') or not any(map(is_numeral, labels)):
            return ["rownames", *header]
    return header


def _open_quote_error(number: int, source: list[str]) -> ValueError:
    return ValueError(
        f"Row {number} ({source[0].strip()[:60]!r}) opens a quote that is not closed where its"
        " cell ends. Close it, or remove it."
    )


@dataclass
class _Text:
    options: Namespace
    delimiter: str
    is_aligned: bool = False  # Whether a run of spaces is one delimiter.
    header_row: int = 0
    header_lines: int = 0
    width: int = 0
    notes: list[str] = field(default_factory=list)

    def records(self, lines: Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
        """The cells of each row, and the lines that they came from."""
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                taken.append(line.strip() + "\n" if self.is_aligned else line)
                yield taken[-1]

        for cells in csv.reader(feed(), delimiter=self.delimiter, skipinitialspace=self.is_aligned):
            yield cells, taken.copy()
            taken.clear()

    def batches(self) -> Iterator[Batch]:
        done = 0
        if self.options.encoding == "utf-8" and not self.is_aligned:
            with suppress(pa.ArrowInvalid):
                for batch in self._arrow_batches():
                    cells = (column.buffers()[2].to_pybytes() for column in batch.columns)
                    if any(b"\n" in text or b"\r" in text for text in cells):
                        break
                    yield Batch(np.arange(len(batch)) + self.header_row + done + 1, batch.columns)
                    done += len(batch)
                else:
                    return
        with _lines(self.options) as stream:
            lines = islice(stream, self.header_lines + done, None)
            rows = self._checked_rows(lines, self.header_row + done + 1)
            while part := list(islice(rows, max(BATCH_CELLS // 4 // self.width, 64))):
                numbers, table = zip(*part, strict=True)
                columns = [pa.array(column, pa.string()) for column in zip(*table, strict=True)]
                yield Batch(np.array(numbers), columns)

    def _arrow_batches(self) -> Iterator[pa.RecordBatch]:
        keys = [str(position) for position in range(self.width)]
        return pyarrow.csv.open_csv(
            self.options.data,
            pyarrow.csv.ReadOptions(
                skip_rows=self.header_lines,
                column_names=keys,
                use_threads=False,
                block_size=min(max(4096 * self.width, 2**20), 2**23),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )

    def _checked_rows(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not empty, with their numbers. A line of a footer is one cell."""
        footer: list[tuple[int, list[str]]] = []
        after_gap = False
        for number, (cells, source) in enumerate(self.records(lines), first):
            if len(source) > 1 or source[0].count('"') % 2:
                self._check_quotes(number, source)
            if not any(map(str.strip, cells)):
                after_gap = True
            elif number in self.options.skip_rows:
                continue
            elif len(cells) == self.width and not footer:
                after_gap = False
                yield number, cells
            else:
                footer.append((number, cells))
                is_remark = not any(map(is_numeral, cells[:1])) and len(cells) != self.width
                if not (after_gap and is_remark) or len(footer) > _MOST_FOOTER_ROWS:
                    raise self._ragged_error(*footer[0])
        for number, cells in footer:
            if 2 * sum(map(is_numeral, cells)) > len(cells):
                raise self._ragged_error(number, cells)
            yield number, [self.delimiter.join(cells), *[""] * (self.width - 1)]

    def _check_quotes(self, number: int, source: list[str]) -> None:
        try:
            settings = {"delimiter": self.delimiter, "skipinitialspace": self.is_aligned}
            list(csv.reader(source, strict=True, **settings))  # type: ignore[arg-type]
        except csv.Error as error:
            raise _open_quote_error(number, source) from error
        within = (line.split(self.delimiter) for line in source[1:-1])
        if any(len(row) == self.width <= 2 * sum(map(is_numeral, row)) for row in within):
            raise _open_quote_error(number, source)  # A second stray quote has closed it.
        rows_within = all(line.count(self.delimiter) >= self.width - 1 for line in source)
        if len(source) > 1 and rows_within and not self.notes:
            self.notes.append(
                f"Row {number} has a quoted cell of {len(source)} lines that each look like a row."
                " If they are rows, remove the quotes."
            )

    def _ragged_error(self, number: int, cells: list[str]) -> ValueError:
        expected = f"the header in row {self.header_row}" if self.header_row else "the table"
        return ValueError(
            f"Row {number} ({self.delimiter.join(cells)[:40]!r}) has {len(cells)} cells, but"
            f" {expected} has {self.width}. Mend it, or pass --skip-rows {number}, --delimiter or"
            " --header-row."
        )
