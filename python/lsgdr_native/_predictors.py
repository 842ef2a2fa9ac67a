"""Regressors and classifiers: on AdaptiveSDR's directions, and with no reduction."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaptive import ADJUSTMENT_CONSTRAINTS, AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    GROUP_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    Classifier,
    GroupedEstimator,
    Reducer,
    Regressor,
    ScalableEstimator,
    core_components,
    count_from,
)
from ._cautions import fallbacks_of, warn_about_fallbacks
from ._curves import DIRECTION_CONSTRAINTS
from ._execution import seed_from
from ._explanation import Explaining
from ._familiarity import Judging, Wary
from ._inputs import Array, TargetCoding

# What each of the core's terms counts as. Three are kernels on all inputs.
_TERMS = ("reduced", "selected", "inputs", "linear", "inputs", "inputs", "curves")
_SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "n_centers": [count_from(1), StrOptions({"auto"})],
    **GROUP_CONSTRAINTS,
    **TABLE_CONSTRAINTS,
    **RUN_CONSTRAINTS,
}
_FAMILY_CONSTRAINTS: dict[str, list[Any]] = {
    "family": [StrOptions({"auto", "gaussian", "poisson", "negative_binomial", "tweedie"})]
}


class KernelRegression(Regressor, ScalableEstimator, Wary):
    """What a regressor whose model is the core's predictor can say about new rows."""

    def _default_coding(self) -> TargetCoding:
        return TargetCoding(() if self._model.outputs == 1 else (self._model.outputs,))

    def _ask(
        self, X: Any, method: str, *arguments: Any, exposure: Any, y: Any = None, wide: bool = False
    ) -> Any:
        """The values of a method of the core's, for rows with their exposure and unknown cells."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        is_scalar = isinstance(exposure, Real)
        columns = {"y": y, "exposure": None if is_scalar else exposure}
        columns = {name: values for name, values in columns.items() if values is not None}
        question = _Question(
            method, arguments, self._coding, wide, tuple(columns), exposure if is_scalar else None
        )
        if method == "predict":
            return self._predict_rows(X, question, *columns.values())
        return self._map_rows(X, question, *columns.values(), with_unknown=True)

    def predict(self, X: Any, return_std: bool = False, *, exposure: Any = None) -> Any:
        """The mean of y at each row, with as many columns as y had. Timedeltas count in days.

        With ``return_std``, also the standard deviation of y about that mean. It includes both the
        noise and the doubt about the fitted function. A model of counts or amounts gives the rate,
        or with ``exposure`` (one for each row, or for all) the mean over that exposure.
        """
        if "_model" not in vars(self):
            check_is_fitted(self)
        if exposure is None:
            mean = self._predict_rows(X, _predict if self._coding.shape else _predict_flat)
        else:
            mean = self._ask(X, "predict", exposure=exposure)
        return (mean, self._ask(X, "predict_deviation", exposure=exposure)) if return_std else mean

    def predict_quantiles(self, X: Any, quantiles: Any, *, exposure: Any = None) -> Any:
        """The quantiles of y at each row, of shape (n, q). They never cross.

        ``quantiles`` holds levels above 0 and below 1. With t targets the shape is (n, t, q), and
        each target has its own quantiles. Those of whole numbers are whole numbers.
        """
        levels = np.atleast_1d(as_numbers("quantiles", quantiles))
        if levels.ndim != 1:
            raise ValueError(f"quantiles has shape {levels.shape}, but must have one dimension.")
        return self._ask(X, "predict_quantiles", levels, exposure=exposure, wide=True)

    def predict_interval(self, X: Any, coverage: float = 0.9, *, exposure: Any = None) -> Any:
        """The ends of an interval that holds y with this chance, of shape (n, 2).

        y is as likely to be above it as below. With t targets the shape is (n, t, 2), and the
        chance is that of each target on its own. A row with an unseen label, or with a gap where
        the fit met none, gets a wider interval.
        """
        if not isinstance(coverage, Real):
            raise ValueError(f"coverage is {coverage!r}, but must be a number between 0 and 1.")
        return self._ask(X, "predict_interval", float(coverage), exposure=exposure, wide=True)

    def log_density(self, X: Any, y: Any, *, exposure: Any = None) -> Any:
        """The logarithm of the density of y at each row, of shape (n,).

        For counts it is that of a probability. With t targets the shape is (n, t), and each target
        has its own density.
        """
        if y is None:
            raise ValueError("y is None, but log_density needs a value for each row.")
        return self._ask(X, "log_density", exposure=exposure, y=y)

    def gradient(self, X: Any) -> Any:
        """The gradient of `predict` at each row, of shape (n, d), in the units of X and y.

        With t targets the shape is (n, t, d). The columns are those of ``encoded_names_``.
        """
        check_is_fitted(self)
        return self._map_rows(X, partial(_gradient, self._coding.shape or ()))


Self = TypeVar("Self", bound="_Regressor")


class _Regressor(MultiOutputMixin, KernelRegression, GroupedEstimator, Explaining, Judging):
    _extras = ("groups", "exposure")

    def fit(
        self: Self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Fit to the rows X and the target y. If that fails, the earlier fit remains.

        Weights are relative, and a row of weight zero is absent. ``groups`` has a label of any
        type for each row, such as a patient's: the groups, not the rows, then count as independent.
        It may also be the name of the column of X that holds them, which is then no input.
        ``exposure`` is the time, area or number at risk over which each row's y was counted.
        """
        return self._fit(self._preparing(X, y, sample_weight, groups=groups, exposure=exposure))

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R² of the predictions, over the ``exposure`` if there is one."""
        if exposure is None:
            return super().score(X, y, sample_weight)
        from sklearn.metrics import r2_score

        return r2_score(y, self.predict(X, exposure=exposure), sample_weight=sample_weight)

    def _publish(self) -> None:
        super()._publish()
        self.family_ = self._model.family.name


class _Classifier(Classifier, GroupedEstimator, Explaining, Judging):
    def _target_type(self) -> str:
        return "classes"

    def _publish(self) -> None:
        super()._publish()
        if self._coding.class_count != self._model.classes:
            raise ValueError(
                f"The model has {self._model.classes} classes, but {self._coding.class_count}"
                " labels."
            )

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities, with a column for each of ``classes_``."""
        return self._predict_rows(X, _predict)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        return self._predict_rows(X, _predict_logarithms)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._predict_rows(X, partial(_predict_label, self.classes_))


