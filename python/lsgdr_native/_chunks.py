"""Data that is read chunk by chunk, once for each pass."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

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
)

Source = Callable[[], Iterable[tuple[Any, ...]]] | Iterable[tuple[Any, ...]]


def _read(source: Source) -> Iterator[tuple[Any, Any, Any]]:
    if not callable(source) and (isinstance(source, Iterator) or not isinstance(source, Iterable)):
        raise ValueError(
            f"source is a {type(source).__name__}, but must be readable several times: pass a list,"
            " or a function that starts the chunks afresh."
        )
    for number, chunk in enumerate(source() if callable(source) else source):
        if not isinstance(chunk, tuple) or len(chunk) not in (2, 3):
            raise ValueError(
                f"Chunk {number} of source is a {type(chunk).__name__}, but must be a tuple (X, y)"
                " or (X, y, sample_weight)."
            )
        if (chunk[0].shape[0] if hasattr(chunk[0], "shape") else len(chunk[0])) > 0:
            yield chunk[0], chunk[1], chunk[2] if len(chunk) == 3 else None


def data_in_chunks(
    estimator: BaseEstimator, target_type: str, source: Source
) -> tuple[_core.Data, TargetCoding]:
    """Check the first chunk, record its columns on the estimator, and find the classes if any."""
    coding = _find_coding(estimator, target_type, source)

    def chunks() -> Iterator[_core.Chunk]:
        for X, y, sample_weight in _read(source):
            X = check_x(estimator, X, reset=False)
            yield coding.chunk(X, y, check_weights(sample_weight, X.shape[0]))

    return _core.Data.from_chunks(coding.schema(estimator.n_features_in_), chunks), coding


def _find_coding(estimator: BaseEstimator, target_type: str, source: Source) -> TargetCoding:
    classes: Array | None = None
    coding = None
    for X, y, sample_weight in _read(source):
        rows = check_x(estimator, X, reset=coding is None).shape[0]
        target_type = resolve_target_type(target_type, y)
        labels = distinct_labels(target_type, y, check_weights(sample_weight, rows))
        classes = labels if coding is None else merge_labels(target_type, classes, labels)
        coding = TargetCoding.of(target_type, y, classes)
        if classes is None:
            break
    if coding is None:
        raise ValueError("source gave no rows, but must give at least one chunk that has some.")
    return coding
