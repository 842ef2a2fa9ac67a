"""The columns that the options give a part other than that of an input."""

from argparse import Namespace
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from .._tables.names import fold
from ._table import Table

# The second of each only says how to read the cells.
_COMPATIBLE = {
    ("--adjust-for", "--categorical"),
    *(
        (part, "--numeric")
        for part in ("--adjust-for", "--target", "--weights", "--exposure", "--treatment")
    ),
}


@dataclass
class Roles:
    """The positions of the columns that each option names."""

    target: list[int]
    event: list[int]
    weights: list[int]
    group: list[int]
    exposure: list[int]
    treatment: list[int]
    propensity: list[int]
    gradients: list[int]
    adjust_for: list[int]
    ignore: list[int]
    categorical: list[int]
    numeric: list[int]

    @classmethod
    def find(cls, table: Table, options: Namespace) -> "Roles":
        def one(name: str | None, option: str) -> list[int]:
            return [table.header.find(name, option)] if name else []

        roles = cls(
            table.header.find_all(options.target, "--target"),
            one(split_event(table, options)[0], "--event"),
            one(options.weights, "--weights"),
            one(options.group, "--group"),
            one(options.exposure, "--exposure"),
            one(options.treatment, "--treatment"),
            one(name_or_number(table, options.propensity)[0], "--propensity"),
            table.header.find_all(options.gradients, "--gradients"),
            table.header.find_all(options.adjust_for, "--adjust-for"),
            table.header.find_all(options.ignore, "--ignore"),
            table.header.find_all(options.categorical, "--categorical"),
            table.header.find_all(options.numeric, "--numeric"),
        )
        named = Counter(position for role in vars(roles).values() for position in role)
        for position in (position for position, count in named.items() if count > 1):
            both = [
                f"--{option.replace('_', '-')}"
                for option, role in vars(roles).items()
                if position in role
            ]
            if tuple(both) in _COMPATIBLE:
                continue
            advice = " --target-type reads the target as numbers or classes."
            raise ValueError(
                f"Column {table.header.names[position]!r} may be named by only one of"
                f" {' and '.join(both)}.{advice if '--target' in both else ''}"
            )
        return roles


def name_or_number(table: Table, text: str | None) -> tuple[str | None, float | None]:
    """An option's value: a column's name, or else one number for all rows."""
    if text and fold(text) not in map(fold, table.header.names):
        with suppress(ValueError):
            return None, float(text)
    return text, None


def split_event(table: Table, options: Namespace) -> tuple[str | None, str | None]:
    """The name and the code in --event NAME=CODE."""
    text = options.event or ""
    if "=" not in text or fold(text) in map(fold, table.header.names):
        return options.event, None
    name, _, code = text.rpartition("=")
    return name, code
