"""Directions from an estimate of the curvature (5-12 to 5-16)."""

from collections import deque

import numpy as np

from itlrs.inputs import Array
from itlrs.optim.descents import Descent
from itlrs.optim.surface import Point

#: A square matrix of this many parameters takes 200 MB.
MAX_DENSE = 5000


def _require_few(point: Point) -> None:
    if len(point.x) > MAX_DENSE:
        raise ValueError(
            f"this optimizer keeps a square matrix, for at most {MAX_DENSE:,} parameters, but "
            f"there are {len(point.x):,}; use 'lbfgs'"
        )


def _secant(before: Point, after: Point) -> tuple[Array, Array, float] | None:
    """The step, the gradient's change and their product, if the surface curved upwards."""
    step, change = after.x - before.x, after.gradient - before.gradient
    curvature = float(step @ change)
    return (step, change, curvature) if curvature > 0 and change @ change > 0 else None


def _first_direction(point: Point) -> Array:
    """Downhill, by a length that does not depend on the units of the value."""
    return point.gradient / -(float(np.linalg.norm(point.gradient)) or 1.0)


class BFGS(Descent):
    """Keeps the whole inverse Hessian (5-13), first scaled by the first step's curvature."""

    def __init__(self) -> None:
        self._inverse: Array | None = None

    def direction(self, point: Point) -> Array:
        _require_few(point)
        return _first_direction(point) if self._inverse is None else -self._inverse @ point.gradient

    def learn(self, before: Point, after: Point, length: float) -> None:
        if secant := _secant(before, after):
            step, change, curvature = secant
            if self._inverse is None:
                self._inverse = np.eye(len(step)) * (curvature / (change @ change))
            image = self._inverse @ change / curvature
            half = np.outer(step, step * ((1 + change @ image) / (2 * curvature)) - image)
            self._inverse += half + half.T

    def retry(self) -> bool:
        had_memory = self._inverse is not None
        self.forget()
        return had_memory

    def forget(self) -> None:
        self._inverse = None


class LimitedMemory(Descent):
    """BFGS from the last few steps alone. From one, it is the one-step secant method."""

    def __init__(self, steps: int) -> None:
        self._secants: deque[tuple[Array, Array, float]] = deque(maxlen=steps)

    def direction(self, point: Point) -> Array:
        if not self._secants:
            return _first_direction(point)
        from scipy.linalg.lapack import dtrtrs

        # The compact form of Byrd, Nocedal and Schnabel (1994): no loop over the steps.
        steps, changes, curvatures = map(np.array, zip(*self._secants, strict=True))
        products, scale = steps @ changes.T, curvatures[-1] / (changes[-1] @ changes[-1])
        along = dtrtrs(products, steps @ point.gradient)[0]
        rest = scale * (point.gradient - along @ changes)
        back = dtrtrs(products, curvatures * along - changes @ rest, trans=1)[0]
        direction: Array = -(rest + back @ steps)
        return direction

    def learn(self, before: Point, after: Point, length: float) -> None:
        if secant := _secant(before, after):
            self._secants.append(secant)

    def retry(self) -> bool:
        had_memory = bool(self._secants)
        self.forget()
        return had_memory

    def forget(self) -> None:
        self._secants.clear()


class Marquardt(Descent):
    """``d = -(J.T J + mu I)^-1 g`` (5-16), with the information forces in place of the errors.

    `per_sample` scales the forces with the number of samples, as LMSC does. The damping falls
    only after a full step. The appendix lowers it after every step, which leaves a line search
    to undo ever wilder directions.
    """

    FIRST, SMALLEST, LARGEST, FACTOR = 1e-3, 1e-12, 1e10, 10.0

    def __init__(self, per_sample: float | None = None) -> None:
        self._per_sample, self._damping = per_sample, self.FIRST
        self._point: Point | None = None

    def direction(self, point: Point) -> Array:
        if point is not self._point:
            _require_few(point)
            self._point = point
            self._values, self._vectors = np.linalg.eigh(point.surface.gauss_newton(point.x))
        gain = 1.0 if self._per_sample is None else self._per_sample * point.surface.n_samples
        along = point.gradient @ self._vectors / (np.maximum(self._values, 0) + self._damping)
        direction: Array = self._vectors @ along * -gain
        return direction

    def learn(self, before: Point, after: Point, length: float) -> None:
        damping = self._damping * (1 / self.FACTOR if length >= 1 else self.FACTOR)
        self._damping = min(max(damping, self.SMALLEST), self.LARGEST)

    def retry(self) -> bool:
        self._damping *= self.FACTOR
        exhausted = self._damping > self.LARGEST
        if exhausted:
            self._damping = self.FIRST
        return not exhausted
