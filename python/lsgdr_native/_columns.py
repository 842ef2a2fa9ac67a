"""X as users have it: its names are checked, its cells encoded, and the core gets a view."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._cautions import DataWarning
from ._tables.decisions import Decisions, Rules, Tally, plain_means
from ._tables.encoding import Column, Encoded, Encoding, NumberColumns
from ._tables.identifiers import may_identify
from ._tables.names import Header, listed

Array = NDArray[Any]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_FEW_ROWS = 32  # Up to here, Python's objects are quicker to read than columns are.


def refuse_masked(name: str, values: Any) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries, but must have no missing values.")


def missing_error(name: str, gaps: Any) -> ValueError:
    row = np.nonzero(np.asarray(gaps))[0][0]
    return ValueError(f"{name} is missing in row {row}, but must have no missing values.")


def refuse_missing_times(name: str, values: Any) -> None:
    """NumPy makes a huge number of NaT."""
    columns = [values]
    if _is_from(values, "pandas", "DataFrame"):
        columns = [values.iloc[:, j] for j, kind in enumerate(values.dtypes) if kind.kind in "mM"]
    for column in columns:
        if getattr(getattr(column, "dtype", None), "kind", None) in ("m", "M"):
            gaps = np.asarray(column != column)
            if gaps.any():
                raise missing_error(name, gaps)


def takes_tables(estimator: Any) -> bool:
    """Whether it learns an encoding of text, categories and missing cells."""
    return hasattr(estimator, "missing")


def _is_from(X: Any, library: str, *types: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(X, tuple(getattr(module, name) for name in types))


def is_pandas(values: Any) -> bool:
    return _is_from(values, "pandas", "DataFrame", "Series")


def column_labels(X: Any) -> list[Any] | None:
    """A frame's column labels, of any type."""
    if _is_from(X, "polars", "LazyFrame"):
        raise ValueError("X is a Polars LazyFrame, but must have its rows: pass X.collect().")
    if getattr(X, "ndim", 2) == 1:  # A series may have a label "columns".
        return None
    is_arrow = _is_from(X, "pyarrow", "Table", "RecordBatch")
    labels = X.column_names if is_arrow else getattr(X, "columns", None)
    return None if labels is None else list(labels)


def _names(X: Any) -> list[str] | None:
    """The names of the columns, by scikit-learn's rule: only strings count."""
    labels = column_labels(X) or []
    strings = sum(isinstance(label, str) for label in labels)
    if 0 < strings < len(labels):
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X has"
            " other labels too. Use X.columns = X.columns.astype(str)."
        )
    if strings and len(set(labels)) < strings:
        twice = next(label for label in labels if labels.count(label) > 1)
        raise ValueError(f"X has two columns named {twice!r}, but must have unique column names.")
    return labels if strings else None


def _numeric_columns(X: Any) -> list[bool] | None:
    """Which columns of a frame have a type of numbers or booleans. None for other tables."""
    if _is_from(X, "pandas", "DataFrame"):
        return [dtype.kind in "biuf" for dtype in X.dtypes]
    if _is_from(X, "polars", "DataFrame"):
        kinds = ("Int", "UInt", "Float", "Boolean")  # NumPy has no integers of 128 bits.
        return [str(t).startswith(kinds) and not str(t).endswith("128") for t in X.dtypes]
    if _is_from(X, "pyarrow", "Table", "RecordBatch"):
        types = sys.modules["pyarrow"].types
        tests = types.is_integer, types.is_floating, types.is_boolean
        return [any(test(kind) for test in tests) for kind in X.schema.types]
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM" and X.ndim == 2:
        return [False] * X.shape[1]
    return None


def _has_only_times_beside_numbers(X: Any) -> bool:
    numeric = _numeric_columns(X) or ()
    if all(numeric):
        return False
    from ._tables.frames import holds_times

    return all(is_numeric or holds_times(X, j) for j, is_numeric in enumerate(numeric))


