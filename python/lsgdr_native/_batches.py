"""Applies a model to many rows: in slices, so that threads share them and Ctrl-C is heard."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from . import _core
from ._columns import Array, explain_bad_cell, to_table
from ._execution import thread_count
from ._tables.encoding import Encoded

# A slice takes the slowest model some tens of milliseconds. Its size must not depend on the
# threads, or the last bits of the result could.
_SLICE_CELLS = 2**19
_SLICE_ROWS = 192, 12_288  # Multiples of the core's tiles.


def map_slices(
    estimator: Any,
    X: Encoded,
    function: Callable[..., Array],
    *columns: Array,
    with_unknown: bool = False,
) -> Array:
    """``function(model, rows, *columns)``, as `CoreEstimator._map_rows` describes it."""
    least, most = _SLICE_ROWS
    features = X.features
    step = rows = features.shape[0]
    if rows > least:
        width = features.shape[1] if isinstance(features, np.ndarray) else features.nnz // rows + 1
        step = min(max(_SLICE_CELLS // width // least, 1) * least, most)

    def apply(start: int) -> Array:
        part, more = X, columns
        if rows > step:
            cut = slice(start, start + step)
            part = Encoded(features[cut], X.encoding, None if X.unknown is None else X.unknown[cut])
            more = tuple(column[cut] for column in columns)
        try:
            return apply_model(estimator._model, function, part, more, with_unknown)
        except ValueError as error:
            explain_bad_cell(error, estimator, start)
            raise

    return apply(0) if rows <= step else _apply_in_slices(estimator, apply, step, rows)


def apply_model(
    model: Any,
    function: Callable[..., Array],
    X: Encoded,
    columns: tuple[Any, ...],
    with_unknown: bool,
) -> Array:
    """A plain matrix is searched for gaps only once the core has met one."""
    try:
        return function(model, to_table(X.features), *columns, *_unknown(X, with_unknown))
    except ValueError as error:
        fills = X.encoding and X.encoding.missing == "fill" and X.encoding.is_plain
        if not (fills and hasattr(error, "cell")):
            raise
    X = X.encoding.encode_matrix(X.features)
    return function(model, to_table(X.features), *columns, *_unknown(X, with_unknown))


def _unknown(X: Encoded, is_wanted: bool) -> tuple[Array | None, ...]:
    if not is_wanted or X.unknown is None:
        return (None,) * is_wanted
    marks = X.unknown if isinstance(X.unknown, np.ndarray) else X.unknown.toarray()
    return (marks[:, X.encoding.owners].astype(float),)


def _apply_in_slices(estimator: Any, apply: Callable[[int], Array], step: int, rows: int) -> Array:
    first = apply(0)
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
