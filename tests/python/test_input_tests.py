"""AdaptiveSDR's tests of inputs, and its adjustment for covariates, beside the usual models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control, norm

from lsgdr_native import AdaptiveSDR, load, subspace_error
from reference.survival import censor

pytestmark = pytest.mark.filterwarnings("ignore::lsgdr_native.IndependenceWarning")
KINDS = {"numbers": "difference", "classes": "odds ratio", "times": "hazard ratio"}


def respond(kind, predictor, rng):
    if kind == "numbers":
        return predictor + rng.normal(size=len(predictor))
    if kind == "classes":
        return predictor + rng.logistic(size=len(predictor)) > 0
    return censor(rng.exponential(np.exp(-predictor)), rng.uniform(0, 3, len(predictor)))


def trial(kind, seed, rows=600):
    """The first column is the arm, the second is skewed and matters, and three are idle."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.random(rows) < 0.5, rng.lognormal(0, 0.6, rows), rng.normal(size=(rows, 3))]
    return X, respond(kind, 0.6 * X[:, 1] - 0.4 * X[:, 0] - 0.5, rng)


def usual_model(kind, X, y):
    """The coefficients and their standard errors, by Newton's method."""
    design = X if kind == "times" else np.c_[X, np.ones(len(X))]
    slopes = np.zeros(design.shape[1])
    for _ in range(10):
        predictor = design @ slopes
        if kind == "times":
            shares = (y.time >= y.time[y.event, None]) * np.exp(predictor)
            shares /= shares.sum(axis=1, keepdims=True)
            means = shares @ design
            score = (design[y.event] - means).sum(axis=0)
            information = design.T * shares.sum(axis=0) @ design - means.T @ means
        else:
            means = predictor if kind == "numbers" else 1 / (1 + np.exp(-predictor))
            score = design.T @ (y - means)
            information = design.T * (1 if kind == "numbers" else means * (1 - means)) @ design
        slopes += np.linalg.solve(information, score)
    noise = np.var(y - design @ slopes) if kind == "numbers" else 1
    return slopes, np.sqrt(noise * np.diag(np.linalg.inv(information)))


