"""Decides what each column is, for frames and files alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .encoding import CYCLES, MOST_LABELS, Column
from .identifiers import reason_to_leave_out
from .names import listed

if TYPE_CHECKING:
    from .profile import Profile

MOST_LEVELS = 1000  # With a feature each.
_MOST_USUAL_LEVELS = 50  # More get shrunk effects, where the estimator can learn them.
_NEARLY_UNIQUE = 0.9  # Labels for each row, in a column that was declared categorical.
_LEAST_MARKED_GAPS = 3  # A feature that marks fewer rows could only fit their noise.
_LEAST_WORD = 3  # Letters. In shorter labels case can matter, as in the genotypes Aa and aa.


@dataclass
class Tally:
    """What an encoding is learned from. The tallies of a table's parts merge into the whole's."""

    rows: int
    numbers: np.ndarray  # The core's tally of each column.
    profiles: dict[int, "Profile"] = field(default_factory=dict)  # Of all but plain numbers.
    decimal: str | None = None

    def merged(self, later: "Tally") -> "Tally":
        """The tally of both. It takes over their parts."""
        for position in self.profiles.keys() & later.profiles.keys():
            self.profiles[position].merge(later.profiles[position])
        numbers = _core.merge_tallies(self.numbers, later.numbers)
        profiles = later.profiles | self.profiles
        return Tally(self.rows + later.rows, numbers, profiles, self.decimal or later.decimal)

    def column(self, position: int, finds_codes: bool) -> tuple[float, float, list[float]]:
        """The number of a column's values, their mean, and its codes for a missing cell."""
        found = _core.read_tallies(self.numbers[position : position + 1], finds_codes)
        count, mean, *codes = found[0].tolist()
        return count, mean, [code for code in codes if code]


