"""What ``lsgdr fit`` finds and says."""

import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from tables import QUICK, fail, fit, mixes, records, succeed, with_column, write

import lsgdr_native
from lsgdr_native.classic import SIR
from lsgdr_native.cli import _rows
from lsgdr_native.cli._methods import METHODS
from lsgdr_native.cli._quality import assign_folds

TABLE = mixes()


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "mixes.csv", TABLE)


def arrays(table):
    X = [[*map(float, row[:3]), row[3] == "north", row[3] == "west"] for row in table[1:]]
    return np.array(X, float), np.array([float(row[4]) for row in table[1:]])


def numbers_table(X, y):
    return [
        [*(f"x{j}" for j in range(X.shape[1])), "y"],
        *([*x, t] for x, t in zip(X, y, strict=True)),
    ]


def test_the_default_finds_the_planted_direction(path):
    found = fit(path)
    assert found["features"] == ["cement", "water", "air", "plant=north", "plant=west"]
    assert found["n_components"] == 1
    (direction,) = np.array(found["components"])
    np.testing.assert_allclose(direction / direction[0], [1, -2, 0, 80, 0], rtol=0.1, atol=3)
    scores = found["held_out"]["scores"]
    assert (
        min(scores[name]["r2"] for name in ("model", "directions", "no_reduction", "linear")) > 0.9
    )
    assert scores["constant"]["r2"] <= 0


def test_the_text_has_every_part(path):
    text = succeed("fit", path, "--target", "strength", "--folds", "2").out
    for words in ("k = 1", "criterion", "direction 1", "plant=north", "p-value", "no reduction"):
        assert words in text


def test_the_result_is_that_of_python(tmp_path):
    weights = np.random.default_rng(0).integers(0, 4, len(TABLE) - 1)
    path = write(tmp_path / "w.csv", with_column(TABLE, "w", weights))
    found = fit(path, *QUICK, "--weights", "w", "--set", "n_slices=4")
    expected = SIR(2, n_slices=4).fit(*arrays(TABLE), sample_weight=weights)
    np.testing.assert_allclose(found["components"], expected.components_, rtol=1e-9)
    assert found["rows_used"] == np.count_nonzero(weights)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", ["strength", "plant"])
def test_every_method_fits_saves_and_applies(method, target, tmp_path):
    path, model = write(tmp_path / "a.csv", mixes(60)), tmp_path / "a.lsgdr"
    if target == "plant" and METHODS[method].takes_only_numbers:
        assert "must hold finite numbers" in fail("fit", path, "-t", target, "-m", method)
        return
    words = ["--target", target] if METHODS[method].needs_target else []
    words += [] if method in ("lsldg", "lslcg", "kernel") else ["-k", "2"]
    text = succeed("fit", path, *words, "--method", method, "--model", model, "--folds", "2").out
    assert type(lsgdr_native.load(model)).__name__ in text
    assert ("Held-out quality\n" in text) == (method not in ("lsldg", "lslcg"))
    rows = records(succeed("predict" if method == "kernel" else "transform", model, path).out)
    assert len(rows) == 60 and len({row[list(row)[5]] for row in rows}) > 1


def test_spectra_are_reported_by_band_and_as_curves(tmp_path):
    rng, wavelengths = np.random.default_rng(0), np.arange(1000, 1400, 4)
    peaks = np.exp(-(((wavelengths - np.arange(1010, 1400, 40)[:, None]) / 12) ** 2))
    amounts = rng.standard_normal((60, len(peaks)))
    rows = np.c_[amounts @ peaks + rng.normal(0, 0.02, (60, 100)), amounts[:, 5]]
    path, report = write(tmp_path / "a.csv", [[*wavelengths, "y"], *rows]), tmp_path / "a.html"
    words = "fit", path, "-t", "y", "-k", "1", "--loadings"
    text = succeed(*words, "dense", "--folds", "2", "--report", report).out
    assert text.split("importance\n")[1].split()[:3] == ["1200", "to", "1216"]
    assert report.read_text("utf-8").count('class="wide"') == 2
    assert (
        "look more orderly" in Page(report).text and "against its prediction" in Page(report).text
    )
    assert "by band" not in succeed(*words, "sparse", "--folds", "0").out


