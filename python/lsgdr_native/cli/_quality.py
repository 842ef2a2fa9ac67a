"""How well the directions predict rows that played no part in finding them."""

import warnings
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._summary.calibration import LEVELS, calibration
from .._targets import split_censored
from ._methods import METHODS, make_baseline
from ._rows import Rows, Training, fit_rows
from ._table import progress_bar

_MOST_ROWS = 20_000
_ENOUGH_HELD_OUT = 1000  # Further folds would cost a fit each and change little.


class Unseen(NamedTuple):
    """Held-out rows to draw: their predictions or, for classes, one refit's projections."""

    points: np.ndarray
    y: np.ndarray


def held_out_quality(
    make: Callable[[], Any], training: Training, classes: bool, options: Namespace
) -> tuple[dict[str, Any], Unseen | None]:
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

    parts = defaultdict(list)
    with progress_bar("Held-out quality", options.progress, "folds", used) as bar:
        for fold in range(used):
            train = training.encoded(rows.take(folds != fold))
            test = training.encoded(rows.take(folds == fold)).X
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The fit to all rows has given its own.
                refit = fit_rows(make().set_params(verbose=False), train)
                for name, values in _predict(refit, train, test, classes, options).items():
                    parts[name].append(values)
            bar.update()
    truth = rows.take(np.argsort(folds, kind="stable")[: sizes[:used].sum()])
    predictions = {name: np.concatenate(values) for name, values in parts.items()}
    quantiles = predictions.pop("quantiles", None)
    quality = {
        "rows": len(rows.X),
        "rows_held_out": len(truth.X),
        "refits": used,
        "scores": {name: _scores(truth, values, classes) for name, values in predictions.items()},
    }
    if quantiles is not None:
        quality["calibration"] = calibration(truth.y, quantiles, truth.sample_weight)
    unseen = None
    if classes and hasattr(refit, "components_") and refit.n_components_:
        unseen = Unseen(refit.transform(test)[:, :2], rows.y[folds == used - 1])
    elif not classes and "model" in predictions and not truth.y.dtype.names:
        predicted, y = (v.reshape(len(truth.y), -1) for v in (predictions["model"], truth.y))
        unseen = Unseen(predicted[:, :1], y[:, 0])
    return quality, unseen


def assign_folds(rows: Rows, classes: bool, count: int, random: np.random.Generator) -> np.ndarray:
    """Each row's fold. Classes are spread evenly, and a group or copies of a row stay together."""
    labels = rows.y
    if rows.y.dtype.names:
        labels = rows.y["time"]
    elif classes:
        labels = np.unique(rows.y, return_inverse=True)[1]
    keys = rows.groups
    if keys is None:
        keys = [hash(row.tobytes()) for row in np.column_stack([rows.X, labels])]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    # Hashes vary from run to run, so a group goes by its first row. Where most rows are copies,
    # the data is discrete, and new rows will be copies as well.
    is_discrete = rows.groups is None and 2 * len(first) <= len(group)
    leader = np.arange(len(group)) if is_discrete else first[group]
    order = random.permutation(np.unique(leader))
    if classes:
        order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(len(leader), int)
    folds[order] = np.arange(len(order)) % count
    return folds[leader]


def _predict(
    refit: Any, train: Rows, test: Any, classes: bool, options: Namespace
) -> dict[str, np.ndarray]:
    predictions = {"model": refit.predict(test)} if hasattr(refit, "predict") else {}
    constant = np.repeat([_constant(train, classes)], test.shape[0], axis=0)
    if train.y.dtype.names:  # No other predictor takes censored times.
        return {**predictions, "constant": constant}
    kernel, train = make_baseline(options, classes), train._replace(gradients=None)
    if hasattr(refit, "transform"):
        predictions["directions"] = constant
        if refit.n_components_:
            fit_rows(kernel, train._replace(X=refit.transform(train.X)))
            predictions["directions"] = kernel.predict(refit.transform(test))
    predictions["no_reduction"] = fit_rows(kernel, train).predict(test)
    if hasattr(refit, "predict_quantiles") and train.y.ndim == 1:
        predictions["quantiles"] = refit.predict_quantiles(test, LEVELS)
    return {**predictions, "constant": constant}


def _constant(train: Rows, classes: bool) -> Any:
    """The best prediction that uses no input."""
    if classes:
        labels, codes = np.unique(train.y, return_inverse=True)
        return labels[np.bincount(codes, train.sample_weight).argmax()]
    return 0.0 if train.y.dtype.names else np.average(train.y, 0, train.sample_weight)


def _scores(truth: Rows, predicted: np.ndarray, classes: bool) -> dict[str, float]:
    y, weights = truth.y, truth.sample_weight
    if y.dtype.names:
        from .._survival import concordance

        return {"concordance": concordance(*split_censored(y), predicted, weights)}
    if classes:
        weights = np.ones(len(y)) if weights is None else weights
        codes = np.unique(y, return_inverse=True)[1]
        right, totals = np.bincount(codes, weights * (predicted == y)), np.bincount(codes, weights)
        return {
            "accuracy": right.sum() / totals.sum(),
            "balanced_accuracy": (right / totals).mean(),
        }
    error = np.average((predicted - y) ** 2, 0, weights)
    variance = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights)
    unexplained = error / np.where(variance > 0, variance, np.maximum(error, 1e-300))
    return {"r2": float(1 - np.mean(unexplained)), "rmse": float(np.mean(error) ** 0.5)}
