"""The summary of a fit, with what the command knows besides: the file and the held-out quality."""

from .._summary import sections as shared
from .._summary.findings import Findings
from .._summary.layout import Section, common_layout, formatted
from .._tables.names import counted

# Each with its title, and its layout or its significant digits.
_METRICS: dict[str, tuple[str, str | int]] = {
    "r2": ("R^2", ".3f"),
    "rmse": ("RMSE", 4),
    "deviance": ("deviance", 4),
    "deviance_explained": ("explained", ".3f"),
    "accuracy": ("accuracy", ".3f"),
    "balanced_accuracy": ("balanced", ".3f"),
    "brier": ("Brier", ".4f"),
    "concordance": ("concordance", ".3f"),
    "r_loss": ("R-loss", 5),
}


def sections(found: Findings) -> list[Section]:
    used = f"{found['rows_used']:,} of " if found["rows_used"] < found["rows_read"] else ""
    how = ", streamed from the file" if found["streamed"] else ""
    parts = shared.sections(found, f"{used}{found['rows_read']:,} rows of {found['data']}{how}")
    if notes := [note for note in found["notes"] if note not in found["cautions"]]:
        parts.insert(1, Section("notes", "Notes", notes, is_list=True))
    if found["event"]:
        parts[0].sentences.append(f"Times are censored where {found['event']} shows no event.")
    if found["exposure"]:
        parts[0].sentences.append(f"The model is of the rate for one unit of {found['exposure']}.")
    if found["group"]:
        parts[0].sentences.append(f"Rows of one {found['group']} count as one independent unit.")
    if found["held_out"]:
        parts.append(_quality(found))
        if "reliability" in found["held_out"]:
            parts.append(_reliability(found["held_out"]["reliability"]))
        if "calibration" in found["held_out"]:
            parts.append(_calibration(found["held_out"]["calibration"], _are_counts(found)))
    return parts


def _are_counts(found: Findings) -> bool:
    return found.get("family", "gaussian") != "gaussian"


def _reliability(levels: Findings) -> Section:
    layout = (
        ".1%"
        if levels["of"].startswith("chance")
        else common_layout(levels["upper"] + levels["lower"], 3)
    )
    ends = zip(formatted(levels["lower"], layout), formatted(levels["upper"], layout), strict=True)
    columns = {
        "predicted": formatted(levels["predicted"], layout),
        "observed": formatted(levels["observed"], layout),
        "95% interval": [f"{lower} to {upper}" for lower, upper in ends],
        "rows": formatted(levels["rows"], ","),
    }
    sentence = f"The {levels['of']} in held-out rows, from the lowest predictions to the highest."
    return Section("reliability", "Calibration of predictions", [sentence], columns)


def _calibration(shares: Findings, are_counts: bool) -> Section:
    shown = [shares["nominal"].index(coverage) for coverage in (0.5, 0.9)]

    def cells(values: list[float], layout: str = ".0%") -> list[str]:
        return formatted([values[index] for index in shown], layout)

    columns = {
        "interval": cells(shares["nominal"]),
        "mean width": cells(shares["mean_width"], common_layout(shares["mean_width"], 4)),
        "all rows": cells(shares["observed"]),
        "lowest quarter": cells(shares["by_quarter"][0]),
        "highest quarter": cells(shares["by_quarter"][-1]),
    }
    sentence = (
        "How often the predicted intervals held the target of held-out rows: in all, and where the"
        " prediction was lowest and highest."
    )
    if are_counts:
        sentence += (
            " An interval of counts includes both its ends, so it holds more than it states."
        )
    return Section("calibration", "Calibration of intervals", [sentence], columns)


def _quality(found: Findings) -> Section:
    quality = found["held_out"]
    scores = quality["scores"]
    labels = {
        "model": "this model's own predictor",
        "directions": "kernel on the directions",
        "no_reduction": "kernel on all inputs (no reduction)",
    }
    plain, reading = ("least squares", "the mean"), ""
    if found["treatment"]:
        plain = "least squares with interactions", "one effect for all"
        reading = " The lower the R-loss, the nearer the effects are to the true ones."
    elif found["event"]:
        plain = "Cox", "chance"
    elif found["classes"]:
        plain, reading = ("logistic", "the commonest class"), " For Brier's score, lower is better."
    elif _are_counts(found):
        plain = "Poisson", "the mean rate"
        law = "Tweedie" if found["family"] == "tweedie" else "Poisson"
        reading = f" The deviance is {law}'s, for one row."
    labels |= {"linear": f"a linear model ({plain[0]})", "constant": plain[1]}
    if "adjusted_effects" in found:
        labels["directions"] += " alone"
    columns = {"prediction by": [labels[name] for name in scores]}
    # An exposure alone would earn counts a high R^2.
    for metric in (name for name in scores["constant"] if name != "r2" or not _are_counts(found)):
        title, layout = _METRICS[metric]
        values = [each[metric] for each in scores.values()]
        layout = layout if isinstance(layout, str) else common_layout(values, layout)
        columns[title] = formatted(values, layout)
    sentence = (
        f"On {counted(quality['rows_held_out'], 'row')}, each predicted by a complete fit that had"
        f" not seen {'its group' if found['group'] else 'it'}"
        f" ({counted(quality['refits'], 'refit')})."
    )
    if quality["rows"] < found["rows_used"]:
        sentence += f" Only {quality['rows']:,} of the rows took part."
    return Section("quality", "Held-out quality", [sentence + reading], columns)
