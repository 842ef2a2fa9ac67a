"""AdaptiveSDR with 5 relevant inputs among thousands: recovery, time and memory.

python bench/wide.py [--quick]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from common import in_fresh_process, print_table, reported_seeds, timed, with_extra_memory
from lsgdr_native import AdaptiveSDR

RELEVANT = 5
# y from the relevant inputs x[0] to x[4] and standard normal noise e.
TARGETS: dict[str, Callable[[Any, Any], Any]] = {
    "index": lambda x, e: np.sin(x.sum(axis=0) / 3) + 0.2 * e,
    "mixed": lambda x, e: x[0] + x[1] + x[2] ** 2 + np.sin(2 * x[3]) + 0.5 * np.exp(0.7 * x[4]) * e,
    "squares": lambda x, e: (x**2).sum(axis=0) + 0.5 * e,
    "spread": lambda x, e: np.exp(x.sum(axis=0) / 2) * e,
    "products": lambda x, e: x[0] * x[1] + x[2] + x[2] * x[3] + x[4] ** 2 + 0.5 * e,
    "classes": lambda x, e: x[0] + x[1] - x[2] + x[3] ** 2 - x[4] ** 2 + 0.5 * e > 0,
    "independent": lambda x, e: e,
}
# The inputs' law, rows, columns and targets.
CASES = [
    ("normal", 2000, 1000, list(TARGETS)),
    ("normal", 500, 10_000, list(TARGETS)),
    ("correlated", 500, 10_000, ["mixed"]),
    ("sparse", 2000, 20_000, ["index", "mixed"]),
]


def draw(law: str, rows: int, columns: int, target: str, seed: int) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(seed)
    relevant = rng.choice(columns, RELEVANT, replace=False)
    if law == "sparse":
        X = sparse.random(
            rows, columns, 0.05, "csr", random_state=rng, data_rvs=lambda n: 2 * rng.normal(size=n)
        )
        x = X[:, relevant].toarray()
    else:
        X = rng.standard_normal((columns, rows)).T
        if law == "correlated":
            for j in range(1, columns):
                X[:, j] = 0.8 * X[:, j - 1] + 0.6 * X[:, j]
        x = X[:, relevant]
    return X, TARGETS[target](x.T, rng.standard_normal(rows)), relevant


def fit(X: Any, y: Any) -> AdaptiveSDR:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return AdaptiveSDR().fit(X, y)


def extra_megabytes(law: str, rows: int, columns: int) -> float:
    X, y, _ = draw(law, rows, columns, "mixed", 0)
    return with_extra_memory(partial(fit, X, y))[1]


def recovery_rows(draws: int) -> Iterator[list[Any]]:
    for law, rows, columns, targets in CASES:
        for target in targets:
            found, others, seconds = [], [], []
            for seed in reported_seeds(draws):
                X, y, relevant = draw(law, rows, columns, target, seed)
                model, spent = timed(partial(fit, X, y))
                found.append(0 if target == "independent" else model.support_[relevant].sum())
                others.append(model.support_.sum() - found[-1])
                seconds.append(spent)
            right = others.count(0) if target == "independent" else found.count(RELEVANT)
            means = (f"{np.mean(values):.1f}" for values in (found, others, seconds))
            yield [law, rows, columns, target, f"{right}/{draws}", *means]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--quick", action="store_const", dest="draws", const=1)
    print_table(
        "Recovery. A success has all five inputs in support_, or none if y is independent",
        ["Inputs", "n", "d", "y", "Successes", "Relevant kept", "Others kept", "CPU s"],
        recovery_rows(parser.parse_args().draws),
    )
    print_table(
        "Megabytes",
        ["Inputs", "n", "d", "Added by the fit", "X if dense", "A d x d matrix"],
        (
            [law, n, d, round(in_fresh_process(extra_megabytes, law, n, d))]
            + [round(size * d * 8 / 2**20) for size in (n, d)]
            for law, n, d, _ in CASES
            if law != "correlated"
        ),
    )


if __name__ == "__main__":
    main()
