"""Contributions sum to the prediction, and are its Shapley values."""

from functools import cache
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pages import ROOT
from scipy import sparse, special

import lsgdr_native as lsgdr
from lsgdr_native import _core
from lsgdr_native.plot._explanation import WaterfallDisplay


def table(rows=250, columns=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] + np.sin(X[:, 1] + X[:, 2]) + 0.5 * X[:, 0] * X[:, 3]
    return X, signal + 0.2 * rng.normal(size=rows), rng


def log_odds(model, X):
    logits = special.logit(model.predict_proba(X))
    return logits[:, 1] if logits.shape[1] == 2 else logits


@cache
def fitted(kind, columns=5):
    """A model, its rows, and the function that is explained."""
    X, y, rng = table(columns=columns)
    noisy = y + rng.normal(size=len(y))
    model, target, score = {
        "numbers": (lsgdr.SDRRegressor(), y, None),
        "warped": (lsgdr.SDRRegressor(warp_inputs=True), y + np.exp(X[:, 0]), None),
        "no rows": (lsgdr.SDRRegressor(directions="curved", metric="reduced"), y, None),
        "targets": (lsgdr.KernelRegressor(), np.c_[y, 0 * y, X[:, 4]], None),
        "counts": (
            lsgdr.KernelRegressor(family="poisson"),
            rng.poisson(np.exp(y / 2)),
            lambda model, X: np.log(model.predict(X)),
        ),
        "two classes": (lsgdr.KernelClassifier(), np.where(noisy > 0, "b", "a"), log_odds),
        "classes": (lsgdr.KernelClassifier(), np.digitize(noisy, [-1, 1]), log_odds),
        "times": (lsgdr.SDRSurvival(), np.rec.fromarrays([X[:, 4] < 1, np.exp(-noisy)]), None),
    }[kind]
    model.fit(X, target)
    return model, X, (lambda X: score(model, X)) if score else model.predict


def shapley(function, row, background):
    """By the definition, with the inputs on the last axis."""
    d = len(row)
    values = 0
    for mask in map(np.array, product([False, True], repeat=d)):
        worth = function(np.where(mask, row, background)).mean(axis=0)
        inside = 1 / comb(d - 1, max(mask.sum() - 1, 0))
        outside = 1 / comb(d - 1, min(mask.sum(), d - 1))
        values += np.multiply.outer(worth, np.where(mask, inside, -outside)) / d
    return values


@pytest.mark.parametrize(
    "kind", ["numbers", "warped", "no rows", "targets", "counts", "two classes", "classes", "times"]
)
def test_contributions_are_shapley_values_that_sum_to_the_prediction(kind):
    model, X, function = fitted(kind)
    values = model.explain(X[:4])
    assert_allclose(values.sum(axis=-1) + model.expected_value_, function(X[:4]), atol=1e-8)
    exact = np.array([shapley(function, row, model._array("background.rows")) for row in X[:4]])
    assert np.linalg.norm(values - exact) < 0.03 * np.linalg.norm(exact)
    assert np.all(abs(model.expected_value_ - function(X).mean(axis=0)) < 0.15 * function(X).std())
    assert_array_equal(model.explain(X[2:3])[0], values[2])
    assert_array_equal(model.explain(sparse.csr_matrix(X[:4])), values)


@pytest.mark.parametrize("kind", ["numbers", "classes"])
def test_inputs_that_share_steps_get_nearly_their_own_values(kind):
    model, X, function = fitted(kind, 40)
    values, rng = model.explain(X[:1])[0], np.random.default_rng(0)
    assert_allclose(values.sum(axis=-1) + model.expected_value_, function(X[:1])[0], atol=1e-8)
    walks = []
    for start in np.tile(model._array("background.rows"), (3, 1)):
        order = rng.permutation(40)
        for places in (order, 39 - order):
            points = np.where(places < np.arange(41)[:, None], X[0], start)
            walks.append(np.diff(function(points), axis=0)[places].T)
    walked = np.mean(walks, axis=0)
    assert np.linalg.norm(values - walked) < 0.05 * np.linalg.norm(walked)
    small = abs(walked) < np.median(abs(walked))
    assert np.linalg.norm((values - walked)[small]) <= 0.3 * np.linalg.norm(walked[small]) + 1e-12


