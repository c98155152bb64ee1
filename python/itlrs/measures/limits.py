"""Chapter 7: where the estimators saturate, and measures made comparable by those limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import (
    Array,
    as_count,
    as_number,
    as_numbers,
    as_samples,
    as_shares,
    as_sizes,
    as_variables,
    renumbered,
    require_choice,
)
from itlrs.measures.arguments import Sigma, Sigmas, Weights, one_sample, variables
from itlrs.measures.density import group_shares
from itlrs.measures.differentiable import Evaluation, Wanted, combined, measure
from itlrs.measures.entropy import entropy
from itlrs.measures.parzen import Parzen, scaled, stack
from itlrs.measures.quadratic import KINDS, Kind, quadratic
from itlrs.measures.spread import Spread
from itlrs.sums import Method, Solver

Bound = TypeVar("Bound", float, Array)


@dataclass(frozen=True)
class Limits(Generic[Bound]):
    """A lower and an upper limit."""

    low: Bound
    high: Bound


def entropy_limits(X: ArrayLike, *, sigma: Sigma = None, weights: Weights = None) -> Limits[float]:
    """What `renyi_entropy` would be if all samples coincided (7-1), or none interacted (7-3).

    ::

        low = sum(log(4 * pi * sigma**2)) / 2
        high = low - log(sum over distinct rows of share**2)

    The factorial that (7-3) prints is wrong from four copies on; this is the true limit.

    Examples
    --------
    >>> limits = itlrs.entropy_limits([0, 1, 2, 3], sigma=0.5)
    >>> round(limits.low, 4), round(limits.high - limits.low, 4)
    (0.5724, 1.3863)
    """
    parzen = one_sample(X, sigma, weights, "auto", None)
    return Limits(-parzen.log_height, _entropy_span(parzen) - parzen.log_height)


def qmi_limit(
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    kind: Kind = "cs",
    weights: Weights = None,
) -> float:
    """What `qmi` would be if only equal samples interacted (7-21 to 7-24).

    For distinct rows of L variables the CS limit is ``(L - 1) * log(n_samples)``. Independent
    variables reach it too, so it marks saturation and is no upper bound. With ties, the printed
    (7-22) and (7-24) are wrong; this is the true limit. The parameters are `qmi`'s.

    Examples
    --------
    >>> round(itlrs.qmi_limit([0, 1, 2, 3], [5, 3, 8, 1]), 4)
    1.3863
    """
    estimates = variables((X, Y, *more), sigma, weights, "auto", None)
    limit = _qmi_limit(estimates, kind)
    return limit if kind == "cs" else scaled((limit, {}), stack(estimates).log_height)[0]


def kernel_range(X: ArrayLike, *more: ArrayLike, weights: Weights = None) -> Limits[Array]:
    """The kernel sizes at which uniform data saturates the estimators (7-5, 7-6).

    Each column's extent is its range without outliers. Of several variables, the fewest columns
    set the lower limit and the most set the upper (7-27, 7-28).

    Returns
    -------
    Limits
        Each has one size for every column of every variable, and can be passed as `sigma`.

    Examples
    --------
    >>> limits = itlrs.kernel_range(np.linspace(0, 1, 100))
    >>> limits.low.round(6), limits.high.round(6)
    (array([0.000143]), array([1.]))
    """
    tables, _ = as_variables((X, *more))
    spread = Spread.of(np.concatenate(tables, axis=1), as_shares(weights, len(tables[0])))
    widths = [table.shape[1] for table in tables]
    low, _ = range_factors(spread.n_effective, min(widths))
    _, high = range_factors(spread.n_effective, max(widths))
    return Limits(low * spread.extent, high * spread.extent)


def equivalent_kernel_size(n_samples: float, n_features: int, *, extent: ArrayLike = 1.0) -> Array:
    """The kernel size at which samples of different sizes have comparable entropies (7-17).

    There the estimator's upper limit is the entropy of the uniform box: ``sigma = extent /
    (sqrt(4 * pi) * n_samples**(1 / n_features))``, for each column.

    Examples
    --------
    >>> itlrs.equivalent_kernel_size(100, 2).round(4)
    array([0.0282, 0.0282])
    """
    n_features = as_count(n_features, "n_features")
    spacing = as_number(n_samples, "n_samples", 1) ** (-1 / n_features)
    return as_sizes(extent, n_features, "extent") * float(spacing / math.sqrt(4 * math.pi))


def compensated_kernel_size(sigma: ArrayLike, n_features: int, common_features: int) -> Array:
    """The kernel size that stands for repeating columns up to a common number of them.

    QMI grows with the number of columns, so chapter 7 compares subsets of different sizes at
    one size, by repeating columns. Repeating a column r times is dividing its `sigma` by
    ``sqrt(r)``, where r need not be whole.

    Examples
    --------
    >>> itlrs.compensated_kernel_size(1.0, 2, 8)
    array([0.5, 0.5])
    """
    n_features = as_count(n_features, "n_features")
    repeats = as_count(common_features, "common_features", n_features) / n_features
    return as_sizes(sigma, n_features, "sigma") / math.sqrt(repeats)


def translated_entropy(entropy: float, scale: ArrayLike, n_features: int) -> float:
    """The entropy after both the data and `sigma` are multiplied by `scale` (7-7, 7-12).

    Examples
    --------
    >>> round(itlrs.translated_entropy(1.0, np.e, 2), 6)
    3.0
    """
    sizes = as_sizes(
        np.abs(as_numbers(scale, "scale")[0]), as_count(n_features, "n_features"), "scale"
    )
    return as_number(entropy, "entropy", -math.inf) + float(np.log(sizes).sum())


@measure("X")
def scale_invariant_entropy(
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
    """The `renyi_entropy` of `X` divided by its root mean variance per column (7-13, 7-14).

    `sigma` applies after that division, so it is the square root of the k of (7-14), and the
    gradient follows the kernel as it scales. Only a factor common to all columns cancels.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> [round(itlrs.scale_invariant_entropy(a * x, sigma=0.3), 4) for a in (1, 1000)]
    [1.3452, 1.3452]
    """
    points, single = as_samples(X, "X")
    shares = as_shares(weights, len(points))
    share = 1 / len(points) if shares is None else shares
    centred = points - np.median(points, axis=0)
    largest = float(np.abs(centred).max()) or 1.0
    centred /= largest
    mean = (centred * share).sum(axis=0)
    deviation = math.sqrt((np.square(centred - mean) * share).sum() / points.shape[1])
    if not deviation:
        raise ValueError("X is constant, so it has no scale to take out; use renyi_entropy")

    parzen = one_sample(centred / deviation, sigma, weights, method, tolerance)
    parzen.solver = Solver.checked(method, tolerance, single)
    value, gradients = entropy(parzen, as_number(alpha, "alpha", 0), True, bool(wanted))
    if wanted:
        standard = parzen.points - mean / deviation
        radial = (gradients[0] * standard).sum() / points.shape[1]
        gradients = {0: (gradients[0] - radial * share * standard) / deviation / largest}
    return value, gradients


@measure("X")
def relative_entropy(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """Where the quadratic entropy lies between its `entropy_limits`, from 0 to 1 (7-18).

    It compares samples of different sizes, and is not the Kullback-Leibler divergence. The
    default `sigma` is the `equivalent_kernel_size` of the columns' ranges without outliers.
    Constant data gives 0. The other parameters are `information_potential`'s.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> [round(itlrs.relative_entropy(rng.random((n, 2))), 1) for n in (300, 3000)]
    [0.9, 0.9]
    """
    parzen = one_sample(X, 1.0 if sigma is None else sigma, weights, method, tolerance)
    if sigma is None:
        spread = Spread.of(parzen.points, parzen.shares)
        parzen = parzen.with_sigma(
            equivalent_kernel_size(spread.n_effective, spread.n_varying)[0] * spread.extent
        )
    potential, gradients = parzen.potential(bool(wanted))
    span = _entropy_span(parzen)
    scale = 1 / span if span else 0.0
    value = min(max(0.0, -math.log(potential) * scale), 1.0)
    return value, combined((-scale / potential, gradients))


@measure("X", "Y", "*more")
def relative_qmi(
    wanted: Wanted,
    /,
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigma: Sigmas = None,
    kind: Kind = "cs",
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> Evaluation:
    """`qmi` over its `qmi_limit` (7-25), or 0 where that limit is.

    (7-26) prints the ED ratio upside down; both kinds are this way up here. Either can exceed 1,
    so prefer `normalized_qmi` for a bounded scale. The parameters are `qmi`'s.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> round(itlrs.relative_qmi(x, x), 2)
    0.12
    """
    estimates = variables((X, Y, *more), sigma, weights, method, tolerance)
    limit = _qmi_limit(estimates, kind)
    value, gradients = quadratic(estimates, None, kind, wanted)
    scale = 1 / limit if limit else 0.0
    return value * scale, combined((scale, gradients))


def range_factors(count: float, n_features: int) -> tuple[float, float]:
    """(7-6) and (7-5) for an extent of 1."""
    high = 2 / math.sqrt(math.pi) * math.exp(math.lgamma(n_features / 2 + 1) / n_features)
    return high / 7 * (0.1 / count) ** (1 / n_features), high


def _copies(parzen: Parzen) -> Array:
    """For each sample, the share of the rows that equal it."""
    rows = np.ascontiguousarray(parzen.points + 0.0)  # so that -0.0 has the bytes of 0.0
    keys = rows[:, 0] if rows.shape[1] == 1 else rows.view(f"V{rows[0].nbytes}")[:, 0]
    first = np.sort(rows[:, 0])
    if (first[1:] != first[:-1]).all():
        return np.broadcast_to(parzen.share, (len(rows), 1))
    return group_shares(parzen, renumbered(keys))


def _entropy_span(parzen: Parzen) -> float:
    return _beyond_rounding(-math.log(parzen.mean(_copies(parzen))), 1.0)


def _qmi_limit(estimates: Sequence[Parzen], kind: str) -> float:
    """The limit under unit-height kernels."""
    require_choice(kind, "kind", KINDS)
    mean, copies = estimates[0].mean, [_copies(each) for each in estimates]
    joint, marginal = mean(_copies(stack(estimates))), math.prod(map(mean, copies))
    cross = mean(np.prod(copies, axis=0))
    if kind == "cs":
        return _beyond_rounding(math.log(joint / cross) + math.log(marginal / cross), 1.0)
    return _beyond_rounding(joint + marginal - 2 * cross, joint)


def _beyond_rounding(value: float, scale: float) -> float:
    return value if value > 1e-12 * scale else 0.0
