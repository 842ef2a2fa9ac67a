"""Time and memory of gradient learning on wide and long data, and of a large diffusion map."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import gradient_learning_numpy
from common import in_fresh_process, memory_mb, print_table, reported_seeds, timed
from lsgdr_native import (
    GradientDiffusionMap,
    GradientLearningClassifier,
    GradientLearningRegressor,
    subspace_error,
)
from lsgdr_native.datasets import make_problem

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.gradient_problems import blocks, partly_labelled_roll, roll_error

SEED = reported_seeds(1)[0]


def draw(wide: bool, size: int, classes: bool):
    """X, y, the two penalties and the number of directions."""
    if wide:
        X, y = blocks(np.random.default_rng(SEED), 100, size)
        return X, y.astype(float), (1e-4, 1e-2), 1
    X, y, _ = make_problem("quad4", n_samples=size, random_state=SEED)
    return X, np.sign(y - np.median(y)) if classes else y, (1e-6, 1e-6), 4


def compare(wide: bool, size: int, classes: bool):
    """The versions take turns, so that a busy machine slows them alike."""
    X, y, (lambda_f, lambda_gradient), k = draw(wide, size, classes)
    kind = GradientLearningClassifier if classes else GradientLearningRegressor
    model = kind(k, lambda_f=lambda_f, lambda_gradient=lambda_gradient, debias=False, n_jobs=1)
    numpy_fit = partial(gradient_learning_numpy.fit, X, y, classes, lambda_f, lambda_gradient, k)
    versions = [partial(model.fit, X, y), partial(numpy_fit, by_gram=True), numpy_fit]
    with threadpool_limits(1):
        model.fit(X, y)
        peak = memory_mb("VmHWM")
        runs = [[timed(work) for work in versions[: 2 + wide]] for _ in range(5 if wide else 3)]
    ours, *others = np.min([[seconds for _, seconds in run] for run in runs], axis=0)
    gram, svd = [*(f"{other:.3g} ({other / ours:.1f}x)" for other in others), ""][:2]
    gap = subspace_error(model.components_, runs[0][1][0][0])
    return (
        "{} x {}".format(*X.shape),
        "classes" if classes else "numbers",
        ours,
        gram,
        svd,
        gap,
        peak,
    )


def embed(rows: int):
    rng = np.random.default_rng(SEED)
    X, y = partly_labelled_roll(rng, rows)
    model, seconds = timed(lambda: GradientDiffusionMap(n_jobs=1).fit(X, y))
    return rows, seconds, roll_error(model, y, rng), memory_mb("VmHWM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes")
    shrink = 10 if parser.parse_args().quick else 1
    print_table(
        "Fixed penalties, in CPU seconds on one thread. The peak is that of the whole process.",
        ["X", "y", "ours", "NumPy, Gram", "NumPy, SVDs", "gap in directions", "peak MB"],
        (
            in_fresh_process(compare, wide, size // shrink, classes)
            for wide, size in ((True, 20_000), (False, 100_000))
            for classes in (False, True)
        ),
    )
    print_table(
        "The swiss roll with 100 labels",
        ["rows", "seconds", "relative MSE", "peak MB"],
        [in_fresh_process(embed, 50_000 // shrink)],
    )


if __name__ == "__main__":
    main()
