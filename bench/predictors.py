"""SDRRegressor and SDRClassifier: speed, importances, a rare class and groups.

python bench/predictors.py PART... [--data FOLDER] [--draws 5]

The folder holds wine_white.csv, wine_red.csv, concrete.csv and housing.csv, each with one header
row and the target last.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from common import FIRST_REPORTED_SEED, best_seconds, print_table, reported_seeds
from lsgdr_native import AdaptiveSDR, SDRClassifier, SDRRegressor
from simulator_problems import SIMULATORS, runs

Rows = Iterator[list[Any]]
PREDICTED_ROWS = 100_000


def table(arguments: argparse.Namespace, name: str) -> tuple[np.ndarray, np.ndarray]:
    values = np.loadtxt(arguments.data / f"{name}.csv", delimiter=",", skiprows=1)
    return values[:, :-1], values[:, -1]


def jobs(arguments: argparse.Namespace, model: Any) -> list[Any]:
    X, y = table(arguments, "wine_white")
    many = np.resize(X, (PREDICTED_ROWS, X.shape[1]))
    return [partial(model.fit, X, y), partial(model.predict, many)]


def speed(arguments: argparse.Namespace) -> Rows:
    """On white wine, on one thread."""
    yield ["Job", "CPU s", "Histogram boosting", "Ratio"]
    ours = jobs(arguments, SDRRegressor(n_jobs=1))
    theirs = jobs(arguments, HistGradientBoostingRegressor())
    with threadpool_limits(1):
        for name, *pair in zip(("fit", "predict"), ours, theirs, strict=True):
            seconds, peer = (best_seconds(job) for job in pair)
            yield [name, seconds, peer, seconds / peer]
        link = jobs(arguments, SDRRegressor(directions="curved", metric="reduced", n_jobs=1))
        link[0]()
        seconds, peer = best_seconds(link[1]), best_seconds(theirs[1])
        yield ["predict, from curved indices alone", seconds, peer, seconds / peer]
        reduction = partial(AdaptiveSDR(n_jobs=1).fit, *table(arguments, "wine_white"))
        yield ["AdaptiveSDR's part of fit", best_seconds(reduction), "", ""]


def distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.abs(ours - theirs / theirs.sum()).sum() / 2)


def importances(arguments: argparse.Namespace) -> Rows:
    """Half the summed absolute differences."""
    yield ["Problem", "Beside", "Distance"]
    for name in ("concrete", "housing", "wine_red"):
        X, new, y, truth = train_test_split(
            *table(arguments, name), random_state=FIRST_REPORTED_SEED
        )
        model = SDRRegressor().fit(X, y)
        rises = permutation_importance(model, new, truth, n_repeats=10, random_state=0)
        gap = distance(model.feature_importances_, rises.importances_mean.clip(0))
        yield [name, "Held-out permutation importance", gap]
    for name, (function, _, _) in SIMULATORS.items():
        model = SDRRegressor().fit(*runs(name, FIRST_REPORTED_SEED, 300)[:2])
        (X, y, _), others = runs(name, 0, 20_000), runs(name, 1, 20_000)[0]
        swaps = (np.where(column, others, X) for column in np.eye(X.shape[1], dtype=bool))
        totals = np.array([np.mean((function(swap.T) - y) ** 2) for swap in swaps])
        yield [name, "Total Sobol indices", distance(model.feature_importances_, totals)]


def rare(arguments: argparse.Namespace) -> Rows:
    """About 1% of 2,000 rows are positive."""
    yield ["AUC of the probabilities", "Of the first direction"]
    scores = []
    for seed in reported_seeds(arguments.draws):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((12_000, 8))
        y = rng.random(len(X)) < expit(3 * (X[:, 0] + X[:, 1]) - 11)
        model = SDRClassifier().fit(X[:2000], y[:2000])
        along = roc_auc_score(y[2000:], model.transform(X[2000:])[:, 0])
        chances = model.predict_proba(X[2000:])[:, 1]
        scores.append([roc_auc_score(y[2000:], chances), max(along, 1 - along)])
    yield list(np.mean(scores, axis=0))


def visits(rng: np.random.Generator, subjects: int, each: int) -> tuple[np.ndarray, ...]:
    """A subject's rows are alike in x, and share an offset in y."""
    groups = np.repeat(np.arange(subjects), each)
    X = rng.standard_normal((subjects, 6))[groups] + 0.3 * rng.standard_normal((len(groups), 6))
    noise = rng.standard_normal(subjects)[groups] + 0.5 * rng.standard_normal(len(groups))
    return X, 2 * np.tanh(X[:, :2].sum(axis=1) / 2**0.5) + noise, groups


def groups(arguments: argparse.Namespace) -> Rows:
    """On new subjects."""
    yield [
        "Subjects, rows of each",
        "RMSE",
        "90% interval covers",
        "RMSE, no groups",
        "Covers, no groups",
    ]
    for subjects, each in ((60, 8), (15, 30)):
        scores = []
        for seed in reported_seeds(arguments.draws):
            rng = np.random.default_rng(seed)
            (X, y, labels), (new, truth, _) = visits(rng, subjects, each), visits(rng, 1000, 1)
            for given in (labels, None):
                model = SDRRegressor().fit(X, y, groups=given)
                low, high = model.predict_interval(new).T
                scores += [np.sqrt(np.mean((model.predict(new) - truth) ** 2))]
                scores += [np.mean((low < truth) & (truth < high))]
        yield [f"{subjects}, {each}", *np.reshape(scores, (-1, 4)).mean(axis=0)]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, importances, rare, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.parts:
        lines = parts[part](arguments)
        print_table(part, next(lines), lines)
