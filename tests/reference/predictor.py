"""The kernel predictor, as docs/prediction.md describes it."""

import numpy as np

ROLES = ("reduced", "selected", "inputs")


def coordinates(entries, role, X):
    """A term's coordinates, plain and warped."""
    columns = entries["predictor.columns"].ravel().astype(int)
    x = (X[:, columns] - entries["predictor.mean"].T) / entries["predictor.scale"].T
    if role == "reduced":
        z = x @ entries["predictor.reduced.directions"].T
    else:
        z = x[:, entries[f"predictor.{role}.inputs"].ravel().astype(int)]
    anchor, rate, offset, scale = entries[f"predictor.{role}.warps"]
    return z, scale * (np.where(rate == 0, z - anchor, np.arcsinh(rate * (z - anchor))) - offset)


def matern(a, b, amplitudes):
    r = np.sqrt(((a[:, None] - b) ** 2).sum(axis=2) + 1e-6)
    rough, medium, smooth = amplitudes.ravel()
    return np.exp(-r) * (rough + medium * (1 + r) + smooth * (1 + r + r**2 / 3))


def features(entries, role, X):
    z, u = coordinates(entries, role, X)
    centres, amplitudes = (entries[f"predictor.{role}.{n}"] for n in ("centres", "amplitudes"))
    slopes = z if z.shape[1] <= 512 else z[:, :0]
    return np.column_stack([np.ones(len(X)), slopes, matern(u, centres, amplitudes)])


def predict(entries, X):
    values = np.tile(entries["predictor.intercepts"].T, (len(X), 1))
    for role, share in zip(ROLES, entries["predictor.blend"].ravel(), strict=True):
        if share:
            values += features(entries, role, X) @ entries[f"predictor.{role}.weights"]
    if "predictor.calibration" not in entries:
        return values
    bias, slope, bend, rate = entries["predictor.calibration"]
    odds = np.exp(bias + slope * values + bend * np.arcsinh(rate * values))
    return odds / odds.sum(axis=1, keepdims=True)
