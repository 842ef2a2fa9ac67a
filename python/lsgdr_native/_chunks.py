"""Data that is read chunk by chunk, once for each pass."""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

from . import _core
from ._columns import check_columns, count_rows, needs_encoding, record_columns, tally
from ._inputs import Coder, Rows, target_type_for
from ._label_effects import sweep_of
from ._targets import TargetCoding, distinct_labels, merge_labels

Source = Callable[[], Iterable[tuple[Any, ...]]] | Iterable[tuple[Any, ...]]


def _read(source: Source, extras: tuple[str, ...], groups: str | None = None) -> Iterator[Rows]:
    if not callable(source) and (isinstance(source, Iterator) or not isinstance(source, Iterable)):
        raise ValueError(
            f"source is a {type(source).__name__}, but must be readable several times: pass a list,"
            " or a function that starts the chunks afresh."
        )
    for number, chunk in enumerate(source() if callable(source) else source):
        if not isinstance(chunk, tuple) or not 2 <= len(chunk) <= 3 + len(extras):
            raise ValueError(
                f"Chunk {number} of source is a {type(chunk).__name__}, but must be a tuple (X, y)"
                f" or ({', '.join(('X', 'y', 'sample_weight', *extras))})."
            )
        if count_rows(chunk[0]) > 0:
            given = {
                n: part for n, part in zip(extras, chunk[3:], strict=False) if part is not None
            }
            rows = Rows(chunk[0], chunk[1], chunk[2] if len(chunk) > 2 else None, given)
            rows.refuse_misaligned()
            yield rows.with_groups_in(groups)


def data_in_chunks(estimator: Any, source: Source) -> tuple[_core.Data, TargetCoding]:
    """Record the columns on the estimator. A pass finds the classes and the encoding, if any."""
    groups = estimator._group_column = getattr(estimator, "groups", None)
    survey = _read(source, estimator._extras, groups)
    first = next(survey, None)
    if first is None:
        raise ValueError("source gave no rows, but must give at least one chunk that has some.")
    record_columns(estimator, first.X)
    cells = tally(first.X, first.weights()) if needs_encoding(estimator, first.X) else None
    target_type = target_type_for(estimator, first.y)
    classes = distinct_labels(target_type, first.y, first.weights())
    while (cells or classes is not None) and (rows := next(survey, None)):
        check_columns(estimator, rows.X)
        if cells:
            cells = cells.merged(tally(rows.X, rows.weights()))
        if classes is not None:
            target_type = target_type_for(estimator, rows.y, target_type)
            labels = distinct_labels(target_type, rows.y, rows.weights())
            classes = merge_labels(target_type, classes, labels)
    record_columns(estimator, first.X, cells)
    coding = TargetCoding.of(target_type, first.y, classes)
    extras = list(first.extras)

    def parts() -> Iterator[tuple[Rows, int]]:
        rows_before = 0
        for rows in _read(source, estimator._extras, groups):
            if list(rows.extras) != extras:
                absent = ", ".join(sorted({*extras} ^ {*rows.extras}))
                raise ValueError(f"Only some chunks of source have {absent}, but all or none must.")
            check_columns(estimator, rows.X)
            yield rows, rows_before
            rows_before += rows.count_present()

    coder = Coder(estimator._encoding, coding)
    coder.learn_effects(estimator, sweep_of(lambda: starmap(coder.part, parts())))
    schema = first.schema(estimator, coding)
    return _core.Data.from_chunks(schema, lambda: starmap(coder.chunk, parts())), coding
