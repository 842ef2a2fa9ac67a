"""Applies an encoding to a file, with messages that speak of its rows and of the options."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from .._tables.cells import Notation, is_opaque
from .._tables.encoding import UNSEEN, Column, Encoding
from .._tables.names import counted
from ._source import Batch
from ._table import Table


def stray_error(column: Column, row: int, cell: str, as_text: str = "") -> ValueError:
    """For a cell that is not a number. ``as_text`` is the option that would accept words."""
    remedies = ["--na WORD if it marks a missing value", f"--skip-rows {row} to leave the row out"]
    if re.fullmatch(r"[-+]?[\d.,' ]*[.,][\d.,' ]*\d", cell.strip()) and column.unit != "%":
        remedies[0] = "--decimal point or --decimal comma"
    if as_text:
        remedies.append(f"{as_text} if the column holds labels")
    kind = f"numbers in {column.unit}" if column.unit else "finite numbers"
    return ValueError(
        f"Row {row} has {cell[:40]!r} in column {column.name!r}, which must hold {kind}. Mend it,"
        f" or pass {'; '.join(remedies)}."
    )


class Encoder:
    """Applies an encoding to one table, and counts the cells that had no usable value."""

    def __init__(self, table: Table, notation: Notation, rule: str) -> None:
        self._table = table
        self._notation = notation
        self._rule = rule
        self._gaps: Counter[str] = Counter()
        self._unseen: dict[str, str] = {}
        self.rows_with_gaps = 0

    def inputs(self, batch: Batch, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        """The features, with missing cells filled in, and which rows the rule keeps."""
        values = np.zeros((len(batch.rows), len(encoding.inputs)), order="F")
        incomplete = np.zeros(len(values), bool)
        for index, column in enumerate(encoding.inputs):
            if not column.features:
                continue
            values[:, index], unseen = self._read(batch, column, optional=False)
            gaps = np.isnan(values[:, index])
            if gaps.any():
                values[unseen, index] = UNSEEN
                incomplete |= gaps
                self._gaps[column.name] += int(gaps.sum())
        self.rows_with_gaps += int(incomplete.sum())
        return encoding.expand(values, fill=True), ~incomplete | (self._rule == "fill")

    def values(self, batch: Batch, column: Column, *, optional: bool = False) -> np.ndarray:
        """A column's numbers, or its indices among the levels. NaN where missing."""
        return self._read(batch, column, optional)[0]

    def _read(self, batch: Batch, column: Column, optional: bool) -> tuple[np.ndarray, np.ndarray]:
        cells = self.cells(batch, column)
        if is_opaque(cells):
            raise ValueError(f"Column {column.name!r} holds {cells.type}, not numbers or text.")
        values, stray = self._notation.values(cells, column)
        if stray.any():
            first = stray.argmax()
            if not column.levels:
                raise stray_error(column, batch.rows[first], str(cells[first].as_py()))
            self._unseen.setdefault(column.name, str(cells[first].as_py()).strip())
        if self._rule == "error" and not optional and np.isnan(values).any():
            first = np.isnan(values).argmax()
            cell = cells[first].as_py()
            found = "no value" if cell in (None, "") else f"the unusable value {cell!r}"
            raise ValueError(
                f"Row {batch.rows[first]} has {found} in column {column.name!r}. Mend it, or pass"
                " --missing drop or --missing fill."
            )
        return values, stray

    def cells(self, batch: Batch, column: Column) -> pa.Array:
        return batch.columns[self._table.header.find(column.name, "The name")]

    def note_gaps(self, dropped: str) -> None:
        """Say what the rule did. ``dropped`` is what becomes of a row that it drops."""
        for name, label in self._unseen.items():
            self._table.note(
                f"Column {name!r} has categories that the fit never saw, such as {label!r}. They"
                " count as missing."
            )
        if not self._gaps:
            return
        where = ", ".join(f"{count:,} in {name!r}" for name, count in self._gaps.most_common(5))
        where += ", ..." if len(self._gaps) > 5 else ""
        rows = f"{counted(self.rows_with_gaps, 'row')} with missing inputs ({where})"
        self._table.note(
            f"Filled in column means for {rows}."
            if self._rule == "fill"
            else f"{dropped} {rows}; --missing fill uses column means."
        )
