"""Awkward data must not mislead the predictors under their default settings."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV

from lsgdr_native import AdaptiveSDR, KernelRegressor, SDRRegressor


def smooth(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    mean = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] ** 2 / 2
    return X, mean + 0.3 * rng.normal(size=rows), mean


def error(model):
    X, y, _ = smooth(2000, 1)
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def clean():
    return error(SDRRegressor().fit(*smooth()[:2]))


@pytest.mark.parametrize("wild", [np.tile([100, -100], 5), -999, 20])
@pytest.mark.parametrize("place", [np.asarray, lambda X: da.from_array(X, (200, -1))])
def test_gross_outliers_in_y_are_set_aside_and_named(clean, wild, place):
    X, y, _ = smooth()
    y[7::50] = wild
    with pytest.warns(UserWarning, match="Set aside 10 row.* in row 7, column 0 of y"):
        model = SDRRegressor().fit(place(X), y)
    assert error(model) < 1.2 * clean
    assert model.feature_importances_[:3].sum() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_y_keeps_its_rows_and_gets_its_mean(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 3))
    y = np.exp(X[:, 0] / 2 + 1.3 * rng.normal(size=600))
    model = SDRRegressor().fit(X, y)
    assert not any("Set aside" in sentence for sentence in model.fallbacks_)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)


def test_far_values_that_x_explains_are_kept():
    X, y, _ = smooth()
    far = X[:, 3] > 2
    model = SDRRegressor().fit(X, y + 100 * far)
    assert model.predict(X[far]).mean() > 80


@pytest.mark.parametrize("make", [SDRRegressor, KernelRegressor])
def test_a_huge_cell_costs_the_core_only_its_row(make):
    X, y, _ = smooth()
    others = make(missing="error").fit(X[1:], y[1:])
    X[0, 1] = 1e20
    with pytest.warns(UserWarning, match=r"1e\+20 in row 0, column 1 of X"):
        model = make(missing="error").fit(X, y)
    assert_array_equal(model.predict(X[1:]), others.predict(X[1:]))


@pytest.mark.parametrize("make", [SDRRegressor, AdaptiveSDR])
def test_a_code_for_missing_values_does_not_hide_its_input_from_the_core(make):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X[:342:14, 2] = -999
    with pytest.warns(UserWarning, match="-999 in row 0, column 2 of X"):
        assert make(missing="error").fit(X[:342], y[:342]).p_values_[2] < 1e-4


@pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")
def test_a_doubtful_test_does_not_switch_the_prediction_off(data_file):
    table = pd.read_csv(data_file("gasoline.csv")).to_numpy()
    rng = np.random.default_rng(0)
    ours, ridge = [], []
    for _ in range(6):
        rows = rng.permutation(60)
        X, y = table[rows, :-1] + 0.02 * rng.normal(size=(60, 401)), table[rows, -1]
        for errors, model in ((ours, SDRRegressor()), (ridge, RidgeCV(np.logspace(-3, 3, 20)))):
            errors.append(np.mean((model.fit(X[:40], y[:40]).predict(X[40:]) - y[40:]) ** 2))
    assert np.mean(ours) < 1.2 * np.mean(ridge)


@pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")
def test_predictions_fade_with_the_signal():
    def spread(slope, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 5))
        return SDRRegressor().fit(X, slope * X[:, 0] + rng.normal(size=200)).predict(X).std()

    none, weak, clear = (np.array([spread(s, seed) for seed in range(8)]) for s in (0, 0.2, 0.4))
    assert none.mean() < 0.05 < weak.mean() < 0.2 < clear.min()
    assert ((weak > 0) & (weak < 0.1)).any()


def test_a_label_seen_once_is_shrunk(data_file):
    table = pd.read_csv(data_file("panel/ames.csv"))
    table = pd.concat([table[table.Misc_Feature == "Elev"], table[table.Misc_Feature != "Elev"]])
    X, y = table.iloc[:600, :-1], table.iloc[:600, -1]
    with warnings.catch_warnings(record=True):
        model = SDRRegressor().fit(X, y)
    moves = model.predict(X.assign(Misc_Feature="Elev")) - model.predict(X)
    assert np.abs(moves).mean() < 0.1 * y.std()
    assert model.feature_importances_[X.columns.get_loc("Misc_Feature")] < 0.01


@pytest.mark.parametrize("make", [SDRRegressor, KernelRegressor])
def test_a_lone_label_on_a_wild_row_is_shrunk(make):
    X, y, _ = smooth(300)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=["lone"] + ["a", "b", "c"] * 99 + ["a"] * 2)
    y[0] -= 2
    model = make().fit(frame, y)
    moves = model.predict(frame.assign(kind="lone")) - model.predict(frame.assign(kind="a"))
    assert np.abs(moves).mean() < 0.05


@pytest.mark.parametrize("make", [SDRRegressor, AdaptiveSDR])
def test_a_rare_label_among_missing_ones_is_no_far_value(make):
    X, y, _ = smooth(400)
    kinds = np.resize(["rare"] + [None] * 4 + ["usual"] * 20, 400)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=kinds)
    model = make().fit(frame, y + 2 * (kinds == "rare"))
    assert not any("Set aside" in sentence for sentence in model.fallbacks_)
    assert model.p_values_[-1] < 1e-6


def test_intervals_widen_by_what_is_unknown():
    rng = np.random.default_rng(0)
    labels, effects = rng.integers(8, size=2400), rng.normal(size=2400)
    X = pd.DataFrame({"x": rng.normal(size=2400), "site": [f"s{label}" for label in labels]})
    noise = 0.2 * rng.normal(size=2400)
    y = X.x + effects[labels] + noise
    model = SDRRegressor().fit(X[:400], y[:400])
    for rows, truth in (
        (X, y),
        (X.assign(x=np.nan), y),
        (X.assign(site="new"), X.x + effects + noise),
    ):
        with warnings.catch_warnings(record=True):
            low, high = model.predict_interval(rows[400:]).T
        assert 0.8 < np.mean((low < truth[400:]) & (truth[400:] < high)) < 0.97


def test_a_target_that_is_never_negative_is_never_predicted_so():
    X, y, _ = smooth()
    model = SDRRegressor().fit(X, np.maximum(y - 1, 0))
    X = 2 * smooth(2000, 1)[0]
    assert model.predict(X).min() == 0 and model.predict_interval(X).min() == 0
    assert SDRRegressor().fit(*smooth()[:2]).predict(X).min() < -1


@pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_importances_agree_with_the_tests_under_a_weak_signal(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 8))
    model = SDRRegressor().fit(X, 0.16 * X[:, 0] + rng.normal(size=1000))
    assert model.feature_importances_.argmax() == model.p_values_.argmin() == 0
    assert model.feature_importances_[model.p_values_ > 0.1].sum() < 0.1
    assert model.held_out_skill_ < 0.06


def test_importances_of_a_spectrum_are_spread_over_its_bands(data_file):
    table = pd.read_csv(data_file("gasoline.csv")).to_numpy()
    assert SDRRegressor().fit(table[:, :-1], table[:, -1]).feature_importances_.max() < 0.06


def test_a_step_among_many_inputs_gets_its_share_of_the_importance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 70))
    y = np.sign(X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=400)
    assert SDRRegressor().fit(X, y).feature_importances_[:2] == pytest.approx(0.5, abs=0.12)


def test_a_tiny_target_is_not_taken_for_counts():
    X, y, _ = smooth(100)
    assert SDRRegressor().fit(X, 1e-11 * y).score(X, 1e-11 * y) > 0.8
