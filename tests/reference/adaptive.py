"""What AdaptiveSDR should approach where the true model is known, in plain NumPy."""

import numpy as np


def _unit_errors(slopes, covariance):
    """A direction of unit length, and its standard errors by the delta method."""
    length = np.linalg.norm(slopes)
    direction = slopes / length
    outside = (np.eye(len(slopes)) - np.outer(direction, direction)) / length
    return direction, np.sqrt(np.diag(outside @ covariance @ outside))


def least_squares(X, y):
    """For the standardised inputs: the direction, its standard errors and the t statistics."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = np.linalg.solve(Z.T @ Z, Z.T @ y)
    covariance = np.var(y - Z @ slopes) * np.linalg.inv(Z.T @ Z)
    return *_unit_errors(slopes, covariance), slopes / np.sqrt(np.diag(covariance))


def logistic(X, y):
    """Likewise the direction and its standard errors, by Newton's method."""
    Z = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    slopes = np.zeros(Z.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-Z @ slopes))
        covariance = np.linalg.inv(Z.T * (chances * (1 - chances)) @ Z)
        slopes += covariance @ Z.T @ (y - chances)
    return _unit_errors(slopes[1:], covariance[1:, 1:])
