"""Detection: a response at every cell of a normalised side, and its peaks as candidates."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from itlrs.inputs import Array, Rows, as_count
from itlrs.sonar.filters import Cells, Window, Zone, as_window, box_mean, box_sums, local_maxima
from itlrs.sonar.normalizing import Seabed, Side

#: Echoes are compressed as log(image + this), so that a shadow's depth is bounded.
SHADOW_FLOOR = 0.2
#: A side whose compressed echoes vary by less than this is blank: what is left is rounding.
BLANK = 1e-3
#: The bands of range that each have their own length of shadow.
BANDS = 8
#: Each zone's weight, for a sum that is scaled to unit noise.
PRE_TARGET, HIGHLIGHT, SHADOW = -0.1, 0.9, -1.0
#: A response is judged against those in this window, and for this share against the whole side's.
CLUTTER_WINDOW, OVERALL = (81, 61), 0.4
#: Peaks closer than half of this are one contact.
CLUSTER_WINDOW = (11, 19)
#: So are two of this many strongest, if the response between them keeps this share of the weaker.
RIDGE_PEAKS, RIDGE = 128, 0.6


class Template(NamedTuple):
    """An object's extent in cells: along the track, and its highlight and shadow at mid-range."""

    height: int
    highlight: int
    shadow: int


TEMPLATES = (
    Template(3, 2, 5),
    Template(3, 3, 10),
    Template(7, 3, 7),
    Template(5, 4, 18),
    Template(11, 4, 12),
)


def compressed(image: Cells) -> Cells:
    """The logarithm of a normalised image, with a floor: 0 for plain seabed."""
    return np.log((image + SHADOW_FLOOR) * (1 / (1 + SHADOW_FLOOR)))


def _contrast(seabed: Seabed) -> Cells | None:
    """The compressed image about its mean, 0 where it is not valid. None if it is blank."""
    weights, contrast = seabed.weights, compressed(seabed.image)
    count = max(int(np.count_nonzero(seabed.valid)), 1)
    contrast -= np.vdot(contrast, weights) / count
    contrast *= weights
    return contrast if np.vdot(contrast, contrast) > count * BLANK**2 else None


@dataclass(frozen=True)
class MatchedFilter:
    """Dobeck's range-dependent nonlinear matched filter, over several sizes of object.

    Along the range, each template has a pre-target zone, a highlight, a dead zone of one cell
    that counts for nothing, and a shadow that grows with range. It is applied to the logarithm of
    the image, so one glint cannot stand in for an object. The response is the best template's,
    in units of that template's mean absolute response nearby. It peaks where the highlight ends.

    Parameters
    ----------
    templates : tuple of (height, highlight, shadow)
        In cells.
    """

    templates: tuple[Template, ...] = TEMPLATES

    def __post_init__(self) -> None:
        sizes = [[as_count(size, "templates", 1, 1000) for size in row] for row in self.templates]
        as_count(len(sizes), "the number of templates", 1, 100)
        object.__setattr__(self, "templates", tuple(Template(*row) for row in sizes))

    def __call__(self, side: Side) -> Cells:
        seabed = Seabed.of(side)
        contrast, weights = _contrast(seabed), seabed.weights
        best = np.zeros_like(weights)
        if contrast is None:
            return best
        share = (1 - OVERALL) / (box_mean(weights, CLUTTER_WINDOW) + 1e-3)
        count = int(np.count_nonzero(seabed.valid))
        for template in self.templates:
            response = box_sums(contrast, template.height, _zones(template, best.shape[1]))
            response *= weights
            size = np.abs(response)
            clutter = box_mean(size, CLUTTER_WINDOW)
            clutter *= share
            clutter += OVERALL * size.sum() / count + BLANK
            response /= clutter
            np.maximum(best, response, out=best)
        return best


