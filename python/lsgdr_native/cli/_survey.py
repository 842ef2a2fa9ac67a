"""Reads a whole table once, and decides what each column is."""

import re
from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .._tables.cells import Notation
from .._tables.encoding import MOST_LEVELS, Column, Encoding, looks_like_identifiers
from .._tables.names import counted, fold, listed, names_row_labels
from .._tables.profile import Profile, count_levels
from .._targets import MOST_INTEGER_CLASSES
from ._encoder import stray_error
from ._methods import METHODS
from ._roles import Roles, split_event
from ._table import Table

_MOST_DROPPED = 0.2  # Without --missing, rows are filled in if a larger share would be lost.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|zip|postcode)$|^id[\W_])|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"^(index|key|obs|row|(row|serial) number|(\w+ )?n[or]\.?|(unnamed:|column) \d+)$"
)
# What pandas and R call row labels that had no name. Those of joined tables repeat.
_UNNAMED = re.compile(r"column 1|unnamed: 0(\.\d+)?|\.\.\.1|level 0")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)$")


@dataclass
class Survey:
    encoding: Encoding
    notation: Notation
    weights: Column | None
    classes: list[str] | list[int] | None  # Sorted. None if the target is numbers.
    rows: int
    event: tuple[Column, str | None] | None  # With the code that marks an event, if not 1.
    group: Column | None
    gradients: list[Column]


def survey(table: Table, options: Namespace) -> Survey:
    roles = Roles.find(table, options)
    names = table.header.names
    unread = roles.ignore + roles.group + roles.event
    profiles = {p: Profile(name) for p, name in enumerate(names) if p not in unread}
    declared_text = roles.categorical
    notation = table.notation([p for p in profiles if p not in declared_text], options.na)
    gaps = _Gaps()
    for batch in table.batches("Reading"):
        gaps.add(
            len(batch.rows),
            {
                p: profile.add(batch.columns[p], batch.rows, notation)[1]
                for p, profile in profiles.items()
            },
        )
    for position in (
        roles.target + roles.weights + roles.gradients + roles.categorical + roles.numeric
    ):
        if not profiles[position].filled:
            raise ValueError(f"Column {names[position]!r} has no numbers or text.")

    rows = next(iter(profiles.values())).rows if profiles else 0
    targets = [profiles.pop(position) for position in roles.target]
    weights = [_as_numbers(table, profiles.pop(position)) for position in roles.weights]
    gradients = [_as_numbers(table, profiles.pop(position)) for position in roles.gradients]
    if roles.event and len(targets) > 1:
        raise ValueError("--event takes one --target, the time.")
    target_type = options.target_type
    if roles.event or METHODS[options.method].takes_only_numbers:
        target_type = "numbers"
    target_columns, classes = _settle_targets(table, notation, targets, target_type)
    inputs = _settle_inputs(table, notation, profiles, roles)
    missing = _settle_gaps(table, profiles, inputs, roles, gaps, options.missing)
    _note_sentinels(table, [*targets, *(profiles[p] for p, c in inputs.items() if not c.levels)])
    if not inputs:
        raise ValueError(
            " ".join([f"{table.path} has no column left to use as input.", *table.notes])
        )
    columns = [inputs[position] for position in sorted(inputs)]
    encoding = Encoding(columns, target_columns, missing, options.na, notation.decimal)
    event = None
    if roles.event:
        event = Column(names[roles.event[0]]), split_event(table, options)[1]
    group = Column(names[roles.group[0]]) if roles.group else None
    weight = weights[0] if weights else None
    gradients = _in_order_of(encoding, gradients, table) if gradients else []
    return Survey(encoding, notation, weight, classes, rows, event, group, gradients)


