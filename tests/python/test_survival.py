"""Censored times, in AdaptiveSDR and SDRSurvival."""

import datetime
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.datasets import load_rossi
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis

from lsgdr_native import (
    AdaptiveSDR,
    IndependenceWarning,
    SDRRegressor,
    SDRSurvival,
    load,
    subspace_error,
)
from lsgdr_native._survival import concordance, kaplan_meier
from reference import survival as reference
from reference.survival import censor, one_input, two_directions

TIMES = np.array([0.1, 0.4, 1, 2])


def draw(shape="proportional", seed=0, **sizes):
    X, lifetime, end = one_input(shape, seed, **sizes)
    return X, censor(lifetime, end)


class OnPlainTimes(SDRSurvival):
    """scikit-learn's checks pass numbers as y, which here are times that were all observed."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y if y is None else self._observed(y), sample_weight)

    def score(self, X, y):
        return super().score(X, self._observed(y))

    def _observed(self, y):
        times = np.exp(np.asarray(y).real.astype(float))
        return np.rec.fromarrays([np.ones(len(times), bool), times])


@parametrize_with_checks([OnPlainTimes(1)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(5))
def test_the_statistics_match_their_definitions_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    time, risk = rng.integers(0, 9, (2, 60))
    event, weights = rng.random(60) < 0.3 + seed / 5, rng.random(60)
    expected = reference.concordance(time, event, risk, weights)
    assert concordance(time, event, risk, weights) == pytest.approx(expected, abs=1e-12)
    expected = reference.kaplan_meier(time, event, weights)
    assert_allclose(kaplan_meier(time, event, weights), expected, atol=1e-12)


def test_two_directions_are_found_and_that_of_the_censoring_is_not():
    fits = [(AdaptiveSDR().fit(X, y), truth) for X, y, truth in map(two_directions, range(5))]
    assert [model.n_components_ for model, _ in fits] == [2] * 5
    assert np.mean([subspace_error(model.components_, truth) for model, truth in fits]) < 0.25


@pytest.mark.parametrize("shape", ["proportional", "crossing", "cured", "late"])
def test_an_input_that_only_moves_the_censoring_is_not_selected(shape):
    model = AdaptiveSDR().fit(*draw(shape, rows=1000))
    assert model.support_[:2].tolist() == [True, False]
    assert model.p_values_[1] > 0.01


def test_nor_is_it_selected_from_wide_data():
    model = AdaptiveSDR().fit(*draw(rows=300, columns=800))
    assert np.flatnonzero(model.support_).tolist() == [0]
    assert model.p_values_[1] > 0.01


@pytest.mark.parametrize("columns", [5, 400])
def test_censoring_alone_is_no_dependence(columns):
    X, y = draw("independent", rows=200, columns=columns)
    with pytest.warns(IndependenceWarning):
        model = SDRSurvival().fit(X, y)
    assert model.n_components_ == 0
    assert np.abs(model.predict_survival(X, TIMES) - np.exp(-TIMES)).mean() < 0.07


def test_ties_and_a_fixed_end_of_study_are_ordinary():
    X, lifetime, end = one_input("proportional", 0, rows=1500)
    y = censor(np.ceil(2 * lifetime) / 2, np.minimum(np.ceil(2 * end) / 2, 2))
    model = SDRSurvival().fit(X, y)
    assert np.flatnonzero(model.support_).tolist() == [0]
    assert model.event_times_.tolist() == [0.5, 1, 1.5, 2]
    truth = np.exp(-model.event_times_ * np.exp(-X[:, :1]))
    assert np.abs(model.predict_survival(X, model.event_times_) - truth).mean() < 0.025


@pytest.mark.parametrize("metric", ["auto", "reduced", "inputs"])
def test_curves_that_cross_are_learned(metric):
    X, y = draw("crossing", rows=1500)
    curves = SDRSurvival(metric=metric).fit(X, y).predict_survival(X, TIMES)
    truth = np.exp(-(TIMES ** np.exp(-0.7 * X[:, :1])))
    assert np.abs(curves - truth).mean() < np.abs(truth.mean(axis=0) - truth).mean() / 2
    high, low = X[:, 0].argmax(), X[:, 0].argmin()
    assert curves[high, 0] < curves[low, 0]
    assert curves[high, -1] > curves[low, -1]


def test_curves_fall_from_one_and_stay_chances_far_from_the_data():
    X, y = draw(rows=150)
    model = SDRSurvival().fit(X, y)
    rows = np.vstack([X, 1e3 * X, 1e100 * X])
    curves = model.predict_survival(rows, [0, *model.event_times_, np.inf])
    assert_array_equal(curves[:, 0], 1)
    assert (np.diff(curves) <= 1e-15).all()
    assert curves.min() >= 0
    assert model.predict_survival(X, 1).shape == (150, 1)
    assert model.predict_survival(X, []).shape == (150, 0)


def test_without_censoring_the_curves_end_at_zero():
    X, lifetime, _ = one_input("proportional", 0, rows=100)
    model = SDRSurvival().fit(X, censor(lifetime, np.inf))
    assert_array_equal(model.event_times_, np.sort(lifetime))
    assert not model.predict_survival(X, lifetime.max()).any()


def test_only_the_order_of_the_times_matters():
    X, y = draw(rows=200)
    stretched = np.rec.fromarrays([y.event, 1e20 * y.time**5])
    assert_allclose(SDRSurvival().fit(X, stretched).predict(X), SDRSurvival().fit(X, y).predict(X))


def test_the_score_is_the_concordance_and_nears_that_of_the_true_risk():
    X, y, truth = two_directions(0)
    u, v = truth @ X.T
    best = reference.concordance(y.time, y.event, -u - v**2 / 2, np.ones(len(y)))
    assert best - 0.02 < cross_val_score(SDRSurvival(), X, y, cv=2).mean() < best + 0.01


def test_the_blend_leans_on_the_directions_where_they_hold_the_signal():
    assert SDRSurvival().fit(*two_directions(0)[:2]).metric_weights_["reduced"] > 0.8


def test_chunks_and_dask_give_the_fit_in_memory_and_use_every_row():
    X, y, truth = two_directions(0, rows=6000, columns=5)
    y = np.asarray(y)
    model = AdaptiveSDR(2, tuning_rows=400)
    expected = model.fit(X, y).components_
    assert subspace_error(expected, truth) < 0.07
    chunks = [(X[i : i + 2500], y[i : i + 2500]) for i in range(0, 6000, 2500)]
    assert_allclose(model.fit_chunks(chunks).components_, expected, atol=1e-6)
    lazy = da.from_array(X, (2500, 5)), da.from_array(y, 2500)
    assert_allclose(model.fit(*lazy).components_, expected, atol=1e-6)


def rare_events(rows, share):
    X, lifetime, _ = one_input("proportional", 0, rows=rows, columns=3)
    return X, censor(lifetime, np.quantile(lifetime, share))


def test_the_sample_grows_until_it_holds_enough_events():
    model = AdaptiveSDR(tuning_rows=800).fit(*rare_events(8000, 0.005))
    assert model.support_[0]
    assert model.dependence_p_value_ < 0.01
    assert not model.fallbacks_


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_sample_that_still_holds_few_of_the_events_is_noted():
    model = AdaptiveSDR(tuning_rows=100).fit(*rare_events(20_000, 0.002))
    assert "about 2 of the 40 events" in model.fallbacks_[0]


def test_a_table_with_text_and_gaps():
    X, y = draw(rows=200)
    table = pd.DataFrame({"stage": np.array(list("abc"))[np.digitize(X[:, 0], [-0.5, 0.5])]})
    table["weight"] = np.where(X[:, 3] > 1, np.nan, X[:, 2])
    model = SDRSurvival(missing="fill").fit(table, y)
    assert model.support_.tolist() == [True, False]
    assert model.score(table, y) > 0.65


def test_rows_in_groups():
    X, y = draw(rows=120)
    twice = np.vstack([X, X + 0.01]), np.concatenate([y, y])
    alone = SDRSurvival().fit(X, y)
    grouped = SDRSurvival().fit(*twice, groups=np.arange(240) % 120)
    assert grouped.support_.tolist() == alone.support_.tolist()
    assert np.abs(grouped.predict(X) - alone.predict(X)).mean() < 0.03


@pytest.mark.parametrize("events", [1, 2, 5])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_very_few_events_still_give_curves(events):
    X, y = draw(rows=30)
    y.event = np.isin(np.arange(30), np.argsort(y.time)[3 : 3 + events])
    for model in (SDRSurvival(), SDRSurvival(1)):
        risks = model.fit(X, y).predict(X)
        assert ((risks >= 0) & (risks <= 1)).all()
        assert risks.mean() < 0.3


@pytest.mark.parametrize("kind", [AdaptiveSDR, SDRSurvival])
def test_bad_times_are_named(kind):
    X, y = draw(rows=50)
    row = np.arange(50) == 7
    for event, time, cause in [
        (np.zeros(50, bool), y.time, "no events"),
        (y.event, np.where(row, -2, y.time), "-2 in row 7"),
        (y.event, np.where(row, np.nan, y.time), "NaN"),
        (y.time == y.time.max(), y.time, "must outlive an event"),
    ]:
        with pytest.raises(ValueError, match=cause):
            kind().fit(X, np.rec.fromarrays([event, time]))


def test_other_misuse_is_named():
    X, y = draw(rows=80)
    with pytest.raises(ValueError, match="structured array"):
        SDRSurvival().fit(X, y.time)
    with pytest.raises(ValueError, match="SDRSurvival"):
        SDRRegressor().fit(X, y)
    model = SDRSurvival().fit(X, y)
    for times in ([1, -1], [np.nan], [[1, 2]], ["1"]):
        with pytest.raises(ValueError, match="times h"):
            model.predict_survival(X, times)
    with pytest.raises(ValueError, match="concordance needs"):
        model.score(X, np.rec.fromarrays([np.zeros(80, bool), y.time]))


@pytest.fixture(scope="module")
def trial():
    """Rows, their censored times in whole hours, and a model of the times in days."""
    X, y = draw(rows=150)
    hours = np.ceil(y.time * 24_000).astype(int)
    return X, y.event, hours, SDRSurvival(1).fit(X, np.rec.fromarrays([y.event, hours / 24]))


@pytest.mark.parametrize("spell", [int, float, str, lambda event: str(int(event))])
def test_events_are_found_by_their_values(spell, trial):
    X, event, hours, model = trial
    y = pd.DataFrame({"week": hours / 24, "arrest": [spell(e) for e in event]})
    assert_array_equal(SDRSurvival(1).fit(X, y).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="status='2' in row 0"):
        SDRSurvival().fit(X, pd.DataFrame({"week": hours, "status": "2"}))


@pytest.mark.parametrize("kind", [AdaptiveSDR, SDRSurvival])
@pytest.mark.parametrize("name", ["censored", "is_censored", "CNSR", "alive"])
def test_a_column_that_may_mark_the_censored_rows_is_refused(kind, name, trial):
    X, event, hours, _ = trial
    for marks in (~event, (~event).astype(int)):
        with pytest.raises(ValueError, match=f"'{name}' may mark the rows that were censored"):
            kind().fit(X, pd.DataFrame({"days": hours, name: marks}))
    with pytest.raises(ValueError, match="may mark the rows"):
        kind().fit(X, np.rec.fromarrays([~event, hours], names="censored,days"))


def test_scikit_survivals_own_names_for_an_event_are_taken(trial):
    X, event, hours, model = trial
    y = np.rec.fromarrays([event, hours], names="cens,time")
    assert model.score(X, y) == concordance(hours, event, model.predict(X))


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_follow_up_as_a_timedelta_gives_the_same_in_any_unit(unit, trial, tmp_path):
    X, event, hours, plain = trial
    y = pd.DataFrame({"span": pd.to_timedelta(hours, "h").as_unit(unit), "died": event})
    fitted, expected = SDRSurvival(1).fit(X, y), plain.predict_survival(X, [365])
    fitted.save(tmp_path / "model")
    for model in (fitted, pickle.loads(pickle.dumps(fitted)), load(tmp_path / "model")):
        for year in (np.timedelta64(365, "D"), [pd.Timedelta("8760h")], datetime.timedelta(365)):
            assert_array_equal(model.predict_survival(X, year), expected)
            assert np.ravel(model.predict_survival_function(X)[3](year)) == expected[3]
        assert_array_equal(model.event_times_, np.unique(y.span[event]))
        with pytest.raises(ValueError, match="times holds plain numbers, but must hold timedeltas"):
            model.predict_survival(X, 365)
    with pytest.raises(ValueError, match="times holds timedeltas, but must hold plain numbers"):
        plain.predict_survival(X, year)
    with pytest.raises(ValueError, match="holds dates"):
        SDRSurvival().fit(X, y.assign(span=y.span + pd.Timestamp("2020")))


def test_curves_as_functions(trial):
    X, _, _, model = trial
    times = np.r_[0, model.event_times_, model.event_times_ + 0.01, 1e9]
    curves = model.predict_survival_function(X)
    assert_array_equal([curve(times) for curve in curves], model.predict_survival(X, times))
    hazards = model.predict_cumulative_hazard_function(X, return_array=True)
    survival = np.cumprod(1 - np.diff(hazards, prepend=0), axis=1)
    assert_allclose(survival, model.predict_survival_function(X, return_array=True), atol=1e-12)
    hazard = model.predict_cumulative_hazard_function(X)[0]
    assert (hazard(0), hazard(1e9)) == (0, hazards[0, -1])


@pytest.mark.parametrize(
    ("scorer", "settings"),
    [
        (metrics.as_concordance_index_ipcw_scorer, {"tau": 1}),
        (metrics.as_integrated_brier_score_scorer, {"times": TIMES[:3]}),
        (metrics.as_cumulative_dynamic_auc_scorer, {"times": TIMES[:3]}),
    ],
)
def test_scikit_survivals_scorers_put_us_beside_cox_where_his_model_holds(scorer, settings):
    X, y = draw(rows=500)
    new = (np.arange(500) % 2 == 0) & (y.time < y.time.max())
    ours, cox = (
        scorer(model, **settings).fit(X[~new], y[~new]).score(X[new], y[new])
        for model in (SDRSurvival(), CoxPHSurvivalAnalysis())
    )
    assert ours == pytest.approx(cox, abs=0.03)


def test_a_table_of_lifelines_as_it_is():
    table = load_rossi()
    X, y = table.drop(columns=["week", "arrest"]), table[["week", "arrest"]]
    model, cox = SDRSurvival().fit(X, y), CoxPHFitter().fit(table, "week", "arrest")
    assert model.score(X, y) == pytest.approx(cox.concordance_index_, abs=0.05)
    assert model.predict_survival(X, 52).mean() == pytest.approx(1 - y.arrest.mean(), abs=0.01)
