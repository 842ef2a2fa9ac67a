"""The commands in the manual run, in order with the Python that makes their files."""

import argparse
import re
import shlex

import pytest
from pages import ROOT
from tables import succeed

from lsgdr_native.cli import _arguments
from lsgdr_native.cli._methods import METHODS

DOCS = ROOT / "docs"


@pytest.mark.parametrize("page", ["command-line.md", "guides/table.md", "guides/censored-times.md"])
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(python|sh)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    last = max(index for index, (language, _) in enumerate(blocks) if language == "sh")
    names = {}
    for language, code in blocks[: last + 1]:
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            program, *words = shlex.split(line)
            assert program == "lsgdr"
            succeed(*words)


def test_every_option_and_method_is_documented():
    text = (DOCS / "command-line.md").read_text("utf-8")
    parser = argparse.ArgumentParser(add_help=False, conflict_handler="resolve")
    for add in (_arguments._add_fit, _arguments._add_predict, _arguments._add_shared):
        add(parser)
    options = set(re.findall(r"--[a-z-]+[a-z]", parser.format_usage()))
    assert len(options) > 20 and options <= set(re.findall(r"--[a-z-]+[a-z]", text))
    assert all(f"`{method}`" in text for method in METHODS)
