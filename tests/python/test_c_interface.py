"""The installed C library: from a C program, and through ctypes beside Python's own answers."""

import ctypes as C
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from estimators import problem
from numpy.testing import assert_array_equal
from pages import ROOT

from lsgdr_native import KernelRegressor, SDRClassifier, SDRRegressor, SDRSurvival, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Of unseen labels and new gaps.

BAD_ARGUMENT, BAD_CELL, BAD_MODEL, FILE_ERROR, UNSUPPORTED = range(1, 6)
GOLDEN = ROOT / "tests/golden"
TOWNS = ["Ely", "Évry", "Saint-Rémy-de-Provence"]


class Cell(C.Structure):
    _fields_ = [
        ("type", C.c_int32),
        ("number", C.c_double),
        ("text", C.c_char_p),
        ("length", C.c_size_t),
    ]


class Rows(C.Structure):
    _fields_ = [
        ("cells", C.POINTER(Cell)),
        ("cell_count", C.c_size_t),
        *((name, C.c_void_p) for name in ("schema", "batch", "exposure")),
    ]


class Error(C.Structure):
    _fields_ = [("row", C.c_ssize_t), ("column", C.c_ssize_t), ("message", C.c_char * 512)]


class Refusal(Exception):
    def __init__(self, status, error):
        super().__init__(error.message.decode())
        self.where = status, error.row, error.column


def cell_of(value):
    if isinstance(value, str | bytes):
        text = value.encode() if isinstance(value, str) else value
        return Cell(2, 0, text, len(text))
    if pd.isna(value):
        return Cell(0)
    if isinstance(value, pd.Timestamp):
        return Cell(3, value.timestamp())
    return Cell(4, value.total_seconds()) if isinstance(value, pd.Timedelta) else Cell(1, value)


def address_in(capsule, name):
    prototype = C.PYFUNCTYPE(C.c_void_p, C.py_object, C.c_char_p)
    return prototype(("PyCapsule_GetPointer", C.pythonapi))(capsule, name)


class Served:
    """A model of the library's. Rows are an Arrow batch, or else go cell by cell."""

    def __init__(self, library, source):
        self.library, self.model = library, C.c_void_p()
        if isinstance(source, Path):
            self.call("load", bytes(source), C.byref(self.model))
        else:
            self.call("load_memory", source, C.c_size_t(len(source)), C.byref(self.model))

    def __del__(self):
        self.library.lsgdr_free(self.model)

    def call(self, name, *arguments):
        error = Error()
        if status := getattr(self.library, f"lsgdr_{name}")(*arguments, C.byref(error)):
            raise Refusal(status, error)

    def get(self, name, *indices, kind=C.c_size_t):
        function = self.library[f"lsgdr_{name}"]
        function.restype = kind
        return function(self.model, *map(C.c_size_t, indices))

    def text(self, name, *indices):
        text = self.get(name, *indices, kind=C.c_char_p)
        return text and text.decode()

    def ask(self, name, X, width, *arguments, exposure=None, dtype=float):
        rows = Rows(exposure=None if exposure is None else exposure.ctypes.data)
        if isinstance(X, pa.RecordBatch | pa.StructArray):
            capsules = X.__arrow_c_array__()
            rows.schema, rows.batch = map(address_in, capsules, (b"arrow_schema", b"arrow_array"))
        else:
            cells = [cell_of(value) for value in np.array(X, object).flat]
            rows.cells, rows.cell_count = (Cell * len(cells))(*cells), len(cells)
        out = np.zeros((len(X), width), dtype)
        self.call(name, self.model, C.byref(rows), *arguments, out.ctypes, C.c_size_t(out.size))
        return out

    def predict(self, X, **options):
        return self.ask("predict", X, self.get("output_count"), **options)

    def transform(self, X):
        return self.ask("transform", X, self.get("direction_count"))

    def interval(self, X, coverage=0.9, **options):
        width = 2 * self.get("output_count")
        return self.ask("interval", X, width, C.c_double(coverage), **options)

    def classify(self, X):
        indices = self.ask("classify", X, 1, dtype=np.uintp)[:, 0]
        return [self.text("class_label", index) for index in indices]

    def states(self, X):
        return self.ask("cell_states", X, self.get("column_count"), dtype=np.uint8)


