"""Prints LSGDR's directions for scikit-learn's diabetes table, or for a CSV file of numbers."""

import argparse

import pandas as pd
from sklearn.datasets import load_diabetes

from lsgdr_native import LSGDR

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", nargs="?", type=argparse.FileType("rb"))
parser.add_argument("target", nargs="?", help="the column to explain (default: the last)")
arguments = parser.parse_args()
table = pd.read_csv(arguments.csv) if arguments.csv else load_diabetes(as_frame=True).frame
target = arguments.target or table.columns[-1]
if target not in table:
    parser.error(f"target is {target!r}, but must be one of {', '.join(table.columns)}")

X, y = table.drop(columns=target), table[target]
model = LSGDR().fit(X, y)

loadings = model.components_.T * X.std(ddof=0).to_numpy()[:, None]
directions = pd.DataFrame(loadings, X.columns, model.get_feature_names_out())
directions["importance"] = model.feature_importances_
print(f"{len(X)} rows. What {X.shape[1]} inputs say about {target!r}", end=" ")
print(f"lies in {model.n_components_} direction(s), here per standard deviation:\n")
print(directions.sort_values("importance", ascending=False).round(3).to_string())
