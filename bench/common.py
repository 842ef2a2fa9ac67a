"""What the benchmarks share: clocks, memory readings and tables."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

# Defaults are tuned on seeds below this one, and figures are reported from it on.
FIRST_REPORTED_SEED = 1000


def reported_seeds(count: int) -> range:
    return range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + count)


def timed(
    work: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> tuple[Any, float]:
    """The result of one call, and its seconds: by default the CPU time of all threads."""
    start = clock()
    return work(), clock() - start


def best_seconds(
    work: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    return min(timed(work, clock)[1] for _ in range(repeats))


def memory_mb(field: str = "VmRSS") -> float:
    """This process's resident memory, or with "VmHWM" its peak. Linux only."""
    return float(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def with_extra_memory(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result of one call, and the most megabytes that it added to the process."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = memory_mb()
    return work(), memory_mb("VmHWM") - before


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a top-level function where memory that earlier work freed cannot hide its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def mean_and_error(values: Sequence[float], digits: int = 3) -> str:
    if len(values) == 1:
        return f"{values[0]:.{digits}f}"
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Prints Markdown, each row as soon as it is ready."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
