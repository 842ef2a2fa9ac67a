"""The displays draw the estimator's own values, on the Axes that they are given."""

import io

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lsgdr_native
from lsgdr_native import plot
from lsgdr_native.classic import SIR

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    RNG.normal(size=(150, 4)) * [1, 10, 1, 1], columns=["a", r"$\oops$", "_c", "d" * 99]
)
Y = (X.iloc[:, 0] + X.iloc[:, 1] / 10 + X.iloc[:, 2] ** 2 + RNG.normal(0, 0.1, 150)).rename("yield")


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


@pytest.fixture(scope="module")
def models():
    return {
        "warped": lsgdr_native.AdaptiveSDR(1, warp_inputs=True).fit(
            X, np.exp(X.a) + X.iloc[:, 2] + Y / 50
        ),
        "adaptive": lsgdr_native.AdaptiveSDR(2).fit(X, Y),
        "kernel": lsgdr_native.KernelRegressor(learn_scales=False).fit(X, Y),
        "effect": lsgdr_native.SDREffect(1).fit(X, Y, np.arange(150) % 2, propensity=0.5),
        "lsgdr": lsgdr_native.LSGDR(2, n_centers=20).fit(X, Y),
        "gradients": lsgdr_native.GradientLearningRegressor(standardize=True).fit(X, Y),
        "diffusion": lsgdr_native.GradientDiffusionMap(standardize=True).fit(X, Y),
    }


def tick_texts(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


DISPLAYS = {
    "SummaryDisplay": ("adaptive", X, Y),
    "SpectrumDisplay": ("lsgdr",),
    "DimensionDisplay": ("adaptive",),
    "LoadingsDisplay": ("adaptive", X),
    "CurveDisplay": ("adaptive", X, Y),
    "WaterfallDisplay": ("kernel", X[:1]),
    "WarpDisplay": ("warped",),
    "ImportanceDisplay": ("adaptive",),
    "CrossValidationDisplay": ("lsgdr",),
    "OuterProductDisplay": ("gradients",),
    "DependenceGraphDisplay": ("gradients",),
    "EmbeddingDisplay": ("diffusion", X, Y),
    "EffectDisplay": ("effect", X),
    "CalibrationDisplay": ("kernel", X, Y),
    "SurvivalDisplay": ("adaptive", X, np.rec.fromarrays([Y < 3, np.exp(Y)])),
}


@pytest.mark.parametrize("name", plot.__all__)
def test_conventions(name, models, ax):
    model, *data = DISPLAYS[name]
    display = getattr(plot, name).from_estimator(models[model], *data, ax=ax)
    assert type(display).__name__ == name
    assert display.ax_ is ax and display.figure_ is ax.figure and ax.has_data()
    ax.figure.savefig(io.BytesIO(), dpi=30)  # Fails if a name is read as mathematics.
    other = Figure().add_subplot()
    assert display.plot(other) is display and display.ax_ is other and other.has_data()
    with pytest.raises(NotFittedError):
        getattr(plot, name).from_estimator(clone(models[model]), *data, ax=ax)


def test_without_an_axes_there_is_a_new_figure(models):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    display = plot.SpectrumDisplay.from_estimator(models["lsgdr"])
    assert display.figure_ is pyplot.gcf()
    pyplot.close(display.figure_)


def test_the_summary_is_the_target_against_the_projection(models, ax):
    plot.SummaryDisplay.from_estimator(models["adaptive"], X, Y, directions=1, ax=ax)
    expected = np.column_stack([models["adaptive"].transform(X)[:, 1], Y])
    assert sorted(ax.collections[0].get_offsets().tolist()) == sorted(expected.tolist())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("direction 2", "yield")


@pytest.mark.parametrize(
    ("display", "model"), [(plot.SummaryDisplay, "adaptive"), (plot.EmbeddingDisplay, "diffusion")]
)
def test_the_points_of_a_shuffled_dask_frame_keep_their_targets(display, model, models, ax):
    lazy = dd.from_pandas(X.join(Y), npartitions=3).shuffle("a")
    with dask.config.set(scheduler="sync"):
        found = display.from_estimator(models[model], lazy[list(X)], lazy["yield"], ax=ax)
    expected = models[model].transform(X)[np.argsort(Y), :2]
    np.testing.assert_allclose(found.points[np.argsort(found.y)], expected, atol=1e-9)
    assert found.target_name == "yield"


def test_long_data_is_sampled_but_a_rare_class_shows(ax):
    rows = np.random.default_rng(1).normal(size=(30_000, 3))
    labels = np.where(rows[:, 0] > 3.4, "_rare", np.where(rows[:, 1] > 0, "up", "down"))
    plot.SummaryDisplay.from_estimator(
        SIR(2).fit(rows, labels), rows, labels, max_points=2000, ax=ax
    )
    counts = [len(dots.get_offsets()) for dots in ax.collections]
    assert counts[0] == (labels == "_rare").sum() and sum(counts) < 2100
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["_rare", "down", "up"]
    assert "of 30,000 rows" in ax.get_title("right")


def test_loadings_and_intervals_are_per_standard_deviation(models, ax):
    model, scale = models["adaptive"], X.std(ddof=0).to_numpy()
    plot.LoadingsDisplay.from_estimator(model, X, directions=0, ax=ax)
    loadings, reach = model.components_[0] * scale, 1.96 * model.standard_errors_[0] * scale
    order = np.argsort(-model.feature_importances_, kind="stable")
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, np.column_stack([loadings - reach, loadings + reach])[order])


