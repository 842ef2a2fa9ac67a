"""Summarises scikit-learn's diabetes table, or a CSV file, with the published LSGDR beside it."""

import argparse

import pandas as pd
from sklearn.datasets import load_diabetes

from lsgdr_native import LSGDR, AdaptiveSDR

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", nargs="?", type=argparse.FileType("rb"))
parser.add_argument("target", nargs="?", help="the column to explain (default: the last)")
arguments = parser.parse_args()
table = pd.read_csv(arguments.csv) if arguments.csv else load_diabetes(as_frame=True).frame
target = arguments.target or table.columns[-1]
if target not in table:
    parser.error(f"target is {target!r}, but must be one of {', '.join(table.columns)}")

table = table.dropna(subset=target)
X, y = table.drop(columns=target), table[target]
recommended = AdaptiveSDR().fit(X, y)
print(recommended.summary())

numbers = X.select_dtypes("number")  # LSGDR takes no text and no gaps.
numbers = numbers.loc[:, numbers.nunique() > 1].fillna(numbers.mean())
if numbers.empty:
    parser.exit(message="\nLSGDR needs a column of numbers.\n")
published = LSGDR().fit(numbers, y)

deviations = numbers.std(ddof=0)
loadings = {
    f"{type(model).__name__} {number}": pd.Series(direction, model.encoded_names_) * deviations
    for model in (recommended, published)
    for number, direction in enumerate(model.components_[:3], 1)
}
print(f"\nBeside the published LSGDR, which chose k = {published.n_components_}")
print("  The leading directions, per standard deviation of the weightiest columns of numbers.")
both = pd.DataFrame(loadings).reindex(numbers.columns)
weightiest = both.abs().sum(axis=1).nlargest(12).index
print(both.loc[weightiest].round(3).to_string(na_rep=""))
