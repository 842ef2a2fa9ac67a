"""OPG, MAVE, gKDR and LSDR, and what all the classic methods share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import polar
from sklearn.exceptions import ConvergenceWarning

from lsgdr_native import classic, subspace_error
from lsgdr_native.classic import GKDR, LSDR, MAVE, OPG, SAVE, SIR
from lsgdr_native.datasets import make_problem
from reference import classic as reference

smoothers = pytest.mark.parametrize("kind", [OPG, MAVE, GKDR, LSDR])
every = pytest.mark.parametrize("kind", [getattr(classic, name) for name in classic.__all__])


def whitened_directions(model, root):
    return np.linalg.qr(np.linalg.solve(root, model.components_.T))[0]


def test_opg_ends_at_a_fixed_point_of_the_reference_step():
    X, y, _ = make_problem("c", n_samples=150)
    Z, root = reference.whiten(X)
    model = OPG(2, target="mean").fit(X, y)
    matrix = reference.opg_step(Z, y / y.std(), whitened_directions(model, root))
    values, directions = reference.leading(matrix, root)
    assert subspace_error(model.components_, directions[:2]) < 3e-3
    assert_allclose(model.eigenvalues_, values, rtol=0.02)


def test_mave_ends_at_a_fixed_point_of_the_reference_step():
    X, y, _ = make_problem("c", n_samples=150)
    Z, root = reference.whiten(X)
    found = whitened_directions(MAVE(2, target="mean").fit(X, y), root)
    assert subspace_error(found.T, reference.mave_step(Z, y, found).T) < 3e-3
    start = whitened_directions(OPG(2, target="mean").fit(X, y), root)
    assert subspace_error(start.T, reference.mave_step(Z, y, start).T) > 1e-2


def test_gkdr_at_full_rank_matches_its_definition():
    X, y, _ = make_problem("c", view="mixed")
    Z, root = reference.whiten(X)
    values, directions = reference.leading(reference.gkdr(Z, y, 1.5, 0.8, 1e-3), root)
    model = GKDR(2, sigma=1.5, sigma_y=0.8, epsilon=1e-3).fit(X, y)
    # The core drops the features of y that have under a thousandth of the first one's variance.
    assert_allclose(model.eigenvalues_, values, rtol=0.01)
    assert subspace_error(model.components_, directions[:2], X) < 3e-3


def test_lsdr_ends_at_a_summit_of_the_reference_objective():
    X, y, _ = make_problem("c")
    Z, root = reference.whiten(X)
    model = LSDR(2).fit(X, y)
    found = whitened_directions(model, root)

    def value(move):
        U = Z @ polar(found + move - found @ found.T @ move)[0]
        return reference.information(U, Z @ found, y, model.sigma_, model.sigma_y_, model.lambda_)

    moves = np.random.default_rng(0).normal(0, 0.03, (20, 4, 2))
    assert all(value(move) < value(0 * move) for move in moves)


@smoothers
@pytest.mark.parametrize(("name", "bound"), [("b", 0.45), ("e", 0.25)])
def test_auto_finds_directions_that_move_only_the_spread(kind, name, bound):
    X, y, truth = make_problem(name, view="mixed")
    model = kind().fit(X, y)
    assert model.n_components_ == len(truth) == 1 + model.dimension_scores_[1:].argmin()
    assert subspace_error(model.components_, truth, X) < bound


@pytest.mark.parametrize("kind", [OPG, MAVE])
def test_the_mean_target_ignores_the_spread(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, 4))
    y = X[:, 0] + 0.3 * (1 + X[:, 1]) * rng.normal(size=400)
    assert kind(target="mean").fit(X, y).n_components_ == 1
    assert kind().fit(X, y).n_components_ == 2


@smoothers
def test_long_data_uses_all_rows(kind):
    errors = []
    for rows in (2000, 16_000):
        X, y, truth = make_problem("b", n_samples=rows)
        errors.append(subspace_error(kind(2).fit(X, y).components_, truth))
    assert errors[1] < 0.7 * errors[0]


@smoothers
def test_weights_decide_which_rows_count(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    first = np.arange(300) < 150
    y = np.where(first, X[:, 0], X[:, 1]) + 0.2 * rng.normal(size=300)
    model = kind(1).fit(X, y, sample_weight=np.where(first, 1e-4, 1))
    assert subspace_error(model.components_, [0, 1, 0]) < 0.15


@smoothers
def test_a_class_of_one_row_in_a_thousand_is_found(kind):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    X[:9, 0] = 4 + 0.1 * X[:9, 0]
    model = kind(1, n_centers=50).fit(X, np.arange(9000) < 9)
    assert subspace_error(model.components_, [1, 0, 0]) < 0.3


# LSDR tunes by cross-validation, which cannot see a class of one row.
@pytest.mark.parametrize("kind", [OPG, MAVE, GKDR])
def test_a_class_of_one_row_survives_the_thinning_of_long_data(kind):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    X[0] = 4, 0, 0
    model = kind(1, n_centers=50).fit(X, np.arange(9000) == 0)
    assert subspace_error(model.components_, [1, 0, 0]) < 0.4


def test_directions_that_have_not_settled_are_reported():
    X, y, _ = make_problem("b")
    assert MAVE(2).fit(X, y).converged_
    with pytest.warns(ConvergenceWarning, match="still moving"):
        assert not all(OPG(k).fit(X, y[::-1]).converged_ for k in (4, 5, 6))


@every
@pytest.mark.parametrize("target", ["classes", "several"])
def test_classes_and_several_targets(kind, target):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = np.exp(0.7 * X[:, :2]) + 0.1 * rng.normal(size=(400, 2))
    if target == "classes":
        y = np.array(["w", "x", "y", "z"])[(y > 1.5) @ [1, 2]]
    assert subspace_error(kind(2).fit(X, y).components_, np.eye(4)[:2]) < 0.5


@every
def test_mixing_the_inputs_leaves_the_projections(kind):
    plain, y, _ = make_problem("c")
    mixed = make_problem("c", view="mixed")[0]
    first, second = (kind(2).fit_transform(X, y) for X in (plain, mixed))
    assert_allclose(np.abs(np.corrcoef(first.T, second.T)[:2, 2:]), np.eye(2), atol=1e-6)


@every
def test_wide_data_is_cut_to_principal_components_with_a_warning(kind):
    X, y, _ = make_problem("c", n_samples=20, n_features=40)
    with pytest.warns(UserWarning, match="10 leading principal components.*AdaptiveSDR"):
        model = kind(12).fit(X, y)
    assert np.linalg.matrix_rank(model.components_) == model.rank_ == 10


@pytest.mark.parametrize(
    ("model", "shape", "words"),
    [
        (SIR(), (10, 2001), "at most 2000. Use AdaptiveSDR"),
        (MAVE(), (10, 201), "at most 200. Use AdaptiveSDR"),
        (LSDR(), (10, 501), "at most 500. Use AdaptiveSDR"),
        (MAVE(50), (10, 100), "4000 loadings. Use OPG"),
        (SAVE(n_slices=1000), (2000, 300), "n_slices.*GiB"),
        (GKDR(n_centers=10**6), (10_000, 2), "n_centers.*GiB"),
        (OPG(target_type="classes"), (300, 2), "300 classes.*Use SIR"),
        (OPG(bandwidth=1e-9), (20, 2), "bandwidth is 1e-09"),
        (OPG(target="median"), (20, 2), "'target' parameter"),
        (GKDR(epsilon=1e-30), (20, 2), "epsilon is 1e-30"),
        (LSDR(n_starts=10**9), (20, 2), "n_starts"),
    ],
)
def test_limits_are_named(model, shape, words):
    with pytest.raises(ValueError, match=words):
        model.fit(np.random.default_rng(0).normal(size=shape), np.arange(shape[0]))
