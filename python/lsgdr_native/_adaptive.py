"""AdaptiveSDR."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from . import _core
from ._base import (
    COMPONENT_CONSTRAINTS,
    DEFAULT_MISSING,
    RUN_CONSTRAINTS,
    TABLE_CONSTRAINTS,
    TARGET_CONSTRAINTS,
    GroupedEstimator,
    Reducer,
    core_components,
    count_from,
)
from ._cautions import fallbacks_of, warn_about_fallbacks
from ._execution import seed_from


class IndependenceWarning(UserWarning):
    """The fit found no evidence that y depends on X."""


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
        self.is_dependent_ = bool(self._array("dependent").item())
        self.dependence_p_value_ = self._array("dependence_p_value").item()
        self.support_ = self._vector("support") != 0
        self.p_values_ = self._vector("p_values")
        self.standard_errors_ = self._array("standard_errors")
        self.converged_ = self._model.converged
        self.law_ = self._model.law or None
        self.fallbacks_ = fallbacks_of(self)

    def _input_warps(self) -> list[tuple[np.ndarray, np.ndarray] | None] | None:
        if not self._model.has("input_warps"):
            return None
        columns, knots, values = self._array("input_warps").T
        return [
            (knots[own], values[own]) if (own := columns == column).any() else None
            for column in range(len(self.mean_))
        ]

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
    missing : {"error", "fill"}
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
        The mean squared change in those when an input takes its value from another row, scaled to
        sum to 1.
    support_ : ndarray of bool, of shape (d,)
        The inputs in use. The others have loadings of exactly zero.
    standard_errors_ : ndarray of the shape of ``components_``
        Of each direction's distance from the true span.
    p_values_ : ndarray of shape (d,)
        Of the hypothesis that an input adds nothing to the others. They are not corrected for
        the number of inputs.
    dimension_scores_ : ndarray
        The criterion for 0, 1, ... directions, as far as the search went. The lowest is best, and
        a gap of 10 is strong evidence.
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
        **COMPONENT_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **TARGET_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_centers: int = 100,
        select_inputs: bool = True,
        tuning_rows: int = 10_000,
        loadings: str = "auto",
        warp_inputs: bool = False,
        missing: str = DEFAULT_MISSING,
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
        options.seed = seed_from(self.random_state)
        return options
