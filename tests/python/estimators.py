"""Every public estimator, and a small problem that each can fit."""

import numpy as np
from sklearn.base import is_classifier

import lsgdr_native
from lsgdr_native import classic
from lsgdr_native._base import CoreEstimator, Reducer, ScalableEstimator

_PUBLIC = [getattr(module, name) for module in (lsgdr_native, classic) for name in module.__all__]
# SDREffect needs a treatment beside X and y, so test_effect.py holds it to these rules.
_PUBLIC.remove(lsgdr_native.SDREffect)
ALL = [kind for kind in _PUBLIC if isinstance(kind, type) and issubclass(kind, CoreEstimator)]
# A simulator's runs are few, so ActiveSubspace has its own, smaller test of chunks.
SCALABLE = [k for k in ALL if issubclass(k, ScalableEstimator) and k.__name__ != "ActiveSubspace"]
# Those whose y may be a plain array.
UNCENSORED = [kind for kind in ALL if kind.__name__ != "SDRSurvival"]
SUPERVISED = [kind for kind in UNCENSORED if kind.__name__ != "LSLDG"]
# These respect the inputs' scale by design.
SCALE_BOUND = [kind for kind in ALL if kind.__name__.startswith("Gradient")]
REDUCERS = [kind for kind in ALL if issubclass(kind, Reducer)]


def make(kind, **params):
    if "n_components" in kind().get_params():
        params.setdefault("n_components", 2)
    return kind(**params)


def problem(kind, rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 4))
    y = X[:, 0] + 0.5 * X[:, 1] + np.exp(0.7 * X[:, 2]) * X[:, 0] + 0.2 * rng.standard_normal(rows)
    if kind.__name__ == "SDRSurvival":
        end = np.exp(1 + rng.standard_normal(rows))
        return X, np.rec.fromarrays([np.exp(y) <= end, np.minimum(np.exp(y), end)])
    return X, np.digitize(y, [-1, 1]) if is_classifier(kind()) else y


def answer(model, X, y):
    """All that a model says about each row, side by side."""
    name = type(model).__name__
    if name in ("LSLDG", "LSLCG"):
        return model.gradient(X) if name == "LSLDG" else model.gradient(X, y)
    parts = [model.transform(X)] if hasattr(model, "transform") else []
    if hasattr(model, "predict"):
        parts.append(model.predict_proba(X) if is_classifier(model) else model.predict(X))
    if hasattr(model, "effect"):
        parts += [model.effect(X), model.effect_interval(X), model.has_overlap(X)]
    if hasattr(model, "predict_survival"):
        parts.append(model.predict_survival(X, [0.5, 2]))
    return np.column_stack(parts)


def fit_answer(kind, X, y, **fit_params):
    return answer(make(kind).fit(X, y, **fit_params), X, y)
