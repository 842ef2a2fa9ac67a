"""Pictures of pairs of inputs, from a gradient learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ._display import (
    BLUE,
    ORANGE,
    Display,
    Names,
    fitted,
    input_names,
    label,
    largest,
    note_subset,
)

_LEARNERS = "GradientLearningRegressor or GradientLearningClassifier"
_MOST_NAMES = 30  # More would overlap.
_MOST_EDGES = 40


def _leading_inputs(estimator: Any, max_features: int) -> np.ndarray:
    """In the columns' order, which keeps neighbours together."""
    return np.sort(largest(estimator.feature_importances_, max_features))


@dataclass(eq=False)
class OuterProductDisplay(Display):
    """The gradient outer product, for the most important inputs.

    Attributes
    ----------
    matrix : ndarray of shape (m, m)
    feature_names : ndarray of shape (m,)
    """

    matrix: np.ndarray
    feature_names: np.ndarray
    n_features: int

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Names = None,
        max_features: int = 30,
        ax: Axes | None = None,
    ) -> "OuterProductDisplay":
        outer_product = fitted(estimator, "gradient_outer_product", _LEARNERS)
        names = input_names(estimator, feature_names)
        shown = _leading_inputs(estimator, max_features)
        return cls(outer_product(shown), names[shown], len(names)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        reach = np.abs(self.matrix).max() or 1
        image = ax.imshow(
            self.matrix, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest"
        )
        ax.figure.colorbar(image, ax=ax, label="mean product of slopes")
        ticks = range(0, len(self.matrix), -(-len(self.matrix) // _MOST_NAMES))
        names = [label(self.feature_names[tick]) for tick in ticks]
        size = "small" if len(ticks) <= 15 else "xx-small"
        ax.set_xticks(ticks, names, rotation=90, fontsize=size)
        ax.set_yticks(ticks, names, fontsize=size)
        ax.spines[:].set_visible(True)
        note_subset(ax, len(self.matrix), self.n_features, "inputs")


@dataclass(eq=False)
class DependenceGraphDisplay(Display):
    """The most important inputs on a circle, joined where their derivatives move together.

    Attributes
    ----------
    correlations : ndarray of shape (m, m)
        Partial correlations. Those smaller than ``threshold`` get no edge.
    importances, feature_names : ndarray of shape (m,)
    """

    correlations: np.ndarray
    importances: np.ndarray
    feature_names: np.ndarray
    n_features: int
    threshold: float = 0.2

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        threshold: float = 0.2,
        feature_names: Names = None,
        max_features: int = 16,
        ax: Axes | None = None,
    ) -> "DependenceGraphDisplay":
        graph = fitted(estimator, "dependence_graph", _LEARNERS)
        names = input_names(estimator, feature_names)
        shown = _leading_inputs(estimator, max_features)
        importances = estimator.feature_importances_[shown]
        return cls(graph(shown), importances, names[shown], len(names), threshold).plot(ax)

    def _draw(self, ax: Axes) -> None:
        count = len(self.correlations)
        angles = np.pi / 2 - 2 * np.pi * (np.arange(count) + 0.5) / count
        places = np.column_stack([np.cos(angles), np.sin(angles)])
        pairs = np.transpose(np.triu_indices(count, 1))
        values = self.correlations[pairs[:, 0], pairs[:, 1]]
        for edge in largest(np.abs(values), _MOST_EDGES):
            if abs(values[edge]) >= self.threshold:
                colour = ORANGE if values[edge] > 0 else BLUE
                ax.plot(
                    *places[pairs[edge]].T, color=colour, linewidth=6 * abs(values[edge]), alpha=0.8
                )
        sizes = 20 + 260 * self.importances / (self.importances.max() or 1)
        ax.scatter(places[:, 0], places[:, 1], s=sizes, color="#444444", zorder=3)
        for (x, y), name in zip(places, self.feature_names, strict=True):
            side = "left" if x > 0 else "right"
            outwards: Any = {"xytext": (12 * x, 15 * y), "textcoords": "offset points"}
            ax.annotate(label(name), (x, y), ha=side, va="center", fontsize="small", **outwards)
        handles = [Line2D([], [], color=colour, linewidth=3) for colour in (ORANGE, BLUE)]
        ax.legend(
            handles,
            ["same sign", "opposite signs"],
            frameon=False,
            fontsize="small",
            ncols=2,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
        )
        ax.set(xlim=(-1.7, 1.7), ylim=(-1.25, 1.25), aspect="equal")
        ax.set_axis_off()
        note_subset(ax, count, self.n_features, "inputs")
