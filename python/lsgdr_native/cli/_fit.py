"""``lsgdr fit``."""

import json
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from .._cautions import worded
from .._summary.findings import findings_of
from .._summary.layout import Summary
from ._methods import make_estimator
from ._quality import Unseen, held_out_quality
from ._rows import EXPOSURE_KEY, Training
from ._sections import sections
from ._survey import Survey, survey
from ._table import Table
from ._writing import check_outputs, replacing


def run(options: Namespace) -> None:
    check_outputs({"--model": options.model, "--report": options.report}, [options.data])
    if options.report:
        try:  # Before the fit, not after it.
            report = import_module("._report", __package__)
        except ImportError as error:
            raise ValueError(f"--report cannot draw: {error}") from error

    wanted = [name for value in options.target for name in (value, *value.split(","))]
    table = Table(options, wanted)
    found = survey(table, options)
    make = partial(make_estimator, options, found)
    estimator = make()
    training = Training(table, found, options, can_stream=hasattr(estimator, "fit_chunks"))
    _fit(estimator, training, table)
    quality, unseen = _quality(make, estimator, training, table, options)
    findings = _findings(estimator, training, found, options)
    findings.update(held_out=quality, notes=table.notes)

    page = report.page(findings, estimator, training, unseen) if options.report else ""
    if options.model:
        if found.exposure:
            estimator.metadata_[EXPOSURE_KEY] = found.exposure.name
        estimator.save(options.model)
    if options.report:
        with replacing(options.report) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")
    print(json.dumps(findings, allow_nan=False) if options.json else Summary(sections(findings)))


def _fit(estimator: Any, training: Training, table: Table) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            training.fit(estimator)
        except ValueError as error:
            # What was left out is often the cause.
            losses = [note for note in table.notes if note.startswith("Left out")]
            raise ValueError(" ".join([str(error), *losses])) from error
    for warning in caught:
        diagnostic = getattr(warning.message, "diagnostic", None)
        message = diagnostic and worded(diagnostic, estimator, training.row_number, in_file=True)
        table.note(message or str(warning.message))


def _quality(
    make: Callable[[], Any], estimator: Any, training: Training, table: Table, options: Namespace
) -> tuple[dict[str, Any] | None, Unseen | None]:
    uses = ("predict",) if options.event else ("predict", "transform")
    if not options.folds or not any(hasattr(estimator, use) for use in uses):
        return None, None
    try:
        return held_out_quality(make, estimator, training, options)
    except ValueError as error:  # The fit to all rows stands.
        table.note(f"Held-out quality is unknown, since a fit to fewer rows failed: {error}")
        return None, None


def _findings(
    estimator: Any, training: Training, found: Survey, options: Namespace
) -> dict[str, Any]:
    """The object that --json prints. The text and the report are made from it."""
    findings = findings_of(estimator)
    in_file = {
        worded(each, estimator): worded(each, estimator, training.row_number, in_file=True)
        for each in estimator._model.diagnostics
    }
    for key in findings.keys() & {"cautions", "fallbacks"}:
        findings[key] = [in_file.get(sentence, sentence) for sentence in findings[key]]
    # The rows that were read have a code in place of a label's effects.
    if not found.encoding.gives_codes:
        findings["standard_deviations"] = training.deviations.tolist()
    return {
        "data": str(options.data),
        "method": options.method,
        **findings,
        "classes": found.classes,
        "event": found.event and found.event[0].name,
        "group": found.group and found.group.name,
        "exposure": found.exposure and found.exposure.name,
        "treatment": found.treatment and found.treatment.column.name,
        "rows_read": found.rows,
        "rows_used": training.count,
        "rows_with_missing_inputs": training.rows_with_gaps,
        "streamed": training.is_streamed,
        "n_components_given": isinstance(options.components, int),
    }
