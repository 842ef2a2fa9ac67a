"""The arguments of ``fit``, checked and put together as the core's rows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._columns import (
    Array,
    check_x,
    column_labels,
    count_rows,
    encode,
    is_pandas,
    needs_encoding,
    refuse_other_order,
    tell_of_columns,
    to_table,
)
from ._execution import execution
from ._label_effects import HeldOutEffects, Part, Sweep, learn_effects, sweep_of
from ._tables.encoding import Encoding
from ._tables.names import listed
from ._targets import (
    TargetCoding,
    as_array,
    as_target_array,
    check_labels,
    check_numbers,
    distinct_labels,
    resolve_target_type,
    split_censored,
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

    def count_present(self) -> int:
        weights = self.weights()
        return count_rows(self.X) if weights is None else int(np.count_nonzero(weights > 0))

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
        features = len(encoding.owners) if encoding else estimator.n_features_in_
        extras = [_EXTRAS[argument] for argument in self.extras]
        return coding.schema(
            features, {e.name: features if e.is_per_feature else 1 for e in extras}
        )

    def with_groups_in(self, name: str | None) -> "Rows":
        """With the groups that this column of X holds, if there is a name."""
        if name is None:
            return self
        if "groups" in self.extras:
            raise ValueError(f"groups is given twice: as labels, and as the column {name!r} of X.")
        if name not in (labels := column_labels(self.X) or []):
            advice = f"Its columns are {listed(labels)}." if labels else "Pass a data frame."
            raise ValueError(f"groups is {name!r}, but must name a column of X. {advice}")
        return self._replace(extras={**self.extras, "groups": self.X[name]})

    def refuse_misaligned(self) -> None:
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
                raise ValueError(
                    f"X and {name} have the same index labels in different orders. To pair their"
                    f" rows by label, pass {name}.loc[X.index]. To pair them by position, pass"
                    f" {name}.to_numpy()."
                )


@dataclass
class Coder:
    """Makes the core's chunks from the rows of a fit. Workers get a copy."""

    encoding: Encoding | None
    coding: TargetCoding
    effects: HeldOutEffects | None = None

    def chunk(self, rows: Rows, rows_before: int, features: Any = None) -> _core.Chunk:
        """``rows_before`` counts the earlier rows of positive weight."""
        features = encode(rows.X, self.encoding) if features is None else features
        if self.effects:
            features = self.effects.features(self.part(rows, rows_before, features))
        return rows.chunk(features, self.coding)

    def part(self, rows: Rows, rows_before: int, features: Any = None) -> Part:
        features = encode(rows.X, self.encoding) if features is None else features
        rows.chunk(features, self.coding)  # Checks that the arguments fit together.
        count, weights = len(features), rows.weights()
        weights = np.ones(count) if weights is None else weights
        if self.coding.is_censored:
            y = np.column_stack(split_censored(rows.y))
        elif self.coding.classes is not None:
            y = np.searchsorted(self.coding.classes, check_labels(rows.y))
        else:
            y = check_numbers("y", as_target_array(rows.y))
        numbers = rows_before + np.cumsum(weights > 0, dtype=float)
        groups = rows.extras.get("groups")
        units = numbers if groups is None else code_groups(groups, count)
        return Part(features, y.reshape(count, -1).astype(float), weights, numbers, units)

    def learn_effects(self, estimator: Any, sweep: Sweep) -> None:
        """If any input has many labels, record its effects in the estimator's encoding."""
        if not (self.encoding and self.encoding.gives_codes):
            return
        kind = "classes" if self.coding.class_count else "numbers"
        with execution("Labels", estimator.n_jobs, False) as run:
            learned, self.effects = learn_effects(
                self.encoding, "times" if self.coding.is_censored else kind, sweep, run
            )
        estimator._encoding = learned
        idle = [self.encoding.names[j] for j in self.effects.tables if not learned.inputs[j].width]
        note = f"Left out {listed(idle)}: the rows of a label are no more alike than others."
        tell_of_columns(learned, [note] * bool(idle))


def target_type_for(estimator: Any, y: Any, so_far: str | None = None) -> str:
    return resolve_target_type(
        so_far or estimator._target_type(), y, takes_times=estimator._takes_times
    )


def data_in_memory(estimator: Any, rows: Rows) -> tuple[_core.Data, TargetCoding]:
    """Check the arguments of ``fit``, and record X's columns on the estimator."""
    weights = rows.weights() if needs_encoding(estimator, rows.X) else None
    features = check_x(estimator, rows.X, reset=True, weights=weights)
    target_type = target_type_for(estimator, rows.y)
    classes = distinct_labels(target_type, rows.y, rows.weights())
    coding = TargetCoding.of(target_type, rows.y, classes)
    coder = Coder(estimator._encoding, coding)
    coder.learn_effects(estimator, sweep_of(lambda: [coder.part(rows, 0, features)]))
    return _core.Data(coder.chunk(rows, 0, features), coding.class_count), coding
