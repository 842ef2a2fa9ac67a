"""Time and peak memory of the command on CSV files of two lengths. Linux only."""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from common import FIRST_REPORTED_SEED, in_fresh_process, memory_mb, print_table, timed
from lsgdr_native.cli import main
from lsgdr_native.datasets import make_problem

PIECE = 100_000


def write_problem(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for piece in range(rows // PIECE):
            X, y, _ = make_problem("b", n_samples=PIECE, random_state=FIRST_REPORTED_SEED + piece)
            table = pa.table({**{f"x{j}": x.round(4) for j, x in enumerate(X.T)}, "y": y.round(4)})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=piece == 0))


def measure(words: list[str]) -> tuple[float, int]:
    with contextlib.redirect_stdout(io.StringIO()):
        status, seconds = timed(lambda: main(words))
    if status:
        raise RuntimeError(f"lsgdr {' '.join(words)} failed.")
    return seconds, round(memory_mb("VmHWM"))


def results(folder: Path, lengths: list[int]):
    data, model, output = (str(folder / name) for name in ("b.csv", "b.lsgdr", "out.parquet"))
    for rows in lengths:
        write_problem(Path(data), rows)
        size = round(Path(data).stat().st_size / 2**20)
        for words in (
            ["fit", data, "--target", "y", "--model", model, "--jobs", "1"],
            ["predict", model, data, "--output", output],
        ):
            yield words[0], f"{rows:,}", size, *in_fresh_process(measure, words)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short file")
    lengths = [PIECE] if parser.parse_args().quick else [2_000_000, 6_000_000]
    with tempfile.TemporaryDirectory() as folder:
        header = ["command", "rows", "file, MB", "CPU seconds", "peak memory, MB"]
        print_table("Problem b, ten inputs", header, results(Path(folder), lengths))
