"""A picture of one row's prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._explanation import band_starts, column_names
from ._display import BLUE, GREY, ORANGE, Display, Names, at_hand, input_names, label, largest


def _quantity(estimator: Any, output: int) -> str:
    if (classes := getattr(estimator, "classes_", None)) is not None:
        return f"log odds of {label(classes[1 if len(classes) == 2 else output])}"
    if hasattr(estimator, "event_times_"):
        return "risk"
    return "prediction" if estimator.family_ == "gaussian" else "log rate"


@dataclass(eq=False)
class WaterfallDisplay(Display):
    """The way from the expected value to one row's prediction, with a bar for each column."""

    names: np.ndarray
    contributions: np.ndarray
    expected_value: float
    quantity: str = "prediction"
    max_features: int = 10

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        output: int | None = None,
        bands: Any = None,
        feature_names: Names = None,
        max_features: int = 10,
        ax: Axes | None = None,
    ) -> "WaterfallDisplay":
        """Explain X, a table of one row. The columns beyond ``max_features`` share one bar.

        ``output`` is the position of a target, or of one of more than two classes. By default it is
        the first target, or the predicted class. ``bands`` is as in ``explain``.
        """
        if not hasattr(estimator, "explain"):
            raise ValueError(
                f"This plot needs explain, which {type(estimator).__name__} lacks. Use a regressor,"
                " a classifier or SDRSurvival."
            )
        X = at_hand(X)[0]
        if (rows := len(estimator.familiarity(X))) != 1:
            raise ValueError(f"X has {rows} rows, but must have 1.")
        values = np.atleast_2d(estimator.explain(X, bands=bands)[0])
        expected = np.atleast_1d(estimator.expected_value_)
        if output is None:
            totals = expected + values.sum(axis=1)
            output = int(totals.argmax()) if hasattr(estimator, "classes_") else 0
        if not isinstance(output, int | np.integer) or not 0 <= output < len(values):
            raise ValueError(f"output is {output!r}, but must be from 0 to {len(values) - 1}.")
        names = input_names(estimator, feature_names, list(column_names(estimator)))
        if bands is not None:
            parts = np.split(names, band_starts(bands, len(names))[1:])
            names = np.array([f"{p[0]} to {p[-1]}" if len(p) > 1 else p[0] for p in parts], object)
        quantity = _quantity(estimator, output)
        return cls(names, values[output], expected[output], quantity, max_features).plot(ax)

    def _draw(self, ax: Axes) -> None:
        shown = largest(np.abs(self.contributions), self.max_features)
        steps, names = list(self.contributions[shown]), [label(n) for n in self.names[shown]]
        if others := len(self.contributions) - len(shown):
            steps.append(np.delete(self.contributions, shown).sum())
            names.append(f"{others:,} more")
        ends = self.expected_value + np.cumsum([0, *steps])
        places = np.arange(len(steps))
        colours = [ORANGE if step > 0 else BLUE for step in steps]
        bars = ax.barh(places, steps, 0.7, ends[:-1], color=colours)
        ax.vlines(ends, np.r_[-1, places] - 0.35, np.r_[places, len(steps)] + 0.35, GREY, lw=0.8)
        ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize="small")
        ax.set_yticks(places, names)
        ax.set_ylim(len(steps) - 0.4, -0.6)
        ax.use_sticky_edges = False
        ax.margins(x=0.2)
        ax.set_xlabel(f"{self.quantity}, from {ends[0]:.4g} expected to {ends[-1]:.4g}")
