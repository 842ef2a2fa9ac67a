"""Which columns count or name the rows, and so are no input."""

import re
from typing import TYPE_CHECKING

from .names import fold

if TYPE_CHECKING:
    from .profile import Profile

_ROW_LABELS = re.compile(r"row[ .]?names?|index level \d+")  # From R and from pandas.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|zip|postcode)$|^id[\W_])|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"index|key|obs|row|(row|serial) number|(\w+ )?n[or]\.?|(unnamed:|column) \d+"
)
# What pandas and R call row labels that had no name. Those of joined tables repeat.
_UNNAMED = re.compile(r"column 1|unnamed: 0(\.\d+)?|\.\.\.1|level 0")
_R_ROW_NUMBERS = re.compile(r"X(\.\d+)?")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp)$")
# A first column of 1, 2, 3 and so on numbers the rows, unless it is named as a quantity.
_QUANTITY_NAME = re.compile(
    r"[a-z] ?\d*|\d+|(.* )?(time|second|minute|hour|day|week|month|year|step|period|age|dose)s?"
)
_LEAST_COUNTED_ROWS = 10
_LEAST_SHARE_KEPT = 0.05  # Of the rows that R had numbered.


def may_identify(name: str, position: int) -> bool:
    """Whether `reason_to_leave_out` needs to see a column of numbers."""
    if _ID_NAME.search(name) or (position == 0 and _R_ROW_NUMBERS.fullmatch(name)):
        return True
    name = fold(name)
    return bool(
        (position == 0 and not _QUANTITY_NAME.fullmatch(name))
        or _DATE_NAME.search(name)
        or any(pattern.fullmatch(name) for pattern in (_ROW_LABELS, _COUNTER_NAME, _UNNAMED))
    )


def reason_to_leave_out(name: str, position: int, profile: "Profile") -> str | None:
    folded = fold(name)
    if _ROW_LABELS.fullmatch(folded):
        return "row labels"
    if profile.is_duration or not (profile.is_numeric and profile.numbers and profile.whole):
        return None
    if len(profile.some_numbers) > 2 and _DATE_NAME.search(folded):
        return "dates written as numbers"
    is_counter = bool(_COUNTER_NAME.fullmatch(folded))
    if position == 0 and profile.numbers >= _LEAST_COUNTED_ROWS and profile.least >= 0:
        has_no_gap = profile.least <= 1 and profile.most - profile.least + 1 == profile.numbers
        is_counter |= has_no_gap and not _QUANTITY_NAME.fullmatch(folded)
        if _R_ROW_NUMBERS.fullmatch(name):
            is_counter |= profile.numbers >= _LEAST_SHARE_KEPT * profile.most
    is_named = _UNNAMED.fullmatch(folded) or _ID_NAME.search(name)
    return "identifiers" if is_named or (is_counter and not profile.repeats) else None
