import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from lsgdr_native import AdaptiveSDR, IndependenceWarning, subspace_error
from lsgdr_native.datasets import make_problem
from reference import adaptive as reference


def planted(rows=400, inputs=6, seed=0):
    """X, orthonormal dense directions, the projections on them and noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, inputs))
    directions = np.linalg.qr(rng.standard_normal((inputs, inputs)))[0].T
    return X, directions, directions @ X.T, rng.standard_normal((2, rows))


@pytest.mark.parametrize(
    ("name", "view", "bound"),
    [
        ("a", "plain", 0.35),
        ("b", "rotated", 0.25),
        ("d_rate", "mixed", 0.15),
        ("e", "rotated", 0.08),
        ("quad7", "mixed", 0.09),
    ],
)
def test_finds_the_papers_directions_and_their_number(name, view, bound):
    X, y, truth = make_problem(name, view=view)
    model = AdaptiveSDR().fit(X, y)
    assert model.n_components_ == len(truth) == np.argmin(model.dimension_scores_)
    assert len(model.dimension_scores_) == len(truth) + 2
    assert subspace_error(model.components_, truth, X) < bound


@pytest.mark.parametrize("seed", range(10))
def test_rounding_errors_do_not_steer_the_search(seed):
    X, _, z, noise = planted(rows=120, inputs=4, seed=seed)
    y = z[0] * (1 + np.exp(0.7 * z[1])) + 0.2 * noise[0]
    exact, rounded = (AdaptiveSDR().fit(rows, y) for rows in (X, X + 1e3))
    np.testing.assert_allclose(rounded.components_, exact.components_, atol=1e-8)


TARGETS = {
    "no noise": (2, 0.005, lambda z, e: z[0] * z[1]),
    "outliers": (1, 0.08, lambda z, e: z[0] + 0.2 * e[0] + 1e6 * (e[1] > 1.7)),
    "skewed": (2, 0.12, lambda z, e: np.exp(2 * z[0] + 2 * np.sin(z[1]) * z[0] + 0.3 * e[0])),
    "censored": (1, 0.15, lambda z, e: np.maximum(z[0] + 0.3 * e[0], 0)),
    "spread": (1, 0.15, lambda z, e: (0.2 + z[0] ** 2) * e[0]),
    "branches": (2, 0.3, lambda z, e: np.sign(z[0] + e[1]) * (3 + z[1]) + 0.3 * e[0]),
    "fast wave": (1, 0.08, lambda z, e: np.sin(3 * z[0]) + 0.2 * e[0]),
    "labels": (2, 0.15, lambda z, _: np.where(z[0] * z[1] > 0, "same", "other")),
    "two targets": (2, 0.15, lambda z, e: np.c_[z[0] + 0.3 * e[0], z[1] ** 2 + 0.3 * e[1]]),
}


@pytest.mark.parametrize("name", TARGETS)
def test_finds_planted_directions(name):
    k, bound, target = TARGETS[name]
    X, directions, z, noise = planted()
    model = AdaptiveSDR().fit(X, target(z, noise))
    assert model.n_components_ == k
    assert subspace_error(model.components_, directions[:k]) < bound


@pytest.mark.parametrize("target_type", ["numbers", "classes"])
@pytest.mark.parametrize("seed", range(3))
def test_ratings_with_rare_extremes(target_type, seed):
    X, directions, z, noise = planted(rows=3000, inputs=10, seed=seed)
    liking = z[0] + 1.5 * np.tanh(z[0]) * np.tanh(z[1]) + 0.7 * noise[0]
    y = np.searchsorted(np.quantile(liking, [0.004, 0.04, 0.33, 0.78, 0.96, 0.998]), liking)
    model = AdaptiveSDR(target_type=target_type).fit(X, y)
    assert model.n_components_ == 2
    assert model.dimension_scores_[1] < -1000
    assert subspace_error(model.components_, directions[:2]) < 0.2


def test_a_linear_model_gets_the_answers_of_least_squares():
    X, _, _, noise = planted(3000)
    X[:, 1] += X[:, 0]
    y = X @ [1, 0.5, -0.5, 0.04, 0, 0] + noise[0]
    direction, errors, statistics = reference.least_squares(X, y)
    model = AdaptiveSDR(1, select_inputs=False).fit(X, y)
    scale = X.std(axis=0)
    assert np.all(np.abs(model.components_[0] * scale - direction) < 0.5 * errors)
    np.testing.assert_allclose(model.standard_errors_[0] * scale, errors, rtol=0.1)
    np.testing.assert_allclose(norm.isf(model.p_values_[3:] / 2), abs(statistics[3:]), atol=0.3)


def test_two_classes_get_the_answers_of_logistic_regression():
    X, _, z, _ = planted(3000)
    y = np.random.default_rng(1).logistic(size=len(X)) < 2 * z[0]
    direction, errors = reference.logistic(X, y)
    model = AdaptiveSDR(1, select_inputs=False).fit(X, y)
    found = model.components_[0] * X.std(axis=0)
    assert np.all(np.abs(found * np.sign(found @ direction) - direction) < 0.5 * errors)
    np.testing.assert_allclose(model.standard_errors_[0] * X.std(axis=0), errors, rtol=0.1)


def test_idle_inputs_get_exact_zeros_unless_selection_is_off():
    X, y, truth = make_problem("b")
    used = truth.any(axis=0)
    model = AdaptiveSDR().fit(X, y)
    np.testing.assert_array_equal(model.support_, used)
    assert not model.components_[:, ~used].any()
    assert not model.feature_importances_[~used].any()
    assert model.p_values_[used].max() < 1e-6 < model.p_values_[~used].min()
    assert AdaptiveSDR(select_inputs=False).fit(X, y).components_.all()


def test_screens_more_inputs_than_rows():
    X, _, _, noise = planted(200, 400)
    model = AdaptiveSDR().fit(X, X[:, 7] + X[:, 300] ** 2 + 0.3 * noise[0])
    assert list(np.flatnonzero(model.support_)) == [7, 300]
    assert model.n_components_ == 2


def test_a_code_for_missing_does_not_hide_its_column():
    X, directions, z, noise = planted()
    X[0, np.argmax(abs(directions[0]))] = -99999
    model = AdaptiveSDR().fit(X, np.sin(z[0]) + 0.1 * noise[0])
    assert subspace_error(model.components_, directions[:1]) < 0.06


def test_repeating_a_target_adds_no_evidence():
    X, _, z, noise = planted()
    y = z[0] + noise[0]
    once, thrice = AdaptiveSDR(1).fit(X, y), AdaptiveSDR(1).fit(X, np.c_[y, y, y])
    assert thrice.dimension_scores_[1] > 1.2 * once.dimension_scores_[1]
    np.testing.assert_allclose(thrice.standard_errors_, once.standard_errors_, rtol=0.2)


def test_independent_y_gives_no_directions_and_a_pipeline_goes_on():
    X, _, _, (y, _) = planted(200)
    with pytest.warns(IndependenceWarning, match="n_components_ is 0"):
        pipeline = make_pipeline(AdaptiveSDR(), LinearRegression()).fit(X, y)
    model = pipeline[0]
    assert model.n_components_ == 0 == np.argmin(model.dimension_scores_)
    assert not model.is_dependent_
    assert not model.support_.any()
    np.testing.assert_allclose(pipeline.predict(X), y.mean())


def test_independent_y_is_flagged_when_k_is_given():
    X, _, _, (y, _) = planted(200)
    with pytest.warns(IndependenceWarning, match="may be noise"):
        model = AdaptiveSDR(2).fit(X, y)
    assert np.linalg.matrix_rank(model.components_) == 2


def test_a_label_for_every_row_is_no_finding():
    X = planted(300)[0]
    with pytest.warns(IndependenceWarning):
        assert AdaptiveSDR().fit(X, np.arange(300).astype(str)).n_components_ == 0


def test_more_directions_than_the_likelihood_fits():
    X, directions, z, noise = planted(150, 15)
    model = AdaptiveSDR(14).fit(X, z[0] + 0.1 * noise[0])
    standardised = model.components_ * X.std(axis=0)
    np.testing.assert_allclose(standardised @ standardised.T, np.eye(14), atol=1e-8)
    assert subspace_error(model.components_[:1], directions[:1]) < 0.3


def test_all_rows_sharpen_the_estimate_and_reveal_a_faint_input():
    X, _, _, noise = planted(60_000)
    truth = np.array([1, 1, 0.02, 0, 0, 0])
    model = AdaptiveSDR(tuning_rows=1000).fit(X, np.tanh(X @ truth) + 0.2 * noise[0])
    np.testing.assert_array_equal(model.support_, truth != 0)
    assert subspace_error(model.components_, truth) < 0.006
    assert 0.0005 < model.standard_errors_[0, 2] < 0.002


def test_refuses_too_many_targets():
    X = planted(50)[0]
    with pytest.raises(ValueError, match="y has 101 columns, but may have at most 100"):
        AdaptiveSDR().fit(X, np.tile(X[:, :1], 101))


@pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")
def test_projections_that_mostly_coincide():
    # A direction that singles out one row leaves the others equal up to rounding.
    for seed in range(10):
        X = planted(8, 7, seed)[0]
        model = AdaptiveSDR(3).fit(X, np.arange(8) == 0)
        assert np.linalg.matrix_rank(model.components_) == 3


def test_refuses_weights_that_leave_one_row():
    X, _, z, _ = planted(50)
    with pytest.raises(ValueError, match="sample_weight is so uneven"):
        AdaptiveSDR().fit(X, z[0], np.r_[1e6, np.ones(49)])
