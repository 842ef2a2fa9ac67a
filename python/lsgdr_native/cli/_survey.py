"""Reads a whole table once, and decides what each column is."""

from argparse import Namespace
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .._tables.cells import Notation
from .._tables.decisions import (
    MOST_LEVELS,
    Decisions,
    Rules,
    Tally,
    alike_labels,
    note_on_spellings,
    spell_one_word,
    tally_column,
)
from .._tables.encoding import Column, Encoding
from .._tables.names import counted, fold, listed
from .._tables.profile import Profile
from .._targets import MOST_INTEGER_CLASSES
from ._encoder import stray_error
from ._methods import METHODS
from ._roles import Roles, name_or_number, split_event
from ._source import Batch
from ._table import Table

_MOST_CATEGORY_NOTES = 8  # More would bury the other notes.


class Treatment(NamedTuple):
    column: Column  # With levels, if its arms are text.
    control: str | float | None
    propensity: Column | float | None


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
    exposure: Column | None
    treatment: Treatment | None
    adjust_for: list[str]


def survey(table: Table, options: Namespace) -> Survey:
    roles = Roles.find(table, options)
    names = table.header.names
    unread = roles.ignore + roles.group + roles.event
    profiles = {p: Profile() for p in range(len(names)) if p not in unread}
    notation = table.notation([p for p in profiles if p not in roles.categorical], options.na)
    parts = (_tally(batch, profiles, notation) for batch in table.batches("Reading"))
    tally = reduce(Tally.merged, parts)
    tally.profiles, rows = profiles, tally.rows
    parts_of_rows = [
        *roles.target,
        *roles.weights,
        *roles.gradients,
        *roles.exposure,
        *roles.treatment,
        *roles.propensity,
    ]
    for position in parts_of_rows + roles.categorical + roles.numeric:
        if not profiles[position].filled:
            raise ValueError(f"Column {names[position]!r} has no numbers or text.")
    for position in roles.categorical + roles.numeric:
        profiles[position].is_declared = position in roles.categorical
    for option in ("event", "exposure", "treatment"):
        if getattr(roles, option) and len(roles.target) > 1:
            raise ValueError(f"--{option} takes one --target.")

    reader = _Reader(table, notation, tally, roles, options)
    weight, exposure = (
        reader.amounts(r[0]) if r else None for r in (roles.weights, roles.exposure)
    )
    gradients = [reader.numbers(position) for position in roles.gradients]
    target_columns, classes = reader.targets()
    treatment = reader.treatment() if roles.treatment else None
    others = sorted(profiles.keys() - set(parts_of_rows))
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
    gradients = _in_order_of(encoding, gradients, table) if gradients else []
    adjust_for = [names[position] for position in roles.adjust_for]
    if lost := [name for name in adjust_for if name not in encoding.names]:
        raise ValueError(
            " ".join([f"--adjust-for {listed(lost)} must be an input of the fit.", *table.notes])
        )
    return Survey(
        encoding,
        notation,
        weight,
        classes,
        rows,
        event,
        group,
        gradients,
        exposure,
        treatment,
        adjust_for,
    )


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


def _note_unit(table: Table, column: Column) -> None:
    if unit := "days" if column.kind == "duration" else column.unit:
        table.note(f"Read {column.name!r} as numbers in {unit}.")


