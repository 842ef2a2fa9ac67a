"""``lsgdr transform`` and ``lsgdr predict``."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .._familiarity import FarRowWarning
from .._registry import load
from .._summary.findings import encoding_of
from .._tables.encoding import Column, Encoded, Encoding
from .._tables.names import counted, fold
from ._carried import find_numbers
from ._encoder import Encoder
from ._roles import name_or_number
from ._rows import EXPOSURE_KEY, exposures
from ._source import Batch
from ._table import Table
from ._trust import Watch, contributions
from ._workbook import EXACT_BELOW
from ._writing import SUFFIXES, TEXT_SUFFIXES, check_outputs, write_table

_EFFECT_COVERAGE = 0.95


def run(options: Namespace) -> None:
    check_outputs({"--output": options.output}, [options.data, options.model])
    suffix = options.output.suffix.lower() if options.output else ".csv"
    if suffix not in SUFFIXES:
        raise ValueError(f"--output {options.output} must end in one of {', '.join(SUFFIXES)}.")
    estimator = _load(options)
    encoding = encoding_of(estimator)
    named = hasattr(estimator, "feature_names_in_")
    table = Table(options, encoding.used_names if named else [])
    exposure = _exposure(estimator, table, options) if options.command == "predict" else None
    if not named:
        encoding = _by_position(encoding, table, exposure)
    if _needs_target(estimator) and not encoding.targets:
        raise ValueError("An LSLCG model needs its target's name: fit it with `lsgdr fit`.")

    if options.missing == "fill" and np.isnan(encoding.inputs[0].means).any():
        raise ValueError(f"--missing fill needs the inputs' means, which {options.model} lacks.")

    positions = table.header.match(encoding.used_names)
    inputs = [encoding.inputs[index] for index in encoding.used]
    numeric = {p: column for p, column in zip(positions, inputs, strict=True) if column.is_number}
    if isinstance(exposure, Column):
        numeric.setdefault(table.header.find(exposure.name, "--exposure"), exposure)
    notation = table.notation(list(numeric), options.na or encoding.missing_words)
    # A model from Python that refuses gaps had no say in what becomes of a file's other rows.
    rule = "drop" if encoding.origin != "file" and encoding.missing == "error" else encoding.missing
    encoder = Encoder(table, notation, options.missing or rule)
    needs_types = suffix not in TEXT_SUFFIXES and table.delimiter
    others = (p for p in range(len(table.header.names)) if needs_types and p not in numeric)
    numbers = find_numbers(table, others, notation)

    watch = Watch(estimator, getattr(options, "familiarity", False))

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in table.batches(options.command.capitalize()):
            added = _results(estimator, encoding, encoder, batch, exposure, watch, options)
            carried = list(batch.columns)
            for position, kind in numbers.items():
                carried[position] = kind.typed(carried[position])
            if needs_types:
                for position, column in numeric.items():
                    values = encoder.values(batch, column)
                    if suffix != ".xlsx" or not (np.abs(values) >= EXACT_BELOW).any():
                        carried[position] = pa.array(values, from_pandas=True)
            names = [*table.header.cells, *_fresh_names(list(added), table)]
            yield pa.record_batch([*carried, *added.values()], names=names)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FarRowWarning)  # The watch names the file's own row.
        write_table(options.output, batches(), table.delimiter, notation.decimal)
    encoder.note_gaps("Gave no result for")
    for note in (*table.notes, *watch.notes()):
        print(f"lsgdr: {note}", file=sys.stderr)


def _load(options: Namespace) -> Any:
    if options.model.suffix.lower() in SUFFIXES and options.data.suffix.lower() not in SUFFIXES:
        raise ValueError(f"The model comes first: lsgdr {options.command} MODEL DATA.")
    estimator = load(options.model)
    name = type(estimator).__name__
    if options.command == "predict" and not any(
        hasattr(estimator, m) for m in ("predict", "effect")
    ):
        raise ValueError(
            f"{options.model} holds a model of {name}, which does not predict. Use `lsgdr"
            " transform`, or fit with --method adaptive or gradient-learning."
        )
    if options.command == "transform" and not any(
        hasattr(estimator, m) for m in ("transform", "gradient")
    ):
        raise ValueError(f"{options.model} holds a model of {name}, which only predicts.")
    numbers = "numbers with --method adaptive or kernel"
    predictor = "a target with --method adaptive or kernel, and no --treatment"
    for option, is_able, fit in (
        (
            "interval",
            hasattr(estimator, "predict_interval") or hasattr(estimator, "effect"),
            numbers,
        ),
        ("quantiles", hasattr(estimator, "predict_quantiles"), numbers),
        ("explain", hasattr(estimator, "explain"), predictor),
        ("familiarity", hasattr(estimator, "familiarity"), predictor),
        ("times", hasattr(estimator, "predict_survival"), "censored times with --event"),
        ("exposure", getattr(estimator, "family_", "gaussian") != "gaussian", "counts or amounts"),
    ):
        if getattr(options, option, None) and not is_able:
            raise ValueError(
                f"{options.model} holds a model of {name}, but --{option} needs a fit to {fit}."
            )
    return estimator


def _exposure(estimator: Any, table: Table, options: Namespace) -> Column | float | None:
    """What to predict counts over: a column, or one number for all rows."""
    name, number = name_or_number(table, options.exposure)
    if number is not None:
        return number
    if not name and (own := estimator.metadata_.get(EXPOSURE_KEY)):
        if fold(own) in map(fold, table.header.names):
            name = own
        elif options.interval or options.quantiles:
            raise ValueError(
                f"{table.path} has no column {own!r}, but intervals and quantiles need an exposure:"
                " pass --exposure with a column's name or a number."
            )
        else:
            table.note(
                f"{table.path} has no column {own!r}, so there is only the rate for one unit."
            )
    if not name:
        return None
    return Column(table.header.names[table.header.find(name, "--exposure")], means=[0.0])


def _by_position(encoding: Encoding, table: Table, exposure: Column | float | None) -> Encoding:
    names = [name for name in table.header.names if name != getattr(exposure, "name", None)]
    if len(names) != len(encoding.inputs):
        raise ValueError(
            f"The model has no column names, so {table.path} must have exactly its"
            f" {counted(len(encoding.inputs), 'column')}, in order, but has {len(names)}. A"
            " model fitted to a data frame keeps the names."
        )
    table.note("The model has no column names, so the columns were taken in order.")
    pairs = zip(encoding.inputs, names, strict=True)
    return replace(encoding, inputs=[replace(column, name=name) for column, name in pairs])


def _fresh_names(names: list[str], table: Table) -> list[str]:
    """Names for the results that no carried column has, as after an earlier run."""
    taken = set(map(fold, table.header.names))
    while any(fold(name) in taken for name in names):
        names = [f"new_{name}" for name in names]
    return names


def _needs_target(estimator: Any) -> bool:
    return type(estimator).__name__ == "LSLCG"


def _results(
    estimator: Any,
    encoding: Encoding,
    encoder: Encoder,
    batch: Batch,
    exposure: Column | float | None,
    watch: Watch,
    options: Namespace,
) -> dict[str, pa.Array]:
    """The new columns, which are null for a row with a missing input."""
    X, kept = encoder.rows(batch, encoding)
    absent = ~kept
    X.features[absent] = 0
    if options.command == "predict":
        over = exposures(encoder, batch, exposure) if isinstance(exposure, Column) else exposure
        columns = _predictions(estimator, encoding, X, over, options)
        judged = watch.judge(X, kept, batch.rows)
        if options.familiarity:
            columns |= judged
        if options.explain:
            columns |= contributions(estimator, X, options.bands)
    elif hasattr(estimator, "transform"):
        noun = "direction" if hasattr(estimator, "components_") else "coordinate"
        columns = {f"{noun}_{i}": z for i, z in enumerate(estimator.transform(X).T, 1)}
    else:
        target = []
        if _needs_target(estimator):
            y = np.column_stack([encoder.values(batch, column) for column in encoding.targets])
            absent |= np.isnan(y).any(axis=1)
            target = [_as_fitted(estimator, encoding, y, absent)]
        gradient = estimator.gradient(X, *target)
        columns = {f"gradient_{n}": g for n, g in zip(encoding.features, gradient.T, strict=True)}
    return {name: _column(values, absent) for name, values in columns.items()}


def _column(values: np.ndarray, absent: np.ndarray) -> pa.Array:
    # NaN, which is unequal to itself, marks a result that needs a missing exposure.
    column = pa.array(values, mask=absent | (values != values))
    # Text that is absent from a whole batch must still have the type of the other batches.
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def _as_fitted(estimator: Any, encoding: Encoding, y: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """A target as the fit was given it, with a stand-in where it is absent."""
    levels = encoding.targets[0].levels
    y[absent] = 0
    if not hasattr(estimator, "classes_"):
        return y if y.shape[1] > 1 else y[:, 0]
    labels = np.array(levels)[y[:, 0].astype(int)] if levels else y[:, 0]
    return np.where(absent, estimator.classes_[0], labels)


def _predictions(
    estimator: Any, encoding: Encoding, X: Encoded, exposure: Any, options: Namespace
) -> dict[str, np.ndarray]:
    if hasattr(estimator, "predict_survival"):
        curves = estimator.predict_survival(X, options.times).T if options.times else []
        times = (f"survival_{time:.15g}" for time in options.times)
        return {"risk": estimator.predict(X), **dict(zip(times, curves, strict=True))}
    if hasattr(estimator, "effect"):
        lower, upper = estimator.effect_interval(X, options.interval or _EFFECT_COVERAGE).T
        overlap = estimator.has_overlap(X)
        return {
            "effect": estimator.effect(X),
            "effect_lower": lower,
            "effect_upper": upper,
            "has_overlap": overlap,
        }
    predicted = estimator.predict(X).reshape(X.shape[0], -1)
    results, over = {"predicted": predicted}, {}
    if exposure is not None:
        over = {"exposure": np.nan_to_num(exposure, nan=1.0) if np.ndim(exposure) else exposure}
        results = {"predicted": estimator.predict(X, **over).reshape(predicted.shape)}
    elif EXPOSURE_KEY in estimator.metadata_:
        results = {}
    if options.interval:
        ends = estimator.predict_interval(X, options.interval, **over).reshape(*predicted.shape, 2)
        results |= {"lower": ends[..., 0], "upper": ends[..., 1]}
    if options.quantiles:
        values = estimator.predict_quantiles(X, options.quantiles, **over).reshape(
            *predicted.shape, -1
        )
        results |= {f"quantile_{q}": values[..., i] for i, q in enumerate(options.quantiles)}
    if over:
        unknown = np.isnan(np.reshape(exposure, (-1, 1)))
        results = {kind: np.where(unknown, np.nan, values) for kind, values in results.items()}
    if over or not results:
        results["rate"] = predicted
    endings = [f"_{column.name}" for column in encoding.targets]
    if not endings:  # A model from Python does not know its target's name.
        endings = (
            [f"_{i + 1}" for i in range(predicted.shape[1])] if predicted.shape[1] > 1 else [""]
        )
    columns = {
        kind + ending: values[:, target]
        for target, ending in enumerate(endings)
        for kind, values in results.items()
    }
    if hasattr(estimator, "predict_proba"):
        for label, share in zip(estimator.classes_, estimator.predict_proba(X).T, strict=True):
            columns[f"probability_{label}"] = share
    return columns
