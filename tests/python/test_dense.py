"""The dense way: many correlated inputs that all matter a little."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from lsgdr_native import AdaptiveSDR, SDRClassifier, SDRRegressor, load, subspace_error

pytestmark = pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")


def factors(rows=250, columns=400, seed=0):
    """Rows, their hidden factors and noise. The last 500 rows are for scoring."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(rows + 500, 5))
    X = hidden @ rng.normal(0, 0.5, (5, columns)) + rng.normal(size=(rows + 500, columns))
    return X, hidden, rng.normal(size=rows + 500)


def curved(hidden, noise):
    return 2 * np.tanh(hidden[:, 0]) + 0.5 * hidden[:, 1] ** 2 + 0.3 * noise


def error(model, X, truth):
    return subspace_error(model.transform(X[-500:]).T, (truth[-500:] - truth[-500:].mean(0)).T)


@pytest.mark.parametrize(
    "target",
    [
        curved,
        lambda h, e: h[:, 0] * h[:, 1] + 0.3 * e,
        lambda h, e: np.argmax([h[:, 0] + 0.1 * e, -h[:, 0], h[:, 1], -h[:, 1]], axis=0),
        lambda h, e: np.c_[h[:, 0] + 0.3 * e, h[:, 1] ** 2 + 0.3 * e[::-1]],
    ],
    ids=["curved", "product", "classes", "two targets"],
)
def test_dense_directions_and_their_number_are_found(target):
    X, hidden, noise = factors()
    model = AdaptiveSDR().fit(X[:250], target(hidden, noise)[:250])
    assert model.is_dense_ and model.n_components_ == 2 and model.support_.all()
    assert error(model, X, hidden[:, :2]) < 0.4


def test_one_direction_may_rest_on_a_single_input():
    X, hidden, noise = factors()
    X[:, 123] = hidden[:, 1] = noise[::-1]
    model = AdaptiveSDR().fit(X[:250], curved(hidden, noise)[:250])
    assert error(model, X, hidden[:, :2]) < 0.25
    assert model.feature_importances_.argmax() == model.p_values_.argmin() == 123


def test_the_evidence_chooses_the_way_and_the_option_overrules_it():
    X, hidden, noise = factors(columns=150)
    for y, dense in ((curved(hidden, noise), True), (curved(X, noise), False)):
        assert AdaptiveSDR().fit(X[:250], y[:250]).is_dense_ == dense
        forced = AdaptiveSDR(loadings="sparse" if dense else "dense").fit(X[:250], y[:250])
        assert forced.is_dense_ != dense


def test_units_are_undone_where_they_mean_nothing_and_kept_where_they_do():
    X, hidden, noise = factors()
    y = curved(hidden, noise)[:250]
    rng = np.random.default_rng(1)
    units = 10 ** rng.uniform(-3, 3, 400)
    plain, scaled = (AdaptiveSDR(2).fit(rows[:250], y) for rows in (X, X * units))
    assert_allclose(scaled.transform(X * units), plain.transform(X), atol=1e-4)
    # Standardising would make these faint columns of noise as loud as the others.
    padded = np.c_[X[:, :40], 0.01 * rng.normal(size=(750, 900))]
    alone, among = (
        AdaptiveSDR(2, loadings="dense").fit(rows[:250], y) for rows in (X[:, :40], padded)
    )
    assert error(among, padded, hidden[:, :2]) < 1.1 * error(alone, X[:, :40], hidden[:, :2])


def test_rows_count_by_their_weights():
    X, hidden, noise = factors(500)
    trusted = np.arange(500) < 250
    y = np.where(trusted, hidden[:500, 0], hidden[:500, 1]) + 0.3 * noise[:500]
    model = AdaptiveSDR().fit(X[:500], y, sample_weight=np.where(trusted, 1, 1e-3))
    assert error(model, X, hidden[:, :1]) < 0.25


def test_the_errors_cover_loadings_drawn_from_the_prior():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(400, 200)), rng.normal(size=200)
    X, truth = X / X.std(axis=0), truth / np.linalg.norm(truth)
    model = AdaptiveSDR(1).fit(X, X @ truth + 0.5 * rng.normal(size=400))
    gaps = model.components_[0] - truth / (model.components_[0] @ truth)
    assert model.is_dense_
    assert 0.8 < np.std(gaps / model.standard_errors_[0]) < 1.2
    ratios = np.abs(model.components_[0] / model.standard_errors_[0])
    assert_allclose(2 * stats.norm.sf(ratios), model.p_values_, atol=0.02)


