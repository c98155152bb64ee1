"""A table's columns as candidates, and the score of any subset of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import Array, Rows, renumbered
from itlrs.measures.parzen import Parzen
from itlrs.measures.relevance import Target, relevance
from itlrs.measures.spread import default_factor, effective_count
from itlrs.selection.greedy import Subset
from itlrs.sums import Solver

#: Under this kernel size, whole numbers interact only with their equals.
DISCRETE_SIGMA = 0.02


@dataclass(frozen=True)
class Columns:
    #: ``(n_columns, n_samples)``, with each discrete column as codes.
    values: Array
    discrete: NDArray[np.bool_]
    #: Each column's kernel size if `is_sized`, and otherwise the spread that its size follows.
    units: Array
    is_sized: bool
    shares: Array | None
    target: Target
    kind: str
    #: The number of columns at which subsets of all sizes are compared, if they are (chapter 7).
    common: int | None = None

    @cached_property
    def count(self) -> float:
        return effective_count(self.values.shape[1], self.shares)

    def sigma(self, size: int) -> Array:
        """Each column's kernel size within a subset of `size`."""
        common = self.common or size
        others = self.target.points.shape[1] if isinstance(self.target, Parzen) else 0
        factor = default_factor(self.count, common, common + others, 1 + bool(others))
        factor = (1 if self.is_sized else factor) * math.sqrt(size / common)
        return np.where(self.discrete, DISCRETE_SIGMA, factor * self.units)

    def score(self, subset: Subset) -> float:
        chosen = sorted(subset)
        points, sigma = self.values[chosen].T.copy(), self.sigma(len(chosen))[chosen]
        parzen = Parzen(points, sigma, self.shares, self.solver)
        return relevance(parzen, self.target, self.kind, False)[0]

    @cached_property
    def solver(self) -> Solver:
        # Shannon's form is smoothed, and so needs fewer digits than a difference of means does.
        is_rough = self.kind == "shannon" and not self.is_sized
        return Solver.checked("auto", None, is_rough and not self.discrete.any())

    def take(self, rows: Rows, shares: Array | None) -> "Columns":
        if isinstance(self.target, Parzen):
            target: Target = replace(self.target, points=self.target.points[rows], shares=shares)
        else:
            target = renumbered(self.target[rows])
        return replace(self, values=self.values.take(rows, axis=1), shares=shares, target=target)
