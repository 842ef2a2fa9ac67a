"""How well the directions predict rows that played no part in finding them."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._judges import Fold, judge_of
from ._methods import METHODS
from ._rows import Rows, Training, fit_rows
from ._table import progress_bar

_MOST_ROWS = 20_000
_ENOUGH_HELD_OUT = 1000  # Further folds would cost a fit each and change little.


class Unseen(NamedTuple):
    """Held-out rows to draw: their predictions or, for classes, one refit's projections."""

    points: np.ndarray
    y: np.ndarray


def held_out_quality(
    make: Callable[[], Any], estimator: Any, training: Training, options: Namespace
) -> tuple[dict[str, Any], Unseen | None]:
    """Cross-validate the whole fit, choice of k included, beside plainer models."""
    rows, random = training.held, np.random.default_rng(options.seed)
    classes = bool(training.survey.classes)
    if METHODS[options.method].takes_unlabelled:
        rows = rows.take(
            rows.y != -1 if classes else ~np.isnan(rows.y.reshape(len(rows.y), -1)).any(axis=1)
        )
    if len(rows.X) > _MOST_ROWS:
        rows = rows.take(random.choice(len(rows.X), _MOST_ROWS, replace=False))
    folds = assign_folds(rows, classes, options.folds, random)
    sizes = np.bincount(folds)
    used = min(int(np.searchsorted(sizes.cumsum(), _ENOUGH_HELD_OUT)) + 1, len(sizes))

    judge, parts, more = judge_of(estimator, rows, options), [], []
    with progress_bar("Held-out quality", options.progress, "folds", used) as bar:
        for number in range(used):
            train, test = (
                training.encoded(rows.take(own)) for own in (folds != number, folds == number)
            )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The fit to all rows has given its own.
                fold = Fold(fit_rows(make().set_params(verbose=False), train), train, test)
                parts.append(judge.predictions(fold))
                more.append(judge.evidence(fold))
            bar.update()
    truth = rows.take(np.argsort(folds, kind="stable")[: sizes[:used].sum()])
    predictions, evidence = _joined(parts), _joined(more)
    quality = {
        "rows": len(rows.X),
        "rows_held_out": len(truth.X),
        "refits": used,
        "scores": {name: judge.scores(truth, each, evidence) for name, each in predictions.items()},
        **judge.calibration(truth, predictions, evidence),
    }
    if options.event or options.treatment:
        return quality, None
    unseen = None
    if classes and hasattr(fold.refit, "components_") and fold.refit.n_components_:
        unseen = Unseen(fold.refit.transform(test.X)[:, :2], test.y)
    elif not classes and "model" in predictions and "reliability" not in quality:
        predicted, y = (v.reshape(len(truth.y), -1) for v in (predictions["model"], truth.y))
        unseen = Unseen(predicted[:, :1], y[:, 0])
    return quality, unseen


def _joined(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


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