def test_a_raw_column_is_one_player_and_a_saved_model_agrees(tmp_path):
    X, y, rng = table()
    plant = rng.choice(["north", "south", "east"], len(y))
    frame = pd.DataFrame({"plant": plant, "a": X[:, 0], "b": X[:, 4], "site": "one"})
    y = X[:, 0] + 2 * (plant == "south") + 0.1 * rng.normal(size=len(y))
    with pytest.warns(UserWarning, match="site"):
        model = lsgdr.SDRRegressor().fit(frame, y)
    values = model.explain(frame[:20])
    south = 2.0 * (plant == "south")
    planted = np.c_[south - south.mean(), X[:, 0] - X[:, 0].mean(), 0 * X[:, :2]]
    assert_allclose(values, planted[:20], atol=0.1)
    assert not values[:, 3].any()
    model.save(tmp_path / "model")
    opened = lsgdr.load(tmp_path / "model")
    assert_array_equal(opened.explain(frame[:20]), values)
    by_schema = _core.Explainer(opened._model, np.empty((0, 0)))
    assert_array_equal(opened._map_rows(frame[:20], lambda _, X: by_schema.explain(X)), values)


def test_a_spectrum_is_explained_by_band():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(600) - np.array([[90], [330], [510]])) / 12) ** 2))
    amounts = rng.normal(size=(60, 3))
    X = amounts @ peaks + 0.01 * rng.normal(size=(60, 600))
    model = lsgdr.SDRRegressor().fit(X, amounts[:, 1] + 0.02 * rng.normal(size=60))
    bands = model.explain(X[:5], bands=10)
    assert_allclose(bands[:, 5], amounts[:5, 1] - amounts[:, 1].mean(), atol=0.1)
    assert_allclose(bands, model.explain(X[:5]).reshape(5, 10, 60).sum(axis=2), atol=0.02)
    assert_array_equal(model.explain(X[:5], bands=np.arange(0, 600, 60)), bands)
    display = WaterfallDisplay.from_estimator(model, X[:1], bands=10, ax=Figure().subplots())
    assert display.ax_.get_yticklabels()[0].get_text() == "x300 to x359"


@pytest.mark.parametrize("bands", [0, 6, True, 2.5, [1, 2], [0, 2, 2], [0, 5], [], "all"])
def test_bad_bands_are_refused(bands):
    model, X, _ = fitted("numbers")
    with pytest.raises(ValueError, match=r"bands is .* from 1 to 5"):
        model.explain(X[:1], bands=bands)


def test_a_cell_that_is_not_finite_is_named():
    model, X, _ = fitted("numbers")
    with pytest.raises(ValueError, match="infinity in row 1, column 3"):
        model.explain(np.r_[X[:1], [[0, 0, 0, np.inf, 0]]])


@pytest.mark.parametrize("kind", ["numbers", "classes"])
def test_the_waterfall_runs_from_the_expected_value_to_the_prediction(kind):
    model, X, function = fitted(kind)
    ax = WaterfallDisplay.from_estimator(model, X[:1], max_features=3, ax=Figure().subplots()).ax_
    scores = np.atleast_1d(function(X[:1])[0])
    assert len(ax.patches) == 4
    assert_allclose(ax.patches[0].get_x(), np.atleast_1d(model.expected_value_)[scores.argmax()])
    assert_allclose(ax.patches[-1].get_x() + ax.patches[-1].get_width(), scores.max())
    with pytest.raises(ValueError, match="X has 2 rows"):
        WaterfallDisplay.from_estimator(model, X[:2])


def test_a_model_of_an_earlier_release_asks_for_a_refit():
    model = lsgdr.load(ROOT / "tests/golden/v2/sdr_regressor.lsgdr")
    X = np.zeros((1, model.n_features_in_))
    assert not hasattr(model, "expected_value_")
    for ask in (model.explain, model.familiarity, lambda _: model.expected_value_):
        with pytest.raises(ValueError, match="Refit it"):
            ask(X)
