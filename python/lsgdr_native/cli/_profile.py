"""What one column looks like: numbers, text, dates or identifiers."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._inputs import MOST_INTEGER_CLASSES
from ._cells import Notation, count_almost_numbers, count_dates, find_unit, is_opaque
from ._encoding import Column, stray_error
from ._names import fold
from ._table import Table

_MANY_WORDS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|zip|postcode)$|^id[\W_])|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"^(index|key|row|(row|serial) number|(\w+ )?n[or]\.?|(unnamed:|column|index level) \d+)$"
)
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)$")


@dataclass
class Profile:
    """What the cells of a column have shown so far."""

    name: str
    rows: int = 0
    filled: int = 0
    numbers: int = 0
    almost_numbers: int = 0
    dates: int = 0
    total: float = 0
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    repeats: bool = False  # Whether a number comes twice within a batch.
    opaque: bool = False
    unit: str = ""
    some_numbers: set[float] = field(default_factory=set)
    some_words: set[str] = field(default_factory=set)
    first_word: tuple[int, str] | None = None

    def add(self, cells: pa.Array, rows: np.ndarray, notation: Notation) -> None:
        self.rows += len(rows)
        self.opaque = is_opaque(cells)
        if self.opaque:
            return
        values, stray = notation.numbers(cells, self.unit)
        if not self.filled and stray.any():
            self.unit = find_unit(notation.text(cells).drop_null()[:200])
            if self.unit:
                values, stray = notation.numbers(cells, self.unit)
        self._add_numbers(values[~np.isnan(values)])
        if stray.any():
            words = notation.text(cells.filter(pa.array(stray)))
            self.filled += len(words)
            self.dates += count_dates(words)
            self.almost_numbers += count_almost_numbers(words)
            self.first_word = self.first_word or (int(rows[stray.argmax()]), words[0].as_py())
            if len(self.some_words) <= _MANY_WORDS:
                self.some_words.update(words.unique()[: _MANY_WORDS + 1].to_pylist())

    def _add_numbers(self, values: np.ndarray) -> None:
        if not len(values):
            return
        self.filled += len(values)
        self.numbers += len(values)
        self.total += values.sum()
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
        self.whole = self.whole and bool((values == np.rint(values)).all())
        few = len(self.some_numbers) <= MOST_INTEGER_CLASSES
        if few or (self.whole and not self.repeats):
            distinct = np.unique(values)
            self.repeats = self.repeats or len(distinct) < len(values)
            if few:
                self.some_numbers.update(distinct[: MOST_INTEGER_CLASSES + 1].tolist())

    @property
    def is_numeric(self) -> bool:
        """Whether any words in it are strays. Many numbers outweigh a few words, however common."""
        if len(self.some_words) <= 3 and len(self.some_numbers) > MOST_INTEGER_CLASSES:
            return True
        mixed_codes = self.numbers and self.whole and len(self.some_words) > _MANY_WORDS
        if mixed_codes and not self.almost_numbers:
            return False
        return 2 * (self.numbers + self.almost_numbers) >= self.filled

    def reason_to_leave_out(self, missing_rule: str) -> str | None:
        if self.opaque:
            return "neither numbers nor text"
        if not self.filled:
            return "empty"
        day_numbers = (
            self.whole and len(self.some_numbers) > 2 and _DATE_NAME.search(fold(self.name))
        )
        if 2 * self.dates > self.filled or day_numbers:
            return "dates"
        if self.is_numeric and self.numbers and self.whole:
            counts_rows = self.high - self.low + 1 == self.numbers >= 10
            named_counter = _COUNTER_NAME.search(fold(self.name))
            if _ID_NAME.search(self.name) or (not self.repeats and (counts_rows or named_counter)):
                return "identifiers; --numeric or --categorical keeps one"
        if missing_rule == "drop" and 2 * self.filled < self.rows:
            return "mostly missing; --missing fill keeps them"
        return None

    def as_numbers(self, table: Table, as_text: str = "") -> Column:
        if self.first_word:
            raise stray_error(Column(self.name, unit=self.unit), *self.first_word, as_text)
        if self.unit:
            table.note(f"Read {self.name!r} as numbers in {self.unit}.")
        return Column(self.name, unit=self.unit, means=[self.total / self.numbers])
