"""AdaptiveSDR."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import (
    COMPONENT_CONSTRAINTS,
    GROUP_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    TARGET_CONSTRAINTS,
    GroupedEstimator,
    Reducer,
    core_components,
    count_from,
)
from ._cautions import fallbacks_of, warn_about_fallbacks
from ._columns import Array
from ._curves import DIRECTION_CONSTRAINTS, curve_table
from ._execution import seed_from


class IndependenceWarning(UserWarning):
    """The fit found no evidence that y depends on X."""


class AdjustedEffect(NamedTuple):
    """For a column in ``adjust_for``: of one unit more, or of a level against the first."""

    name: str
    response: Any  # The class that is set against the rest, or the column of y.
    kind: str  # "difference", "odds ratio", "rate ratio" or "hazard ratio".
    estimate: float
    lower: float  # The ends of the 95% interval.
    upper: float
    p_value: float


class SearchStep(NamedTuple):
    """One fit that the search made."""

    start: str  # Where its directions came from.
    law: str
    n_components: int
    n_features: int
    score: float  # Minus twice the log evidence, relative to y alone.


ADJUSTMENT_CONSTRAINTS: dict[str, list[Any]] = {"adjust_for": [Iterable, Integral, None]}


class AdaptiveReducer(Reducer):
    """A reducer whose model holds AdaptiveSDR's directions and the evidence for them."""

    def _publish(self) -> None:
        super()._publish()
        model = _core.AdaptiveModel(self._model)  # Checks the shapes of a loaded model's arrays.
        self.n_components_ = int(self._array("dimension").item())
        self.n_components_range_ = model.dimension_range
        self.is_dense_ = model.dense
        self.input_warps_ = self._input_warps()
        self.dimension_scores_ = self._vector("dimension_scores")
        has_errors = self._model.has("dimension_errors")
        self.dimension_errors_ = self._vector("dimension_errors") if has_errors else None
        self.is_dependent_ = bool(self._array("dependent").item())
        self.dependence_p_value_ = self._array("dependence_p_value").item()
        self.support_ = self._vector("support") != 0
        self.p_values_ = self._vector("p_values")
        self.q_values_ = self._q_values()
        self.adjusted_effects_ = self._adjusted_effects(model.effect)
        self.standard_errors_ = self._array("standard_errors")
        self.converged_ = self._model.converged
        self.law_ = self._model.law or None
        self.fallbacks_ = fallbacks_of(self)

    def search_trace(self) -> list[SearchStep]:
        """Each fit that the search made, in order. The lowest score is best."""
        check_is_fitted(self)
        lines = (line.split("\t") for line in _core.AdaptiveModel(self._model).trace.splitlines())
        return [
            SearchStep(start, law, int(k), int(features), float(score))
            for start, law, k, features, score in lines
        ]

    def _q_values(self) -> Array | None:
        if not self._model.has("q_values"):
            return None
        values = self._vector("q_values")
        if self._encoding and self._encoding.whole_inputs:
            return self._encoding.gather("p_values", values)
        return values

    def _adjusted_effects(self, kind: str) -> list[AdjustedEffect]:
        if not kind:
            return []
        names, classes = self.encoded_names_, self._coding.classes
        return [
            AdjustedEffect(
                names[int(column)],
                int(response) if classes is None else classes.tolist()[int(response)],
                kind,
                *figures,
            )
            for column, response, *figures in self._array("adjusted_effects").tolist()
        ]

    def _adjusted_features(self, adjust_for: Any) -> Array:
        """For ``set_adjust_for``: all features of these columns of X, by name or position."""
        if adjust_for is None:
            return np.empty((0, 0))
        count = self.n_features_in_
        names = list(getattr(self, "feature_names_in_", ()))
        positions = []
        for column in [adjust_for] if isinstance(adjust_for, str | Integral) else adjust_for:
            if isinstance(column, str) and column in names:
                positions.append(names.index(column))
            elif np.issubdtype(type(column), np.integer) and -count <= column < count:
                positions.append(column % count)
            else:
                raise ValueError(
                    f"adjust_for holds {column!r}, but must hold {'names or ' * bool(names)}"
                    f"positions of the {count} columns of X."
                )
        whole = self._encoding and self._encoding.whole_inputs
        owners = self._encoding.owners if self._encoding and whole else np.arange(count)
        return np.flatnonzero(np.isin(owners, positions)).astype(float)

    def _input_warps(self) -> list[tuple[np.ndarray, np.ndarray] | None] | None:
        if not self._model.has("input_warps"):
            return None
        columns, knots, values = self._array("input_warps").T
        return [
            (knots[own], values[own]) if (own := columns == column).any() else None
            for column in range(len(self.mean_))
        ]

    @property
    def curves_(self) -> np.ndarray:
        """What each input in use adds to each index, as a table: pass it to a data frame.

        A record has the ``input``, a value ``x`` of it, the ``index`` from 1, the curve's ``value``
        there and its standard ``error``. Curves are straight in between. Beyond the outer values
        they go on with the slopes in ``components_``.
        """
        check_is_fitted(self)
        return curve_table(self)

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4, cells_only=True)
        if self.is_dependent_:
            if not self.converged_:
                warnings.warn(
                    "The fit met its cap on rounds while the directions were still moving. Compare"
                    " it with a fit from another random_state.",
                    ConvergenceWarning,
                    stacklevel=4,
                )
            return
        outcome = (
            "The directions may be noise."
            if self.n_components_
            else "n_components_ is 0, and transform gives one column of zeros."
        )
        warnings.warn(
            f"y looks independent of X (p = {self.dependence_p_value_:.2g}). {outcome}",
            IndependenceWarning,
            stacklevel=4,
        )


