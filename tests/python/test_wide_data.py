"""Screening, as AdaptiveSDR and the predictors use it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from lsgdr_native import AdaptiveSDR, IndependenceWarning, SDRRegressor


def wide(rows=400, columns=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


@pytest.mark.parametrize(
    "target",
    [
        lambda x, e: x[0] + x[1] ** 2 + 0.5 * np.exp(0.7 * x[2]) * e,
        lambda x, e: x[0] + x[1] * x[2] + 0.3 * e,
        lambda x, e: 10 * x[0] + x[1] + 0.2 * x[2] + 0.2 * e,
        lambda x, e: np.where(x[0] + x[1] ** 2 - x[2] ** 2 + 0.3 * e > 0, "yes", "no"),
    ],
    ids=["square and spread", "product", "weak", "classes"],
)
def test_the_relevant_inputs_are_found(target):
    X, noise = wide()
    X[:, 3] = 0.1
    relevant = [17, 250, 599]
    model = AdaptiveSDR().fit(X, target(X[:, relevant].T, noise))
    assert model.support_[relevant].all()
    assert model.support_.sum() <= 5
    assert model.p_values_[3] == 1


def test_an_input_that_is_independent_of_y_alone_is_found():
    X, noise = wide()
    y = X[:, 0] + 0.3 * noise
    X[:, 0] += 2 * X[:, 1]
    assert AdaptiveSDR().fit(X, y).support_[:2].all()


@pytest.mark.parametrize("law", ["normal", "skewed", "sparse"])
def test_noise_is_not_a_finding(law):
    X, y = wide(200, 1500)
    if law == "skewed":
        X, y = np.exp(1.5 * X), np.exp(1.5 * y)
    elif law == "sparse":
        X, y = sparse.csr_matrix(X * (X > 2)), y > 1.3
    with pytest.warns(IndependenceWarning):
        model = AdaptiveSDR().fit(X, y)
    assert not model.support_.any()
    assert np.mean(model.p_values_ < 0.05) < 0.06


def test_sparse_rows_and_chunks_give_the_dense_answer():
    X, noise = wide(300, 400)
    X *= np.abs(X) > 1
    y = X[:, 5] + X[:, 300] ** 2 + 0.3 * noise
    dense = AdaptiveSDR().fit(X, y)
    chunks = [(sparse.csr_matrix(X[at : at + 70]), y[at : at + 70]) for at in range(0, 300, 70)]
    for model in (AdaptiveSDR().fit(sparse.csc_matrix(X), y), AdaptiveSDR().fit_chunks(chunks)):
        assert_array_equal(model.support_, dense.support_)
        assert_allclose(model.components_, dense.components_, atol=1e-6)
        assert_allclose(model.p_values_, dense.p_values_, atol=1e-6)


@pytest.mark.parametrize("columns", [300, 5000])
def test_the_regressor_predicts_from_the_inputs_found(columns):
    X, noise = wide(500, columns)
    y = X[:, 7] + X[:, 99] ** 2 + 0.3 * noise
    assert SDRRegressor().fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.9