@pytest.mark.parametrize("inputs", ["factors", "two batches", "replicates"])
def test_noise_is_not_a_finding(inputs):
    found = 0
    for seed in range(12):
        X, hidden, noise = (values[:90] for values in factors(columns=120, seed=seed))
        groups = None
        if inputs == "two batches":
            X = np.outer(hidden[:, 0] > 0, X[0]) + 0.01 * X
        elif inputs == "replicates":
            groups = np.arange(90) // 3
            X, noise = X[groups] + 0.1 * X, noise[groups] + 0.1 * noise
        y = (noise, np.exp(noise), np.digitize(noise, [-0.4, 0.4]))[seed % 3]
        found += AdaptiveSDR().fit(X, y, groups=groups).is_dependent_
    assert found <= 1


def test_replicates_in_groups_still_show_a_direction():
    X, hidden, noise = factors(120)
    groups = np.arange(360) // 3
    rows = X[groups] + 0.1 * np.random.default_rng(1).normal(size=(360, 400))
    model = AdaptiveSDR().fit(rows, (hidden[:, 0] + 0.5 * noise)[groups], groups=groups)
    assert error(model, X, hidden[:, :1]) < 0.35


def test_long_data_uses_every_row_however_it_comes():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(6000, 120)), rng.normal(size=(1, 120))
    y = np.tanh(X @ truth[0] / 11) + 0.2 * rng.normal(size=6000)
    whole = AdaptiveSDR(1, tuning_rows=600).fit(X, y)
    assert whole.is_dense_ and whole.converged_
    assert subspace_error(whole.components_, truth) < 0.5 * subspace_error(
        AdaptiveSDR(1).fit(X[:600], y[:600]).components_, truth
    )
    chunked = AdaptiveSDR(1, tuning_rows=600).fit_chunks([(X[:999], y[:999]), (X[999:], y[999:])])
    on_dask = AdaptiveSDR(1, tuning_rows=600).fit(da.from_array(X, (2500, -1)), y)
    for model in (chunked, on_dask):
        assert_allclose(model.components_, whole.components_, atol=1e-6)


def test_word_counts_too_wide_to_hold_are_sketched():
    rng = np.random.default_rng(0)
    topics = rng.integers(2, size=900)
    rates = 0.01 * np.exp(0.8 * rng.normal(size=(2, 3000)))
    X = sparse.csr_matrix(rng.poisson(rates[topics]).astype(float))
    one, two = (AdaptiveSDR(1, n_jobs=jobs).fit(X[:400], topics[:400]) for jobs in (1, 2))
    assert one.is_dense_
    assert abs(np.corrcoef(one.transform(X[400:])[:, 0], topics[400:])[0, 1]) > 0.8
    assert_array_equal(one.components_, two.components_)


def test_more_directions_than_the_rows_span_are_zero():
    X, hidden, _ = factors(8, 50)
    model = AdaptiveSDR(20, loadings="dense").fit(X[:8], hidden[:8, 0])
    assert model.components_.shape == (20, 50)
    assert np.linalg.matrix_rank(model.components_) == 7


def test_the_predictors_use_dense_directions_and_keep_them(tmp_path):
    X, hidden, noise = factors()
    y = curved(hidden, noise)
    model = SDRRegressor().fit(X[:250], y[:250])
    assert model.is_dense_ and model.score(X[250:], y[250:]) > 0.85
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").is_dense_
    assert SDRClassifier().fit(X[:250], y[:250] > 0.5).score(X[250:], y[250:] > 0.5) > 0.85


def test_corn_is_predicted_about_as_well_as_by_ridge(data_file):
    table = np.loadtxt(data_file("corn.csv"), delimiter=",", skiprows=1)
    X, y, folds = table[:, :700], table[:, 701], KFold(5, shuffle=True, random_state=0)
    ours, ridge = (
        np.std(cross_val_predict(model, X, y, cv=folds) - y)
        for model in (SDRRegressor(), RidgeCV(np.logspace(-9, 3, 25)))
    )
    assert ours < 1.1 * ridge
