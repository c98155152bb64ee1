"""A weighted sample under a Gaussian kernel, and the kernel's means over it."""

import inspect
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from itlrs.inputs import Array, Indices, Rows
from itlrs.measures.differentiable import Evaluation
from itlrs.measures.spread import Spread, default_factor
from itlrs.sums import GRID_COLUMNS, Solver

SQRT_2 = math.sqrt(2)
LOG_SQRT_4_PI = math.log(4 * math.pi) / 2
#: A kernel saturates when the data moves its mean by less than this share from either limit.
SATURATED = 1e-3
#: How many samples stand for all when saturation is only probed.
PROBES = 32
#: The multiples of the default kernel size that a warning suggests.
USEFUL_RANGE = (0.7, 3.0)
#: That suggestion is worked out from at most this many rows.
ADVICE_ROWS = 256
#: A difference of means that is this small a part of them is taken with the kernel ``k - 1``.
#: That visits every pair, so past so many samples the part shrinks, to the second figure.
CANCELLING, CANCELLING_AT_LEAST, CANCELLING_SAMPLES = 1e-2, 1e-6, 2000


class SaturationWarning(UserWarning):
    """The given `sigma` is so small or so large that the result barely depends on the data."""


class Means(NamedTuple):
    #: ``(n, 1)``.
    value: Array
    #: ``(n, n_features)``, or ``(n, 0)`` if not asked for: each value's gradient at its point.
    slope: Array
    #: The largest absolute error of a value, beside its rounding.
    error: float


