"""Conjugate gradients: ``d = -g + beta * d`` (5-7), with (5-9) and (5-11) as they should read."""

from collections.abc import Callable
from typing import NamedTuple

from itlrs.inputs import Array
from itlrs.optim.descents import Descent
from itlrs.optim.surface import Point


class Last(NamedTuple):
    """A step: its direction, the gradient where it began, and how that changed along it."""

    direction: Array
    gradient: Array
    change: Array


def _ratio(numerator: Array, denominator: Array) -> float:
    return float(numerator / denominator) if denominator else 0.0


def fletcher_reeves(gradient: Array, last: Last) -> float:
    """(5-8)."""
    return _ratio(gradient @ gradient, last.gradient @ last.gradient)


def polak_ribiere(gradient: Array, last: Last) -> float:
    """(5-9), kept from going negative, which can cycle."""
    return max(_ratio(last.change @ gradient, last.gradient @ last.gradient), 0.0)


def moller(gradient: Array, last: Last) -> float:
    """(5-11)."""
    return _ratio(last.change @ gradient, -last.direction @ last.gradient)


def hestenes_stiefel(gradient: Array, last: Last) -> float:
    return _ratio(last.change @ gradient, last.change @ last.direction)


class Conjugate(Descent):
    """Restarts after as many steps as there are parameters, or where a direction climbs."""

    #: With very few parameters, restarting that often would be steepest descent.
    SHORTEST_CYCLE = 5

    def __init__(self, beta: Callable[[Array, Last], float]) -> None:
        self._beta, self._steps = beta, 0
        self._last: Last | None = None

    def direction(self, point: Point) -> Array:
        self._direction = -point.gradient
        if self._last is not None:
            bent = self._bent(point.gradient, self._last)
            if bent @ point.gradient < 0:
                self._direction = bent
        return self._direction

    def learn(self, before: Point, after: Point, length: float) -> None:
        self._last = Last(self._direction, before.gradient, after.gradient - before.gradient)
        self._steps += 1

    def retry(self) -> bool:
        had_memory = self._last is not None
        self.forget()
        return had_memory

    def forget(self) -> None:
        self._last, self._steps = None, 0

    def _bent(self, gradient: Array, last: Last) -> Array:
        if self._steps % max(len(gradient), self.SHORTEST_CYCLE) == 0:
            return -gradient
        return self._beta(gradient, last) * last.direction - gradient


class PowellBeale(Conjugate):
    """Restarts from the last direction, once gradients stop being orthogonal (Powell, 1977).

    Until the next restart, each direction is kept conjugate to that one too.
    """

    #: Powell's bounds on the overlap of gradients, and on a direction's slope, over ``g @ g``.
    OVERLAP, SLOPES = 0.2, (0.8, 1.2)

    def __init__(self) -> None:
        super().__init__(hestenes_stiefel)

    def _bent(self, gradient: Array, last: Last) -> Array:
        square = gradient @ gradient
        direction = self._beta(gradient, last) * last.direction - gradient
        orthogonal = abs(gradient @ last.gradient) < self.OVERLAP * square
        if orthogonal and 1 < self._steps < len(gradient):
            third = direction + self._beta(gradient, self._anchor) * self._anchor.direction
            if self.SLOPES[0] * square <= -third @ gradient <= self.SLOPES[1] * square:
                return third
        self._anchor: Last = last
        self._steps = 1
        return direction
