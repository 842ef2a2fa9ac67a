"""Survival curves for censored times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaptive import ADJUSTMENT_CONSTRAINTS, AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    GROUP_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    GroupedEstimator,
    core_components,
)
from ._curves import DIRECTION_CONSTRAINTS
from ._execution import seed_from
from ._explanation import Explaining
from ._familiarity import Judging
from ._inputs import Array, check_weights
from ._targets import TargetCoding, as_durations, holds_durations, in_days, split_censored


@dataclass(frozen=True, eq=False)
class StepFunction:
    """One row's curve, to be called with a time or with several, as scikit-survival's are.

    It is ``start`` before the first of the times ``x``, and ``y[i]`` from ``x[i]`` to the next.
    """

    x: Array
    y: Array
    start: float

    @property
    def domain(self) -> tuple[Any, Any]:
        """From 0 to the last step. Beyond it the curve stays level."""
        return 0 * self.x[-1], self.x[-1]

    def __call__(self, times: Any) -> Any:
        coding = TargetCoding((), is_duration=holds_durations(self.x))
        steps = np.searchsorted(in_days(self.x), _check_times(times, coding), "right")
        values = np.where(steps > 0, self.y[steps - 1], self.start)
        return values if np.ndim(times) else values[0]


class SDRSurvival(GroupedEstimator, AdaptiveReducer, Explaining, Judging):
    """`AdaptiveSDR` and survival curves in one fit, for times that may be censored.

    y is a structured array of event and time, as in scikit-survival:
    ``np.rec.fromarrays([event, time])``, where ``event`` is False if the row was censored. It
    may also be a frame of the time and a 0/1 event, as in lifelines. Times are numbers or
    timedeltas. Hazards need not be proportional, and the censoring may depend on X.

    Beside those below, it has every attribute of `AdaptiveSDR`.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    metric : {"auto", "reduced", "inputs"}
        With "reduced" the curves depend on ``transform(X)`` alone. With "inputs" they are smooth
        in all inputs. "auto" blends the two by their held-out likelihood.
    directions
        As in `AdaptiveSDR`.
    adjust_for
        As in `AdaptiveSDR`.
    groups
        As in `AdaptiveSDR`.
    missing : {"fill", "error"}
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
    event_times_, unique_times_ : ndarray
        The times at which the curves fall, ascending. The second is scikit-survival's name.
    metric_weights_ : dict
        The shares of "reduced" and "inputs" in the blend.
    """

    _kind = "sdr_survival"
    _model_type: ClassVar[Any] = _core.SurvivalModel
    _parameter_constraints: dict[str, list[Any]] = {
        "metric": [StrOptions({"auto", "reduced", "inputs"})],
        **ADJUSTMENT_CONSTRAINTS,
        **COMPONENT_CONSTRAINTS,
        **DIRECTION_CONSTRAINTS,
        **GROUP_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        metric: str = "auto",
        directions: str = "linear",
        adjust_for: Any = None,
        groups: str | None = None,
        missing: str = "fill",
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
        options.set_adjust_for(self._adjusted_features(self.adjust_for))
        options.directions = getattr(_core.Directions, self.directions)
        options.seed = seed_from(self.random_state)
        options.set_inputs(self._inputs())
        return options

    def _publish(self) -> None:
        super()._publish()
        times = self._model.event_times().ravel()
        self.event_times_ = as_durations(times) if self._coding.is_duration else times
        self.unique_times_ = self.event_times_
        share = self._model.reduced_share
        self.metric_weights_ = {"reduced": share, "inputs": 1 - share}

    def predict(self, X: Any) -> Any:
        """Each row's risk, from 0 to 1: the chance of its event by the time of a typical event."""
        return self._predict_rows(X, _predict_risk)

    def predict_survival(self, X: Any, times: Any) -> Any:
        """The chance that each row's event comes after each of ``times``: shape (n, len(times)).

        ``times`` are timedeltas if those of the fit were, and otherwise numbers in its units. Past
        the last of ``event_times_`` the data says nothing, and the curves stay level.
        """
        check_is_fitted(self)
        return self._predict_rows(X, partial(_predict_survival, _check_times(times, self._coding)))

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Any:
        """Each row's survival curve, as a function of time.

        With ``return_array``, the curves' values at ``event_times_``, a row for each.
        """
        return self._curves(X, _predict_survival, 1, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Any:
        """Each row's cumulative hazard, in the form of `predict_survival_function`.

        As in Nelson and Aalen's estimate, it sums the chance of the event at each time, given that
        the row has come so far. So it stays finite where a survival curve ends at 0.
        """
        return self._curves(X, _predict_cumulative_hazard, 0, return_array)

    def _curves(self, X: Any, predict: Callable[..., Array], start: float, as_array: bool) -> Any:
        check_is_fitted(self)
        values = self._predict_rows(X, partial(predict, self._model.event_times().ravel()))
        if as_array:
            return values
        return np.array([StepFunction(self.event_times_, y, start) for y in np.asarray(values)])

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


def _check_times(times: Any, coding: TargetCoding) -> Array:
    given = np.atleast_1d(times)
    if given.ndim > 1 or not (given.dtype.kind in "iuf" or holds_durations(given)):
        raise ValueError(
            f"times has shape {given.shape} and dtype {given.dtype}, but must be a time or a list"
            " of times: numbers in the units of y, or timedeltas."
        )
    coding.check_unit("times", given)
    if given.dtype == object and not all(holds_durations(time) for time in given[:, None]):
        raise ValueError("times holds timedeltas and other values, but must hold one kind.")
    values = np.asarray(in_days(given), float)
    if (wrong := ~(values >= 0)).any():
        raise ValueError(f"times holds {given[wrong][0]}, but must hold times of 0 or more.")
    return values


def _predict_risk(model: _core.SurvivalModel, X: _core.Table) -> Array:
    return model.predict(X)[:, 0]


def _predict_survival(times: Array, model: _core.SurvivalModel, X: _core.Table) -> Array:
    return model.predict_survival(X, times)


def _predict_cumulative_hazard(times: Array, model: _core.SurvivalModel, X: _core.Table) -> Array:
    after = model.predict_survival(X, times)
    before = np.column_stack([np.ones(len(after)), after[:, :-1]])
    return np.cumsum(1 - np.divide(after, before, np.zeros_like(after), where=before > 0), axis=1)
