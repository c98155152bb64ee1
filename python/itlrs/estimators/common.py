"""What the estimators share: checking data, reading targets, scaling columns and taking rows."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from itlrs.batches import Batch
from itlrs.criteria import Criterion
from itlrs.inputs import (
    Array,
    Rows,
    as_array,
    as_labels,
    as_numbers,
    as_samples,
    as_shares,
    require_choice,
    require_same,
)
from itlrs.maps import Map
from itlrs.measures.spread import Spread
from itlrs.training.result import Model, Trained
from itlrs.training.train import train

TargetType: TypeAlias = Literal["auto", "classes", "continuous"]

#: A value this many robust deviations from the median is a gross error, not a heavy tail.
GROSS = 1e3
#: Spreads are judged on at most this many rows.
SPREAD_ROWS = 20_000
#: A direction with less than this share of the largest variance is rounding, not data.
RANK_TOLERANCE = 1e-13


def checked(estimator: Any, X: ArrayLike, *, reset: bool, at_least: int = 1) -> Array:
    """`X` as float64, after scikit-learn has recorded or compared its columns."""
    if not reset:
        check_is_fitted(estimator)
    if np.ma.isMaskedArray(X):
        as_array(X, "X")  # scikit-learn would drop the mask
    options = {"dtype": np.float64, "ensure_all_finite": False, "ensure_min_samples": at_least}
    try:
        return as_samples(validate_data(estimator, X, reset=reset, **options), "X")[0]
    except ValueError as error:
        for name in getattr(X, "columns", ()):  # a data frame's user knows columns by name
            try:
                as_numbers(X[name], f"X[{name!r}]")  # type: ignore[index]
            except (TypeError, ValueError) as cause:
                raise ValueError(f"{cause}. Encode, fill or drop that column") from error
        raise


def required(estimator: Any, y: ArrayLike | None) -> ArrayLike:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    return y


def supervised(
    table: Array, y: ArrayLike, target: TargetType, sample_weight: ArrayLike | None
) -> Batch:
    """The rows that have weight, with their labels or else the ranks of their targets.

    Information does not change under ranks, and they suit one kernel size whatever the tails.
    """
    require_choice(target, "target", get_args(TargetType))
    shares = as_shares(sample_weight, len(table), "sample_weight")
    if target == "classes" or (target == "auto" and _looks_like_classes(y)):
        data = Batch(table, None, as_labels(y, len(table), "y"), shares)
    else:
        targets, _ = as_samples(y, "y")
        require_same("rows", X=len(table), y=len(targets))
        data = Batch(table, ranks(targets), None, shares)
    return with_weight(data)


def with_weight(data: Batch) -> Batch:
    if data.shares is None or data.shares.all():
        return data
    if np.count_nonzero(data.shares) < 2:
        raise ValueError("only 1 sample has weight; at least 2 are needed")
    return data.take(np.flatnonzero(data.shares))


def _looks_like_classes(y: ArrayLike) -> bool:
    """Anything but numbers, and whole numbers that take few values."""
    array = as_array(y, "y")
    if array.dtype.kind not in "fiu" or array.ndim == 0:
        return True
    is_whole = array.size == len(array) and bool((array == np.round(array)).all())
    return is_whole and len(np.unique(array)) <= max(2 * math.sqrt(array.size), 10)


def ranks(table: Array) -> Array:
    """Each column's ranks, with ties averaged, scaled to the unit deviation of an even spread."""
    return np.ascontiguousarray(rankdata(table, axis=0) * (math.sqrt(12) / len(table)))


