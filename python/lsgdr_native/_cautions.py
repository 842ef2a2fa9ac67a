"""Warnings about what the core recorded in a fit."""

import re
import warnings
from typing import Any

_COLUMNS = re.compile(r"(columns?) (\d+(?:, \d+)*) of X")


def warn_about_fallbacks(estimator: Any, stacklevel: int, starting: str = "") -> None:
    """Warn of each thing that the fit did in place of its usual way, naming columns as X does."""
    names = getattr(estimator, "feature_names_in_", None)

    def named(match: re.Match[str]) -> str:
        if names is None:
            return match[0]
        return f"{match[1]} {', '.join(repr(names[int(j)]) for j in match[2].split(','))} of X"

    for sentence in estimator._model.fallbacks.splitlines():
        if sentence.startswith(starting):
            warnings.warn(_COLUMNS.sub(named, sentence), stacklevel=stacklevel + 1)


def warn_if_misled(estimator: Any, stacklevel: int) -> None:
    """For estimators whose other fallbacks are ordinary, and stand in ``fallbacks_`` alone."""
    warn_about_fallbacks(estimator, stacklevel + 1, "The fit may be misled")
