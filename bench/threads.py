"""The speed of two threads over one, on jobs that take about a second or more.

python bench/threads.py --data FOLDER [--repeats 5]

The folder holds wine_white.csv and concrete.csv. It needs a quiet machine.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import adaptive_problems
import dense_problems
from common import FIRST_REPORTED_SEED, print_table, timed
from lsgdr_native import LSGDR, AdaptiveSDR, SDRRegressor, SDRSurvival
from lsgdr_native.classic import SIR
from predictors import table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.survival import two_directions


def jobs(options: argparse.Namespace) -> Iterator[tuple[str, Any, str, tuple[np.ndarray, ...]]]:
    """A name, a model, its method and that method's arguments."""
    for name in ("concrete", "wine_white"):
        X, y = table(options, name)
        model = SDRRegressor()
        yield name, model, "fit", (X, y)
    yield "100,000 rows of it", model, "predict", (np.resize(X, (100_000, X.shape[1])),)
    rng = np.random.default_rng(FIRST_REPORTED_SEED)
    X = rng.standard_normal((1_000_000, 10))
    long = X, adaptive_problems.ratio(X[:, :2].T, rng)
    for model in (AdaptiveSDR(), LSGDR()):
        yield "1,000,000 x 10", model, "fit", long
    for name in ("embedding", "embedding_classes", "flat"):
        wide = dense_problems.draw(name, FIRST_REPORTED_SEED)[:2]
        yield name, AdaptiveSDR(2), "fit", wide
    yield "flat", SIR(2), "fit", wide
    yield (
        "5,000 censored times",
        SDRSurvival(),
        "fit",
        two_directions(FIRST_REPORTED_SEED, 5000)[:2],
    )


def rows(options: argparse.Namespace) -> Iterator[list[Any]]:
    for name, model, method, arguments in jobs(options):
        # In turns, so that a slow spell of the machine falls on both.
        calls = [partial(call, model, method, arguments, count) for count in (1, 2)]
        seconds = [
            [timed(each, time.perf_counter)[1] for each in calls] for _ in range(options.repeats)
        ]
        one, two = np.min(seconds, axis=0)
        yield [f"`{type(model).__name__}.{method}`", name, one, one / two]


def call(model: Any, method: str, arguments: tuple[np.ndarray, ...], threads: int) -> Any:
    return getattr(model.set_params(n_jobs=threads), method)(*arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    header = ["Job", "Data", "Seconds, one thread", "Speed on two"]
    print_table("threads", header, rows(options))
