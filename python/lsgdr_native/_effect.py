"""The effect of a treatment, and the directions along which it varies."""

import json
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaptive import AdaptiveReducer
from ._base import (
    COMPONENT_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    ScalableEstimator,
    _is_dask,
    core_components,
    count_from,
)
from ._cautions import DataWarning, warn_about_fallbacks, worded
from ._chunks import Source, _read, data_in_chunks
from ._columns import Array, is_pandas
from ._execution import seed_from
from ._inputs import Rows
from ._targets import TargetCoding, as_array, is_categorical

_ARMS_NOTE = "arms"
# These change what the figures mean, so they warn.
_ABOUT_MEANING = ("effect_sample", "few_doses", "poor_overlap")


class SDREffect(ScalableEstimator, AdaptiveReducer):
    """The effect of a treatment on y, and the few directions of X along which it varies.

    With two arms, the effect is the mean of y under the second less that under the first. With a
    dose, it is the slope of y for one unit. If y has two classes, its mean is the chance of the
    second. The effect is causal only if X holds all that sways both the treatment and y, and
    nothing that the treatment changes.

    y and the treatment are predicted from X on other rows, and `AdaptiveSDR`'s search runs on what
    is left of them, as in the R-learner.

    Beside those below, it has every attribute of `AdaptiveSDR`, for the effect and not y.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k. "auto" gives 0 unless there is evidence that the effect varies.
    control : label, optional
        The arm that the other is compared with. By default, the first in sorted order.
    metric : {"auto", "reduced", "inputs"}
        With "reduced" the effect depends on ``transform(X)`` alone. With "inputs" it comes from a
        model of y on all inputs and the treatment. "auto" blends the two by their held-out loss.
    sample_rows : int
        Longer data is fitted on a random sample of this size, with a warning.
    missing : {"error", "fill"}
        "fill" gives a missing cell its column's mean, and lets the fact that it is missing carry
        signal.
    random_state : int, Generator, RandomState or None
        Picks the folds, the centres and the sample.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    average_effect_ : float
        The doubly robust mean of the effect, over the rows that have overlap.
    average_effect_standard_error_ : float
        By group, if there are groups.
    average_effect_p_value_ : float
        Of the hypothesis that the average is zero.
    heterogeneity_p_value_ : float
        Of the hypothesis that the effect is the same for all rows. Below 0.02, k is at least 1.
    overlap_ : float
        The share of the rows whose treatment, given X, could well have been another. Below 1 the
        fit warns, and below a quarter it is refused.
    arms_ : ndarray of shape (2,), or None
        The control and the treated arm. None for a dose.
    metric_weights_ : dict
        The shares of "reduced" and "inputs" in the blend.
    """

    _kind = "sdr_effect"
    _model_type: ClassVar[Any] = _core.EffectModel
    _extras = ("treatment", "propensity", "groups")
    _parameter_constraints: dict[str, list[Any]] = {
        "control": [str, Real, "boolean", None],
        "metric": [StrOptions({"auto", "reduced", "inputs"})],
        "sample_rows": [count_from(20)],
        **COMPONENT_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        control: Any = None,
        metric: str = "auto",
        sample_rows: int = 100_000,
        missing: str = "fill",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        treatment: Any = None,
        propensity: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> "SDREffect":
        """Fit to X, the outcome y and the treatment. If that fails, the earlier fit remains.

        ``treatment`` has two values of any type, which are arms, or more numbers, which are doses.
        ``propensity`` is its mean where that is known, as in a trial: the chance of the treated
        arm, or the mean dose. It is one number, or one for each row. Weights are relative.
        With ``groups``, such as villages, the groups count as independent and the rows do not.
        """

        def prepare(draft: Any) -> tuple[_core.Data, TargetCoding]:
            extras = {"treatment": treatment, "propensity": propensity, "groups": groups}
            rows = Rows(X, y, sample_weight, extras)
            draft._new_arms = _arms_of([rows], self.control)
            rows = _coded(rows, draft._new_arms)
            return self._preparing(*rows[:3], **rows.extras)(draft)

        return self._fit(prepare)

    def fit_chunks(self, source: Source) -> "SDREffect":
        """Fit to a sample of data that need not fit in memory.

        ``source`` is a list of chunks, or a function that starts them afresh. A chunk is a tuple
        ``(X, y, sample_weight, treatment)``, which ``propensity`` and ``groups`` may follow. Those
        two and the weights may be None.
        """

        def prepare(draft: Any) -> tuple[_core.Data, TargetCoding]:
            arms = draft._new_arms = _arms_of(_read(source, self._extras), self.control)

            def chunks() -> Iterator[tuple[Any, ...]]:
                for rows in (_coded(rows, arms) for rows in _read(source, self._extras)):
                    yield (*rows[:3], *map(rows.extras.get, self._extras))

            return data_in_chunks(draft, chunks)

        return self._fit(prepare)

    def _target_type(self) -> str:
        return "auto"

    def _options(self) -> _core.EffectOptions:
        options = _core.EffectOptions()
        options.components = core_components(self.n_components)
        options.metric = getattr(_core.Metric, self.metric)
        options.sample_rows = self.sample_rows
        options.seed = seed_from(self.random_state)
        options.set_inputs(self._inputs())
        return options

    def _adopt(
        self, model: _core.Model, coding: TargetCoding | None, metadata: dict[str, Any]
    ) -> None:
        if arms := self.__dict__.pop("_new_arms", None):
            model = model.with_note(_ARMS_NOTE, json.dumps(arms, default=str))
        super()._adopt(model, coding, metadata)

    def _publish(self) -> None:
        super()._publish()
        found = self._model.summary
        self.average_effect_ = found.average
        self.average_effect_standard_error_ = found.standard_error
        self.average_effect_p_value_ = found.p_value
        self.heterogeneity_p_value_ = found.heterogeneity_p_value
        self.overlap_ = found.overlap
        self.metric_weights_ = {"reduced": found.reduced_share, "inputs": 1 - found.reduced_share}
        arms = json.loads(self._model.note(_ARMS_NOTE) or "null") or found.arms().ravel().tolist()
        if not isinstance(arms, list) or len(arms) not in (0, 2):
            raise ValueError(f"The model's note of its arms is damaged: {arms!r}.")
        self.arms_ = np.array(arms) if arms else None

    def _warn_about_fit(self) -> None:
        """An effect that is the same for all rows is a finding, and no cause for a warning."""
        warn_about_fallbacks(self, stacklevel=4, cells_only=True)
        for diagnostic in self._model.diagnostics:
            if diagnostic.code in _ABOUT_MEANING:
                warnings.warn(DataWarning(worded(diagnostic, self), diagnostic), stacklevel=4)
        if self.is_dependent_ and not self.converged_:
            warnings.warn(
                "The effect's directions were still moving at the cap on rounds. Compare them with"
                " those from another random_state.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def effect(self, X: Any) -> Any:
        """The mean effect among rows like each of X. If k is 0, it is ``average_effect_``."""
        return self._map_rows(X, _effect)

    def effect_interval(self, X: Any, coverage: float = 0.95) -> Any:
        """The ends of a confidence interval for ``effect(X)``, of shape (n, 2).

        The coverage holds on average over rows like those of the fit. The interval allows for as
        much variation as the test of heterogeneity would miss, even if k is 0.
        """
        return self._map_rows(X, partial(_effect_interval, _checked(coverage)))

    def average_effect_interval(self, coverage: float = 0.95) -> Array:
        """The two ends of a confidence interval for ``average_effect_``."""
        check_is_fitted(self)
        return self._model.average_interval(_checked(coverage))[0]

    def has_overlap(self, X: Any) -> Any:
        """Whether each row is like those that have overlap. If not, its effect is extrapolated."""
        return self._map_rows(X, _has_overlap)


def _column(name: str, values: Any) -> Any:
    """Something with a dtype and arithmetic. pandas keeps its index, and Dask stays lazy."""
    if _is_dask(values) or (is_pandas(values) and values.ndim == 1):
        return values
    array = as_array(name, values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _arms_of(parts: Iterable[Rows], control: Any) -> list[Any] | None:
    """The control's label and the other. None for numbers, which the core reads by itself."""
    labels: set[Any] = set()
    for rows in parts:
        if rows.extras.get("treatment") is None:
            raise ValueError("treatment is None, but must hold each row's arm or dose.")
        column = _column("treatment", rows.extras["treatment"])
        if column.ndim != 1:
            raise ValueError(f"treatment has {column.ndim} dimension(s), but must have 1.")
        if column.dtype.kind in "iuf" and control is None:
            return None
        if _is_dask(column):
            distinct: Any = column.unique() if hasattr(column, "unique") else np.unique(column)
            column = distinct.compute()
        labels.update(np.asarray(column, object).tolist())
    if gaps := [label for label in labels if not isinstance(label, str | Real) or label != label]:
        raise ValueError(f"treatment holds {gaps[0]!r}, but every row must have a label or number.")
    arms = sorted(labels, key=lambda label: (isinstance(label, str), label))
    if len(arms) != 2:
        raise ValueError(
            f"treatment has {len(arms)} arm(s), {arms[:5]}, but an effect needs two arms. Fit to"
            " two at a time, or pass doses as numbers and leave control at None."
        )
    if control is not None and control not in arms:
        raise ValueError(f"control is {control!r}, but must be one of the arms, {arms}.")
    return arms[::-1] if control == arms[1] else arms


def _coded(rows: Rows, arms: list[Any] | None) -> Rows:
    """With arms as 0 and 1, a propensity for each row, and whole numbers in y as numbers."""
    treatment = _column("treatment", rows.extras["treatment"])
    treatment = (treatment == arms[1]).astype(float) if arms else treatment
    extras = {**rows.extras, "treatment": treatment}
    if isinstance(extras.get("propensity"), Real):
        extras["propensity"] = 0 * treatment + extras["propensity"]
    y = rows.y
    if y is not None and not is_categorical(y):
        dtype = y.dtype if _is_dask(y) and hasattr(y, "dtype") else np.asarray(y).dtype
        y = _column("y", y).astype(float) if dtype.kind in "iu" else y
    return rows._replace(y=y, extras=extras)


def _checked(coverage: Any) -> float:
    if not isinstance(coverage, Real):
        raise ValueError(f"coverage is {coverage!r}, but must be a number between 0 and 1.")
    return float(coverage)


def _effect(model: _core.EffectModel, X: _core.Table) -> Array:
    return model.effect(X)[:, 0]


def _effect_interval(coverage: float, model: _core.EffectModel, X: _core.Table) -> Array:
    return model.effect_interval(X, coverage)


def _has_overlap(model: _core.EffectModel, X: _core.Table) -> Array:
    return model.has_overlap(X)[:, 0] != 0
