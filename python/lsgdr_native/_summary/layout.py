"""Sections of sentences and tables, laid out as text or as HTML."""

import math
import textwrap
from dataclasses import dataclass, field
from html import escape
from typing import Any

_WIDTH = 96
_MOST_DECIMALS = 9


@dataclass
class Section:
    key: str
    title: str
    sentences: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)  # The first labels the rows.
    is_list: bool = False
    ends_in_words: bool = False  # Whether the last column is text, which a page may wrap.


class Summary:
    """What a fit found. Print it, or leave it as the value of a notebook's cell."""

    def __init__(self, sections: list[Section]) -> None:
        self._sections = sections

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self._sections))

    def _repr_html_(self) -> str:
        return "".join(as_html(section, "h4") for section in self._sections)


def formatted(values: Any, layout: str) -> list[str]:
    return ["" if value is None else format(value, layout) for value in values]


def common_layout(values: Any, digits: int) -> str:
    """For `formatted`: the same decimals for all, enough for the largest's significant digits."""
    largest = max(map(abs, values), default=0) or 1
    decimals = digits - 1 - math.floor(math.log10(largest))
    return f",.{max(decimals, 0)}f" if abs(decimals) < _MOST_DECIMALS else f".{digits}g"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def printable(text: str) -> str:
    """Without the control characters that a name could send to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def html_text(text: str) -> str:
    return escape(printable(text))


def _as_text(section: Section) -> str:
    lines = [printable(section.title)]
    first, later = ("  - ", "    ") if section.is_list else ("  ", "  ")
    for sentence in map(printable, section.sentences):
        lines += textwrap.wrap(
            sentence,
            _WIDTH,
            initial_indent=first,
            subsequent_indent=later,
            break_on_hyphens=False,
            break_long_words=False,
        )
    padded: list[list[str]] = []
    for title, cells in section.columns.items():
        cells = [printable(cell) for cell in (title, *cells)]
        pad = str.rjust if padded else str.ljust
        padded.append([pad(cell, max(map(len, cells))) for cell in cells])
    lines += ["    " + "   ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join(lines)


def as_html(section: Section, heading: str, figures: tuple[str, ...] = ()) -> str:
    lines = [f"<{heading}>{html_text(section.title)}</{heading}>"]
    if section.is_list:
        lines += ["<ul>", *(f"<li>{html_text(item)}</li>" for item in section.sentences), "</ul>"]
    else:
        lines += [f"<p>{html_text(' '.join(section.sentences))}</p>"] * bool(section.sentences)
    lines.append('<div class="exhibits">')
    if section.columns:
        head = "".join(f'<th scope="col">{html_text(title)}</th>' for title in section.columns)
        kinds = " alone" * (len(figures) > 1) + " words" * section.ends_in_words
        lines.append(f'<div class="table{kinds}"><table><thead><tr>{head}</tr></thead><tbody>')
        for name, *cells in zip(*section.columns.values(), strict=True):
            row = "".join(f"<td>{html_text(cell)}</td>" for cell in cells)
            lines.append(f'<tr><th scope="row">{html_text(name)}</th>{row}</tr>')
        lines.append("</tbody></table></div>")
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    opening = '<section class="tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, *lines, *figures, "</div></section>", ""])
