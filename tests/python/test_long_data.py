"""Chunks and Dask give the answer of a fit in memory."""

import os
import signal
from functools import cache

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from estimators import SCALABLE, answer, make, problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from lsgdr_native import LSGDR, AdaptiveSDR, SDREffect, SDRRegressor, subspace_error
from lsgdr_native.classic import SIR

ROWS = 3000
scalable = pytest.mark.parametrize("kind", SCALABLE)


def sampling(kind):
    """An estimator that tunes on part of the rows, so that its passes over the rest are tested."""
    return make(kind, **({"tuning_rows": 500} if "tuning_rows" in kind().get_params() else {}))


@cache
def weighted_problem(kind):
    X, y = problem(kind, ROWS)
    weights = np.random.default_rng(1).integers(0, 4, ROWS).astype(float)
    return X, y, weights, answer(sampling(kind).fit(X, y, weights), X, y)


@scalable
def test_the_chunking_does_not_matter(kind):
    X, y, weights, expected = weighted_problem(kind)
    pieces = (np.split(values, [1, 1, 700, 2999]) for values in (X, y, weights))
    model = sampling(kind).fit_chunks(list(zip(*pieces, strict=True)))
    assert_allclose(answer(model, X, y), expected, atol=1e-6)


@scalable
def test_sparse_rows_give_the_dense_answer(kind):
    X, y = problem(kind, 300)
    X[np.abs(X) < 0.5] = 0
    expected = answer(make(kind).fit(X, y), X, y)
    rows = sparse.csc_array(X)
    assert_allclose(answer(make(kind).fit(rows, y), rows, y), expected, atol=1e-9)


def test_rows_outside_the_tuning_sample_count_even_when_sorted():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40_000, 3))
    y = X[:, 0] + X[:, 1] + rng.standard_normal(len(X))
    order = np.argsort(y)
    chunks = [(X[rows], y[rows]) for rows in np.split(order, 8)]
    model = LSGDR(1, tuning_rows=2000, sigma_grid=[2], lambda_grid=[1e-3]).fit_chunks(chunks)
    assert subspace_error(model.components_, [1, 1, 0]) < 0.02


def test_parquet_batches_keep_their_names_and_late_classes(tmp_path):
    X, y = problem(LSGDR, 600)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=np.where(y > 0, "up", "down"))
    table = table.sort_values("y")
    pq.write_table(pa.Table.from_pandas(table, preserve_index=False), tmp_path / "rows.parquet")

    def batches():
        for batch in pq.ParquetFile(tmp_path / "rows.parquet").iter_batches(100):
            yield batch.drop_columns("y"), batch["y"]

    model = LSGDR(2).fit_chunks(batches)
    assert list(model.feature_names_in_) == list("abcd")
    assert_array_equal(model.components_, LSGDR(2).fit(table[list("abcd")], table.y).components_)


def test_sources_that_cannot_be_read_again_are_refused():
    X, y = problem(LSGDR)
    once = iter([(X, y)] * 2)
    for source, cause in [
        (iter([(X, y)]), "several times"),
        (lambda: once, "same rows"),
        ([], "no rows"),
        ([X], "must be a tuple"),
        ([(X, y), (X[:, :3], y)], "3 features"),
    ]:
        with pytest.raises(ValueError, match=cause):
            LSGDR().fit_chunks(source)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as cluster, Client(cluster) as user:
        yield user


@scalable
def test_a_cluster_gives_the_answer_of_one_process(kind, client):
    X, y, weights, expected = weighted_problem(kind)
    rows = da.from_array(X, (290, 3))
    model = sampling(kind).fit(rows, da.from_array(y, 1000), weights)
    assert_allclose(answer(model, X, y), expected, atol=1e-6)
    for method in filter(None, (getattr(model, name, None) for name in ("transform", "predict"))):
        lazy = method(rows)
        assert isinstance(lazy, da.Array)
        assert_array_equal(lazy.compute(), method(X))


