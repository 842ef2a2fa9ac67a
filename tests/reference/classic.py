"""The classic methods' matrices, written straight from their definitions."""

import numpy as np
from scipy.spatial.distance import cdist


def whiten(X):
    """Whitened rows, and the map to them."""
    values, vectors = np.linalg.eigh(np.cov(X.T, bias=True))
    root = vectors / np.sqrt(values) @ vectors.T
    return (X - X.mean(axis=0)) @ root, root


def leading(matrix, root):
    """Absolute eigenvalues, decreasing, and the directions as rows in the units of X."""
    values, vectors = np.linalg.eigh(matrix)
    order = np.argsort(-np.abs(values))
    return np.abs(values[order]), (root @ vectors[:, order]).T


def _slices(Z, labels):
    return [(np.mean(labels == label), Z[labels == label]) for label in np.unique(labels)]


def sir(Z, labels):
    return sum(p * np.outer(z.mean(axis=0), z.mean(axis=0)) for p, z in _slices(Z, labels))


def save(Z, labels):
    gaps = [(p, np.eye(Z.shape[1]) - np.cov(z.T, bias=True)) for p, z in _slices(Z, labels)]
    return sum(p * gap @ gap for p, gap in gaps)


def dr(Z, labels):
    """By pairs of slices, as Li and Wang define it, and not by their shorter expansion."""
    total = 0
    for p, first in _slices(Z, labels):
        for q, second in _slices(Z, labels):
            steps = (first[:, None] - second).reshape(-1, Z.shape[1])
            gap = 2 * np.eye(Z.shape[1]) - steps.T @ steps / len(steps)
            total += p * q * gap @ gap
    return total


def phd(Z, y, residuals):
    e = (y - y.mean()) / y.std()
    if residuals:
        e = e - Z @ np.linalg.lstsq(Z, e)[0]
    return (Z.T * e) @ Z / len(Z)


def gkdr(Z, y, sigma, sigma_y, epsilon):
    """At full rank, with centred kernel matrices."""
    n = len(Z)
    centring = np.eye(n) - 1 / n
    on_x = np.exp(-cdist(Z, Z, "sqeuclidean") / (2 * sigma**2))
    on_y = np.exp(-(np.subtract.outer(y, y) ** 2) / (2 * (sigma_y * y.std()) ** 2))
    inverse = np.linalg.inv(centring @ on_x @ centring + n * epsilon * np.eye(n))
    middle = inverse @ centring @ on_y @ centring @ inverse
    gradients = (Z - Z[:, None]) * on_x[:, :, None] / sigma**2
    return np.mean([g.T @ middle @ g for g in gradients], axis=0)


def _neighbourhoods(Z, directions):
    """The kernel weights around each row."""
    n, k = len(Z), directions.shape[1]
    squares = cdist(Z @ directions, Z @ directions, "sqeuclidean")
    reach = np.maximum(2 * (1.2 * n ** (-1 / (k + 4))) ** 2, np.sort(squares)[:, k])
    return np.exp(-squares / reach[:, None])


def _local_slopes(points, y, weights, prior):
    design = np.column_stack([np.ones(len(y)), points])
    penalty = prior * np.diag([0] + [1] * points.shape[1])
    return np.linalg.solve((design.T * weights) @ design + penalty, (design.T * weights) @ y)[1:]


def opg_step(Z, y, directions):
    slopes = np.array([_local_slopes(Z, y, w, 0.3) for w in _neighbourhoods(Z, directions)])
    return slopes.T @ slopes / len(Z)


def mave_step(Z, y, directions):
    """The directions that best fit all pairs of rows, given the local slopes."""
    design, target = [], []
    for weights in _neighbourhoods(Z, directions):
        slopes = _local_slopes(Z @ directions, y, weights, 0.1)
        shares = weights / weights.sum()
        design.append(np.sqrt(shares)[:, None] * np.kron(Z - shares @ Z, slopes))
        target.append(np.sqrt(shares) * (y - shares @ y))
    return np.linalg.lstsq(np.vstack(design), np.hstack(target))[0].reshape(directions.shape)


def information(U, centres, y, sigma, sigma_y, penalty):
    """LSDR's objective for the projections U, with a centre for every row."""
    on_u = np.exp(-cdist(U, centres, "sqeuclidean") / (2 * sigma**2))
    on_y = np.exp(-(np.subtract.outer(y, y) ** 2) / (2 * (sigma_y * y.std()) ** 2))
    h = (on_u * on_y).mean(axis=0)
    square = (on_u.T @ on_u) * (on_y.T @ on_y) / len(y) ** 2
    return (h @ np.linalg.solve(square + penalty * np.eye(len(y)), h) - 1) / 2