class PredictingReducer(Reducer):
    """A reducer whose model is the core's predictor."""

    _model_type: ClassVar[Any] = _core.Predictor

    def transform(self, X: Any) -> Any:
        """Project rows on the directions: ``(X - mean_) @ components_.T``."""
        return self._map_rows(X, _transform)


class _SDRPredictor(GroupedEstimator, PredictingReducer, AdaptiveReducer):
    _parameter_constraints: dict[str, list[Any]] = {
        "metric": [StrOptions({"auto", "reduced", "inputs"})],
        "loadings": [StrOptions({"auto", "sparse", "dense"})],
        "warp_inputs": ["boolean"],
        **ADJUSTMENT_CONSTRAINTS,
        **COMPONENT_CONSTRAINTS,
        **DIRECTION_CONSTRAINTS,
        **_SHARED_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        directions: str = "linear",
        adjust_for: Any = None,
        metric: str = "auto",
        loadings: str = "auto",
        warp_inputs: bool = False,
        n_centers: int | str = "auto",
        groups: str | None = None,
        missing: str = "fill",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.SdrPredictorOptions:
        options = _core.SdrPredictorOptions()
        options.components = core_components(self.n_components)
        options.loadings = getattr(_core.Loadings, self.loadings)
        options.warp_inputs = bool(self.warp_inputs)
        options.set_adjust_for(self._adjusted_features(self.adjust_for))
        options.directions = getattr(_core.Directions, self.directions)
        options.family = getattr(_core.TargetFamily, getattr(self, "family", "auto"))
        options.set_inputs(self._inputs())
        options.metric = getattr(_core.Metric, self.metric)
        options.centres = core_components(self.n_centers)
        options.seed = seed_from(self.random_state)
        return options

    def _publish(self) -> None:
        super()._publish()
        self.metric_weights_ = dict.fromkeys(_TERMS, 0.0)
        for term, share in zip(_TERMS, self._vector("predictor.blend").tolist(), strict=True):
            self.metric_weights_[term] += share
        self.sufficiency_ = self._number("predictor.sufficiency")
        self.curved_sufficiency_ = self._number("predictor.curved_sufficiency")
        unexplained = self._number("predictor.unexplained")
        self.held_out_skill_ = None if unexplained is None else 1 - unexplained

    def _number(self, name: str) -> float | None:
        return self._array(name).item() if self._model.has(name) else None


class SDRRegressor(_Regressor, _SDRPredictor):
    """`AdaptiveSDR` and a regression in one fit, with no tuning.

    y may have several columns. The prediction fades to y's mean as the evidence for it does.

    Beside those below, it has the other attributes of `AdaptiveSDR`.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    directions
        As in `AdaptiveSDR`.
    adjust_for
        As in `AdaptiveSDR`. The prediction also uses the columns that are adjusted for.
    metric : {"auto", "reduced", "inputs"}
        With "reduced" the prediction depends on ``transform(X)`` alone. With "inputs" it ignores
        the directions. "auto" blends both by held-out error.
    family : {"auto", "gaussian", "poisson", "negative_binomial", "tweedie"}
        The law of y. "gaussian" fits the mean by least squares, with errors of any shape. The last
        three are for counts, and for amounts that may be zero. "auto" goes by the evidence, and
        sets aside gross outliers of y, which no named family does.
    loadings : {"auto", "sparse", "dense"}
        As in `AdaptiveSDR`.
    warp_inputs : bool
        As in `AdaptiveSDR`. Every term of the prediction then sees the warped inputs.
    n_centers : int or "auto"
        The number of rows that carry kernels. "auto" takes as many as lower the held-out error,
        up to 2048.
    groups : str, optional
        The column of X that holds each row's group, as an alternative to ``groups`` in `fit`.
    missing : {"fill", "error"}
        "fill" gives a missing cell its column's mean, and lets the fact that it is missing carry
        signal.
    random_state : int, Generator, RandomState or None
        Picks the centres and the samples. None picks afresh in every fit.
    n_jobs : int, optional
        Threads. By default, as many as OpenMP allows. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    metric_weights_ : dict
        The share in the prediction of the link of the directions ("reduced"), of kernels on the
        inputs in ``support_`` ("selected") and on all inputs ("inputs"), of a ridge regression on
        all inputs ("linear"), and of a link of curved indices ("curves"). All are 0 for a constant.
    family_ : str
        The family that was fitted.
    held_out_skill_ : float
        The share of the variance of y, or of Brier's score, that held-out predictions explain.
    sufficiency_ : float or None
        The share of the model's held-out skill that the directions alone keep. Below 0.95, a
        picture of them leaves something out. None unless ``metric`` is "auto" and there is skill.
    curved_sufficiency_ : float or None
        Likewise for curved directions, in a fit of linear ones.
    feature_importances_ : ndarray of shape (d,)
        How far the predicted mean and spread, or the probabilities, move when an input takes its
        value from another row: the mean squared change, scaled to sum to 1. A change that could be
        chance is first shrunk by the input's q-value, unless the loadings are dense.
    """

    _kind = "sdr_regressor"
    _parameter_constraints = {**_SDRPredictor._parameter_constraints, **_FAMILY_CONSTRAINTS}

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        directions: str = "linear",
        adjust_for: Any = None,
        metric: str = "auto",
        loadings: str = "auto",
        warp_inputs: bool = False,
        family: str = "auto",
        n_centers: int | str = "auto",
        groups: str | None = None,
        missing: str = "fill",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())


