"""What is made of raw columns: gaps and their codes, labels, dates and identifiers."""

import datetime
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV, GroupKFold
from tables import column, fit, records, succeed

import lsgdr_native
from lsgdr_native import AdaptiveSDR, KernelClassifier, KernelRegressor
from lsgdr_native._columns import check_x
from lsgdr_native.classic import SIR

pytestmark = pytest.mark.filterwarnings("ignore:(Left out|Took)")
KERNEL = "-m", "kernel", "--folds", "0", "--set", "learn_scales=False", "--set", "n_centers=30"


def quick(kind=KernelRegressor, **params):
    return kind(learn_scales=False, n_centers=30, **params)


def plain(rows=120, seed=0):
    a, b, noise = np.random.default_rng(seed).standard_normal((3, rows))
    return pd.DataFrame({"a": a, "b": b}), a - b + 0.1 * noise


def from_command(X, y, folder, *words, suffix=".csv"):
    """The findings of `lsgdr fit`, and its model."""
    table, path = X.assign(y=y), folder / f"table{suffix}"
    table.to_csv(path, index=False) if suffix == ".csv" else table.to_parquet(path)
    found = fit(path, *(words or KERNEL), "--model", folder / "model", target="y")
    return found, lsgdr_native.load(folder / "model")


def predicted_by_command(model, X, folder):
    model.save(folder / "saved")
    X.to_csv(folder / "new.csv", index=False)
    rows = records(succeed("predict", folder / "saved", folder / "new.csv").out)
    return column(rows, list(rows[0])[-1])


def unknown_cells(model, X):
    def function(core, table, unknown):
        rows = len(core.predict(table))
        return np.zeros((rows, core.features)) if unknown is None else unknown

    return np.asarray(model._map_rows(X, function, with_unknown=True))


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, lambda X: da.from_array(X, 50)])
def test_a_gap_that_only_new_rows_have_gets_the_mean_and_is_unknown(store):
    X, y = plain()
    X = X.to_numpy()
    model, new = quick().fit(store(X), y), X.copy()
    assert not unknown_cells(model, store(new)).any()
    new[70, 1] = np.nan
    expected = model.predict(np.where(np.isnan(new), X.mean(axis=0), new))
    assert_allclose(model.predict(store(new)), expected, atol=1e-12)
    assert_array_equal(unknown_cells(model, store(new)), np.isnan(new))


@pytest.mark.parametrize("store", [np.float32, sparse.csr_array])
def test_a_matrix_without_gaps_is_not_copied(store):
    X = store(plain()[0].to_numpy())
    assert check_x(quick(), X, reset=True) is X


@pytest.mark.filterwarnings("ignore:Column 'kind' has categories")
def test_unseen_labels_are_unknown_and_learned_gaps_are_not():
    X, y = plain()
    X = X.assign(kind=list("uvw") * 40, a=X.a.mask(X.index < 5))
    model = quick().fit(X, y)
    X.loc[9, "kind"], X.loc[11, "b"] = "z", np.nan
    for rows in (X, X[:20], dd.from_pandas(X, npartitions=2)):
        assert np.argwhere(unknown_cells(model, rows)).tolist() == [[9, 3], [9, 4], [11, 2]]


@pytest.mark.parametrize(("code", "count"), [(-999, 25), (9999, 4), (1e20, 1)])
def test_a_code_gives_the_fit_with_its_cells_missing(code, count, tmp_path):
    X, y = plain()
    gaps, coded = (X.assign(a=X.a.mask(X.index < count, value)) for value in (np.nan, code))
    expected = quick().fit(gaps, y).predict(gaps)
    with pytest.warns(UserWarning, match="Took .* in 'a' for a missing cell"):
        model = quick().fit(coded, y)
    found, loaded = from_command(coded, y, tmp_path)
    assert f"Took {code:g} in 'a'" in " ".join(found["notes"])
    chunked = quick().fit_chunks([(coded[i : i + 8], y[i : i + 8]) for i in range(0, 120, 8)])
    for each in (model, loaded, chunked):
        assert_allclose(each.predict(coded), expected, atol=1e-7)
    rows = sparse.csr_array(coded.to_numpy())
    assert_allclose(quick().fit(rows, y).predict(rows), expected, atol=1e-7)


def test_heavy_tails_and_designed_levels_are_no_codes():
    rng = np.random.default_rng(0)
    tails = np.c_[rng.lognormal(0, 2, (120, 30)).round(), rng.standard_t(2, (120, 30))]
    X = np.c_[tails, [0, 1, 10, 100] * 30, [-1, 0, 1] * 40]
    assert check_x(quick(), X, reset=True) is X


