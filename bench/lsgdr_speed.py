"""LSGDR against a NumPy/OpenBLAS version with the same grids, on problem b."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

from common import best_seconds, print_table, reported_seeds
from lsgdr_native import LSGDR, _core, subspace_error
from lsgdr_native.datasets import make_problem

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.agreement import last_pass
from reference.model_format import decode, encode

CENTRES, FOLDS = 100, 5
SEED = reported_seeds(1)[0]


def numpy_field(x, centres, distances, y_exponent, r, sigmas, penalties):
    """One Gram matrix and one eigendecomposition for each width and fold serve all inputs."""
    n, d = x.shape
    folds = [slice(t * n // FOLDS, (t + 1) * n // FOLDS) for t in range(FOLDS)]
    best, values = np.full(d, np.inf), np.empty((n, d))
    for sigma in sigmas:
        psi = distances * (-0.5 / sigma**2)
        if y_exponent is not None:
            psi += y_exponent
        np.exp(psi, out=psi)
        sides = np.column_stack([r - x / sigma**2, np.ones(n)])
        G = np.array([psi[fold].T @ psi[fold] for fold in folds])
        h = np.array([psi[fold].T @ sides[fold] for fold in folds])
        h = h[..., :d] + h[..., d:] * centres / sigma**2
        spectrum, V = np.linalg.eigh(G.sum(0) - G)
        ridged = spectrum[..., None, None] + penalties[:, None] * n * (1 - 1 / FOLDS)
        rotated = (V.transpose(0, 2, 1) @ (h - h.sum(0)))[:, :, None] / ridged
        theta = V @ rotated.reshape(FOLDS, CENTRES, -1)
        losses = (theta * (G @ theta + 2 * np.tile(h, len(penalties)))).sum((0, 1)).reshape(-1, d)
        better = losses.min(0) < best
        best = np.minimum(best, losses.min(0))
        for choice in set(losses.argmin(0)[better]):
            inputs = better & (losses.argmin(0) == choice)
            gram = G.sum(0) + n * penalties[choice] * np.eye(CENTRES)
            values[:, inputs] = psi @ np.linalg.solve(gram, -h.sum(0)[:, inputs])
    return values


def numpy_lsgdr(X, y, sigmas, penalties):
    x, y = (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()
    centres = x[:CENTRES]  # The rows are in random order.
    distances = (x**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * x @ centres.T
    y_exponent = (y[:, None] - y[:CENTRES]) ** 2 * (-0.5 / np.median(pdist(y[:256, None])) ** 2)
    density_sigmas = np.r_[2 * sigmas[:2], sigmas]
    r = numpy_field(x, centres, distances, None, 0, density_sigmas, penalties)
    g = numpy_field(x, centres, distances, y_exponent, r, sigmas, penalties)
    return np.linalg.eigh(g.T @ g)[1].T[::-1][:2] / X.std(0)


def against_numpy() -> Iterator[list[Any]]:
    for rows, repeats in ((500, 20), (20_000, 5)):
        X, y, truth = make_problem("b", n_samples=rows, random_state=SEED)
        model = LSGDR(2, n_jobs=1).fit(X, y)
        plain = partial(numpy_lsgdr, X, y, model.sigma_grid_, model.lambda_grid_)
        ours, theirs = best_seconds(partial(model.fit, X, y), repeats), best_seconds(plain, repeats)
        errors = (subspace_error(found, truth) for found in (model.components_, plain()))
        yield [rows, ours, theirs, ours / theirs, *errors]


def gram_rate(rows: int = 50_000) -> Iterator[list[Any]]:
    """The pass also computes its kernels and h in this time, but only G's work is counted."""
    X, y, _ = make_problem("b", n_samples=rows, random_state=SEED)
    weights = np.ones(rows)
    plan = decode(last_pass(X, y, weights, _core.LslcgOptions())[0])
    sigmas = 4 * 10**0.5 / 2 ** (np.arange(6)[:, None] / 2)
    plan = encode(plan | {"sigmas": sigmas, "y_centres": np.empty((CENTRES, 0))})
    chunk = _core.Chunk(_core.Table(X), y, weights)
    ours = best_seconds(lambda: _core.sum_chunk(plan, chunk, 0, _core.Execution(1))) / len(sigmas)
    psi = np.random.default_rng(0).random((rows, CENTRES))
    theirs = best_seconds(lambda: dsyrk(1, psi.T), 10)
    gigaflops = rows * CENTRES * (CENTRES + 1) / 1e9
    yield [_core.instruction_set(), gigaflops / ours, gigaflops / theirs, theirs / ours]


def two_threads() -> Iterator[list[Any]]:
    X, y, _ = make_problem("b", n_samples=20_000, random_state=SEED)
    one, two = (
        best_seconds(partial(LSGDR(2, n_jobs=threads).fit, X, y), 15, time.perf_counter)
        for threads in (1, 2)
    )
    yield [len(X), one, two, one / two]


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        header = ["n", "Ours, s", "NumPy, s", "Ratio", "Our error", "NumPy's error"]
        print_table("One thread", header, against_numpy())
        print_table("The Gram pass, GFLOP/s", ["Kernels", "Ours", "dsyrk", "Ratio"], gram_rate())
        print_table("Threads", ["n", "One, s", "Two, s", "Speed-up"], two_threads())
