"""Rules that move the kernel size between epochs. Pass one as a criterion's `sigma`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from itlrs.inputs import SMALLEST_SIZE, Array, as_number
from itlrs.measures.limits import range_factors
from itlrs.measures.spread import Spread, default_factor

#: Pairwise distances are taken among about this many rows, and the extremes of each column.
DISTANCE_ROWS = 500


class KernelRule(ABC):
    #: Whether it changes with time alone, so that a run must not stop where it has converged.
    is_scheduled: ClassVar[bool] = False

    @abstractmethod
    def size(self, points: Array, shares: Array | None, progress: float) -> Array:
        """One size for each column of `points`, when a run is `progress` of the way through."""


@dataclass(frozen=True)
class Proportional(KernelRule):
    """`factor` times each column's standard deviation, outliers aside (7-14).

    By default the factor is that of `itlrs.kernel_size`.
    """

    factor: float | None = None

    def __post_init__(self) -> None:
        if self.factor is not None:
            as_number(self.factor, "factor", SMALLEST_SIZE)

    def size(self, points: Array, shares: Array | None, progress: float) -> Array:
        spread = Spread.of(points, shares)
        default = default_factor(spread.n_effective, spread.n_varying, spread.n_varying)
        return spread.sigma(self.factor or default)


@dataclass(frozen=True)
class OneNMean(KernelRule):
    """The mean of the sizes at which one pair interacts and all do: the 1-N mean.

    Those are the smallest and the largest distance between two samples. (5-28) prints distances
    to the nearest neighbour, which collapse when outputs nearly coincide. The size is wide, so
    it leaves plateaus well but finishes badly: continue from its result with a smaller one.
    """

    def size(self, points: Array, shares: Array | None, progress: float) -> Array:
        from scipy.spatial.distance import pdist

        spaced = np.arange(0, len(points), -(-len(points) // DISTANCE_ROWS))
        rows = np.unique(np.concatenate([spaced, points.argmin(axis=0), points.argmax(axis=0)]))
        distances = pdist(points[rows]) if len(rows) > 1 else np.zeros(1)
        return np.full(points.shape[1], (distances.min() + distances.max()) / 2 or 1.0)


@dataclass(frozen=True)
class Annealed(KernelRule):
    """Shrinks geometrically over the run's epochs, from `start` to `end`.

    By default those are the limits (7-5) and (7-6) of the current outputs' `kernel_range`.
    """

    start: float | None = None
    end: float | None = None
    is_scheduled = True

    def __post_init__(self) -> None:
        for name, size in (("start", self.start), ("end", self.end)):
            if size is not None:
                as_number(size, name, SMALLEST_SIZE)

    def size(self, points: Array, shares: Array | None, progress: float) -> Array:
        spread = Spread.of(points, shares)
        low, high = range_factors(spread.n_effective, points.shape[1])
        start, end = self.start or high * spread.extent, self.end or low * spread.extent
        return np.full(points.shape[1], start ** (1 - progress) * end**progress)
