"""Synthetic problems whose directions are known.

They are the models of Sasaki, Tangkaratt and Sugiyama (2015), section 4.1.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

__all__ = ["PROBLEMS", "VIEWS", "make_problem"]

_Array = NDArray[Any]
_Shape = tuple[int, int]


class _Problem(NamedTuple):
    shape: _Shape
    inputs: Callable[[Generator, _Shape], _Array]
    directions: Any  # Over the leading inputs.
    target: Callable[[_Array, _Array, Generator], _Array]  # Of the projections and normal noise.


def _normal(rng: Generator, shape: _Shape) -> _Array:
    return rng.standard_normal(shape)


def _uniform(reach: float, rng: Generator, shape: _Shape) -> _Array:
    return rng.uniform(-reach, reach, shape)


def _truncated_normal(rng: Generator, shape: _Shape) -> _Array:
    X = rng.normal(0, 0.5, shape)
    while (outside := np.abs(X) > 1).any():
        X[outside] = rng.normal(0, 0.5, outside.sum())
    return X


def _cubic(noise_scale: float) -> _Problem:
    return _Problem(
        (400, 10),
        partial(_uniform, 1),
        np.array([[1, 1], [1, -1]]) / 2**0.5,
        lambda z, _, rng: (
            (z[0] ** 3 + z[1]) * (z[0] - z[1] ** 3) + rng.gamma(1, noise_scale, len(z[0]))
        ),
    )


def _quadratic(k: int) -> _Problem:
    return _Problem((500, 10), _normal, np.eye(k), lambda z, e, _: (z**2).sum(axis=0) + 0.3 * e[0])


_PROBLEMS = {
    "a": _Problem(
        (200, 20),
        _normal,
        [[0.5, 0.5, 0.5, 0.5], [0.5, -0.5, 0.5, -0.5]],
        lambda z, e, _: np.sign(2 * z[0] + e[0]) * np.log(np.abs(2 * z[1] + 4 + e[1])),
    ),
    "b": _Problem(
        (500, 10),
        partial(_uniform, 3**0.5),
        [[1 / 3, 2 / 3, 0, 0, 0, 0, 0, 0, 0, 2 / 3], [0, 0, 0.6, 0.8, 0, 0, 0, 0, 0, 0]],
        lambda z, e, _: 2 * z[0] + 2 * np.exp(z[1]) * e[0],
    ),
    "c": _Problem(
        (100, 4),
        _normal,
        np.eye(2),
        lambda z, e, _: z[0] / (0.5 + (z[1] + 1.5) ** 2) + (1 + z[1]) ** 2 + 0.4 * e[0],
    ),
    "d": _cubic(2),  # The paper's Gamma(1, 2), read as scale 2...
    "d_rate": _cubic(0.5),  # ...or as rate 2.
    "e": _Problem((400, 10), _truncated_normal, [[1]], lambda z, e, _: (z[0] - 0.5) ** 4 * e[0]),
    # The position of a problem here is part of its seed, so new ones go last.
    **{f"quad{k}": _quadratic(k) for k in (1, 4, 7, 2, 3, 5, 6, 8, 9)},
}

PROBLEMS = tuple(_PROBLEMS)
VIEWS = ("plain", "rotated", "mixed")


def make_problem(
    name: str,
    *,
    n_samples: int | None = None,
    n_features: int | None = None,
    view: str = "plain",
    random_state: int | None = 0,
) -> tuple[_Array, _Array, _Array]:
    """Draw X (n, d), y (n,) and directions (k, d) such that y depends on ``X @ directions.T``.

    Parameters
    ----------
    name : str
        One of `PROBLEMS`.
    n_samples, n_features : int, optional
        By default the paper's.
    view : {"plain", "rotated", "mixed"}
        The plain directions involve few inputs. "rotated" turns the inputs at random, and "mixed"
        also correlates them and spreads their units over four decades.
    random_state : int or None
        None draws afresh.
    """
    for argument, value, choices in (("name", name, PROBLEMS), ("view", view, VIEWS)):
        if value not in choices:
            raise ValueError(f"{argument} is {value!r}, but must be one of {', '.join(choices)}.")
    problem = _PROBLEMS[name]
    leading = np.array(problem.directions, float)
    n = problem.shape[0] if n_samples is None else n_samples
    d = problem.shape[1] if n_features is None else n_features
    for argument, size, least in (("n_samples", n, 1), ("n_features", d, leading.shape[1])):
        if size < least:
            raise ValueError(f"{argument} is {size}, but problem {name} needs at least {least}.")

    rng = np.random.default_rng(
        None if random_state is None else [random_state, PROBLEMS.index(name)]
    )
    noise = rng.standard_normal((2, n))
    X = problem.inputs(rng, (n, d))
    directions = np.pad(leading, ((0, 0), (0, d - leading.shape[1])))
    y = problem.target((X @ directions.T).T, noise, rng)
    if view == "plain":
        return X, y, directions
    mixing = np.linalg.qr(rng.standard_normal((d, d)))[0]
    if view == "mixed":
        correlation = 0.7 ** np.abs(np.arange(d) - np.arange(d)[:, None])
        mixing = mixing @ np.linalg.cholesky(correlation).T * 10 ** rng.uniform(-2, 2, d)
    return X @ mixing, y, np.linalg.solve(mixing, directions.T).T