def _as_matrix(X: Any, least_rows: int, fills: bool = False) -> Any:
    is_plain = type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2
    if is_plain and X.size:
        return X
    from sklearn.utils.validation import check_array

    if fills and isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    refuse_masked("X", X)
    if getattr(getattr(X, "dtype", None), "kind", None) in ("m", "M") and X.ndim != 2:
        raise ValueError(f"X has {X.ndim} dimension(s), but must have 2.")
    if _has_only_times_beside_numbers(X):
        raise ValueError("X holds dates or durations, but must hold numbers, as in the fit.")
    try:
        return check_array(
            X,
            accept_sparse="csr",
            dtype=list(_FLOATS),
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
            input_name="X",
        )
    except (TypeError, ValueError) as error:
        numeric = _numeric_columns(X) or []
        others = [name for name, ok in zip(column_labels(X) or [], numeric, strict=False) if not ok]
        if not others and "string to float" not in str(error):
            raise
        raise ValueError(
            f"X must hold numbers, but has other cells{f' in {listed(others)}' if others else ''}"
            f" ({error}). AdaptiveSDR and the predictors take text and categories if they are"
            " fitted to a data frame that has them."
        ) from error


def _suspects(X: Any) -> list[int]:
    """The columns that may count or name the rows."""
    return [j for j, name in enumerate(_names(X) or ()) if may_identify(name, j)]


def needs_encoding(estimator: Any, X: Any) -> bool:
    """Whether a fit to a table like X must first tally its cells."""
    if isinstance(X, Encoded):
        return False
    if not takes_tables(estimator):
        return _has_only_times_beside_numbers(X)
    if estimator.missing == "fill" or estimator._group_column:
        return True
    return not all(_numeric_columns(X) or ()) or bool(_suspects(X))


def tally(X: Any, weights: Array | None) -> Tally:
    numeric, suspects = _numeric_columns(X), _suspects(X)
    if numeric is not None and not all(numeric):
        from ._tables.frames import tally_frame

        return tally_frame(X, numeric, suspects, weights)
    matrix = _as_matrix(X, 0, fills=True)
    rows = matrix.shape[0] if weights is None else int(np.count_nonzero(weights > 0))
    given = np.empty((0, 0)) if weights is None else weights
    cells = Tally(rows, _core.tally_numbers(to_table(matrix), given))
    if suspects and isinstance(matrix, np.ndarray):
        from ._tables.frames import profile_of_numbers

        present = slice(None) if weights is None else weights > 0
        cells.profiles = {j: profile_of_numbers(matrix[present, j]) for j in suspects}
    return cells


def _stray_error(column: Column, row: int, cell: str) -> ValueError:
    from ._tables.frames import stray_error

    return stray_error(column, row, cell)


def _settle(estimator: Any, cells: Tally, names: list[str], origin: str) -> Encoding:
    """Decide what each column is. A warning says what was not taken as it is."""
    missing, is_whole = getattr(estimator, "missing", "error"), takes_tables(estimator)
    rules = Rules(
        missing == "fill",
        _stray_error,
        "a categorical type keeps a column as labels, and another name keeps its numbers",
        has_cycles=is_whole,
        finds_codes=not hasattr(estimator, "bounds"),  # A simulator's inputs were chosen.
    )
    if not estimator._group_column and (means := plain_means(cells, names, rules)) is not None:
        numbers = NumberColumns(names, means)
        return Encoding(numbers, [], missing, None, cells.decimal, origin, is_whole, has_gaps=False)
    inputs = {j: name for j, name in enumerate(names) if name != estimator._group_column}
    decided = Decisions(cells, inputs, rules)
    columns = [decided.columns.get(j) or Column(name) for j, name in enumerate(names)]
    encoding = Encoding(columns, [], missing, None, cells.decimal, origin, is_whole)
    encoding.has_gaps = any(decided.gaps.values())
    tell_of_columns(encoding, decided.notes)
    return encoding


def tell_of_columns(encoding: Encoding, notes: list[str]) -> None:
    if not encoding.used:
        raise ValueError(" ".join(["X has no column that varies and can be an input.", *notes]))
    if notes:
        warnings.warn(" ".join(notes), DataWarning, stacklevel=2)


def record_columns(estimator: Any, X: Any, cells: Tally | None = None) -> None:
    """Begin a fit to tables like X, whose cells are tallied if `needs_encoding` said so."""
    names, encoding = _names(X), None
    if cells is not None:
        labels = column_labels(X) or [f"x{j}" for j in range(len(cells.numbers))]
        origin = "names" if names else "positions"
        if not cells.rows:  # The checks of X and of the weights will say what is wrong.
            cells.profiles = {}
        encoding = _settle(estimator, cells, list(map(str, labels)), origin)
    elif isinstance(X, Encoded):
        encoding = replace(X.encoding, whole_inputs=takes_tables(estimator))
    describe_columns(estimator, names, 0 if encoding else _width(X), encoding)


