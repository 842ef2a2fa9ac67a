"""The pictures of the report, each with a sentence on how to read it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .. import plot
from .._summary.findings import Findings
from .._tables.encoding import Encoded
from ..plot._display import BLUE, GREY, axis_noun, label
from ._quality import Unseen
from ._rows import Rows

_MOST_TARGETS = 4
_MOST_CURVES = 12
_MOST_INDICES = 4


class Picture(NamedTuple):
    section: str  # The key of the section that it follows.
    draw: Callable[..., Any]
    sentence: str
    size: str = "usual"  # Or "wide" or "small".


def pictures(
    found: Findings, estimator: Any, rows: Rows, unseen: Unseen | None
) -> Iterator[Picture]:
    if found["event"]:
        yield from _survival_pictures(found, estimator, rows)
    elif found["treatment"]:
        yield from _effect_pictures(found, estimator, rows)
    elif found.get("n_components"):
        yield from _row_pictures(found, estimator, rows)
    if found["directions"] == "curved":
        yield from _curve_pictures(found, estimator, rows.X)
    yield from _model_pictures(found, estimator, rows.X)
    yield from _held_out_pictures(found, unseen)


def _survival_pictures(found: Findings, estimator: Any, rows: Rows) -> Iterator[Picture]:
    draw = partial(
        plot.SurvivalDisplay.from_estimator,
        estimator,
        rows.X,
        rows.y,
        sample_weight=rows.sample_weight,
        target_name=found["targets"][0],
    )
    for direction in range(min(found["n_components"], 2)):
        yield Picture(
            "summary",
            partial(draw, direction=direction),
            f"The rows in thirds along {axis_noun(estimator)} {direction + 1}, and the share of"
            " each that has had no event yet: the further apart the curves, the more it matters.",
        )
    adjusted = [entry["name"] for entry in found["inputs"] if entry.get("is_adjusted_for")]
    for name in adjusted:
        if (labels := _few_labels(rows.X, name)) is not None:
            yield Picture(
                "adjusted",
                partial(_draw_groups, draw, labels, name),
                f"The share that has had no event yet, by {name}, with 95% bands. These curves are"
                " as observed, with no adjustment.",
            )


def _few_labels(X: Encoded, name: str) -> np.ndarray | None:
    """Each row's label in a category, or its value in a column that has only two."""
    index = X.encoding.names.index(name)
    column, features = X.encoding.inputs[index], X.features[:, X.encoding.span(index)]
    if column.baseline is not None and len(column.levels) <= _MOST_CURVES:
        indicators = features[:, : len(column.means)]
        labels = np.array(column.levels, object)[
            (indicators == 1) @ np.arange(1, len(column.levels))
        ]
        return np.where(np.isin(indicators, (0, 1)).all(axis=1), labels, "missing")
    if column.is_number and len(np.unique(features, axis=0)) == 2:
        return np.array([f"{value:g}" for value in features[:, 0]])
    return None


def _draw_groups(draw: Callable[..., Any], labels: np.ndarray, name: str, ax: Axes) -> None:
    draw(by=labels, ax=ax).ax_.get_legend().set_title(label(name))


def _effect_pictures(found: Findings, estimator: Any, rows: Rows) -> Iterator[Picture]:
    for direction in range(min(found["n_components"], 2)):
        yield Picture(
            "summary",
            partial(plot.EffectDisplay.from_estimator, estimator, rows.X, direction=direction),
            f"Each row's estimated effect along direction {direction + 1}: where the band leaves"
            " the dashed line, it differs from the average.",
        )


def _row_pictures(found: Findings, estimator: Any, rows: Rows) -> Iterator[Picture]:
    k, X, y, noun = found["n_components"], rows.X, rows.y, axis_noun(estimator)
    display: Any = plot.SummaryDisplay
    if not found["directions"]:
        display, X = plot.EmbeddingDisplay, None
        if found["classes"]:  # The fit had codes, and -1 for unlabelled rows.
            y = np.array([*map(str, found["classes"]), None], object)[y]
    mark, reading = (
        "Each point is a row",
        "the closer the rows keep to a curve, the more it explains",
    )
    if found["classes"]:
        reading = "the less two classes overlap, the better it tells them apart"
    elif found.get("family", "gaussian") != "gaussian":
        mark, reading = "Each cell sums its rows", "each point sums a slice of the rows"
    for index, name in enumerate(found["targets"][:_MOST_TARGETS]):
        values = y.reshape(len(y), -1)[:, index]
        draw = partial(
            display.from_estimator, estimator, X, values, target_name=name, exposure=rows.exposure
        )
        if k > 1:
            yield Picture(
                "summary",
                draw,
                f"{mark}, placed by {noun} 1 and {noun} 2 and coloured by {name}: the more orderly"
                " the colours, the more these two explain.",
            )
        for direction in range(min(k, 3 if len(found["targets"]) == 1 else 1)):
            sentence = f"How {name} varies along {noun} {direction + 1}: {reading}."
            yield Picture("summary", partial(draw, directions=direction), sentence)


