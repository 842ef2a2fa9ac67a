"""Simulators without noise, with exact gradients. All but the last are standard test functions."""

from collections.abc import Callable

import numpy as np


def ishigami(x: np.ndarray) -> np.ndarray:
    """The fourth input is idle."""
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def borehole(x: np.ndarray) -> np.ndarray:
    radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity = x
    spread = np.log(reach / radius)
    resistance = spread * (1 / upper_flow + 1 / lower_flow) + 2 * length / radius**2 / conductivity
    return 2 * np.pi * (upper_head - lower_head) / resistance


def circuit(x: np.ndarray) -> np.ndarray:
    base_1, base_2, feedback, collector_1, collector_2, gain = x
    share = 1 / (1 + feedback / (gain * (collector_2 + 9)))
    bias = 12 * base_2 / (base_1 + base_2) + 0.74 * (1 + feedback / collector_1)
    return share * bias + 11.35 * (1 - share)


def piston(x: np.ndarray) -> np.ndarray:
    mass, area, volume, spring, pressure, outside, inside = x
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * outside / inside
    filled = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / filled**2))


def wing_weight(x: np.ndarray) -> np.ndarray:
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x
    cosine = np.cos(sweep * np.pi / 180)
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    duty = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * duty + area * paint


def two_ridges(x: np.ndarray) -> np.ndarray:
    """Of two mixtures of all inputs."""
    first, second = np.cos(np.outer([0.3, 1.7], np.arange(len(x)))) @ x / 2
    return np.exp(first) + np.sin(2 * second)


# Each function, with the least and the greatest values of its inputs.
SIMULATORS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], list[float], list[float]]] = {
    "ishigami": (ishigami, [-np.pi] * 4, [np.pi] * 4),
    "borehole": (
        borehole,
        [0.05, 100, 63_070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50_000, 115_600, 1110, 116, 820, 1680, 12_045],
    ),
    "circuit": (circuit, [50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    "piston": (
        piston,
        [30, 0.005, 0.002, 1000, 90_000, 290, 340],
        [60, 0.02, 0.01, 5000, 110_000, 296, 360],
    ),
    "wing weight": (
        wing_weight,
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    "two ridges": (two_ridges, [-1] * 12, [1] * 12),
}


def runs(name: str, seed: int, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uniform inputs, the output, and its gradients by complex steps."""
    function, least, greatest = SIMULATORS[name]
    X = np.random.default_rng(seed).uniform(least, greatest, (count, len(least)))
    slopes = [function((X + 1e-20j * step).T).imag / 1e-20 for step in np.eye(len(least))]
    return X, function(X.T), np.transpose(slopes)
