"""`intrinsic_dimension`: the calibrated default, and the way to the published estimators."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.dimension import published
from itlrs.dimension.calibration import FEWEST_ROWS, MOST_ROWS, Calibration
from itlrs.dimension.features import describe
from itlrs.dimension.neighbors import centred, some_distinct
from itlrs.inputs import Array, as_samples, require_choice

DimensionMethod: TypeAlias = Literal[
    "calibrated",
    "relative_entropy",
    "information_potential",
    "grassberger_procaccia",
    "nearest_neighbor",
]
#: Each published estimator, and what its curve's axes are.
PUBLISHED: dict[str, tuple[Callable[[Array], published.Reading], tuple[str, str]]] = {
    "relative_entropy": (published.relative_entropy, ("uniform columns", "relative entropy")),
    "information_potential": (published.information_potential, ("sigma", "mean kernel")),
    "grassberger_procaccia": (published.grassberger_procaccia, ("radius", "share of pairs")),
    "nearest_neighbor": (published.nearest_neighbor, ("mean distance", "neighbors")),
}
#: The published estimators are quadratic, and use at most this many rows.
PUBLISHED_ROWS = 4000
#: Their intervals come from this many random halves, and are this many deviations wide each way.
HALVES, NORMAL_90 = 5, 1.645
#: The points whose neighbourhoods give the estimate, and give each further point of its curve.
QUERIES, CURVE_QUERIES = 3000, 300
#: The curve thins the data by this factor at each step, down to so many rows.
THINNING, CURVE_ROWS = 3, 40
#: Data that stays below this dimension is a dust, whose gaps make the estimate swing from scale
#: to scale. It is read at the scale of its median estimate.
DUST = 0.9
#: An axis with less than this share of the largest variance is rounding, and is no dimension.
RANK_TOLERANCE = 1e-14


@dataclass(frozen=True)
class DimensionEstimate:
    """The result of `intrinsic_dimension`. `itlrs.plots.plot_dimension` draws it.

    Attributes
    ----------
    dimension : float
    interval : (float, float)
        At 90%. The default's covers its errors on known shapes. The others' cover sampling
        alone, and not their bias, which is often larger.
    scale : float
        The distance at which it was read, in the units of the data.
    method : str
    curve : (ndarray, ndarray)
        What it was read from. The default's is the estimate against the scale.
    axes : (str, str)
        What the two parts of `curve` are.
    """

    dimension: float
    interval: tuple[float, float]
    scale: float
    method: str
    curve: tuple[Array, Array] = field(repr=False)
    axes: tuple[str, str] = field(repr=False)


def intrinsic_dimension(
    X: ArrayLike, *, method: DimensionMethod = "calibrated"
) -> DimensionEstimate:
    """Estimates how many variables it takes to describe `X` locally.

    Distances are taken in the columns' own units, so scale them first if those differ.

    Parameters
    ----------
    X : array-like of shape (n_samples,) or (n_samples, n_features)
        With at least 12 distinct rows, unless all are the same, which has dimension 0.
    method : str
        "calibrated" reads the distances, angles and spectra of neighbourhoods, among at most
        10,000 distinct rows. It ignores rotation, shift, common scale, copies and outliers, and
        is calibrated up to dimension 128. "relative_entropy", "information_potential",
        "grassberger_procaccia" and "nearest_neighbor" are those of Table 7-1, on at most 4,000
        rows. No method draws on a random state, so a call always gives the same result.

    Examples
    --------
    >>> t, h = np.random.default_rng(0).uniform(4, 14, (2, 2000))
    >>> roll = np.column_stack([t * np.cos(t), t * np.sin(t), h])
    >>> round(itlrs.intrinsic_dimension(roll).dimension)
    2
    """
    require_choice(method, "method", get_args(DimensionMethod))
    table, _ = as_samples(X, "X")
    distinct = some_distinct(table, MOST_ROWS if method == "calibrated" else FEWEST_ROWS)
    axes = ("distance", "dimension") if method == "calibrated" else PUBLISHED[method][1]
    if len(distinct) == 1:
        return DimensionEstimate(0.0, (0.0, 0.0), 0.0, method, (np.empty(0), np.empty(0)), axes)
    if len(distinct) < FEWEST_ROWS:
        raise ValueError(
            f"X has {len(distinct)} distinct rows; a dimension needs at least {FEWEST_ROWS}"
        )
    reading, interval = (
        _calibrated(distinct) if method == "calibrated" else _published(table, method)
    )
    return DimensionEstimate(
        reading.dimension, interval, reading.scale, method, (reading.x, reading.y), axes
    )


def _calibrated(distinct: Array) -> tuple[published.Reading, tuple[float, float]]:
    points, unit = centred(distinct)
    rank, size = _rank(points), len(points)
    rows: list[tuple[float, ...]] = []
    while not rows or size >= CURVE_ROWS:
        description = describe(points[:size], CURVE_QUERIES if rows else QUERIES)
        estimates = np.minimum(Calibration.shipped().estimate(description), rank)
        rows.append((description.scale * unit, *estimates.tolist()))
        size //= THINNING
    by_dimension = sorted(rows, key=lambda row: row[1])
    is_dust = by_dimension[-1][1] < DUST
    scale, dimension, low, high = by_dimension[len(rows) // 2] if is_dust else rows[0]
    scales, dimensions, _, _ = np.transpose(rows)
    return published.Reading(dimension, scale, scales, dimensions), (low, high)


def _rank(points: Array) -> int:
    """That of the flat that holds them. Directions keep an outlier from hiding the rest."""
    offsets = np.diff(points[:1000], axis=0)
    offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-300)
    values = np.linalg.eigvalsh(
        offsets.T @ offsets if len(offsets) > offsets.shape[1] else offsets @ offsets.T
    )
    return int(np.count_nonzero(values > RANK_TOLERANCE * values[-1]))


def _published(table: Array, method: str) -> tuple[published.Reading, tuple[float, float]]:
    read, rng = PUBLISHED[method][0], np.random.default_rng(0)
    table = table[rng.permutation(len(table))[:PUBLISHED_ROWS]]
    reading = read(table)
    # Halves drawn without replacement vary about the whole as the whole does about its mean.
    halves = [read(rng.permutation(table)[: len(table) // 2]).dimension for _ in range(HALVES)]
    margin = NORMAL_90 * float(np.std(halves, ddof=1))
    return reading, (max(reading.dimension - margin, 0.0), reading.dimension + margin)