def test_of_many_inputs_the_leading_ones_show(ax):
    importances = np.random.default_rng(1).permutation(1000) / 1000
    names = np.array([f"g{j}" for j in range(1000)])
    plot.ImportanceDisplay(importances, None, names).plot(ax)
    assert tick_texts(ax) == names[np.argsort(-importances)[:20]].tolist()
    assert ax.get_title("right") == "20 of 1,000 inputs"


def test_the_star_is_on_the_chosen_pair(models, ax):
    model = models["lsgdr"]
    plot.CrossValidationDisplay.from_estimator(model, feature="_c", ax=ax)
    np.testing.assert_array_equal(ax.images[0].get_array(), model.cv_losses_[2])
    ((penalty, width),) = ax.lines[0].get_xydata().astype(int)
    assert (model.sigma_grid_[width], model.lambda_grid_[penalty]) == (
        model.sigma_[2],
        model.lambda_[2],
    )


def test_the_graph_joins_the_inputs_that_act_together(models, ax):
    plot.DependenceGraphDisplay.from_estimator(models["gradients"], threshold=0.4, ax=ax)
    (edge,) = ax.lines
    np.testing.assert_allclose(edge.get_xydata(), ax.collections[0].get_offsets()[:2])


def test_unlabelled_rows_are_drawn_apart(models, ax):
    plot.EmbeddingDisplay.from_estimator(models["diffusion"], None, Y.where(Y.index < 50), ax=ax)
    assert [len(dots.get_offsets()) for dots in ax.collections] == [100, 50]


def test_unlabelled_classes_are_named_so(ax):
    y = np.where(Y.index < 60, Y > 1, -1)
    model = lsgdr_native.GradientDiffusionMap(standardize=True).fit(X, y)
    plot.EmbeddingDisplay.from_estimator(model, None, y, directions=0, ax=ax)
    assert tick_texts(ax) == ["0", "1", "unlabelled"]


def test_errors_name_the_cause(models, ax):
    with pytest.raises(ValueError, match="needs cv_losses_, which AdaptiveSDR lacks"):
        plot.CrossValidationDisplay.from_estimator(models["adaptive"], ax=ax)
    with pytest.raises(ValueError, match=r"directions is 2, .* from 0 to 1"):
        plot.SummaryDisplay.from_estimator(models["adaptive"], X, Y, directions=2, ax=ax)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        plot.SummaryDisplay.from_estimator(models["adaptive"], X, Y[1:], ax=ax)
    with pytest.raises(ValueError, match="feature_names has 1 names"):
        plot.ImportanceDisplay.from_estimator(models["adaptive"], feature_names=["a"], ax=ax)


