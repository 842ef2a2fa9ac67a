"""y as users have it: numbers, class labels or censored times."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._columns import (
    Array,
    column_labels,
    missing_error,
    refuse_masked,
    refuse_missing_times,
    to_table,
)

# With target_type="auto", integers that take at most this many values are class labels.
MOST_INTEGER_CLASSES = 10
_EVENT_NAMES = ("event", "status")
_ABSENT = np.empty((0, 0))


def check_numbers(name: str, values: Any) -> Array:
    refuse_masked(name, values)
    if type(values) is not np.ndarray or values.dtype != float or not np.isfinite(values).all():
        from sklearn.utils.validation import check_array

        values = check_array(
            values, ensure_2d=False, dtype=np.float64, ensure_min_samples=0, input_name=name
        )
    return np.require(values, requirements="A")


def as_array(name: str, values: Any) -> Array:
    """A column or columns in NumPy, which on its own would make values of some nulls."""
    refuse_masked(name, values)
    if type(values).__module__.startswith("pyarrow"):
        for column in getattr(values, "columns", [values]):
            if column.null_count:
                raise missing_error(name, np.asarray(column.is_null()))
    array = np.asarray(values)
    if array.dtype.kind == "T" or (array.dtype.kind == "U" and isinstance(values, list | tuple)):
        cells = np.asarray(values, object)
        if (gaps := cells != cells).any():
            raise missing_error(name, gaps)
    refuse_missing_times(name, values if hasattr(values, "isna") else array)
    return array


def as_target_array(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = as_array("y", y)
    if values.ndim not in (1, 2):
        raise ValueError(f"y has shape {values.shape}, but must have one or two dimensions.")
    return values


def is_categorical(y: Any) -> bool:
    """Whether y is a column, or a frame of one column, whose type says that it holds categories."""
    if type(y).__module__.startswith("pyarrow"):
        kinds = y.schema.types if hasattr(y, "schema") else [y.type]
    else:
        kinds = [y.dtype] if hasattr(y, "dtype") else list(getattr(y, "dtypes", ()))
    return len(kinds) == 1 and str(kinds[0]).lower().startswith(("categor", "enum", "dictionary"))


def is_interval(label: Any) -> bool:
    return type(label).__name__ == "Interval"  # What pandas's cut and qcut give.


def check_labels(y: Any) -> Array:
    labels = as_target_array(y)
    if labels.ndim == 2 or labels.dtype.kind == "c":
        from sklearn.utils.validation import column_or_1d

        labels = column_or_1d(labels, warn=True)
    kinds = set(map(type, labels)) if labels.dtype == object else set()
    if len(kinds) == 1 and is_interval(labels[0]):
        return labels
    if not all(issubclass(kind, str) for kind in kinds):
        inferred = np.array(labels.tolist())
        if inferred.dtype.kind not in "biuf":
            others = (not (isinstance(label, str) or is_interval(label)) for label in labels)
            row = next((row for row, other in enumerate(others) if other), 0)
            raise ValueError(
                f"y is {labels[row]!r} in row {row}, but class labels must be all strings or all"
                " numbers, with none missing."
            )
        labels = inferred
    if labels.dtype.kind == "f":
        check_numbers("y", labels)
    return labels


def accuracy(y: Array, predicted: Array, weights: Any) -> float:
    """scikit-learn's, for labels that it refuses too: fractions and intervals."""
    from sklearn.metrics import accuracy_score

    both = [check_labels(y), predicted]
    if len(y) and is_interval(both[0][0]):
        both = [labels.astype(str) for labels in both]  # A loaded model has them as text.
    elif all(labels.dtype.kind == "f" for labels in both):
        both = np.split(np.unique(np.concatenate(both), return_inverse=True)[1], [len(y)])
    return accuracy_score(*both, sample_weight=weights)


def as_records(y: Any) -> Any:
    """A frame of two columns as a structured array, which keeps their names and types."""
    labels = column_labels(y) or []
    if len(set(map(str, labels))) != 2 or len(labels) != 2:
        return y
    columns = [as_array("y", y[label]) for label in labels]
    return np.rec.fromarrays(
        columns, [(str(n), c.dtype) for n, c in zip(labels, columns, strict=True)]
    )


def warn_if_censored(y: Any) -> None:
    """For an estimator that takes both several targets and censored times."""
    labels = column_labels(y) or []
    kinds = y.schema.types if hasattr(y, "column_names") else getattr(y, "dtypes", ())
    named = any(str(label).lower() in (*_EVENT_NAMES, "censored") for label in labels)
    if len(labels) == 2 and (named or any(str(kind).lower().startswith("bool") for kind in kinds)):
        warnings.warn(
            f"y's columns {labels[0]!r} and {labels[1]!r} are read as two targets. If they are"
            " censored times, use SDRSurvival, or pass numpy.rec.fromarrays([event.astype(bool),"
            ' time]). target_type="numbers" ends this warning.',
            UserWarning,
            stacklevel=2,
        )


