"""Reads a whole table once, and decides what each column is."""

from argparse import Namespace
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from .._inputs import MOST_INTEGER_CLASSES
from ._cells import Notation
from ._encoding import Column, Encoding
from ._names import fold, listed
from ._profile import Profile
from ._table import Table

_MOST_LEVELS = 50  # Of a column that nobody has called categorical.
_MOST_DECLARED_LEVELS = 1000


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
    profiles = {p: Profile(name) for p, name in enumerate(names) if p not in roles.ignored}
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
    table: Table, notation: Notation, profiles: list[Profile], target_type: str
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
    table: Table, notation: Notation, profiles: dict[int, Profile], roles: Roles, missing_rule: str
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
