"""Curved directions where the truth is known: their error, their cost, their tests and their bands.

python bench/curves.py [--draws 20]
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common import mean_and_error, print_table, reported_seeds, timed
from lsgdr_native import AdaptiveSDR, datasets

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.model_problems import curved, index_error

PARTS = np.log, lambda x: 0.7 * x**2, lambda x: np.tanh(3 * x)  # Of the first index.


def fit(X: np.ndarray, y: np.ndarray, directions: str = "curved") -> tuple[AdaptiveSDR, float]:
    return timed(lambda: AdaptiveSDR(directions=directions, n_jobs=1).fit(X, y))


def straight(name: str, seed: int) -> tuple[np.ndarray, ...]:
    X, y, B = datasets.make_problem(name, view="rotated", random_state=seed)
    return X, y, X, X @ B.T


def errors(seeds: range) -> Iterator[list[Any]]:
    problems = {f"curved, k = {k}": [curved(seed, k) for seed in seeds] for k in (1, 2)}
    problems |= {f"straight, {name}": [straight(name, seed) for seed in seeds] for name in "abde"}
    for name, draws in problems.items():
        row, seconds = [name], []
        for directions in ("linear", "curved"):
            fits = [(*fit(X, y, directions), new, Z) for X, y, new, Z in draws]
            row.append(mean_and_error([index_error(m.transform(new), Z) for m, _, new, Z in fits]))
            seconds.append(sum(result[1] for result in fits))
        yield [*row, seconds[1] / seconds[0]]


def rates(seeds: range) -> Iterator[list[str]]:
    dependent, idle, covered = [], [], []
    for seed in seeds:
        X, y, _, _ = curved(seed, 1)
        dependent.append(fit(X, np.random.default_rng(seed).permutation(y))[0].n_components_ > 0)
        model = fit(X, y)[0]
        idle.extend(model.p_values_[3:] < 0.05)
        truth = sum(part(X[:, j]) for j, part in enumerate(PARTS))
        slope = np.polyfit(truth, model.transform(X)[:, 0], 1)[0]
        for j, part in enumerate(PARTS):
            curve = pd.DataFrame(model.curves_).query(f"input == 'x{j}' and `index` == 1")
            expected = slope * (part(curve.x.clip(X[:, j].min())) - part(X[:, j]).mean())
            covered.extend(abs(curve.value - expected) < 1.96 * curve.error)
    yield [f"{np.mean(flags):.1%}" for flags in (dependent, idle, covered)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    draws = parser.parse_args().draws
    warnings.simplefilter("ignore", UserWarning)
    header = ["Truth", "Linear", "Curved", "Time over the linear fit's"]
    print_table("Index error", header, errors(reported_seeds(draws)))
    header = ["Noise called dependent", "Idle inputs below .05", "Knots within the 95% band"]
    print_table("Rates", header, rates(reported_seeds(4 * draws)))
