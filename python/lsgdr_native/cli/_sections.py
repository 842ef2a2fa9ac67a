"""The summary of a fit, with what the command knows besides: the file and the held-out quality."""

from .._summary import sections as shared
from .._summary.findings import Findings
from .._summary.layout import Section, formatted
from .._tables.names import counted

_METRICS = {"r2": "R^2", "rmse": "RMSE", "accuracy": "accuracy", "balanced_accuracy": "balanced"}


def sections(found: Findings) -> list[Section]:
    used = f"{found['rows_used']:,} of " if found["rows_used"] < found["rows_read"] else ""
    how = ", streamed from the file" if found["streamed"] else ""
    parts = shared.sections(found, f"{used}{found['rows_read']:,} rows of {found['data']}{how}")
    if notes := [note for note in found["notes"] if note not in found["cautions"]]:
        parts.insert(1, Section("notes", "Notes", notes, is_list=True))
    return [*parts, _quality(found)] if found["held_out"] else parts


def _quality(found: Findings) -> Section:
    quality = found["held_out"]
    scores = quality["scores"]
    labels = {
        "model": "this model's own predictor",
        "directions": "kernel on the directions",
        "no_reduction": "kernel on all inputs (no reduction)",
        "constant": "the commonest class" if found["classes"] else "the mean",
    }
    columns = {"prediction by": [labels[name] for name in scores]}
    for metric in scores["constant"]:
        layout = "#.4g" if metric == "rmse" else ".3f"
        columns[_METRICS[metric]] = formatted([s[metric] for s in scores.values()], layout)
    sentence = (
        f"On {counted(quality['rows_held_out'], 'row')}, each predicted by a complete fit that had"
        f" not seen it ({counted(quality['refits'], 'refit')})."
    )
    if quality["rows"] < found["rows_used"]:
        sentence += f" Only {quality['rows']:,} of the rows took part."
    return Section("quality", "Held-out quality", [sentence], columns)
