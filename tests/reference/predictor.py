"""The kernel predictor, as docs/prediction.md describes it."""

import numpy as np

ROLES = ("reduced", "selected", "inputs", "linear", "axial", "rotated")


def coordinates(entries, role, X):
    """A term's coordinates, plain and warped."""
    x = standardised(entries, X)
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


def standardised(entries, X):
    x = X[:, entries["predictor.columns"].ravel().astype(int)]
    if "predictor.projection" in entries:
        x = np.hstack([x, (X - entries["predictor.origin"].T) @ entries["predictor.projection"].T])
    return (x - entries["predictor.mean"].T) / entries["predictor.scale"].T


def curves(entries, X):
    """The sum of the links of curved indices."""
    x, total = standardised(entries, X), 0
    for term in {name.split(".")[1] for name in entries if name.startswith("predictor.curves")}:
        own = {name.split(".", 2)[-1]: a for name, a in entries.items() if f".{term}." in name}
        free = own["intercepts"].T + x @ own["slopes"].T
        for column in set(own["bends"][:, 0]):
            knots, *bends = own["bends"][own["bends"][:, 0] == column, 1:].T
            free += np.transpose([np.interp(x[:, int(column)], knots, bend) for bend in bends])
        z = np.clip(free, *own["range"])
        products = [
            z[:, a] * z[:, b] if b < a else (z[:, a] ** 2 - 1) / np.sqrt(2)
            for a, b in zip(*np.tril_indices(z.shape[1]), strict=True)
        ]
        squares = (((z @ own["basis.metric"])[:, None] - own["basis.centres"]) ** 2).sum(axis=2)
        bumps = np.exp(-own["basis.precisions"].T * squares / 2)
        total += np.column_stack([np.ones(len(X)), z, *products, bumps, free - z]) @ own["weights"]
    return total


def predict(entries, X):
    values = np.tile(entries["predictor.intercepts"].T, (len(X), 1))
    for role in ROLES:
        if f"predictor.{role}.weights" in entries:
            values += features(entries, role, X) @ entries[f"predictor.{role}.weights"]
    if "predictor.calibration" not in entries:
        return np.maximum(values + curves(entries, X), entries["predictor.least"].T)
    bias, slope, bend, rate = entries["predictor.calibration"]
    logs = bias + slope * values + bend * np.arcsinh(rate * values) + curves(entries, X)
    if "predictor.discriminants.weights" in entries:
        logs += features(entries, "discriminants", X) @ entries["predictor.discriminants.weights"]
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
