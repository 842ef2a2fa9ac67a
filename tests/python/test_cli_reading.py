"""Files as people save them give the clean file's result, or a message that settles it."""

import csv
import datetime
import gzip
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from scipy.io import savemat
from tables import QUICK, as_text, fail, fit, mixes, with_column, write

from lsgdr_native.cli._arguments import parse
from lsgdr_native.cli._table import Table

TABLE = mixes()
HEADER, *BODY = TABLE
ROWS = len(BODY)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return fit(write(tmp_path_factory.mktemp("clean") / "mixes.csv", TABLE), *QUICK)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mixes.csv"


def assert_same(found, clean):
    assert found["rows_used"] == ROWS
    np.testing.assert_allclose(found["components"], clean["components"], rtol=1e-9)


def with_numbers(spell, columns=(0, 1, 2, 4)):
    body = ([spell(c) if j in columns else c for j, c in enumerate(row)] for row in BODY)
    return [HEADER, *body]


def with_cell(row, position, cell, table=TABLE):
    """``row`` counts as a spreadsheet does."""
    table = [list(cells) for cells in table]
    table[row - 1][position] = cell
    return table


def german(cell):
    return f"{float(cell):,.2f}".translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "semicolons": as_text(TABLE, delimiter=";"),
    "tabs": as_text(TABLE, delimiter="\t"),
    "bom and crlf": "\ufeff" + as_text(TABLE, lineterminator="\r\n"),
    "quotes": as_text(TABLE, quoting=csv.QUOTE_ALL),
    "spaces": as_text(TABLE).replace(",", ", "),
    "decimal commas": as_text(with_numbers(lambda c: c.replace(".", ",")), delimiter=";"),
    "quoted decimal commas": as_text(with_numbers(lambda c: c.replace(".", ","))),
    "thousands points": as_text(with_numbers(german), delimiter=";"),
    "thousands commas": as_text(with_numbers(lambda c: f"{float(c):,.2f}")),
    "minus sign": as_text(TABLE).replace("-", "\N{MINUS SIGN}"),
    "currency": as_text(with_numbers(lambda c: f"${float(c):,.2f}", [0])),
    "units": as_text(with_numbers(lambda c: f"{c} kg", [1])),
    "title": "Trial of strength, May\n\n" + as_text(TABLE, delimiter=";"),
    "padded title": as_text([["Strength", "", "", "", ""], [""] * 5, *TABLE]),
    "empty rows": as_text([*TABLE[:5], [], [""] * 5, ["  "], *TABLE[5:], [], []]),
    "total": as_text([*TABLE, ["Total", "9", "9", "", "9"]]),
    "empty column": as_text([[*row, ""] for row in TABLE]),
    "upper case": as_text([[name.upper() for name in HEADER], *BODY]),
    "remarks below": as_text([*TABLE, [], ["Source: the lab", " 2024"], ["n = 120"]]),
    "padded remarks": as_text(
        [*TABLE, ["Total", "9", "9", "", "9"], [""] * 5, ["Source", *[""] * 4]]
    ),
    "aligned": "".join("".join(f"{cell:>10}" for cell in row) + "\n" for row in TABLE),
    "single spaces": as_text(TABLE, delimiter=" "),
    "savetxt": "# " + as_text(with_numbers(lambda c: f"{float(c):.18e}"), delimiter=" "),
    "savetxt with commas": "# " + as_text(with_numbers(lambda c: f"{float(c):.18e}")),
    "row names": as_text(with_column(TABLE, "rownames", range(3, 3 + 7 * ROWS, 7))),
    "short header": as_text([HEADER, *([3 * i + 1, *row] for i, row in enumerate(BODY))]),
    "write.table": as_text(
        [HEADER, *([f"car {i}", *row] for i, row in enumerate(BODY))], delimiter=" "
    ),
    "shuffled short header": as_text([HEADER, *([i * 7 % 211, *r] for i, r in enumerate(BODY))]),
    "an index that repeats": as_text(with_column(TABLE, "", np.arange(ROWS) % 50)),
    "an index saved twice": as_text(with_column(TABLE, "Unnamed: 0", np.arange(ROWS) % 50)),
    "double spaces": as_text(TABLE).replace(",", "  "),
    "quoted names after spaces": ", ".join(f'"{n}"' for n in HEADER) + "\n" + as_text(BODY),
    "total and mean": as_text([*TABLE, *([w, "9", "9", "", "9"] for w in ("Total", "Average"))]),
    "a delimiter after each row": as_text([HEADER, *([*row, ""] for row in BODY)]),
    "a long cell": as_text(with_column(TABLE, "text", ["a\n" * 600_000, *[""] * (ROWS - 1)])),
    "line break in a name": as_text([["cement\n(kg)", *HEADER[1:]], *BODY]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_text_as_people_save_it(name, path, clean):
    path.write_bytes(SPELLINGS[name].encode())
    assert_same(fit(path, *QUICK), clean)


def test_parquet_and_gzip(path, clean):
    parquet, packed = path.with_suffix(".parquet"), path.with_suffix(".csv.gz")
    table = pyarrow.csv.read_csv(write(path, TABLE))
    table = table.set_column(3, "plant", table["plant"].dictionary_encode())
    pyarrow.parquet.write_table(table.append_column("tags", [[[1]] * ROWS]), parquet)
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert_same(fit(parquet, *QUICK), clean)
    assert_same(fit(packed, *QUICK), clean)


def test_parquet_of_newer_types_with_a_pandas_index(path, clean):
    table = pyarrow.csv.read_csv(write(path, TABLE))
    table = table.set_column(3, "plant", table["plant"].cast(pa.string_view()))
    table = table.append_column("__index_level_0__", [np.arange(ROWS) % 50])
    table = table.append_column("half", [np.ones(ROWS, np.float16)])
    packed = path.with_suffix(".parquet.gzip")
    pyarrow.parquet.write_table(table, packed, compression="gzip")
    found = fit(packed, *QUICK)
    assert found["features"] == [*clean["features"], "half"]
    np.testing.assert_allclose(np.array(found["components"])[:, :-1], clean["components"])


def test_numpy_matlab_and_arff_files(path, clean):
    X = np.array([[*row[:3], row[3] == "north", row[3] == "west", row[4]] for row in BODY], object)
    np.save(path.with_suffix(".npy"), X := X.astype(float))
    assert_same(fit(path.with_suffix(".npy"), *QUICK, target="V6"), clean)
    savemat(path.with_suffix(".mat"), {"X": X[:, :5], "y": X[:, 5]})
    assert_same(fit(path.with_suffix(".mat"), *QUICK, target="y"), clean)
    kinds = ["real", "real", "real", "{north,south,west}", "real"]
    header = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(HEADER, kinds, strict=True))
    path.with_suffix(".arff").write_text(f"@relation mixes\n{header}@data\n{as_text(BODY)}")
    assert_same(fit(path.with_suffix(".arff"), *QUICK), clean)


