"""Whether new rows are like the training rows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import CoreEstimator
from ._cautions import DataWarning
from ._columns import Array
from ._explanation import column_names, column_of_features, padded
from ._tables.encoding import Encoding

_MOST_BLAMED = 3


class FarRowWarning(DataWarning):
    """A row to be predicted has a value far outside its column's training range."""


class Wary(CoreEstimator):
    """An estimator that warns of rows far outside the training range."""

    def _predict_rows(self, X: Any, function: Callable[..., Array], *columns: Any) -> Any:
        names = vars(self).get("feature_names_in_")
        return self._map_rows(X, partial(_warily, self._encoding, names, function), *columns)


class Judging(Wary):
    """An estimator whose model holds a summary of its training rows."""

    def familiarity(self, X: Any, return_columns: bool = False) -> Any:
        """For each row, a p-value that it is like the training rows, of shape (n,).

        It is the share of held-out rows that lie as far out, along the data's main axes or off
        them. So about 5% of ordinary rows fall below 0.05. With groups, it is for a new group.

        With ``return_columns``, also the names of the three columns that are most to blame for each
        row's distance, the worst first: an array of shape (n, 3), or narrower if X is.
        """
        check_is_fitted(self)
        inputs = column_of_features(self).astype(float)
        p_values = self._map_rows(X, partial(_p_values, inputs))
        if not return_columns:
            return p_values
        return p_values, self._map_rows(X, partial(_blamed, inputs, column_names(self)))


def _p_values(inputs: Array, model: _core.Model, X: _core.Table) -> Array:
    return _core.Familiarity(model, inputs).p_values(X).ravel()


def _blamed(inputs: Array, names: Array, model: _core.Model, X: _core.Table) -> Array:
    shares = padded(_core.Familiarity(model, inputs).blame(X), len(names))
    return names[np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_BLAMED]]


def _warily(
    encoding: Encoding | None,
    names: Array | None,
    function: Callable[..., Array],
    model: _core.Model,
    X: _core.Table,
    *columns: Any,
) -> Array:
    values = function(model, X, *columns)
    if (cell := _core.find_far_cell(model, X)) is not None:
        column: Any = int(encoding.owners[cell.column]) if encoding else cell.column
        if names is not None:
            column = encoding.names[column] if encoding else names[column]
        # Python remembers each text that it has shown, so this one holds no value.
        message = (
            f"X has a value in column {column!r} that is far outside the training range, so that"
            " row's prediction is not to be trusted. familiarity(X) finds such rows."
        )
        warnings.warn(message, FarRowWarning, stacklevel=2)
    return values
