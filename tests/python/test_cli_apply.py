"""``lsgdr transform`` and ``lsgdr predict``."""

import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from tables import QUICK, column, fail, fit, mixes, records, succeed, with_column, write

import lsgdr_native

NEW = mixes(30, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fit(write(folder / "mixes.csv", mixes()), "--folds", "0", "--model", folder / "mixes.lsgdr")
    return folder / "mixes.lsgdr"


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "new.csv", NEW)


def frame(table):
    data = pd.DataFrame(table[1:], columns=table[0])
    for level in ("north", "west"):
        data[f"plant={level}"] = data["plant"] == level
    return data.drop(columns=["plant", "strength"]).astype(float)


def predictions(model, path, *words):
    return column(records(succeed("predict", model, path, *words).out), "predicted_strength")


def test_results_are_those_of_the_model_in_python(model, path):
    loaded = lsgdr_native.load(model)
    transformed = column(records(succeed("transform", model, path).out), "direction_1")
    np.testing.assert_allclose(transformed, loaded.transform(frame(NEW))[:, 0], rtol=1e-12)
    np.testing.assert_allclose(predictions(model, path), loaded.predict(frame(NEW)), rtol=1e-12)


def test_columns_match_by_name_and_others_are_carried(model, path):
    expected = predictions(model, path)
    codes = [f"{i:03}" for i in range(30)]
    table = [row[::-1] for row in with_column([row[:4] for row in NEW], "code", codes)]
    write(
        path,
        [[name.title() for name in table[0]], *([row[0].upper(), *row[1:]] for row in table[1:])],
    )
    rows = records(succeed("predict", model, path).out)
    assert list(rows[0]) == ["Plant", "Air", "Water", "Cement", "Code", "predicted_strength"]
    assert [row["Code"] for row in rows] == codes
    np.testing.assert_array_equal(column(rows, "predicted_strength"), expected)


def test_one_row_is_read_as_in_a_batch(model, path):
    expected = predictions(model, path)[0]
    assert predictions(model, write(path, NEW[:2])) == pytest.approx([expected], rel=1e-12)


def test_a_long_file_keeps_its_order(model, path):
    expected = predictions(model, path)
    write(path, [NEW[0], *NEW[1:] * 1200])
    np.testing.assert_allclose(predictions(model, path), np.tile(expected, 1200), rtol=1e-9)


def test_output_keeps_semicolons_and_decimal_commas(model, path):
    expected = predictions(model, path)
    write(path, [[cell.replace(".", ",") for cell in row] for row in NEW], delimiter=";")
    rows = records(succeed("predict", model, path).out, delimiter=";")
    assert [row["predicted_strength"] for row in rows] == [
        str(p).replace(".", ",") for p in expected
    ]


def test_missing_cells_and_unseen_categories_keep_their_rows(model, path):
    table = [list(row) for row in NEW]
    table[2][0], table[4][3] = "", "east"
    result = succeed("predict", model, write(path, table), "--missing", "drop")
    assert np.flatnonzero(np.isnan(column(records(result.out), "predicted_strength"))).tolist() == [
        1,
        3,
    ]
    assert "'east'" in result.err and "2 rows" in result.err
    assert np.isfinite(predictions(model, path)).all()
    assert "Row 3" in fail("predict", model, path, "--missing", "error")


def test_a_percentage_must_keep_its_sign(tmp_path):
    table, model = mixes(), tmp_path / "a.lsgdr"
    marked = [table[0], *([row[0], f"{row[1]}%", *row[2:]] for row in table[1:])]
    fit(write(tmp_path / "marked.csv", marked), *QUICK, "--model", model)
    succeed("transform", model, tmp_path / "marked.csv")
    assert "numbers in %" in fail("transform", model, write(tmp_path / "bare.csv", table))


def test_classes_come_with_probabilities(path, tmp_path):
    model = tmp_path / "plant.lsgdr"
    fit(write(tmp_path / "a.csv", mixes()), "--folds", "0", "--model", model, target="plant")
    rows = records(succeed("predict", model, path).out)
    names = np.array(["north", "south", "west"])
    shares = np.column_stack([column(rows, f"probability_{name}") for name in names])
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert [row["predicted_plant"] for row in rows] == names[shares.argmax(axis=1)].tolist()


