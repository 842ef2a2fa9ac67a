"""The manual's examples print what it shows, and its links lead somewhere."""

import re
import subprocess

import matplotlib.pyplot as plt
import pytest
from pages import PAGES, ROOT, code_blocks, examples, lines_not_printed

import lsgdr_native
from lsgdr_native import classic, plot

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
def test_the_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for code, shown in examples(page, "python"):
        exec(compile(code, str(page), "exec"), names)
        printed = capsys.readouterr().out
        assert not lines_not_printed(shown, printed), printed
    plt.close("all")


@pytest.mark.parametrize(
    ("shown", "is_printed"),
    [
        ("k = 1\n...\n  bmi  0.50 (0.09)", True),
        ("k = 2", False),
        ("bmi 0.30 (0.09)", False),
        ("bmi -0.50 (0.09)", False),
        ("age 0.50 (0.09)", False),
        ("bmi 0.50 (0.09)\nk = 1", False),
    ],
)
def test_shown_output_is_compared_by_word_and_number(shown, is_printed):
    assert (not lines_not_printed(shown, "k = 1\nloadings\nbmi 0.523 (0.092)")) == is_printed


def test_the_c_example_fits_the_header():
    [source] = code_blocks(ROOT / "docs/guides/serving.md", "c")
    flags = ["-std=c99", "-Wall", "-Werror", "-fsyntax-only", f"-I{ROOT / 'cpp/include'}"]
    subprocess.run(["cc", *flags, "-xc", "-"], input=source, text=True, check=True)


@pages
def test_links_lead_to_files_and_headings(page):
    prose = "".join(page.read_text("utf-8").split("```")[::2])
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("module", [lsgdr_native, classic, plot])
def test_the_reference_has_every_public_name(module):
    text = "".join(page.read_text("utf-8") for page in PAGES)
    listed = set(re.findall(r"^::: (\S+)", text, re.MULTILINE))
    assert module.__name__ in listed or {f"{module.__name__}.{n}" for n in module.__all__} <= listed


def test_the_code_map_has_every_folder():
    text = (ROOT / "docs/code-map.md").read_text("utf-8")
    folders = {folder.name for folder in (ROOT / "cpp/src").iterdir() if folder.is_dir()}
    assert folders <= set(re.findall(r"`(\w+)`", text))