def describe_columns(estimator: Any, names: Any, width: int, encoding: Encoding | None) -> None:
    """Set ``feature_names_in_`` and ``n_features_in_``, from the encoding if there is one."""
    if encoding:
        names = encoding.names if encoding.whole_inputs else encoding.features
        width = len(names)
    estimator._encoding, estimator.n_features_in_ = encoding, width
    vars(estimator).pop("feature_names_in_", None)
    if names is not None and not (encoding and encoding.origin == "positions"):
        estimator.feature_names_in_ = np.array(names, object)


def _width(X: Any) -> int:
    shape: Any = getattr(X, "shape", ())
    return shape[1] if len(shape) == 2 else _as_matrix(X, 0).shape[1]


def check_columns(estimator: Any, X: Any) -> None:
    """Refuse a table whose columns are not those of the fit, in scikit-learn's words."""
    encoding = estimator._encoding
    if isinstance(X, Encoded) or (encoding and encoding.origin == "file"):
        return  # Its columns are looked up by name.
    owner, names = type(estimator).__name__, _names(X)
    fitted = getattr(estimator, "feature_names_in_", None)
    if names is None and fitted is not None:
        message = f"X does not have valid feature names, but {owner} was fitted with feature names"
        warnings.warn(message, UserWarning, stacklevel=2)
    elif names is not None and fitted is None:
        message = f"X has feature names, but {owner} was fitted without feature names"
        warnings.warn(message, UserWarning, stacklevel=2)
    elif names is not None and fitted is not None and names != list(fitted):
        if encoding and _lacks_only_unused(encoding, names):
            return
        message = ""
        for title, which in (
            ("unseen at fit time", sorted(set(names) - set(fitted))),
            ("seen at fit time, yet now missing", sorted(set(fitted) - set(names))),
        ):
            shown = [*which[:5], "..."] if len(which) > 5 else which
            if shown:
                message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in shown)
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (message or "Feature names must be in the same order as they were in fit.\n")
        )
    _check_width(owner, _width(X), estimator.n_features_in_)


def _lacks_only_unused(encoding: Encoding, names: list[str]) -> bool:
    needed = {*names, *encoding.used_names}
    return names == [name for name in encoding.names if name in needed]


def _check_width(owner: str, width: int, expected: int) -> None:
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {owner} is expecting {expected} features as input."
        )


def read(
    X: Any,
    encoding: Encoding | None,
    *,
    least_rows: int = 0,
    quiet: bool = True,
    keeps_gaps: bool = False,
) -> Encoded:
    """The features of a table with checked columns, as a float array or a CSR matrix.

    The core looks for NaN and infinity as it reads. With ``keeps_gaps``, a matrix that would
    otherwise be its own features is not searched for gaps.
    """
    if isinstance(X, Encoded):
        return X.with_effects(encoding) if encoding else X
    if encoding is None:
        return Encoded(_as_matrix(X, least_rows), None)
    names, positions = _names(X), encoding.used
    if encoding.origin == "file":
        if names is None or (names == encoding.features != encoding.names):
            X = _as_matrix(X, least_rows)  # The caller has done the encoding.
            _check_width("the model", X.shape[1], len(encoding.features))
            is_raw = encoding.features == encoding.names and encoding.is_numeric
            return encoding.encode_matrix(X) if is_raw else Encoded(X, encoding)
        positions = Header(names, hint="").match(encoding.used_names)
    elif names is not None and len(names) < len(encoding.inputs):
        positions = list(map(names.index, encoding.used_names))
    elif encoding.takes_matrix and all(_numeric_columns(X) or ()):
        X = _as_matrix(X, least_rows, encoding.missing == "fill")
        if keeps_gaps and encoding.is_plain:
            return Encoded(X, encoding)
        return encoding.encode_matrix(X)

    from ._tables.frames import encode_frame, encode_rows

    is_frame = _is_from(X, "pandas", "DataFrame") or _numeric_columns(X) is not None
    if not is_frame:
        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, object)
    if X.shape[0] < least_rows:
        raise ValueError("X has no rows, but must have some.")
    if 0 < X.shape[0] <= _FEW_ROWS and (rows := _as_objects(X)):
        return encode_rows([_picked(row, positions) for row in rows], encoding, quiet=quiet)
    return encode_frame(X, encoding, positions, quiet=quiet)


