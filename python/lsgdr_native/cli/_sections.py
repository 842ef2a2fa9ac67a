"""The summary of a fit, with what the command knows besides: the file and the held-out quality."""

from .._summary import sections as shared
from .._summary.findings import Findings
from .._summary.layout import Section, formatted
from .._tables.names import counted

_METRICS = {
    "r2": "R^2",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced",
    "concordance": "concordance",
}


def sections(found: Findings) -> list[Section]:
    used = f"{found['rows_used']:,} of " if found["rows_used"] < found["rows_read"] else ""
    how = ", streamed from the file" if found["streamed"] else ""
    parts = shared.sections(found, f"{used}{found['rows_read']:,} rows of {found['data']}{how}")
    if notes := [note for note in found["notes"] if note not in found["cautions"]]:
        parts.insert(1, Section("notes", "Notes", notes, is_list=True))
    if found["event"]:
        parts[0].sentences.append(f"Times are censored where {found['event']} shows no event.")
    if found["group"]:
        parts[0].sentences.append(f"Rows of one {found['group']} count as one independent unit.")
    if found["held_out"]:
        parts.append(_quality(found))
        if "calibration" in found["held_out"]:
            parts.append(_calibration(found["held_out"]["calibration"]))
    return parts


def _calibration(shares: Findings) -> Section:
    shown = [shares["nominal"].index(coverage) for coverage in (0.5, 0.9)]

    def cells(values: list[float], layout: str = ".0%") -> list[str]:
        return formatted([values[index] for index in shown], layout)

    columns = {
        "interval": cells(shares["nominal"]),
        "mean width": cells(shares["mean_width"], "#.4g"),
        "all rows": cells(shares["observed"]),
        "lowest quarter": cells(shares["by_quarter"][0]),
        "highest quarter": cells(shares["by_quarter"][-1]),
    }
    sentence = (
        "How often the predicted intervals held the target in those rows: in all, and where the"
        " prediction was lowest and highest."
    )
    return Section("calibration", "Calibration of intervals", [sentence], columns)


def _quality(found: Findings) -> Section:
    quality = found["held_out"]
    scores = quality["scores"]
    labels = {
        "model": "this model's own predictor",
        "directions": "kernel on the directions",
        "no_reduction": "kernel on all inputs (no reduction)",
        "constant": "the commonest class" if found["classes"] else "the mean",
    }
    if found["event"]:
        labels["constant"] = "chance"
    columns = {"prediction by": [labels[name] for name in scores]}
    for metric in scores["constant"]:
        layout = "#.4g" if metric == "rmse" else ".3f"
        columns[_METRICS[metric]] = formatted([s[metric] for s in scores.values()], layout)
    sentence = (
        f"On {counted(quality['rows_held_out'], 'row')}, each predicted by a complete fit that had"
        f" not seen {'its group' if found['group'] else 'it'}"
        f" ({counted(quality['refits'], 'refit')})."
    )
    if quality["rows"] < found["rows_used"]:
        sentence += f" Only {quality['rows']:,} of the rows took part."
    return Section("quality", "Held-out quality", [sentence], columns)