def read(path):
    """The columns of a file that makes one batch, as the reader gives them."""
    table = Table(parse(["fit", str(path), "-t", "y"]), ["y"])
    (batch,) = table.batches()
    return dict(zip(table.header.names, batch.columns, strict=True))


def test_arff_with_strings_dates_and_accents(tmp_path):
    (path := tmp_path / "towns.arff").write_text(
        "@relation towns\n@attribute 'the name' string\n@attribute région {2,1,été}\n"
        '@attribute seen DATE "yyyy-MM-dd"\n@attribute y integer\n@data\n'
        "'Köln, Süd',été,2024-05-01,1.5\n?,1,?,?\n",
        "utf-8",
    )
    columns = read(path)
    assert {name: column.to_pylist() for name, column in columns.items()} == {
        "the name": ["Köln, Süd", None],
        "région": ["été", "1"],
        "seen": ["2024-05-01", None],
        "y": [1.5, None],
    }
    assert columns["région"].dictionary.to_pylist() == ["2", "1", "été"]


@pytest.mark.parametrize("form", ["parquet", "feather"])
@pytest.mark.parametrize("labels", [["1", "2", "3"], [1, 2, 3]])
def test_declared_categories_stay_categories(form, labels, tmp_path):
    cells = [labels[2], None, labels[0], labels[1]]
    frame = pd.DataFrame({"grade": pd.Categorical(cells, labels, ordered=True), "y": range(4)})
    getattr(frame, f"to_{form}")(path := tmp_path / f"grades.{form}")
    grade = read(path)["grade"]
    assert (grade.to_pylist(), grade.dictionary.to_pylist()) == (cells, labels)
    assert grade.type.ordered


def test_categories_with_digits_as_labels_are_fitted_as_categories(path, clean):
    frame = pd.read_csv(write(path, TABLE))
    frame["plant"] = frame.plant.map({"north": 1, "south": 2, "west": 3}).astype("category")
    frame.to_parquet(path := path.with_suffix(".parquet"))
    found = fit(path, *QUICK)
    assert found["features"][-2:] == ["plant=1", "plant=3"]
    assert_same(found, clean)


