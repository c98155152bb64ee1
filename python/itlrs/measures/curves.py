"""Chapter 7's families of curves: a measure over kernel sizes and sample sizes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, Seed, as_count, as_generator, as_numbers, as_sizes, as_variables
from itlrs.measures.dependence import qmi
from itlrs.measures.entropy import renyi_entropy
from itlrs.measures.limits import entropy_limits, kernel_range, qmi_limit
from itlrs.measures.parzen import SaturationWarning
from itlrs.measures.quadratic import Kind

N_SIGMAS = 30


@dataclass(frozen=True)
class Curves:
    """One curve over the kernel size for each sample size. `itlrs.plots.plot_curves` draws them.

    Attributes
    ----------
    name : str
        What was measured.
    sigmas : ndarray of shape (n_sigmas,)
    sizes : tuple of int
    values : ndarray of shape (n_sizes, n_sigmas)
    low, high : ndarray of shape (n_sizes, n_sigmas)
        The values that the estimator tends to as the kernel widens, and as it narrows.
    """

    name: str
    sigmas: Array
    sizes: tuple[int, ...]
    values: Array
    low: Array
    high: Array


def entropy_curves(
    X: ArrayLike,
    *,
    sigmas: ArrayLike | None = None,
    sizes: Sequence[int] | None = None,
    alpha: float = 2,
    random_state: Seed = None,
) -> Curves:
    """`renyi_entropy` with its `entropy_limits`, as in figures 7-1 to 7-3.

    Parameters
    ----------
    X : array-like of shape (n_samples,) or (n_samples, n_features)
    sigmas : array-like of shape (n_sigmas,), optional
        Each is used for all columns. By default they span the `kernel_range`.
    sizes : sequence of int, optional
        The sizes of nested random subsamples. By default there is one curve, of all rows.
    alpha : float
    random_state : int or Generator, optional

    Examples
    --------
    >>> itlrs.entropy_curves(np.linspace(0, 1, 64), sizes=[16, 64], random_state=0).values.shape
    (2, 30)
    """

    def point(table: Array, sigma: float) -> tuple[float, float, float]:
        limits = entropy_limits(table, sigma=sigma)
        return renyi_entropy(table, sigma=sigma, alpha=alpha), limits.low, limits.high

    return _trace("entropy", point, (X,), sigmas, sizes, random_state)


def qmi_curves(
    X: ArrayLike,
    Y: ArrayLike,
    *more: ArrayLike,
    sigmas: ArrayLike | None = None,
    sizes: Sequence[int] | None = None,
    kind: Kind = "cs",
    random_state: Seed = None,
) -> Curves:
    """`qmi` with its `qmi_limit`, as in figures 7-15 to 7-25.

    The parameters are those of `entropy_curves` and `qmi`.

    Examples
    --------
    >>> x = np.linspace(0, 1, 64)
    >>> curves = itlrs.qmi_curves(x, x**2)
    >>> bool(curves.values[0, -1] < 0.01), round(float(curves.high[0, 0]), 4)
    (True, 4.1589)
    """

    def point(*tables: Array, sigma: float) -> tuple[float, float, float]:
        return qmi(*tables, sigma=sigma, kind=kind), 0.0, qmi_limit(*tables, sigma=sigma, kind=kind)

    return _trace(f"{kind}-QMI".upper(), point, (X, Y, *more), sigmas, sizes, random_state)


def _trace(
    name: str,
    point: Callable[..., Any],
    data: Sequence[ArrayLike],
    sigmas: ArrayLike | None,
    sizes: Sequence[int] | None,
    random_state: Seed,
) -> Curves:
    tables, _ = as_variables(data)
    n = len(tables[0])
    counts = (n,) if sizes is None else tuple(as_count(size, "sizes", 1, n) for size in sizes)
    if sigmas is None:
        limits = kernel_range(*tables)
        sigmas = np.geomspace(limits.low.min(), limits.high.max(), N_SIGMAS)
    grid = as_sizes(sigmas, as_numbers(sigmas, "sigmas")[0].size, "sigmas")
    order = as_generator(random_state).permutation(n)
    samples = [[table[np.sort(order[:count])] for table in tables] for count in counts]
    with warnings.catch_warnings(action="ignore", category=SaturationWarning):
        points = [[point(*sample, sigma=sigma) for sigma in grid] for sample in samples]
    values, low, high = np.reshape(points, (len(counts), len(grid), 3)).transpose(2, 0, 1)
    return Curves(name, grid, counts, values, low, high)
