"""LSLDG and LSLCG, one input and one setting at a time."""

import numpy as np


def gaussian(a, b, sigma):
    return np.exp(-((a[:, None] - b[None]) ** 2).sum(-1) / (2 * sigma**2))


def basis(x, centres, sigma, j, y_kernel):
    """psi and its derivative along input j."""
    psi = gaussian(x, centres, sigma) * y_kernel
    return psi, -(x[:, [j]] - centres[:, j]) / sigma**2 * psi


def sums(psi, slope, r, w):
    """G and h."""
    return psi.T @ (w[:, None] * psi) / w.sum(), w @ (slope + r[:, None] * psi) / w.sum()


def solve(psi, slope, r, w, penalty):
    G, h = sums(psi, slope, r, w)
    return -np.linalg.solve(G + penalty * np.eye(len(h)), h)


def fold_losses(psi, slope, r, w, penalty, folds):
    losses = []
    for fold in range(folds.max() + 1):
        out = folds == fold
        theta = solve(psi[~out], slope[~out], r[~out], w[~out], penalty)
        g = psi[out] @ theta
        losses.append(np.average(g**2 + 2 * (slope[out] @ theta + g * r[out]), weights=w[out]))
    return np.array(losses)


def fit_field(x, w, centres, y_kernel, r, sigmas, penalties, folds, caution):
    """The losses (d, sigmas, penalties), theta (centres, d) and the estimate at x."""
    shares = np.bincount(folds, w) / w.sum()
    all_losses, thetas, values = [], [], []
    for j in range(x.shape[1]):
        bases = [basis(x, centres, sigma, j, y_kernel) for sigma in sigmas]
        by_fold = np.array(
            [[fold_losses(*b, r[:, j], w, p, folds) for p in penalties] for b in bases]
        )
        losses = by_fold @ shares
        errors = np.sqrt((by_fold - losses[..., None]) ** 2 @ shares / (len(shares) - 1))
        s, p = np.unravel_index(np.argmin(losses + caution * errors), losses.shape)
        all_losses.append(losses)
        thetas.append(solve(*bases[s], r[:, j], w, penalties[p]))
        values.append(bases[s][0] @ thetas[-1])
    return np.array(all_losses), np.array(thetas).T, np.array(values).T
