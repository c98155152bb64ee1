"""What neighbourhoods look like, in terms that no rotation, shift or common scale changes.

Distances alone read too low where the density varies or the space is nearly empty, and too high
where it curves or is noisy. The angles between neighbours and their spectrum err differently, so
together they tell those cases apart.
"""

import math
from typing import NamedTuple

import numpy as np

from itlrs.dimension.neighbors import nearest, offsets
from itlrs.inputs import Array

NEIGHBORS = 64
#: Angles are measured at this many of the queries at most, and spectra at this share.
ANGLE_QUERIES, SPECTRUM_SHARE = 1000, 0.2
SEGMENTS = 6
#: A point is an outlier if its nearest neighbour is this many large neighbourhoods away.
REMOTE = 2.0
#: A spectrum is described by how many axes hold each of these shares of the variance.
VARIANCE_SHARES = (0.5, 0.8, 0.9, 0.95, 0.99)


class Description(NamedTuple):
    #: The log of the plain estimate: how fast the number of neighbours grows with the distance.
    log_slope: float
    features: Array
    #: The typical distance to the middle one of the neighbours.
    scale: float


def describe(points: Array, n_queries: int) -> Description:
    """From the neighbourhoods of the first `n_queries` of these distinct, centred points."""
    from scipy.special import digamma

    count = min(NEIGHBORS, len(points) // 2)
    distances, indices = nearest(points, n_queries, count)
    # From far outside, all neighbours lie in one direction and at one distance.
    inside = distances[:, 0] <= REMOTE * np.quantile(distances[:, -1], 0.9)
    logs = np.log(np.maximum(distances[inside], 1e-150))
    # At a constant density, the mean log distance to neighbour j is digamma(j) / dimension.
    ranks = digamma(np.arange(1, count + 1))
    knots = np.linspace(ranks[0], ranks[-1], SEGMENTS + 1)
    rises = np.diff(np.interp(knots, ranks, logs.mean(axis=0)))
    rise = max(float(rises.sum()), 1e-3)
    log_slope = math.log((ranks[-1] - ranks[0]) / rise)

    grams = np.concatenate(
        [block @ block.transpose(0, 2, 1) for block in offsets(points, indices[:ANGLE_QUERIES])]
    )
    grams = grams[inside[:ANGLE_QUERIES]]
    grams /= np.maximum(grams[:, -1:, -1:], 1e-300)
    sizes = (max(count // 8, 3), max(count // 3, 3), count)
    angles = np.array([_angles(grams[:, :size, :size]) for size in sizes])
    spectra = [
        _spectrum(grams[: int(SPECTRUM_SHARE * n_queries), :size, :size]) for size in sizes[1:]
    ]

    low, middle, high = np.quantile(logs[:, -1], [0.1, 0.5, 0.9])
    diameter = np.median(np.linalg.norm(np.diff(points[:n_queries], axis=0), axis=1))
    features = [
        [log_slope, math.log(len(points)), math.log(count)],
        np.log(np.maximum(SEGMENTS * rises / rise, 0.1)),
        np.log(0.01 + np.array([middle - low, high - middle]) / rise),
        [math.log(max(math.log(max(diameter, 1e-150)) - middle, 0) / rise + 0.1)],
        angles[:, 0],
        (angles[:, 1:] - log_slope).ravel(),
        np.concatenate(spectra) - log_slope,
    ]
    scale = float(np.exp(np.median(logs[:, math.isqrt(count) - 1])))
    return Description(log_slope, np.concatenate(features), scale)


def _angles(grams: Array) -> tuple[float, float, float]:
    """Neighbours' mean cosine, and their log dimension by angle about the point and their mean."""
    size = grams.shape[1]

    def cosines(products: Array) -> Array:
        lengths = np.sqrt(np.maximum(np.einsum("ijj->ij", products), 1e-30))
        return np.asarray(products / lengths[:, None] / lengths[:, :, None]).clip(-1, 1)

    def between_others(mean: float) -> float:
        return float((mean * size - 1) / (size - 1))

    plain, around = cosines(grams), cosines(_about_mean(grams))
    squares = [between_others(np.square(each).mean()) for each in (plain, around)]
    return between_others(plain.mean()), *(-math.log(max(square, 1e-4)) for square in squares)  # type: ignore[return-value]


def _about_mean(grams: Array) -> Array:
    means = grams.mean(axis=2, keepdims=True)
    return np.asarray(grams - means - means.transpose(0, 2, 1) + means.mean(axis=1, keepdims=True))


def _spectrum(grams: Array) -> Array:
    values = np.maximum(np.linalg.eigvalsh(_about_mean(grams))[:, ::-1], 1e-30)
    held = (values / values.sum(axis=1, keepdims=True)).mean(axis=0).cumsum()
    return np.asarray(np.log(np.interp(VARIANCE_SHARES, [0, *held], np.arange(len(held) + 1))))
