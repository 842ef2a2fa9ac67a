"""SDREffect beside EconML's causal forest and the treatment as a column of SDRRegressor.

    python bench/effects.py accuracy           # Planted directions, and Nie and Wager's designs.
    python bench/effects.py null               # The level of the test and the intervals' coverage.
    python bench/effects.py acic FOLDER        # x.csv and zymu_1.csv to zymu_10.csv of ACIC 2016.
    python bench/effects.py actg FILE          # ACTG175.txt of the R package speff2trial.

The peers need `pip install econml`, or leave them out with --methods.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold

from lsgdr_native import SDREffect, SDRRegressor, subspace_error


class Study(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    treatment: np.ndarray
    effect: np.ndarray
    direction: np.ndarray | None = None
    groups: np.ndarray | None = None


def planted(seed, spread=1.0, n=2000, d=10, twist=""):
    """The effect follows one direction. The outcome and the treatment follow two others."""
    rng = np.random.default_rng([seed, 23])
    X, B = rng.standard_normal((n, d)), np.linalg.qr(rng.standard_normal((d, 3)))[0]
    groups = np.arange(n) // 10 if twist == "groups" else None
    noise, draws = rng.standard_normal(n), rng.random(n)
    if twist == "groups":  # A group shares part of its inputs and noise, and its luck in the draw.
        X = (X + X[groups]) / 2**0.5
        noise, draws = noise + rng.standard_normal(n)[groups], draws[groups]
    u, v, w = (X @ B).T
    chance = {"rare": 0.2 * expit(v), "sharp": expit(4 * v)}.get(twist, 0.1 + 0.8 * expit(1.5 * v))
    treatment = (draws < chance).astype(float)
    if twist == "dose":
        treatment = v + np.exp(0.3 * u) * rng.standard_normal(n)
    effect, base = 1 + spread * np.tanh(1.5 * u), 2 * v + np.abs(w) + 0.5 * v * w
    noise *= {"uneven": np.exp(0.7 * u), "rare": 1 + treatment}.get(twist, 1)
    if twist == "skewed":
        noise = np.exp(noise) - np.exp(0.5)
    y = base + treatment * effect + noise
    if twist == "classes":
        effect = 0.15 * effect
        y = 1.0 * (rng.random(n) < 0.05 + 0.6 * expit(base) + treatment * effect)
    return Study(X, y, treatment, effect, B[:, :1].T, groups)


def nie_wager(design, seed, n=1000, d=6):
    """The designs of Nie and Wager (2021), with noise of variance 1."""
    rng = np.random.default_rng([seed, ord(design)])
    X = rng.random((n, d)) if design == "A" else rng.standard_normal((n, d))
    a, b, c, e, f = X.T[:5]
    if design == "A":
        base = np.sin(np.pi * a * b) + 2 * (c - 0.5) ** 2 + e + 0.5 * f
        chance, effect = np.clip(np.sin(np.pi * a * b), 0.1, 0.9), (a + b) / 2
    elif design == "B":
        base = np.maximum(0, np.maximum(a + b, c)) + np.maximum(0, e + f)
        chance, effect = 0.5, a + np.logaddexp(0, b)
    elif design == "C":
        base, chance, effect = 2 * np.logaddexp(0, a + b + c), expit(-b - c), np.ones(n)
    else:
        first, second = np.maximum(a + b + c, 0), np.maximum(e + f, 0)
        base, chance, effect = (
            (first + second) / 2,
            1 / (1 + np.exp(-a) + np.exp(-b)),
            first - second,
        )
    treatment = 1.0 * (rng.random(n) < chance)
    return Study(X, base + (treatment - 0.5) * effect + rng.standard_normal(n), treatment, effect)


def acic(folder, setting):
    X = pd.get_dummies(pd.read_csv(folder / "x.csv"), drop_first=True).to_numpy(float)
    rows = pd.read_csv(folder / f"zymu_{setting}.csv")
    y = np.where(rows.z, rows.y1, rows.y0)
    return Study(X, y, rows.z.to_numpy(float), (rows.mu1 - rows.mu0).to_numpy())


def as_column(X, y, treatment):
    model = SDRRegressor().fit(np.c_[X, treatment], y)
    return lambda X: np.subtract(*(model.predict(np.c_[X, np.full(len(X), t)]) for t in (1, 0)))


def causal_forest(X, y, treatment):
    from econml.dml import CausalForestDML

    forest = CausalForestDML(
        model_y=HistGradientBoostingRegressor(max_depth=4),
        model_t=HistGradientBoostingClassifier(max_depth=2, max_iter=50),
        discrete_treatment=True,
        n_jobs=1,
        random_state=0,
    )
    return forest.fit(y, treatment, X=X).effect


PEERS = {"column": as_column, "forest": causal_forest}


def describe(study):
    model = SDREffect(n_jobs=1).fit(study.X, study.y, study.treatment, groups=study.groups)
    low, high = model.effect_interval(study.X).T
    kept = model.has_overlap(study.X)
    average, (least, most) = study.effect[kept].mean(), model.average_effect_interval()
    figures = {
        "SDREffect": np.sqrt(np.mean((model.effect(study.X) - study.effect) ** 2)),
        "k": model.n_components_,
        "share": model.metric_weights_["reduced"],
        "p<.05": model.heterogeneity_p_value_ < 0.05,
        "covered": np.mean((low <= study.effect) & (study.effect <= high)),
        "width": np.mean(high - low),
        "overlap": model.overlap_,
        "average covered": least <= average <= most,
        "average's z": (model.average_effect_ - average) / model.average_effect_standard_error_,
    }
    if study.direction is not None and np.ptp(study.effect) > 0:
        figures["direction"] = subspace_error(model.components_[:1], study.direction)
    return figures


def compare(studies, draws, methods):
    """Print the means over the draws. A method's column is the RMSE of its effects."""
    table = {}
    for name, make in studies.items():
        rows = []
        for study in map(make, draws):
            start = time.process_time()
            row = describe(study) if "SDREffect" in methods else {}
            row["seconds"] = time.process_time() - start
            for peer in PEERS.keys() & methods:
                effects = PEERS[peer](*study[:3])(study.X)
                row[peer] = np.sqrt(np.mean((effects - study.effect) ** 2))
            rows.append(row)
        table[name] = pd.DataFrame(rows).astype(float).mean()
    print(pd.DataFrame(table).T.round(3).to_string())