def test_the_dense_fit_can_be_forced_and_inputs_can_be_warped(tmp_path):
    X = np.random.default_rng(0).uniform(0.05, 2, (200, 3))
    path = write(tmp_path / "a.csv", numbers_table(X, np.log(X[:, 0]) + X[:, 1] + X[::-1, 2] / 20))
    words = "-m", "adaptive-sdr", "-k", "1", "--folds", "0"
    assert fit(path, *words, "--loadings", "dense", target="y")["is_dense"]
    assert not fit(path, *words, "--loadings", "sparse", target="y")["is_dense"]
    saved, report = tmp_path / "a.lsgdr", tmp_path / "a.html"
    fit(path, *words, "--warp-inputs", "--model", saved, "--report", report, target="y")
    assert "passes through before the directions" in Page(report).text
    display = lsgdr_native.plot.WarpDisplay.from_estimator(
        lsgdr_native.load(saved), ax=Figure().add_subplot()
    )
    x, warped = display.ax_.lines[1 + list(display.feature_names).index("x0")].get_data()
    assert np.interp(0.3, x, warped) > 0.45  # As a logarithm is.


def test_a_method_refuses_an_option_that_it_lacks(path):
    for option in (["--warp-inputs"], ["--loadings", "dense"]):
        assert f"takes no {option[0]}" in fail("fit", path, "-t", "strength", "-m", "sir", *option)


def test_every_estimator_has_a_method():
    reached = {
        name.split(".")[-1]
        for method in METHODS.values()
        for name in (*method[:2], method.for_times, method.for_effects)
    }
    public = [
        getattr(module, name)
        for module in (lsgdr_native, lsgdr_native.classic)
        for name in module.__all__
    ]
    names = {each.__name__ for each in public if hasattr(each, "fit")}
    assert names <= reached


def test_held_out_quality_is_not_flattered_by_noise(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 40)), rng.normal(size=80)
    path = write(tmp_path / "noise.csv", numbers_table(X, y))
    found = fit(path, "--method", "sir", "-k", "1", "--set", "n_slices=2", target="y")
    assert np.corrcoef(X @ found["components"][0], y)[0, 1] ** 2 > 0.25
    assert found["held_out"]["scores"]["directions"]["r2"] < 0


def test_copies_of_a_row_share_a_fold_and_classes_are_spread():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 2)), np.repeat(["a", "b"], [40, 10])
    rows = _rows.Rows(X, y, None).take(np.r_[:50, :20])
    folds = assign_folds(rows, True, 5, rng)
    assert (folds[:20] == folds[50:]).all()
    assert np.bincount(folds[40:50]).tolist() == [2] * 5


