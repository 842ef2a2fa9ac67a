"""The columns of a text file that pass through to Parquet or xlsx, where cells have types."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from .._tables.cells import MISSING_WORDS, Notation, matches, sniff_decimal
from ._table import Table
from ._workbook import EXACT_BELOW

# A number that loses nothing as one, unlike the codes 007 and +44 20.
_AMOUNT = r"^[-\x{2212}]?((0|[1-9][\d.,]*)([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?$"
_FRACTION = {"comma": "[,eE]", "point": "[.eE]", None: "[.eE]"}


@dataclass
class Numbers:
    """A column whose every cell is a number or missing."""

    notation: Notation
    is_whole: bool = True

    def typed(self, cells: pa.Array) -> pa.Array:
        values = pa.array(self.notation.numbers(cells)[0], from_pandas=True)
        return values.cast(pa.int64()) if self.is_whole else values

    def admits(self, cells: pa.Array, rows: np.ndarray, delimiter: str | None) -> bool:
        text = self.notation.text(cells).drop_null()
        if not matches(text, _AMOUNT).all():
            return False
        if self.notation.decimal is None and matches(text, "[.,]").any():
            marked = text.filter(matches(text, "[.,]"))
            try:
                decimal = sniff_decimal({"": marked}, rows, delimiter)
            except ValueError:  # The mark may be decimal or may group thousands.
                return False
            self.notation = replace(self.notation, decimal=decimal or "point")
        values, stray = self.notation.numbers(text)
        whole = ~matches(text, _FRACTION[self.notation.decimal])
        self.is_whole &= bool(whole.all())
        return not (stray.any() or (np.abs(values[whole]) >= EXACT_BELOW).any())


def find_numbers(table: Table, positions: Iterable[int], notation: Notation) -> dict[int, Numbers]:
    """Which of these columns hold numbers from top to bottom. The others stay text."""
    # No fit has read these columns, so its marks of missing cells, such as -1, may be amounts.
    notation = replace(notation, missing_words=MISSING_WORDS)
    found = {position: Numbers(notation) for position in positions}
    filled: set[int] = set()
    for batch in table.batches("Reading") if found else ():
        for position, numbers in list(found.items()):
            cells = batch.columns[position]
            if not numbers.admits(cells, batch.rows, table.delimiter):
                del found[position]
            elif notation.text(cells).null_count < len(cells):
                filled.add(position)
    return {position: found[position] for position in found.keys() & filled}
