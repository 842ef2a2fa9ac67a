"""Threads, fork, cancellation and progress."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from estimators import SCALABLE, answer, fit_answer, make, problem
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from threadpoolctl import threadpool_limits

from lsgdr_native import LSGDR, FitCancelled, FitControl, KernelRegressor, _core
from lsgdr_native._execution import thread_count

X, y = problem(LSGDR, 400)


def endless_fit(on_start=None):
    """A fit of many minutes that calls `on_start` once it reads rows."""

    def chunks():
        for number in range(10**7):
            if number == 2 and on_start:
                on_start()
            yield X, y

    LSGDR().fit_chunks(chunks)


@pytest.mark.parametrize("kind", SCALABLE)
def test_threads_may_fit_at_once_and_share_a_model(kind):
    X, y = problem(kind)
    shared = make(kind).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(fit_answer, kind, X, y) for _ in range(3)]
        uses = [pool.submit(answer, shared, X, y) for _ in range(20)]
    for job in fits + uses:
        assert_array_equal(job.result(), answer(shared, X, y))


def directions():
    return LSGDR(2, n_jobs=2).fit(X, y).components_


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_used_threads():
    expected = directions()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(directions).get(timeout=120), expected)
    assert_array_equal(directions(), expected)


def test_a_fit_can_be_cancelled_from_another_thread():
    control = FitControl()
    with pytest.raises(FitCancelled, match="cancelled"), control:
        endless_fit(threading.Thread(target=control.cancel).start)
    assert LSGDR().fit(X, y).n_components_ > 0


@pytest.mark.parametrize("kind", SCALABLE)
def test_a_passed_deadline_leaves_the_earlier_model(kind):
    X, y = problem(kind)
    model = make(kind).fit(X, y)
    expected = answer(model, X, y)
    with pytest.raises(FitCancelled, match="deadline"), FitControl(timeout=0):
        model.fit(X[:, :3], y)
    assert_array_equal(answer(model, X, y), expected)


def test_a_deadline_stops_a_running_fit():
    with pytest.raises(FitCancelled, match="deadline"), FitControl(timeout=0.05):
        endless_fit()


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_search_does_not_swallow_a_deadline_in_any_backend(backend):
    search = GridSearchCV(KernelRegressor(), {"n_centers": [5, 10]}, cv=2, refit=False, n_jobs=2)
    with joblib.parallel_config(backend):
        with pytest.raises(FitCancelled, match="deadline") as caught, FitControl(timeout=0):
            search.fit(X, y)
        assert isinstance(caught.value, RuntimeError)
        assert np.isfinite(search.fit(X, y).best_score_)  # The workers keep no limits.


def test_a_deadline_reaches_a_search_inside_a_cross_validation():
    search = GridSearchCV(KernelRegressor(), {"n_centers": [5]}, cv=2, refit=False, n_jobs=2)
    with pytest.raises(FitCancelled, match="deadline"), FitControl(timeout=0):
        cross_val_score(search, X, y, cv=2, n_jobs=2)


@pytest.mark.parametrize("prefer", ["threads", "processes"])
def test_cancelling_stops_fits_that_run_in_joblib(prefer, tmp_path):
    started, control = tmp_path / "started", FitControl(timeout=100)

    def fit_for_ever():
        def chunks():
            while True:
                started.touch()
                yield X, y

        LSGDR().fit_chunks(chunks)

    def cancel_once_started():
        while not started.exists():
            time.sleep(0.01)
        control.cancel()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    with pytest.raises(FitCancelled, match="cancelled"), control:
        joblib.Parallel(2, prefer=prefer)(joblib.delayed(fit_for_ever)() for _ in range(2))


def test_a_control_keeps_the_settings_of_joblib_or_refuses_its_backend():
    with joblib.parallel_config("threading", n_jobs=2), FitControl():
        assert joblib.effective_n_jobs(None) == 2
        assert joblib.Parallel()([joblib.delayed(os.getpid)()]) == [os.getpid()]

    class Cluster(joblib.parallel.ParallelBackendBase):
        def effective_n_jobs(self, n_jobs):
            return 2

    with joblib.parallel_config(Cluster()), pytest.raises(ValueError, match="joblib's Cluster"):
        FitControl(timeout=0).__enter__()
    assert LSGDR().fit(X, y).n_components_ > 0


def test_ctrl_c_stops_a_fit_inside_the_core():
    # Ten billion rows that take no memory: the core reads them without returning to Python.
    table = _core.Table(np.broadcast_to(X[0], (10**10, 4)))
    rows = _core.Chunk(table, np.broadcast_to(1.0, 10**10), np.empty((0, 0)))

    class Endless(LSGDR):
        def _prepare(self, *arguments):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            return _core.Data(rows, 0), None

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Endless().fit(X, y)
    finally:
        signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_large_batch_between_its_slices(threads):
    model = LSGDR(1, n_jobs=threads).fit(X, y)
    core, slices = model._model, []

    class Interrupted:
        def transform(self, rows):
            slices.append(None)
            if len(slices) == 3:
                raise KeyboardInterrupt
            time.sleep(0.01)
            return core.transform(rows)

    model._model = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        model.transform(np.broadcast_to(X[0], (3_000_000, 4)))
    assert len(slices) < 100  # Of over 200.


def test_python_exits_cleanly_while_a_daemon_thread_fits():
    script = """
import threading, time
from lsgdr_native import LSGDR, datasets
X, y, _ = datasets.make_problem("c")
threading.Thread(target=lambda: [LSGDR().fit(X, y) for _ in range(10**6)], daemon=True).start()
time.sleep(0.2)
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (finished.returncode, finished.stderr) == (0, b"")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_thread_counts_follow_threadpoolctl_and_the_affinity():
    cpus = os.sched_getaffinity(0)
    with threadpool_limits(1):
        assert _core.most_threads() == 1
    with threadpool_limits(len(cpus) + 3):
        allowed = joblib.cpu_count()  # It too goes by the affinity and the quota.
        assert _core.most_threads() == allowed
        assert thread_count(-2) == max(allowed - 1, 1)
        os.sched_setaffinity(0, [min(cpus)])
        try:
            assert _core.most_threads() == 1
        finally:
            os.sched_setaffinity(0, cpus)


def test_a_limit_holds_before_the_first_estimator_is_imported():
    script = """
import lsgdr_native, threadpoolctl
with threadpoolctl.threadpool_limits(1):
    from lsgdr_native import _core
    print(_core.most_threads())
"""
    settings = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=settings).strip() == b"1"


def test_the_progress_bar_goes_to_stderr_on_request(capsys):
    LSGDR().fit(X, y)
    assert capsys.readouterr() == ("", "")
    LSGDR(verbose=True).fit(X, y)
    output = capsys.readouterr()
    assert output.out == ""
    assert "LSGDR: 100%" in output.err
