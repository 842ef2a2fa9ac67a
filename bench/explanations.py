"""Explanations beside shap's, the level and power of familiarity, and intervals beyond the data.

python bench/explanations.py FOLDER [shapley] [levels] [spectra] [beyond] [quarters]

FOLDER holds the benchmark tables, with the raw ones in its "panel".
"""

import argparse
import copy
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lsgdr_native as lsgdr
from common import mean_and_error, print_table, reported_seeds, timed
from lsgdr_native import _core
from panel import Split

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.model_format import decode, encode

EXPLAINED_ROWS = 3
BEYOND = "housing concrete power_plant wine_red body_fat panel/diamonds panel/cars panel/no2"


def shuffled(path: Path, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path).sample(frac=1, random_state=seed)
    return table.iloc[:, :-1], table.iloc[:, -1]


def covered(model: Any, X: Any, y: Any) -> float:
    low, high = model.predict_interval(X).T
    return 100 * np.mean((low <= y) & (y <= high))


def shapley(folder: Path) -> Iterator[list[Any]]:
    """Errors are relative, in the Euclidean norm. Times are over ours, on our background."""
    import shap

    for name in ("concrete", "wine_red", "housing"):
        X, y = (part.to_numpy() for part in shuffled(folder / f"{name}.csv", reported_seeds(1)[0]))
        model = lsgdr.SDRRegressor().fit(X[:250], y[:250])
        rows, background = X[-EXPLAINED_ROWS:], model._array("background.rows")
        ours, seconds = timed(lambda model=model, rows=rows: model.explain(rows))
        errors = []
        for base in (background, X[:250]):
            exact = shap.ExactExplainer(model.predict, shap.maskers.Independent(base, len(base)))
            values = exact(rows, silent=True).values
            errors.append(100 * np.linalg.norm(ours - values) / np.linalg.norm(values))
        masker = shap.maskers.Independent(background, len(background))
        permutation = shap.PermutationExplainer(model.predict, masker)
        permutation(rows[:1], silent=True)  # Compiles it.
        peers = (
            (shap.KernelExplainer(model.predict, background), {"l1_reg": False}),
            (shap.ExactExplainer(model.predict, masker), {}),
            (permutation, {}),
        )
        ratios = [
            timed(lambda p=peer, o=options, r=rows: p(r, silent=True, **o))[1] / seconds
            for peer, options in peers
        ]
        yield [name, X.shape[1], *errors, 1000 * seconds / len(rows), *ratios]


def levels(folder: Path) -> Iterator[list[Any]]:
    """The p-values owe nothing to the predictor, so a cheap one is fitted."""
    for path in sorted((folder / "panel").glob("*.csv")):
        shares, warned = [], 0
        for seed in reported_seeds(4):
            split = Split.of(path, seed)
            model = split.make(lsgdr, "Kernel", learn_scales=False, n_centers=8)
            p = model.fit(split.X, split.y).familiarity(split.X_new)
            shares.append([np.mean(p < 0.05), np.mean(p < 0.01)])
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                model.predict(split.X_new)
            warned += any("far outside" in str(warning.message) for warning in caught)
        yield [path.stem, *100 * np.mean(shares, axis=0), warned]


def spectra(folder: Path) -> Iterator[list[Any]]:
    for name, channels, targets in (("corn", 700, 4), ("gasoline", 401, 1)):
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        band = 0.02 * np.exp(-(((np.arange(channels) - channels / 2) / 6) ** 2) / 2)
        for target in range(channels, channels + targets):
            figures = []
            for seed in reported_seeds(5):
                new, seen = np.split(
                    np.random.default_rng(seed).permutation(table), [len(table) // 4]
                )
                model = lsgdr.SDRRegressor().fit(seen[:, :channels], seen[:, target])
                X, y = new[:, :channels], new[:, target]
                changed = X, np.c_[X[:, :1], X[:, :-1]], X + band
                flagged = [100 * np.mean(model.familiarity(Z) < 0.05) for Z in changed]
                growth = 100 * (width(model, X) / width(unwary(model), X) - 1)
                figures.append([*flagged, *(covered(model, Z, y) for Z in changed), growth])
            yield [f"{name} {target - channels + 1}", *np.mean(figures, axis=0)]


def width(model: Any, X: Any) -> float:
    return np.diff(model.predict_interval(X)).mean()


def unwary(model: Any) -> Any:
    """The same model, without the entry that widens its intervals."""
    entries = decode(model._model.to_bytes())
    del entries["familiarity.limits"]
    plain = copy.copy(model)
    plain._model = _core.Predictor(_core.Model.from_bytes(encode(entries, version=3)))
    return plain


def beyond(folder: Path) -> Iterator[list[Any]]:
    """The rows in the outer 15% of the input that goes most with y are kept from the fit."""
    for name in BEYOND.split():
        X, y = shuffled(folder / f"{name}.csv", reported_seeds(1)[0])
        main = X.select_dtypes("number").corrwith(y, method="spearman").abs().idxmax()
        for side, values in (("high", X[main]), ("low", -X[main])):
            far = values > values.quantile(0.85)
            seen, new = np.split(X.index[~far].to_numpy(), [min(400, 2 * sum(~far) // 3)])
            model = lsgdr.SDRRegressor().fit(X.loc[seen], y[seen])
            plain, ordinary = unwary(model), X.loc[new[:1000]]
            growth = 100 * (width(model, ordinary) / width(plain, ordinary) - 1)
            shares = (covered(one, X[far], y[far]) for one in (plain, model))
            yield [name, f"{side} {main}", *shares, growth]


def quarters(folder: Path) -> Iterator[list[Any]]:
    def housing(seed: int) -> tuple[Any, Any, int]:
        X, y = shuffled(folder / "housing.csv", seed)
        return X.to_numpy(), y.to_numpy(), len(y) // 2

    def branches(chosen_by_x: bool, seed: int) -> tuple[Any, Any, int]:
        rng = np.random.default_rng(seed)
        X, (coin, noise) = rng.normal(size=(2500, 10)), rng.normal(size=(2, 2500))
        return X, np.sign(coin - chosen_by_x * X[:, 0]) * (2 + X[:, 1]) + 0.4 * noise, 500

    problems = {
        "housing": (housing, 30),
        "two branches, by x": (partial(branches, True), 8),
        "two branches, by chance": (partial(branches, False), 8),
    }
    for name, (draw, draws) in problems.items():
        shares = []
        for X, y, rows in map(draw, reported_seeds(draws)):
            model = lsgdr.SDRRegressor().fit(X[:rows], y[:rows])
            parts = np.array_split(rows + np.argsort(model.predict(X[rows:])), 4)
            shares.append([covered(model, X[part], y[part]) for part in parts])
        yield [name, *(mean_and_error(column, 1) for column in np.transpose(shares))]


PARTS = {
    shapley: "table, columns, % from exact, % from exact on all rows, ms a row, Kernel, Exact,"
    " Permutation",
    levels: "table, % below .05, % below .01, splits of 4 that warn",
    spectra: "target, % flagged, shifted, banded, % covered, shifted, banded, % growth",
    beyond: "table, rows, % covered without widening, % covered, % growth of ordinary intervals",
    quarters: "problem, % covered in the lowest quarter, second, third, highest",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part, header in PARTS.items():
        if part.__name__ in options.parts or not options.parts:
            print_table(part.__name__, header.split(", "), part(options.folder))


if __name__ == "__main__":
    main()
