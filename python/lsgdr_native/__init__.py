"""Sufficient dimension reduction by gradients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._execution import FitCancelled, FitControl
    from ._log_gradients import LSGDR, LSLCG, LSLDG
    from ._metrics import subspace_error
    from ._registry import load

__version__ = "0.1.0"
__all__ = [
    "LSGDR",
    "LSLCG",
    "LSLDG",
    "FitCancelled",
    "FitControl",
    "load",
    "subspace_error",
]

# Names are imported on first use, so that `lsgdr --help` does not wait for scikit-learn.
_SUBMODULES = ("classic", "datasets", "plot")
_HOMES = {
    "AdaptiveSDR": "_adaptive",
    "FitCancelled": "_execution",
    "FitControl": "_execution",
    "GradientDiffusionMap": "_diffusion",
    "GradientLearningClassifier": "_gradient_learning",
    "GradientLearningRegressor": "_gradient_learning",
    "LSGDR": "_log_gradients",
    "LSLCG": "_log_gradients",
    "LSLDG": "_log_gradients",
    "SDRClassifier": "_predictors",
    "SDRRegressor": "_predictors",
    "load": "_registry",
    "subspace_error": "_metrics",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