def _as_objects(X: Any) -> list[Any] | None:
    if _is_from(X, "pandas", "DataFrame"):
        return X.to_numpy(object).tolist()
    return X.rows() if _is_from(X, "polars", "DataFrame") else None


def _picked(row: Any, keys: list[Any]) -> tuple[Any, ...]:
    return itemgetter(*keys)(row) if len(keys) > 1 else (row[keys[0]],)


def read_dicts(estimator: Any, rows: list[dict[str, Any]]) -> Encoded:
    """Rows that have a cell under the name of each input. Other keys are passed over."""
    from ._tables.frames import encode_rows

    if "feature_names_in_" not in vars(estimator):
        raise ValueError("X is a dict, but the model has no column names: fit it to a data frame.")
    encoding = estimator._encoding or Encoding.without_gaps(estimator.feature_names_in_)
    try:
        cells = [_picked(row, encoding.used_names) for row in rows]
    except KeyError as error:
        raise ValueError(
            f"X has no key {error}, but must have one for each input. None marks a missing cell."
        ) from None
    return encode_rows(cells, encoding, quiet=False)


def encode(X: Any, encoding: Encoding | None) -> Any:
    """The features of rows of the fit."""
    keeps_gaps = encoding is not None and not encoding.has_gaps
    return read(X, encoding, least_rows=1, keeps_gaps=keeps_gaps).features


def read_new(estimator: Any, X: Any, *, keeps_gaps: bool = False) -> Encoded:
    """Rows for a fitted estimator, with their columns checked."""
    encoding = estimator._encoding
    if (
        type(X) is np.ndarray
        and X.dtype in _FLOATS
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X)
        and (encoding is None or (keeps_gaps and encoding.is_plain))
        and "feature_names_in_" not in vars(estimator)
    ):
        return Encoded(X, encoding)  # scikit-learn's checks take far longer than one row does.
    rows = X if type(X) is list and X else [X]
    if isinstance(rows[0], dict) and not hasattr(X, "shape"):  # One of SciPy's matrices is a dict.
        return read_dicts(estimator, rows)
    check_columns(estimator, X)
    return read(X, encoding, least_rows=1, quiet=False, keeps_gaps=keeps_gaps)


def check_x(estimator: Any, X: Any, *, reset: bool, weights: Array | None = None) -> Any:
    """The features of X. With ``reset``, its columns and their encoding are recorded first."""
    if not reset:
        return read_new(estimator, X).features
    record_columns(estimator, X, tally(X, weights) if needs_encoding(estimator, X) else None)
    return encode(X, estimator._encoding)


def refuse_other_order(name: str, values: Any, X: Any) -> None:
    """For a frame that has a column for each of X's, which it is paired with by position."""
    ours, theirs = column_labels(X) or [], column_labels(values) or []
    if ours != theirs and set(ours) == set(theirs):
        raise ValueError(f"{name} has the columns of X in another order, but must have the same.")


def count_rows(X: Any) -> int:
    return X.shape[0] if getattr(X, "shape", None) else len(np.atleast_1d(np.asarray(X, object)))


def to_table(X: Any) -> _core.Table:
    """The core's view of a checked X."""
    if isinstance(X, np.ndarray):
        return _core.Table(X if X.flags.aligned else X.copy())
    return _core.Table(
        np.require(X.data, np.float64, ["C", "A"]),
        np.require(X.indices, np.int32, ["C", "A"]),
        np.require(X.indptr, np.int64, ["C", "A"]),
        X.shape[1],
    )


def explain_bad_cell(error: ValueError, estimator: Any, rows_before: int = 0) -> None:
    """If the core has met NaN or infinity in X, put its message in terms of the user's table."""
    if not hasattr(error, "cell"):
        return
    row, column, number = error.cell
    row += rows_before
    value, rule = "NaN" if np.isnan(number) else "infinity", ", but all values must be finite."
    names = getattr(estimator, "feature_names_in_", None)
    if (encoding := estimator._encoding) and encoding.whole_inputs:
        column = int(encoding.owners[column])
    place = f"column {column}" if names is None else f"column {column} ({names[column]!r})"
    if value == "NaN" and takes_tables(estimator):
        rule += ' Fit with missing="fill" to accept missing cells.'
    error.args = (f"X contains {value} in row {row}, {place}{rule}",)
    del error.cell


@contextmanager
def explaining_bad_cells(estimator: Any) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        explain_bad_cell(error, estimator)
        raise
