"""The objective of gradient learning, stated plainly and minimised by dense linear algebra."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit


class Reference:
    """The unknowns are the representer coefficients of f and of each component of g.

    It works in all columns of X, so it is for small data. For classes, y is -1 or 1.
    """

    def __init__(
        self, X, y, lambdas, kernel_width, *, logistic=False, weights=None, bandwidth=0.25
    ):
        n, d = X.shape
        weights = np.ones(n) if weights is None else weights / weights.mean()
        self.mean, self.rho = weights @ X / n, np.median(pdist(X))
        self.z, self.width = (X - self.mean) / self.rho, kernel_width
        distances = cdist(self.z, self.z, "sqeuclidean")
        w = np.outer(weights, weights) * np.exp(-distances / (2 * bandwidth**2))
        np.fill_diagonal(w, weights)
        w /= w.sum()
        penalties = np.tile(np.r_[lambdas[0], np.full(d, lambdas[1] * np.sum(w * distances))], n)
        self.offset = weights @ y / n
        if logistic:
            self.offset = np.log(weights[y > 0].sum() / weights[y < 0].sum())

        self.gram = self._kernel(X)
        steps = np.concatenate([np.ones((n, n, 1)), self.z[None] - self.z[:, None]], axis=2)
        self.coefficients = np.zeros((n, d + 1))
        # The coefficients c solve penalties * c + (each row's sum of slopes * steps) = 0.
        for _ in range(25 if logistic else 1):
            t = self.offset + np.einsum("ja,jia->ji", self.gram @ self.coefficients, steps)
            wrong = expit(-y * t)
            slope = -0.5 * w * y * wrong if logistic else w * (t - y)
            curvature = 0.5 * w * wrong * (1 - wrong) if logistic else w
            blocks = np.einsum("ji,jia,jib->jab", curvature, steps, steps)
            system = np.einsum("jab,jk->jakb", blocks, self.gram).reshape(len(penalties), -1)
            side = np.einsum("ji,jia->ja", slope, steps).ravel()
            side += penalties * self.coefficients.ravel()
            self.coefficients -= np.linalg.solve(system + np.diag(penalties), side).reshape(n, -1)

    def _kernel(self, X):
        distances = cdist((X - self.mean) / self.rho, self.z, "sqeuclidean")
        return np.exp(-distances / (2 * self.width**2))

    def function(self, X):
        return self.offset + self._kernel(X) @ self.coefficients[:, 0]

    def gradient(self, X):
        return self._kernel(X) @ self.coefficients[:, 1:] / self.rho

    def rkhs_norms(self):
        slopes = self.coefficients[:, 1:]
        return np.sqrt(np.einsum("ja,jk,ka->a", slopes, self.gram, slopes))

    def ridge_function(self, X, y, penalty):
        """Kernel ridge regression on the rows alone, of equal weights."""
        ridge = len(y) * penalty * np.eye(len(y))
        return self.offset + self._kernel(X) @ np.linalg.solve(self.gram + ridge, y - self.offset)


def inverse_regression(X, y, slices=100):
    """The covariance of E[x | y], from slices of equal counts."""
    means = [X[rows].mean(axis=0) for rows in np.array_split(np.argsort(y), slices)]
    return np.cov(means, rowvar=False, bias=True)


def implied_outer_product(X, y):
    """Proposition 1 of Wu et al. (2007), without its factor for the noise."""
    precision = np.linalg.inv(np.cov(X, rowvar=False, bias=True))
    return y.var() * precision @ inverse_regression(X, y) @ precision
