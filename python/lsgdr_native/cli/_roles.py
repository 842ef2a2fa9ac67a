"""The columns that the options give a part other than that of an input."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass

from .._tables.names import fold
from ._table import Table


@dataclass
class Roles:
    """The positions of the columns that each option names."""

    target: list[int]
    event: list[int]
    weights: list[int]
    group: list[int]
    gradients: list[int]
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
            table.header.find_all(options.gradients, "--gradients"),
            table.header.find_all(options.ignore, "--ignore"),
            table.header.find_all(options.categorical, "--categorical"),
            table.header.find_all(options.numeric, "--numeric"),
        )
        named = Counter(position for role in vars(roles).values() for position in role)
        for position in (position for position, count in named.items() if count > 1):
            both = [f"--{option}" for option, role in vars(roles).items() if position in role]
            advice = " --target-type reads the target as numbers or classes."
            raise ValueError(
                f"Column {table.header.names[position]!r} may be named by only one of"
                f" {' and '.join(both)}.{advice if '--target' in both else ''}"
            )
        return roles


def split_event(table: Table, options: Namespace) -> tuple[str | None, str | None]:
    """The name and the code in --event NAME=CODE."""
    text = options.event or ""
    if "=" not in text or fold(text) in map(fold, table.header.names):
        return options.event, None
    name, _, code = text.rpartition("=")
    return name, code