def test_a_categorical_column_is_one_bar_and_its_loadings_stay_together(ax):
    table = X.assign(kind=np.select([Y > 2, Y > 0], ["high", "middle"], "low"))
    model = lsgdr_native.AdaptiveSDR(1).fit(table.iloc[:, 2:], Y)
    plot.ImportanceDisplay.from_estimator(model, ax=ax)
    assert len(ax.patches) == 3 and tick_texts(ax)[0] == "kind"
    ax.clear()
    plot.LoadingsDisplay.from_estimator(model, table.iloc[:, 2:], ax=ax)
    assert [text[:5] for text in tick_texts(ax)[:2]] == ["kind="] * 2


def test_many_loadings_are_a_curve_over_the_numbers_in_their_names(ax):
    wavelengths = np.arange(1100, 1240, 2)
    spectra = pd.DataFrame(RNG.normal(size=(300, 70)), columns=[f"nm{w}" for w in wavelengths])
    model = SIR(1).fit(spectra, spectra @ np.sin(wavelengths / 20))
    plot.LoadingsDisplay.from_estimator(model, ax=ax)
    np.testing.assert_array_equal(ax.lines[-1].get_xydata().T, [wavelengths, model.components_[0]])
    assert not plot.LoadingsDisplay.from_estimator(model, as_curve=False, ax=ax).as_curve
    display = plot.ImportanceDisplay.from_estimator(model, as_curve=True, ax=Figure().add_subplot())
    outline = display.ax_.collections[0].get_paths()[0].vertices
    assert outline[outline[:, 1].argmax(), 0] == wavelengths[model.feature_importances_.argmax()]


def test_the_band_is_the_spread_about_the_trend(ax):
    z = np.random.default_rng(0).standard_normal(400)
    plot.SummaryDisplay(z[:, None], 3 * z, False, ["direction 1"]).plot(ax)
    x, y = ax.collections[-1].get_paths()[0].vertices.T
    np.testing.assert_allclose(y, 3 * x, atol=1e-9)


def test_classes_that_print_alike_stay_apart(ax):
    y = np.where(Y > 1, "a" * 30 + "1" + "z" * 30, "a" * 30 + "2" + "z" * 30)
    plot.SummaryDisplay.from_estimator(SIR(1).fit(X, y), X, y, ax=ax)
    assert len(set(tick_texts(ax))) == len(ax.collections) == 2


def test_calibration_is_the_share_of_rows_within_each_interval(ax):
    model = lsgdr_native.KernelRegressor().fit(X[:100], Y[:100])
    display = plot.CalibrationDisplay.from_estimator(model, X[100:], Y[100:], ax=ax)
    lower, upper = model.predict_interval(X[100:], 0.5).T
    assert display.observed[display.nominal == 0.5] == Y[100:].between(lower, upper).mean()
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), display.observed)


def test_survival_curves_are_those_of_each_level(ax):
    time = np.exp(X.a.to_numpy() + RNG.normal(0, 0.3, 150))
    y = np.rec.fromarrays([time < 2, np.minimum(time, 2)])  # The study ends at 2.
    model = lsgdr_native.AdaptiveSDR(1).fit(X, y)
    display = plot.SurvivalDisplay.from_estimator(model, X, y, ax=ax)
    thirds = np.split(np.argsort(model.transform(X)[:, 0]), 3)
    for (times, shares), rows in zip(display.curves, thirds, strict=True):
        np.testing.assert_allclose(shares, [np.mean(time[rows] > t) for t in times])


def test_survival_by_group_has_the_bands_and_numbers_at_risk_of_lifelines(models, ax):
    table = X.assign(time=np.exp(Y / 3).round(1), event=X.index % 4 > 0, arm=["b", "a"] * 75)
    display = plot.SurvivalDisplay.from_estimator(
        models["adaptive"], table, table[["time", "event"]], by="arm", sample_weight=2, ax=ax
    )
    assert display.names == ["a", "b"] and ax.get_legend().get_title().get_text() == "arm"
    own = table[table.arm == "b"]
    peer = KaplanMeierFitter().fit(own.time, own.event, timeline=display.curves[1][0][1:-1])
    np.testing.assert_allclose(
        np.transpose(display.bands[1])[1:-1], peer.confidence_interval_, atol=1e-4
    )
    counts = [(text.xy[0], int(text.get_text())) for text in ax.texts[2::2]]
    assert len(counts) > 2 and all(count == (own.time >= time).sum() for time, count in counts)


