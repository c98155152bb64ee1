"""Permutation tests of independence and of equal distributions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, Rows, Seed, as_count, as_generator
from itlrs.measures.arguments import Sigma, Sigmas, two_samples, variables
from itlrs.measures.divergence import contrast, discrepancy
from itlrs.measures.matrix import gram
from itlrs.measures.parzen import Parzen
from itlrs.measures.quadratic import quadratic
from itlrs.sums import Method

MAX_PERMUTATIONS = 10**8
#: Permutations that share one pass over the pairs, as long as they fit in so many values.
BATCH, BATCH_VALUES = 128, 1 << 22
#: From this many columns, looking a kernel value up costs less than computing it again.
#: The matrices that hold them are kept to this many rows, or 32 MB each.
STORED_COLUMNS, STORED_SAMPLES = 24, 2000
#: A permutation ties with the data if it falls short by less than this many tolerances.
TIE = 10


@dataclass(frozen=True)
class PermutationResult:
    """The outcome of a permutation test.

    Attributes
    ----------
    statistic : float
    pvalue : float
        ``(1 + hits) / (1 + n_permutations)``, where a hit is at least the statistic.
    null_distribution : ndarray of shape (n_permutations,)
    """

    statistic: float
    pvalue: float
    null_distribution: Array


def independence_test(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigmas = None,
    n_permutations: int = 1000,
    random_state: Seed = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> PermutationResult:
    """Tests whether `X` and `Y` are independent, by shuffling the rows of `Y`.

    The statistic is `hsic`, which is ED-QMI up to a constant. Rows must be exchangeable, which
    the rows of a time series are not, nor weighted ones.

    Parameters
    ----------
    n_permutations : int
    random_state : int or Generator, optional
        A seed fixes the result, at any number of threads.
    X, Y, sigma, method, tolerance
        As in `qmi`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100)
    >>> itlrs.independence_test(x, x**2, n_permutations=999, random_state=0).pvalue
    0.001
    """
    x, y = variables((X, Y), sigma, None, method, tolerance)
    count, generator = _settings(n_permutations, random_state)
    statistic, _ = quadratic([x, y], None, "ed", ())
    x.name = None
    shuffled = _shuffled_hsic(x, y)
    null = np.array([shuffled(generator.permutation(len(x.points))) for _ in range(count)])
    spread = np.prod([max(1 - each.own_means().value.mean(), 0) for each in (x, y)])
    return _result(statistic, null, float(spread) * x.solver.tolerance)


def two_sample_test(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    n_permutations: int = 1000,
    random_state: Seed = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> PermutationResult:
    """Tests whether `X` and `Y` come from one distribution, by dealing their rows out again.

    The statistic is `squared_mmd`, which is `ed_divergence` up to a constant.

    Parameters
    ----------
    n_permutations, random_state
        As in `independence_test`.
    X, Y, sigma, method, tolerance
        As in `cross_potential`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100)
    >>> itlrs.two_sample_test(x, x[:50] + 2, n_permutations=999, random_state=0).pvalue
    0.001
    """
    x, y, pool = two_samples(X, Y, sigma, None, method, tolerance)
    count, generator = _settings(n_permutations, random_state)
    statistic, _ = discrepancy(x, y, pool, False)
    signs, shortfall = contrast(x, y)[:, 0], pool.shortfall()
    wide = pool.cancels(shortfall)
    factors, own = ((len(pool.sigma),), 0.0) if wide else ((), x.own_share + y.own_share)

    null, step = np.empty(count), min(max(BATCH_VALUES // len(signs), 1), BATCH)
    for start in range(0, count, step):
        batch = null[start : start + step]
        dealt = generator.permuted(np.tile(signs, (len(batch), 1)), axis=1).T.copy()
        sums, _, _ = pool.solver.sums(pool.points, pool.width, weights=dealt, factors=factors)
        batch[:] = np.maximum(np.einsum("ij,ij->j", sums, dealt) + own, 0)
    return _result(statistic, null, (shortfall if wide else 1) * pool.solver.tolerance)


def _settings(n_permutations: int, random_state: Seed) -> tuple[int, np.random.Generator]:
    count = as_count(n_permutations, "n_permutations", 1, MAX_PERMUTATIONS)
    return count, as_generator(random_state)


def _shuffled_hsic(x: Parzen, y: Parzen) -> Callable[[Rows], float]:
    """HSIC after reordering `y`. Each variable's own kernel means are computed only once."""
    n = len(x.points)
    few = len(x.sigma) + len(y.sigma) < STORED_COLUMNS
    if few or n > STORED_SAMPLES or x.cancels(x.shortfall() * y.shortfall()):
        return lambda order: quadratic([x, y.reordered(order)], None, "ed", ())[0]
    means = x.own_means().value
    centred, other = (gram(x) - means - means.T + means.mean()) / n**2, gram(y)
    return lambda order: max(float(np.einsum("ij,ij", centred, other[order].take(order, 1))), 0.0)


def _result(statistic: float, null: Array, error: float) -> PermutationResult:
    hits = np.count_nonzero(null >= statistic - TIE * error - 1e-13 * statistic)
    return PermutationResult(statistic, (1 + int(hits)) / (1 + len(null)), null)
