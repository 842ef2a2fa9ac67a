"""How a fit runs: its threads, limits, progress and seed."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from tqdm import tqdm

from . import _core
from ._control import FitCancelled, FitControl, current_limits

__all__ = ["FitCancelled", "FitControl", "execution", "seed_from", "thread_count"]

_QUIET_SECONDS = 2


def thread_count(n_jobs: int | None) -> int:
    """The core's thread count, in which 0 stands for as many as OpenMP and the CPU quota allow."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if n_jobs == 0:
        raise ValueError("n_jobs is 0, but must be None, positive, or negative to leave CPUs free.")
    return int(min(n_jobs, 2**20) if n_jobs > 0 else max(_core.most_threads() + 1 + n_jobs, 1))


@contextmanager
def execution(name: str, n_jobs: int | None, verbose: bool | None) -> Iterator[_core.Execution]:
    """How one fit runs. With ``verbose=None``, a bar appears on a terminal if the fit is long."""
    bars: list[tqdm] = []
    start = time.monotonic()

    def report(share: float) -> None:
        if not bars and (
            verbose or (verbose is None and time.monotonic() > start + _QUIET_SECONDS)
        ):
            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            hidden = False if verbose else None
            bars.append(
                tqdm(desc=name, total=1, bar_format=layout, disable=hidden, leave=bool(verbose))
            )
        for bar in bars:
            bar.update(share - bar.n)

    # Only the main thread sees Ctrl-C, and a daemon thread must not take the GIL during exit.
    thread = threading.current_thread()
    reports = thread is threading.main_thread() or (verbose and not thread.daemon)
    limits = current_limits()
    try:
        report(0)
        yield _core.Execution(
            thread_count(n_jobs),
            limits.flag if limits else None,
            limits.deadline - start if limits else None,
            report if reports else None,
        )
        report(1)
    finally:
        for bar in bars:
            bar.close()


def seed_from(random_state: Any) -> int:
    """A seed for the core. None takes fresh entropy, and leaves NumPy's global state alone."""
    if random_state is None:
        return secrets.randbits(64)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(np.frombuffer(random_state.bytes(8), np.uint64)[0])
