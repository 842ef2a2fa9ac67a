"""The distance between two sets of directions."""

from typing import Any

import numpy as np
from scipy.linalg import orth
from sklearn.utils.validation import check_array


def subspace_error(estimate: Any, truth: Any, X: Any = None) -> float:
    """The Frobenius distance between the projectors on two spans.

    It is 0 for equal spans, and the root of the sum of their dimensions for orthogonal ones.

    Parameters
    ----------
    estimate, truth : array of shape (k, d)
        Directions in rows, as in ``components_``. Their numbers may differ.
    X : array of shape (n, d), optional
        If given, the distance is taken after whitening X, so that it does not depend on the
        inputs' units or on how they were mixed.
    """
    first, second = (
        check_array(np.atleast_2d(rows), ensure_min_samples=0, input_name=name).T
        for name, rows in (("estimate", estimate), ("truth", truth))
    )
    if len(first) != len(second) or max(first.shape[1], second.shape[1]) > len(first):
        raise ValueError(
            f"estimate has shape {first.T.shape} and truth {second.T.shape}, but both must have"
            " shape (k, d) with the same d, and k at most d."
        )
    if X is not None:
        X = check_array(X, input_name="X")
        if X.shape[1] != len(first):
            raise ValueError(f"X has {X.shape[1]} columns, but the directions have {len(first)}.")
        centred = X - X.mean(axis=0)
        first, second = centred @ first, centred @ second
    first, second = (orth(span) if span.size else span for span in (first, second))
    # What each basis leaves of the other: this needs no d x d matrix and is accurate near zero.
    overlap = first.T @ second
    residuals = np.hstack([second - first @ overlap, first - second @ overlap.T])
    return float(np.linalg.norm(residuals))
