"""Raw tables with text and gaps, beside histogram boosting and a linear model on the same folds.

python bench/raw_tables.py --data FOLDER [--repeats N]

The folder holds german.csv, horse-colic.csv and auto_imports.csv, which have no header, from
github.com/jbrownlee/Datasets. They come from the UCI Machine Learning Repository: German credit by
H. Hofmann, horse colic by M. McLeish and M. Cecile, and automobile by J. Schlimmer.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from common import FIRST_REPORTED_SEED, mean_and_error, print_table
from lsgdr_native import SDRClassifier, SDRRegressor

# The file, the target, the columns left out (most are known only afterwards),
# and whether y is classes.
TABLES = {
    "German credit": ("german.csv", 20, [], True),
    "Horse colic, surgical lesion": ("horse-colic.csv", 23, [22, 24, 25, 26, 27], True),
    "Horse colic, outcome": ("horse-colic.csv", 22, [23, 24, 25, 26, 27], True),
    "The same without hospital number": ("horse-colic.csv", 22, [2, 23, 24, 25, 26, 27], True),
    "Auto imports, price": ("auto_imports.csv", 25, [], False),
}


def linear(classes: bool):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    logistic = LogisticRegressionCV(Cs=np.logspace(-3, 1, 5), cv=3, scoring="neg_log_loss")
    return make_pipeline(encoder, logistic if classes else RidgeCV(np.logspace(-2, 3)))


def results(folder: Path, repeats: int, seed: int):
    for name, (file, target, later, classes) in TABLES.items():
        table = pd.read_csv(folder / file, header=None, na_values="?").dropna(subset=target)
        X, y = table.drop(columns=[target, *later]).rename(columns=str), table[target]
        declared = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        ours = SDRClassifier if classes else SDRRegressor
        boosting = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        folds = RepeatedStratifiedKFold if classes else RepeatedKFold
        metrics = ["accuracy", "roc_auc_ovr", "neg_log_loss"] if classes else ["r2"]
        settings = {"cv": folds(n_repeats=repeats, random_state=seed), "scoring": metrics}
        scores = [
            cross_validate(model, rows, y, error_score="raise", **settings)
            for model, rows in (
                (ours(missing="fill"), X),
                (boosting(categorical_features="from_dtype"), declared),
                (linear(classes), X),
            )
        ]
        for metric in metrics:
            values = [score[f"test_{metric}"] for score in scores]
            lead = mean_and_error(values[0] - values[1])
            yield name, metric, *(f"{value.mean():.3f}" for value in values), lead


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=3, help="of five folds")
    parser.add_argument("--seed", type=int, default=FIRST_REPORTED_SEED)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["table", "score", "lsgdr", "boosting", "linear", "lead over boosting"]
    rows = results(arguments.data, arguments.repeats, arguments.seed)
    print_table("Five folds. Higher is better.", header, rows)