class AdaptiveSDR(GroupedEstimator, AdaptiveReducer):
    """Finds the few directions of X that y depends on, with no tuning.

    It fits a model of p(y | x) whose directions, inputs and smoothness all follow the evidence, so
    it sees the mean, the spread and the shape of y, and suits sparse and dense directions alike.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k. "auto" chooses from 0 to 12.
    adjust_for : list of names or positions, optional
        Columns of X, such as age or a trial's arm, that get a smooth term of their own and no
        loading. Directions, tests and importances are then of what the other columns add.
    n_centers : int
        The most kernels that a fitted function may use.
    select_inputs : bool
        Whether to drop inputs that do not matter. Wide data is screened in any case.
    tuning_rows : int
        Longer data is searched on a random sample of this size. The estimate uses every row.
    loadings : {"auto", "sparse", "dense"}
        Whether few inputs matter, or all of them a little. "auto" goes by the evidence.
    warp_inputs : bool
        Whether to learn an increasing function of each input together with the directions. Real
        tables then need fewer directions, but ``transform`` is no longer linear.
    directions : {"linear", "curved"}
        With "curved", each index is a sum of one curve for each input, and ``transform`` gives the
        indices. Curves shrink to lines, or to nothing, by the evidence: see `curves_`.
    groups : str, optional
        The column of X that holds each row's group, as an alternative to ``groups`` in `fit`.
    missing : {"fill", "error"}
        "fill" gives a missing cell its column's mean, and lets the fact that it is missing carry
        signal.
    target_type : {"auto", "numbers", "classes"}
        "auto" reads strings, booleans, categoricals, and integers with at most 10 values as
        classes.
    random_state : int, Generator, RandomState or None
        Picks the centres and the sample. None picks afresh in every fit.
    n_jobs : int, optional
        Threads. By default, as many as OpenMP allows. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    components_ : ndarray of shape (k, d)
        The directions, in the units of X. Multiplied by the columns' standard deviations, they
        are orthonormal, and each one's largest entry is positive. When k is 0 it is one row of
        zeros, so that a pipeline goes on.
    mean_ : ndarray of shape (d,)
    n_components_ : int
    n_components_range_ : tuple of two ints
        The fewest and the most directions that the evidence leaves plausible. They differ where k
        is in doubt.
    is_dense_ : bool
        Whether the loadings were shrunk rather than selected.
    input_warps_ : list or None
        None if no input was warped. Otherwise, for each column, None or its knots and the warp's
        values there. ``components_`` and ``mean_`` are then those of the warped columns.
    eigenvalues_ : ndarray of shape (d,)
        Of the mean outer product of the gradients of y's mean and standard deviation, or of the
        classes' chances, in the whitened projections. They decrease, and are zero after the k-th.
    feature_importances_ : ndarray of shape (d,)
        The mean squared change in those when an input takes its value from another row, shrunk
        where its p-value is large, and scaled to sum to 1.
    support_ : ndarray of bool, of shape (d,)
        The inputs in use. The others have loadings of exactly zero.
    standard_errors_ : ndarray of the shape of ``components_``
        Of each direction's distance from the true span.
    p_values_ : ndarray of shape (d,)
        Of the hypothesis that an input adds nothing to the others. They are not corrected for
        the number of inputs.
    q_values_ : ndarray of shape (d,)
        The least false discovery rate at which each input is a finding, by the rule of Benjamini
        and Hochberg.
    adjusted_effects_ : list of AdjustedEffect
        For each column in ``adjust_for``, a difference or an odds, rate or hazard ratio with its
        95% interval.
    dimension_scores_ : ndarray
        For 0, 1, ... directions, as far as the search went: minus twice the log of how well they
        predict the rows, each from those before it. The lowest is best.
    dimension_errors_ : ndarray
        The standard error of each score's gap to the best with any directions, from the rows'
        paired differences. A gap of less than one such error leaves k in doubt.
    is_dependent_ : bool
        Whether ``dependence_p_value_`` is below 0.02. If not, the fit warns.
    dependence_p_value_ : float
        Of the hypothesis that y is independent of X.
    converged_ : bool
        False if the fit met its cap on rounds while the directions were still moving. It then
        warns, unless they are noise anyway.
    law_ : str or None
        The law of y given the directions that won, such as "location-scale".
    fallbacks_ : list of str
        A sentence for each thing that the fit did in place of its usual way.
    """

    _kind = "adaptive"
    _model_type = _core.AdaptiveModel
    _takes_times = True
    _parameter_constraints: dict[str, list[Any]] = {
        "n_centers": [count_from(1)],
        "select_inputs": ["boolean"],
        "tuning_rows": [count_from(5)],
        "loadings": [StrOptions({"auto", "sparse", "dense"})],
        "warp_inputs": ["boolean"],
        **ADJUSTMENT_CONSTRAINTS,
        **COMPONENT_CONSTRAINTS,
        **DIRECTION_CONSTRAINTS,
        **GROUP_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **TARGET_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        adjust_for: Any = None,
        n_centers: int = 100,
        select_inputs: bool = True,
        tuning_rows: int = 10_000,
        loadings: str = "auto",
        warp_inputs: bool = False,
        directions: str = "linear",
        groups: str | None = None,
        missing: str = "fill",
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.AdaptiveOptions:
        options = _core.AdaptiveOptions()
        options.components = core_components(self.n_components)
        options.centres = self.n_centers
        options.select_inputs = bool(self.select_inputs)
        options.tuning_rows = self.tuning_rows
        options.loadings = getattr(_core.Loadings, self.loadings)
        options.warp_inputs = bool(self.warp_inputs)
        options.set_inputs(self._inputs())
        options.set_adjust_for(self._adjusted_features(self.adjust_for))
        options.directions = getattr(_core.Directions, self.directions)
        options.seed = seed_from(self.random_state)
        return options
