"""Censored times: directions beside R's orthoDr, and predictions beside Cox and a survival forest.

python bench/survival.py [directions] [inputs] [tables] [--orthodr DRAWS]

The tables need scikit-survival, which ships them: gbsg2 (Schumacher et al. 1994), whas500 (Hosmer,
Lemeshow and May 2008), veterans (Kalbfleisch and Prentice 1980), aids (Hosmer, Lemeshow and May
2008) and breast_cancer (Desmedt et al. 2007).
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import FIRST_REPORTED_SEED, mean_and_error, print_table, timed
from lsgdr_native import AdaptiveSDR, SDRSurvival, subspace_error

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.survival import LIFETIMES, censor, one_input, two_directions

ORTHODR = """
path <- commandArgs(trailingOnly = TRUE)
rows <- as.matrix(read.table(path))
suppressMessages(library(orthoDr))
time <- system.time(fit <- orthoDr_surv(rows[, -(1:2)], rows[, 1], rows[, 2], ndr = 2, ncore = 1,
                                         maxitr = 40))
cat("\\n", time[["user.self"]], fit$B)
"""


def orthodr(X, y):
    """Two directions by the package's default method, and the CPU seconds of its fit.

    It stops after 40 steps, since the default of 500 takes minutes.
    """
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, np.column_stack([y.time, y.event, X]))
        printed = subprocess.check_output(["Rscript", "-e", ORTHODR, file.name])
    seconds, *loadings = map(float, printed.splitlines()[-1].split())
    return np.reshape(loadings, (2, -1)), seconds


def adaptive(n_components, X, y):
    return timed(lambda: AdaptiveSDR(n_components, n_jobs=1).fit(X, y).components_)


def directions(seeds: range, peer_draws: int):
    runs = [
        ("AdaptiveSDR()", partial(adaptive, "auto"), seeds),
        ("AdaptiveSDR(2)", partial(adaptive, 2), seeds),
        ("Censored rows dropped", lambda X, y: adaptive(2, X[y.event], y.time[y.event]), seeds),
    ]
    if peer_draws:
        runs.append(("AdaptiveSDR(2)", partial(adaptive, 2), seeds[:peer_draws]))
        runs.append(("orthoDr, k = 2, 40 steps", orthodr, seeds[:peer_draws]))
    for name, method, draws in runs:
        figures = []
        for X, y, truth in map(two_directions, draws):
            found, seconds = method(X, y)
            figures.append((subspace_error(found, truth), len(found) == 2, seconds))
        errors, right, seconds = np.transpose(figures)
        chosen = f"{right.mean():.0%}" if name == "AdaptiveSDR()" else ""
        yield name, len(draws), mean_and_error(errors), chosen, seconds.mean()


def inputs(seeds: range):
    for shape in LIFETIMES:
        figures = []
        for seed in seeds:
            X, lifetime, end = one_input(shape, seed)
            model = AdaptiveSDR(n_jobs=1).fit(X, censor(lifetime, end))
            small = model.p_values_ < 0.05
            figures.append((*model.support_[:2], small[1], small[2:].mean()))
        yield shape, *(f"{share:.0%}" for share in np.mean(figures, axis=0))


def held_out_scores(model, X, y, seen, held):
    """Concordance, the integrated Brier score, and the CPU seconds of the fit."""
    from sksurv.metrics import integrated_brier_score

    seconds = timed(lambda: model.fit(X.iloc[seen], y[seen]))[1]
    event, time = (y[held][name] for name in y.dtype.names)
    times = np.unique(np.quantile(time[event], np.linspace(0.1, 0.8, 15)))
    if isinstance(model, SDRSurvival):
        curves = model.predict_survival(X.iloc[held], times)
    else:
        curves = [curve(times) for curve in model.predict_survival_function(X.iloc[held])]
    return (
        model.score(X.iloc[held], y[held]),
        integrated_brier_score(y, y[held], curves, times),
        seconds,
    )


def tables(names: list[str], repeats: int, seed: int):
    from sksurv import datasets
    from sksurv.column import encode_categorical
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    for name in names:
        X, y = getattr(datasets, f"load_{name.replace('veterans', 'veterans_lung_cancer')}")()
        coded = encode_categorical(X)
        # Without a slight ridge, Cox's fit fails where a rare level has no event.
        cox = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(alpha=0.1))
        # The leaves of scikit-survival's guide.
        forest = RandomSurvivalForest(
            200, min_samples_split=10, min_samples_leaf=15, random_state=0
        )
        splitter = RepeatedStratifiedKFold(n_repeats=repeats, random_state=seed)
        folds = list(splitter.split(X, y[y.dtype.names[0]]))
        scores = np.array(
            [
                [held_out_scores(model, rows, y, *fold) for fold in folds]
                for model, rows in ((SDRSurvival(n_jobs=1), X), (cox, coded), (forest, coded))
            ]
        )
        for column, (score, sign) in enumerate((("Concordance", 1), ("Brier", -1))):
            ours, *others = values = scores[:, :, column]
            lead = mean_and_error(sign * (ours - max(others, key=lambda v: sign * v.mean())))
            yield name, score, *(f"{mean:.3f}" for mean in values.mean(axis=1)), lead
        yield name, "Seconds", *scores[:, :, 2].mean(axis=1), ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["directions", "inputs", "tables"])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument(
        "--orthodr", type=int, default=0, metavar="DRAWS", help="needs R and orthoDr"
    )
    parser.add_argument("--repeats", type=int, default=5, help="of five folds")
    parser.add_argument(
        "--tables", nargs="+", default=["gbsg2", "whas500", "veterans", "aids", "breast_cancer"]
    )
    parser.add_argument("--seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(arguments.seed, arguments.seed + arguments.draws)
    if "directions" in arguments.parts:
        header = ["Method", "Draws", "Error", "k right", "Seconds"]
        title = "Two directions in 500 x 10, censored along a third"
        print_table(title, header, directions(seeds, arguments.orthodr))
    if "inputs" in arguments.parts:
        header = ["Effect of x0", "x0 selected", "x1 selected", "x1: p < .05", "Others: p < .05"]
        print_table("400 x 5, where x1 moves the censoring alone", header, inputs(seeds))
    if "tables" in arguments.parts:
        header = ["Table", "Score", "SDRSurvival", "Cox", "Forest", "Lead over the better"]
        rows = tables(arguments.tables, arguments.repeats, arguments.seed)
        print_table("Five folds. A lower Brier score is better.", header, rows)
