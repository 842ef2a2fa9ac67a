"""The findings of a fit as sentences and tables, for the terminal and the report alike."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._tables.names import counted

Findings = dict[str, Any]
_MOST_INPUTS = 20
_MOST_DIRECTIONS = 8
_MOST_CLASSES = 8
_WIDTH = 96
_METRICS = {"r2": "R^2", "rmse": "RMSE", "accuracy": "accuracy", "balanced_accuracy": "balanced"}


@dataclass
class Section:
    key: str
    title: str
    sentences: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)  # The first labels the rows.
    is_list: bool = False


def sections(found: Findings) -> list[Section]:
    parts = [_overview(found)]
    if found["notes"]:
        parts.append(Section("notes", "Notes", found["notes"], is_list=True))
    if "n_components" in found:
        parts.append(_dimension(found) if "components" in found else _coordinates(found))
    if found.get("components"):
        parts += [_directions(found), _ranking(found)]
    elif "cv_loss" in found and "n_components" not in found:
        parts.append(_tuning(found))
    if found["held_out"]:
        parts.append(_quality(found))
    return parts


def _numbers(values: Any, layout: str) -> list[str]:
    return ["" if value is None else format(value, layout) for value in values]


def _p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _overview(found: Findings) -> Section:
    target = ", ".join(found["targets"]) or "The density"
    if found["classes"]:
        shown = ", ".join(map(str, found["classes"][:_MOST_CLASSES]))
        shown += ", ..." if len(found["classes"]) > _MOST_CLASSES else ""
        target += f" ({len(found['classes'])} classes: {shown})"
    used = f"{found['rows_used']:,} of " if found["rows_used"] < found["rows_read"] else ""
    how = ", streamed from the file" if found["streamed"] else ""
    return Section(
        "overview",
        f"{target} against {counted(len(found['features']), 'input')}",
        [f"{found['estimator']} on {used}{found['rows_read']:,} rows of {found['data']}{how}."],
    )


def _coordinates(found: Findings) -> Section:
    k = found["n_components"]
    return Section(
        "dimension",
        f"Diffusion coordinates: k = {k}",
        ["The nearer its eigenvalue is to 1, the more slowly a coordinate varies."],
        {
            "coordinate": _numbers(range(1, k + 1), "d"),
            "eigenvalue": _numbers(found["eigenvalues"], ".4f"),
        },
    )


def _dimension(found: Findings) -> Section:
    k, eigenvalues = found["n_components"], np.array(found["eigenvalues"], float)
    scores, tests = found.get("dimension_scores"), found.get("dimension_p_values")
    last = min(max(k + 2, 4), max(len(scores) - 1, k) if scores else len(eigenvalues))
    ks = range(0 if scores or tests else 1, last + 1)

    def for_each_k(values: list[float]) -> list[float | None]:
        return [values[i] if i < len(values) else None for i in ks]

    how = "As given by --components." if found["n_components_given"] else "Chosen from the data."
    columns = {"k": [f"{i}{' *' if i == k else ''}" for i in ks]}
    if scores:
        how += " The lowest criterion is best."
        columns["criterion"] = _numbers(for_each_k(scores), ".1f" if np.ptp(scores) > 10 else ".4f")
    if tests:
        how += " A small p-value says that k directions are not enough."
        columns["p-value"] = [_p_value(p) for p in for_each_k(tests)]
    shares = np.cumsum([0, *np.abs(eigenvalues)]) / (np.abs(eigenvalues).sum() or 1)
    columns["eigenvalue"] = _numbers([eigenvalues[i - 1] if i else None for i in ks], ".3g")
    columns["share so far"] = _numbers(shares[ks], ".1%")
    sentences = [how]
    if "is_dependent" in found:
        verdict = "depends" if found["is_dependent"] else "shows no sign of depending"
        p = _p_value(found["dependence_p_value"])
        sentences.append(f"The target {verdict} on the inputs (p-value {p}).")
    return Section("dimension", f"Directions that matter: k = {k}", sentences, columns)


def _ranked(found: Findings) -> np.ndarray:
    """By importance. Dropped inputs have none, so their p-values order them."""
    importances = np.array(found["feature_importances"])
    return np.lexsort((np.array(found.get("p_values", importances), float), -importances))


def _only_first(shown: int, of: int, noun: str) -> str:
    return f" These are the first {shown} of {of:,} {noun}; --json has all." if shown < of else ""


def _directions(found: Findings) -> Section:
    deviations = np.array(found["standard_deviations"])
    loadings = np.array(found["components"]) * deviations
    involved = [j for j in _ranked(found) if loadings[:, j].any()]
    shown = involved[:_MOST_INPUTS]
    columns = {"input": [found["features"][j] for j in shown]}
    for i, direction in enumerate(loadings[:_MOST_DIRECTIONS]):
        cells = _numbers(direction[shown], ".3f")
        if "standard_errors" in found:
            errors = np.array(found["standard_errors"][i], float) * deviations
            cells = [f"{cell} ({errors[j]:.3f})" for cell, j in zip(cells, shown, strict=True)]
        columns[f"direction {i + 1}"] = cells
    sentence = "Loadings for one standard deviation of each input"
    sentence += ", with standard errors." if "standard_errors" in found else "."
    if len(involved) < len(deviations):
        sentence += f" They are zero for {counted(len(deviations) - len(involved), 'other input')}."
    sentence += _only_first(len(shown), len(involved), "inputs")
    sentence += _only_first(len(columns) - 1, len(loadings), "directions")
    return Section("directions", "What the directions are made of", [sentence], columns)


def _ranking(found: Findings) -> Section:
    shown = _ranked(found)[:_MOST_INPUTS]
    columns = {
        "input": [found["features"][j] for j in shown],
        "importance": _numbers([found["feature_importances"][j] for j in shown], ".1%"),
    }
    if "p_values" in found:
        columns["p-value"] = [_p_value(found["p_values"][j]) for j in shown]
    if "support" in found:
        columns["kept"] = ["yes" if found["support"][j] else "no" for j in shown]
    sentence = "Each input's share of the dependence."
    sentence += _only_first(len(shown), len(found["features"]), "inputs")
    return Section("ranking", "Inputs, ranked", [sentence], columns)


def _tuning(found: Findings) -> Section:
    shown = np.argsort(found["cv_loss"], kind="stable")[:_MOST_INPUTS]
    columns = {"input": [found["features"][j] for j in shown]}
    for title, name in (("width", "sigma"), ("penalty", "lambda"), ("held-out loss", "cv_loss")):
        columns[title] = _numbers([found[name][j] for j in shown], ".3g")
    sentence = "The further a loss is below zero, the steeper the gradient along that input."
    sentence += _only_first(len(shown), len(found["features"]), "inputs")
    return Section("tuning", "The gradient for each input", [sentence], columns)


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
        columns[_METRICS[metric]] = _numbers([s[metric] for s in scores.values()], layout)
    sentence = (
        f"On {counted(quality['rows_held_out'], 'row')}, each predicted by a complete fit that had"
        f" not seen it ({counted(quality['refits'], 'refit')})."
    )
    if quality["rows"] < found["rows_used"]:
        sentence += f" Only {quality['rows']:,} of the rows took part."
    return Section("quality", "Held-out quality", [sentence], columns)


def printable(text: str) -> str:
    """Without the control characters that a name could send to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(parts: list[Section]) -> str:
    blocks = []
    for section in parts:
        lines = [printable(section.title)]
        first, later = ("  - ", "    ") if section.is_list else ("  ", "  ")
        for sentence in map(printable, section.sentences):
            lines += textwrap.wrap(
                sentence,
                _WIDTH,
                initial_indent=first,
                subsequent_indent=later,
                break_on_hyphens=False,
                break_long_words=False,
            )
        padded: list[list[str]] = []
        for title, cells in section.columns.items():
            cells = [printable(cell) for cell in (title, *cells)]
            pad = str.rjust if padded else str.ljust
            padded.append([pad(cell, max(map(len, cells))) for cell in cells])
        lines += ["    " + "   ".join(row).rstrip() for row in zip(*padded, strict=True)]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
