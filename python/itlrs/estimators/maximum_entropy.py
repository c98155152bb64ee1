"""Unsupervised features of maximum entropy (chapter 8, and Fisher, Principe and Wu)."""

from typing import Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs import criteria, maps
from itlrs.batches import Batch
from itlrs.dimension.estimate import intrinsic_dimension
from itlrs.estimators.common import (
    Axes,
    Projection,
    checked,
    sampled,
    trained,
    warn_unless_converged,
)
from itlrs.inputs import Seed, as_count, as_generator, require_choice
from itlrs.measures.spread import default_factor
from itlrs.training.result import Model

EntropyCriterion: TypeAlias = Literal["renyi", "fisher"]

#: The principal axes kept for each output, as in the dissertation.
AXES_PER_OUTPUT = 3
#: The deviation of a uniform output on [-1, 1].
UNIFORM_DEVIATION = 3**-0.5
#: The kernel size as a share of a density's. A wider one drives the samples into the corners.
SHARPNESS = 0.5


class MaxEntProjection(Projection):
    """Maps the leading principal axes to features that fill a box as evenly as they can.

    The columns are standardised, and three axes are kept for each output. Where PCA keeps
    variance, this keeps samples apart: dense regions are stretched and empty ones shrink.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" is the `itlrs.intrinsic_dimension` of the standardised columns, rounded.
    criterion : {"renyi", "fisher"}
        Maximise the quadratic entropy, which crowds the walls of the box a little, or minimise
        the `itlrs.integrated_squared_error` to a uniform density, in its all-space form.
    hidden : tuple of int
        The MLP's hidden layers. Its outputs lie in [-1, 1]. With ``()`` the projection is linear,
        and its outputs are uncorrelated, with the variance of a uniform one.
    sigma : float, optional
        The kernel size, on outputs in [-1, 1].
    n_init : int
    max_samples : int, optional
        The most rows to train on. By default 20,000 for up to two outputs, and 3,000 beyond.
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
    n_components_ : int
    n_iter_ : int

    Examples
    --------
    >>> X = np.random.default_rng(0).lognormal(size=(500, 3))
    >>> outputs = MaxEntProjection(1, criterion="fisher", random_state=0).fit_transform(X)
    >>> np.histogram(outputs, 4, (-1, 1))[0].round(-2)
    array([100, 100, 100, 100])
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 2,
        *,
        criterion: EntropyCriterion = "renyi",
        hidden: tuple[int, ...] = (12,),
        sigma: float | None = None,
        n_init: int = 1,
        max_samples: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-2,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.hidden = hidden
        self.sigma = sigma
        self.n_init = n_init
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns the map."""
        require_choice(self.criterion, "criterion", get_args(EntropyCriterion))
        table, generator = checked(self, X, reset=True, at_least=2), as_generator(self.random_state)
        axes = Axes.of(table)
        asked = self.n_components
        if asked == "auto":
            asked = max(round(intrinsic_dimension((table - axes.mean) / axes.scale).dimension), 1)
        size = self.n_components_ = axes.limited(as_count(asked, "n_components"))
        most = as_count(self.max_samples or (20_000 if size <= 2 else 3000), "max_samples", 2)
        is_linear, count = not np.size(self.hidden), AXES_PER_OUTPUT * size
        if is_linear:
            # With the variance fixed at a uniform output's, only the shape is left to gain from.
            map: maps.Map = maps.Orthonormal(size)
            self.axes_ = axes.whitening(count=count) * UNIFORM_DEVIATION
        else:
            # One scale for all axes, so that the faint ones do not pass for the strong.
            map = maps.MLP(self.hidden, size)
            self.axes_ = axes.directions[:, :count] / np.sqrt(axes.variances[:size].mean())
        inputs = (
            sampled(Batch(table[axes.ordinary]), most, generator).inputs - axes.mean
        ) @ self.axes_

        sigma = self.sigma
        if sigma is None:
            sigma = SHARPNESS * UNIFORM_DEVIATION * default_factor(len(inputs), size, size)
        criterion = (
            criteria.MaxEntropy(sigma=sigma)
            if self.criterion == "renyi"
            else criteria.MinIntegratedSquaredError(sigma=sigma, region="space")
        )
        options = {"n_init": self.n_init, "standardize": False, "random_state": generator}
        result = trained(self, map, criterion, Batch(inputs), **options)
        warn_unless_converged(self, result)

        self.network_ = (
            None if is_linear else Model(map, result.parameters, result.offset, result.n_features)
        )
        if isinstance(map, maps.Orthonormal):
            self.components_ = (self.axes_ @ map.matrix(result.parameters)).T
        self.mean_, self.n_iter_, self._n_features_out = axes.mean, max(result.n_iter, 1), size
        return self
