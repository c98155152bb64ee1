"""Feature selection by mutual information (chapter 8)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from itlrs.batches import Batch
from itlrs.criteria.information import InformationKind
from itlrs.estimators.common import TargetType, checked, ranks, required, some_rows, supervised
from itlrs.inputs import (
    Array,
    Seed,
    as_array,
    as_count,
    as_generator,
    as_labels,
    as_sizes,
    renumbered,
    require_choice,
)
from itlrs.measures.parzen import Parzen
from itlrs.measures.relevance import SHARPNESS, Target, target_size
from itlrs.measures.spread import FENCE, Spread
from itlrs.selection.columns import Columns
from itlrs.selection.exhaustive import best_subsets, multiply_adds
from itlrs.selection.greedy import DROPPED_SHARE, ONE_BY_ONE, Search, Subset
from itlrs.sums import Solver

SearchName: TypeAlias = Literal["ranking", "forward", "backward", "exhaustive", "forward_backward"]

#: How many columns are kept by default, and at most by forward-backward search.
DEFAULT_SIZE, COMMON_SIZE = 10, 15
#: The rows on which all candidates of a step are scored.
ROUGH_ROWS = 600
#: Interacting pairs: the rows and the most columns to look in, and how many to try.
PAIR_ROWS, PAIR_COLUMNS, PAIRS = 250, 1000, 2
#: A search is refused beyond about six hours on two cores, or 2.4 GB of running sums.
MAX_MULTIPLY_ADDS, MAX_SUBSETS = 1e15, 10**8
#: How many of an exhaustive search's subsets are kept.
KEPT_SUBSETS = 100


class MISelector(SelectorMixin, BaseEstimator):
    """Selects the columns that together say most about the target.

    Unlike a filter that scores each column alone, it passes over redundant columns and finds
    ones that matter only in combination.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default 10, or all if there are fewer. For "forward_backward" it is the most to
        consider, by default 15.
    criterion : {"shannon", "cs", "ed"}
        Leave-one-out mutual information, on columns moved halfway to their ranks, or the
        dissertation's QMI on their values. For classes, "cs" is exactly `itlrs.class_qmi`.
    search : {"forward", "ranking", "backward", "exhaustive", "forward_backward"}
        "forward" also tries pairs that interact. "ranking" scores each column alone. "backward"
        drops a tenth at a time while more than 64 remain. "forward_backward" picks the number of
        columns itself, by dimension compensation. A search that would take many hours is refused.
    sigma : float or array-like of shape (n_features,), optional
        A fixed kernel size in the columns' own units, in which case no ranks are taken.
    target : {"auto", "classes", "continuous"}
        "auto" takes `y` as classes unless it is numbers that are not whole or take many values.
    discrete_features : array-like of int or bool, optional
        The columns whose values are unordered categories. By default, those of a data frame that
        do not hold numbers.
    max_samples : int
        Subsets are scored on about this many rows at most, in which rare classes are kept.
    n_jobs : int, optional
        joblib workers that score subsets.
    verbose : bool
    random_state : int or Generator, optional

    Attributes
    ----------
    selected_ : ndarray of int
        The chosen columns, in the order of a forward search or a ranking.
    scores_ : ndarray of shape (n_features,)
        Each column's score alone.
    subsets_, subset_scores_ : list of tuple, ndarray
        The best subset found of each size, or the 100 best of an exhaustive search.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 12))
    >>> MISelector(2).fit(X, X[:, 3] * X[:, 8] > 0).get_support(indices=True)
    array([3, 8])
    """

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        criterion: InformationKind = "shannon",
        search: SearchName = "forward",
        sigma: ArrayLike | None = None,
        target: TargetType = "auto",
        discrete_features: ArrayLike | None = None,
        max_samples: int = 4000,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.criterion = criterion
        self.search = search
        self.sigma = sigma
        self.target = target
        self.discrete_features = discrete_features
        self.max_samples = max_samples
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Searches for the columns."""
        require_choice(self.criterion, "criterion", get_args(InformationKind))
        require_choice(self.search, "search", get_args(SearchName))
        table, discrete = self._encoded(X)
        data = supervised(table, required(self, y), self.target, sample_weight)
        size, generator = self._size(table.shape[1]), as_generator(self.random_state)
        rows, shares = some_rows(data, as_count(self.max_samples, "max_samples", 2), generator)
        data = data.take(rows)._replace(shares=shares)
        columns = self._columns(data, discrete)
        self._refuse_if_endless(columns, size)

        def fewer(count: int) -> Columns:
            return columns.take(*some_rows(data, count, generator))

        singles = [(at,) for at in range(table.shape[1])]
        with tqdm(desc="MISelector", unit="subset", disable=not self.verbose) as bar:
            scorer = partial(_scores, n_jobs=self.n_jobs, done=bar.update)
            self.scores_ = np.array(scorer(columns, singles))
            ranked = np.argsort(-self.scores_, kind="stable").tolist()
            if self.search == "ranking" or (size == 1 and self.search != "backward"):
                subset = tuple(ranked[:size])
                found = [(scorer(columns, [subset])[0], subset)]
            elif self.search == "exhaustive":
                progress = partial(tqdm, unit="step", disable=not self.verbose)
                scores, subsets = best_subsets(columns, size, KEPT_SUBSETS, progress)
                found = list(zip(scores.tolist(), map(tuple, subsets.tolist()), strict=True))
                subset = found[0][1]
            else:
                pairs = [] if self.search == "backward" else _interacting(fewer(PAIR_ROWS), ranked)
                if self.search == "forward_backward":
                    columns = replace(columns, common=size)
                rough = partial(scorer, fewer(ROUGH_ROWS)) if len(rows) > 1.5 * ROUGH_ROWS else None
                search = Search(len(singles), partial(scorer, columns), rough, pairs)
                subset = self._greedy(search, size)
                found = [search.best[each] for each in sorted(search.best)]
        self.selected_ = np.array(subset)
        self.subsets_ = [subset for _, subset in found]
        self.subset_scores_ = np.array([score for score, _ in found])
        return self

    def _greedy(self, search: Search, size: int) -> Subset:
        if self.search == "backward":
            return search.backward(search.pick([tuple(range(search.n_columns))]), size)
        return (
            search.forward((), size) if self.search == "forward" else search.forward_backward(size)
        )

    def _encoded(self, X: Any) -> tuple[Array, NDArray[np.bool_]]:
        """The table with its discrete columns as codes, and which those are."""
        given = self.discrete_features
        if given is None and hasattr(X, "columns"):
            given = [np.asarray(X[name]).dtype.kind in "OUST" for name in X.columns]
        if given is None or not (
            np.size(given) and (np.any(given) or np.asarray(given).dtype != bool)
        ):
            table = checked(self, X, reset=True, at_least=2)
            return table, np.zeros(table.shape[1], bool)
        validate_data(self, X, skip_check_array=True)
        cells = as_array(X, "X").astype(object)
        discrete = np.zeros(self.n_features_in_, bool)
        try:
            discrete[np.asarray(given)] = True
        except IndexError as error:
            raise ValueError(f"discrete_features does not fit the columns of X: {error}") from None
        for at in np.flatnonzero(discrete):
            cells[:, at] = as_labels(cells[:, at], len(cells), f"X[:, {at}]").tolist()
        return checked(type(self)(), cells, reset=True, at_least=2), discrete

    def _size(self, n_columns: int) -> int:
        if self.n_features_to_select is None:
            return min(
                COMMON_SIZE if self.search == "forward_backward" else DEFAULT_SIZE, n_columns
            )
        size = as_count(self.n_features_to_select, "n_features_to_select")
        if size > n_columns:
            raise ValueError(f"n_features_to_select is {size}, but X has n_features={n_columns}")
        return size

    def _columns(self, data: Batch, discrete: NDArray[np.bool_]) -> Columns:
        table = data.inputs
        if self.sigma is not None:
            units = as_sizes(self.sigma, table.shape[1], "sigma")
        elif self.criterion == "shannon":
            table = np.where(discrete, table, _evened(table))
            units = SHARPNESS * np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1.0)
        else:
            units = Spread.of(table, data.shares).deviation
        if data.targets is None:
            target: Target = renumbered(np.asarray(data.labels))
        else:
            sigma = target_size(data.targets, data.shares)
            target = Parzen(data.targets, sigma, data.shares, Solver())
        is_sized = self.sigma is not None
        return Columns(
            table.T.copy(), discrete, units, is_sized, data.shares, target, self.criterion
        )

    def _refuse_if_endless(self, columns: Columns, size: int) -> None:
        n_columns, n_samples = columns.values.shape
        if self.search == "exhaustive":
            count, work = math.comb(n_columns, size), multiply_adds(columns, size)
        else:
            backward = int(n_columns / DROPPED_SHARE) + min(n_columns, ONE_BY_ONE) ** 2 // 2
            count = {"ranking": n_columns, "backward": backward}.get(self.search, n_columns * size)
            width = {"ranking": 1, "backward": n_columns}.get(self.search, size) / 2 + 20
            work = count * width * min(n_samples, 2 * ROUGH_ROWS) ** 2
        if count > MAX_SUBSETS or work > MAX_MULTIPLY_ADDS:
            amount = f"{count:,}" if count < 10**18 else f"about 1e{math.log10(count):.0f}"
            raise ValueError(
                f"search={self.search!r} for {size} of {n_columns} columns would score {amount} "
                f"subsets on {n_samples:,} rows, which would take too long. Use search='forward', "
                "fewer columns, a lower max_samples, or search='ranking' to thin the columns first."
            )

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _evened(table: Array) -> Array:
    """Each column halfway to its ranks, in standard deviations.

    Values alone squeeze the bulk of a heavy-tailed column into one kernel. Ranks alone stretch
    differences that are too small to matter.
    """
    with np.errstate(over="ignore"):
        standard = (table - np.median(table, axis=0)) / Spread.of(table).deviation
    return np.asarray(ranks(table) + standard.clip(-FENCE, FENCE))


