"""Splits for cross-validation that keep overlapping frames together."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from itlrs.inputs import Rows, as_count, as_numbers
from itlrs.sonar.filters import Cells, area_means, box_mean
from itlrs.sonar.normalizing import as_echoes
from itlrs.sonar.scoring import as_groups

#: Frames are compared at this size, through this many rows from each end.
SKETCH_WIDTH, END_ROWS = 96, 6
#: Frames overlap if an end of one correlates this well with some rows of the other.
SAME = 0.6


def sketch(image: ArrayLike) -> Cells:
    """The fine texture of an image's two ends, at a size that is cheap to compare."""
    echoes, _ = as_echoes(image, "image")
    n, m = echoes.shape
    rows = max(round(2 * SKETCH_WIDTH * n / m), END_ROWS)
    for count in SKETCH_WIDTH, rows:
        edges = np.linspace(0, echoes.shape[1], count + 1)
        echoes = area_means(echoes, np.tile(edges, (len(echoes), 1))).T
    small = np.log(echoes + 0.1 * echoes.mean() + 1e-9)
    for window in (9, 1), (1, 9):
        small -= box_mean(small, window) / box_mean(np.ones_like(small), window)
    small /= np.sqrt((small * small).mean(axis=0) + 1e-5)
    half = 2 * SKETCH_WIDTH
    return np.asarray(np.tanh(small if rows <= 2 * half else np.r_[small[:half], small[-half:]]))


def overlap_groups(images: Iterable[ArrayLike]) -> Rows:
    """A number for each image, shared by those that show some of the same pings."""
    return linked([sketch(image) for image in images])


def linked(sketches: Sequence[Cells]) -> Rows:
    as_count(len(sketches), "the number of images")

    def stretches(small: Cells) -> Cells:
        flat = sliding_window_view(small, END_ROWS, axis=0).reshape(-1, END_ROWS * SKETCH_WIDTH)
        # Rows with next to no texture, such as blank ones, match nothing.
        return np.asarray(flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 6))

    ends = np.concatenate([stretches(small)[[0, -1]] for small in sketches])
    links = [
        (ends @ stretches(small).T).reshape(len(sketches), -1).max(axis=1) for small in sketches
    ]
    return np.asarray(connected_components(np.array(links) > SAME)[1], np.intp)


def grouped_folds(groups: ArrayLike, n_objects: ArrayLike, n_splits: int = 5) -> Rows:
    """A fold for each scene, such that groups stay whole and objects are spread evenly.

    Examples
    --------
    >>> grouped_folds(["a", "a", "b", "c"], [2, 1, 2, 1], 2)
    array([0, 0, 1, 1])
    """
    counts, _ = as_numbers(n_objects, "n_objects")
    codes = as_groups(groups, counts.size)
    # Among equals, and for groups without objects, the number of scenes decides.
    loads = np.transpose([np.bincount(codes, counts.ravel()), np.bincount(codes)])
    totals = np.zeros((as_count(n_splits, "n_splits", 2, 1000), 2))
    folds = np.zeros(len(loads), np.intp)
    for group in np.lexsort(-loads.T[::-1]):
        folds[group] = np.lexsort(totals.T[::-1] if loads[group, 0] else totals.T)[0]
        totals[folds[group]] += loads[group]
    return folds[codes]
