"""The data rows of a file: those below the header that are not empty, skipped or a footer."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from .._tables.cells import MISSING_WORDS, Notation, sniff_decimal
from .._tables.names import Header
from ._formats import open_source
from ._source import MOST_FOOTER_ROWS, Batch, empty_rows, is_numeral, remarks_note

_TOTAL = re.compile(
    r"\s*((grand )?(totals?|sum|mean|average)|avg|median|std?\.? ?dev\.?)\s*:?\s*", re.IGNORECASE
)
_QUIET_SECONDS = 2


def progress_bar(text: str, show: bool | None, unit: str, total: int | None = None) -> tqdm:
    """A bar on stderr. With ``show=None`` it appears on a terminal, if the step is long."""
    return tqdm(
        desc=text,
        total=total,
        unit=f" {unit}",
        disable=None if show is None else not show,
        delay=0 if show else _QUIET_SECONDS,
        leave=False,
    )


class Table:
    """A file that can be read any number of times, in bounded memory unless it is a workbook."""

    def __init__(self, options: Namespace, wanted: Sequence[str]) -> None:
        self._options = options
        self._source = open_source(options, wanted)
        self._notes: dict[str, None] = {}
        self.path = options.data
        self.header = Header(
            self._source.names,
            "If those are not the names, pass --header-row, --no-header or --delimiter.",
        )
        self.header_row = self._source.header_row
        self.delimiter = self._source.delimiter
        if (self.header_row or 0) > 1 and options.header_row is None:
            self.note(f"Took row {self.header_row} as the header; --header-row chooses another.")

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the file was read."""
        return [*self._source.notes, *self._notes]

    def note(self, text: str) -> None:
        self._notes[text] = None

    def notation(self, positions: Sequence[int], missing_words: Sequence[str] | None) -> Notation:
        """How these columns write numbers and missing cells."""
        words = tuple(MISSING_WORDS if missing_words is None else missing_words)
        first = next(self.batches())
        columns = {self.header.names[position]: first.columns[position] for position in positions}
        decimal = self._options.decimal or sniff_decimal(columns, first.rows, self.delimiter)
        if decimal == "comma" and not self._options.decimal:
            self.note("Read commas as decimal marks; --decimal chooses otherwise.")
        return Notation(decimal, words)

    def batches(self, doing: str | None = None) -> Iterator[Batch]:
        """At least one batch, none of them empty. ``doing`` labels a progress bar."""
        found = False
        with progress_bar(doing or "", self._options.progress if doing else False, "rows") as bar:
            for batch in self._without_footer(self._filled_batches()):
                if len(batch.rows):
                    found = True
                    yield batch
                    bar.update(len(batch.rows))
        if not found:
            raise ValueError(f"{self.path} has a header but no rows.")

    def _filled_batches(self) -> Iterator[Batch]:
        for batch in self._source.batches():
            batch = batch.select(~np.isin(batch.rows, self._options.skip_rows))
            if self.header_row is not None:
                batch = batch.select(~empty_rows(batch))
            if len(batch.rows):
                yield batch

    def _without_footer(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Leaves out the remarks below an empty row at the end, and last rows of totals."""
        last, row_before = next(batches, None), self.header_row or 0
        if last is None:
            return
        for batch in batches:
            yield last
            last, row_before = batch, last.rows[-1]
        if self.header_row is not None and len(last.columns) > 1:
            start = None
            for index in range(len(last.rows))[: -MOST_FOOTER_ROWS - 1 : -1]:
                filled = [
                    c[index].as_py() for c in last.columns if c[index].as_py() not in (None, "")
                ]
                if len(filled) != 1 or not isinstance(filled[0], str) or is_numeral(filled[0]):
                    break
                if last.rows[index] > 1 + (last.rows[index - 1] if index else row_before):
                    start = last.rows[index]
            if start:
                self.note(remarks_note(start))
                last = last.select(last.rows < start)
        yield last if self.header_row is None else self._without_total(last)

    def _without_total(self, batch: Batch) -> Batch:
        if len(batch.rows) < 3:
            return batch
        filled = (column for column in batch.columns if column[-1].as_py() not in (None, ""))
        column = next(filled)
        label = str(column[-1].as_py())
        # A label that other rows have too is a category.
        if not _TOTAL.fullmatch(label) or column.to_pylist().count(label) > 1:
            return batch
        self.note(f"Left out row {batch.rows[-1]}, a row of totals.")
        return self._without_total(batch.select(batch.rows != batch.rows[-1]))
