"""Optimisers, each a descent (which way) paired with a search (how far).

They minimise over a `Surface`, and know nothing of what it measures.
"""

from collections.abc import Callable
from functools import partial

from itlrs.inputs import as_number, require_choice
from itlrs.optim.conjugate import Conjugate, PowellBeale, fletcher_reeves, moller, polak_ribiere
from itlrs.optim.descents import Adam, Descent, Momentum, Resilient, Steepest
from itlrs.optim.newton import BFGS, LimitedMemory, Marquardt
from itlrs.optim.searches import AdaptiveRate, FixedRate, FullStep, Scaled, Search, Wolfe
from itlrs.optim.surface import Point

Recipe = Callable[[float | None], tuple[Descent, Search]]

#: Conjugate directions need a nearly exact line search (Nocedal and Wright, section 5.2).
_exact = partial(Wolfe, flatness=0.2, scaled=False)

#: Each name's parts, given the learning rate or None.
OPTIMIZERS: dict[str, Recipe] = {
    "gd": lambda rate: (Steepest(), FixedRate(rate)),
    "gdm": lambda rate: (Momentum(), FixedRate(rate)),
    "gda": lambda rate: (Steepest(), AdaptiveRate(rate)),
    "gdx": lambda rate: (Momentum(), AdaptiveRate(rate)),
    "rprop": lambda rate: (Resilient(rate or 0.07), FixedRate(1.0)),
    "adam": lambda rate: (Adam(), FixedRate(rate or 0.03)),
    "cgf": lambda _: (Conjugate(fletcher_reeves), _exact()),
    "cgp": lambda _: (Conjugate(polak_ribiere), _exact()),
    "cgb": lambda _: (PowellBeale(), _exact()),
    "scg": lambda _: (Conjugate(moller), Scaled()),
    "oss": lambda _: (LimitedMemory(1), Wolfe()),
    "bfgs": lambda _: (BFGS(), Wolfe()),
    "lbfgs": lambda _: (LimitedMemory(20), Wolfe()),
    "lm": lambda _: (Marquardt(), FullStep()),
    "lmsc": lambda _: (Marquardt(per_sample=1 / 9), FullStep()),
    "lmls": lambda _: (Marquardt(), Wolfe()),
}


class Optimizer:
    """One run's optimiser, with its memory."""

    def __init__(self, name: str, learning_rate: float | None = None) -> None:
        require_choice(name, "optimizer", OPTIMIZERS)
        if learning_rate is not None:
            learning_rate = as_number(learning_rate, "learning_rate", 1e-300)
        self.descent, self.search = OPTIMIZERS[name](learning_rate)

    def step(self, point: Point) -> Point | None:
        """One epoch on the surface of `point`, or None if nothing lower can be found there."""
        while True:
            direction = self.descent.direction(point)
            found = self.search.along(point, direction)
            if found is not None:
                self.descent.learn(point, *found)
                return found[0]
            if not self.descent.retry():
                return None


__all__ = ["OPTIMIZERS", "Optimizer"]
