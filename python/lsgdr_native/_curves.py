"""Curved directions as a table."""

from typing import Any

import numpy as np
from sklearn.utils._param_validation import StrOptions

from ._columns import Array

DIRECTION_CONSTRAINTS: dict[str, list[Any]] = {"directions": [StrOptions({"linear", "curved"})]}
_FIELDS = [("input", object), ("x", float), ("index", int), ("value", float), ("error", float)]


def is_bent(estimator: Any) -> bool:
    """Whether ``transform`` adds anything to the linear part of the directions."""
    return estimator._model.has("bends") and len(estimator._array("bends")) > 0


def curve_table(estimator: Any) -> Array:
    """What `AdaptiveReducer.curves_` describes."""
    if estimator._model.has("input_warps") and len(estimator._array("input_warps")):
        raise AttributeError("A model with warp_inputs=True has its curves in input_warps_.")
    k, array = estimator.n_components_, estimator._array
    bends = array("bends") if is_bent(estimator) else np.empty((0, 2 + k))
    errors = array("bend_errors") if len(bends) else bends[:, 2:]
    if errors.shape != bends[:, 2:].shape:
        raise ValueError("The model is damaged: its curves' errors do not fit its curves.")
    deviations = array("deviations").ravel()
    rows: list[tuple[str, float, int, float, float]] = []
    for j in np.flatnonzero(array("support")):
        mean, own = estimator.mean_[j], bends[:, 0] == j
        x = bends[own, 1] if own.any() else _ends(mean, deviations[j])
        values = np.outer(x - mean, estimator.components_[:k, j])
        spreads = np.outer(np.abs(x - mean), estimator.standard_errors_[:k, j])
        if own.any():
            values, spreads = values + bends[own, 2:], errors[own]
        name = estimator.encoded_names_[j]
        for a in range(k):
            rows += [(name, x[t], a + 1, values[t, a], spreads[t, a]) for t in range(len(x))]
    return np.array(rows, _FIELDS)


def _ends(mean: float, deviation: float) -> Array:
    """Where a straight curve is given: at 0 and 1 for an indicator, whose moments give it away."""
    if 0 < mean < 1 and np.isclose(deviation**2, mean * (1 - mean), rtol=0.2):
        return np.array([0.0, 1.0])
    return mean + deviation * np.array([-2.0, 0.0, 2.0])
