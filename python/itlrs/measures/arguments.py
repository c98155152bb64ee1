"""From the arguments that all measures share to `Parzen` estimates."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import (
    Array,
    as_samples,
    as_shares,
    as_sizes,
    as_variables,
    require_choice,
    require_same,
    variable_name,
)
from itlrs.measures.kernel_size import RULES, by_rule
from itlrs.measures.parzen import Parzen
from itlrs.measures.spread import Spread
from itlrs.sums import Method, Solver

#: A number, one for each column, the name of a rule, or None for the default rule.
Sigma: TypeAlias = ArrayLike | None
#: One `Sigma` for all variables, or one for each.
Sigmas: TypeAlias = Sigma | Sequence[Sigma]
Weights: TypeAlias = ArrayLike | None
#: One entry for each of two samples.
TwoWeights: TypeAlias = Sequence[Weights] | None


def one_sample(
    X: ArrayLike, sigma: Sigma, weights: Weights, method: Method, tolerance: float | None
) -> Parzen:
    points, single = as_samples(X, "X")
    shares = as_shares(weights, len(points))
    solver = Solver.checked(method, tolerance, single)
    if _is_rule(sigma):
        return estimates([points], ["X"], [sigma], shares, solver)[0]
    return Parzen(points, as_sizes(sigma, points.shape[1], "sigma"), shares, solver, "X")  # type: ignore[arg-type]


def variables(
    values: Sequence[ArrayLike],
    sigma: Sigmas,
    weights: Weights,
    method: Method,
    tolerance: float | None,
) -> list[Parzen]:
    """Several variables of the same samples, each with a kernel size of its own."""
    tables, single = as_variables(values)
    return estimates(
        tables,
        [variable_name(at) for at in range(len(tables))],
        per_variable(sigma, tables),
        as_shares(weights, len(tables[0])),
        Solver.checked(method, tolerance, single),
    )


def column_estimates(
    table: Array, sigma: Any, shares: Array | None, solver: Solver
) -> list[Parzen]:
    """Each column as a variable, with the kernel size that it would have beside one other."""
    columns = [column.copy()[:, None] for column in table.T]
    sigmas = [sigma] * len(columns) if _is_rule(sigma) else as_sizes(sigma, len(columns), "sigma")
    return [
        estimates([column] * 2, [f"X[:, {at}]"] * 2, [sigmas[at]] * 2, shares, solver)[0]
        for at, column in enumerate(columns)
    ]


def two_samples(
    X: ArrayLike,
    Y: ArrayLike,
    sigma: Sigma,
    weights: TwoWeights,
    method: Method,
    tolerance: float | None,
) -> tuple[Parzen, Parzen, Parzen]:
    """Two samples under one kernel size, and then the pool of both."""
    (x, single), (y, single_too) = as_samples(X, "X"), as_samples(Y, "Y")
    require_same("columns", X=x.shape[1], Y=y.shape[1])
    x_shares, y_shares, pooled_shares = two_shares(weights, len(x), len(y))
    solver = Solver.checked(method, tolerance, single and single_too)
    (pool,) = estimates([np.concatenate([x, y])], ["X and Y"], [sigma], pooled_shares, solver)
    return (
        Parzen(x, pool.sigma, x_shares, solver),
        Parzen(y, pool.sigma, y_shares, solver),
        pool,
    )


def two_shares(
    weights: TwoWeights, n_first: int, n_second: int
) -> tuple[Array | None, Array | None, Array | None]:
    """The shares within each of two samples, and within their pool."""
    if weights is None:
        return None, None, None
    if not isinstance(weights, tuple | list) or len(weights) != 2:
        raise ValueError("weights must be a pair: one array, or None, for each of the two samples")
    first = as_shares(weights[0], n_first, "weights[0]")
    second = as_shares(weights[1], n_second, "weights[1]")
    counts = [
        np.ones((n, 1)) if shares is None else shares * np.count_nonzero(shares)
        for shares, n in ((first, n_first), (second, n_second))
    ]
    return first, second, as_shares(np.concatenate(counts), n_first + n_second)


def per_variable(sigma: Any, tables: Sequence[Array]) -> list[Any]:
    """One entry of `sigma` for each variable."""
    if _is_rule(sigma) or not np.iterable(sigma):
        return [sigma] * len(tables)
    entries, widths = list(sigma), [table.shape[1] for table in tables]
    if len(entries) == len(tables):
        return entries
    if len(entries) == sum(widths):
        return np.split(as_sizes(entries, len(entries), "sigma"), np.cumsum(widths)[:-1])
    raise ValueError(
        f"sigma has {len(entries)} entries; give one number, one entry for each of the "
        f"{len(tables)} variables, or one number for each of their {sum(widths)} columns"
    )


def estimates(
    tables: Sequence[Array],
    names: Sequence[str],
    sigmas: Sequence[Any],
    shares: Array | None,
    solver: Solver,
) -> list[Parzen]:
    """Each table with its kernel size, be that given or a rule's."""
    automatic = [_is_rule(sigma) for sigma in sigmas]
    if any(automatic):
        rules = [sigma if isinstance(sigma, str) else "auto" for sigma in sigmas]
        for rule in rules:
            require_choice(rule, "sigma", RULES)
        chosen = by_rule(rules, tables, [Spread.of(table, shares) for table in tables], shares)
    return [
        Parzen(table, chosen[at], shares, solver)
        if automatic[at]
        else Parzen(table, as_sizes(sigmas[at], table.shape[1], "sigma"), shares, solver, names[at])
        for at, table in enumerate(tables)
    ]


def _is_rule(sigma: object) -> bool:
    return sigma is None or isinstance(sigma, str)
