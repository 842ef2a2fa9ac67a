"""What a cell means: a number, a label, a date or nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .encoding import Column
from .names import fold

MISSING_WORDS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")

_SNIFFED_CELLS = 50_000
_FEW_LABELS = 10
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_PLAIN_NUMBER = r"-?\d+\.?\d*([eE][-+]?\d+)?"
_CURRENCY = "[$€£¥₹]"
_UNIT = (
    rf"^[-+(]?(?P<before>{_CURRENCY})? ?-?[\d.,' ]*\d"
    r" ?(?P<after>[%°\pL\p{Sc}][\pL/23]{0,7})?\)?$"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d{4}-(0\d|1[012])"
    rf"|(\d\d?[- ])?{_MONTH}[- ](\d\d?,? )?\d{{2,4}}|\d\d?:\d\d(:\d\d(\.\d+)?)?)($|[ T,])"
)


def _number_pattern(mark: str, groups: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


# For each decimal mark, the marks that may group thousands. None: the file has shown neither.
_GROUPS = {"point": ",' ", "comma": ".' ", None: "' "}
_NUMBER = {
    decimal: _number_pattern("," if decimal == "comma" else ".", groups)
    for decimal, groups in _GROUPS.items()
}


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_number(column: pa.Array) -> bool:
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_opaque(column: pa.Array) -> bool:
    """Whether a column holds lists, records, durations or bytes."""
    kind = column.type
    return (
        isinstance(kind, pa.BaseExtensionType)
        or pa.types.is_nested(kind)
        or pa.types.is_duration(kind)
        or "binary" in str(kind)
    )


def plain_column(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same cells in one piece, and in a type that Arrow's functions take."""
    if isinstance(column, pa.ChunkedArray):
        pieces = [plain_column(piece) for piece in column.chunks or [pa.nulls(0)]]
        return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)
    if pa.types.is_dictionary(column.type):
        return plain_column(column.dictionary).take(column.indices)
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _keep(text: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, text, pa.scalar(None, pa.string()))


def count_dates(text: pa.Array, counts: np.ndarray) -> int:
    return int(counts[matches(text, _DATE)].sum())


def count_almost_numbers(text: pa.Array, counts: np.ndarray) -> int:
    """The cells that are numbers in some notation, if not in the file's."""
    notations = _NUMBER["point"], _NUMBER["comma"], r"^[\d.,]+-$", r"^[-+]?(?i:inf|infinity)$"
    bare = pc.replace_substring_regex(text, f" ?{_CURRENCY} ?", "")
    return int(counts[matches(bare, "|".join(notations))].sum())


def _plain(text: pa.Array) -> pa.Array:
    """With ordinary digits, spaces and minus signs."""
    if pc.all(pc.string_is_ascii(text)).as_py() is not False:
        return text
    # Raised digits belong to a unit, as in m², or else must not turn into ordinary ones.
    text = pc.replace_substring_regex(text, r"(^|\PL|\d[eE])\p{No}", r"\1^")
    return pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\N{MINUS SIGN}", "-")


def find_unit(text: pa.Array) -> str:
    """The currency sign or unit, such as '%' or 'kg', that most cells have beside a number."""
    parts = pc.extract_regex(_plain(text), _UNIT).drop_null().to_pylist()
    units = [part["before"] + part["after"] for part in parts]
    common = max(sorted(set(units)), key=units.count, default="")
    if common.isalpha() and len(text.unique()) <= _FEW_LABELS:
        return ""  # Such as 1st, 2nd and 3rd.
    return common if 2 * units.count(common) > len(text) else ""


