"""Regressors and classifiers: on AdaptiveSDR's directions, and with no reduction."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaptive import AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    DEFAULT_MISSING,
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
from ._execution import seed_from
from ._inputs import Array, TargetCoding

# What each of the core's terms counts as. Three are kernels on all inputs.
_TERMS = ("reduced", "selected", "inputs", "linear", "inputs", "inputs")
_SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "n_centers": [count_from(1), StrOptions({"auto"})],
    **TABLE_CONSTRAINTS,
    **RUN_CONSTRAINTS,
}


class KernelRegression(Regressor, ScalableEstimator):
    """What a regressor whose model is the core's predictor can say about new rows."""

    def _default_coding(self) -> TargetCoding:
        return TargetCoding(() if self._model.outputs == 1 else (self._model.outputs,))

    def _for_each_target(self, X: Any, method: str, *arguments: Any, width: bool = False) -> Any:
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._map_rows(X, partial(_call, method, arguments, self._coding.shape or (), width))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean of y at each row, with as many columns as y had.

        With ``return_std``, also the standard deviation of y about that mean. It includes both the
        noise and the doubt about the fitted function.
        """
        if "_model" not in vars(self):
            check_is_fitted(self)
        mean = self._map_rows(X, _predict if self._coding.shape else _predict_flat)
        return (mean, self._for_each_target(X, "predict_deviation")) if return_std else mean

    def predict_quantiles(self, X: Any, quantiles: Any) -> Any:
        """The quantiles of y at each row, of shape (n, q). They never cross.

        ``quantiles`` holds levels above 0 and below 1. With t targets the shape is (n, t, q), and
        each target has its own quantiles.
        """
        levels = np.atleast_1d(as_numbers("quantiles", quantiles))
        if levels.ndim != 1:
            raise ValueError(f"quantiles has shape {levels.shape}, but must have one dimension.")
        return self._for_each_target(X, "predict_quantiles", levels, width=True)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """The ends of an interval that holds y with this chance, of shape (n, 2).

        y is as likely to be above it as below. With t targets the shape is (n, t, 2), and the
        chance is that of each target on its own.
        """
        if not isinstance(coverage, Real):
            raise ValueError(f"coverage is {coverage!r}, but must be a number between 0 and 1.")
        return self._for_each_target(X, "predict_interval", float(coverage), width=True)

    def log_density(self, X: Any, y: Any) -> Any:
        """The logarithm of the density of y at each row, of shape (n,).

        For counts it is that of a probability. With t targets the shape is (n, t), and each target
        has its own density.
        """
        check_is_fitted(self)
        if y is None:
            raise ValueError("y is None, but log_density needs a value for each row.")
        return self._map_rows(X, partial(_log_density, self._coding.shape or ()), y)

    def gradient(self, X: Any) -> Any:
        """The gradient of `predict` at each row, of shape (n, d), in the units of X and y.

        With t targets the shape is (n, t, d). The columns are those of ``encoded_names_``.
        """
        return self._for_each_target(X, "gradient", width=True)


class _Regressor(MultiOutputMixin, KernelRegression, GroupedEstimator):
    pass


class _Classifier(Classifier, GroupedEstimator):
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
        return self._map_rows(X, _predict)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._map_rows(X, partial(_predict_label, self.classes_))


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
        **COMPONENT_CONSTRAINTS,
        **_SHARED_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        metric: str = "auto",
        loadings: str = "auto",
        warp_inputs: bool = False,
        n_centers: int | str = "auto",
        missing: str = DEFAULT_MISSING,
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
        options.set_inputs(self._inputs())
        options.metric = getattr(_core.Metric, self.metric)
        options.centres = core_components(self.n_centers)
        options.seed = seed_from(self.random_state)
        return options

    def _publish(self) -> None:
        super()._publish()
        self.metric_weights_ = dict.fromkeys(_TERMS, 0.0)
        # A model from before the linear term has only three shares.
        for term, share in zip(_TERMS, self._vector("predictor.blend").tolist(), strict=False):
            self.metric_weights_[term] += share
        known = self._model.has("predictor.sufficiency")
        self.sufficiency_ = self._array("predictor.sufficiency").item() if known else None


class SDRRegressor(_Regressor, _SDRPredictor):
    """`AdaptiveSDR` and a kernel regression in one fit, with no tuning.

    y may have several columns. When it looks independent of X, the prediction is its mean.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    metric : {"auto", "reduced", "inputs"}
        Where the kernel measures distances. With "reduced" the prediction depends on
        ``transform(X)`` alone. With "inputs" it ignores the directions. "auto" blends both by
        held-out error.
    loadings : {"auto", "sparse", "dense"}
        As in `AdaptiveSDR`.
    warp_inputs : bool
        As in `AdaptiveSDR`. Every term of the prediction then sees the warped inputs.
    n_centers : int or "auto"
        The number of rows that carry kernels. "auto" takes as many as lower the held-out error,
        up to 2048.
    missing : {"error", "fill"}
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
        The share in the prediction of the kernels on the directions ("reduced"), on the inputs in
        ``support_`` ("selected") and on all inputs ("inputs"), and of a ridge regression on all
        inputs ("linear"). All are 0 for a constant prediction.
    sufficiency_ : float or None
        The share of the model's held-out skill that the directions alone keep. Below 0.95, a
        picture of them leaves something out. None unless ``metric`` is "auto" and there is skill.
    feature_importances_ : ndarray of shape (d,)
        How far the predicted mean and spread, or the probabilities, move when an input takes its
        value from another row: the mean squared change, scaled to sum to 1.

    It also has the other attributes of `AdaptiveSDR`.
    """

    _kind = "sdr_regressor"


class SDRClassifier(_Classifier, _SDRPredictor):
    """`AdaptiveSDR` and a kernel classifier in one fit, with calibrated probabilities.

    When y looks independent of X, the probabilities are the classes' shares. The parameters and
    attributes are those of `SDRRegressor`, with ``classes_`` as well.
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
        missing: str = DEFAULT_MISSING,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.KernelPredictorOptions:
        options = _core.KernelPredictorOptions()
        options.learn_scales = bool(self.learn_scales)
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
    n_centers, missing, random_state, n_jobs, verbose
        As in `SDRRegressor`.

    Attributes
    ----------
    feature_importances_, fallbacks_
        As in `SDRRegressor`.
    """

    _kind = "kernel_regressor"


class KernelClassifier(_Classifier, _KernelPredictor):
    """The predictor of `SDRClassifier` with no reduction. See `KernelRegressor`."""

    _kind = "kernel_classifier"


def as_numbers(name: str, values: Any) -> Array:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def _call(
    method: str,
    arguments: tuple[Any, ...],
    targets: tuple[int, ...],
    width: bool,
    model: _core.Predictor,
    X: _core.Table,
) -> Array:
    """A method's values with an axis for the targets, if y had one, and then one of that width."""
    values = getattr(model, method)(X, *arguments)
    last = (values.shape[1] // model.outputs,) if width else ()
    return values.reshape(len(values), *targets, *last)


def _log_density(
    targets: tuple[int, ...], model: _core.Predictor, X: _core.Table, y: Array
) -> Array:
    return _call("log_density", (as_numbers("y", y),), targets, False, model, X)


def _transform(model: _core.Predictor, X: _core.Table) -> Array:
    return _core.Projection(model).transform(X)


def _predict(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X)


def _predict_flat(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X).ravel()


def _predict_label(classes: Array, model: _core.Predictor, X: _core.Table) -> Array:
    return classes[model.predict(X).argmax(axis=1)]
