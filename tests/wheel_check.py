"""Runs an installed wheel beside scikit-learn, which brings its own copy of OpenMP."""

from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import lsgdr_native
from lsgdr_native import _core

X, y, _ = lsgdr_native.datasets.make_problem("quad4", n_samples=2000)
for reducer in (lsgdr_native.LSGDR(4, n_jobs=2), lsgdr_native.AdaptiveSDR(4, n_jobs=2)):
    score = make_pipeline(reducer, HistGradientBoostingRegressor()).fit(X, y).score(X, y)
    assert score > 0.9, score
with threadpool_limits(1):
    assert _core.most_threads() == 1
print("The wheel runs beside", [pool["filepath"].split("/")[-2] for pool in threadpool_info()])
