"""Other packages' estimators, for the benchmarks that compare with them."""

import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import numpy as np

MAVE_METHODS = ("csMAVE", "csOPG", "meanMAVE", "meanOPG")

# One call with the package's defaults gives directions for every k up to 10.
_R_SCRIPT = """
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[3:5])
values <- matrix(readBin(arguments[1], "double", sizes[1] * (sizes[2] + sizes[3])), sizes[1])
inputs <- seq_len(sizes[2])
suppressMessages(library(MAVE))
time <- system.time(fit <- mave.compute(values[, inputs], values[, -inputs], arguments[6]))
writeBin(c(time[["user.self"]] + time[["sys.self"]], unlist(fit$dir)), arguments[2])
"""


@functools.cache
def has_mave():
    """Whether R and its package MAVE are installed."""
    if shutil.which("Rscript") is None:
        return False
    probe = "quit(status = !nzchar(system.file(package = 'MAVE')))"
    return subprocess.run(["Rscript", "-e", probe], capture_output=True).returncode == 0


def r_mave(X, y, k, method="csMAVE", cache=None):
    """Directions (k, d) from R's MAVE, and the CPU seconds of the fit without R's start-up.

    `cache` is a folder that keeps results by data and method. It defaults to the environment
    variable LSGDR_PEER_CACHE.
    """
    table = np.column_stack([X, y]).astype(np.float64)
    d = np.shape(X)[1]
    cache = cache or os.environ.get("LSGDR_PEER_CACHE")
    # Single precision, so that draws which differ by rounding share an entry.
    digest = hashlib.sha256(f"{table.shape} {d}".encode() + table.astype(np.float32).tobytes())
    entry = Path(cache, f"{method}-{digest.hexdigest()[:24]}.json") if cache else None
    if entry and entry.exists():
        values = json.loads(entry.read_text())
    else:
        values = _run_mave(table, d, method)
        if entry:
            entry.parent.mkdir(parents=True, exist_ok=True)
            draft = entry.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(values))
            draft.replace(entry)
    first = 1 + d * k * (k - 1) // 2
    return np.reshape(values[first : first + d * k], (k, d)), values[0]


def _run_mave(table, d, method):
    with tempfile.TemporaryDirectory() as folder:
        script, given, found = (Path(folder, name) for name in ("mave.R", "given", "found"))
        script.write_text(_R_SCRIPT)
        given.write_bytes(table.tobytes(order="F"))
        sizes = map(str, (len(table), d, table.shape[1] - d))
        subprocess.run(
            ["Rscript", script, given, found, *sizes, method],
            check=True,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        return np.fromfile(found).tolist()


def python_peers():
    """The installed packages' methods with their defaults, each from X, y and k to directions."""
    found = {}
    with suppress(ImportError):
        from statsmodels.regression import dimred

        for name in ("SIR", "SAVE", "PHD"):
            found[f"statsmodels-{name}"] = functools.partial(_statsmodels, getattr(dimred, name))
    with suppress(ImportError):
        # Its estimator class needs the Ipopt solver, which this method does not use.
        from direpack.sudire._sudire_utils import DR

        found["direpack-DR"] = lambda X, y, k: DR(X, y, 6, k).T
    with suppress(ImportError):
        from xrfm import xRFM

        found["xrfm"] = functools.partial(_xrfm, xRFM)
    return found


def _xrfm(estimator, X, y, k):
    """The leading eigenvectors of its average gradient outer product, on standardised data."""
    x, y = (((values - values.mean(0)) / values.std(0)).astype("f4") for values in (X, y[:, None]))
    held = len(x) // 5  # It needs rows to validate on.
    model = estimator(n_threads=1, random_state=0, verbose=False)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        model.fit(x[held:], y[held:], x[:held], y[:held])
    return np.linalg.eigh(model.collect_best_agops()[0].numpy())[1].T[::-1][:k] / X.std(0)


def _statsmodels(method, X, y, k):
    return np.real(method(y, X).fit().params[:, :k].T)