@dataclass
class _Reader:
    """Decides how to read the columns that are no inputs."""

    table: Table
    notation: Notation
    tally: Tally
    roles: Roles
    options: Namespace

    def numbers(self, position: int, as_text: str = "") -> Column:
        profile, name = self.tally.profiles[position], self.table.header.names[position]
        column = Column(name, unit=profile.unit, kind="duration" if profile.is_duration else "")
        if profile.first_word:
            raise stray_error(column, *profile.first_word, as_text)
        if not profile.numbers:
            raise ValueError(f"Column {name!r} holds dates, but must hold numbers or durations.")
        _note_unit(self.table, column)
        # A simulator's values were computed, so none is a code for a gap.
        is_literal = (
            position in self.roles.numeric or METHODS[self.options.method].takes_only_numbers
        )
        _, mean, codes = self.tally.column(position, finds_codes=not is_literal)
        column.means, column.missing_codes = [mean], codes
        return column

    def amounts(self, position: int) -> Column:
        """Numbers where a value far from the others, such as 999, may well be meant."""
        column = self.numbers(position)
        for word in map(_spelled, column.missing_codes):
            raise ValueError(
                f"Column {column.name!r} has {word}, far from all its other values. If that marks a"
                f" missing cell, pass --na={word}. If it is meant, pass --numeric {column.name!r}."
            )
        return column

    def labels(self, position: int) -> list[str]:
        """Sorted, and each word in its commonest spelling, which the others then match."""
        profile, name = self.tally.profiles[position], self.table.header.names[position]
        _count_labels(self.table, self.notation, {position: profile})
        rows = dict(profile.label_rows)
        for spellings in alike_labels(rows):
            is_one = spell_one_word(spellings)
            self.table.note(
                note_on_spellings(name, spellings, "the same" if is_one else "different")
            )
            for rarer in sorted(spellings, key=rows.__getitem__)[:-1] if is_one else ():
                del rows[rarer]
        return sorted(rows)

    def targets(self) -> tuple[list[Column], list[str] | list[int] | None]:
        options, positions = self.options, self.roles.target
        if len(positions) > 1 and options.target_type == "classes":
            raise ValueError("--target-type classes takes one --target.")
        if options.event:
            return [self.amounts(positions[0])], None
        if (
            len(positions) != 1
            or options.target_type == "numbers"
            or positions[0] in self.roles.numeric
        ):
            return [self._target(position) for position in positions], None
        (position,) = positions
        target, name = self.tally.profiles[position], self.table.header.names[position]
        is_auto = options.target_type == "auto" and not target.is_declared
        few = (
            target.whole
            and len(target.some_numbers) <= MOST_INTEGER_CLASSES
            and not target.is_duration
        )
        if target.is_numeric and is_auto:
            column = self._target(position, "--target-type classes")
            values = (
                sorted(map(int, set(target.some_numbers) - set(column.missing_codes)))
                if few
                else []
            )
            return [column], self._whole_classes(name, values)
        if target.is_numeric and few and not target.first_word:
            return [replace(self.numbers(position), missing_codes=())], sorted(
                map(int, target.some_numbers)
            )
        levels = self.labels(position)
        if len(levels) > min(MOST_LEVELS, max(target.filled / 2, 2)):
            raise ValueError(
                f"--target {name!r} must hold numbers or a few classes, but has too many"
                f" different labels: {listed(levels, 3)}."
            )
        return [Column(name, levels)], levels

    def _target(self, position: int, as_text: str = "") -> Column:
        column = self.numbers(position, as_text)
        for word in map(_spelled, column.missing_codes):
            self.table.note(
                f"Took {word} in {column.name!r} for a missing cell: it lies far from all other"
                f" values. --numeric {column.name!r} keeps it."
            )
        return column

    def _whole_classes(self, name: str, values: list[int]) -> list[int] | None:
        """The classes of a target with these few whole numbers, as Python would read them."""
        if not values or self.options.treatment:
            return None
        if len(values) <= 2:
            return values
        if METHODS[self.options.method].for_classes:
            self.table.note(
                f"Read {name!r} as numbers; pass --target-type classes if its {len(values)} values"
                " are labels."
            )
            return None
        self.table.note(
            f"Read {name!r} as {len(values)} classes; pass --target-type numbers if its values are"
            " amounts."
        )
        return values

    def treatment(self) -> Treatment:
        (position,), roles, wanted = self.roles.treatment, self.roles, self.options.control
        profile, name = self.tally.profiles[position], self.table.header.names[position]
        arms: dict[str, str | float]
        if profile.is_numeric and not profile.is_declared:
            column = self.amounts(position)
            arms = {_spelled(value): value for value in sorted(profile.some_numbers)}
        else:
            column = Column(name, self.labels(position))
            arms = {label: label for label in column.levels}
        if len(arms) < 2 or (len(arms) > 2 and (column.levels or wanted)):
            raise ValueError(
                f"--treatment {name!r} holds {listed(list(arms))}, but must hold two arms, or"
                " without --control doses as numbers. Fit to two arms at a time."
            )
        control = None
        if wanted:
            control = arms.get(wanted, {fold(arm): arms[arm] for arm in arms}.get(fold(wanted)))
            if control is None:
                raise ValueError(
                    f"--control is {wanted!r}, but must be one of {listed(list(arms))}."
                )
        if roles.propensity:
            return Treatment(column, control, self.numbers(roles.propensity[0]))
        return Treatment(column, control, name_or_number(self.table, self.options.propensity)[1])


def _spelled(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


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
    undeclared = sorted(columns.keys() - {*roles.categorical, *roles.numeric, *roles.adjust_for})
    for position in undeclared if options.missing == "drop" else ():
        if 2 * decided.gaps[position] > tally.rows:
            name = columns.pop(position).name
            decided.left_out["mostly missing; --missing fill keeps them"].append(name)
    categories = [column.name for column in columns.values() if column.levels]
    if are_many := len(categories) > _MOST_CATEGORY_NOTES:
        table.note(f"Read {len(categories):,} columns as categories: {listed(categories)}.")
    for column in columns.values():
        _note_unit(table, column)
        if column.levels and not are_many:
            how = f"compared with {column.levels[0]!r}"
            how = "with a shrunk effect" if column.gives_codes else how
            table.note(f"Read {column.name!r} as {len(column.levels)} categories, each {how}.")
        elif column.kind == "date":
            table.note(f"Read {column.name!r} as dates.")
    for note in decided.notes:
        table.note(note)
    return list(columns.values())
