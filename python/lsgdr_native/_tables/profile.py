"""What one column looks like: numbers, text or dates."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .cells import Notation, count_almost_numbers, count_dates, find_unit, is_opaque
from .encoding import MOST_LEVELS, Column

_MANY_WORDS = 20
FEW_NUMBERS = 10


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
    whole: bool = True
    repeats: bool = False  # Whether a number comes twice within a batch.
    opaque: bool = False
    unit: str = ""
    extremes: Counter[float] = field(default_factory=Counter)  # Two at each end, with counts.
    some_numbers: set[float] = field(default_factory=set)
    some_words: set[str] = field(default_factory=set)
    first_word: tuple[int, str] | None = None

    def add(
        self, cells: pa.Array, rows: np.ndarray, notation: Notation
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in more cells. Returns their numbers, or NaN, and which cells are missing."""
        self.rows += len(rows)
        self.opaque = is_opaque(cells)
        if self.opaque:
            return np.full(len(rows), np.nan), np.zeros(len(rows), bool)
        values, stray = notation.numbers(cells, self.unit)
        if not self.filled and stray.any():
            self.unit = find_unit(notation.text(cells).drop_null()[:200])
            if self.unit:
                values, stray = notation.numbers(cells, self.unit)
        self._add_numbers(values[~np.isnan(values)])
        if stray.any():
            text = notation.text(cells.filter(pa.array(stray)))
            words, counts = text.value_counts().flatten()
            self.filled += len(text)
            self.dates += count_dates(words, np.asarray(counts))
            self.almost_numbers += count_almost_numbers(words, np.asarray(counts))
            self.first_word = self.first_word or (int(rows[stray.argmax()]), text[0].as_py())
            if len(self.some_words) <= _MANY_WORDS:
                self.some_words.update(words[: _MANY_WORDS + 1].to_pylist())
        return values, np.isnan(values) & ~stray

    def _add_numbers(self, values: np.ndarray) -> None:
        if not len(values):
            return
        self.filled += len(values)
        self.numbers += len(values)
        self.total += values.sum()
        self.whole = self.whole and bool((values == np.rint(values)).all())
        low, high = values.min(), values.max()
        inner = values[(values > low) & (values < high)]
        ends = {low, high, inner.min(initial=high), inner.max(initial=low)}
        self._add_extremes(Counter({float(end): int((values == end).sum()) for end in ends}))
        few = len(self.some_numbers) <= FEW_NUMBERS
        if few or (self.whole and not self.repeats):
            distinct = np.unique(values)
            self.repeats = self.repeats or len(distinct) < len(values)
            if few:
                self.some_numbers.update(distinct[: FEW_NUMBERS + 1].tolist())

    def _add_extremes(self, counts: Counter[float]) -> None:
        self.extremes += counts
        for value in sorted(self.extremes)[2:-2]:
            del self.extremes[value]

    def merge(self, later: "Profile") -> None:
        for name in ("rows", "filled", "numbers", "almost_numbers", "dates", "total"):
            setattr(self, name, getattr(self, name) + getattr(later, name))
        for name in ("repeats", "opaque", "unit", "first_word"):
            setattr(self, name, getattr(self, name) or getattr(later, name))
        self.whole &= later.whole
        self._add_extremes(later.extremes)
        self.some_numbers = set(sorted(self.some_numbers | later.some_numbers)[: FEW_NUMBERS + 1])
        self.some_words = set(sorted(self.some_words | later.some_words)[: _MANY_WORDS + 1])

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
    def unusable(self) -> str | None:
        """Why no input can be made of it, if none can."""
        if self.opaque:
            return "neither numbers nor text"
        if not self.filled:
            return "empty"
        return "dates" if 2 * self.dates > self.filled else None

    @property
    def sentinel(self) -> float | None:
        """A number that seems to mark missing cells, as -999 does, since it lies so far out."""
        if len(self.some_numbers) <= FEW_NUMBERS:
            return None
        low, second, last_but_one, high = sorted(self.extremes)
        for value, apart in (
            (low, second - low > last_but_one - second or low < 0 <= second),
            (high, high - last_but_one > last_but_one - second),
        ):
            nines = abs(value) >= 99 and not f"{abs(value):.15g}".strip("9.")
            common = value and value.is_integer() and self.extremes[value] >= 3
            if apart and (nines or common):
                return value
        return None

    def as_numbers(self) -> Column:
        return Column(self.name, unit=self.unit, means=[self.total / self.numbers])


def count_levels(
    counts: dict[str, float], cells: pa.Array, notation: Notation, weights: np.ndarray | None = None
) -> int:
    """Add the cells' labels to ``counts``, until it has too many. Returns how many had one."""
    if len(counts) > MOST_LEVELS:
        return len(cells)
    labels, indices = notation.labels(cells, most=2 * MOST_LEVELS)
    totals = np.bincount(indices + 1, weights, len(labels) + 1)[1:].tolist()
    for label, total in zip(labels, totals, strict=False):
        counts[label] = counts.get(label, 0) + total
    return int((indices >= 0).sum())
