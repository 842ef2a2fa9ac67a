"""How long Ctrl-C would wait in large fits: the longest gap between two looks at signals."""

import argparse
import signal
import time
import warnings
from contextlib import suppress

import numpy as np

import lsgdr_native as ln
from common import print_table, reported_seeds
from lsgdr_native import classic

FIXED = {"lambda_f": 1e-4, "lambda_gradient": 1e-2}
# An estimator, rows and columns.
FITS = [
    (classic.SIR(), 4000, 2000),
    (classic.DR(), 4000, 2000),
    (classic.PHD(), 4000, 2000),
    (classic.MAVE(10), 3000, 200),
    (classic.GKDR(2, n_centers=2000), 4000, 500),
    (classic.LSDR(2), 50_000, 100),
    (ln.LSGDR(), 4000, 2000),
    (ln.LSGDR(n_centers=1500), 4000, 10),
    (ln.GradientLearningRegressor(**FIXED), 2000, 3000),
    (ln.GradientLearningRegressor(**FIXED), 300, 200_000),
    (ln.GradientLearningRegressor(**FIXED), 300_000, 10),
    (ln.GradientDiffusionMap(20, difference="none"), 100_000, 4),
    (ln.SDRSurvival(), 50_000, 60),
    (ln.SDRSurvival(), 500, 20_000),
]


def longest_wait(model, rows: int, columns: int, limit: float) -> list:
    """In CPU seconds on one thread, so that a busy machine does not count."""
    rng = np.random.default_rng(reported_seeds(1)[0])
    X = rng.standard_normal((rows, columns))
    y = X[:, 0] + X[:, 1] ** 2 + 0.5 * rng.standard_normal(rows)
    if isinstance(model, ln.SDRSurvival):
        y = np.rec.fromarrays([rng.random(rows) < 0.7, np.exp(y)])
    looks = [time.process_time()]

    def look(*_):
        looks.append(time.process_time())
        if looks[-2] <= looks[0] + limit < looks[-1]:
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        with suppress(KeyboardInterrupt):
            model.set_params(n_jobs=1).fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    looks.append(time.process_time())
    return [type(model).__name__, f"{rows} x {columns}", looks[-1] - looks[0], np.diff(looks).max()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of estimators; by default, all")
    parser.add_argument("--limit", type=float, default=30, help="seconds of each fit to watch")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    fits = [fit for fit in FITS if type(fit[0]).__name__ in arguments.names or not arguments.names]
    rows = (longest_wait(*fit, arguments.limit) for fit in fits)
    print_table("CPU seconds", ["Estimator", "X", "Watched", "Longest wait"], rows)
