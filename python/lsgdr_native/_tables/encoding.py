"""How a table's columns become features. A model carries this, so that new rows are read alike."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

UNSEEN = -1  # The code of a category that is not among a column's levels.
MOST_LEVELS = 1000
_MOST_UNDECLARED_LEVELS = 50
_LEAST_MARKED_GAPS = 3  # A feature that marks fewer rows could only fit their noise.
_GATHERING: dict[str, tuple[Any, np.ufunc]] = {
    "feature_importances": (0.0, np.add),
    "support": (False, np.logical_or),
    "p_values": (1.0, np.minimum),
}


@dataclass
class Column:
    """A column of numbers or, if it has levels, of categories. One without means is left out."""

    name: str
    levels: list[str] = field(default_factory=list)  # The first is the reference.
    unit: str = ""  # Written beside each number.
    means: list[float] = field(default_factory=list)  # Of the number, or of each later level.
    marks_missing: bool = False  # Whether a last feature is 1 where the cell is missing.

    @classmethod
    def of_categories(cls, name: str, weights: Mapping[str, float]) -> "Column":
        """With the commonest level as the reference."""
        reference = max(sorted(weights), key=weights.__getitem__)
        others = sorted(weights.keys() - {reference})
        total = sum(weights[level] for level in (reference, *others))
        return cls(name, [reference, *others], means=[weights[level] / total for level in others])

    def mark_gaps(self, count: int) -> None:
        """Let the fact that a cell is missing carry signal, if enough cells are."""
        self.marks_missing = count >= _LEAST_MARKED_GAPS and bool(self.levels or self.means)

    @property
    def features(self) -> list[str]:
        values = [f"{self.name}={level}" for level in self.levels[1:]] or [self.name]
        return values[: len(self.means)] + [f"{self.name} is missing"] * self.marks_missing


def looks_like_identifiers(levels: int, cells: int) -> bool:
    """Whether a column of text that nobody has called categorical has too many labels."""
    return levels > min(_MOST_UNDECLARED_LEVELS, max(cells / 2, 2))


@dataclass
class Encoding:
    inputs: list[Column]
    targets: list[Column] = field(default_factory=list)  # Known only to the command line.
    missing: str = "drop"
    missing_words: list[str] | None = None
    decimal: str | None = None
    # "names" for a frame, "positions" for a table without names, or "file" for the command line,
    # whose models pick their columns from any table that has them.
    origin: str = "file"
    # Whether the estimator counts a column as one input, or each of its features as one.
    whole_inputs: bool = False

    @classmethod
    def of_numbers(cls, names: Sequence[str], means: Sequence[float]) -> "Encoding":
        return cls([Column(name, means=[mean]) for name, mean in zip(names, means, strict=True)])

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Encoding":
        columns = {key: [Column(**c) for c in fields[key]] for key in ("inputs", "targets")}
        return cls(**{**fields, **columns})

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @cached_property
    def features(self) -> list[str]:
        return [feature for column in self.inputs for feature in column.features]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each feature, the number of its input."""
        return np.repeat(np.arange(len(self.inputs)), [len(c.features) for c in self.inputs])

    def gather(self, name: str, values: Any) -> np.ndarray:
        """Each input's "feature_importances", "support" or "p_values", from its features'."""
        start, combine = _GATHERING[name]
        result = np.full(len(self.inputs), start)
        combine.at(result, self.owners, np.array(values, result.dtype))
        return result

    @cached_property
    def is_numeric(self) -> bool:
        return all(column.means and not column.levels for column in self.inputs)

    @cached_property
    def _recipe(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each feature: the level that it marks or 0, whether it marks gaps, and its filler."""
        rows: list[tuple[int, bool, float]] = []
        for column in self.inputs:
            codes = range(1, len(column.levels)) if column.levels else [0] * len(column.means)
            rows += [(code, False, mean) for code, mean in zip(codes, column.means, strict=True)]
            rows += [(0, True, 1.0)] * column.marks_missing
        levels, marks, fillings = map(np.array, zip(*rows, strict=True))
        return levels, marks, fillings

    def expand(self, values: Any, *, fill: bool) -> Any:
        """The features, from each input's number or level. NaN marks a missing cell.

        Without ``fill`` it stays NaN. ``values`` may be CSR if every input is a number.
        """
        levels, marks, fillings = self._recipe
        dense = isinstance(values, np.ndarray)
        same_columns = self.is_numeric and not marks.any()
        if same_columns and not (fill and np.isnan((values if dense else values.data).sum())):
            return values
        X = values[:, self.owners]
        if not dense:
            X.data = np.where(np.isnan(X.data), fillings[X.indices], X.data * ~marks[X.indices])
            return X
        gaps = np.isnan(X)
        for feature in np.flatnonzero(levels):
            codes = X[:, feature]
            codes[:] = np.where(codes == UNSEEN, fillings[feature], codes == levels[feature])
        X[:, marks] = 0
        np.copyto(X, fillings if fill else np.nan, where=gaps)
        return X


class Encoded(NamedTuple):
    """Rows whose features are ready. Estimators take this as X."""

    features: np.ndarray
    encoding: Encoding

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features.shape
