"""The score of every subset of one size, with no exponential for each.

A subset's kernel is the product of its columns' kernels. Splitting each subset into its lower and
its upper columns makes a sum over pairs, for all subsets at once, a product of two matrices.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from itlrs.inputs import Array, Rows
from itlrs.measures.density import group_shares
from itlrs.measures.parzen import SQRT_2, Parzen
from itlrs.measures.relevance import SMOOTHING, target_density
from itlrs.selection.columns import Columns

#: A matrix product wants at least this many rows, even if some of its entries go unused.
BAND_ROWS = 48
#: Pairs of samples in one product, unless the operand would pass so many values.
PAIRS, OPERAND_VALUES = 1024, 1 << 23
#: Kernels stop here, so that no product of them is subnormal, which would be very slow.
LOWEST_EXPONENT = -650.0


class Band(NamedTuple):
    """Some lower halves, and every upper half that can follow the first of them."""

    lower: slice
    upper: slice


class Step(NamedTuple):
    """Pairs of samples, rows of weights for them, and what to make of the weighted sums."""

    first: Rows
    second: Rows
    weights: Array
    terms: Callable[[Array], Array]


def multiply_adds(columns: Columns, size: int) -> float:
    n_columns, n_samples = columns.values.shape
    per_pair = {"shannon": 2, "cs": 1.5, "ed": 0.5}[columns.kind]
    return min(math.comb(n_columns, size), 10**300) * per_pair * float(n_samples) ** 2


def best_subsets(
    columns: Columns, size: int, count: int, progress: Callable[[Any], Iterable[Any]] = iter
) -> tuple[Array, Rows]:
    """The `count` highest scores among subsets of `size`, at least 2, and those subsets."""
    n_columns, n_lower = len(columns.values), size // 2
    n_upper = size - n_lower
    # Lower halves are listed from the last column down, so that both kinds are in one order.
    lower = n_columns - n_upper - 1 - _combinations(n_columns - n_upper, n_lower)[:, ::-1]
    upper = n_lower + _combinations(n_columns - n_lower, n_upper)
    bands = list(_bands(lower[:, -1], upper[:, 0]))
    scaled = columns.values - np.median(columns.values, axis=1, keepdims=True)
    scaled /= 2 * columns.sigma(size)[:, None]

    chunk = max(min(PAIRS, OPERAND_VALUES // len(upper)), 64)
    steps = _row_steps(columns) if columns.kind == "shannon" else _pair_steps(columns, chunk)
    totals: list[Any] = [0.0] * len(bands)
    for step in progress(steps):
        first, second, weights, terms = step()
        kernels = scaled[:, first] - scaled[:, second]
        with np.errstate(over="ignore"):
            kernels *= -kernels
        np.exp(np.maximum(kernels, LOWEST_EXPONENT / size, out=kernels), out=kernels)
        left = _products(kernels[: n_columns - n_upper][::-1], n_lower)
        right = _products(kernels[n_lower:], n_upper)
        for at, band in enumerate(bands):
            weighted = (weights[:, None] * left[band.lower]).reshape(-1, left.shape[1])
            sums = weighted @ right[band.upper].T
            totals[at] += terms(sums.reshape(len(weights), -1, sums.shape[1]))

    found = []
    for band, total in zip(bands, totals, strict=True):
        scores = np.log(total[0] * total[1] / total[2] ** 2) if columns.kind == "cs" else total[0]
        rows, places = np.nonzero(lower[band.lower, -1:] < upper[band.upper, 0])
        kept = _highest(scores[rows, places], count)
        subsets = np.hstack([lower[band.lower][rows[kept]], upper[band.upper][places[kept]]])
        found.append((scores[rows[kept], places[kept]], subsets))
    scores, subsets = (np.concatenate(parts) for parts in zip(*found, strict=True))
    kept = _highest(scores, count)
    return scores[kept], subsets[kept]


def _highest(scores: Array, count: int) -> Rows:
    kept = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return kept[np.argsort(-scores[kept], kind="stable")]


def _combinations(n: int, size: int) -> Rows:
    return np.array(list(itertools.combinations(range(n), size)))


def _products(rows: Array, size: int) -> Array:
    """The product of each of the `_combinations` of `rows`, at one multiplication for each."""
    if size == 1:
        return rows
    tails, start = _products(rows[1:], size - 1), 0
    products = np.empty((math.comb(len(rows), size), rows.shape[1]))
    for at in range(len(rows) - size + 1):
        count = math.comb(len(rows) - at - 1, size - 1)
        np.multiply(rows[at], tails[-count:], out=products[start : start + count])
        start += count
    return products


def _bands(last_lower: Rows, first_upper: Rows) -> Iterator[Band]:
    """`last_lower` falls and `first_upper` rises."""
    start = 0
    for end in [*np.flatnonzero(np.diff(last_lower)) + 1, len(last_lower)]:
        if end - start >= BAND_ROWS or end == len(last_lower):
            first = int(np.searchsorted(first_upper, last_lower[end - 1], side="right"))
            yield Band(slice(start, end), slice(first, None))
            start = end


def _target_kernel(columns: Columns, first: Rows, second: Rows) -> Array:
    target = columns.target
    if not isinstance(target, Parzen):
        return np.asarray(target[first] == target[second], float)
    gaps = (target.points[first] - target.points[second]) / (SQRT_2 * target.width)
    return np.asarray(np.exp(np.maximum(-(gaps * gaps).sum(axis=1), -40)))


def _sample(columns: Columns) -> tuple[Parzen, Array]:
    """The rows as an estimate with no columns, and their shares."""
    sample = Parzen(columns.values.T[:, :0], np.empty(0), columns.shares, columns.solver)
    return sample, np.broadcast_to(sample.share, (len(sample.points), 1))[:, 0]


def _pair_steps(columns: Columns, chunk: int) -> list[Callable[[], Step]]:
    """QMI's joint, marginal and cross terms are each a weighted sum over the pairs."""
    (sample, shares), target = _sample(columns), columns.target
    means = target.own_means().value if isinstance(target, Parzen) else group_shares(sample, target)
    potential, means, (firsts, seconds) = (
        sample.mean(means),
        means[:, 0],
        np.triu_indices(len(shares)),
    )

    def step(pairs: slice) -> Step:
        i, j = firsts[pairs], seconds[pairs]
        terms = np.array(
            [_target_kernel(columns, i, j), np.full(len(i), potential), (means[i] + means[j]) / 2]
        )
        terms *= shares[i] * shares[j] * np.where(i == j, 1, 2)
        return Step(
            i, j, terms if columns.kind == "cs" else [[1, 1, -2]] @ terms, lambda sums: sums
        )

    return [partial(step, slice(start, start + chunk)) for start in range(0, len(firsts), chunk)]


def _row_steps(columns: Columns) -> list[Callable[[], Step]]:
    """Shannon's form is a logarithm of two weighted sums for each sample: see `relevance`."""
    (sample, shares), target = _sample(columns), columns.target
    if isinstance(target, Parzen):
        alike = target_density(target)[:, 0] * (1 - shares)
    else:
        alike = group_shares(sample, target)[:, 0] - shares
    everyone, floor = np.arange(len(shares)), SMOOTHING * sample.own_share

    def step(i: int) -> Step:
        row, others = np.array([i]), np.where(everyone == i, 0, shares)
        weights = [
            others * _target_kernel(columns, row, everyone) / alike[i],
            others / (1 - shares[i]),
        ]

        def terms(sums: Array) -> Array:
            sums += floor
            return np.asarray(shares[i] * np.log(sums[:1] / sums[1]))

        return Step(row, everyone, np.array(weights), terms)

    # With no two samples in one class, every score is 0.
    rows = np.flatnonzero(alike > 0).tolist()
    nothing = Step(everyone, everyone, np.zeros((1, len(shares))), lambda sums: sums)
    return [partial(step, i) for i in rows] or [lambda: nothing]
