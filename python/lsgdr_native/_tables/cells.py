"""What a cell means: a number, a label, a date or nothing."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core
from .encoding import DATE, DURATION, NUMBER, Encoding, decimal_mark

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


_NUMBER = {"point": _number_pattern(".", ",' "), "comma": _number_pattern(",", ".' ")}
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # In a second.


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


def time_type(column: pa.Array) -> _core.CellType | None:
    """Whether a column's type is one of dates or of durations."""
    if pa.types.is_duration(column.type):
        return DURATION
    tests = pa.types.is_timestamp, pa.types.is_date, pa.types.is_time
    return DATE if any(test(column.type) for test in tests) else None


def seconds_of(column: pa.Array) -> np.ndarray:
    """Of durations, or since 1970 in UTC: the same bits from any unit. NaN where missing."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.view(pa.int32() if pa.types.is_time32(column.type) else pa.int64())
    whole, rest = np.divmod(np.asarray(ticks.fill_null(0)), _TICKS[column.type.unit])
    return np.where(np.asarray(column.is_null()), np.nan, whole + rest / _TICKS[column.type.unit])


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
    plain = _plain(text)
    if not matches(plain, r"\d").any():
        return ""  # The pattern takes longer to compile than a short column takes to fit.
    parts = pc.extract_regex(plain, _UNIT).drop_null().to_pylist()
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


def clean_label(text: str) -> str:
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
        if pa.types.is_timestamp(column.type):  # One text for an instant in any zone.
            column = column.cast(pa.timestamp(column.type.unit))
        text = pc.utf8_trim_whitespace(column.cast(pa.string()))
        return _keep(text, pc.invert(pc.is_in(text, self._missing)))

    def labels(self, column: pa.Array, most: int | None = None) -> tuple[list[str], np.ndarray]:
        """The first ``most`` labels, which may repeat, and each cell's index: -1 where missing."""
        coded = self.text(column).dictionary_encode()
        labels = [clean_label(text) for text in coded.dictionary[:most].to_pylist()]
        return labels, np.asarray(coded.indices.fill_null(-1))

    def numbers(self, column: pa.Array, unit: str = "") -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where there is none, and which cells are neither missing nor numbers."""
        values = _bare_numbers(column, unit, self.decimal)
        if values is not None:
            stray = np.isinf(values)
        else:
            text = self.text(column)
            coded = text.dictionary_encode()  # Labels repeat, and parsing is slow.
            texts = [*_plain(coded.dictionary).to_pylist(), ""]
            parsed = _core.read_numbers(texts, unit, decimal_mark(self.decimal))
            values = parsed[np.asarray(coded.indices.fill_null(-1))]
            stray = ~np.isfinite(values) & np.asarray(text.is_valid())
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        return (np.where(stray, np.nan, values) if stray.any() else values), stray


def _bare_numbers(cells: pa.Array, unit: str, decimal: str | None) -> np.ndarray | None:
    """Most columns of numbers need no cleaning, and Arrow converts them quickly."""
    plain_text = is_text(cells) and decimal != "comma" and not unit
    if plain_text or ((is_number(cells) or cells.type == pa.bool_()) and unit != "%"):
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64(), safe=False))
    return None


def clean_text(text: str, *, is_label: bool) -> str:
    """A cell as `encode_cells` hands it to the schema."""
    return clean_label(text) if is_label else _plain(pa.array([text]))[0].as_py()


def encode_cells(encoding: Encoding, index: int, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """An input's features and each cell's state, from the schema."""
    column, schema, cells = encoding.inputs[index], encoding.schema, plain_column(cells)
    cell_type = time_type(cells)
    values = None
    if cell_type is not None and not (column.levels and cell_type == DURATION):
        values = seconds_of(cells)
    elif is_opaque(cells):
        raise ValueError(f"Column {column.name!r} holds {cells.type}, not numbers or text.")
    elif column.is_number:
        values = _bare_numbers(cells, column.unit, encoding.decimal)
    if values is not None:
        cell_type = NUMBER if cell_type is None else cell_type
        features, states = schema.encode_numbers(index, values, cell_type)
        return features, states[:, 0]
    if column.levels:
        texts, indices = AS_WRITTEN.labels(cells)
    else:
        coded = AS_WRITTEN.text(cells).dictionary_encode()
        texts = _plain(coded.dictionary).to_pylist()
        indices = np.asarray(coded.indices.fill_null(-1))
    features, states = schema.encode_texts(index, [*texts, ""])
    return features[indices], states[indices, 0]


# No word marks a missing cell. A frame has nulls of its own, so "NA" may be a label in it.
AS_WRITTEN = Notation(None, ())
