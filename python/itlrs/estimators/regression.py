"""Regression through noise that is not Gaussian."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import column_or_1d

from itlrs import criteria, maps
from itlrs.batches import Batch
from itlrs.estimators.common import (
    SPREAD_ROWS,
    checked,
    required,
    robustly_scaled,
    trained,
    warn_unless_converged,
    with_weight,
)
from itlrs.inputs import Array, Seed, as_generator, as_number, as_samples, as_shares, require_same
from itlrs.measures.efficiency import Forces, correntropy_forces, entropy_forces, most_efficient
from itlrs.measures.spread import Spread
from itlrs.training.result import Trained

#: The kernel sizes to choose from, in robust deviations of the errors.
LADDER = 2.0 ** np.arange(2, -4.1, -0.5)
#: A kernel that holds too few samples for each parameter can be fooled by chance alignments.
SAMPLES_PER_PARAMETER = 5
#: The kernel is sized again until it moves by less than this factor, at most so many times.
SETTLED, STAGES = 1.25, 30
#: Errors below this share of the targets' spread are an exact fit.
EXACT = 1e-9
#: The share of rows that tell an MLP when to stop, the fewest rows for that, and its patience.
HELD_OUT, ENOUGH_TO_HOLD_OUT, PATIENCE = 0.15, 100, 40
#: `partial_fit` learns from at least this many of the latest rows, for at most so many epochs.
WINDOW, EPOCHS_PER_CHUNK = 256, 20


class KernelRegressor(RegressorMixin, BaseEstimator):
    """What the two regressors share.

    Parameters
    ----------
    hidden : tuple of int
        The hidden layers of an MLP, which stops early on 15% of the rows. By default it is linear.
    sigma : float, optional
        The kernel size, in the units of `y`. By default it is the one under which the errors
        promise the most precise fit: wide for Gaussian noise, narrow for noise with sharp features.
    n_init : int
        The starts of an MLP.
    max_iter : int
    tol : float
    n_jobs, verbose, random_state
        As in `itlrs.train`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        Both only if linear.
    sigma_ : float
    n_iter_ : int
    """

    _criterion: ClassVar[type[criteria.KernelCriterion]]
    _forces: ClassVar[Forces]

    def __init__(
        self,
        *,
        hidden: tuple[int, ...] = (),
        sigma: float | None = None,
        n_init: int = 1,
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.hidden = hidden
        self.sigma = sigma
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns from all the rows at once."""
        table, targets = self._checked(X, y, reset=True, at_least=2)
        data = with_weight(
            Batch(table, targets, None, as_shares(sample_weight, len(table), "sample_weight"))
        )
        result = self._learn(data, None)
        warn_unless_converged(self, result)
        self._seen = len(table)
        self._recent = Batch(table[:0].copy(), targets[:0].copy())  # a model to share holds no rows
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from more rows, in constant memory.

        It fits the latest rows from where it stands, and moves by their share of all seen so far.
        The estimator therefore holds, and pickles, its last 256 rows.
        """
        is_first = not hasattr(self, "_recent")
        table, targets = self._checked(X, y, reset=is_first, at_least=1)
        fresh, self._seen = len(table), len(table) + (0 if is_first else self._seen)
        if not is_first:
            table = np.concatenate([self._recent.inputs, table])
            targets = np.concatenate([np.asarray(self._recent.targets), targets])
        rows = slice(-max(WINDOW, fresh), None)
        # A lone first row stands twice, since a fit needs two.
        data = Batch(table[rows], targets[rows]).take(
            np.arange(-max(len(table[rows]), 2), 0) % len(table[rows])
        )
        if len(data.inputs) >= self._seen:
            self._learn(data, None)
        else:
            before = self._parameters
            self._learn(data, before)
            # An MLP's early fits are far from its last, so it forgets them.
            memory = min(self._seen, 4 * len(data.inputs)) if self._map.hidden else self._seen
            self._keep(before + (self._parameters - before) * (fresh / memory))
        self._recent = Batch(table[-WINDOW:].copy(), targets[-WINDOW:].copy())
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The predicted targets."""
        table = checked(self, X, reset=False)
        return self._outputs(self._parameters, table) * self._unit + self._centre

    def _checked(
        self, X: ArrayLike, y: ArrayLike, reset: bool, at_least: int
    ) -> tuple[Array, Array]:
        table = checked(self, X, reset=reset, at_least=at_least)
        targets = column_or_1d(
            as_samples(required(self, y), "y")[0].reshape(np.shape(np.asarray(y))), warn=True
        )
        require_same("rows", X=len(table), y=len(targets))
        return table, targets[:, None]

    def _outputs(self, parameters: Array, table: Array) -> Array:
        return self._map.forward(parameters, table)[0][:, 0]

    def _learn(self, data: Batch, start: Array | None) -> Trained:
        """Fits in stages, each at the kernel size that the last one's errors call for."""
        # One gross error in the inputs would pin its coefficient to whatever fits that row.
        ordinary = robustly_scaled(data.inputs)[3]
        data = data if ordinary.all() else data.take(np.flatnonzero(ordinary))
        targets = np.asarray(data.targets)
        if start is None:
            self._map = maps.MLP(self.hidden, output="linear")
            self._centre = float(np.median(targets))
            self._unit = float(Spread.of(targets).deviation[0])
        targets = (targets - self._centre) / self._unit
        data, options = data._replace(targets=targets), self._options(len(targets), start is None)

        linear_start = None if self._map.hidden else np.zeros(data.inputs.shape[1] + 1)
        parameters = linear_start if start is None else start
        errors = (
            targets[:, 0]
            if parameters is None
            else targets[:, 0] - self._outputs(parameters, data.inputs)
        )
        sigma, self.n_iter_, is_rough = np.inf, 0, start is None
        for _ in range(STAGES):
            spread = max(self._spread(errors), EXACT)
            # First the errors shrink under a kernel that follows them. Only then is it chosen.
            is_rough = is_rough and spread < sigma / SETTLED
            wanted = spread if is_rough else self._chosen(errors, data, spread)
            if not is_rough and 1 / SETTLED < wanted / sigma < SETTLED and self.sigma is None:
                break
            sigma, n_init = wanted, self.n_init if parameters is None else 1
            criterion = self._criterion(sigma=sigma)
            result = trained(
                self, self._map, criterion, data, initial=parameters, n_init=n_init, **options
            )
            parameters, self.n_iter_ = (
                result.parameters.copy(),
                self.n_iter_ + max(result.n_iter, 1),
            )
            parameters[-1] += result.offset[0]
            errors = targets[:, 0] - self._outputs(parameters, data.inputs)
            if not is_rough and (self.sigma is not None or start is not None):
                break
        self._keep(np.asarray(parameters))
        self.sigma_ = sigma * self._unit
        return replace(result, stop_reason="goal") if spread <= EXACT else result

    def _options(self, n_samples: int, is_fresh: bool) -> dict[str, Any]:
        seed = int(as_generator(self.random_state).integers(2**31))
        if not is_fresh:
            return {"random_state": seed, "max_iter": min(self.max_iter, EPOCHS_PER_CHUNK)}
        if self._map.hidden and n_samples >= ENOUGH_TO_HOLD_OUT:
            return {"random_state": seed, "validation": HELD_OUT, "n_iter_no_change": PATIENCE}
        return {"random_state": seed}

    def _spread(self, errors: Array) -> float:
        sample = errors[:: -(-len(errors) // SPREAD_ROWS)]
        return float(np.quantile(np.abs(sample), 0.68))

    def _chosen(self, errors: Array, data: Batch, spread: float) -> float:
        if self.sigma is not None:
            return as_number(self.sigma, "sigma", 1e-290) / self._unit
        if self._map.hidden or spread <= EXACT:
            return spread  # an MLP's training errors are too small to judge from
        narrowest = SAMPLES_PER_PARAMETER * (data.inputs.shape[1] + 1) / len(errors)
        sizes = spread * LADDER[min(narrowest, 1) <= LADDER]
        return most_efficient(errors, data.shares, sizes.tolist(), type(self)._forces)

    def _keep(self, parameters: Array) -> None:
        self._parameters = parameters
        if not self._map.hidden:
            self.coef_ = parameters[:-1] * self._unit
            self.intercept_ = float(parameters[-1] * self._unit + self._centre)


class MEERegressor(KernelRegressor):
    """Regression by minimum error entropy.

    It makes the errors as alike as it can, so it gains on noise that is skewed or has several
    modes. The intercept makes their mean 0, outliers aside. See `KernelRegressor` for the
    parameters and attributes.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X @ [1, -2] + rng.choice([-3, 3], 300) + rng.normal(0, 0.1, 300)
    >>> MEERegressor().fit(X, y).coef_.round(1)
    array([ 1., -2.])
    """

    _criterion = criteria.MinErrorEntropy
    _forces = entropy_forces


class CorrentropyRegressor(KernelRegressor):
    """Regression by maximum correntropy.

    It fits the bulk of the data and gives up on gross errors, in time linear in the rows. Under
    skewed noise it predicts nearer the mode than the mean. See `KernelRegressor` for the
    parameters and attributes.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> y = X @ [1, -2] + 100 * (np.arange(300) < 60)
    >>> CorrentropyRegressor().fit(X, y).coef_.round(3)
    array([ 1., -2.])
    """

    _criterion = criteria.MaxCorrentropy
    _forces = correntropy_forces
