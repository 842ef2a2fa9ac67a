"""warp_inputs: an increasing function of each input, learned with the directions."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.interpolate import make_interp_spline

from lsgdr_native import AdaptiveSDR, IndependenceWarning, load
from reference.model_format import decode, encode


def bent(rows=400, seed=0):
    """y follows one sum of increasing functions. Column 3 is binary, and column 4 is idle."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    X[:, 0], X[:, 3] = np.exp(X[:, 0]), X[:, 3] > 0
    parts = np.c_[np.log(X[:, 0]), np.tanh(2 * X[:, 1]), X[:, 2], X[:, 3]]
    index = parts.sum(axis=1)
    return X, np.tanh(index / 3) + 0.05 * rng.normal(size=rows), parts


def warped(model, X):
    lines = [warp and make_interp_spline(*warp, k=1) for warp in model.input_warps_]
    return np.column_stack([line(x) if line else x for line, x in zip(lines, X.T, strict=True)])


@pytest.fixture(scope="module")
def model():
    return AdaptiveSDR(warp_inputs=True).fit(*bent()[:2])


def test_planted_warps_are_found_and_need_one_direction(model):
    X, _, parts = bent(seed=1)
    assert model.n_components_ == 1 < AdaptiveSDR().fit(*bent()[:2]).n_components_
    assert model.support_.tolist() == [True] * 4 + [False]
    assert model.input_warps_[2:] == [None] * 3
    for column in range(2):
        assert np.corrcoef(warped(model, X)[:, column], parts[:, column])[0, 1] > 0.98
        assert (np.diff(model.input_warps_[column]) > 0).all()
    assert abs(np.corrcoef(model.transform(X)[:, 0], parts.sum(axis=1))[0, 1]) > 0.99


def test_transform_is_linear_in_the_warped_inputs_however_they_are_stored(model, tmp_path):
    X = 3 * bent(seed=1)[0] * (np.random.default_rng(2).random((400, 5)) < 0.7)
    expected = (warped(model, X) - model.mean_) @ model.components_.T
    model.save(tmp_path / "model")
    for rows in (X, np.asfortranarray(X), sparse.csr_matrix(X)):
        assert_allclose(load(tmp_path / "model").transform(rows), expected, atol=1e-10)
    assert_allclose(model.transform(X.astype(np.float32)), expected, atol=1e-4)


def test_units_and_threads_change_nothing(model):
    X, y, _ = bent()
    other = AdaptiveSDR(warp_inputs=True, n_jobs=2).fit(X, y)
    assert_array_equal(other.components_, model.components_)
    moved = X * [1e6, 1e-4, 3, 2, 1] + [0, 1, -50, 7, 0]
    assert_allclose(other.fit(moved, y).transform(moved), model.transform(X), atol=1e-3)


def test_classes_chunks_and_dask_are_warped_too():
    X, y, parts = bent(1500)
    labels, model = (
        np.digitize(y, [-0.2, 0.2, 0.5]),
        AdaptiveSDR(1, warp_inputs=True, tuning_rows=600),
    )
    whole = model.fit(X, labels).transform(X)
    assert abs(np.corrcoef(whole[:, 0], parts.sum(axis=1))[0, 1]) > 0.98
    model.fit_chunks([(X[:700], labels[:700]), (X[700:], labels[700:])])
    assert_allclose(model.transform(X), whole, atol=1e-5)
    assert_allclose(model.fit(da.from_array(X, (800, -1)), labels).transform(X), whole, atol=1e-5)


def test_straight_inputs_and_noise_are_left_alone():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(300, 4)), rng.normal(size=300)
    y = np.sin(X[:, 0] + X[:, 1]) + 0.2 * noise
    model = AdaptiveSDR(warp_inputs=True).fit(X, y)
    assert model.input_warps_ is None and "No input was warped" in model.fallbacks_[-1]
    assert_array_equal(model.components_, AdaptiveSDR().fit(X, y).components_)
    with pytest.warns(IndependenceWarning):
        assert model.fit(X, noise).input_warps_ is None


def test_dense_loadings_cannot_be_warped():
    with pytest.raises(ValueError, match=r"warp_inputs.*'dense'"):
        AdaptiveSDR(warp_inputs=True, loadings="dense").fit(*bent()[:2])


@pytest.mark.parametrize(("field", "value"), [(0, 5), (0, -1), (0, 0.5), (1, 1e9), (2, 1e9)])
def test_a_model_with_impossible_warps_is_refused(model, tmp_path, field, value):
    model.save(path := tmp_path / "model")
    entries = decode(path.read_bytes())
    entries["input_warps"] = entries["input_warps"].copy()
    entries["input_warps"][0, field] = value
    path.write_bytes(encode(entries))
    with pytest.raises(ValueError, match="input warps"):
        load(path)
