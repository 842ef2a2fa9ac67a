"""Threads, deadlines, cancellation, progress and seeds."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

import numpy as np
from tqdm import tqdm

from . import _core

_QUIET_SECONDS = 2
_NEVER = 1e9  # Seconds. Much more would overflow the core's clock.
_controls: ContextVar[tuple["FitControl", ...]] = ContextVar("lsgdr_controls", default=())


class FitCancelled(RuntimeError):
    """A fit was cancelled or passed its deadline. The estimator is as it was before."""


class FitControl:
    """Lets fits be cancelled from any thread, or gives them a deadline.

    Fits that run inside ``with control:``, on the thread that entered it, raise `FitCancelled`
    soon after ``control.cancel()``, or ``timeout`` seconds after the control was made. Of nested
    controls, the innermost applies.
    """

    def __init__(self, timeout: float | None = None) -> None:
        if timeout is not None and not (isinstance(timeout, Real) and timeout >= 0):
            raise ValueError(f"timeout is {timeout!r}, but must be None or at least 0 seconds.")
        self._deadline = time.monotonic() + (_NEVER if timeout is None else min(timeout, _NEVER))
        self._flag = _core.Flag()

    def cancel(self) -> None:
        """Stop the fits under this control, now and from now on."""
        self._flag.set()

    def __enter__(self) -> "FitControl":
        _controls.set((*_controls.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _controls.set(_controls.get()[:-1])


def thread_count(n_jobs: int | None) -> int:
    """The core's thread count, in which 0 stands for as many as OpenMP allows."""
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
    control = _controls.get()[-1] if _controls.get() else None
    try:
        report(0)
        yield _core.Execution(
            thread_count(n_jobs),
            control._flag if control else None,
            control._deadline - start if control else None,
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
