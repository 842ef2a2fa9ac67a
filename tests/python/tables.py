"""Tables for the tests of the command, and a way to run it in this process."""

import contextlib
import csv
import io
import json
from typing import NamedTuple

import numpy as np

from lsgdr_native.cli import main

# The quickest fit whose result depends on every cell.
QUICK = ("--method", "sir", "--components", "2", "--folds", "0")


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(word) for word in words])
    return Result(status, out.getvalue(), err.getvalue())


def succeed(*words):
    result = run(*words)
    assert result.status == 0, result.err
    return result


def fail(*words):
    """The message of a run that must end in one line on stderr and nothing else."""
    result = run(*words)
    assert result.status != 0
    assert result.out == ""
    assert result.err.startswith("lsgdr: error: ") and result.err.count("\n") == 1
    assert "LSGDR_TRACEBACK" not in result.err
    return result.err


def fit(path, *words, target="strength"):
    return json.loads(succeed("fit", path, "--target", target, "--json", *words).out)


def mixes(rows=120, seed=0):
    """A header and rows of text. Strength depends on cement - 2 water, and on the plant."""
    rng = np.random.default_rng(seed)
    cement, water, air = rng.normal([[1500], [180], [0]], [[80], [40], [3]], (3, rows)).round(2)
    plant = rng.choice(["north", "south", "west"], rows, p=[0.25, 0.5, 0.25])
    strength = (cement - 2 * water) / 20 + 4 * (plant == "north") + rng.normal(0, 0.5, rows)
    body = zip(cement, water, air, plant, strength.round(2), strict=True)
    return [["cement", "water", "air", "plant", "strength"], *([*map(str, row)] for row in body)]


def with_column(table, name, cells):
    return [[cell, *row] for cell, row in zip([name, *map(str, cells)], table, strict=True)]


def as_text(table, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(table)
    return stream.getvalue()


def write(path, table, **dialect):
    path.write_bytes(as_text(table, **dialect).encode())
    return path


def records(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])
