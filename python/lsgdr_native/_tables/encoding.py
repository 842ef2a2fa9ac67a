"""Python's view of the core's schema, which turns a table's cells into features."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core

# The states of a cell, from the best to the worst.
_STATES = "known", "marked_gap", "unknown_gap", "unseen_label", "invalid"
KNOWN, MARKED_GAP, UNKNOWN_GAP, UNSEEN, INVALID = (
    int(getattr(_core.CellState, s)) for s in _STATES
)
NUMBER, DATE, DURATION = (getattr(_core.CellType, name) for name in ("number", "date", "duration"))
CYCLES = {"year": 365.2425 * 86400, "week": 7 * 86400.0, "day": 86400.0}  # In seconds.
MOST_LABELS = 100_000  # Of one column.
_GATHERING: dict[str, tuple[Any, np.ufunc]] = {
    "feature_importances": (0.0, np.add),
    "support": (False, np.logical_or),
    "p_values": (1.0, np.minimum),
}


def decimal_mark(decimal: str | None) -> _core.DecimalMark:
    return getattr(_core.DecimalMark, decimal or "unknown")


@dataclass(slots=True)
class Column:
    """A `TableColumn` of the core. One without means is left out."""

    name: str
    levels: list[str] = field(default_factory=list)  # A category's first is the baseline.
    unit: str = ""
    means: list[float] = field(default_factory=list)
    marks_missing: bool = False
    kind: str = ""  # "effects", "date" or "duration". The levels and means tell the others.
    effects: Sequence[float] = ()
    periods: Sequence[float] = ()
    missing_codes: Sequence[float] = ()
    date_order: str = "unknown"

    @classmethod
    def of_codes(cls, name: str, levels: list[str]) -> "Column":
        """Its one feature is the label's number among the levels, and -1 for any other cell."""
        return cls(name, levels, means=[-1.0], kind="effects", effects=range(len(levels)))

    @property
    def gives_codes(self) -> bool:
        return isinstance(self.effects, range)

    @property
    def is_number(self) -> bool:
        return bool(self.means) and not (self.levels or self.kind)

    @property
    def baseline(self) -> str | None:
        """The label that the others of a category are compared with."""
        return self.levels[0] if len(self.levels) > 1 and not self.kind else None

    @property
    def width(self) -> int:
        return len(self.means) + self.marks_missing

    @property
    def features(self) -> list[str]:
        if self.kind == "effects":
            values = [f"{self.name} (effect {i + 1})" for i in range(len(self.means))]
        else:
            values = [f"{self.name}={level}" for level in self.levels[1:]] or [self.name]
        for period in self.periods:
            cycle = next((c for c in reversed(CYCLES) if CYCLES[c] >= period), "year")
            turns = round(CYCLES[cycle] / period)
            values += [f"{self.name} ({wave} {turns} a {cycle})" for wave in ("sin", "cos")]
        return values[: len(self.means)] + [f"{self.name} is missing"] * self.marks_missing

    def to_core(self) -> _core.TableColumn:
        core = _core.TableColumn()
        kind = (self.kind or ("category" if self.levels else "number")) if self.width else ""
        core.kind = getattr(_core.ColumnKind, kind or "left_out")
        core.name, core.means, core.marks_missing = self.name, self.means, self.marks_missing
        if self.width:
            core.labels, core.unit, core.effects = self.levels, self.unit, list(self.effects)
            core.periods, core.missing_codes = list(self.periods), list(self.missing_codes)
            core.date_order = getattr(_core.DateOrder, self.date_order)
        return core

    @classmethod
    def from_core(cls, core: _core.TableColumn) -> "Column":
        kind = core.kind.name if core.kind.name in ("effects", "date", "duration") else ""
        numbers = core.effects, core.periods, core.missing_codes
        first = core.name, core.labels, core.unit, core.means, core.marks_missing
        return cls(*first, kind, *numbers, core.date_order.name)


class NumberColumns(Sequence[Column]):
    """Numbers without gaps. An object for each column would slow down the fit of a wide matrix."""

    def __init__(self, names: Sequence[str], means: Any) -> None:
        self.names, self._means = list(names), means

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: Any) -> Any:
        return Column(self.names[index], means=[float(self._means[index])])


def _fields_of(column: Column) -> dict[str, Any]:
    return {part.name: getattr(column, part.name) for part in fields(column)}


