"""A map and a criterion on some data, and the surfaces that they freeze into."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.criteria.base import Criterion, Loss
from itlrs.inputs import Array, Seed, as_generator, as_labels, as_samples, as_shares, require_same
from itlrs.maps import Map
from itlrs.measures.spread import Spread
from itlrs.optim.surface import Surface

#: Past this, in outputs or in kernel sizes, a run has diverged and squares would overflow.
RUNAWAY = 1e150
#: A kernel size that a rule moves by less than this share stays, and with it the surface.
SETTLED = 0.01
#: Columns' spreads are judged on at most this many rows.
SPREAD_ROWS = 4096


def as_batch(
    map: Map,
    criterion: Criterion,
    X: ArrayLike,
    y: ArrayLike | None,
    weights: ArrayLike | None = None,
    by_labels: bool = False,
) -> Batch:
    """The checked and embedded rows that have a whole history and some weight."""
    if not isinstance(map, Map):
        raise TypeError(f"map is {map!r}; pass one such as itlrs.maps.MLP()")
    if not isinstance(criterion, Criterion):
        raise TypeError(f"criterion is {criterion!r}; pass one such as itlrs.criteria.MaxQMI()")
    table, _ = as_samples(X, "X")
    name, targets, labels = type(criterion).__name__, None, None
    if y is None and (by_labels or criterion.takes != "nothing"):
        raise ValueError(f"y is None, but {'keep_rare' if by_labels else name} needs it")
    if y is not None and criterion.takes in ("targets", "errors"):
        targets, _ = as_samples(y, "y")
        require_same("rows", X=len(table), y=len(targets))
    if y is not None and (by_labels or criterion.takes == "labels"):
        labels = as_labels(y, len(table), "y")
    data = Batch(map.embed(table), targets, labels, as_shares(weights, len(table)))

    kept = np.arange(len(table)) >= map.warm_up
    if data.shares is not None:
        kept &= data.shares[:, 0] > 0
    if kept.sum() < 2:
        raise ValueError(
            f"X has {kept.sum()} samples with weight and a whole history; training needs at least 2"
        )
    return data if kept.all() else data.take(np.flatnonzero(kept))


@dataclass(frozen=True)
class Scaling:
    """The standardised inputs that an optimiser works on, as far as the map can absorb them."""

    shift: Array
    scale: Array

    @classmethod
    def of(cls, map: Map, inputs: Array, wanted: bool) -> "Scaling":
        sample, (shifts, scales) = inputs[:: -(-len(inputs) // SPREAD_ROWS)], map.absorbs
        if not (wanted and scales):
            return cls(np.zeros(inputs.shape[1]), np.ones(inputs.shape[1]))
        if shifts:
            return cls(np.median(sample, axis=0), Spread.of(sample).sigma(1))
        return cls(np.zeros(inputs.shape[1]), Spread.of(np.vstack([sample, -sample])).sigma(1))

    def applied(self, data: Batch) -> Batch:
        if not self.shift.any() and (self.scale == 1).all():
            return data
        inputs = data.inputs - self.shift
        inputs /= self.scale
        return data._replace(inputs=inputs)

    def outward(self, map: Map, parameters: Array) -> Array:
        return map.absorbed(parameters, self.shift, self.scale)

    def inward(self, map: Map, parameters: Array) -> Array:
        return map.absorbed(parameters, -self.shift / self.scale, 1 / self.scale)


class Frozen(Surface):
    """The criterion of the map's outputs, on one batch at one kernel size."""

    def __init__(self, problem: "Problem", batch: Batch, loss: Loss, sigma: Array) -> None:
        self.problem, self.batch, self.loss, self.sigma = problem, batch, loss, sigma
        self.n_samples = len(batch.inputs)
        self._limit = RUNAWAY * min(sigma.tolist(), default=1.0)

    def evaluate(self, x: Array) -> tuple[float, Array]:
        self.problem.pairs += self.n_samples**2
        if math.isfinite(x @ x):
            outputs, pullback = self.problem.map.forward(x, self.batch.inputs)
            if np.abs(outputs).max() < self._limit:
                value, forces = self.loss(np.ascontiguousarray(outputs, np.float64), self.sigma)
                gradient = pullback(forces)
                if math.isfinite(value + gradient @ gradient):
                    return float(value), gradient
        return math.inf, np.zeros_like(x)

    def gauss_newton(self, x: Array) -> Array:
        product = self.problem.map.gauss_newton(x, self.batch.inputs)
        return product * self.problem.criterion.curvature(self.batch)

    def tolerated_rise(self, value: float) -> float:
        return self.problem.criterion.tolerated_rise(value, self.batch)

    def at_size(self, sigma: Array) -> "Frozen":
        """The same at another kernel size, or itself if that is much the same."""
        if (np.abs(sigma - self.sigma) <= SETTLED * self.sigma).all():
            return self
        return Frozen(self.problem, self.batch, self.loss, sigma)


@dataclass
class Problem:
    map: Map
    criterion: Criterion
    #: The pairs evaluated on its surfaces so far, at B² for a batch of B.
    pairs: int = 0

    def outputs(self, batch: Batch, x: Array) -> Array:
        outputs = np.asarray(self.map.forward(x, batch.inputs)[0])
        if outputs.ndim != 2 or len(outputs) != len(batch.inputs):
            raise ValueError(
                f"the map's outputs have shape {outputs.shape}; they must be (n_samples, n_outputs)"
            )
        if batch.targets is not None and self.criterion.takes == "errors":
            require_same("columns", y=batch.targets.shape[1], **{"the map": outputs.shape[1]})
        return outputs

    def kernel_size(self, batch: Batch, x: Array, progress: float) -> Array:
        outputs = np.nan_to_num(self.outputs(batch, x)).clip(-RUNAWAY, RUNAWAY)
        return self.criterion.kernel_size(batch, outputs, progress)

    def freeze(self, batch: Batch, sigma: Array) -> Frozen:
        return Frozen(self, batch, self.criterion.bind(batch), sigma)


def check_gradient(
    map: Map,
    criterion: Criterion,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    random_state: Seed = None,
) -> float:
    """The error of a map's and a criterion's gradient against finite differences.

    It is taken along a few directions at random parameters, relative to the gradient's length.
    Right gradients give less than 1e-5.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 2))
    >>> itlrs.check_gradient(itlrs.maps.MLP(), itlrs.criteria.MaxEntropy(), X) < 1e-5
    True
    """
    data, generator = as_batch(map, criterion, X, y, weights), as_generator(random_state)
    data, problem = Scaling.of(map, data.inputs, True).applied(data), Problem(map, criterion)
    x = map.initial(data.inputs.shape[1], generator)
    surface = problem.freeze(data, problem.kernel_size(data, x, 0.0))
    gradient, step, errors = surface.evaluate(x)[1], 1e-6, []
    for direction in (gradient, *generator.normal(size=(4, len(x)))):
        unit = direction / (np.linalg.norm(direction) or 1.0)
        slope = (surface.evaluate(x + step * unit)[0] - surface.evaluate(x - step * unit)[0]) / (
            2 * step
        )
        errors.append((abs(slope - float(gradient @ unit)), abs(slope)))
    if not np.isfinite(errors).all():
        raise ValueError("the criterion or its gradient is not finite on X")
    error, steepest = np.max(errors, axis=0)
    return float(error / (max(steepest, np.linalg.norm(gradient)) or 1.0))
