"""Normalisation: from the echoes of one side to an image in which plain seabed is 1.

Every function takes one side, with pings in rows and range increasing along them, or the `Seabed`
from an earlier step. NaN marks cells that were not recorded. No result depends on the gain.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from itlrs.inputs import Array, Rows, as_array, as_count, require_choice
from itlrs.sonar.filters import (
    Cells,
    Mask,
    Window,
    Zone,
    as_window,
    box_mean,
    box_sums,
    masked_mean,
    running_median,
)

#: The seabed is where echoes stay above this share of a ping's strong ones, for this share of the
#: range. The transmit pulse and fish are shorter.
BOTTOM_LEVEL, BOTTOM_RUN = 0.35, 1 / 16
#: A ping has dropped out below this share of its neighbours' level, or that of the whole side's.
DROPOUT, SILENCE = 0.55, 0.12
#: Highlights count toward the background only up to this many times it.
HIGHLIGHT = 2.5
#: The share of a mean over three cells in a smoothed one.
BLUR = 0.6
#: Nothing is divided by less than this share of the mean echo.
FAINTEST = 0.02


@dataclass(frozen=True)
class Seabed:
    """One side of a scene, on its way through normalisation.

    Attributes
    ----------
    image : ndarray of shape (n_pings, n_cells)
    valid : ndarray of bool
        False in the water column, in dropouts and where nothing was recorded.
    bottom : ndarray of shape (n_pings,)
        The column of the first echo from the seabed.
    altitude : ndarray of shape (n_pings,), optional
        In cells. It is given if columns are ground range; otherwise they are slant range, and
        `bottom` is the altitude.
    """

    image: Cells
    valid: Mask
    bottom: Array
    altitude: Array | None = None

    @classmethod
    def of(cls, side: "Side") -> "Seabed":
        """Finds the seabed in raw echoes, and scales them to a mean of 1."""
        if isinstance(side, Seabed):
            return side
        echoes, recorded = as_echoes(side)
        live = ~_dropouts(echoes)
        bottom = _bottom(echoes, live)
        valid = np.arange(echoes.shape[1]) > np.rint(bottom)[:, None]
        valid &= recorded & live[:, None]
        mean = float((echoes * valid).sum()) / max(int(np.count_nonzero(valid)), 1)
        return cls(echoes / (mean or 1), valid & (mean > 0), bottom)

    @property
    def weights(self) -> Cells:
        """`valid` as 0 and 1."""
        return self.valid.astype(np.float32)

    def geometry(self, rows: Rows, columns: Rows) -> tuple[Array, Array, Array]:
        """The altitude, the ground range and the slant range of these cells, in cells."""
        reach = columns.astype(np.float64) + 0.5
        if self.altitude is not None:
            return self.altitude[rows], reach, np.hypot(reach, self.altitude[rows])
        altitude = self.bottom[rows]
        return altitude, np.sqrt(np.maximum(reach**2 - altitude**2, 0)), reach

    def over(self, background: ArrayLike) -> "Seabed":
        """Divided by `background`."""
        divisor: Cells = np.maximum(background, FAINTEST, dtype=np.float32)
        return replace(self, image=self.image / divisor)


Side: TypeAlias = Seabed | ArrayLike


def as_echoes(side: ArrayLike, name: str = "side") -> tuple[Cells, Mask]:
    """Values up to 1 with 0 for NaN, and where they were not NaN."""
    array = as_array(side, name)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} holds {array.dtype} values; it must hold real numbers")
    if array.ndim != 2 or not array.size:
        raise ValueError(f"{name} has shape {array.shape}; it must be (n_pings, n_cells)")
    recorded = ~np.isnan(array)
    array = array if recorded.all() else np.where(recorded, array, 0)
    low, high = array.min(), array.max()
    if low < 0 or np.isinf(high):
        raise ValueError(
            f"{name} holds {low if low < 0 else high}; echoes must be finite and not negative. "
            "Convert decibels to amplitudes first"
        )
    return (array / (high or 1)).astype(np.float32, copy=False), recorded


def dropout_rows(side: ArrayLike) -> Mask:
    """Which pings are far darker than those around them, or lie next to one that is.

    Examples
    --------
    >>> side = np.ones((9, 50))
    >>> side[4] = 0
    >>> np.flatnonzero(dropout_rows(side))
    array([3, 4, 5])
    """
    return _dropouts(as_echoes(side)[0])


def _dropouts(echoes: Cells) -> Mask:
    levels = echoes.mean(axis=1)
    dark = levels < DROPOUT * running_median(levels, 41)
    dark |= levels <= SILENCE * np.sort(levels)[len(levels) * 9 // 10]
    return np.convolve(dark, [1, 1, 1])[1:-1] > 0


def track_bottom(side: ArrayLike) -> Array:
    """The column of each ping's first echo from the seabed, which ends the water column.

    Examples
    --------
    >>> side = np.ones((3, 100))
    >>> side[:, 2:30] = 0.05  # the water, after the transmit pulse
    >>> track_bottom(side)
    array([30., 30., 30.])
    """
    echoes, _ = as_echoes(side)
    return _bottom(echoes, ~_dropouts(echoes))


def _bottom(echoes: Cells, live: Mask) -> Array:
    echoes = box_mean(echoes, (3, 1))
    n, m = echoes.shape
    run = max(round(BOTTOM_RUN * m), 3)
    strong = (echoes >= echoes.mean(axis=1, keepdims=True)).astype(np.float32)
    level = np.einsum("ij,ij->i", echoes, strong) / np.maximum(strong.sum(axis=1), 1)
    bright = echoes > BOTTOM_LEVEL * level[:, None]
    sustained = bright & (box_sums(bright, 1, [Zone(0, m, 0, run, 1 / run)]) > 0.9)
    # A long pulse passes for seabed, unless water follows it.
    sustained[~sustained[:, min(run, m - 1)], :run] = False
    found = np.flatnonzero(sustained.any(axis=1) & live)
    if not found.size:
        return np.zeros(n)
    first = running_median(sustained.argmax(axis=1)[found], 21)
    return np.asarray(np.interp(np.arange(n), found, ndimage.uniform_filter1d(first, 5)))


def normalize_range(side: Side) -> Seabed:
    """Divides by the mean echo at each range past the bottom: attenuation and the beam pattern."""
    seabed = Seabed.of(side)
    # Along the bottom the beam pattern moves with the altitude; far out, attenuation does not.
    m = seabed.image.shape[1]
    shift = np.rint(seabed.bottom).astype(np.intp)
    places = np.maximum(np.arange(m) - shift[:, None], 0)
    weights = seabed.weights

    def totals(values: Cells) -> Array:
        total = np.zeros(m)
        for by in np.unique(shift):
            total[: m - by] += values[shift == by, by:].sum(axis=0)
        return total

    counts = np.maximum(totals(weights), 1)
    rough = (totals(seabed.image * weights) / counts).astype(np.float32)
    profile = totals(np.minimum(seabed.image, (2 * rough).take(places)) * weights) / counts
    return seabed.over(profile.astype(np.float32).take(places))


def normalize_pings(side: Side) -> Seabed:
    """Divides each ping by its own mean, which removes the bands that automatic gain leaves."""
    seabed = Seabed.of(side)
    weights = seabed.weights
    totals = np.einsum("ij,ij->i", np.clip(seabed.image, 0.2, HIGHLIGHT), weights)
    return seabed.over(((totals + 1) / (weights.sum(axis=1) + 1))[:, None])


def normalize_local(side: Side, window: Window = (41, 61)) -> Seabed:
    """Divides by the mean of a window much larger than an object: patches of sand and mud."""
    seabed = Seabed.of(side)
    mean = masked_mean(
        np.minimum(seabed.image, HIGHLIGHT), seabed.weights, as_window(window, "window"), 1
    )
    return seabed.over(np.maximum(mean, 0.1))


def normalize_streaks(side: Side) -> Seabed:
    """Removes faint streaks along the track, such as the surface's echo, and across it (roll)."""
    seabed = Seabed.of(side)
    weights = seabed.weights
    for window in (61, 3), (3, 121):
        seabed = seabed.over(masked_mean(np.clip(seabed.image, 0.5, 1.6), weights, window, 1))
    return seabed


