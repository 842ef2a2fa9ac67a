"""Shrunk effects for a column of many labels, as random intercepts have them.

A pilot fit takes out what the other inputs explain, and each label gets the best linear unbiased
predictor of its residuals' mean. In the fit itself, a row has the effects that the other folds
give, so that its own target does not leak into its features.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._columns import Array, to_table
from ._tables.encoding import Column, Encoded, Encoding

_FOLDS = 10
_PILOT_ROWS = 5000
_TAIL = 0.05
_MOST_RESPONSES = 8  # The commonest classes, or the first targets.
# Out-of-fold means of meaningless labels would pass the fit's tests too often, since two rows of a
# label each enter the other's mean. So the labels must first agree across folds, by this many
# standard errors. An effect that falls short explains about 1% of the noise or less.
_LEAST_AGREEMENT = 3.5


class Part(NamedTuple):
    """Some rows of a fit."""

    features: Array  # With a code for each label.
    y: Array  # Columns of numbers, a column of class codes, or the times and the events.
    weights: Array
    numbers: Array  # In the whole table, among the rows of positive weight.
    units: Array  # What is independent: the codes of the groups, or else the numbers.

    def take(self, which: Array) -> "Part":
        return Part._make(values[which] for values in self)


# Applies a function to each part of the rows, and folds the results with another.
Sweep = Callable[[Callable[[Part], Any], Callable[[Any, Any], Any]], Any]


def sweep_of(parts: Callable[[], Iterable[Part]]) -> Sweep:
    return lambda function, merge: reduce(merge, map(function, parts()))


def _scrambled(numbers: Array) -> Array:
    """SplitMix64's finaliser, so that folds do not follow a period of the table."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def _folds(part: Part) -> Array:
    return (_scrambled(part.units) % np.uint64(_FOLDS)).astype(int)


def _sampled(*parts: Part) -> Part:
    """The same sample however the table is cut."""
    part = Part._make(map(np.concatenate, zip(*parts, strict=True)))
    present = np.flatnonzero(part.weights > 0)
    return part.take(present[np.argsort(_scrambled(part.numbers[present]))[:_PILOT_ROWS]])


def _indicators(classes: Array, y: Array) -> Array:
    return (y == classes).astype(float)


def _martingale_residuals(times: Array, hazards: Array, y: Array) -> Array:
    return y[:, 1:] - hazards[np.searchsorted(times, y[:, :1], "right")]


def _winsorised(low: Array, high: Array, y: Array) -> Array:
    return np.clip(y[:, :_MOST_RESPONSES], low, high)


def _response_for(sample: Part, target_type: str) -> Callable[[Array], Array]:
    """The function of y whose means the labels shift."""
    if target_type == "classes":
        totals = np.bincount(sample.y[:, 0].astype(int), sample.weights)
        commonest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        return partial(_indicators, commonest[: _MOST_RESPONSES if len(commonest) > 2 else 1])
    if target_type == "times":  # By the Nelson-Aalen estimate.
        times, ties = np.unique(sample.y[:, 0], return_inverse=True)
        at_risk = np.bincount(ties, sample.weights)[::-1].cumsum()[::-1]
        steps = np.bincount(ties, sample.weights * sample.y[:, 1]) / at_risk
        return partial(_martingale_residuals, times, np.r_[0, steps.cumsum()])
    # A few wild targets must not become their labels' effects.
    low, high = np.quantile(sample.y[:, :_MOST_RESPONSES], [_TAIL, 1 - _TAIL], axis=0)
    margin = np.where(high > low, high - low, np.inf)
    return partial(_winsorised, low - margin, high + margin)


@dataclass
class HeldOutEffects:
    """For each input with codes: folds by labels by responses. A last label of zeros is for -1."""

    encoding: Encoding
    tables: dict[int, Array] = field(default_factory=dict)

    def codes(self, part: Part, index: int) -> Array:
        return np.nan_to_num(part.features[:, self.encoding.starts[index]], nan=-1).astype(int)

    def of(self, part: Part) -> dict[int, Array]:
        folds = _folds(part)
        return {j: table[folds, self.codes(part, j)] for j, table in self.tables.items()}

    def features(self, part: Part) -> Array:
        return Encoded(part.features, self.encoding).replacing_codes(self.of(part))


