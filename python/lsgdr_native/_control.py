"""Deadlines and cancellation, which follow a fit into joblib's threads and processes."""

import copy
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import IO, Any

from joblib import parallel

from . import _core

_NEVER = 1e9  # Seconds. Much more would overflow the core's clock.
_WATCH_SECONDS = 0.05  # How often another process looks for a cancellation.


class FitCancelled(BaseException):
    """A fit was cancelled or passed its deadline. The estimator is as it was before.

    Inside its control's block it is no `Exception`, so that code which goes on after a failed fit,
    as ``GridSearchCV`` does, lets it pass. It leaves the block as a `RuntimeError` too.
    """


class _FitCancelledError(FitCancelled, RuntimeError):
    pass


@dataclass(frozen=True)
class Limits:
    """When a fit must stop."""

    flag: _core.Flag
    deadline: float  # By `time.monotonic`, which the processes of a machine share.
    lease: Callable[[], str]  # Gives the path of a file that exists until the flag is set.


_limits: ContextVar[Limits | None] = ContextVar("lsgdr_limits", default=None)
_blocks: ContextVar[tuple[ExitStack, ...]] = ContextVar("lsgdr_blocks", default=())


def current_limits() -> Limits | None:
    return _limits.get()


@contextmanager
def _under(limits: Limits) -> Iterator[None]:
    token = _limits.set(limits)
    try:
        yield
    finally:
        _limits.reset(token)


class FitControl:
    """Lets fits be cancelled from any thread, or gives them a deadline.

    Fits that run inside ``with control:`` raise `FitCancelled` soon after ``control.cancel()``, or
    ``timeout`` seconds after the control was made. That holds on the thread that entered the block,
    and in the threads and processes to which joblib hands its work, as under ``GridSearchCV``. Of
    nested controls, the innermost applies.
    """

    def __init__(self, timeout: float | None = None) -> None:
        if timeout is not None and not (isinstance(timeout, Real) and timeout >= 0):
            raise ValueError(f"timeout is {timeout!r}, but must be None or at least 0 seconds.")
        self._deadline = time.monotonic() + (_NEVER if timeout is None else min(timeout, _NEVER))
        self._flag = _core.Flag()
        self._lock = threading.RLock()  # A signal's handler may cancel.
        self._cancelled = False
        self._file: IO[bytes] | None = None

    def cancel(self) -> None:
        """Stop the fits under this control, now and from now on."""
        self._flag.set()
        with self._lock:
            self._cancelled = True
            if self._file:
                self._file.close()

    def _lease(self) -> str:
        with self._lock:
            self._file = self._file or tempfile.NamedTemporaryFile(prefix="lsgdr-")  # noqa: SIM115
            if self._cancelled:
                self._file.close()
            return self._file.name

    def __enter__(self) -> "FitControl":
        with ExitStack() as block:
            _follow_into_joblib(block)
            block.enter_context(_under(Limits(self._flag, self._deadline, self._lease)))
            _blocks.set((*_blocks.get(), block.pop_all()))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: Any) -> None:
        *outer, block = _blocks.get()
        _blocks.set(tuple(outer))
        block.close()
        if isinstance(error, FitCancelled) and not isinstance(error, RuntimeError):
            raise _FitCancelledError(*error.args).with_traceback(traceback) from None


def _run_in_thread(limits: Limits, task: Callable[[], Any]) -> Any:
    with _under(limits):
        return task()


def _run_in_process(deadline: float, lease: str, task: Callable[[], Any]) -> Any:
    flag, done = _core.Flag(), threading.Event()

    def watch() -> None:
        while os.path.exists(lease):
            if done.wait(_WATCH_SECONDS):
                return
        flag.set()

    if not os.path.exists(lease):  # A short fit could end before the watch begins.
        flag.set()
    threading.Thread(target=watch, daemon=True).start()
    try:
        return _run_in_thread(Limits(flag, deadline, lambda: lease), task)
    finally:
        done.set()


class _Following(parallel.ParallelBackendBase):
    """Runs tasks under the limits of the thread that called ``Parallel``, if it has any."""

    _limits: Limits | None = None

    def start_call(self) -> None:
        self._limits = current_limits()  # Later tasks are submitted by other threads.
        super().start_call()

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        if self._limits and isinstance(self, _Threading):
            func = partial(_run_in_thread, self._limits, func)
        elif self._limits:
            func = partial(_run_in_process, self._limits.deadline, self._limits.lease(), func)
        return super().submit(func, callback)

    def get_nested_backend(self) -> tuple[Any, int | None]:
        backend, jobs = super().get_nested_backend()
        return _following(backend) if self._limits else backend, jobs


class _Threading(_Following, parallel.ThreadingBackend):
    pass


class _Loky(_Following, parallel.LokyBackend):
    pass


class _Multiprocessing(_Following, parallel.MultiprocessingBackend):
    pass


_FOLLOWING = {
    parallel.ThreadingBackend: _Threading,
    parallel.LokyBackend: _Loky,
    parallel.MultiprocessingBackend: _Multiprocessing,
}


def _following(backend: Any) -> Any:
    """A backend with the same settings that passes limits on."""
    if isinstance(backend, _Following | parallel.SequentialBackend):
        return backend
    if type(backend) not in _FOLLOWING:
        raise ValueError(
            f"FitControl cannot reach the workers of joblib's {type(backend).__name__}. Use the"
            " backend 'loky' or 'threading', or enter a control inside each task."
        )
    twin = copy.copy(backend)
    twin.__class__ = _FOLLOWING[type(backend)]
    return twin


def _follow_into_joblib(block: ExitStack) -> None:
    """joblib passes no context to its workers, so its backends give way to subclasses that do."""
    for name, kind in list(parallel.BACKENDS.items()):
        parallel.register_parallel_backend(name, _FOLLOWING.get(kind, kind))
    active = parallel.get_active_backend()[0]  # It may have been made before that.
    if (backend := _following(active)) is not active:
        block.enter_context(parallel.parallel_config(backend))
