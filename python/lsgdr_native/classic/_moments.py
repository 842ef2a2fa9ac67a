"""SIR, SAVE, DR and pHd."""

from typing import Any

from .. import _core
from .._base import ScalableEstimator, count_from
from ._base import ClassicReducer


class _MomentReducer(ScalableEstimator, ClassicReducer):
    def _publish(self) -> None:
        super()._publish()
        self.dimension_p_values_ = self._vector("dimension_p_values")


class _SlicedReducer(_MomentReducer):
    _parameter_constraints = {**ClassicReducer._parameter_constraints, "n_slices": [count_from(2)]}

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int = 5,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> Any:
        options = super()._options()
        options.slices = self.n_slices
        return options

    def _publish(self) -> None:
        super()._publish()
        self.slice_edges_ = self._vector("slice_edges")


class SIR(_SlicedReducer):
    """Sliced inverse regression: the directions along which the mean of x moves with y.

    It misses directions on which y depends symmetrically, and finds fewer than it has slices.
    `lsgdr_native.classic` lists the shared parameters and attributes.

    Parameters
    ----------
    n_slices : int
        The most slices of y. They never split tied targets, and each class is one slice.

    Attributes
    ----------
    slice_edges_ : ndarray
        The values of y between slices. Empty for classes and for several targets.
    dimension_p_values_ : ndarray of shape (rank_,)
        Entry k tests that k directions are enough. "auto" takes the first k from 1 with p >= 0.01,
        or whose next eigenvalue is under a hundredth of the first.
    """

    _kind = "sir"
    _options_type = _core.SirOptions

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_slices: int = 10,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())


class SAVE(_SlicedReducer):
    """Sliced average variance estimation: where the covariance of x changes with y.

    It sees symmetric dependence, but is weak on trends. Its parameters and attributes are `SIR`'s.
    """

    _kind = "save"
    _options_type = _core.SaveOptions


class DR(_SlicedReducer):
    """Directional regression: the means and covariances of the slices together.

    It is the safest of the moment methods. Its parameters and attributes are `SIR`'s.
    """

    _kind = "dr"
    _options_type = _core.DrOptions


class PHD(_MomentReducer):
    """Principal Hessian directions: where the mean of y curves.

    It misses linear trends. `lsgdr_native.classic` lists the shared parameters and attributes.

    Parameters
    ----------
    residuals : bool
        Whether to take y's linear regression on X out of it first.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (d,)
        Absolute values, for standardised y.
    dimension_p_values_ : ndarray of shape (rank_,)
        As for `SIR`.
    """

    _kind = "phd"
    _options_type = _core.PhdOptions
    _parameter_constraints = {**ClassicReducer._parameter_constraints, "residuals": ["boolean"]}

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        residuals: bool = False,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> Any:
        options = super()._options()
        options.residuals = self.residuals
        return options
