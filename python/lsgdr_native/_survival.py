"""Survival curves for censored times."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from . import _core
from ._adaptive import AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    DEFAULT_MISSING,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    GroupedEstimator,
    core_components,
)
from ._execution import seed_from
from ._inputs import Array, check_weights
from ._targets import TargetCoding, split_censored


class SDRSurvival(GroupedEstimator, AdaptiveReducer):
    """`AdaptiveSDR` and survival curves in one fit, for times that may be censored.

    y is a structured array of event and time, as in scikit-survival:
    ``np.rec.fromarrays([event, time])``, where ``event`` is False if the row was censored. Hazards
    need not be proportional, and the censoring may depend on X.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    metric : {"auto", "reduced", "inputs"}
        With "reduced" the curves depend on ``transform(X)`` alone. With "inputs" they are smooth
        in all inputs. "auto" blends the two by their held-out likelihood.
    missing : {"error", "fill"}
        "fill" gives a missing cell its column's mean, and lets the fact that it is missing carry
        signal.
    random_state : int, Generator, RandomState or None
        Picks the centres, the folds and the sample.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    event_times_ : ndarray
        The times at which the curves fall, ascending.
    metric_weights_ : dict
        The shares of "reduced" and "inputs" in the blend.

    It also has every attribute of `AdaptiveSDR`.
    """

    _kind = "sdr_survival"
    _model_type: ClassVar[Any] = _core.SurvivalModel
    _parameter_constraints: dict[str, list[Any]] = {
        "metric": [StrOptions({"auto", "reduced", "inputs"})],
        **COMPONENT_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        metric: str = "auto",
        missing: str = DEFAULT_MISSING,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _target_type(self) -> str:
        return "times"

    def _default_coding(self) -> TargetCoding:
        return TargetCoding((), is_censored=True)

    def _options(self) -> _core.SurvivalOptions:
        options = _core.SurvivalOptions()
        options.components = core_components(self.n_components)
        options.metric = getattr(_core.Metric, self.metric)
        options.seed = seed_from(self.random_state)
        options.set_inputs(self._inputs())
        return options

    def _publish(self) -> None:
        super()._publish()
        self.event_times_ = self._model.event_times().ravel()
        share = self._model.reduced_share
        self.metric_weights_ = {"reduced": share, "inputs": 1 - share}

    def predict(self, X: Any) -> Any:
        """Each row's risk, from 0 to 1: the chance of its event by the time of a typical event."""
        return self._map_rows(X, _predict_risk)

    def predict_survival(self, X: Any, times: Any) -> Any:
        """The chance that each row's event comes after each of ``times``: shape (n, len(times)).

        Past the last of ``event_times_`` the data says nothing, and the curves stay level.
        """
        times = np.asarray(times)
        if times.ndim > 1 or times.dtype.kind not in "iuf":
            raise ValueError(
                f"times has shape {times.shape} and dtype {times.dtype}, but must be a number or a"
                " list of numbers, in the units of y."
            )
        return self._map_rows(X, partial(_predict_survival, times.astype(float).ravel()))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of ``predict(X)``: 0.5 for chance, and 1 for a perfect order."""
        risk, y, weights = self._predicted_beside(X, y, sample_weight)
        return concordance(*split_censored(y), risk, weights)


def concordance(time: Any, event: Any, risk: Any, sample_weight: Any = None) -> float:
    """Of the pairs whose order in time is known, the share that ``risk`` puts in that order."""
    return _core.concordance(*_follow_up(time, event, sample_weight), np.asarray(risk, float))


def kaplan_meier(time: Any, event: Any, sample_weight: Any = None) -> tuple[Array, Array]:
    """The distinct event times, and the estimated chance of outliving each."""
    time, event, weights = _follow_up(time, event, sample_weight)
    steps = np.unique(time[event != 0])
    return steps, _core.kaplan_meier(time, event, weights, steps)[:, 0]


def _follow_up(time: Any, event: Any, sample_weight: Any) -> tuple[Array, Array, Array]:
    weights = check_weights(sample_weight, len(time))
    weights = np.ones(len(time)) if weights is None else weights
    return np.require(time, float, "A"), np.require(event, float, "A"), weights


def _predict_risk(model: _core.SurvivalModel, X: _core.Table) -> Array:
    return model.predict(X)[:, 0]


def _predict_survival(times: Array, model: _core.SurvivalModel, X: _core.Table) -> Array:
    return model.predict_survival(X, times)
