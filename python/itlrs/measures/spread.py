"""How widely each column spreads, outliers aside, and the default kernel size that follows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import LARGEST_SIZE, SMALLEST_SIZE, Array

#: Outliers lie beyond this many upper quartiles of the distance from the median. For normal
#: data that is 6.9 standard deviations, so a clean sample loses no point.
FENCE = 6.0


class Spread(NamedTuple):
    """Each column's spread among the samples that have weight. A constant column's is 1."""

    deviation: Array
    extent: Array
    varies: NDArray[np.bool_]
    #: ``(n_features, n_samples with weight)``.
    inliers: NDArray[np.bool_]
    #: See `effective_count`.
    n_effective: float

    @classmethod
    def of(cls, points: Array, shares: Array | None = None) -> "Spread":
        weights = None if shares is None else shares[shares > 0]
        columns = points.T if shares is None else points[shares[:, 0] > 0].T
        columns = np.multiply(columns, 0.5, order="C")  # halves cannot overflow when subtracted
        n = columns.shape[1]
        count = effective_count(n, weights)

        ordered = np.sort(columns, axis=1)
        columns -= ((ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2)[:, None]
        distances = np.abs(columns, out=ordered)
        ordered = np.sort(distances, axis=1)
        # Ties with the median are left out, or a column of mostly zeros would have no spread.
        ties = np.minimum(np.count_nonzero(ordered == 0, axis=1), n - 1)
        quartile = ordered[np.arange(len(ordered)), ties + 3 * (n - 1 - ties) // 4]
        varies = quartile > 0
        unit = np.where(varies, quartile, 1.0)[:, None]

        inliers = distances / FENCE <= unit
        columns *= inliers
        columns /= unit
        extent = np.ptp(columns, axis=1)
        mass = inliers if weights is None else inliers * weights
        total = mass.sum(axis=1)
        columns -= (np.einsum("ij,ij->i", columns, mass) / total)[:, None]
        variance = np.einsum("ij,ij,ij->i", columns, columns, mass) / total * count / (count - 1)

        def restored(size: Array) -> Array:
            size = 2 * size * np.minimum(unit[:, 0], LARGEST_SIZE)
            return np.where(varies, size, 1.0)

        return cls(restored(np.sqrt(variance)), restored(extent), varies, inliers, count)

    @property
    def n_varying(self) -> int:
        return max(int(np.count_nonzero(self.varies)), 1)

    def sigma(self, factor: float) -> Array:
        """`factor` standard deviations of each column."""
        return np.clip(factor * self.deviation, SMALLEST_SIZE, LARGEST_SIZE)


def effective_count(n_samples: int, shares: Array | None) -> float:
    """Kish's effective number of samples, and at least 2."""
    return max(n_samples if shares is None else 1 / float(np.square(shares).sum()), 2)


def silverman_factor(count: float, n_features: int) -> float:
    """Silverman's kernel size for normal data, in standard deviations."""
    return float((4 / ((n_features + 2) * count)) ** (1 / (n_features + 4)))


def default_factor(count: float, n_features: int, n_joint: int, n_variables: int = 1) -> float:
    """Silverman's factor, widened until a normal sample has about ``sqrt(count)`` neighbours.

    The mean unit-height kernel of such data is ``(1 + factor**-2)**(-n_features / 2)``. Each of
    `n_variables`, which have `n_joint` columns in all, takes an equal part of the allowance.
    """
    interacting = float(np.expm1(np.log(count) / (n_variables * n_features)) ** -0.5)
    return max(silverman_factor(count, n_joint), interacting)
