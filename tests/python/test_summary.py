"""``summary()`` says in Python what the command prints."""

import numpy as np
import pandas as pd
import pytest
from estimators import REDUCERS, make, problem
from tables import QUICK, fit, mixes, succeed, write

import lsgdr_native
from lsgdr_native import AdaptiveSDR, IndependenceWarning


def lines_of(summary, title):
    block = next(part for part in str(summary).split("\n\n") if part.startswith(title))
    return [line.split() for line in block.splitlines() if line.startswith("    ")]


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
