"""The estimator behind each value of --method."""

import inspect
import json
from argparse import Namespace
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import lsgdr_native

from .._tables.names import Header, listed

if TYPE_CHECKING:
    from .._tables.encoding import Encoding
    from ._survey import Survey


class Method(NamedTuple):
    estimator: str  # Its name in lsgdr_native.
    for_classes: str = ""  # If another estimator takes classes.
    needs_target: bool = True
    takes_unlabelled: bool = False
    for_times: str = ""  # The estimator that takes censored times, if any.
    for_effects: str = ""  # The estimator that takes a treatment, if any.
    takes_only_numbers: bool = False
    learns_labels: bool = False  # Whether it takes dates, and text with many labels.


METHODS = {
    "adaptive": Method(
        "SDRRegressor",
        "SDRClassifier",
        for_times="SDRSurvival",
        for_effects="SDREffect",
        learns_labels=True,
    ),
    "adaptive-sdr": Method("AdaptiveSDR", for_times="AdaptiveSDR", learns_labels=True),
    "active-subspace": Method("ActiveSubspace", takes_only_numbers=True),
    "lsgdr": Method("LSGDR"),
    "gradient-learning": Method("GradientLearningRegressor", "GradientLearningClassifier"),
    "diffusion": Method("GradientDiffusionMap", takes_unlabelled=True),
    **{
        name.lower(): Method(f"classic.{name}")
        for name in ("SIR", "SAVE", "DR", "PHD", "OPG", "MAVE", "GKDR", "LSDR")
    },
    "lsldg": Method("LSLDG", needs_target=False),
    "lslcg": Method("LSLCG"),
    "kernel": Method("KernelRegressor", "KernelClassifier", learns_labels=True),
}
# Each with a method that takes it.
_PARAMETER_OPTIONS = {
    "adjust_for": "adaptive",
    "directions": "adaptive",
    "family": "adaptive",
    "loadings": "adaptive-sdr",
    "warp_inputs": "adaptive-sdr",
    "bounds": "active-subspace",
}
_COLUMN_OPTIONS = {
    "weights": "sample_weight",
    "group": "groups",
    "gradients": "gradients",
    "exposure": "exposure",
}


def make_estimator(arguments: Namespace, survey: "Survey") -> Any:
    method, encoding, classes = METHODS[arguments.method], survey.encoding, bool(survey.classes)
    name, fit = method.estimator, f"--method {arguments.method}"
    if arguments.event:
        name, fit = method.for_times, f"{fit} with --event"
    elif arguments.treatment:
        name, fit = method.for_effects, "A fit with --treatment"
    elif classes and method.for_classes:
        name, fit = method.for_classes, f"{fit} for classes"
    estimator = reduce(getattr, name.split("."), lsgdr_native)()  # type: ignore[operator]
    takes = inspect.signature(estimator.fit).parameters
    for option, argument in _COLUMN_OPTIONS.items():
        if getattr(arguments, option) and argument not in takes:
            raise ValueError(f"{fit} takes no --{option}.")
    known = estimator.get_params()
    settings = {
        "target_type": "classes" if classes else "numbers",
        "missing": "fill" if encoding.missing == "fill" else "error",
        "standardize": True,  # A table's columns have mixed units.
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "verbose": arguments.progress,
        "control": survey.treatment and survey.treatment.control,
    }
    settings = {name: value for name, value in settings.items() if name in known}
    if arguments.components != "auto":
        if "n_components" not in known:
            raise ValueError(f"--method {arguments.method} has no directions: omit --components.")
        settings["n_components"] = arguments.components
    for parameter, owner in _PARAMETER_OPTIONS.items():
        if value := getattr(arguments, parameter):
            if parameter not in known:
                advice = f" Use --method {owner}." * (owner != arguments.method)
                advice *= not arguments.treatment
                raise ValueError(f"{fit} takes no --{parameter.replace('_', '-')}.{advice}")
            if parameter == "bounds":
                value = _ranges(value, encoding)
            settings[parameter] = survey.adjust_for if parameter == "adjust_for" else value
    for setting in arguments.set:
        parameter, equals, value = setting.partition("=")
        if not equals or parameter not in known:
            raise ValueError(
                f"--set is {setting!r}, but must be NAME=VALUE with a parameter of {name}:"
                f" {', '.join(known)}."
            )
        settings[parameter] = _value(value)
    return estimator.set_params(**settings)


def _ranges(bounds: list[tuple[str, list[float]]], encoding: "Encoding") -> list[list[float]]:
    """The low and high end for each feature, from --bounds."""
    header = Header(encoding.features, hint="")
    ranges = {header.find(name, "--bounds") if name else None: ends for name, ends in bounds}
    lacking = [name for j, name in enumerate(encoding.features) if j not in ranges]
    if lacking and None not in ranges:
        raise ValueError(f"--bounds must give every input a range, but {listed(lacking)} has none.")
    return [ranges.get(j) or ranges[None] for j in range(len(encoding.features))]


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text
