"""Reads a whole table once, and decides what each column is."""

from argparse import Namespace
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from .._tables.cells import Notation
from .._tables.decisions import (
    MOST_LEVELS,
    Decisions,
    Rules,
    Tally,
    alike_labels,
    note_on_spellings,
    tally_column,
)
from .._tables.encoding import Column, Encoding
from .._tables.names import counted, fold, listed
from .._tables.profile import Profile
from .._targets import MOST_INTEGER_CLASSES
from ._encoder import stray_error
from ._methods import METHODS
from ._roles import Roles, split_event
from ._source import Batch
from ._table import Table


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
    profiles = {p: Profile() for p in range(len(names)) if p not in unread}
    notation = table.notation([p for p in profiles if p not in roles.categorical], options.na)
    parts = (_tally(batch, profiles, notation) for batch in table.batches("Reading"))
    tally = reduce(Tally.merged, parts)
    tally.profiles, rows = profiles, tally.rows
    for position in (
        roles.target + roles.weights + roles.gradients + roles.categorical + roles.numeric
    ):
        if not profiles[position].filled:
            raise ValueError(f"Column {names[position]!r} has no numbers or text.")
    for position in roles.categorical + roles.numeric:
        profiles[position].is_declared = position in roles.categorical
    if roles.event and len(roles.target) > 1:
        raise ValueError("--event takes one --target, the time.")

    as_numbers = partial(_as_numbers, table, tally)
    weights, gradients = ([*map(as_numbers, role)] for role in (roles.weights, roles.gradients))
    target_columns, classes = _settle_targets(table, notation, tally, roles.target, options)
    others = sorted(profiles.keys() - {*roles.target, *roles.weights, *roles.gradients})
    columns = _settle_inputs(table, notation, tally, others, roles, options)
    if not columns:
        raise ValueError(
            " ".join([f"{table.path} has no column left to use as input.", *table.notes])
        )
    encoding = Encoding(columns, target_columns, options.missing, options.na, notation.decimal)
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


def _tally(batch: Batch, profiles: dict[int, Profile], notation: Notation) -> Tally:
    """Of a batch's numbers. ``profiles`` take in its cells."""
    numbers = [
        tally_column(profiles[p].add(cells, batch.rows, notation) if p in profiles else np.empty(0))
        for p, cells in enumerate(batch.columns)
    ]
    return Tally(len(batch.rows), np.concatenate(numbers))


def _count_labels(table: Table, notation: Notation, profiles: dict[int, Profile]) -> None:
    """In a pass of its own, since only the first tells which columns hold labels."""
    for batch in table.batches("Reading categories") if profiles else ():
        for position, profile in profiles.items():
            profile.add_labels(batch.columns[position], notation)


def _as_numbers(table: Table, tally: Tally, position: int, as_text: str = "") -> Column:
    profile, name = tally.profiles[position], table.header.names[position]
    column = Column(name, unit=profile.unit, kind="duration" if profile.is_duration else "")
    if profile.first_word:
        raise stray_error(column, *profile.first_word, as_text)
    if not profile.numbers:
        raise ValueError(f"Column {name!r} holds dates, but must hold numbers or durations.")
    _note_unit(table, column)
    _, mean, codes = tally.column(position, finds_codes=True)
    for word in (repr(code).removesuffix(".0") for code in codes):
        table.note(
            f"The value {word} lies apart from the others in {name!r}. If it marks a missing cell,"
            f" pass --na={word}."
        )
    column.means = [mean]
    return column


def _note_unit(table: Table, column: Column) -> None:
    if unit := "days" if column.kind == "duration" else column.unit:
        table.note(f"Read {column.name!r} as numbers in {unit}.")


def _settle_targets(
    table: Table, notation: Notation, tally: Tally, positions: list[int], options: Namespace
) -> tuple[list[Column], list[str] | list[int] | None]:
    method, target_type = METHODS[options.method], options.target_type
    if options.event or method.takes_only_numbers:
        target_type = "numbers"
    if len(positions) > 1 and target_type == "classes":
        raise ValueError("--target-type classes takes one --target.")
    if len(positions) != 1 or target_type == "numbers":
        return [_as_numbers(table, tally, position) for position in positions], None
    (position,) = positions
    target, name = tally.profiles[position], table.header.names[position]
    if target.is_declared:
        target_type = "classes"
    values = len(target.some_numbers)
    few = target.whole and values <= MOST_INTEGER_CLASSES and not target.is_duration
    if target.is_numeric and (target_type == "auto" or (few and not target.first_word)):
        column = _as_numbers(table, tally, position, "--target-type classes")
        if few and target_type == "auto" and values > 2:
            if method.for_classes:  # As its regressor reads them in Python.
                table.note(
                    f"Read {name!r} as numbers; pass --target-type classes if its {values} values"
                    " are labels."
                )
                return [column], None
            table.note(
                f"Read {name!r} as {values} classes; pass --target-type numbers if its values are"
                " amounts."
            )
        return [column], sorted(map(int, target.some_numbers)) if few else None
    _count_labels(table, notation, {position: target})
    levels = target.label_rows
    if len(levels) > min(MOST_LEVELS, max(target.filled / 2, 2)):
        raise ValueError(
            f"--target {name!r} must hold numbers or a few classes, but has too many"
            f" different labels: {listed(list(levels), 3)}."
        )
    for spellings in alike_labels(levels)[:1]:
        table.note(note_on_spellings(name, spellings, "different"))
    return [Column(name, sorted(levels))], sorted(levels)


def _settle_inputs(
    table: Table,
    notation: Notation,
    tally: Tally,
    positions: list[int],
    roles: Roles,
    options: Namespace,
) -> list[Column]:
    # A column with neither a name nor a cell is only a margin.
    profiles = {
        p: tally.profiles[p]
        for p in positions
        if tally.profiles[p].filled or table.header.cells[p].strip()
    }
    labelled = {p: q for p, q in profiles.items() if q.holds_labels and p not in roles.numeric}
    _count_labels(table, notation, labelled)
    learns_labels = METHODS[options.method].learns_labels
    rules = Rules(
        options.missing == "fill",
        partial(stray_error, as_text="--categorical"),
        "--numeric or --categorical keeps a column",
        has_dates=learns_labels,
        has_effects=learns_labels,
        finds_codes=not METHODS[options.method].takes_only_numbers,
        numeric=roles.numeric,
    )
    decided = Decisions(tally, {p: table.header.names[p] for p in profiles}, rules)
    columns = {p: column for p, column in decided.columns.items() if column.width}
    undeclared = sorted(columns.keys() - {*roles.categorical, *roles.numeric})
    for position in undeclared if options.missing == "drop" else ():
        if 2 * decided.gaps[position] > tally.rows:
            name = columns.pop(position).name
            decided.left_out["mostly missing; --missing fill keeps them"].append(name)
    for column in columns.values():
        _note_unit(table, column)
        if column.levels:
            how = f"compared with {column.levels[0]!r}"
            how = "with a shrunk effect" if column.gives_codes else how
            table.note(f"Read {column.name!r} as {len(column.levels)} categories, each {how}.")
        elif column.kind == "date":
            table.note(f"Read {column.name!r} as dates.")
    for note in decided.notes:
        table.note(note)
    return list(columns.values())
