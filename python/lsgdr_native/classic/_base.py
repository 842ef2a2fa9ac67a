"""What the classic estimators share."""

import warnings
from typing import Any, ClassVar

from sklearn.exceptions import ConvergenceWarning

from .._base import (
    COMPONENT_CONSTRAINTS,
    RUN_CONSTRAINTS,
    TARGET_CONSTRAINTS,
    Reducer,
    core_components,
    count_from,
)
from .._cautions import warn_about_fallbacks
from .._execution import seed_from


class ClassicReducer(Reducer):
    _options_type: ClassVar[Any]
    _parameter_constraints: dict[str, list[Any]] = {
        **COMPONENT_CONSTRAINTS,
        **TARGET_CONSTRAINTS,
        **RUN_CONSTRAINTS,
    }

    def _options(self) -> Any:
        options = self._options_type()
        options.components = core_components(self.n_components)
        options.seed = seed_from(self.random_state)
        return options

    def _publish(self) -> None:
        super()._publish()
        self.rank_ = int(self._array("rank").item())
        self.converged_ = self._model.converged

    def _warn_about_fit(self) -> None:
        warn_about_fallbacks(self, stacklevel=4)
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} met its cap on steps while the directions were still"
                " moving. Some may be noise: compare with fewer n_components, or another method.",
                ConvergenceWarning,
                stacklevel=4,
            )
        if self._array("truncated").item():
            warnings.warn(
                f"X has too few rows for its {self.n_features_in_} columns, so"
                f" {type(self).__name__} saw only their {self.rank_} leading principal components."
                " Use AdaptiveSDR for wide data.",
                stacklevel=4,
            )


class SmoothingReducer(ClassicReducer):
    """A method that smooths around centres, and chooses k by how well y can be predicted."""

    _parameter_constraints = {**ClassicReducer._parameter_constraints, "n_centers": [count_from(1)]}

    def _options(self) -> Any:
        options = super()._options()
        options.centres = self.n_centers
        return options

    def _publish(self) -> None:
        super()._publish()
        chosen = self._model.has("dimension_scores")
        self.dimension_scores_ = self._vector("dimension_scores") if chosen else None
