"""Applies an encoding to a file, with messages that speak of its rows and of the options."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .._tables.cells import MISSING_WORDS, Notation, encode_cells, plain_column
from .._tables.encoding import INVALID, KNOWN, UNSEEN, Column, Encoded, Encoding, unknown_among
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
    kind = f"{column.kind}s" if column.kind else kind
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
        # For each encoding or column that is in use: itself, and its form for this file.
        self._adapted: dict[int, tuple[Encoding | Column, Encoding]] = {}
        self.rows_with_gaps = 0

    def rows(self, batch: Batch, encoding: Encoding) -> tuple[Encoded, np.ndarray]:
        """The features, with missing cells filled in, and which rows the rule keeps."""
        adapted = self._adapt(encoding)
        features = np.empty((len(batch.rows), len(encoding.owners)), order="F")
        states = np.zeros((len(batch.rows), len(encoding.inputs)), np.uint8, order="F")
        incomplete = np.zeros(len(batch.rows), bool)
        for index in encoding.used:
            features[:, encoding.span(index)], states[:, index], gaps = self._read(
                batch, adapted, index, optional=False
            )
            incomplete |= gaps
            self._gaps += Counter({encoding.names[index]: int(gaps.sum())})
        self.rows_with_gaps += int(incomplete.sum())
        kept = ~incomplete | (self._rule == "fill")
        return Encoded(features, encoding, unknown_among(states)), kept

    def values(self, batch: Batch, column: Column, *, optional: bool = False) -> np.ndarray:
        """A column's numbers, or its indices among the levels. NaN where missing."""
        features, states, _ = self._read(batch, self._adapt(column), 0, optional)
        return np.where(states == KNOWN, features[:, 0], np.nan)

    def _adapt(self, part: Encoding | Column) -> Encoding:
        if id(part) not in self._adapted:
            if isinstance(part, Encoding):
                columns = part.inputs
            elif part.levels:
                columns = [Column.of_codes(part.name, part.levels)]
            else:
                columns = [replace(part, means=[0.0], marks_missing=False, missing_codes=())]
            words = self._notation.missing_words
            adapted = Encoding(columns, decimal=self._notation.decimal)
            adapted.missing_words = None if words == MISSING_WORDS else list(words)
            self._adapted[id(part)] = part, adapted
        return self._adapted[id(part)][1]

    def _read(
        self, batch: Batch, encoding: Encoding, index: int, optional: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An input's features, its cells' states, and which cells count as missing."""
        column = encoding.inputs[index]
        cells = self.cells(batch, column)
        features, states = encode_cells(encoding, index, cells)
        worst, gaps = states.argmax(), states != KNOWN
        if states[worst] == INVALID:
            raise stray_error(column, batch.rows[worst], str(cells[worst].as_py()))
        if column.kind == "effects" and not column.gives_codes:
            gaps &= states != UNSEEN  # Among many labels, new ones are usual.
        elif states[worst] == UNSEEN:
            self._unseen.setdefault(column.name, str(cells[worst].as_py()).strip())
        if self._rule == "error" and not optional and gaps.any():
            cell = cells[gaps.argmax()].as_py()
            found = "no value" if cell in (None, "") else f"the unusable value {cell!r}"
            raise ValueError(
                f"Row {batch.rows[gaps.argmax()]} has {found} in column {column.name!r}. Mend it,"
                " or pass --missing drop or --missing fill."
            )
        return features, states, gaps

    def cells(self, batch: Batch, column: Column) -> pa.Array:
        return plain_column(batch.columns[self._table.header.find(column.name, "The name")])

    def note_gaps(self, dropped: str) -> None:
        """Say what the rule did. ``dropped`` is what becomes of a row that it drops."""
        for name, label in self._unseen.items():
            self._table.note(
                f"Column {name!r} has categories that the fit never saw, such as {label!r}. They"
                f" count as {'an average category' if self._rule == 'fill' else 'missing'}."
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