def test_a_folder_of_partitioned_parquet(path, clean):
    folder = path.parent / "parts"
    folder.mkdir()
    assert "has none" in fail("fit", folder, "-t", "strength")
    pd.read_csv(write(path, TABLE)).to_parquet(folder, partition_cols=["plant"])
    (folder / "_SUCCESS").touch()
    found = fit(folder, *QUICK)
    assert found["features"] == clean["features"]
    assert_same(found, clean)
    pd.read_csv(path).drop(columns=["air", "plant"]).to_parquet(folder / "plant=west/z.parquet")
    assert "has 'air', but the files" in fail("fit", folder, "-t", "strength")


def test_quoted_lines_and_row_numbers_cross_the_blocks_of_a_long_file(path):
    remarks = [f'line {row}\r\n"and", {"x" * 300}\nmore' for row in range(ROWS * 80)]
    table = with_column([HEADER, *BODY * 80], "remark", remarks)
    write(path, table)
    batches = list(Table(parse(["fit", str(path), "-t", "air"]), ["air"]).batches())
    assert len(batches) > 1
    assert [cell for batch in batches for cell in batch.columns[0].to_pylist()] == remarks
    assert [row for batch in batches for row in batch.rows] == list(range(2, len(table) + 1))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4], [0, 1, 2, 4]])
def test_a_table_without_a_header(suffix, columns, path):
    table = [[row[j] for j in columns] for row in TABLE]
    expected = fit(write(path, table), *QUICK)
    path = write(path.with_suffix(suffix), table[1:])
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in table[1:]:
            book.active.append(row)
        book.save(path)
    for target in ("strength", table[1][-1]):
        assert "--no-header" in fail("fit", path, "-t", target)
    assert_same(fit(path, *QUICK, "--no-header", target=f"V{len(columns)}"), expected)


@pytest.mark.parametrize("names", [range(5), range(1100, 1600, 100)])
def test_numbers_can_be_names(names, path, clean):
    assert_same(fit(write(path, [list(names), *BODY]), *QUICK, target=names[-1]), clean)


@pytest.mark.parametrize("rows", [[70], [70, 90], [ROWS - 1]])
def test_an_open_quote_is_an_error_with_its_row(rows, path):
    remarks = ["remark", *('"6 inch' if row in rows else "ok" for row in range(ROWS))]
    path.write_text(
        "".join(f"{','.join(r)},{end}\n" for r, end in zip(TABLE, remarks, strict=True))
    )
    message = fail("fit", path, "-t", "strength")
    assert f"Row {rows[0] + 2} " in message and "quote" in message


def test_two_stray_quotes_do_not_swallow_the_rows_between(path):
    remarks = ["remark", *["ok"] * ROWS]
    remarks[20], remarks[70] = '"6 inch', '6 inch"'
    lines = (",".join([*row, end]) for row, end in zip(TABLE, remarks, strict=True))
    path.write_text("\n".join(lines))
    assert "Row 21 " in fail("fit", path, "-t", "strength")


def test_a_binary_file_is_known_by_its_first_bytes(path, clean):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(write(path, TABLE)), path.with_suffix(""))
    assert_same(fit(path.with_suffix(""), *QUICK), clean)
    openpyxl.Workbook().save(path)
    assert "name it .xlsx" in fail("fit", path, "-t", "strength")


def test_a_far_value_is_named_by_its_row_in_the_file(path):
    table = with_cell(9, 1, "", with_cell(50, 0, "1e9"))
    found = fit(write(path, [["Title"], *table]), *QUICK, "--numeric", "cement")
    assert "in row 51, column 'cement'." in found["cautions"][0]


