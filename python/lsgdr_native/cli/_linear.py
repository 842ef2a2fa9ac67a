"""The plain linear models that a fit is compared with, each with a ridge chosen on its own rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.preprocessing import StandardScaler

_RIDGES = np.logspace(-6, 5, 23)  # Spectra need the smallest.
_PENALTIES = (1, 0.1, 0.01, 0.001)  # Beside a mean loss.
_TUNING_SHARE = 0.25
_COX_ROUNDS = 6
_LEAST_CHANCE = 1e-6
_UNSHRUNK = 1e3  # The scale of a column that the ridge is to leave alone.


def standardised(X: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), scaler.transform(new)


def least_squares(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Any:
    return RidgeCV(_RIDGES, alpha_per_target=y.ndim > 1).fit(X, y, weights)


def effects(
    X: np.ndarray, y: np.ndarray, dose: np.ndarray, weights: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """From least squares on the inputs, the treatment and its products with the inputs."""
    unit = dose.std()
    centred = ((dose - dose.mean()) / unit)[:, None]
    slopes = least_squares(np.c_[_UNSHRUNK * centred, centred * X, X], y, weights).coef_
    return (_UNSHRUNK * slopes[0] + new @ slopes[1 : 1 + X.shape[1]]) / unit


def probabilities(
    X: np.ndarray, codes: np.ndarray, weights: np.ndarray, classes: int, new: np.ndarray
) -> np.ndarray:
    def predict(penalty: float, rows: Any, at: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(at), classes))
        model = LogisticRegression(C=1 / (penalty * weights[rows].sum()))
        chances[:, np.unique(codes[rows])] = model.fit(
            X[rows], codes[rows], weights[rows]
        ).predict_proba(at)
        return chances

    def loss(chances: np.ndarray, rows: Any) -> float:
        own = chances[np.arange(len(chances)), codes[rows]]
        return -weights[rows] @ np.log(own + _LEAST_CHANCE)

    return _tuned(predict, loss, X, codes, new)


def rates(
    X: np.ndarray, y: np.ndarray, exposure: np.ndarray, weights: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """From a Poisson regression."""
    # In units of the mean rate, so that a penalty means the same for any amounts.
    unit = weights @ y / (weights @ exposure)
    relative, weights = y / (unit * exposure), weights * exposure

    def predict(penalty: float, rows: Any, at: np.ndarray) -> np.ndarray:
        return (
            PoissonRegressor(alpha=penalty).fit(X[rows], relative[rows], weights[rows]).predict(at)
        )

    def loss(means: np.ndarray, rows: Any) -> float:
        return weights[rows] @ (means - relative[rows] * np.log(means))

    return unit * _tuned(predict, loss, X, y, new)


def log_hazards(
    X: np.ndarray, time: np.ndarray, event: np.ndarray, weights: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """From Cox's model: Breslow's baseline and a Poisson regression, each given the other."""

    def predict(penalty: float, rows: Any, at: np.ndarray) -> np.ndarray:
        model, ratios = PoissonRegressor(alpha=penalty, warm_start=True), np.ones(len(X[rows]))
        for _ in range(_COX_ROUNDS):
            baseline = breslow(ratios, rows)[1]
            own = baseline > 0
            model.fit(
                X[rows][own], event[rows][own] / baseline[own], (weights[rows] * baseline)[own]
            )
            ratios = np.exp(X[rows] @ model.coef_)
        return at @ model.coef_

    def loss(scores: np.ndarray, rows: Any) -> float:
        return (weights * event)[rows] @ (np.log(breslow(np.exp(scores), rows)[0]) - scores)

    breslow = partial(_breslow, time, event, weights)
    return _tuned(predict, loss, X, event, new)


def _breslow(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray, ratios: np.ndarray, rows: Any
) -> tuple[np.ndarray, np.ndarray]:
    """At each of these rows' times: the summed ratios at risk, and the cumulative hazard."""
    step = np.unique(time[rows], return_inverse=True)[1]
    at_risk = np.bincount(step, weights[rows] * ratios)[::-1].cumsum()[::-1]
    return at_risk[step], np.cumsum(np.bincount(step, (weights * event)[rows]) / at_risk)[step]


def _tuned(
    predict: Callable[[float, Any, np.ndarray], np.ndarray],
    loss: Callable[[np.ndarray, Any], float],
    X: np.ndarray,
    strata: np.ndarray,
    new: np.ndarray,
) -> np.ndarray:
    """The predictions for ``new``, with the penalty that is best on rows from all strata."""
    step = round(1 / _TUNING_SHARE)
    held = np.zeros(len(X), bool)
    held[np.argsort(strata, kind="stable")[1:-1:step]] = True  # Both ends stay in the fit.
    best = min(_PENALTIES, key=lambda penalty: loss(predict(penalty, ~held, X[held]), held))
    return predict(best, slice(None), new)
