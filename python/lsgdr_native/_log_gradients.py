"""LSLDG, LSLCG and LSGDR."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._base import (
    COMPONENT_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TARGET_CONSTRAINTS,
    Reducer,
    ScalableEstimator,
    core_components,
    count_from,
    in_memory,
)
from ._cautions import warn_about_fallbacks
from ._execution import seed_from
from ._inputs import Array, Rows, TargetCoding, check_weights, check_x

Options = TypeVar("Options", bound=_core.LsldgOptions)
Grid = Sequence[float] | Array | None


def _check_grid(name: str, grid: Grid) -> list[float]:
    if grid is None:
        return []
    values = np.asarray(grid)
    if values.ndim != 1 or len(values) == 0 or values.dtype.kind not in "iuf":
        raise ValueError(f"{name} is {grid!r}, but must be None or a list of positive numbers.")
    return values.tolist()


class _TunedGradient(ScalableEstimator):
    _parameter_constraints: dict[str, list[Any]] = {
        "n_centers": [count_from(1)],
        "sigma_grid": ["array-like", None],
        "lambda_grid": ["array-like", None],
        "n_folds": [count_from(2)],
        "tuning_rows": [count_from(2)],
        **RUN_CONSTRAINTS,
    }

    def _with_search(self, options: Options) -> Options:
        options.centres = self.n_centers
        options.sigmas = _check_grid("sigma_grid", self.sigma_grid)
        options.lambdas = _check_grid("lambda_grid", self.lambda_grid)
        options.folds = self.n_folds
        options.tuning_rows = self.tuning_rows
        options.seed = seed_from(self.random_state)
        if isinstance(options, _core.LslcgOptions):
            options.sigma_y = self.sigma_y or 0
        return options

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4)

    def _publish(self) -> None:
        super()._publish()
        self.sigma_ = self._vector("tuning.sigma")
        self.lambda_ = self._vector("tuning.lambda")
        self.cv_loss_ = self._vector("tuning.loss")
        self.sigma_grid_ = self._vector("tuning.sigma_grid")
        self.lambda_grid_ = self._vector("tuning.lambda_grid")
        grid = (len(self.sigma_grid_), len(self.lambda_grid_))
        self.cv_losses_ = self._array("tuning.losses").reshape(-1, *grid)
        if self._target_type() != "none":
            self.sigma_y_ = self._array("tuning.sigma_y").item() or None

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> _core.Chunk:
        check_is_fitted(self)
        X, y, sample_weight, _ = in_memory(Rows(X, y, sample_weight, {}))
        X = check_x(self, X, reset=False)
        return self._coding.chunk(X, y, check_weights(sample_weight, X.shape[0]))


_CONDITIONAL_CONSTRAINTS = {
    **_TunedGradient._parameter_constraints,
    **TARGET_CONSTRAINTS,
    "sigma_y": [Interval(Real, 0, None, closed="neither"), None],
}


class LSLDG(_TunedGradient):
    """Least-squares estimate of the gradient of log p(x).

    Its parameters, and its attributes from ``sigma_`` to ``cv_losses_``, are those of `LSGDR`.
    The density must fall to zero at the edges of its support.
    """

    _kind = "lsldg"
    _model_type = _core.LsldgModel

    def __init__(
        self,
        *,
        n_centers: int = 100,
        sigma_grid: Grid = None,
        lambda_grid: Grid = None,
        n_folds: int = 5,
        tuning_rows: int = 20_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _target_type(self) -> str:
        return "none"

    def _default_coding(self) -> TargetCoding:
        return TargetCoding(None)

    def _options(self) -> _core.LsldgOptions:
        return self._with_search(_core.LsldgOptions())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "LSLDG":
        """Fit to the rows X. y is ignored."""
        return super().fit(X, None, sample_weight)

    def gradient(self, X: Any) -> Any:
        """The gradient of log p(x) at each row, in the units of X: shape (n, d)."""
        return self._map_rows(X, lambda model, table: model.gradient(table))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the least-squares loss, summed over the standardised inputs. Higher is better."""
        rows = self._rows(X, None, sample_weight)
        return self._model.score(rows)


