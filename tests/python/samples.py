"""The models that tests/golden keeps: one of each kind, and one for each optional part."""

import numpy as np
from estimators import ALL, answer, make, problem

from lsgdr_native import ActiveSubspace, AdaptiveSDR, SDREffect, SDRRegressor


def _samples():
    yield from ((kind._kind, (make(kind), *problem(kind, rows=60))) for kind in ALL)
    X, y = problem(AdaptiveSDR, rows=60)
    bent = np.exp(X), X.sum(axis=1) + 0.05 * y
    yield "adaptive_warped", (AdaptiveSDR(1, warp_inputs=True), *bent)
    yield "sdr_regressor_warped", (SDRRegressor(1, warp_inputs=True), *bent)
    rng = np.random.default_rng(0)
    wide = X @ rng.normal(size=(4, 40)) + 0.3 * rng.normal(size=(60, 40))
    yield "sdr_regressor_dense", (SDRRegressor(loadings="dense"), wide, y)
    yield "sdr_regressor_filled", (SDRRegressor(missing="fill"), np.where(X > 1, np.nan, X), y)
    chances = np.where(X[:, 3] > 0.8, 0.99, 0.5)  # Some rows have no overlap.
    treated = np.random.default_rng(1).random(60) < chances
    yield "sdr_effect", (SDREffect(1), X, X[:, 1] + treated * y, treated, chances)
    yield "adaptive_adjusted", (AdaptiveSDR(1, adjust_for=[3]), X, y)
    counts = np.random.default_rng(2).poisson(np.exp(1 + X[:, 0] / 2))
    yield "sdr_regressor_counts", (SDRRegressor(1, family="negative_binomial"), X, counts)
    curved = X, X[:, 0] ** 2 + abs(X[:, 1]) + 0.05 * y
    yield "adaptive_curved", (AdaptiveSDR(1, directions="curved"), *curved)
    yield "sdr_regressor_curved", (SDRRegressor(1, directions="curved", metric="reduced"), *curved)
    runs = rng.uniform(1, 3, (30, 3))
    power = runs[:, 0] ** 2 * runs[:, 1] / runs[:, 2]
    gradients = power[:, None] * [2, 1, -1] / runs
    yield "active_subspace_gradients", (ActiveSubspace(), runs, power, gradients)
    X, y = problem(SDRRegressor, rows=300)
    steps = np.floor(2 * X[:, 0]) % 2 + np.sign(X[:, 1]) + 0.02 * y
    yield "sdr_regressor_steps", (SDRRegressor(), X, steps)


SAMPLES = dict(_samples())


def answers_of(model, X, y):
    answers = {"answer": answer(model, X, y)}
    if hasattr(model, "predict_interval"):
        answers["distribution"] = np.c_[model.predict_interval(X), model.log_density(X, y)]
    return answers
