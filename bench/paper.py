"""Reproduces the experiments of Sasaki, Tangkaratt and Sugiyama (2015) with every method.

python bench/paper.py [--data FOLDER] [--out FOLDER] [--draws N] [--quick]

It prints the tables and draws the plots into --out. Each fit's result is kept there at once, so a
second run resumes the first. Table 2 needs --data, as for real_data.py. Installed peers are added.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np

from common import mean_and_error, print_table
from paper_runs import LSGDR_BY_CV, METHODS, R_COUNTERPARTS, Runs
from real_data import NOISE_INPUTS, PUBLISHED

PROBLEMS = ("a", "b", "c", "d", "d_rate", "e", "quad1", "quad4", "quad7")
# The paper's Table 1.
PAPER = {
    "LSGDR": {"a": 0.378, "b": 0.305, "c": 0.104, "d": 0.286, "e": 0.043},
    "dMAVE": {"a": 0.643, "b": 0.280, "c": 0.225, "d": 1.018, "e": 0.150},
    "LSDR": {"a": 0.656, "b": 0.390, "c": 0.431, "d": 0.750, "e": 0.234},
    "gKDR": {"a": 0.784, "b": 0.490, "c": 0.340, "d": 0.791, "e": 0.220},
}
# Each varies one thing about the problem quad4: its label, values, and whether error is shown.
SWEEPS = {
    "k": ("directions k", (1, 2, 3, 4, 5, 6, 7, 8, 9), True),
    "n_features": ("inputs d", (5, 10, 20, 40), False),
    "n_samples": ("rows n", (250, 500, 1000, 2000, 8000), False),
    "n_centers": ("centres", (12, 25, 50, 100, 200), True),
}
PLOTTED = ("AdaptiveSDR", "LSGDR", "MAVE", "OPG", "GKDR", "LSDR", "DR")


def table_1(runs, methods, problems, draws):
    for view in ("plain", "rotated", "mixed"):
        count = draws if view == "plain" else draws // 2
        rows = []
        for method in methods:
            if METHODS[method].in_r:
                continue
            fits = [runs.synthetic(method, count, name=name, view=view) for name in problems]
            rows.append([method, *(mean_and_error(fit[:, 0]) for fit in fits)])
        if view == "plain":
            rows += [
                [
                    f"{method}, as published",
                    *(f"{figures[name]:.3f}" if name in figures else "" for name in problems),
                ]
                for method, figures in PAPER.items()
            ]
        print_table(f"Table 1, {view} view: error over {count} draws", ["", *problems], rows)


def against_r(runs, methods, problems, draws):
    draws //= 2
    errors, speeds = [], []
    for ours, theirs in R_COUNTERPARTS.items():
        if ours not in methods or theirs not in methods:
            continue
        mine, other = (
            np.array([runs.synthetic(method, draws, name=name) for name in problems])
            for method in (ours, theirs)
        )
        for method, fits in ((ours, mine), (theirs, other)):
            errors.append([method, *map(mean_and_error, fits[:, :, 0])])
        speeds.append([ours, *other[:, :, 1].mean(axis=1) / mine[:, :, 1].mean(axis=1)])
    if errors:
        print_table(f"Error beside R's MAVE, on the same {draws} draws", ["", *problems], errors)
        print_table("Times faster than its counterpart in R", ["", *problems], speeds)


def dimensions(runs, methods, problems, draws):
    rows = []
    for method in (method for method in methods if METHODS[method].ours):
        fits = np.array([runs.dimension(method, draws, name) for name in problems])
        right = draws - fits[:, :, 0].sum(axis=1).astype(int)
        rows.append([method, *right, f"{1000 * fits[:, :, 1].mean():.0f}"])
    print_table(f'Draws of {draws} in which "auto" finds k', ["", *problems, "CPU ms"], rows)


def table_2(runs, methods, folder, tables, noise_inputs, splits):
    methods = [method for method in methods if METHODS[method].ours]
    if "LSGDR" in methods:
        methods.append(LSGDR_BY_CV)
    for noise in noise_inputs:
        rows = [
            [method or "No reduction"]
            + [mean_and_error(runs.real(method, splits, folder, t, noise)[:, 0]) for t in tables]
            for method in [*methods, None]
        ]
        column = NOISE_INPUTS.index(noise)
        rows.append(["LSGDR, as published", *(f"{PUBLISHED[t][1][column]:.3f}" for t in tables)])
        title = f"Table 2 with {noise} noise inputs: test RMSE over {splits} splits"
        print_table(title, ["", *tables], rows)


def sweep(runs, methods, varied, values, draws):
    """Prints one sweep, and returns each method's results by value, draw and [error, seconds]."""
    label, _, with_error = SWEEPS[varied]
    draws = max(2, draws // (4 if with_error else 10))
    settings = [
        {"name": f"quad{v}"} if varied == "k" else {"name": "quad4", varied: v} for v in values
    ]
    results = {
        method: np.array([runs.synthetic(method, draws, **setting) for setting in settings])
        for method in methods
        if METHODS[method].ours and (varied != "n_centers" or METHODS[method].has_centres)
    }
    for column, quantity, scale, digits in ((0, "Error", 1, 3), (1, "CPU ms", 1000, 0)):
        if with_error or column == 1:
            rows = (
                [method, *(mean_and_error(scale * fit[:, column], digits) for fit in fits)]
                for method, fits in results.items()
            )
            title = f"{quantity} against {label}, over {draws} draws"
            print_table(title, ["", *map(str, values)], rows)
    return results


def plot(sweeps, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10.5, 6.2), layout="constrained")
    panels = [
        ("k", 0),
        ("k", 1),
        ("n_features", 1),
        ("n_centers", 0),
        ("n_centers", 1),
        ("n_samples", 1),
    ]
    for ax, (varied, column) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        values, results = sweeps[varied]
        for colour, method in enumerate(PLOTTED):
            if method in results:
                fits = results[method][:, :, column]
                errors = fits.std(axis=1) / np.sqrt(max(1, fits.shape[1] - 1))
                ax.errorbar(values, fits.mean(axis=1), errors, color=f"C{colour}", label=method)
        ax.set(xlabel=SWEEPS[varied][0], ylabel=("error", "CPU seconds")[column])
        ax.set_yscale(("linear", "log")[column])
        ax.set_xscale("linear" if varied == "k" else "log")
        ax.set_xticks(values, map(str, values))
        ax.set_xticks([], minor=True)
        ax.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=7)
    figure.savefig(path, dpi=90)


