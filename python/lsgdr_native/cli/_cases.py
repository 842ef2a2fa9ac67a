"""For the report: single rows of the table, the least familiar ones and a few explained."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import plot
from .._summary.findings import Findings
from .._summary.layout import Section, common_layout, formatted
from .._tables.encoding import Encoded
from ._pictures import Picture
from ._rows import Training
from ._trust import UNFAMILIAR_BELOW, rows_of

_UNFAMILIAR_ROWS = 5
_EXPLAINED = {"low": 0.05, "typical": 0.5, "high": 0.95}  # Their places among the predictions.
_BANDS = 20
_MOST_BARS = 7
_MOST_NAMED = 3


def cases(
    found: Findings, estimator: Any, training: Training
) -> tuple[list[Section], list[Picture]]:
    X, numbers = training.encoded(training.held).X, training.held_numbers
    if found["treatment"] and found["n_components"]:
        chosen = _spread_over(estimator.effect(X))
        return [
            _effects(estimator, rows_of(X, chosen), numbers[chosen], training.cells(chosen))
        ], []
    if not hasattr(estimator, "explain"):
        return [], []
    p_values = estimator.familiarity(X)
    least = np.argsort(p_values, kind="stable")[:_UNFAMILIAR_ROWS]
    chosen = _spread_over(_order(estimator, X))
    cells = training.cells(np.r_[least, chosen])
    blamed = estimator.familiarity(rows_of(X, least), return_columns=True)[1]
    columns = {
        "row": formatted(numbers[least], "d"),
        "familiarity": formatted(p_values[least], ".2g"),
        "most to blame": list(map(_described, blamed, cells)),
    }
    sentence = (
        "The rows of the fit that are least like the others: look for a slip in them. Of ordinary"
        f" rows, about {UNFAMILIAR_BELOW:.0%} have a familiarity below {UNFAMILIAR_BELOW}."
    )
    sections = [
        Section("unfamiliar", "The least familiar rows", [sentence], columns, ends_in_words=True)
    ]
    if not any(found.get("metric_weights", {"": 1}).values()):
        return sections, []  # Every row has the same prediction.
    sentence = (
        "What each input adds to a row's prediction. That is what the model does, and no cause."
    )
    sections.append(Section("explained", "A few rows explained", [sentence]))
    return sections, list(
        _waterfalls(found, estimator, rows_of(X, chosen), numbers[chosen], cells[len(least) :])
    )


def _order(estimator: Any, X: Encoded) -> np.ndarray:
    """A number for each row's prediction: with many classes, how sure it is."""
    if not hasattr(estimator, "classes_"):
        return estimator.predict(X).reshape(X.shape[0], -1)[:, 0]
    chances = estimator.predict_proba(X)
    return chances[:, 1] if chances.shape[1] == 2 else chances.max(axis=1)


def _spread_over(values: np.ndarray) -> np.ndarray:
    places = np.array(list(_EXPLAINED.values())) * len(values)
    return np.argsort(values, kind="stable")[places.astype(int)]


def _described(names: Any, cells: dict[str, str]) -> str:
    return "; ".join(f"{name} = {cells[name]}" for name in names)


def _waterfalls(
    found: Findings, estimator: Any, X: Encoded, numbers: np.ndarray, cells: list[dict[str, str]]
) -> Iterator[Picture]:
    for i, level in enumerate(_EXPLAINED):
        names = [_described([name], cells[i]) for name in X.encoding.names]
        naming = {"bands": _BANDS} if found["is_curve"] else {"feature_names": names}
        draw = partial(
            plot.WaterfallDisplay.from_estimator,
            estimator,
            rows_of(X, [i]),
            max_features=_MOST_BARS,
            **naming,
        )
        what = "chance of its likeliest class" if len(found["classes"] or ()) > 2 else "prediction"
        yield Picture("explained", draw, f"Row {numbers[i]}, with a {level} {what}.")


def _effects(
    estimator: Any, X: Encoded, numbers: np.ndarray, cells: list[dict[str, str]]
) -> Section:
    X = X.with_effects(estimator._encoding)
    parts = (X.features - estimator.mean_) * estimator.components_[0]
    placing = []
    for row, own in zip(parts, cells, strict=True):
        sizes = np.abs(np.bincount(X.encoding.owners, row))
        leading = np.argsort(-sizes, kind="stable")[:_MOST_NAMED]
        placing.append(_described((X.encoding.names[j] for j in leading if sizes[j]), own))
    intervals = estimator.effect_interval(X)
    layout = common_layout(intervals.ravel(), 3)
    columns = {
        "row": formatted(numbers, "d"),
        "effect": formatted(estimator.effect(X), layout),
        "95% interval": [" to ".join(formatted(ends, layout)) for ends in intervals],
        "placed by": placing,
    }
    sentence = (
        "Rows with a low, a typical and a high effect, and the inputs that move each furthest along"
        " direction 1."
    )
    return Section("explained", "A few rows explained", [sentence], columns, ends_in_words=True)
