"""directions="curved": each index is a sum of one curve for each input."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

from lsgdr_native import (
    AdaptiveSDR,
    IndependenceWarning,
    KernelClassifier,
    SDRClassifier,
    SDRRegressor,
    SDRSurvival,
    datasets,
    load,
)
from reference.model_format import decode, encode
from reference.model_problems import curved, index_error


@pytest.fixture(scope="module")
def model():
    return AdaptiveSDR(directions="curved").fit(*curved(0, 1)[:2])


def test_one_planted_index_is_found_with_its_inputs(model):
    _, _, X, Z = curved(0, 1)
    assert model.n_components_ == 1
    assert index_error(model.transform(X), Z) < 0.25
    assert model.support_[:3].all() and model.p_values_[:3].max() < 1e-10
    assert model.p_values_[3:].min() > 0.005 and model.feature_importances_[3:].sum() < 0.02


def test_two_planted_indices_are_found():
    X, y, X_new, Z = curved(1, 2)
    model = AdaptiveSDR(directions="curved").fit(X, y)
    assert model.n_components_ == 2 and index_error(model.transform(X_new), Z) < 0.45
    assert_allclose(np.cov(model.transform(X).T), np.eye(2), atol=0.05)


def test_transform_is_the_sum_of_the_tabulated_curves(model, tmp_path):
    X = curved(0, 1)[0]
    table = pd.DataFrame(model.curves_)
    expected = np.zeros(len(X))
    for name, curve in table.groupby("input"):
        x, slope = X[:, int(name[1:])], model.components_[0, int(name[1:])]
        inner = np.clip(x, curve.x.min(), curve.x.max())
        expected += np.interp(inner, curve.x, curve.value) + slope * (x - inner)
    model.save(tmp_path / "model")
    for rows in (X, np.asfortranarray(X), sparse.csr_matrix(X)):
        assert_allclose(load(tmp_path / "model").transform(rows)[:, 0], expected, atol=1e-10)


def test_the_bands_hold_the_true_curve(model):
    X = curved(0, 1)[0]
    curve = pd.DataFrame(model.curves_).query("input == 'x2'")
    truth = np.log(X[:, 0]) + 0.7 * X[:, 1] ** 2 + np.tanh(3 * X[:, 2])
    slope = np.polyfit(truth, model.transform(X)[:, 0], 1)[0]
    expected = slope * (np.tanh(3 * curve.x) - np.tanh(3 * X[:, 2]).mean())
    assert (abs(curve.value - expected) < 2 * curve.error).mean() >= 0.85
    assert curve.error.median() < 0.05


def test_the_bands_hold_a_curve_whose_tails_the_link_flattens():
    inside = []
    for seed in range(6):
        X, y, _, _ = curved(seed, 1)
        model = AdaptiveSDR(1, directions="curved").fit(X, y)
        parts = np.c_[np.log(X[:, 0]), 0.7 * X[:, 1] ** 2, np.tanh(3 * X[:, 2])]
        slope = np.polyfit(parts.sum(axis=1), model.transform(X)[:, 0], 1)[0]
        curve = pd.DataFrame(model.curves_).query("input == 'x1'")
        truth = slope * (0.7 * curve.x**2 - parts[:, 1].mean())
        inside.extend(abs(curve.value - truth) < 1.96 * curve.error)
    assert np.mean(inside) > 0.9


def test_the_fitted_rows_look_no_better_separated_than_new_ones():
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2300, 10))
        y = np.cos(2 * X[:, 0]) + (X[:, 1] > 0) + X[:, 2] + 0.15 * rng.normal(size=2300) > 0.5
        Z = AdaptiveSDR(1, directions="curved").fit(X[:300], y[:300]).transform(X)
        kernel = KernelClassifier().fit(Z[:300], y[:300])
        seen, new = (log_loss(y[s], kernel.predict_proba(Z[s])) for s in np.s_[:300, 300:])
        ratios.append(seen / new)
    assert np.mean(ratios) > 0.5


def test_units_threads_and_chunks_change_nothing(model):
    X, y, _, _ = curved(0, 1)
    other = AdaptiveSDR(directions="curved", n_jobs=2)
    assert_array_equal(other.fit(X, y).transform(X), model.transform(X))
    moved = X * np.logspace(-4, 6, 12) + np.arange(12)
    assert_allclose(other.fit(moved, y).transform(moved), model.transform(X), atol=1e-3)
    assert_allclose(
        other.fit(da.from_array(X, (300, -1)), y).transform(X), model.transform(X), atol=1e-5
    )


def test_straight_directions_and_noise_stay_as_they_are():
    X, y, _ = datasets.make_problem("b", view="rotated")
    model = AdaptiveSDR(directions="curved").fit(X, y)
    assert_array_equal(model.transform(X), AdaptiveSDR().fit(X, y).transform(X))
    assert "No curve bends" in model.fallbacks_[-1]
    with pytest.warns(IndependenceWarning):
        assert model.fit(X, np.random.default_rng(0).permutation(y)).n_components_ == 0


def test_the_default_classifier_learns_thresholds():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 8))
    y = ((X[:, 0] < 0.5) & (X[:, 1] < 2)) ^ (rng.random(3000) < 0.005)
    ours, kernel = (make().fit(X[:600], y[:600]) for make in (SDRClassifier, KernelClassifier))
    assert ours.metric_weights_["curves"] > 0
    losses = [log_loss(y[600:], model.predict_proba(X[600:])) for model in (ours, kernel)]
    assert losses[0] < min(losses[1], 0.08)
    assert_allclose(ours.predict_log_proba(X[:5]), np.log(ours.predict_proba(X[:5])))


def test_a_linear_fit_knows_when_curves_would_keep_more():
    model = SDRRegressor(1).fit(*curved(0, 1, 400)[:2])
    assert model.curved_sufficiency_ > 0.95 > 0.85 > model.sufficiency_


def test_the_link_alone_predicts_from_the_indices_and_holds_no_row(tmp_path):
    X, y, X_new, Z = curved(0, 1, 500)
    model = SDRRegressor(directions="curved", metric="reduced").fit(X, y)
    assert np.std(model.predict(X_new) - 2 * np.tanh(Z[:, 0])) < 0.2
    order = np.argsort(model.transform(X_new)[:, 0])
    assert np.abs(np.diff(model.predict(X_new)[order])).max() < 0.1
    steps = 1e-6 * np.eye(12)
    slopes = (model.predict(X[0] + steps) - model.predict(X[0] - steps)) / 2e-6
    assert_allclose(model.gradient(X[:1])[0], slopes, atol=1e-5)
    model.save(path := tmp_path / "model")
    arrays = {n: a for n, a in decode(path.read_bytes()).items() if isinstance(a, np.ndarray)}
    stored = np.concatenate([array.ravel() for array in arrays.values()]).clip(-1e9, 1e9).round(9)
    assert not np.isin(np.r_[X.ravel(), y].round(9), stored).any()
    assert max(len(array) for array in arrays.values()) < len(X)


def test_censored_times_have_curved_indices():
    X, y, X_new, Z = curved(2, 1, 500)
    rng = np.random.default_rng(0)
    time, end = rng.exponential(np.exp(-y)), rng.exponential(4, len(y))
    model = SDRSurvival(1, directions="curved", metric="reduced")
    model.fit(X, np.rec.fromarrays([time <= end, np.minimum(time, end)]))
    assert index_error(model.transform(X_new), Z) < 0.55
    assert np.corrcoef(model.predict(X_new), np.tanh(Z[:, 0]))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [({"warp_inputs": True}, 3, "Choose one"), ({}, 1001, "at most 1000")],
)
def test_what_cannot_be_curved_is_refused(options, columns, message):
    X = np.random.default_rng(0).normal(size=(30, columns))
    with pytest.raises(ValueError, match=message):
        AdaptiveSDR(directions="curved", **options).fit(X, X[:, 0])


@pytest.mark.parametrize(("field", "value"), [(0, 12), (0, -1), (0, 0.5), (1, 1e9)])
def test_a_model_with_impossible_curves_is_refused(model, tmp_path, field, value):
    model.save(path := tmp_path / "model")
    entries = decode(path.read_bytes())
    entries["bends"] = entries["bends"].copy()
    entries["bends"][0, field] = value
    path.write_bytes(encode(entries))
    with pytest.raises(ValueError, match="ascending knots"):
        load(path)
