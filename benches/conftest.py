import time

import itlrs
import pytest


def pytest_report_header():
    return str(itlrs.runtime())


@pytest.fixture
def timed(benchmark):
    """Checks a call's answer, then times it for about a second within its group."""

    def run(group, call, check):
        benchmark.group = group
        check(call())
        start = time.perf_counter()
        call()
        rounds = int(1 / (time.perf_counter() - start))
        benchmark.pedantic(call, rounds=min(max(rounds, 2), 20_000))

    return run