def confounded(kind, seed, signal):
    """Age, the last column, bends both y and the others. Their loadings are equal."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(-1.7, 1.7, 400)
    X = rng.normal(size=(400, 4)) + np.c_[age, age**2] @ rng.normal(size=(2, 4))
    predictor = age + age**2 - 1 + signal * np.tanh(X.sum(axis=1) / 2)
    return np.c_[X, age], respond(kind, predictor, rng)


@pytest.mark.parametrize("kind", KINDS)
def test_an_input_gets_the_usual_models_p_value_where_that_holds(kind):
    ours, theirs = [], []
    for seed in range(4):
        X, y = trial(kind, seed, 2000 if kind == "classes" else 600)
        slopes, errors = usual_model(kind, X, y)
        ours.append(norm.isf(AdaptiveSDR().fit(X, y).p_values_[0] / 2))
        theirs.append(abs(slopes[0] / errors[0]))
    assert_allclose(ours, theirs, atol=0.5)
    assert np.mean(ours) > 0.95 * np.mean(theirs)


@pytest.mark.parametrize("seed", [165, 263, 646, 706])
def test_a_chance_bend_of_the_link_makes_no_idle_input_a_finding(seed):
    # In these draws of a weak logistic model, the likeliest link bends with the noise.
    rng = np.random.default_rng(seed)
    X = np.c_[rng.lognormal(0, 0.6, 600), rng.random(600) < 0.5, rng.standard_normal((600, 6))]
    X[:, 2] += np.log(X[:, 0]) ** 2
    model = AdaptiveSDR().fit(X, respond("classes", 0.6 * X[:, 0] + 0.35 * X[:, 1] - 1, rng))
    assert model.p_values_[0] < 0.01
    assert model.p_values_[2:].min() > 0.001


def test_an_input_that_acts_unlike_the_others_is_found_and_kept():
    # The link is flat for most rows, and the arm acts on all alike.
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(800) < 0.5, rng.normal(size=(800, 4))]
    y = 8 * np.maximum(X[:, 1] - 1.3, 0) + 0.4 * X[:, 0] + rng.normal(size=800)
    model = AdaptiveSDR(1).fit(X, y)
    slopes, errors = usual_model("numbers", np.c_[X, np.maximum(X[:, 1] - 1.3, 0)], y)
    assert_allclose(norm.isf(model.p_values_[0] / 2), slopes[0] / errors[0], rtol=0.1)
    assert model.support_[0]


def test_inputs_are_tested_where_no_direction_is_found():
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(300, 6)), rng.normal(size=300)
    model = AdaptiveSDR().fit(X, y)
    slopes, errors = usual_model("numbers", X, y)
    assert model.n_components_ == 0
    assert_allclose(norm.isf(model.p_values_ / 2), abs(slopes / errors)[:6], atol=0.3)


@pytest.mark.parametrize("columns", [4, 400])
@pytest.mark.parametrize("scale", [1, -1.8])
def test_a_copy_shares_the_p_value_of_its_original(columns, scale):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, columns))).add_prefix("x")
    y = table.x0 + table.x1 + rng.normal(size=200)
    alone = AdaptiveSDR().fit(table, y)
    model = AdaptiveSDR().fit(table.assign(again=scale * table.x1 + 32 * (scale != 1)), y)
    assert model.p_values_[1] == model.p_values_[-1]
    assert_allclose(np.log(model.p_values_[1]), np.log(alone.p_values_[1]), rtol=0.15)
    assert [note.code for note in model._model.diagnostics] == ["copies"]
    assert "'x1', 'again'" in model.fallbacks_[0]
    assert not alone.fallbacks_


def test_near_copies_keep_their_importance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    X[:, 1] = X[:, 0] + 0.02 * X[:, 1]
    y = X[:, 0] + X[:, 1] + 0.3 * X[:, 2] + rng.normal(size=300)
    assert AdaptiveSDR(select_inputs=False).fit(X, y).feature_importances_[:2].sum() > 0.9


def test_importances_of_a_weak_signal_go_to_significant_inputs():
    shares = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 12))
        model = AdaptiveSDR(1, select_inputs=False).fit(X, 0.2 * X[:, 0] + rng.normal(size=400))
        shares.append(model.feature_importances_[model.p_values_ > 0.1].sum())
    assert np.mean(shares) < 0.08


def test_q_values_count_a_category_as_one_input():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4))).add_prefix("x")
    table["shop"] = rng.choice(list("abcde"), 300)
    model = AdaptiveSDR().fit(table, table.x0 + 0.15 * table.x1 + rng.normal(size=300))
    assert_allclose(model.q_values_, false_discovery_control(model.p_values_))


@pytest.mark.parametrize("kind", KINDS)
def test_long_data_shows_a_signal_too_faint_for_its_sample(kind):
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(40_000, 5)), np.array([1, -1, 0, 0, 0])
    model = AdaptiveSDR(tuning_rows=300).fit(X, respond(kind, 0.06 * X @ truth, rng))
    assert model.is_dependent_
    assert subspace_error(model.components_, truth) < 0.3
    noise = (respond(kind, np.zeros(len(X)), rng) for _ in range(4))
    assert not any(AdaptiveSDR(tuning_rows=300).fit(X, y).is_dependent_ for y in noise)


@pytest.mark.parametrize("kind", KINDS)
def test_adjusting_removes_a_confounder(kind):
    X, y = confounded(kind, 0, 2)
    model = AdaptiveSDR(adjust_for=[4]).fit(X, y)
    assert subspace_error(model.components_, [1, 1, 1, 1, 0]) < 0.35
    assert model.components_[0, 4] == model.feature_importances_[4] == 0
    for seed in range(2):
        X, y = confounded(kind, seed, 0)
        assert AdaptiveSDR().fit(X[:, :4], y).is_dependent_
        assert not AdaptiveSDR(adjust_for=[4]).fit(X, y).is_dependent_


def test_adjusting_screens_wide_data_for_what_it_adds():
    X, y = confounded("numbers", 0, 0)
    more = np.random.default_rng(1).normal(size=(400, 500))
    model = AdaptiveSDR(adjust_for=[4]).fit(np.c_[X, more], y + more[:, 7])
    assert list(np.flatnonzero(model.support_)) == [12]
    assert not AdaptiveSDR(adjust_for=[4]).fit(np.c_[X, more], y).is_dependent_


@pytest.mark.parametrize("kind", KINDS)
def test_an_adjusted_effect_is_that_of_the_usual_model(kind):
    X, y = trial(kind, 0)
    (effect,) = AdaptiveSDR(adjust_for=[0]).fit(X * [10, 1, 1, 1, 1], y).adjusted_effects_
    slopes, errors = usual_model(kind, X, y)
    figures = np.array([effect.estimate, effect.lower, effect.upper])
    assert effect.kind == KINDS[kind]
    assert_allclose(
        10 * (figures if kind == "numbers" else np.log(figures)),
        slopes[0] + errors[0] * np.array([0, -1.96, 1.96]),
        atol=0.3 * errors[0],
    )


def test_a_category_is_adjusted_for_by_name_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["dose", "idle"])
    table.insert(0, "site", np.repeat(["a", "b", "c"], [300, 150, 150]))
    y = table.dose**2 + table.site.map({"a": 0, "b": 2, "c": -1}) + rng.normal(0, 0.3, 600)
    model = AdaptiveSDR(adjust_for=["site"]).fit(table, y)
    assert [effect.name for effect in model.adjusted_effects_] == ["site=b", "site=c"]
    assert_allclose([effect.estimate for effect in model.adjusted_effects_], [2, -1], atol=0.08)
    assert_array_equal(model.support_, [False, True, False])
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").adjusted_effects_ == model.adjusted_effects_


def test_an_effect_between_groups_gets_the_interval_of_the_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    X = np.c_[groups % 2, rng.normal(size=(400, 2))]
    levels = rng.normal(size=40)
    y = X[:, 1] + levels[groups] + rng.normal(0, 0.1, 400)
    (effect,) = AdaptiveSDR(adjust_for=[0]).fit(X, y, groups=groups).adjusted_effects_
    assert_allclose(effect.upper - effect.estimate, 2.02 * levels.std() / 10**0.5, rtol=0.15)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"adjust_for": ["age"]}, "adjust_for holds 'age', but must hold positions of the 5"),
        ({"adjust_for": [5]}, "adjust_for holds 5"),
        ({"adjust_for": [True]}, "adjust_for holds True"),
        ({"adjust_for": list(range(5))}, "leaves no column"),
        ({"adjust_for": [0], "loadings": "dense"}, "needs loadings to be"),
    ],
)
def test_bad_adjustments_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        AdaptiveSDR(**parameters).fit(*trial("numbers", 0, 50))