def test_an_independent_target_is_reported_as_such(tmp_path):
    rng = np.random.default_rng(1)
    path = write(tmp_path / "a.csv", numbers_table(rng.normal(size=(100, 3)), rng.normal(size=100)))
    found = fit(path, "--folds", "2", "--report", tmp_path / "a.html", target="y")
    assert (found["n_components"], found["components"], found["is_dependent"]) == (0, [], False)
    assert "no sign of depending" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_kind_of_target(tmp_path):
    grades = (arrays(TABLE)[1] // 8).astype(int)
    path = write(tmp_path / "a.csv", with_column(TABLE, "grade", grades))
    assert fit(path, *QUICK, target="grade")["classes"] == np.unique(grades).tolist()
    assert fit(path, *QUICK, "--target-type", "numbers", target="grade")["classes"] is None
    assert fit(path, *QUICK, target="plant")["classes"] == ["north", "south", "west"]
    both = fit(path, "--method", "adaptive-sdr", "--folds", "2", target="strength,air")
    assert both["targets"] == ["strength", "air"] and "air" not in both["features"]


def test_a_code_in_the_target_is_a_missing_cell_and_one_in_the_weights_is_refused(tmp_path):
    coded = [[*row[:4], "-999"] if i % 10 == 1 else row for i, row in enumerate(TABLE)]
    blank = [[*row[:4], ""] if i % 10 == 1 else row for i, row in enumerate(TABLE)]
    found = fit(path := write(tmp_path / "coded.csv", coded), *QUICK)
    assert found["components"] == fit(write(tmp_path / "blank.csv", blank), *QUICK)["components"]
    assert any("Took -999 in 'strength'" in note for note in found["notes"])
    assert fit(path, *QUICK, "--numeric", "strength")["rows_used"] == 120
    write(path, with_column(TABLE, "w", [1, 2, 3, 2, 1, 9999] * 20))
    assert "--na=9999" in fail("fit", path, "-t", "strength", *QUICK, "--weights", "w")
    assert fit(path, *QUICK, "--weights", "w", "--numeric", "w")["rows_used"] == 120


def test_spellings_of_a_class_are_one_class(tmp_path):
    table = [[*r[:3], r[3].upper(), r[4]] if i % 7 == 1 else r for i, r in enumerate(TABLE)]
    found = fit(write(tmp_path / "a.csv", table), *QUICK, target="plant")
    assert found["classes"] == ["north", "south", "west"]
    tidy = fit(write(tmp_path / "b.csv", TABLE), *QUICK, target="plant")
    assert found["components"] == tidy["components"]


def test_unlabelled_rows_help_a_diffusion_map(tmp_path):
    table = [row if i % 3 != 1 else [*row[:4], ""] for i, row in enumerate(TABLE)]
    found = fit(write(tmp_path / "a.csv", table), "--method", "diffusion", "--folds", "2")
    assert (found["rows_used"], found["held_out"]["rows_held_out"]) == (120, 80)


def test_a_streamed_fit_equals_the_fit_in_memory(tmp_path, monkeypatch):
    path = write(tmp_path / "long.csv", mixes(40_000))
    words = ["--method", "lsgdr", "-k", "1", "--set", "n_centers=10", "--set", "tuning_rows=500"]
    whole = fit(path, *words, "--folds", "0")
    monkeypatch.setattr(_rows, "MOST_CELLS_IN_MEMORY", 2000)
    streamed = fit(path, *words, "--folds", "2")
    assert streamed["streamed"] and not whole["streamed"]
    assert streamed["rows_used"] == 40_000 and streamed["held_out"]["rows"] < 500
    np.testing.assert_allclose(streamed["components"], whole["components"], rtol=1e-6, atol=1e-9)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("method", "target", "pictures"),
    [
        ("adaptive", "strength", 7),
        ("gradient-learning", "plant", 6),
        ("diffusion", "strength", 1),
        ("lslcg", "strength", 1),
    ],
)
def test_the_report_stands_alone_and_names_stay_text(method, target, pictures, tmp_path):
    names = ['<script>"x"</script>', r"$\oops$ 水", *TABLE[0][2:]]
    path, report = write(tmp_path / "a.csv", [names, *TABLE[1:]]), tmp_path / "a.html"
    k = [] if method == "lslcg" else ["-k", "1"]
    succeed("fit", path, "-t", target, "-m", method, *k, "--folds", "0", "--report", report)
    page = Page(report)
    assert "script" not in page.tags
    assert method == "diffusion" or (names[0] in page.text and names[1] in page.text)
    assert page.tags.count("figcaption") == len(page.sources) == pictures
    for source in page.sources:
        picture = ElementTree.fromstring(
            base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        )
        assert picture.find(".//{*}script") is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs --target"),
        (["-t", "strength", "--components", "0"], "--components"),
        (["-t", "strength", "--components", "9"], "9"),
        (["-t", "strength", "--method", "pca"], "lsgdr"),
        (["-t", "strength", "--set", "centres=3"], "n_centers"),
        (["-t", "strength", "--ignore", "strength"], "only one of"),
        (["-t", "strength", "--ignore", "watr"], "Did you mean 'water'?"),
        (["-t", "strength", "--adjust-for", "strength"], "only one of --target and --adjust-for"),
        (["-t", "strength", "--adjust-for", "air", "-m", "sir"], "takes no --adjust-for"),
        (["-t", "strength", "--family", "gamma"], "tweedie"),
        (["-t", "air", "--family", "poisson"], "negative"),
        (["-t", "strength", "--exposure", "air"], "must not be negative"),
        (["-t", "strength", "--exposure", "water", "-m", "sir"], "takes no --exposure"),
        (["-t", "strength", "--propensity", "0.5"], "needs --treatment"),
        (["-t", "strength", "--treatment", "plant"], "must hold two arms"),
        (["-t", "strength", "--treatment", "air", "--directions", "curved"], "no --directions"),
        (["-t", "strength", "--weights", "air"], "must not be negative"),
        (["-t", "strength", "--model", "no/such/folder/a.lsgdr"], "folder that exists"),
    ],
)
def test_wrong_options_get_one_line(words, cause, path):
    assert cause in fail("fit", path, *words)


def test_outputs_never_replace_the_data(path, tmp_path):
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(path)
    for option in ("--model", "--report"):
        assert "would overwrite" in fail("fit", path, "-t", "strength", option, tmp_path / "link")
    assert path.read_bytes() == before
    assert "No such file" in fail("fit", tmp_path / "absent.csv", "-t", "strength")


def test_progress_goes_to_stderr(path):
    result = succeed("fit", path, "-t", "strength", *QUICK, "--progress")
    assert "Reading" in result.err and "Reading" not in result.out


def test_help_does_not_wait_for_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "lsgdr_native", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in result.stdout and "numpy" not in result.stderr


def test_a_process_of_its_own_gives_the_same_results(path, tmp_path):
    """Labels, whose hashes vary from process to process, are both the target and an input."""
    path = write(path, with_column(TABLE, "shift", ["early", "late", "night"] * 40))

    def alone(*words):
        command = [sys.executable, "-m", "lsgdr_native", *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        return result.stdout

    words = "fit", path, "-t", "plant", "-k", "1", "--folds", "2", "--json", "--model"
    assert alone(*words, tmp_path / "a") == succeed(*words, tmp_path / "b").out
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    words = "predict", tmp_path / "a", path
    assert alone(*words) == succeed(*words).out
