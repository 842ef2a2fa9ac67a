"""Each column's contribution to each prediction."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import CoreEstimator
from ._columns import Array


def column_names(estimator: Any) -> Array:
    """The names of the raw columns, with those that the fit left out."""
    encoding = estimator._encoding
    return np.array(encoding.names, object) if encoding else estimator.encoded_names_


def column_of_features(estimator: Any) -> Array:
    """For each of the core's features, the number of its raw column."""
    encoding = estimator._encoding
    return encoding.owners if encoding else np.arange(estimator._model.features)


def band_starts(bands: Any, columns: int) -> Array:
    """The first column of each band, from their number or from those positions themselves."""
    if isinstance(bands, Integral) and not isinstance(bands, bool) and 1 <= int(bands) <= columns:
        return np.arange(int(bands)) * columns // int(bands)
    starts = np.asarray(bands)
    is_list = starts.ndim == 1 and starts.size > 0 and starts.dtype.kind in "iu"
    if not (is_list and starts[0] == 0 and (starts[1:] > starts[:-1]).all()):
        starts = np.array([columns])
    if starts[-1] >= columns:
        raise ValueError(
            f"bands is {bands!r}, but must be a number of bands from 1 to {columns}, or the"
            f" position of each band's first column: rising from 0, and below {columns}."
        )
    return starts


def padded(values: Array, width: int) -> Array:
    """With zeros for the last inputs, if the core has not heard of them: they have no feature."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, width - values.shape[-1])])


class Explaining(CoreEstimator):
    """An estimator whose model the core can explain."""

    def _explained_shape(self) -> tuple[int, ...]:
        if (classes := self._coding.classes) is not None:
            return (len(classes),) if len(classes) != 2 else ()
        return self._coding.shape or ()

    @property
    def expected_value_(self) -> Any:
        """The mean of what `explain` explains, over rows that stand for the training rows.

        It is a number, or has an entry for each target or for each of more than two classes.
        """
        check_is_fitted(self)
        try:
            explainer = _core.Explainer(self._model, np.zeros(self._model.features))
        except ValueError as error:
            raise NotFittedError(str(error)) from None  # An AttributeError too, for hasattr.
        return explainer.expected_values().reshape(self._explained_shape())[()]

    def explain(self, X: Any, *, bands: Any = None) -> Any:
        """Each column's contribution to each row's prediction, of shape (n, d).

        With ``expected_value_`` a row's contributions sum to its prediction: the mean of y, the
        logarithm of the rate for counts and amounts, the log odds of the second of two classes, or
        the risk for censored times. With t targets, or t > 2 classes, the shape is (n, t, d), and
        each class has its log odds against all the others.

        They are Shapley values, estimated along a fixed set of orders of the columns. They say what
        the model does, and not what causes y. A row takes as long as some thousands of predictions.

        For a spectrum, ``bands`` joins neighbouring columns, and the last axis has an entry for
        each band. It is a number of equal bands, or the position of each band's first column.
        """
        check_is_fitted(self)
        inputs, width = column_of_features(self), len(column_names(self))
        if bands is not None:
            starts = band_starts(bands, width)
            inputs, width = np.searchsorted(starts, inputs, "right") - 1, len(starts)
        shape = self._explained_shape()
        return self._map_rows(X, partial(_explain, inputs.astype(float), shape, width))


def _explain(
    inputs: Array, shape: tuple[int, ...], width: int, model: _core.Model, X: _core.Table
) -> Array:
    explainer = _core.Explainer(model, inputs)
    return padded(explainer.explain(X).reshape(X.rows, *shape, explainer.inputs), width)
