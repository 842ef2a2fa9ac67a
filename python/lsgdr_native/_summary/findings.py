"""A fitted estimator as plain values. ``lsgdr fit --json`` prints them."""

import warnings
from typing import Any

import numpy as np

from .._curves import is_bent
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
    "family",
    "held_out_skill",
    "metric_weights",
    "sufficiency",
    "curved_sufficiency",
    "sigma",
    "lambda",
    "cv_loss",
)
# Those that an input has as a whole: their arrays in the model, and their keys among "inputs".
_OF_INPUTS = {
    "feature_importances": ("importances", "importance"),
    "support": ("support", "support"),
    "p_values": ("p_values", "p_value"),
    "q_values": ("q_values", "q_value"),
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


def dimension_errors_of(model: Any) -> np.ndarray | None:
    """The standard errors of the criterion's gaps to the best, if the model has kept them."""
    return model.array("dimension_errors").ravel() if model.has("dimension_errors") else None


def suits_curve(encoding: Encoding, components: Any) -> bool:
    """Whether so many columns of numbers are in use that no list of them could be read."""
    return encoding.is_numeric and int(np.any(components, axis=0).sum()) >= _CURVE_FROM


def directions_of(estimator: Any) -> str | None:
    """ "linear" or "curved", as they were fitted: curves that gain nothing are not kept."""
    if not hasattr(estimator, "components_"):
        return None
    return "curved" if is_bent(estimator) else "linear"


def adjusted_inputs(estimator: Any) -> np.ndarray:
    """For each input, whether it is in ``adjust_for``, and so outside the directions."""
    encoding = encoding_of(estimator)
    names = [effect.name for effect in getattr(estimator, "adjusted_effects_", ())]
    owners = [encoding.owners[encoding.features.index(name)] for name in names]
    return np.isin(range(len(encoding.inputs)), owners)


def index_shares(estimator: Any) -> np.ndarray:
    """Inputs by curved indices: the variance of an input's curve, over the sum for all inputs."""
    encoding, variances = encoding_of(estimator), estimator._array("curve_variances")
    if variances.shape != estimator.components_.T.shape:
        raise ValueError("The model is damaged: its curves' variances do not fit its directions.")
    shares = np.zeros((len(encoding.inputs), variances.shape[1]))
    shares[encoding.owners] = variances
    return shares / np.where(shares.any(axis=0), shares.sum(axis=0), 1)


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
        "directions": directions_of(estimator),
        "directions_given": getattr(estimator, "directions", None),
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
    if (errors := dimension_errors_of(model)) is not None:
        found["dimension_errors"] = _plain(errors)
    for name, (array, key) in _OF_INPUTS.items():
        if getattr(estimator, f"{name}_", None) is not None:
            values = model.array(array).ravel().astype(getattr(estimator, f"{name}_").dtype)
            found[name] = _plain(values)
            gathered = encoding.gather(name.replace("q_", "p_"), values)
            for entry, value in zip(found["inputs"], _plain(gathered), strict=True):
                entry[key] = value
    if found["directions"] == "curved":
        _add_curves(found, estimator, encoding)
    if getattr(estimator, "adjusted_effects_", None):
        _add_adjusted(found, estimator, encoding)
    if hasattr(estimator, "average_effect_"):
        found["effect"] = _effect(estimator)
    return found


def _add_curves(found: Findings, estimator: Any, encoding: Encoding) -> None:
    """In place of the loadings, which are only the slopes beyond the curves' ends."""
    del found["components"], found["standard_errors"]
    table = estimator.curves_
    found["curves"] = {field: table[field].tolist() for field in table.dtype.names}
    bent = set(encoding.owners[estimator._array("bends")[:, 0].astype(int)].tolist())
    for j, (entry, shares) in enumerate(zip(found["inputs"], index_shares(estimator), strict=True)):
        column = encoding.inputs[j]
        shape = "categories" if column.levels else "bends" if j in bent else "straight"
        entry |= {"shape": shape if shares.any() else None, "index_shares": shares.tolist()}
        if column.periods and shares.any():
            entry["shape"] = "trend and cycles"


def _add_adjusted(found: Findings, estimator: Any, encoding: Encoding) -> None:
    found["adjusted_effects"] = []
    for effect in estimator.adjusted_effects_:
        owner = encoding.owners[encoding.features.index(effect.name)]
        found["inputs"][owner]["is_adjusted_for"] = True
        column = encoding.inputs[owner]
        # A gap, a label's learned effect and a cycle's sine have no unit that a reader knows.
        is_gap = column.marks_missing and effect.name == column.features[-1]
        if column.kind not in ("effects", "date") and not is_gap:
            fields = {key: _plain(value) for key, value in effect._asdict().items()}
            found["adjusted_effects"].append(fields | {"against": column.baseline})


def _effect(estimator: Any) -> Findings:
    return {
        "arms": None if estimator.arms_ is None else estimator.arms_.tolist(),
        "average": estimator.average_effect_,
        "standard_error": estimator.average_effect_standard_error_,
        "interval": estimator.average_effect_interval().tolist(),
        "p_value": estimator.average_effect_p_value_,
        "heterogeneity_p_value": estimator.heterogeneity_p_value_,
        "overlap": estimator.overlap_,
    }


def _cautions(estimator: Any) -> list[str]:
    """What the fit warned of, which a loaded model knows too."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator._warn_about_fit()
    return [str(warning.message) for warning in caught]
