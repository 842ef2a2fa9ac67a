"""The decisions of AdaptiveSDR's search, and the evidence for k."""

import numpy as np
from numpy.testing import assert_allclose

from lsgdr_native import AdaptiveSDR


def rows(seed=0, count=400, inputs=6):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, inputs)), rng.normal(size=count)


def best_step(model, k):
    steps = [step for step in model.search_trace() if step.n_components == k]
    return min(steps, key=lambda step: step.score)


def test_a_spare_direction_is_tried_and_refused():
    X, noise = rows()
    model = AdaptiveSDR().fit(X, X[:, 0] + X[:, 1] + 0.5 * noise)
    assert {step.n_components for step in model.search_trace()} == {1, 2}
    assert best_step(model, 2).score > best_step(model, 1).score
    assert best_step(model, 1).n_features == 2


def test_local_lines_find_a_fast_wave():
    X, noise = rows(inputs=10)
    model = AdaptiveSDR().fit(X, np.sin(X.sum(axis=1)) + 0.3 * noise)
    first = next(step for step in model.search_trace() if step.score < -200)
    assert first.start == "local lines"


def test_another_law_wins_for_two_branches():
    X, noise = rows()
    side = np.sign(X[:, 0] + np.random.default_rng(1).normal(size=400))
    model = AdaptiveSDR().fit(X, side * (3 + X[:, 1]) + 0.3 * noise)
    assert model.search_trace()[0].law == "location-scale"
    assert best_step(model, 2).law == model.law_ == "two branches"


def test_dense_loadings_go_through_the_same_search():
    hidden, noise = rows(count=200, inputs=2)
    X = hidden @ rows(1, 2, 150)[0] + rows(2, 200, 150)[0]
    model = AdaptiveSDR().fit(X, 2 * hidden[:, 0] + hidden[:, 1] ** 2 + 0.3 * noise)
    assert model.is_dense_
    assert [step.n_components for step in model.search_trace()] == [1, 2, 1, 3]
    assert model.dimension_scores_[1] - model.dimension_scores_[2] > 3 * model.dimension_errors_[1]


def test_the_errors_of_the_evidence_are_its_spread_over_samples():
    gaps, errors = [], []
    for seed in range(16):
        X, noise = rows(seed, 300, 3)
        model = AdaptiveSDR(2).fit(X, 2 * X[:, 0] + X[:, 1] ** 2 / 3 + 0.5 * noise)
        gaps.append(model.dimension_scores_[:2] - model.dimension_scores_[2])
        errors.append(model.dimension_errors_)
    assert not np.any(np.array(errors)[:, 2])
    assert_allclose(np.mean(errors, axis=0)[:2], np.std(gaps, axis=0, ddof=1), rtol=0.4)


def test_the_long_tail_of_an_input_does_not_hide_it():
    X, noise = rows()
    X[:12, 0] = 3 * 2.0 ** np.arange(12)
    model = AdaptiveSDR().fit(X, np.sin(X[:, 0] + X[:, 1]) + 0.2 * noise)
    assert [note.code for note in model._model.diagnostics] == ["far_rows"]
    assert "column 0 of X" in model.fallbacks_[0]
    assert_allclose(model.components_[0, 0], model.components_[0, 1], rtol=0.1)


def test_a_label_in_one_row_gets_a_shrunk_loading():
    X, noise = rows(inputs=12)
    y = X.sum(axis=1) / 12**0.5 + noise
    y[0] = X[0].sum() / 12**0.5 + 2.5
    loadings = (
        AdaptiveSDR(1, select_inputs=False).fit(np.c_[X, np.arange(400) == 0], y).components_[0]
    )
    assert abs(loadings[-1]) / np.linalg.norm(loadings[:-1]) < 1
