"""Sufficient dimension reduction by gradients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _core  # noqa: F401  threadpoolctl limits only the libraries that are loaded.

if TYPE_CHECKING:
    from ._active_subspace import ActiveSubspace, GradientWarning
    from ._adaptive import AdaptiveSDR, AdjustedEffect, IndependenceWarning, SearchStep
    from ._cautions import DataWarning
    from ._diffusion import GradientDiffusionMap
    from ._effect import SDREffect
    from ._execution import FitCancelled, FitControl
    from ._familiarity import FarRowWarning
    from ._gradient_learning import GradientLearningClassifier, GradientLearningRegressor
    from ._log_gradients import LSGDR, LSLCG, LSLDG
    from ._metrics import subspace_error
    from ._predictors import KernelClassifier, KernelRegressor, SDRClassifier, SDRRegressor
    from ._registry import load
    from ._survival import SDRSurvival

__version__ = "0.2.0"
__all__ = [
    "LSGDR",
    "LSLCG",
    "LSLDG",
    "ActiveSubspace",
    "AdaptiveSDR",
    "AdjustedEffect",
    "DataWarning",
    "FarRowWarning",
    "FitCancelled",
    "FitControl",
    "GradientDiffusionMap",
    "GradientLearningClassifier",
    "GradientLearningRegressor",
    "GradientWarning",
    "IndependenceWarning",
    "KernelClassifier",
    "KernelRegressor",
    "SDRClassifier",
    "SDREffect",
    "SDRRegressor",
    "SDRSurvival",
    "SearchStep",
    "load",
    "subspace_error",
]

_SUBMODULES = ("classic", "datasets", "plot")
_HOMES = (
    "_execution",
    "_registry",
    "_cautions",
    "_adaptive",
    "_predictors",
    "_active_subspace",
    "_survival",
    "_effect",
    "_familiarity",
    "_metrics",
    "_log_gradients",
    "_gradient_learning",
    "_diffusion",
)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `lsgdr --help` does not wait for scikit-learn."""
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
