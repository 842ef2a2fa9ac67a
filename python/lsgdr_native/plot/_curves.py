"""The picture of curved directions: what each input adds to each index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._columns import check_x
from .._summary.findings import encoding_of
from .._summary.follow_up import NORMAL_95
from .._tables.encoding import CYCLES, DATE, Column, Encoding
from .._tables.names import listed
from ._display import (
    COLOURS,
    GREY,
    Display,
    at_hand,
    axis_noun,
    check_directions,
    fitted,
    label,
    largest,
    note_subset,
)
from ._rows import SummaryDisplay

_MOST_INDICES = 4
_MOST_LEVELS = 12  # More labels would overlap.
_COLUMNS = 3
_LONGEST_NAME = 36
_PANEL_INCHES = 2.7, 2.3
_DATES = 400  # Enough for the yearly cycles of decades.
# The cycles that get a panel of their own: its axis, and where that starts and what it counts.
_QUICK_CYCLES = {"week": ("days from Monday", 4 * 86400, 86400), "day": ("hour, UTC", 0, 3600)}
_RUG = np.linspace(0, 1, 101)


class Curve(NamedTuple):
    """What one input adds to the indices. ``values`` and ``errors`` have a column for each."""

    name: str
    x: np.ndarray  # Numbers or dates, or the labels of a category.
    values: np.ndarray
    errors: np.ndarray
    when_missing: np.ndarray | None = None
    percentiles: np.ndarray | None = None


@dataclass(eq=False)
class CurveDisplay(Display):
    """What each input adds to each index, in the input's own units and with 95% bands.

    All panels share one scale, so a flat curve matters little. A category has a point for each
    label, whose interval is that of its difference from the first. Linear directions give lines.

    Attributes
    ----------
    curves : list of named tuples
        For each panel: the input's ``name``, its values ``x``, and the indices' ``values`` and
        standard ``errors`` there.
    summary : SummaryDisplay or None
        The target over the first two indices.
    axes_ : list of Axes
        One for each curve. They divide the place of the Axes that was given.
    """

    curves: list[Curve]
    index_names: list[str]
    n_shown: int = 1  # Of the inputs in use.
    n_inputs: int = 1
    summary: SummaryDisplay | None = None
    limits: tuple[float, float] | None = None  # By default, those that hold all the curves.

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        inputs: Sequence[str] | None = None,
        directions: int | Sequence[int] | None = None,
        max_features: int = 6,
        target_name: str | None = None,
        exposure: Any = None,
        ax: Axes | None = None,
    ) -> "CurveDisplay":
        """Draw the named ``inputs``, or else the most important, for up to four ``directions``.

        With X, each curve spans its input's values, and ticks mark their percentiles. With y as
        well, the target over the first two indices stands beside the curves.
        """
        display = cls.of(estimator, X, inputs, directions, max_features)
        if y is not None:
            if X is None:
                raise ValueError("y is given, but X is None: the target is drawn over rows of X.")
            display.summary = SummaryDisplay.of(
                estimator, X, y, target_name=target_name, exposure=exposure
            )
        return display.plot(ax)

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: Any = None,
        inputs: Sequence[str] | None = None,
        directions: int | Sequence[int] | None = None,
        max_features: int = 6,
    ) -> "CurveDisplay":
        """The curves alone, not yet drawn."""
        table = fitted(estimator, "curves_", "AdaptiveSDR, or a predictor that has directions")
        if estimator.input_warps_ is not None:
            raise ValueError("The inputs are warped before the directions: use WarpDisplay.")
        chosen = check_directions(estimator, directions, _MOST_INDICES)
        encoding, support = encoding_of(estimator), estimator._vector("support") != 0
        used = np.unique(encoding.owners[support])
        importances = encoding.gather("feature_importances", estimator._vector("importances"))
        shown = used[largest(importances[used], max_features)]
        if inputs is not None:
            known = [encoding.names[j] for j in used]
            wanted = [inputs] if isinstance(inputs, str) else list(inputs)
            if not wanted or not set(wanted) <= set(known):
                raise ValueError(
                    f"inputs is {inputs!r}, but must name some of those in use: {listed(known)}."
                )
            shown = used[[known.index(name) for name in wanted]]
        rows = None if X is None else check_x(estimator, at_hand(X)[0], reset=False)
        reader = _Reader(estimator, encoding, table, chosen, rows)
        curves = [curve for j in shown for curve in reader.curves(j)]
        names = [f"{axis_noun(estimator)} {a + 1}" for a in chosen]
        return cls(curves, names, len(shown), len(used))

    def shared_limits(self) -> tuple[float, float]:
        """A band may run off the panel: one wide end must not flatten every curve."""
        values = np.concatenate([curve.values.ravel() for curve in self.curves])
        gaps = [curve.when_missing for curve in self.curves if curve.when_missing is not None]
        values = np.concatenate([values, *gaps])
        margin = 0.1 * np.ptp(values) or 1
        return self.limits or (values.min() - margin, values.max() + margin)

    def _shape(self) -> tuple[int, int]:
        columns = 2 if len(self.curves) == 4 else min(len(self.curves), _COLUMNS)
        return -(-len(self.curves) // columns), columns

    def _size(self) -> tuple[float, float] | None:
        rows, columns = self._shape()
        width, height = _PANEL_INCHES
        return width * (columns + 2 * bool(self.summary)), height * max(rows, 1.6)

    def _draw(self, ax: Axes) -> None:
        rows, columns = self._shape()
        place, self.axes_ = ax.get_subplotspec(), [ax]
        if self.summary or len(self.curves) > 1:
            if place is None:
                raise ValueError("ax must be a subplot, so that its place can be divided.")
            if self.summary:
                halves = place.subgridspec(1, 2, width_ratios=[columns, 1.7])
                self.summary.plot(ax.figure.add_subplot(halves[1]))
                place = halves[0]
            grid = place.subgridspec(rows, columns)
            ax.set_subplotspec(grid[0])
            self.axes_ += [
                ax.figure.add_subplot(grid[i], sharey=ax) for i in range(1, len(self.curves))
            ]
        several = len(self.index_names) > 1
        for number, (panel, curve) in enumerate(zip(self.axes_, self.curves, strict=True)):
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(labelsize="small", labelleft=number % columns == 0)
            panel.axhline(0, color=GREY, linewidth=0.8)
            panel.set_xlabel(label(curve.name, _LONGEST_NAME))
            (_draw_points if curve.x.dtype.kind == "U" else _draw_line)(panel, curve)
            if number % columns == 0:
                panel.set_ylabel(f"added to {'each' if several else self.index_names[0]}")
        ax.set_ylim(self.shared_limits())
        if several:
            lines = [Line2D([], [], color=colour) for colour in COLOURS[: len(self.index_names)]]
            ax.legend(lines, self.index_names, frameon=False, fontsize="small", handlelength=1)
        note_subset(self.axes_[columns - 1], self.n_shown, self.n_inputs, "inputs")


def _draw_line(ax: Axes, curve: Curve) -> None:
    for values, errors, colour in zip(curve.values.T, curve.errors.T, COLOURS, strict=False):
        reach = NORMAL_95 * errors
        ax.plot(curve.x, values, color=colour, linewidth=1.5)
        ax.fill_between(curve.x, values - reach, values + reach, color=colour, alpha=0.2, lw=0)
    if curve.when_missing is not None:
        for value, colour in zip(curve.when_missing, COLOURS, strict=False):
            ax.axhline(value, color=colour, linestyle=":", linewidth=1.2)
        ax.set_xlabel(f"{ax.get_xlabel()} (dotted: missing)")
    if curve.percentiles is not None:
        ticks = np.full(len(curve.percentiles), 0.02)
        ax.plot(
            curve.percentiles,
            ticks,
            "|",
            color="#555",
            alpha=0.4,
            transform=ax.get_xaxis_transform(),
        )
    if curve.x.dtype.kind == "M":
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.ticklabel_format(axis="x", useOffset=False)


def _draw_points(ax: Axes, curve: Curve) -> None:
    shown = np.sort(largest(np.abs(curve.values).max(axis=1), _MOST_LEVELS))
    count = curve.values.shape[1]
    for a in range(count):
        places = np.arange(len(shown)) + (a - (count - 1) / 2) * 0.6 / count
        reach = NORMAL_95 * curve.errors[shown, a]
        ax.errorbar(places, curve.values[shown, a], reach, fmt="o", color=COLOURS[a], markersize=4)
    names = [label(name) for name in curve.x[shown]]
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor", "fontsize": "x-small"}
    ax.set_xticks(range(len(shown)), names, **(slant if len("".join(names)) > 18 else {}))
    ax.set_xlim(-0.6, len(shown) - 0.4)
    if len(shown) < len(curve.x):
        ax.set_xlabel(f"{ax.get_xlabel()} ({len(shown)} of {len(curve.x)})")


@dataclass
class _Reader:
    """Turns the table of curves, which goes by feature, into curves of the user's own columns."""

    estimator: Any
    encoding: Encoding
    table: np.ndarray
    indices: list[int]
    rows: Any  # The features of X, or None.

    def curves(self, j: int) -> Iterator[Curve]:
        column, first = self.encoding.inputs[j], self.encoding.starts[j]
        if column.baseline is not None:
            labels = [*column.levels, *["missing"] * column.marks_missing]
            cells = np.eye(len(labels), column.width, -1)
            cells[len(column.levels) :, : len(column.means)] = column.means
            values = self._sum(first, cells, range(column.width))[0]
            # The levels' curves move together, so only a difference from the baseline has an error.
            errors = np.c_[
                np.zeros(len(self.indices)),
                self.estimator.standard_errors_[self.indices, first : first + column.width],
            ]
            yield Curve(column.name, np.array(labels), values, errors.T)
        elif column.kind == "date":
            yield from self._dates(j, column, first)
        else:
            for offset in range(len(column.means)):
                yield self._number(column, first, offset)

    def _number(self, column: Column, first: int, offset: int) -> Curve:
        x, percentiles = self._grid(first + offset)
        values, errors = self._at(first + offset, x)
        when_missing = None
        if column.marks_missing:
            present, absent = self._at(first + column.width - 1, np.array([0.0, 1.0]))[0]
            values += present
            when_missing = self._at(first + offset, np.array([column.means[offset]]))[0][0] + absent
        unit = "days" if column.kind == "duration" else column.unit
        name = column.features[offset] + f" ({unit})" * bool(unit)
        if len(x) == 2 and when_missing is None:
            return Curve(name, np.array([f"{value:.12g}" for value in x]), values, errors)
        return Curve(name, x, values, errors, when_missing, percentiles)

    def _dates(self, j: int, column: Column, first: int) -> Iterator[Curve]:
        """The trend with the yearly cycle, and then the week and the day, if they have cycles."""
        periods = np.r_[np.inf, np.repeat(column.periods, 2)]
        cycles = np.select(
            [periods <= CYCLES["day"], periods <= CYCLES["week"]], ["day", "week"], ""
        )

        def part(cycle: str, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            cells = self.encoding.schema.encode_numbers(j, seconds[:, None].copy(), DATE)[0]
            return self._sum(first, cells, np.flatnonzero(cycles == cycle))

        years = self._grid(first)[0]
        seconds = np.linspace(years[0], years[-1], _DATES) * CYCLES["year"]
        yield Curve(column.name, np.rint(seconds).astype("datetime64[s]"), *part("", seconds))
        for cycle, (title, start, unit) in _QUICK_CYCLES.items():
            if cycle in cycles:
                seconds = np.linspace(0, CYCLES[cycle], _DATES)
                yield Curve(
                    f"{column.name} ({title})", seconds / unit, *part(cycle, start + seconds)
                )

    def _grid(self, feature: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Where to draw a feature's curve, and its percentiles. Two places are its only values."""
        knots = self._records(feature, self.indices[0])["x"]
        if self.rows is None:
            return knots if len(knots) else self.estimator.mean_[[feature]], None
        cells = self.rows[:, [feature]]
        values = np.ravel(cells.toarray() if hasattr(cells, "toarray") else cells)
        percentiles, distinct = np.quantile(values, _RUG), np.unique(values)
        if len(distinct) == 2:
            return distinct, percentiles
        low, high = distinct[[0, -1]]
        inner = np.union1d(knots[(low < knots) & (knots < high)], [(low + high) / 2])
        return np.r_[low, inner, high], percentiles

    def _records(self, feature: int, index: int) -> np.ndarray:
        own = self.table["input"] == self.encoding.features[feature]
        return self.table[own & (self.table["index"] == index + 1)]

    def _at(self, feature: int, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A feature's values and errors. Beyond its table it goes on as a line."""
        values, errors = np.zeros((2, len(x), len(self.indices)))
        for a, index in enumerate(self.indices):
            if len(own := self._records(feature, index)):
                beyond = x - x.clip(own["x"][0], own["x"][-1])
                values[:, a] = np.interp(x, own["x"], own["value"])
                values[:, a] += beyond * self.estimator.components_[index, feature]
                errors[:, a] = np.interp(x, own["x"], own["error"])
                errors[:, a] += np.abs(beyond) * self.estimator.standard_errors_[index, feature]
        return values, errors

    def _sum(
        self, first: int, cells: np.ndarray, offsets: Iterable[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of an input's features. Trend and cycles are nearly orthogonal, so variances add."""
        parts = np.array([self._at(first + offset, cells[:, offset]) for offset in offsets])
        return parts[:, 0].sum(axis=0), np.linalg.norm(parts[:, 1], axis=0)
