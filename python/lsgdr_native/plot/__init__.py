"""Pictures of fitted estimators, as scikit-learn displays.

``XDisplay.from_estimator(estimator, ..., ax=None)`` draws on one Axes and returns the display,
which holds what it drew, ``ax_`` and ``figure_``. ``display.plot(ax)`` draws it again.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("lsgdr_native.plot needs Matplotlib: pip install matplotlib")

from ._curves import CurveDisplay
from ._effect import EffectDisplay
from ._evidence import CrossValidationDisplay, DimensionDisplay, SpectrumDisplay
from ._explanation import WaterfallDisplay
from ._inputs import ImportanceDisplay, LoadingsDisplay, WarpDisplay
from ._outcomes import CalibrationDisplay, SurvivalDisplay
from ._pairs import DependenceGraphDisplay, OuterProductDisplay
from ._rows import EmbeddingDisplay, SummaryDisplay

__all__ = [
    "CalibrationDisplay",
    "CrossValidationDisplay",
    "CurveDisplay",
    "DependenceGraphDisplay",
    "DimensionDisplay",
    "EffectDisplay",
    "EmbeddingDisplay",
    "ImportanceDisplay",
    "LoadingsDisplay",
    "OuterProductDisplay",
    "SpectrumDisplay",
    "SummaryDisplay",
    "SurvivalDisplay",
    "WarpDisplay",
    "WaterfallDisplay",
]
