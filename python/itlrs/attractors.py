"""The strange attractors of the dissertation's Table 7-1, as data of known fractal dimension."""

import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from itlrs.inputs import Array, Seed, as_count, as_generator

State: TypeAlias = tuple[float, ...]

#: Steps taken first, to reach the attractor.
TRANSIENT = 200


def henon(n_samples: int, *, random_state: Seed = None) -> Array:
    """Hénon's map at a = 1.4 and b = 0.3, in 2 columns. Its dimension is 1.26."""
    start = tuple(as_generator(random_state).uniform(0, 0.1, 2))
    return _orbit(lambda x, y: (1 - 1.4 * x * x + y, 0.3 * x), start, n_samples)


def kaplan_yorke(n_samples: int, *, random_state: Seed = None) -> Array:
    """The Kaplan-Yorke map at a = 0.2, in 2 columns. Its dimension is 1.431."""
    # Doubling a float modulo 1 reaches 0 in 53 steps, so it is whole numbers that are doubled.
    prime = 2**52 - 47
    start = float(as_generator(random_state).integers(1, prime)), 0.0
    orbit = _orbit(
        lambda a, y: (2 * a % prime, 0.2 * y + np.cos(4 * np.pi * a / prime)), start, n_samples
    )
    return orbit / (prime, 1)


def logistic(n_samples: int, *, random_state: Seed = None) -> Array:
    """The logistic map at the onset of chaos, in 1 column. Its dimension is 0.538."""
    start = (as_generator(random_state).uniform(0.4, 0.6),)
    return _orbit(lambda x: (3.569945671870945 * x * (1 - x),), start, n_samples)


def lorenz(n_samples: int, *, random_state: Seed = None) -> Array:
    """Lorenz's system at (10, 28, 8/3), every 0.25 in time, in 3 columns. Its dimension is 2.06."""
    from scipy.integrate import odeint

    def flow(state: Array, time: float) -> State:
        x, y, z = state.tolist()
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    times = 0.25 * np.arange(TRANSIENT + as_count(n_samples, "n_samples"))
    return np.asarray(odeint(flow, as_generator(random_state).uniform(1, 2, 3), times)[TRANSIENT:])


def _orbit(step: Callable[..., State], start: State, n_samples: int) -> Array:
    steps = range(TRANSIENT + as_count(n_samples, "n_samples") - 1)
    states = itertools.accumulate(steps, lambda state, _: step(*state), initial=start)
    return np.array(list(states))[TRANSIENT:]
