"""Problems beyond the paper's: other laws of x, other noise, classes and several targets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, int]


def normal(rng: Generator, shape: Shape) -> Array:
    return rng.standard_normal(shape)


def binary(rng: Generator, shape: Shape) -> Array:
    return (rng.random(shape) < 0.3) * 1.0


def counts(rng: Generator, shape: Shape) -> Array:
    return rng.poisson(2, shape) * 1.0


def lognormal(rng: Generator, shape: Shape) -> Array:
    return rng.lognormal(0, 0.8, shape)


def student(rng: Generator, shape: Shape) -> Array:
    return rng.standard_t(3, shape)


def curved(rng: Generator, shape: Shape) -> Array:
    """Some inputs are noisy nonlinear functions of the first two."""
    X = normal(rng, shape)
    u, v = X[:, 0], X[:, 1]
    X[:, 2:6] = 0.5 * X[:, 2:6] + np.c_[abs(u + v), u**2, np.sin(2 * v), u * v]
    return X


def collinear(rng: Generator, shape: Shape) -> Array:
    return 0.3 * normal(rng, shape) + normal(rng, (shape[0], 1))


def noise(z: Array, rng: Generator) -> Array:
    return rng.standard_normal(z.shape[1])


def ratio(z: Array, rng: Generator) -> Array:
    return z[0] / (0.5 + (z[1] + 1.5) ** 2) + 0.2 * noise(z, rng)


def wave(z: Array, rng: Generator) -> Array:
    return z[0] + 2 * np.sin(z[1]) * np.tanh(z[0]) + 0.4 * noise(z, rng)


def spoilt(z: Array, rng: Generator) -> Array:
    return wave(z, rng) + 50 * noise(z, rng) * (rng.random(z.shape[1]) < 0.05)


def sectors(z: Array, rng: Generator) -> Array:
    logits = 2.5 * np.c_[z[0], z[1], -z[0], -z[1]]
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def ratings(z: Array, rng: Generator) -> Array:
    liking = z[0] + 1.5 * np.tanh(z[0]) * np.tanh(z[1]) + 0.7 * noise(z, rng)
    return np.searchsorted(np.quantile(liking, [0.004, 0.04, 0.33, 0.78, 0.96, 0.998]), liking)


def unbalanced(z: Array, rng: Generator) -> Array:
    logits = 2 * np.c_[0 * z[0], z[0], z[1], -z[0], -z[1]] - [0, 2, 4, 6, 7]
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def two_targets(z: Array, rng: Generator) -> Array:
    return np.c_[z[0] + np.exp(z[1] / 2) * noise(z, rng), z[2] ** 2 + noise(z, rng)]


def five_inputs(z: Array, rng: Generator) -> Array:
    return z[0] + z[1] ** 2 + 0.5 * noise(z, rng)


class Problem(NamedTuple):
    target: Callable[[Array, Generator], Array]  # Of the standardised projections.
    k: int = 2
    inputs: Callable[[Generator, Shape], Array] = normal
    shape: Shape = (400, 10)
    relevant: int | None = None  # By default the directions are dense.


PROBLEMS = {
    "binary x": Problem(wave, inputs=binary),
    "count x": Problem(ratio, inputs=counts),
    "skewed x": Problem(wave, inputs=lognormal),
    "heavy-tailed x": Problem(ratio, inputs=student),
    "dependent x": Problem(wave, inputs=curved),
    "collinear x": Problem(wave, inputs=collinear, shape=(200, 10)),
    "outliers in y": Problem(spoilt),
    "Cauchy noise": Problem(lambda z, r: z[0] * (z[1] + 1) + 0.3 * r.standard_cauchy(z.shape[1])),
    "skewed y": Problem(lambda z, r: np.exp(1.5 * wave(z, r))),
    "count y": Problem(lambda z, r: r.poisson(np.exp(0.7 * z[0] + np.cos(1.5 * z[1]))) * 1.0),
    "censored y": Problem(lambda z, r: np.maximum(wave(z, r), 0)),
    "two branches": Problem(
        lambda z, r: np.where(noise(z, r) > z[0], 2 + z[1], -2 - z[1]) + 0.4 * noise(z, r)
    ),
    "fast wave": Problem(lambda z, r: np.sin(3 * z[0]) + 0.3 * noise(z, r), k=1),
    "spread only": Problem(lambda z, r: (0.3 + z[0] ** 2) * noise(z, r), k=1),
    "three directions": Problem(
        lambda z, r: z[0] + np.sin(1.5 * z[1]) * z[2] + 0.3 * noise(z, r), k=3
    ),
    "few rows": Problem(wave, shape=(60, 6)),
    "ring classes": Problem(lambda z, r: np.hypot(*z) + 0.2 * noise(z, r) > 1.2),
    "four classes": Problem(sectors),
    "ratings": Problem(ratings, shape=(1000, 10)),
    "unbalanced classes": Problem(unbalanced, shape=(1000, 10)),
    "two targets": Problem(two_targets, k=3),
    "5 of 50": Problem(five_inputs, shape=(300, 50), relevant=5),
    "5 of 50, ratio": Problem(ratio, shape=(300, 50), relevant=5),
}


def draw(name: str, seed: int) -> tuple[Array, Array, Array]:
    """X, y and the (k, d) directions."""
    problem = PROBLEMS[name]
    rng = np.random.default_rng([seed, *name.encode()])
    X = problem.inputs(rng, problem.shape)
    directions = np.zeros((problem.k, X.shape[1]))
    loadings = normal(rng, (problem.relevant or X.shape[1], problem.k))
    directions[:, : len(loadings)] = np.linalg.qr(loadings)[0].T
    z = (X - X.mean(axis=0)) @ directions.T
    return X, problem.target((z / z.std(axis=0)).T, rng), directions


def confounded(seed: int, signal: float, rows: int = 400) -> tuple[Array, Array, Array]:
    """X with an age as its last column, y, and the direction among the other ten.

    Age bends both those and y. With no signal, they say nothing of y once age is known.
    """
    rng = np.random.default_rng([seed, *b"confounded"])
    age, direction = rng.uniform(20, 80, rows), normal(rng, (1, 10))
    direction /= np.linalg.norm(direction)
    trends = ((age[:, None] - 50) / 17) ** [1, 2]
    X = normal(rng, (rows, 10)) + trends * [1, 0.5] @ normal(rng, (2, 10))
    y = trends.sum(axis=1) + signal * np.tanh(X @ direction[0]) + rng.normal(0, 0.5, rows)
    return np.c_[X, age], y, direction
