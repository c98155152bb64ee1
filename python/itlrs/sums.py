"""Gaussian sums over all pairs of samples: the one operation under every measure."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs import _itlrs
from itlrs.hardware import runtime
from itlrs.inputs import (
    Array,
    Indices,
    as_labels,
    as_number,
    as_samples,
    as_sizes,
    require_choice,
    require_same,
)

Method: TypeAlias = Literal["auto", "direct", "neighbors", "grid"]
METHODS = get_args(Method)

DOUBLE_TOLERANCE, SINGLE_TOLERANCE = 1e-12, 1e-6
GRID_COLUMNS = 3


class Solver(NamedTuple):
    """How sums are taken. Its methods expect clean arrays."""

    method: str = "auto"
    tolerance: float = DOUBLE_TOLERANCE
    #: Whether pairs are evaluated in float32.
    single: bool = False
    #: A sum that must be right relative to itself is taken again by `log_sums` if its error may
    #: be this many tolerances of it.
    slack: float = 1e3

    @classmethod
    def checked(cls, method: Method, tolerance: float | None, single: bool) -> "Solver":
        require_choice(method, "method", METHODS)
        if tolerance is None:
            return cls(method, SINGLE_TOLERANCE if single else DOUBLE_TOLERANCE, single)
        return cls(method, as_number(tolerance, "tolerance", 0, 1), single)

    def sums(
        self,
        points: Array,
        width: Array,
        at: Array | None = None,
        weights: Array | None = None,
        groups: Indices | None = None,
        field: bool = False,
        factors: tuple[int, ...] = (),
        offsets: Array | None = None,
        divide: int = 0,
    ) -> tuple[Array, Array, float]:
        """The potential ``(n, W)``, the field ``(n, W, M or 0)`` and their error.

        Self-pairs are left out, and with `groups` so are pairs of different groups. `factors`
        are the column counts of variables whose kernels have 1 taken off, or else `offsets`. With
        `divide`, only pairs across that row count. See `Options` in ``rust/problem.rs``.
        """
        if self.method == "grid" and len(width) > GRID_COLUMNS:
            raise ValueError(
                f"method 'grid' takes at most {GRID_COLUMNS} columns in all, but there are "
                f"{len(width)}; use 'auto'"
            )
        settings = (field, self.method, self.tolerance, self.single, factors, offsets, divide)
        now = runtime()
        request = (points, width, at, weights, groups, settings)
        return _itlrs.gauss_sums(request, now.threads, now.simd)


def log_sums(
    points: Array,
    width: Array,
    at: Array,
    weights: Array | None,
    omit: Indices | None,
    pull: Array | None = None,
) -> tuple[Array, Array, Array]:
    """Logarithms of potentials, accurate however small these are, and their gradients.

    Returns the logarithms as a column; the gradient of each with respect to its row of `at`;
    and, given `pull`, the gradient of ``sum(pull * logarithms)`` with respect to `points`.
    `omit` names one of `points` for each row of `at` to leave out.
    """
    now = runtime()
    log, slope, reaction = _itlrs.log_sums(
        points, width, at, weights, omit, pull, now.threads, now.simd
    )
    return log[:, None], slope.reshape(at.shape), reaction.reshape(-1, len(width))


@dataclass(frozen=True)
class GaussSums:
    """The result of `gauss_sums`. The axis of weights is there only for 2-D weights.

    Attributes
    ----------
    potential : ndarray of shape (n_at, [n_weights])
    field : ndarray of shape (n_at, [n_weights,] n_features), or None
        The gradient of each potential with respect to its own point.
    group_potential, group_field : ndarray or None
        The same, over each point's own group only.
    error : float
        An estimate of the largest absolute error of a potential, beside its rounding.
    """

    potential: Array
    field: Array | None
    group_potential: Array | None
    group_field: Array | None
    error: float


def gauss_sums(
    points: ArrayLike,
    width: ArrayLike,
    *,
    at: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    field: bool = False,
    self_pairs: bool = True,
    method: Method = "auto",
    tolerance: float | None = None,
) -> GaussSums:
    """Weighted sums of a unit-height Gaussian kernel, in linear memory.

    ::

        k(a, b)         = exp(-sum(((a - b) / width)**2) / 2)
        potential[i, w] = sum over j of weights[j, w] * k(at[i], points[j])

    Parameters
    ----------
    points : array-like of shape (n_samples,) or (n_samples, n_features)
        float32 input gets a float32 kernel. Results are always float64.
    width : float or array-like of shape (n_features,)
        The kernel's standard deviation. The measures pass ``sqrt(2) * sigma``.
    at : array-like of shape (n_at, n_features), optional
        Where to take the sums. By default at `points`, which visits each pair once.
    weights : array-like of shape (n_samples,) or (n_samples, n_weights), optional
        Of any sign.
    groups : array-like of shape (n_samples,), optional
        Labels of any type. Not with `at`.
    field : bool
        Whether to compute gradients.
    self_pairs : bool
        Without `at`, whether each point's pair with itself counts.
    method : {"auto", "direct", "neighbors", "grid"}
        "direct" visits every pair. "neighbors" skips those too far apart to count. "grid" takes
        linear time, for up to 3 columns. "auto" takes the cheapest: see `chosen_method`.
    tolerance : float, optional
        The error allowed to "neighbors" and "grid", relative to the largest potential.
        By default 1e-12, and 1e-6 for float32.

    Examples
    --------
    >>> itlrs.gauss_sums([0.0, 1.0], 1.0, self_pairs=False).potential.round(4)
    array([0.6065, 0.6065])
    """
    table, widths, targets, columns, single = _checked(points, width, at, weights)
    solver = Solver.checked(method, tolerance, single)
    if groups is not None and at is not None:
        raise ValueError("groups label the points, so they cannot be combined with at")
    labels = None if groups is None else as_labels(groups, len(table), "groups")
    kept = slice(None) if weights is not None and np.ndim(weights) == 2 else 0

    def take(within: Indices | None) -> tuple[Array, Array | None, float]:
        potential, slopes, error = solver.sums(table, widths, targets, columns, within, bool(field))
        if self_pairs and at is None:
            potential += 1 if columns is None else columns
        return potential[:, kept], slopes[:, kept] if field else None, error

    overall = take(None)
    own = (None, None, 0.0) if labels is None else take(labels)
    return GaussSums(overall[0], overall[1], own[0], own[1], max(overall[2], own[2]))


def chosen_method(
    points: ArrayLike,
    width: ArrayLike,
    *,
    at: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    field: bool = False,
    tolerance: float | None = None,
) -> str:
    """The method that ``method="auto"`` picks for these arguments of `gauss_sums`.

    It follows from an estimate of the cost, never from a clock or the number of threads.

    Examples
    --------
    >>> itlrs.chosen_method(np.linspace(0, 1, 100_000), 0.1)
    'grid'
    """
    table, widths, targets, columns, single = _checked(points, width, at, weights)
    solver = Solver.checked("auto", tolerance, single)
    settings = (bool(field), solver.method, solver.tolerance, single, (), None, 0)
    now = runtime()
    request = (table, widths, targets, columns, None, settings)
    return _itlrs.chosen_method(request, now.threads, now.simd)


def _checked(
    points: ArrayLike, width: ArrayLike, at: ArrayLike | None, weights: ArrayLike | None
) -> tuple[Array, Array, Array | None, Array | None, bool]:
    table, single = as_samples(points, "points")
    targets = columns = None
    if at is not None:
        targets, single_too = as_samples(at, "at")
        require_same("columns", points=table.shape[1], at=targets.shape[1])
        single &= single_too
    if weights is not None:
        columns, _ = as_samples(weights, "weights")
        require_same("rows", points=len(table), weights=len(columns))
    return table, as_sizes(width, table.shape[1], "width"), targets, columns, single
