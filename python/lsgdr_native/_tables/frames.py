"""Tallies and encodes pandas, Polars and Arrow frames, arrays of objects, and single rows."""

import datetime
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import (
    AS_WRITTEN,
    MISSING_WORDS,
    Notation,
    clean_text,
    encode_cells,
    plain_column,
    sniff_decimal,
    time_type,
)
from .decisions import Tally, tally_column
from .encoding import DURATION, INVALID, KNOWN, MARKED_GAP, UNSEEN, Column, Encoded, Encoding
from .profile import Profile


def _cells(X: Any, position: int) -> pa.Array:
    """A column of a frame or an array. Categories stay a dictionary."""
    polars = sys.modules.get("polars")
    if isinstance(X, pa.Table | pa.RecordBatch):
        column = X.column(position)
    elif polars and isinstance(X, polars.DataFrame):
        series = X.to_series(position)
        if str(series.dtype).endswith("Int128"):  # Arrow has no such type.
            series = series.cast(polars.Float64)
        column = _from_objects(series) if series.dtype.is_object() else series.to_arrow()
    else:
        column = _from_pandas(X[:, position] if isinstance(X, np.ndarray) else X.iloc[:, position])
    if pa.types.is_dictionary(column.type):
        return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    cells = plain_column(column)
    if "binary" in str(cells.type):  # SciPy's and SAS's readers give text as bytes.
        with suppress(pa.ArrowException):
            cells = cells.cast(pa.string())
    return cells


def _from_pandas(series: Any) -> pa.Array:
    if str(series.dtype) == "category":
        codes, categories = series.cat.codes.to_numpy(), series.cat.categories
        labels = pa.array(categories) if categories.dtype.kind in "iufM" else None
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0),
            _from_objects(categories) if labels is None else labels,
            ordered=bool(series.cat.ordered),
        )
    if isinstance(series, np.ndarray) and series.dtype.kind in "mM":
        if np.datetime_data(series.dtype)[0] not in ("ms", "us", "ns"):
            series = series.astype(f"{series.dtype.kind}8[s]")
        series = np.ascontiguousarray(series)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Such as numbers among words.
        return _from_objects(series)


def _is_null(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if cell is None or (pandas and (cell is pandas.NA or cell is pandas.NaT)):
        return True
    return isinstance(cell, float | np.generic) and bool(cell != cell)


def _from_objects(cells: Any) -> pa.Array:
    return pa.array((None if _is_null(cell) else str(cell) for cell in cells), pa.string())


def _shows_decimal_points(columns: dict[int, pa.Array]) -> bool:
    """Then commas group thousands. Otherwise a cell with a comma is no number."""
    with suppress(ValueError):  # The mark could be either.
        rows = np.arange(min(map(len, columns.values()), default=0))
        return sniff_decimal({str(p): c for p, c in columns.items()}, rows, None) == "point"
    return False


def holds_times(X: Any, position: int) -> bool:
    return time_type(_cells(X.iloc[:0] if hasattr(X, "iloc") else X[:0], position)) is not None


def profile_of_numbers(values: np.ndarray) -> Profile:
    profile = Profile()
    profile.add_numbers(values[np.isfinite(values)])
    return profile


def tally_frame(
    X: Any, numeric: list[bool], profiled: Collection[int], weights: np.ndarray | None
) -> Tally:
    """Columns of a ``numeric`` type get no profile unless they are among ``profiled``."""
    rows = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights > 0)
    weights = None if weights is None else weights[rows]
    others = {p: _cells(X, p) for p, is_numeric in enumerate(numeric) if not is_numeric}
    decimal = "point" if _shows_decimal_points(others) else None
    notation = Notation(decimal, MISSING_WORDS)
    numbers, profiles = [], {}
    for position, is_numeric in enumerate(numeric):
        cells = _cells(X, position) if is_numeric else others[position]
        cells = cells if weights is None else cells.take(rows)
        if is_numeric and position not in profiled:
            values = notation.numbers(cells)[0]
        else:
            profile = profiles[position] = Profile()
            values = profile.add(cells, rows, notation)
            # Another part of the table may show that digits here are labels.
            is_typed = is_numeric or pa.types.is_temporal(cells.type)
            if not (is_typed or profile.opaque or profile.is_duration):
                profile.add_labels(cells, AS_WRITTEN, weights)
        numbers.append(tally_column(values, weights))
    return Tally(len(rows), np.concatenate(numbers), profiles, decimal)


