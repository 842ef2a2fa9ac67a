"""SDREffect: planted effects, the forms of its arguments, and what it refuses."""

import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from lsgdr_native import SDREffect, load, subspace_error
from lsgdr_native._cautions import DataWarning
from lsgdr_native.plot import EffectDisplay


def study(rows, spread=1.0, steepness=1.0, seed=0):
    """The effect follows a + b. The outcome and the chance of treatment both follow c."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    treated = rng.random(rows) < 0.02 + 0.96 * expit(steepness * X[:, 2])
    effect = 1 + spread * np.tanh(X[:, 0] + X[:, 1])
    return X, 2 * X[:, 2] + treated * effect + 0.3 * rng.standard_normal(rows), treated, effect


X, Y, TREATED, _ = study(80)


@pytest.fixture(scope="module")
def model():
    return SDREffect().fit(X, Y, TREATED)


def test_a_planted_effect_is_found_despite_confounding():
    X, y, treated, effect = study(400)
    assert y[treated].mean() - y[~treated].mean() > effect.mean() + 1
    model = SDREffect().fit(X, y, treatment=treated)
    assert model.n_components_ == 1 and model.heterogeneity_p_value_ < 1e-6
    assert subspace_error(model.components_, [1, 1, 0]) < 0.15
    assert model.support_.tolist() == [True, True, False]
    assert abs(model.average_effect_ - effect.mean()) < 0.1
    assert model.effect(X).mean() == pytest.approx(model.average_effect_)
    X, _, _, effect = study(1000, seed=1)
    assert np.sqrt(np.mean((model.effect(X) - effect) ** 2)) < 0.12
    low, high = model.effect_interval(X).T
    assert np.mean((low < effect) & (effect < high)) > 0.9 and np.median(high - low) < 0.8


def test_a_constant_effect_has_no_direction_whatever_the_noise_does():
    X, y, treated, _ = study(300, spread=0)
    y += np.exp(X[:, 0]) * np.random.default_rng(1).standard_normal(300) / 2
    model = SDREffect().fit(X, y, treated)
    assert model.n_components_ == 0 and model.heterogeneity_p_value_ > 0.05
    assert_allclose(model.effect(X), model.average_effect_)
    low, high = model.average_effect_interval()
    assert model.effect_interval(X)[:, 0].max() < low < 1 < high
    assert "no sign of varying" in repr(model.summary())
    assert EffectDisplay.from_estimator(model, X, ax=Figure().add_subplot()).direction is None


def test_a_trial_with_idle_inputs_gives_the_difference_of_chances():
    rng = np.random.default_rng(0)
    X, treated = rng.integers(0, 2, (400, 2)), rng.random(400) < 0.3
    cured = rng.random(400) < 0.3 + 0.3 * treated
    model = SDREffect().fit(X, np.where(cured, "yes", "no"), treated, propensity=0.3)
    arms = cured[treated], cured[~treated]
    error = np.sqrt(sum(arm.var(ddof=1) / len(arm) for arm in arms))
    assert model.average_effect_ == pytest.approx(arms[0].mean() - arms[1].mean(), abs=error / 4)
    assert model.average_effect_standard_error_ == pytest.approx(error, rel=0.05)
    assert "the chance that y is yes" in repr(model.summary())


def test_a_dose_has_a_slope_in_its_own_units():
    X, _, _, effect = study(200)
    rng = np.random.default_rng(1)
    dose = X[:, 2] + rng.standard_normal(200)
    y = 2 * X[:, 2] + dose * effect + 0.3 * rng.standard_normal(200)
    model = SDREffect().fit(X, 1e6 * y, 50 + 10 * dose)
    assert model.arms_ is None and model.n_components_ == 1
    assert np.sqrt(np.mean((model.effect(X) / 1e5 - effect) ** 2)) < 0.15


def test_groups_that_share_their_arm_and_their_noise_count_once():
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 8
    arms, means = np.arange(30) % 2, rng.standard_normal(30)
    y = (arms + means)[groups] + 0.1 * rng.standard_normal(240)
    model = SDREffect().fit(rng.standard_normal((240, 2)), y, arms[groups], 0.5, groups=groups)
    error = np.sqrt(sum(means[arms == arm].var(ddof=1) / 15 for arm in (0, 1)))
    assert model.average_effect_standard_error_ == pytest.approx(error, rel=0.2)
    assert model.n_components_ == 0


def test_poor_overlap_is_stated_for_the_rows_that_have_it():
    X, y, treated, _ = study(300, spread=0, steepness=0)
    always = X[:, 0] > 0.5
    y += (always & ~treated) + 5 * always  # A larger effect there, or a higher baseline?
    with pytest.warns(DataWarning, match="X all but fixes the treatment"):
        model = SDREffect().fit(X, y, treated | always, np.where(always, 0.999, 0.5))
    assert model.overlap_ == pytest.approx(1 - always.mean())
    assert model.average_effect_ == pytest.approx(1, abs=0.25)
    assert np.mean(model.has_overlap(X) != always) > 0.97
    widths = np.ptp(model.effect_interval(X), axis=1)
    assert np.median(widths[always]) > 3 * np.median(widths[~always])


def test_labels_frames_chunks_and_dask_give_the_same_effect(model):
    table = pd.DataFrame(X, columns=list("abc"))
    table = table.assign(y=Y, arm=np.where(TREATED, "drug", "placebo"))
    lazy = dd.from_pandas(table, npartitions=2)
    chunks = [(part[list("abc")], part.y, None, part.arm) for part in (table[:30], table[30:])]
    for other in (
        SDREffect(control="placebo").fit_chunks(chunks),
        SDREffect(control="placebo").fit(lazy[list("abc")], lazy.y, lazy.arm),
    ):
        assert other.arms_.tolist() == ["placebo", "drug"]
        assert "treatment drug, against placebo" in repr(other.summary())
        assert_allclose(other.effect(lazy[list("abc")]).compute(), model.effect(X), atol=1e-6)


def test_long_data_is_sampled_with_a_warning():
    X, y, treated, _ = study(2000, spread=0, steepness=0)
    with pytest.warns(DataWarning, match="from 60 of the 2000 rows"):
        model = SDREffect(sample_rows=60).fit(
            X, np.round(100 * y).astype(int), 3 + 2 * treated, 0.5
        )
    assert model.arms_.tolist() == [3, 5]
    assert model.average_effect_ == pytest.approx(100, abs=30)


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.effect_interval(X), model.effect_interval(X))
        assert repr(copy.summary()) == repr(model.summary())
        assert copy.arms_.tolist() == [False, True]
    assert_array_equal([model.effect(X[[i]])[0] for i in range(5)], model.effect(X)[:5])


def test_the_display_draws_each_rows_effect(model):
    display = EffectDisplay.from_estimator(model, X, ax=Figure().add_subplot())
    drawn = display.ax_.collections[-1].get_offsets()
    order = np.argsort(model.transform(X)[:, 0])
    assert_allclose(drawn, np.c_[model.transform(X)[:, 0], model.effect(X)][order])
    display.figure_.savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"treatment": None}, "treatment is None"),
        ({"treatment": np.ones(80)}, "treatment is 1 in every row"),
        ({"treatment": ["a"] * 80}, "treatment has 1 arm"),
        ({"treatment": ["a", "b", "c", "d"] * 20}, "treatment has 4 arm"),
        ({"treatment": ["a", "b", "a", None] * 20}, "treatment holds None"),
        ({"treatment": np.where(X[:, 0] > 1, np.nan, TREATED)}, "treatment contains NaN"),
        ({"treatment": TREATED[1:]}, r"treatment has shape \(79,\)"),
        ({"treatment": np.arange(80) < 3}, "treatment is 1 in only 3 row"),
        ({"treatment": X[:, 0] + X[:, 1]}, "no overlap"),
        ({"treatment": X[:, 0] > 0}, "too little overlap"),
        ({"X": np.c_[X, 5 - 2 * TREATED]}, "Column 3 of X copies the treatment"),
        ({"propensity": 1.0}, "propensity holds 1"),
        ({"propensity": np.where(TREATED, 0.5, -0.1)}, "propensity holds -0.1"),
        ({"propensity": 0.01}, "propensity is below the treatment"),
        ({"y": ["a", "b", "c", "d"] * 20}, "y has 4 classes"),
        ({"y": np.c_[Y, Y]}, "y has 2 columns"),
        ({"y": np.arange(80) < 2}, "y is 1 in only 2 row"),
        ({"groups": np.arange(80) % 4}, "groups has 4 distinct"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_earlier_fit(model, changes, words):
    before = model.effect(X)
    with pytest.raises(ValueError, match=words):
        model.fit(**{"X": X, "y": Y, "treatment": TREATED} | changes)
    assert_array_equal(model.effect(X), before)


def test_bad_arguments_of_a_fitted_model_are_refused(model):
    with pytest.raises(ValueError, match="control is 'none'"):
        SDREffect(control="none").fit(X, Y, TREATED)
    with pytest.raises(ValueError, match="coverage is 95"):
        model.effect_interval(X, 95)
    with pytest.raises(ValueError, match="infinity in row 0, column 1"):
        model.effect([[0, np.inf, 0]])
