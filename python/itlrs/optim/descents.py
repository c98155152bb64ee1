"""Directions from the gradient alone."""

from abc import ABC, abstractmethod

import numpy as np

from itlrs.inputs import Array
from itlrs.optim.surface import Point


class Descent(ABC):
    """Chooses directions, and remembers what the steps along them showed."""

    @abstractmethod
    def direction(self, point: Point) -> Array: ...

    def learn(self, before: Point, after: Point, length: float) -> None:  # noqa: B027
        """Takes in a step of `length` times the last direction. Both points share a surface."""

    def retry(self) -> bool:
        """After a direction led nowhere, whether there is now another to try."""
        return False

    def forget(self) -> None:  # noqa: B027
        """Drops what holds only for the batch that has just ended."""


class Steepest(Descent):
    """``d = -g`` (5-1)."""

    def direction(self, point: Point) -> Array:
        return -point.gradient


class Momentum(Descent):
    """``d = -(1 - a) g + a d`` (5-3). A discarded step clears it."""

    MOMENTUM = 0.9

    def __init__(self) -> None:
        self._last: Array | float = 0.0

    def direction(self, point: Point) -> Array:
        self._last = self.MOMENTUM * self._last - (1 - self.MOMENTUM) * point.gradient
        return self._last

    def learn(self, before: Point, after: Point, length: float) -> None:
        if not length:
            self._last = 0.0


class Resilient(Descent):
    """Rprop: each weight's step grows while its gradient keeps its sign (5-4, 5-5)."""

    #: Riedmiller's constants.
    GROWTH, SHRINKAGE, LARGEST = 1.2, 0.5, 50.0
    #: A new batch starts with steps of at least this share of the first.
    REVIVAL = 0.1

    def __init__(self, first: float) -> None:
        self._first, self._sizes = first, np.array(first)

    def direction(self, point: Point) -> Array:
        steps: Array = -np.sign(point.gradient) * self._sizes
        return steps

    def learn(self, before: Point, after: Point, length: float) -> None:
        agreement = np.sign(before.gradient) * np.sign(after.gradient)
        factors = np.where(agreement > 0, self.GROWTH, np.where(agreement < 0, self.SHRINKAGE, 1))
        self._sizes = np.minimum(self._sizes * factors, self.LARGEST)

    def forget(self) -> None:
        self._sizes = np.maximum(self._sizes, self.REVIVAL * self._first)


class Adam(Descent):
    """The running mean of the gradient over its running root mean square (Kingma and Ba, 2015).

    Their epsilon is relative here, since the Euclidean criteria can have gradients of any size.
    """

    MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self) -> None:
        self._mean, self._square, self._steps = np.array(0.0), np.array(0.0), 0

    def direction(self, point: Point) -> Array:
        self._steps += 1
        self._mean = self._mean + (1 - self.MEAN_DECAY) * (point.gradient - self._mean)
        self._square = self._square + (1 - self.SQUARE_DECAY) * (point.gradient**2 - self._square)
        root = np.sqrt(self._square / (1 - self.SQUARE_DECAY**self._steps))
        root += self.EPSILON * root.max() or 1.0
        direction: Array = self._mean / root / (self.MEAN_DECAY**self._steps - 1)
        return direction
