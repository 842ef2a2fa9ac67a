"""Latency, throughput and memory of a process that serves models."""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from common import best_seconds, memory_mb, print_table, reported_seeds, timed
from lsgdr_native import LSGDR, AdaptiveSDR, SDRRegressor
from lsgdr_native.datasets import make_problem

draw = partial(make_problem, random_state=reported_seeds(1)[0])


def latency(program: Path) -> Iterator[list[Any]]:
    model = SDRRegressor(2).fit(*draw("b")[:2])
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        lines = subprocess.check_output([program, f"{folder}/model"]).splitlines()
    for name, line in zip(("C++ Transform", "C++ Predict"), lines, strict=True):
        yield [name, *map(float, line.split())]
    X = draw("b", n_samples=100_000)[0]
    for method in (model.transform, model.predict):
        times = [timed(partial(method, row), time.perf_counter)[1] for row in X[:20_000, None]]
        batch = len(X) / best_seconds(partial(method, X))
        yield [f"Python {method.__name__}", *np.percentile(times, [50, 99]) * 1e6, batch]


def batch_transform() -> Iterator[list[Any]]:
    for rows, inputs, k in ((1_000_000, 10, 2), (100_000, 100, 5), (1000, 10, 2)):
        X, y, _ = draw("b", n_samples=rows, n_features=inputs)
        model = LSGDR(k).fit(X[:500], y[:500])
        for order in "CF":
            X = np.asarray(X, order=order)
            ours = best_seconds(partial(model.transform, X), 20)
            numpy = best_seconds(lambda X=X, m=model: (X - m.mean_) @ m.components_.T, 20)
            yield [f"{rows} x {inputs} to {k}", order, ours * 1e3, numpy * 1e3, numpy / ours]


def concurrent_fits(fits: int = 40) -> Iterator[list[Any]]:
    X, y, _ = draw("b")

    def fit_all(kind: type, threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda _: kind(n_jobs=1).fit(X, y), range(fits)))

    for kind in (LSGDR, AdaptiveSDR, SDRRegressor):
        one, two = (best_seconds(partial(fit_all, kind, t), 2, time.perf_counter) for t in (1, 2))
        yield [kind.__name__, fits / one, fits / two, one / two]


def soak(fits: int) -> Iterator[list[Any]]:
    """Fits of changing size, each followed by a hundred predictions of one row."""
    X, y, _ = draw("c", n_samples=100)
    predictor = SDRRegressor().fit(X, y)
    for done in range(1, fits + 1):
        model = (LSGDR, AdaptiveSDR, SDRRegressor)[done % 3](n_jobs=1)
        model.fit(X[: 40 + done % 20], y[: 40 + done % 20])
        predictor = model if hasattr(model, "predict") else predictor
        for row in X[:, None]:
            predictor.predict(row)
        if done % (fits // 5) == 0:
            yield [done, done * len(X), f"{memory_mb():.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build/dev", help="as scripts/test leaves it")
    parser.add_argument("--quick", action="store_true", help="soak with 500 fits, not 10,000")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # Forty rows may not show that y depends on x.
    with threadpool_limits(1, "blas"):
        header = ["Call", "Median, µs", "99th percentile, µs", "Batch, rows/s"]
        print_table("One row, problem b", header, latency(arguments.build / "tests/cpp/latency"))
        header = ["Shape", "Order", "Ours, ms", "NumPy, ms", "Speed-up"]
        print_table("Batch transform", header, batch_transform())
        header = ["Estimator", "One thread, fits/s", "Two threads, fits/s", "Ratio"]
        print_table("Single-threaded fits side by side", header, concurrent_fits())
        fits = 500 if arguments.quick else 10_000
        print_table("Soak", ["Fits", "Predictions", "Resident MB"], soak(fits))
