"""y as users have it: numbers, class labels or censored times."""

import datetime
import re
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
_EVENT_NAME = re.compile(r"(?i)(.*[\W_])?(event|status|observed)|e")
_TIME_NAME = re.compile(r"(?i)(.*[\W_])?(time|duration)|t")
# True in a column with such a name may mean that there was no event.
_CENSORED_NAME = re.compile(r"(?i)censored|alive|survived")
# These too, except in a structured array: scikit-survival's tables call their events so.
_CENSOR_NAME = re.compile(r"(?i)(\b|_)(cens|censor|censoring|cnsr)(\b|_)")
_EVENT_CODES = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_DAY = np.timedelta64(1, "D")
_ABSENT = np.empty((0, 0))


def holds_durations(values: Array) -> bool:
    """Whether an array, or any of its columns or fields, holds timedeltas."""
    if values.dtype.names:
        return any(holds_durations(values[name]) for name in values.dtype.names)
    if values.dtype == object:
        return any(isinstance(v, datetime.timedelta | np.timedelta64) for v in values[:1].flat)
    return values.dtype.kind == "m"


def in_days(values: Any) -> Any:
    """Timedeltas in days and dates in days since 1970, whatever their unit. Others are kept."""
    array = np.asarray(values)
    if array.dtype == object and holds_durations(array):
        return np.vectorize(_cell_in_days, [object])(array)
    if array.dtype.kind not in "mM":
        return values
    if np.datetime_data(array.dtype)[0] in ("Y", "M"):
        array = array.astype(f"{array.dtype.kind}8[s]")
    return (array - np.datetime64(0, "D") if array.dtype.kind == "M" else array) / _DAY


def _cell_in_days(cell: Any) -> Any:
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(days=1)
    return float(in_days(cell)) if isinstance(cell, np.timedelta64) else cell


def as_durations(days: Array) -> Array:
    """The inverse of `in_days`, in the coarsest unit that loses nothing."""
    for unit in ("s", "ms", "us"):
        durations = np.rint(days * (_DAY / np.timedelta64(1, unit))).astype(f"m8[{unit}]")
        if np.array_equal(durations / _DAY, days):
            return durations
    # Rounded up, so that a curve has fallen at the time that is given for its step.
    ticks = np.nextafter(days * (_DAY / np.timedelta64(1, "ns")), np.inf)
    return np.ceil(ticks).astype("m8[ns]")


