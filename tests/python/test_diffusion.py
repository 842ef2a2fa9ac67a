"""The diffusion map against a dense one, on planted shapes, and with labels missing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression

from lsgdr_native import GradientDiffusionMap, GradientLearningRegressor
from reference.diffusion import Reference, squared_changes
from reference.gradient_problems import partly_labelled_roll, roll_error, swiss_roll

FIXED = {"lambda_f": 1e-4, "lambda_gradient": 1e-4}


def small_roll():
    X, y = partly_labelled_roll(np.random.default_rng(0), 250, 60)
    return X, y, GradientLearningRegressor(**FIXED).fit(X[:60], y[:60]).gradient


@pytest.mark.parametrize("difference", ["symmetric", "one_sided", "none"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_it_agrees_with_a_dense_map(difference, adaptive):
    X, y, gradient = small_roll()
    model = GradientDiffusionMap(3, difference=difference, adaptive=adaptive, **FIXED).fit(X, y)
    gradient = np.zeros_like if difference == "none" else gradient
    reference = Reference(X, gradient, 3, difference, adaptive)
    assert_allclose(model.eigenvalues_, reference.eigenvalues, atol=1e-8)
    assert_allclose(model.embedding_, reference.embedding_, atol=1e-6)
    new = swiss_roll(np.random.default_rng(1), 50)[0]
    assert_allclose(model.transform(new), reference.transform(new), atol=1e-6)
    assert_allclose(model.transform(X), model.embedding_, atol=1e-13)


def test_the_sparse_graph_joins_rows_that_are_neighbours_either_way():
    X, y, gradient = small_roll()
    model = GradientDiffusionMap(9, n_neighbors=20, adaptive=False, **FIXED).fit(X, y)
    assert_allclose(model.eigenvalues_, Reference(X, gradient, 9, neighbours=20).eigenvalues)
    assert_allclose(model.transform(X), model.embedding_, atol=1e-13)


def test_the_symmetric_difference_is_exact_for_a_quadratic():
    X = np.random.default_rng(0).standard_normal((20, 3))
    values, slopes = np.sum(X**2, axis=1) + X[:, 0], 2 * X + [1, 0, 0]
    expected = np.subtract.outer(values, values) ** 2
    assert_allclose(squared_changes(X, slopes, X, slopes, "symmetric"), expected, atol=1e-12)
    assert not squared_changes(X, np.ones_like(X), X, np.ones_like(X), "opposed").any()


@pytest.mark.parametrize("rows", [1000, 3000])
def test_the_gradient_brings_the_roll_s_short_side_forward(rows):
    rng = np.random.default_rng(0)
    X, y = partly_labelled_roll(rng, rows)
    assert roll_error(GradientDiffusionMap().fit(X, y), y, rng) < 0.02
    assert roll_error(GradientDiffusionMap(difference="none").fit(X), y, rng) > 0.8


def test_a_circle_gives_both_eigenvectors_of_its_repeated_eigenvalue():
    angles = np.linspace(0, 2 * np.pi, 1500, endpoint=False)
    model = GradientDiffusionMap(difference="none")
    embedding = model.fit_transform(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert_allclose(np.hypot(*embedding.T), np.sqrt(2), rtol=1e-3)


def test_stray_rows_do_not_take_the_coordinates():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 2))
    y = np.where(np.arange(1500) < 100, X[:, 0], np.nan)
    leading = GradientDiffusionMap(**FIXED).fit(X, y).embedding_[:, 0]
    assert abs(np.corrcoef(leading, X[:, 0])[0, 1]) > 0.9


def moons():
    X, y = make_moons(300, noise=0.1, random_state=0)
    return X, y, np.arange(300) < 30


def test_a_few_class_labels_separate_the_moons():
    X, y, known = moons()
    embedding = GradientDiffusionMap().fit_transform(X, np.where(known, y, -1))
    assert LogisticRegression().fit(embedding[known], y[known]).score(embedding, y) > 0.97


def test_every_way_to_leave_a_label_out_means_the_same():
    X, y, known = moons()
    expected = GradientDiffusionMap(**FIXED).fit(X, np.where(known, y, -1)).embedding_
    names = np.array(["a", "b"], object)[y]
    for labels, target_type in [
        (np.where(known, y, -1.0), "auto"),
        (np.where(known, y, np.nan), "classes"),
        (np.where(known, names, -1), "auto"),
        (np.where(known, names, None), "auto"),
        (np.where(known, y == 1, None), "auto"),
        (pd.Series(names).where(known), "auto"),
        (pd.Series(names, dtype="string").where(known), "auto"),
        (pd.Series(y, dtype="category").where(known), "auto"),
    ]:
        model = GradientDiffusionMap(**FIXED, target_type=target_type).fit(X, labels)
        assert len(model.classes_) == 2
        assert_array_equal(model.embedding_, expected)


def test_rows_keep_their_order_and_copies_count_as_weights():
    X, y, _ = small_roll()
    counts = np.random.default_rng(0).integers(3, size=len(X))
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(len(X)), counts))
    weighted = GradientDiffusionMap(**FIXED).fit_transform(X, y, sample_weight=counts)
    assert_allclose(GradientDiffusionMap(**FIXED).fit_transform(X[rows], y[rows]), weighted[rows])


def test_coarse_data_with_many_equal_rows_is_embedded():
    X = np.random.default_rng(0).integers([12, 4], size=(5000, 2))
    embedding = GradientDiffusionMap(1, difference="none").fit_transform(X)
    assert abs(np.corrcoef(embedding[:, 0], X[:, 0])[0, 1]) > 0.95


def test_standardising_removes_units_and_a_constant_column_changes_nothing():
    X, y, _ = small_roll()
    moved = np.insert(X * [1e-120, 1, 1e120], 1, 0.1, axis=1)
    before, after = (GradientDiffusionMap(standardize=True, **FIXED).fit(A, y) for A in (X, moved))
    assert_allclose(after.embedding_, before.embedding_, atol=1e-6)


def test_far_rows_get_finite_coordinates():
    X, y, _ = small_roll()
    model = GradientDiffusionMap(**FIXED).fit(X, y)
    assert np.abs(model.transform(X[:5] * 1e250)).max() <= 2 * np.abs(model.embedding_).max()


def test_a_graph_in_pieces_warns_and_tells_them_apart():
    X = np.random.default_rng(0).standard_normal((200, 2))
    X[100:] += 1000
    with pytest.warns(UserWarning, match="pieces"):
        leading = GradientDiffusionMap(difference="none").fit_transform(X)[:, 0]
    assert np.ptp(leading[:100]) + np.ptp(leading[100:]) < 1e-6 < abs(leading[0] - leading[-1])


def test_bad_labels_and_sizes_are_named():
    X, y, _ = small_roll()
    rows = np.arange(len(X))
    for params, labels, cause in [
        ({}, None, "requires y"),
        ({}, np.full(len(X), np.nan), "labelled rows. Too few rows"),
        ({}, np.where(rows < 3, y, np.nan), "labelled rows. Too few rows"),
        ({}, np.where(rows < 99, 1, -1), "-1 marks a row as unlabelled"),
        ({}, np.column_stack([y, rows]), "y contains NaN in row 60"),
        ({"n_components": 250}, y, "n_components is 250"),
    ]:
        with pytest.raises(ValueError, match=cause):
            GradientDiffusionMap(**params).fit(X, labels)
    with pytest.raises(ValueError, match="n_neighbors=20000"):
        GradientDiffusionMap(n_neighbors=20_000).fit(*swiss_roll(np.random.default_rng(0), 30_000))
