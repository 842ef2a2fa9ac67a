"""The time for a raw row of Ames, beside CatBoost and LightGBM, and what dates and labels gain.

python bench/raw_rows.py --data FOLDER [speed] [labels] [dates] [null] [real]

The folder holds ames.csv, bikes.csv and colleges.csv under panel.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold

from common import FIRST_REPORTED_SEED, print_table
from lsgdr_native import AdaptiveSDR, SDRRegressor
from lsgdr_native._columns import check_x


def text_columns(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude=["number", "bool", "datetime"]))


def catboost(X: pd.DataFrame, y: np.ndarray) -> CatBoostRegressor:
    settings = {"verbose": False, "thread_count": 1, "allow_writing_files": False}
    return CatBoostRegressor(300, cat_features=text_columns(X), **settings).fit(X, y)


def microseconds(call, *arguments) -> float:
    """The least of a few rounds."""
    rounds = []
    for _ in range(5):
        start, calls = time.process_time(), 0
        while time.process_time() < start + 0.1:
            call(*arguments)
            calls += 1
        rounds.append((time.process_time() - start) / calls)
    return 1e6 * min(rounds)


def from_c(model: SDRRegressor, X: pd.DataFrame, build: Path) -> tuple[float, float]:
    """A row's microseconds in lsgdr_predict: alone as cells, and in an Arrow batch."""
    library, served = ctypes.CDLL(build / "cpp/c/liblsgdr_c.so"), ctypes.c_void_p()
    with tempfile.TemporaryDirectory() as folder:
        path, cells = Path(folder, "model"), Path(folder, "cells")
        model.save(path)
        cells.write_text("".join(f"{cell}\n" for cell in X.to_numpy(object).flat))
        alone = subprocess.check_output([build / "tests/cpp/latency", path, cells]).split()[0]
        library.lsgdr_load(bytes(path), ctypes.byref(served), None)
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsules = pa.RecordBatch.from_pandas(X).__arrow_c_array__()
    names = b"arrow_schema", b"arrow_array"
    batch = map(get(("PyCapsule_GetPointer", ctypes.pythonapi)), capsules, names)
    rows, out = (ctypes.c_void_p * 5)(None, None, *batch), np.zeros(len(X))  # An lsgdr_rows.
    arguments = served, rows, out.ctypes, ctypes.c_size_t(len(X)), None
    whole = microseconds(library.lsgdr_predict, *arguments)
    library.lsgdr_free(served)
    np.testing.assert_array_equal(out, model.predict(X))
    return float(alone), whole / len(X)


def speed(settings):
    table = pd.read_csv(settings.data / "panel/ames.csv", keep_default_na=False)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    ours = SDRRegressor(n_jobs=1).fit(X, y)
    cat = partial(catboost(X, y).predict, thread_count=1)
    declared = X.astype(dict.fromkeys(text_columns(X), "category"))
    light = LGBMRegressor(n_jobs=1, verbose=-1).fit(declared, y).predict
    row = X.iloc[0].to_dict()
    encoded = SDRRegressor._from_model(ours._model)  # The same model without its schema.
    array = np.ascontiguousarray(check_x(ours, X[:1], reset=False))
    frames = {"a frame of one row": 1, "in a frame of all rows": len(X)}
    alone, in_batch = from_c(ours, X, settings.build)
    times = {
        "cells, from C": [alone],
        "in an Arrow batch, from C": [in_batch],
        "an array of features": [microseconds(encoded.predict, array)],
        "a dict or list": [microseconds(ours.predict, row), microseconds(cat, [*row.values()])],
    }
    for name, rows in frames.items():
        calls = (ours.predict, X), (cat, X), (light, declared)
        times[name] = [microseconds(call, frame[:rows]) / rows for call, frame in calls]
    cells = ([name, *(f"{t:.1f}" for t in each), "", ""][:4] for name, each in times.items())
    print_table("Microseconds for a row.", ["row as", "lsgdr", "CatBoost", "LightGBM"], cells)


def planted(kind: str, rng: np.random.Generator, effects: np.ndarray, rows: int = 2000):
    """A table, the same with the true effects in place of its last column, and y."""
    X = pd.DataFrame(rng.standard_normal((rows, 4)), columns=list("abcd"))
    if kind == "labels":
        codes = rng.integers(0, len(effects), rows)
        cells, effect = [f"label {code}" for code in codes], effects[codes]
    else:
        days = rng.integers(0, 1461, rows)
        cells = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
        effect = 1.5 * np.sin(2 * np.pi * days / 365.25) + effects[days % 7]
    y = X.a + np.sin(2 * X.b) + effect + rng.standard_normal(rows)
    return X.assign(e=cells), X.assign(e=effect), y.to_numpy()


def accuracy(kind: str, settings):
    def rows():
        for seed in range(settings.seed, settings.seed + settings.repeats):
            rng = np.random.default_rng(seed)
            effects = rng.standard_normal(200)
            (X, given, y), (new, new_given, truth) = (planted(kind, rng, effects) for _ in range(2))
            predictions = (
                SDRRegressor().fit(X, y).predict(new),
                SDRRegressor().fit(given, y).predict(new_given),
                catboost(X, y).predict(new),
            )
            errors = [np.mean((values - truth) ** 2) ** 0.5 for values in predictions]
            yield seed, *(f"{value:.3f}" for value in (*errors, errors[0] / errors[1]))

    header = ["seed", "lsgdr", "given the effects", "CatBoost", "lsgdr / given"]
    print_table(f"RMSE with {kind}, on 2,000 rows.", header, rows())


def null(settings):
    def rows():
        for kind, labels in (("labels", 60), ("labels", 140), ("dates", 0)):
            p = []
            for seed in range(settings.seed, settings.seed + 20 * settings.repeats):
                rng = np.random.default_rng(seed)
                X = planted(kind, rng, np.zeros(labels or 7), 300)[0][["a", "e"]]
                p.append(AdaptiveSDR().fit(X, X.a + rng.standard_normal(300)).p_values_[-1])
            yield (
                f"{labels or ''} {kind}",
                len(p),
                *(f"{np.mean(np.less(p, a)):.3f}" for a in (0.05, 0.01)),
            )

    header = ["column", "fits", "p < 0.05", "p < 0.01"]
    print_table("A column that means nothing, on 300 rows.", header, rows())


def real(settings):
    def rows():
        for name, column in (("bikes", "date"), ("colleges", "State")):
            table = pd.read_csv(settings.data / f"panel/{name}.csv")
            table = table.astype({"date": "M8[ns]"}) if column == "date" else table
            X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
            errors = []
            for train, test in KFold(3, shuffle=True, random_state=settings.seed).split(X):
                fits = (SDRRegressor().fit, X), (SDRRegressor().fit, X.drop(columns=column))
                errors.append(
                    [
                        np.mean((fit(Z.iloc[train], y[train]).predict(Z.iloc[test]) - y[test]) ** 2)
                        for fit, Z in (*fits, (catboost, X))
                    ]
                )
            yield name, column, *(f"{value:.4g}" for value in np.mean(errors, axis=0) ** 0.5)

    header = ["table", "column", "lsgdr", "without the column", "CatBoost"]
    print_table("RMSE in three folds.", header, rows())


PARTS = {
    "speed": speed,
    "labels": partial(accuracy, "labels"),
    "dates": partial(accuracy, "dates"),
    "null": null,
    "real": real,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--build", type=Path, default="build/dev", help="as scripts/test leaves it")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        PARTS[part](arguments)
