"""Random data sets of known dimension, on which the default estimate is calibrated."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from itlrs.dimension.neighbors import nearest
from itlrs.inputs import Array

LARGEST_DIMENSION = 128
#: The levels of a fractal's construction.
DEPTH = 40


def _unit(points: Array) -> Array:
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


def _torus(rng: Generator, n: int, d: int) -> Array:
    angles = rng.uniform(0, 2 * np.pi, (n, d))
    return np.hstack([np.cos(angles), np.sin(angles)])


def _beta(rng: Generator, n: int, d: int) -> Array:
    a, b = rng.lognormal(0.3, 0.8, 2) + 0.3
    return rng.beta(a, b, (n, d))


def _heavy(rng: Generator, n: int, d: int) -> Array:
    freedom, per_point = rng.uniform(1.5, 8), rng.choice([1, d])
    return np.asarray(rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(freedom, (n, per_point))))


def _clusters(rng: Generator, n: int, d: int) -> Array:
    count = rng.integers(2, 7)
    which = rng.integers(count, size=n)
    sizes, centres = rng.lognormal(0, 0.5, (count, 1)), rng.normal(0, 3, (count, d))
    return np.asarray(centres[which] + sizes[which] * rng.normal(size=(n, d)))


def _lattice(rng: Generator, n: int, d: int) -> Array:
    side = math.ceil((n * rng.choice([1, 1, 3])) ** (1 / d))
    if side < 5:
        return rng.random((n, d))
    cells = np.unravel_index(rng.choice(side**d, n, replace=False), (side,) * d)
    return np.column_stack(cells).astype(np.float64)


#: Densities of dimension d, and how often each is drawn.
LATENTS: list[tuple[float, Callable[[Generator, int, int], Array]]] = [
    (5, lambda rng, n, d: rng.random((n, d))),
    (3, lambda rng, n, d: rng.normal(size=(n, d))),
    (2, lambda rng, n, d: _unit(rng.normal(size=(n, d + 1)))),
    (1, lambda rng, n, d: _unit(rng.normal(size=(n, d + 2)))[:, :d]),
    (2, _beta),
    (1, lambda rng, n, d: rng.gamma(rng.uniform(0.7, 4), size=(n, d))),
    (1, lambda rng, n, d: rng.dirichlet(np.full(d + 1, rng.uniform(0.8, 3)), n)),
    (1, _torus),
    (2, _heavy),
    (1, _clusters),
    (0.7, _lattice),
]


def _waves(rng: Generator, points: Array) -> Array:
    """Bent along random directions."""
    m = points.shape[1]
    directions = rng.normal(size=(m, min(round(m * rng.uniform(1, 4)) + 1, 300))) / math.sqrt(m)
    phases = points @ directions * rng.uniform(0.2, 1.0) * (1 + 2 / m)
    return np.hstack([points * rng.uniform(0.1, 1), np.cos(phases), np.sin(phases)])


def _coils(rng: Generator, points: Array) -> Array:
    """Each column wound up, at a radius that is constant or follows another column."""
    phases = points * rng.uniform(0.3, 2)
    radii = 1 + rng.choice([0, 1]) * rng.random() * np.tanh(np.roll(points, 1, axis=1))
    return np.hstack(
        [points * rng.uniform(0.05, 0.7), radii * np.cos(phases), radii * np.sin(phases)]
    )


def _bowls(rng: Generator, points: Array) -> Array:
    """Products of columns beside the columns."""
    pairs = rng.integers(points.shape[1], size=(2, rng.integers(1, 2 * points.shape[1] + 1)))
    return np.hstack([points, rng.uniform(0.1, 1) * points[:, pairs[0]] * points[:, pairs[1]]])


def _fractal(rng: Generator, n: int) -> tuple[Array, float]:
    """A self-similar dust on the corners of a cube, perhaps drawn out along smooth directions."""
    m, smooth = int(rng.choice([1, 1, 2, 3])), int(rng.choice([0, 0, 0, 1, 1, 2]))
    count = int(rng.integers(2, 2**m + 1))
    corners = (rng.permutation(2**m)[:count, None] >> np.arange(m)) & 1
    ratios = rng.uniform(0.12, 0.48, rng.choice([1, count])) * np.ones(count)
    if smooth or rng.random() < 0.5:
        # Moran's equation gives the dimension, and the odds that spread evenly over the dust.
        candidates = np.linspace(0.1, 3, 3000)
        dimension = candidates[np.abs((ratios ** candidates[:, None]).sum(axis=1) - 1).argmin()]
        choices = rng.choice(count, (DEPTH, n), p=ratios**dimension / (ratios**dimension).sum())
    else:
        # An orbit that is not chaotic visits every part in turn, far more evenly than chance.
        dimension, choices = math.log(count) / -np.log(ratios).mean(), np.empty((DEPTH, n), int)
        times = np.arange(n) + rng.integers(2**40)
        for level in reversed(range(DEPTH)):
            times, choices[level] = np.divmod(times, count)
    points = np.zeros((n, m))
    for which in choices:
        points += (1 - ratios[which, None]) * (corners[which] - points)
    return np.hstack([points, rng.random((n, smooth))]), float(dimension + smooth)


def random_shape(rng: Generator, n: int) -> tuple[Array, float]:
    """About `n` points, stretched, curved and blurred at random, and their dimension."""
    if rng.random() < 0.14:
        points, dimension = _fractal(rng, n)
        return np.unique(points, axis=0), dimension
    d = int(math.exp(rng.uniform(0, math.log(min(LARGEST_DIMENSION, n / 2) + 1))))
    odds = np.array([weight for weight, _ in LATENTS])
    points = LATENTS[rng.choice(len(odds), p=odds / odds.sum())][1](rng, n, d)
    points -= np.median(points, axis=0)
    points /= np.quantile(np.abs(points), 0.68) or 1
    if rng.random() < 0.35:
        points *= rng.lognormal(0, rng.uniform(0, 0.5), points.shape[1])
    if rng.random() < 0.5:
        points = (_waves, _coils, _bowls)[rng.integers(3)](rng, points)
    if rng.random() < 0.25:
        # Noise that stays below the size of a neighbourhood can still be seen through.
        points = np.hstack([points, np.zeros((n, rng.integers(1, 2 * d + 12)))])
        reach = np.median(nearest(points, 30, min(16, n // 2))[0][:, -1])
        length = reach * rng.uniform(0.02, 0.25 + 0.5 / d)
        points += rng.normal(0, length / math.sqrt(points.shape[1]), points.shape)
    return points, d
