"""How columns become numbers. A saved model carries this, so that new rows are read alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ._cells import Notation, is_opaque
from ._formats import Batch
from ._names import counted, fold
from ._table import Table

_KEY = "command_line"  # In the estimator's metadata_.


@dataclass
class Column:
    """A column of numbers or, if it has levels, of categories."""

    name: str
    levels: list[str] = field(default_factory=list)  # The first is the reference.
    unit: str = ""  # Written beside each number.
    means: list[float] = field(default_factory=list)  # Of its features, for missing cells.

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[1:]] if self.levels else [self.name]


@dataclass
class Encoding:
    inputs: list[Column]
    targets: list[Column] = field(default_factory=list)
    missing: str = "drop"
    missing_words: list[str] | None = None

    @property
    def features(self) -> list[str]:
        return [feature for column in self.inputs for feature in column.features]

    def store(self, estimator: Any) -> None:
        estimator.feature_names_in_ = np.array(self.features, object)
        estimator.metadata_[_KEY] = asdict(self)

    @classmethod
    def of(cls, estimator: Any) -> "Encoding | None":
        """The encoding of a loaded model, or None if it has no column names."""
        if _KEY in estimator.metadata_:
            stored = estimator.metadata_[_KEY]
            inputs, targets = ([Column(**c) for c in stored[key]] for key in ("inputs", "targets"))
            return cls(inputs, targets, stored["missing"], stored["missing_words"])
        names = getattr(estimator, "feature_names_in_", None)
        return None if names is None else cls.numeric(estimator, names)

    @classmethod
    def numeric(cls, estimator: Any, names: Sequence[str]) -> "Encoding":
        means = getattr(estimator, "mean_", np.full(len(names), np.nan))
        return cls([Column(name, means=[mean]) for name, mean in zip(names, means, strict=True)])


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

    def inputs(self, batch: Batch, columns: Sequence[Column]) -> np.ndarray:
        """The features. Missing cells are filled in, refused or left as NaN, by the rule."""
        X = np.empty((len(batch.rows), sum(len(column.means) for column in columns)), order="F")
        incomplete = np.zeros(len(X), bool)
        start = 0
        for column in columns:
            block = X[:, start : start + len(column.means)]
            start += len(column.means)
            values = self.values(batch, column)
            block[:] = (
                values[:, None] == np.arange(1, len(column.levels))
                if column.levels
                else values[:, None]
            )
            gaps = np.isnan(values)
            if gaps.any():
                block[gaps] = column.means if self._rule == "fill" else np.nan
                incomplete |= gaps
                self._gaps[column.name] += int(gaps.sum())
        self.rows_with_gaps += int(incomplete.sum())
        return X

    def values(self, batch: Batch, column: Column, *, optional: bool = False) -> np.ndarray:
        """A column's numbers, or its indices among the levels. NaN where missing."""
        cells = self.cells(batch, column)
        if is_opaque(cells):
            raise ValueError(f"Column {column.name!r} holds {cells.type}, not numbers or text.")
        if column.levels:
            values = self._codes(cells, column)
        else:
            values, stray = self._notation.numbers(cells, column.unit)
            if stray.any():
                first = stray.argmax()
                raise stray_error(column, batch.rows[first], str(cells[first].as_py()))
        if self._rule == "error" and not optional and np.isnan(values).any():
            first = np.isnan(values).argmax()
            cell = cells[first].as_py()
            found = "no value" if cell in (None, "") else f"the unusable value {cell!r}"
            raise ValueError(
                f"Row {batch.rows[first]} has {found} in column {column.name!r}. Mend it, or pass"
                " --missing drop or --missing fill."
            )
        return values

    def cells(self, batch: Batch, column: Column) -> pa.Array:
        return batch.columns[self._table.header.find(column.name, "The name")]

    def _codes(self, cells: pa.Array, column: Column) -> np.ndarray:
        labels, indices = self._notation.labels(cells)
        exact = {level: code for code, level in enumerate(column.levels)}
        spellings = Counter(map(fold, column.levels))
        loose = {fold(level): code for level, code in exact.items() if spellings[fold(level)] == 1}
        codes = [exact.get(label, loose.get(fold(label), np.nan)) for label in labels]
        for label, code in zip(labels, codes, strict=True):
            if np.isnan(code):
                self._unseen.setdefault(column.name, label)
        return np.array([*codes, np.nan])[indices]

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
