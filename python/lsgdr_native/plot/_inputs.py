"""Pictures with a line for each input."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from .._columns import check_x
from .._summary.findings import (
    adjusted_inputs,
    directions_of,
    encoding_of,
    index_shares,
    suits_curve,
)
from .._summary.follow_up import NORMAL_95
from ._display import (
    BLUE,
    COLOURS,
    GREY,
    Display,
    Names,
    at_hand,
    check_directions,
    fitted,
    input_names,
    label,
    largest,
    note_subset,
)

_MARKERS = "osD^"


def _deviations(estimator: Any, X: Any) -> np.ndarray:
    """The standard deviation of each feature in X, or ones without X."""
    if X is None:
        return np.ones(estimator._model.features)
    X = at_hand(X)[0]
    features = check_x(estimator, X, reset=False) if estimator._encoding else X
    variances = StandardScaler(with_mean=not sparse.issparse(features)).fit(features).var_
    if len(variances) != (count := estimator._model.features):
        raise ValueError(f"X has {len(variances)} columns, but must have {count}.")
    return np.sqrt(variances)


def _of_inputs(estimator: Any, name: str) -> np.ndarray | None:
    """An attribute with an entry for each of the user's columns, however many features it has."""
    values, encoding = getattr(estimator, f"{name}_", None), estimator._encoding
    is_split = values is not None and encoding and not encoding.whole_inputs
    return encoding.gather(name, values) if is_split else values


def _columns_axis(ax: Axes, names: np.ndarray) -> np.ndarray:
    """Each column's place: the number in a name such as "nm1100", if those rise or fall."""
    ax.set_xlabel(f"column, from {label(names[0])} to {label(names[-1])}")
    ax.margins(x=0.01)
    found = [re.findall(r"\d+(?:\.\d+)?", str(name)) for name in names]
    if all(len(numbers) == 1 for numbers in found):
        positions = np.array(found, float).ravel()
        if abs(np.sign(np.diff(positions)).sum()) == len(names) - 1:
            return positions
    return np.arange(len(names))


def _leading(sizes: np.ndarray, max_features: int) -> np.ndarray:
    """If some inputs must go unshown, so do all the zeros: none has a better claim."""
    shown = largest(sizes, max_features)
    return shown[sizes[shown] > 0] if len(sizes) > max_features and sizes.any() else shown


