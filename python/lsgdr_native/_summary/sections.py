"""The findings of a fit as sentences and tables."""

import numpy as np

from .._tables.names import counted, listed
from .effects import adjusted_effects, outcome_of, treatment_effect
from .findings import Findings
from .layout import Section, formatted, p_value

_MOST_INPUTS = 20
_MOST_OF_ONE = 3  # Of an input's loadings, where not all can be shown.
_BANDS, _MOST_BANDS = 20, 8  # Of a spectrum: in all, and shown.
_MOST_DIRECTIONS = 8
_MOST_CLASSES = 8
_SUFFICIENT = 0.95  # Directions that keep less of the skill get a caution.
_CLEARLY_MORE = 0.05  # Of the skill. Less is within the noise of a held-out comparison.
_WEAK_SKILL = 0.1  # Below it, a large share of the dependence is still little.
_DISCOVERY_RATE = 0.05
_TERMS = {
    "reduced": "the directions",
    "curves": "curved indices of its own",
    "selected": "a kernel on the inputs in use",
    "inputs": "a smooth function of all inputs",
    "linear": "a linear term",
}


def sections(found: Findings, rows: str = "") -> list[Section]:
    """``rows`` says what was fitted to, if there is more to say than their number."""
    parts = [_overview(found, rows)]
    if "effect" in found:
        parts.append(treatment_effect(found))
    if cautions := _cautions(found):
        parts.append(Section("cautions", "Cautions", cautions, is_list=True))
    if "adjusted_effects" in found:
        parts.append(adjusted_effects(found))
    if "n_components" in found:
        parts.append(_dimension(found) if found["directions"] else _coordinates(found))
    if found["directions"] == "curved":
        parts += [_curves(found), _ranking(found, [])]
    elif found.get("components"):
        bands = _bands(found)
        parts += [_directions(found, bands), _ranking(found, bands)]
    elif "cv_loss" in found and "n_components" not in found:
        parts.append(_tuning(found))
    if "metric_weights" in found and "effect" not in found:
        parts.append(_prediction(found))
    return parts


def _overview(found: Findings, rows: str) -> Section:
    has_target = found["estimator"] != "LSLDG"
    target = ", ".join(found["targets"]) or ("The target" if has_target else "The density")
    if "effect" in found:
        target = f"The effect on {outcome_of(found)}"
    elif found["classes"]:
        shown = ", ".join(map(str, found["classes"][:_MOST_CLASSES]))
        shown += ", ..." if len(found["classes"]) > _MOST_CLASSES else ""
        target += f" ({len(found['classes'])} classes: {shown})"
    rows = rows or (found["rows_used"] and counted(found["rows_used"], "row"))
    sentence = f"{found['estimator']}{f' on {rows}' if rows else ''}."
    if "converged" in found:
        sentence += " The fit converged." if found["converged"] else " The fit did not converge."
    if found.get("family", "gaussian") != "gaussian":
        family = found["family"].replace("_", " ")
        sentence += f" The target's family: {family if ' ' in family else family.title()}."
    elif "law" in found and "effect" not in found:
        sentence += f" The target's law given the directions: {found['law']}."
    title = f"{target} against {counted(len(found['inputs']), 'input')}"
    return Section("overview", title, [sentence])


def _cautions(found: Findings) -> list[str]:
    cautions = [*found["cautions"], *found.get("fallbacks", ())]
    if unused := [entry["name"] for entry in found["inputs"] if not entry["features"]]:
        cautions.append(f"No input could be made of {listed(unused)}.")
    fewest, most = found.get("n_components_range", (0, 0))
    if fewest < most and not found["n_components_given"]:
        cautions.append(f"k is in doubt: the data allows from {fewest} to {most} directions.")
    kept = round(found.get("sufficiency", 1), 2)
    if kept < _SUFFICIENT:
        cautions.append(
            f"The directions keep only {kept:.0%} of the model's held-out skill, so their picture"
            " leaves something out. Predictions use more than the directions."
        )
    may_curve = found["directions_given"] == "linear" and "adjusted_effects" not in found
    if may_curve and found.get("curved_sufficiency", 0) >= kept + _CLEARLY_MORE:
        cautions.append(
            f"Curved directions would keep {found['curved_sufficiency']:.0%} of the skill, against"
            f' {kept:.0%}: fit with directions="curved", or --directions curved.'
        )
    return list(dict.fromkeys(cautions))