def reproduce(arguments, out):
    runs = Runs(out / "results.jsonl")
    methods, quick = arguments.methods, arguments.quick
    draws = 4 if quick else max(4, arguments.draws)
    problems = ("c",) if quick else arguments.problems
    if "table1" in arguments.parts:
        table_1(runs, methods, problems, draws)
    if "r" in arguments.parts:
        against_r(runs, methods, problems, draws)
    if "auto" in arguments.parts:
        dimensions(runs, methods, problems, max(2, draws // 4))
    if "sweeps" in arguments.parts:
        sweeps = {}
        for varied, (_, values, _) in SWEEPS.items():
            values = values[:2] if quick else values
            sweeps[varied] = values, sweep(runs, methods, varied, values, draws)
        plot(sweeps, out / "sweeps.png")
    if "table2" in arguments.parts and arguments.data:
        tables, noise = (["body_fat"], [2]) if quick else (list(PUBLISHED), NOISE_INPUTS)
        table_2(runs, methods, arguments.data, tables, noise, max(2, draws // 6))


def main():
    parts = ["table1", "r", "auto", "sweeps", "table2"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", type=Path, help="build/paper, or with --quick a temporary folder")
    parser.add_argument("--draws", type=int, default=20, help="dearer parts take a share of them")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch if arguments.quick else "build/paper")
        out.mkdir(parents=True, exist_ok=True)
        reproduce(arguments, out)


if __name__ == "__main__":
    main()
