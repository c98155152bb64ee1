"""Rules that choose the kernel size from the data."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, as_shares, as_variables, require_choice
from itlrs.measures.density import Density
from itlrs.measures.parzen import SQRT_2, Parzen
from itlrs.measures.spread import Spread, default_factor, silverman_factor
from itlrs.sums import Solver

Rule: TypeAlias = Literal["auto", "silverman", "median", "likelihood"]
RULES = get_args(Rule)

#: The median distance is taken among at most this many rows.
MEDIAN_ROWS = 1000
#: The likelihood is searched between these multiples of Silverman's size, to this share of it.
LIKELIHOOD_RANGE, LIKELIHOOD_PRECISION = (1e-3, 10.0), 1e-3


@overload
def kernel_size(X: ArrayLike, /, *, rule: Rule = ..., weights: ArrayLike | None = ...) -> Array: ...
@overload
def kernel_size(
    X: ArrayLike,
    Y: ArrayLike,
    /,
    *more: ArrayLike,
    rule: Rule = ...,
    weights: ArrayLike | None = ...,
) -> tuple[Array, ...]: ...
def kernel_size(
    *variables: ArrayLike, rule: Rule = "auto", weights: ArrayLike | None = None
) -> Array | tuple[Array, ...]:
    """The kernel size that a measure uses when its `sigma` is None or the name of a rule.

    Every rule gives one multiple of each column's standard deviation, taken without outliers:
    points beyond six upper quartiles of the distance from the median.

    Parameters
    ----------
    *variables : array-like of shape (n_samples,) or (n_samples, n_features)
        One sample, or the variables of a measure of dependence. For a divergence, pass its two
        samples concatenated.
    rule : {"auto", "silverman", "median", "likelihood"}
        "auto" is Silverman's rule, widened in many dimensions until each sample interacts with
        about ``sqrt(n_samples)`` others. "median" makes the pair kernel's standard deviation the
        median distance between distinct standardised rows, of at most 1,000. "likelihood"
        maximises the leave-one-out likelihood, leaving a row's copies out with it.
    weights : array-like of shape (n_samples,), optional

    Returns
    -------
    ndarray of shape (n_features,), or a tuple with one for each variable

    Examples
    --------
    >>> x = np.linspace(0, 1, 100)
    >>> itlrs.kernel_size(np.column_stack([x, 1000 * x])).round(2)
    array([  0.14, 136.02])
    """
    require_choice(rule, "rule", RULES)
    tables, _ = as_variables(variables)
    shares = as_shares(weights, len(tables[0]))
    sizes = by_rule([rule] * len(tables), tables, [Spread.of(t, shares) for t in tables], shares)
    return sizes[0] if len(sizes) == 1 else tuple(sizes)


def by_rule(
    rules: Sequence[str], tables: Sequence[Array], spreads: Sequence[Spread], shares: Array | None
) -> list[Array]:
    """Each variable's kernel size."""
    n_joint = max(sum(int(spread.varies.sum()) for spread in spreads), 1)
    n_variables = max(sum(bool(spread.varies.any()) for spread in spreads), 1)
    sizes = []
    for rule, table, spread in zip(rules, tables, spreads, strict=True):
        factor = silverman_factor(spread.n_effective, n_joint)
        if rule == "auto":
            factor = default_factor(spread.n_effective, spread.n_varying, n_joint, n_variables)
        elif rule != "silverman":
            rows, row_shares = _standardised(table, spread, shares)
            if len(rows) > 1 and rule == "median":
                factor = _median_distance(rows, row_shares) / SQRT_2
            elif len(rows) > 1:
                factor = _most_likely(rows, row_shares, factor)
        sizes.append(spread.sigma(factor))
    return sizes


def _standardised(table: Array, spread: Spread, shares: Array | None) -> tuple[Array, Array]:
    """The distinct rows without outliers, in sorted order, and their shares."""
    weights = np.ones(len(table)) if shares is None else shares[:, 0]
    kept = np.flatnonzero(weights)[spread.inliers.all(axis=0)]
    rows, codes = np.unique(table[kept][:, spread.varies], axis=0, return_inverse=True)
    weights = np.bincount(codes.ravel(), weights[kept]).astype(np.float64)
    return (rows - rows[:1]) / spread.deviation[spread.varies], weights / weights.sum()


def _median_distance(rows: Array, shares: Array) -> float:
    from scipy.spatial.distance import pdist

    if len(rows) > MEDIAN_ROWS:
        chosen = np.linspace(0, len(rows) - 1, MEDIAN_ROWS).astype(int)
        rows, shares = rows[chosen], shares[chosen]
    weights = np.outer(shares, shares)[np.triu_indices(len(rows), 1)]
    return float(np.quantile(pdist(rows), 0.5, weights=weights, method="inverted_cdf"))


def _most_likely(rows: Array, shares: Array, start: float) -> float:
    from scipy.optimize import minimize_scalar

    def surprise(log_factor: float) -> float:
        # The density's own kernel has size sigma, which is a pair kernel of sigma / sqrt(2).
        sigma = np.full(rows.shape[1], math.exp(log_factor) / SQRT_2)
        parzen = Parzen(np.ascontiguousarray(rows), sigma, shares[:, None], Solver(tolerance=1e-7))
        return -parzen.mean(Density(parzen, self_pairs=False).log) - parzen.log_height

    bounds = [math.log(start * multiple) for multiple in LIKELIHOOD_RANGE]
    return math.exp(
        minimize_scalar(surprise, bounds=bounds, options={"xatol": LIKELIHOOD_PRECISION}).x
    )
