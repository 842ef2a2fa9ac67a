"""The picture of a treatment's effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ._display import BLUE, GREY, ORANGE, Display, check_directions, fitted, note_subset

_MOST_POINTS = 5000
_BINS = 20


@dataclass(eq=False)
class EffectDisplay(Display):
    """Each row's effect along one direction, with the typical interval there and the average.

    Rows without overlap are grey, and have no part in the band.

    Attributes
    ----------
    positions, effects, has_overlap : ndarray of shape (n,)
    intervals : ndarray of shape (n, 2)
    average : float
    direction : int or None
        None if the fit found none. The positions are then the rows' numbers.
    """

    positions: np.ndarray
    effects: np.ndarray
    intervals: np.ndarray
    has_overlap: np.ndarray
    average: float
    direction: int | None = 0
    coverage: float = 0.95

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        direction: int = 0,
        coverage: float = 0.95,
        ax: Axes | None = None,
    ) -> "EffectDisplay":
        """Draw the rows X along ``direction``, counted from 0."""
        average = fitted(estimator, "average_effect_", "SDREffect")
        effects = np.asarray(estimator.effect(X))
        positions, along = np.arange(len(effects)), None
        if estimator.n_components_:
            (along,) = check_directions(estimator, direction, 1)
            positions = np.asarray(estimator.transform(X))[:, along]
        intervals = np.asarray(estimator.effect_interval(X, coverage))
        kept = np.asarray(estimator.has_overlap(X))
        return cls(positions, effects, intervals, kept, average, along, coverage).plot(ax)

    def _draw(self, ax: Axes) -> None:
        order = np.argsort(self.positions, kind="stable")
        if len(kept := order[self.has_overlap[order]]):
            rows = np.c_[self.positions, self.intervals]
            bins = np.array_split(kept, min(_BINS, len(kept)))
            band = np.array([np.median(rows[own], axis=0) for own in bins]).T
            text = f"typical {self.coverage:.0%} interval"
            ax.fill_between(*band, color=BLUE, alpha=0.15, linewidth=0, label=text)
        shown = order[:: -(-len(order) // _MOST_POINTS)]
        for wanted, colour, text in ((False, GREY, "no overlap"), (True, BLUE, "rows")):
            if len(own := shown[self.has_overlap[shown] == wanted]):
                ax.scatter(self.positions[own], self.effects[own], 6, colour, label=text, alpha=0.6)
        ax.axhline(0, color=GREY, linewidth=1)
        ax.axhline(self.average, color=ORANGE, linestyle="--", label="average")
        along = "row (no direction was found)"
        along = along if self.direction is None else f"direction {self.direction + 1}"
        ax.set(xlabel=along, ylabel="effect of the treatment")
        ax.legend(frameon=False, fontsize="small")
        note_subset(ax, len(shown), len(order), "rows")
