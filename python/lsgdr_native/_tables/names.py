"""Finds columns by name, as people type it."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

_SEPARATORS = re.compile(r"[\s_()\[\]\"]+")


def fold(name: str) -> str:
    """What two spellings of a name have in common, such as 'Mass (kg)' and 'mass_kg'."""
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).casefold()).strip()


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Header:
    """The names of a table's columns."""

    def __init__(self, cells: Sequence[str], hint: str) -> None:
        self._hint = hint  # What to do if these are not the names.
        self.cells = list(cells)
        self.names = [" ".join(cell.split()) or f"column {i}" for i, cell in enumerate(cells, 1)]
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self._positions[fold(name)].append(position)

    def find(self, name: str, role: str) -> int:
        """The position of a column. An exact spelling wins over others."""
        similar = self._positions.get(fold(name), [])
        found = [position for position in similar if self.names[position] == name] or similar
        if len(found) > 1:
            raise ValueError(
                f"{role} {name!r} could be column {found[0] + 1} ({self.names[found[0]]!r}) or"
                f" column {found[1] + 1} ({self.names[found[1]]!r}). Give them different names."
            )
        if not found:
            raise ValueError(f"{role} {name!r} is not a column. {self._advice(name)}")
        return found[0]

    def find_all(self, values: Iterable[str], role: str) -> list[int]:
        """The columns named by a repeated option. Commas separate names, and * is any text.

        A column that has those signs in its name goes first.
        """
        names = [
            name.strip()
            for value in values
            for name in ([value] if fold(value) in self._positions else value.split(","))
        ]
        found = (self._fitting(name) or [self.find(name, role)] for name in names)
        return list(dict.fromkeys(position for positions in found for position in positions))

    def _fitting(self, name: str) -> list[int]:
        if "*" not in name or fold(name) in self._positions:
            return []
        pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
        return [position for position, own in enumerate(self.names) if pattern.fullmatch(own)]

    def match(self, inputs: Sequence[str]) -> list[int]:
        """The position of each of a model's inputs. No column may stand in for two."""
        owners: dict[int, str] = {}
        for name in inputs:
            position = self.find(name, "The model's input")
            if position in owners:
                raise ValueError(
                    f"The model needs both {listed([owners[position], name])}, but the table has"
                    f" only {self.names[position]!r}."
                )
            owners[position] = name
        return list(owners)

    def _advice(self, name: str) -> str:
        nearest = difflib.get_close_matches(fold(name), self._positions, n=1)
        if nearest:
            return f"Did you mean {self.names[self._positions[nearest[0]][0]]!r}?"
        return f"The columns are {listed(self.names)}. {self._hint}".strip()
