"""Blind source separation by entropy."""

import warnings
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import kurtosis
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from itlrs import criteria, maps
from itlrs.batches import Batch
from itlrs.criteria.information import compressed
from itlrs.estimators.common import Axes, checked, sampled, trained, warn_unless_converged
from itlrs.inputs import (
    Array,
    Seed,
    as_count,
    as_generator,
    as_samples,
    require_choice,
    require_same,
)
from itlrs.measures.efficiency import entropy_forces, most_efficient
from itlrs.training.result import Trained
from itlrs.training.train import single_threaded_blas

SeparationCriterion: TypeAlias = Literal["entropy", "qmi", "fisher"]

#: The rows on which starts are compared, and on which the criteria of all pairs are trained.
SEARCH_ROWS = 4000
#: The first kernel size, in deviations of the sources, and those that follow from it.
FIRST_SIGMA = 0.3
LADDER = FIRST_SIGMA * 2.0 ** np.arange(1.5, -6.6, -0.5)
#: A stage narrows a kernel by at most this, so that the last optimum stays in its basin.
NARROWING, STAGES = 4.0, 6
#: The stages end when no kernel would shrink below this share of its size.
SETTLED = 0.8
COMPRESSIONS = (0.0, *2.0 ** np.arange(-2, 6.1, 0.5))
#: The narrowest kernel is this over the number of samples.
FEWEST_NEIGHBORS = 100
#: The kernel size of the Fisher paper's separation, on outputs within [-1, 1].
FISHER_SIGMA = 0.1


class EntropyICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Independent component analysis that learns each source's density, and so assumes none.

    Parameters
    ----------
    n_components : int, optional
        By default the rank of `X`. If that is below what is asked for, it is used with a warning.
    criterion : {"entropy", "qmi", "fisher"}
        "entropy" minimises the sources' Parzen entropies, on all samples, each with the kernel
        size that promises the most precise result. "qmi" minimises their CS-QMI, and "fisher"
        makes their hyperbolic tangents uniform. Beyond 3 sources, those two use 4,000 samples.
    n_init : int
        The starts: FastICA's answer, and then random rotations.
    max_iter : int
    tol : float
    n_jobs, verbose, random_state
        As in `itlrs.train`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The sources are ``(X - mean_) @ components_.T``, with unit variance.
    mixing_ : ndarray of shape (n_features, n_components)
    whitening_ : ndarray of shape (n_components, n_features)
    mean_ : ndarray of shape (n_features,)
    sigma_ : ndarray of shape (n_components,)
    n_iter_ : int

    Examples
    --------
    >>> sources = np.random.default_rng(0).uniform(size=(2000, 2))
    >>> found = EntropyICA(random_state=0).fit_transform(sources @ [[1, 2], [1, -1]])
    >>> abs(np.corrcoef(found.T, sources.T)[:2, 2:]).max(axis=1).round(3)
    array([1., 1.])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        criterion: SeparationCriterion = "entropy",
        n_init: int = 3,
        max_iter: int = 500,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns the unmixing."""
        require_choice(self.criterion, "criterion", get_args(SeparationCriterion))
        table, generator = checked(self, X, reset=True, at_least=2), as_generator(self.random_state)
        axes = Axes.of(table)
        asked = table.shape[1] if self.n_components is None else self.n_components
        size = axes.limited(as_count(asked, "n_components"))
        centred, whitening = table[axes.ordinary] - axes.mean, axes.whitening()
        if size < whitening.shape[1]:
            # As in FastICA, it is the axes of least variance in the data's own units that go.
            loadings = np.linalg.svd(centred.T @ (centred @ whitening), full_matrices=False)[2]
            whitening = whitening @ loadings[:size].T
        white = centred @ whitening

        self.n_iter_ = 0
        with single_threaded_blas():
            unmixing, result = self._separate(white, generator)
        warn_unless_converged(self, result)
        self.components_ = (whitening @ unmixing).T
        self.mixing_ = np.linalg.lstsq(white @ unmixing, centred)[0].T
        self.whitening_, self.mean_, self.sigma_ = whitening.T, axes.mean, result.sigma
        self._n_features_out = size
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The sources."""
        return np.asarray((checked(self, X, reset=False) - self.mean_) @ self.components_.T)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The mixtures of these sources."""
        check_is_fitted(self)
        sources, _ = as_samples(X, "X")
        require_same("columns", X=sources.shape[1], the_sources=len(self.components_))
        return np.asarray(sources @ self.mixing_.T + self.mean_)

    def _train(
        self, map: maps.Map, criterion: criteria.Criterion, data: Array, **options: Any
    ) -> Trained:
        result = trained(self, map, criterion, Batch(data), standardize=False, **options)
        self.n_iter_ += max(result.n_iter, 1)
        return result

    def _separate(self, white: Array, generator: np.random.Generator) -> tuple[Array, Trained]:
        size, few = white.shape[1], sampled(Batch(white), SEARCH_ROWS, generator).inputs
        rotations = maps.Orthonormal(size)
        starts = [
            rotations.initial(size, generator) for _ in range(as_count(self.n_init, "n_init"))
        ]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            starts[0] = fastica(few, whiten=False, w_init=starts[0].reshape(size, size))[
                1
            ].T.ravel()

        if self.criterion == "entropy" or size == 1:
            criterion = criteria.MinMarginalEntropy(sigma=FIRST_SIGMA)
            result = self._train(maps.Linear(size, bias=False), criterion, few, initial=starts)
            return self._sharpen(white, _unit(result.parameters.reshape(size, size)))
        data = white if size <= 3 else few
        if self.criterion == "qmi":
            result = self._train(rotations, criteria.MinQMI(), data, initial=starts)
            return rotations.matrix(result.parameters), result
        fisher = criteria.MinIntegratedSquaredError(
            sigma=FISHER_SIGMA * max(size / 2, 1) ** 0.5, region="space"
        )
        result = self._train(
            maps.Linear(size, bias=False, output="tanh"), fisher, data, initial=starts
        )
        return _unit(result.parameters.reshape(size, size)), result

    def _sharpen(self, white: Array, unmixing: Array) -> tuple[Array, Trained]:
        """Separation sharpens each source's features, which then bear a narrower kernel."""
        size = len(unmixing)
        last = np.full(size, FIRST_SIGMA)
        for stage in range(STAGES):
            sources = white @ unmixing
            compression, sigma = np.transpose(list(map(_kernel_for, sources.T, last / NARROWING)))
            if stage and (sigma > SETTLED * last).all():
                break
            criterion = criteria.MinMarginalEntropy(sigma=sigma, compression=compression)
            result = self._train(
                maps.Linear(size, bias=False), criterion, sources, initial=np.eye(size).ravel()
            )
            unmixing, last = _unit(unmixing @ result.parameters.reshape(size, size)), sigma
        return unmixing, result


def _kernel_for(source: Array, narrowest: float) -> tuple[float, float]:
    """The least compression that leaves tails no heavier than a Gaussian's, and the kernel size."""
    for strength in COMPRESSIONS:
        values = compressed(source, strength)
        if kurtosis(values) <= 0:
            break
    sizes = values.std() * LADDER[min(FEWEST_NEIGHBORS / len(values), FIRST_SIGMA) <= LADDER]
    sizes = sizes[sizes >= min(narrowest, sizes[0])]
    return strength, most_efficient(values, None, sizes.tolist(), entropy_forces)


def _unit(unmixing: Array) -> Array:
    """Columns of length 1 give white data's sources the variance 1."""
    return np.asarray(unmixing / np.linalg.norm(unmixing, axis=0))
