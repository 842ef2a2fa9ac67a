"""LSGDR's errors on the paper's problems, and its agreement with plain NumPy."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from common import mean_and_error, print_table, reported_seeds
from lsgdr_native import LSGDR, LSLCG, LSLDG, subspace_error
from lsgdr_native.datasets import make_problem

PUBLISHED = {"a": 0.378, "b": 0.305, "c": 0.104, "d": 0.286, "e": 0.043}
PROBLEMS = ["a", "b", "c", "d", "d_rate", "e", "quad4", "quad7"]


def accuracy(seeds: range) -> Iterator[list[Any]]:
    for name in PROBLEMS:
        cells = []
        for view in ("plain", "rotated"):
            errors, right_k = [], []
            for seed in seeds:
                X, y, truth = make_problem(name, view=view, random_state=seed)
                errors.append(subspace_error(LSGDR(len(truth)).fit(X, y).components_, truth))
                right_k.append(LSGDR().fit(X, y).n_components_ == len(truth))
            cells += [mean_and_error(errors), f"{np.mean(right_k):.0%}"]
        yield [name, PUBLISHED.get(name, ""), *cells]


def agreement() -> Iterator[list[Any]]:
    for ceiling in ("baseline", "avx2", "avx512"):
        output = subprocess.check_output(
            [sys.executable, "-m", "reference.agreement"],
            cwd=Path(__file__).resolve().parents[1] / "tests",
            env=os.environ | {"LSGDR_ISA": ceiling},
        )
        result = json.loads(output)
        if result["kernels"] == ceiling:
            yield [ceiling, *(result["gaps"][name] for name in ("G", "h", "theta", "losses"))]


def convergence() -> Iterator[list[Any]]:
    """x is standard normal in three dimensions, and y = x1 + standard normal noise."""
    rng = np.random.default_rng(reported_seeds(1)[0])
    for rows in (100, 1000, 10_000, 100_000):
        X, noise = rng.standard_normal((rows, 3)), rng.standard_normal(rows)
        y = X[:, 0] + noise
        density = LSLDG().fit(X).gradient(X) + X
        conditional = LSLCG().fit(X, y).gradient(X, y) - np.outer(noise, [1, 0, 0])
        yield [rows, np.mean(density**2), np.sum(conditional**2) / rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    print_table(
        "Mean error with the true k, and how often the automatic k is right",
        ["Problem", "Published", "Plain", "k right", "Rotated", "k right"],
        accuracy(reported_seeds(parser.parse_args().seeds)),
    )
    print_table("Relative gap from NumPy", ["Kernels", "G", "h", "theta", "Losses"], agreement())
    print_table("Relative squared error of the gradients", ["n", "LSLDG", "LSLCG"], convergence())
