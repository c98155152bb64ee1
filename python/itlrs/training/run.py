"""One run from one start.

Each epoch freezes a surface, steps on it, lets the optimiser learn from that step, and only then
moves the kernel size or the batch. So nothing is ever compared across surfaces.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from itlrs.batches import Batch, Batches
from itlrs.criteria import Criterion
from itlrs.inputs import Array
from itlrs.maps import Map
from itlrs.optim import Optimizer
from itlrs.optim.surface import Point, Surface
from itlrs.training.problem import Frozen, Problem, Scaling
from itlrs.training.result import Epoch, StopReason, Trained

#: Weights that grow this much have run away, unless there are targets that may ask for it.
GROWTH_LIMIT = 1e15
#: Progress is judged over this many epochs.
STALL_EPOCHS = 30


@dataclass(frozen=True)
class Plan:
    """All that the restarts of one call share. The data is already scaled."""

    map: Map
    criterion: Criterion
    data: Batch
    held_out: Batch | None
    #: The rows on which finished runs are valued: all of them, unless batches are to spare that.
    judged: Batch
    scaling: Scaling
    n_features: int
    optimizer: str
    learning_rate: float | None
    batches: Batches | None
    max_iter: int
    tol: float
    goal: float
    deadline: float
    patience: int
    track: bool


class Run:
    def __init__(self, plan: Plan, start: Array, generator: np.random.Generator) -> None:
        self._plan, self._start = plan, start
        self._problem, self._judge = (Problem(plan.map, plan.criterion) for _ in range(2))
        self._optimizer = Optimizer(plan.optimizer, plan.learning_rate)
        self._batches: Iterator[Batch] = (
            iter([plan.data]) if plan.batches is None else plan.batches.draw(plan.data, generator)
        )
        self._history: list[Epoch] = []
        has_scale = plan.criterion.takes == "errors"
        self._largest = math.inf if has_scale else GROWTH_LIMIT * max(np.abs(start).max(), 1)
        self._surface = self._frozen(next(self._batches), start)
        #: The best point on the held-out rows, or else on the latest surface.
        self._best = Point(self._surface, start)
        self._held_out: Frozen | None = None
        self._lows_on: Surface | None = None
        self._lows: list[float] = []
        self._unimproved, self._on_batch, self._steepest = 0, 0, 0.0

    def until_stopped(self, callback: Callable[[Epoch], object] | None) -> StopReason:
        plan, point, pairs = self._plan, self._best, 0
        while True:
            size = max(float(np.abs(point.x).max()), 1)
            if size > self._largest or not point.is_finite:
                return "diverged"
            epoch = self._record(point, pairs, callback is not None)
            if callback is not None and callback(epoch):
                return "callback"
            if point.value <= plan.goal:
                return "goal"
            if self._unimproved >= plan.patience:
                return "validation"

            # Weights that run away flatten the gradient, which is not convergence.
            steepness = float(np.abs(point.gradient).max()) * size
            self._steepest = max(self._steepest, steepness)
            is_flat = steepness <= plan.tol * self._steepest
            if is_flat and self._is_final():
                return "gradient"
            if self._has_stalled(point) and self._is_final():
                return "stalled"
            if epoch.number >= plan.max_iter:
                return "epochs"
            if time.time() >= plan.deadline:
                return "time"
            stepped = None if is_flat else self._optimizer.step(point)
            if stepped is None and self._is_final():
                return "stalled"
            pairs = self._problem.pairs
            following = self._refrozen(stepped or point, exhausted=stepped is None)
            if following is None:
                self._best = stepped or point if self._held_out is None else self._best
                return "epochs"
            point = following

    def result(self, reason: StopReason) -> Trained:
        plan, best, surface = self._plan, self._best, self._surface
        if reason == "interrupted":  # with no further wait
            value = self._history[-1].value if self._history else math.nan
        else:
            if surface.batch is not plan.judged:
                sigma = self._judge.kernel_size(plan.judged, best.x, self._progress())
                surface = self._judge.freeze(plan.judged, sigma)
            if best.surface is not surface:
                best = Point(surface, best.x)
            if reason in ("epochs", "diverged") and self._held_out is None:
                best, reason = self._unless_worse(best, reason)
            value = best.value
        outputs = self._problem.outputs(plan.data, best.x)
        return Trained(
            plan.map,
            plan.scaling.outward(plan.map, best.x),
            plan.criterion.offset(plan.data, outputs),
            plan.n_features,
            value,
            surface.sigma,
            reason,
            tuple(self._history),
        )

    def _unless_worse(self, best: Point, reason: StopReason) -> tuple[Point, StopReason]:
        """A run that ends worse than it began, by (5-19) or (5-23), has diverged."""
        first = Point(best.surface, self._start)
        last = self._history[-1].value if self._is_final() and self._history else best.value
        if max(last, best.value) - first.value > best.surface.tolerated_rise(first.value):
            reason = "diverged"
        return first if reason == "diverged" and first.value < best.value else best, reason

    def _has_stalled(self, point: Point) -> bool:
        """Whether the latest epochs on this surface gained less than `tol` of all on it."""
        if point.surface is not self._lows_on:
            self._lows_on, self._lows = point.surface, [point.value]
        lows = self._lows
        lows.append(min(lows[-1], point.value))
        return len(lows) > STALL_EPOCHS and (
            lows[-STALL_EPOCHS] - lows[-1] < self._plan.tol * (lows[0] - lows[-1])
            and point.value - lows[-1] < self._plan.tol * (lows[0] - lows[-1])
        )

    def _is_final(self) -> bool:
        """Whether converging on this surface is converging for good."""
        rule = self._plan.criterion.rule
        return self._surface.batch is self._plan.data and not (rule and rule.is_scheduled)

    def _progress(self) -> float:
        return min(len(self._history) / max(self._plan.max_iter, 1), 1.0)

    def _frozen(self, batch: Batch, x: Array) -> Frozen:
        return self._problem.freeze(batch, self._problem.kernel_size(batch, x, self._progress()))

    def _refrozen(self, point: Point, exhausted: bool) -> Point | None:
        """The same place on the next epoch's surface, or None after the last batch."""
        batches, surface = self._plan.batches, self._surface
        self._on_batch += 1
        is_part = surface.batch is not self._plan.data
        if batches and is_part and (exhausted or self._on_batch >= batches.epochs):
            batch = next(self._batches, None)
            if batch is None:
                return None
            self._surface, self._on_batch = self._frozen(batch, point.x), 0
            self._optimizer.descent.forget()
        elif self._plan.criterion.rule is not None:
            sigma = self._problem.kernel_size(surface.batch, point.x, self._progress())
            self._surface = surface.at_size(sigma)
        return point if self._surface is surface else Point(self._surface, point.x)

    def _record(self, point: Point, pairs: int, is_watched: bool) -> Epoch:
        plan, validation = self._plan, None
        if plan.held_out is not None:
            validation = self._validate(plan.held_out, point.x)
        elif point.surface is not self._best.surface or point.value < self._best.value:
            self._best = point
        shown = plan.scaling.outward(plan.map, point.x) if plan.track or is_watched else None
        epoch = Epoch(
            len(self._history), point.value, self._surface.sigma, pairs, shown, validation
        )
        self._history.append(
            epoch if plan.track or shown is None else replace(epoch, parameters=None)
        )
        return epoch

    def _validate(self, held_out: Batch, x: Array) -> float:
        sigma = self._surface.sigma
        surface = (
            self._held_out.at_size(sigma) if self._held_out else self._judge.freeze(held_out, sigma)
        )
        if surface is not self._held_out:
            self._held_out, self._best = surface, Point(surface, self._best.x)
        point = Point(surface, x)
        if point.value < self._best.value:
            self._best, self._unimproved = point, 0
        elif self._history:
            self._unimproved += 1
        return point.value
