"""Effects as a paper reports them: a treatment's, and those of the columns adjusted for."""

from .._tables.names import listed
from .findings import Findings
from .layout import Section, formatted, p_value

_MOST_EFFECTS = 20


def outcome_of(found: Findings) -> str:
    """What a treatment changes."""
    outcome = ", ".join(found["targets"]) or "y"
    return f"the chance that {outcome} is {found['classes'][1]}" if found["classes"] else outcome


def treatment_effect(found: Findings) -> Section:
    effect, name = found["effect"], found.get("treatment")
    title = f"Effect of one unit of {name or 'the dose'}"
    if effect["arms"]:
        control, treated = (f"{arm:g}" if isinstance(arm, float) else arm for arm in effect["arms"])
        title = f"Effect of {name or 'treatment'} {treated}, against {control}"
    rows = "all rows" if effect["overlap"] == 1 else f"the {effect['overlap']:.0%} with overlap"
    test = f"p-value {p_value(effect['heterogeneity_p_value'])}"
    sentences = [f"The change in {outcome_of(found)}, if the inputs hold all confounders."]
    if found["is_dependent"]:
        sentences.append(f"It varies with the inputs ({test}).")
    else:
        sentences.append(f"It shows no sign of varying ({test}), which does not prove it constant.")
    if found["n_components"]:
        sentences.append(
            "The directions below are those of the effect, and make up"
            f" {found['metric_weights']['reduced']:.0%} of its estimate for a row."
        )
    if found["n_components"] and not found["is_dependent"]:
        sentences.append("Their number was given, and they may be noise.")
    columns = {
        "over": [rows],
        "average": [f"{effect['average']:.4g}"],
        "standard error": [f"{effect['standard_error']:.3g}"],
        "95% interval": ["{:.4g} to {:.4g}".format(*effect["interval"])],
        "p-value": [p_value(effect["p_value"])],
    }
    return Section("effect", title, sentences, columns)


def adjusted_effects(found: Findings) -> Section:
    names = [entry["name"] for entry in found["inputs"] if entry.get("is_adjusted_for")]
    sentences = [
        f"The directions, tests and importances are of what other inputs add to {listed(names)}."
    ]
    effects = found["adjusted_effects"][:_MOST_EFFECTS]
    if not effects:
        return Section("adjusted", "Adjusted effects", sentences)
    sentences.append("Each effect is with the other inputs held fixed.")
    if len(effects) < (count := len(found["adjusted_effects"])):
        sentences.append(f"These are the first {len(effects)} of {count:,}.")
    columns = {
        "of": [
            f"{e['name']}, against {e['against']}" if e["against"] else f"{e['name']}, per unit"
            for e in effects
        ]
    }
    responses = [effect["response"] for effect in effects]
    if found["classes"]:
        columns["for the class"] = list(map(str, responses))
    elif len(set(responses)) > 1:
        columns["on"] = [found["targets"][r] if found["targets"] else f"y{r}" for r in responses]
    is_ratio = effects[0]["kind"] != "difference"
    estimates, ends = [], []
    for effect in effects:
        estimate, lower, upper = _apart(
            [effect[k] for k in ("estimate", "lower", "upper")], is_ratio
        )
        estimates.append(estimate)
        ends.append(f"{lower or 'unbounded'} to {upper or 'unbounded'}")
    columns |= {
        effects[0]["kind"]: estimates,
        "95% interval": ends,
        "p-value": [p_value(effect["p_value"]) for effect in effects],
    }
    return Section("adjusted", "Adjusted effects", sentences, columns)


def _apart(values: list[float | None], is_ratio: bool) -> list[str]:
    """With the digits that tell them apart: a ratio for one dollar is very near 1."""
    for digits in range(3, 10):
        cells = formatted(values, f"{'#' * is_ratio}.{digits}g")
        if len(set(cells)) == len(cells):
            break
    return cells
