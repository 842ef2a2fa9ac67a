"""Learns an encoding from pandas, Polars and Arrow frames or from arrays, and applies it."""

import sys
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import MISSING_WORDS, Notation, is_opaque, plain_column, sniff_decimal
from .encoding import MOST_LEVELS, UNSEEN, Column, Encoding, looks_like_identifiers
from .names import Header, listed, names_row_labels
from .profile import Profile, count_levels

# A frame has nulls of its own, so "NA" may be a label. Among numbers it can only be a gap.
_LABELS = Notation(None, ())


def _cells(X: Any, position: int) -> tuple[pa.Array, bool]:
    """A column of a frame or an array, and whether its type says that it holds categories."""
    if isinstance(X, pa.Table | pa.RecordBatch):
        column = X.column(position)
    elif hasattr(X, "to_series"):
        series = X.to_series(position)
        column = _from_objects(series) if series.dtype.is_object() else series.to_arrow()
    else:
        column = _from_pandas(X.iloc[:, position] if hasattr(X, "iloc") else X[:, position])
    cells = plain_column(column)
    if "binary" in str(cells.type):  # SciPy's and SAS's readers give text as bytes.
        with suppress(pa.ArrowException):
            cells = cells.cast(pa.string())
    return cells, pa.types.is_dictionary(column.type)


def _from_pandas(series: Any) -> pa.Array:
    if hasattr(series, "cat"):
        codes, categories = series.cat.codes.to_numpy(), series.cat.categories
        plain = categories.dtype.kind in "iuf"
        labels = pa.array(categories.to_numpy()) if plain else _from_objects(categories)
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Such as numbers among words.
        return _from_objects(series)


def _from_objects(cells: Any) -> pa.Array:
    pandas = sys.modules.get("pandas")
    gaps = (None, pandas.NA, pandas.NaT) if pandas else (None,)

    def text(cell: Any) -> str | None:
        missing = any(cell is gap for gap in gaps) or (isinstance(cell, float) and np.isnan(cell))
        return None if missing else str(cell)

    return pa.array(map(text, cells), pa.string())


def _shows_decimal_points(columns: dict[int, tuple[pa.Array, bool]]) -> bool:
    """Then commas group thousands. Otherwise a cell with a comma is no number."""
    texts = {str(p): cells for p, (cells, is_declared) in columns.items() if not is_declared}
    with suppress(ValueError):  # The mark could be either.
        rows = np.arange(min(map(len, texts.values()), default=0))
        return sniff_decimal(texts, rows, None) == "point"
    return False


@dataclass
class _Text:
    """What a column that is not of a numeric type has shown."""

    profile: Profile
    is_declared: bool
    labelled: int = 0
    levels: dict[str, float] = field(default_factory=dict)


