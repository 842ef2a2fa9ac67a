"""The findings and their pictures as one HTML file that needs nothing else."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import __version__, plot
from .._summary.findings import Findings
from .._summary.layout import Section, as_html, html_text
from ._quality import Unseen
from ._rows import Training
from ._sections import sections

_MOST_TARGETS = 4
_ROWS_PER_LOADING = 10
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem; margin-bottom: 0 }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .3rem; border-bottom: 1px solid #ddd }
.table { overflow-x: auto; overflow-wrap: normal }
.alone { width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; text-align: right; white-space: nowrap }
th:first-child { text-align: left }
tbody th { font-weight: normal }
tbody tr:nth-child(odd) { background: #f5f5f5 }
.exhibits { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start; margin-top: 1rem }
figure { margin: 0; width: min(30rem, 100%); break-inside: avoid }
figure.wide { width: 100% }
img { width: 100% }
figcaption, footer { font-size: .9rem; color: #555 }
footer { margin-top: 3rem }
"""


class _Picture(NamedTuple):
    section: str  # The key of the section that it follows.
    draw: Callable[..., Any]
    sentence: str
    is_wide: bool = False


def page(found: Findings, estimator: Any, training: Training, unseen: Unseen | None) -> str:
    overview, *parts = sections(found)
    after_dimension = 1 + next((i for i, part in enumerate(parts) if part.key == "dimension"), 0)
    parts.insert(after_dimension, Section("summary", "What the target does along them", []))
    if _flatters(found):
        parts[after_dimension].sentences.append(
            "These are the rows of the fit. With so few for each input they look more orderly than"
            " new rows will: the held-out quality is the fair test."
        )
    parts.append(Section("details", "Inside the fit", []))
    pictures = [
        *_row_pictures(found, estimator, training),
        *_model_pictures(found, estimator, training),
        *(_held_out_pictures(found, unseen) if unseen else ()),
    ]
    body = [as_html(overview, "h1")]
    for part in parts:
        figures = [_figure(picture) for picture in pictures if picture.section == part.key]
        if part.sentences or figures:
            body.append(as_html(part, "h2", tuple(figures)))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{html_text(overview.title)}</title>