def output_of(*command, **environment):
    return subprocess.check_output(command, text=True, env=os.environ | environment)


def same(ours, theirs):
    assert_array_equal(ours, np.reshape(theirs, ours.shape))


def refused(where, words, call, *arguments, **options):
    with pytest.raises(Refusal, match=words) as caught:
        call(*arguments, **options)
    assert caught.value.where == (*where, -1, -1)[:3]


def batch_of(frame):
    return pa.RecordBatch.from_pandas(frame, preserve_index=False)


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    """The library's file."""
    build = request.config.getoption("--build")
    if build is None:
        pytest.skip("needs the C library: pass --build=FOLDER")
    prefix = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", build / "cpp/c", "--prefix", prefix)
    return next(prefix.glob("lib*/**/liblsgdr_c.so.1"))


@pytest.fixture(scope="module")
def serve(installed, tmp_path_factory):
    library, path = C.CDLL(installed), tmp_path_factory.mktemp("models") / "model"

    def served(source):
        if hasattr(source, "save"):
            source.save(path)
            return Served(library, path)
        return Served(library, source)

    return served


def houses(rows, seed):
    rng = np.random.default_rng(seed)
    days, streets = rng.integers(0, 1500, rows), rng.integers(0, 60, rows)
    X = pd.DataFrame(
        {
            "id": np.arange(rows),
            "area": rng.normal(100, 20, rows).round(),
            "town": rng.choice(TOWNS, rows),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "rooms": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(1, 7, rows)),
            "wait": pd.to_timedelta(rng.integers(0, 10**6, rows), "s"),
            "garden": rng.random(rows) < 0.5,
            "street": [f"street {street}" for street in streets],
        }
    )
    y = X.area / 20 + 2 * (X.town == "Ely") + np.sin(days / 58.1) + X.rooms.fillna(5) / 3
    y += X.wait.dt.days / 9 + X.garden + 2 * np.sin(streets) + rng.normal(0, 0.3, rows)
    return X, y.to_numpy()


@pytest.fixture(scope="module")
def regressor():
    return SDRRegressor(1, n_centers=20).fit(*houses(300, 0))


@pytest.fixture
def new():
    """More than two blocks of rows, with unseen labels and new gaps in some."""
    X = houses(70, 1)[0]
    X.loc[[3, 66], "town"] = "Nowhere", "ELY."
    X.loc[5, "street"] = None
    X.loc[68, ["area", "sold", "wait"]] = np.nan, pd.NaT, pd.NaT
    return X


def test_the_library_exports_its_header_and_holds_no_fit(installed):
    declared = set(re.findall(r"\b(lsgdr_\w+)\(", (ROOT / "cpp/include/lsgdr.h").read_text()))
    exported = output_of("nm", "-Dj", "--defined-only", installed).split()
    assert set(exported) == {"LSGDR_1", *(f"{name}@@LSGDR_1" for name in declared)}
    symbols = output_of("nm", "-C", installed)
    assert "lsgdr::Predictor::Predict(" in symbols
    fitting = (
        r"Fit|Refit|Pass\b|SumRows|Lbfgs|Ridge|::Law\b|RunWithHelpers| G?(?i:omp)_|pthread_create"
    )
    assert [name for name in symbols.splitlines() if re.search(fitting, name)] == []
    assert "omp" not in "".join(re.findall("NEEDED.*", output_of("objdump", "-p", installed)))
    # The library runs no static initialiser of the core's, so no global may wait for one.
    zeroed = re.findall(r" [bB] _ZN5lsgdr(.*)", output_of("nm", installed))
    assert zeroed == ["15watched_contextE"]


