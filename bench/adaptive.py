"""Tables of AdaptiveSDR's accuracy, choice of k, calibration and speed."""

import argparse
import warnings

import numpy as np

import adaptive_problems
import peers
from common import mean_and_error, print_table, reported_seeds, timed
from lsgdr_native import AdaptiveSDR, IndependenceWarning, subspace_error
from lsgdr_native.datasets import VIEWS, make_problem

PAPER = ("a", "b", "c", "d", "d_rate", "e", "quad4", "quad7")
PLAIN_TARGETS = (0.378, 0.24, 0.09, 0.286, 0.09, 0.03, 0.05, 0.06)
DENSE_TARGETS = (0.52, 0.27, 0.14, 0.70, 0.15, 0.055, 0.08, 0.09)


def fit(X, y, k="auto"):
    return AdaptiveSDR(k, n_jobs=1).fit(X, y)


def draws(name, view, count, **sizes):
    return (make_problem(name, view=view, random_state=s, **sizes) for s in reported_seeds(count))


def accuracy(count):
    def cell(name, view):
        return mean_and_error(
            [
                subspace_error(fit(X, y, len(B)).components_, B, X if view == "mixed" else None)
                for X, y, B in draws(name, view, count)
            ]
        )

    rows = (
        [name, *(cell(name, view) for view in VIEWS), plain, dense]
        for name, plain, dense in zip(PAPER, PLAIN_TARGETS, DENSE_TARGETS, strict=True)
    )
    header = ["Problem", *VIEWS, "Target, plain", "Target, others"]
    print_table(f"Mean error with the true k, {count} draws", header, rows)


def dimension(count):
    def cell(name, view):
        right = [fit(X, y).n_components_ == len(B) for X, y, B in draws(name, view, count)]
        return f"{np.mean(right):.0%}"

    rows = ([view, *(cell(name, view) for name in PAPER)] for view in VIEWS[:2])
    print_table(f"Automatic k is right, {count} draws", ["View", *PAPER], rows)


def independence(count):
    def row(n, d):
        models = []
        for seed in reported_seeds(count):
            rng = np.random.default_rng(seed)
            targets = (rng.standard_normal(n), rng.lognormal(size=n), rng.integers(3, size=n))
            models.append(fit(rng.standard_normal((n, d)), targets[seed % 3]))
        recognised = np.mean([model.n_components_ == 0 for model in models])
        below = np.mean([model.dependence_p_value_ < 0.1 for model in models])
        return [f"{n} x {d}", f"{recognised:.0%}", f"{below:.0%}"]

    rows = (row(n, d) for n, d in ((50, 4), (200, 20), (400, 10), (200, 1000)))
    print_table(f"Independent y, {count} draws", ["Shape", "k = 0", "p < 0.1"], rows)


def harder(count):
    count = min(count, 6)  # csMAVE takes seconds a draw.

    def row(name):
        ours, theirs, right = [], [], 0
        for seed in reported_seeds(count):
            X, y, B = adaptive_problems.draw(name, seed)
            ours.append(subspace_error(fit(X, y, len(B)).components_, B))
            right += fit(X, y).n_components_ == len(B)
            if peers.has_mave():
                theirs.append(subspace_error(peers.r_mave(X, y * 1.0, len(B))[0], B))
        peer = mean_and_error(theirs) if theirs else "not installed"
        return [name, mean_and_error(ours), peer, right]

    header = ["Problem", "AdaptiveSDR", "csMAVE", "Draws with k right"]
    print_table(f"Other problems, {count} draws", header, map(row, adaptive_problems.PROBLEMS))


def covered(model, B, X):
    """Whether each interval holds the loading of the nearest direction in the true span."""
    scale = X.std(axis=0)
    span = np.linalg.qr((B * scale).T)[0]
    found = model.components_ * scale
    nearest = found @ span @ span.T
    nearest /= np.linalg.norm(nearest, axis=1, keepdims=True)
    return np.abs(found - nearest) <= 1.96 * model.standard_errors_ * scale


def calibration(count):
    def row(name, n):
        dense = [
            covered(fit(X, y, len(B)), B, X)
            for X, y, B in draws(name, "rotated", count, n_samples=n)
        ]
        kept, idle = [], []
        for X, y, B in draws(name, "plain", count, n_samples=n):
            model = fit(X, y, len(B))
            if model.support_.sum() > len(B):
                kept.extend(covered(model, B, X)[:, B.any(axis=0)].ravel())
            idle.extend(model.p_values_[~B.any(axis=0)])
        shares = [np.mean(dense), np.mean(kept) if len(kept) > count else None]
        shares += [np.mean(np.array(idle) < level) for level in (0.05, 0.01)]
        return [name, n, *("exact" if share is None else f"{share:.1%}" for share in shares)]

    rows = (row(name, n) for name, n in (("b", 2000), ("quad1", 2000), ("b", 500), ("a", 200)))
    header = ["Problem", "n", "Coverage, rotated", "Coverage, plain", "p < 0.05", "p < 0.01"]
    print_table(f"95% intervals, and p-values of idle inputs, {count} draws", header, rows)


def speed(count):
    problems = list(draws("b", "plain", count))
    ours = np.mean([timed(lambda X=X, y=y: fit(X, y))[1] for X, y, _ in problems])
    rows = [["AdaptiveSDR, automatic k", ours, 1]]
    if peers.has_mave():
        theirs = np.mean([peers.r_mave(X, y, 2)[1] for X, y, _ in problems[:2]])
        rows.append(["csMAVE", theirs, theirs / ours])
    print_table("Problem b on one thread", ["Method", "CPU seconds", "Ratio"], rows)


TABLES = {f.__name__: f for f in (accuracy, harder, dimension, independence, calibration, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(TABLES)}; all by default")
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--quick", action="store_const", dest="draws", const=2, help="2 draws")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"unknown tables: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", IndependenceWarning)
    for table in arguments.tables or TABLES:
        TABLES[table](arguments.draws)
