"""Counts: the planted problem, and held-out Poisson deviance beside a GLM and Poisson boosting.

python bench/counts.py [FILE ...]

A file's last column holds the counts. A column named "exposure" holds the exposures.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, KFold

from common import FIRST_REPORTED_SEED, mean_and_error, print_table, reported_seeds
from lsgdr_native import SDRRegressor, subspace_error

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from reference.model_problems import claims


def planted(seed: int) -> list[float]:
    X, y, exposure, rate, B = claims(seed, 5000)
    model = SDRRegressor(n_jobs=1).fit(X[:3000], y[:3000], exposure=exposure[:3000])
    misses = model.predict(X[3000:]) / rate[3000:] - 1
    return [model.n_components_, subspace_error(model.components_, B), np.sqrt(np.mean(misses**2))]


def deviances(path: Path) -> list[float]:
    table = pd.read_csv(path)
    y = table.pop(table.columns[-1]).to_numpy()
    exposure = table.pop("exposure").to_numpy() if "exposure" in table else np.ones(len(y))
    dummies = pd.get_dummies(table).astype(float)
    numbers = ((dummies - dummies.mean()) / dummies.std()).fillna(0).to_numpy()
    peers = [
        GridSearchCV(
            PoissonRegressor(max_iter=500),
            {"alpha": [1e-4, 1e-3, 1e-2, 0.1, 1]},
            scoring="neg_mean_poisson_deviance",
            cv=3,
        ),
        HistGradientBoostingRegressor(loss="poisson", early_stopping=True, random_state=0),
    ]
    rates = np.empty((2 + len(peers), len(y)))
    for seen, new in KFold(3, shuffle=True, random_state=FIRST_REPORTED_SEED).split(y):
        ours = SDRRegressor(n_jobs=1).fit(table.iloc[seen], y[seen], exposure=exposure[seen])
        rates[0, new] = ours.predict(table.iloc[new])
        for rate, peer in zip(rates[1:], peers, strict=False):
            peer.fit(numbers[seen], y[seen] / exposure[seen], sample_weight=exposure[seen])
            rate[new] = peer.predict(numbers[new])
        rates[-1, new] = y[seen].sum() / exposure[seen].sum()
    return [mean_poisson_deviance(y, rate * exposure) for rate in rates]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    draws = np.transpose([planted(seed) for seed in reported_seeds(10)])
    print_table("Claims", ["k", "Direction", "Rate"], [map(mean_and_error, draws)])
    print_table(
        "Mean Poisson deviance over three folds",
        ["Table", "SDRRegressor", "Poisson GLM", "Poisson boosting", "Constant"],
        ([Path(p).stem, *(f"{d:.4f}" for d in deviances(Path(p)))] for p in sys.argv[1:]),
    )
