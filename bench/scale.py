"""Time, memory and error on long data (problem b): in memory, from a file and between machines."""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import lsgdr_native
import peers
from common import (
    in_fresh_process,
    memory_mb,
    print_table,
    reported_seeds,
    timed,
    with_extra_memory,
)
from lsgdr_native import _core, subspace_error
from lsgdr_native.datasets import make_problem

ESTIMATORS = ["LSGDR", "AdaptiveSDR", "SDRRegressor"]
SEED = reported_seeds(1)[0]
CHUNK_ROWS = 100_000
CAP = 10**9


def in_memory(name: str, rows: int, dtype: str) -> list[Any]:
    X, y, truth = make_problem("b", n_samples=rows, random_state=SEED)
    X, model = X.astype(dtype), getattr(lsgdr_native, name)(2, n_jobs=1)
    (_, seconds), megabytes = with_extra_memory(lambda: timed(lambda: model.fit(X, y)))
    return [name, rows, dtype, seconds, megabytes, subspace_error(model.components_, truth)]


def grown(rows: int, columns: int, classes: int, labels: int) -> tuple[float, float]:
    """The seconds and megabytes of a default predictor's fit."""
    rng = np.random.default_rng(SEED)
    X = pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("x")
    codes = rng.integers(0, labels, rows)
    y = X.x0 + np.sin(2 * X.x1) + rng.standard_normal(labels)[codes] + rng.normal(0, 0.5, rows)
    X["site"] = pd.Categorical(codes)
    model = (lsgdr_native.SDRClassifier if classes else lsgdr_native.SDRRegressor)(n_jobs=1)
    y = pd.qcut(y, classes, labels=False) if classes else y
    (_, seconds), megabytes = with_extra_memory(lambda: timed(lambda: model.fit(X, y)))
    return seconds, megabytes


def growth() -> Iterator[list[Any]]:
    for position, name in enumerate(["rows", "columns", "classes", "labels"]):
        sizes = [2000, 10, 3 * (name == "classes"), 10]
        small = in_fresh_process(grown, *sizes)
        sizes[position] *= 10
        large = in_fresh_process(grown, *sizes)
        yield [f"{sizes[position]:,} {name}", *large, *np.divide(large, small)]


def from_file(name: str, path: str) -> list[Any]:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    passes = []

    def chunks() -> Iterator[tuple[Any, Any]]:
        with open(path, "rb") as file:
            while len(table := np.fromfile(file, "f4", CHUNK_ROWS * 11).reshape(-1, 11)):
                yield table[:, :10], table[:, 10]
        passes.append(path)

    model = getattr(lsgdr_native, name)(2)
    seconds = timed(lambda: model.fit_chunks(chunks), time.perf_counter)[1]
    error = subspace_error(model.components_, make_problem("b")[2])
    return [name, len(passes), seconds, memory_mb("VmHWM"), error]


def out_of_core(rows: int) -> Iterator[list[Any]]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads reserve address space.
    with tempfile.NamedTemporaryFile() as file:
        for chunk in range(rows // CHUNK_ROWS):
            X, y, _ = make_problem("b", n_samples=CHUNK_ROWS, random_state=SEED + chunk)
            np.column_stack([X, y]).astype("f4").tofile(file)
        file.flush()
        for name in ESTIMATORS:
            yield in_fresh_process(from_file, name, file.name)


def traffic(name: str) -> list[Any]:
    """What each pass sends to a worker and gets back for one chunk, as a cluster would see it."""
    X, y, _ = make_problem("b", n_samples=CHUNK_ROWS, random_state=SEED)
    chunk = _core.Chunk(_core.Table(X), y, np.empty((0, 0)))
    sizes = []

    def run(plan: bytes) -> bytes:
        sums = _core.sum_chunk(plan, chunk, 0, _core.Execution(0))
        sizes.append(f"{len(plan) / 1e3:.0f} / {len(sums) / 1e3:.0f}")
        return sums

    data = _core.Data.from_cluster(_core.Schema(10, 1, 0), run)
    _core.fit(data, getattr(lsgdr_native, name)(2)._options(), _core.Execution(0))
    return [name, ", ".join(sizes)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file-rows", type=int, default=20_000_000)
    file_rows = parser.parse_args().file_rows
    cases = [(100_000, "float64"), (1_000_000, "float64"), (1_000_000, "float32")]
    print_table(
        "In memory, one thread",
        ["Estimator", "Rows", "Type", "Seconds", "Extra MB", "Error"],
        (in_fresh_process(in_memory, name, *case) for name in ESTIMATORS for case in cases),
    )
    header = ["Size", "Seconds", "Extra MB", "Time over a tenth's", "Memory over a tenth's"]
    print_table("Ten times the size", header, growth())
    if peers.has_mave():
        X, y, truth = make_problem("b", n_samples=2000, random_state=SEED)
        directions, seconds = peers.r_mave(X, y, 2, "csOPG")
        error = subspace_error(directions, truth)
        print(f"\nR's csOPG on 2,000 rows: {seconds:.1f} s, error {error:.3f}")
    print_table(
        f"{file_rows:,} rows from a file, with 1 GB of address space and all threads",
        ["Estimator", "Passes", "Seconds", "Peak MB", "Error"],
        out_of_core(file_rows),
    )
    print_table("Each pass", ["Estimator", "kB out / kB back"], map(traffic, ESTIMATORS))
