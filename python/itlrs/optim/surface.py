"""What an optimiser sees: one fixed function, and points on it."""

import math
from abc import ABC, abstractmethod

from itlrs.inputs import Array

#: The share by which a step may worsen the value before it counts as diverging (5-19).
TOLERATED_RISE = 0.05


class Surface(ABC):
    """A function to minimise, which never changes."""

    #: The number of rows behind `gauss_newton`.
    n_samples = 1

    @abstractmethod
    def evaluate(self, x: Array) -> tuple[float, Array]:
        """The value and its gradient. The value is infinite where there is none."""

    def gauss_newton(self, x: Array) -> Array:
        """``J.T @ J`` of (5-14), which only Levenberg-Marquardt needs."""
        raise NotImplementedError

    def tolerated_rise(self, value: float) -> float:
        return TOLERATED_RISE * abs(value)


class Point:
    """A place on one surface, evaluated when first asked. It leads only to others on the same."""

    __slots__ = ("_evaluation", "surface", "x")

    def __init__(self, surface: Surface, x: Array) -> None:
        self.surface, self.x = surface, x
        self._evaluation: tuple[float, Array] | None = None

    def moved(self, step: Array) -> "Point":
        return Point(self.surface, self.x + step)

    @property
    def value(self) -> float:
        return self._evaluated()[0]

    @property
    def gradient(self) -> Array:
        return self._evaluated()[1]

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.value)

    def _evaluated(self) -> tuple[float, Array]:
        if self._evaluation is None:
            self._evaluation = self.surface.evaluate(self.x)
        return self._evaluation