def sniff_decimal(
    columns: Mapping[str, pa.Array], rows: np.ndarray, delimiter: str | None
) -> str | None:
    """The decimal mark that more cells need, or None if no cell tells."""
    length = min(len(rows), max(_SNIFFED_CELLS // max(len(columns), 1), 10))
    texts = {name: c[:length].cast(pa.string()) for name, c in columns.items() if is_text(c)}
    if not texts:
        return None
    cells = pc.utf8_trim_whitespace(_plain(pa.concat_arrays(list(texts.values()))))
    bare = pc.replace_substring_regex(cells, rf"{_CURRENCY} ?| ?[%°\pL\p{{Sc}}/]+$", "")
    point, comma = matches(bare, _NUMBER["point"]), matches(bare, _NUMBER["comma"])
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    if points or commas:
        return "comma" if commas > points else "point"
    # Semicolons are how spreadsheets save where points group thousands.
    doubtful = np.flatnonzero(point & comma & matches(bare, "[.,]" if delimiter == ";" else ","))
    if len(doubtful):
        column, row = divmod(doubtful[0], length)
        raise ValueError(
            f"Row {rows[row]} has {cells[doubtful[0]].as_py()!r} in column {list(texts)[column]!r},"
            " where the mark may be decimal or may group thousands. Pass --decimal point or"
            " --decimal comma."
        )
    return None


def _label(text: str) -> str:
    """One spelling for a label that programs save in several."""
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", text)


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and missing cells."""

    decimal: str | None
    missing_words: tuple[str, ...]

    @cached_property
    def _missing(self) -> pa.Array:
        return pa.array(["", *self.missing_words])

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [float(word) for word in self.missing_words if re.fullmatch(_PLAIN_NUMBER, word)]

    def text(self, column: pa.Array) -> pa.Array:
        """The cells as trimmed text, null where missing."""
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        text = pc.utf8_trim_whitespace(column.cast(pa.string()))
        return _keep(text, pc.invert(pc.is_in(text, self._missing)))

    def labels(self, column: pa.Array, most: int | None = None) -> tuple[list[str], np.ndarray]:
        """The first ``most`` labels, which may repeat, and each cell's index: -1 where missing."""
        coded = self.text(column).dictionary_encode()
        labels = [_label(text) for text in coded.dictionary[:most].to_pylist()]
        return labels, np.asarray(coded.indices.fill_null(-1))

    def values(self, cells: pa.Array, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """A column's numbers or indices among its levels, and the cells that are neither.

        Those and the missing cells are NaN.
        """
        if column.levels:
            return self._codes(cells, column.levels)
        values, stray = self.numbers(cells, column.unit)
        if stray.any() and np.isnan(values).all():  # A frame's booleans, written to a file.
            truths, others = self._codes(cells, ["false", "true"])
            if not others.any():
                return truths, others
        return values, stray

    def _codes(self, cells: pa.Array, levels: list[str]) -> tuple[np.ndarray, np.ndarray]:
        labels, indices = Notation(None, ()).labels(cells)
        known: dict[str, float] = dict.fromkeys(map(_label, self.missing_words), np.nan)
        known |= {level: code for code, level in enumerate(levels)}
        spellings = Counter(map(fold, levels))
        loose = {fold(level): known[level] for level in levels if spellings[fold(level)] == 1}
        found = [known.get(label, loose.get(fold(label), np.inf)) for label in labels]
        codes = np.array([*found, np.nan])[indices]
        return np.where(np.isinf(codes), np.nan, codes), np.isinf(codes)

    def numbers(self, column: pa.Array, unit: str = "") -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where there is none, and which cells are neither missing nor numbers."""
        values = None
        plain_text = is_text(column) and self.decimal != "comma" and not unit
        if plain_text or ((is_number(column) or column.type == pa.bool_()) and unit != "%"):
            with suppress(pa.ArrowInvalid):  # Most columns need no cleaning.
                values = np.asarray(column.cast(pa.float64(), safe=False))
                stray = np.isinf(values)
        if values is None:
            text = self.text(column)
            coded = text.dictionary_encode()  # Labels repeat, and parsing is slow.
            parsed = np.append(self._parse(coded.dictionary, unit), np.nan)
            values = parsed[np.asarray(coded.indices.fill_null(-1))]
            stray = ~np.isfinite(values) & np.asarray(text.is_valid())
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        return (np.where(stray, np.nan, values) if stray.any() else values), stray

    def _parse(self, text: pa.Array, unit: str) -> np.ndarray:
        text = _plain(text)
        if unit == "%":  # A workbook stores 12% as 0.12, so a bare number could mean either.
            text = _keep(text, pc.ends_with(text, unit))
        if unit:
            beside = rf"^([-+(]?){re.escape(unit)} ?| ?{re.escape(unit)}(\)?)$"
            text = pc.replace_substring_regex(text, beside, r"\1\2")
        text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")  # An accountant's minus.
        valid = pc.match_substring_regex(text, _NUMBER[self.decimal])
        for mark in _GROUPS[self.decimal]:
            text = pc.replace_substring(text, mark, "")
        return np.asarray(_keep(pc.replace_substring(text, ",", "."), valid).cast(pa.float64()))
