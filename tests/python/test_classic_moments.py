"""SIR, SAVE, DR and pHd against their definitions and another package."""

import numpy as np
import pytest
from direpack.sudire import _sudire_utils
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2
from statsmodels.regression import dimred

from lsgdr_native import subspace_error
from lsgdr_native.classic import DR, PHD, SAVE, SIR
from lsgdr_native.datasets import make_problem
from reference import classic as reference

sliced = pytest.mark.parametrize(
    ("kind", "matrix"), [(SIR, reference.sir), (SAVE, reference.save), (DR, reference.dr)]
)
moments = pytest.mark.parametrize("kind", [SIR, SAVE, DR, PHD])


def mixed(rows=300):
    return make_problem("c", n_samples=rows, n_features=5, view="mixed")[:2]


def assert_matches(model, matrix, root, X):
    values, directions = reference.leading(matrix, root)
    assert_allclose(model.eigenvalues_, values, atol=1e-8)
    for found, expected in zip(model.components_, directions, strict=False):
        assert subspace_error(found, expected, X) < 1e-8


@sliced
@pytest.mark.parametrize("labels", [False, True])
def test_sliced_methods_match_their_definitions(kind, matrix, labels):
    X, y = mixed()
    slices = np.argsort(np.argsort(y)) // 50
    if labels:
        y = slices = np.array(list("bbadcc"))[slices]
    Z, root = reference.whiten(X)
    assert_matches(kind(3, n_slices=6).fit(X, y), matrix(Z, slices), root, X)


@sliced
def test_several_targets_are_pooled(kind, matrix):
    X, y = mixed()
    targets = np.column_stack([y, X[:, 0] ** 2])
    Z, root = reference.whiten(X)
    pooled = sum(matrix(Z, np.argsort(np.argsort(t)) // 60) for t in targets.T) / 2
    assert_matches(kind(3, n_slices=5).fit(X, targets), pooled, root, X)


@pytest.mark.parametrize("residuals", [False, True])
def test_phd_matches_its_definition(residuals):
    X, y = mixed()
    Z, root = reference.whiten(X)
    assert_matches(PHD(3, residuals=residuals).fit(X, y), reference.phd(Z, y, residuals), root, X)


def test_long_data_is_sliced_by_a_sample_but_summed_in_full():
    X, y = mixed(30_000)
    model = SAVE(2).fit(X, y)
    slices = np.digitize(y, model.slice_edges_)
    assert_allclose(np.bincount(slices) / len(y), 0.2, atol=0.01)
    Z, root = reference.whiten(X)
    assert_matches(model, reference.save(Z, slices), root, X)


def test_statsmodels_agrees():
    X, y = mixed()
    for ours, theirs, tolerance in [
        (SIR(2, n_slices=6), dimred.SIR(y, X).fit(slice_n=50), 1e-8),
        (PHD(2), dimred.PHD(y, X).fit(), 1e-8),
        (PHD(2, residuals=True), dimred.PHD(y, X).fit(resid=True), 1e-8),
        # Its slice covariances divide by 149 rows and ours by 150.
        (SAVE(2, n_slices=2), dimred.SAVE(y, X).fit(slice_n=150), 0.03),
    ]:
        assert subspace_error(ours.fit(X, y).components_, theirs.params[:, :2].T, X) < tolerance


@pytest.mark.parametrize("kind", [SAVE, DR])
def test_direpack_agrees(kind):
    theirs = getattr(_sudire_utils, kind.__name__)
    X, y = mixed()
    slices = np.argsort(np.argsort(y)) // 50
    Z, root = reference.whiten(X)
    # Its slice covariances divide by 49 rows and ours by 50, which this undoes.
    means = np.array([Z[slices == h].mean(axis=0) for h in range(6)])[slices]
    found = theirs(means + (Z - means) * 0.98**0.5, slices, 6, 2, "discrete", False, False)
    assert subspace_error(kind(2, n_slices=6).fit(X, y).components_, found.T @ root, X) < 1e-8


@pytest.mark.parametrize(
    ("counts", "edges"),
    [
        ([30, 30, 30, 30], [0.5, 1.5, 2.5]),
        ([114, 2, 2, 2], [0.5, 1.5, 2.5]),
        ([110, *[1] * 10], [0.5]),
        ([*[1] * 10, 100, *[1] * 10], [9.5, 10.5]),
        ([60, *[1] * 60], [0.5, 30.5]),
    ],
)
def test_slices_never_split_ties(counts, edges):
    y = np.repeat(np.arange(len(counts), dtype=float), counts)
    assert_allclose(SIR(1, n_slices=4).fit(mixed(120)[0], y).slice_edges_, edges)


@moments
def test_weights_count_as_copies(kind):
    X, y = mixed()
    X = np.sign(X)  # So coarse that the core keeps the copies as rows.
    copies = np.random.default_rng(0).integers(1, 4, len(y))
    weighted = kind(2).fit(X, y.round(), sample_weight=copies)
    copied = kind(2).fit(np.repeat(X, copies, axis=0), np.repeat(y.round(), copies))
    assert_allclose(weighted.components_, copied.components_, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "name", "k"), [(SIR, "b", 2), (SAVE, "quad4", 4), (DR, "quad4", 4), (PHD, "quad7", 7)]
)
def test_auto_finds_the_planted_directions(kind, name, k):
    X, y, truth = make_problem(name, n_samples=3000, view="mixed")
    model = kind().fit(X, y)
    assert model.n_components_ == k
    assert subspace_error(model.components_, truth, X) < 0.3


def test_auto_ignores_slight_but_significant_directions():
    X, y, _ = make_problem("b", n_samples=400_000)  # Uniform inputs break the assumptions a little.
    model = SIR().fit(X, y)
    assert model.dimension_p_values_[2] < 0.01
    assert model.n_components_ == 2


def test_sir_tests_are_those_of_li():
    X, y = mixed()
    model = SIR().fit(X, y)
    statistics = len(y) * np.cumsum(model.eigenvalues_[::-1])[::-1]
    freedom = (5 - np.arange(5)) * (9 - np.arange(5))
    assert_allclose(model.dimension_p_values_, chi2.sf(statistics, freedom), rtol=1e-6)


@moments
def test_p_values_are_near_uniform_for_independent_y(kind):
    rng = np.random.default_rng(0)
    draws = ((rng.laplace(size=(600, 4)), rng.normal(size=600)) for _ in range(100))
    p_values = np.array([kind().fit(X, y).dimension_p_values_[0] for X, y in draws])
    assert np.mean(p_values < 0.05) <= 0.12
    assert 0.4 < p_values.mean() < 0.6


def test_a_class_may_have_one_row_or_none():
    X, y = mixed()
    labels = np.digitize(y, [1, 3])
    labels[:2] = 7, 8
    weights = np.arange(len(y)) > 0
    expected = DR(2).fit(X[1:], labels[1:]).components_
    assert_array_equal(DR(2).fit(X, labels, sample_weight=weights).components_, expected)
