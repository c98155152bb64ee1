import time

import itlrs
import pytest

#: Rivals whose first call says nothing about the next.
COMPILED = ("torch.compile]", "numba]", "jax]", "keops]")


def pytest_report_header():
    return str(itlrs.runtime())


@pytest.fixture
def timed(benchmark):
    """Checks a call's answer, then times it for about a second within its group."""

    def run(group, call, check):
        benchmark.group = group
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
        check(answer)
        if seconds < 0.5 or benchmark.name.endswith(COMPILED):
            start = time.perf_counter()
            call()
            seconds = time.perf_counter() - start
        benchmark.pedantic(call, rounds=min(max(int(1 / seconds), 1), 20_000))

    return run
