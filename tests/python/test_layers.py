"""The core's folders form layers, as docs/code-map.md says."""

import re
from graphlib import TopologicalSorter

from pages import ROOT


def test_no_folders_include_each_other():
    source = ROOT / "cpp" / "src"
    layers = TopologicalSorter()
    for path in source.glob("*/*"):
        for folder, name in re.findall(r'#include "(\w+)/(\w+\.h)"', path.read_text()):
            if folder != path.parent.name and (source / folder / name).exists():
                layers.add(path.parent.name, folder)
    order = list(layers.static_order())  # Raises CycleError, which names the folders.
    assert order.index("data") < order.index("model") < order.index("predictor")
