"""Gradient learning with fixed penalties in NumPy and SciPy, to time the core against.

It has the core's objective, pairs, kernel features, preconditioner and stopping rule, and gives the
outer product's eigenvectors and the RKHS ranking as a fit does.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from scipy.special import expit

BANDWIDTH, TOLERANCE = 0.25, 1e-5
GROUP_ROWS, NEIGHBOURS, RANDOM_PARTNERS = 4096, 15, 4


def squared_distances(a, b):
    distances = a @ (-2 * b.T)
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return distances


def kernel(a, b):
    values = squared_distances(a, b)
    values *= -0.5
    return np.exp(values, out=values)


class AllPairs:
    def __init__(self, z):
        self.z, self.partners = z, np.arange(len(z))[None]
        self.distances = squared_distances(z, z).clip(0)

    def predict(self, local):
        values, slopes = local[:, 0], local[:, 1:]
        return slopes @ self.z.T + (values - np.einsum("ij,ij->i", slopes, self.z))[:, None]

    def gather(self, pairs):
        totals = pairs.sum(axis=1)
        return np.column_stack([totals, pairs @ self.z - totals[:, None] * self.z])

    def axis_spreads(self, w):
        return (w.sum(0) + w.sum(1)) @ self.z**2 - 2 * np.einsum("ij,ij->j", self.z, w @ self.z)


class NearPairs:
    def __init__(self, z):
        groups = []
        for rows in np.array_split(np.arange(len(z)), -(-len(z) // GROUP_ROWS)):
            near = cKDTree(z[rows], leafsize=64).query(z[rows], NEIGHBOURS + 1)[1]
            far = [np.roll(rows, -shift) for shift in range(1, RANDOM_PARTNERS + 1)]
            groups.append(np.column_stack([rows[near], *far]))
        self.z, self.partners = z, np.vstack(groups)
        self.steps = z[self.partners] - z[:, None]
        self.distances = np.einsum("jea,jea->je", self.steps, self.steps)
        self.starts = np.arange(0, self.partners.size + 1, self.partners.shape[1])

    def predict(self, local):
        return (self.steps @ local[:, 1:, None])[:, :, 0] + local[:, :1]

    def gather(self, pairs):
        totals = pairs.sum(axis=1)
        matrix = sparse.csr_array((pairs.ravel(), self.partners.ravel(), self.starts))
        return np.column_stack([totals, matrix @ self.z - totals[:, None] * self.z])

    def axis_spreads(self, w):
        return np.einsum("je,jea,jea->a", w, self.steps, self.steps)


def preconditioner(features, pairs, curvature, shares, penalties):
    rows = min(max(8192, len(features) // 10), len(features))
    work = len(features) * (len(shares) + 4) * (features.shape[1] + curvature.shape[1])
    lead, head = min(max(72, int(np.cbrt(work / 4))), features.shape[1]), features[:rows]
    parts = []
    for weights in (curvature[:rows], curvature[:rows] * pairs.distances[:rows]):
        weighted = head * np.sqrt(weights.sum(axis=1) * len(features) / rows)[:, None]
        diagonal = np.einsum("ij,ij->j", weighted, weighted)
        diagonal[:lead], axes = np.linalg.eigh(weighted[:, :lead].T @ weighted[:, :lead])
        parts.append((diagonal.clip(0), axes))
    diagonal = np.column_stack([parts[0][0], np.outer(parts[1][0], shares)]) + penalties

    def solve(residual):
        solution = residual / diagonal
        for columns, (_, axes) in zip((slice(1), slice(1, None)), parts, strict=True):
            turned = axes.T @ residual[:lead, columns] / diagonal[:lead, columns]
            solution[:lead, columns] = axes @ turned
        return solution

    return solve


def minimise(features, pairs, y, logistic, lambda_f, lambda_gradient):
    weights = np.exp(pairs.distances / (-2 * BANDWIDTH**2))
    weights /= weights.sum()
    spreads = pairs.axis_spreads(weights)
    penalties = np.r_[lambda_f, np.full(len(spreads), lambda_gradient * spreads.sum())]
    offset = np.log((y > 0).sum() / (y < 0).sum()) if logistic else y.mean()
    targets = y[pairs.partners]

    def at(unknown):
        t = pairs.predict(features @ unknown) + offset
        if logistic:
            margins = targets * t
            wrong = expit(-margins)
            loss = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
            slope = -0.5 * targets * wrong
            curvature = 0.5 * weights * wrong * (1 - wrong)
        else:
            loss, slope, curvature = (t - targets) ** 2, t - targets, weights
        value = np.vdot(weights, loss) + np.vdot(unknown * penalties, unknown)
        return value, features.T @ pairs.gather(weights * slope) + unknown * penalties, curvature

    unknown = np.zeros((features.shape[1], len(penalties)))
    value, gradient, curvature = at(unknown)
    preconditioned_value = np.inf
    while True:
        if value < 0.85 * preconditioned_value:
            solve = preconditioner(features, pairs, curvature, spreads / spreads.sum(), penalties)
            preconditioned_value = value
        step, residual, direction = np.zeros_like(unknown), -gradient, solve(-gradient)
        size, goal = np.vdot(residual, direction), TOLERANCE**2 * value
        if size <= goal:
            return unknown
        if logistic:
            goal = max(min(0.03, np.sqrt(size / value)) * size, goal / 4)
        while size > goal:
            changes = curvature * pairs.predict(features @ direction)
            image = features.T @ pairs.gather(changes) + direction * penalties
            length = size / np.vdot(direction, image)
            step, residual = step + length * direction, residual - length * image
            solved = solve(residual)
            earlier, size = size, np.vdot(residual, solved)
            direction = solved + size / earlier * direction
        if not logistic:
            return unknown + step
        while (trial := at(unknown + step))[0] > value + 2e-4 * np.vdot(gradient, step) + 1e-14:
            step /= 2
        unknown, (value, gradient, curvature) = unknown + step, trial


def thin_svd(matrix):
    """LAPACK is fastest on a tall matrix."""
    if matrix.shape[0] >= matrix.shape[1]:
        return linalg.svd(matrix, full_matrices=False, check_finite=False)
    right, roots, left = thin_svd(matrix.T)
    return left.T, roots, right.T


def principal_axes(X, by_gram):
    """The rows along their principal axes, and the axes as rows."""
    if by_gram and X.shape[1] < len(X):
        vectors = np.linalg.eigh(X.T @ X)[1]
        return X @ vectors, vectors.T
    if by_gram:
        values, vectors = np.linalg.eigh(X @ X.T)
        kept = values > 1e-13 * values[-1]
        roots = np.sqrt(values[kept])
        return vectors[:, kept] * roots, (vectors[:, kept] / roots).T @ X
    left, roots, basis = thin_svd(X)
    kept = roots > 1e-10 * roots[0]
    return left[:, kept] * roots[kept], basis[kept]


def fit(X, y, logistic, lambda_f, lambda_gradient, components, by_gram=False):
    """The leading directions and the features' RKHS norms. For classes, y is -1 or 1.

    The eigenvectors of X and of the outer product come from thin SVDs, or from small Gram matrices.
    """
    rng = np.random.default_rng(0)
    order = rng.permutation(len(X))
    points, basis = principal_axes(X - X.mean(axis=0), by_gram)
    points, y = points[order], y[order]
    z = points / np.median(pdist(points[:256]))
    centres = z[: np.clip(10**7 // len(z), 200, 500)]
    values, vectors = np.linalg.eigh(kernel(centres, centres))
    kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1]
    features = kernel(z, centres) @ (vectors[:, kept] / np.sqrt(values[kept]))
    pairs = AllPairs(z) if len(z) <= 600 else NearPairs(z)
    slopes = minimise(features, pairs, y, logistic, lambda_f, lambda_gradient)[:, 1:]
    gradients = features @ slopes
    if by_gram:
        directions = np.linalg.eigh(gradients.T @ gradients)[1][:, ::-1][:, :components].T @ basis
    else:
        directions = thin_svd(gradients @ basis)[2][:components]
    return directions, np.sqrt(np.einsum("ij,ij->j", slopes.T @ slopes @ basis, basis))
