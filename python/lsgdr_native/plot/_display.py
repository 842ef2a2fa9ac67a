"""What all displays share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted, check_scalar

from .._base import in_memory
from .._inputs import Rows
from .._summary.findings import directions_of

Self = TypeVar("Self", bound="Display")
Names = Sequence[str] | None

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#999999"
_LONGEST_LABEL = 28


class Display:
    """Values ready to draw. After `plot`, ``ax_`` and ``figure_`` hold the picture."""

    def plot(self: Self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=self._size(), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _size(self) -> tuple[float, float] | None:
        """Of a new figure, in inches, if the usual will not do."""
        return None

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def fitted(estimator: Any, attribute: str, owners: str) -> Any:
    """An attribute of a fitted estimator. ``owners`` names those that have it."""
    check_is_fitted(estimator)
    if getattr(estimator, attribute, None) is None:
        raise ValueError(
            f"This plot needs {attribute}, which {type(estimator).__name__} lacks. Use {owners}."
        )
    return getattr(estimator, attribute)


def at_hand(X: Any, y: Any = None, sample_weight: Any = None, **extras: Any) -> tuple[Any, ...]:
    """The same rows in memory. Those of Dask are computed together, so as to stay paired."""
    given = {name: values for name, values in extras.items() if values is not None}
    rows = in_memory(Rows(X, y, sample_weight, given))
    return rows.X, rows.y, rows.sample_weight, *map(rows.extras.get, extras)


def label(name: Any, longest: int = _LONGEST_LABEL) -> str:
    """A user's name as Matplotlib should show it: short, and never read as mathematics."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    if len(text) > longest:
        half = longest // 2
        text = f"{text[:half]}…{text[1 - half :]}"
    return text.replace("$", r"\$")


def input_names(estimator: Any, feature_names: Names, own: Names = None) -> np.ndarray:
    """The caller's names, or else the estimator's ``own``: by default those of its features."""
    own = estimator.encoded_names_ if own is None else own
    if feature_names is not None and len(feature_names) != len(own):
        raise ValueError(f"feature_names has {len(feature_names)} names, but must have {len(own)}.")
    return np.array(own if feature_names is None else feature_names, object)


def largest(values: np.ndarray, max_features: int) -> np.ndarray:
    """The indices of the largest values, largest first."""
    check_scalar(max_features, "max_features", Integral, min_val=1)
    return np.argsort(-values, kind="stable")[:max_features]


def check_directions(
    estimator: Any, directions: int | Sequence[int] | None, most: int
) -> list[int]:
    """Indices among the estimator's directions: by default the leading ``most``."""
    k = estimator.n_components_
    if k == 0:
        raise ValueError("The estimator found no direction to plot: y looks independent of X.")
    chosen = np.arange(min(k, most)) if directions is None else np.atleast_1d(directions)
    if (
        not 1 <= len(chosen) <= most
        or chosen.dtype.kind not in "iu"
        or not np.isin(chosen, range(k)).all()
    ):
        raise ValueError(
            f"directions is {directions!r}, but must be at most {most} indices from 0 to {k - 1}."
        )
    return chosen.tolist()


def axis_noun(estimator: Any) -> str:
    """What the columns of ``transform`` are called."""
    return {"linear": "direction", "curved": "index", None: "coordinate"}[directions_of(estimator)]


def note_subset(ax: Axes, shown: int, total: int, noun: str) -> None:
    """Say so if the picture shows only a part."""
    if shown < total:
        ax.set_title(f"{shown:,} of {total:,} {noun}", loc="right", fontsize="small", color="#555")
