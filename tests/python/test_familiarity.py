"""Unfamiliar rows are found, named and given wider intervals. Ordinary rows are left alone."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lsgdr_native as lsgdr
from lsgdr_native._familiarity import FarRowWarning

NAMES = list("abcdef")


def correlated(rng, rows):
    X = rng.normal(size=(rows, 6))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    X[:, 5] = np.exp(X[:, 5])
    return pd.DataFrame(X, columns=NAMES)


@cache
def fitted(kind="numbers"):
    rng = np.random.default_rng(0)
    X = correlated(rng, 400)
    y = X.a + np.sin(X.c) + 0.3 * rng.normal(size=len(X))
    times = np.rec.fromarrays([X.d < 1, np.exp(y)])
    model, target = {
        "numbers": (lsgdr.SDRRegressor(), y),
        "warped": (lsgdr.SDRRegressor(warp_inputs=True), y + np.log(X.f)),
        "classes": (lsgdr.KernelClassifier(), y > 0),
        "times": (lsgdr.SDRSurvival(metric="inputs"), times),
        "reduced times": (lsgdr.SDRSurvival(metric="reduced"), times),
    }[kind]
    return model.fit(X, target), correlated(rng, 3000)


KINDS = pytest.mark.parametrize("kind", ["numbers", "warped", "classes", "times", "reduced times"])


def test_p_values_of_ordinary_rows_are_uniform():
    levels, shares = np.array([0.01, 0.05, 0.5]), []
    for rng in map(np.random.default_rng, range(20)):
        X = correlated(rng, 400)
        model = lsgdr.KernelRegressor(learn_scales=False, n_centers=4).fit(X, X.a)
        shares.append(np.mean(model.familiarity(correlated(rng, 3000))[:, None] < levels, axis=0))
    errors = np.sqrt(levels * (1 - levels) / (20 * 400))
    assert np.all(abs(np.mean(shares, axis=0) - levels) < 3 * errors + 0.02 * levels)


@KINDS
def test_each_kind_of_model_keeps_the_level(kind):
    model, X = fitted(kind)
    p = model.familiarity(X)
    assert 0.02 < np.mean(p < 0.05) < 0.07
    assert_array_equal(model.familiarity(X[7:8]), p[7:8])


def test_a_broken_relation_is_found_and_its_columns_are_named():
    model, X = fitted()
    p, columns = model.familiarity(X[:50].assign(a=1.0, b=-1.0), return_columns=True)
    assert p.max() < 0.01
    assert all(set(names[:2]) == {"a", "b"} for names in columns)


@KINDS
def test_a_far_value_is_remarked_on_and_ordinary_rows_are_not(kind):
    model, X = fitted(kind)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(X)
    far = X[:3].assign(d=[0, -999, 0])
    with pytest.warns(FarRowWarning, match="column 'd'"):
        model.predict(far)
    p, columns = model.familiarity(far, return_columns=True)
    assert p[1] < 1e-5
    assert columns[1, 0] == "d"


def test_with_groups_the_level_holds_for_new_groups():
    rng = np.random.default_rng(0)

    def draw(groups, rows):
        return rng.normal(size=(groups, 25)).repeat(rows, 0) + 0.2 * rng.normal(
            size=(groups * rows, 25)
        )

    X, new = draw(40, 6), draw(1000, 1)
    model = lsgdr.KernelRegressor(learn_scales=False)
    assert np.mean(model.fit(X, X[:, 0]).familiarity(new) < 0.05) > 0.3
    model.fit(X, X[:, 0], groups=np.arange(40).repeat(6))
    assert np.mean(model.familiarity(new) < 0.05) < 0.06
    assert np.mean(model.familiarity(3 * new) < 0.05) > 0.9


def test_data_too_wide_to_hold_is_judged_and_explained():
    rng = np.random.default_rng(0)
    X = sparse.random(2600, 2100, 0.002, "lil", random_state=0)
    X[:, 7] = rng.normal(size=(2600, 1))
    X = X.tocsr()
    y = X[:, [7]].toarray().ravel() + 0.3 * rng.normal(size=2600)
    model = lsgdr.SDRRegressor(n_centers=32).fit(X[:2100], y[:2100])
    assert np.mean(model.familiarity(X[2100:]) < 0.05) < 0.08
    far = X[2100].tolil()
    far[0, 7] = 99
    with pytest.warns(FarRowWarning, match="column 7"):
        predicted = model.predict(far)
    assert model.familiarity(far, return_columns=True)[1][0, 0] == "x7"
    values = model.explain(far)[0]
    assert_allclose([values.sum(), values[7]], predicted[0] - model.expected_value_, rtol=0.01)


def test_intervals_widen_beyond_the_range_of_the_main_input():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(900, 3))
    y = 4 * np.minimum(X[:, 0], 0.7) + 0.1 * rng.normal(size=900)
    inside = X[:, 0] < 0.7
    model = lsgdr.KernelRegressor().fit(X[inside], y[inside])
    low, high = model.predict_interval(X).T
    assert np.mean(((low <= y) & (y <= high))[~inside]) > 0.8
    assert np.mean((high - low)[inside]) < 0.37


def test_shifted_spectra_are_unfamiliar_and_their_intervals_cover(data_file):
    corn = np.loadtxt(data_file("corn.csv"), delimiter=",", skiprows=1)
    corn = np.random.default_rng(0).permutation(corn)
    X, y = corn[60:, :700], corn[60:, 700]
    model = lsgdr.SDRRegressor().fit(corn[:60, :700], corn[:60, 700])
    shifted = np.c_[X[:, :1], X[:, :-1]]
    banded = X + 0.02 * np.exp(-(((np.arange(700) - 350) / 6) ** 2) / 2)
    assert np.mean(model.familiarity(X) < 0.05) <= 0.1
    assert np.mean(model.familiarity(shifted) < 0.05) >= 0.9
    p, columns = model.familiarity(banded, return_columns=True)
    assert np.mean(p < 0.05) >= 0.9
    assert all(abs(int(name[1:]) - 350) < 6 for name in columns[:, 0])
    low, high = model.predict_interval(shifted).T
    assert np.mean((low <= y) & (y <= high)) >= 0.8
