"""The arguments of ``fit``, checked and put together as the core's rows."""

import hashlib
import warnings
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._columns import (
    Array,
    check_x,
    count_rows,
    is_pandas,
    needs_encoding,
    refuse_other_order,
    to_table,
)
from ._targets import (
    TargetCoding,
    as_array,
    check_numbers,
    distinct_labels,
    resolve_target_type,
    warn_if_censored,
)

# What estimators import to prepare rows of their own.
__all__ = [
    "Array",
    "TargetCoding",
    "check_weights",
    "check_x",
    "distinct_labels",
    "resolve_target_type",
    "to_table",
]
_CODES = 2**53  # A double holds every whole number below this.


def check_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if np.ndim(np.asarray(sample_weight)) == 0:
        sample_weight = np.full(rows, sample_weight)
    weights = check_numbers("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but must have shape ({rows},).")
    return weights


def _group_code(label: Any) -> float:
    """The same in every chunk and process, with no pass to agree on it. NaN for a missing label."""
    if isinstance(label, Real) and label % 1 == 0:
        label = int(label)  # type: ignore[call-overload]
        if 0 <= label < _CODES:
            return label
    if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT"):
        return np.nan
    digest = hashlib.blake2b(str(label).encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little") % _CODES


def code_groups(groups: Any, rows: int, features: int = 0) -> Array:
    labels = as_array("groups", groups)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"groups has shape {labels.shape}, but must have shape ({rows},).")
    if labels.dtype.kind in "iu" and ((labels >= 0) & (labels < _CODES)).all():
        return labels.astype(float).ravel()
    if labels.dtype.kind in "mM":  # Whatever unit a chunk counts in.
        labels = labels.astype(f"{labels.dtype.kind}8[us]")
    cells = labels.ravel().tolist()
    known = {label: _group_code(label) for label in set(cells)}
    codes = np.array([known[label] for label in cells], float)
    if np.isnan(codes).any():
        raise ValueError(
            f"groups is missing in row {np.isnan(codes).argmax()}, but every row must have a group."
        )
    return codes


def _check_gradients(gradients: Any, rows: int, features: int) -> Array:
    values = check_numbers("gradients", gradients)
    if values.shape != (rows, features):
        raise ValueError(
            f"gradients has shape {values.shape}, but must have the shape of X,"
            f" ({rows}, {features})."
        )
    return values


def _check_column(name: str, values: Any, rows: int, features: int = 0) -> Array:
    column = check_numbers(name, values)
    if column.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} has shape {column.shape}, but must have shape ({rows},).")
    return column.ravel()


class _Extra(NamedTuple):
    name: str  # In the core.
    check: Callable[[Any, int, int], Array]  # From the argument, and X's rows and features.
    is_per_feature: bool = False


# What ``fit`` may take for each row beside X, y and a weight, by the name of its argument.
_EXTRAS = {
    "groups": _Extra("group", code_groups),
    "gradients": _Extra("gradient", _check_gradients, is_per_feature=True),
    **{
        name: _Extra(name, partial(_check_column, name))
        for name in ("exposure", "treatment", "propensity")
    },
}


class Rows(NamedTuple):
    """The arguments of ``fit``, or of a part of the rows, as the user gave them."""

    X: Any
    y: Any
    sample_weight: Any
    extras: dict[str, Any]

    def weights(self) -> Array | None:
        if self.sample_weight is None:
            return None
        return check_weights(self.sample_weight, count_rows(self.X))

    def chunk(self, features: Any, coding: TargetCoding) -> _core.Chunk:
        """The core's view, given X's checked features."""
        refuse_other_order("gradients", self.extras.get("gradients"), self.X)
        extras = {
            _EXTRAS[argument].name: _EXTRAS[argument].check(values, *features.shape)
            for argument, values in self.extras.items()
        }
        return coding.chunk(features, self.y, self.weights(), extras)

    def schema(self, estimator: Any, coding: TargetCoding) -> _core.Schema:
        encoding = estimator._encoding
        features = len(encoding.features) if encoding else estimator.n_features_in_
        extras = [_EXTRAS[argument] for argument in self.extras]
        return coding.schema(
            features, {e.name: features if e.is_per_feature else 1 for e in extras}
        )

    def warn_if_misaligned(self) -> None:
        """pandas users may expect rows to be paired by label."""
        for name, values in {
            "y": self.y,
            "sample_weight": self.sample_weight,
            **self.extras,
        }.items():
            if not (is_pandas(self.X) and is_pandas(values)):
                continue
            ours, theirs = self.X.index, values.index
            if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
                warnings.warn(
                    f"X and {name} have the same index labels in different orders. Rows are paired"
                    f" by position: to pair them by label, pass {name}.loc[X.index].",
                    UserWarning,
                    stacklevel=2,
                )


def target_type_for(estimator: Any, y: Any, so_far: str | None = None) -> str:
    return resolve_target_type(
        so_far or estimator._target_type(), y, takes_times=estimator._takes_times
    )


def warn_if_misread(estimator: Any, rows: Rows) -> None:
    """Warn if y may be read otherwise than the user means."""
    rows.warn_if_misaligned()
    if estimator._takes_times and estimator._target_type() == "auto":
        warn_if_censored(rows.y)


def data_in_memory(estimator: Any, rows: Rows) -> tuple[_core.Data, TargetCoding]:
    """Check the arguments of ``fit``, and record X's columns on the estimator."""
    weights = rows.weights() if needs_encoding(estimator, rows.X) else None
    features = check_x(estimator, rows.X, reset=True, weights=weights)
    target_type = target_type_for(estimator, rows.y)
    classes = distinct_labels(target_type, rows.y, rows.weights())
    coding = TargetCoding.of(target_type, rows.y, classes)
    return _core.Data(rows.chunk(features, coding), coding.class_count), coding
