"""Correntropy: how alike two variables are, sample by sample (Santamaría and others, 2006)."""

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import as_variables
from itlrs.measures.arguments import Sigma, Weights, two_samples
from itlrs.measures.differentiable import Evaluation, Wanted, combined, cosine, measure, moved
from itlrs.measures.divergence import overlap
from itlrs.measures.parzen import SATURATED, Parzen, scaled
from itlrs.sums import Method

#: The kernel is 0 this many widths away, and the square of a gap cut off here cannot overflow.
FAR = 1e3


@measure("X", "Y")
def correntropy(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """The mean kernel of the differences: ``mean over i of G(X[i] - Y[i])``.

    G is the pair kernel of all the measures, the normal density of variance ``2 * sigma**2``.
    For a paper's kernel size s, pass ``sigma = s / sqrt(2)``. Time is linear in `n_samples`.

    Parameters
    ----------
    X, Y : array-like of one shape, (n_samples,) or (n_samples, n_features)
    sigma : float, array-like of shape (n_features,) or str, optional
        One kernel size for both. A rule takes it from the two pooled.
    weights, method, tolerance
        As in `information_potential`.

    Examples
    --------
    >>> round(itlrs.correntropy([0.0, 0.0], [0.0, 1.0], sigma=0.5), 4)
    0.3859
    """
    x, y, pool = _paired(X, Y, sigma, weights, method, tolerance)
    return scaled(_checked(x, y, pool), x.log_height)


@measure("X", "Y")
def centered_correntropy(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`correntropy` less `cross_potential`, which is its value for independent variables.

    It generalises covariance. The parameters are `correntropy`'s.

    Examples
    --------
    >>> round(itlrs.centered_correntropy([0.0, 1.0], [0.0, 1.0], sigma=0.5), 4)
    0.1783
    """
    x, y, pool = _keeping_digits(*_paired(X, Y, sigma, weights, method, tolerance))
    return scaled(_centered(x, y, pool, wanted), x.log_height)


@measure("X", "Y")
def correntropy_coefficient(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`centered_correntropy` U on a scale from -1 to 1: ``U(X, Y) / sqrt(U(X, X) * U(Y, Y))``.

    It tends to Pearson's correlation as `sigma` grows. A constant variable gives 0. The
    parameters are `correntropy`'s.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 20)
    >>> round(itlrs.correntropy_coefficient(x, -x, sigma=10.0), 2)
    -1.0
    """
    x, y, pool = _keeping_digits(*_paired(X, Y, sigma, weights, method, tolerance))
    norms = []
    for at, variable in enumerate((x, y)):
        potential, gradients = variable.potential(at in wanted)
        norm = 0.0 if variable.is_constant else (0 if variable.factors else 1) - potential
        norms.append((norm, combined((-1.0, moved(gradients, at)))))
    return cosine(_centered(x, y, pool, wanted), *norms)


def matched(x: Parzen, y: Parzen) -> Evaluation:
    """The mean kernel of each row of `x` with the same row of `y`."""
    with np.errstate(over="ignore"):
        gaps = np.clip((x.points - y.points) / x.width, -FAR, FAR)
    exponents = np.einsum("ij,ij->i", gaps, gaps)[:, None] / -2
    kernel = np.exp(exponents)
    gradient = gaps * (kernel * x.share) / x.width
    return x.mean(np.expm1(exponents) if x.factors else kernel), {0: -gradient, 1: gradient}


def _paired(
    X: ArrayLike,
    Y: ArrayLike,
    sigma: Sigma,
    weights: Weights,
    method: Method,
    tolerance: float | None,
) -> tuple[Parzen, Parzen, Parzen]:
    as_variables((X, Y))
    return two_samples(X, Y, sigma, None if weights is None else (weights,) * 2, method, tolerance)


def _checked(x: Parzen, y: Parzen, pool: Parzen) -> Evaluation:
    """`matched`, with a warning if the given kernel size saturates it."""
    value, gradients = matched(x, y)
    mean = value + bool(x.factors)
    if pool.name and mean < SATURATED * x.own_share:
        pool.warn("small")
    elif pool.name and mean > 1 - SATURATED and pool.shortfall() < SATURATED:
        pool.warn("large")
    return value, gradients


def _keeping_digits(x: Parzen, y: Parzen, pool: Parzen) -> tuple[Parzen, Parzen, Parzen]:
    """The two under the kernel ``k - 1`` if it is wide. Centring takes any constant off again."""
    return (x.minus_one(), y.minus_one(), pool) if pool.cancels(pool.shortfall()) else (x, y, pool)


def _centered(x: Parzen, y: Parzen, pool: Parzen, wanted: Wanted) -> Evaluation:
    same, (cross, _) = _checked(x, y, pool), overlap(x, y, wanted)
    return same[0] - cross[0], combined((1.0, same[1]), (-1.0, cross[1]))
