"""ActiveSubspace on simulators without noise, and on real runs with adjoint gradients.

python bench/simulators.py [--draws 5] [--wing ONERA-M6.txt]

The file is from github.com/paulcon/as-data-sets. Its comparison needs `pip install athena-mathlab`.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import print_table, reported_seeds, timed
from lsgdr_native import ActiveSubspace
from simulator_problems import SIMULATORS, runs


def gaussian_process(inputs: int) -> Any:
    kernel = ConstantKernel() * RBF(np.ones(inputs)) + WhiteKernel(1e-6, (1e-12, 1))
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


def relative_error(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)) / y.std())


def distance(direction: np.ndarray, gradients: np.ndarray) -> float:
    """Between the projections on a direction and on the gradients' first, from 0 to sqrt(2)."""
    first = np.linalg.svd(gradients, full_matrices=False)[2][0]
    return float(np.sqrt(abs(2 - 2 * (direction @ first) ** 2 / (direction @ direction))))


def simulator_row(name: str, draws: int) -> list[Any]:
    new, truth, _ = runs(name, 0, 1000)
    results = []
    for seed in reported_seeds(draws):
        X, y, gradients = runs(name, seed, 300)
        models = [
            ActiveSubspace().fit(X[:50], y[:50]),
            gaussian_process(X.shape[1]).fit(X[:50], y[:50]),
            ActiveSubspace().fit(X[:30], y[:30], gradients[:30]),
            ActiveSubspace().fit(X[:100], y[:100]),
        ]
        ours, our_time = timed(partial(ActiveSubspace().fit, X, y))
        theirs, their_time = timed(partial(gaussian_process(X.shape[1]).fit, X, y))
        errors = [relative_error(model, new, truth) for model in (*models, ours, theirs)]
        miss = distance(ours.components_[0] * ours.scales_, gradients * ours.scales_)
        results.append([*errors, miss, their_time, our_time])
    *means, their_time, our_time = np.mean(results, axis=0)
    return [name, *(f"{value:.2g}" for value in means), f"{their_time / our_time:.1f}"]


def wing_rows(path: Path) -> Iterator[list[Any]]:
    from athena.active import ActiveSubspaces

    table = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    X = table[:, :50]
    for name, y, gradients in (
        ("lift", table[:, 50], table[:, 52:102]),
        ("drag", table[:, 51], table[:, 102:]),
    ):
        peer = ActiveSubspaces(dim=1, method="local", n_boot=1)
        peer.fit(inputs=X / 0.05, outputs=y)
        directions = [
            ActiveSubspace(1, bounds=[[-0.05, 0.05]] * 50).fit(X, y).components_[0],
            LinearRegression().fit(X, y).coef_,
            peer.W1[:, 0],
        ]
        surrogates = [
            ActiveSubspace().fit(X[:30], y[:30], gradients[:30]),
            ActiveSubspace().fit(X[:200], y[:200]),
            LinearRegression().fit(X[:200], y[:200]),
        ]
        yield [
            name,
            *(f"{distance(direction, gradients):.3f}" for direction in directions),
            *(f"{relative_error(model, X[200:], y[200:]):.3f}" for model in surrogates),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--wing", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    if options.draws:
        print_table(
            "RMSE over the standard deviation of y, by the number of runs",
            [
                *("Simulator", "50", "50, process", "30 with gradients", "100", "300"),
                *("300, process", "First direction at 300", "Times faster at 300"),
            ],
            (simulator_row(name, options.draws) for name in SIMULATORS),
        )
    if options.wing:
        print_table(
            "ONERA-M6: the first direction from values alone, and RMSE on 97 other runs",
            [
                *("Output", "Direction: ours", "Least squares", "ATHENA"),
                *("RMSE: 30 with gradients", "200", "200, least squares"),
            ],
            wing_rows(options.wing),
        )


if __name__ == "__main__":
    main()