@dataclass
class Encoding:
    inputs: Sequence[Column]
    targets: list[Column] = field(default_factory=list)  # Known only to the command line.
    missing: str = "drop"
    missing_words: list[str] | None = None
    decimal: str | None = None
    # "names" for a frame, "positions" for a table without names, or "file" for the command line,
    # whose models pick their columns from any table that has them.
    origin: str = "file"
    # Whether the estimator counts a column as one input, or each of its features as one.
    whole_inputs: bool = False
    # If not, a fit need not look for gaps in a matrix.
    has_gaps: bool = True

    @classmethod
    def of_numbers(cls, names: Sequence[str], means: Sequence[float]) -> "Encoding":
        return cls(NumberColumns(names, means))

    @classmethod
    def of_model(cls, model: _core.Model) -> "Encoding":
        table = _core.TableSchema.of(model).description()
        columns = list(map(Column.from_core, table.columns))
        decimal = None if table.decimal.name == "unknown" else table.decimal.name
        return cls(columns, [], "fill" if table.fills else "drop", table.missing_words, decimal)

    @classmethod
    def without_gaps(cls, names: Sequence[str]) -> "Encoding":
        return replace(cls.of_numbers(names, [0.0] * len(names)), missing="error")

    def to_json(self, *, with_inputs: bool = True) -> str:
        """A model file has the inputs in its schema."""
        own = {**self.__getstate__(), "inputs": list(self.inputs) if with_inputs else []}
        del own["has_gaps"]
        return json.dumps(own, default=_fields_of)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Encoding":
        columns = {key: [Column(**c) for c in fields[key]] for key in ("inputs", "targets")}
        return cls(**{**fields, **columns})

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # No cached value.

    def describe(self) -> _core.TableDescription:
        table = _core.TableDescription()
        table.fills, table.decimal = self.missing == "fill", decimal_mark(self.decimal)
        if self.missing_words is not None:
            table.missing_words = self.missing_words
        # The means of a model without a schema may be unknown. It then fills nothing in.
        known = (replace(c, means=[0.0]) if np.isnan(sum(c.means)) else c for c in self.inputs)
        table.columns = [column.to_core() for column in known]
        return table

    @cached_property
    def schema(self) -> _core.TableSchema:
        return _core.TableSchema(self.describe())

    @cached_property
    def names(self) -> list[str]:
        inputs = self.inputs
        return inputs.names if isinstance(inputs, NumberColumns) else [c.name for c in inputs]

    @property
    def _special(self) -> Sequence[Column]:
        """The inputs, unless all are known to be numbers without gaps."""
        return () if isinstance(self.inputs, NumberColumns) else self.inputs

    @cached_property
    def used(self) -> list[int]:
        """The inputs that are not left out."""
        return np.flatnonzero(np.diff(self.starts)).tolist()

    @cached_property
    def used_names(self) -> list[str]:
        return [self.names[index] for index in self.used]

    @cached_property
    def features(self) -> list[str]:
        return [feature for column in self.inputs for feature in column.features]

    @cached_property
    def starts(self) -> np.ndarray:
        """The first feature of each input, and then the number of features."""
        return np.cumsum([0, *([c.width for c in self._special] or [1] * len(self.inputs))])

    @cached_property
    def owners(self) -> np.ndarray:
        """For each feature, the number of its input."""
        return np.repeat(np.arange(len(self.inputs)), np.diff(self.starts))

    def span(self, index: int) -> slice:
        """An input's features."""
        return slice(*self.starts[index : index + 2])

    def gather(self, name: str, values: Any) -> np.ndarray:
        """Each input's "feature_importances", "support" or "p_values", from its features'."""
        start, combine = _GATHERING[name]
        result = np.full(len(self.inputs), start)
        combine.at(result, self.owners, np.array(values, result.dtype))
        return result

    @cached_property
    def is_numeric(self) -> bool:
        return all(column.is_number for column in self._special)

    @cached_property
    def gives_codes(self) -> bool:
        """Whether a fit has still to learn the effects of some input's labels."""
        return any(column.gives_codes for column in self._special)

    @cached_property
    def takes_matrix(self) -> bool:
        """Whether a matrix of numbers can stand for the table."""
        return all(c.is_number and c.unit != "%" for c in self._special if c.width)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a matrix without gaps is its own features."""
        changes = any(c.marks_missing or c.missing_codes for c in self._special)
        return self.is_numeric and self.takes_matrix and not (changes or self.missing_words)

    def finish(self, features: np.ndarray, states: np.ndarray) -> "Encoded":
        """From what the schema gave. A gap that is not to be filled is NaN, as the core refuses."""
        if self.missing != "fill":
            features[((states == MARKED_GAP) | (states == UNKNOWN_GAP))[:, self.owners]] = np.nan
        return Encoded(features, self, unknown_among(states))

    def encode_matrix(self, X: Any) -> "Encoded":
        """Of a float array or a CSR matrix. Infinity stays, for the core to name."""
        if self.is_plain and not np.isnan((X if isinstance(X, np.ndarray) else X.data).sum()):
            return Encoded(X, self)
        if not isinstance(X, np.ndarray):
            return self._encode_sparse(X)
        return self.finish(*self._encode_numbers(0, X))

    def _encode_numbers(self, first: int, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.require(X, float, "A")
        features, states = self.schema.encode_numbers(first, values, NUMBER)
        rows, columns = np.nonzero(states == INVALID)
        features[rows, self.starts[first + columns] - self.starts[first]] = X[rows, columns]
        return features, states

    def _encode_sparse(self, X: Any) -> "Encoded":
        from scipy import sparse

        X = X.tocsc().astype(float)
        owners = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
        values, states = X.data, np.zeros(X.nnz, np.uint8)
        coded = (j for j in self.used if self.inputs[j].missing_codes or self.missing_words)
        for j in {*owners[np.isnan(values)].tolist(), *coded}.intersection(self.used):
            own = slice(*X.indptr[j : j + 2])
            features, found = self._encode_numbers(j, values[own, None])
            values[own], states[own] = features[:, 0], found[:, 0]
        if self.missing != "fill":
            values[(states == MARKED_GAP) | (states == UNKNOWN_GAP)] = np.nan

        def matrix(data: Any, columns: np.ndarray, where: np.ndarray, width: int) -> Any:
            entries = np.broadcast_to(data, X.nnz)[where], (X.indices[where], columns[where])
            return sparse.csr_array(entries, (X.shape[0], width))

        starts, width = self.starts[owners], len(self.owners)
        features = matrix(values, starts, self.starts[owners + 1] > starts, width)
        features += matrix(1.0, starts + 1, states == MARKED_GAP, width)
        unknown = matrix(1.0, owners, states == UNKNOWN_GAP, X.shape[1])
        return Encoded(features, self, unknown if unknown.nnz else None)


def unknown_among(states: np.ndarray) -> np.ndarray | None:
    unknown = (states == UNKNOWN_GAP) | (states == UNSEEN)
    return unknown if unknown.any() else None


class Encoded(NamedTuple):
    """Rows whose features are ready. Estimators take this as X."""

    features: Any
    encoding: Any
    unknown: Any = None  # Rows by inputs: which cells the fit says nothing of. None if none is.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features.shape

    def with_effects(self, learned: Encoding) -> "Encoded":
        """The same rows for a model that has learned effects for the labels that are codes here."""
        if learned.gives_codes or not self.encoding.gives_codes:
            return self
        columns, effects, unknown = self.encoding.inputs, {}, self.unknown
        for j, column in enumerate(columns):
            if not column.gives_codes:
                continue
            table, states = learned.schema.encode_texts(j, [*column.levels, "\0"])
            codes = np.nan_to_num(self.features[:, self.encoding.starts[j]]).astype(int)
            effects[j] = table[codes, : len(learned.inputs[j].means)]
            unknown = np.zeros((len(codes), len(columns)), bool) | (unknown is not None and unknown)
            unknown[:, j] |= (states[codes, 0] == UNSEEN) & (codes >= 0)
        return Encoded(self.replacing_codes(effects), learned, unknown)

    def replacing_codes(self, effects: Mapping[int, np.ndarray]) -> np.ndarray:
        """The features with these inputs' effects. An input that has none is left out."""
        parts = []
        for j in self.encoding.used:
            own = self.features[:, self.encoding.span(j)]
            if j not in effects:
                parts.append(own)
            elif effects[j].shape[1]:
                parts += [np.where(np.isnan(own[:, :1]), np.nan, effects[j]), own[:, 1:]]
        return np.hstack(parts)
