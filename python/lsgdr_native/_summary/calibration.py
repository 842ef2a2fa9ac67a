"""How often predicted intervals hold the target, and what was observed at each prediction."""

from typing import Any

import numpy as np

from .follow_up import NORMAL_95, survival_curve

COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
# The median, and then the lower and the upper ends of those central intervals.
LEVELS = np.concatenate([[0.5], (1 - COVERAGES) / 2, (1 + COVERAGES) / 2])
_CHANCE_LEVELS = 5
_LEVEL_FIELDS = "rows", "predicted", "observed", "lower", "upper"


def calibration(y: np.ndarray, quantiles: np.ndarray, weights: Any = None) -> dict[str, Any]:
    """The share of y within each interval: in all, and in each quarter of the predictions.

    ``quantiles`` has a column for each of `LEVELS`.
    """
    lower, upper = np.split(quantiles[:, 1:], 2, axis=1)
    inside = (lower <= y[:, None]) & (y[:, None] <= upper)
    weights = np.ones(len(y)) if weights is None else weights
    order = np.argsort(quantiles[:, 0], kind="stable")
    quarters = np.array_split(order, min(4, len(y)))
    return {
        "nominal": COVERAGES.tolist(),
        "observed": np.average(inside, 0, weights).tolist(),
        "by_quarter": [np.average(inside[q], 0, weights[q]).tolist() for q in quarters],
        "mean_width": np.average(upper - lower, 0, weights).tolist(),
    }


def _by_level(levels: list[Any]) -> dict[str, Any]:
    """From the lowest predictions to the highest. The ends are of the observed value, at 95%."""
    return {
        name: np.array(values).tolist()
        for name, values in zip(_LEVEL_FIELDS, zip(*levels, strict=True), strict=True)
    }


def _quarters(keys: np.ndarray) -> list[np.ndarray]:
    """The rows of each. Ties stay together, so there may be fewer."""
    quarter = np.searchsorted(np.quantile(keys, [0.25, 0.5, 0.75]), keys)
    return [np.flatnonzero(quarter == each) for each in np.unique(quarter)]


def chances_by_level(stated: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The share of hits in each fifth of the scale of chances, with Wilson's interval."""
    level, levels = np.minimum(stated * _CHANCE_LEVELS, _CHANCE_LEVELS - 1).astype(int), []
    for own in (level == each for each in np.unique(level)):
        mean, share = (np.average(values[own], 0, weights[own]) for values in (stated, hits))
        pull = NORMAL_95**2 * (weights[own] ** 2).sum() / weights[own].sum() ** 2
        reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
        ends = (share + pull / 2 + np.array([-reach, reach])) / (1 + pull)
        levels.append((own.sum(), mean, share, *ends.clip(0, 1)))
    return _by_level(levels)


def ratios_by_level(
    keys: np.ndarray, predicted: np.ndarray, tops: np.ndarray, bottoms: np.ndarray, groups: Any
) -> dict[str, Any]:
    """The sum of ``tops`` over that of ``bottoms`` by quarter of ``keys``. Errors go by group."""
    units = np.arange(len(keys)) if groups is None else np.unique(groups, return_inverse=True)[1]
    levels = []
    for own in _quarters(keys):
        total = bottoms[own].sum()
        ratio = tops[own].sum() / total
        reach = (
            NORMAL_95
            * np.linalg.norm(np.bincount(units[own], tops[own] - ratio * bottoms[own]))
            / total
        )
        levels.append(
            (len(own), predicted[own] @ bottoms[own] / total, ratio, ratio - reach, ratio + reach)
        )
    return _by_level(levels)


def survival_by_level(
    predicted: np.ndarray, horizon: float, time: np.ndarray, event: np.ndarray, weights: np.ndarray
) -> dict[str, Any]:
    """The share that outlasts ``horizon`` in each quarter of the predicted chances."""
    levels = []
    for own in _quarters(predicted):
        observed = survival_curve(time[own], event[own], weights[own]).at(horizon)
        levels.append((len(own), np.average(predicted[own], 0, weights[own]), *observed))
    return _by_level(levels)
