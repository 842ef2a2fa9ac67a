"""Finds the estimator that opens a saved model."""

import os
from importlib import import_module

from . import _HOMES, _core
from ._base import ESTIMATORS, CoreEstimator


def load(path: str | os.PathLike[str]) -> CoreEstimator:
    """Open a model that ``save`` wrote, in Python or in C++.

    Raises ValueError for a truncated, altered or newer file. Loading runs no code from the file.
    """
    model = _core.Model.load(os.fsencode(path))
    for module in (*_HOMES, "classic"):
        if model.kind in ESTIMATORS:
            break
        import_module(f"{__package__}.{module}")  # Its estimators add themselves to ESTIMATORS.
    if model.kind not in ESTIMATORS:
        raise ValueError(
            f"{os.fsdecode(path)!r} holds a model of kind {model.kind!r}, which this release does"
            " not know. Upgrade lsgdr."
        )
    return ESTIMATORS[model.kind]._from_model(model)
