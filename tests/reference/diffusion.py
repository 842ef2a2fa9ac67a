"""The gradient-based diffusion map, with dense matrices."""

import numpy as np
from scipy.spatial.distance import cdist


def squared_changes(A, slopes_a, B, slopes_b, difference):
    steps = B[None] - A[:, None]
    here, there = np.einsum("ia,ija->ij", slopes_a, steps), np.einsum("ja,ija->ij", slopes_b, steps)
    if difference == "opposed":  # The source's sign, as summarised.
        return (here - there) ** 2 / 4
    return (here + there) ** 2 / 4 if difference == "symmetric" else (here**2 + there**2) / 2


class Reference:
    def __init__(self, X, gradient, k, difference="symmetric", adaptive=False, neighbours=None):
        self.X, self.gradient, self.difference, self.adaptive = X, gradient, difference, adaptive
        distances = cdist(X, X, "sqeuclidean")
        order = np.argsort(distances, axis=1)
        changes = squared_changes(X, gradient(X), X, gradient(X), difference)
        self.distance_width = 4 * np.median(np.sort(distances, axis=1)[:, 10])
        self.change_width = np.take_along_axis(changes, order[:, 1:11], axis=1).mean() or np.inf
        exponents = self._exponents(X)
        self.widenings = self._widenings(exponents)
        affinities = np.exp(-exponents / np.maximum.outer(self.widenings, self.widenings))
        if neighbours is not None:
            near = np.argsort(order, axis=1) <= neighbours
            affinities *= near | near.T
        self.density = affinities.sum(axis=1)
        affinities /= np.outer(self.density, self.density)
        degrees = affinities.sum(axis=1)
        values, vectors = np.linalg.eigh(affinities / np.sqrt(np.outer(degrees, degrees)))
        self.eigenvalues = values[::-1][1 : k + 1]
        psi = vectors[:, ::-1][:, 1 : k + 1] * np.sqrt(degrees.sum() / degrees)[:, None]
        self.psi = psi * np.sign(psi[np.abs(psi).argmax(axis=0), np.arange(k)])
        self.embedding_ = self.psi * self.eigenvalues

    def _exponents(self, X):
        slopes = self.gradient(X), self.gradient(self.X)
        changes = squared_changes(X, slopes[0], self.X, slopes[1], self.difference)
        return cdist(X, self.X, "sqeuclidean") / self.distance_width + changes / self.change_width

    def _widenings(self, exponents):
        return np.maximum(1, self.adaptive * np.sort(exponents, axis=1)[:, 5] / 4)

    def transform(self, X):
        exponents = self._exponents(X)
        widenings = np.maximum.outer(self._widenings(exponents), self.widenings)
        chances = np.exp(-exponents / widenings) / self.density
        return chances @ self.psi / chances.sum(axis=1, keepdims=True)
