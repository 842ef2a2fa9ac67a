"""Pictures of the choices that a fit made."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_scalar

from .._summary.findings import dimension_errors_of
from ._display import BLUE, GREY, ORANGE, Display, Names, fitted, input_names, label, note_subset


@dataclass(eq=False)
class SpectrumDisplay(Display):
    """The leading eigenvalues, with those of the kept directions in colour.

    With ``intervals``, as `ActiveSubspace` has, the scale is logarithmic, so that gaps show.
    """

    eigenvalues: np.ndarray
    n_components: int
    max_components: int = 20
    intervals: np.ndarray | None = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, max_components: int = 20, ax: Axes | None = None
    ) -> "SpectrumDisplay":
        eigenvalues = fitted(estimator, "eigenvalues_", "an estimator that finds directions")
        intervals = getattr(estimator, "eigenvalue_intervals_", None)
        return cls(eigenvalues, estimator.n_components_, max_components, intervals).plot(ax)

    def _draw(self, ax: Axes) -> None:
        check_scalar(self.max_components, "max_components", Integral, min_val=1)
        values = self.eigenvalues[: self.max_components]
        ranks = np.arange(1, len(values) + 1)
        kept = ranks <= self.n_components
        for which, colour, text in ((kept, BLUE, "kept"), (~kept, GREY, "left out")):
            if values[which].any():
                ax.bar(ranks[which], values[which], color=colour, label=text)
        if self.intervals is not None and values[0] > 0:
            floor = max(values[values > 0].min(), values[0] * 1e-10) / 10
            ax.vlines(ranks, *np.maximum(self.intervals[: len(values)].T, floor), color="black")
            ax.set_yscale("log")
            ax.set_ylim(bottom=floor)
        ax.set(xlabel="direction", ylabel="eigenvalue", xlim=(0.3, len(values) + 0.7))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if len(ax.containers) > 1:
            ax.legend(frameon=False, fontsize="small")
        note_subset(ax, len(values), len(self.eigenvalues), "eigenvalues")


@dataclass(eq=False)
class DimensionDisplay(Display):
    """The evidence for k: the criterion for each number of directions, from 0. Lowest is best.

    ``errors``, if the estimator has them, are the standard errors of the gaps to the best.
    """

    scores: np.ndarray
    n_components: int
    errors: np.ndarray | None = None

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> "DimensionDisplay":
        scores = fitted(estimator, "dimension_scores_", "SpectrumDisplay")
        return cls(scores, estimator.n_components_, dimension_errors_of(estimator._model)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        # The drop from k = 0 dwarfs the differences that decide, unless the scale is logarithmic.
        excess = self.scores - np.min(self.scores)
        ax.plot(excess, "o-", color=BLUE)
        if self.errors is not None and self.errors.any():
            ends = np.maximum(excess - self.errors, 0), excess + self.errors
            ax.vlines(range(len(excess)), *ends, color=GREY, label="one standard error")
        k = self.n_components
        if k < len(excess):
            ax.plot(k, excess[k], "o", color=ORANGE, markersize=11, label=f"k = {k}")
            ax.legend(frameon=False)
        top = (excess + (0 if self.errors is None else self.errors)).max() or 1
        linear = 10.0 ** np.floor(np.log10(top) - 1.3)
        ax.set_yscale("symlog", linthresh=linear, linscale=0.6)
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.set(xlabel="number of directions", ylabel="criterion above the lowest")
        ax.set_ylim(-linear / 5, 1.6 * top)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


@dataclass(eq=False)
class CrossValidationDisplay(Display):
    """One input's held-out loss over kernel widths and penalties, with a star on its choice.

    Attributes
    ----------
    losses : ndarray of shape (len(sigmas), len(lambdas))
    chosen : tuple
        The width and the penalty.
    """

    losses: np.ndarray
    sigmas: np.ndarray
    lambdas: np.ndarray
    chosen: tuple[float, float]
    feature_name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature: int | str | None = None,
        feature_names: Names = None,
        ax: Axes | None = None,
    ) -> "CrossValidationDisplay":
        """Draw one input's surface, by index or name: by default the one with the least loss."""
        losses = fitted(estimator, "cv_losses_", "LSGDR, LSLCG or LSLDG")
        names = input_names(estimator, feature_names).tolist()
        index = int(np.argmin(estimator.cv_loss_)) if feature is None else feature
        index = names.index(index) if index in names else index
        if not isinstance(index, Integral) or not 0 <= int(index) < len(names):
            raise ValueError(f"feature is {feature!r}, but must be an input's name or index.")
        chosen = (estimator.sigma_[index], estimator.lambda_[index])
        grids = estimator.sigma_grid_, estimator.lambda_grid_
        return cls(losses[index], *grids, chosen, names[int(index)]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        # Overfitted corners lose by orders of magnitude. Zero is the loss of a flat gradient.
        reach = abs(self.losses.min()) or 1
        image = ax.imshow(self.losses, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        ax.figure.colorbar(
            image, ax=ax, label=f"held-out loss for {label(self.feature_name)}", extend="max"
        )
        for axis, grid in ((ax.xaxis, self.lambdas), (ax.yaxis, self.sigmas)):
            ticks = range(0, len(grid), -(-len(grid) // 7))
            axis.set_ticks(ticks, [f"{grid[tick]:.2g}" for tick in ticks])
        sigma, penalty = self.chosen
        if sigma > 0:  # A constant input has made no choice.
            cell = np.abs(self.lambdas - penalty).argmin(), np.abs(self.sigmas - sigma).argmin()
            ax.plot(*cell, "*", color="white", markeredgecolor="black", markersize=16)
        ax.set(xlabel="penalty λ", ylabel="kernel width \N{GREEK SMALL LETTER SIGMA}")
