"""Logarithms of Parzen densities, to relative accuracy however small the densities are."""

import math
from collections.abc import Iterator

import numpy as np

from itlrs.inputs import Array, Indices, Rows
from itlrs.measures.parzen import Parzen
from itlrs.sums import log_sums

#: Below this, sums of the smallest terms would round as subnormal numbers.
SMALLEST_SUM = 1e-280


def trusted(parzen: Parzen, error: float) -> float:
    """The smallest mean that an absolute `error` leaves accurate."""
    return max(
        error / min(parzen.solver.slack * max(parzen.solver.tolerance, 1e-15), 0.1), SMALLEST_SUM
    )


class Density:
    """The log of the mean unit-height kernel over the samples that each point sees.

    Those are all of `parzen`'s, or the point's own group, with or without the point itself.
    A `floor`, which must be well above the sums' error, is added to each mean.

    Attributes
    ----------
    log : ndarray of shape (n, 1)
    alone : ndarray of shape (n, 1)
        The points that see no weight. Their `log` is 0.
    """

    def __init__(
        self,
        parzen: Parzen,
        slope: bool = False,
        *,
        at: Array | None = None,
        groups: Indices | None = None,
        self_pairs: bool = True,
        floor: Array | float | None = None,
    ) -> None:
        self._parzen, self._at, self._groups, self._self_pairs = parzen, at, groups, self_pairs
        if self_pairs and at is None and groups is None:
            self._means = parzen.own_means(slope)
        else:
            self._means = parzen.means(slope, groups=groups, at=at, self_pairs=self_pairs)
        value = self._means.value

        seen = 1.0 if groups is None else group_shares(parzen, groups)
        if not self_pairs:
            seen = seen - parzen.share
        self.alone = np.broadcast_to(np.less_equal(seen, 0), value.shape)
        if floor is None:
            weak = value < trusted(parzen, self._means.error)
        else:
            value, weak = np.maximum(value, 0) + floor * seen, np.zeros(value.shape, bool)
            self._means = self._means._replace(value=value)
        self._strong = ~(weak | self.alone)
        self._weak = np.flatnonzero(weak & ~self.alone)

        self.log: Array = np.log(value, out=np.zeros_like(value), where=self._strong)
        for rows, _, (log, _, _) in self._log_sums():
            self.log[rows] = log
        self.log -= np.log(np.where(self.alone, 1.0, seen))

    def gradients(self, pull: Array, reaction: bool = True) -> tuple[Array, Array]:
        """Those of ``sum(pull * log)``: to the points it is taken at, and to the samples."""
        if self._weak.size and np.isinf(self.log[self._weak]).any():
            raise ValueError(
                "a point lies over 1e150 kernel sizes from the rest, too far for a gradient"
            )
        parzen, at, (value, slope, _) = self._parzen, self._at, self._means
        ratio = np.divide(pull, value, out=np.zeros_like(value), where=self._strong)
        moved = ratio * slope
        if reaction:
            sources, targets = (parzen.points, None) if at is None else (at, parzen.points)
            field = parzen.solver.sums(sources, parzen.width, targets, ratio, self._groups, True)[1]
            pushed = field[:, 0] * parzen.share
        else:
            pushed = np.zeros_like(parzen.points)
        for rows, members, (_, slopes, pushes) in self._log_sums(pull):
            if slope.size:
                moved[rows] = pull[rows] * slopes
            pushed[members] += pushes
        return moved, pushed

    def gradient(self, pull: Array) -> Array:
        """That of ``sum(pull * log)``, for a density taken at the samples themselves."""
        moved, pushed = self.gradients(pull)
        return moved + pushed

    def _log_sums(
        self, pull: Array | None = None
    ) -> Iterator[tuple[Rows, Rows | slice, tuple[Array, Array, Array]]]:
        """For each group with weak rows: those rows, the samples they see, and their sums."""
        if not self._weak.size:
            return
        parzen, groups = self._parzen, self._groups
        at = parzen.points if self._at is None else self._at
        if groups is None:
            parts: list[tuple[Rows, Rows | slice]] = [(self._weak, slice(None))]
        else:
            concerned = np.flatnonzero(np.isin(groups, groups[self._weak]))
            parts = list(
                zip(by_group(self._weak, groups), by_group(concerned, groups), strict=True)
            )
        for rows, members in parts:
            places = rows if isinstance(members, slice) else np.searchsorted(members, rows)
            log, slopes, pushes = log_sums(
                parzen.points[members],
                parzen.width,
                at[rows],
                None if parzen.shares is None else parzen.shares[members],
                None if self._self_pairs else places.astype(np.uintp),
                None if pull is None else pull[rows, 0],
            )
            log -= math.log(len(parzen.points)) if parzen.shares is None else 0
            yield rows, members, (log, slopes, pushes)


def by_group(rows: Rows, groups: Indices) -> list[Rows]:
    """`rows` in one array for each group that they belong to."""
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1)


def group_shares(parzen: Parzen, groups: Indices) -> Array:
    """For each sample, the share of its group."""
    codes = groups.view(np.intp)
    totals = np.bincount(codes, None if parzen.shares is None else parzen.shares[:, 0])
    shares: Array = totals / totals.sum()
    return shares.take(codes)[:, None]


def power_mean(logs: Array, power: float, shares: Array | float) -> tuple[float, Array]:
    """The log of the power mean of ``exp(logs)``, and its derivative by each of `logs`.

    At a `power` of 0 it is the mean of `logs`, and it passes through there smoothly.
    """
    shares = np.broadcast_to(shares, logs.shape)
    counted = shares > 0
    logs = np.where(counted, logs, logs.flat[counted.argmax()])
    if power == 0:
        return float((shares * logs).sum()), shares
    anchor = float(logs.max() if power > 0 else logs.min())
    exponents = power * (logs - anchor)
    terms = shares * np.exp(exponents)
    total = float(terms.sum())
    log = math.log1p((shares * np.expm1(exponents)).sum()) if total > 0.5 else math.log(total)
    return anchor + log / power, terms / total


def snapped(value: float, parzen: Parzen) -> float:
    """A logarithmic measure, with 0 for a negative value that is within the sums' error."""
    return 0.0 if -10 * max(parzen.solver.tolerance, 1e-13) < value <= 0 else value
