"""How far to go along a direction."""

import math
import warnings
from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from itlrs.inputs import Array
from itlrs.optim.surface import Point

#: The new point and its multiple of the direction, or None if the direction leads nowhere.
Found: TypeAlias = tuple[Point, float] | None

#: The length of the first step, if no learning rate is given.
FIRST_STEP = 0.3
#: A fall smaller than this share of the value could be rounding alone.
RESOLUTION = 1e-15


class Search(ABC):
    @abstractmethod
    def along(self, point: Point, direction: Array) -> Found: ...


class FixedRate(Search):
    """Steps by the learning rate, and never looks at the value.

    With none given, the rate falls with the root of the gradients' summed squares. That suits
    any units, and settles where a fixed rate would oscillate (Ward, Wu and Bottou, 2019).
    """

    def __init__(self, rate: float | None) -> None:
        self._given, self._root = rate, 0.0

    def along(self, point: Point, direction: Array) -> Found:
        rate = self._rate(point)
        return point.moved(rate * direction), rate

    def _rate(self, point: Point) -> float:
        if self._given is not None:
            return self._given
        self._root = math.hypot(self._root, float(np.linalg.norm(point.gradient)))
        return FIRST_STEP / (self._root or 1.0)


class AdaptiveRate(FixedRate):
    """Raises the rate after a fall and cuts it after a rise (5-2). A diverging step is undone."""

    GROWTH, SHRINKAGE = 1.05, 0.7

    def __init__(self, rate: float | None) -> None:
        super().__init__(rate)
        self._gain = 1.0

    def along(self, point: Point, direction: Array) -> Found:
        rate = self._gain * self._rate(point)
        trial = point.moved(rate * direction)
        if trial.value != point.value:
            self._gain *= self.GROWTH if trial.value < point.value else self.SHRINKAGE
        tolerated = trial.value - point.value <= point.surface.tolerated_rise(point.value)
        return (trial, rate) if tolerated else (point, 0.0)


class FullStep(Search):
    """Takes the direction as it is, if that is an improvement."""

    def along(self, point: Point, direction: Array) -> Found:
        trial = point.moved(direction)
        return (trial, 1.0) if trial.value < point.value else None


class Wolfe(Search):
    """A line search that ends where the slope is at most `flatness` times the first.

    A `scaled` direction comes with its own length. For any other, the first trial is expected
    to fall as much as the last step did.
    """

    SUFFICIENT_FALL = 1e-4
    #: Doublings of a step that is too short, and tenths of one that is far too long.
    EXPANSIONS, RETREATS = 12, 12
    #: The most that one extrapolation lengthens a step.
    LEAP = 10.0

    def __init__(self, flatness: float = 0.9, scaled: bool = True) -> None:
        self._flatness, self._scaled, self._fall = flatness, scaled, 0.0

    def along(self, point: Point, direction: Array) -> Found:
        slope = float(point.gradient @ direction)
        if not slope < 0:
            return None
        unit = 1.0 if self._scaled else self._fall / slope or 1 / float(np.linalg.norm(direction))
        for _ in range(self.RETREATS):
            if -slope * unit < RESOLUTION * abs(point.value):
                break
            trial, length = self._best(point, unit * direction, unit * slope)
            if trial.value < point.value:
                self._fall = 2 * (trial.value - point.value)
                return trial, unit * length
            unit *= length / 10
        self._fall = 0.0
        return None

    def _best(self, point: Point, step: Array, slope: float) -> tuple[Point, float]:
        """The lowest trial and its length, or if none is lower than `point`, the shortest."""
        trials: dict[float, Point] = {}

        def at(length: float) -> Point:  # SciPy asks for the value and the slope separately
            return trials.setdefault(float(length), point.moved(length * step))

        def will_do(length: float) -> bool:
            fell = at(length).value <= point.value + self.SUFFICIENT_FALL * length * slope
            return fell and abs(float(at(length).gradient @ step)) <= -self._flatness * slope

        if not at(1).is_finite or will_do(1):
            return at(1), 1.0
        # SciPy's search only doubles a short step. Where the slope would vanish is a better start.
        bend = float(at(1).gradient @ step) - slope
        guess = max(min(-slope / bend, self.LEAP), 1) if bend > 0 else 1.0
        if will_do(guess):
            return at(guess), guess
        from scipy.optimize import line_search

        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            line_search(
                lambda length: at(length[0]).value,
                lambda length: np.array([at(length[0]).gradient @ step]),
                np.zeros(1),
                np.array([guess]),
                np.array([slope]),
                point.value,
                c1=self.SUFFICIENT_FALL,
                c2=self._flatness,
                maxiter=self.EXPANSIONS,
            )
        length = min(trials, key=lambda length: (min(trials[length].value, point.value), length))
        return trials[length], length


class Scaled(Search):
    """Møller's step (5-10): Newton's along the line, damped until the surface bears it out."""

    PROBE, FIRST_DAMPING, ATTEMPTS = 5e-5, 5e-7, 30

    def __init__(self) -> None:
        self._damping = self.FIRST_DAMPING

    def along(self, point: Point, direction: Array) -> Found:
        slope, square = float(point.gradient @ direction), float(direction @ direction)
        if not (slope < 0 < square):
            return None
        probe = self.PROBE / math.sqrt(square)
        bend = (float(point.moved(probe * direction).gradient @ direction) - slope) / probe
        for _ in range(self.ATTEMPTS):
            if bend + self._damping * square <= 0:
                self._damping = -2 * bend / square
            curvature = bend + self._damping * square
            length = -slope / curvature
            if -slope * length < RESOLUTION * abs(point.value) or not length:
                break
            trial = point.moved(length * direction)
            agreement = max(2 * (trial.value - point.value) / (slope * length), -10.0)
            if agreement >= 0.75:
                self._damping = max(self._damping / 4, 1e-30)
            elif agreement < 0.25:
                self._damping += curvature * (1 - agreement) / square
            if agreement > 0:
                return trial, length
        self._damping = self.FIRST_DAMPING
        return None
