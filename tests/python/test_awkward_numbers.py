"""Numbers that would mislead a fit: far values, rounded shares, uneven weights."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from estimators import ALL, answer, make, problem
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from lsgdr_native import (
    LSGDR,
    LSLCG,
    LSLDG,
    GradientDiffusionMap,
    GradientLearningClassifier,
    GradientLearningRegressor,
    SDRRegressor,
    classic,
    subspace_error,
)
from lsgdr_native.classic import DR, MAVE, PHD, SAVE, SIR

CLASSIC = [getattr(classic, name) for name in classic.__all__]
PUBLISHED = [*CLASSIC, LSGDR, LSLCG, LSLDG, GradientLearningRegressor, GradientLearningClassifier]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("kind", PUBLISHED)
@pytest.mark.parametrize(("where", "value"), [("X", 999999), ("X", -1e20), ("y", 1e6), ("y", 1e20)])
def test_a_far_value_is_named_and_its_row_set_aside(kind, where, value):
    if where == "y" and (kind is LSLDG or is_classifier(kind())):
        pytest.skip("has no numbers as y")
    X, y = problem(kind, rows=60)
    spoiled = np.insert(X, 7, 0, axis=0), np.insert(y, 7, y[0])
    spoiled[where == "y"][(7, 2) if where == "X" else 7] = value
    with pytest.warns(UserWarning, match=f"Set aside 1 row.* in row 7, column . of {where}"):
        model = make(kind).fit(*spoiled)
    assert_allclose(answer(model, X, y), answer(make(kind).fit(X, y), X, y), atol=1e-8)


def test_the_cell_is_named_as_the_user_knows_it():
    X, y = problem(SIR)
    table = pd.DataFrame(X, columns=list("abcd")).assign(constant=1, sex=np.arange(120) % 2)
    table.loc[[30, 50], "sex"] = 9999
    with pytest.warns(
        UserWarning, match="2 row.*9999 in row 30, column 'sex' of X; 9999 in row 50"
    ):
        SIR().fit(table, y, sample_weight=np.arange(120) % 7 > 0)


@pytest.mark.parametrize("kind", [SIR, PHD, LSGDR])
def test_a_far_value_outside_the_sample_of_long_data(kind):
    X, y = problem(kind, rows=25_000)
    model = make(kind, **({"tuning_rows": 300, "n_centers": 20} if kind is LSGDR else {}))
    expected = model.fit(X, y).components_
    X, y = np.insert(X, 20_001, [0, 1e15, 0, 0], axis=0), np.insert(y, 20_001, 0)
    with pytest.warns(UserWarning, match="Set aside.*1e.15 in row 20001, column 1 of X"):
        model.fit_chunks([(X[:9000], y[:9000]), (X[9000:], y[9000:])])
    assert_allclose(model.components_, expected, atol=1e-8)


def test_a_far_row_is_set_aside_on_a_cluster_and_refused_by_a_map():
    X, y = problem(SIR)
    others = SIR().fit(np.delete(X, 7, axis=0), np.delete(y, 7))
    X[7, 2] = 5000
    with pytest.warns(UserWarning, match="Set aside 1 row.*5000 in row 7, column 2 of X"):
        model = SIR().fit(da.from_array(X, (50, 4)), da.from_array(y, 50))
    assert_allclose(model.components_, others.components_, atol=1e-8)
    with pytest.raises(ValueError, match="X has 5000 in row 7, column 2"):
        GradientDiffusionMap(difference="none").fit(X)


def test_a_far_value_in_very_wide_data():
    X = np.random.default_rng(0).normal(size=(30, 400))
    model = GradientLearningRegressor(1, lambda_f=1e-3, lambda_gradient=1e-2)
    expected = model.fit(X[1:], X[1:, 0]).components_
    X[0, 99] = 999999
    with pytest.warns(UserWarning, match="row 0, column 99 of X"):
        assert_allclose(model.fit(X, X[:, 0]).components_, expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_skewed_sparse_and_rare_columns_lose_no_rows():
    rng = np.random.default_rng(0)
    sparse = rng.normal(size=(1000, 100)) * (rng.random((1000, 100)) < 0.005)
    X = np.column_stack([rng.lognormal(0, 1.5, (1000, 20)), sparse, rng.random((1000, 20)) < 0.01])
    SIR(1).fit(X, X[:, 0] * rng.lognormal(size=1000))


@pytest.mark.parametrize("kind", [*PUBLISHED, GradientDiffusionMap])
def test_one_weight_that_outweighs_all_others_is_refused(kind):
    X, y = problem(kind, rows=60)
    with pytest.raises(ValueError, match=r"sample_weight.*uneven.*at least 2"):
        make(kind).fit(X, y, sample_weight=np.r_[1e9, np.ones(59)])


def shares(rows=500):
    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.full(5, 4), rows)
    signal = 8 * (X[:, 0] - X[:, 1])
    return X, signal + 0.5 * signal**2 + 0.3 * rng.normal(size=rows)


@pytest.mark.parametrize("kind", [SIR, SAVE, DR, PHD, MAVE])
@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_rounded_shares_give_the_directions_of_the_exact_ones(kind, decimals):
    X, y = shares()
    with pytest.warns(UserWarning, match="columns 0, 1, 2, 3, 4 of X that vary by their rounding"):
        model = kind(1).fit(X.round(decimals), y)
    assert model.rank_ == 4
    assert subspace_error(model.components_, kind(1).fit(X, y).components_) < 0.03


def test_columns_that_nearly_repeat_for_another_reason_are_named():
    X, y = shares()
    X[:, 4] += 1e-4 * np.random.default_rng(1).normal(size=500)
    table = pd.DataFrame(X, columns=list("abcde")).assign(other=np.sin(np.arange(500)))
    with pytest.warns(UserWarning, match="columns 'a', 'b', 'c', 'd', 'e' of X that hardly varies"):
        assert SIR(1).fit(table, y).rank_ == 6


def test_a_linear_input_ranks_with_a_curved_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=200)
    importances = GradientLearningRegressor().fit(X, y).feature_importances_
    assert importances[:2].min() > 5 * importances[2:].max()


def test_advice_about_the_sample_suits_an_estimator_without_tuning_rows():
    X = np.zeros((300_000, 1))
    X[5] = 1
    with pytest.raises(ValueError, match=r"Fit to fewer rows.*AdaptiveSDR's tuning_rows"):
        SDRRegressor().fit(X, np.random.default_rng(0).normal(size=len(X)))


@pytest.mark.parametrize("kind", [k for k in ALL if getattr(k(), "missing", "") == "fill"])
def test_an_impossible_value_counts_as_a_gap(kind):
    X, y = problem(kind, rows=60)
    X[7, 2] = np.nan
    expected = answer(make(kind).fit(X, y), X, y)
    for value in (999999, -1e20):
        X[7, 2] = value
        with pytest.warns(UserWarning, match=re.escape(f"Took {value:g} in 'x2' for a missing")):
            model = make(kind).fit(X, y)
        assert_allclose(answer(model, X, y), expected, atol=1e-6)
