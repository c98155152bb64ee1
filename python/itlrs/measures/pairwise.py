"""The dependence between every two columns of a table."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import as_samples, as_shares, require_choice
from itlrs.measures.arguments import Sigma, Weights, column_estimates
from itlrs.measures.dependence import information, of_kind
from itlrs.measures.differentiable import (
    Evaluation,
    Gradients,
    Wanted,
    cosine,
    measure,
    moved,
    pull_on,
)
from itlrs.measures.quadratic import quadratic, with_itself
from itlrs.sums import Method, Solver

PairKind: TypeAlias = Literal["normalized", "cs", "ed", "shannon"]


@measure("X")
def dependence_matrix(
    wanted: Wanted,
    /,
    X: ArrayLike,
    *,
    sigma: Sigma = None,
    kind: PairKind = "normalized",
    weights: Weights = None,
    method: Method = "auto",
    tolerance: float | None = None,
) -> tuple[Any, Gradients]:
    """Like a correlation matrix, for dependence of any shape.

    Parameters
    ----------
    kind : {"normalized", "cs", "ed", "shannon"}
        `normalized_qmi`, either kind of `qmi`, or `mutual_information`.
    X, sigma, weights, method, tolerance
        As in `information_potential`.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        Or a data frame with the same column names, if `X` is one of pandas or polars.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> itlrs.dependence_matrix(np.column_stack([x, x**2])).round(2)
    array([[1.  , 0.47],
           [0.47, 1.  ]])
    """
    require_choice(kind, "kind", get_args(PairKind))
    table, single = as_samples(X, "X")
    solver = Solver.checked(method, tolerance, single)
    columns = column_estimates(table, sigma, as_shares(weights, len(table)), solver)
    both = (0, 1) if wanted else ()
    norms = [with_itself(column, 0, both) for column in columns] if kind == "normalized" else []

    def between(i: int, j: int) -> Evaluation:
        pair = [columns[i], replace(columns[j]) if i == j else columns[j]]
        if kind == "shannon":
            return information(pair, 1, True, both)
        if kind != "normalized":
            return of_kind(pair, None, kind, both)
        second = norms[j][0], moved(norms[j][1], 1)
        return cosine(quadratic(pair, None, "ed", both), norms[i], second)

    matrix, gradient = np.empty((len(columns), len(columns))), np.zeros_like(table)
    pull = pull_on(matrix, wanted)
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        value, gradients = between(i, j)
        matrix[i, j] = matrix[j, i] = value
        for at in both:
            gradient[:, (i, j)[at]] += gradients[at][:, 0] * (pull[i, j] + pull[j, i] * (i != j))
    return _like(X, matrix), {0: gradient}


def _like(table: Any, matrix: Any) -> Any:
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return type(table)(matrix, index=table.columns, columns=table.columns)
    if hasattr(table, "schema") and hasattr(table, "to_series"):
        return type(table)(matrix, schema=table.columns, orient="row")
    return matrix
