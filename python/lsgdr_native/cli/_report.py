"""The findings and their pictures as one HTML file that needs nothing else."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from .. import __version__
from .._summary.findings import Findings
from .._summary.layout import Section, as_html, html_text
from ._cases import cases
from ._pictures import Picture, pictures
from ._quality import Unseen
from ._rows import Training
from ._sections import sections

# What a reviewer asks first comes first.
_ORDER = (
    "overview",
    "effect",
    "cautions",
    "quality",
    "adjusted",
    "dimension",
    "summary",
    "directions",
    "ranking",
    "tuning",
    "prediction",
    "reliability",
    "calibration",
    "unfamiliar",
    "explained",
    "details",
    "notes",
)
_INCHES = {"usual": (4.6, 3.6), "wide": (11, 3.6), "small": (3.3, 2.6)}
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
.words tr > :last-child { text-align: left; white-space: normal; overflow-wrap: anywhere }
tbody th { font-weight: normal }
tbody tr:nth-child(odd) { background: #f5f5f5 }
.exhibits { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start; margin-top: 1rem }
figure { margin: 0; width: min(27rem, 100%); break-inside: avoid }
figure.wide { width: 100%; overflow-x: auto }
figure.wide img { min-width: 44rem }
figure.small { width: min(19.5rem, 100%) }
img { width: 100% }
figcaption, footer { font-size: .9rem; color: #555 }
footer { margin-top: 3rem }
@media (max-width: 40rem) {
  h1 { font-size: 1.35rem }
  table { font-size: .8rem }
  th, td { padding: .15rem .25rem; white-space: normal }
  tbody th { overflow-wrap: anywhere; min-width: 2.6rem }
}
"""


def page(found: Findings, estimator: Any, training: Training, unseen: Unseen | None) -> str:
    along = Section(
        "summary", f"What the {'effect' if found['treatment'] else 'target'} does along them", []
    )
    if _flatters(found, estimator):
        along.sentences.append(
            "These are the rows of the fit. With so few for each input they look more orderly than"
            " new rows will: the held-out quality is the fair test."
        )
    about_rows, shown = cases(found, estimator, training)
    parts = [*sections(found), *about_rows, along, Section("details", "Inside the fit", [])]
    shown += pictures(found, estimator, training.encoded(training.held), unseen)
    overview, *parts = sorted(parts, key=lambda part: _ORDER.index(part.key))
    body = [as_html(overview, "h1")]
    for part in parts:
        figures = [_figure(picture) for picture in shown if picture.section == part.key]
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


def _flatters(found: Findings, estimator: Any) -> bool:
    in_use = np.count_nonzero(getattr(estimator, "components_", 0))
    return bool(found["rows_used"] < _ROWS_PER_LOADING * in_use)


def _figure(picture: Picture) -> str:
    # The browser sets the text, so names show in any script that it has a font for.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "lsgdr", "text.usetex": False}
    stream = io.BytesIO()
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=_INCHES[picture.size], layout="constrained")
        picture.draw(ax=figure.add_subplot())
        figure.savefig(stream, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    sentence = html_text(picture.sentence)
    image = f'<img src="{source}" alt="{sentence}">'
    return f'<figure class="{picture.size}">{image}<figcaption>{sentence}</figcaption></figure>'