def test_a_model_from_python(path, tmp_path):
    X, y = frame(mixes())[["water", "cement"]], [float(row[4]) for row in mixes()[1:]]
    estimator, model = lsgdr_native.SDRRegressor().fit(X, y), tmp_path / "python.lsgdr"
    estimator.save(model)
    expected = estimator.predict(frame(NEW)[["water", "cement"]])
    np.testing.assert_allclose(
        column(records(succeed("predict", model, path).out), "predicted"), expected
    )

    estimator.fit(X.to_numpy(), y).save(model)
    assert "no column names" in fail("predict", model, path)
    write(path, [row[1::-1] for row in NEW])
    np.testing.assert_allclose(
        column(records(succeed("predict", model, path).out), "predicted"), expected
    )


def test_text_stays_text_in_a_spreadsheet(model, path, tmp_path):
    notes = ["=1+1", "@SUM(A1)", "-A1", "+1+2", "-5", "-1,5", "007", "a\x07", "12"] + [""] * 21
    write(path, with_column(NEW, "=note", notes))
    rows = records(succeed("predict", model, path).out)
    assert [row["'=note"] for row in rows] == [f"'{note}" for note in notes[:4]] + notes[4:]

    succeed("predict", model, path, "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"][:10]] == [
        "=note",
        *notes[:4],
        -5,
        "-1,5",
        "007",
        "a\ufffd",
        12,
    ]
    assert "f" not in {cell.data_type for cell in sheet["A"]}
    assert [cell.value for cell in sheet["G"][1:]] == pytest.approx(predictions(model, path))


def test_words_with_a_sign_stay_text_in_csv(model, path):
    write(path, with_column(NEW, "+a", ["-b", "+€", "-5 kg", "+1e-3", "-"] * 6))
    cells = [row["'+a"] for row in records(succeed("predict", model, path).out)]
    assert cells[:5] == ["'-b", "'+€", "-5 kg", "+1e-3", "-"]


