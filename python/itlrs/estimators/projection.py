"""Projections that keep the most information about a target (chapter 8's LQMIC and NLQMIC)."""

import math
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs import criteria, maps
from itlrs.batches import Batch
from itlrs.criteria.information import InformationKind
from itlrs.estimators.common import (
    Axes,
    Projection,
    TargetType,
    checked,
    required,
    sampled,
    supervised,
    trained,
    warn_unless_converged,
)
from itlrs.inputs import Array, Seed, as_count, as_generator, as_number, require_choice
from itlrs.measures.relevance import SHARPNESS
from itlrs.measures.spread import default_factor, effective_count
from itlrs.training.result import Model, Trained
from itlrs.training.train import single_threaded_blas

#: Many classes lie close together. The kernel is at most this share of their spacing, unless that
#: would more than halve it.
RESOLUTION = 0.6
#: The rows on which starts and subspaces are compared.
SEARCH_ROWS = 1500
#: With fewer rows than this for each column, a smaller subspace may generalise better.
SCARCE = 20
FOLDS = 3
#: The number of slices that stand for classes when a continuous target needs a start.
SLICES = 10
#: The share of rows that tell an MLP when to stop, and the epochs that it waits.
HELD_OUT, PATIENCE = 0.2, 30


class MIProjection(Projection):
    """Projects to the few dimensions that say most about the target.

    Unlike LDA it assumes no shape for the classes, can give more components than there are
    classes, and takes a continuous target too. Columns need no scaling.

    Parameters
    ----------
    n_components : int
    criterion : {"shannon", "cs", "ed"}
        Leave-one-out mutual information, or the dissertation's QMI, with classes weighted equally.
    hidden : tuple of int
        The hidden layers of an MLP, which stops early on a fifth of the rows. By default the
        projection is linear. Where rows are few beside the columns, cross-validation then decides
        whether to work in all columns or only in their leading principal axes.
    sigma : float, optional
        The kernel size, in standard deviations of the outputs.
    target : {"auto", "classes", "continuous"}
        "auto" takes `y` as classes unless it is numbers that are not whole or take many values.
    n_init : int
        The starts: discriminant axes, principal axes, and then random ones.
    max_samples : int, optional
        The most rows to train on, in which rare classes are kept. By default 50,000 for up to two
        outputs and targets together, where time is linear, and 10,000 beyond.
    max_iter : int
    tol : float
    n_jobs, verbose, random_state
        As in `itlrs.train`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        If linear: the outputs are ``(X - mean_) @ components_.T``.
    network_, axes_ : itlrs.Model or None, ndarray
        With hidden layers: the outputs are ``network_.transform((X - mean_) @ axes_)``.
    mean_ : ndarray of shape (n_features,)
    information_ : float
        The criterion on the training rows.
    n_iter_ : int

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 5))
    >>> weights = MIProjection(1, random_state=0).fit(X, abs(X[:, 3]) > 1).components_
    >>> int(abs(weights).argmax())
    3
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        criterion: InformationKind = "shannon",
        hidden: tuple[int, ...] = (),
        sigma: float | None = None,
        target: TargetType = "auto",
        n_init: int = 3,
        max_samples: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.hidden = hidden
        self.sigma = sigma
        self.target = target
        self.n_init = n_init
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns the projection."""
        require_choice(self.criterion, "criterion", get_args(InformationKind))
        table, generator = checked(self, X, reset=True, at_least=2), as_generator(self.random_state)
        data = supervised(table, required(self, y), self.target, sample_weight)
        size = as_count(self.n_components, "n_components")
        if data.labels is not None and data.labels.min() == data.labels.max():
            raise ValueError("y has only one class, so no projection can say anything about it")
        n_joint = size + (0 if data.targets is None else data.targets.shape[1])
        most = self.max_samples or (50_000 if n_joint <= 2 else 10_000)
        data = sampled(data, as_count(most, "max_samples", 2), generator)
        if self.criterion != "shannon" and data.labels is not None:
            data = _balanced(data)
        axes = Axes.of(data.inputs, data.shares)
        data = data.take(np.flatnonzero(axes.ordinary))
        data = data._replace(inputs=data.inputs - axes.mean)

        with single_threaded_blas():
            if np.size(self.hidden):
                self.axes_ = _whitening(data, None)
                result = self._train_network(_through(data, self.axes_), size, generator)
                self.network_ = Model(
                    result.map, result.parameters, result.offset, result.n_features
                )
            else:
                size = axes.limited(size)
                whitening = _whitening(data, self._subspace(data, axes, size, generator))
                result = self._train_linear(_through(data, whitening), size, self.n_init, generator)
                self.components_ = (whitening @ maps.Orthonormal(size).matrix(result.parameters)).T
                self.network_ = None
        warn_unless_converged(self, result)
        self.mean_, self.information_, self.n_iter_ = (
            axes.mean,
            -result.value,
            max(result.n_iter, 1),
        )
        self._n_features_out = size
        return self

    def _criterion(self, data: Batch, size: int) -> criteria.KernelCriterion:
        others = 0 if data.targets is None else data.targets.shape[1]
        count = effective_count(len(data.inputs), data.shares)
        sigma = SHARPNESS * default_factor(count, size, size + others, 1 + bool(others))
        if data.labels is not None:
            spacing = np.count_nonzero(np.bincount(data.labels.view(np.intp))) ** (-1 / size)
            sigma = min(sigma, max(RESOLUTION * spacing, sigma / 2))
        sigma = sigma if self.sigma is None else as_number(self.sigma, "sigma", 1e-6)
        criterion = criteria.MaxQMI if others else criteria.MaxClassQMI
        return criterion(kind=self.criterion, sigma=sigma, tolerance=2e-8)

    def _train_linear(
        self, data: Batch, size: int, n_init: int, generator: np.random.Generator
    ) -> Trained:
        """The best of the starts on some rows, continued on all."""
        map, few = maps.Orthonormal(size), sampled(data, SEARCH_ROWS, generator)
        starts = [
            _discriminants(data)[:, :size].ravel(),
            np.eye(data.inputs.shape[1], size).ravel(),
        ]
        options = {
            "initial": starts[: as_count(n_init, "n_init")],
            "n_init": n_init,
            "random_state": generator,
        }
        result = trained(self, map, self._criterion(few, size), few, **options)
        if few is data:
            return result
        start = map.matrix(result.parameters).ravel()
        return trained(
            self, map, self._criterion(data, size), data, initial=start, tol=10 * self.tol
        )

    def _train_network(self, data: Batch, size: int, generator: np.random.Generator) -> Trained:
        # Bounded outputs, as in the dissertation, keep the scale that the kernel size assumes.
        held_out = HELD_OUT if len(data.inputs) >= 4 / HELD_OUT else None
        options = {"validation": held_out, "n_iter_no_change": PATIENCE, "standardize": False}
        map, criterion = maps.MLP(self.hidden, size), self._criterion(data, size)
        return trained(
            self, map, criterion, data, n_init=self.n_init, random_state=generator, **options
        )

    def _subspace(
        self, data: Batch, axes: Axes, size: int, generator: np.random.Generator
    ) -> Array | None:
        """Directions to work within, or None for all, whichever does best on held-out rows."""
        n, rank = len(data.inputs), len(axes.variances)
        if n >= SCARCE * rank or rank <= 2 * size or n < 10 * FOLDS:
            return None
        # Above the edge of Marchenko and Pastur's law, an axis is more than chance.
        edge = (1 + math.sqrt(data.inputs.shape[1] / n)) ** 2
        leading = axes.directions[:, : max(np.count_nonzero(axes.variances > edge), 2 * size)]
        candidates = [None, leading]
        few = sampled(data, SEARCH_ROWS, generator)
        folds = generator.permutation(len(few.inputs)) % FOLDS
        scores = np.zeros(len(candidates))
        for fold in range(FOLDS):
            known, unknown = (
                few.take(np.flatnonzero(side)) for side in (folds != fold, folds == fold)
            )
            judge = self._criterion(unknown, size)
            for at, basis in enumerate(candidates):
                whitening = _whitening(known, basis)
                if whitening.shape[1] < size:
                    return None
                result = self._train_linear(_through(known, whitening), size, 1, generator)
                outputs = result.transform(unknown.inputs @ whitening)
                scores[at] -= judge.bind(unknown)(outputs, judge.kernel_size(unknown, outputs, 0))[
                    0
                ]
        return candidates[int(scores.argmax())]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _balanced(data: Batch) -> Batch:
    """QMI weighs a class by the square of its share, and so all but ignores small ones."""
    codes = np.asarray(data.labels).view(np.intp)
    shares = np.ones(len(codes)) if data.shares is None else data.shares[:, 0]
    shares = shares / np.bincount(codes, shares)[codes]
    return data._replace(shares=shares[:, None] / shares.sum())


