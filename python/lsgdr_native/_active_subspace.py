"""ActiveSubspace."""

import warnings
from typing import Any

import numpy as np

from . import _core
from ._adaptive import IndependenceWarning
from ._base import COMPONENT_CONSTRAINTS, RUN_CONSTRAINTS, TABLE_CONSTRAINTS, core_components
from ._cautions import fallbacks_of, warn_about_fallbacks
from ._execution import seed_from
from ._predictors import KernelRegression, PredictingReducer, as_numbers


class GradientWarning(UserWarning):
    """The gradients that were given plainly disagree with the values of y."""


class ActiveSubspace(KernelRegression, PredictingReducer):
    """The directions along which a simulator's output changes, with a surrogate that predicts it.

    They are the eigenvectors of the mean, over the runs, of the outer product of the gradient.
    Known gradients are used as they are, and are fitted together with the values. Without them,
    the gradients are those of `SDRRegressor`.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k. "auto" takes those before the largest fall in the eigenvalues.
    bounds : array-like of shape (d, 2), optional
        Each input's least and greatest value, which are scaled to -1 and 1. By default the inputs
        are standardised.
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
    components_ : ndarray of shape (k, d)
        The directions, in the units of X. Multiplied by ``scales_``, they are orthonormal. When
        the surrogate is constant, k is 0 and this is one row of zeros.
    scales_ : ndarray of shape (d,)
        Half of each input's range, or its standard deviation. It is 0 for a constant input.
    mean_ : ndarray of shape (d,)
    n_components_ : int
    eigenvalues_ : ndarray of shape (d,)
        The mean squared slope of y along each eigenvector, by the scaled inputs.
    eigenvalue_intervals_ : ndarray of shape (d, 2)
        95% intervals, which allow for the choice of runs and for the surrogate's error.
    subspace_errors_ : ndarray of shape (d,)
        Entry j is a 95% bound on the sine of the largest angle between the span of the first j + 1
        eigenvectors and the true one. 1 means that the span is unknown.
    feature_importances_ : ndarray of shape (d,)
        The surrogate's total Sobol indices, scaled to sum to 1.
    fallbacks_ : list of str
        What the fit did in place of its usual way.
    """

    _kind = "active_subspace"
    _extras = ("gradients",)
    _parameter_constraints: dict[str, list[Any]] = {
        "bounds": ["array-like", None],
        **COMPONENT_CONSTRAINTS,
        **TABLE_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        bounds: Any = None,
        missing: str = "error",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(  # type: ignore[override]
        self, X: Any, y: Any, gradients: Any = None, sample_weight: Any = None
    ) -> "ActiveSubspace":
        """Fit to the runs X and their output y. If that fails, the earlier fit remains.

        ``gradients`` has the shape of X, and holds the derivatives of y in the units of X and y.
        If they plainly disagree with the values, the fit warns and uses the values alone. Weights,
        such as those of a quadrature rule, say how much each run counts in the mean.
        """
        if getattr(y, "shape", ())[1:] == (1,):
            from sklearn.utils.validation import column_or_1d

            y = column_or_1d(y, warn=True)
        return self._fit(self._preparing(X, y, sample_weight, gradients=gradients))

    def _options(self) -> _core.ActiveSubspaceOptions:
        options = _core.ActiveSubspaceOptions()
        options.components = core_components(self.n_components)
        options.seed = seed_from(self.random_state)
        if self.bounds is not None:
            bounds = as_numbers("bounds", self.bounds)
            if bounds.ndim != 2 or not bounds.size:
                raise ValueError(f"bounds has shape {bounds.shape}, but must have shape (d, 2).")
            options.set_bounds(np.array(bounds))
        return options

    def _publish(self) -> None:
        super()._publish()
        _core.ActiveSubspaceModel(self._model)  # Checks the shapes of a loaded model's arrays.
        self.n_components_ = int(self._array("dimension").item())
        self.scales_ = self._vector("scales")
        self.eigenvalue_intervals_ = self._array("eigenvalue_intervals")
        self.subspace_errors_ = self._vector("subspace_errors")
        self.fallbacks_ = fallbacks_of(self)

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4, cells_only=True)
        if self._array("rejected_gradients").item():
            warnings.warn(
                "The gradients disagree with the values of y, so the fit used the values alone."
                " Check their units, their sign and the order of their rows and columns.",
                GradientWarning,
                stacklevel=4,
            )
        if not self.eigenvalues_.any():
            warnings.warn(
                "The runs show no change of y with X, so the directions mean nothing.",
                IndependenceWarning,
                stacklevel=4,
            )