def _coordinates(found: Findings) -> Section:
    k = found["n_components"]
    return Section(
        "dimension",
        f"Diffusion coordinates: k = {k}",
        ["The nearer its eigenvalue is to 1, the more slowly a coordinate varies."],
        {
            "coordinate": formatted(range(1, k + 1), "d"),
            "eigenvalue": formatted(found["eigenvalues"], ".4f"),
        },
    )


def _dimension(found: Findings) -> Section:
    k, eigenvalues = found["n_components"], np.array(found["eigenvalues"], float)
    scores, tests = found.get("dimension_scores"), found.get("dimension_p_values")
    last = min(max(k + 2, 4), max(len(scores) - 1, k) if scores else len(eigenvalues))
    ks = range(0 if scores or tests else 1, last + 1)

    def for_each_k(values: list[float]) -> list[float | None]:
        return [values[i] if i < len(values) else None for i in ks]

    how = "As it was given." if found["n_components_given"] else "Chosen from the data."
    columns = {"k": [f"{i}{' *' if i == k else ''}" for i in ks]}
    if scores:
        how += " The lowest criterion is best."
        if k < np.argmin(scores) and not found["n_components_given"]:
            how += " More directions gained too little to be sure of."
        columns["criterion"] = formatted(
            for_each_k(scores), ".1f" if np.ptp(scores) > 10 else ".4f"
        )
    if errors := found.get("dimension_errors"):
        how += " A gap to it of less than the standard error is no evidence."
        columns["standard error"] = formatted([e or None for e in for_each_k(errors)], ".1f")
    if tests:
        how += " A small p-value says that k directions are not enough."
        columns["p-value"] = [p_value(p) for p in for_each_k(tests)]
    shares = np.cumsum([0, *np.abs(eigenvalues)]) / (np.abs(eigenvalues).sum() or 1)
    # A model of k directions says nothing of a later one's strength.
    known = [bool(i and (i <= k or eigenvalues[k:].any())) for i in ks]
    columns["eigenvalue"] = _where(known, formatted(np.r_[0, eigenvalues][ks], ".3g"))
    if intervals := found.get("eigenvalue_intervals"):
        columns["95% interval"] = ["{:.3g} to {:.3g}".format(*intervals[i - 1]) for i in ks]
        columns["error of span"] = formatted([found["subspace_errors"][i - 1] for i in ks], ".3f")
        how += " A span's error bounds, at 95%, the sine of its angle with the true one."
    columns["share so far"] = _where(known, formatted(shares[ks], ".1%"))
    sentences = [how]
    if "is_dependent" in found and "effect" not in found:
        verdict = "depends" if found["is_dependent"] else "shows no sign of depending"
        p = p_value(found["dependence_p_value"])
        others = "other " * ("adjusted_effects" in found)
        sentences.append(f"The target {verdict} on the {others}inputs (p-value {p}).")
    return Section("dimension", f"Directions that matter: k = {k}", sentences, columns)


def _where(known: list[bool], cells: list[str]) -> list[str]:
    return [cell if is_known else "" for is_known, cell in zip(known, cells, strict=True)]


def _bands(found: Findings) -> list[Findings]:
    """The leading runs of columns, if neighbours have like loadings, as in a spectrum."""
    if not found["is_curve"] or len(found["inputs"]) < len(found["features"]):
        return []
    first = np.array(found["components"][0]) * (found["standard_deviations"] or 1)
    if first[1:] @ first[:-1] < max(0.25, 3 / len(first) ** 0.5) * (first @ first):
        return []
    importances, names = np.array(found["feature_importances"]), found["features"]
    bands = [
        {
            "name": f"{names[run[0]]} to {names[run[-1]]}",
            "importance": importances[run].sum(),
            "peak": run[importances[run].argmax()],
        }
        for run in np.array_split(np.arange(len(first)), _BANDS)
    ]
    return sorted(bands, key=lambda band: -band["importance"])[:_MOST_BANDS]