def _curve_pictures(found: Findings, estimator: Any, X: Encoded) -> Iterator[Picture]:
    """One for each input, so that a narrow screen can stack them."""
    indices = range(min(found["n_components"], _MOST_INDICES))
    whole = plot.CurveDisplay.of(estimator, X, directions=indices, max_features=_MOST_CURVES)
    for curve in whole.curves:
        alone = plot.CurveDisplay([curve], whole.index_names, limits=whole.shared_limits())
        yield Picture(
            "directions", alone.plot, f"What {curve.name} adds, with 95% limits.", "small"
        )


def _held_out_pictures(found: Findings, unseen: Unseen | None) -> Iterator[Picture]:
    quality = found["held_out"] or {}
    if unseen:
        name, is_classes = found["targets"][0], bool(found["classes"])
        axes = ["held-out prediction"]
        sentence = f"{name} against its prediction by a fit that had not seen the row."
        if is_classes:
            axes = [f"direction {i + 1}" for i in range(unseen.points.shape[1])]
            sentence = "The rows of one fold, on the directions of a fit that had not seen them."
        display = plot.SummaryDisplay(unseen.points, unseen.y, is_classes, axes, name)
        yield Picture("quality", display.plot, sentence)
    if "reliability" in quality:
        yield Picture(
            "reliability",
            partial(_draw_reliability, quality["reliability"]),
            "What was observed in held-out rows against what was predicted: an interval that misses"
            " the diagonal shows a bias there.",
        )
    if "calibration" in quality:
        yield Picture(
            "calibration",
            partial(plot.CalibrationDisplay.from_shares, quality["calibration"]),
            "Intervals of each stated coverage, on held-out rows: a line below the diagonal means"
            " that they are too narrow there.",
        )


def _draw_reliability(levels: Findings, ax: Axes) -> None:
    ends = [min(levels["predicted"] + levels["lower"]), max(levels["predicted"] + levels["upper"])]
    ax.plot(ends, ends, "--", color=GREY, linewidth=1)
    ax.vlines(levels["predicted"], levels["lower"], levels["upper"], color=BLUE)
    ax.plot(levels["predicted"], levels["observed"], "o", color=BLUE)
    ax.set(xlabel=f"predicted {label(levels['of'], 45)}", ylabel="observed, with 95% interval")
    ax.spines[["top", "right"]].set_visible(False)


def _model_pictures(found: Findings, estimator: Any, X: Encoded) -> Iterator[Picture]:
    def drawn(display: Any, *arguments: Any) -> Callable[..., Any]:
        return partial(display.from_estimator, estimator, *arguments)

    if "dimension_scores" in found:
        yield Picture(
            "dimension",
            drawn(plot.DimensionDisplay),
            "The criterion weighs fit against complexity for each number of directions: the"
            " deeper the dip, the clearer the choice.",
        )
    elif found["directions"]:
        yield Picture(
            "dimension",
            drawn(plot.SpectrumDisplay),
            "Each bar shows how strongly the target varies along a direction, strongest first.",
        )
    if found.get("components"):
        doubt = ", and an interval that crosses zero leaves its sign in doubt"
        yield Picture(
            "directions",
            drawn(plot.LoadingsDisplay, X),
            "The further a loading is from zero, the more that input moves the direction"
            f"{doubt if 'standard_errors' in found else ''}.",
            "wide" if found["is_curve"] else "usual",
        )
        if found["is_warped"]:
            yield Picture(
                "directions",
                drawn(plot.WarpDisplay),
                "What each input passes through before the directions: where its curve is steep,"
                " a change in that input matters most.",
            )
    if found["directions"] and found["n_components"]:
        as_curve = found["is_curve"] and found.get("is_dense", False)
        subject = "effect" if found["treatment"] else "target"
        mark = "higher the curve" if as_curve else "longer its bar"
        yield Picture(
            "ranking",
            drawn(plot.ImportanceDisplay),
            f"The {mark}, the more the {subject} changes with an input.",
            "wide" if as_curve else "usual",
        )
    if hasattr(estimator, "cv_losses_"):
        yield Picture(
            "details",
            drawn(plot.CrossValidationDisplay),
            "The held-out loss of the strongest input for each kernel width and penalty: blue"
            " is better than a flat gradient, and the star is the choice.",
        )
    if hasattr(estimator, "dependence_graph"):
        yield Picture(
            "details",
            drawn(plot.OuterProductDisplay),
            "The diagonal shows how steep the target is along each input, and the other cells"
            " which slopes go together (red) or against each other (blue).",
        )
        yield Picture(
            "details",
            drawn(plot.DependenceGraphDisplay),
            "A line joins two inputs whose slopes move together after allowing for the others,"
            " which suggests that they act through one combination.",
        )
