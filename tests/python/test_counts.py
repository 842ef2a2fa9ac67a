"""Counts and amounts over an exposure."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from lsgdr_native import IndependenceWarning, KernelRegressor, SDRRegressor, load, subspace_error
from reference.model_problems import claims


@pytest.fixture(scope="module")
def problem():
    return claims(0, 2000)


@pytest.fixture(scope="module")
def model(problem):
    X, y, exposure, _, _ = problem
    return SDRRegressor().fit(X, y, exposure=exposure)


def test_the_rate_is_found_and_the_exposure_is_no_direction(model, problem):
    X, _, exposure, rate, B = problem
    assert (model.n_components_, model.family_) == (1, "negative_binomial")
    assert subspace_error(model.components_, B) < 0.25
    assert np.sqrt(np.mean((model.predict(X) / rate - 1) ** 2)) < 0.25
    assert_allclose(model.predict(X, exposure=exposure), exposure * model.predict(X))
    assert_allclose(model.predict(X, exposure=2.5), 2.5 * model.predict(X))


def test_the_law_is_the_negative_binomial(model, problem, tmp_path):
    X, y, exposure = (part[:200] for part in problem[:3])
    exposure = exposure * np.logspace(0, 4, 200)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    mean, deviation = model.predict(X, return_std=True, exposure=exposure)
    law = stats.nbinom(mean**2 / (deviation**2 - mean), mean / deviation**2)
    assert 2 < law.args[0].mean() < 4.5
    assert_allclose(model.log_density(X, y, exposure=exposure), law.logpmf(y), rtol=1e-8)
    levels = np.array([0.01, 0.5, 0.9, 0.999])
    assert_array_equal(
        model.predict_quantiles(X, levels, exposure=exposure), law.ppf(levels[:, None]).T
    )


def test_the_gradient_is_that_of_the_rate(model, problem):
    row, steps = problem[0][0], 1e-6 * np.eye(8)
    slopes = (model.predict(row + steps) - model.predict(row - steps)) / 2e-6
    assert_allclose(model.gradient(row[None])[0], slopes, atol=1e-5)


def test_the_exposure_alone_shows_no_dependence():
    X, y, exposure, _, _ = claims(1, 800, signal=0)
    with pytest.warns(IndependenceWarning):
        model = SDRRegressor().fit(X, y, exposure=exposure)
    assert_allclose(model.predict(X), 0.3, rtol=0.2)


def test_the_evidence_chooses_the_family():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    counts = rng.poisson(np.exp(X[:, 0]))
    model = SDRRegressor().fit(X, counts)
    assert model.family_ == "poisson" and model.predict(10 * X).min() > 0
    levels = np.array([0.05, 0.95])
    assert_array_equal(
        model.predict_interval(X), stats.poisson(model.predict(X)[:, None]).ppf(levels)
    )
    assert model.fit(X, np.round(np.exp(X[:, 0]))).family_ == "gaussian"
    model.set_params(family="gaussian").fit(X, counts)
    assert model.family_ == "gaussian" and (model.predict_interval(X) % 1 == 0).all()


def test_amounts_follow_tweedies_law():
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(5000, 3)), rng.uniform(0.2, 2, 5000)
    rate = 100 * np.exp(X[:, 0] / 2)
    y = rng.gamma(2 * rng.poisson(exposure * rate ** (2 / 3) / 20), 10 * rate ** (1 / 3))
    model = KernelRegressor().fit(X[:1000], y[:1000], exposure=exposure[:1000])
    assert model.family_ == "tweedie"
    assert np.median(np.abs(model.predict(X) / rate - 1)) < 0.15
    upper = model.predict_quantiles(X[1000:], [0.9], exposure=exposure[1000:])[:, 0]
    assert np.mean(y[1000:] <= upper) == pytest.approx(0.9, abs=0.025)
    grid = np.linspace(0, model.predict_quantiles(X[:1], [0.8]).item(), 2001)
    densities = np.exp(model.log_density(np.repeat(X[:1], len(grid), 0), grid))
    assert densities[0] + densities[1:].sum() * grid[1] == pytest.approx(0.8, abs=2e-3)


def test_chunks_and_dask_carry_the_exposure():
    X, y, exposure, _, _ = claims(2, 600)
    model = SDRRegressor(family="poisson")
    whole = model.fit(X, y, exposure=exposure).predict(X, exposure=exposure)
    chunks = [(X[part], y[part], None, None, exposure[part]) for part in np.s_[:250, 250:]]
    assert_allclose(model.fit_chunks(chunks).predict(X, exposure=exposure), whole, rtol=1e-5)
    rows, exposures = da.from_array(X, (250, -1)), da.from_array(exposure, 250)
    model.fit(rows, y, exposure=exposures)
    assert_allclose(model.predict(rows, exposure=exposures).compute(), whole, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "y", "exposure", "message"),
    [
        ("auto", 2, 0, "y is 2 in row 7, but must be 0 where the exposure is"),
        ("auto", 1, -1, "exposure is -1 in row 7"),
        ("auto", -1, 1, "y is -1 in row 7"),
        ("poisson", 0.5, 1, "need whole numbers"),
        ("gaussian", 1, 1, "family is 'gaussian'"),
    ],
)
def test_impossible_rows_are_refused(family, y, exposure, message):
    X, counts, exposures, _, _ = claims(0, 100)
    counts = counts.astype(float)
    counts[7], exposures[7] = y, exposure
    with pytest.raises(ValueError, match=message):
        SDRRegressor(family=family).fit(X, counts, exposure=exposures)


def test_rows_of_no_exposure_say_nothing_and_other_models_take_none():
    X, y, exposure, _, _ = claims(0, 400)
    y[:40], exposure[:40] = 0, 0
    model = KernelRegressor().fit(X, y, exposure=exposure)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum(), rel=0.1)
    assert (model.predict_interval(X[:40], exposure=exposure[:40]) == 0).all()
    with pytest.raises(ValueError, match="exposure is given"):
        model.fit(X, X[:, 0]).predict(X, exposure=1)


def test_an_adjusted_column_gets_its_rate_ratio():
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(800, 3)), rng.uniform(0.5, 3, 800)
    X[:, 0] = X[:, 0] > 0
    y = rng.poisson(exposure * 2 ** X[:, 0] * np.exp(X[:, 1] / 2))
    (effect,) = SDRRegressor(adjust_for=[0]).fit(X, y, exposure=exposure).adjusted_effects_
    assert effect.kind == "rate ratio"
    assert 1.5 < effect.lower < 2 < effect.upper < 2.5