def _ranked(found: Findings) -> list[Findings]:
    """By importance. Dropped inputs have none, so their p-values order them."""
    used = (e for e in found["inputs"] if e["features"] and not e.get("is_adjusted_for"))
    return sorted(used, key=lambda entry: (-entry["importance"], entry.get("p_value") or 0))


def _only_first(shown: int, of: int, noun: str) -> str:
    return f" These are the first {shown} of {of:,} {noun}." if shown < of else ""


def _directions(found: Findings, bands: list[Findings]) -> Section:
    deviations = np.array(found["standard_deviations"] or [1] * len(found["features"]))
    loadings = np.array(found["components"]) * deviations
    inputs = [entry for entry in _ranked(found) if loadings[:, entry["features"]].any()]
    involved = [j for entry in inputs for j in entry["features"]]
    leading = involved
    if len(involved) > _MOST_INPUTS:  # One category must not take the whole table.
        sizes = -np.abs(loadings[0])
        ranked = (sorted(entry["features"], key=sizes.__getitem__) for entry in inputs)
        leading = [j for features in ranked for j in features[:_MOST_OF_ONE]]
    shown = [band["peak"] for band in bands] or leading[:_MOST_INPUTS]
    columns = {"input": [found["features"][j] for j in shown]}
    # The errors are those of the span, which is then known exactly.
    spans_all = len(involved) <= len(loadings)
    has_errors = "standard_errors" in found and not spans_all
    layout = ".3f" if found["standard_deviations"] else ".3g"
    for i, direction in enumerate(loadings[:_MOST_DIRECTIONS]):
        cells = formatted(direction[shown], layout)
        if has_errors:
            errors = np.array(found["standard_errors"][i], float) * deviations
            pairs = zip(cells, formatted(errors[shown], layout), strict=True)
            cells = [f"{cell} ({error})" for cell, error in pairs]
        columns[f"direction {i + 1}"] = cells
    unit = "standard deviation" if found["standard_deviations"] else "unit"
    sentence = f"Loadings for one {unit} of each input"
    sentence += ", with standard errors." if has_errors else "."
    baselines = [
        f"{entry['name']}={entry['baseline']}"
        for entry in inputs
        if entry["baseline"] is not None and set(entry["features"]) & set(shown)
    ]
    if baselines:
        sentence += f" Categories are compared with {', '.join(baselines)}."
    if spans_all and len(involved) > 1:
        sentence += " There are as many directions as inputs in use: only their choice reduces X."
    if found.get("is_dense"):
        sentence += " Many inputs matter, so the loadings are shrunk together and none is dropped."
    if found["is_warped"]:
        sentence += " Each input first passes through an increasing function that the fit learned."
    if others := sum(not e.get("is_adjusted_for") for e in found["inputs"]) - len(inputs):
        sentence += f" They are zero for {counted(others, 'other input')}."
    if bands:
        sentence += f" These are the peaks of the leading bands, among {len(involved):,} loadings."
    elif len(shown) < len(involved):
        sentence += f" These are {len(shown)} of {len(involved):,}: the leading inputs' largest."
    sentence += _only_first(len(columns) - 1, len(loadings), "directions")
    return Section("directions", "What the directions are made of", [sentence], columns)


def _curves(found: Findings) -> Section:
    inputs = [entry for entry in _ranked(found) if entry["shape"]]
    shown = inputs[:_MOST_INPUTS]
    columns = {"input": [e["name"] for e in shown], "curve": [e["shape"] for e in shown]}
    for a in range(min(found["n_components"], _MOST_DIRECTIONS)):
        columns[f"index {a + 1}"] = formatted([e["index_shares"][a] for e in shown], ".1%")
    sentence = (
        "The directions are curved: each is an index that sums one curve for each input. These are"
        " the curves' shares of their summed variances."
    )
    if others := len(found["inputs"]) - len(inputs):
        sentence += f" They are zero for {counted(others, 'other input')}."
    sentence += _only_first(len(shown), len(inputs), "inputs")
    sentence += _only_first(len(columns) - 2, found["n_components"], "indices")
    return Section("directions", "What the directions are made of", [sentence], columns)


