"""The gradient outer product, and the graph and inverse-regression covariance made from it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from lsgdr_native import GradientLearningRegressor as Regressor
from lsgdr_native.datasets import make_problem
from reference.gradient_learning import implied_outer_product, inverse_regression

FIXED = {"lambda_f": 1e-4, "lambda_gradient": 1e-4}
BETA = np.array([1, -1, 0.5, 0, 0])
COVARIANCE = 0.7 ** np.abs(np.arange(5) - np.arange(5)[:, None])


def relative_gap(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("features", [4, 60])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("n_refits", [0, 1])
def test_every_output_follows_from_the_gradients(features, standardize, n_refits):
    X, y, _ = make_problem("c", n_samples=40, n_features=features)
    X *= np.linspace(1, 3, features)
    model = Regressor(2, **FIXED, standardize=standardize, n_refits=n_refits, importance="gop")
    raw = model.fit(X, y).gradient(X)
    units = X.std(axis=0) if standardize else 1
    gradients = raw * units / (y.std() if standardize else 1)
    outer = gradients.T @ gradients / len(X)
    values, vectors = np.linalg.eigh(outer)

    assert relative_gap(model.gradient_outer_product(), outer) < 1e-10
    assert relative_gap(model.gop_factor_.T @ model.gop_factor_, outer) < 1e-10
    assert len(model.gop_factor_) <= min(X.shape)
    assert relative_gap(model.eigenvalues_, values[::-1]) < 1e-10
    assert relative_gap(model.feature_importances_, np.diag(outer) / np.trace(outer)) < 1e-10
    assert_allclose(np.abs(model.components_ * units @ vectors[:, :-3:-1]), np.eye(2), atol=1e-9)

    precision = np.linalg.inv(outer + 0.03 * values[-1] * np.eye(features))
    roots = np.sqrt(np.diag(precision))
    graph = np.eye(features) - precision / np.outer(roots, roots)
    assert_allclose(model.dependence_graph(ridge=0.03), graph, atol=1e-10)

    pushed = raw @ np.cov(X, rowvar=False, bias=True)
    implied = pushed.T @ pushed / len(X) / y.var()
    assert relative_gap(model.inverse_regression_covariance(), implied) < 1e-10


def test_blocks_are_picked_by_position_name_or_mask():
    X, y, _ = make_problem("c")
    model = Regressor(**FIXED).fit(pd.DataFrame(X, columns=list("abcd")), y)
    for method in ("gradient_outer_product", "dependence_graph", "inverse_regression_covariance"):
        block = getattr(model, method)
        whole = block()
        assert_array_equal(block([3, 1]), whole[np.ix_([3, 1], [3, 1])])
        assert_array_equal(block(["d", "b"]), block([3, 1]))
        assert_array_equal(block([False, True, False, True]), block([1, 3]))
        for features in ([4], [-1], ["e"], [], [True], [0.5], 2, [[0]]):
            with pytest.raises(ValueError, match="features"):
                block(features)
        with pytest.raises(NotFittedError):
            getattr(Regressor(), method)()
    with pytest.raises(ValueError, match="ridge is 0"):
        model.dependence_graph(ridge=0)


def test_very_wide_data_gives_blocks_but_not_the_whole():
    X = np.random.default_rng(0).standard_normal((8, 30_000))
    model = Regressor(**FIXED).fit(X, X[:, 0])
    assert model.dependence_graph([0, 29_999]).shape == (2, 2)
    with pytest.raises(ValueError, match="4 GiB"):
        model.gradient_outer_product()


def test_a_linear_function_gives_its_slopes_outer_product():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 5))
    model = Regressor().fit(X, X @ BETA + 0.1 * rng.standard_normal(300))
    assert relative_gap(model.gradient_outer_product(), np.outer(BETA, BETA)) < 0.04


def test_the_graph_links_features_that_act_together():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 6))
    y = (X[:, 0] + X[:, 1]) ** 2 + (X[:, 2] - X[:, 3]) ** 2 + 0.3 * rng.standard_normal(400)
    expected = np.zeros((6, 6))
    expected[0, 1], expected[2, 3] = 0.8, -0.8
    graph = Regressor(**FIXED).fit(X, y).dependence_graph()
    assert_allclose(graph, expected + expected.T, atol=0.1)


def gaussian_linear_model(rows):
    """Half of y's variance is noise."""
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal(np.zeros(5), COVARIANCE, rows)
    return X, X @ BETA + np.sqrt(BETA @ COVARIANCE @ BETA) * rng.standard_normal(rows)


def test_proposition_one_holds_without_its_factor_for_the_noise():
    X, y = gaussian_linear_model(1_000_000)
    corrected = implied_outer_product(X, y)
    assert relative_gap(corrected, np.outer(BETA, BETA)) < 0.01
    as_printed = (1 - np.var(y - X @ BETA) / y.var()) ** 2 * corrected
    assert relative_gap(as_printed, np.outer(BETA, BETA)) == pytest.approx(0.75, abs=0.01)


def test_the_implied_covariance_is_that_of_inverse_regression():
    X, y = gaussian_linear_model(200_000)
    model = Regressor(n_centers=60).fit(X[:8000], y[:8000])
    assert relative_gap(model.inverse_regression_covariance(), inverse_regression(X, y)) < 0.15


def test_linear_pieces_add_their_outer_products():
    """In regions that are Gaussian themselves, Proposition 1 holds for each and sums."""
    rng = np.random.default_rng(0)
    slopes, shares = np.array([[1, 0.5, 0], [0, -1, 1.5]]), np.array([0.3, 0.7])
    region = rng.choice(2, 200_000, p=shares)
    X = rng.standard_normal((len(region), 3))
    y = np.sum(X * slopes[region], axis=1) + 0.3 * rng.standard_normal(len(X))
    X[:, 0] += 12 * region
    expected = slopes.T * shares @ slopes
    pieces = [implied_outer_product(X[region == r], y[region == r]) for r in range(2)]
    assert relative_gap(np.tensordot(shares, pieces, 1), expected) < 0.02
    model = Regressor(n_centers=150).fit(X[:2000], y[:2000])
    assert relative_gap(model.gradient_outer_product(), expected) < 0.1


def test_the_implied_covariance_needs_one_target():
    X, y, _ = make_problem("c")
    with pytest.raises(ValueError, match="several targets"):
        Regressor(**FIXED).fit(X, np.column_stack([y, -y])).inverse_regression_covariance()
