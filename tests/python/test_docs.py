"""The manual's Python examples run and its links lead somewhere."""

import re

import matplotlib.pyplot as plt
import pytest
from pages import PAGES, code_blocks

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for block in code_blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    plt.close("all")


@pages
def test_links_lead_to_files_and_headings(page):
    prose = "".join(page.read_text().split("```")[::2])
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
