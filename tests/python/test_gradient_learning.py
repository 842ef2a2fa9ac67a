"""The solver against a dense one, planted answers, and the estimators' own rules."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.datasets import load_wine, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel

from lsgdr_native import GradientLearningClassifier as Classifier
from lsgdr_native import GradientLearningRegressor as Regressor
from lsgdr_native import subspace_error
from lsgdr_native.datasets import make_problem
from reference.gradient_learning import Reference
from reference.gradient_problems import BLOCK_FEATURES, RING_FEATURES, blocks, ranks_first, ring

FIXED = {"lambda_f": 1e-4, "lambda_gradient": 1e-4}
EXACT = {**FIXED, "kernel_width": 0.25, "tol": 1e-13, "debias": False, "importance": "rkhs"}


def assert_close(actual, expected, share):
    assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("weighted", [False, True])
def test_regression_agrees_with_a_dense_solve(weighted):
    X, y, _ = make_problem("c")
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if weighted else None
    model = Regressor(**EXACT).fit(X, y, weights)
    reference = Reference(X, y, (1e-4, 1e-4), 0.25, weights=weights)
    new = make_problem("c", random_state=1)[0]
    assert_close(model.predict(new), reference.function(new), 1e-10)
    assert_close(model.gradient(new), reference.gradient(new), 1e-10)
    norms = reference.rkhs_norms()
    assert_close(model.feature_importances_, norms / norms.sum(), 1e-10)


def test_classification_agrees_with_a_dense_newton_solve():
    X, y, _ = make_problem("c")
    labels = np.where(y > np.quantile(y, 0.4), 1, -1)
    model = Classifier(**EXACT).fit(X, labels)
    reference = Reference(X, labels, (1e-4, 1e-4), 0.25, logistic=True)
    assert_close(logit(model.predict_proba(X)[:, 1]), reference.function(X), 1e-10)
    assert_close(model.gradient(X), reference.gradient(X), 1e-10)
    assert_array_equal(model.predict(X), np.sign(reference.function(X)))


def test_wide_data_loses_nothing_in_the_span_of_its_rows():
    X, y = ring(np.random.default_rng(0), rows=14, features=24)
    settings = {**EXACT, "lambda_f": 1e-3, "lambda_gradient": 1e-3, "kernel_width": 1}
    model = Classifier(**settings).fit(X, y)
    reference = Reference(X, y, (1e-3, 1e-3), 1, logistic=True)
    assert_close(model.gradient(X), reference.gradient(X), 1e-10)
    norms = reference.rkhs_norms()
    assert_close(model.feature_importances_, norms / norms.sum(), 1e-10)


@pytest.mark.parametrize("kind", [Regressor, Classifier])
@pytest.mark.parametrize("neighbours", [99, 95])  # Four more partners come at random.
def test_all_neighbours_give_the_answer_of_all_pairs(kind, neighbours):
    X, y, _ = make_problem("c")
    y = y > np.median(y) if kind is Classifier else y
    dense, edges = (kind(**EXACT, n_neighbors=k).fit(X, y) for k in ("auto", neighbours))
    assert_close(edges.gradient(X), dense.gradient(X), 1e-10)


def test_debiasing_is_kernel_ridge_regression_and_keeps_the_gradient():
    X, y, _ = make_problem("c")
    model = Regressor(**{**EXACT, "debias": True}).fit(X, y)
    reference = Reference(X, y, (1e-4, 1e-4), 0.25)
    assert_close(model.predict(X + 0.1), reference.ridge_function(X + 0.1, y, 1e-4), 1e-10)
    assert_close(model.gradient(X), reference.gradient(X), 1e-10)


@pytest.mark.parametrize(("penalty", "most"), [(1e-4, 30), (1e-6, 60)])
def test_the_preconditioner_keeps_iterations_few(penalty, most):
    """Plain conjugate gradients take about 150 and 1,100."""
    X, y, _ = make_problem("quad4")
    assert Regressor(lambda_f=penalty, lambda_gradient=penalty, tol=1e-8).fit(X, y).n_iter_ <= most


def test_refits_sharpen_the_directions():
    X, y, directions = make_problem("quad1", n_samples=300)
    plain, refitted = (Regressor(1, **FIXED, n_refits=n).fit(X, y) for n in (0, 2))
    error = subspace_error(refitted.components_, directions)
    assert error < min(0.1, 0.7 * subspace_error(plain.components_, directions))


def test_defaults_find_the_directions_and_predict():
    X, y, directions = make_problem("quad4", n_samples=1500)
    model = Regressor().fit(X[:500], y[:500])
    assert model.n_components_ == 4
    assert subspace_error(model.components_, directions) < 0.35
    assert model.score(X[500:], y[500:]) > 0.97
    assert model.cv_function_.shape[1] == model.cv_gradient_.shape[1] == 3


@pytest.mark.parametrize("rows", [300, 5000])
def test_defaults_follow_a_wavy_function_in_few_dimensions(rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (rows, 1))
    model = Regressor().fit(X, np.sin(3 * X[:, 0]) + 0.2 * rng.standard_normal(rows))
    truth = 3 * np.cos(3 * X)
    assert np.linalg.norm(model.gradient(X) - truth) < 0.2 * np.linalg.norm(truth)


def test_a_binary_column_has_a_gradient_in_long_data():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal(3000), rng.integers(2, size=3000)])
    model = Regressor().fit(X, X @ [1, 2] + 0.1 * rng.standard_normal(3000))
    assert_allclose(model.gradient(X).mean(axis=0), [1, 2], rtol=0.15)


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_long_data_gives_the_same_bits_on_any_threads(kind):
    X, y, directions = make_problem("quad1", n_samples=9000, n_features=4)
    y = y > 0.5 if kind is Classifier else y
    one, two = (kind(1, **FIXED, n_centers=60, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.gradient(X[:50]), two.gradient(X[:50]))
    assert subspace_error(one.components_, directions) < 0.1


@pytest.mark.parametrize(("draw", "features"), [(blocks, BLOCK_FEATURES), (ring, RING_FEATURES)])
def test_the_ranking_comes_from_the_labels_and_not_from_the_variances(draw, features):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = draw(rng)
        model = Classifier().fit(X, y)
        assert ranks_first(model, features)
        assert model.score(*draw(rng, 400)) > 0.85
        control = Classifier().fit(X, rng.permutation(y))
        assert not ranks_first(control, features)


def test_noise_does_not_take_over_the_ranking_of_a_narrow_table():
    X, y = make_friedman1(300, 10, noise=1, random_state=0)
    assert ranks_first(Regressor().fit(X, y), set(range(5)))


def test_standardising_hides_the_ring():
    X, y = ring(np.random.default_rng(0))
    assert not ranks_first(Classifier(standardize=True).fit(X, y), RING_FEATURES)


def test_golub_leukaemia(data_file):
    table = pd.read_csv(data_file("leukemia.csv")).to_numpy()
    X, y = table[:, :-1].astype(float), table[:, -1]
    assert np.sum(Classifier().fit(X[:38], y[:38]).predict(X[38:]) != y[38:]) <= 2


def test_scikit_learn_selects_features_with_it():
    X, y = ring(np.random.default_rng(0))
    ranker = Classifier(lambda_f=1e-4, lambda_gradient=1e-2)
    for selector in (
        SelectFromModel(ranker, max_features=2),
        RFE(ranker, n_features_to_select=2, step=0.4),
    ):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [0, 1]


def test_more_classes_are_each_learned_against_the_rest():
    X, y = load_wine(return_X_y=True)
    model = Classifier(**FIXED, standardize=True).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.93
    alone = [Classifier(**FIXED, standardize=True).fit(X[::2], y[::2] == k) for k in range(3)]
    shares = np.column_stack([each.predict_proba(X)[:, 1] for each in alone])
    assert_close(model.predict_proba(X), shares / shares.sum(axis=1, keepdims=True), 1e-4)
    assert_close(model.gradient(X), np.stack([each.gradient(X) for each in alone], axis=1), 1e-4)


def test_several_targets_are_each_learned_as_if_alone():
    X, y, _ = make_problem("c")
    Y = np.column_stack([y, np.full(len(y), 7), 100 * X[:, 3]])
    model = Regressor(**EXACT).fit(X, Y)
    assert_array_equal(model.predict(X)[:, 1], 7)
    for k in (0, 2):
        alone = Regressor(**EXACT).fit(X, Y[:, k])
        assert_close(model.predict(X)[:, k], alone.predict(X), 1e-10)
        assert_close(model.gradient(X)[:, k], alone.gradient(X), 1e-10)
    gradients = model.gradient(X).reshape(-1, 4)
    assert_close(model.gradient_outer_product(), gradients.T @ gradients / len(X), 1e-10)


def test_standardising_makes_units_and_origin_irrelevant():
    X, y, _ = make_problem("c")
    units = np.array([1e-150, 1, 2.54e150, 3])
    moved = (X + np.array([0, 1e3, -7, 0.1])) * units
    before, after = (Regressor(2, standardize=True).fit(inputs, y) for inputs in (X, moved))
    assert_close(after.components_ * units, before.components_, 1e-5)
    assert_close(after.gradient(moved) * units, before.gradient(X), 1e-5)
    assert_close(after.feature_importances_, before.feature_importances_, 1e-5)
    assert_close(after.predict(moved), before.predict(X), 1e-5)


@pytest.mark.parametrize("unit", [1e-100, 3.7, 1e200])
def test_a_common_unit_and_a_rotation_change_nothing(unit):
    X, y, _ = make_problem("c")
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0]
    moved = (X @ turn + 50) * unit
    before, after = (Regressor(2, **EXACT).fit(inputs, y) for inputs in (X, moved))
    assert_close(after.gradient(moved) * unit, before.gradient(X) @ turn, 1e-9)
    assert subspace_error(after.components_, before.components_ @ turn) < 1e-8


def test_wide_data_may_be_sparse_and_have_constant_columns():
    X, y = blocks(np.random.default_rng(0))
    X[np.abs(X) < 0.3] = 0
    padded = sparse.csr_array(np.insert(X, [0, 30], 0, axis=1))
    dense, model = (Classifier(**FIXED).fit(inputs, y) for inputs in (X, padded))
    assert_close(np.delete(model.gradient(padded), [0, 31], axis=1), dense.gradient(X), 1e-10)
    assert not model.gradient(padded)[:, [0, 31]].any()


def test_rows_beyond_every_kernel_get_the_mean():
    X, y, _ = make_problem("c")
    model = Regressor(**FIXED).fit(X, y)
    assert_allclose(model.predict(X[:3] * 1e250), y.mean())
    assert_allclose(model.gradient(X[:3] * 1e250), 0, atol=1e-100)


def test_an_unreached_tolerance_warns():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 2)), rng.standard_normal(200)
    model = Regressor(lambda_f=1e-12, lambda_gradient=1e-12, kernel_width=0.1, bandwidth=0.02)
    with pytest.warns(ConvergenceWarning, match="tol=1e-14"):
        model.set_params(tol=1e-14).fit(X, y)


@pytest.mark.parametrize(
    ("params", "shape", "cause"),
    [
        ({"lambda_f": 1e-30}, (20, 3), "lambda_f is 1e-30"),
        ({"bandwidth": 0.01, **FIXED}, (20, 50), "bandwidth is 0.01"),
        ({"n_centers": 5000}, (5000, 2), "n_centers is 5000"),
        ({"n_neighbors": 4000}, (50_000, 2), "n_neighbors=4000 would need"),
        ({}, (3001, 3001), "one of the two must be at most 3000"),
    ],
)
def test_impossible_work_is_refused(params, shape, cause):
    X = np.random.default_rng(0).random(shape, np.float32)
    with pytest.raises(ValueError, match=cause):
        Regressor(**params).fit(X, X[:, 0])


def test_scales_that_would_lose_all_digits_are_refused():
    X, y, _ = make_problem("c")
    with pytest.raises(ValueError, match="standardize=True"):
        Regressor(**FIXED).fit(X * 1e-200, y)
    X[::6, 0] = 1e12  # Too many to set aside.
    with pytest.raises(ValueError, match="outliers"):
        Regressor(**FIXED).fit(X, y)


def test_the_example_draws_both_figures(tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/gradient_figures.py"))["main"](
        tmp_path
    )
    assert {path.name for path in tmp_path.iterdir()} == {
        "gradient-blocks.png",
        "gradient-ring.png",
    }


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("order", "least_weight"), [("C", 0), ("C", 1), ("F", 1)])
def test_very_wide_rows_read_in_one_copy_give_the_usual_fit(standardize, order, least_weight):
    rng = np.random.default_rng(0)
    X = np.asarray(5 + rng.normal(size=(24, 301)) * rng.uniform(0.5, 2, 301), order=order)
    X[:, 7], X[20:] = 0.1, X[:4]
    y, weights = X[:, :30].sum(axis=1), least_weight + np.arange(24) % 5
    settings = {"lambda_f": 1e-3, "lambda_gradient": 1e-2, "tol": 1e-9, "standardize": standardize}
    # Sparse rows take the usual way.
    quick, usual = (
        Regressor(2, **settings).fit(rows, y, weights) for rows in (X, sparse.csr_array(X))
    )
    assert not quick.components_[:, 7].any()
    for name in ("components_", "eigenvalues_", "feature_importances_", "mean_"):
        assert_allclose(getattr(quick, name), getattr(usual, name), rtol=1e-5, atol=1e-8)
    assert_allclose(quick.predict(X + 0.3), usual.predict(X + 0.3), atol=1e-6)
    assert_allclose(quick.gradient(X), usual.gradient(X), atol=1e-6)
    X[3, 200] = np.nan
    with pytest.raises(ValueError, match="NaN in row 3, column 200"):
        quick.fit(X, y)