def tally_column(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """One row of `Tally.numbers`."""
    return _core.tally_numbers(
        _core.Table(values), np.empty((0, 0)) if weights is None else weights
    )


@dataclass
class Rules:
    """What the caller allows, and how it words its advice."""

    fills: bool
    # The error for a column, with the row and the text of a cell that is no number.
    stray_error: Callable[[Column, int, str], ValueError]
    how_to_keep: str = ""  # A column that looks like identifiers.
    has_cycles: bool = True  # Of dates. Without them a date is its trend.
    has_dates: bool = True
    has_effects: bool = True
    finds_codes: bool = True
    numeric: Collection[int] = ()  # The columns that the user has declared so.


def plain_means(tally: Tally, names: list[str], rules: Rules) -> np.ndarray | None:
    """The columns' means, if `Decisions` would take all as numbers without gaps."""
    counts, means = _core.read_tallies(tally.numbers, rules.fills and rules.finds_codes).T[:2]
    others = Decisions(tally, {position: names[position] for position in tally.profiles}, rules)
    are_bare = all(c.is_number and not c.unit for c in others.columns.values())
    return means if are_bare and (counts == tally.rows).all() else None


class Decisions:
    """A column for each of ``names``, by position. ``notes`` says what the user should know."""

    def __init__(self, tally: Tally, names: Mapping[int, str], rules: Rules) -> None:
        self._rules = rules
        self.left_out: dict[str, list[str]] = defaultdict(list)
        self.remarks: list[str] = []
        self.columns: dict[int, Column] = {}
        self.gaps: dict[int, int] = {}
        for position, name in names.items():
            profile = tally.profiles.get(position)
            is_exact = position in rules.numeric or (profile and profile.is_duration)
            finds_codes = rules.fills and rules.finds_codes and not is_exact
            count, mean, codes = tally.column(position, finds_codes)
            column = Column(name, means=[mean], missing_codes=codes)
            found = self._decide(column, position, profile) if profile else column
            if profile and isinstance(found, Column) and found is not column:
                count = profile.label_rows.total() if found.levels else profile.filled
            self.gaps[position] = gaps = tally.rows - round(count)
            if found is column and rules.fills and gaps and not count:
                found = "empty"
            if isinstance(found, Column):
                found.marks_missing = rules.fills and gaps >= _LEAST_MARKED_GAPS
                found = found if found.width else "the same text in every row"
            if isinstance(found, str):
                self.left_out[found].append(name)
            self.columns[position] = Column(name) if isinstance(found, str) else found

    @property
    def notes(self) -> list[str]:
        left_out = [f"Left out {listed(names)}: {why}." for why, names in self.left_out.items()]
        return [*left_out, *notes_on_codes(self.columns.values()), *self.remarks]

    def _decide(self, numbers: Column, position: int, profile: "Profile") -> Column | str:
        """The column, which is ``numbers`` if it holds those, or the reason to leave it out."""
        name, rules = numbers.name, self._rules
        if profile.opaque:
            return "neither numbers nor text"
        if profile.rows and not (profile.filled or profile.label_rows):
            return "empty"
        if position not in rules.numeric:
            if profile.is_declared and profile.label_rows:
                return self._as_labels(name, profile)
            if reason := reason_to_leave_out(name, position, profile):
                return f"{reason}; {rules.how_to_keep}"
            if profile.holds_dates:
                return _as_dates(name, profile, rules.has_cycles) if rules.has_dates else "dates"
            if not profile.is_numeric:
                return self._as_labels(name, profile)
        numbers.unit = profile.unit
        if profile.first_word:
            raise rules.stray_error(numbers, *profile.first_word)
        numbers.kind = "duration" if profile.is_duration else ""
        return numbers

    def _as_labels(self, name: str, profile: "Profile") -> Column | str:
        rules, labels, cells = self._rules, len(profile.label_rows), profile.label_rows.total()
        most = MOST_LABELS if rules.has_effects else _MOST_USUAL_LEVELS
        if not profile.is_declared and labels > min(most, max(cells / 2, 2)):
            return f"identifiers or free text; {rules.how_to_keep}"
        if labels > min(MOST_LABELS, _NEARLY_UNIQUE * cells):
            return "nearly every row has a label of its own"
        weights = self._merge_spellings(name, profile)
        if rules.has_effects and len(weights) > _MOST_USUAL_LEVELS:
            return Column.of_codes(name, sorted(weights))
        if len(weights) > MOST_LEVELS:
            raise ValueError(
                f"Column {name!r} has over {MOST_LEVELS:,} categories, which is the most that this"
                " method takes. Merge the rare ones."
            )
        levels = [label for label in dict.fromkeys(profile.order) if label in weights]
        levels = levels or [max(sorted(weights), key=weights.__getitem__)]
        levels += sorted(weights.keys() - set(levels))
        total = sum(weights[level] for level in levels)
        return Column(name, levels, means=[weights[level] / total for level in levels[1:]])

    def _merge_spellings(self, name: str, profile: "Profile") -> Counter[str]:
        """The labels' weights, with those of a word's spellings under the commonest."""
        weights = profile.label_weights.copy()
        merged, apart = [], []
        for spellings in alike_labels(weights):
            if not spell_one_word(spellings):
                apart.append(spellings)
                continue
            commonest = max(spellings, key=weights.__getitem__)
            weights[commonest] = sum(weights.pop(spelling) for spelling in spellings)
            merged.append(spellings)
        for groups, verdict in ((merged, "the same"), (apart, "different")):
            self.remarks += [note_on_spellings(name, groups[0], verdict)] if groups else []
        return weights


def alike_labels(labels: Collection[str]) -> list[list[str]]:
    """The sets of labels that differ only in case, spacing or a final stop."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[_core.fold_label(label)].append(label)
    return [group for group in spellings.values() if len(group) > 1]


def note_on_spellings(name: str, spellings: list[str], verdict: str) -> str:
    first, second, *_ = spellings
    return f"Column {name!r} has both {first!r} and {second!r}, which count as {verdict}."


def spell_one_word(spellings: list[str]) -> bool:
    words = {spelling.removesuffix(".") for spelling in spellings}
    word = min(words).lower()
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return len(words) == 1 or (words <= usual and sum(map(str.isalpha, word)) >= _LEAST_WORD)


def _as_dates(name: str, profile: "Profile", has_cycles: bool) -> Column | str:
    orders = [order for order, dates in profile.calendars.items() if dates.count == profile.filled]
    if not orders:
        return "dates among other text, or in an unknown form; write them as 2025-12-31"
    if len(orders) == 2:
        return "dates whose day and month could be either; write them as 2025-12-31"
    calendar = profile.calendars[orders[0]]
    if calendar.first == calendar.last:
        return "the same date in every row"
    periods = calendar.periods() if has_cycles else []
    means = [calendar.total / calendar.count / CYCLES["year"], *[0.0, 0.0] * len(periods)]
    return Column(name, means=means, kind="date", periods=periods, date_order=orders[0])


def notes_on_codes(columns: Collection[Column]) -> list[str]:
    names = defaultdict(list)
    for column in columns:
        for code in column.missing_codes:
            names[code].append(column.name)
    return [
        f"Took {code:.9g} in {listed(which)} for a missing cell: it lies far from all other values."
        for code, which in names.items()
    ]
