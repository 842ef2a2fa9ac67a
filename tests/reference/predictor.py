"""The kernel predictor, as docs/prediction.md describes it."""

import numpy as np

ROLES = ("reduced", "selected", "inputs", "linear", "axial", "rotated")


def coordinates(entries, role, X):
    """A term's coordinates, plain and warped."""
    columns = entries["predictor.columns"].ravel().astype(int)
    x = X[:, columns]
    if "predictor.projection" in entries:
        x = np.hstack([x, (X - entries["predictor.origin"].T) @ entries["predictor.projection"].T])
    x = (x - entries["predictor.mean"].T) / entries["predictor.scale"].T
    if f"predictor.{role}.directions" in entries:
        z = x @ entries[f"predictor.{role}.directions"].T
    else:
        z = x[:, entries[f"predictor.{role}.inputs"].ravel().astype(int)]
    anchor, rate, offset, scale = entries[f"predictor.{role}.warps"]
    return z, scale * (np.where(rate == 0, z - anchor, np.arcsinh(rate * (z - anchor))) - offset)


def matern(a, b, amplitudes, widths=None):
    gaps = abs(a[:, None] - b)
    if widths is None:
        parts = gaps**2
    else:
        parts = gaps + widths.T * (np.maximum(1 - gaps / widths.T, 0) ** 3 - 1) / 3
    r = np.sqrt(parts.sum(axis=2) + 1e-6)
    rough, medium, smooth, gaussian = amplitudes.ravel()
    factor = rough + medium * (1 + r) + smooth * (1 + r + r**2 / 3)
    return np.exp(-r) * factor + gaussian * np.exp(-(r**2) / 6)


def features(entries, role, X):
    z, u = coordinates(entries, role, X)
    centres, amplitudes = (entries[f"predictor.{role}.{n}"] for n in ("centres", "amplitudes"))
    slopes = z if z.shape[1] <= 512 else z[:, :0]
    widths = entries.get(f"predictor.{role}.widths")
    return np.column_stack([np.ones(len(X)), slopes, matern(u, centres, amplitudes, widths)])


def predict(entries, X):
    values = np.tile(entries["predictor.intercepts"].T, (len(X), 1))
    for role, share in zip(ROLES, entries["predictor.blend"].ravel(), strict=True):
        if share:
            values += features(entries, role, X) @ entries[f"predictor.{role}.weights"]
    if "predictor.calibration" not in entries:
        return values
    bias, slope, bend, rate = entries["predictor.calibration"]
    logs = bias + slope * values + bend * np.arcsinh(rate * values)
    if "predictor.discriminants.weights" in entries:
        logs += features(entries, "discriminants", X) @ entries["predictor.discriminants.weights"]
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
