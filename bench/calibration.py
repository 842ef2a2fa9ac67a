"""Whether AdaptiveSDR's tests, errors and rankings mean what they say.

python bench/calibration.py [TABLE ...] [--draws 400] [--data FOLDER]

The folder holds concrete.csv, housing.csv and wine_red.csv, each with one header row and the target
in the last column. Without it, the rows that need them are left out. At 400 draws, a rate of 5%
has a standard error of 1.1%.
"""

import argparse
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.class_weight import compute_sample_weight

from adaptive import covered
from adaptive_problems import confounded
from common import FIRST_REPORTED_SEED, print_table
from lsgdr_native import AdaptiveSDR, SDRRegressor, subspace_error

KINDS = ("numbers", "classes", "times")
TABLE_NAMES = ("concrete", "housing", "wine_red")


def fit(X, y, k="auto", seed=0, **rows):
    return AdaptiveSDR(k, random_state=seed, n_jobs=1).fit(X, y, **rows)


def generators(settings, most=np.inf):
    count = int(min(settings.draws, most))
    return (np.random.default_rng(settings.first_seed + draw) for draw in range(count))


def real_tables(settings):
    for name in TABLE_NAMES if settings.data else ():
        table = np.loadtxt(settings.data / f"{name}.csv", delimiter=",", skiprows=1)
        yield name, scale(table[:, :-1]), table[:, -1]


def percent(flags):
    return f"{np.mean(flags):.1%}"


def repeated_measures(rng, signal, subjects, each, inputs=6):
    """X, y, groups and the direction. A subject has its own centre in x and its own level of y."""
    groups = np.arange(subjects * each) // each
    X = rng.normal(0, 0.95, (subjects, inputs))[groups] + rng.normal(0, 0.3, (len(groups), inputs))
    direction = rng.standard_normal((1, inputs))
    direction /= np.linalg.norm(direction)
    y = rng.standard_normal(subjects)[groups] + rng.normal(0, 0.5, len(groups))
    return X, y + 2 * signal * np.tanh(X @ direction[0]), groups, direction