def _ranking(found: Findings, bands: list[Findings]) -> Section:
    shown = bands or _ranked(found)[:_MOST_INPUTS]
    columns = {
        "inputs" if bands else "input": [entry["name"] for entry in shown],
        "importance": formatted([entry["importance"] for entry in shown], ".1%"),
    }
    sentences = ["Each input's share of the dependence."]
    if bands:
        sentences = [
            "Neighbouring inputs act together, so these are shares of the dependence by band."
        ]
    if (skill := found.get("held_out_skill", 1)) < _WEAK_SKILL:
        sentences.append(f"There is little to share: all together explain {max(skill, 0):.1%}.")
    if bands:
        sentences[-1] += _only_first(len(bands), _BANDS, "bands")
        return Section("ranking", "Inputs, ranked", sentences, columns)
    # Among so many that stand in for each other, none adds much to the rest.
    is_tested = "p_values" in found and not (found["is_curve"] and found.get("is_dense"))
    if is_tested:
        columns["p-value"] = [p_value(entry["p_value"]) for entry in shown]
    if is_tested and "q_values" in found:
        columns["q-value"] = [p_value(entry["q_value"]) for entry in shown]
        columns["finding"] = ["yes" if _is_finding(entry) else "no" for entry in shown]
        sentences.append(_discoveries(found))
    elif not all(found.get("support", ())):
        columns["in use"] = ["yes" if entry["support"] else "no" for entry in shown]
        sentences.append("To be in use is no finding: a fit keeps some idle inputs.")
    sentences[-1] += _only_first(len(shown), len(_ranked(found)), "inputs")
    return Section("ranking", "Inputs, ranked", sentences, columns)


def _is_finding(entry: Findings) -> bool:
    return bool(entry["q_value"] <= _DISCOVERY_RATE)


def _discoveries(found: Findings) -> str:
    inputs = _ranked(found)
    count = sum(map(_is_finding, inputs))
    sentence = (
        f"At a false discovery rate of {_DISCOVERY_RATE:.0%}, {count:,} of {len(inputs):,}"
        f" {'adds' if count == 1 else 'add'} something to the others."
    )
    if idle := sum(entry["support"] and not _is_finding(entry) for entry in inputs):
        sentence += (
            f" The directions also use {idle:,} that may be idle or stand in for each other: to be"
            " in use is no finding."
        )
    return sentence


def _prediction(found: Findings) -> Section:
    weights = sorted(found["metric_weights"].items(), key=lambda pair: -pair[1])
    terms = [f"{_TERMS[term]} {share:.0%}" for term, share in weights if share >= 0.005]
    sentences = [f"Its terms: {', '.join(terms)}." if terms else "It is the same for all rows."]
    if terms and "held_out_skill" in found:
        of = "Brier's score" if found["classes"] else "the variance"
        skill = found["held_out_skill"]
        sentences.append(f"By its own estimate, which errs high, it explains {skill:.0%} of {of}.")
    if (kept := round(found.get("sufficiency", 0), 2)) >= _SUFFICIENT:
        sentences.append(f"The directions alone keep {kept:.0%} of that skill.")
    return Section("prediction", "What the prediction is made of", [" ".join(sentences)])


def _tuning(found: Findings) -> Section:
    shown = np.argsort(found["cv_loss"], kind="stable")[:_MOST_INPUTS]
    columns = {"input": [found["features"][j] for j in shown]}
    for title, name in (("width", "sigma"), ("penalty", "lambda"), ("held-out loss", "cv_loss")):
        columns[title] = formatted([found[name][j] for j in shown], ".3g")
    sentence = "The further a loss is below zero, the steeper the gradient along that input."
    sentence += _only_first(len(shown), len(found["features"]), "inputs")
    return Section("tuning", "The gradient for each input", [sentence], columns)