@dataclass
class _Residuals:
    """What neither the pilot nor the other columns' effects explain. Workers get a copy."""

    effects: HeldOutEffects
    response: Callable[[Array], Array]
    others: Array  # The features that the pilot reads.
    pilot: bytes = b""

    def without_effects(self, part: Part, but: int | None = None) -> Array:
        effects = (values for j, values in self.effects.of(part).items() if j != but)
        return self.response(part.y) - sum(effects)

    def inputs(self, part: Part) -> _core.Table:
        return to_table(np.nan_to_num(part.features[:, self.others], posinf=0, neginf=0))

    def fit_pilot(self, sample: Part, run: _core.Execution) -> None:
        y = self.without_effects(sample)
        if len(self.others) and np.ptp(y, axis=0).all():
            extras = {"group": sample.units} if (sample.units != sample.numbers).any() else {}
            data = _core.Data(_core.Chunk(self.inputs(sample), y, sample.weights, extras), 0)
            self.pilot = _core.fit(data, _core.KernelPredictorOptions(), run).to_bytes()

    def sums(self, index: int, part: Part) -> Array:
        """Folds by labels by: the rows, their weight, and the weighted residuals and squares."""
        codes = self.effects.codes(part, index)
        labelled = (part.weights > 0) & (codes >= 0)
        part, codes = part.take(labelled), codes[labelled]
        residuals = self.without_effects(part, but=index)
        if self.pilot and len(codes):
            pilot = _core.Predictor(_core.Model.from_bytes(self.pilot))
            residuals = residuals - pilot.predict(self.inputs(part))
        labels = len(self.effects.encoding.inputs[index].levels)
        cells, weights = _folds(part) * labels + codes, part.weights
        terms = None, weights, *(weights * residuals.T), *(weights * residuals.T**2)
        sums = [np.bincount(cells, term, _FOLDS * labels) for term in terms]
        return np.stack(sums, axis=-1).reshape(_FOLDS, labels, -1)


def _shrink(sums: Array) -> tuple[Array, Array]:
    """The effects from all folds, and from all but each. They are zero without agreement."""
    rows, weights = sums[..., 0].sum(axis=0), sums[..., 1:2]
    totals, squares = np.split(sums[..., 2:], 2, axis=-1)
    weight, tiny = weights.sum(axis=0), np.finfo(float).tiny
    share = np.divide(1, weight, np.zeros_like(weight), where=weight > 0)
    within = squares.sum(axis=(0, 1)) - (share * totals.sum(axis=0) ** 2).sum(axis=0)
    noise = np.maximum(within, 0) / max(rows.sum() - np.count_nonzero(rows), 1)
    totals = totals - weights * totals.sum(axis=(0, 1)) / max(weight.sum(), tiny)

    def across_folds(values: Array) -> Array:
        """Over the labels, the sum of the products of two different folds' values."""
        return (values.sum(axis=0) ** 2 - (values**2).sum(axis=0)).sum(axis=0)

    scaled = totals * np.sqrt(share)
    scale = np.maximum(np.abs(scaled).max(axis=(0, 1)), tiny)  # Fourth powers could overflow.
    agreement = across_folds(scaled / scale)
    error = np.sqrt(2 * np.maximum(across_folds((scaled / scale) ** 2), 0))
    agrees = (agreement > _LEAST_AGREEMENT * error) & (error > 0)
    variance = np.where(agrees, across_folds(scaled), 1) / np.maximum(
        across_folds(weights * np.sqrt(share)), 1e-12 * weight.sum() + tiny
    )
    prior = noise / variance + 1e-12 * weight.max() + tiny  # In units of weight.
    total = totals.sum(axis=0)
    held_out = (total - totals) * (weight > weights) / (weight - weights + prior)
    return agrees * total / (weight + prior), agrees * held_out


def learn_effects(
    encoding: Encoding, target_type: str, sweep: Sweep, run: _core.Execution
) -> tuple[Encoding, HeldOutEffects]:
    """For an encoding that gives codes: the one for new rows, and the effects for the fit's."""
    coded = [j for j, column in enumerate(encoding.inputs) if column.gives_codes]
    sample = sweep(_sampled, _sampled)
    varies = np.ptp(np.nan_to_num(sample.features), axis=0) > 0
    varies[encoding.starts[coded]] = False
    held_out = HeldOutEffects(encoding)
    residuals = _Residuals(held_out, _response_for(sample, target_type), np.flatnonzero(varies))
    learned = {}
    for _ in range(2):  # The second pilot has the first effects taken out of its noise.
        residuals.fit_pilot(sample, run)
        for j in coded:
            sums = sweep(partial(residuals.sums, j), np.add)
            effects, table = _shrink(sums)
            learned[j] = effects, sums[..., 0].sum(axis=0)
            held_out.tables[j] = np.pad(table, ((0, 0), (0, 1), (0, 0)))
        if not any(table.any() for table in held_out.tables.values()):
            break
    inputs = list(encoding.inputs)
    for j, (effects, rows) in learned.items():
        # A label of one row says little, and may be someone's name.
        kept, responses = np.flatnonzero(rows > 1), np.flatnonzero(effects.any(axis=0))
        held_out.tables[j] = held_out.tables[j][..., responses]
        inputs[j] = replace(
            inputs[j],
            levels=[inputs[j].levels[code] for code in kept],
            means=[0.0] * len(responses),
            effects=effects[np.ix_(kept, responses)].ravel().tolist(),
        )
        if not len(responses):
            inputs[j] = Column(inputs[j].name)
    return replace(encoding, inputs=inputs), held_out
