"""``summary()`` says in Python what the command prints."""

import numpy as np
import pandas as pd
import pytest
from estimators import REDUCERS, make, problem
from matplotlib.figure import Figure
from tables import QUICK, fit, mixes, succeed, write

import lsgdr_native
from lsgdr_native import AdaptiveSDR, IndependenceWarning, SDRClassifier, SDRRegressor


def lines_of(summary, title):
    block = next(part for part in str(summary).split("\n\n") if part.startswith(title))
    return [line.split() for line in block.splitlines() if line.startswith("    ")]


def words_of(model):
    return " ".join(str(model.summary()).split())


def bent_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.exponential(size=300), "age": rng.normal(size=300)})
    X["site"] = rng.choice(["a", "b", "c"], 300)
    parts = np.c_[np.sin(2 * X.dose.clip(0, 3)), 0.5 * X.age, X.site == "b"]
    return X, parts.sum(axis=1) + rng.normal(0, 0.1, 300), parts


def test_curved_directions_are_told_by_shares_and_shapes(tmp_path):
    X, y, parts = bent_table()
    X.assign(y=y).to_csv(path := tmp_path / "a.csv", index=False)
    words = "--directions", "curved", "-k", "1", "--folds", "0", "--model", tmp_path / "a"
    found = fit(path, "-m", "adaptive-sdr", *words, target="y")
    assert found["directions"] == "curved" and "components" not in found
    assert [entry["shape"] for entry in found["inputs"]] == ["bends", "straight", "categories"]
    shares = [entry["index_shares"][0] for entry in found["inputs"]]
    np.testing.assert_allclose(shares, parts.var(axis=0) / parts.var(axis=0).sum(), atol=0.03)
    model = lsgdr_native.load(tmp_path / "a")
    assert found["curves"]["value"] == model.curves_["value"].tolist()
    assert ["dose", "bends", f"{shares[0]:.1%}"] in lines_of(model.summary(), "What the direc")
    assert "Loadings" not in words_of(model)


def test_the_evidence_for_k_has_its_standard_error():
    model = AdaptiveSDR(directions="curved").fit(*bent_table()[:2])
    error = model._vector("dimension_errors")[2]
    assert model.n_components_ == 1 and error > 0
    lines = lines_of(model.summary(), "Directions that matter")
    assert ["2", f"{model.dimension_scores_[2]:.1f}", f"{error:.1f}"] in lines
    display = lsgdr_native.plot.DimensionDisplay.from_estimator(model, ax=Figure().add_subplot())
    (_, _), (_, top) = display.ax_.collections[0].get_segments()[2]
    assert top == pytest.approx(model.dimension_scores_[2] - model.dimension_scores_.min() + error)


def test_it_says_when_curves_would_keep_more_and_what_predicts():
    X, y, parts = bent_table()
    model = SDRRegressor(1).fit(X, y + (X.age > 0))
    assert f"Curved directions would keep {model.curved_sufficiency_:.0%}" in words_of(model)
    assert f"curved indices of its own {model.metric_weights_['curves']:.0%}" in words_of(model)
    assert "little to share" not in words_of(model)
    noise = np.random.default_rng(1).normal(size=300)
    assert "Curved directions" not in words_of(SDRRegressor(1).fit(parts, y + noise / 3))


def test_a_weak_signal_is_called_so_and_an_input_in_use_is_no_finding():
    X = np.random.default_rng(0).normal(size=(600, 4))
    model = SDRRegressor(1, loadings="dense").fit(X[:, :3], 0.25 * X[:, 0] + X[:, 3])
    assert f"little to share: all together explain {model.held_out_skill_:.1%}" in words_of(model)
    assert model.support_.all() and "also use 2 that may be idle" in words_of(model)
    verdicts = {line[0]: line[-1] for line in lines_of(model.summary(), "Inputs, ranked")[1:]}
    assert verdicts == {"x0": "yes", "x1": "no", "x2": "no"}


