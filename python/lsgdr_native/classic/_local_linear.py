"""OPG and MAVE."""

from numbers import Real
from typing import Any

from sklearn.utils._param_validation import Interval, StrOptions

from .. import _core
from ._base import SmoothingReducer


class _LocalLinearReducer(SmoothingReducer):
    _parameter_constraints = {
        **SmoothingReducer._parameter_constraints,
        "target": [StrOptions({"density", "mean"})],
        "bandwidth": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        target: str = "density",
        bandwidth: float = 1.0,
        n_centers: int = 500,
        target_type: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _options(self) -> Any:
        options = super()._options()
        options.target = getattr(_core.LocalTarget, self.target)
        options.bandwidth = self.bandwidth
        return options


class OPG(_LocalLinearReducer):
    """The outer product of the gradients of local linear fits.

    `lsgdr_native.classic` lists the shared parameters and attributes.

    Parameters
    ----------
    target : {"density", "mean"}
        What the directions must explain: all of p(y | x), as in dOPG, or only its mean.
    bandwidth : float
        A multiple of the normal-reference bandwidth.
    n_centers : int
        The most rows to fit around. The published method uses every row, at a cost that is
        quadratic in their number. With this bound it is linear.

    Attributes
    ----------
    dimension_scores_ : ndarray or None
        The criterion of "auto" for k = 0, 1, ..., or None if k was given. The lowest from 1 wins.
    """

    _kind = "opg"
    _options_type = _core.OpgOptions


class MAVE(_LocalLinearReducer):
    """Minimum average variance estimation: `OPG`, refined by fitting the directions themselves.

    Its parameters and attributes are `OPG`'s. Only the first k eigenvalues are not zero.
    """

    _kind = "mave"
    _options_type = _core.MaveOptions
