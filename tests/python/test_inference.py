"""AdaptiveSDR's findings, errors and rankings. bench/calibration.py measures the rates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, datasets
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_validate, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from lsgdr_native import AdaptiveSDR, subspace_error

pytestmark = pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")


def visits(seed, subjects, each, inputs=4, signal=1.0):
    """A subject has its own centre in x and its own level of y. Loadings are equal."""
    rng = np.random.default_rng(seed)
    groups = np.arange(subjects * each) // each
    X = rng.normal(size=(subjects, inputs))[groups] + rng.normal(0, 0.3, (len(groups), inputs))
    y = rng.normal(size=subjects)[groups] + rng.normal(0, 0.5, len(groups))
    return X, y + signal * X.sum(axis=1) / inputs**0.5, groups


def null_case(name, seed, inputs):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(120, inputs)), rng.normal(size=120)
    if name == "weights":
        return X, y, rng.lognormal(size=120)
    if name == "balanced":
        return X, np.arange(120) < 8, np.where(np.arange(120) < 8, 14, 1)
    if name == "copies":
        rows = np.r_[np.arange(120), np.repeat(np.arange(4), 9)]
        return X[rows], y[rows]
    X, y, groups = visits(seed, 20, 6, inputs, signal=0)
    return X, y > 0 if name == "grouped classes" else y, None, groups


@pytest.mark.parametrize("inputs", [4, 200])
@pytest.mark.parametrize("name", ["weights", "balanced", "copies", "groups", "grouped classes"])
def test_noise_is_no_finding(name, inputs):
    found = [AdaptiveSDR().fit(*null_case(name, seed, inputs)).is_dependent_ for seed in range(6)]
    assert sum(found) <= 1


def test_noise_is_no_finding_among_many_correlated_inputs():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 4)) @ rng.normal(size=(4, 300)) + rng.normal(0, 0.01, (100, 300))
        model = AdaptiveSDR(loadings="sparse").fit(X, rng.integers(3, size=100))
        assert model.dependence_p_value_ > 0.01


def test_few_large_groups_get_the_answers_of_generalised_least_squares():
    X, y, groups = visits(0, 12, 40)
    model = AdaptiveSDR().fit(X, y, groups=groups)
    assert model.n_components_ == 1
    Z = np.c_[np.ones(len(X)), X / X.std(axis=0)]
    precision = np.linalg.inv((groups[:, None] == groups) + 0.25 * np.eye(len(X)))
    covariance = np.linalg.inv(Z.T @ precision @ Z)
    slopes = (covariance @ Z.T @ precision @ y)[1:]
    length = np.linalg.norm(slopes)
    outside = (np.eye(4) - np.outer(slopes, slopes) / length**2) / length
    errors = np.sqrt(np.diag(outside @ covariance[1:, 1:] @ outside))
    assert np.all(np.abs(model.components_[0] * X.std(axis=0) - slopes / length) < errors)
    ratios = model.standard_errors_[0] * X.std(axis=0) / errors
    assert np.all((ratios > 0.85) & (ratios < 2))


def test_a_target_that_is_constant_in_each_group_counts_the_groups():
    X, y, _ = visits(1, 100, 1)
    rows = np.repeat(np.arange(100), 5)
    near = X[rows] + np.random.default_rng(0).normal(0, 0.01, (500, 4))
    once, often = AdaptiveSDR(1).fit(X, y), AdaptiveSDR(1).fit(near, y[rows], groups=rows)
    assert_allclose(often.standard_errors_, once.standard_errors_, rtol=0.35)


def test_groups_need_no_order_and_no_particular_names():
    X, y, groups = visits(2, 25, 5)
    rows = np.random.default_rng(0).permutation(len(X))
    names = np.array([f"patient {99 - group}" for group in groups])
    first = AdaptiveSDR().fit(X, y, groups=groups)
    second = AdaptiveSDR().fit(X[rows], y[rows], groups=names[rows])
    assert_allclose(second.components_, first.components_, atol=1e-8)
    assert_allclose(second.standard_errors_, first.standard_errors_, atol=1e-8)


def test_routed_groups_are_cut_with_the_folds():
    X, y, groups = visits(0, 24, 5)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(AdaptiveSDR(1).set_fit_request(groups=True), LinearRegression())
        folds = cross_validate(
            pipeline,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    rows = folds["indices"]["train"][0]
    routed = folds["estimator"][0][0].standard_errors_
    assert_allclose(
        routed, AdaptiveSDR(1).fit(X[rows], y[rows], groups=groups[rows]).standard_errors_
    )
    assert not np.allclose(routed, AdaptiveSDR(1).fit(X[rows], y[rows]).standard_errors_, rtol=0.05)


def test_one_group_is_refused():
    X, y, _ = visits(0, 1, 30)
    with pytest.raises(ValueError, match="groups has 1 distinct value"):
        AdaptiveSDR().fit(X, y, groups=np.zeros(30))


def test_errors_on_long_data_count_groups_that_the_sample_breaks_up():
    X, y, groups = visits(3, 2500, 8)
    rows = np.random.default_rng(0).permutation(len(X))
    chunks = [(X[part], y[part], None, groups[part]) for part in np.array_split(rows, 3)]
    grouped = AdaptiveSDR(1, tuning_rows=400).fit_chunks(chunks)
    alone = AdaptiveSDR(1, tuning_rows=400).fit(X[rows], y[rows])
    # Moulton's factor, from the shares of x's variance and the noise's that a group has in common.
    expected = np.sqrt(1 + 7 * (1 / 1.09) * (1 / 1.25))
    assert_allclose(grouped.standard_errors_ / alone.standard_errors_, expected, rtol=0.2)


def test_long_data_with_large_groups_says_that_it_used_the_sample():
    X, y, groups = visits(4, 10, 500)
    model = AdaptiveSDR(tuning_rows=600).fit(X, y, groups=groups)
    assert any("600 rows drawn for tuning" in note for note in model.fallbacks_)
    assert subspace_error(model.components_, np.ones(4)) < 0.3


def test_idle_inputs_beside_a_rare_class():
    idle = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2000, 10))
        y = 1.5 * (X[:, 0] + X[:, 1]) + rng.logistic(size=2000) > 6.5
        idle.extend(AdaptiveSDR(1).fit(X, y).p_values_[2:])
    assert np.mean(np.array(idle) < 0.05) < 0.1
    assert min(idle) > 1e-3


def test_noise_beside_correlated_inputs_is_dropped():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = AdaptiveSDR().fit(np.c_[X, np.random.default_rng(0).normal(size=(len(X), 10))], y)
    assert model.support_[30:].sum() <= 2
    assert np.all(model.q_values_[30:] > 0.05)


def test_noise_beside_separable_classes_is_dropped():
    X, y = datasets.load_wine(return_X_y=True)
    tables = (np.c_[X, np.random.default_rng(seed).normal(size=(len(X), 10))] for seed in range(4))
    assert np.mean([AdaptiveSDR().fit(table, y).support_[13:] for table in tables]) < 0.2


def test_a_link_that_runs_out_of_bumps_does_not_set_the_order():
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (1000, 3))
    a, b, c = X.T
    y = np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2
    model = AdaptiveSDR().fit(X, y)
    slopes = np.c_[np.cos(a) * (1 + 0.1 * c**4), 7 * np.sin(2 * b), 0.4 * c**3 * np.sin(a)]
    values, vectors = np.linalg.eigh(np.cov((slopes * X.std(axis=0)).T))
    assert subspace_error(model.components_[0] * X.std(axis=0), vectors[:, -1]) < 0.03
    assert_allclose(model.eigenvalues_[0], values[-1] / y.var(), rtol=0.03)
    # The published total Sobol indices.
    assert_allclose(model.feature_importances_, np.array([0.558, 0.442, 0.244]) / 1.244, atol=0.04)


def test_importances_are_total_sobol_indices():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    y = 2 * X[:, 0] + X[:, 1] * (1 + X[:, 2]) + rng.normal(0, 0.2, 1500)
    assert_allclose(
        AdaptiveSDR().fit(X, y).feature_importances_, np.array([4, 2, 1, 0]) / 7, atol=0.05
    )


def test_an_input_that_moves_only_the_spread_counts_by_how_far():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 3))
    y = X[:, 0] + (1.2 + X[:, 1]) * rng.normal(size=2000)
    assert_allclose(AdaptiveSDR().fit(X, y).feature_importances_, [0.5, 0.5, 0], atol=0.08)


def test_the_first_direction_without_noise_is_that_of_the_true_gradients():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 4))
    y = np.exp(X @ [1, 0.5, 0.2, 0]) + 0.3 * np.sin(X[:, 1] - X[:, 3])
    slopes = np.outer(np.exp(X @ [1, 0.5, 0.2, 0]), [1, 0.5, 0.2, 0])
    slopes += np.outer(0.3 * np.cos(X[:, 1] - X[:, 3]), [0, 1, 0, -1])
    truth = np.linalg.eigh(slopes.T @ slopes)[1][:, -1]
    assert subspace_error(AdaptiveSDR().fit(X, y).components_[0], truth) < 0.03


def test_the_first_two_directions_are_the_picture_of_many_classes():
    X, y = datasets.load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    model = AdaptiveSDR().fit(X, y)
    near = KNeighborsClassifier(15).fit(model.transform(X)[:, :2], y)
    assert near.score(model.transform(X_test)[:, :2], y_test) > 0.74


@pytest.mark.parametrize("design", range(3))
def test_ishigami_without_noise(design):
    X = np.random.default_rng(design).uniform(-np.pi, np.pi, (300, 4))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    assert list(AdaptiveSDR().fit(X, y).support_) == [True, True, True, False]


def test_a_faint_second_direction_leaves_k_in_doubt():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(500, 4)), rng.normal(0, 0.3, 500)
    ranges = [
        AdaptiveSDR().fit(X, X[:, 0] + size * X[:, 1] ** 2 + noise).n_components_range_
        for size in (0, 0.07, 0.5)
    ]
    assert ranges == [(1, 1), (1, 2), (2, 2)]


def test_misfit_is_reported_and_leaves_a_steady_span():
    X, y, _ = visits(0, 100, 5, signal=2)
    X = X[::5].repeat(5, axis=0) + 0.2 * (X - X[::5].repeat(5, axis=0))
    first, second = (AdaptiveSDR(random_state=seed).fit(X, y) for seed in range(2))
    assert "do not describe y in full" in first.fallbacks_[0]
    assert subspace_error(first.components_, second.components_) < 0.1


@pytest.mark.parametrize("columns", [3, 300])
def test_a_category_is_selected_and_tested_whole(columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, columns))).add_prefix("x")
    table["shop"], table["day"] = rng.choice(list("abcdef"), (2, 400))
    y = table.x0 + 2 * (table.shop == "b") + rng.normal(0, 0.5, 400)
    model = AdaptiveSDR().fit(table, y)
    assert list(table.columns[model.support_]) == ["x0", "shop"]
    shop, day = (np.char.startswith(list(model.encoded_names_), name) for name in ("shop", "day"))
    assert model.components_[0, shop].all()
    assert not model.components_[0, day].any()
    assert model.p_values_[-2] < 1e-9 < 0.01 < model.p_values_[-1]
    assert_allclose(model.feature_importances_[-2], (20 / 36) / (1 + 20 / 36), atol=0.07)


@pytest.mark.parametrize("effect", [10, 30, 300])
def test_a_rare_category_with_a_large_effect_is_no_outlier(effect):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(500, 4)), np.arange(500) < 6]
    y = X[:, 0] + effect * X[:, 4] + rng.normal(0, 0.3, 500)
    y[100:103] += 1000
    model = AdaptiveSDR().fit(X, y)
    assert model.n_components_ == 1
    assert_allclose(model.components_[0, 4] / model.components_[0, 0], effect, rtol=0.15)


def test_one_direction_through_the_cells_of_a_grid_is_no_reduction():
    axes = [np.linspace(-1, 1, 5)] * 4
    X = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 4)
    model = AdaptiveSDR().fit(X, np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]) + X[:, 1] ** 2)
    assert model.n_components_ == 2
    assert list(model.support_) == [True, True, False, False]


def test_blocks_of_rows_give_the_same_bits_on_two_threads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2100, 5))
    y = np.tanh(X[:, 0] + X[:, 1]) + 0.3 * np.exp(X[:, 2] / 2) * rng.normal(size=2100)
    one, two = (AdaptiveSDR(n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert np.array_equal(one.components_, two.components_)
    assert np.array_equal(one.standard_errors_, two.standard_errors_)


def test_a_real_table_gives_one_span_whatever_the_seed(data_file):
    table = np.loadtxt(data_file("concrete.csv"), delimiter=",", skiprows=1)
    X, y = table[:, :-1] / table[:, :-1].std(axis=0), table[:, -1]
    first, *others = (AdaptiveSDR(random_state=seed).fit(X, y) for seed in range(3))
    assert max(subspace_error(first.components_, other.components_) for other in others) < 0.1
    assert first.n_components_range_[1] > first.n_components_
