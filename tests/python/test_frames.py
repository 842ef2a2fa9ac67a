"""Frames with text, categories and gaps give the result of the same table encoded by hand."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from tables import QUICK, column, fit, records, succeed

import lsgdr_native
from lsgdr_native import AdaptiveSDR, KernelRegressor, SDRRegressor
from lsgdr_native.classic import SIR

FEATURES = ["heat", "plant=north", "plant=west", "sealed", "air"]


def plants(rows=150, seed=0, gaps=False):
    rng = np.random.default_rng(seed)
    heat, air, noise = rng.standard_normal((3, rows))
    plant = rng.choice(["north", "south", "west"], rows, p=[0.25, 0.5, 0.25])
    X = pd.DataFrame({"heat": heat, "plant": plant, "sealed": rng.random(rows) < 0.4, "air": air})
    y = heat + 2 * (plant == "north") - X.sealed.to_numpy() + 0.2 * noise
    if gaps:
        X.loc[X.index % 7 == 0, "heat"] = np.nan
        X.loc[X.index % 11 == 0, "plant"] = None
    return X, y


def by_hand(X):
    parts = [X.heat, X.plant.isin(["north"]), X.plant.isin(["west"]), X.sealed, X.air]
    return np.column_stack(parts).astype(float)


def quick(**params):
    return KernelRegressor(learn_scales=False, n_centers=30, **params)


LIBRARIES = {
    "pandas": lambda X: X,
    "pandas objects": lambda X: X.astype(object),
    "pandas categories": lambda X: X.astype({"plant": "category"}),
    "pandas nullable": lambda X: X.convert_dtypes(),
    "pandas on arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "pandas bytes": lambda X: X.assign(plant=X.plant.map(str.encode, na_action="ignore")),
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"plant": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "arrow batch": lambda X: pa.RecordBatch.from_pandas(X.astype({"plant": "category"})),
    "dask": lambda X: dd.from_pandas(X, npartitions=3),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_table_encoded_by_hand(library):
    X, y = plants()
    model = quick().fit(LIBRARIES[library](X), y)
    assert list(model.feature_names_in_) == list(X) and model.n_features_in_ == 4
    names = [name.removesuffix("=true") for name in model.encoded_names_]
    assert names == FEATURES
    expected = quick().fit(by_hand(X), y).predict(by_hand(X))
    assert_allclose(model.predict(LIBRARIES[library](X)), expected, atol=1e-7)
    assert_allclose(model.predict(X[:1]), expected[:1], atol=1e-7)


@pytest.mark.parametrize("library", LIBRARIES)
def test_gaps_are_filled_and_marked_in_every_library(library):
    X, y = plants(gaps=True)
    with pytest.raises(ValueError, match=r"column (0 .'heat'|1 .'plant').*missing=.fill"):
        quick(missing="error").fit(LIBRARIES[library](X), y)
    model = quick().fit(LIBRARIES[library](X), y)
    filled = by_hand(X.fillna({"heat": X.heat.mean()}))
    filled[X.plant.isna(), 1:3] = filled[X.plant.notna(), 1:3].mean(axis=0)
    filled = np.insert(filled, [1, 3], X[["heat", "plant"]].isna(), axis=1)
    assert list(model.encoded_names_[[1, 4]]) == ["heat is missing", "plant is missing"]
    expected = quick().fit(filled, y).predict(filled)
    assert_allclose(model.predict(LIBRARIES[library](X)), expected, atol=1e-7)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, np.ma.masked_invalid])
def test_a_missing_cell_carries_signal_in_an_array(store):
    X = np.random.default_rng(0).standard_normal((200, 3))
    y = 3.0 * (np.arange(200) % 4 == 0) + X[:, 2]
    X[::4, 1] = np.nan
    rows = store(X)
    model = quick(missing="fill").fit(rows, y)
    assert model.score(rows, y) > 0.95 and not hasattr(model, "feature_names_in_")
    assert_array_equal(rows.toarray() if store is sparse.csr_array else rows, X)
    X[:, 0] = np.nan  # A column that had no gaps in the fit.
    assert model.score(store(X), y) > 0.95


def test_a_category_is_one_input():
    X, y = plants(300)
    X["shift"] = np.random.default_rng(1).choice(list("abcd"), len(X))
    model = AdaptiveSDR().fit(X, y)
    assert model.components_.shape == (1, 8)
    assert model.support_.tolist() == [True, True, True, False, False]
    assert model.p_values_.shape == (5,) and model.p_values_[1] < 1e-6
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[1] > 0.2


@pytest.mark.parametrize("name", ["ActiveSubspace", "SDRSurvival"])
def test_the_other_estimators_take_a_raw_frame_and_open_on_the_command_line(name, tmp_path):
    X, y = plants(gaps=True)
    y = np.rec.fromarrays([y < 3, np.exp(y)]) if name == "SDRSurvival" else y
    model = getattr(lsgdr_native, name)(1, missing="fill").fit(X, y)
    assert model.score(X, y) > 0.8 and model.feature_importances_.shape == (4,)
    model.save(tmp_path / "a")
    X.to_csv(tmp_path / "a.csv", index=False)
    rows = records(succeed("predict", tmp_path / "a", tmp_path / "a.csv").out)
    assert_allclose(column(rows, list(rows[0])[-1]), model.predict(X))


def test_chunks_agree_on_categories_that_come_late():
    X, y = plants(gaps=True)
    order = np.argsort(X.plant.fillna("").to_numpy(), kind="stable")
    chunks = [(X.iloc[rows], y[rows]) for rows in np.array_split(order, 15)]
    expected = quick(missing="fill").fit(X, y).predict(X)
    assert_allclose(quick(missing="fill").fit_chunks(chunks).predict(X), expected, atol=1e-7)


def test_rows_of_zero_weight_leave_no_mark_on_the_encoding():
    X, y = plants(gaps=True)
    weights = np.arange(len(X)) % 3
    X.loc[weights == 0, ["heat", "plant"]] = 1e6, "east"
    kept = weights > 0
    model = quick(missing="fill").fit(X, y, weights)
    expected = quick(missing="fill").fit(X[kept], y[kept], weights[kept])
    assert_allclose(model.predict(X[kept]), expected.predict(X[kept]), atol=1e-9)


def test_an_unseen_category_counts_as_an_average_one():
    X, y = plants()
    model = AdaptiveSDR(1).fit(X, y)
    with pytest.warns(UserWarning, match="'plant' has categories .* 'east'"):
        unseen = model.transform(X.assign(plant="east"))
    assert unseen.mean() == pytest.approx(0, abs=1e-9)


def test_text_that_is_no_input_is_left_out_or_refused():
    X, y = plants()
    wider = X.assign(
        ticket=[f"T-{i}" for i in range(len(X))],
        day=[f"0{1 + i % 9}/03/2024" for i in range(len(X))],
        site="A",
        air=X.air.astype(str),
    )
    with pytest.warns(UserWarning, match="'ticket': identifiers.*'day': dates whose day"):
        model = AdaptiveSDR(1).fit(wider, y)
    assert_allclose(model.transform(wider), AdaptiveSDR(1).fit(X, y).transform(X), atol=1e-7)
    assert not model.feature_importances_[4:].any() and (model.p_values_[4:] == 1).all()
    assert "No input could be made of 'ticket', 'day', 'site'" in str(model.summary())
    wider.loc[5, "air"] = "?"
    for use in (model.transform, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"'\?' in row 5 of column 'air'"):
            use(wider)
    with pytest.raises(ValueError, match=r"'plant'.*AdaptiveSDR"):
        SIR().fit(X, y)


def test_amounts_of_money_are_numbers_and_a_lone_comma_is_asked_about():
    X, y = plants()
    X["heat"] = (5000 + 1000 * X.heat).round(2)
    money = X.assign(heat=X.heat.map("${:,.2f}".format))
    assert_allclose(quick().fit(money, y).predict(money[:1]), quick().fit(X, y).predict(X[:1]))
    with pytest.raises(ValueError, match="what its comma means"):
        quick().fit(X.assign(heat=X.heat.map("${:,.0f}".format)), y)


def test_a_pandas_index_in_an_arrow_table_is_no_input():
    X, y = plants()
    table = pa.Table.from_pandas(X[["heat", "air"]].set_axis(X.index % 7))
    with pytest.warns(UserWarning, match="row labels"):
        model = quick().fit(table, y)
    assert model.encoded_names_.tolist() == ["heat", "air"] and len(model.predict(table)) == len(y)


def test_na_is_a_label_in_a_frame():
    X, y = plants()
    expected = quick().fit(X, y).predict(X)
    X["plant"] = X.plant.replace("north", "NA")
    assert_allclose(quick().fit(X, y).predict(X), expected, atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("names", [["heat", "air"], ["heat", "plant"]])
def test_columns_in_another_order_are_refused(frame, names):
    X, y = plants()
    model = quick().fit(frame(X[names]), y)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame(X[names[::-1]]))


def test_a_saved_model_takes_the_raw_table_in_python_and_on_the_command_line(tmp_path):
    X, y = plants(gaps=True)
    path, saved = tmp_path / "plants.csv", tmp_path / "plants.lsgdr"
    X.assign(y=y).to_csv(path, index=False)
    model = SDRRegressor(1, missing="fill").fit(X, y)
    model.save(saved)
    expected = model.predict(X)
    for copy in (lsgdr_native.load(saved), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), expected)
        assert_array_equal(copy.support_, model.support_)
    assert_allclose(column(records(succeed("predict", saved, path).out), "predicted"), expected)

    fit(path, "-k", "1", "--folds", "0", "--missing", "fill", "--model", saved, target="y")
    loaded = lsgdr_native.load(saved)
    assert list(loaded.feature_names_in_) == list(X)
    assert_allclose(loaded.predict(pd.read_csv(path).iloc[:, ::-1]), expected, atol=1e-3)


def test_a_model_of_any_method_from_the_command_line_takes_raw_and_encoded_rows(tmp_path):
    X, y = plants()
    X["sealed"] = X.sealed.astype(int)
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    fit(tmp_path / "a.csv", *QUICK, "--model", tmp_path / "a.lsgdr", target="y")
    model = lsgdr_native.load(tmp_path / "a.lsgdr")
    expected = SIR(2).fit(by_hand(X), y).transform(by_hand(X))
    for rows in (X, by_hand(X), pd.DataFrame(by_hand(X), columns=model.feature_names_in_)):
        assert_allclose(model.transform(rows), expected, atol=1e-9)


def test_the_schema_is_as_the_manual_says(tmp_path):
    X, y = plants(gaps=True)
    model = AdaptiveSDR(1).fit(X, y)
    model.save(tmp_path / "a")
    core = lsgdr_native._core
    features = []
    for entry in core.TableSchema.of(core.Model.load(bytes(tmp_path / "a"))).description().columns:
        cells = X[entry.name]
        values = [cells.isin([label]) for label in entry.labels[1:]] or [cells]
        features += [np.where(cells.isna(), *p) for p in zip(entry.means, values, strict=True)]
        features += [cells.isna()] * entry.marks_missing
    expected = (np.column_stack(features) - model.mean_) @ model.components_.T
    assert_allclose(model.transform(X), expected, atol=1e-12)


def test_a_clean_frame_gives_no_warning():
    X, y = plants()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        quick().fit(X.set_axis(range(4), axis=1), y).predict(X.set_axis(range(4), axis=1))
