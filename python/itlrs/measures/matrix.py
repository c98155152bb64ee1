"""Entropy from the eigenvalues of the Gram matrix (Sánchez Giraldo, Rao and Principe, 2015)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_number
from itlrs.measures.arguments import Sigma, Sigmas, Weights, one_sample, variables
from itlrs.measures.density import power_mean, snapped
from itlrs.measures.differentiable import Evaluation, Wanted, combined, measure, moved, split
from itlrs.measures.parzen import SQRT_2, Parzen, stack
from itlrs.sums import Method

#: At this size the Gram matrix takes 0.8 GB, and its eigenvectors may take minutes.
MAX_SAMPLES = 10_000
#: What is left of the Gram matrix's diagonal, and of its spectrum, when only rounding remains.
NOISE = 1e-15


@measure("X")
def matrix_entropy(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = 2,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """Matrix-based Rényi entropy in nats, from 0 to ``log(n_samples)``.

    ::

        S = log(sum(eigenvalues(A)**alpha)) / (1 - alpha)
        A[i, j] = exp(-|X[i] - X[j]|**2 / (4 * sigma**2)) / n_samples

    With weights, ``sqrt(w[i] * w[j]) / sum(w)`` takes the place of ``1 / n_samples``.

    Parameters
    ----------
    alpha : float
        At least 0. Order 2 needs no eigenvalues, and works at any size in linear memory. Other
        orders take at most 10,000 samples, quadratic memory and up to cubic time. Eigenvalues
        that are rounding alone count as 0; below order 1 that limits the accuracy.
    X, sigma, weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> round(itlrs.matrix_entropy([0, 0, 20, 20], sigma=1.0, alpha=1), 4)
    0.6931
    """
    parzen = one_sample(X, sigma, weights, method, tolerance)
    return _entropy(parzen, as_number(alpha, "alpha", 0), bool(wanted))


@measure("X", "Y", "*more")
def matrix_mutual_information(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    alpha: float = 2,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The variables' `matrix_entropy` summed, less their joint one, in nats.

    Only at order 1 is it certain not to be negative. The parameters are those of `qmi` and
    `matrix_entropy`.

    Examples
    --------
    >>> round(itlrs.matrix_mutual_information([0, 0, 20, 20], [0, 0, 20, 20], sigma=1.0), 4)
    0.6931
    """
    estimates = variables((X, Y, *more), sigma, weights, method, tolerance)
    alpha = as_number(alpha, "alpha", 0)
    apart = [_entropy(each, alpha, at in wanted) for at, each in enumerate(estimates)]
    joint, gradients = _entropy(stack(estimates), alpha, bool(wanted))
    together = split(gradients[0], [each.points for each in estimates], axis=1) if wanted else {}
    value = snapped(sum(value for value, _ in apart) - joint, estimates[0])
    parts = [(1.0, moved(gradients, at)) for at, (_, gradients) in enumerate(apart)]
    return value, combined((-1.0, together), *parts)


def standardised(parzen: Parzen) -> Array:
    """The points about their median, in widths of the pair kernel."""
    return (parzen.points - np.median(parzen.points, axis=0)) / parzen.width


def gram(parzen: Parzen) -> Array:
    """The unit-height kernel of every pair."""
    from scipy.spatial.distance import cdist

    points = standardised(parzen)
    matrix: Array = cdist(points, points, "sqeuclidean")
    matrix *= -0.5
    return np.exp(matrix, out=matrix)


def _entropy(parzen: Parzen, alpha: float, slope: bool) -> Evaluation:
    if alpha != 2:
        return _by_eigenvalues(parzen, alpha, slope)
    potential, gradients = parzen.with_sigma(parzen.sigma / SQRT_2).potential(slope)
    parzen.check(potential - parzen.own_share, parzen.own_share)
    return max(0.0, -math.log(potential)), combined((-1 / potential, gradients))


def _by_eigenvalues(parzen: Parzen, alpha: float, slope: bool) -> Evaluation:
    from scipy.linalg import lapack

    n = len(parzen.points)
    if n > MAX_SAMPLES:
        raise ValueError(
            f"alpha={alpha:g} needs eigenvalues, for at most {MAX_SAMPLES:,} samples, but there "
            f"are {n:,}; use alpha=2 or fewer samples"
        )
    parzen.probe()
    # Smooth kernels have few eigenvalues that count. A pivoted Cholesky factor stops at those.
    kernel = gram(parzen)
    triangle, pivots, rank, _ = lapack.dpstrf(
        kernel.T, tol=NOISE * 10, lower=1, overwrite_a=not slope
    )
    roots = np.sqrt(parzen.share)
    factor = np.tril(triangle[:, :rank])[np.argsort(pivots)] * roots
    del triangle
    inner = factor.T @ factor
    values, vectors = np.linalg.eigh(inner) if slope else (np.linalg.eigvalsh(inner), inner)
    kept = values > NOISE * values[-1]
    values = values[kept]
    log, _ = power_mean(np.log(values), alpha - 1, values / values.sum())
    if not slope:
        return max(0.0, -log), {}

    # The entropy's derivative by each eigenvalue. The trace is fixed, so a constant is free,
    # and this one keeps the derivative finite through order 1.
    excess = np.log(values) - log
    rates = -alpha * (excess if alpha == 1 else np.expm1((alpha - 1) * excess) / (alpha - 1))
    basis = factor @ (vectors[:, kept] / np.sqrt(values)) * roots
    kernel *= (basis * rates) @ basis.T
    np.fill_diagonal(kernel, 0)
    points = standardised(parzen)
    gradient = kernel @ points - kernel.sum(axis=1, keepdims=True) * points
    return max(0.0, -log), {0: gradient * (2 / parzen.width)}