def _scores(
    columns: Columns, subsets: Sequence[Subset], n_jobs: int | None, done: Callable[[int], object]
) -> list[float]:
    workers = effective_n_jobs(n_jobs)
    if workers == 1:
        scores = list(map(columns.score, subsets))
    else:
        step = -(-len(subsets) // workers)
        parts = [subsets[start : start + step] for start in range(0, len(subsets), step)]
        lists = Parallel(n_jobs)(delayed(_scores)(columns, part, 1, int) for part in parts)
        scores = [score for part in lists for score in part]
    done(len(subsets))
    return scores


def _interacting(columns: Columns, ranked: Sequence[int]) -> list[Subset]:
    """The pairs whose score most exceeds the sum of their columns' own."""
    kept = np.array(ranked[:PAIR_COLUMNS])
    columns = replace(
        columns,
        values=columns.values[kept],
        discrete=columns.discrete[kept],
        units=columns.units[kept],
    )
    scores, pairs = best_subsets(columns, 2, len(kept) ** 2)
    alone = np.array([max(columns.score((at,)), 0) for at in range(len(kept))])
    best = np.argsort(alone[pairs].sum(axis=1) - scores, kind="stable")[:PAIRS]
    return [tuple(pair) for pair in kept[pairs[best]].tolist()]
