"""ActiveSubspace, with and without known gradients."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsgdr_native
from lsgdr_native import ActiveSubspace, GradientWarning

BOUNDS = np.array([[1, 4], [100, 300], [0.01, 0.03], [-1, 1], [5, 6]])


def pendulum(length, mass, drag, idle, gravity):
    return np.sqrt(length / gravity) * np.exp(3000 * drag / mass) + 0 * idle


def runs(count, seed=0, function=pendulum, bounds=BOUNDS):
    X = np.random.default_rng(seed).uniform(*np.transpose(bounds), (count, len(bounds)))
    slopes = [function(*(X + 1e-30j * step).T).imag / 1e-30 for step in np.eye(len(bounds))]
    return X, function(*X.T), np.transpose(slopes)


def relative_error(model, **problem):
    X, y, _ = runs(500, 99, **problem)
    return np.sqrt(np.mean((model.predict(X) - y) ** 2)) / y.std()


def eigen(gradients, scales):
    _, lengths, axes = np.linalg.svd(gradients * scales, full_matrices=False)
    return lengths**2 / len(gradients), axes


def sine(a, b):
    return np.sqrt(max(1 - (a @ b) ** 2, 0))


@pytest.mark.parametrize("bounds", [None, BOUNDS])
def test_known_gradients_give_their_own_eigenvectors(bounds):
    X, y, gradients = runs(25)
    model = ActiveSubspace(2, bounds=bounds).fit(X, y, gradients)
    scales = X.std(axis=0) if bounds is None else np.diff(BOUNDS).ravel() / 2
    values, axes = eigen(gradients, scales)
    assert_allclose(model.scales_, scales)
    assert_allclose(model.eigenvalues_, values, atol=1e-12)
    assert_allclose(abs(model.components_ * scales @ axes[:2].T), np.eye(2), atol=1e-8)
    assert_allclose(model.transform(X), (X - X.mean(axis=0)) @ model.components_.T, atol=1e-10)


def test_values_alone_give_the_directions_importances_and_a_close_surrogate():
    X, y, gradients = runs(100)
    model = ActiveSubspace().fit(X, y)
    values, axes = eigen(gradients, X.std(axis=0))
    assert sine(model.components_[0] * model.scales_, axes[0]) < 0.005
    assert_allclose(model.eigenvalues_[:2], values[:2], rtol=0.03)
    assert relative_error(model) < 0.003
    many, other = np.repeat(X, 100, axis=0), np.tile(X, (100, 1))
    totals = [
        np.mean((pendulum(*np.where(np.arange(5) == j, other, many).T) - np.repeat(y, 100)) ** 2)
        for j in range(5)
    ]
    assert_allclose(model.feature_importances_, totals / np.sum(totals), atol=0.04)


def test_gradients_are_fitted_with_the_values():
    X, y, gradients = runs(15)
    model = ActiveSubspace().fit(X, y, gradients)
    assert relative_error(model) < relative_error(ActiveSubspace().fit(X, y)) / 5
    assert_allclose(model.gradient(X) * model.scales_, gradients * model.scales_, atol=1e-3)
    new, step = runs(5, 1)[0], 1e-4 * model.scales_
    change = model.predict(new + step) - model.predict(new - step)
    assert_allclose(2 * model.gradient(new) @ step, change, rtol=1e-3, atol=1e-8)


def test_a_product_of_powers_is_fitted_in_logarithms_and_answered_in_its_own_units():
    problem = {"function": lambda a, b, c: a**3 * b**2 / c, "bounds": [[1, 5]] * 3}
    X, y, _ = runs(40, **problem)
    model = ActiveSubspace().fit(X, y)
    new, truth, gradients = runs(300, 1, **problem)
    assert np.median(abs(model.predict(new) / truth - 1)) < 0.005
    assert np.median(abs(model.gradient(new) / gradients - 1)) < 0.02
    low, high = model.predict_interval(new).T
    assert np.mean((low < truth) & (truth < high)) > 0.75
    assert np.median((high - low) / truth) < 0.1


def test_gradients_with_a_bias_do_no_harm():
    X, y, gradients = runs(60)
    biased = ActiveSubspace().fit(X, y, gradients * [1.2, 0.85, 1.1, 1, 0.8])
    assert not biased.fallbacks_
    assert relative_error(biased) < 2 * relative_error(ActiveSubspace().fit(X, y))


def test_more_gradients_than_are_solved_exactly_still_count():
    curvatures = np.linspace(0.5, 1.5, 40)
    problem = {"function": lambda *x: curvatures @ np.square(x), "bounds": [[-1, 1]] * 40}
    X, y, gradients = runs(60, **problem)
    model = ActiveSubspace().fit(X, y, gradients)
    # Only 30 rows' gradients are in the exact system.
    assert np.linalg.norm(model.gradient(X) - gradients) < 0.02 * np.linalg.norm(gradients)


def test_k_is_that_of_a_ridge_function():
    problem = {
        "function": lambda a, b, c, d, e: np.sin(a + b + c) + (c - d + e) ** 2 / 3,
        "bounds": [[-1, 1]] * 5,
    }
    X, y, gradients = runs(120, **problem)
    for model in (ActiveSubspace().fit(X, y), ActiveSubspace().fit(X[:20], y[:20], gradients[:20])):
        assert model.n_components_ == 2
        assert model.subspace_errors_[1] < 0.05


def test_the_intervals_hold_the_truth():
    values, axes = eigen(runs(100_000, 99)[2], np.diff(BOUNDS).ravel() / 2)
    held = []
    for seed in range(12):
        model = ActiveSubspace(bounds=BOUNDS).fit(*runs(30, seed)[:2])
        low, high = model.eigenvalue_intervals_[0]
        miss = sine(model.components_[0] * model.scales_, axes[0])
        held.append([low < values[0] < high, miss < model.subspace_errors_[0] < 0.5])
    assert (np.sum(held, axis=0) >= 10).all()


def test_a_direction_that_the_runs_cannot_show_is_called_unknown():
    problem = {"function": lambda *x: sum(x) + np.sin(9 * x[0]), "bounds": [[-1, 1]] * 12}
    model = ActiveSubspace().fit(*runs(30, **problem)[:2])
    assert model.subspace_errors_[1] == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda g: -g,
        lambda g: 1000 * g,
        lambda g: g * np.diff(BOUNDS).ravel() / 2,
        lambda g: 0 * g,
    ],
)
def test_gradients_that_disagree_are_left_out_with_a_warning(spoil):
    X, y, gradients = runs(40)
    with pytest.warns(GradientWarning, match="units"):
        model = ActiveSubspace().fit(X, y, spoil(gradients))
    assert_allclose(model.components_, ActiveSubspace().fit(X, y).components_, rtol=1e-3, atol=1e-4)
    assert "disagree" in model.fallbacks_[0]


def test_true_gradients_of_a_rough_function_draw_no_warning():
    problem = {"function": lambda a, b: a + 0.05 * np.sin(60 * b), "bounds": [[-1, 1]] * 2}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = ActiveSubspace().fit(*runs(30, **problem))
    assert abs(model.components_[0, 1] * model.scales_[1]) > 0.9


def test_it_saves_whole(tmp_path):
    X, y, gradients = runs(12)
    model = ActiveSubspace(bounds=BOUNDS).fit(X, y, gradients)
    model.save(tmp_path / "model")
    loaded = lsgdr_native.load(tmp_path / "model")
    assert_array_equal(loaded.bounds, BOUNDS)
    assert_array_equal(loaded.eigenvalue_intervals_, model.eigenvalue_intervals_)
    assert_array_equal(loaded.predict_interval(1.1 * X), model.predict_interval(1.1 * X))


def test_chunks_carry_the_weights_and_the_gradients():
    X, y, gradients = runs(20)
    weights = np.linspace(0.5, 2, 20)
    whole = ActiveSubspace().fit(X, y, gradients, weights)
    assert_allclose(
        whole.eigenvalues_.sum(),
        np.average(((gradients * whole.scales_) ** 2).sum(axis=1), weights=weights),
    )
    pieces = (np.split(values, [3, 11]) for values in (X, y, weights, gradients))
    chunked = ActiveSubspace().fit_chunks(list(zip(*pieces, strict=True)))
    assert_allclose(chunked.components_, whole.components_)
    assert_allclose(chunked.predict(1.1 * X), whole.predict(1.1 * X))


def test_bad_gradients_bounds_and_targets_are_named():
    X, y, gradients = runs(12)
    with pytest.raises(ValueError, match=r"gradients.*\(12, 4\)"):
        ActiveSubspace().fit(X, y, gradients[:, 1:])
    with pytest.raises(ValueError, match=r"gradient.*NaN"):
        ActiveSubspace().fit(X, y, np.where(X > 200, np.nan, gradients))
    with pytest.raises(ValueError, match="bounds is 2 x 5"):
        ActiveSubspace(bounds=BOUNDS.T).fit(X, y)
    with pytest.raises(ValueError, match="bounds holds 5 and 6 for column 0"):
        ActiveSubspace(bounds=BOUNDS[::-1]).fit(X, y)
    with pytest.raises(ValueError, match="one column of numbers"):
        ActiveSubspace().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="at most 512"):
        ActiveSubspace().fit(np.tile(X, 200), y)
