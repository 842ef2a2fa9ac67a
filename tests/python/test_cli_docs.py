"""The commands in the manual run, after the Python that makes their files."""

import argparse
import re
import shlex

from pages import ROOT, examples, lines_not_printed
from tables import succeed

from lsgdr_native.cli import _arguments
from lsgdr_native.cli._methods import METHODS

PAGE = ROOT / "docs/guides/command-line.md"


def test_the_commands_print_what_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code, _ in examples(PAGE, "python"):
        exec(code, {})
    [(commands, shown)] = examples(PAGE, "sh")
    printed = ""
    for line in commands.splitlines():
        program, *words = shlex.split(line)
        assert program == "lsgdr"
        printed += succeed(*words).out
    assert shown and not lines_not_printed(shown, printed), printed


def test_every_option_and_method_is_documented():
    text = PAGE.read_text("utf-8")
    options = set()
    for add in (_arguments._add_fit, _arguments._add_predict, _arguments._add_shared):
        parser = argparse.ArgumentParser(add_help=False)
        add(parser)
        options |= set(re.findall(r"--[a-z-]+[a-z]", parser.format_usage()))
    assert len(options) > 20 and options <= set(re.findall(r"--[a-z-]+[a-z]", text))
    assert all(f"`{method}`" in text for method in METHODS)
