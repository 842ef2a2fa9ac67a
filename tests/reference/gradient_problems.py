"""Problems for gradient learning whose answers are known."""

import numpy as np

BLOCK_FEATURES = {*range(20), *range(40, 60)}
RING_FEATURES = {0, 1}


def blocks(rng, rows=40, features=80):
    """A reconstruction of Figure 1 of Wu et al. (2007): each class has 20 features of its own."""
    X = rng.normal(0, 0.2, (rows, features))
    half = rows // 2
    means = np.repeat([1.5, -3], 10)
    X[:half, :20] = rng.normal(means, 1, (half, 20))
    X[half:, 40:60] = rng.normal(means, 1, (rows - half, 20))
    return X, np.where(np.arange(rows) < half, 1, -1)


def ring(rng, rows=60, features=200):
    """A reconstruction of their Figure 3: a disc inside a ring, in two features among noise."""
    X = rng.normal(0, 0.2, (rows, features))
    y = np.where(np.arange(rows) < rows // 2, 1, -1)
    radius = rng.uniform(0, 1, rows) + 2 * (y == -1)
    angle = rng.uniform(0, 2 * np.pi, rows)
    X[:, 0], X[:, 1] = radius * np.cos(angle), radius * np.sin(angle)
    return X, y


def swiss_roll(rng, rows):
    """The target runs along the roll's short side, which a plain map finds late."""
    turn, height = rng.uniform(1.5 * np.pi, 4.5 * np.pi, rows), rng.uniform(0, 21, rows)
    X = np.column_stack([turn * np.cos(turn), height, turn * np.sin(turn)])
    return X, np.sin(np.pi * (height / 21 - 0.5))


def partly_labelled_roll(rng, rows=1000, labelled=100):
    X, y = swiss_roll(rng, rows)
    y += 0.1 * rng.standard_normal(rows)
    y[labelled:] = np.nan
    return X, y


def roll_error(model, y, rng):
    """The relative MSE on 500 new rows of least squares on a fitted map's coordinates."""
    known = ~np.isnan(y)
    design = np.column_stack([np.ones(known.sum()), model.embedding_[known]])
    offset, *slopes = np.linalg.lstsq(design, y[known], rcond=None)[0]
    X_new, y_new = swiss_roll(rng, 500)
    return np.mean((offset + model.transform(X_new) @ slopes - y_new) ** 2) / y_new.var()


def ranks_first(model, features):
    """Whether the top of the model's ranking is exactly these features."""
    return set(np.argsort(-model.feature_importances_)[: len(features)].tolist()) == features