def test_the_curves_of_a_row_sum_to_its_index(ax):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 700, 300)
    table = pd.DataFrame({"dose": rng.uniform(-2, 2, 300), "site": rng.choice(list("abc"), 300)})
    table["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    y = table.dose**2 + (table.site == "b") + np.sin(days / 58.1) + rng.normal(0, 0.1, 300)
    table.loc[:29, "dose"] = np.nan
    model = lsgdr_native.AdaptiveSDR(1, directions="curved").fit(table, y)
    display = plot.CurveDisplay.from_estimator(model, table, y, ax=ax)
    dose, site, when, week = sorted(display.curves, key=lambda curve: curve.name)
    total = np.interp(table.dose, dose.x, dose.values[:, 0])
    total[:30] = dose.when_missing
    total += table.site.map(dict(zip(site.x, site.values[:, 0], strict=True)))
    seconds = table.when.to_numpy().astype("datetime64[s]").astype(float)
    total += np.interp(seconds, when.x.astype(float), when.values[:, 0])
    total += np.interp(table.when.dt.dayofweek, week.x, week.values[:, 0])
    np.testing.assert_allclose(total, model.transform(table)[:, 0], atol=0.005)
    assert "dose (dotted: missing)" in [panel.get_xlabel() for panel in display.axes_]
    assert display.summary.ax_.get_xlabel() == "index 1"
    shares = plot.LoadingsDisplay.from_estimator(model, table, ax=Figure().add_subplot())
    assert shares.loadings.sum() == pytest.approx(1) and list(shares.feature_names) == list(table)
    with pytest.raises(ValueError, match="those in use: 'dose'"):
        plot.CurveDisplay.from_estimator(model, inputs=["dosage"], ax=ax)


def test_counts_are_drawn_as_rates(ax):
    rng = np.random.default_rng(0)
    rows, exposure = rng.normal(size=(4000, 2)), rng.uniform(0.1, 2, 4000)
    y = rng.poisson(exposure * np.exp(rows[:, 0] / 2 - 2))
    model = SIR(1).fit(rows, rows[:, 0])
    plot.SummaryDisplay.from_estimator(model, rows, y, exposure=exposure, ax=ax)
    ends = np.array(ax.collections[0].get_segments())
    truth = np.exp(ends[:, 0, 0] / 2 - 2)
    assert np.mean((ends[:, 0, 1] < truth) & (truth < ends[:, 1, 1])) > 0.8
    assert ax.get_ylabel() == "rate of y"


def test_a_column_that_is_adjusted_for_is_not_drawn_as_dropped(ax):
    model = lsgdr_native.AdaptiveSDR(1, adjust_for=["_c"]).fit(X, Y)
    for display in (plot.ImportanceDisplay, plot.LoadingsDisplay):
        names = display.from_estimator(model, ax=ax).feature_names
        assert list(names) == list(X.columns.drop("_c"))


def test_the_other_displays_give_the_same_on_a_shuffled_dask_frame(models, ax):
    table = X.assign(y=Y, time=np.exp(Y / 3), event=X.index % 4 > 0)
    lazy = dd.from_pandas(table, npartitions=3).shuffle("a")

    def drawn(rows):
        inputs, model = rows[list(X)], models["adaptive"]
        plot.LoadingsDisplay.from_estimator(model, inputs, ax=ax)
        shares = plot.CalibrationDisplay.from_estimator(models["kernel"], inputs, rows.y, ax=ax)
        levels = plot.SurvivalDisplay.from_estimator(model, inputs, rows[["time", "event"]], ax=ax)
        return np.r_[shares.observed, np.concatenate(levels.curves[0])]

    with dask.config.set(scheduler="threads"):
        np.testing.assert_allclose(drawn(lazy), drawn(table))