def null_case(name, rng, inputs):
    """X, a y that is independent of it, and the other arguments of fit."""
    X, y = rng.standard_normal((300, inputs)), rng.standard_normal(300)
    if name == "log-normal weights":
        return X, y, {"sample_weight": rng.lognormal(size=300)}
    if name == "weights that follow x and y":
        return X, y, {"sample_weight": np.exp(0.7 * (X[:, 0] + y))}
    if name == "weights that balance 19:1":
        y = np.arange(300) < 15
        return X, y, {"sample_weight": compute_sample_weight("balanced", y)}
    if name == "a 2% class":
        return X, np.arange(300) < 6, {}
    if "groups" in name:
        subjects = int(name.split()[0])
        X, y, groups, _ = repeated_measures(rng, 0, subjects, 480 // subjects, inputs)
        return X, y > np.median(y) if "classes" in name else y, {"groups": groups}
    rows = {
        "plain": np.arange(300),
        "five rows ten times": np.r_[np.arange(300), np.repeat(np.arange(5), 9)],
        "bootstrap resample": rng.integers(300, size=300),
    }[name]
    return X[rows], y[rows], {}


NULL_CASES = (
    "plain",
    "log-normal weights",
    "weights that follow x and y",
    "weights that balance 19:1",
    "five rows ten times",
    "bootstrap resample",
    "a 2% class",
    "60 groups",
    "10 groups",
    "60 groups, classes",
    "10 groups, classes",
)


def false_findings(settings):
    def rate(name, inputs, most):
        cases = (null_case(name, rng, inputs) for rng in generators(settings, most))
        return percent([fit(X, y, **rows).is_dependent_ for X, y, rows in cases])

    fewer = max(settings.draws // 4, 1)
    rows = ([name, rate(name, 8, np.inf), rate(name, 600, fewer)] for name in NULL_CASES)
    header = ["Rows", f"8 inputs, {settings.draws} draws", f"600 inputs, {fewer} draws"]
    print_table("An independent y is called dependent", header, rows)


def idle_inputs(settings):
    def draw(name, rng):
        X = rng.standard_normal((2000 if name == "a 1% class" else 400, 10))
        index = X[:, 0] + X[:, 1]
        if name == "a 1% class":
            return fit(X, 1.5 * index + rng.logistic(size=len(X)) > 6.5, 1)
        weights = rng.lognormal(size=len(X)) if name == "log-normal weights" else None
        return fit(X, np.tanh(index) + rng.normal(0, 0.5, len(X)), 1, sample_weight=weights)

    def row(name):
        p = np.array([draw(name, rng).p_values_[2:] for rng in generators(settings, 100)])
        return [name, p.size, percent(p < 0.05), percent(p < 0.001)]

    rows = map(row, ("plain", "log-normal weights", "a 1% class"))
    print_table("P-values of idle inputs", ["Rows", "Inputs", "p < 0.05", "p < 0.001"], rows)


def linear_case(kind, rng, effect, rows=600):
    """The usual model holds for a skewed input, a 0/1 arm with this effect, and six idle inputs."""
    X = np.c_[rng.lognormal(0, 0.6, rows), rng.random(rows) < 0.5, rng.standard_normal((rows, 6))]
    X[:, 2] += np.log(X[:, 0]) ** 2
    predictor = 0.6 * X[:, 0] + effect * X[:, 1] - 1
    if kind == "numbers":
        return X, predictor + rng.normal(0, 1.5, rows)
    if kind == "classes":
        return X, predictor + rng.logistic(size=rows) > 0
    lifetime, end = rng.exponential(np.exp(-predictor)), rng.uniform(0, 2, rows)
    return X, np.rec.fromarrays([lifetime <= end, np.minimum(lifetime, end)], names="event,time")


def power(settings):
    """Needs statsmodels."""
    import statsmodels.api as sm

    def usual(kind, X, y):
        if kind == "times":
            return sm.PHReg(y.time, X, y.event).fit().pvalues[1]
        family = sm.families.Binomial() if kind == "classes" else sm.families.Gaussian()
        return sm.GLM(y * 1.0, sm.add_constant(X), family).fit().pvalues[2]

    def row(kind):
        cases = [linear_case(kind, rng, 0.35) for rng in generators(settings, 200)]
        p = np.array([fit(X, y).p_values_ for X, y in cases])
        theirs = np.array([usual(kind, X, y) for X, y in cases])
        shares = p[:, 1] < 0.05, theirs < 0.05, p[:, 2:] < 0.05, p[:, 2:] < 0.01
        return [kind, *map(percent, shares)]

    header = ["y", "Arm: p < 0.05", "In the usual model", "Idle: p < 0.05", "Idle: p < 0.01"]
    print_table("Where a GLM or Cox's model holds", header, map(row, KINDS))


def adjustment(settings):
    def row(kind):
        errors, found, covered_effects = [], [], []
        for seed in range(settings.first_seed, settings.first_seed + min(settings.draws, 100)):
            rng = np.random.default_rng(seed)
            for signal in (1, 0):
                X, y, truth = confounded(seed, signal)
                if kind == "classes":
                    y = y > 1
                if kind == "times":
                    end = rng.normal(2, 1, len(y))
                    y = np.rec.fromarrays(
                        [y <= end, np.exp(np.minimum(y, end))], names="event,time"
                    )
                model = AdaptiveSDR(adjust_for=[10], n_jobs=1).fit(X, y)
                if signal:
                    errors.append(subspace_error(model.components_[:, :10], truth))
                else:
                    found.append(model.is_dependent_)
            effect = AdaptiveSDR(adjust_for=[1], n_jobs=1).fit(*linear_case(kind, rng, 0.35))
            lower, upper = effect.adjusted_effects_[0][4:6]
            covered_effects.append(lower < (0.35 if kind == "numbers" else np.exp(0.35)) < upper)
        return [kind, np.mean(errors), percent(found), percent(covered_effects)]

    header = ["y", "Error", "False dependence", "An arm's 95% interval covers"]
    print_table("Adjusting for a confounder", header, map(row, KINDS))


def long_data(settings):
    def draw(rng, size):
        X = rng.standard_normal((20_000, 6))
        y = size * (X[:, 0] + X[:, 1]) + rng.standard_normal(len(X))
        model = AdaptiveSDR(tuning_rows=300, n_jobs=1).fit(X, y)
        return model.is_dependent_, subspace_error(model.components_, [1, 1, 0, 0, 0, 0])

    def row(size):
        found, errors = np.transpose([draw(rng, size) for rng in generators(settings, 200)])
        return [size, percent(found), np.mean(errors) if size else ""]

    header = ["Slope", "Called dependent", "Error"]
    print_table("20,000 rows, of which the search sees 300", header, map(row, (0, 0.035)))


def noise_columns(settings):
    def row(name, X, y):
        wider = (np.c_[X, rng.standard_normal((len(X), 10))] for rng in generators(settings, 10))
        models = [fit(table, y) for table in wider]
        dropped = percent([~model.support_[-10:] for model in models])
        return [name, dropped, percent([model.p_values_[-10:] < 0.05 for model in models])]

    tables = [
        (name, *getattr(datasets, f"load_{name}")(return_X_y=True))
        for name in ("breast_cancer", "wine", "diabetes")
    ]
    rows = (row(*table) for table in [*tables, *real_tables(settings)])
    print_table("Ten noise columns added", ["Table", "Dropped", "p < 0.05"], rows)


def groups(settings):
    def row(subjects, each, classes):
        found, right, errors, hits = [], [], [], []
        for rng in generators(settings, 100):
            X, y, subject, truth = repeated_measures(rng, 1, subjects, each)
            y = y > np.median(y) if classes else y
            model = fit(X, y, groups=subject)
            found.append(model.is_dependent_)
            right.append(model.n_components_ == 1)
            if not right[-1]:
                model = fit(X, y, 1, groups=subject)
            errors.append(subspace_error(model.components_, truth))
            hits.append(covered(model, truth, X))
        name = f"{subjects} of {each}" + (", classes" if classes else "")
        return [name, percent(found), percent(right), np.mean(errors), percent(hits)]

    shapes = ((160, 3, False), (60, 8, False), (10, 48, False), (60, 8, True), (10, 48, True))
    header = ["Groups", "Dependent", "k = 1", "Error", "95% intervals cover"]
    print_table("Repeated measures with a signal", header, (row(*shape) for shape in shapes))


def stability(settings):
    def spread(models):
        gaps = [subspace_error(a.components_, b.components_) for a, b in combinations(models, 2)]
        sizes = " ".join(str(model.n_components_) for model in models)
        return [sizes, f"{np.median(gaps):.2f} / {max(gaps):.2f}"]

    def halves(X, y):
        gaps, variances = [], []
        for rng in generators(settings, 20):
            first, second = (
                fit(X[half], y[half], 2) for half in np.array_split(rng.permutation(len(y)), 2)
            )
            gaps.append(subspace_error(first.components_, second.components_) ** 2 / 2)
            variances.append(np.sum(first.standard_errors_**2 + second.standard_errors_**2))
        return float(np.sqrt(np.mean(gaps) / np.mean(variances)))

    def row(name, X, y):
        seeds = [fit(X, y, seed=rng) for rng in generators(settings, 6)]
        kept = (rng.random(len(y)) > 0.01 for rng in generators(settings, 6))
        return [
            name,
            *spread(seeds),
            *spread([fit(X[rows], y[rows]) for rows in kept]),
            halves(X, y),
        ]

    header = ["Table", "k by seed", "Distance", "k without 1% of rows", "Distance", "Halves"]
    title = "Median / largest distance between spans, and that of halves over what the errors imply"
    print_table(title, header, (row(*table) for table in real_tables(settings)))


def importances(settings):
    def held_out(model, X, y):
        rises = sum(
            permutation_importance(
                model.fit(X[train], y[train]), X[test], y[test], n_repeats=3, random_state=0
            ).importances_mean
            for train, test in KFold(4, shuffle=True, random_state=settings.first_seed).split(X)
        ).clip(0)
        return rises / rises.sum()

    def row(name, X, y):
        ours = fit(X, y).feature_importances_
        peers = (SDRRegressor(n_jobs=1), HistGradientBoostingRegressor(random_state=0))
        first, second = (held_out(model, X, y) for model in peers)
        pairs = ((ours, first), (ours, second), (first, second))
        return [name, *(f"{np.abs(a - b).sum() / 2:.2f}" for a, b in pairs)]

    rows = (row(*table) for table in real_tables(settings))
    title = "Half the summed distance from held-out permutation importance"
    print_table(title, ["Table", "In SDRRegressor", "In boosting", "Between those two"], rows)


def order(settings):
    X, y = datasets.load_digits(return_X_y=True)

    def accuracy(k, seed):
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
        model = fit(X_train, y_train, k)
        near = KNeighborsClassifier(15).fit(model.transform(X_train)[:, :2], y_train)
        return near.score(model.transform(X_test)[:, :2], y_test)

    seeds = range(settings.first_seed, settings.first_seed + min(settings.draws, 3))
    rows = ([k, np.mean([accuracy(k, seed) for seed in seeds])] for k in ("auto", 2))
    print_table("15 neighbours in the first two directions of digits", ["k", "Accuracy"], rows)


def no_noise(settings):
    designs = {
        "random": lambda rng, n: rng.random((n, 4)),
        "Latin hypercube": lambda rng, n: qmc.LatinHypercube(4, seed=rng).random(n),
        "Sobol": lambda rng, n: qmc.Sobol(4, seed=rng).random(n),
    }

    def draw(design, runs, rng):
        X = np.pi * (2 * design(rng, runs) - 1)
        a, b, c, idle = X.T
        model = fit(X, np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2)
        slopes = [np.cos(a) * (1 + 0.1 * c**4), 7 * np.sin(2 * b), 0.4 * c**3 * np.sin(a), 0 * idle]
        first = np.linalg.svd(np.transpose(slopes) * X.std(axis=0), full_matrices=False)[2][0]
        totals = np.array([0.558, 0.442, 0.244, 0])
        return (
            list(model.support_) == [True, True, True, False],
            subspace_error(model.components_[0] * X.std(axis=0), first),
            np.abs(model.feature_importances_ - totals / totals.sum()).sum() / 2,
        )

    def cell(design, runs):
        draws = [draw(design, runs, rng) for rng in generators(settings, 9000 / runs)]
        exact, errors, gaps = np.transpose(draws)
        return f"{np.mean(exact):.0%} / {np.median(errors):.3f} / {np.median(gaps):.3f}"

    rows = ([name, cell(design, 300), cell(design, 1000)] for name, design in designs.items())
    title = "Ishigami: support_ exact / error of the first direction / distance from Sobol indices"
    print_table(title, ["Design", "300 runs", "1,000 runs"], rows)


TABLES = {
    table.__name__: table
    for table in (
        false_findings,
        idle_inputs,
        power,
        adjustment,
        long_data,
        noise_columns,
        groups,
        stability,
        importances,
        order,
        no_noise,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(TABLES)}; all by default")
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"unknown tables: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", UserWarning)
    for table in arguments.tables or TABLES:
        TABLES[table](arguments)
