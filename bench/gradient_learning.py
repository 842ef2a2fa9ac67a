"""Accuracy of gradient learning and of the gradient-based diffusion map, with default settings."""

import argparse
import sys
from pathlib import Path

import numpy as np

from common import mean_and_error, print_table, reported_seeds, timed
from lsgdr_native import GradientDiffusionMap, subspace_error
from lsgdr_native import GradientLearningClassifier as Classifier
from lsgdr_native import GradientLearningRegressor as Regressor
from lsgdr_native.datasets import make_problem

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference import diffusion
from reference import gradient_problems as problems


def regression_row(name: str, rows: int, refits: int, draws: int):
    figures = []
    for seed in reported_seeds(draws):
        X, y, directions = make_problem(name, n_samples=rows + 1000, random_state=seed)
        model = Regressor(len(directions), n_refits=refits)
        seconds = timed(lambda m=model, X=X, y=y: m.fit(X[:rows], y[:rows]))[1]
        error = subspace_error(model.components_, directions)
        figures.append((error, 1 - model.score(X[rows:], y[rows:]), seconds))
    errors, losses, seconds = np.transpose(figures)
    summary = mean_and_error if draws > 1 else np.mean
    return name, rows, refits, summary(errors), summary(losses), seconds.mean()


def ranking_row(draw, features: set[int], variant: str, draws: int):
    figures = []
    for seed in reported_seeds(draws):
        rng = np.random.default_rng(seed)
        (X, y), (X_new, y_new) = draw(rng), draw(rng, 1000)
        y = rng.permutation(y) if variant == "shuffled labels" else y
        model = Classifier(standardize=variant == "standardised").fit(X, y)
        by_gop = set(np.argsort(-np.sum(model.gop_factor_**2, axis=0))[: len(features)].tolist())
        found = problems.ranks_first(model, features), by_gop == features
        if variant == "refitted on the top":
            top = np.argsort(-model.feature_importances_)[: len(features)]
            model, X_new = Classifier().fit(X[:, top], y), X_new[:, top]
        figures.append((*found, 1 - model.score(X_new, y_new)))
    by_norm, by_gop, errors = np.transpose(figures)
    return draw.__name__, variant, int(by_norm.sum()), int(by_gop.sum()), f"{errors.mean():.3f}"


def golub_rows(folder: Path):
    table = np.loadtxt(folder / "leukemia.csv", str, delimiter=",", skiprows=1)
    raw, y = table[:, :-1].astype(float), table[:, -1]
    logged = np.log10(raw.clip(100, 16000))
    for name, X in (("raw", raw), ("standardised", raw), ("clipped and logged", logged)):
        model, errors = Classifier(standardize=name == "standardised"), []
        for _ in range(2):
            errors.append(int(np.sum(model.fit(X[:38], y[:38]).predict(X[38:]) != y[38:])))
            X = X[:, np.argsort(-model.feature_importances_)[:50]]
        yield name, *errors


def opposed_map(X, y):
    known = ~np.isnan(y)
    return diffusion.Reference(X, Regressor().fit(X[known], y[known]).gradient, 2, "opposed")


MAPS = {
    "symmetric": GradientDiffusionMap().fit,
    "one-sided": GradientDiffusionMap(difference="one_sided").fit,
    "plain": GradientDiffusionMap(difference="none").fit,
    "plain, 10 coordinates": GradientDiffusionMap(10, difference="none").fit,
    "opposed signs (NumPy)": opposed_map,
}


def roll_row(name: str, draws: int):
    errors = []
    for seed in reported_seeds(draws):
        rng = np.random.default_rng(seed)
        X, y = problems.partly_labelled_roll(rng)
        errors.append(problems.roll_error(MAPS[name](X, y), y, rng))
    return name, min(errors), max(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with leukemia.csv")
    parser.add_argument("--quick", action="store_true", help="few draws, and no long data")
    arguments = parser.parse_args()
    few, many = (1, 2) if arguments.quick else (5, 20)

    sizes = {"c": 100, "d_rate": 400, "quad1": 500, "quad4": 500}
    cases = [(name, rows, refits, few) for name, rows in sizes.items() for refits in (0, 2)]
    print_table(
        f"Regression, {few} draws (one of long data), with 1,000 new rows",
        ["problem", "rows", "refits", "subspace error", "relative MSE", "CPU seconds"],
        (regression_row(*case) for case in cases + [("quad4", 100_000, 0, 1)] * (few > 1)),
    )
    informative = {problems.blocks: problems.BLOCK_FEATURES, problems.ring: problems.RING_FEATURES}
    print_table(
        f"Draws of {many} whose top features are exactly the informative ones",
        ["problem", "fit", "by RKHS norm", "by GOP diagonal", "test error"],
        (
            ranking_row(draw, features, variant, many)
            for draw, features in informative.items()
            for variant in ("default", "refitted on the top", "shuffled labels", "standardised")
        ),
    )
    if arguments.data:
        print_table(
            "Errors in Golub's 34 test rows",
            ["inputs", "all 7,129 probes", "the top 50"],
            golub_rows(arguments.data),
        )
    print_table(
        f"Relative MSE on the swiss roll, {few} draws of 1,000 rows with 100 labels",
        ["map", "least", "most"],
        (roll_row(name, few) for name in MAPS),
    )


if __name__ == "__main__":
    main()