class LSLCG(_TunedGradient):
    """Least-squares estimate of the gradient of log p(y | x) with respect to x.

    Its parameters, and its attributes from ``sigma_`` to ``sigma_y_``, are those of `LSGDR`.
    """

    _kind = "lslcg"
    _model_type = _core.LslcgModel
    _parameter_constraints = _CONDITIONAL_CONSTRAINTS

    def __init__(
        self,
        *,
        n_centers: int = 100,
        sigma_grid: Grid = None,
        lambda_grid: Grid = None,
        sigma_y: float | None = None,
        n_folds: int = 5,
        tuning_rows: int = 20_000,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.LslcgOptions:
        return self._with_search(_core.LslcgOptions())

    def gradient(self, X: Any, y: Any) -> Array:
        """The gradient of log p(y | x) at each row, in the units of X: shape (n, d)."""
        rows = self._rows(X, y)
        return self._model.gradient(rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the least-squares loss, summed over the standardised inputs. Higher is better."""
        rows = self._rows(X, y, sample_weight)
        return self._model.score(rows)


class LSGDR(_TunedGradient, Reducer):
    """Dimension reduction by the gradient of log p(y | x), as published.

    It is strong when few inputs matter, and weak when the directions mix many. `AdaptiveSDR`
    handles both.

    Parameters
    ----------
    n_components : int or "auto"
        The number of directions, k.
    n_centers : int
        The number of rows that carry kernels.
    sigma_grid, lambda_grid : list of float, optional
        The kernel widths, in standard deviations, and the penalties that each input chooses from.
        The defaults follow the numbers of rows and columns.
    sigma_y : float, optional
        The kernel width for y, in standard deviations. By default, the median distance between
        targets that differ.
    n_folds : int
        The folds of the cross-validation.
    tuning_rows : int
        Longer data is tuned on a random sample of this size. The estimate uses every row.
    target_type : {"auto", "numbers", "classes"}
        "auto" reads strings, booleans, categoricals and integers of up to 10 values as classes.
    random_state : int, Generator, RandomState or None
        Picks the centres and folds. None picks afresh in every fit.
    n_jobs : int, optional
        Threads. By default, as many as OpenMP allows. The result does not depend on it.
    verbose : bool, optional
        Whether to show a progress bar. By default, long fits show one on a terminal.

    Attributes
    ----------
    components_ : ndarray of shape (k, d)
        The directions, in the units of X. Multiplied by the columns' standard deviations, they
        are orthonormal, and each one's largest entry is positive.
    mean_ : ndarray of shape (d,)
    n_components_ : int
    eigenvalues_ : ndarray of shape (d,)
        Of the mean outer product of the standardised gradients, decreasing.
    feature_importances_ : ndarray of shape (d,)
        The diagonal of that matrix, scaled to sum to 1.
    sigma_, lambda_, cv_loss_ : ndarray of shape (d,)
        Each input's choice and its held-out loss, which is negative for an input that matters.
        Constant columns have zeros.
    sigma_grid_, lambda_grid_ : ndarray
        The grids, decreasing.
    cv_losses_ : ndarray of shape (d, len(sigma_grid_), len(lambda_grid_))
    sigma_y_ : float or None
        None for class labels.
    """

    _kind = "lsgdr"
    _model_type = _core.LsgdrModel
    _parameter_constraints = {**_CONDITIONAL_CONSTRAINTS, **COMPONENT_CONSTRAINTS}

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_centers: int = 100,
        sigma_grid: Grid = None,
        lambda_grid: Grid = None,
        sigma_y: float | None = None,
        n_folds: int = 5,
        tuning_rows: int = 20_000,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> _core.LsgdrOptions:
        options = self._with_search(_core.LsgdrOptions())
        options.components = core_components(self.n_components)
        return options