def test_adjusted_effects_read_as_in_a_paper():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=200), "income": rng.normal(5e4, 1e4, 200)})
    X["arm"] = pd.Categorical(["placebo", "drug"] * 100, ["placebo", "drug"], ordered=True)
    y = np.where(X.a + (X.arm == "drug") + rng.logistic(size=200) > 0, "well", "ill")
    model = SDRClassifier(1, adjust_for=["arm", "income"]).fit(X, y)
    header, *lines = lines_of(model.summary(), "Adjusted effects")
    arm = next(e for e in model.adjusted_effects_ if (e.name, e.response) == ("arm=drug", "well"))
    figures = f"{arm.estimate:#.3g} {arm.lower:#.3g} to {arm.upper:#.3g}"
    assert "odds" in header and f"arm=drug, against placebo well {figures}" in words_of(model)
    assert all(line[-4] != line[-2] for line in lines)  # A ratio for one dollar needs digits.
    assert [line[0] for line in lines_of(model.summary(), "Inputs, ranked")[1:]] == ["a"]


def test_it_is_the_text_of_the_command(tmp_path):
    path, saved = write(tmp_path / "a.csv", mixes()), tmp_path / "a.lsgdr"
    words = "-t", "strength", "-m", "adaptive-sdr", "--folds", "0", "--model", saved
    text = succeed("fit", path, *words).out
    table = pd.read_csv(path)
    model = AdaptiveSDR().fit(table.drop(columns="strength"), table.strength)
    for summary in (model.summary(), lsgdr_native.load(saved).summary()):
        overview, *parts = str(summary).split("\n\n")
        assert overview.startswith("strength against 4 inputs")
        assert "120 rows" in overview and "converged" in overview
        assert len(parts) >= 3 and all(part in text for part in parts)

    ranked = lines_of(model.summary(), "Inputs, ranked")[1:]
    order = np.argsort(-model.feature_importances_)
    assert [line[0] for line in ranked] == model.feature_names_in_[order].tolist()
    loadings = {line[0]: line[1] for line in lines_of(model.summary(), "What the directions")}
    north = model.components_[0, 3] * (table.plant == "north").std(ddof=0)
    assert float(loadings["plant=north"]) == pytest.approx(north, abs=1e-3)


def test_no_errors_are_claimed_for_directions_that_span_all_inputs():
    X, y = problem(AdaptiveSDR, 200)
    text = str(AdaptiveSDR(2).fit(X[:, :2], y).summary())
    assert "(0.000)" not in text and "as many directions as inputs" in text


def test_any_method_ranks_a_category_as_a_whole(tmp_path):
    found = fit(write(tmp_path / "a.csv", mixes()), *QUICK)
    total = pytest.approx(sum(found["feature_importances"][3:]))
    assert found["inputs"][3] == {
        "name": "plant",
        "features": [3, 4],
        "baseline": "south",
        "importance": total,
    }


def test_a_loaded_model_keeps_its_cautions(tmp_path):
    X = np.random.default_rng(1).standard_normal((100, 4))
    with pytest.warns(IndependenceWarning):
        AdaptiveSDR().fit(X[:, :3], X[:, 3]).save(tmp_path / "a")
    assert "Cautions\n  - y looks independent" in str(lsgdr_native.load(tmp_path / "a").summary())


@pytest.mark.parametrize("kind", REDUCERS)
def test_names_stay_text_in_a_notebook(kind):
    X, y = problem(kind, 60)
    model = make(kind).fit(pd.DataFrame(X, columns=["<b>&", "x", "y", "z"]), y)
    page = model.summary()._repr_html_()
    assert "&lt;b&gt;&amp;" in page and "<b>" not in page and "<b>&" in repr(model.summary())


def test_it_names_the_baseline_and_the_codes_for_gaps():
    a, noise = np.random.default_rng(0).standard_normal((2, 120))
    dose = pd.Categorical(["high", "high", "none", "low"] * 30, ["none", "low", "high"], True)
    X = pd.DataFrame({"a": np.where(np.arange(120) < 5, -999, a), "dose": dose})
    with pytest.warns(UserWarning, match="Took -999"):
        text = " ".join(str(AdaptiveSDR(1).fit(X, a + dose.codes + noise / 3).summary()).split())
    assert "compared with dose=none" in text and "Took -999 in 'a' for a missing cell" in text
