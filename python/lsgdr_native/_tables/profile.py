"""What one column looks like: numbers, text or dates."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .. import _core
from .calendar import Calendar
from .cells import (
    AS_WRITTEN,
    Notation,
    count_almost_numbers,
    count_dates,
    find_unit,
    is_opaque,
    plain_column,
    seconds_of,
    time_type,
)
from .encoding import CYCLES, DURATION, MOST_LABELS

FEW_NUMBERS = 10
_MANY_WORDS = 20
_DURATION = re.compile(r"-?\d+ days?,? \+?\d")


@dataclass
class Profile:
    """What the cells of a column have shown so far."""

    rows: int = 0
    filled: int = 0
    numbers: int = 0
    almost_numbers: int = 0
    dates: int = 0
    least: float = np.inf
    most: float = -np.inf
    whole: bool = True
    repeats: bool = False  # Whether a number comes twice within a batch.
    opaque: bool = False
    is_duration: bool = False
    is_declared: bool = False  # Whether its type or an option says that it holds categories.
    unit: str = ""
    some_numbers: set[float] = field(default_factory=set)
    some_words: set[str] = field(default_factory=set)
    first_word: tuple[int, str] | None = None
    calendars: dict[str, Calendar] = field(default_factory=dict)  # For each order of day and month.
    order: list[str] = field(default_factory=list)  # Of the labels, if its type gives one.
    label_rows: Counter[str] = field(default_factory=Counter)
    label_weights: Counter[str] = field(default_factory=Counter)

    def add(self, cells: pa.Array, rows: np.ndarray, notation: Notation) -> np.ndarray:
        """Take in more cells. Returns their numbers or days, and NaN for the others."""
        if pa.types.is_dictionary(cells.type):
            self.is_declared = True
            if cells.type.ordered and not self.order and not is_opaque(cells.dictionary):
                self.order = AS_WRITTEN.labels(plain_column(cells.dictionary))[0]
        cells = plain_column(cells)
        self.rows += len(rows)
        values = np.full(len(rows), np.nan)
        if (cell_type := time_type(cells)) == DURATION:
            self.is_duration, values = True, seconds_of(cells) / CYCLES["day"]
        elif cell_type is not None:
            seconds = seconds_of(cells.drop_null())
            self._add_calendar("unknown", Calendar.of(seconds, np.ones(len(seconds))))
            self.filled += len(seconds)
            self.dates += len(seconds)
        elif is_opaque(cells):
            self.opaque = True
        else:
            values = self._read(cells, rows, notation)
        self.add_numbers(values[~np.isnan(values)])
        return values

    def _read(self, cells: pa.Array, rows: np.ndarray, notation: Notation) -> np.ndarray:
        values, stray = notation.numbers(cells, self.unit)
        if not self.filled and stray.any():
            first = notation.text(cells).drop_null()[:200]
            self.is_duration = all(map(_DURATION.match, first.to_pylist()))
            self.unit = "" if self.is_duration else find_unit(first)
            if self.unit:
                values, stray = notation.numbers(cells, self.unit)
        if self.is_duration:
            text = notation.text(cells)
            values = _core.read_durations(text.fill_null("").to_pylist()) / CYCLES["day"]
            stray = np.isnan(values) & np.asarray(text.is_valid())
        if stray.any():
            self._add_words(notation.text(cells.filter(pa.array(stray))), rows[stray.argmax()])
        return values

    def _add_words(self, text: pa.Array, first_row: int) -> None:
        words, counts = text.value_counts().flatten()
        self.filled += len(text)
        self.almost_numbers += count_almost_numbers(words, np.asarray(counts))
        self.first_word = self.first_word or (int(first_row), text[0].as_py())
        if len(self.some_words) <= _MANY_WORDS:
            self.some_words.update(words[: _MANY_WORDS + 1].to_pylist())
        if dates := count_dates(words, np.asarray(counts)):
            self.dates += dates
            texts = words.to_pylist()
            for name in ("unknown", "day_first", "month_first"):
                seconds = _core.read_dates(texts, getattr(_core.DateOrder, name))
                read = ~np.isnan(seconds)
                self._add_calendar(name, Calendar.of(seconds[read], np.asarray(counts)[read]))

    def _add_calendar(self, order: str, calendar: Calendar) -> None:
        self.calendars[order] = self.calendars.get(order, Calendar()) + calendar

    def add_numbers(self, values: np.ndarray) -> None:
        if not len(values):
            return
        self.filled += len(values)
        self.numbers += len(values)
        self.whole = self.whole and bool((values == np.rint(values)).all())
        self.least, self.most = min(self.least, values.min()), max(self.most, values.max())
        few = len(self.some_numbers) <= FEW_NUMBERS
        if few or (self.whole and not self.repeats):
            distinct = np.unique(values)
            self.repeats = self.repeats or len(distinct) < len(values)
            if few:
                self.some_numbers.update(distinct[: FEW_NUMBERS + 1].tolist())

    def add_labels(
        self, cells: pa.Array, notation: Notation, weights: np.ndarray | None = None
    ) -> None:
        """Count the cells as labels, until there are too many."""
        if len(self.label_rows) > MOST_LABELS:
            return
        labels, indices = notation.labels(plain_column(cells), most=MOST_LABELS + 1)
        for counts, each in ((self.label_rows, None), (self.label_weights, weights)):
            totals = np.bincount(indices + 1, each, len(labels) + 1)[1:].tolist()
            for label, total in zip(labels, totals, strict=False):
                counts[label] += total

    def merge(self, later: "Profile") -> None:
        for name in ("rows", "filled", "numbers", "almost_numbers", "dates"):
            setattr(self, name, getattr(self, name) + getattr(later, name))
        for name in ("repeats", "opaque", "is_duration", "is_declared", "unit", "first_word"):
            setattr(self, name, getattr(self, name) or getattr(later, name))
        self.order = self.order or later.order
        self.whole &= later.whole
        self.least, self.most = min(self.least, later.least), max(self.most, later.most)
        self.some_numbers = set(sorted(self.some_numbers | later.some_numbers)[: FEW_NUMBERS + 1])
        self.some_words = set(sorted(self.some_words | later.some_words)[: _MANY_WORDS + 1])
        for order, calendar in later.calendars.items():
            self._add_calendar(order, calendar)
        if len(self.label_rows) <= MOST_LABELS:
            self.label_rows.update(later.label_rows)
            self.label_weights.update(later.label_weights)

    @property
    def is_numeric(self) -> bool:
        """Whether any words in it are strays. Many numbers outweigh a few words, however common."""
        if len(self.some_words) <= 3 and len(self.some_numbers) > FEW_NUMBERS:
            return True
        mixed_codes = self.numbers and self.whole and len(self.some_words) > _MANY_WORDS
        if mixed_codes and not self.almost_numbers:
            return False
        return 2 * (self.numbers + self.almost_numbers) >= self.filled

    @property
    def holds_dates(self) -> bool:
        return 2 * self.dates > self.filled

    @property
    def holds_labels(self) -> bool:
        return not self.opaque and (self.is_declared or not (self.holds_dates or self.is_numeric))
