"""The methods that paper.py compares, and single fits whose results outlive the process."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import peers
from common import reported_seeds, timed
from lsgdr_native import LSGDR, AdaptiveSDR, KernelRegressor, classic, subspace_error
from lsgdr_native.datasets import make_problem
from real_data import PUBLISHED, split

ESTIMATORS = {
    "AdaptiveSDR": AdaptiveSDR,
    "LSGDR": LSGDR,
    "MAVE": classic.MAVE,
    "OPG": classic.OPG,
    "MAVE-mean": partial(classic.MAVE, target="mean"),
    "OPG-mean": partial(classic.OPG, target="mean"),
    **{name: getattr(classic, name) for name in ("GKDR", "LSDR", "SIR", "SAVE", "DR", "PHD")},
}
LSGDR_BY_CV = "LSGDR, k by cross-validation"
R_COUNTERPARTS = {"MAVE": "csMAVE", "OPG": "csOPG", "MAVE-mean": "meanMAVE", "OPG-mean": "meanOPG"}


class Method(NamedTuple):
    fit: Callable  # From X, y and k to directions and CPU seconds.
    ours: bool = False
    has_centres: bool = False
    in_r: bool = False


def _fit_ours(estimator, X, y, k, **params):
    model, seconds = timed(partial(estimator(k, n_jobs=1, **params).fit, X, y))
    return model.components_, seconds


def _fit_peer(directions, X, y, k):
    return timed(partial(directions, X, y, k))


METHODS = {
    **{
        name: Method(partial(_fit_ours, kind), True, "n_centers" in kind().get_params())
        for name, kind in ESTIMATORS.items()
    },
    **{name: Method(partial(_fit_peer, peer)) for name, peer in peers.python_peers().items()},
    **{
        name: Method(partial(peers.r_mave, method=name), in_r=True)
        for name in peers.MAVE_METHODS
        if peers.has_mave()
    },
}


def _synthetic(method, seed, n_centers=None, **problem):
    X, y, truth = make_problem(random_state=seed, **problem)
    params = {"n_centers": n_centers} if n_centers else {}
    directions, seconds = METHODS[method].fit(X, y, len(truth), **params)
    return subspace_error(directions, truth, X if problem["view"] == "mixed" else None), seconds


def _dimension(method, seed, choose_k_for):
    X, y, truth = make_problem(choose_k_for, random_state=seed)
    model, seconds = timed(partial(ESTIMATORS[method](n_jobs=1).fit, X, y))
    return model.n_components_ != len(truth), seconds


@cache
def _read_table(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1] / table[:, -1].std()


def _leading_by_cv(X, y):
    """The paper's rule for k: the leading directions of LSGDR that cross-validate best."""
    every = LSGDR(min(X.shape[1], 8), n_jobs=1).fit_transform(X, y)
    scores = [
        cross_val_score(KernelRegressor(), every[:, :k], y, scoring="neg_mean_squared_error").mean()
        for k in range(1, every.shape[1] + 1)
    ]
    return LSGDR(int(np.argmax(scores)) + 1, n_jobs=1)


def _fit_predictor(method, X, y):
    if method is None:
        return KernelRegressor(learn_scales=False).fit(X, y)
    reducer = _leading_by_cv(X, y) if method == LSGDR_BY_CV else ESTIMATORS[method](n_jobs=1)
    return make_pipeline(reducer, KernelRegressor()).fit(X, y)


def _real(folder, method, seed, table, noise):
    X, y = _read_table(folder / f"{table}.csv")
    X_train, X_test, y_train, y_test = split(X, y, PUBLISHED[table][0], noise, seed)
    model, seconds = timed(partial(_fit_predictor, method, X_train, y_train))
    return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)), seconds


class Runs:
    """Each call gives a row of [error, CPU seconds] for each draw, fitting only what is new."""

    def __init__(self, path):
        self._path = path
        self._results = {}
        for line in path.read_text().splitlines() if path.exists() else []:
            with suppress(json.JSONDecodeError):  # A run that was killed may leave half a line.
                task, result = json.loads(line)
                self._results[json.dumps(task, sort_keys=True)] = result

    def synthetic(self, method, draws, view="plain", **problem):
        return self._repeat(_synthetic, draws, method=method, view=view, **problem)

    def dimension(self, method, draws, name):
        return self._repeat(_dimension, draws, method=method, choose_k_for=name)

    def real(self, method, splits, folder, table, noise):
        return self._repeat(partial(_real, folder), splits, method=method, table=table, noise=noise)

    def _repeat(self, run, count, **task):
        return np.array([self._once(run, {**task, "seed": seed}) for seed in reported_seeds(count)])

    def _once(self, run, task):
        key = json.dumps(task, sort_keys=True)
        if key not in self._results:
            self._results[key] = run(**task)
            with self._path.open("a") as file:
                file.write("\n" + json.dumps([task, self._results[key]]))
        return self._results[key]
