"""Pictures of the target's whole distribution: the calibration of intervals, and survival."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from sklearn.utils.validation import check_consistent_length, check_scalar

from .._columns import column_labels
from .._inputs import check_weights
from .._summary.calibration import LEVELS, calibration
from .._summary.follow_up import survival_curve
from .._targets import check_numbers, split_censored
from ._display import COLOURS, GREY, Display, at_hand, axis_noun, check_directions, fitted, label

_QUARTERS = ("lowest quarter", "second quarter", "third quarter", "highest quarter")
_MOST_GROUPS = 20
_LINE_POINTS = 12  # From one line of numbers at risk to the next.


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
        cls, estimator: Any, X: Any, y: Any, *, exposure: Any = None, ax: Axes | None = None
    ) -> "CalibrationDisplay":
        """X and y must be rows that the fit has not seen, with one target."""
        predict = fitted(estimator, "predict_quantiles", "SDRRegressor or KernelRegressor")
        X, y, _, exposure = at_hand(X, y, exposure=exposure)
        values, quantiles = (
            check_numbers("y", y).ravel(),
            np.asarray(predict(X, LEVELS, exposure=exposure)),
        )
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
    """Kaplan-Meier curves by group, or at each level of one direction from low to high.

    Each has its pointwise 95% band, and below the axis the number of its rows still at risk.

    Attributes
    ----------
    curves : list of tuples
        For each level: times, from 0 to the end of follow-up, and the share that survives each.
    edges : ndarray of shape (len(curves) + 1,)
        The direction's values that bound the levels. Empty for groups.
    bands : list of tuples
        The lower and the upper ends, at those times.
    follow_ups : list of ndarray
        The times of each level's rows.
    names : list of str
    """

    curves: list[tuple[np.ndarray, np.ndarray]]
    edges: np.ndarray
    bands: list[tuple[np.ndarray, np.ndarray]]
    follow_ups: list[np.ndarray]
    names: list[str]
    title: str
    direction: int = 0
    target_name: str = "time"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        by: Any = None,
        sample_weight: Any = None,
        direction: int = 0,
        n_levels: int = 3,
        target_name: str = "time",
        ax: Axes | None = None,
    ) -> "SurvivalDisplay":
        """y holds censored times. ``by`` names a column of X, or has a label for each row.

        Those curves are as observed, with no adjustment. Without ``by``, the levels have equal
        numbers of rows, as far as ties allow. On the rows of the fit, they lie further apart than
        they would on new ones.
        """
        check_scalar(n_levels, "n_levels", Integral, min_val=1, max_val=_MOST_GROUPS)
        fitted(estimator, "components_", "SDRSurvival or AdaptiveSDR")
        title = by if isinstance(by, str) else getattr(by, "name", None) or "group"
        if isinstance(by, str):
            if by not in (column_labels(X) or []):
                raise ValueError(f"by is {by!r}, but must name a column of X, or hold labels.")
            by = X[by]
        X, y, sample_weight, by = at_hand(X, y, sample_weight, groups=by)
        if by is None:
            (direction,) = check_directions(estimator, direction, 1)
            keys = np.asarray(estimator.transform(X))[:, direction]
            title = f"{axis_noun(estimator)} {direction + 1}"
        else:
            keys = np.asarray(by, object).ravel().astype(str)
        time, event = split_censored(y)
        check_consistent_length(keys, time)
        weights = check_weights(1 if sample_weight is None else sample_weight, len(keys))
        assert weights is not None
        keys, time, event, weights = (v[weights > 0] for v in (keys, time, event, weights))
        levels, names, edges = _levels(keys, n_levels) if by is None else _groups(keys)
        parts = [levels == level for level in range(len(names))]
        found = [survival_curve(time[rows], event[rows], weights[rows]) for rows in parts]
        curves, bands = [(c.times, c.shares) for c in found], [(c.lower, c.upper) for c in found]
        follow_ups = [time[rows] for rows in parts]
        return cls(curves, edges, bands, follow_ups, names, title, direction, target_name).plot(ax)

    def _draw(self, ax: Axes) -> None:
        count = len(self.curves)
        is_ordered = len(self.edges) or count > len(COLOURS)
        colours: Any = _ordered_colours(count) if is_ordered else COLOURS[:count]
        for (times, shares), band, name, colour in zip(
            self.curves, self.bands, self.names, colours, strict=True
        ):
            ax.step(times, shares, where="post", color=colour, label=f" {label(name)}")
            ax.fill_between(times, *band, step="post", color=colour, alpha=0.15, linewidth=0)
        ax.set(xlabel=label(self.target_name), ylabel="share without the event", ylim=(0, 1.02))
        ax.set_xlim(left=0)
        ax.yaxis.set_major_formatter("{x:.0%}")
        ax.legend(title=label(self.title), frameon=False, fontsize="small")

        def write(text: str, x: float, line: int, colour: Any, side: str = "center") -> None:
            offset = 0, -40 - _LINE_POINTS * line  # Below the axis's own label.
            place = ax.get_xaxis_transform()
            ax.annotate(
                text,
                (x, 0),
                offset,
                place,
                "offset points",
                color=colour,
                ha=side,
                fontsize="small",
            )

        write("rows at risk", 0, 0, "#555", "left")
        for tick in (tick for tick in ax.get_xticks() if 0 <= tick <= ax.get_xlim()[1]):
            for line, (times, colour) in enumerate(zip(self.follow_ups, colours, strict=True), 1):
                write(f"{(times >= tick).sum():,}", tick, line, colour)


def _levels(z: np.ndarray, count: int) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Each row's level, the levels' names and their edges."""
    tops = np.unique([*np.quantile(z, np.arange(1, count) / count, method="lower"), z.max()])
    edges = np.r_[z.min(), tops]
    return np.searchsorted(tops, z), [f"{a:.2f} to {b:.2f}" for a, b in pairwise(edges)], edges


def _groups(labels: np.ndarray) -> tuple[np.ndarray, list[str], np.ndarray]:
    names, levels = np.unique(labels, return_inverse=True)
    if len(names) > _MOST_GROUPS:
        raise ValueError(f"by has {len(names):,} labels, but must have at most {_MOST_GROUPS}.")
    return levels, names.tolist(), np.empty(0)
