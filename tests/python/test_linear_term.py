"""The predictors' linear term on all inputs, at every width."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import RidgeCV

from lsgdr_native import KernelRegressor, SDRClassifier, SDRRegressor
from reference import model_format
from reference import predictor as reference

pytestmark = pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")


def error(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def mixtures(rows, columns, seed=0):
    """Smooth curves. The target is the amount of a faint peak among strong ones."""
    rng = np.random.default_rng(seed)
    peaks = np.exp(-(((np.linspace(0, 1, columns) - rng.random((12, 1))) / 0.1) ** 2))
    amounts = rng.normal(size=(rows, 12))
    X = amounts * np.logspace(0, -2, 12) @ peaks + 1e-6 * rng.normal(size=(rows, columns))
    return X, amounts[:, -1] + 0.05 * rng.normal(size=rows)


def documents(rows, seed=0):
    """Sparse counts of 2,500 words, each of which leans a little to one of three topics."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(3, size=rows)
    words = rng.integers(2500, size=(rows, 30))
    leaning = rng.random(words.shape) < 0.5
    words = np.where(leaning, words // 3 * 3 + topics[:, None], words) % 2500
    places = np.repeat(np.arange(rows), 30), words.ravel()
    return sparse.csr_matrix((np.ones(words.size), places), (rows, 2500)), topics


@pytest.mark.parametrize(("rows", "columns"), [(50, 300), (150, 60), (40, 2500)])
def test_a_faint_signal_in_correlated_inputs_is_found_as_ridge_finds_it(rows, columns):
    X, y = mixtures(rows + 300, columns)
    ridge = RidgeCV(np.logspace(-12, 3, 31)).fit(X[:rows], y[:rows])
    model = SDRRegressor().fit(X[:rows], y[:rows])
    assert error(model, X[rows:], y[rows:]) < 1.15 * error(ridge, X[rows:], y[rows:])


@pytest.mark.parametrize("standardised", [True, False])
def test_the_data_chooses_the_units_of_the_columns(standardised):
    rng = np.random.default_rng(0)
    units = np.logspace(-2, 0, 200)
    X = rng.normal(size=(650, 200)) * units
    y = X @ (rng.normal(size=200) / (units if standardised else 1))
    right, wrong = (X / units, X) if standardised else (X, X / units)
    good, bad = (
        error(RidgeCV(np.logspace(-6, 4, 21)).fit(Z[:150], y[:150]), Z[150:], y[150:])
        for Z in (right, wrong)
    )
    assert error(KernelRegressor().fit(X[:150], y[:150]), X[150:], y[150:]) < 1.1 * good < bad


def test_long_and_wide_sparse_rows_get_a_linear_term(tmp_path):
    X, topics = documents(2600)
    model = SDRClassifier(2, loadings="sparse").fit(X[:2100], topics[:2100])
    chances = model.predict_proba(X[2100:])
    accuracy = model.score(X[2100:], topics[2100:])
    assert model.metric_weights_["linear"] >= 0.8
    assert accuracy > 0.9
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
    model.save(tmp_path / "model")
    entries = model_format.decode((tmp_path / "model").read_bytes())
    dense = X[2100:].toarray()
    assert_allclose(chances, reference.predict(entries, dense), atol=1e-9)
    assert_allclose(chances, model.predict_proba(dense), atol=1e-9)


def test_wide_numbers_keep_their_units_intervals_and_gradient():
    X, topics = documents(2600)
    y = 1000 + 50 * topics + 10 * np.random.default_rng(1).normal(size=2600)
    model = SDRRegressor(1, loadings="sparse").fit(X[:2100], y[:2100])
    assert model.score(X[2100:], y[2100:]) > 0.6
    low, high = model.predict_interval(X[2100:]).T
    assert np.mean((low < y[2100:]) & (y[2100:] < high)) == pytest.approx(0.9, abs=0.05)
    row, move = X[:1].toarray(), 1e-6 * np.random.default_rng(2).normal(size=2500)
    change = model.predict(row + move) - model.predict(row - move)
    assert_allclose(2 * model.gradient(row) @ move, change, rtol=1e-4)
