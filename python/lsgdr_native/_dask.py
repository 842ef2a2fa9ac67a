"""Dask arrays and frames. Workers run the core on their own rows, and only sums travel."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import dask.array as da
import numpy as np
from dask import compute, delayed, is_dask_collection

from . import _core
from ._batches import apply_model
from ._columns import (
    Array,
    check_columns,
    count_rows,
    is_pandas,
    needs_encoding,
    read,
    record_columns,
    tally,
)
from ._inputs import Coder, Rows, target_type_for
from ._tables.encoding import Encoding
from ._targets import (
    TargetCoding,
    as_array,
    as_records,
    distinct_labels,
    is_categorical,
    merge_labels,
)

_MERGED_AT_ONCE = 8
_SHUFFLE = re.compile("diskshuffle|p2pshuffle|hashjoinp2p")  # In the names of Dask's tasks.


def data_on_cluster(estimator: Any, rows: Rows) -> tuple[_core.Data, TargetCoding]:
    """Record X's columns on the estimator, find the classes and encoding, and describe a pass."""
    like = _no_rows(rows.X)
    record_columns(estimator, like)
    y = None if estimator._target_type() == "none" else rows.y
    if not is_dask_collection(y) and target_type_for(estimator, y) == "times":
        y = as_records(y)
    columns = {"y": y, "sample_weight": rows.sample_weight, **rows.extras}
    pack = delayed(partial(_as_rows, list(rows.extras)))
    blocks = [pack(*block) for block in _paired_blocks(rows.X, columns)]

    first_y = delayed(_first_y)(blocks[0]).compute()
    declared = is_categorical(y)  # Cutting y into arrays forgets that.
    target_type = target_type_for(estimator, first_y)
    if declared and estimator._target_type() == "auto":
        target_type = "classes"
    survey = delayed(partial(_survey, target_type, declared, needs_encoding(estimator, like)))
    counts, labels, tallies = zip(*compute(*map(survey, blocks)), strict=True)
    record_columns(estimator, like, tallies[0] and reduce(type(tallies[0]).merged, tallies))
    classes = reduce(partial(merge_labels, target_type), labels)
    coding = TargetCoding.of(target_type, first_y, classes)
    starts = np.cumsum([0, *counts[:-1]]).tolist()

    def summed(function: Callable[[Rows, int], Any], merge: Callable[[Any, Any], Any]) -> Any:
        sums = list(map(delayed(function), blocks, starts))
        while len(sums) > 1:
            groups = range(0, len(sums), _MERGED_AT_ONCE)
            sums = [delayed(reduce)(merge, sums[at : at + _MERGED_AT_ONCE]) for at in groups]
        return sums[0].compute()

    def run_pass(plan: bytes) -> bytes:
        return summed(partial(_sum_block, plan, coder), _merge)

    coder = Coder(estimator._encoding, coding)
    coder.learn_effects(estimator, lambda of, merge: summed(partial(_of_part, of, coder), merge))
    if coder.effects and "groups" not in rows.extras and _shuffles(blocks):
        raise ValueError(
            "X has a column of many labels, whose folds need the rows in a fixed order, but comes"
            " from a shuffle. Call persist() on its frame first."
        )
    return _core.Data.from_cluster(rows.schema(estimator, coding), run_pass), coding


def map_rows(
    estimator: Any, X: Any, function: Callable[..., Array], *columns: Any, with_unknown: bool
) -> da.Array:
    """``function(model, rows, *columns)`` for each block of X, as a lazy array."""
    like = _no_rows(X)
    check_columns(estimator, like)
    empty = tuple(np.empty((0, *np.shape(column)[1:])) for column in columns)
    no_rows = read(like, estimator._encoding)
    sample = apply_model(estimator._model, function, no_rows, empty, with_unknown)
    model = type(estimator._model), estimator._model.to_bytes()
    apply = delayed(partial(_apply, function, with_unknown, *model, estimator._encoding))
    if columns:
        blocks = _paired_blocks(X, {"y" + "'" * i: column for i, column in enumerate(columns)})
    else:
        blocks = [[block] for block in _blocks(X, whole_graph=False)]
    known = isinstance(X, da.Array) and len(X.chunks[0]) == len(blocks)
    lengths = X.chunks[0] if known else [np.nan] * len(blocks)
    parts = [
        da.from_delayed(apply(*block), (rows, *sample.shape[1:]), meta=sample)
        for block, rows in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)