def check_numbers(name: str, values: Any) -> Array:
    refuse_masked(name, values)
    if type(values) is not np.ndarray or values.dtype != float or not np.isfinite(values).all():
        from sklearn.utils.validation import check_array

        values = check_array(
            in_days(values),
            ensure_2d=False,
            dtype=np.float64,
            ensure_min_samples=0,
            input_name=name,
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


def _pair(y: Any) -> dict[str, Array]:
    """The columns of a frame that has two. Empty for anything else."""
    labels = column_labels(y) or []
    if len(set(map(str, labels))) != 2 or len(labels) != 2:
        return {}
    return {str(label): as_array("y", y[label]) for label in labels}


def as_records(y: Any) -> Any:
    """A frame of censored times as a structured array, which keeps its names and types."""
    if not (columns := _pair(y)):
        return y
    if (event := _event_among(columns)) and _CENSOR_NAME.search(event):
        raise _censored_error(event)
    return np.rec.fromarrays(list(columns.values()), [(n, c.dtype) for n, c in columns.items()])


def _censored_error(name: str) -> ValueError:
    return ValueError(
        f"y's column {name!r} may mark the rows that were censored, or those whose event was"
        " observed. Say which: give y a column named 'event' in its place, which is"
        f" y[{name!r}] == 0 if it marks the censored rows, and y[{name!r}] == 1 if not."
    )


def _event_codes(column: Array) -> Array:
    """1 for an event, 0 for none, and -1 for a cell that is neither."""
    if column.dtype.kind in "biuf":
        return np.select([column == 1, column == 0], [1, 0], -1)
    if column.dtype.kind not in "OSU":
        return np.full(column.shape, -1)
    words, indices = np.unique(column.astype(str), return_inverse=True)
    return np.array([_EVENT_CODES.get(word.strip().lower(), -1) for word in words], int)[indices]


def _event_among(columns: dict[str, Array], *, by_values: bool = True) -> str | None:
    """Which of two columns holds the events: by its type, its name or its values."""
    binary = [name for name, column in columns.items() if (_event_codes(column) >= 0).all()]
    untimed = [n for n, c in columns.items() if not (_TIME_NAME.fullmatch(n) or holds_durations(c))]
    for found in (
        [name for name, column in columns.items() if column.dtype == bool],
        [name for name in columns if _EVENT_NAME.fullmatch(name)],
        [name for name in binary if _CENSORED_NAME.search(name) or _CENSOR_NAME.search(name)],
        untimed if set(untimed) <= set(binary) else [],
        binary if by_values else [],
    ):
        if len(found) == 1:
            return found[0]
    return None


def _is_censored_frame(y: Any) -> bool:
    """For an estimator that takes both several targets and censored times."""
    columns = _pair(y)
    event = _event_among(columns)
    if event is None:
        return False
    (time,) = columns.keys() - {event}
    times = np.asarray(in_days(columns[time]))
    if times.dtype.kind == "b" or (times.dtype.kind in "iuf" and (times < 0).any()):
        return False
    if event.lower() == "e" and (_event_codes(columns[event]) < 0).any():
        return False
    if _event_among(columns, by_values=False) is None:
        raise ValueError(
            f"y's columns {time!r} and {event!r} may be censored times or two targets. For censored"
            f' times make {event!r} boolean, and for two targets pass target_type="numbers".'
        )
    return True


def split_censored(y: Any) -> tuple[Array, Array]:
    """The times of a frame or of an array like scikit-survival's, and whether each was observed."""
    values = as_target_array(as_records(y))
    columns = {name: values[name] for name in values.dtype.names or ()}
    event = _event_among(columns) if len(columns) == 2 and values.ndim == 1 else None
    if event is None:
        raise ValueError(
            f"y has the type {values.dtype} and shape {values.shape}, but censored times must be a"
            " structured array with two fields, or a frame with two columns: one that is True or 1"
            " if the event was observed and False or 0 if not, and the time. Use"
            " numpy.rec.fromarrays([event.astype(bool), time])."
        )
    if _CENSORED_NAME.search(event):
        raise _censored_error(event)
    codes = _event_codes(columns[event])
    if (others := codes < 0).any():
        raise ValueError(
            f"y has {event}={columns[event][others].tolist()[0]!r} in row {others.argmax()}, but an"
            " event must be True or 1 if it was observed, and False or 0 if it was censored."
        )
    (time,) = columns.keys() - {event}
    if columns[time].dtype.kind == "M":
        raise ValueError(
            f"y's column {time!r} holds dates, but must hold the time from each row's start to its"
            " event or censoring. Subtract the dates of the starts."
        )
    return check_numbers("y", as_array("y", columns[time])), codes == 1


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
        return "times" if takes_times and _is_censored_frame(y) else "numbers"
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
    is_duration: bool = False  # Whether y held timedeltas, which the core has in days.

    @classmethod
    def of(cls, target_type: str, y: Any, classes: Array | None) -> "TargetCoding":
        if target_type == "none":
            return cls(None)
        values = as_target_array(y)
        is_duration = classes is None and holds_durations(values)
        if target_type == "times":
            return cls((), is_censored=True, is_duration=is_duration)
        shape = () if classes is not None else values.shape[1:]
        labels = column_labels(y) or [getattr(y, "name", None)]
        names = tuple(name for name in labels if name and isinstance(name, str))
        return cls(shape, classes, names=names, is_duration=is_duration)

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def as_array(self, y: Any) -> Array:
        """y as a score takes it. Timedeltas stay so in censored times, and are otherwise days."""
        values = as_target_array(as_records(y) if self.is_censored else y)
        if self.classes is not None or self.is_censored:
            return values
        self.check_unit("y", values)
        return in_days(values)

    def check_unit(self, name: str, values: Array) -> None:
        """A number has no unit, and so cannot be compared with a timedelta."""
        if values.size and holds_durations(values) != self.is_duration:
            kinds = ("plain numbers", "timedeltas")
            raise ValueError(
                f"{name} holds {kinds[not self.is_duration]}, but must hold"
                f" {kinds[self.is_duration]}, as the y of the fit does. For days, multiply numbers"
                " by numpy.timedelta64(1, 'D'), or divide timedeltas by it."
            )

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
            if self.classes is None:
                self.check_unit("y", values)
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
