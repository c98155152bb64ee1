from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "area_means",
    "available_threads",
    "box_sums",
    "chosen_method",
    "gauss_sums",
    "log_sums",
    "peaks",
    "simd_levels",
]

_Array: TypeAlias = NDArray[np.float64]
_Image: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.uintp]
# field, method, tolerance, single, factors, offsets, divide
_Settings: TypeAlias = tuple[bool, str, float, bool, tuple[int, ...], _Array | None, int]
# points, width, at, weights, groups, settings
_Request: TypeAlias = tuple[
    _Array, _Array, _Array | None, _Array | None, _Indices | None, _Settings
]

def simd_levels() -> list[str]: ...
def available_threads() -> int: ...
def gauss_sums(request: _Request, threads: int, simd: str) -> tuple[_Array, _Array, float]: ...
def chosen_method(request: _Request, threads: int, simd: str) -> str: ...
def log_sums(
    points: _Array,
    width: _Array,
    at: _Array,
    weights: _Array | None,
    omit: _Indices | None,
    pull: _Array | None,
    threads: int,
    simd: str,
) -> tuple[_Array, _Array, _Array]: ...
def box_sums(
    picture: _Image, reach: int, zones: list[tuple[int, int, int, int, float]], simd: str
) -> _Image: ...
def area_means(picture: _Image, edges: _Image) -> _Image: ...
def peaks(picture: _Image, reach: tuple[int, int]) -> _Indices: ...