def test_an_error_leaves_the_process_with_status_1(path):
    write(path, [*TABLE[:5], ["1", "2"], *BODY * 400])
    command = [sys.executable, "-m", "lsgdr_native", "fit", path, "-t", "strength"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize("marker", ["-200", "99999", "-1", "9.96921e+36"])
def test_a_number_that_seems_to_mark_gaps_counts_as_one(marker, path, clean):
    write(
        path, [HEADER, *([marker, *row[1:]] if i % 8 == 0 else row for i, row in enumerate(BODY))]
    )
    found = fit(path, *QUICK)
    assert f"Took {marker} in 'cement' for a missing cell" in " ".join(found["notes"])
    respelled = f"--na={float(marker):E}"
    assert found["rows_with_missing_inputs"] == 15
    assert_same(fit(path, *QUICK, respelled), found)
    assert "missing cell" not in " ".join(clean["notes"])


def test_incomplete_rows_are_filled_in_unless_told_otherwise(path):
    table = [list(row) for row in TABLE]
    for row in range(1, 31):
        table[row][row % 3] = ""
    found = fit(write(path, table), *QUICK)
    assert found["rows_used"] == ROWS
    assert found["features"][:2] == ["cement", "cement is missing"]
    assert fit(path, *QUICK, "--missing", "drop")["rows_used"] == ROWS - 30


def test_workbook_with_notes_title_and_dates(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the trial"])
    sheet = book.create_sheet("Results")
    for row in [["Trial 4"], [], [None, "cast", *HEADER]]:
        sheet.append(row)
    for row in with_numbers(float)[1:]:
        sheet.append([None, datetime.date(2024, 5, 1), *row])
    path = tmp_path / "mixes.XLSX"
    book.save(path)
    assert_same(fit(path, *QUICK), clean)
    assert "'Results'" in fail("fit", path, "-t", "strength", "--sheet", "Other")
    sheet["D10"] = "=D9+1"
    book.save(path)
    assert "D10" in fail("fit", path, "-t", "strength")
    sheet["D10"] = "#DIV/0!"
    book.save(path)
    assert "Row 10 has '#DIV/0!' in column 'water'" in fail("fit", path, "-t", "strength")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_asked_for(encoding, path, clean):
    path.write_bytes(as_text(TABLE).replace("west", "wést").encode(encoding))
    assert "--encoding" in fail("fit", path, "-t", "strength")
    found = fit(path, *QUICK, "--encoding", encoding)
    assert_same(found, clean)
    assert "plant=wést" in found["features"]


def test_a_mark_that_could_be_either_is_asked_for(path):
    whole = with_numbers(lambda c: str(round(float(c))))
    write(path, [HEADER, *([f"{int(row[0]):,}", *row[1:]] for row in whole[1:])], delimiter=";")
    message = fail("fit", path, "-t", "strength")
    assert "Row 2" in message and "'cement'" in message and "--decimal" in message
    point, comma = (fit(path, *QUICK, "--decimal", mark)["mean"][0] for mark in ("point", "comma"))
    assert point == pytest.approx(1500, rel=0.05) and comma == pytest.approx(point / 1000)


@pytest.mark.parametrize("cell", ["oops", "inf", "12 kg", "3,5", "1e999", "10²", "2₁"])
@pytest.mark.parametrize("position", [1, 4])
def test_a_stray_cell_is_an_error_with_its_row(cell, position, path):
    table = with_cell(40, position, cell)
    write(path, [["Title"], *table[:9], [], [" "], *table[9:]])
    assert f"Row 43 has {cell!r} in column {HEADER[position]!r}" in fail(
        "fit", path, "-t", "strength"
    )
    assert fit(path, *QUICK, "--skip-rows", "43")["rows_used"] == ROWS - 1


def test_a_stray_cell_far_down_a_long_file(path):
    table = [HEADER, *BODY * 500]
    table[7:7] = [["  "]]
    write(path, with_cell(59_000, 0, "x", table))
    assert "Row 59000 has 'x'" in fail("fit", path, "-t", "strength")


def test_a_common_word_does_not_turn_numbers_into_categories(path):
    write(path, [HEADER, *([*row[:2], "?", *row[3:]] for row in BODY[:80]), *BODY[80:]])
    assert "Row 2 has '?' in column 'air'" in fail("fit", path, "-t", "strength")
    assert "air" not in fit(path, *QUICK, "--na", "?", "--missing", "drop")["features"]
    assert "air" in fit(path, *QUICK, "--na", "?")["features"]


def test_a_short_row_is_an_error_with_its_row(path, clean):
    write(path, [*TABLE, ["Source: the lab"]])
    assert f"--skip-rows {ROWS + 2}" in fail("fit", path, "-t", "strength")
    assert_same(fit(path, *QUICK, "--skip-rows", ROWS + 2), clean)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", range(ROWS), "identifiers"),
        ("batchID", [7 * i % 40 for i in range(ROWS)], "identifiers"),
        ("sample", [f"S-{i}" for i in range(ROWS)], "identifiers"),
        ("ticket", [i * 13 if i % 4 else f"PC {i}" for i in range(ROWS)], "identifiers"),
        ("cast", [f"2024-05-{1 + i % 9:02} 10:00" for i in range(ROWS)], "dates"),
        ("cast", [f"{1 + i % 9}.05.2024" for i in range(ROWS)], "dates"),
        ("cast", [f"{1 + i % 9} May 2024" for i in range(ROWS)], "dates"),
    ],
)
def test_identifiers_and_dates_are_left_out_with_a_notice(name, cells, reason, path, clean):
    found = fit(write(path, with_column(TABLE, name, cells)), *QUICK)
    assert_same(found, clean)
    assert any(f"Left out {name or 'column 1'!r}: {reason}" in note for note in found["notes"])


