"""Dask arrays and frames. Workers run the core on their own rows, and only sums travel."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import dask.array as da
import numpy as np
from dask import compute, delayed
from sklearn.base import BaseEstimator

from . import _core
from ._inputs import (
    Array,
    TargetCoding,
    check_weights,
    check_x,
    distinct_labels,
    merge_labels,
    resolve_target_type,
    to_table,
)

_MERGED_AT_ONCE = 8


def data_on_cluster(
    estimator: BaseEstimator, target_type: str, X: Any, y: Any, sample_weight: Any
) -> tuple[_core.Data, TargetCoding]:
    """Record X's columns on the estimator, find the classes if any, and describe a pass."""
    check_x(estimator, _no_rows(X), reset=True, least_rows=0)
    x_blocks, lengths = _row_blocks(X)
    if sum(lengths) == 0:
        raise ValueError("X has no rows, but must have some.")
    y_blocks = _cut_like("y", None if target_type == "none" else y, lengths)
    weight_blocks = _cut_like("sample_weight", sample_weight, lengths)
    blocks = [b for *b, n in zip(x_blocks, y_blocks, weight_blocks, lengths, strict=True) if n]
    lengths = [n for n in lengths if n]

    first_y = compute(delayed(_first_row)(blocks[0][1]))[0]
    # Cutting y into arrays forgets that it was categorical.
    declared = resolve_target_type(target_type, y._meta) if hasattr(y, "cat") else target_type
    target_type = resolve_target_type(declared, first_y)
    counts, labels = zip(
        *compute(
            *(
                delayed(_count_block)(target_type, y_block, weights, rows)
                for (_, y_block, weights), rows in zip(blocks, lengths, strict=True)
            )
        ),
        strict=True,
    )
    classes = reduce(partial(merge_labels, target_type), labels)
    coding = TargetCoding.of(target_type, first_y, classes)
    starts = np.cumsum([0, *counts[:-1]]).tolist()

    def run_pass(plan: bytes) -> bytes:
        summer = delayed(partial(_sum_block, plan, coding))
        sums = [summer(*block, start) for block, start in zip(blocks, starts, strict=True)]
        while len(sums) > 1:
            groups = range(0, len(sums), _MERGED_AT_ONCE)
            sums = [delayed(_merge)(sums[at : at + _MERGED_AT_ONCE]) for at in groups]
        return sums[0].compute()

    return _core.Data.from_cluster(coding.schema(estimator.n_features_in_), run_pass), coding


def map_rows(estimator: Any, X: Any, function: Callable[[Any, _core.Table], Array]) -> da.Array:
    """``function(model, rows)`` for each block of X, as a lazy array."""
    empty = to_table(check_x(estimator, _no_rows(X), reset=False, least_rows=0))
    sample = function(estimator._model, empty)
    rows = X.rechunk({1: -1}) if isinstance(X, da.Array) else X.to_dask_array()
    apply = partial(_apply, function, type(estimator._model), estimator._model.to_bytes())
    if sample.ndim == 1:
        return rows.map_blocks(apply, drop_axis=1, meta=sample)
    return rows.map_blocks(apply, chunks=(rows.chunks[0], sample.shape[1:]), meta=sample)


def _no_rows(X: Any) -> Any:
    """Something in memory that has X's columns."""
    if X.ndim != 2:
        raise ValueError(f"X has {X.ndim} dimension(s), but must have 2.")
    return np.empty((0, X.shape[1]), X.dtype) if isinstance(X, da.Array) else X._meta


def _row_blocks(X: Any) -> tuple[list[Any], list[int]]:
    if not isinstance(X, da.Array):
        blocks = X.to_delayed()
    else:
        blocks = list(X.rechunk({1: -1}).to_delayed().ravel())
        if not np.isnan(X.shape[0]):
            return blocks, list(X.chunks[0])
    return blocks, list(compute(*(block.shape[0] for block in blocks)))


def _cut_like(name: str, values: Any, lengths: list[int]) -> list[Any]:
    """A column or columns in blocks of these lengths."""
    if values is None:
        return [None] * len(lengths)
    if hasattr(values, "to_dask_array"):
        plain = values.ndim == 2 or isinstance(values.dtype, np.dtype)
        values = (values if plain else values.astype(object)).to_dask_array()
    elif not isinstance(values, da.Array):
        values = np.asarray(values)
        values = da.from_array(values, chunks=-1) if values.ndim else da.full(sum(lengths), values)
    if np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if len(values) != sum(lengths):
        raise ValueError(f"{name} has {len(values)} rows, but X has {sum(lengths)}.")
    return list(values.rechunk((tuple(lengths), *values.shape[1:])).to_delayed().ravel())


def _first_row(y: Array | None) -> Array | None:
    return None if y is None else y[:1]


def _count_block(target_type: str, y: Any, weights: Any, rows: int) -> tuple[int, Array | None]:
    """The number of rows of positive weight, and their labels."""
    weights = check_weights(weights, rows)
    present = rows if weights is None else int(np.count_nonzero(weights > 0))
    return present, distinct_labels(target_type, y, weights)


def _check_block(X: Any) -> Any:
    return check_x(BaseEstimator(), X, reset=True, least_rows=0)


def _sum_block(
    plan: bytes, coding: TargetCoding, X: Any, y: Any, weights: Any, rows_before: int
) -> bytes:
    X = _check_block(X)
    chunk = coding.chunk(X, y, check_weights(weights, X.shape[0]))
    return _core.sum_chunk(plan, chunk, rows_before, _core.Execution(threads=1))


def _merge(sums: list[bytes]) -> bytes:
    return reduce(_core.merge_sums, sums)


def _apply(
    function: Callable[[Any, _core.Table], Array], model_type: Any, model: bytes, X: Any
) -> Array:
    return function(model_type(_core.Model.from_bytes(model)), to_table(_check_block(X)))