def normalize_forward_backward(side: Side, length: int = 40) -> Seabed:
    """Divides by the mean before or after each cell in range, whichever is nearer to its own.

    Unlike a centred mean, this leaves no false highlight and shadow where the seabed changes.
    """
    seabed = Seabed.of(side)
    length, weights = as_count(length, "length", 1, 10**6), seabed.weights
    values, m = seabed.image * weights, weights.shape[1]
    here = masked_mean(seabed.image, weights, (5, 1), 1)
    before, after = (
        (box_sums(values, 5, [zone]) + 1e-3) / (box_sums(weights, 5, [zone]) + 1e-3)
        for zone in (Zone(0, m, -length, 0, 1), Zone(0, m, 1, length + 1, 1))
    )
    return seabed.over(np.where(abs(before - here) <= abs(after - here), before, after))


def normalize_median(side: Side, window: Window = (41, 61)) -> Seabed:
    """Divides by a low-pass median: that of about 9 by 9 smoothed cells spread over the window."""
    seabed = Seabed.of(side)
    steps = [max(size // 9, 1) for size in as_window(window, "window")]
    smooth = masked_mean(seabed.image, seabed.weights, (steps[0], steps[1]), 1)
    coarse = ndimage.median_filter(smooth[:: steps[0], :: steps[1]], 9, mode="nearest")
    spacing = 1 / np.array(steps)
    return seabed.over(
        ndimage.affine_transform(coarse, np.diag(spacing), 0, smooth.shape, order=1, mode="nearest")
    )


def normalize_log(side: Side) -> Seabed:
    """Compresses highlights by ``log2(1 + image)``, which leaves 0 and 1 as they are."""
    seabed = Seabed.of(side)
    return replace(seabed, image=np.log2(1 + seabed.image))


def smooth(side: Side) -> Seabed:
    """Blurs by about half a cell, so that little depends on how the image was resampled."""
    seabed = Seabed.of(side)
    image = np.where(seabed.valid, seabed.image, np.float32(1))
    for window in (3, 1), (1, 3):
        image += BLUR * (box_mean(image - 1, window) + 1 - image)
    return replace(seabed, image=np.maximum(image, 0))


def decimate(side: ArrayLike, factors: Window, how: Literal["sum", "max"] = "sum") -> Array:
    """Combines blocks of cells into one. Cells past the last whole block are dropped.

    Examples
    --------
    >>> decimate([[1, 2, 3, 4], [5, 6, 7, 8]], (2, 2), "max")
    array([[6., 8.]])
    """
    require_choice(how, "how", ("sum", "max"))
    n, m = as_echoes(side)[0].shape
    down, across = as_window(factors, "factors", (n, m))
    whole = np.asarray(side, np.float64)[: n - n % down, : m - m % across]
    blocks = whole.reshape(n // down, down, m // across, across)
    return np.asarray(getattr(blocks, how)(axis=(1, 3)))


STEPS: dict[str, Callable[[Seabed], Seabed]] = {
    "range": normalize_range,
    "pings": normalize_pings,
    "local": normalize_local,
    "streaks": normalize_streaks,
    "forward_backward": normalize_forward_backward,
    "median": normalize_median,
    "log": normalize_log,
    "smooth": smooth,
}


@dataclass(frozen=True)
class Normalizer:
    """Finds the seabed in one side, and applies these steps in turn.

    Parameters
    ----------
    steps : tuple of str
        From "range", "pings", "local", "streaks", "forward_backward", "median", "log" and "smooth".

    Examples
    --------
    >>> fading = np.ones((60, 1)) / np.linspace(1, 2, 100)
    >>> float(np.ptp(Normalizer()(fading).image).round(3))
    0.0
    """

    steps: tuple[str, ...] = ("range", "pings", "local", "streaks", "smooth")

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", tuple(self.steps))
        for step in self.steps:
            require_choice(step, "steps", STEPS)

    def __call__(self, side: ArrayLike) -> Seabed:
        seabed = Seabed.of(side)
        for step in self.steps:
            seabed = STEPS[step](seabed)
        return replace(seabed, image=np.where(seabed.valid, seabed.image, np.float32(1)))
