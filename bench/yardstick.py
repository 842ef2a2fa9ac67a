"""A quick and frozen measure of AdaptiveSDR's search, for comparing two builds.

python bench/yardstick.py record NEW.json [--data FOLDER] [--draws 3] [--only BENCHMARK ...]
python bench/yardstick.py compare OLD.json NEW.json

Record each build in turn. Every score is an error: the distance from the true span, or the held-out
error of a kernel predictor that sees the directions alone, or 1 for a false finding. The status of
`compare` is 1 if a benchmark's mean is over 2% worse, a real table over 10%, or false findings
exceed 5%. The folder is that of bench/real_data.py, with raw tables in its subfolder `panel`.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import adaptive_problems
import dense_problems
import simulator_problems
from adaptive import PAPER
from calibration import NULL_CASES, null_case, repeated_measures
from common import FIRST_REPORTED_SEED, print_table, timed
from lsgdr_native import AdaptiveSDR, KernelClassifier, KernelRegressor, subspace_error
from lsgdr_native.datasets import make_problem

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.survival import two_directions

MOST_MEAN_LOSS, MOST_TABLE_LOSS, MOST_FALSE_FINDINGS = 0.02, 0.1, 0.05
TABLES = ("body_fat", "concrete", "housing", "power_plant", "wine_red", "wine_white", "gasoline")
MOST_ROWS = 1000
Results = dict[str, dict[str, list[list[float]]]]  # For each draw: the error, k and the seconds.


class Case(NamedTuple):
    X: Any
    y: Any
    error: Callable[[AdaptiveSDR], float]
    groups: Any = None
    weights: Any = None


Problems = Iterator[tuple[str, Callable[[int], Case]]]


def planted(X: Any, y: Any, truth: Any, groups: Any = None) -> Case:
    return Case(X, y, lambda model: subspace_error(model.components_, truth, X), groups)


def held_out(X: Any, new_X: Any, y: Any, new_y: Any, classes: bool = False) -> Case:
    def error(model: AdaptiveSDR) -> float:
        z, new_z = (np.asarray(model.transform(rows)) for rows in (X, new_X))
        if not model.n_components_:
            shares = np.unique(y, return_counts=True)[1] / len(y)
            return log_loss(new_y, [shares] * len(new_y)) if classes else 1.0
        if classes:
            kernel = KernelClassifier(n_jobs=1).fit(z, y)
            chances = kernel.predict_proba(new_z).clip(1e-4)
            return log_loss(new_y, chances / chances.sum(axis=1)[:, None], labels=kernel.classes_)
        errors = KernelRegressor(n_jobs=1).fit(z, y).predict(new_z) - new_y
        return float(np.sqrt(np.mean(errors**2)) / new_y.std())

    return Case(X, y, error)


def paper() -> Problems:
    def case(name: str, view: str, seed: int) -> Case:
        return planted(*make_problem(name, view=view, random_state=seed))

    for name in PAPER:
        for view in ("plain", "rotated"):
            yield f"{name}, {view}", partial(case, name, view)


def synthetic() -> Problems:
    for name in adaptive_problems.PROBLEMS:
        yield name, lambda seed, name=name: planted(*adaptive_problems.draw(name, seed))


def survival_and_groups() -> Problems:
    def grouped(subjects: int, seed: int) -> Case:
        rng = np.random.default_rng(seed)
        X, y, groups, truth = repeated_measures(rng, 1, subjects, 480 // subjects)
        return planted(X, y, truth, groups)

    yield "censored times", lambda seed: planted(*two_directions(seed))
    for subjects in (10, 60):
        yield f"{subjects} groups", partial(grouped, subjects)


def dense() -> Problems:
    def case(name: str, seed: int) -> Case:
        X, y, fresh, truth = dense_problems.draw(name, seed)
        return Case(X, y, lambda model: dense_problems.index_error(model.transform(fresh), truth))

    def screened(seed: int) -> Case:
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((300, 1000))
        truth = np.zeros((2, 1000))
        truth[0, :2], truth[1, 2:4] = 0.5**0.5, 0.5**0.5
        return planted(X, adaptive_problems.five_inputs(truth @ X.T, rng), truth)

    for name in ("spectra", "factors", "one_input"):
        yield name, partial(case, name)
    yield "4 of 1,000", screened


def simulators() -> Problems:
    def case(name: str, seed: int) -> Case:
        X, y, _ = simulator_problems.runs(name, seed, 800)
        return held_out(X[:300], X[300:], y[:300], y[300:])

    for name in simulator_problems.SIMULATORS:
        yield name, partial(case, name)


def tables(folder: Path | None) -> Problems:
    def case(path: Path, seed: int) -> Case:
        table, classes = pd.read_csv(path), path.stem.endswith("_class")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        rows = min(MOST_ROWS, 2 * len(X) // 3)
        parts = train_test_split(
            X,
            y.astype(str if classes else float),
            train_size=rows,
            random_state=seed,
            stratify=y if classes else None,
        )
        return held_out(*parts, classes)

    if folder:
        for path in [
            *(folder / f"{name}.csv" for name in TABLES),
            *sorted(folder.glob("panel/*.csv")),
        ]:
            yield path.stem, partial(case, path)


def false_findings() -> Problems:
    def case(name: str, copy: int, seed: int) -> Case:
        X, y, rows = null_case(name, np.random.default_rng([seed, copy, *name.encode()]), 8)
        groups, weights = rows.get("groups"), rows.get("sample_weight")
        return Case(X, y, lambda model: float(model.is_dependent_), groups, weights)

    # A rate needs more draws than an error does.
    for name in NULL_CASES:
        for copy in range(4):
            yield f"{name}, {copy}", partial(case, name, copy)


def benchmarks(folder: Path | None) -> dict[str, Problems]:
    drawn = paper, synthetic, survival_and_groups, dense, simulators, false_findings
    return {make.__name__: make() for make in drawn} | {"tables": tables(folder)}


def fit(case: Case) -> AdaptiveSDR:
    return AdaptiveSDR(missing="fill", n_jobs=1).fit(case.X, case.y, case.weights, case.groups)


def record(arguments: argparse.Namespace) -> None:
    def measure(case: Case) -> list[float]:
        model, seconds = timed(partial(fit, case))
        return [case.error(model), model.n_components_, seconds]

    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    results = {
        benchmark: {name: [measure(make(seed)) for seed in seeds] for name, make in problems}
        for benchmark, problems in benchmarks(arguments.data).items()
        if not arguments.only or benchmark in arguments.only
    }
    arguments.files[0].write_text(json.dumps(results))


def compare(old: Results, new: Results) -> bool:
    rows, holds = [], True
    for benchmark in (name for name in old if old[name] and new.get(name)):
        names = list(old[benchmark])
        before, after = (
            np.array([side[benchmark][n] for n in names]).mean(axis=1) for side in (old, new)
        )
        ratios = (after[:, 0] + 1e-3) / (before[:, 0] + 1e-3)
        if benchmark == "false_findings":
            holds &= after[:, 0].mean() <= MOST_FALSE_FINDINGS
        else:
            holds &= after[:, 0].mean() <= (1 + MOST_MEAN_LOSS) * before[:, 0].mean()
        holds &= benchmark != "tables" or ratios.max() <= 1 + MOST_TABLE_LOSS
        worst = f"{names[ratios.argmax()]}: {ratios.max():.2f}"
        means = (f"{side[:, 0].mean():.4f}" for side in (before, after))
        rows.append([benchmark, *means, worst, after[:, 2].sum() / before[:, 2].sum()])
    print_table("Mean errors", ["Benchmark", "Old", "New", "Worst ratio", "Time, new / old"], rows)
    return bool(holds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    parser.add_argument("--only", nargs="+", choices=list(benchmarks(None)))
    arguments = parser.parse_args()
    if len(arguments.files) != (1 if arguments.action == "record" else 2):
        parser.error("record takes one file, and compare takes two")
    warnings.simplefilter("ignore")
    if arguments.action == "record":
        record(arguments)
    else:
        sys.exit(not compare(*(json.loads(path.read_text()) for path in arguments.files)))
