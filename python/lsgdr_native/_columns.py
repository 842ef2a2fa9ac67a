"""X as users have it: its names are checked, its cells encoded, and the core gets a view."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._tables.encoding import Encoded, Encoding
from ._tables.names import listed, names_row_labels

if TYPE_CHECKING:
    from ._tables.frames import Tally

Array = NDArray[Any]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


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
    labels = getattr(X, "column_names", None) or getattr(X, "columns", None)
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
        return [t.is_integer() or t.is_float() or t.to_python() is bool for t in X.dtypes]
    if _is_from(X, "pyarrow", "Table", "RecordBatch"):
        types = sys.modules["pyarrow"].types
        tests = types.is_integer, types.is_floating, types.is_boolean
        return [any(test(kind) for test in tests) for kind in X.schema.types]
    return None


def _as_matrix(X: Any, least_rows: int, fills: bool = False) -> Any:
    is_plain = type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2
    if is_plain and X.size:
        return X
    from sklearn.utils.validation import check_array

    if fills and isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    refuse_masked("X", X)
    refuse_missing_times("X", X)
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


def needs_encoding(estimator: Any, X: Any) -> bool:
    """Whether a fit to a table like X must first tally its cells."""
    if not takes_tables(estimator) or isinstance(X, Encoded):
        return False
    has_row_labels = any(map(names_row_labels, _names(X) or ()))
    return estimator.missing == "fill" or has_row_labels or not all(_numeric_columns(X) or ())


def tally(X: Any, weights: Array | None) -> "Tally":
    from ._tables.frames import Tally

    numeric = _numeric_columns(X)
    if numeric is None or all(numeric):
        return Tally.of_matrix(_as_matrix(X, 0, fills=True), weights)
    return Tally.of_frame(X, numeric, weights)


def record_columns(estimator: Any, X: Any, cells: "Tally | None" = None) -> None:
    """Begin a fit to tables like X, whose cells are tallied if `needs_encoding` said so."""
    names, encoding = _names(X), None
    if cells is not None:
        labels = column_labels(X) or [f"x{j}" for j in range(cells.numbers.shape[1])]
        origin = "names" if names else "positions"
        encoding = cells.settle(list(map(str, labels)), estimator.missing, origin)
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


def _check_width(owner: str, width: int, expected: int) -> None:
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {owner} is expecting {expected} features as input."
        )


def encode(X: Any, encoding: Encoding | None, *, least_rows: int = 0, quiet: bool = True) -> Any:
    """The features of a table with checked columns, as a float array or a CSR matrix.

    The core looks for NaN and infinity as it reads.
    """
    if isinstance(X, Encoded):
        return X.features
    if encoding is None:
        return _as_matrix(X, least_rows)
    fill, numeric, names = encoding.missing == "fill", _numeric_columns(X), _names(X)
    if encoding.origin != "file":
        if encoding.is_numeric and all(numeric or ()):
            return encoding.expand(_as_matrix(X, least_rows, fill), fill=fill)
    elif names is None or (names == encoding.features != encoding.names):
        X = _as_matrix(X, least_rows)  # The caller has done the encoding.
        _check_width("the model", X.shape[1], len(encoding.features))
        return encoding.expand(X, fill=fill) if encoding.features == encoding.names else X

    from ._tables.frames import positions_of, read_values

    positions = list(range(len(encoding.inputs)))
    if encoding.origin == "file" and names:
        positions = positions_of(encoding, names)
    if numeric is None:
        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, object)
    if X.shape[0] < least_rows:
        raise ValueError("X has no rows, but must have some.")
    return encoding.expand(read_values(X, encoding, positions, quiet=quiet), fill=fill)


def check_x(estimator: Any, X: Any, *, reset: bool, weights: Array | None = None) -> Any:
    """The features of X. With ``reset``, its columns and their encoding are recorded first."""
    if reset:
        record_columns(estimator, X, tally(X, weights) if needs_encoding(estimator, X) else None)
        return encode(X, estimator._encoding, least_rows=1)
    if (
        type(X) is np.ndarray
        and X.dtype in _FLOATS
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X)
        and estimator._encoding is None
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X  # scikit-learn's checks take far longer than projecting one row does.
    check_columns(estimator, X)
    return encode(X, estimator._encoding, least_rows=1, quiet=False)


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
        column = encoding.owners[column]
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
