"""Groups, intervals, censored times and gradients on the command line."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tables import column, fail, fit, mixes, records, succeed, with_column, write

import lsgdr_native
from lsgdr_native.cli import _rows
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
    path, saved, report = (
        write(tmp_path / "a.csv", TABLE),
        tmp_path / "a.lsgdr",
        tmp_path / "a.html",
    )
    found = fit(path, "-m", "kernel", "--folds", "3", "--model", saved, "--report", report)
    shares = found["held_out"]["calibration"]
    assert_allclose(shares["observed"], shares["nominal"], atol=0.17)
    assert "stated coverage" in report.read_text("utf-8")
    rows = records(succeed("predict", saved, path, "--interval", "--quantiles", "0.05,0.5").out)
    model = lsgdr_native.load(saved)
    ends = np.c_[column(rows, "lower_strength"), column(rows, "upper_strength")]
    assert_allclose(ends, model.predict_interval(pd.read_csv(path), 0.9))
    assert_allclose(column(rows, "quantile_0.05_strength"), ends[:, 0])
    assert "between 0 and 1" in fail("predict", saved, path, "--interval", "90")
    assert "--event" in fail("predict", saved, path, "--times", "5")


def test_censored_times(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    time, end = np.exp(X.a + 0.4 * rng.normal(size=150)), rng.exponential(3, 150)
    y = np.rec.fromarrays([time < end, np.minimum(time, end)])
    path, saved, report = tmp_path / "a.csv", tmp_path / "a.lsgdr", tmp_path / "a.html"
    X.assign(days=y.f1, fate=np.where(y.f0, "dead", "alive"), seen=y.f0).to_csv(path, index=False)

    words = "--event", "fate=Dead", "--ignore", "seen", "--folds", "2", "--report", report
    found = fit(path, *words, "--model", saved, target="days")
    model = lsgdr_native.SDRSurvival().fit(X, y)
    assert_allclose(found["components"], model.components_, atol=1e-6)
    assert found["held_out"]["scores"]["model"]["concordance"] > 0.75
    assert "has had no event yet" in report.read_text("utf-8")
    words = "--event", "seen", "--ignore", "fate", "-m", "adaptive-sdr"
    assert fit(path, *words, target="days")["support"] == [True, False, False]

    rows = records(succeed("predict", saved, path, "--times", "0.5,2").out)
    assert_allclose(column(rows, "risk"), model.predict(X), atol=1e-5)
    assert_allclose(column(rows, "survival_2"), model.predict_survival(X, [2])[:, 0], atol=1e-5)
    assert "'fate=CODE'" in fail("fit", path, "-t", "days", "--event", "fate")
    assert "must not be negative" in fail("fit", path, "-t", "a", "--event", "seen")
    assert "event" in fail("fit", path, "-t", "days", "--event", "fate=gone")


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
