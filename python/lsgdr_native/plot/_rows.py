"""Pictures with a point for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_consistent_length, check_scalar

from .._summary.follow_up import NORMAL_95
from .._targets import check_numbers, in_days
from ._display import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    Display,
    at_hand,
    axis_noun,
    check_directions,
    fitted,
    label,
    note_subset,
)

Self = TypeVar("Self", bound="_PointDisplay")

_MARKERS = "o^s"
_UNLABELLED = "unlabelled"
_CLASS_COLOURS = (*COLOURS, "#882255", "#999933", "#5500BB")
_MOST_CLASSES = 20  # Rarer ones are drawn as one.
# Of a map of rates: on average, and to be drawn at all. With fewer, a cell shows only noise.
_ROWS_PER_CELL, _LEAST_IN_CELL = 25, 5


@dataclass(eq=False)
class _PointDisplay(Display):
    points: np.ndarray
    y: np.ndarray
    is_classes: bool
    axis_names: list[str]
    target_name: str = "y"
    max_points: int = 5000
    exposure: np.ndarray | None = None  # Only counts and amounts have one.

    @classmethod
    def from_estimator(
        cls: type[Self],
        estimator: Any,
        X: Any,
        y: Any,
        *,
        directions: int | Sequence[int] | None = None,
        target_name: str | None = None,
        max_points: int = 5000,
        exposure: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw y against one or two ``directions``, counted from 0: by default the leading ones.

        Beyond ``max_points`` rows a random sample is drawn, but the median and band use all.
        Counts and amounts are drawn as mean rates, over their ``exposure`` if there is one.
        """
        display = cls.of(estimator, X, y, target_name, exposure, directions)
        return replace(display, max_points=max_points).plot(ax)

    @classmethod
    def of(
        cls: type[Self],
        estimator: Any,
        X: Any,
        y: Any,
        target_name: str | None,
        exposure: Any,
        directions: Any = None,
    ) -> Self:
        """As `from_estimator`, but not yet drawn."""
        target_name = target_name or getattr(y, "name", None) or "y"
        X, y, _, exposure = at_hand(X, y, exposure=exposure)
        values = np.asarray(y)
        if values.dtype.names:
            raise ValueError("y is a structured array. SurvivalDisplay draws censored times.")
        if values.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"y has shape {values.shape}, but must be one column: plot each alone."
            )
        points, values = cls._place(estimator, X, values.ravel())
        check_consistent_length(points, values)
        chosen = check_directions(estimator, directions, 2)
        is_classes = hasattr(estimator, "classes_")
        if exposure is not None or getattr(estimator, "family_", "gaussian") != "gaussian":
            exposure = _checked_exposure(exposure, len(values))
        return cls(
            np.asarray(points)[:, chosen],
            values if is_classes else in_days(values).astype(float),
            is_classes,
            [f"{axis_noun(estimator)} {index + 1}" for index in chosen],
            target_name,
            exposure=exposure,
        )

    @staticmethod
    def _place(estimator: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        """All the coordinates of the rows, and their target as it is to be shown."""
        raise NotImplementedError

    def _draw(self, ax: Axes) -> None:
        check_scalar(self.max_points, "max_points", Integral, min_val=1)
        ax.set_xlabel(self.axis_names[0])
        if self.points.shape[1] == 2:
            ax.set_ylabel(self.axis_names[1])
        draw = self._draw_classes if self.is_classes else self._draw_numbers
        draw = draw if self.exposure is None else self._draw_rates
        note_subset(ax, draw(ax, np.random.default_rng(0)), len(self.y), "rows")

    def _style(self) -> dict[str, Any]:
        """Points get smaller and fainter as they get more."""
        count = min(len(self.y), self.max_points)
        size, alpha = np.clip(600 / count**0.55, 5, 28), np.clip(25 / count**0.5, 0.45, 0.85)
        return {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > 500}

    def _draw_numbers(self, ax: Axes, random: np.random.Generator) -> int:
        shown = random.choice(len(self.y), min(len(self.y), self.max_points), replace=False)
        points, y = self.points[shown], self.y[shown]
        if points.shape[1] == 1:
            ax.scatter(points[:, 0], y, color=BLUE, **self._style())
            ax.set_ylabel(label(self.target_name))
            known = ~np.isnan(self.y)
            _draw_quantiles(ax, self.points[known, 0], self.y[known])
            return len(shown)
        known = ~np.isnan(y)
        if not known.all():
            ax.scatter(*points[~known].T, color="#cccccc", **self._style())
        if known.any():
            # A few outliers must not take the whole colour scale.
            low, high = np.quantile(y[known], [0.02, 0.98])
            low, high = (low, high) if low < high else (y[known].min(), y[known].max())
            style = {**self._style(), "alpha": None, "vmin": low, "vmax": high}
            dots = ax.scatter(points[known, 0], points[known, 1], c=y[known], **style)
            ax.figure.colorbar(dots, ax=ax, label=label(self.target_name), extend="both")
        return len(shown)

    def _draw_rates(self, ax: Axes, random: np.random.Generator) -> int:
        """Single counts are mostly zero, and so is their median: only sums show the rate."""
        assert self.exposure is not None
        kept = (self.exposure > 0) & ~np.isnan(self.y)
        points, y, exposure = self.points[kept], self.y[kept], self.exposure[kept]
        title = f"{'mean' if (exposure == 1).all() else 'rate'} of {label(self.target_name)}"
        if points.shape[1] == 2:

            def rate(rows: Any) -> float:
                rows = np.asarray(rows, int)
                return y[rows].sum() / exposure[rows].sum()

            size = int(np.clip(1.5 * (len(y) / _ROWS_PER_CELL) ** 0.5, 4, 30))
            least = int(np.clip(len(y) // 100, 1, _LEAST_IN_CELL))
            cells = ax.hexbin(
                points[:, 0],
                points[:, 1],
                C=np.arange(len(y)),
                reduce_C_function=rate,
                gridsize=size,
                mincnt=least,
            )
            cells.set_clim(0, np.quantile(np.asarray(cells.get_array()), 0.95) or None)
            ax.figure.colorbar(cells, ax=ax, label=title, extend="max")
            return len(y)
        parts = _slices(points[:, 0], least=1)
        centres = [np.median(points[part, 0]) for part in parts]
        totals = np.array([exposure[part].sum() for part in parts])
        rates = np.array([y[part].sum() for part in parts]) / totals
        errors = [np.linalg.norm(y[p] - r * exposure[p]) for p, r in zip(parts, rates, strict=True)]
        reach = NORMAL_95 * np.array(errors) / totals
        text = f"slices of {len(y) // len(parts):,} rows,\nwith 95% interval"
        ax.errorbar(
            centres, rates, [np.minimum(reach, rates), reach], fmt="o-", color=BLUE, label=text
        )
        ax.set(ylabel=title, ylim=(0, None))
        ax.legend(frameon=False, fontsize="small")
        return len(y)

    def _draw_classes(self, ax: Axes, random: np.random.Generator) -> int:
        groups = _class_groups(self.y)
        handles, total = [], 0
        for index, (name, rows) in enumerate(groups.items()):
            # Each class keeps its share, but a rare one stays visible.
            count = max(self.max_points * len(rows) // len(self.y), self.max_points // 100, 1)
            shown = self.points[random.choice(rows, min(count, len(rows)), replace=False)]
            total += len(shown)
            heights = (
                shown[:, 1]
                if shown.shape[1] == 2
                else index + random.uniform(-0.3, 0.3, len(shown))
            )
            colour = (
                GREY
                if index == _MOST_CLASSES or name == _UNLABELLED
                else _CLASS_COLOURS[index % 10]
            )
            marker = _MARKERS[index // 10]
            order = 2 - len(rows) / len(self.y)  # Rare classes lie on top.
            handles.append(
                ax.scatter(
                    shown[:, 0], heights, color=colour, marker=marker, zorder=order, **self._style()
                )
            )
        if self.points.shape[1] == 1:
            ax.set_yticks(range(len(groups)), list(groups))
            ax.set_ylabel(label(self.target_name))
            return total
        legend = ax.legend(
            handles,
            [f" {name}" for name in groups],
            title=label(self.target_name),
            frameon=False,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize="small",
            handletextpad=0,
        )
        for handle in legend.legend_handles:
            handle.set(alpha=1, sizes=[30])  # type: ignore[union-attr]
        return total


def _class_groups(y: np.ndarray) -> dict[str, np.ndarray]:
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    named = [(label(classes[code]), codes == code) for code in common]
    if len(common) < len(classes):
        named.append((f"{len(classes) - len(common)} others", ~np.isin(codes, common)))
    groups: dict[str, np.ndarray] = {}
    for name, members in named:  # Labels may print alike, once they are shortened.
        variants = (
            f"{name} ({number})" if number > 1 else name for number in range(1, len(named) + 1)
        )
        groups[next(v for v in variants if v not in groups)] = np.flatnonzero(members)
    return groups


def _checked_exposure(exposure: Any, rows: int) -> np.ndarray:
    values = check_numbers("exposure", np.atleast_1d(1 if exposure is None else exposure)).ravel()
    if len(values) not in (1, rows) or not (values >= 0).all() or not values.any():
        raise ValueError(f"exposure must be one number or {rows}, none negative and not all zero.")
    return np.broadcast_to(values, rows)


def _slices(z: np.ndarray, least: int) -> list[np.ndarray]:
    """The rows of each slice of z, or none if there are too few rows for ``least`` slices."""
    count = int(np.clip(len(z) ** 0.5 / 3, 1, 40))
    if count < least:
        return []
    edges = np.unique(np.quantile(z, np.linspace(0, 1, count + 1)[1:-1]))
    order = np.argsort(z)
    return [part for part in np.split(order, np.searchsorted(z[order], edges)) if len(part)]


def _draw_quantiles(ax: Axes, z: np.ndarray, y: np.ndarray) -> None:
    """The median and spread of y in slices of z, from all the rows."""
    if not (parts := _slices(z, least=3)):
        return
    centres = [np.median(z[part]) for part in parts]
    medians = [np.median(y[part]) for part in parts]
    slopes = np.gradient(medians, centres) if len(parts) > 1 else [0]
    # The trend within a slice is no spread.
    level = (y[p] - slope * (z[p] - c) for p, slope, c in zip(parts, slopes, centres, strict=True))
    low, middle, high = np.array([np.quantile(values, [0.1, 0.5, 0.9]) for values in level]).T
    ax.plot(centres, middle, color=ORANGE, linewidth=2, label="median")
    ax.fill_between(centres, low, high, fc=(ORANGE, 0.12), ec=ORANGE, lw=0.7, label="10% to 90%")
    ax.legend(frameon=False, fontsize="small")


def _class_name(value: Any) -> str:
    if value is None or str(value) in ("nan", "<NA>") or value == -1:
        return _UNLABELLED
    return str(value).removesuffix(".0" if isinstance(value, float) else "")


class SummaryDisplay(_PointDisplay):
    """The sufficient summary plot: the target against one direction, or in the plane of two.

    Attributes
    ----------
    points : ndarray of shape (n, 1) or (n, 2)
    y : ndarray of shape (n,)
    """

    @staticmethod
    def _place(estimator: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        fitted(estimator, "components_", "an estimator that finds directions")
        return estimator.transform(X), y


class EmbeddingDisplay(_PointDisplay):
    """The rows in their diffusion coordinates, with the attributes of `SummaryDisplay`.

    ``X=None`` draws the fitted rows. Rows that y marks as unlabelled are grey.
    """

    @staticmethod
    def _place(estimator: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        embedding = fitted(estimator, "embedding_", "GradientDiffusionMap")
        if hasattr(estimator, "classes_"):
            y = np.array([_class_name(value) for value in y.tolist()])
        return (embedding if X is None else estimator.transform(X)), y