def seasons(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 1100, rows)
    effect = 2 * np.sin(2 * np.pi * days / 365.25) + 1.5 * (days % 7 < 2)
    X = pd.DataFrame({"when": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")})
    X["a"] = rng.standard_normal(rows)
    return X, effect + X.a.to_numpy() + 0.5 * rng.standard_normal(rows)


def test_a_date_is_one_input_with_its_cycles_in_any_zone_unit_or_text(tmp_path):
    (X, y), (new, truth) = seasons(), seasons(seed=1)
    model = KernelRegressor().fit(X, y)
    expected = model.predict(new)
    assert np.std(expected - truth) < 0.55 and model.feature_importances_.shape == (2,)
    assert len(model.encoded_names_) == 1 + 4 + 6 + 1
    zoned = new.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
    for when in (zoned, zoned.astype(str), new.when.astype("M8[s]"), new.when.dt.date):
        assert_array_equal(model.predict(new.assign(when=when)), expected)
        assert_array_equal(model.predict(new.assign(when=when)[:3]), expected[:3])
    assert_array_equal(model.predict(dd.from_pandas(new, npartitions=2)), expected)
    assert_allclose(predicted_by_command(model, new, tmp_path), expected, rtol=1e-12)
    with pytest.raises(ValueError, match="'when', which must hold dates"):
        model.predict(new.assign(when=18_700))
    _, loaded = from_command(X.assign(when=X.when.dt.strftime("%d/%m/%Y")), y, tmp_path)
    assert_allclose(loaded.predict(new), quick().fit(X, y).predict(new), atol=1e-7)


@pytest.mark.parametrize("kind", ["M8", "m8"])
@pytest.mark.parametrize("model", [quick(), SIR(1)])
def test_an_array_of_times_gives_one_answer_in_any_unit(kind, model):
    days = np.arange(120)[:, None]
    X = days.astype(f"{kind}[D]")
    model.fit(X, days.ravel() + plain()[1])
    use = getattr(model, "predict", None) or model.transform
    assert_array_equal(use(X.astype(f"{kind}[ns]")), use(X))
    with pytest.raises(ValueError, match=r"must hold (dates|durations)"):
        use(days.astype(float))
    with pytest.raises(ValueError, match="must hold"):
        SIR(1).fit(days, plain()[1]).transform(X)


def test_a_timedelta_column_counts_in_days(tmp_path):
    X, y = plain()
    X["a"] = (X.a * 24).round() / 24
    spans = X.assign(a=pd.to_timedelta((X.a * 24).round(), "h"))
    expected, model = quick().fit(X, y).predict(X), quick().fit(spans, y)
    for found in (
        model.predict(spans.astype({"a": "m8[s]"})),
        [model.predict(row)[0] for row in spans.to_dict("records")],
        predicted_by_command(model, spans, tmp_path),
        from_command(spans, y, tmp_path)[1].predict(spans),
    ):
        assert_allclose(found, expected, atol=1e-7)


NOON = pd.to_datetime(["2024-05-01 12:00Z", "2024-05-02 12:00Z"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        ([False, True], [0, 1]),
        ([0, 1], [False, True]),
        (["01", "02"], [1, 2.0]),
        ([1, 2], ["01", "02"]),
        (NOON, NOON.tz_convert("America/Lima")),
        (["South", "Évry"], ["SOUTH.", "E\u0301VRY"]),
    ],
)
def test_labels_match_where_that_is_unambiguous(fitted, later):
    (X, y), codes = plain(), np.arange(120) % 2
    before = X.assign(kind=pd.Categorical.from_codes(codes, fitted))
    model, after = quick().fit(before, y + 3 * codes), X.assign(kind=pd.Index(later)[codes])
    assert_array_equal(model.predict(after), model.predict(before))
    assert_array_equal(model.predict(after[:2]), model.predict(before)[:2])


def test_spellings_of_a_word_are_one_category_but_genotypes_are_not(tmp_path):
    X, y = plain()
    X["side"], X["gene"] = ["South", "South", "SOUTH", "South.", "west"] * 24, ["aa", "Aa"] * 60
    with pytest.warns(UserWarning, match="'SOUTH' and 'South', which count as the same"):
        model = quick().fit(X, y)
    for each in (model, from_command(X, y, tmp_path)[1]):
        assert each.encoded_names_.tolist() == ["a", "b", "side=west", "gene=aa"]
    assert_array_equal(model.predict(X), model.predict(X.replace({"SOUTH": "South"})))


def test_declared_categories_keep_their_digits_and_their_order(tmp_path):
    X, y = plain()
    X["grade"] = pd.Categorical(list("11123") * 24, list("312"), ordered=True)
    y = y + 2 * (X.grade == "2").to_numpy()
    words = "-m", "adaptive-sdr", "-k", "1", "--folds", "0"
    enum = pl.from_pandas(X.astype({"grade": str})).cast({"grade": pl.Enum(["3", "1", "2"])})
    for model in (
        AdaptiveSDR(1).fit(X, y),
        quick().fit(enum, y),
        from_command(X, y, tmp_path, *words, suffix=".parquet")[1],
    ):
        assert model.encoded_names_.tolist() == ["a", "b", "grade=1", "grade=2"]


def test_what_pandas_reads_as_missing_is_missing_in_the_file_too(tmp_path):
    X, y = plain()
    X["veneer"] = ["None", "brick", "stone"] * 40
    read = X.replace({"None": None})
    model = quick().fit(read, y + 2 * read.veneer.isna())
    assert_allclose(predicted_by_command(model, X, tmp_path), model.predict(read), rtol=1e-12)


def test_ames_gives_the_same_numbers_through_pandas_and_the_command(data_file, tmp_path):
    path = data_file("panel/ames.csv")
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    model = quick().fit(X, y)
    model.save(tmp_path / "ames")
    rows = records(succeed("predict", tmp_path / "ames", path).out)
    assert_allclose(column(rows, list(rows[0])[-1]), model.predict(X), rtol=1e-9)


def test_whole_numbers_are_a_target_as_in_python(tmp_path):
    X, y = plain()
    y = np.clip(y + 5, 0, 9).astype(int)
    found, model = from_command(X, y, tmp_path)
    assert found["classes"] is None
    assert_allclose(model.predict(X), quick().fit(X, y).predict(X), atol=1e-7)
    assert from_command(X, y % 2, tmp_path)[0]["classes"] == [0, 1]


@pytest.mark.parametrize(
    ("name", "cells", "is_input"),
    [
        ("patient_id", np.arange(120) // 3, False),
        ("X", np.delete(np.arange(1, 122), 7), False),
        ("Order", np.arange(120), False),
        ("day", np.arange(120), True),
        ("X", np.arange(120) * 1000 + 500_000, True),
    ],
)
def test_one_rule_finds_row_counters(name, cells, is_input, tmp_path):
    X, y = plain()
    X.insert(0, name, cells)
    for model in (quick().fit(X, y), from_command(X, y, tmp_path)[1]):
        assert (name in model.encoded_names_) == is_input


def test_awkward_names_and_types_do_not_crash():
    X, y = plain()
    X["kind"] = ["u", "v"] * 60
    expected = quick().fit(X, y).predict(X)
    named = X.set_axis(["column_names", "to_series", "cat"], axis=1)
    assert_allclose(quick().fit(named, y).predict(named), expected)
    whole = pl.from_pandas(X).with_columns((pl.col("a") * 100).cast(pl.Int64))
    wide = whole.cast({"a": pl.Int128})
    assert_allclose(quick().fit(wide, y).predict(wide), quick().fit(whole, y).predict(whole))


def test_a_far_value_after_a_text_column_is_named_by_its_own_column():
    X, y = plain()
    X.insert(0, "kind", list("uvwx") * 30)
    X.loc[7, "b"] = 1e20
    with pytest.warns(UserWarning, match="in row 7, column 'b'"):
        quick(missing="error").fit(X, y)


class Grouped(KernelRegressor):
    def __init__(self, groups="patient", n_centers=30):
        super().__init__(learn_scales=False, n_centers=n_centers)
        self.groups = groups


def test_groups_may_name_a_column_which_is_then_no_input(tmp_path):
    X, y = plain()
    X["patient"] = [f"Patient {i // 6}" for i in range(120)]
    expected = quick().fit(X[["a", "b"]], y, groups=X.patient).predict(X[["a", "b"]])
    search = GridSearchCV(Grouped(), {"n_centers": [30]}, cv=GroupKFold(2))
    for model in (
        quick().fit(X, y, groups="patient"),
        search.fit(X, y, groups=X.patient).best_estimator_,
        Grouped().fit(dd.from_pandas(X, npartitions=2), y),
        Grouped().fit_chunks([(pa.table(X[:50]), y[:50]), (pa.table(X[50:]), y[50:])]),
    ):
        assert_allclose(model.predict(X), expected, atol=1e-6)
        assert_array_equal(model.predict(X[["a", "b"]]), model.predict(X))
        model.save(tmp_path / "model")
        assert b"Patient" not in (tmp_path / "model").read_bytes()
        assert_array_equal(lsgdr_native.load(tmp_path / "model").predict(X), model.predict(X))
    with pytest.raises(ValueError, match="groups is 'person', but must name a column"):
        quick().fit(X, y, groups="person")


@pytest.mark.parametrize("labels", [np.array([19000, 19001], "M8[D]"), np.array([1, 5], "m8[ns]")])
def test_times_as_class_labels_are_saved(labels, tmp_path):
    X, y = plain()
    model = quick(KernelClassifier).fit(X, labels[(y > 0).astype(int)])
    model.save(tmp_path / "model")
    assert_array_equal(
        lsgdr_native.load(tmp_path / "model").predict(X), model.predict(X), strict=True
    )


def towns(rows=400, seed=0, size=1.0):
    effects = size * np.random.default_rng(99).standard_normal(55)
    X, y = plain(rows, seed)
    rng = np.random.default_rng([seed, 1])
    codes = rng.integers(0, 55, rows)
    X["town"] = [f"town {code}" for code in codes]
    return X, y + effects[codes] + 0.5 * rng.standard_normal(rows)


def test_many_labels_get_shrunk_effects_by_every_route(tmp_path):
    (X, y), (new, truth) = towns(), towns(seed=1)
    model = quick().fit(X, y)
    expected = model.predict(new)
    assert np.std(expected - truth) < 0.6 and len(model.encoded_names_) == 3
    for other in (
        quick().fit_chunks([(X[:300], y[:300]), (X[300:], y[300:])]),
        quick().fit(dd.from_pandas(X, npartitions=3), y),
        from_command(X, y, tmp_path)[1],
        pickle.loads(pickle.dumps(model)),
    ):
        assert_allclose(other.predict(new), expected, atol=1e-6)
    assert_allclose(predicted_by_command(model, new, tmp_path), expected, rtol=1e-12)
    unseen = new.assign(town="elsewhere")
    assert abs(np.mean(model.predict(unseen) - truth)) < 0.15
    assert unknown_cells(model, unseen)[:, 2].all()


def test_many_labels_inform_classes_and_held_out_scores(tmp_path):
    (X, y), (new, truth) = towns(size=2), towns(seed=1, size=2)
    assert quick(KernelClassifier).fit(X, y > 0).score(new, truth > 0) > 0.85
    found, _ = from_command(X, y, tmp_path, *KERNEL, "--folds", "2")
    assert 0.51 < found["held_out"]["scores"]["model"]["rmse"] < 1.1


def test_many_labels_inform_censored_times():
    (X, y), (new, truth) = towns(size=2), towns(seed=1, size=2)
    model = AdaptiveSDR(1).fit(X, np.rec.fromarrays([y < 2, np.exp(np.minimum(y, 2))]))
    assert abs(np.corrcoef(model.transform(new)[:, 0], truth)[0, 1]) > 0.85


def test_what_a_group_shares_is_no_effect_of_its_label():
    X, y = towns(size=2)
    assert quick().fit(X, y, groups=X.town).encoded_names_.tolist() == ["a", "b"]


def test_labels_that_mean_nothing_are_left_out():
    for seed in range(8):
        X, y = towns(250, seed, size=0)
        assert quick().fit(X, y).encoded_names_.tolist() == ["a", "b"]


def test_a_model_file_holds_no_cell_that_prediction_does_not_need(tmp_path):
    X, y = towns()
    X.loc[0, "town"] = "Secret hamlet"
    X["name"] = [f"Secret {i}" for i in range(400)]
    X["declared"], X["site"] = X.name.astype("category"), "Secret site"
    X["noise"], X["case_id"] = [f"Secret {i % 60}" for i in range(400)], 123_456_789 + X.index
    quick().fit(X, y).save(tmp_path / "python")
    from_command(X.assign(ward=X.noise), y, tmp_path, *KERNEL, "--group", "ward")
    for path in (tmp_path / "python", tmp_path / "model"):
        stored = path.read_bytes()
        assert b"town 7" in stored and b"Secret" not in stored and b"12345678" not in stored
        assert not any(np.float64(case).tobytes() in stored for case in X.case_id)


def test_a_schema_from_cpp_needs_no_note(tmp_path):
    X, y = plain()
    X["kind"] = ["u", "v"] * 60
    model = quick().fit(X, y)
    (tmp_path / "model").write_bytes(model._encoding.schema.attached_to(model._model).to_bytes())
    assert_array_equal(lsgdr_native.load(tmp_path / "model").predict(X), model.predict(X))


def test_a_dict_is_a_row_with_the_bits_of_a_batch():
    X, y = towns()
    X["when"], X["paid"] = seasons()[0].when, X.a.map("${:,.2f}".format).mask(X.index % 9 == 0)
    X["kind"], X["flag"] = pd.Categorical(X.index % 3), X.b > 0
    model = quick().fit(X, y)
    expected = model.predict(X)
    rows = X[:40].to_dict("records")
    assert_array_equal([model.predict(row)[0] for row in rows], expected[:40])
    assert_array_equal(model.predict(rows), expected[:40])
    assert_array_equal(model.predict(pl.from_pandas(X[:5])), expected[:5])
    for row, cause in (
        ({"a": 1}, "no key 'b'"),
        (rows[0] | {"a": "much"}, "'much' in row 0 of column 'a'"),
        (rows[0] | {"a": datetime.date(2024, 1, 1)}, "must hold finite numbers"),
        (X.to_dict("list"), "A dict is one row"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.predict(row)
