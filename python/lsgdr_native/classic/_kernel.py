"""gKDR and LSDR."""

from numbers import Real
from typing import Any

from sklearn.utils._param_validation import Interval

from .. import _core
from .._base import count_from
from ._base import SmoothingReducer

_OPTIONAL_SCALE = [Interval(Real, 0, None, closed="neither"), None]


class _KernelReducer(SmoothingReducer):
    def _publish(self) -> None:
        super()._publish()
        self.sigma_ = self._array("sigma").item()
        self.sigma_y_ = self._array("sigma_y").item() or None


class GKDR(_KernelReducer):
    """Gradient-based kernel dimension reduction.

    `lsgdr_native.classic` lists the shared parameters and attributes.

    Parameters
    ----------
    n_centers : int
        The rank of the kernel matrix. The published method has full rank, at a cost that is cubic
        in the number of rows. With this bound it is linear.
    sigma, epsilon : float, optional
        The kernel width on whitened X, and the penalty. By default they are chosen by how well
        the directions predict y.
    sigma_y : float, optional
        The kernel width for y, in standard deviations. By default, the median distance between
        targets that differ.

    Attributes
    ----------
    sigma_, epsilon_ : float
    sigma_y_ : float or None
        None for class labels.
    dimension_scores_ : ndarray or None
        As for `OPG`.
    """

    _kind = "gkdr"
    _options_type = _core.GkdrOptions
    _parameter_constraints = {
        **SmoothingReducer._parameter_constraints,
        "sigma": _OPTIONAL_SCALE,
        "epsilon": _OPTIONAL_SCALE,
        "sigma_y": _OPTIONAL_SCALE,
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_centers: int = 500,
        sigma: float | None = None,
        epsilon: float | None = None,
        sigma_y: float | None = None,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> Any:
        options = super()._options()
        options.sigma = self.sigma or 0
        options.epsilon = self.epsilon or 0
        options.sigma_y = self.sigma_y or 0
        return options

    def _publish(self) -> None:
        super()._publish()
        self.epsilon_ = self._array("epsilon").item()


class LSDR(_KernelReducer):
    """Least-squares dimension reduction: the most squared-loss mutual information with y.

    `lsgdr_native.classic` lists the shared parameters and attributes.

    Parameters
    ----------
    n_centers : int
        The number of rows that carry kernels.
    n_starts : int
        The first two starts are the directions of `GKDR` and `DR`, and the rest are random.

    Attributes
    ----------
    sigma_, lambda_ : float
        The kernel width on the projections and the penalty, as cross-validation chose them.
    sigma_y_ : float or None
        Likewise, in standard deviations of y. None for class labels.
    information_ : float
        The held-out estimate of the information.
    eigenvalues_ : ndarray of shape (d,)
        The first k are those of a gradient outer product within the span, which orders it.
    dimension_scores_ : ndarray or None
        As for `OPG`.
    """

    _kind = "lsdr"
    _options_type = _core.LsdrOptions
    _parameter_constraints = {
        **SmoothingReducer._parameter_constraints,
        "n_starts": [count_from(1)],
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_centers: int = 100,
        n_starts: int = 3,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> Any:
        options = super()._options()
        options.starts = self.n_starts
        return options

    def _publish(self) -> None:
        super()._publish()
        self.lambda_ = self._array("lambda").item()
        self.information_ = self._array("information").item()
