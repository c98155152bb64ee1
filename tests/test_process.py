"""The native core as a citizen of its process: signals, forks, threads and memory."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import itlrs
import joblib
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and getrusage")
SAMPLES = np.random.default_rng(0).normal(size=(4000, 4))


def run(code, **environment):
    """What `code` prints in a fresh interpreter."""
    start = "import numpy as np, itlrs; x = np.random.default_rng(0).normal(size=(4000, 4))\n"
    command = [sys.executable, "-c", start + textwrap.dedent(code)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_import_loads_no_heavy_library():
    code = "import sys; print(*{'scipy', 'sklearn', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert run(code) == []


@posix
def test_a_forked_child_works():
    code = """
        import multiprocessing
        here = itlrs.renyi_entropy(x)
        def there(_): return itlrs.renyi_entropy(x)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(there, range(4)) == [here] * 4)
    """
    assert run(code) == ["True"]


@posix
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_a_call_that_would_take_an_hour(threads):
    code = """
        import os, signal, threading
        before, many = itlrs.renyi_entropy(x), np.tile(x, (1500, 1))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1.0, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            itlrs.renyi_entropy(many, sigma=1.0, method="direct")
        except KeyboardInterrupt:
            print(itlrs.renyi_entropy(x) == before)
    """
    assert run(code, OMP_NUM_THREADS=threads) == ["True"]


def test_python_threads_get_right_answers():
    def forces(sigma):
        return itlrs.potential_and_forces(SAMPLES, sigma=sigma)[1]

    sigmas = np.linspace(0.3, 1, 8)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(forces, sigmas)), list(map(forces, sigmas)))


def test_the_gil_is_released():
    many, widths, order = np.tile(SAMPLES, (8, 1)), np.ones(4), []

    def work():
        itlrs.sums.Solver("direct").sums(many, widths)
        order.append("call")

    # With switching off, this thread runs again only when the worker gives the GIL up.
    interval, worker = sys.getswitchinterval(), threading.Thread(target=work)
    sys.setswitchinterval(1000)
    try:
        worker.start()
        order.append("meanwhile")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["meanwhile", "call"]


def test_the_environment_sets_threads_and_simd():
    level = itlrs.runtime().simd_levels[-1]
    code = "print(itlrs.runtime().threads, itlrs.runtime().simd)"
    assert run(code, OMP_NUM_THREADS="3,1", ITLRS_SIMD=level) == ["3", level]


def test_threadpoolctl_limits_the_threads():
    before = itlrs.runtime().threads
    with threadpoolctl.threadpool_limits(1):
        assert itlrs.runtime().threads == 1
    assert itlrs.runtime().threads == before
    assert "itlrs" in [pool["internal_api"] for pool in threadpoolctl.threadpool_info()]


def test_joblib_workers_share_the_cores():
    threads = joblib.Parallel(n_jobs=2)(joblib.delayed(itlrs.runtime)() for _ in range(2))
    allowed = int(os.environ.get("OMP_NUM_THREADS", max(joblib.cpu_count() // 2, 1)))
    assert [each.threads for each in threads] == [allowed] * 2