class SDRClassifier(_Classifier, _SDRPredictor):
    """`AdaptiveSDR` and a kernel classifier in one fit, with calibrated probabilities.

    The parameters and attributes are those of `SDRRegressor`, but for ``family``, and with
    ``classes_`` as well.
    """

    _kind = "sdr_classifier"


class _KernelPredictor(GroupedEstimator):
    _model_type: ClassVar[Any] = _core.Predictor
    _parameter_constraints: dict[str, list[Any]] = {
        "learn_scales": ["boolean"],
        **_SHARED_CONSTRAINTS,
    }

    def __init__(
        self,
        *,
        learn_scales: bool = True,
        n_centers: int | str = "auto",
        groups: str | None = None,
        missing: str = "fill",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.KernelPredictorOptions:
        options = _core.KernelPredictorOptions()
        options.learn_scales = bool(self.learn_scales)
        options.family = getattr(_core.TargetFamily, getattr(self, "family", "auto"))
        options.set_inputs(self._inputs())
        options.centres = core_components(self.n_centers)
        options.seed = seed_from(self.random_state)
        return options

    def _publish(self) -> None:
        super()._publish()
        self.fallbacks_ = fallbacks_of(self)
        self.__dict__.pop("feature_importances_", None)
        if self._model.has("importances"):
            self.feature_importances_ = self._vector("importances")

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4, cells_only=True)


