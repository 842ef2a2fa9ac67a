"""Shows whether two builds fit the same results, and how their times compare.

python bench/compare_builds.py OLD_PYTHON NEW_PYTHON

Each argument is an interpreter that has a build of lsgdr, or a folder that holds `lsgdr_native`.
The status is 1 if a result differs by more than rounding. Use it around a change of structure.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROUNDING = 1e-6
Results = dict[tuple[str, str], tuple[float, dict[str, np.ndarray]]]


def cases(kind: type) -> Iterator[tuple[str, np.ndarray, np.ndarray, Callable[[Any], Any]]]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 6))
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * np.exp(X[:, 2] / 2) * rng.standard_normal(300)
    weights, wide = rng.uniform(0.5, 2, 300), np.c_[X, rng.standard_normal((300, 200))]
    labels = np.digitize(y, [0, 1.5])
    classifies, regresses = (kind.__name__.endswith(end) for end in ("Classifier", "Regressor"))
    usual = labels if classifies else y
    targets = {} if regresses else {"classes": labels}
    if not classifies:
        targets |= {"numbers": y, "skewed": np.exp(y), "several": np.c_[y, X[:, 3] + weights]}
    for name, target in targets.items():
        yield name, X, target, lambda model, target=target: model.fit(X, target)
    yield "weights", X, usual, lambda model: model.fit(X, usual, sample_weight=weights)
    if hasattr(kind, "fit_chunks"):
        chunks = [(X[:170], usual[:170]), (X[170:], usual[170:])]
        short = {"tuning_rows": 200} if "tuning_rows" in kind().get_params() else {}
        yield "chunks", X, usual, lambda model: model.set_params(**short).fit_chunks(chunks)
    if kind.__name__.startswith(("Adaptive", "SDR")):
        yield "wide", wide, usual, lambda model: model.fit(wide, usual)


def record(repeats: int) -> Results:
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
    from estimators import ALL, answer

    warnings.simplefilter("ignore")
    results = {}
    for kind in ALL:
        for name, X, y, fit in cases(kind):
            times = []
            for _ in range(repeats):
                start = time.process_time()
                model = fit(kind())
                times.append(time.process_time() - start)
            fitted = {key: np.asarray(v) for key, v in vars(model).items() if key.endswith("_")}
            numbers = {key: v.astype(float) for key, v in fitted.items() if v.dtype.kind in "bif"}
            results[kind.__name__, name] = min(times), numbers | {"answer": answer(model, X, y)}
    return results


def record_in(build: Path, repeats: int) -> Results:
    folder = {"PYTHONPATH": str(build)} if build.is_dir() else {}
    command = [sys.executable if folder else build, __file__, "--record", f"--repeats={repeats}"]
    environment = os.environ | folder | {"OMP_NUM_THREADS": "1"}
    return pickle.loads(subprocess.check_output(command, env=environment))


def gap(old: np.ndarray, new: np.ndarray | None) -> float:
    if new is None or old.shape != new.shape:
        return np.inf
    return float(np.abs(old - new).max(initial=0) / max(np.abs(old).max(initial=0), 1))


def compare(old: Results, new: Results) -> bool:
    print("| Estimator | Largest difference | In | New time / old |\n|---|---|---|---|")
    same = True
    for estimator in dict.fromkeys(name for name, _ in old):
        keys = [key for key in old if key[0] == estimator]
        largest, where = max(
            (gap(values, new[key][1].get(name)), f"{name}, {key[1]}")
            for key in keys
            for name, values in old[key][1].items()
        )
        ratio = sum(new[key][0] for key in keys) / sum(old[key][0] for key in keys)
        print(f"| {estimator} | {largest:.1e} | {where} | {ratio:.2f} |")
        same &= largest <= ROUNDING
    return same


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest of these is the time")
    parser.add_argument("--record", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.record:
        sys.stdout.buffer.write(pickle.dumps(record(arguments.repeats)))
    elif len(arguments.builds) != 2:
        parser.error("give two builds")
    else:
        sys.exit(not compare(*(record_in(build, arguments.repeats) for build in arguments.builds)))
