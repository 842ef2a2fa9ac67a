"""Groups, intervals, censored times, counts, effects and gradients on the command line."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.metrics import mean_poisson_deviance
from tables import column, fail, fit, mixes, records, succeed, with_column, write

import lsgdr_native
from lsgdr_native._summary.calibration import chances_by_level, ratios_by_level
from lsgdr_native.cli import _linear, _rows
from lsgdr_native.cli._quality import assign_folds

TABLE = mixes()


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("label", ["{}", "batch {}"])
def test_groups_give_the_result_of_python(label, streamed, tmp_path, monkeypatch):
    if streamed:
        monkeypatch.setattr(_rows, "MOST_CELLS_IN_MEMORY", 100)
    groups = ["", *(label.format(row // 6) for row in range(1, 120))]
    path = write(tmp_path / "a.csv", with_column(TABLE, "batch", groups))
    found = fit(path, "--group", "batch", "-m", "adaptive-sdr", "-k", "1", "--folds", "0")
    assert "Left out 1 row with a missing group." in found["notes"]
    table = pd.read_csv(path)[1:]
    X, y = table[TABLE[0][:4]], table.strength
    grouped, plain = (lsgdr_native.AdaptiveSDR(1).fit(X, y, groups=g) for g in (table.batch, None))
    assert_allclose(found["standard_errors"], grouped.standard_errors_, rtol=1e-4)
    assert not np.allclose(found["standard_errors"], plain.standard_errors_, rtol=1e-2)
    assert "takes no --group" in fail(
        "fit", path, "-t", "strength", "--group", "batch", "-m", "sir"
    )


def test_a_group_shares_a_fold():
    rng = np.random.default_rng(0)
    rows = _rows.Rows(rng.normal(size=(60, 2)), rng.normal(size=60), None, np.arange(60) % 10)
    folds = assign_folds(rows, False, 5, rng).reshape(6, 10)
    assert (folds == folds[0]).all() and np.bincount(folds[0]).tolist() == [2] * 5


def test_intervals_and_quantiles_are_those_of_python(tmp_path):
    path, saved = write(tmp_path / "a.csv", TABLE), tmp_path / "a.lsgdr"
    found = fit(path, "-m", "kernel", "--folds", "3", "--model", saved)
    shares = found["held_out"]["calibration"]
    assert_allclose(shares["observed"], shares["nominal"], atol=0.17)
    rows = records(succeed("predict", saved, path, "--interval", "--quantiles", "0.05,0.5").out)
    model = lsgdr_native.load(saved)
    ends = np.c_[column(rows, "lower_strength"), column(rows, "upper_strength")]
    assert_allclose(ends, model.predict_interval(pd.read_csv(path), 0.9))
    assert_allclose(column(rows, "quantile_0.05_strength"), ends[:, 0])
    assert "between 0 and 1" in fail("predict", saved, path, "--interval", "90")
    assert "--event" in fail("predict", saved, path, "--times", "5")
    assert "counts or amounts" in fail("predict", saved, path, "--exposure", "2")


@pytest.mark.parametrize("target", ["strength", "plant"])
def test_explanations_and_familiarity_are_those_of_python(target, tmp_path):
    path, saved = write(tmp_path / "a.csv", TABLE), tmp_path / "a.lsgdr"
    fit(path, "-m", "kernel", "--folds", "0", "--model", saved, target=target)
    model, new = lsgdr_native.load(saved), mixes(20, seed=1)
    result = succeed("predict", saved, write(path, new), "--explain", "--familiarity")
    rows, table = records(result.out), pd.read_csv(path)
    assert "far" not in result.err
    assert_allclose(column(rows, "familiarity"), model.familiarity(table))
    if target == "plant":
        assert_allclose(column(rows, "contribution_air_to_west"), model.explain(table)[:, 2, 2])
        assert_allclose(column(rows, "expected_value_of_south"), model.expected_value_[1])
        return
    assert_allclose(column(rows, "contribution_water"), model.explain(table)[:, 1])
    rows = records(succeed("predict", saved, path, "--explain", "--bands", "2").out)
    parts = "expected_value", "contribution_cement_to_water", "contribution_air_to_plant"
    assert_allclose(sum(column(rows, name) for name in parts), column(rows, "predicted_strength"))

    table.loc[:9, "air"] += 20
    table.loc[[0, 4], "water"] = np.nan, 18_000
    table.to_csv(path, index=False)
    result = succeed("predict", saved, path, "--familiarity", "--missing", "drop")
    blamed = [row["unfamiliar_in"] for row in records(result.out)]
    assert blamed[:6] == ["", "air", "air", "air", "water", "air"]
    assert f"{sum(map(bool, blamed))} of 19 rows are unfamiliar" in result.err
    assert "far more than the usual 5%, and mostly in 'air'" in result.err
    assert "Row 6 has a value in 'water' far outside" in result.err
    assert succeed("predict", saved, path, "--missing", "drop").err == result.err


def test_censored_times(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    time, end = np.exp(X.a + 0.4 * rng.normal(size=150)), rng.exponential(3, 150)
    y = np.rec.fromarrays([time < end, np.minimum(time, end)])
    path, saved = tmp_path / "a.csv", tmp_path / "a.lsgdr"
    X.assign(days=y.f1, fate=np.where(y.f0, "dead", "alive"), seen=y.f0).to_csv(path, index=False)

    words = "--event", "fate=Dead", "--ignore", "seen", "--folds", "2"
    found = fit(path, *words, "--model", saved, target="days")
    model = lsgdr_native.SDRSurvival().fit(X, y)
    assert_allclose(found["components"], model.components_, atol=1e-6)
    assert found["held_out"]["scores"]["model"]["concordance"] > 0.75
    assert found["held_out"]["scores"]["linear"]["concordance"] > 0.75
    levels = found["held_out"]["reliability"]
    assert_allclose(levels["observed"], levels["predicted"], atol=0.15)
    words = "--event", "seen", "--ignore", "fate", "-m", "adaptive-sdr"
    assert fit(path, *words, target="days")["support"] == [True, False, False]

    rows = records(succeed("predict", saved, path, "--times", "0.5,2").out)
    assert_allclose(column(rows, "risk"), model.predict(X), atol=1e-5)
    assert_allclose(column(rows, "survival_2"), model.predict_survival(X, [2])[:, 0], atol=1e-5)
    assert "'fate=CODE'" in fail("fit", path, "-t", "days", "--event", "fate")
    assert "must not be negative" in fail("fit", path, "-t", "a", "--event", "seen")
    assert "event" in fail("fit", path, "-t", "days", "--event", "fate=gone")


@pytest.mark.parametrize("streamed", [False, True])
def test_counts_over_an_exposure(streamed, tmp_path, monkeypatch):
    if streamed:
        monkeypatch.setattr(_rows, "MOST_CELLS_IN_MEMORY", 100)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    years = rng.uniform(0.2, 3, 200)
    y = rng.poisson(years * np.exp(0.7 * X.a + 0.4 * X.b))
    path, saved = tmp_path / "a.csv", tmp_path / "a.lsgdr"
    X.assign(years=years, claims=y).to_csv(path, index=False)
    words = "--exposure", "years", "--family", "poisson", "--adjust-for", "b", "--model", saved
    found = fit(path, *words, "--folds", "0" if streamed else "2", target="claims")
    model = lsgdr_native.SDRRegressor(family="poisson", adjust_for=["b"]).fit(X, y, exposure=years)
    (effect,) = found["adjusted_effects"]
    assert (found["streamed"], found["family"], effect["kind"]) == (
        streamed,
        "poisson",
        "rate ratio",
    )
    assert_allclose(effect["estimate"], model.adjusted_effects_[0].estimate, rtol=1e-4)
    assert effect["lower"] < np.exp(0.4) < effect["upper"]
    rows = records(succeed("predict", saved, path, "--interval").out)
    assert_allclose(column(rows, "rate_claims"), model.predict(X), rtol=1e-3)
    assert_allclose(column(rows, "predicted_claims"), column(rows, "rate_claims") * years)
    assert_allclose(column(rows, "upper_claims"), model.predict_interval(X, exposure=years)[:, 1])
    if streamed:
        return

    scores = found["held_out"]["scores"]
    null = mean_poisson_deviance(y, years * y.sum() / years.sum())
    for name in ("model", "linear"):
        assert scores[name]["deviance"] / (1 - scores[name]["deviance_explained"]) == pytest.approx(
            null
        )
        assert scores[name]["deviance_explained"] > 0.4
    X.assign(years=np.r_[np.nan, years[1:]]).to_csv(path, index=False)
    first = records(succeed("predict", saved, path).out)[0]
    assert first["predicted_claims"] == "" != first["rate_claims"]
    X.to_csv(path, index=False)
    assert list(records(succeed("predict", saved, path).out)[0])[3:] == ["rate_claims"]
    assert "need an exposure" in fail("predict", saved, path, "--interval")
    rows = records(succeed("predict", saved, path, "--exposure", "2").out)
    assert_allclose(column(rows, "predicted_claims"), 2 * column(rows, "rate_claims"))
    X.assign(years=np.where(y == y.max(), 0, years), claims=y).to_csv(path, index=False)
    assert f"Row {y.argmax() + 2} has" in fail("fit", path, "-t", "claims", *words[:2])


@pytest.mark.parametrize("streamed", [False, True])
def test_a_treatment_gives_the_effects_of_python(streamed, tmp_path, monkeypatch):
    if streamed:
        monkeypatch.setattr(_rows, "MOST_CELLS_IN_MEMORY", 100)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 2)), columns=list("ab"))
    treated = np.arange(120) % 2
    y = X.b + treated * (1 + 2 * X.a) + rng.normal(0, 0.3, 120)
    arms, control = (
        (treated + 1, 2) if streamed else (np.where(treated, "drug", "placebo"), "placebo")
    )
    path, saved = tmp_path / "a.csv", tmp_path / "a.lsgdr"
    X.assign(arm=arms, chance=0.5, y=y).to_csv(path, index=False)
    words = "--treatment", "arm", "--control", control, "--model", saved, "--propensity"
    words += ("chance", "--folds", "0") if streamed else ("0.5", "--folds", "2")
    found = fit(path, *words, target="y")
    model = lsgdr_native.SDREffect(control=control).fit(X, y, arms, 0.5)
    assert found["streamed"] == streamed and found["effect"]["arms"] == model.arms_.tolist()
    assert found["effect"]["average"] == pytest.approx(model.average_effect_, rel=1e-4)
    assert (found["effect"]["average"] < 0) == streamed
    rows = records(succeed("predict", saved, path).out)
    assert_allclose(column(rows, "effect"), model.effect(X), atol=1e-3)
    assert_allclose(column(rows, "effect_lower"), model.effect_interval(X)[:, 0], atol=1e-3)
    if not streamed:
        losses = {name: score["r_loss"] for name, score in found["held_out"]["scores"].items()}
        assert max(losses["model"], losses["linear"]) < 0.6 * losses["constant"]
        levels = found["held_out"]["reliability"]
        assert_allclose(levels["observed"], levels["predicted"], atol=1)
        assert "must be one of 'drug'" in fail("fit", path, "-t", "y", *words[:3], "none")


def test_the_linear_model_of_censored_times_is_that_of_cox():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    time, end = rng.exponential(np.exp(X @ [-1, 0.5])), rng.exponential(2, 400)
    table = pd.DataFrame(X).assign(time=np.minimum(time, end), event=time < end)
    slopes = _linear.log_hazards(X, table.time.to_numpy(), time < end, np.ones(400), np.eye(2))
    assert_allclose(slopes, CoxPHFitter().fit(table, "time", "event").params_, rtol=0.04)


def test_the_intervals_of_what_was_observed_at_each_level():
    hits = np.arange(40) < 7
    levels = chances_by_level(np.full(40, 0.1), hits, np.full(40, 3.0))
    wilson = binomtest(7, 40).proportion_ci(method="wilson")
    assert_allclose(levels["lower"] + levels["upper"], wilson, atol=1e-4)

    rng, groups = np.random.default_rng(0), np.arange(800) // 4
    covered = []
    for _ in range(100):
        keys, shared = rng.random(200)[groups], rng.normal(size=200)[groups]
        exposure = rng.uniform(0.5, 2, 800)
        levels = ratios_by_level(keys, keys, exposure * (3 + shared), exposure, groups)
        covered += [a < 3 < b for a, b in zip(levels["lower"], levels["upper"], strict=True)]
    assert 0.9 < np.mean(covered) < 0.98


def test_an_active_subspace_from_gradients_and_ranges(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(0, [1, 1, 10], (30, 3)), columns=list("abc"))
    y = np.exp(X @ [1, 0.5, 0.02])
    gradients = pd.DataFrame(np.outer(y, [1, 0.5, 0.02]), columns=["d_a", "d_b", "d_c"])
    X.assign(y=y).join(gradients).to_csv(path := tmp_path / "runs.csv", index=False)
    words = ["-m", "active-subspace", "--gradients", "d_c,d_a,d_b", "--bounds", "c=0:10"]
    assert "'a', 'b' has none" in fail("fit", path, "-t", "y", *words)
    words += ["--bounds", "0:1", "--folds", "2", "--report", tmp_path / "runs.html"]
    found = fit(path, *words, target="y")
    model = lsgdr_native.ActiveSubspace(bounds=[[0, 1], [0, 1], [0, 10]]).fit(X, y, gradients)
    assert_allclose(found["components"], model.components_, atol=1e-5)
    assert found["held_out"]["scores"]["model"]["r2"] > 0.99
    assert "error of span" in (tmp_path / "runs.html").read_text("utf-8")
    by_pattern = fit(path, *words[:3], "d_*", *words[4:8], "--folds", "0", target="y")
    assert by_pattern["components"] == found["components"]
    assert "'e_*' is not a column" in fail("fit", path, "-t", "y", "--ignore", "e_*")
    assert "one for each input" in fail("fit", path, "-t", "y", *words[:2], "--gradients", "d_a")
