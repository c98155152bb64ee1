"""Distinct rows, and the nearest neighbours among them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, Rows

#: Up to this many columns, a k-d tree beats comparing all pairs.
TREE_COLUMNS = 6
#: Offsets to neighbours are formed in blocks of about this many values.
BLOCK_VALUES = 1 << 17


def some_distinct(table: Array, most: int) -> Array:
    """At most `most` distinct rows in a fixed random order.

    Each row's place follows from its index alone, so rows added at the end displace few others.
    """
    order = np.argsort(np.random.default_rng(0).random(len(table)))
    for count in (2 * most, len(table)):
        rows = table[order[:count]] + 0.0  # so that -0.0 has the bytes of 0.0
        firsts = np.sort(np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True)[1])
        if len(firsts) >= most or count >= len(table):
            break
    return np.asarray(rows[firsts[:most]])


def centred(points: Array) -> tuple[Array, float]:
    """`points` about their median, in a unit that keeps their squares in range, and that unit."""
    points = points - np.median(points, axis=0)
    sizes = np.abs(points).max(axis=1)
    unit = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
    return (points / unit).clip(-1e100, 1e100), unit


def nearest(points: Array, n_queries: int, count: int) -> tuple[Array, Rows]:
    """For the first `n_queries` points, the distances and indices of the `count` nearest others."""
    from sklearn.neighbors import NearestNeighbors

    algorithm = "kd_tree" if points.shape[1] <= TREE_COLUMNS else "brute"
    search = NearestNeighbors(n_neighbors=count + 1, algorithm=algorithm).fit(points)
    indices = search.kneighbors(points[:n_queries], return_distance=False)
    # The search's own distances come from dot products, which lose the smallest ones.
    squares = [np.einsum("ijk,ijk->ij", block, block) for block in offsets(points, indices)]
    distances = np.sqrt(np.concatenate(squares))
    order = np.argsort(distances, axis=1)[:, 1:]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def offsets(points: Array, indices: Rows, kept: ArrayLike = True) -> Iterator[Array]:
    """From each `kept` one of the first points to those in its row of `indices`, in blocks."""
    step = max(BLOCK_VALUES // (indices.shape[1] * points.shape[1]), 1)
    rows = np.flatnonzero(np.broadcast_to(kept, len(indices)))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        yield points[indices[some]] - points[some, None]
