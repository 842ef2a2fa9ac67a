"""CPU time and peak memory of the whole process of the command, on one thread. Linux only.

python bench/command_line.py --data FOLDER [--earlier COMMAND]

The folder holds body_fat.csv. COMMAND starts the lsgdr of another release, as old/bin/lsgdr does.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from common import FIRST_REPORTED_SEED, print_table
from lsgdr_native.datasets import make_problem

LSGDR = [sys.executable, "-m", "lsgdr_native"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
PIECE = 100_000


def write_problem(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for piece in range(rows // PIECE):
            X, y, _ = make_problem("b", n_samples=PIECE, random_state=FIRST_REPORTED_SEED + piece)
            table = pa.table({**{f"x{j}": x.round(4) for j, x in enumerate(X.T)}, "y": y.round(4)})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=piece == 0))


def measure(*words) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def beside(job: str, ours: list, name: str, theirs: list, repeats: int = 1) -> list:
    """The medians of runs that take turns."""
    runs = [(*measure(*ours), measure(*theirs)[0]) for _ in range(repeats)]
    seconds, megabytes, other = np.median(runs, axis=0)
    return [job, seconds, round(megabytes), name, other, seconds / other]


def results(tables: Path, folder: Path, rows: int, earlier: list[str]):
    model = folder / "model.lsgdr"
    small = ["fit", tables / "body_fat.csv", "--target", "body_fat", "--model", model]
    importing = "import sklearn.base", [sys.executable, "-c", "import sklearn.base"]
    yield beside("fit, body fat", LSGDR + small, *importing, repeats=9)
    yield beside("predict, body fat", [*LSGDR, "predict", model, small[1]], *importing, repeats=3)
    if not rows:
        return
    write_problem(data := folder / "b.csv", rows)
    long = ["fit", data, "--target", "y"]
    if earlier:
        yield beside(f"fit, {rows:,} rows", LSGDR + long, "earlier release", earlier + long)
    else:
        yield [f"fit, {rows:,} rows", *measure(*LSGDR, *long), "", "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of problem b; 0 skips it")
    parser.add_argument("--earlier", type=shlex.split, default=[], metavar="COMMAND")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        header = ["job", "seconds", "peak MB", "beside", "its seconds", "ratio"]
        rows = results(arguments.data, Path(folder), arguments.rows, arguments.earlier)
        print_table("The whole process", header, rows)