@pytest.mark.parametrize(
    ("model", "extra", "methods"),
    [
        (AdaptiveSDR(directions="curved", tuning_rows=400), None, ["transform"]),
        (AdaptiveSDR(adjust_for=["a"]), None, ["transform"]),
        (SDRRegressor(), "exposure", ["predict", "explain", "familiarity"]),
        (SDREffect(), "treatment", ["effect"]),
    ],
    ids=["curves", "covariates", "counts", "effects"],
)
def test_raw_rows_and_their_extras_cross_a_cluster(model, extra, methods, client):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    X["site"] = rng.choice(list("pqr"), len(X))
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, len(X)), "D")
    rows = X.assign(exposure=rng.uniform(1, 2, len(X)), treatment=rng.integers(0, 2, len(X)))
    rate = np.exp(np.cos(2 * X.b) + X.a / 3 + (X.site == "q") + rows.treatment * np.tanh(X.c))
    rows["y"] = rng.poisson(rate * rows.exposure)
    lazy = dd.from_pandas(rows, npartitions=3)
    local, spread = (
        clone(model).fit(table[list(X)], table.y, **({extra: table[extra]} if extra else {}))
        for table in (rows, lazy)
    )
    for method in methods:
        values = getattr(spread, method)(lazy[list(X)]).compute()
        assert_allclose(values, getattr(local, method)(X), atol=1e-5)


@pytest.mark.parametrize("dtype", ["category", str])
def test_dask_frames_keep_their_names_and_labels(dtype, client):
    X, y = problem(LSGDR, 600)
    labels = pd.Series((y * 2).clip(-6, 6).astype(int)).astype(dtype)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=labels)
    lazy = dd.from_pandas(table, npartitions=4)
    lazy, table = lazy[lazy.a > -1], table[table.a > -1]
    model = LSGDR(2).fit(lazy[list("abcd")], lazy.y)
    local = LSGDR(2).fit(table[list("abcd")], table.y)
    assert_array_equal(model.classes_, local.classes_)
    expected = local.transform(table[list("abcd")])
    assert_allclose(model.transform(lazy[list("abcd")]).compute(), expected, atol=1e-6)
    with pytest.raises(ValueError, match="feature names"):
        model.transform(lazy[list("badc")])


@pytest.mark.filterwarnings("error::UserWarning")
def test_rows_stay_paired_through_a_shuffle_between_workers(client):
    X, y = problem(LSGDR, 300)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y, key=np.arange(300) % 17)
    lazy = dd.from_pandas(table, npartitions=3).shuffle("key")
    model = SIR(2).fit(lazy[list("abcd")], lazy.y)
    assert_allclose(model.components_, SIR(2).fit(X, y).components_, atol=1e-8)
    with pytest.raises(ValueError, match="same shuffle"):
        SIR(2).fit(lazy[list("abcd")], y)
    with pytest.raises(ValueError, match=r"without \.values"):
        SIR(2).fit(lazy[list("abcd")].values, lazy.y.values)
    kept = lazy.persist()
    model = SIR(2).fit(kept[list("abcd")].values, kept.y.values)
    assert_allclose(model.components_, SIR(2).fit(X, y).components_, atol=1e-8)


def test_bad_values_on_a_worker_are_named(client):
    X, y = problem(LSGDR)
    X[100, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 100, column 2"):
        LSGDR().fit(da.from_array(X, 30), y)
    with pytest.raises(ValueError, match="y has 119 rows"):
        LSGDR().fit(da.from_array(X, 30), y[1:])


def test_a_worker_may_die_in_the_middle_of_a_fit(client, tmp_path):
    X, y, weights, expected = weighted_problem(LSGDR)
    reads = tmp_path / "reads"

    def read(block, block_id):
        if block_id[0] == 5:
            with reads.open("a") as log:
                log.write(f"{os.getpid()}\n")
            if len(reads.read_text().split()) == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, (300, 4)).map_blocks(read, meta=X[:0])
    model = sampling(LSGDR).fit(rows, y, weights)
    readers = reads.read_text().split()
    assert readers[3:]
    assert readers[2] not in readers[3:]
    assert_allclose(answer(model, X, y), expected, atol=1e-6)