@dataclass
class Tally:
    """What an encoding is learned from. The tallies of a table's parts merge into the whole's."""

    rows: int
    numbers: np.ndarray  # For each column: how many it has, their weight and their weighted sum.
    texts: dict[int, _Text]
    decimal: str | None = None

    @classmethod
    def of_matrix(cls, X: Any, weights: np.ndarray | None) -> "Tally":
        """Of a float array or a CSR matrix."""
        weights = np.ones(X.shape[0]) if weights is None else weights
        present = np.array([weights > 0, weights], float)
        numbers = np.zeros((3, X.shape[1]))
        numbers[:2] = present.sum(axis=1, keepdims=True)
        step = max(2**20 // X.shape[1], 1) if isinstance(X, np.ndarray) else 2**16
        for start in range(0, X.shape[0], step):
            rows = slice(start, start + step)
            block, gaps = X[rows].astype(float), X[rows].astype(float)
            cells, marks = (block, gaps) if isinstance(X, np.ndarray) else (block.data, gaps.data)
            marks[...] = ~np.isfinite(cells)
            cells[marks > 0] = 0
            numbers[:2] -= present[:, rows] @ gaps
            numbers[2] += weights[rows] @ block
        return cls(int(present[0].sum()), numbers, {})

    @classmethod
    def of_frame(cls, X: Any, numeric: list[bool], weights: np.ndarray | None) -> "Tally":
        rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights > 0)
        weights = None if weights is None else weights[rows]
        numbers, texts = np.zeros((3, len(numeric))), {}
        others = {p: _cells(X, p) for p, is_numeric in enumerate(numeric) if not is_numeric}
        decimal = "point" if _shows_decimal_points(others) else None
        notation = Notation(decimal, MISSING_WORDS)
        for position, is_numeric in enumerate(numeric):
            cells, is_declared = others.get(position) or _cells(X, position)
            cells = cells if weights is None else cells.take(rows)
            if is_numeric:
                values = notation.numbers(cells)[0]
            else:
                text = texts[position] = _Text(Profile(""), is_declared)
                values = text.profile.add(cells, rows, notation)[0]
                if not text.profile.opaque:
                    text.labelled = count_levels(text.levels, cells, _LABELS, weights)
            numbers[:, [position]] = cls.of_matrix(values[:, None], weights).numbers
        return cls(len(rows), numbers, texts, decimal)

    def merged(self, later: "Tally") -> "Tally":
        """The tally of both. It takes over their parts."""
        texts = later.texts | self.texts
        for position in self.texts.keys() & later.texts.keys():
            text, more = texts[position], later.texts[position]
            text.profile.merge(more.profile)
            text.is_declared |= more.is_declared
            text.labelled += more.labelled
            for level, weight in more.levels.items() if len(text.levels) <= MOST_LEVELS else ():
                text.levels[level] = text.levels.get(level, 0) + weight
        decimal = self.decimal or later.decimal
        return Tally(self.rows + later.rows, self.numbers + later.numbers, texts, decimal)

    def settle(self, names: list[str], missing: str, origin: str) -> Encoding:
        """Decide what each column is. A warning names those that are left out."""
        left_out: dict[str, list[str]] = defaultdict(list)
        inputs = []
        for position, name in enumerate(names):
            filled, weight, total = self.numbers[:, position].tolist()
            column = Column(name, means=[total / weight if filled and weight > 0 else 0.0])
            if names_row_labels(name):
                left_out["row labels"].append(name)
                column = Column(name)
            elif text := self.texts.get(position):
                if reason := _reason_to_leave_out(name, text):
                    left_out[reason].append(name)
                    column = Column(name)
                elif text.is_declared or not text.profile.is_numeric:
                    column, filled = Column.of_categories(name, text.levels), text.labelled
                elif text.profile.first_word:
                    raise _stray_error(name, *text.profile.first_word)
                else:
                    column.unit = text.profile.unit
            if missing == "fill" and filled:
                column.mark_gaps(self.rows - round(filled))
            inputs.append(column)
        notes = [f"Left out {listed(which)}: {reason}." for reason, which in left_out.items()]
        encoding = Encoding(
            inputs, missing=missing, decimal=self.decimal, origin=origin, whole_inputs=True
        )
        if not encoding.features:
            raise ValueError(" ".join(["X has no column that varies and can be an input.", *notes]))
        if notes:
            warnings.warn(" ".join(notes), UserWarning, stacklevel=2)
        return encoding


def _reason_to_leave_out(name: str, text: _Text) -> str | None:
    if text.is_declared and len(text.levels) > MOST_LEVELS:
        raise ValueError(
            f"Column {name!r} of X has over {MOST_LEVELS:,} categories, which is the most that an"
            " input may have. Merge the rare ones, or pass it as groups."
        )
    if text.is_declared and text.levels:
        return None
    if text.profile.unusable or text.profile.is_numeric:
        return text.profile.unusable
    if looks_like_identifiers(len(text.levels), text.labelled):
        return "identifiers or free text; a column of a categorical type is kept"
    return None


def _stray_error(name: str, row: int, cell: str) -> ValueError:
    remedy = "If it marks a missing cell, read it as one, as read_csv's na_values does."
    if "," in cell:
        remedy = "Say what its comma means, as read_csv's thousands and decimal do."
    return ValueError(
        f"X has {cell[:40]!r} in row {row} of column {name!r}, which must hold finite numbers."
        f" {remedy} If the column holds labels, give it a categorical type."
    )


def positions_of(encoding: Encoding, names: list[str]) -> list[int]:
    """Where a model from the command line finds its inputs among a frame's columns."""
    return Header(names, hint="").match(encoding.names)


def read_values(X: Any, encoding: Encoding, positions: list[int], *, quiet: bool) -> np.ndarray:
    """What `Encoding.expand` takes. Unless ``quiet``, a warning names any unseen categories."""
    words = MISSING_WORDS if encoding.missing_words is None else tuple(encoding.missing_words)
    notation = Notation(encoding.decimal, words)
    values = np.zeros((X.shape[0], len(positions)), order="F")
    for index, (column, position) in enumerate(zip(encoding.inputs, positions, strict=True)):
        if not column.features:
            continue
        cells = _cells(X, position)[0]
        if is_opaque(cells):
            raise ValueError(
                f"Column {column.name!r} of X holds {cells.type}, not numbers or text."
            )
        values[:, index], stray = notation.values(cells, column)
        if stray.any() and not (quiet and column.levels):
            row = int(stray.argmax())
            if not column.levels:
                raise _stray_error(column.name, row, str(cells[row].as_py()))
            warnings.warn(
                f"Column {column.name!r} has categories that the fit never saw, such as"
                f" {cells[row].as_py()!r}. They count as an average category.",
                UserWarning,
                stacklevel=2,
            )
        values[stray, index] = UNSEEN
    return values
