"""Many correlated inputs: known answers, false findings, real spectra and embeddings, and scale.

python bench/dense.py PART... [--data FOLDER] [--quick]

The folder may hold corn.csv, gasoline.csv and tecator.csv, whose last columns are the targets,
and any .npz files from bench/embed_text.py.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from scipy.fft import dct
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import (
    FIRST_REPORTED_SEED,
    best_seconds,
    in_fresh_process,
    mean_and_error,
    print_table,
    reported_seeds,
    timed,
    with_extra_memory,
)
from dense_problems import FRESH, PROBLEMS, draw, index_error, respond
from lsgdr_native import AdaptiveSDR, SDRClassifier, SDRRegressor

# The draws for accuracy and for false findings. The larger problems take seconds each.
DRAWS = {"embedding": (10, 24), "embedding_classes": (10, 12), "flat": (2, 6)}
SPECTRA = {"corn": 4, "gasoline": 1, "tecator": 3}
SHAPES = [(20_000, 768), (200_000, 768), (1000, 1000), (1000, 10_000)]


def draws(name: str, which: int, quick: bool) -> range:
    return reported_seeds(2 if quick else DRAWS.get(name, (20, 120))[which])


def known(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    yield ["Problem", "Shape", "Draws", "Error, k = 2", "Automatic k is 2", "CPU s, k = 2"]
    for name, (_, rows, columns) in PROBLEMS.items():
        errors, right, seconds = [], [], []
        for seed in draws(name, 0, arguments.quick):
            X, y, fresh, truth = draw(name, seed)
            model, time = timed(partial(AdaptiveSDR(2).fit, X, y))
            errors.append(index_error(model.transform(fresh), truth))
            right.append(AdaptiveSDR().fit(X, y).n_components_ == 2)
            seconds.append(time)
        shape = f"{rows:,} x {columns:,}"
        yield [name, shape, len(errors), mean_and_error(errors), sum(right), np.mean(seconds)]


def independent(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    """y is normal, lognormal and three classes in turn."""
    yield ["Inputs", "Draws", "Called dependent"]
    for name in list(PROBLEMS)[:5]:
        X = draw(name, FIRST_REPORTED_SEED)[0]
        found = []
        for seed in draws(name, 1, arguments.quick):
            noise = np.random.default_rng(seed).standard_normal(len(X))
            y = (noise, np.exp(noise), np.digitize(noise, [-0.43, 0.43]))[seed % 3]
            found.append(AdaptiveSDR().fit(X, y).is_dependent_)
        yield [name, len(found), sum(found)]


def spectra(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    """Cross-validated RMSE, on the same five folds."""
    yield ["Target", "SDRRegressor", "PLS", "Ridge", "Our time / PLS's"]
    rivals = [
        SDRRegressor(),
        GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 21)}, cv=5),
        RidgeCV(np.logspace(-9, 3, 49)),
    ]
    rivals[1].set_params(scoring="neg_mean_squared_error")
    folds = KFold(5, shuffle=True, random_state=FIRST_REPORTED_SEED)
    for name, count in SPECTRA.items():
        if not (path := arguments.data / f"{name}.csv").exists():
            continue
        names = path.read_text().partition("\n")[0].replace('"', "").split(",")
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        for column in range(-count, 0):
            X, y = table[:, :-count], table[:, column]
            runs = [timed(partial(cross_val_predict, rival, X, y, cv=folds)) for rival in rivals]
            errors = [np.sqrt(np.mean((predicted - y) ** 2)) for predicted, _ in runs]
            yield [f"{name}, {names[column]}", *errors, runs[0][1] / runs[1][1]]


def embeddings(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    """Fitted to 3,000 rows. A picture's score is the accuracy of 15 neighbours in it."""
    yield ["Data", "Method", "Accuracy", "Log loss", "CPU s"]
    grid = {"C": np.logspace(-1, 2, 7)}
    logistic = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss")
    methods = {"SDRClassifier": SDRClassifier(), "Tuned logistic regression": logistic}
    for name, reducer in {
        "SDRClassifier(2)": SDRClassifier(2),
        "LDA": LinearDiscriminantAnalysis(n_components=2),
        "PCA": PCA(2),
    }.items():
        steps = reducer, StandardScaler(), KNeighborsClassifier(15)
        methods[f"Picture by {name}"] = make_pipeline(*steps)
    for path in sorted(arguments.data.glob("*.npz")):
        with np.load(path) as data:
            X, new_X, y, new_y = train_test_split(
                data["X"], data["y"], train_size=3000, random_state=FIRST_REPORTED_SEED
            )
        for name, method in methods.items():
            model, seconds = timed(partial(clone(method).fit, X, y))
            loss = "" if "Picture" in name else log_loss(new_y, model.predict_proba(new_X))
            yield [path.stem, name, np.mean(model.predict(new_X) == new_y), loss, seconds]


def speed(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    """Run it with OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1."""
    yield ["Problem", "CPU s, k = 2", "CPU s, X.T @ X", "Ratio"]
    X, y = draw("flat", FIRST_REPORTED_SEED)[:2]
    ours, product = timed(partial(AdaptiveSDR(2).fit, X, y))[1], best_seconds(lambda: X.T @ X)
    yield ["flat", ours, product, ours / product]


def measure_scale(rows: int, columns: int, source: str) -> list[Any]:
    rng = np.random.default_rng(FIRST_REPORTED_SEED)
    X = rng.standard_normal((rows + FRESH, columns), np.float32)
    X *= rng.permutation(np.arange(1, columns + 1, dtype=np.float32)) ** -0.75
    X = dct(X, norm="ortho", overwrite_x=True)
    indices = X @ rng.standard_normal((columns, 2), np.float32)
    indices = np.linalg.qr(indices.astype(float))[0] * np.sqrt(len(X))
    X, fresh, y = X[:rows], X[rows:], respond(rng, indices[:rows])
    model = AdaptiveSDR(2)
    chunks = [(X[at : at + 10_000], y[at : at + 10_000]) for at in range(0, rows, 10_000)]
    fit = partial(model.fit_chunks, chunks)
    if source == "Dask":
        blocks = [da.from_array(part, -1, name=False) for part, _ in chunks]
        fit = partial(model.fit, da.concatenate(blocks), y)
    (_, seconds), memory = with_extra_memory(lambda: timed(fit))
    error = index_error(model.transform(fresh), indices[rows:])
    return [f"{rows:,} x {columns:,}", source, error, seconds, round(memory), X.nbytes >> 20]


def scale(arguments: argparse.Namespace) -> Iterator[list[Any]]:
    yield ["Shape", "Source", "Error", "CPU s", "MB added", "MB of X"]
    for rows, columns in SHAPES[:: 2 if arguments.quick else 1]:
        for source in ("chunks", "Dask")[: 2 if rows > 100_000 else 1]:
            yield in_fresh_process(measure_scale, rows, columns, source)


if __name__ == "__main__":
    every = known, independent, spectra, embeddings, speed, scale
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.parts:
        lines = parts[part](arguments)
        print_table(part, next(lines), lines)