def test_a_c_program_is_built_with_pkg_config(installed, tmp_path):
    X, y = houses(100, 0)
    model = SDRRegressor(1, n_centers=20).fit(X[["area", "town", "sold", "rooms"]], y)
    model.save(tmp_path / "model")
    where = {"PKG_CONFIG_PATH": str(installed.parent / "pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", "lsgdr", **where).split()
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    output_of("cc", *strict, ROOT / "examples/price.c", *flags, "-o", tmp_path / "price")
    printed = output_of(tmp_path / "price", tmp_path / "model", LD_LIBRARY_PATH=installed.parent)
    row = {"area": 120, "town": "Ely", "sold": pd.Timestamp("2024-03-01"), "rooms": None}
    expected = [*model.predict(row), *model.predict_interval(row)[0]]
    assert list(map(float, re.split(", from | to ", printed))) == expected


def test_a_model_describes_its_columns(serve, regressor, new):
    served = serve(regressor)
    assert served.text("model_kind") == "sdr_regressor"
    assert [served.text("column_name", j) for j in range(9)] == [*new, None]
    kinds = [served.get("column_kind_of", j, kind=C.c_int) for j in range(8)]
    assert kinds[:6] + kinds[7:] == [0, 1, 2, 3, 1, 4, 2]
    assert {served.text("column_label", 2, label) for label in range(4)} == {*TOWNS, None}
    assert (served.get("class_count"), served.text("class_label", 0)) == (0, None)


@pytest.mark.parametrize("form", [pd.DataFrame, batch_of])
def test_raw_rows_give_the_bits_of_python(form, serve, regressor, new):
    served, rows, levels = serve(regressor), form(new), np.array([0.2, 0.5, 0.99])
    same(served.predict(rows), regressor.predict(new))
    same(served.transform(rows), regressor.transform(new))
    same(served.interval(rows, 0.8), regressor.predict_interval(new, 0.8))
    quantiles = served.ask("quantiles", rows, 3, levels.ctypes, C.c_size_t(3))
    same(quantiles, regressor.predict_quantiles(new, levels))
    same(served.interval(rows[68:69]), regressor.predict_interval(new)[68])
    assert served.predict(rows[:0]).shape == (0, 1)
    states = served.states(rows)
    assert (states[3, 2], states[66, 2], states[68, 1]) == (3, 0, 2)
    assert_array_equal(states[:, 4], new.rooms.isna())


def test_an_unknown_cell_widens_the_interval(serve, regressor, new):
    known, unseen = (serve(regressor).interval(new.assign(town=town)) for town in ("Ely", "Ohio"))
    assert np.all(np.diff(unseen) > np.diff(known))


def test_explanations_and_familiarity_are_those_of_python(serve, regressor, new):
    served = serve(regressor)
    new.loc[7, "area"], new.loc[7, "rooms"] = 900, 99
    assert np.argwhere(served.states(new) == 5).tolist() == [[7, 1], [7, 4]]
    assert served.get("explained_count") == 1
    same(served.ask("explain", batch_of(new), 8), regressor.explain(new))
    assert served.get("expected_value", 0, kind=C.c_double) == regressor.expected_value_
    chances, columns = regressor.familiarity(new, return_columns=True)
    same(served.ask("familiarity", new, 1), chances)
    assert_array_equal(new.columns[served.ask("blame", new, 8).argmax(axis=1)], columns[:, 0])
    earlier = serve(GOLDEN / "v2/sdr_regressor.lsgdr")
    for name in ("explain", "familiarity", "blame"):
        refused([UNSUPPORTED], "Refit it", earlier.ask, name, np.zeros((1, 4)), 4)
    assert np.isnan(earlier.get("expected_value", 0, kind=C.c_double))


def test_a_survival_model_has_directions_and_familiarity_alone(serve):
    X, y = problem(SDRSurvival, rows=60)
    model = SDRSurvival(1).fit(X, y)
    served = serve(model)
    same(served.transform(X), model.transform(X))
    same(served.ask("familiarity", X, 1), model.familiarity(X))
    refused([UNSUPPORTED], "predicts only with", served.ask, "explain", X, 4)


def test_classes_have_their_labels_and_chances(serve, new):
    X, y = houses(150, 0)
    labels = np.array(["low", "moyen", "élevé"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    model = SDRClassifier(1, n_centers=20).fit(X.drop(columns="street"), labels)
    served, new = serve(model), new.drop(columns="street")
    same(served.predict(batch_of(new)), model.predict_proba(new))
    assert served.classify(new) == model.predict(new).tolist()
    assert len(set(served.classify(new))) == 3
    same(served.ask("explain", new[:4], 3 * 7), model.explain(new[:4]))
    refused([UNSUPPORTED], "is a classifier", served.interval, new)


def test_counts_take_an_exposure(serve):
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(100, 2)), rng.uniform(1, 9, 100)
    model = KernelRegressor(n_centers=10)
    served = serve(model.fit(X, rng.poisson(exposure * np.exp(X[:, 0])), exposure=exposure))
    same(served.predict(X, exposure=exposure), model.predict(X, exposure=exposure))
    same(served.interval(X, exposure=exposure), model.predict_interval(X, exposure=exposure))
    exposure[77] = -1
    refused([BAD_CELL, 77], "Row 77: exposure is -1", served.predict, X, exposure=exposure)
    refused([UNSUPPORTED], "no directions", served.transform, X)


def test_a_row_may_be_too_wide_for_the_stack(serve):
    X = np.random.default_rng(0).normal(size=(20, 2600))
    model = KernelRegressor(learn_scales=False, n_centers=5).fit(X, X[:, :1300].sum(axis=1))
    same(serve(model).predict(X[:3]), model.predict(X[:3]))


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
UNITS = ["s", "ms", "us", "ns"]
LAYOUTS = {
    "rooms": [*INTEGERS, "float16", "float32", "string"],
    "town": ["string", "large_string", "string_view", pa.dictionary(pa.uint8(), pa.string())],
    "sold": ["date32", "date64", *(pa.timestamp(unit, "Asia/Tokyo") for unit in UNITS)],
    "wait": [pa.duration(unit) for unit in UNITS],
    "garden": ["int8", "float64", "string"],
}


def test_every_arrow_layout_gives_the_same_bits(serve, regressor, new):
    served, expected = serve(regressor), regressor.predict_interval(new)
    batch = batch_of(new[new.columns[:0:-1]].assign(other=[[1]] * len(new)))
    for name, layouts in LAYOUTS.items():
        cast = [batch[name].cast(layout) for layout in layouts]
        for column in (*cast, batch[name].dictionary_encode(null_encoding="encode")):
            changed = batch.drop_columns(name).append_column(name, column)
            same(served.interval(changed[11:]), expected[11:])
    nulls = batch.drop_columns("town").append_column("town", pa.nulls(len(new)))
    same(served.interval(nulls), regressor.predict_interval(new.assign(town=None)))
    # A struct's offset adds to its children's, and its null is a row of gaps.
    absent = np.arange(67) == 9
    struct = pa.StructArray.from_arrays(
        batch[3:].columns, batch.column_names, mask=pa.array(absent)
    )
    gaps = new[3:].astype({"garden": object}).mask(np.tile(absent[:, None], new.shape[1]))
    same(served.interval(struct[2:]), regressor.predict_interval(gaps[2:]))


def test_long_integers_and_early_instants_are_read_exactly(serve):
    rng = np.random.default_rng(0)
    codes, ticks = rng.integers(0, 3, 60), rng.integers(-(10**12), 10**12, 60)
    X = pd.DataFrame({"kind": pd.Categorical(2**60 + codes), "at": pd.to_datetime(ticks)})
    model = KernelRegressor(n_centers=10).fit(X, codes + ticks / 1e12)
    same(serve(model).predict(batch_of(X)), model.predict(X))
    assert not serve(model).states(batch_of(X)).any()


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("*/*.lsgdr")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_kept_models_give_the_bits_of_python(path, serve):
    model = load(path)
    if not hasattr(model, "components_") and not path.stem.startswith("kernel"):
        return refused([UNSUPPORTED], "needs one with directions", serve, path)
    served = serve(path.read_bytes())
    with np.load(path.parent / "answers.npz") as kept:
        X = kept[f"{path.stem}.X"]
    if hasattr(model, "components_"):
        same(served.transform(X), model.transform(X))
    if not re.match("(sdr|kernel)_(regressor|classifier)|active", path.stem):
        refused([UNSUPPORTED], "predicts only with", served.predict, X)
    elif hasattr(model, "classes_"):
        same(served.predict(X), model.predict_proba(X))
        assert served.classify(X) == list(map(str, model.predict(X)))
    else:
        same(served.predict(X), model.predict(X))


def test_a_bad_cell_is_named(serve, regressor, new):
    served, wrong = serve(regressor), new.astype({"area": "string"})
    wrong.loc[40, "area"] = "large"
    for rows in (wrong, batch_of(wrong)):
        refused([BAD_CELL, 40, 1], "Row 40: Column 'area' has 'large'", served.predict, rows)
        assert np.argwhere(served.states(rows) == 4).tolist() == [[40, 1]]
    refused([BAD_CELL, 0, 3], "must hold dates", served.predict, new.assign(sold=2024.0))
    # The message stays UTF-8, whatever the cell holds and wherever it is cut.
    refused(
        [BAD_CELL, 0, 1],
        r"'\?é{19}\?'",
        served.predict,
        new.assign(area=b"\xff" + "é".encode() * 30),
    )
    plain, X = serve(GOLDEN / "v2/sir.lsgdr"), np.zeros((50, 4))
    X[45] = np.sign(load(GOLDEN / "v2/sir.lsgdr").components_[0]) * 1.79e308
    refused([BAD_CELL, 45], "Row 45 of X is so large", plain.transform, X)
    refused([BAD_CELL, 0, 0], "takes no missing cells", plain.transform, X * np.nan)


def test_bad_arguments_and_files_get_a_status(serve, regressor, new, tmp_path):
    served, batch = serve(regressor), batch_of(new)
    refused([BAD_ARGUMENT], "There are 7 cells", served.predict, new.iloc[:1, 1:])
    refused([BAD_ARGUMENT], "room for 70 values", served.ask, "interval", new, 1, C.c_double(0.9))
    refused([BAD_ARGUMENT], "coverage is 90", served.interval, new[:0], 90)
    refused([BAD_ARGUMENT], "exposure is given", served.predict, new, exposure=np.ones(70))
    refused([BAD_ARGUMENT, -1, 2], "no column 'town'", served.predict, batch.drop_columns("town"))
    twice = batch.append_column("area", batch["rooms"])
    refused([BAD_ARGUMENT], "two columns named 'area'", served.predict, twice)
    lists = batch_of(new.assign(area=[[1]] * len(new)))
    refused([BAD_ARGUMENT], r"'area' has Arrow's format '\+l'", served.predict, lists)
    nothing = None, None, C.c_size_t(0)
    refused([BAD_ARGUMENT], "model is NULL", served.call, "predict", None, *nothing)
    refused([BAD_ARGUMENT], "rows is NULL", served.call, "predict", served.model, *nothing)
    assert served.library.lsgdr_predict(None, *nothing, None) == BAD_ARGUMENT
    refused([UNSUPPORTED], "is a regressor", served.classify, new)
    refused([FILE_ERROR], "absent", serve, tmp_path / "absent")
    refused([BAD_MODEL], "truncated", serve, (GOLDEN / "v2/sir.lsgdr").read_bytes()[:-9])