def computed(rows: Rows) -> Rows:
    columns = {"y": rows.y, "sample_weight": rows.sample_weight, **rows.extras}
    (blocks,) = compute(_paired_blocks(rows.X, columns))
    X, y, weights, *extras = (_concatenate(parts) for parts in zip(*blocks, strict=True))
    if is_categorical(rows.y) and "pandas" in sys.modules:  # Arrays have forgotten that.
        y = sys.modules["pandas"].Categorical(np.ravel(y))
    return _as_rows(list(rows.extras), X, y, weights, *extras)


def _concatenate(parts: tuple[Any, ...]) -> Any:
    if hasattr(parts[0], "iloc"):
        return sys.modules["pandas"].concat(parts)
    if hasattr(parts[0], "tocsr"):
        return sys.modules["scipy.sparse"].vstack(parts)
    return np.concatenate(parts) if np.ndim(parts[0]) else parts[0]


def predicted_beside(estimator: Any, X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """The predictions, y and the weights in memory, row beside row."""
    check_columns(estimator, _no_rows(X))
    y = y if is_dask_collection(y) else estimator._coding.as_array(y)
    blocks = _paired_blocks(X, {"y": y, "sample_weight": sample_weight})
    predict = delayed(partial(_predict_block, estimator))
    parts = zip(*compute(*(predict(*block) for block in blocks)), strict=True)
    return [None if part[0] is None else np.concatenate(part) for part in parts]


def _no_rows(X: Any) -> Any:
    """Something in memory that has X's columns."""
    if X.ndim != 2:
        raise ValueError(f"X has {X.ndim} dimension(s), but must have 2.")
    return np.empty((0, X.shape[1]), X.dtype) if isinstance(X, da.Array) else X._meta


def _is_frame(values: Any) -> bool:
    return hasattr(values, "to_dask_array")


def _keeps_order(frame: Any) -> bool:
    """Whether each partition is made from one earlier partition, so that its order is fixed."""
    steps = frame.expr.lower_completely().walk()
    return all(any(kind.__name__ == "Blockwise" for kind in type(s).__mro__) for s in steps)


def _blocks(values: Any, whole_graph: bool) -> list[Any]:
    if _is_frame(values):
        return values.to_delayed(optimize_graph=not whole_graph)
    return list(values.rechunk(dict.fromkeys(range(1, values.ndim), -1)).to_delayed().ravel())


def _shuffles(blocks: Iterable[Any]) -> set[str]:
    """The steps behind these blocks that leave their rows in no fixed order."""
    keys = next(iter(blocks)).__dask_graph__()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    if not any("barrier-" in name for name in names):  # A persisted result keeps its step's name.
        return set()
    return {name for name in names if _SHUFFLE.search(name)}


def _paired_blocks(X: Any, columns: dict[str, Any]) -> list[list[Any]]:
    """X's blocks that have rows, each with the same rows of the columns.

    Dask would optimise each column of a frame alone, and so give each a shuffle of its own, in an
    order of its own. The graph as it was written shuffles once.
    """
    whole_graph = not all(_keeps_order(v) for v in (X, *columns.values()) if _is_frame(v))
    lazy = {name: v for name, v in {"X": X, **columns}.items() if is_dask_collection(v)}
    blocks = {name: _blocks(values, whole_graph) for name, values in lazy.items()}
    lengths = {
        name: list(values.chunks[0])
        if isinstance(values, da.Array) and not np.isnan(values.shape[0])
        else [delayed(count_rows)(block) for block in blocks[name]]
        for name, values in lazy.items()
    }
    (lengths,) = compute(lengths)
    rows = sum(lengths["X"])
    if rows == 0:
        raise ValueError("X has no rows, but must have some.")
    cuts, shuffles = [blocks["X"]], _shuffles(blocks["X"])
    for name, values in columns.items():
        if values is None or (name not in lazy and np.ndim(values) == 0):
            cuts.append([values] * len(blocks["X"]))
            continue
        if shuffles != (_shuffles(blocks[name]) if name in lazy else set()):
            raise ValueError(
                f"X and {name} do not come from the same shuffle, so Dask may give their rows in"
                " different orders. Pass columns of one Dask frame, without .values, or call"
                " persist() on the frame first."
            )
        if name not in lazy:
            values = as_array(name, values)
            blocks[name], lengths[name] = [values], [len(values)]
        if sum(lengths[name]) != rows:
            raise ValueError(f"{name} has {sum(lengths[name])} rows, but X has {rows}.")
        cuts.append(_recut(blocks[name], lengths[name], lengths["X"]))
    return [block for *block, length in zip(*cuts, lengths["X"], strict=True) if length]


def _recut(blocks: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    """The same rows in blocks of the wanted lengths."""
    if isinstance(blocks[0], np.ndarray):
        return [delayed(part) for part in np.split(blocks[0], np.cumsum(wanted)[:-1])]
    if lengths == wanted:
        return blocks
    starts, result = np.cumsum([0, *lengths]), []
    for end, length in zip(np.cumsum(wanted), wanted, strict=True):
        first = min(int(np.searchsorted(starts, end - length, "right")), len(blocks)) - 1
        last = int(np.searchsorted(starts, end))
        skip = int(end - length - starts[first])
        result.append(delayed(_join)(blocks[first:last], skip, length))
    return result


def _join(blocks: list[Any], skip: int, length: int) -> Any:
    if is_pandas(blocks[0]) and blocks[0].ndim == 2:  # Its columns keep their names and types.
        return _concatenate(tuple(blocks)).iloc[skip : skip + length]
    return np.concatenate([np.asarray(block) for block in blocks])[skip : skip + length]


def _as_rows(names: list[str], X: Any, y: Any, sample_weight: Any, *extras: Any) -> Rows:
    return Rows(X, y, sample_weight, dict(zip(names, extras, strict=True)))


def _first_y(rows: Rows) -> Any:
    return rows.y


def _survey(target_type: str, declared: bool, tallies: bool, rows: Rows) -> tuple[int, Any, Any]:
    """The number of rows of positive weight, their labels and the tally of their cells."""
    rows.refuse_misaligned()
    weights = rows.weights()
    labels = distinct_labels(target_type, rows.y, weights, declared=declared)
    return rows.count_present(), labels, tally(rows.X, weights) if tallies else None


def _of_part(function: Callable[..., Any], coder: Coder, rows: Rows, rows_before: int) -> Any:
    return function(coder.part(rows, rows_before))


def _sum_block(plan: bytes, coder: Coder, rows: Rows, rows_before: int) -> bytes:
    chunk = coder.chunk(rows, rows_before)
    return _core.sum_chunk(plan, chunk, rows_before, _core.Execution(threads=1))


def _merge(earlier: bytes, later: bytes) -> bytes:
    return _core.merge_sums(earlier, later)  # The core's own functions cannot be pickled.


def _apply(
    function: Callable[..., Array],
    with_unknown: bool,
    model_type: Any,
    model: bytes,
    encoding: Encoding | None,
    X: Any,
    *columns: Any,
) -> Array:
    rows = read(X, encoding, quiet=False, keeps_gaps=True)
    opened = model_type(_core.Model.from_bytes(model))
    return apply_model(opened, function, rows, tuple(map(np.asarray, columns)), with_unknown)


def _predict_block(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    weights = Rows(X, y, sample_weight, {}).weights()
    return estimator.predict(X), estimator._coding.as_array(y), weights
