"""For ``lsgdr predict``: why a row gets its prediction, and whether the model knows such rows."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.special import bdtrc

from .. import _core
from .._columns import to_table
from .._explanation import band_starts, column_names
from .._tables.encoding import Encoded
from .._tables.names import counted, listed

UNFAMILIAR_BELOW = 0.05
# The model's own rows set the threshold, so among ordinary rows the share may be off by this much.
_USUAL_SHARE = 2 * UNFAMILIAR_BELOW
_SURPRISE = 0.01


def rows_of(X: Encoded, which: Any) -> Encoded:
    return Encoded(X.features[which], X.encoding, None if X.unknown is None else X.unknown[which])


def contributions(estimator: Any, X: Encoded, bands: int | None) -> dict[str, np.ndarray]:
    """For each output: the expected value, and what each column or band adds to it."""
    names, shown = X.encoding.names, X.encoding.used
    if bands:
        parts = np.split(np.array(names, object), band_starts(bands, len(names))[1:])
        names, shown = [f"{part[0]}_to_{part[-1]}" for part in parts], range(bands)
    values = estimator.explain(X, bands=bands).reshape(X.shape[0], -1, len(names))
    expected = np.ravel(estimator.expected_value_)
    outputs = getattr(estimator, "classes_", [column.name for column in X.encoding.targets])
    outputs = outputs if len(outputs) == len(expected) else range(1, len(expected) + 1)
    columns = {}
    for t, output in enumerate(outputs):
        ending = f"_to_{output}" if len(expected) > 1 else ""
        columns[f"expected_value{ending.replace('_to', '_of', 1)}"] = np.full(
            X.shape[0], expected[t]
        )
        columns |= {f"contribution_{names[j]}{ending}": values[:, t, j] for j in shown}
    return columns


class Watch:
    """Counts the unfamiliar rows of a file, and keeps the first value that is far out of range."""

    def __init__(self, estimator: Any, is_asked: bool) -> None:
        self._estimator = estimator
        # If it is asked for, a model from before there was familiarity says that it needs a refit.
        self._judges = is_asked or (
            hasattr(estimator, "familiarity") and _core.Familiarity.suits(estimator._model)
        )
        self._rows = 0
        self._blamed: Counter[str] = Counter()
        self._far = ""

    def judge(self, X: Encoded, kept: np.ndarray, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """Each row's familiarity, and where that is low the column that is most to blame."""
        p_values, blamed = np.ones(len(kept)), np.full(len(kept), None, object)
        if kept.any():
            present = X if kept.all() else rows_of(X, kept)
            self._far = self._far or self._far_value(present, numbers[kept])
            if self._judges:
                p_values[kept] = self._estimator.familiarity(present)
        if (low := p_values < UNFAMILIAR_BELOW).any():
            worst = self._estimator.familiarity(rows_of(X, low), return_columns=True)[1][:, 0]
            in_file = dict(zip(column_names(self._estimator), X.encoding.names, strict=True))
            blamed[low] = [in_file[name] for name in worst]
            self._blamed.update(blamed[low])
        self._rows += int(kept.sum())
        return {"familiarity": p_values, "unfamiliar_in": blamed}

    def _far_value(self, X: Encoded, numbers: np.ndarray) -> str:
        cell = _core.find_far_cell(self._estimator._model, to_table(X.features))
        if cell is None:
            return ""
        name = X.encoding.names[X.encoding.owners[cell.column]]
        return (
            f"Row {numbers[cell.row]} has a value in {name!r} far outside the fit's range, and"
            " later rows may too: do not trust their results."
        )

    def notes(self) -> list[str]:
        count, notes = self._blamed.total(), [self._far] * bool(self._far)
        if not count:
            return notes
        note = (
            f"{count:,} of {counted(self._rows, 'row')} {'is' if count == 1 else 'are'} unfamiliar"
            f" to the model (familiarity below {UNFAMILIAR_BELOW})"
        )
        columns = listed([name for name, _ in self._blamed.most_common(3)])
        if bdtrc(count - 1, self._rows, _USUAL_SHARE) < _SURPRISE:
            note += f", far more than the usual {UNFAMILIAR_BELOW:.0%}, and mostly in {columns}."
        else:
            note += f", as about {UNFAMILIAR_BELOW:.0%} of ordinary rows are."
        return [*notes, f"{note} --familiarity marks them."]