def actg(path, methods):
    """Zidovudine with didanosine against zidovudine alone, on the CD4 count at 20 weeks.

    The true effects are unknown, but in a trial the held-out R-loss ranks methods as RMSE would.
    """
    rows = pd.read_csv(path, sep=" ").query("arms <= 1")
    inputs = [
        "age",
        "wtkg",
        "hemo",
        "homo",
        "drugs",
        "karnof",
        "race",
        "gender",
        "str2",
        "symptom",
        "cd40",
        "cd80",
    ]
    X, y, treatment = (rows[names].to_numpy(float) for names in (inputs, "cd420", "arms"))
    fits = {"SDREffect": lambda *seen: SDREffect().fit(*seen, propensity=0.5).effect, **PEERS}
    gains = {name: np.empty(len(y)) for name in methods}
    for seen, held in KFold(5, shuffle=True, random_state=0).split(X):
        residuals = y[held] - SDRRegressor().fit(X[seen], y[seen]).predict(X[held])
        for name in methods:
            effects = fits[name](X[seen], y[seen], treatment[seen])(X[held])
            errors = residuals - (treatment[held] - 0.5) * effects
            gains[name][held] = 4 * (residuals**2 - errors**2)
    for name, gain in gains.items():
        gap = gain - gains[methods[0]]
        error = gap.std() / len(gap) ** 0.5
        print(f"{name:10} gain over no effect {gain.mean():5.0f}, {gap.mean():+.0f} ({error:.0f})")
    print(SDREffect().fit(rows[inputs], rows.cd420, rows.arms, propensity=0.5).summary())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=["accuracy", "null", "acic", "actg"])
    parser.add_argument("path", nargs="?", type=Path)
    parser.add_argument("--methods", nargs="+", default=["SDREffect", *PEERS])
    parser.add_argument("--only", nargs="+", help="the names of some rows of the table")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=500, help="of each draw under the null")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.table == "actg":
        return actg(options.path, options.methods)
    draws = range(options.first_seed, options.first_seed + options.draws)
    if options.table == "accuracy":
        studies = {"planted": planted} | {name: partial(nie_wager, name) for name in "ABCD"}
    elif options.table == "null":
        options.methods = ["SDREffect"]
        twists = ("plain", "uneven", "skewed", "rare", "sharp", "classes", "dose", "groups")
        studies = {t: partial(planted, spread=0, n=options.rows, d=5, twist=t) for t in twists}
    else:
        draws = [options.path]
        studies = {str(setting): partial(acic, setting=setting) for setting in range(1, 11)}
    return compare(
        {name: studies[name] for name in options.only or studies}, draws, options.methods
    )


if __name__ == "__main__":
    main()
