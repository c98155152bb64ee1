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

    sizes = (max(count // 8, 3), max(count // 3, 3), count)
    cosines, shares, wanted = [], [], int(SPECTRUM_SHARE * n_queries)
    for block in offsets(points, indices[:ANGLE_QUERIES], inside[:ANGLE_QUERIES]):
        block /= np.maximum(np.linalg.norm(block[:, -1:], axis=2, keepdims=True), 1e-150)
        block = _compact(block) if block.shape[2] > count else block
        cosines.append([_cosines(block[:, :size]) for size in sizes])
        shares.append([_variance_shares(block[:wanted, :size]) for size in sizes[1:]])
        wanted = max(wanted - len(block), 0)
    angles = np.concatenate(cosines, axis=1).mean(axis=1)
    angles[:, 1:] = -np.log(np.maximum(angles[:, 1:], 1e-4))  # as the log of a dimension
    spectra = [_spectrum(np.concatenate(each)) for each in zip(*shares, strict=True)]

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


def _compact(vectors: Array) -> Array:
    """The same vectors, in no more coordinates than there are of them."""
    gram = _gram(vectors)
    np.einsum("ijj->ij", gram)[:] = np.einsum("ijj->ij", gram) * (1 + 1e-11) + 1e-200
    return np.asarray(np.linalg.cholesky(gram))


def _gram(vectors: Array) -> Array:
    """The products of the rows or of the columns, whichever are fewer: they share a spectrum."""
    turned = vectors.transpose(0, 2, 1)
    return vectors @ turned if vectors.shape[1] < vectors.shape[2] else turned @ vectors


def _cosines(vectors: Array) -> Array:
    """The mean cosine of two neighbours, and its mean square about the point and their mean."""
    size, sums = vectors.shape[1], []
    for each in vectors, vectors - vectors.mean(axis=1, keepdims=True):
        units = each / np.sqrt(np.maximum(np.einsum("ijk,ijk->ij", each, each), 1e-30))[..., None]
        if each is vectors:
            sums.append(np.square(units.sum(axis=1)).sum(axis=1))
        sums.append(np.square(_gram(units)).sum(axis=(1, 2)))
    return np.asarray((np.transpose(sums) / size - 1) / (size - 1))


def _variance_shares(vectors: Array) -> Array:
    gram = _gram(vectors - vectors.mean(axis=1, keepdims=True))
    values = np.maximum(np.linalg.eigvalsh(gram)[:, ::-1], 1e-30)
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def _spectrum(shares: Array) -> Array:
    held = shares.mean(axis=0).cumsum()
    return np.asarray(np.log(np.interp(VARIANCE_SHARES, [0, *held], np.arange(len(held) + 1))))
