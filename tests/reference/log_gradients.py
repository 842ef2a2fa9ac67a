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


def leave_one_out(psi, slope, r, w, penalty):
    losses = []
    for row in range(len(w)):
        rest = np.arange(len(w)) != row
        theta = solve(psi[rest], slope[rest], r[rest], w[rest], penalty)
        g = psi[row] @ theta
        losses.append(g**2 + 2 * (slope[row] @ theta + g * r[row]))
    return np.average(losses, weights=w)


def fit_field(x, w, centres, y_kernel, r, sigmas, penalties):
    """The losses (d, sigmas, penalties), theta (centres, d) and the estimate at x."""
    losses, thetas, values = [], [], []
    for j in range(x.shape[1]):
        bases = [basis(x, centres, sigma, j, y_kernel) for sigma in sigmas]
        losses.append([[leave_one_out(*b, r[:, j], w, p) for p in penalties] for b in bases])
        s, p = divmod(np.argmin(losses[-1]), len(penalties))
        thetas.append(solve(*bases[s], r[:, j], w, penalties[p]))
        values.append(bases[s][0] @ thetas[-1])
    return np.array(losses), np.array(thetas).T, np.array(values).T