def _in_order_of(encoding: Encoding, gradients: list[Column], table: Table) -> list[Column]:
    """The gradient of each input: by name if each name ends in an input's, or else as given."""
    if encoding.features != encoding.names or len(gradients) != len(encoding.inputs):
        raise ValueError(
            f"--gradients names {counted(len(gradients), 'column')}, but must name one for each"
            f" input, and those must be numbers without gaps: {listed(encoding.features)}."
        )
    by_input = {}
    for gradient in gradients:
        endings = [name for name in encoding.names if fold(gradient.name).endswith(fold(name))]
        by_input[max(endings, key=len, default=None)] = gradient
    if by_input.keys() == set(encoding.names):
        return [by_input[name] for name in encoding.names]
    table.note(
        f"Took --gradients in the order of the inputs: {gradients[0].name!r} along"
        f" {encoding.names[0]!r}, and so on."
    )
    return gradients


class _Gaps:
    """Which cells are missing, a bit for each, in the first rows that have any."""

    _MOST_BYTES = 2**24

    def __init__(self) -> None:
        self._batches: list[dict[int, np.ndarray]] = []
        self._rows = self._bytes = 0

    def add(self, rows: int, missing: dict[int, np.ndarray]) -> None:
        if self._bytes < self._MOST_BYTES:
            self._batches.append({p: np.packbits(m) for p, m in missing.items() if m.any()})
            self._rows += rows
            self._bytes += sum(map(len, self._batches[-1].values()))

    def share_of_rows(self, positions: set[int]) -> float:
        """That have a missing cell in these columns."""
        marks = ([batch[p] for p in batch.keys() & positions] for batch in self._batches)
        return sum(np.unpackbits(np.bitwise_or.reduce(m)).sum() for m in marks if m) / self._rows


def _settle_gaps(
    table: Table,
    profiles: dict[int, Profile],
    inputs: dict[int, Column],
    roles: Roles,
    gaps: _Gaps,
    rule: str | None,
) -> str:
    """The rule for missing cells. ``inputs`` is changed to suit it."""
    undeclared = inputs.keys() - {*roles.categorical, *roles.numeric}
    sparse = {p for p in undeclared if 2 * profiles[p].filled < profiles[p].rows}
    if rule is None:
        lost = gaps.share_of_rows(inputs.keys() - sparse)
        rule = "fill" if lost > _MOST_DROPPED else "drop"
        if rule == "fill":
            table.note(
                f"Chose --missing fill, since --missing drop would lose {lost:.0%} of the rows."
            )
    if rule == "drop" and sparse:
        names = [inputs.pop(position).name for position in sorted(sparse)]
        table.note(f"Left out {listed(names)}: mostly missing; --missing fill keeps them.")
    for position, column in inputs.items() if rule == "fill" else ():
        column.mark_gaps(profiles[position].rows - profiles[position].filled)
    return rule


def _reason_to_leave_out(profile: Profile) -> str | None:
    if profile.unusable:
        return profile.unusable
    name = fold(profile.name)
    if profile.whole and len(profile.some_numbers) > 2 and _DATE_NAME.search(name):
        return "dates"
    if names_row_labels(name):
        return "row labels; --numeric or --categorical keeps them"
    if profile.is_numeric and profile.numbers and profile.whole:
        counts_rows = max(profile.extremes) - min(profile.extremes) + 1 == profile.numbers >= 10
        counter = not profile.repeats and (counts_rows or _COUNTER_NAME.search(name))
        if counter or _UNNAMED.fullmatch(name) or _ID_NAME.search(profile.name):
            return "identifiers; --numeric or --categorical keeps one"
    return None


def _as_numbers(table: Table, profile: Profile, as_text: str = "") -> Column:
    if profile.first_word:
        raise stray_error(Column(profile.name, unit=profile.unit), *profile.first_word, as_text)
    if profile.unit:
        table.note(f"Read {profile.name!r} as numbers in {profile.unit}.")
    return profile.as_numbers()


def _note_sentinels(table: Table, profiles: list[Profile]) -> None:
    found: dict[float, list[str]] = defaultdict(list)
    for profile in profiles:
        if profile.is_numeric and (value := profile.sentinel) is not None:
            found[value].append(profile.name)
    for value, names in sorted(found.items(), key=lambda item: -len(item[1]))[:3]:
        word = repr(value).removesuffix(".0")
        table.note(
            f"The value {word} lies apart from the others in {listed(names)}. If it marks a"
            f" missing cell, pass --na={word}."
        )


