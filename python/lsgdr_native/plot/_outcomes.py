"""Pictures of the target's whole distribution: the calibration of intervals, and survival."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from sklearn.utils.validation import check_consistent_length, check_scalar

from .._inputs import check_weights
from .._summary.calibration import LEVELS, calibration
from .._targets import check_numbers, split_censored
from ._display import GREY, Display, at_hand, check_directions, fitted, label

_QUARTERS = ("lowest quarter", "second quarter", "third quarter", "highest quarter")


def _ordered_colours(count: int) -> np.ndarray:
    return colormaps["viridis"](np.linspace(0, 0.85, count))


@dataclass(eq=False)
class CalibrationDisplay(Display):
    """How often the predicted intervals hold y, against how often they should.

    Attributes
    ----------
    nominal, observed : ndarray of shape (m,)
    by_quarter : ndarray of shape (4, m)
        ``observed`` in each quarter of the rows, from the lowest predictions to the highest.
    """

    nominal: np.ndarray
    observed: np.ndarray
    by_quarter: np.ndarray

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, ax: Axes | None = None
    ) -> "CalibrationDisplay":
        """X and y must be rows that the fit has not seen, with one target."""
        predict = fitted(estimator, "predict_quantiles", "SDRRegressor or KernelRegressor")
        X, y, _ = at_hand(X, y)
        values, quantiles = check_numbers("y", y).ravel(), np.asarray(predict(X, LEVELS))
        if quantiles.size != len(values) * len(LEVELS) or len(quantiles) != len(values):
            raise ValueError(
                f"y has shape {np.shape(y)}, but must be one number for each row of X."
            )
        return cls.from_shares(calibration(values, quantiles.reshape(len(values), -1)), ax=ax)

    @classmethod
    def from_shares(cls, shares: dict[str, Any], *, ax: Axes | None = None) -> "CalibrationDisplay":
        """Draw the ``calibration`` that ``lsgdr fit --json`` prints."""
        return cls(*(np.array(shares[key]) for key in ("nominal", "observed", "by_quarter"))).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        for shares, colour, text in zip(
            self.by_quarter, _ordered_colours(4), _QUARTERS, strict=False
        ):
            ax.plot(self.nominal, shares, color=colour, linewidth=1, label=text)
        ax.plot(self.nominal, self.observed, "o-", color="black", markersize=4, label="all rows")
        ax.set(xlabel="stated coverage", ylabel="observed coverage", xlim=(0, 1), ylim=(0, 1.01))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter("{x:.0%}")
        ax.legend(frameon=False, fontsize="small", loc="lower right")


@dataclass(eq=False)
class SurvivalDisplay(Display):
    """Kaplan-Meier curves of the rows at each level of one direction, from low to high.

    Attributes
    ----------
    curves : list of tuples
        For each level: times, from 0 to the end of follow-up, and the share that survives each.
    edges : ndarray of shape (len(curves) + 1,)
        The direction's values that bound the levels.
    """

    curves: list[tuple[np.ndarray, np.ndarray]]
    edges: np.ndarray
    direction: int = 0
    target_name: str = "time"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        direction: int = 0,
        n_levels: int = 3,
        target_name: str = "time",
        ax: Axes | None = None,
    ) -> "SurvivalDisplay":
        """y holds censored times. Levels have equal numbers of rows, as far as ties allow.

        On the rows of the fit, the curves lie further apart than they would on new ones.
        """
        from .._survival import kaplan_meier

        check_scalar(n_levels, "n_levels", Integral, min_val=1, max_val=20)
        fitted(estimator, "components_", "SDRSurvival or AdaptiveSDR")
        (direction,) = check_directions(estimator, direction, 1)
        X, y, sample_weight = at_hand(X, y, sample_weight)
        z = np.asarray(estimator.transform(X))[:, direction]
        time, event = split_censored(y)
        check_consistent_length(z, time)
        weights = check_weights(1 if sample_weight is None else sample_weight, len(z))
        assert weights is not None
        z, time, event, weights = (values[weights > 0] for values in (z, time, event, weights))
        cuts = np.quantile(z, np.arange(1, n_levels) / n_levels, method="lower")
        tops = np.unique([*cuts, z.max()])
        levels, curves = np.searchsorted(tops, z), []
        for rows in (levels == level for level in range(len(tops))):
            times, shares = np.empty((2, 0))
            if event[rows].any():
                times, shares = kaplan_meier(time[rows], event[rows], weights[rows])
            shares = np.r_[1, shares]
            curves.append((np.r_[0, times, time[rows].max()], np.r_[shares, shares[-1]]))
        return cls(curves, np.r_[z.min(), tops], direction, target_name).plot(ax)

    def _draw(self, ax: Axes) -> None:
        for level, colour in enumerate(_ordered_colours(len(self.curves))):
            text = f"{self.edges[level]:.2f} to {self.edges[level + 1]:.2f}"
            ax.step(*self.curves[level], where="post", color=colour, label=text)
        ax.set(xlabel=label(self.target_name), ylabel="share without the event", ylim=(0, 1.02))
        ax.set_xlim(left=0)
        ax.yaxis.set_major_formatter("{x:.0%}")
        ax.legend(title=f"direction {self.direction + 1}", frameon=False, fontsize="small")
