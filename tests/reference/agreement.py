"""How far the core is from the reference. Run as a module, it prints the gaps as JSON."""

import json

import numpy as np

from lsgdr_native import LSGDR, LSLCG, _core

from . import log_gradients as plain
from .model_format import decode

SIGMAS = [3.0, 3.0 / 2**0.5, 1.2]  # The core gets the second kernel by squaring the first.
PENALTIES = [1.0, 0.03, 1e-3]


def gap(ours, expected):
    return float(np.abs(ours - expected).max() / np.abs(expected).max())


def weighted_rows(rows):
    """Standardised x and y, and weights."""
    rng = np.random.default_rng(0)
    x, w = rng.standard_normal((rows, 3)), rng.uniform(0.5, 2, rows)
    table = np.column_stack([x, np.sin(2 * x[:, 0]) + x[:, 1] * rng.standard_normal(rows)])
    table -= np.average(table, axis=0, weights=w)
    table /= np.average(table**2, axis=0, weights=w) ** 0.5
    return table[:, :3], table[:, 3:], w


def fit_gaps():
    """With a fold for each row, the result does not depend on how the folds are dealt."""
    x, y, w = weighted_rows(45)
    settings = {"n_centers": 27, "n_folds": 45, "sigma_grid": SIGMAS, "lambda_grid": PENALTIES}
    fitted = LSLCG(**settings).fit(x, y, w)
    stored = decode(fitted._model.to_bytes())
    centres = stored["density.centres"]
    y_kernel = plain.gaussian(y, stored["conditional.y_centres"], fitted.sigma_y_)
    _, density_theta, r = plain.fit_field(x, w, centres, 1, 0 * x, SIGMAS, PENALTIES)
    losses, theta, g = plain.fit_field(x, w, centres, y_kernel, r, SIGMAS, PENALTIES)
    values, vectors = np.linalg.eigh(g.T @ (w[:, None] * g) / w.sum())
    reducer = LSGDR(3, **settings).fit(x, y, w)
    return {
        "theta": max(
            gap(stored["density.theta"], density_theta), gap(stored["conditional.theta"], theta)
        ),
        "losses": gap(fitted.cv_losses_, losses),
        "gradient": gap(fitted.gradient(x, y), g),
        "eigenvalues": gap(reducer.eigenvalues_, values[::-1]),
        "directions": gap(np.abs(reducer.components_), np.abs(vectors.T[::-1])),
    }


def last_pass(x, y, w, options):
    """The plan and the sums of LSLCG's last pass, caught on their way to and from a cluster."""
    chunk = _core.Chunk(_core.Table(x), y, w)
    passes = []

    def run(plan):
        passes.append((plan, _core.sum_chunk(plan, chunk, 0, _core.Execution(1))))
        return passes[-1][1]

    data = _core.Data.from_cluster(_core.Schema(x.shape[1], 1, 0), run)
    _core.fit(data, options, _core.Execution(1))
    return passes[-1]


def sum_gaps():
    x, y, w = weighted_rows(700)
    options = _core.LslcgOptions()
    options.sigmas, options.tuning_rows = SIGMAS[:1], 200
    plan, sums = map(decode, last_pass(x, y, w, options))
    centres, sigma, weight = plan["centres"], SIGMAS[0], sums["weight"].item()
    r = plain.gaussian(x, centres, sigma) @ plan["density.theta"]
    y_kernel = plain.gaussian(y, plan["y_centres"], plan["sigma_y"].item())
    G, h = zip(
        *(plain.sums(*plain.basis(x, centres, sigma, j, y_kernel), r[:, j], w) for j in range(3)),
        strict=True,
    )
    our_h = sums["moments"][:, :3] + sums["moments"][:, 3:] * centres / sigma**2
    return {
        "G": gap(np.tril(sums["grams"]) / weight, np.tril(G[0])),
        "h": gap(our_h.T / weight, np.array(h)),
    }


if __name__ == "__main__":
    print(json.dumps({"kernels": _core.instruction_set(), "gaps": sum_gaps() | fit_gaps()}))
