"""Draws every display: python examples/gallery.py [FILE.png]."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_swiss_roll

from lsgdr_native import (
    LSGDR,
    AdaptiveSDR,
    GradientDiffusionMap,
    GradientLearningRegressor,
    SDREffect,
    SDRRegressor,
    plot,
)
from lsgdr_native.datasets import make_problem

figure = plt.figure(figsize=(13, 20), layout="constrained")
grid = figure.add_gridspec(6, 3)
places = iter([*(grid[cell] for cell in range(15)), grid[5, :]])


def draw(display, *arguments, **options):
    ax = figure.add_subplot(next(places))
    display.from_estimator(*arguments, ax=ax, **options)
    ax.set_title(display.__name__, loc="left", fontweight="bold", pad=20)


X, y, _ = make_problem("b")
adaptive = AdaptiveSDR().fit(X, y)
draw(plot.SummaryDisplay, adaptive, X, y, directions=0)
draw(plot.DimensionDisplay, adaptive)
draw(plot.SpectrumDisplay, adaptive)
draw(plot.LoadingsDisplay, adaptive, X)
draw(plot.ImportanceDisplay, adaptive)
draw(plot.CrossValidationDisplay, LSGDR().fit(X, y))

rng = np.random.default_rng(0)
X = rng.standard_normal((400, 6))
y = (X[:, 0] + X[:, 1]) ** 2 + (X[:, 2] - X[:, 3]) ** 2 + 0.3 * rng.standard_normal(400)
learner = GradientLearningRegressor().fit(X, y)
draw(plot.OuterProductDisplay, learner)
draw(plot.DependenceGraphDisplay, learner)

X, _ = make_swiss_roll(1000, random_state=0)
y = np.where(np.arange(1000) < 200, np.sin(np.pi * (X[:, 1] / 21 - 0.5)), np.nan)
draw(plot.EmbeddingDisplay, GradientDiffusionMap().fit(X, y), None, y)

X = rng.uniform(0.05, 2, (400, 3))
y = np.log(X[:, 0]) + X[:, 1] ** 3 / 3 + X[:, 2] + 0.1 * rng.standard_normal(400)
draw(plot.WarpDisplay, AdaptiveSDR(1, warp_inputs=True).fit(X, y))

X, y, _ = make_problem("b", n_samples=1500)
regressor = SDRRegressor().fit(X[:500], y[:500])
draw(plot.CalibrationDisplay, regressor, X[500:], y[500:])
draw(plot.WaterfallDisplay, regressor, X[-1:], max_features=5)

time, end = np.exp(X[:400, 0] + 0.7 * rng.standard_normal(400)), rng.uniform(0, 8, 400)
y = np.rec.fromarrays([time < end, np.minimum(time, end)])
draw(plot.SurvivalDisplay, AdaptiveSDR().fit(X[:400], y), X[:400], y)

X, exposure = X[:600, :3], rng.uniform(0.1, 2, 600)
y = rng.poisson(exposure * np.exp(0.6 * X[:, 0] - 0.4 * X[:, 1]))
draw(plot.SummaryDisplay, SDRRegressor().fit(X, y, exposure=exposure), X, y, exposure=exposure)

treated = rng.random(600) < 0.5
y = X[:, 1] + treated * (1 + np.tanh(X[:, 0])) + 0.5 * rng.standard_normal(600)
draw(plot.EffectDisplay, SDREffect().fit(X, y, treated, propensity=0.5), X)

y = np.sin(2 * X[:, 0]) + (X[:, 1] > 0) + X[:, 2] / 3 + 0.2 * rng.standard_normal(600)
draw(plot.CurveDisplay, AdaptiveSDR(directions="curved").fit(X, y), X, y)

figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "gallery.png", dpi=72)
