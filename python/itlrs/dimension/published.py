"""The four estimators of Table 7-1, on the data as it is."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from itlrs.dimension.neighbors import centred, nearest
from itlrs.inputs import Array
from itlrs.measures.limits import equivalent_kernel_size
from itlrs.measures.parzen import Parzen
from itlrs.sums import Solver

NEIGHBORS = 20
#: The slope is read where the log of the mean kernel is between these shares of its range.
STEP_RANGE, GAUSSIAN_RANGE = (0.25, 0.75), (0.2, 0.6)
N_SCALES, N_REFERENCES, REFERENCE_DRAWS = 40, 24, 2


class Reading(NamedTuple):
    dimension: float
    scale: float
    #: The curve that it was read from.
    x: Array
    y: Array


def nearest_neighbor(table: Array) -> Reading:
    """The slope of log k against the log of the mean distance to the k-th neighbour."""
    points, unit = centred(table)
    means = nearest(points, len(points), min(NEIGHBORS, len(points) - 1))[0].mean(axis=0)
    ranks = np.arange(1.0, len(means) + 1)[means > 0]
    means = means[means > 0]
    slope = _slope(ranks, means)
    return Reading(1 / slope if slope > 1e-9 else 0.0, _middle(means) * unit, means * unit, ranks)


def grassberger_procaccia(table: Array) -> Reading:
    """The slope of the correlation integral (7-19, 7-20)."""
    from scipy.spatial.distance import pdist

    points, unit = centred(table)
    distances, n = np.sort(pdist(points)), len(points)

    def shares(radii: Array) -> Array:
        return np.asarray((n + 2 * np.searchsorted(distances, radii, side="right")) / n**2)

    return _read_slope(points, unit, shares, STEP_RANGE)


def information_potential(table: Array) -> Reading:
    """The same with the unit-height pair kernel in place of the step."""
    points, unit = centred(table)

    def shares(sizes: Array) -> Array:
        return np.array([_potential(points, np.full(points.shape[1], size)) for size in sizes])

    return _read_slope(points, unit, shares, GAUSSIAN_RANGE)


def relative_entropy(table: Array) -> Reading:
    """The number of uniform columns that have the same relative entropy (7-18)."""
    (n, m), extent = table.shape, np.ptp(table, axis=0)
    sigma, rng = equivalent_kernel_size(n, m), np.random.default_rng(0)

    def relative(points: Array, sizes: Array) -> float:
        return -math.log(_potential(points, sizes)) / math.log(n)

    def reference(d: int) -> float:
        # The spare columns copy the last, which narrows its kernel.
        sizes = sigma[:d] / np.sqrt([1] * (d - 1) + [m - d + 1])
        return float(np.mean([relative(rng.random((n, d)), sizes) for _ in range(REFERENCE_DRAWS)]))

    dimensions = np.unique(np.geomspace(1, m, N_REFERENCES).round().astype(int))
    curve = np.maximum.accumulate([0.0, *map(reference, dimensions.tolist())])
    found = relative((table - table.min(axis=0)) / np.where(extent > 0, extent, 1), sigma)
    x = np.array([0.0, *dimensions])
    return Reading(float(np.interp(found, curve, x)), float(sigma[0] * extent.mean()), x, curve)


def _potential(points: Array, sigma: Array) -> float:
    return Parzen(points, sigma, None, Solver(tolerance=1e-7)).potential()[0]


def _read_slope(
    points: Array, unit: float, shares: Callable[[Array], Array], band: tuple[float, float]
) -> Reading:
    n = len(points)
    sample = nearest(points, 200, n - 1)[0]
    sample = sample[sample > 0]
    if not sample.size:
        return Reading(0.0, 0.0, np.empty(0), np.empty(0))
    # A first, coarse curve finds the band, over which a second is taken.
    coarse = np.geomspace(np.quantile(sample, 0.2 / n) / 8, np.median(sample), N_SCALES // 2)
    curve = shares(coarse)
    ends = np.exp(np.interp(band, 1 + np.log(curve) / math.log(n), np.log(coarse)))
    fine = np.geomspace(ends[0], ends[1], N_SCALES // 2)
    within = shares(fine)
    scales, order = np.unique(np.concatenate([coarse, fine]), return_index=True)
    values = np.concatenate([curve, within])[order]
    return Reading(_slope(fine, within), _middle(fine) * unit, scales * unit, values)


def _slope(x: Array, y: Array) -> float:
    """Of log y against log x, or 0 if x does not vary."""
    if len(x) < 2 or x[-1] <= x[0] * (1 + 1e-9):
        return 0.0
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def _middle(scales: Array) -> float:
    return float(np.exp(np.log(scales).mean())) if len(scales) else 0.0
