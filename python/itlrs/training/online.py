"""The stochastic information gradient: learning from a stream (chapter 6)."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.criteria import Criterion
from itlrs.inputs import Array, Seed, as_count, as_generator, as_numbers, as_samples, require_same
from itlrs.maps import Map
from itlrs.optim import Optimizer
from itlrs.optim.surface import Point
from itlrs.training.problem import Problem, as_batch
from itlrs.training.result import MESSAGES, Model
from itlrs.training.train import DivergenceWarning

#: The kernel size and the offset come from at least this many of the latest samples.
MEMORY = 256
#: A rule moves the kernel size after this many samples.
REFRESH = 16


class OnlineLearner:
    """Takes one step on the latest `window` samples as each new one arrives.

    With `criteria.MinErrorEntropy` and the defaults, that is the stochastic information
    gradient. Memory is constant, and the result does not depend on how the stream is cut up.

    Parameters
    ----------
    map, criterion, optimizer, learning_rate, initial, random_state
        As in `train`. Inputs are not standardised, and labels must be numbers.
    window : int
    stride : int
        Step only at every so many samples.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> mee = itlrs.criteria.MinErrorEntropy(sigma=1.0)
    >>> learner = itlrs.OnlineLearner(itlrs.maps.Linear(), mee, random_state=0)
    >>> for chunk in np.split(X, 10):
    ...     model = learner.update(chunk, chunk @ [2, -1] + 5)
    >>> model.transform([[1, 1]]).round(3)
    array([[6.]])
    """

    def __init__(
        self,
        map: Map,
        criterion: Criterion,
        *,
        window: int = 2,
        stride: int = 1,
        optimizer: str = "gd",
        learning_rate: float | None = None,
        initial: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        self._problem, self._optimizer = (
            Problem(map, criterion),
            Optimizer(optimizer, learning_rate),
        )
        self._window, self._stride = as_count(window, "window", 2), as_count(stride, "stride")
        self._x = None if initial is None else as_numbers(initial, "initial")[0].copy()
        self._generator = as_generator(random_state)
        self._recent: list[Array] = []
        self._seen = 0
        self._sigma, self._sized_at = np.empty(0), -REFRESH

    def update(
        self, X: ArrayLike, y: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Model:
        """Learns from the next rows of the stream, and returns the model as it now stands."""
        map, criterion = self._problem.map, self._problem.criterion
        table = as_samples(X, "X")[0]
        ones = np.ones((len(table), 1))
        fresh = {
            "X": table,
            "weights": ones if weights is None else as_samples(weights, "weights")[0],
        }
        if y is not None:
            fresh["y"] = as_samples(y, "y")[0]
        require_same("rows", **{name: len(part) for name, part in fresh.items()})
        parts = list(fresh.values())
        if self._recent:
            widths = [sum(part.shape[1] for part in each) for each in (parts, self._recent)]
            require_same(
                "columns of X and y", **{"this chunk": widths[0] - 1, "the stream": widths[1] - 1}
            )
            parts = [np.concatenate(pair) for pair in zip(self._recent, parts, strict=True)]
        memory = max(self._window, MEMORY)

        n_inputs = map.embed(table[:1]).shape[1]
        start = map.initial(n_inputs, self._generator)
        x = self._x = start if self._x is None else self._x
        require_same("parameters", initial=x.size, **{"the map": len(start)})
        offset = np.zeros(1)
        rows = map.warm_up + np.flatnonzero(parts[1][map.warm_up :, 0])
        if len(rows) >= 2:
            unequal = parts[1] if np.ptp(parts[1]) else None
            data = as_batch(map, criterion, parts[0], parts[2] if y is not None else None, unequal)
            with np.errstate(all="ignore"):
                x = self._x = self._learn(
                    x, data, int(np.sum(rows < len(parts[0]) - len(table))), memory
                )
            latest = data.take(slice(-memory, None))
            offset = criterion.offset(latest, self._problem.outputs(latest, x))
        self._recent = [part[-memory - map.warm_up :].copy() for part in parts]
        return Model(map, x, offset, table.shape[1])

    def _learn(self, x: Array, data: Batch, n_old: int, memory: int) -> Array:
        diverged = False
        for end in range(max(n_old + 1, self._window), len(data.inputs) + 1):
            self._seen += 1
            if (self._seen - 1) % self._stride:
                continue
            if self._seen - self._sized_at >= min(REFRESH, self._sized_at):
                recent = data.take(slice(max(end - memory, 0), end))
                self._sigma, self._sized_at = self._problem.kernel_size(recent, x, 1.0), self._seen
            point = Point(
                self._problem.freeze(data.take(slice(end - self._window, end)), self._sigma), x
            )
            stepped = self._optimizer.step(point) or point
            if point.is_finite and np.isfinite(stepped.x @ stepped.x):
                x = stepped.x
            else:
                diverged = True
        if diverged:
            warnings.warn(
                f"Learning paused: {MESSAGES['diverged']}.", DivergenceWarning, stacklevel=3
            )
        return x