@pytest.mark.parametrize("name", ["acid", "time to date", "index"])
def test_measurements_are_not_taken_for_identifiers(name, path):
    cells = np.random.default_rng(1).normal(size=ROWS).round(3)
    assert name in fit(write(path, with_column(TABLE, name, cells)), *QUICK)["features"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("class", ["3rd", "1st"]),
        ("version", ["1.2.3", "1.2.4"]),
        ("up to date", ["yes", "no"]),
        ("gene", ["aa", "Aa"]),
    ],
)
def test_labels_are_not_taken_for_anything_else(name, labels, path):
    cells = [labels[i % 3 == 0] for i in range(ROWS)]
    assert (
        fit(write(path, with_column(TABLE, name, cells)), *QUICK)["features"][0]
        == f"{name}={labels[1]}"
    )


def test_options_overrule_what_a_column_looks_like(path):
    table = with_column(with_column(TABLE, "day", range(ROWS)), "site_id", [1, 2, 2] * 40)
    found = fit(
        write(path, table),
        *QUICK,
        "--numeric",
        "DAY",
        "--categorical",
        "site id",
        "--ignore",
        "air,plant",
    )
    assert found["features"] == ["site_id=1", "day", "cement", "water"]


def test_missing_cells_follow_the_rule_and_are_counted(path):
    table = with_cell(5, 0, "", with_cell(5, 3, "NA", with_cell(9, 0, "n/a", with_cell(12, 4, ""))))
    write(path, table)
    dropped, filled = fit(path, *QUICK, "--missing", "drop"), fit(path, *QUICK)
    assert (dropped["rows_used"], filled["rows_used"]) == (ROWS - 3, ROWS - 1)
    assert dropped["rows_with_missing_inputs"] == filled["rows_with_missing_inputs"] == 2
    assert "2 rows with missing inputs (2 in 'cement', 1 in 'plant')" in " ".join(dropped["notes"])
    assert "1 row with a missing target" in " ".join(filled["notes"])
    assert "Row 5 has no value" in fail("fit", path, "-t", "strength", "--missing", "error")

    mean = np.mean([float(row[0]) for row in table[1:] if row[0] not in ("", "n/a")])
    write(path, with_cell(9, 0, mean, with_cell(5, 0, mean, table)))
    by_hand = fit(path, *QUICK, "--missing", "fill")
    np.testing.assert_allclose(filled["components"], by_hand["components"], rtol=1e-9)


def test_a_number_can_mark_missing_cells(path):
    found = fit(write(path, with_cell(5, 1, "-999.0")), *QUICK, "--na=-999")
    assert found["rows_with_missing_inputs"] == 1


@pytest.mark.parametrize(
    ("table", "target", "words"),
    [
        (TABLE, "strenght", "Did you mean 'strength'?"),
        ([["My title"], *TABLE], "zzz", "The columns are 'cement', 'water'"),
        (list(zip(*TABLE, strict=True)), "strength", "Transpose it"),
        (list(zip(*TABLE, strict=True)), "plant", "Transpose it"),
        ([[",".join(row)] for row in TABLE], "strength", "inside quotes"),
        ([*TABLE, [], ["1500", "180"]], "strength", "has 2 cells"),
        ([], "strength", "is empty"),
        ([HEADER], "strength", "no rows"),
        ([row[4:] for row in TABLE], "strength", "no column left"),
        (with_cell(1, 1, "cement"), "strength", "column 1 ('cement') or column 2"),
        (with_column(TABLE, "name", [f"n{i}" for i in range(ROWS)]), "name", "too many"),
        (with_numbers(lambda _: "1.5", [4]), "strength", "constant"),
    ],
)
def test_errors_name_the_cause(table, target, words, path):
    assert words in fail("fit", write(path, table), "-t", target, *QUICK)


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.xlsx", "a.xls", "a.dta", "a.rda", "a.mat", "a.npy", "a.arff"]
)
def test_a_file_that_is_not_what_its_name_says(name, tmp_path):
    assert name in fail("fit", write(tmp_path / name, TABLE), "-t", "strength")