def stray_error(column: Column, row: int, cell: str) -> ValueError:
    remedy = "If it marks a missing cell, read it as one, as read_csv's na_values does."
    if "," in cell:
        remedy = "Say what its comma means, as read_csv's thousands and decimal do."
    remedy += " If the column holds labels, give it a categorical type."
    wanted = f"finite numbers. {remedy}"
    if column.kind:
        wanted = f"{column.kind}s, as in the fit."
    return ValueError(
        f"X has {cell[:40]!r} in row {row} of column {column.name!r}, which must hold {wanted}"
    )


def _report(
    encoding: Encoding, states: np.ndarray, cell: Callable[[int, int], Any], quiet: bool
) -> None:
    """Refuse an invalid cell and, unless ``quiet``, warn of unseen categories."""
    for index in np.flatnonzero(states.max(axis=0, initial=KNOWN) >= UNSEEN).tolist():
        column, row = encoding.inputs[index], int(states[:, index].argmax())
        if states[row, index] == INVALID:
            raise stray_error(column, row, str(cell(row, index)))
        if not quiet and column.kind != "effects":  # Among many labels, new ones are usual.
            warnings.warn(
                f"Column {column.name!r} has categories that the fit never saw, such as"
                f" {cell(row, index)!r}. They count as an average category.",
                UserWarning,
                stacklevel=2,
            )


def encode_frame(X: Any, encoding: Encoding, positions: Sequence[int], *, quiet: bool) -> Encoded:
    """``positions`` says where X has each input that is used."""
    features = np.empty((X.shape[0], len(encoding.owners)), order="F")
    states = np.zeros((X.shape[0], len(encoding.inputs)), np.uint8, order="F")
    places = dict(zip(encoding.used, positions, strict=True))
    for index, position in places.items():
        cells = _cells(X, position)
        features[:, encoding.span(index)], states[:, index] = encode_cells(encoding, index, cells)
    _report(encoding, states, lambda row, index: _cells(X, places[index])[row].as_py(), quiet)
    return encoding.finish(features, states)


def encode_rows(rows: list[tuple[Any, ...]], encoding: Encoding, *, quiet: bool) -> Encoded:
    """Each row has a cell for each input that is used."""
    features, states, worst = encoding.schema.encode_rows(rows, partial(_simplify, encoding))
    if worst <= (MARKED_GAP if encoding.missing == "fill" else KNOWN):
        return Encoded(features, encoding)
    if worst >= UNSEEN:
        _report(encoding, states, lambda row, index: rows[row][encoding.used.index(index)], quiet)
    return encoding.finish(features, states)


def _simplify(encoding: Encoding, cell: Any, index: int) -> Any:
    """None, a float, a string, or a type and seconds: what the schema takes."""
    column = encoding.inputs[index]
    if _is_null(cell):
        return None
    if isinstance(cell, np.timedelta64):
        return DURATION, float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, datetime.timedelta) and not column.levels:
        return DURATION, cell.total_seconds()
    if isinstance(cell, np.datetime64):
        return str(cell.astype(np.promote_types(cell.dtype, "M8[s]")))
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, Real | np.bool_) and not (column.levels and isinstance(cell, Integral)):
        return float(cell)
    if isinstance(cell, Collection) and not isinstance(cell, str | bytes):
        raise ValueError(
            f"Column {column.name!r} of X holds a {type(cell).__name__}, not numbers or text."
            " A dict is one row: make a data frame of several."
        )
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return clean_text(text, is_label=bool(column.levels))
