"""The threads and the SIMD level that the native core uses."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import threadpoolctl

from itlrs import _itlrs
from itlrs.inputs import as_count, require_choice

MAX_THREADS = 1024


@dataclass(frozen=True)
class Runtime:
    """What the native core runs with.

    Attributes
    ----------
    threads : int
        The most threads that one call uses. Results do not depend on it.
    simd : str
        The instruction set in use.
    simd_levels : tuple of str
        Those that this processor has, fastest first.
    """

    threads: int
    simd: str
    simd_levels: tuple[str, ...]


def _from_environment() -> Runtime:
    levels = tuple(_itlrs.simd_levels())
    simd = os.environ.get("ITLRS_SIMD") or levels[0]
    require_choice(simd, "ITLRS_SIMD", levels)
    # OpenMP allows a list, with one count for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    threads = int(outermost) if outermost.isdecimal() else 0
    return Runtime(min(threads or _itlrs.available_threads(), MAX_THREADS), simd, levels)


_current = _from_environment()
_local: ContextVar[Runtime | None] = ContextVar("runtime", default=None)


def runtime() -> Runtime:
    """The threads and the SIMD level in use.

    They start as ``OMP_NUM_THREADS`` and ``ITLRS_SIMD`` say at import, or else as every core
    and the fastest level. `using` and threadpoolctl change them.
    """
    return _local.get() or _current


@contextmanager
def in_this_thread(threads: int) -> Iterator[None]:
    """Like `using`, for calls from this thread alone."""
    token = _local.set(Runtime(min(threads, MAX_THREADS), _current.simd, _current.simd_levels))
    try:
        yield
    finally:
        _local.reset(token)


@contextmanager
def using(*, threads: int | None = None, simd: str | None = None) -> Iterator[None]:
    """Sets the threads or the SIMD level for the whole process, within a ``with`` block.

    Examples
    --------
    >>> with itlrs.using(threads=1):
    ...     itlrs.runtime().threads
    1
    """
    global _current
    before = _current
    threads = before.threads if threads is None else as_count(threads, "threads", 1, MAX_THREADS)
    simd = before.simd if simd is None else simd
    require_choice(simd, "simd", before.simd_levels)
    _current = replace(before, threads=threads, simd=simd)
    try:
        yield
    finally:
        _current = before


class _Controller(threadpoolctl.LibController):
    """Puts itlrs in `threadpool_info` and under `threadpool_limits`."""

    user_api = internal_api = "itlrs"
    filename_prefixes = ("_itlrs",)

    def get_num_threads(self) -> int:
        return _current.threads

    def set_num_threads(self, num_threads: int) -> None:
        global _current
        _current = replace(_current, threads=min(max(int(num_threads), 1), MAX_THREADS))

    def get_version(self) -> None:
        return None

    def set_additional_attributes(self) -> None:
        self.architecture = _current.simd


threadpoolctl.register(_Controller)
