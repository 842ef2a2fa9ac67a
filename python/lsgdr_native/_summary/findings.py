"""A fitted estimator as plain values. ``lsgdr fit --json`` prints them."""

import warnings
from typing import Any

import numpy as np

from .._tables.decisions import notes_on_codes
from .._tables.encoding import Encoding

Findings = dict[str, Any]

_CURVE_FROM = 60
# The fitted attributes, for the estimators that have them.
_ATTRIBUTES = (
    "n_components",
    "n_components_range",
    "components",
    "mean",
    "eigenvalues",
    "eigenvalue_intervals",
    "subspace_errors",
    "standard_errors",
    "dimension_scores",
    "dimension_p_values",
    "is_dependent",
    "dependence_p_value",
    "is_dense",
    "converged",
    "law",
    "fallbacks",
    "sufficiency",
    "sigma",
    "lambda",
    "cv_loss",
)
# Those that an input has as a whole: their arrays in the model, and their keys among "inputs".
_OF_INPUTS = {
    "feature_importances": ("importances", "importance"),
    "support": ("support", "support"),
    "p_values": ("p_values", "p_value"),
}


def _plain(values: Any) -> Any:
    values = np.asarray(values)
    return (np.ma.masked_invalid(values) if values.dtype.kind == "f" else values).tolist()


def encoding_of(estimator: Any) -> Encoding:
    """The estimator's own, or the one that leaves its columns of numbers as they are."""
    if estimator._encoding:
        return estimator._encoding
    means = getattr(estimator, "mean_", np.full(estimator.n_features_in_, np.nan))
    return Encoding.of_numbers(estimator.encoded_names_.tolist(), means.tolist())


def deviations_of(model: Any) -> np.ndarray | None:
    """The standard deviations of the features in the fit, if the model has kept them."""
    return model.array("deviations").ravel() if model.has("deviations") else None


def suits_curve(encoding: Encoding, components: Any) -> bool:
    """Whether so many columns of numbers are in use that no list of them could be read."""
    return encoding.is_numeric and int(np.any(components, axis=0).sum()) >= _CURVE_FROM


def findings_of(estimator: Any) -> Findings:
    model, encoding = estimator._model, encoding_of(estimator)
    deviations = deviations_of(model)
    found: Findings = {
        "estimator": type(estimator).__name__,
        "targets": [column.name for column in encoding.targets] or list(estimator._coding.names),
        "classes": estimator.classes_.tolist() if hasattr(estimator, "classes_") else None,
        "rows_used": int(model.array("rows").item()) if model.has("rows") else None,
        "features": encoding.features,
        "standard_deviations": None if deviations is None else deviations.tolist(),
        "n_components_given": getattr(estimator, "n_components", "auto") != "auto",
        "inputs": [
            {"name": column.name, "features": [], "baseline": column.baseline}
            for column in encoding.inputs
        ],
        "is_warped": getattr(estimator, "input_warps_", None) is not None,
        "is_curve": suits_curve(encoding, getattr(estimator, "components_", [[]])),
        "cautions": [*_cautions(estimator), *notes_on_codes(encoding.inputs)],
    }
    for feature, owner in enumerate(encoding.owners):
        found["inputs"][owner]["features"].append(feature)
    for name in _ATTRIBUTES:
        if (values := getattr(estimator, f"{name}_", None)) is not None:
            is_by_direction = name in ("components", "standard_errors")
            found[name] = _plain(values[: estimator.n_components_] if is_by_direction else values)
    for name, (array, key) in _OF_INPUTS.items():
        if hasattr(estimator, f"{name}_"):
            values = model.array(array).ravel().astype(getattr(estimator, f"{name}_").dtype)
            found[name] = _plain(values)
            for entry, value in zip(
                found["inputs"], _plain(encoding.gather(name, values)), strict=True
            ):
                entry[key] = value
    return found


def _cautions(estimator: Any) -> list[str]:
    """What the fit warned of, which a loaded model knows too."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator._warn_about_fit()
    return [str(warning.message) for warning in caught]
