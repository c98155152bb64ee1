"""What the benchmark scripts share."""

import time

import numpy as np


def best_times(*calls, budget=0.5, rounds=3):
    """Each call's shortest time in seconds. They take turns, so that all meet the same noise."""
    best, start, done = [np.inf] * len(calls), time.perf_counter(), 0
    while done < rounds or time.perf_counter() - start < budget:
        for at, call in enumerate(calls):
            for _ in range(3):  # a short call is slow just after another has filled the cache
                before = time.perf_counter()
                call()
                best[at] = min(best[at], time.perf_counter() - before)
                if best[at] > 0.02:
                    break
        done += 1
    return best


def cube(n, m):
    """Uniform samples in a cube whose diagonal is 10, for a kernel size of 1."""
    return np.random.default_rng(0).random((n, m)) * 10 / np.sqrt(m)


def assert_same_forces(found, exact, bound=1e-9):
    np.testing.assert_allclose(found[0], exact[0], rtol=bound)
    np.testing.assert_allclose(found[1], exact[1], rtol=0, atol=bound * np.abs(exact[1]).max())