def _count_levels(
    table: Table, notation: Notation, names: list[str]
) -> dict[str, dict[str, float]]:
    """Each column's labels, until there are too many."""
    counts: dict[str, dict[str, float]] = {name: {} for name in names}
    for batch in table.batches("Reading categories") if names else ():
        for name, levels in counts.items():
            count_levels(levels, batch.columns[table.header.find(name, "The name")], notation)
    return counts


def _settle_targets(
    table: Table, notation: Notation, profiles: list[Profile], target_type: str
) -> tuple[list[Column], list[str] | list[int] | None]:
    if len(profiles) > 1 and target_type == "classes":
        raise ValueError("--target-type classes takes one --target.")
    if len(profiles) != 1 or target_type == "numbers":
        return [_as_numbers(table, profile) for profile in profiles], None
    (target,) = profiles
    few = target.whole and len(target.some_numbers) <= MOST_INTEGER_CLASSES
    if target.is_numeric and (target_type == "auto" or (few and not target.first_word)):
        column = _as_numbers(table, target, "--target-type classes")
        if not few:
            return [column], None
        if target_type == "auto" and len(target.some_numbers) > 2:
            table.note(
                f"Read {target.name!r} as {len(target.some_numbers)} classes; pass --target-type"
                " numbers if its values are amounts."
            )
        return [column], sorted(map(int, target.some_numbers))
    levels = _count_levels(table, notation, [target.name])[target.name]
    if len(levels) > min(MOST_LEVELS, max(target.filled / 2, 2)):
        raise ValueError(
            f"--target {target.name!r} must hold numbers or a few classes, but has too many"
            f" different labels: {listed(list(levels), 3)}."
        )
    _note_spellings(table, target.name, levels)
    return [Column(target.name, sorted(levels))], sorted(levels)


def _settle_inputs(
    table: Table, notation: Notation, profiles: dict[int, Profile], roles: Roles
) -> dict[int, Column]:
    left_out: dict[str, list[str]] = defaultdict(list)
    columns: dict[int, Column] = {}
    text = []
    for position, profile in profiles.items():
        declared = position in roles.categorical or position in roles.numeric
        if not declared and (reason := _reason_to_leave_out(profile)):
            if profile.filled or table.header.cells[position].strip():
                left_out[reason].append(profile.name)
        elif position in roles.numeric or (profile.is_numeric and not declared):
            columns[position] = _as_numbers(table, profile, "" if declared else "--categorical")
        else:
            text.append(position)

    counts = _count_levels(table, notation, [profiles[position].name for position in text])
    for position, (name, levels) in zip(text, counts.items(), strict=True):
        declared = position in roles.categorical
        if declared and len(levels) > MOST_LEVELS:
            raise ValueError(f"--categorical {name!r} has over {MOST_LEVELS} categories.")
        if not declared and looks_like_identifiers(len(levels), profiles[position].filled):
            left_out["identifiers or free text; --categorical keeps one"].append(name)
        elif len(levels) == 1:
            left_out["the same text in every row"].append(name)
        else:
            columns[position] = _as_categories(table, name, levels)

    for reason, names in left_out.items():
        table.note(f"Left out {listed(names)}: {reason}.")
    return columns


def _as_categories(table: Table, name: str, counts: dict[str, float]) -> Column:
    column = Column.of_categories(name, counts)
    table.note(
        f"Read {name!r} as {len(counts)} categories, each compared with {column.levels[0]!r}."
    )
    _note_spellings(table, name, counts)
    return column


def _note_spellings(table: Table, name: str, levels: dict[str, float]) -> None:
    """Case can matter, as in the genotypes Aa and aa, so such labels are not merged."""
    first: dict[str, str] = {}
    for level in levels:
        if (other := first.setdefault(fold(level).rstrip("."), level)) != level:
            table.note(
                f"Column {name!r} has both {other!r} and {level!r}, which count as different."
            )
            return