def test_a_workbook_keeps_a_cell_whole_or_refuses_it(model, path, tmp_path):
    table = pd.read_csv(path).assign(key=2**62 + 1, text="a\uffff")
    table.to_parquet(source := tmp_path / "new.parquet")
    succeed("predict", model, source, "-o", output := tmp_path / "out.xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook(output).active[2]]
    assert cells[5:7] == [str(2**62 + 1), "a\ufffd"]
    table.assign(text="a" * 40_000).to_parquet(source)
    assert "32,767 characters" in fail("predict", model, source, "-o", output)


def test_a_model_is_saved_through_a_dangling_link(model, tmp_path):
    (link := tmp_path / "link").symlink_to("real")
    lsgdr_native.load(model).save(link)
    assert link.is_symlink() and (tmp_path / "real").is_file()


def test_an_output_can_be_read_again(model, path, tmp_path):
    first, second = tmp_path / "first.parquet", tmp_path / "second.tsv"
    assert succeed("predict", model, path, "-o", first).out == ""
    assert pyarrow.parquet.read_table(first)["water"].to_pylist() == frame(NEW)["water"].tolist()
    succeed("predict", model, first, "-o", second)
    rows = records(second.read_text(), delimiter="\t")
    assert all(row["new_predicted_strength"] == row["predicted_strength"] for row in rows)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_late_error_leaves_the_earlier_output(name, model, path, tmp_path):
    write(path, [NEW[0], *NEW[1:] * 1200, ["oops", *NEW[1][1:]]])
    output = tmp_path / name
    output.write_text("earlier")
    assert "Row 36002 has 'oops'" in fail("transform", model, path, "-o", output)
    assert output.read_text() == "earlier" and sorted(tmp_path.iterdir()) == [path, output]


def test_errors_name_the_cause(model, path, tmp_path):
    assert "would overwrite" in fail("predict", model, path, "-o", path)
    assert "would overwrite" in fail("predict", model, path, "-o", model)
    assert ".parquet" in fail("predict", model, path, "-o", tmp_path / "out.pdf")
    assert "The model comes first" in fail("predict", path, model)
    reducer = tmp_path / "sir.lsgdr"
    fit(path, *QUICK, "--model", reducer)
    assert "does not predict" in fail("predict", reducer, path)
    reducer.write_bytes(reducer.read_bytes()[:-9])
    assert "sir.lsgdr" in fail("transform", reducer, path)
    assert "'cement' is not a column" in fail("predict", model, write(path, [r[1:] for r in NEW]))


def test_nanoseconds_need_no_pandas(model, path):
    table = pyarrow.csv.read_csv(write(path, mixes()))
    ticks = 10**9 + np.arange(len(table))
    table = table.append_column("at", [pa.array(ticks, pa.timestamp("ns"))])
    table = table.append_column("took", [pa.array(ticks, pa.duration("ns"))])
    pyarrow.parquet.write_table(table, data := path.with_suffix(".parquet"))
    output = path.with_suffix(".xlsx")
    words = "transform", model, data, "-o", output
    subprocess.run([sys.executable, "-m", "lsgdr_native", *words], check=True)
    header, first, *_ = openpyxl.load_workbook(output).active.values
    assert first[header.index("at")].second == 1 and first[header.index("took")] == "0:00:01"


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_carried_columns_of_text_keep_the_values_that_were_read(suffix, model, path):
    carried = {
        "price": (["12.500", "3,5", ""], [12500, 3.5, None]),
        "count": (["1.200", "7", "-3"], [1200, 7, -3]),
        "code": (["A12", "013", "007"],) * 2,
        "version": (["1.5", "1.10", "2.0"],) * 2,
        "card": (["1234567890123456789", "1" * 16, "2" * 16],) * 2,
    }
    table = [[cell.replace(".", ",") for cell in row] for row in NEW[:4]]
    for name, (cells, _) in carried.items():
        table = with_column(table, name, cells)
    output = path.with_suffix(suffix)
    succeed("predict", model, write(path, table, delimiter=";"), "-o", output)
    if suffix == ".xlsx":
        columns = zip(*openpyxl.load_workbook(output).active.values, strict=True)
        found = {name: cells for name, *cells in columns}
    else:
        found = pyarrow.parquet.read_table(output).to_pydict()
    assert {name: found[name] for name in carried} == {n: v for n, (_, v) in carried.items()}
    assert found["strength"] == [float(row[4]) for row in NEW[1:4]]


def test_its_own_output_is_read_back_with_escaped_names_and_labels(tmp_path, path):
    def marked(table):
        rows = ([cell.replace("north", "-ve") for cell in row] for row in table[1:])
        return [["+cement", "@water", *table[0][2:]], *rows]

    model, output = tmp_path / "marked.lsgdr", tmp_path / "output.csv"
    fit(write(path, marked(mixes())), *QUICK, "--model", model)
    succeed("transform", model, write(path, marked(NEW)), "-o", output)
    assert output.read_text().startswith("'+cement,'@water") and "'-ve" in output.read_text()
    rows = records(succeed("transform", model, output).out)
    assert "'+cement" in rows[0]
    np.testing.assert_array_equal(column(rows, "new_direction_1"), column(rows, "direction_1"))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_column_that_the_fit_left_out_is_not_needed(tmp_path, path):
    rows = frame(mixes())[["cement", "water"]].assign(name=[f"mix {i}" for i in range(120)])
    fitted = lsgdr_native.KernelRegressor(n_centers=10).fit(rows, rows.cement - 2 * rows.water)
    fitted.save(model := tmp_path / "named.lsgdr")
    rows.drop(columns="name").to_csv(path, index=False)
    (name,) = records(printed := succeed("predict", model, path).out)[0].keys() - set(rows)
    np.testing.assert_allclose(column(records(printed), name), fitted.predict(rows), rtol=1e-9)