@dataclass(eq=False, slots=True)
class Parzen:
    """Two Parzen kernels of size `sigma` convolve to the pair kernel, which here has height 1."""

    points: Array
    sigma: Array
    #: A column that sums to 1, or None if all are equal.
    shares: Array | None
    solver: Solver
    #: The user's name for the sample, if they gave `sigma` and should hear of saturation.
    name: str | None = None
    #: If not empty, the kernel loses its constant and linear terms: see `Solver.sums`.
    factors: tuple[int, ...] = ()
    _own: Means | None = field(default=None, init=False)

    @property
    def width(self) -> Array:
        return SQRT_2 * self.sigma

    @property
    def log_height(self) -> float:
        """The logarithm of the height at which the pair kernel is a density."""
        return -sum(map(math.log, self.sigma.tolist())) - len(self.sigma) * LOG_SQRT_4_PI

    @property
    def share(self) -> Array | float:
        return 1 / len(self.points) if self.shares is None else self.shares

    @property
    def own_share(self) -> float:
        """The share of all pairs that self-pairs have."""
        return 1 / len(self.points) if self.shares is None else self.mean(self.shares)

    @property
    def visits_pairs(self) -> bool:
        """Whether its sums are sure not to go through the grid."""
        method = self.solver.method
        return method != "grid" and (method != "auto" or len(self.sigma) > GRID_COLUMNS)

    @property
    def is_constant(self) -> bool:
        return bool((self.points == self.points[0]).all())

    def mean(self, column: Array) -> float:
        # A dot product would go to BLAS, whose bits depend on its threads.
        if self.shares is None:
            return float(np.add.reduce(column, None)) / len(column)
        return float(np.add.reduce(column * self.shares, None))

    def means(
        self,
        slope: bool = False,
        *,
        times: Array | None = None,
        groups: Indices | None = None,
        at: Array | None = None,
        self_pairs: bool = True,
    ) -> Means:
        """``sum(shares[j] * times[j] * k(at[i], points[j]))`` over j, for each i."""
        weights, scale = times, 1 / len(self.points)
        if self.shares is not None:
            weights, scale = self.shares if times is None else self.shares * times, 1.0
        value, slopes, error = self.solver.sums(
            self.points, self.width, at, weights, groups, slope, self.factors
        )
        if self.name and at is None and times is None and groups is None:
            self.check(self.mean(value) * scale, self.own_share)
        if self_pairs and at is None and not self.factors:
            value += 1.0 if weights is None else weights
        if self.shares is None:
            value *= scale
            slopes *= scale
        return Means(value, slopes[:, 0], error * scale)

    def own_means(self, slope: bool = False) -> Means:
        """`means` at the sample itself, computed once."""
        if self._own is None or (slope and not self._own.slope.size):
            self._own = self.means(slope)
        return self._own

    def potential(self, slope: bool = False) -> Evaluation:
        """The mean kernel over all pairs."""
        # Not through `means`: its passes over the rows would double the time of a small call.
        value, slopes, _ = self.solver.sums(
            self.points, self.width, None, self.shares, None, slope, self.factors
        )
        scale, own = 1 / len(value) if self.shares is None else 1.0, self.own_share
        between = self.mean(value) * scale
        self.check(between, own)
        slopes = slopes[:, 0]
        slopes *= 2 * scale * self.share
        return between if self.factors else between + own, {0: slopes} if slope else {}

    def with_sigma(self, sigma: Array) -> "Parzen":
        return replace(self, sigma=sigma, name=None)

    def minus_one(self) -> "Parzen":
        """The same under the kernel ``k - 1``, which keeps its digits where `k` is near 1."""
        return replace(self, factors=(len(self.sigma),), name=None)

    def reordered(self, order: Rows) -> "Parzen":
        shares = None if self.shares is None else self.shares[order]
        moved = Parzen(self.points[order], self.sigma, shares, self.solver, None, self.factors)
        if self._own is not None:
            moved._own = Means(self._own.value[order], self._own.slope[order], self._own.error)
        return moved

    def cancels(self, part: float) -> bool:
        """Whether a result that is `part` of the kernel's height calls for `minus_one`."""
        cheapness = min(CANCELLING_SAMPLES / len(self.points), 1) ** 2
        return part < max(CANCELLING * cheapness, CANCELLING_AT_LEAST)

    def shortfall(self) -> float:
        """An upper bound on 1 less the mean kernel, which is close where it is small."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (self.points - self.points[0]) / self.width
            scaled -= (scaled * self.share).sum(axis=0)
            return min(1.0, float((scaled * scaled * self.share).sum()))

    def check(self, between: float, own: float) -> None:
        """Warns if a mean kernel, in its parts from other pairs and self-pairs, saturates."""
        if between < SATURATED * own:
            self.warn("small")
        elif between + own > 1 - SATURATED:
            self.warn("large")

    def probe(self) -> None:
        """`check` from a few samples, for a measure that has no use for all `own_means`."""
        if self.name:
            rows = slice(None, None, -(-len(self.points) // PROBES))
            means = self.means(at=self.points[rows].copy()).value
            own = self.share if self.shares is None else self.shares[rows]
            self.check(float((means - own).mean()), self.own_share)

    def warn(self, fault: str) -> None:
        name, self.name = self.name, None
        if not name:
            return
        weighty = self.points if self.shares is None else self.points[self.shares[:, 0] > 0]
        spread = Spread.of(weighty[:: -(-len(weighty) // ADVICE_ROWS)])
        if not spread.varies.any():
            return
        default = spread.sigma(
            default_factor(max(len(weighty), 2), spread.n_varying, spread.n_varying)
        )
        size = math.hypot(*default[spread.varies]) / math.sqrt(spread.n_varying)
        # One digit is all it is good for, and lets Python show a repeated warning only once.
        low, high = (float(f"{size * multiple:.1g}") for multiple in USEFUL_RANGE)
        effect = "almost no two samples interact" if fault == "small" else "all samples look alike"
        warnings.warn(
            f"sigma is so {fault} for {name} that {effect}. A useful range is {low:g} to "
            f"{high:g}; sigma=None picks a size for each column.",
            SaturationWarning,
            stacklevel=_frames_inside(),
        )


def stack(variables: Sequence[Parzen]) -> Parzen:
    """The joint estimate of variables of the same samples."""
    return Parzen(
        np.concatenate([variable.points for variable in variables], axis=1),
        np.concatenate([variable.sigma for variable in variables]),
        variables[0].shares,
        variables[0].solver,
        "the variables together" if all(variable.name for variable in variables) else None,
        sum((variable.factors for variable in variables), ()),
    )


def scaled(evaluation: Evaluation, log_factor: float) -> Evaluation:
    """`evaluation` times ``exp(log_factor)``, which alone may be out of range. It is used up."""
    value, gradients = evaluation
    if abs(log_factor) < 300:
        factor = math.exp(log_factor)
        for gradient in gradients.values():
            gradient *= factor
        return value * factor, gradients
    whole, rest = divmod(min(max(log_factor / math.log(2), -5e3), 5e3), 1)
    with np.errstate(over="ignore"):
        gradients = {at: np.ldexp(part * 2**rest, int(whole)) for at, part in gradients.items()}
        return float(np.ldexp(value * 2**rest, int(whole))), gradients


def _frames_inside() -> int:
    """The `stacklevel` at which its caller's warning points to the user's own line."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("itlrs."):
        level, frame = level + 1, frame.f_back
    return level