class KernelRegressor(_Regressor, _KernelPredictor):
    """The predictor of `SDRRegressor` with no reduction.

    Put it after any reducer to score that reducer's directions, or use it alone as a baseline.

    Parameters
    ----------
    learn_scales : bool
        Whether each input gets its own scale. If not, the kernel has one width for all
        standardised inputs.
    family
        As in `SDRRegressor`.
    n_centers
        As in `SDRRegressor`.
    groups
        As in `SDRRegressor`.
    missing
        As in `SDRRegressor`.
    random_state
        As in `SDRRegressor`.
    n_jobs
        As in `SDRRegressor`.
    verbose
        As in `SDRRegressor`.

    Attributes
    ----------
    feature_importances_, fallbacks_
        As in `SDRRegressor`.
    """

    _kind = "kernel_regressor"
    _parameter_constraints = {**_KernelPredictor._parameter_constraints, **_FAMILY_CONSTRAINTS}

    def __init__(
        self,
        *,
        learn_scales: bool = True,
        family: str = "auto",
        n_centers: int | str = "auto",
        groups: str | None = None,
        missing: str = "fill",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())


class KernelClassifier(_Classifier, _KernelPredictor):
    """The predictor of `SDRClassifier` with no reduction. See `KernelRegressor`."""

    _kind = "kernel_classifier"


def as_numbers(name: str, values: Any) -> Array:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


@dataclass
class _Question:
    """A call of a method of the core's predictor, to be made on each slice of the rows."""

    method: str
    arguments: tuple[Any, ...]
    coding: TargetCoding
    wide: bool  # Whether each target has several values.
    columns: tuple[str, ...]  # The names of those that come with the rows.
    exposure: Any  # Of all rows, if it is one number.

    def __call__(self, model: _core.Predictor, X: _core.Table, *columns: Any) -> Array:
        given = dict(zip((*self.columns, "unknown"), columns, strict=False))
        if "y" in given:
            given["y"] = as_numbers("y", self.coding.as_array(given["y"]))
        if "exposure" in given:
            given["exposure"] = as_numbers("exposure", given["exposure"])
        elif self.exposure is not None:
            given["exposure"] = np.full(X.rows, float(self.exposure))
        values = getattr(model, self.method)(X, *self.arguments, **given)
        last = (values.shape[1] // model.outputs,) if self.wide else ()
        return values.reshape(len(values), *(self.coding.shape or ()), *last)


def _gradient(targets: tuple[int, ...], model: _core.Predictor, X: _core.Table) -> Array:
    return model.gradient(X).reshape(X.rows, *targets, model.features)


def _transform(model: _core.Predictor, X: _core.Table) -> Array:
    return _core.Projection(model).transform(X)


def _predict(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X)


def _predict_logarithms(model: _core.Predictor, X: _core.Table) -> Array:
    return np.log(np.maximum(model.predict(X), np.finfo(float).tiny))


def _predict_flat(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X).ravel()


def _predict_label(classes: Array, model: _core.Predictor, X: _core.Table) -> Array:
    return classes[model.predict(X).argmax(axis=1)]