<style>{_STYLE}</style>
</head>
<body>
{"".join(body)}<footer>Made by lsgdr {__version__}.</footer>
</body>
</html>
"""


def _flatters(found: Findings) -> bool:
    in_use = np.count_nonzero(found.get("components", 0))
    return bool(found["rows_used"] < _ROWS_PER_LOADING * in_use)


def _figure(picture: _Picture) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # The browser sets the text, so names show in any script that it has a font for.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "lsgdr", "text.usetex": False}
    stream = io.BytesIO()
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(11, 3.6) if picture.is_wide else (5.4, 4.1), layout="constrained")
        picture.draw(ax=figure.add_subplot())
        figure.savefig(stream, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    sentence = html_text(picture.sentence)
    opening = '<figure class="wide">' if picture.is_wide else "<figure>"
    caption = f"<figcaption>{sentence}</figcaption>"
    return f'{opening}<img src="{source}" alt="{sentence}">{caption}</figure>'


def _row_pictures(found: Findings, estimator: Any, training: Training) -> Iterator[_Picture]:
    k = found.get("n_components", 0)
    X, y, weights, *_ = training.encoded(training.held)
    if found["event"]:
        (name,) = found["targets"]
        draw = partial(plot.SurvivalDisplay.from_estimator, estimator, X, y, sample_weight=weights)
        for direction in range(min(k, 2)):
            yield _Picture(
                "summary",
                partial(draw, direction=direction, target_name=name),
                f"The rows in thirds along direction {direction + 1}, and the share of each that"
                " has had no event yet: the further apart the curves, the more it matters.",
            )
        return
    linear = "components" in found
    display: Any = plot.SummaryDisplay if linear else plot.EmbeddingDisplay
    if k and found["classes"] and not linear:  # The fit had codes, and -1 for unlabelled rows.
        y = np.array([*map(str, found["classes"]), None], object)[y]
    noun = "direction" if linear else "diffusion coordinate"
    for index, name in enumerate(found["targets"][:_MOST_TARGETS] if k else []):
        values = y.reshape(len(y), -1)[:, index]
        draw = partial(
            display.from_estimator, estimator, X if linear else None, values, target_name=name
        )
        if k > 1:
            yield _Picture(
                "summary",
                draw,
                f"Each point is a row, placed by the first two {noun}s and coloured by {name}:"
                " the more orderly the colours, the more these two explain.",
            )
        for direction in range(min(k, 3 if len(found["targets"]) == 1 else 1)):
            reading = "the closer the rows keep to a curve, the more it explains"
            if found["classes"]:
                reading = "the less two classes overlap, the better it tells them apart"
            sentence = f"How {name} varies along {noun} {direction + 1}: {reading}."
            yield _Picture("summary", partial(draw, directions=direction), sentence)


def _held_out_pictures(found: Findings, unseen: Unseen) -> Iterator[_Picture]:
    name, is_classes = found["targets"][0], bool(found["classes"])
    if is_classes:
        axes = [f"direction {i + 1}" for i in range(unseen.points.shape[1])]
        sentence = "The rows of one fold, on the directions of a fit that had not seen them."
    else:
        axes = ["held-out prediction"]
        sentence = f"{name} against its prediction by a fit that had not seen the row."
    display = plot.SummaryDisplay(unseen.points, unseen.y, is_classes, axes, name)
    yield _Picture("quality", display.plot, sentence)


def _model_pictures(found: Findings, estimator: Any, training: Training) -> Iterator[_Picture]:
    def drawn(display: Any, *arguments: Any) -> Callable[..., Any]:
        return partial(display.from_estimator, estimator, *arguments)

    X = training.encoded(training.held).X
    if "dimension_scores" in found:
        yield _Picture(
            "dimension",
            drawn(plot.DimensionDisplay),
            "The criterion weighs fit against complexity for each number of directions: the"
            " deeper the dip, the clearer the choice.",
        )
    if "components" in found:
        yield _Picture(
            "dimension",
            drawn(plot.SpectrumDisplay),
            "Each bar shows how strongly the target varies along a direction, strongest first.",
        )
    if found.get("components"):
        doubt = ", and an interval that crosses zero leaves its sign in doubt"
        yield _Picture(
            "directions",
            drawn(plot.LoadingsDisplay, X),
            "The further a loading is from zero, the more that input moves the direction"
            f"{doubt if 'standard_errors' in found else ''}.",
            is_wide=found["is_curve"],
        )
        if found["is_warped"]:
            yield _Picture(
                "directions",
                drawn(plot.WarpDisplay),
                "What each input passes through before the directions: where its curve is steep,"
                " a change in that input matters most.",
            )
        as_curve = found["is_curve"] and found.get("is_dense", False)
        mark = "higher the curve" if as_curve else "longer its bar"
        yield _Picture(
            "ranking",
            drawn(plot.ImportanceDisplay),
            f"The {mark}, the more the target changes with an input.",
            is_wide=as_curve,
        )
    if "calibration" in (found["held_out"] or ()):
        yield _Picture(
            "calibration",
            partial(plot.CalibrationDisplay.from_shares, found["held_out"]["calibration"]),
            "Intervals of each stated coverage, on held-out rows: a line below the diagonal means"
            " that they are too narrow there.",
        )
    if hasattr(estimator, "cv_losses_"):
        yield _Picture(
            "details",
            drawn(plot.CrossValidationDisplay),
            "The held-out loss of the strongest input for each kernel width and penalty: blue"
            " is better than a flat gradient, and the star is the choice.",
        )
    if hasattr(estimator, "dependence_graph"):
        yield _Picture(
            "details",
            drawn(plot.OuterProductDisplay),
            "The diagonal shows how steep the target is along each input, and the other cells"
            " which slopes go together (red) or against each other (blue).",
        )
        yield _Picture(
            "details",
            drawn(plot.DependenceGraphDisplay),
            "A line joins two inputs whose slopes move together after allowing for the others,"
            " which suggests that they act through one combination.",
        )
