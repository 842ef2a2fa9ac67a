"""Kaplan and Meier's curve of some rows, with its band and the numbers at risk."""

from typing import NamedTuple

import numpy as np

NORMAL_95 = 1.96


class SurvivalCurve(NamedTuple):
    """Steps from time 0 to the end of follow-up. The band is pointwise, at 95%."""

    times: np.ndarray
    shares: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def at(self, time: float) -> tuple[float, float, float]:
        step = np.searchsorted(self.times, time, "right") - 1
        return self.shares[step], self.lower[step], self.upper[step]


def survival_curve(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> SurvivalCurve:
    """Greenwood's variance on the log-log scale, with the rows that the weights are worth."""
    from .._survival import kaplan_meier  # That module imports the summary.

    times, shares = np.empty((2, 0))
    if np.any(event):
        times, shares = kaplan_meier(time, event, weights)
    order = np.argsort(time)
    first = np.searchsorted(time[order], times)
    at_risk, squares = (w[order][::-1].cumsum()[::-1][first] for w in (weights, weights**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = np.r_[1, shares[:-1]][: len(shares)] / shares - 1
        reach = NORMAL_95 * np.cumsum(odds * squares / at_risk**2) ** 0.5 / np.log(shares)
        lower, upper = (np.nan_to_num(shares ** np.exp(sign * reach)) for sign in (-1, 1))
    steps = (np.r_[1, values] for values in (shares, lower, upper))
    return SurvivalCurve(np.r_[0, times, time.max()], *(np.r_[s, s[-1]] for s in steps))
