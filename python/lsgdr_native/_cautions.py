"""Words what the core recorded in a fit, in terms of the user's table."""

import warnings
from collections.abc import Callable
from typing import Any

from . import _core

# These concern the user's data. The other diagnostics of AdaptiveSDR and the predictors are
# ordinary, and stand in ``fallbacks_`` alone.
_ABOUT_CELLS = ("far_values", "missing_codes", "outliers")
_MOST_NAMED = 12


def _column_names(estimator: Any) -> list[str] | None:
    """For each of the core's columns, the name of the user's column that it comes from."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return None
    encoding = estimator._encoding
    return [encoding.names[owner] for owner in encoding.owners] if encoding else list(names)


def worded(
    diagnostic: _core.Diagnostic,
    estimator: Any,
    row_number: Callable[[int], int] = int,
    *,
    in_file: bool = False,
) -> str:
    """``row_number`` gives a row's number as its user counts it. A file has no X."""
    names, of_x = _column_names(estimator), "" if in_file else " of X"

    def column(number: int) -> str:
        if names:
            return repr(names[number])
        return str(estimator._encoding.owners[number] if estimator._encoding else number)

    cells = "; ".join(
        f"{cell.value:g} in row {row_number(cell.row)}, column "
        + (f"{cell.column} of y" if cell.in_target else f"{column(cell.column)}{of_x}")
        for cell in diagnostic.cells
    )
    shown = list(dict.fromkeys(map(column, diagnostic.columns)))
    columns = f"column{'s' * (len(shown) > 1)} {', '.join(shown[:_MOST_NAMED])}{of_x}"
    columns += ", and more," * (len(shown) > _MOST_NAMED)
    return diagnostic.sentence.replace("{cells}", cells).replace("{columns}", columns)


def fallbacks_of(estimator: Any) -> list[str]:
    return [worded(diagnostic, estimator) for diagnostic in estimator._model.diagnostics]


class DataWarning(UserWarning):
    """The fit did something about the data that its user should know of."""

    def __init__(self, message: str, diagnostic: _core.Diagnostic | None = None) -> None:
        super().__init__(message)
        self.diagnostic = diagnostic


def warn_about_fallbacks(estimator: Any, stacklevel: int, *, cells_only: bool = False) -> None:
    """Warn of each thing that the fit did in place of its usual way."""
    for diagnostic in estimator._model.diagnostics:
        if diagnostic.code in _ABOUT_CELLS or not cells_only:
            warning = DataWarning(worded(diagnostic, estimator), diagnostic)
            warnings.warn(warning, stacklevel=stacklevel + 1)
