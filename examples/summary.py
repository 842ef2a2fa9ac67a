"""Draws the README's picture: python examples/summary.py [FILE.png].

Of ten inputs, one combination moves the mean of y and another its spread.
"""

import sys

import matplotlib.pyplot as plt

from lsgdr_native import AdaptiveSDR
from lsgdr_native.datasets import make_problem
from lsgdr_native.plot import LoadingsDisplay, SummaryDisplay

X, y, _ = make_problem("b", n_samples=1000)
model = AdaptiveSDR().fit(X, y)

figure, (first, second, loadings) = plt.subplots(1, 3, figsize=(10.5, 3.2), layout="constrained")
for direction, ax in enumerate([first, second]):
    SummaryDisplay.from_estimator(model, X, y, directions=direction, ax=ax)
    ax.set_ylim(-16, 16)
LoadingsDisplay.from_estimator(model, ax=loadings)
first.set_title("One direction moves the mean,", pad=20)
second.set_title("another the spread,", pad=20)
loadings.set_title("and five of ten inputs make them", pad=20)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "summary.png", dpi=85)
