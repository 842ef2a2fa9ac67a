"""y, weights and groups as users have them, and their pairing with the rows of X."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.pipeline import make_pipeline

import lsgdr_native
from lsgdr_native import AdaptiveSDR, GradientLearningRegressor, KernelClassifier, KernelRegressor
from lsgdr_native._inputs import code_groups
from lsgdr_native.classic import OPG, SIR

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.standard_normal((240, 3)), columns=list("abc"))
Y = X.a - X.b + 0.1 * RANDOM.standard_normal(len(X))
SMALL = {"learn_scales": False, "n_centers": 20}

REORDERINGS = {
    "shuffle": lambda d: d.shuffle("key"),
    "set_index": lambda d: d.set_index("key"),
    "merge": lambda d: d.merge(
        dd.from_pandas(pd.DataFrame({"key": range(40), "more": 1}), npartitions=3), on="key"
    ),
}


@pytest.mark.parametrize("name", REORDERINGS)
@pytest.mark.filterwarnings("error::UserWarning")
def test_columns_of_a_reordered_dask_frame_stay_paired(name):
    table = X.assign(y=Y, w=1 + X.index % 3, key=RANDOM.integers(0, 40, len(X)))
    expected = KernelRegressor(**SMALL).fit(X, Y, table.w)
    with dask.config.set(scheduler="threads"):
        lazy = REORDERINGS[name](dd.from_pandas(table, npartitions=4))
        model = KernelRegressor(**SMALL).fit(lazy[list(X)], lazy.y, lazy.w)
        score = model.score(lazy[list(X)], lazy.y, lazy.w)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-7)
    assert score == pytest.approx(expected.score(X, Y, table.w))


def test_an_estimator_that_fits_in_memory_keeps_them_paired_too():
    lazy = dd.from_pandas(X.assign(y=Y, key=X.index % 13)[:60], npartitions=6).shuffle("key")
    with dask.config.set(scheduler="threads"):
        model = OPG(1).fit(lazy[list(X)], lazy.y)
    assert_allclose(model.components_, OPG(1).fit(X[:60], Y[:60]).components_, atol=1e-6)


def test_groups_reach_the_core_through_chunks_dask_and_metadata_routing():
    groups = (X.index // 8).map("patient {}".format).to_series(index=X.index)
    expected = AdaptiveSDR(1).fit(X, Y, groups=groups).standard_errors_
    assert not np.allclose(expected, AdaptiveSDR(1).fit(X, Y).standard_errors_, rtol=1e-2)
    chunks = [(X[part], Y[part], None, groups[part]) for part in (slice(100), slice(100, None))]
    with dask.config.set(scheduler="sync"), config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(AdaptiveSDR(1).set_fit_request(groups=True))
        for model in (
            AdaptiveSDR(1).fit_chunks(chunks),
            AdaptiveSDR(1).fit(dd.from_pandas(X, npartitions=3), Y, groups=groups),
            pipeline.fit(X, Y, groups=groups)[0],
        ):
            assert_allclose(model.standard_errors_, expected, rtol=1e-5)
    with pytest.raises(ValueError, match="Only some chunks of source have groups"):
        AdaptiveSDR(1).fit_chunks([chunks[0], chunks[1][:2]])


def test_a_target_from_outside_a_shuffle_is_refused():
    lazy = dd.from_pandas(X.assign(y=Y), npartitions=3).shuffle("c")
    with dask.config.set(scheduler="sync"), pytest.raises(ValueError, match="same shuffle"):
        SIR(1).fit(lazy[list(X)], Y)


def test_an_index_in_another_order_is_refused():
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
        SIR(1).fit(X, Y[::-1])
    assert_array_equal(
        SIR(1).fit(X, Y[::-1].loc[X.index]).components_, SIR(1).fit(X, Y).components_
    )
    for use in (
        KernelRegressor(**SMALL).fit(X, Y).log_density,
        lsgdr_native.GradientDiffusionMap().fit,
        lambda X, y: SIR(1).fit(X, dd.from_pandas(y, npartitions=2, sort=False)),
    ):
        with pytest.raises(ValueError, match="different orders"):
            use(X, Y[::-1])


def test_gradients_with_the_columns_in_another_order_are_refused():
    gradients = X.assign(a=1, b=-1, c=0)
    with pytest.raises(ValueError, match="gradients has the columns of X in another order"):
        lsgdr_native.ActiveSubspace().fit(X, Y, gradients[["a", "c", "b"]])


def test_missing_targets_are_refused_in_every_form():
    labels = pa.array(["u", "v", None] * 80).dictionary_encode()
    days = pd.Series(pd.to_datetime([1, 5, None] * 80, unit="D"))
    zoned, spans = days.dt.tz_localize("UTC"), days - days[0]
    arrows = labels, pa.chunked_array([labels]), pa.table({"y": labels})
    for y in (*arrows, days, zoned, spans, ["u", "v", np.nan] * 80):
        with pytest.raises(ValueError, match="y is missing in row 2"):
            SIR(1).fit(X, y)
    with pytest.raises(ValueError, match="X contains NaN in row 2"):
        SIR(1).fit(spans.to_frame(), Y)


CODES = pd.qcut(Y, 12, labels=False)
CATEGORIES = {
    "intervals": pd.qcut(Y, 12),
    "fractions": (CODES / 4).astype("category"),
    "pandas frame": CODES.astype("category").to_frame(),
    "polars": pl.Series(CODES.map("{:02}".format).tolist(), dtype=pl.Categorical),
    "arrow frame": pa.table({"y": pa.array(CODES).dictionary_encode()}),
}


@pytest.mark.parametrize("name", CATEGORIES)
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_categorical_type_means_classes(name, lazy):
    with dask.config.set(scheduler="sync"):
        model = SIR(1).fit(dd.from_pandas(X, npartitions=3) if lazy else X, CATEGORIES[name])
    assert len(model.classes_) == 12
    assert_allclose(model.components_, SIR(1, target_type="classes").fit(X, CODES).components_)


@pytest.mark.parametrize("y", [pd.qcut(Y, 3), (np.sign(Y) / 4).astype("category")])
def test_a_classifier_of_intervals_or_fractions_scores_and_saves(y, tmp_path):
    model = KernelClassifier(**SMALL).fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == y) > 0.85
    model.save(tmp_path / "a")
    assert lsgdr_native.load(tmp_path / "a").score(X, y) == model.score(X, y)


def test_a_gradient_of_several_outputs_on_dask():
    rows = X.to_numpy()[:40]
    model = GradientLearningRegressor(1).fit(rows, np.c_[Y[:40], rows[:, 2]])
    lazy = model.gradient(da.from_array(rows, (15, 2)))
    assert lazy.shape == (40, 2, 3)
    assert_allclose(lazy.compute(scheduler="sync"), model.gradient(rows), atol=1e-12)


def test_censored_times_are_refused_where_they_mean_nothing():
    with pytest.raises(ValueError, match="SDRSurvival"):
        KernelRegressor().fit(X, np.rec.fromarrays([Y > 0, np.exp(Y)]))


@pytest.mark.parametrize("event", [bool, int])
def test_censored_times_come_in_a_frame_too(event):
    y = pd.DataFrame({"days": np.exp(Y), "event": (X.c < 1).astype(event)})
    records = np.rec.fromarrays([X.c < 1, y.days])
    model = lsgdr_native.SDRSurvival(1, metric="reduced")
    directions, score = model.fit(X, records).components_, model.score(X, records)
    lazy = dd.from_pandas(X, npartitions=3)
    for rows, times in (
        (X, y),
        (X, pl.from_pandas(y)),
        (lazy, pa.table(y)),
        (lazy, dd.from_pandas(y, npartitions=2)),
    ):
        assert_allclose(model.fit(rows, times).components_, directions, atol=1e-4)
        assert model.score(rows, times) == pytest.approx(score, abs=1e-3)
    expected = AdaptiveSDR(1).fit(X, records).components_
    assert_array_equal(AdaptiveSDR(1).fit(X, y).components_, expected)
    assert_allclose(AdaptiveSDR(1).fit_chunks([(X, y)]).components_, expected, atol=1e-6)
    for times in (y, dd.from_pandas(y, npartitions=2)):
        assert_allclose(AdaptiveSDR(1).fit(lazy, times).components_, expected, atol=1e-4)


def test_two_targets_are_told_from_censored_times():
    def fit(y, **settings):
        return AdaptiveSDR(1, **settings).fit(X, y).components_

    doubtful = pd.DataFrame({"week": np.exp(Y), "arrest": (X.c < 1).astype(int)})
    with pytest.raises(ValueError, match="may be censored times or two targets"):
        fit(doubtful)
    assert_array_equal(fit(doubtful, target_type="numbers"), fit(doubtful.to_numpy()))
    signed = pd.DataFrame({"gain": Y, "won": X.c < 1})
    assert_array_equal(fit(signed), fit(signed.to_numpy(float)))


def test_a_timedelta_target_counts_in_days_whatever_its_unit():
    hours = np.rint(24 * Y).astype(int)
    expected = KernelRegressor(**SMALL).fit(X, hours / 24)
    spans = pd.to_timedelta(hours, "h")
    for y in (
        spans,
        spans.dt.as_unit("s").to_frame(),
        hours.to_numpy().astype("m8[h]"),
        pl.from_pandas(spans),
        pa.array(spans),
        [span.to_pytimedelta() for span in spans],
    ):
        model = KernelRegressor(**SMALL).fit(X, y)
        assert_array_equal(model.predict(X).ravel(), expected.predict(X))
        assert model.score(X, spans.dt.as_unit("ms")) == expected.score(X, hours / 24)
    assert_array_equal(model.log_density(X, spans), expected.log_density(X, hours / 24))
    with pytest.raises(ValueError, match="y holds plain numbers, but must hold timedeltas"):
        model.score(X, hours)
    with pytest.raises(ValueError, match="y holds plain numbers"):
        KernelRegressor(**SMALL).fit_chunks([(X, spans), (X, hours)])


def test_equal_group_labels_get_equal_codes_whatever_their_type():
    for labels in (
        [3, -1, 3, 2**60],
        [3, -1.0, 3, 0.5],
        list("abac"),
        pd.to_datetime([1, 10**9, 1, 10**12]),
    ):
        codes = code_groups(labels, 4)
        assert codes[0] == codes[2] and len(set(codes)) == 3 and codes.max() < 2**53
        assert code_groups(pd.Series(labels)[:2].astype("category"), 2).tolist() == [*codes[:2]]
    assert code_groups([3, -1], 2).tolist() == code_groups([3.0, -1.0], 2).tolist()
    for labels in (["a", None], [1, np.nan], pd.array([1, None]), pl.Series(["a", None])):
        with pytest.raises(ValueError, match="groups is missing in row 1"):
            code_groups(labels, 2)


def test_a_large_batch_gives_the_same_on_any_threads_and_names_a_late_gap():
    model = KernelRegressor(**SMALL, missing="error").fit(X.to_numpy(), Y)
    rows = np.tile(X, (200, 1))
    one, two = (model.set_params(n_jobs=n_jobs).predict(rows) for n_jobs in (1, 2))
    assert_array_equal(one, two)
    assert_allclose(one, np.tile(model.predict(X.to_numpy()), 200), atol=1e-12)
    rows[40_000, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 40000, column 2"):
        model.predict(rows)
