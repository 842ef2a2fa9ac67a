"""When a column's dates fall, and so which cycles they can show."""

from dataclasses import dataclass, field

import numpy as np

from .encoding import CYCLES

# Harmonics. Those of the week give each day a value of its own.
_MOST_HARMONICS = {"year": 2, "week": 3, "day": 3}
_ROWS_FOR_HARMONIC = 20


@dataclass
class Calendar:
    count: int = 0
    total: float = 0  # Of the seconds.
    first: float = np.inf
    last: float = -np.inf
    days: set[int] = field(default_factory=set)  # Since 1970.
    hours: set[int] = field(default_factory=set)  # Of the day.

    @classmethod
    def of(cls, seconds: np.ndarray, counts: np.ndarray) -> "Calendar":
        days, rest = np.divmod(seconds, CYCLES["day"])
        ends = seconds.min(initial=np.inf), seconds.max(initial=-np.inf)
        seen = (set(np.unique(values).astype(int).tolist()) for values in (days, rest // 3600))
        return cls(int(counts.sum()), float(seconds @ counts), *ends, *seen)

    def __add__(self, later: "Calendar") -> "Calendar":
        sums = self.count + later.count, self.total + later.total
        ends = min(self.first, later.first), max(self.last, later.last)
        return Calendar(*sums, *ends, self.days | later.days, self.hours | later.hours)

    def periods(self) -> list[float]:
        """Those of the cycles that the dates go through twice, at several points of the cycle."""
        days = np.array(sorted(self.days))
        months = days % 365.2425 // (365.2425 / 12)
        # Monthly dates fall on every day of the week by chance.
        is_daily = np.diff(days).min(initial=7) < 4
        points = {
            "year": len(set(months)),
            "week": len(set(days % 7)) * is_daily,
            "day": len(self.hours),
        }
        periods = []
        for name, length in CYCLES.items():
            # One year is enough to tell its seasons from a straight trend.
            if self.last - self.first >= length * (0.9 if name == "year" else 2):
                most = _MOST_HARMONICS[name], points[name] // 2, self.count // _ROWS_FOR_HARMONIC
                periods += [length / harmonic for harmonic in range(1, min(most) + 1)]
        return periods
