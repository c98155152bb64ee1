"""Features of candidates: the 61 of Table 2-3, and others that real scenes call for.

Each group yields a name and a column at a time. None changes if the pings are reversed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import Array, as_count, require_choice
from itlrs.sonar.filters import Cells
from itlrs.sonar.scenes import SIDE_CELLS
from itlrs.sonar.shapes import (
    OBJECT,
    PATCH,
    WINDOW,
    Blobs,
    Neighborhoods,
    Span,
)

Columns: TypeAlias = Iterator[tuple[str, NDArray[Any]]]

#: Table 2-3 gives no thresholds or windows. These are ours.
NORMALIZED_LEVELS = (0.2, 0.35, 0.5, 0.7, 0.85, 1.2, 1.5, 2.0, 2.5, 3.2)
RESPONSE_LEVELS = (1, 2, 3, 4, 5, 6, 7, 9, 11, 14)
BRIGHT, DETECTED = 1.8, 4.5
SURROUND = Span(14, -18, 33)
#: Before the object, its highlight, and its shadow.
ZONES = (Span(2, -10, -4), Span(2, -3, 0), Span(2, 2, 10))
#: The table says to ignore it.
UNTRAINED = "Nclusters"


def table_2_3(near: Neighborhoods) -> Columns:
    """The Coastal Systems Station's baseline set, in the table's order."""
    sources = {"nor": (near.image, NORMALIZED_LEVELS), "mf": (near.response, RESPONSE_LEVELS)}
    image, response = (patches[WINDOW.within(PATCH)] for patches, _ in sources.values())
    detection = Blobs.grown(near.response[OBJECT.within(PATCH)], Span(0, 0, 0), 0)
    bright = image > BRIGHT

    yield "Npix_nor", bright.sum(axis=(1, 2))
    yield "Npix_mf", (response > DETECTED).sum(axis=(1, 2))
    yield "Max_pix_nor", image.max(axis=(1, 2))
    yield "Max_pix_mf", response.max(axis=(1, 2))
    yield "HiLite_str_nor", near.highlight.strength
    yield "HiLite_str_mf", detection.strength
    for source, blobs in ("nor", near.highlight), ("mf", detection):
        yield from zip((f"Max_eig_{source}", f"Min_eig_{source}"), blobs.axes, strict=True)
    yield "Shadow_len", near.shadow_length
    yield "Shadow_str", near.shadow.strength
    yield "Max_pix_clu_mf", detection.peak
    yield "Npix_clu", detection.area
    yield UNTRAINED, np.full(len(image), np.count_nonzero(near.all_peaks.scores > DETECTED))

    inner, outer = (
        {name: _counts(patches[span.within(PATCH)], at) for name, (patches, at) in sources.items()}
        for span in (WINDOW, SURROUND)
    )
    ratio = image[0].size / (np.prod(SURROUND.shape) - image[0].size)
    for name in sources:
        yield from _numbered(f"N{name}", inner[name])
    for name in sources:
        yield from _numbered(f"N{name}_diff", inner[name] - ratio * (outer[name] - inner[name]))
    for name, (patches, _) in sources.items():
        means = [patches[zone.within(PATCH)].mean(axis=(1, 2)) for zone in ZONES]
        yield from _numbered(f"Avg_{name}", np.transpose(means))


def _counts(patches: Cells, levels: tuple[float, ...]) -> NDArray[Any]:
    above = patches.reshape(len(patches), 1, -1) > np.array(levels, np.float32)[:, None]
    return np.asarray(np.bitwise_count(np.packbits(above, axis=2)).sum(axis=2, dtype=np.int32))


def _numbered(name: str, table: NDArray[Any]) -> Columns:
    columns = table.reshape(len(table), -1).T
    return ((f"{name}({at})", column) for at, column in enumerate(columns, 1))


def place(near: Neighborhoods) -> Columns:
    """Where it lies in the swath, which sets the shadow that an object casts."""
    rows, columns = near.peaks.rows, near.peaks.columns
    altitude, _, slant = near.seabed.geometry(rows, columns)
    yield "range", columns / near.seabed.image.shape[1]
    yield "past_bottom", np.log(np.maximum(slant - altitude, 1))
    yield "grazing", np.log(slant / np.maximum(altitude, 5) + 0.1)
    yield "seabed_near", near.valid[Span(6, -8, 11).within(PATCH)].mean(axis=(1, 2))
    yield "seabed_around", near.valid.mean(axis=(1, 2))


def clutter(near: Neighborhoods) -> Columns:
    """The texture around it, and the other candidates: rocks come in fields."""
    contrast, smooth = near.contrast, near.smooth
    yield "deviation", np.log(near.deviation)
    yield "smooth_deviation", np.log(near.clutter)
    squares = smooth * smooth
    yield "skewness", np.arcsinh(near.around(squares * smooth) / near.clutter**3)
    yield "kurtosis", np.log(near.around(squares * squares) / near.clutter**4 + 0.1)
    yield "glints", np.log(near.around(np.maximum(contrast - 0.4, 0)) + 1e-3)
    yield "pits", np.log(near.around(np.maximum(-0.6 - contrast, 0)) + 1e-3)
    yield "response_around", np.log(near.around(near.response**2) + 0.01)

    frames = frames_in(near.seabed.image)
    own, others = near.peaks, near.all_peaks.take(slice(round(90 * frames)))
    apart = np.hypot(own.rows[:, None] - others.rows, own.columns[:, None] - others.columns)
    rivals = np.where(apart > 0, others.scores, 0)
    yield "strength", np.log(own.scores)
    for reach in 25, 50, 100:
        yield f"rival_within({reach})", np.log1p((rivals * (apart < reach)).max(axis=1))
    for reach in 25, 60:
        crowd = np.exp(-((apart / reach) ** 2)) * np.maximum(rivals - 4, 0)
        yield f"crowd_within({reach})", np.log1p(crowd.sum(axis=1))
    for rank in 1, 5, 20:
        level = others.scores[min(round(rank * frames), len(others) - 1)]
        yield f"strength_at_rank({rank})", np.full(len(own), np.log(level))
    yield "rank", np.log1p(near.ranks / frames)
    yield "equals", np.log1p((others.scores > 0.7 * own.scores[:, None]).sum(axis=1) / frames)


def frames_in(side: NDArray[Any]) -> float:
    """How many sides of a square image have the area of this one, and at least 1."""
    return max(side.size / (2 * SIDE_CELLS**2), 1)


def _bands(offsets: NDArray[Any], edges: tuple[int, ...]) -> Cells:
    """A matrix that averages over the `offsets` between each two edges."""
    bands = np.array([(low <= offsets) & (offsets < high) for low, high in pairwise(edges)])
    return np.asarray(bands / bands.sum(axis=1, keepdims=True), np.float32)


_DOWN, _OUT = OBJECT.offsets[0, :, 0], OBJECT.offsets[1, 0]
_FINE = _bands(abs(_DOWN), (0, 2, 4, 7, 12)), _bands(_OUT, (-12, -6, -2, 1, 4, 8, 14, 24, 40)).T
_COARSE = _bands(abs(_DOWN), (0, 3, 7, 12)), _bands(_OUT, (-10, -3, 3, 10, 24)).T


def layout(near: Neighborhoods) -> Columns:
    """How bright, dark and edged it is in zones that fold about its axis."""
    contrast = near.contrast[OBJECT.within(PATCH)]
    standard = contrast / near.deviation.astype(np.float32)[:, None, None]
    yield from _numbered("mean", _FINE[0] @ contrast @ _FINE[1])
    for name, excess in ("bright", standard - 0.5), ("dark", -0.5 - standard):
        yield from _numbered(name, np.sqrt(_FINE[0] @ np.maximum(excess, 0) @ _FINE[1]))

    slopes: Any = np.gradient(near.contrast, axis=(1, 2))
    energies = []
    for name, slope in zip(("along", "across"), slopes, strict=True):
        squares = slope * slope
        usual = near.around(squares) + 1e-5
        energies.append(_COARSE[0] @ squares[OBJECT.within(PATCH)] @ _COARSE[1])
        yield f"roughness_{name}", np.log(usual / near.deviation**2)
        yield from _numbered(f"edges_{name}", np.log(energies[-1] / usual[:, None, None] + 0.05))
    oblique = _COARSE[0] @ (slopes[0] * slopes[1])[OBJECT.within(PATCH)] @ _COARSE[1]
    yield from _numbered("edges_oblique", abs(oblique) / (sum(energies) + 1e-4))


#: The sizes of the boxes that are fitted to the highlight and to the shadow.
BOXES = ((1, 1), (3, 3), (3, 7), (3, 15), (7, 3), (7, 7), (5, 25), (11, 7), (7, 15))


def _sliding(offsets: NDArray[Any], centres: range, size: int) -> Cells:
    return np.asarray((abs(offsets - np.array(centres)[:, None]) <= size // 2) / size, np.float32)


_BOXES = [
    (_sliding(_DOWN, range(-4, 5), height), _sliding(_OUT, range(-8, 20), width).T)
    for height, width in BOXES
]


def boxes(near: Neighborhoods) -> Columns:
    """The brightest box of each size just before the peak, and the darkest past it."""
    contrast = near.contrast[OBJECT.within(PATCH)]
    for size, (down, out) in zip(BOXES, _BOXES, strict=True):
        means = down @ contrast @ out
        for name, best in ("highlight", means[:, :, :11]), ("shadow", -means[:, :, 8:]):
            depth = best.max(axis=(1, 2))
            yield f"{name}_box{size}", depth
            yield f"{name}_box_over_clutter{size}", np.arcsinh(depth / near.clutter / 3)


LINES, LINE_LENGTHS, DIRECTIONS = Span(12, -12, 12), (4, 8), 8


def _line_filters() -> Cells:
    """Ridges, by half-length, direction and place. Direction 0 runs along the track."""
    y, x = LINES.offsets
    angles, filters = np.arange(DIRECTIONS) * np.pi / DIRECTIONS, []
    for half, angle, dy, dx in product(LINE_LENGTHS, angles, (-3, 0, 3), (-5, -3, -2, -1, 0, 1, 3)):
        along = (y - dy) * np.cos(angle) + (x - dx) * np.sin(angle)
        across = ((x - dx) * np.cos(angle) - (y - dy) * np.sin(angle)) / 1.2
        ridge = np.exp(-((along / half) ** 4) - across**2 / 2) * (1 - across**2)
        ridge -= ridge.mean()
        filters.append(ridge.ravel() / np.linalg.norm(ridge))
    return np.transpose(filters).astype(np.float32)


_LINES = _line_filters()


def lines(near: Neighborhoods) -> Columns:
    """The best straight bright and dark lines through it: made things have them."""
    n = len(near.peaks)
    responses = near.contrast[LINES.within(PATCH)].reshape(n, -1) @ _LINES
    responses = responses.reshape(n, len(LINE_LENGTHS), DIRECTIONS, -1)
    for name, turned in ("ridge", responses.max(axis=3)), ("trough", -responses.min(axis=3)):
        best = np.maximum(turned.max(axis=2), 0.01)
        yield from _numbered(name, np.log(best))
        yield from _numbered(f"{name}_over_clutter", np.log(best / near.deviation[:, None]))
        others = {
            "mean": turned.mean(axis=2),
            "least": turned.min(axis=2),
            "along": turned[:, :, 0],
            "across": turned[:, :, DIRECTIONS // 2],
            "oblique": turned[:, :, DIRECTIONS // 4 :: DIRECTIONS // 2].max(axis=2),
        }
        for direction, response in others.items():
            yield from _numbered(f"{name}_{direction}", response / best)


def shape(near: Neighborhoods) -> Columns:
    """The outlines of the highlight and the shadow."""
    for name, blobs in ("highlight", near.highlight), ("shadow", near.shadow):
        (major, minor), variances = blobs.axes, (blobs.row_variance, blobs.column_variance)
        yield f"{name}_area", np.log(blobs.area + 0.5)
        yield from _numbered(f"{name}_extent", np.log([major, minor, *variances]).T)
        yield f"{name}_tilt", abs(blobs.covariance) / np.sqrt(variances[0] * variances[1])
        yield f"{name}_fill", blobs.area / (major * minor)
        yield f"{name}_offset_along", abs(blobs.row)
        yield f"{name}_offset_across", blobs.column
        yield f"{name}_evenness", blobs.strength / np.maximum(blobs.peak, 0.05)


GROUPS: dict[str, Callable[[Neighborhoods], Columns]] = {
    group.__name__: group for group in (table_2_3, place, clutter, layout, boxes, lines, shape)
}


@dataclass(frozen=True)
class Features:
    """Describes candidates, by these groups of features.

    Parameters
    ----------
    groups : tuple of str
        From "table_2_3", "place", "clutter", "layout", "boxes", "lines" and "shape".
    """

    groups: tuple[str, ...] = tuple(GROUPS)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", tuple(self.groups))
        as_count(len(self.groups), "the number of groups", 1, len(GROUPS))
        for group in self.groups:
            require_choice(group, "groups", GROUPS)

    def named(self, near: Neighborhoods) -> dict[str, NDArray[Any]]:
        """Every feature's column by its name, for one candidate or more."""
        return {name: column for group in self.groups for name, column in GROUPS[group](near)}

    def __call__(self, near: Neighborhoods) -> Array:
        """The table to train on, which leaves out number 15 of Table 2-3."""
        columns = [column for name, column in self.named(near).items() if name != UNTRAINED]
        return np.array(columns, np.float64).T
