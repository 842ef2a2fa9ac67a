"""Regressors and classifiers: on AdaptiveSDR's directions, and with no reduction."""

from functools import partial
from typing import Any, ClassVar

from sklearn.base import MultiOutputMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaptive import AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    Classifier,
    GroupedEstimator,
    Regressor,
    core_components,
    count_from,
)
from ._execution import seed_from
from ._inputs import Array, TargetCoding

_SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "n_centers": [count_from(1), StrOptions({"auto"})],
    **TABLE_CONSTRAINTS,
    **RUN_CONSTRAINTS,
}


class _Regressor(MultiOutputMixin, Regressor, GroupedEstimator):
    def _default_coding(self) -> TargetCoding:
        return TargetCoding(() if self._model.outputs == 1 else (self._model.outputs,))

    def predict(self, X: Any) -> Any:
        """The mean of y at each row, with as many columns as y had."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._map_rows(X, _predict if self._coding.shape else _predict_flat)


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


class _SDRPredictor(GroupedEstimator, AdaptiveReducer):
    _model_type: ClassVar[Any] = _core.Predictor
    _parameter_constraints: dict[str, list[Any]] = {
        "metric": [StrOptions({"auto", "reduced", "inputs"})],
        **COMPONENT_CONSTRAINTS,
        **_SHARED_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        metric: str = "auto",
        n_centers: int | str = "auto",
        missing: str = "error",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.SdrPredictorOptions:
        options = _core.SdrPredictorOptions()
        options.components = core_components(self.n_components)
        options.metric = getattr(_core.Metric, self.metric)
        options.centres = core_components(self.n_centers)
        options.seed = seed_from(self.random_state)
        return options

    def _publish(self) -> None:
        super()._publish()
        weights = self._vector("predictor.blend").tolist()
        self.metric_weights_ = dict(zip(("reduced", "selected", "inputs"), weights, strict=True))

    def transform(self, X: Any) -> Any:
        """Project rows on the directions: ``(X - mean_) @ components_.T``."""
        return self._map_rows(X, _transform)


class SDRRegressor(_Regressor, _SDRPredictor):
    """`AdaptiveSDR` and a kernel regression in one fit, with no tuning.

    y may have several columns. When it looks independent of X, the prediction is its mean.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    metric : {"auto", "reduced", "inputs"}
        Where the kernel measures distances. With "reduced" the prediction depends on
        ``transform(X)`` alone. With "inputs" each input has a learned scale. "auto" blends them
        by held-out error.
    n_centers : int or "auto"
        The number of rows that carry kernels. "auto" takes as many as lower the held-out error,
        up to 1024.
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
        ``support_`` ("selected") and on all inputs ("inputs"). All are 0 for a constant
        prediction.

    It also has all the attributes of `AdaptiveSDR`.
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
        missing: str = "error",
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
    """

    _kind = "kernel_regressor"


class KernelClassifier(_Classifier, _KernelPredictor):
    """The predictor of `SDRClassifier` with no reduction. See `KernelRegressor`."""

    _kind = "kernel_classifier"


def _transform(model: _core.Predictor, X: _core.Table) -> Array:
    return _core.Projection(model).transform(X)


def _predict(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X)


def _predict_flat(model: _core.Predictor, X: _core.Table) -> Array:
    return model.predict(X).ravel()


def _predict_label(classes: Array, model: _core.Predictor, X: _core.Table) -> Array:
    return classes[model.predict(X).argmax(axis=1)]
