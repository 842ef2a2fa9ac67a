"""What the estimators take from scikit-learn.

Importing it takes longer than the command needs to fit a small table, and the command uses little
of it. So a process that is only the command gets plain stand-ins: see `_process`.
"""

import inspect
from typing import TYPE_CHECKING, Any

from . import _process

__all__ = [
    "BaseEstimator",
    "ClassNamePrefixFeaturesOutMixin",
    "ClassifierMixin",
    "ConvergenceWarning",
    "Interval",
    "MultiOutputMixin",
    "RegressorMixin",
    "StrOptions",
    "TransformerMixin",
    "check_is_fitted",
]

if TYPE_CHECKING or not _process.is_lean:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        MultiOutputMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils._param_validation import Interval, StrOptions
    from sklearn.utils.validation import check_is_fitted
else:

    class BaseEstimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            names = sorted(inspect.signature(type(self)).parameters)
            return {name: getattr(self, name) for name in names}

        def set_params(self, **params: Any) -> Any:
            if unknown := params.keys() - self.get_params().keys():
                raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
            vars(self).update(params)
            return self

        def _validate_params(self) -> None:
            """The command's parser has checked them."""

        def __sklearn_tags__(self) -> Any:
            from sklearn import base

            return base.BaseEstimator().__sklearn_tags__()

    class ClassifierMixin: ...

    class ClassNamePrefixFeaturesOutMixin: ...

    class MultiOutputMixin: ...

    class RegressorMixin: ...

    class TransformerMixin: ...

    class ConvergenceWarning(UserWarning): ...

    class Interval:
        def __init__(self, *arguments: Any, **options: Any) -> None: ...

    class StrOptions(Interval): ...

    def check_is_fitted(estimator: Any) -> None:
        """The command applies only what it has fitted or loaded."""
