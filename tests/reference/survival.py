"""Censored times: plain statements of the statistics, and problems with known answers."""

import numpy as np


def concordance(time, event, risk, weights):
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    agreement = (1 + np.sign(risk[:, None] - risk)) / 2
    return np.average(agreement, weights=first * np.outer(weights, weights))


def kaplan_meier(time, event, weights):
    steps = np.unique(time[event])
    hazards = [weights[event & (time == t)].sum() / weights[time >= t].sum() for t in steps]
    return steps, np.cumprod(1 - np.array(hazards))


def censor(lifetime, end):
    return np.rec.fromarrays([lifetime <= end, np.minimum(lifetime, end)], names="event,time")


def two_directions(seed, rows=500, columns=10):
    """X, y and the directions. About 40% are censored, along a third direction."""
    rng = np.random.default_rng([seed, 300])
    X = rng.standard_normal((rows, columns))
    directions = np.linalg.qr(rng.standard_normal((columns, 3)))[0]
    u, v, w = (X @ directions).T
    lifetime = np.exp(u + 0.5 * v**2 + 0.5 * np.log(rng.exponential(size=rows)))
    return X, censor(lifetime, np.exp(0.6 + w + 0.5 * rng.standard_normal(rows))), directions.T[:2]


# From the first input, a standard exponential and a uniform draw.
LIFETIMES = {
    "independent": lambda x, e, u: e,
    "proportional": lambda x, e, u: e * np.exp(x),
    "crossing": lambda x, e, u: e ** np.exp(0.7 * x),
    "cured": lambda x, e, u: np.where(u < 1 / (1 + np.exp(2 * x)), np.inf, e / 2),
    "late": lambda x, e, u: np.where(e < 0.5, e, 0.5 + (e - 0.5) * np.exp(1.5 * x)),
}


def one_input(shape, seed, rows=400, columns=5):
    """X, the lifetimes and the ends of follow-up. These follow the second input alone, closely."""
    rng = np.random.default_rng([seed, 301])
    X = rng.standard_normal((rows, columns))
    lifetime = LIFETIMES[shape](X[:, 0], rng.exponential(size=rows), rng.random(rows))
    return X, lifetime, np.exp(0.3 + 1.5 * X[:, 1] + 0.3 * rng.standard_normal(rows))