def split_censored(y: Any) -> tuple[Array, Array]:
    """The times of a frame or of an array like scikit-survival's, and whether each was observed."""
    values = as_target_array(as_records(y))
    names = values.dtype.names or ()
    events = [name for name in names if values.dtype[name] == np.dtype(bool)]
    events = events or [name for name in names if name.lower() in _EVENT_NAMES]
    if len(names) != 2 or len(events) != 1 or values.ndim != 1:
        raise ValueError(
            f"y has the type {values.dtype} and shape {values.shape}, but censored times must be a"
            " structured array with two fields, or a frame with two columns: a boolean that is True"
            " if the event was observed, and the time. Use"
            " numpy.rec.fromarrays([event.astype(bool), time])."
        )
    event, time = values[events[0]], values[names[names[0] == events[0]]]
    if (others := ~np.isin(event, (0, 1))).any():
        raise ValueError(
            f"y has {events[0]}={event[others][0]} in row {others.argmax()}, but an event must be"
            " True or 1 if it was observed, and False or 0 if it was censored."
        )
    return check_numbers("y", as_array("y", time)), event.astype(bool)


def resolve_target_type(target_type: str, y: Any, *, takes_times: bool = False) -> str:
    """Settle "auto" as far as y's type can. It stays "auto" for integers, whose values decide."""
    if target_type == "none":
        return target_type
    values = as_target_array(y)
    if target_type == "times" or (values.dtype.names and takes_times and target_type != "classes"):
        return "times"
    if values.dtype.names:
        wanted = "numbers or classes" if target_type == "auto" else target_type
        raise ValueError(
            f"y is a structured array, as censored times are, but must hold {wanted}."
            " SDRSurvival and AdaptiveSDR take censored times."
        )
    if target_type != "auto":
        return target_type
    if values.shape[1:] not in ((), (1,)):
        return "numbers"
    if is_categorical(y):
        return "classes"
    if values.dtype == object:
        if any(isinstance(value, str) or is_interval(value) for value in values.flat):
            return "classes"
        values = np.array(values.tolist())
    if values.dtype.kind in "bSUT":
        return "classes"
    return "auto" if values.dtype.kind in "iu" else "numbers"


def distinct_labels(
    target_type: str, y: Any, weights: Array | None, *, declared: bool = False
) -> Array | None:
    """The labels of the rows of positive weight, or None if y is not to be read as classes.

    Fractions are labels only if y's type, or ``declared``, says that they are categories.
    """
    if target_type not in ("auto", "classes"):
        return None
    labels = check_labels(y)
    if labels.dtype.kind == "f" and not (declared or is_categorical(y)):
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(labels)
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
    """How y becomes the core's columns of numbers, class codes or times."""

    shape: tuple[int, ...] | None  # Of one row's target. None if there is no y.
    classes: Array | None = None
    is_censored: bool = False
    names: tuple[str, ...] = ()  # Of y's columns, if it had any.

    @classmethod
    def of(cls, target_type: str, y: Any, classes: Array | None) -> "TargetCoding":
        if target_type == "none":
            return cls(None)
        if target_type == "times":
            return cls((), is_censored=True)
        shape = () if classes is not None else as_target_array(y).shape[1:]
        names = column_labels(y) or [getattr(y, "name", None)]
        return cls(shape, classes, names=tuple(n for n in names if n and isinstance(n, str)))

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def as_array(self, y: Any) -> Array:
        return as_target_array(as_records(y) if self.is_censored else y)

    def schema(self, features: int, extras: dict[str, int]) -> _core.Schema:
        columns = 0 if self.shape is None else int(np.prod(self.shape))
        extras = {**extras, "event": 1} if self.is_censored else extras
        return _core.Schema(features, columns, self.class_count, extras)

    def chunk(
        self, X: Any, y: Any, weights: Array | None = None, extras: dict[str, Array] | None = None
    ) -> _core.Chunk:
        """The core's view of a checked X, weights and extras, with y checked and coded here."""
        values, extras = _ABSENT, dict(extras or {})
        if self.shape is not None:
            values = as_target_array(y)
            if len(values) != X.shape[0]:
                raise ValueError(
                    f"Found inconsistent numbers of samples: y has {len(values)} rows,"
                    f" but X has {X.shape[0]}."
                )
            if self.is_censored:
                values, event = split_censored(y)
                extras["event"] = event.astype(float)
            elif self.classes is None:
                values = check_numbers("y", values if values.dtype.kind in "biuf" else y)
            else:
                values = self._codes(check_labels(values), weights)
        weights = _ABSENT if weights is None else weights
        return _core.Chunk(to_table(X), values, weights, extras)

    def _codes(self, labels: Array, weights: Array | None) -> Array:
        assert self.classes is not None
        codes = {label: code for code, label in enumerate(self.classes.tolist())}
        distinct, indices = np.unique(labels, return_inverse=True)
        found = np.array([codes.get(label, -1) for label in distinct.tolist()], float)[indices]
        unknown = (found < 0) if weights is None else (found < 0) & (weights > 0)
        if unknown.any():
            raise ValueError(
                f"y holds the label {labels[unknown].tolist()[0]!r}, but must hold only the classes"
                f" {self.classes.tolist()}."
            )
        return np.maximum(found, 0)
