"""Prediction on real tables: the protocol of Sasaki, Tangkaratt and Sugiyama (2015), and classes.

python bench/real_data.py --data FOLDER [--quick] [--part regression|classification]

The folder holds a CSV file for each table, with one header row and the target in the last column.
Without it, only the classification part runs.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import mean_and_error, print_table, reported_seeds, timed
from lsgdr_native import LSGDR, KernelClassifier, KernelRegressor, SDRClassifier, SDRRegressor

NOISE_INPUTS = (0, 2, 4, 6)
# The training rows, and LSGDR's test errors in the paper's Table 2.
PUBLISHED = {
    "wine_white": (500, (0.839, 0.844, 0.848, 0.849)),
    "wine_red": (500, (0.805, 0.812, 0.813, 0.813)),
    "housing": (200, (0.464, 0.471, 0.466, 0.468)),
    "concrete": (500, (0.416, 0.426, 0.421, 0.418)),
    "power_plant": (500, (0.255, 0.257, 0.257, 0.258)),
    "body_fat": (100, (0.588, 0.589, 0.596, 0.606)),
}
REGRESSORS = {
    "SDRRegressor": SDRRegressor,
    "LSGDR": lambda: make_pipeline(LSGDR(), KernelRegressor()),
    "No reduction": lambda: KernelRegressor(learn_scales=False),
    "Boosting": lambda: GradientBoostingRegressor(random_state=0),
}
CLASSIFIERS = {
    "SDRClassifier": SDRClassifier,
    "LSGDR": lambda: make_pipeline(LSGDR(), KernelClassifier()),
    "No reduction": lambda: KernelClassifier(learn_scales=False),
    "LDA": LinearDiscriminantAnalysis,
    "NCA": lambda: make_pipeline(
        StandardScaler(), NeighborhoodComponentsAnalysis(random_state=0), KNeighborsClassifier()
    ),
    "Boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}


def split(X: Any, y: Any, rows: int, noise: int, seed: int, *, stratify: bool = False) -> Any:
    wider = np.column_stack([X, np.random.default_rng(seed).gamma(1, 2, (len(X), noise))])
    return train_test_split(
        wider, y, train_size=rows, random_state=seed, stratify=y if stratify else None
    )


def regression_rows(folder: Path, splits: int) -> Iterator[list[Any]]:
    for name, (rows, published) in PUBLISHED.items():
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        X, y = table[:, :-1], table[:, -1] / table[:, -1].std()
        for noise, target in zip(NOISE_INPUTS, published, strict=True):
            errors, seconds = defaultdict(list), defaultdict(list)
            for seed in reported_seeds(splits):
                X_train, X_test, y_train, y_test = split(X, y, rows, noise, seed)
                for method, make in REGRESSORS.items():
                    model, spent = timed(partial(make().fit, X_train, y_train))
                    errors[method].append(np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)))
                    seconds[method].append(spent)
            ours = errors.pop("SDRRegressor")
            yield [
                name,
                noise,
                mean_and_error(ours, 4),
                f"{target:.3f}",
                "yes" if np.mean(ours) <= target else "NO",
                *(f"{np.mean(values):.3f}" for values in errors.values()),
                f"{np.mean(seconds['SDRRegressor']):.2f}",
            ]


def classification_rows(splits: int) -> Iterator[list[Any]]:
    for name in ("wine", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        for noise in (0, 6):
            scores = defaultdict(list)
            for seed in reported_seeds(splits):
                X_train, X_test, y_train, y_test = split(
                    X, y, min(len(y) // 2, 500), noise, seed, stratify=True
                )
                for method, make in CLASSIFIERS.items():
                    chances = make().fit(X_train, y_train).predict_proba(X_test)
                    wrong = np.mean(chances.argmax(axis=1) != y_test)
                    scores[method].append([100 * wrong, log_loss(y_test, chances)])
            means = (np.mean(values, axis=0) for values in scores.values())
            yield [name, noise, *(f"{wrong:.1f}% / {loss:.3f}" for wrong, loss in means)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--part", choices=["regression", "classification"])
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--quick", action="store_const", dest="splits", const=2)
    arguments = parser.parse_args()
    if arguments.part == "regression" and not arguments.data:
        parser.error("the regression part needs --data")
    warnings.simplefilter("ignore", UserWarning)
    if arguments.data and arguments.part != "classification":
        ours, *baselines = REGRESSORS
        print_table(
            f"Test RMSE of the standardised target, over {arguments.splits} splits",
            ["Table", "Noise inputs", ours, "Published LSGDR", "Met", *baselines, "CPU s a fit"],
            regression_rows(arguments.data, arguments.splits),
        )
    if arguments.part != "regression":
        print_table(
            f"Test error / log loss, over {arguments.splits} splits",
            ["Table", "Noise inputs", *CLASSIFIERS],
            classification_rows(arguments.splits),
        )


if __name__ == "__main__":
    main()
