"""Reads a whole table once, and decides what each column is."""

import re
from argparse import Namespace
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._inputs import MOST_INTEGER_CLASSES
from ._cells import Notation, count_almost_numbers, count_dates, find_unit, is_opaque
from ._encoding import Column, Encoding, stray_error
from ._names import fold, listed
from ._table import Table

_MOST_LEVELS = 50  # Of a column that nobody has called categorical.
_MOST_DECLARED_LEVELS = 1000
_MANY_WORDS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|zip|postcode)$|^id[\W_])|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"^(index|key|row|(row|serial) number|(\w+ )?n[or]\.?|(unnamed:|column|index level) \d+)$"
)
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)$")


@dataclass
class _Profile:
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
        if 2 * self.dates > self.filled or (_DATE_NAME.search(fold(self.name)) and self.whole):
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


@dataclass
class Roles:
    """The positions of the columns that the options name."""

    targets: list[int]
    weights: list[int]
    ignored: list[int]
    categorical: list[int]
    numeric: list[int]

    @classmethod
    def find(cls, table: Table, options: Namespace) -> "Roles":
        header = table.header
        roles = cls(
            header.find_all(options.target, "--target"),
            [header.find(options.weights, "--weights")] if options.weights else [],
            header.find_all(options.ignore, "--ignore"),
            header.find_all(options.categorical, "--categorical"),
            header.find_all(options.numeric, "--numeric"),
        )
        named = Counter(position for role in vars(roles).values() for position in role)
        for position in (position for position, count in named.items() if count > 1):
            raise ValueError(
                f"Column {header.names[position]!r} may be named by only one of --target,"
                " --weights, --ignore, --categorical and --numeric. --target-type reads the target"
                " as numbers or classes."
            )
        return roles


@dataclass
class Survey:
    encoding: Encoding
    notation: Notation
    weights: Column | None
    classes: list[str] | list[int] | None  # Sorted. None if the target is numbers.
    rows: int


def survey(table: Table, options: Namespace) -> Survey:
    roles = Roles.find(table, options)
    names = table.header.names
    profiles = {p: _Profile(name) for p, name in enumerate(names) if p not in roles.ignored}
    declared_text = roles.categorical
    notation = table.notation([p for p in profiles if p not in declared_text], options.na)
    for batch in table.batches("Reading"):
        for position, profile in profiles.items():
            profile.add(batch.columns[position], batch.rows, notation)
    for position in roles.targets + roles.weights + roles.categorical + roles.numeric:
        if not profiles[position].filled:
            raise ValueError(f"Column {names[position]!r} has no numbers or text.")

    rows = next(iter(profiles.values())).rows if profiles else 0
    targets = [profiles.pop(position) for position in roles.targets]
    weights = [profiles.pop(position).as_numbers(table) for position in roles.weights]
    target_columns, classes = _settle_targets(table, notation, targets, options.target_type)
    inputs = _settle_inputs(table, notation, profiles, roles, options.missing)
    encoding = Encoding(inputs, target_columns, options.missing, options.na)
    return Survey(encoding, notation, weights[0] if weights else None, classes, rows)


def _count_levels(table: Table, notation: Notation, names: list[str]) -> dict[str, Counter[str]]:
    """Each column's labels, until there are too many."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    for batch in table.batches("Reading categories") if names else ():
        for name, levels in counts.items():
            if len(levels) <= _MOST_DECLARED_LEVELS:
                labels, indices = notation.labels(
                    batch.columns[table.header.find(name, "The name")]
                )
                for label, count in zip(labels, np.bincount(indices[indices >= 0]), strict=True):
                    levels[label] += int(count)
    return counts


def _settle_targets(
    table: Table, notation: Notation, profiles: list[_Profile], target_type: str
) -> tuple[list[Column], list[str] | list[int] | None]:
    if len(profiles) > 1 and target_type == "classes":
        raise ValueError("--target-type classes takes one --target.")
    if len(profiles) != 1 or target_type == "numbers":
        return [profile.as_numbers(table) for profile in profiles], None
    (target,) = profiles
    few = target.whole and len(target.some_numbers) <= MOST_INTEGER_CLASSES
    if target.is_numeric and (target_type == "auto" or (few and not target.first_word)):
        column = target.as_numbers(table, "--target-type classes")
        if not few:
            return [column], None
        if target_type == "auto" and len(target.some_numbers) > 2:
            table.note(
                f"Read {target.name!r} as {len(target.some_numbers)} classes; pass --target-type"
                " numbers if its values are amounts."
            )
        return [column], sorted(map(int, target.some_numbers))
    levels = _count_levels(table, notation, [target.name])[target.name]
    if len(levels) > min(_MOST_DECLARED_LEVELS, max(target.filled / 2, 2)):
        raise ValueError(
            f"--target {target.name!r} must hold numbers or a few classes, but has too many"
            f" different labels: {listed(list(levels), 3)}."
        )
    _note_spellings(table, target.name, levels)
    return [Column(target.name, sorted(levels))], sorted(levels)


def _settle_inputs(
    table: Table, notation: Notation, profiles: dict[int, _Profile], roles: Roles, missing_rule: str
) -> list[Column]:
    left_out: dict[str, list[str]] = defaultdict(list)
    columns: dict[int, Column] = {}
    text = []
    for position, profile in profiles.items():
        declared = position in roles.categorical or position in roles.numeric
        if not declared and (reason := profile.reason_to_leave_out(missing_rule)):
            if profile.filled or table.header.cells[position].strip():
                left_out[reason].append(profile.name)
        elif position in roles.numeric or (profile.is_numeric and not declared):
            columns[position] = profile.as_numbers(table, "" if declared else "--categorical")
        else:
            text.append(position)

    counts = _count_levels(table, notation, [profiles[position].name for position in text])
    for position, (name, levels) in zip(text, counts.items(), strict=True):
        declared = position in roles.categorical
        if declared and len(levels) > _MOST_DECLARED_LEVELS:
            raise ValueError(f"--categorical {name!r} has over {_MOST_DECLARED_LEVELS} categories.")
        if not declared and len(levels) > min(_MOST_LEVELS, max(levels.total() / 2, 2)):
            left_out["identifiers or free text; --categorical keeps one"].append(name)
        elif len(levels) == 1:
            left_out["the same text in every row"].append(name)
        else:
            columns[position] = _as_categories(table, name, levels)

    for reason, names in left_out.items():
        table.note(f"Left out {listed(names)}: {reason}.")
    if not columns:
        raise ValueError(
            " ".join([f"{table.path} has no column left to use as input.", *table.notes])
        )
    return [columns[position] for position in sorted(columns)]


def _as_categories(table: Table, name: str, counts: Counter[str]) -> Column:
    reference = max(sorted(counts), key=counts.__getitem__)
    others = sorted(counts.keys() - {reference})
    table.note(f"Read {name!r} as {len(counts)} categories, each compared with {reference!r}.")
    _note_spellings(table, name, counts)
    shares = [counts[level] / counts.total() for level in others]
    return Column(name, [reference, *others], means=shares)


def _note_spellings(table: Table, name: str, levels: Counter[str]) -> None:
    """Case can matter, as in the genotypes Aa and aa, so such labels are not merged."""
    first: dict[str, str] = {}
    for level in levels:
        if (other := first.setdefault(fold(level), level)) != level:
            table.note(
                f"Column {name!r} has both {other!r} and {level!r}, which count as different."
            )
            return
