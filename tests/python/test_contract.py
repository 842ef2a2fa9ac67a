"""What holds for every estimator: awkward input, invariances and scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import (
    ALL,
    REDUCERS,
    SCALE_BOUND,
    SUPERVISED,
    UNCENSORED,
    answer,
    fit_answer,
    make,
    problem,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import lsgdr_native

every = pytest.mark.parametrize("kind", ALL)
supervised = pytest.mark.parametrize("kind", SUPERVISED)
reducers = pytest.mark.parametrize("kind", REDUCERS)


@parametrize_with_checks(
    [make(kind, n_components=1) if kind in REDUCERS else kind() for kind in UNCENSORED]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@reducers
def test_transform_is_the_stated_projection(kind):
    X, y = problem(kind)
    model = make(kind).fit(X, y)
    assert model.components_.shape == (2, 4)
    assert_allclose(model.transform(X), (X - model.mean_) @ model.components_.T, atol=1e-12)
    assert len(model.get_feature_names_out()) == model.n_components_ == 2


@reducers
@pytest.mark.parametrize("value", [0.0, 0.1, -3e7])
def test_a_constant_column_changes_nothing(kind, value):
    X, y = problem(kind)
    wider = np.insert(X, 1, value, axis=1)
    model = make(kind).fit(wider, y)
    assert not model.components_[:, 1].any()
    assert model.feature_importances_[1] == 0
    assert_allclose(answer(model, wider, y), fit_answer(kind, X, y), atol=1e-8)


@pytest.mark.parametrize("kind", [kind for kind in REDUCERS if kind not in SCALE_BOUND])
def test_units_and_origin_change_only_the_loading(kind):
    X, y = problem(kind)
    units = np.array([1e-6, 1, 2.54e5, 3])
    moved = X * units + [0, 1e3, -7e5, 0.1]
    before, after = make(kind).fit(X, y), make(kind).fit(moved, y)
    assert_allclose(after.components_ * units, before.components_, atol=1e-5)
    assert_allclose(answer(after, moved, y), answer(before, X, y), atol=1e-4)


@every
def test_a_row_of_zero_weight_is_absent(kind):
    X, y = problem(kind)
    kept = np.arange(len(X)) % 5 != 0
    spoiled = np.where(kept[:, None], X, 1e6)
    model = make(kind).fit(spoiled, y, sample_weight=kept * 1.0)
    assert_allclose(answer(model, X[kept], y[kept]), fit_answer(kind, X[kept], y[kept]), atol=1e-8)


@every
def test_storage_does_not_matter(kind):
    X, y = problem(kind)
    X = np.round(X * 100)
    expected = fit_answer(kind, X, y)
    read_only = X.copy()
    read_only.flags.writeable = False
    strided = np.repeat(X[::-1], 2, axis=1)[::-1, ::2]
    for same in (X.astype(int), X.astype("f4"), np.asfortranarray(X), read_only, strided):
        assert_allclose(fit_answer(kind, same, y), expected, atol=1e-9)


@every
def test_a_row_gives_the_same_alone_as_in_a_batch(kind):
    X, y = problem(kind)
    model = make(kind).fit(X, y)
    alone = [answer(model, X[[row]], y[[row]])[0] for row in range(0, len(X), 7)]
    assert_allclose(alone, answer(model, X, y)[::7], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("kind", UNCENSORED)
@pytest.mark.parametrize("trouble", ["ties", "copies", "collinear"])
def test_degenerate_data_gives_a_finite_answer(kind, trouble):
    X, y = problem(kind)
    if trouble == "ties":
        y = np.where(X[:, 0] > 1, y, y.min())
    elif trouble == "copies":
        X, y = np.vstack([X, X[:60]]), np.hstack([y, y[:60]])
    else:
        X = np.column_stack([X, X[:, 0], X[:, 1] - 2 * X[:, 2]])
    result = fit_answer(kind, X, y)
    assert np.isfinite(result).all()
    assert result[:, 0].std() > 0


@reducers
def test_k_may_be_d_but_no_more(kind):
    X, y = problem(kind)
    model = make(kind, n_components=4).fit(X, y)
    assert np.linalg.matrix_rank(model.components_) == 4
    for impossible in (5, 0, -1, 1.5):
        with pytest.raises(ValueError, match="n_components"):
            make(kind, n_components=impossible).fit(X, y)


def spoil(values, value):
    values = values.astype(float)
    values.flat[9] = value
    return values


@supervised
def test_bad_input_is_named_and_leaves_the_earlier_model(kind):
    X, y = problem(kind)
    model = make(kind, **({"missing": "error"} if hasattr(kind(), "missing") else {})).fit(X, y)
    expected = answer(model, X, y)
    wider = np.column_stack([X, X[:, 0] ** 2])
    ones = np.ones(len(y))
    for (rows, target, *weights), cause in [
        ((wider, np.full_like(y, 1)), "constant|one class"),
        ((spoil(wider, np.nan), y), "NaN"),
        ((spoil(wider, np.inf), y), "infinity"),
        ((wider, spoil(y, -np.inf)), "infinity"),
        ((wider, y[1:]), "rows|inconsistent"),
        ((wider[:1], y[:1]), "rows|sample"),
        ((wider * 0, y), "constant"),
        ((wider, y, spoil(ones, -1)), "sample_weight"),
        ((wider, y, ones * 0), "weight"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(rows, target, sample_weight=weights[0] if weights else None)
        assert_array_equal(answer(model, X, y), expected)
    with pytest.raises(ValueError, match="NaN"):
        answer(model, spoil(X, np.nan), y)


@every
def test_fits_repeat_on_any_threads_and_leave_the_global_state(kind):
    X, y = problem(kind, rows=300)
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    settings = [{"n_jobs": 1}, {"n_jobs": 2}] if "n_jobs" in kind().get_params() else [{}, {}]
    one, two = (answer(make(kind, **setting).fit(X, y), X, y) for setting in settings)
    assert_array_equal(one, two)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@every
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_saving_keeps_the_whole_model_and_its_names(kind, frame, tmp_path):
    X, y = problem(kind)
    X = frame(dict(zip(["a", "β", "c d", "=e"], X.T, strict=True)))
    if is_classifier(kind()):
        y = np.array(["low", "mid", "high"])[y]
    model = make(kind).fit(X, y)
    model.save(tmp_path / "model")
    for copy in (lsgdr_native.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is kind
        assert copy.get_params() == model.get_params()
        assert list(copy.feature_names_in_) == list(X.columns)
        assert vars(copy).keys() == vars(model).keys()
        for name, value in vars(model).items():
            if name.endswith("_") and isinstance(value, np.ndarray | float | int):
                assert_array_equal(getattr(copy, name), value, err_msg=name)
        assert_array_equal(answer(copy, X, y), answer(model, X, y))
