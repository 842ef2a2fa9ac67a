"""Applies a model to many rows: in slices, so that threads share them and Ctrl-C is heard."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from . import _core
from ._columns import Array, explain_bad_cell, to_table
from ._execution import thread_count

# A slice takes the slowest model some tens of milliseconds. Its size must not depend on the
# threads, or the last bits of the result could.
_SLICE_CELLS = 2**19
_SLICE_ROWS = 192, 12_288  # Multiples of the core's tiles.


def map_slices(estimator: Any, X: Any, function: Callable[..., Array], *columns: Array) -> Array:
    """``function(model, rows, *columns)`` for checked features X."""
    least, most = _SLICE_ROWS
    step = rows = X.shape[0]
    if rows > least:
        width = X.shape[1] if isinstance(X, np.ndarray) else X.nnz // rows + 1
        step = min(max(_SLICE_CELLS // width // least, 1) * least, most)
    if rows <= step:
        return _apply(estimator, function, 0, X, *columns)
    return _apply_in_slices(estimator, function, step, (X, *columns))


def _apply(
    estimator: Any, function: Callable[..., Array], start: int, X: Any, *more: Array
) -> Array:
    try:
        return function(estimator._model, to_table(X), *more)
    except ValueError as error:
        explain_bad_cell(error, estimator, start)
        raise


def _apply_in_slices(
    estimator: Any, function: Callable[..., Array], step: int, arrays: tuple[Any, ...]
) -> Array:
    def apply(start: int) -> Array:
        return _apply(estimator, function, start, *(a[start : start + step] for a in arrays))

    rows, first = arrays[0].shape[0], apply(0)
    result = np.empty((rows, *first.shape[1:]), first.dtype)
    result[:step] = first

    def fill(start: int) -> None:
        result[start : start + step] = apply(start)

    starts = range(step, rows, step)
    threads = thread_count(getattr(estimator, "n_jobs", 1)) or _core.most_threads()
    threads = min(threads, _core.most_threads(), len(starts))
    if threads == 1:
        for start in starts:
            fill(start)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, starts))  # After an error or Ctrl-C, map cancels the rest.
    return result