def _whitening(data: Batch, basis: Array | None) -> Array:
    """To unit variance within `basis`, except that axes too faint to estimate stay faint."""
    n = len(data.inputs)
    if basis is None:
        return Axes.of(data.inputs, data.shares).whitening(data.inputs.shape[1] / n)
    return basis @ Axes.of(data.inputs @ basis, data.shares).whitening(basis.shape[1] / n)


def _through(data: Batch, matrix: Array) -> Batch:
    return data._replace(inputs=data.inputs @ matrix)


def _discriminants(data: Batch) -> Array:
    """The axes along which the classes' means differ most, for whitened inputs."""
    if data.targets is None:
        codes = np.asarray(data.labels).view(np.intp)
    else:
        codes = np.argsort(np.argsort(data.targets[:, 0])) * SLICES // len(data.targets)
    weights = np.ones(len(codes)) if data.shares is None else data.shares[:, 0]
    totals = np.transpose([np.bincount(codes, column * weights) for column in data.inputs.T])
    totals = totals / np.sqrt(np.maximum(np.bincount(codes, weights), 1e-300))[:, None]
    # Past the classes' own axes, the principal ones follow.
    tie_break = 1e-9 * np.square(totals).sum() * np.linspace(1, 0, totals.shape[1])
    return np.asarray(np.linalg.eigh(totals.T @ totals + np.diag(tie_break))[1][:, ::-1])