def _zones(template: Template, width: int) -> list[Zone]:
    _, highlight, shadow = template
    zones = [
        Zone(0, width, 1 - 3 * highlight, 1 - highlight, PRE_TARGET / math.sqrt(2 * highlight)),
        Zone(0, width, 1 - highlight, 1, HIGHLIGHT / math.sqrt(highlight)),
    ]
    for band, (start, stop) in enumerate(pairwise(width * at // BANDS for at in range(BANDS + 1))):
        length = max(round(shadow * (0.3 + 1.3 * (band + 0.5) / BANDS)), 2)
        zones.append(Zone(start, stop, 2, 2 + length, SHADOW / math.sqrt(length)))
    return zones


@dataclass(frozen=True)
class CFAR:
    """The two-parameter constant-false-alarm-rate detector of (2-1).

    The response is the mean of the test window less that of the band around the guard window,
    over the band's standard deviation. It looks for highlights only.

    Parameters
    ----------
    test, guard, outer : (int, int)
        Odd sizes in cells, along the track and in range.
    """

    test: Window = (3, 3)
    guard: Window = (15, 21)
    outer: Window = (41, 41)

    def __post_init__(self) -> None:
        for name, window in list(vars(self).items()):
            object.__setattr__(self, name, tuple(size | 1 for size in as_window(window, name)))
        if not (np.diff([self.test, self.guard, self.outer], axis=0) >= [[0], [1]]).all():
            raise ValueError(f"{self} needs test within guard, and guard inside outer")

    def __call__(self, side: Side) -> Cells:
        seabed = Seabed.of(side)
        weights = seabed.weights
        excess = (seabed.image - 1) * weights

        def band(values: Cells) -> Cells:
            outer, guard = (box_mean(values, w) * math.prod(w) for w in (self.outer, self.guard))
            return outer - guard

        count = np.maximum(band(weights), 1)
        mean = band(excess) / count
        deviation = np.sqrt(np.maximum(band(excess * excess) / count - mean * mean, BLANK**2))
        test = box_mean(excess, self.test) / np.maximum(box_mean(weights, self.test), 1e-6)
        return np.where(abs(test - mean) > BLANK, (test - mean) / deviation * weights, 0)


@dataclass(frozen=True)
class Peaks:
    """Candidates in one side, strongest first."""

    rows: Rows
    columns: Rows
    scores: Array

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Rows | slice) -> "Peaks":
        return Peaks(self.rows[which], self.columns[which], self.scores[which])


def cluster(response: Cells, window: Window = CLUSTER_WINDOW) -> Peaks:
    """One peak for each cluster of positive responses: the cell that is largest in its `window`.

    A long object has several such peaks. One that a ridge joins to a stronger one is dropped.

    Examples
    --------
    >>> response = np.zeros((40, 40))
    >>> response[5, 5:8], response[30, 20] = [1, 3, 2], 4
    >>> cluster(response).columns
    array([20,  6])
    """
    window = as_window(window, "window")
    if np.ndim(response) != 2 or not np.isfinite(response).all():
        raise ValueError("response must be a 2-D array of finite numbers")
    rows, columns = local_maxima(response, window)
    scores = np.asarray(response)[rows, columns].astype(np.float64)
    peaks = Peaks(rows, columns, scores).take(np.argsort(-scores, kind="stable"))
    places = np.c_[peaks.rows, peaks.columns][:RIDGE_PEAKS]
    near = [
        abs(axis[:, None] - axis) <= 2 * size for axis, size in zip(places.T, window, strict=True)
    ]
    weaker, stronger = np.nonzero(np.tril(near[0] & near[1], -1))
    way = np.rint(np.linspace(places[weaker], places[stronger], 2 * max(window))).astype(np.intp)
    lowest = np.asarray(response)[way[..., 0], way[..., 1]].min(axis=0)
    return peaks.take(
        np.delete(np.arange(len(peaks)), weaker[lowest > RIDGE * peaks.scores[weaker]])
    )