def some_rows(data: Batch, size: int, generator: np.random.Generator) -> tuple[Rows, Array | None]:
    """At most `size` rows in which rare classes are whole, and the shares that undo that."""
    n = len(data.inputs)
    if n <= size:
        return np.arange(n), data.shares
    if data.labels is None:
        rows, boost = np.sort(generator.choice(n, size, replace=False)), np.ones(size)
    else:
        # A class gets its own share of the rows, but no fewer than a quarter of an equal share.
        codes, counts = data.labels.view(np.intp), np.bincount(data.labels.view(np.intp))
        fewest = max(size // (4 * int(np.count_nonzero(counts))), 2)
        quotas = np.minimum(np.maximum(counts * size // n, fewest), counts)
        order = generator.permutation(n)
        order = order[np.argsort(codes[order], kind="stable")]
        place = np.arange(n) - np.repeat(np.cumsum(counts) - counts, counts)
        rows = np.sort(order[place < np.repeat(quotas, counts)])
        if len(rows) > 2 * size:  # nearly every class is tiny
            return some_rows(data._replace(labels=None), size, generator)
        is_boosted = (quotas > counts * size // n).any()
        boost = counts[codes[rows]] / quotas[codes[rows]] if is_boosted else np.ones(len(rows))
    if data.shares is None and np.ptp(boost) == 0:
        return rows, None
    return rows, as_shares(boost * (1 if data.shares is None else data.shares[rows, 0]), len(rows))


def sampled(data: Batch, size: int, generator: np.random.Generator) -> Batch:
    if len(data.inputs) <= size:
        return data
    rows, shares = some_rows(data, size, generator)
    return data.take(rows)._replace(shares=shares)


def robustly_scaled(table: Array) -> tuple[Array, Array, Array, NDArray[np.bool_]]:
    """``(table - centre) / unit``, those two, and which rows are free of gross errors."""
    sample = table[:: -(-len(table) // SPREAD_ROWS)]
    centre, unit = np.median(sample, axis=0), Spread.of(sample).deviation
    with np.errstate(over="ignore"):
        standard = table - centre
        standard /= unit
    ordinary = np.ones(len(table), bool)
    if max(standard.max(), -standard.min()) >= GROSS:
        ordinary = np.asarray(np.abs(standard).max(axis=1) < GROSS)
    return standard, centre, unit, ordinary | (ordinary.mean() < 0.5)  # or they are the data


@dataclass(frozen=True)
class Axes:
    """The principal axes of the standardised columns, with gross errors left out.

    ``(X - mean) @ directions`` has uncorrelated columns of these `variances`, largest first.
    """

    mean: Array
    scale: Array
    directions: Array
    variances: Array
    ordinary: NDArray[np.bool_]

    @classmethod
    def of(cls, table: Array, shares: Array | None = None) -> "Axes":
        standard, centre, unit, ordinary = robustly_scaled(table)
        standard = standard if ordinary.all() else standard[ordinary]
        weights = np.ones(len(standard)) if shares is None else shares[ordinary, 0]
        weights = weights / weights.sum()
        mean = weights @ standard
        standard -= mean
        standard *= np.sqrt(weights)[:, None]
        deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard))
        deviation[deviation < 1e-14] = 1
        standard /= deviation
        if len(standard) >= standard.shape[1]:
            variances, vectors = np.linalg.eigh(standard.T @ standard)
            variances, vectors = variances[::-1], vectors[:, ::-1]
        else:
            _, singular, rows = np.linalg.svd(standard, full_matrices=False)
            variances, vectors = singular**2, rows.T
        kept, scale = variances > RANK_TOLERANCE * variances[0], unit * deviation
        if not kept.any():
            raise ValueError("every column of X is constant, so it has no directions to find")
        directions = vectors[:, kept] / scale[:, None]
        return cls(centre + mean * unit, scale, directions, variances[kept], ordinary)

    def whitening(self, ridge: float = 0.0, count: int | None = None) -> Array:
        return np.asarray(self.directions / np.sqrt(self.variances + ridge))[:, :count]

    def limited(self, n_components: int) -> int:
        """`n_components`, or with a warning the rank if that is less."""
        rank = len(self.variances)
        if n_components > rank:
            message = f"X has rank {rank}, so n_components is reduced from {n_components} to that"
            warnings.warn(message, UserWarning, stacklevel=3)
        return min(n_components, rank)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A linear projection, or a network after one."""

    mean_: Array
    components_: Array
    axes_: Array
    network_: Model | None

    def transform(self, X: ArrayLike) -> Array:
        """The projected rows."""
        centred = checked(self, X, reset=False) - self.mean_
        if self.network_ is None:
            return centred @ self.components_.T
        return self.network_.transform(centred @ self.axes_)


def trained(estimator: Any, map: Map, criterion: Criterion, data: Batch, **options: Any) -> Trained:
    """`train`, with the settings that every estimator has unless `options` say otherwise."""
    shared = {name: getattr(estimator, name) for name in ("max_iter", "tol", "n_jobs", "verbose")}
    y = data.labels if data.targets is None else data.targets
    return train(map, criterion, data.inputs, y, weights=data.shares, **shared | options)


def warn_unless_converged(estimator: Any, result: Trained) -> None:
    if not result.converged:
        message = f"{type(estimator).__name__} did not converge in {result.n_iter} epochs"
        advice = "; raise max_iter" if result.stop_reason == "epochs" else f". {result.message}"
        warnings.warn(message + advice, ConvergenceWarning, stacklevel=3)
