"""The native image filters. Rows are pings, and columns are range."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import median_filter

from itlrs import _itlrs
from itlrs.hardware import runtime
from itlrs.inputs import Array, Rows, as_count

Cells: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]
#: Pings by range.
Window: TypeAlias = tuple[int, int]


class Zone(NamedTuple):
    """In the columns ``start:stop`` of a result, `weight` times the offsets ``first:last``."""

    start: int
    stop: int
    first: int
    last: int
    weight: float


def as_window(value: Any, name: str, most: Window = (1000, 1000)) -> Window:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{name} is {value!r}; give two sizes, along the track and in range")
    return as_count(value[0], name, 1, most[0]), as_count(value[1], name, 1, most[1])


def box_sums(image: ArrayLike, height: int, zones: Iterable[Zone]) -> Cells:
    """The sum of the zones, each over an odd `height` of rows. Outside the image is 0."""
    return _itlrs.box_sums(_cells(image), height // 2, list(zones), runtime().simd)


def box_mean(image: ArrayLike, window: Window) -> Cells:
    """The mean over a centred window of odd sides. Outside the image is 0."""
    height, reach = window[0] | 1, window[1] // 2
    zone = Zone(0, np.shape(image)[1], -reach, reach + 1, 1 / (height * (2 * reach + 1)))
    return box_sums(image, height, [zone])


def masked_mean(image: Cells, weights: Cells, window: Window, fallback: float) -> Cells:
    """The weighted mean over a centred window, tending to `fallback` where it holds no weight."""
    trace = np.float32(1e-3)
    total = box_mean(image * weights, window)
    total += trace * np.float32(fallback)
    total /= box_mean(weights, window) + trace
    return total


def area_means(image: ArrayLike, edges: ArrayLike) -> Cells:
    """The mean of each row between each two neighbours in the same row of `edges`."""
    return _itlrs.area_means(_cells(image), _cells(edges))


def local_maxima(image: ArrayLike, window: Window) -> tuple[Rows, Rows]:
    """The rows and columns of the positive values that are the largest of their window."""
    flat = _itlrs.peaks(_cells(image), (window[0] // 2, window[1] // 2))
    return np.divmod(flat.view(np.intp), np.shape(image)[1])


def running_median(values: ArrayLike, length: int) -> Array:
    """Over an odd `length`, with the ends mirrored."""
    padded = np.pad(np.asarray(values, np.float64), length // 2, "reflect")
    whole: Array = median_filter(padded, length)
    return whole[length // 2 : len(whole) - length // 2]


def _cells(image: ArrayLike) -> Cells:
    return np.require(image, np.float32, ("C", "A"))
