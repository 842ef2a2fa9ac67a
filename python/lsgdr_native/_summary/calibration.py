"""How often predicted intervals hold the target."""

from typing import Any

import numpy as np

COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
# The median, and then the lower and the upper ends of those central intervals.
LEVELS = np.concatenate([[0.5], (1 - COVERAGES) / 2, (1 + COVERAGES) / 2])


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
