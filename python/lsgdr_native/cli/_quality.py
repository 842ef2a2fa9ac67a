"""How well the directions predict rows that played no part in finding them."""

import warnings
from argparse import Namespace
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, balanced_accuracy_score, mean_squared_error, r2_score

from .._predictors import KernelClassifier, KernelRegressor
from ._methods import METHODS
from ._rows import Rows, Training, fit_rows
from ._table import progress_bar

_MOST_ROWS = 20_000
_ENOUGH_HELD_OUT = 1000  # Further folds would cost a fit each and change little.


def held_out_quality(
    estimator: Any, training: Training, classes: bool, options: Namespace
) -> dict[str, Any]:
    """Cross-validate the whole fit, choice of k included, beside the same predictor unreduced."""
    rows, random = training.held, np.random.default_rng(options.seed)
    if METHODS[options.method].takes_unlabelled:
        rows = rows.take(
            rows.y != -1 if classes else ~np.isnan(rows.y.reshape(len(rows.y), -1)).any(axis=1)
        )
    if len(rows.X) > _MOST_ROWS:
        rows = rows.take(random.choice(len(rows.X), _MOST_ROWS, replace=False))
    folds = assign_folds(rows, classes, options.folds, random)
    sizes = np.bincount(folds)
    used = min(int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1, len(sizes))

    predictions = defaultdict(list)
    with progress_bar("Held-out quality", options.progress, "folds", used) as bar:
        for fold in range(used):
            train, test = (
                training.encoded(rows.take(part)) for part in (folds != fold, folds == fold)
            )
            for name, values in _predict(estimator, train, test.X, classes, options).items():
                predictions[name].append(values)
            bar.update()
    truth = rows.take(np.argsort(folds, kind="stable")[: sizes[:used].sum()])
    return {
        "rows": len(rows.X),
        "rows_held_out": len(truth.X),
        "refits": used,
        "scores": {
            name: _scores(truth, np.concatenate(parts), classes)
            for name, parts in predictions.items()
        },
    }


def assign_folds(rows: Rows, classes: bool, count: int, random: np.random.Generator) -> np.ndarray:
    """Each row's fold. Classes are spread evenly, and copies of a row stay together."""
    labels = np.unique(rows.y, return_inverse=True)[1] if classes else rows.y
    _, first, group = np.unique(
        [hash(row.tobytes()) for row in np.column_stack([rows.X, labels])],
        return_index=True,
        return_inverse=True,
    )
    # Hashes vary from run to run, so a group goes by its first row. Where most rows are copies,
    # the data is discrete, and new rows will be copies as well.
    leader = first[group] if 2 * len(first) > len(group) else np.arange(len(group))
    order = random.permutation(np.unique(leader))
    if classes:
        order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(len(leader), int)
    folds[order] = np.arange(len(order)) % count
    return folds[leader]


def _predict(
    estimator: Any, train: Rows, test: Any, classes: bool, options: Namespace
) -> dict[str, np.ndarray]:
    kernel = (KernelClassifier if classes else KernelRegressor)(
        learn_scales=False, random_state=options.seed, n_jobs=options.jobs, verbose=False
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The fit to all rows has given its own.
        refit = fit_rows(clone(estimator).set_params(verbose=False), train)
        dummy = DummyClassifier() if classes else DummyRegressor()
        constant = fit_rows(dummy, train._replace(X=train.X.features)).predict(test.features)
        predictions = {"model": refit.predict(test)} if hasattr(refit, "predict") else {}
        if hasattr(refit, "transform"):
            predictions["directions"] = constant
            if refit.n_components_:
                fit_rows(kernel, train._replace(X=refit.transform(train.X)))
                predictions["directions"] = kernel.predict(refit.transform(test))
        predictions["no_reduction"] = fit_rows(kernel, train).predict(test)
    return {**predictions, "constant": constant}


def _scores(truth: Rows, predicted: np.ndarray, classes: bool) -> dict[str, float]:
    def score(metric: Any) -> float:
        return float(metric(truth.y, predicted, sample_weight=truth.weights))

    if not classes:
        return {"r2": score(r2_score), "rmse": score(mean_squared_error) ** 0.5}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A rare class may have no held-out row.
        return {
            "accuracy": score(accuracy_score),
            "balanced_accuracy": score(balanced_accuracy_score),
        }