def _label_lines(ax: Axes, names: np.ndarray, shown: np.ndarray) -> None:
    ax.set_yticks(range(len(shown)), [label(name) for name in names[shown]], fontsize="small")
    ax.set_ylim(max(len(shown), 5) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    note_subset(ax, len(shown), len(names), "inputs")


@dataclass(eq=False)
class LoadingsDisplay(Display):
    """What the directions are made of, with 95% intervals if the estimator has standard errors.

    Curved directions have no loadings. Each input's share of each index is drawn in their place.

    Attributes
    ----------
    loadings, errors : ndarray of shape (len(directions), d)
        ``errors`` are standard errors, or None.
    importances : ndarray of shape (d,)
        Of the input that each loading belongs to. They order those that are shown.
    """

    loadings: np.ndarray
    errors: np.ndarray | None
    directions: list[int]
    feature_names: np.ndarray
    importances: np.ndarray
    is_standardized: bool = False
    max_features: int = 20
    as_curve: bool = False
    are_shares: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        *,
        directions: int | Sequence[int] | None = None,
        feature_names: Names = None,
        max_features: int = 20,
        as_curve: bool | None = None,
        ax: Axes | None = None,
    ) -> "LoadingsDisplay":
        """Draw up to four ``directions``, for the inputs with the largest loadings.

        With X, loadings are for one standard deviation of each input, and so can be compared.
        Without it, they are ``components_``. ``as_curve`` draws every column in its order, as suits
        spectra; by default it does if 60 or more inputs are in use and all are numbers.
        """
        components = fitted(estimator, "components_", "an estimator that finds directions")
        chosen = check_directions(estimator, directions, len(_MARKERS))
        encoding = encoding_of(estimator)
        importances = np.asarray(_of_inputs(estimator, "feature_importances"))
        if directions_of(estimator) == "curved":
            shares = index_shares(estimator).T[chosen]
            names = input_names(estimator, feature_names, encoding.names)
            return cls(
                shares, None, chosen, names, importances, False, max_features, bool(as_curve), True
            ).plot(ax)
        scale = _deviations(estimator, X)
        errors = getattr(estimator, "standard_errors_", None)
        errors = errors if errors is None else errors[chosen] * scale
        names = input_names(estimator, feature_names)
        loadings = components[chosen] * scale
        own = ~adjusted_inputs(estimator)[encoding.owners]
        if as_curve is None:
            as_curve = suits_curve(encoding, loadings)
        return cls(
            loadings[:, own],
            None if errors is None else errors[:, own],
            chosen,
            names[own],
            importances[encoding.owners[own]],
            X is not None,
            max_features,
            bool(as_curve),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        unit = "standard deviation" if self.is_standardized else "unit"
        title = f"loading per {unit}{'' if self.errors is None else ', with 95% interval'}"
        if self.are_shares:
            title = "share of the curved index"
            (ax.yaxis if self.as_curve else ax.xaxis).set_major_formatter("{x:.0%}")
        (self._draw_curves if self.as_curve else self._draw_points)(ax, title)
        if self.directions != [0]:  # Above the frame, where it hides no interval.
            ax.legend(
                loc="lower left",
                bbox_to_anchor=(0, 1),
                ncols=2,
                frameon=False,
                fontsize="small",
                borderaxespad=0,
                handletextpad=0.3,
                columnspacing=1,
            )

    def _name(self, direction: int) -> str:
        return f"{'index' if self.are_shares else 'direction'} {direction + 1}"

    def _draw_curves(self, ax: Axes, title: str) -> None:
        x = _columns_axis(ax, self.feature_names)
        ax.axhline(0, color=GREY, linewidth=1)
        for index, direction in enumerate(self.directions):
            curve, colour = self.loadings[index], COLOURS[index]
            ax.plot(x, curve, color=colour, linewidth=1.2, label=self._name(direction))
            if self.errors is not None:
                reach = NORMAL_95 * self.errors[index]
                ax.fill_between(x, curve - reach, curve + reach, color=colour, alpha=0.2, lw=0)
        ax.set_ylabel(title.replace(", ", ",\n"))

    def _draw_points(self, ax: Axes, title: str) -> None:
        shown = np.sort(_leading(np.abs(self.loadings).max(axis=0), self.max_features))
        shown = shown[largest(self.importances[shown], len(shown))]
        count = len(self.directions)
        for line in range(0, len(shown), 2):
            ax.axhspan(line - 0.5, line + 0.5, color="#f3f3f3", linewidth=0)
        ax.axvline(0, color=GREY, linewidth=1)
        for index, direction in enumerate(self.directions):
            ax.errorbar(
                self.loadings[index, shown],
                np.arange(len(shown)) + (index - (count - 1) / 2) * 0.7 / count,
                xerr=None if self.errors is None else NORMAL_95 * self.errors[index, shown],
                fmt=_MARKERS[index],
                color=COLOURS[index],
                markersize=4,
                label=self._name(direction),
            )
        _label_lines(ax, self.feature_names, shown)
        ax.set_xlabel(title)


@dataclass(eq=False)
class WarpDisplay(Display):
    """The increasing function that ``warp_inputs`` learned for each input. Straight is no change.

    Attributes
    ----------
    warps : list of tuples
        The knots and the values of each function that is drawn, in the units of its input.
    feature_names : ndarray
        Of those inputs.
    """

    warps: list[tuple[np.ndarray, np.ndarray]]
    feature_names: np.ndarray
    n_features: int

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Names = None,
        max_features: int = 6,
        ax: Axes | None = None,
    ) -> "WarpDisplay":
        """Draw the most important inputs. Those with only two values have nothing to bend."""
        if getattr(estimator, "warp_inputs", False) and not getattr(estimator, "input_warps_", 1):
            raise ValueError("The fit found no input worth warping, so there is nothing to draw.")
        warps = fitted(estimator, "input_warps_", "warp_inputs=True")
        owners = encoding_of(estimator).owners
        importances = np.asarray(_of_inputs(estimator, "feature_importances"))[owners]
        sizes = importances * [warp is not None for warp in warps]
        shown = [j for j in largest(sizes, max_features) if sizes[j] > 0]
        names = input_names(estimator, feature_names)
        return cls([warps[j] for j in shown], names[shown], len(names)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        for (knots, values), name, colour in zip(self.warps, self.feature_names, cycle(COLOURS)):
            shares = ((axis - axis[0]) / (axis[-1] - axis[0] or 1) for axis in (knots, values))
            low, high = (end * (abs(end) > 1e-9 * np.ptp(knots)) + 0.0 for end in knots[[0, -1]])
            text = f" {label(name)}: {low:.3g} to {high:.3g}"
            ax.plot(*shares, ".-", color=colour, label=text)
        ax.set(xlabel="input, as a share of its range", ylabel="after the warp")
        if self.warps:
            ax.legend(frameon=False, fontsize="small")
        note_subset(ax, len(self.warps), self.n_features, "inputs")


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """The inputs, ranked, a categorical column as one. Those that the estimator dropped are grey.

    Columns in ``adjust_for`` are left out, as in `LoadingsDisplay`.

    Attributes
    ----------
    importances : ndarray of shape (d,)
    support : ndarray of shape (d,) or None
    """

    importances: np.ndarray
    support: np.ndarray | None
    feature_names: np.ndarray
    max_features: int = 20
    as_curve: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Names = None,
        max_features: int = 20,
        as_curve: bool | None = None,
        ax: Axes | None = None,
    ) -> "ImportanceDisplay":
        """``as_curve`` draws every column in its order. By default a dense fit to many does."""
        fitted(estimator, "feature_importances_", "an estimator that finds directions")
        importances, support = (
            _of_inputs(estimator, n) for n in ("feature_importances", "support")
        )
        encoding = encoding_of(estimator)
        names = input_names(estimator, feature_names, encoding.names)
        if as_curve is None:
            is_dense = getattr(estimator, "is_dense_", False)
            as_curve = is_dense and suits_curve(encoding, estimator.components_)
        own = ~adjusted_inputs(estimator)
        support = None if support is None else support[own]
        return cls(
            np.asarray(importances)[own], support, names[own], max_features, bool(as_curve)
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        (self._draw_curve if self.as_curve else self._draw_bars)(ax)
        axis = ax.yaxis if self.as_curve else ax.xaxis
        axis.set_label_text("importance")
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")

    def _draw_curve(self, ax: Axes) -> None:
        x = _columns_axis(ax, self.feature_names)
        ax.fill_between(x, self.importances, color=BLUE, linewidth=0.8)
        ax.set_ylim(bottom=0)

    def _draw_bars(self, ax: Axes) -> None:
        shown = _leading(self.importances, self.max_features)
        kept = np.ones(len(shown), bool) if self.support is None else self.support[shown]
        values = self.importances[shown]
        bars = ax.barh(range(len(shown)), values, color=np.where(kept, BLUE, GREY))
        texts = [f"{v:.1%}" if k or v else "dropped" for v, k in zip(values, kept, strict=True)]
        ax.bar_label(bars, texts, padding=3, fontsize="x-small", color="#555")
        _label_lines(ax, self.feature_names, shown)
        ax.set_xlim(0, 1.15 * values.max() or 1)
