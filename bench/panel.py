"""The predictors and their directions on a folder of raw tables, beside their peers.

python bench/panel.py FOLDER [linear] [curved] [peers] [ebm]

A table's target is its last column, and holds classes where its name ends in "_class". A score is
the test RMSE over the target's standard deviation, or the log loss, as the mean of splits with at
most 1,000 training rows. "k" and "two" score a kernel predictor that sees only `transform`.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import dummy, ensemble, linear_model
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import lsgdr_native as lsgdr
from common import print_table


@dataclass
class Split:
    classes: bool
    X: pd.DataFrame
    X_new: pd.DataFrame
    y: pd.Series
    y_new: pd.Series

    @classmethod
    def of(cls, path: Path, seed: int) -> "Split":
        table, classes = pd.read_csv(path), path.stem.endswith("_class")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        rows, strata = min(1000, 2 * len(X) // 3), y if classes else None
        X = X.loc[:, X.nunique() > 1]
        return cls(
            classes, *train_test_split(X, y, train_size=rows, random_state=seed, stratify=strata)
        )

    def text(self) -> list[str]:
        return [name for name in self.X if not pd.api.types.is_numeric_dtype(self.X[name])]

    def plain(self) -> list[str]:
        """The columns but text with many labels, which only we and CatBoost can afford."""
        many = [name for name in self.text() if self.X[name].nunique() > 100]
        return [name for name in self.X if name not in many]

    def make(self, home: Any, family: str, **options: Any) -> Any:
        return getattr(home, family + ("Classifier" if self.classes else "Regressor"))(**options)

    def score(
        self, name: str, model: Any, view: Callable[[Any], Any] = lambda X: X
    ) -> dict[str, float]:
        X, X_new = view(self.X), view(self.X_new)
        start = time.process_time()
        model.fit(X, self.y)
        seconds = time.process_time() - start
        if self.classes:
            chances = np.clip(model.predict_proba(X_new), 1e-4, 1)
            error = log_loss(self.y_new, chances, labels=model.classes_)
        else:
            error = np.sqrt(np.mean((model.predict(X_new) - self.y_new) ** 2)) / self.y_new.std()
        return {name: error, f"{name} s": seconds}


def ours(directions: str, split: Split) -> dict[str, float]:
    make = partial(split.make, lsgdr, "SDR", directions=directions, n_jobs=1)
    model = make()
    row = split.score(directions, model)
    plane = lsgdr.AdaptiveSDR(2, directions=directions, n_jobs=1)
    plane.set_params(target_type="classes" if split.classes else "numbers").fit(split.X, split.y)
    for name, reducer in (("k", model), ("two", plane)):
        kernel = split.make(lsgdr, "Kernel", n_jobs=1)
        if reducer.n_components_ == 0:
            kernel = split.make(dummy, "Dummy")
        row[f"{directions} {name}"] = split.score("", kernel, reducer.transform)[""]
    return row


def peers(split: Split) -> dict[str, float]:
    import catboost

    text, kept = split.text(), split.plain()
    dummies = pd.get_dummies(split.X[kept]).astype(float)
    dummies = dummies.loc[:, dummies.std() > 0]

    def numbers(X: pd.DataFrame) -> np.ndarray:
        own = pd.get_dummies(X[kept]).astype(float).reindex(columns=dummies.columns, fill_value=0)
        return ((own - dummies.mean()) / dummies.std()).fillna(0).to_numpy()

    def labelled(X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].fillna("?").astype(str) for name in text})

    options = {"cat_features": text, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    line = linear_model.RidgeCV(np.logspace(-3, 4, 30))
    if split.classes:
        line = linear_model.LogisticRegressionCV(scoring="neg_log_loss")
    return {
        **split.score("CatBoost", split.make(catboost, "CatBoost", **options), labelled),
        **split.score("boosting", split.make(ensemble, "HistGradientBoosting"), numbers),
        **split.score("ridge", line, numbers),
    }


def ebm(split: Split) -> dict[str, float]:
    from interpret import glassbox

    # Three bags take ten minutes on the panel, and its default is 14.
    model = split.make(glassbox, "ExplainableBoosting", outer_bags=3, n_jobs=1)
    return split.score("EBM", model, lambda X: X[split.plain()])


METHODS: dict[str, Callable[[Split], dict[str, float]]] = {
    "linear": partial(ours, "linear"),
    "curved": partial(ours, "curved"),
    "peers": peers,
    "ebm": ebm,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="+", choices=METHODS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--tables", default="*", help="a pattern of their names")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {}
    for path in sorted(options.folder.glob(f"{options.tables}.csv")):
        splits = [Split.of(path, seed) for seed in options.seeds]
        scores = [pd.DataFrame(map(METHODS[method], splits)).mean() for method in options.methods]
        rows[path.stem] = pd.concat(scores)
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print_table("Errors, and seconds to fit", ["table", *table], table.itertuples())


if __name__ == "__main__":
    main()
