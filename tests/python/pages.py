"""The manual's pages and their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_NUMBER = re.compile(r"(?<!\w)(-?\d+\.?\d*)")


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples(page, languages):
    """Each block of code, with the output that a text block right below it shows."""
    pattern = rf"^```(?:{languages})\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def lines_not_printed(shown, printed):
    """The shown lines must come in order. Others may lie between them."""
    rest = iter(printed.splitlines())
    lines = [line for line in shown.splitlines() if line.strip() not in ("", "...")]
    return [line for line in lines if not any(_agree(line, other) for other in rest)]


def _agree(shown, printed):
    ours, theirs = (_NUMBER.split(line) for line in (shown, printed))
    if [part.split() for part in ours[::2]] != [part.split() for part in theirs[::2]]:
        return False
    return all(_is_near(*pair) for pair in zip(ours[1::2], theirs[1::2], strict=True))


def _is_near(shown, printed):
    """Within a tenth, or a unit of the last digit: processors differ. Small counts are exact."""
    decimals = len(shown.partition(".")[2])
    unit = 1.01 * 10**-decimals if decimals or abs(float(shown)) > 4 else 0
    return abs(float(shown) - float(printed)) <= max(unit, 0.1 * abs(float(shown)))
