"""Draws reconstructions of Figures 1 and 3 of Wu, Guinney, Maggioni and Mukherjee (2007).

The data's laws are our own choice, so the pictures show the same effects and not the same numbers.

    python examples/gradient_figures.py [folder]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from lsgdr_native import GradientLearningClassifier

COLOURS = {1: "tab:blue", -1: "tab:orange"}


def two_blocks(rng):
    """Each class is large in 20 features of its own, among 80."""
    y = np.repeat([1, -1], 20)
    X = rng.normal(0, 0.2, (40, 80))
    for label, first in ((1, 0), (-1, 40)):
        X[y == label, first : first + 20] = rng.normal(np.repeat([1.5, -3], 10), 1, (20, 20))
    return X, y


def disc_in_a_ring(rng):
    """The classes differ only in their radius in the first two of 200 features."""
    y = np.repeat([1, -1], 30)
    X = rng.normal(0, 0.2, (60, 200))
    place = (rng.random(60) + np.where(y == 1, 0, 2)) * np.exp(2j * np.pi * rng.random(60))
    X[:, 0], X[:, 1] = place.real, place.imag
    return X, y


def show_matrix(ax, matrix, title, rows):
    reach = np.abs(matrix).max()
    extent = (0.5, matrix.shape[1] + 0.5, len(matrix) + 0.5, 0.5)
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", extent=extent)
    ax.set(title=title, xlabel="feature", ylabel=rows)
    ax.figure.colorbar(image)


def show_classes(ax, horizontal, vertical, y, **labels):
    for label, colour in COLOURS.items():
        rows = y == label
        ax.plot(horizontal[rows], vertical[rows], "o", ms=4, color=colour, label=f"class {label:+}")
    ax.set(**labels)


def draw(title, X, y, rng, shown):
    """Fits, and draws the two panels that the figures share. Returns the other two, empty."""
    model = GradientLearningClassifier().fit(X, y)
    control = GradientLearningClassifier().fit(X, rng.permutation(y))
    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    figure.suptitle(f"A reconstruction of {title} of Wu et al. (2007)")
    data, ranking, outer, chances = axes.flat

    features = np.arange(1, X.shape[1] + 1)
    ranking.plot(features, control.feature_importances_, ".", color="0.7", label="shuffled labels")
    ranking.plot(features, model.feature_importances_, ".", color="black", label="true labels")
    ranking.set(title="RKHS norms", xlabel="feature", ylabel="share of the total")
    ranking.legend(loc="upper right")
    ranking.set_ylim(0, 1.35 * model.feature_importances_.max())
    show_matrix(
        outer, model.gradient_outer_product(range(shown)), "Gradient outer product", "feature"
    )
    return figure, model, data, chances


def show_new_rows(ax, model, X, y):
    chances = model.predict_proba(X)[:, 1]
    rows = np.arange(1, len(y) + 1)
    show_classes(ax, rows, chances, y, title="New rows", xlabel="row", ylabel="P(class +1)")
    ax.legend(loc="center left")


def main(folder):
    rng = np.random.default_rng(0)
    X, y = two_blocks(rng)
    figure, model, data, chances = draw("Figure 1", X, y, rng, shown=80)
    show_matrix(data, X, "Data: class +1 above, -1 below", "row")
    show_new_rows(chances, model, *two_blocks(rng))
    figure.savefig(folder / "gradient-blocks.png", dpi=80)

    X, y = disc_in_a_ring(rng)
    figure, model, data, chances = draw("Figure 3", X, y, rng, shown=10)
    labels = {"xlabel": "feature 1", "ylabel": "feature 2", "aspect": "equal"}
    show_classes(data, X[:, 0], X[:, 1], y, title="Data: 2 of 200 features", **labels)
    show_new_rows(chances, model, *disc_in_a_ring(rng))
    figure.savefig(folder / "gradient-ring.png", dpi=80)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
