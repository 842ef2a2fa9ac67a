"""Problems in which hundreds of correlated inputs all carry a little signal.

Each gives X, y, fresh rows and their true indices. Loadings are not identified when inputs are
nearly collinear, so an estimate is scored by its indices of the fresh rows.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

FRESH = 2000
Pair = tuple[np.ndarray, np.ndarray]


def spectra(rng: np.random.Generator, rows: int, columns: int) -> Pair:
    """Six substances of three peaks each on a curved baseline. The faintest two matter."""
    place = np.linspace(0, 1, columns)
    centres, widths = rng.random((6, 3, 1)), rng.uniform(0.02, 0.08, (6, 3, 1))
    pure = np.exp(-(((place - centres) / widths) ** 2) / 2).sum(axis=1)
    pure *= np.repeat([0.1, 0.3], [2, 4])[:, None]
    shapes = np.vstack([pure, [(place - 0.5) ** power for power in range(3)]])
    amounts = rng.standard_normal((rows, len(shapes)))
    return amounts @ shapes + 0.005 * rng.standard_normal((rows, columns)), amounts[:, :2]


def factors(rng: np.random.Generator, rows: int, columns: int) -> Pair:
    """Ten hidden factors make half of each input's variance."""
    hidden = rng.standard_normal((rows, 10))
    shared = hidden @ rng.normal(0, 0.1**0.5, (10, columns))
    return shared + rng.standard_normal((rows, columns)), hidden[:, :2]


def embedding(rng: np.random.Generator, rows: int, columns: int, decay: float = 1) -> Pair:
    """The j-th principal component has variance j^-decay, and the loadings are random."""
    X = rng.standard_normal((rows, columns)) * np.arange(1, columns + 1) ** (-decay / 2)
    X = X @ np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    return X, np.linalg.qr(X @ rng.standard_normal((columns, 2)))[0] * np.sqrt(rows)


def one_input(rng: np.random.Generator, rows: int, columns: int) -> Pair:
    """The second direction is a single input that the others say nothing about."""
    X, indices = factors(rng, rows, columns)
    X[:, columns // 2] = indices[:, 1] = rng.standard_normal(rows)
    return X, indices


def unequal_units(rng: np.random.Generator, rows: int, columns: int) -> Pair:
    X, indices = factors(rng, rows, columns)
    return X * 10 ** rng.uniform(-2, 2, columns), indices


PROBLEMS: dict[str, tuple[Callable[[np.random.Generator, int, int], Pair], int, int]] = {
    "spectra": (spectra, 200, 400),
    "factors": (factors, 300, 2000),
    "embedding": (embedding, 3000, 384),
    "embedding_classes": (embedding, 3000, 768),
    "flat": (partial(embedding, decay=0), 20_000, 1000),
    "one_input": (one_input, 300, 1500),
    "unequal_units": (unequal_units, 300, 2000),
}


def draw(name: str, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    inputs, rows, columns = PROBLEMS[name]
    rng = np.random.default_rng([seed, list(PROBLEMS).index(name)])
    X, indices = inputs(rng, rows + FRESH, columns)
    y = respond(rng, indices[:rows])
    if name.endswith("classes"):
        y = np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y)
    return X[:rows], y, X[rows:], indices[rows:]


def respond(rng: np.random.Generator, indices: np.ndarray) -> np.ndarray:
    return 2 * np.tanh(indices[:, 0]) + indices[:, 1] ** 2 / 2 + rng.normal(0, 0.3, len(indices))


def index_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    """The Frobenius distance between the projectors on two sets of indices of the same rows."""
    first, second = (np.linalg.qr(z - z.mean(axis=0))[0] for z in (estimate, truth))
    overlap = np.linalg.norm(first.T @ second) ** 2
    return float(np.sqrt(max(first.shape[1] + second.shape[1] - 2 * overlap, 0)))
