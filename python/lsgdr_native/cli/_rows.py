"""The rows that a fit uses, in memory if they are few and as a stream if not."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._tables.encoding import Column, Encoded
from .._tables.names import counted
from ._encoder import Encoder
from ._methods import METHODS
from ._source import Batch
from ._survey import Survey
from ._table import Table

MOST_CELLS_IN_MEMORY = 2**24  # 128 MB
_SAMPLE_ROWS = 20_000
_LEAST_ROWS = 2


class Rows(NamedTuple):
    """The arguments of ``fit``. Unlabelled rows have NaN in y, or -1 for classes."""

    X: Any
    y: Any
    weights: Any

    def take(self, which: Any) -> "Rows":
        return Rows._make(None if part is None else part[which] for part in self)


class Training:
    """Reads the table once to count and sample its usable rows, and again whenever a fit asks."""

    def __init__(self, table: Table, survey: Survey, options: Namespace, can_stream: bool) -> None:
        self._table = table
        self._survey = survey
        self._keeps_unlabelled = METHODS[options.method].takes_unlabelled
        self._unlabelled = self._unweighted = 0
        width = len(survey.encoding.features)
        self.is_streamed = can_stream and survey.rows * width > MOST_CELLS_IN_MEMORY
        held = min(_SAMPLE_ROWS, MOST_CELLS_IN_MEMORY // width) if self.is_streamed else survey.rows

        encoder = self._encoder()
        scaler = StandardScaler()
        random = np.random.default_rng(options.seed)
        parts = []
        self.count = 0
        for rows in self._read(encoder, "Encoding"):
            self.count += len(rows.X)
            scaler.partial_fit(rows.X, sample_weight=rows.weights)
            parts.append(rows.take(random.random(len(rows.X)) < held / survey.rows))
        self._note(encoder)
        if self.count < _LEAST_ROWS:
            raise ValueError(" ".join([f"{table.path} has too few usable rows.", *table.notes]))
        self.rows_with_gaps = encoder.rows_with_gaps
        self.deviations = np.sqrt(scaler.var_)
        # Every row, or a random sample of a streamed table.
        self.held = Rows._make(
            None if part[0] is None else np.concatenate(part) for part in zip(*parts, strict=True)
        )

    def fit(self, estimator: Any) -> None:
        if self.is_streamed:
            estimator.fit_chunks(lambda: map(self.encoded, self._read(self._encoder(), None)))
        else:
            fit_rows(estimator, self.encoded(self.held))

    def encoded(self, rows: Rows) -> Rows:
        """With X in the form that tells an estimator which features make one input."""
        return rows._replace(X=Encoded(rows.X, self._survey.encoding))

    def _encoder(self) -> Encoder:
        return Encoder(self._table, self._survey.notation, self._survey.encoding.missing)

    def _read(self, encoder: Encoder, doing: str | None) -> Iterator[Rows]:
        for batch in self._table.batches(doing):
            X, usable = encoder.inputs(batch, self._survey.encoding)
            y = weights = None
            if self._survey.encoding.targets:
                y, labelled = self._target(encoder, batch)
                self._unlabelled += int((usable & ~labelled).sum())
                usable &= labelled | self._keeps_unlabelled
            if self._survey.weights:
                weights = _weights(encoder, batch, self._survey.weights)
                self._unweighted += int((usable & ~(weights > 0)).sum())
                usable &= weights > 0
            if usable.any():
                yield Rows(X, y, weights) if usable.all() else Rows(X, y, weights).take(usable)

    def _target(self, encoder: Encoder, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        columns, classes = self._survey.encoding.targets, self._survey.classes
        y = np.column_stack(
            [encoder.values(batch, column, optional=self._keeps_unlabelled) for column in columns]
        )
        labelled = ~np.isnan(y).any(axis=1)
        if classes is None:
            return (y if len(columns) > 1 else y[:, 0]), labelled
        values = np.nan_to_num(y[:, 0]).astype(np.int64)
        codes = values if columns[0].levels else np.searchsorted(classes, values)
        if self._keeps_unlabelled:
            return np.where(labelled, codes, -1), labelled
        return np.array(classes)[np.where(labelled, codes, 0)], labelled

    def _note(self, encoder: Encoder) -> None:
        encoder.note_gaps("Left out")
        if self._unlabelled:
            verb = "Kept as unlabelled" if self._keeps_unlabelled else "Left out"
            self._table.note(f"{verb} {counted(self._unlabelled, 'row')} with a missing target.")
        if self._unweighted:
            rows = counted(self._unweighted, "row")
            self._table.note(f"Left out {rows} with a weight that is zero or missing.")


def _weights(encoder: Encoder, batch: Batch, column: Column) -> np.ndarray:
    weights = encoder.values(batch, column)
    if (weights < 0).any():
        first = (weights < 0).argmax()
        raise ValueError(
            f"Row {batch.rows[first]} has {weights[first]:g} in --weights {column.name!r}, but"
            " weights must not be negative."
        )
    return weights


def fit_rows(estimator: Any, rows: Rows) -> Any:
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    return estimator.fit(rows.X, rows.y, **weights)
