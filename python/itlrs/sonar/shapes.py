"""The neighbourhood of each candidate, and the outlines of its highlight and its shadow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from itlrs.inputs import Array
from itlrs.sonar.detecting import Peaks, compressed
from itlrs.sonar.filters import Cells, Mask, box_mean
from itlrs.sonar.normalizing import Seabed


class Span(NamedTuple):
    """The rows within `reach` of a peak, and the columns from `first` to `last` past it."""

    reach: int
    first: int
    last: int

    @property
    def shape(self) -> tuple[int, int]:
        return 2 * self.reach + 1, self.last - self.first + 1

    @property
    def offsets(self) -> NDArray[Any]:
        return np.mgrid[-self.reach : self.reach + 1, self.first : self.last + 1]

    def within(self, outer: "Span") -> tuple[slice, slice, slice]:
        """Its place in a stack of patches of `outer`."""
        top, left = outer.reach - self.reach, self.first - outer.first
        return slice(None), slice(top, top + self.shape[0]), slice(left, left + self.shape[1])


#: All that is looked at; where an object may reach; and where a typical one lies.
PATCH, OBJECT, WINDOW = Span(24, -24, 47), Span(12, -14, 39), Span(8, -10, 25)
#: Where the brightest cell of a highlight, and the darkest of a shadow, is looked for.
HIGHLIGHT_SEED, SHADOW_SEED = Span(2, -4, 1), Span(2, 1, 9)
#: An outline lies at this share of its peak, or this many deviations of the clutter if more.
OUTLINE, OUTLINE_DEVIATIONS = 0.45, 1.2
#: A shadow is followed for this many cells.
LONGEST_SHADOW = 160


@dataclass(frozen=True)
class Blobs:
    """A connected region for each candidate, by its moments in cells about the peak."""

    area: Array
    #: The mean of the values in it, and the largest.
    strength: Array
    peak: Array
    row: Array
    column: Array
    row_variance: Array
    column_variance: Array
    covariance: Array

    @classmethod
    def grown(cls, values: Cells, seed: Span, least: Array | float) -> "Blobs":
        """From the largest of `values`, which span `OBJECT`, within `seed`."""
        n, place = len(values), seed.within(OBJECT)
        seeds = values[place].reshape(n, -1)
        peak = seeds.max(axis=1)
        flat = np.zeros((3, 3, 3), bool)
        flat[1] = True
        regions, _ = ndimage.label(values > np.maximum(OUTLINE * peak, least)[:, None, None], flat)
        own = regions[place].reshape(n, -1)[np.arange(n), seeds.argmax(axis=1)]
        inside = (regions.reshape(n, -1) == np.where(own, own, -1)[:, None]).astype(np.float32)
        area, *sums = (inside @ _MOMENTS).T.astype(np.float64)
        count = np.maximum(area, 1)
        y, x, yy, xx, xy = (total / count for total in sums)
        strength = np.einsum("ij,ij->i", inside, values.reshape(n, -1)) / count
        # A cell has a variance of its own, which keeps a line's width above 0.
        return cls(area, strength, peak, y, x, yy - y * y + 1 / 12, xx - x * x + 1 / 12, xy - x * y)

    @property
    def axes(self) -> tuple[Array, Array]:
        """The lengths of the major and minor axes of the ellipse with these moments."""
        mean = (self.row_variance + self.column_variance) / 2
        half = np.hypot(self.row_variance - mean, self.covariance)
        return 4 * np.sqrt(mean + half), 4 * np.sqrt(np.maximum(mean - half, 1 / 12))


_Y, _X = OBJECT.offsets.reshape(2, -1)
_MOMENTS = np.transpose([_X**0, _Y, _X, _Y * _Y, _X * _X, _X * _Y]).astype(np.float32)
_AROUND = np.ones((1, *PATCH.shape), np.float32)
_AROUND[WINDOW.within(PATCH)] = 0


class Neighborhoods:
    """Patches around some peaks of one side, and what is measured on them, each on first use.

    Parameters
    ----------
    seabed : Seabed
    response : ndarray
        The detector's.
    peaks : Peaks
        All of the side's, strongest first.
    chosen : ndarray of int, optional
        The peaks to describe. By default all.
    """

    def __init__(
        self, seabed: Seabed, response: Cells, peaks: Peaks, chosen: NDArray[Any] | None = None
    ) -> None:
        self.seabed, self.all_peaks, self._response = seabed, peaks, response
        self.ranks = np.arange(len(peaks)) if chosen is None else chosen
        self.peaks = peaks.take(self.ranks)

    def take(self, which: NDArray[Any]) -> "Neighborhoods":
        return Neighborhoods(self.seabed, self._response, self.all_peaks, self.ranks[which])

    def _patches(self, image: Cells | Mask, outside: float, span: Span = PATCH) -> Cells:
        n, m = image.shape
        padded = np.full((n + span.shape[0], m + span.shape[1]), outside, np.float32)
        padded[span.reach :, -span.first :][:n, :m] = image
        return sliding_window_view(padded, span.shape)[self.peaks.rows, self.peaks.columns]

    @cached_property
    def image(self) -> Cells:
        return self._patches(self.seabed.image, 1)

    @cached_property
    def response(self) -> Cells:
        return self._patches(self._response, 0)

    @cached_property
    def valid(self) -> Cells:
        return self._patches(self.seabed.valid, 0)

    @cached_property
    def contrast(self) -> Cells:
        return compressed(self.image)

    @cached_property
    def smooth(self) -> Cells:
        """`contrast` over 3 by 3 cells."""
        return self._patches(self._smooth_side, 0)

    @cached_property
    def _smooth_side(self) -> Cells:
        return box_mean(compressed(self.seabed.image), (3, 3))

    @cached_property
    def _around(self) -> Cells:
        weights = self.valid * _AROUND
        return np.asarray(weights / (weights.sum(axis=(1, 2), keepdims=True) + 1))

    def around(self, patches: NDArray[Any]) -> Array:
        """The mean of each patch over the seabed outside `WINDOW`."""
        return np.asarray(np.einsum("ijk,ijk->i", patches, self._around), np.float64)

    @cached_property
    def deviation(self) -> Array:
        """The root mean square of `contrast` around each candidate."""
        return np.sqrt(self.around(self.contrast**2)) + 0.01

    @cached_property
    def clutter(self) -> Array:
        """The root mean square of `smooth` around each candidate."""
        return np.sqrt(self.around(self.smooth**2)) + 0.005

    @cached_property
    def highlight(self) -> Blobs:
        values = self.smooth[OBJECT.within(PATCH)]
        return Blobs.grown(values, HIGHLIGHT_SEED, OUTLINE_DEVIATIONS * self.clutter)

    @cached_property
    def shadow(self) -> Blobs:
        values = -self.smooth[OBJECT.within(PATCH)]
        return Blobs.grown(values, SHADOW_SEED, OUTLINE_DEVIATIONS * self.clutter)

    @cached_property
    def shadow_length(self) -> Array:
        """The cells past the peak over which it stays dark, in the best of five rows."""
        lines = self._patches(self._smooth_side, 0, Span(2, 0, LONGEST_SHADOW))[:, :, 1:]
        level = np.maximum(self.shadow.peak / 2, self.clutter)[:, None, None]
        darkness = np.cumsum(-lines - level, axis=2).max(axis=1)
        end = darkness.argmax(axis=1)
        return np.where(self.shadow.area > 0, end + 1.0, 0)

    @property
    def size(self) -> Array:
        """The length of the highlight, or the shadow's extent along the track if that is more."""
        longest = np.maximum(self.highlight.axes[0] ** 2 / 16, self.shadow.row_variance)
        return np.asarray(np.sqrt(12 * longest))

    @property
    def height(self) -> Array:
        """In cells, from the shadow by similar triangles. NaN without a shadow or an altitude."""
        altitude, _, _ = self.seabed.geometry(self.peaks.rows, self.peaks.columns)
        height = altitude * self.shadow_length / (self.peaks.columns + 1 + self.shadow_length)
        return np.where(height > 0, height, np.nan)
