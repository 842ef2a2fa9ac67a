"""Problems with curved indices and with counts, whose answers are known."""

import numpy as np


def curved(seed, k, rows=800, inputs=12):
    """X, y, and 2,000 fresh rows with their k true indices."""
    rng = np.random.default_rng([seed, 500])
    X = rng.standard_normal((rows + 2000, inputs))
    first = X[:, 0] + 0.7 * X[:, 1] ** 2 + np.tanh(3 * X[:, 2])
    second = np.abs(X[:, 3]) + np.sin(1.5 * X[:, 4]) + X[:, 1] / 2
    X[:, 0] = np.exp(X[:, 0])
    Z = np.column_stack([first, second][:k])
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    mean = 2 * np.tanh(Z[:, 0]) + (Z.prod(axis=1) if k == 2 else 0)
    return X[:rows], mean[:rows] + 0.3 * rng.standard_normal(rows), X[rows:], Z[rows:]


def index_error(estimate, truth):
    """The distance between the projectors on the spans of two sets of indices."""
    a, b = (np.linalg.qr(Z - Z.mean(axis=0))[0] for Z in (estimate, truth))
    return np.sqrt(max(a.shape[1] + b.shape[1] - 2 * ((a.T @ b) ** 2).sum(), 0))


def claims(seed, rows=3000, inputs=8, signal=1.5):
    """X, counts, exposures that follow another direction, true rates and the rate's direction."""
    rng = np.random.default_rng([seed, 600])
    X = rng.standard_normal((rows, inputs))
    B = np.linalg.qr(rng.standard_normal((inputs, 2)))[0]
    exposure = np.exp(0.8 * X @ B[:, 1] + 0.3 * rng.standard_normal(rows))
    rate = 0.3 * np.exp(signal * np.tanh(X @ B[:, 0]))
    return X, rng.poisson(exposure * rate * rng.gamma(3, 1 / 3, rows)), exposure, rate, B[:, :1].T
