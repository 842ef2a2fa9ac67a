"""The rows that a fit uses, in memory if they are few and as a stream if not."""

import pickle
import re
import shutil
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from .._inputs import code_groups
from .._tables.encoding import Column, Encoded
from .._tables.names import counted, fold
from ._encoder import Encoder
from ._methods import METHODS
from ._source import Batch
from ._survey import Survey, Treatment
from ._table import Table

MOST_CELLS_IN_MEMORY = 2**24  # 128 MB
EXPOSURE_KEY = "exposure_column"  # In a model's metadata, so that predictions find the column.
_SAMPLE_ROWS = 20_000
_LEAST_ROWS = 2
_LONGEST_NUMBER = 8


class Rows(NamedTuple):
    """The arguments of ``fit``. Unlabelled rows have NaN in y, or -1 for classes."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any = None
    gradients: Any = None
    exposure: Any = None
    treatment: Any = None
    propensity: Any = None

    def take(self, which: Any) -> "Rows":
        return Rows._make(None if part is None else part[which] for part in self)


def fit_rows(estimator: Any, rows: Rows) -> Any:
    return estimator.fit(
        **{name: part for name, part in rows._asdict().items() if part is not None}
    )


class _Spread:
    """The weighted standard deviations of columns that come in parts."""

    def __init__(self) -> None:
        self._origin: Any = None
        self._weight: Any = 0
        self._sums: Any = 0

    def add(self, X: np.ndarray, weights: np.ndarray | None) -> None:
        weights = np.ones(len(X)) if weights is None else weights
        self._origin = X[0].copy() if self._origin is None else self._origin
        centred = X - self._origin
        self._weight += weights.sum()
        self._sums += np.array([weights @ centred, weights @ centred**2])

    def deviations(self) -> np.ndarray:
        mean, square = self._sums / self._weight
        return np.sqrt(np.maximum(square - mean**2, 0))


class Training:
    """Reads the table once to count and sample its usable rows.

    A fit reads a long table many times, so its encoded rows wait in a temporary file, if there is
    room. That is many times quicker than parsing them again.
    """

    def __init__(self, table: Table, survey: Survey, options: Namespace, can_stream: bool) -> None:
        self._table = table
        self.survey = survey
        self._keeps_unlabelled = METHODS[options.method].takes_unlabelled
        self._lacking: Counter[str] = Counter()
        self._runs: list[np.ndarray] = []  # Where runs of used rows start: among them, and in all.
        width = len(survey.encoding.features)
        self.is_streamed = can_stream and survey.rows * width > MOST_CELLS_IN_MEMORY
        held = min(_SAMPLE_ROWS, MOST_CELLS_IN_MEMORY // width) if self.is_streamed else survey.rows
        self._store = (
            _temporary_file(8 * survey.rows * (width + len(Rows._fields)))
            if self.is_streamed
            else None
        )

        encoder, spread = self._encoder(), _Spread()
        random = np.random.default_rng(options.seed)
        parts, held_numbers = [], []
        self.count = 0
        for rows, numbers in self._read(encoder, "Encoding"):
            starts = np.flatnonzero(np.diff(numbers, prepend=-1) > 1)
            self._runs.append(np.array([self.count + starts, numbers[starts]]))
            self.count += len(rows.X)
            spread.add(rows.X, rows.sample_weight)
            drawn = random.random(len(rows.X)) < held / survey.rows
            parts.append(rows.take(drawn))
            held_numbers.append(numbers[drawn])
            if self._store:
                pickle.dump(rows, self._store, protocol=5)
        self._note(encoder)
        if self.count < _LEAST_ROWS:
            raise ValueError(" ".join([f"{table.path} has too few usable rows.", *table.notes]))
        self.rows_with_gaps = encoder.rows_with_gaps
        self.deviations = spread.deviations()
        self._batches = len(parts)
        # Every row, or a random sample of a streamed table.
        self.held = Rows._make(
            None if part[0] is None else np.concatenate(part) for part in zip(*parts, strict=True)
        )
        self.held_numbers = np.concatenate(held_numbers)  # In the file.

    def fit(self, estimator: Any) -> None:
        if not self.is_streamed:
            fit_rows(estimator, self.encoded(self.held))
            return
        try:
            estimator.fit_chunks(lambda: self._chunks(estimator._extras))
        finally:
            if self._store:
                self._store.close()

    def row_number(self, row: int) -> int:
        """In the file. An estimator counts the rows that it was given, from 0."""
        starts, numbers = np.concatenate(self._runs, axis=1)
        run = np.searchsorted(starts, row, "right") - 1
        return int(numbers[run] + row - starts[run])

    def cells(self, places: np.ndarray) -> list[dict[str, str]]:
        """The inputs of these rows of ``held``, as the file has them."""
        wanted, names, found = self.held_numbers[places], self.survey.encoding.names, {}
        positions = self._table.header.match(names)
        for batch in self._table.batches():
            for index in np.flatnonzero(np.isin(batch.rows, wanted)).tolist():
                values = (batch.columns[position][index].as_py() for position in positions)
                found[batch.rows[index]] = dict(zip(names, map(_shown, values), strict=True))
            if batch.rows[-1] >= wanted.max():
                break
        return [found[number] for number in wanted]

    def encoded(self, rows: Rows) -> Rows:
        """With X in the form that tells an estimator which features make one input."""
        return rows._replace(X=Encoded(rows.X, self.survey.encoding))

    def _chunks(self, extras: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
        again = (rows for rows, _ in self._read(self._encoder(), None))
        for rows in self._stored(self._store) if self._store else again:
            yield *self.encoded(rows)[:3], *(getattr(rows, name) for name in extras)

    def _stored(self, store: IO[bytes]) -> Iterator[Rows]:
        store.seek(0)
        for _ in range(self._batches):
            yield pickle.load(store)  # The file has no name, so only this process wrote it.

    def _encoder(self) -> Encoder:
        return Encoder(self._table, self.survey.notation, self.survey.encoding.missing)

    def _read(self, encoder: Encoder, doing: str | None) -> Iterator[tuple[Rows, np.ndarray]]:
        """The usable rows of each batch, and their numbers."""
        survey = self.survey
        for batch in self._table.batches(doing):
            (X, *_), usable = encoder.rows(batch, survey.encoding)
            y = weights = groups = gradients = exposure = treatment = propensity = None
            present = {}
            if survey.encoding.targets:
                y, labelled = self._target(encoder, batch)
                present["a missing target"] = labelled
            if survey.weights:
                weights = _weights(encoder, batch, survey.weights)
                present["a weight that is zero or missing"] = weights > 0
            if survey.group:
                groups = self._groups(encoder, batch, survey.group)
                present["a missing group"] = ~np.isnan(groups)
            if survey.gradients:
                gradients = np.column_stack([encoder.values(batch, c) for c in survey.gradients])
                present["a missing gradient"] = ~np.isnan(gradients).any(axis=1)
            if survey.exposure:
                exposure = exposures(encoder, batch, survey.exposure)
                _refuse_unexposed(y, exposure, batch, survey.exposure)
                present["an exposure that is zero or missing"] = exposure > 0
            if survey.treatment:
                treatment, present["a missing treatment"] = _treatments(
                    encoder, batch, survey.treatment
                )
                propensity = _propensities(encoder, batch, survey.treatment)
            if propensity is not None:
                present["a missing propensity"] = ~np.isnan(propensity)
            for lack, has in present.items():
                kept = self._keeps_unlabelled and lack == "a missing target"
                sentence = f"{'Kept as unlabelled' if kept else 'Left out'} {{}} with {lack}."
                self._lacking[sentence] += int((usable & ~has).sum())
                usable &= has | kept
            rows = Rows(X, y, weights, groups, gradients, exposure, treatment, propensity)
            if usable.any():
                yield rows if usable.all() else rows.take(usable), batch.rows[usable]

    def _target(self, encoder: Encoder, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        columns, classes = self.survey.encoding.targets, self.survey.classes
        y = np.column_stack(
            [encoder.values(batch, column, optional=self._keeps_unlabelled) for column in columns]
        )
        for values, column in zip(y.T, columns, strict=True):
            values[np.isin(values, column.missing_codes)] = np.nan
        labelled = ~np.isnan(y).any(axis=1)
        if self.survey.event:
            event = self._events(encoder, batch, *self.survey.event)
            _refuse_negative(y[:, 0], batch, f"--target {columns[0].name!r}", "times")
            censored = np.rec.fromarrays([event == 1, y[:, 0]], [("event", bool), ("time", float)])
            return np.asarray(censored), labelled & ~np.isnan(event)
        if classes is None:
            return (y if len(columns) > 1 else y[:, 0]), labelled
        values = np.nan_to_num(y[:, 0]).astype(np.int64)
        codes = values if columns[0].levels else np.searchsorted(classes, values)
        if self._keeps_unlabelled:
            return np.where(labelled, codes, -1), labelled
        # SDREffect would take whole numbers for amounts.
        labels = np.array(classes, str if self.survey.treatment else None)
        return labels[np.where(labelled, codes, 0)], labelled

    def _events(
        self, encoder: Encoder, batch: Batch, column: Column, word: str | None
    ) -> np.ndarray:
        """1 where the event was observed, 0 where the time is censored, NaN where missing."""
        labels, indices = self.survey.notation.labels(encoder.cells(batch, column))
        if word is not None:
            return np.array([*(fold(label) == fold(word) for label in labels), np.nan])[indices]
        meanings = {"1": 1, "true": 1, "0": 0, "false": 0}
        for index, label in enumerate(labels):
            if label not in meanings:
                raise ValueError(
                    f"Row {batch.rows[(indices == index).argmax()]} has {label!r} in --event"
                    f" {column.name!r}, which must hold 1 or true for an event, and 0 or false for"
                    f" a censored time. For other codes, pass --event '{column.name}=CODE'."
                )
        return np.array([*map(meanings.get, labels), np.nan])[indices]

    def _groups(self, encoder: Encoder, batch: Batch, column: Column) -> np.ndarray:
        labels, indices = self.survey.notation.labels(encoder.cells(batch, column))
        # As in Python, where a column of plain whole numbers would be read as integers.
        typed = [int(t) if t.isascii() and t.isdigit() and t == str(int(t)) else t for t in labels]
        return np.append(code_groups(np.array(typed, object), len(typed)), np.nan)[indices]

    def _note(self, encoder: Encoder) -> None:
        encoder.note_gaps("Left out")
        for sentence, count in (+self._lacking).items():
            self._table.note(sentence.format(counted(count, "row")))


def _shown(cell: Any) -> str:
    """Short enough for a label."""
    text = "" if cell is None else str(cell).strip()
    if len(text) > _LONGEST_NUMBER and re.fullmatch(r"-?\d*\.\d+(e[-+]?\d+)?", text):
        return f"{float(text):.5g}"
    return text or "missing"


def _temporary_file(size: int) -> IO[bytes] | None:
    roomy = 2 * size < shutil.disk_usage(tempfile.gettempdir()).free
    return tempfile.TemporaryFile() if roomy else None


def _weights(encoder: Encoder, batch: Batch, column: Column) -> np.ndarray:
    weights = encoder.values(batch, column)
    _refuse_negative(weights, batch, f"--weights {column.name!r}", "weights")
    return weights


def exposures(encoder: Encoder, batch: Batch, column: Column) -> np.ndarray:
    values = encoder.values(batch, column)
    _refuse_negative(values, batch, f"--exposure {column.name!r}", "exposures")
    return values


def _refuse_unexposed(y: Any, exposure: np.ndarray, batch: Batch, column: Column) -> None:
    if (wrong := (exposure == 0) & (y > 0)).any():
        raise ValueError(
            f"Row {batch.rows[wrong.argmax()]} has a target of {y[wrong.argmax()]:g}, but nothing"
            f" can be counted where --exposure {column.name!r} is 0."
        )


def _treatments(
    encoder: Encoder, batch: Batch, treatment: Treatment
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's arm or dose, and whether it has one."""
    values, arms = encoder.values(batch, treatment.column), treatment.column.levels
    return np.array(arms)[np.nan_to_num(values).astype(int)] if arms else values, ~np.isnan(values)


def _propensities(encoder: Encoder, batch: Batch, treatment: Treatment) -> np.ndarray | None:
    if isinstance(treatment.propensity, Column):
        return encoder.values(batch, treatment.propensity)
    return None if treatment.propensity is None else np.full(len(batch.rows), treatment.propensity)


def _refuse_negative(values: np.ndarray, batch: Batch, place: str, noun: str) -> None:
    if (values < 0).any():
        first = (values < 0).argmax()
        raise ValueError(
            f"Row {batch.rows[first]} has {values[first]:g} in {place}, but {noun} must not be"
            " negative."
        )
