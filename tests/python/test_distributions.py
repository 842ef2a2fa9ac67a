"""Quantiles, intervals, standard deviations and densities of the regressors."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm, poisson

import lsgdr_native
from lsgdr_native import KernelRegressor, SDRRegressor

GOLDEN = Path(__file__).parents[1] / "golden" / "v1"
TRAIN, TEST = slice(600), slice(600, None)


def draw(law, rows=4600, seed=0):
    rng = np.random.default_rng(seed)
    X, noise, sign = rng.normal(size=(rows, 3)), rng.normal(size=rows), rng.choice([-1, 1], rows)
    y = {
        "normal": X[:, 0] + 0.5 * noise,
        "spread": X[:, 0] + 0.5 * np.exp(0.7 * X[:, 1]) * noise,
        "skewed": np.exp(0.5 * X[:, 0] + 0.6 * noise),
        "two modes": X[:, 0] + 2 * sign + 0.3 * noise,
        "counts": rng.poisson(np.exp(0.5 + 0.6 * X[:, 0])),
    }[law]
    return X, y


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage).T
    return (low <= y) & (y <= high)


@pytest.fixture(scope="module")
def skewed():
    X, y = draw("skewed")
    return KernelRegressor().fit(X[:300], y[:300]), X[TEST][:40], y[TEST][:40]


@pytest.mark.parametrize("law", ["normal", "spread", "skewed", "two modes"])
def test_intervals_cover_in_each_quarter_of_the_predictions(law):
    X, y = draw(law)
    model = SDRRegressor().fit(X[TRAIN], y[TRAIN])
    order = np.argsort(model.predict(X[TEST]))
    inside = covered(model, X[TEST], y[TEST])[order]
    assert_allclose(inside.reshape(4, -1).mean(axis=1), 0.9, atol=0.05)
    assert covered(model, X[TEST], y[TEST], 0.5).mean() == pytest.approx(0.5, abs=0.05)


def test_a_normal_law_is_found():
    X, y = draw("normal")
    model = KernelRegressor().fit(X[TRAIN], y[TRAIN])
    truth = norm.logpdf(y[TEST], X[TEST, 0], 0.5)
    assert (truth - model.log_density(X[TEST], y[TEST])).mean() < 0.03
    assert np.median(model.predict(X[TEST], return_std=True)[1]) == pytest.approx(0.5, rel=0.08)


@pytest.mark.parametrize("kind", [SDRRegressor, KernelRegressor])
def test_an_input_that_moves_only_the_spread_sets_the_width(kind):
    X, y = draw("spread")
    model = kind().fit(X[TRAIN], y[TRAIN])
    deviations = model.predict([[0, -1, 0], [0, 1, 0]], return_std=True)[1]
    assert_allclose(deviations, 0.5 * np.exp([-0.7, 0.7]), rtol=0.25)


def test_the_density_has_both_modes_even_as_they_move():
    X, noise = draw("normal")[0][TRAIN], np.random.default_rng(1).normal(size=600)
    y = np.where(np.arange(600) % 2, 1, -1) * (2 + np.tanh(X[:, 0])) + 0.2 * noise
    model = KernelRegressor().fit(X, y)
    for x in (-1, 1):
        mode = 2 + np.tanh(x)
        low, middle, high = model.log_density(np.tile([x, 0, 0], (3, 1)), [-mode, 0, mode])
        assert min(low, high) > middle + 2


def test_quantiles_of_a_positive_target_stop_at_zero(skewed):
    model, X, _ = skewed
    assert model.predict_quantiles(X, [1e-6, 0.001]).min() == 0


def test_quantiles_density_and_deviation_are_of_one_law():
    X, y = draw("skewed")
    model, X = KernelRegressor().fit(X[:300], y[:300] - 1), X[TEST][:40]
    levels = np.array([0.001, 0.05, 0.3, 0.5, 0.95, 0.999])
    step = 1e-7
    quantiles = model.predict_quantiles(X, levels)
    slopes = (model.predict_quantiles(X, levels + step) - quantiles) / step
    for column in range(len(levels)):
        densities = np.exp(model.log_density(X, quantiles[:, column]))
        assert_allclose(densities * slopes[:, column], 1, rtol=1e-2)
    assert_allclose(model.predict_interval(X), quantiles[:, [1, 4]])
    mean, deviation = model.predict(X, return_std=True)
    assert_array_equal(mean, model.predict(X))
    many = model.predict_quantiles(X, (np.arange(50_000) + 0.5) / 50_000)
    assert (np.diff(many) >= 0).all()
    assert_allclose(np.sqrt(((many - mean[:, None]) ** 2).mean(axis=1)), deviation, rtol=0.03)
    assert (quantiles[:, 4] - quantiles[:, 3] > 1.3 * (quantiles[:, 3] - quantiles[:, 1])).all()


@pytest.mark.parametrize("noise", [0, 0.2])
def test_intervals_widen_in_a_gap_and_beyond_the_data(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(2, 5, 150) * rng.choice([-1, 1], 150)
    model = KernelRegressor().fit(x[:, None], np.sin(3 * x) + noise * rng.normal(size=150))
    inside, gap, beyond, far = np.diff(model.predict_interval([[3.5], [0], [9], [1e4]])).ravel()
    assert min(gap, beyond) > 2 * inside
    assert far > beyond


def test_counts_get_probabilities_and_no_negative_quantiles():
    X, y = draw("counts")
    model = SDRRegressor().fit(X[TRAIN], y[TRAIN])
    chances = np.exp(model.log_density(np.zeros((60, 3)), np.arange(-20, 40)))
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert_allclose(chances[20:26], poisson.pmf(range(6), np.exp(0.5)), atol=0.06)
    assert model.predict_interval(X).min() == 0
    assert 0.88 < covered(model, X[TEST], y[TEST]).mean() < 0.97


def test_a_grid_of_settings_that_is_recovered_exactly_gets_narrow_intervals():
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=600) / 10
    X = (y + 1e-3 * rng.normal(size=600))[:, None]
    model = KernelRegressor(learn_scales=False).fit(X[:200], y[:200])
    assert np.diff(model.predict_interval(X[200:])).mean() < 0.01
    assert covered(model, X[200:], y[200:]).mean() > 0.8


def test_each_of_several_targets_has_its_own_law():
    X, y = draw("normal", 1200)
    Y = np.column_stack([y, np.full(1200, 3.0), 1e4 * draw("spread", 1200)[1]])
    model = KernelRegressor().fit(X[:300], Y[:300])
    intervals = model.predict_interval(X[300:])
    assert intervals.shape == (900, 3, 2)
    inside = (intervals[..., 0] <= Y[300:]) & (Y[300:] <= intervals[..., 1])
    assert_allclose(inside.mean(axis=0), [0.9, 1, 0.9], atol=0.05)
    assert model.predict_quantiles(X[:4], [0.1, 0.5, 0.6, 0.9]).shape == (4, 3, 4)
    assert_array_equal(model.predict(X[:4], return_std=True)[1][:, 1], 0)
    assert np.isfinite(model.log_density(X[:4], Y[:4])).tolist() == [[True, False, True]] * 4


def test_a_row_has_the_same_bits_alone_and_after_saving(skewed):
    model, X, _ = skewed
    batch = model.predict_interval(X)
    assert_array_equal([model.predict_interval(row[None])[0] for row in X], batch)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X), batch)


def test_a_model_without_a_law_says_to_refit():
    (path,) = GOLDEN.glob("*sdr_regressor*.lsgdr")
    model = lsgdr_native.load(path)
    X = np.zeros((2, model.n_features_in_))
    assert np.isfinite(model.gradient(X)).all()
    assert model.sufficiency_ is None
    with pytest.raises(ValueError, match="Refit"):
        model.predict_interval(X)


def test_bad_levels_and_targets_are_named(skewed):
    model, X, y = skewed
    for levels, message in [
        ([0.5, 1], "quantiles holds 1"),
        ([np.nan], "quantiles holds nan"),
        ([], "at least one level"),
        ([[0.5]], "one dimension"),
        ("median", "must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict_quantiles(X, levels)
    for coverage in (90, 0, "wide"):
        with pytest.raises(ValueError, match="coverage is"):
            model.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="y has 39 rows"):
        model.log_density(X, y[1:])
    with pytest.raises(ValueError, match="y contains NaN in row 3"):
        model.log_density(X, np.where(np.arange(40) == 3, np.nan, y))
