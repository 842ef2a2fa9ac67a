"""The report of each kind of target, in a real browser. It needs ``chromium`` on the PATH."""

import html
import json
import re
import subprocess

import numpy as np
import pandas as pd
from tables import succeed

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "a_name_without_a_break_" * 4
EVERY = ["Held-out quality", "What the directions are made of", "Inputs, ranked"]
ROWS = ["The least familiar rows", "A few rows explained"]
# For each kind: the options, and the sections that must have a figure.
KINDS = {
    "numbers": (
        "-t amount --directions curved",
        ["Held-out quality", "What the directions", "Calibration of intervals", "A few rows"],
    ),
    "classes": ("-t verdict", ["Held-out quality", "Calibration of predictions", "A few rows"]),
    "counts": (
        "-t claims --exposure years",
        ["What the target does", "Calibration of predictions", "A few rows"],
    ),
    "times": (
        "-t time --event seen --adjust-for arm",
        ["Adjusted effects", "What the target does", "Calibration of predictions", "A few rows"],
    ),
    "effects": (
        "-t gain --treatment arm --propensity 0.5",
        ["What the effect does", "Calibration of predictions"],
    ),
}
WIDTHS = 360, 1280  # A phone and a desk.
# A report runs no script, so a page around it takes the measures.
MEASURE = """<script>
const measure = frame => {
  const page = frame.contentDocument, root = page.documentElement;
  const isShown = image => image.naturalWidth > 0 && image.getBoundingClientRect().height > 100;
  return {
    overflow: root.scrollWidth - root.clientWidth,
    text: page.body.innerText,
    broken: [...page.images].filter(image => !isShown(image)).length,
    sections: [...page.querySelectorAll("section")].map(part =>
      [part.firstElementChild.textContent, part.querySelectorAll("figure img").length]),
  };
};
onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  document.body.textContent = JSON.stringify(frames.map(measure));
};
</script>"""


def outcomes(rows=120):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, rows))
    treated, years = np.arange(rows) % 2, rng.uniform(0.5, 2, rows)
    time, end = np.exp(a + 0.5 * noise), rng.exponential(4, rows)
    return pd.DataFrame(
        {
            MARKUP: a,
            LONG: b,
            "arm": np.where(treated, "drug", "control"),
            "amount": np.exp(a) + np.sign(b) + noise / 10,
            "verdict": np.where(a + noise / 2 > 0, "yes", "<b>no"),
            "claims": rng.poisson(years * np.exp(a)),
            "years": years,
            "time": np.minimum(time, end),
            "seen": time < end,
            "gain": treated * 3 * a + noise / 3,
        }
    )


def measured(pages, folder):
    frames = (
        f'<iframe width="{width}" height="800" srcdoc="{html.escape(page)}"></iframe>'
        for page in pages
        for width in WIDTHS
    )
    (outer := folder / "outer.html").write_text(
        f'<meta charset="utf-8">{MEASURE}{"".join(frames)}', "utf-8"
    )
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",  # As root, in a container, it does not start with one.
        "--disable-gpu",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        outer.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_every_kind_of_report_fits_a_phone_and_a_desk(tmp_path):
    table, path, report, pages = outcomes(), tmp_path / "a.csv", tmp_path / "a.html", []
    for options, _ in KINDS.values():
        words = options.split()
        table[[MARKUP, LONG, *table.columns.intersection(words)]].to_csv(path, index=False)
        succeed("fit", path, *words, "-k", "1", "--folds", "2", "--report", report)
        pages.append(report.read_text("utf-8"))
    views = [(kind, width) for kind in KINDS for width in WIDTHS]
    for (kind, width), page in zip(views, measured(pages, tmp_path), strict=True):
        assert (page["overflow"], page["broken"]) == (0, 0), (kind, width)
        titles = {title for title, _ in page["sections"]}
        assert titles >= {*EVERY, *ROWS[kind == "effects" :]}, kind
        for start in KINDS[kind][1]:
            assert any(n and title.startswith(start) for title, n in page["sections"]), (
                kind,
                start,
            )
        assert MARKUP in page["text"] and "a linear model" in page["text"]
        assert ("The directions are curved" in page["text"]) == (kind == "numbers")
