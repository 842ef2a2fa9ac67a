"""From what users pass to what the core reads."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from . import _core

Array = NDArray[Any]

# With target_type="auto", integers that take at most this many values are class labels.
MOST_INTEGER_CLASSES = 10
_ABSENT = np.empty((0, 0))
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def check_x(estimator: BaseEstimator, X: Any, *, reset: bool, least_rows: int = 1) -> Any:
    """X as a float array or CSR matrix. The core looks for NaN and infinity as it reads."""
    if (
        not reset
        and type(X) is np.ndarray
        and X.dtype in _FLOATS
        and X.shape[1:] == (estimator.n_features_in_,)
        and len(X) >= least_rows
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X  # scikit-learn's checks take far longer than projecting one row does.
    _refuse_masked("X", X)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
        X = arrow.table(X)  # scikit-learn finds the column names of tables only.
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=list(_FLOATS),
        ensure_all_finite=False,
        ensure_min_samples=least_rows,
    )


def to_table(X: Any) -> _core.Table:
    """The core's view of a checked X."""
    if isinstance(X, np.ndarray) or not sparse.issparse(X):
        return _core.Table(X if X.flags.aligned else X.copy())
    return _core.Table(
        np.require(X.data, np.float64, ["C", "A"]),
        np.require(X.indices, np.int32, ["C", "A"]),
        np.require(X.indptr, np.int64, ["C", "A"]),
        X.shape[1],
    )


def check_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if np.ndim(np.asarray(sample_weight)) == 0:
        sample_weight = np.full(rows, sample_weight)
    weights = _check_numbers("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but must have shape ({rows},).")
    return weights


def _refuse_masked(name: str, values: Any) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries, but must have no missing values.")


def _check_numbers(name: str, values: Any) -> Array:
    _refuse_masked(name, values)
    numbers = check_array(
        values, ensure_2d=False, dtype=np.float64, ensure_min_samples=0, input_name=name
    )
    return np.require(numbers, requirements="A")


def _as_target_array(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    _refuse_masked("y", y)
    values = np.asarray(y)
    if values.ndim not in (1, 2):
        raise ValueError(f"y has shape {values.shape}, but must have one or two dimensions.")
    return values


def _check_labels(y: Any) -> Array:
    labels = column_or_1d(_as_target_array(y), warn=True)
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        inferred = np.array(labels.tolist())
        if inferred.dtype.kind not in "biuf":
            row = next(i for i, label in enumerate(labels) if not isinstance(label, str))
            raise ValueError(
                f"y is {labels[row]!r} in row {row}, but class labels must be all strings or all"
                " numbers, with none missing."
            )
        labels = inferred
    if labels.dtype.kind == "f":
        check_classification_targets(_check_numbers("y", labels))
    return labels


def resolve_target_type(target_type: str, y: Any) -> str:
    """Settle "auto" as far as y's type can. It stays "auto" for integers, whose values decide."""
    if target_type != "auto":
        return target_type
    values = _as_target_array(y)
    if values.shape[1:] not in ((), (1,)):
        return "numbers"
    if str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum")):
        return "classes"
    if values.dtype == object:
        if any(isinstance(value, str) for value in values.flat):
            return "classes"
        values = np.array(values.tolist())
    return (
        "classes"
        if values.dtype.kind in "bSUT"
        else "auto"
        if values.dtype.kind in "iu"
        else "numbers"
    )


def distinct_labels(target_type: str, y: Any, weights: Array | None) -> Array | None:
    """The labels of the rows of positive weight, or None if y is not to be read as classes."""
    if target_type not in ("auto", "classes"):
        return None
    labels = _check_labels(y)
    if weights is not None and len(weights) == len(labels):
        labels = labels[weights > 0]
    return merge_labels(target_type, labels, labels[:0])


def merge_labels(target_type: str, earlier: Array | None, later: Array | None) -> Array | None:
    if earlier is None or later is None:
        return None
    labels = np.union1d(earlier, later)
    return None if target_type == "auto" and len(labels) > MOST_INTEGER_CLASSES else labels


@dataclass(frozen=True)
class TargetCoding:
    """How y becomes the core's columns of numbers or class codes."""

    shape: tuple[int, ...] | None  # Of one row's target. None if there is no y.
    classes: Array | None = None

    @classmethod
    def of(cls, target_type: str, y: Any, classes: Array | None) -> "TargetCoding":
        if target_type == "none":
            return cls(None)
        return cls(() if classes is not None else _as_target_array(y).shape[1:], classes)

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def schema(self, features: int) -> _core.Schema:
        columns = 0 if self.shape is None else int(np.prod(self.shape))
        return _core.Schema(features, columns, self.class_count)

    def chunk(self, X: Any, y: Any, weights: Array | None = None) -> _core.Chunk:
        """The core's view of a checked X and checked weights, with y checked and coded here."""
        values = _ABSENT if self.shape is None else self._encode(y, X.shape[0], weights)
        return _core.Chunk(to_table(X), values, _ABSENT if weights is None else weights)

    def _encode(self, y: Any, rows: int, weights: Array | None) -> Array:
        values = _as_target_array(y)
        if len(values) != rows:
            raise ValueError(
                f"Found inconsistent numbers of samples: y has {len(values)} rows,"
                f" but X has {rows}."
            )
        if self.classes is None:
            return _check_numbers("y", y)
        labels = _check_labels(values)
        known = np.isin(labels, self.classes)
        unknown = ~known if weights is None else ~known & (weights > 0)
        if unknown.any():
            raise ValueError(
                f"y holds the label {labels[unknown].tolist()[0]!r}, but must hold only the classes"
                f" {self.classes.tolist()}."
            )
        codes = np.zeros(rows)
        codes[known] = np.searchsorted(self.classes, labels[known])
        return codes


def data_in_memory(
    estimator: BaseEstimator, target_type: str, X: Any, y: Any, sample_weight: Any
) -> tuple[_core.Data, TargetCoding]:
    """Check the arguments of ``fit``, and record X's columns on the estimator."""
    X = check_x(estimator, X, reset=True)
    weights = check_weights(sample_weight, X.shape[0])
    target_type = resolve_target_type(target_type, y)
    coding = TargetCoding.of(target_type, y, distinct_labels(target_type, y, weights))
    return _core.Data(coding.chunk(X, y, weights), coding.class_count), coding
