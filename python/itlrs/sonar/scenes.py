"""Scenes, and the strips of square cells that every stage works on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from itlrs.inputs import Array, as_array, as_number, require_choice
from itlrs.sonar.filters import Cells
from itlrs.sonar.normalizing import as_echoes
from itlrs.sonar.reading import Sides, find_sides

#: An image of unknown scale gets this many cells a side: all that a 416-pixel frame has.
SIDE_CELLS = 208
#: The templates suit an object of this many cells, which by default is this many metres.
OBJECT_CELLS, OBJECT_SIZE = 14, 2.0
#: A long scene is cut into blocks of at most this many rows, which see this many more each way.
BLOCK_ROWS, MARGIN = 480, 48
#: The fewest cells in range that hold an object and its surroundings, and the most to work on.
MIN_CELLS, MAX_CELLS = 16, 16_384
#: Data is stretched over at most this many cells for each sample.
MAX_STRETCH = 4

#: Columns of the contact list by name, each with one value for each place.
Places: TypeAlias = dict[str, NDArray[Any]]


class View(NamedTuple):
    """A change of scale along the track and in range, and of contrast, to train on."""

    along: float = 1.0
    across: float = 1.0
    gamma: float = 1.0


class Block(NamedTuple):
    """Rows of a scene's cells. Those from `start` to `stop` are its own, the rest its margins."""

    first: int
    start: int
    stop: int
    last: int

    @classmethod
    def covering(cls, rows: int) -> list["Block"]:
        count = 1 if rows <= BLOCK_ROWS + 2 * MARGIN else math.ceil(rows / BLOCK_ROWS)
        edges = [rows * at // count for at in range(count + 1)]
        return [cls(max(a - MARGIN, 0), a, b, min(b + MARGIN, rows)) for a, b in pairwise(edges)]


@dataclass(frozen=True)
class Strip:
    """One side of one block, with range increasing along its rows."""

    side: str
    cells: Cells
    #: The same seabed as finely as it was recorded, for pictures.
    detail: NDArray[Any]
    #: From rows and columns of `cells`, with a cell's centre at a half.
    locate: Callable[[NDArray[Any], NDArray[Any]], Places]
    #: In cells, if the columns are ground range.
    altitude: Array | None = None


@dataclass(frozen=True)
class Grid:
    """A scene at one size of cell."""

    #: The rows, and the most columns of a side.
    shape: tuple[int, int]
    #: In metres, or NaN.
    cell: float
    #: How many images it counts as, for a rate of false alarms.
    images: float
    sides: tuple[str, ...]
    strips: Callable[[Block], list[Strip]]
    #: The row of cells at a y of the scene.
    row_at: Callable[[Array], Array]


class Scene(ABC):
    """An image or a recording."""

    name: str
    #: Of the image, or of the recording's waterfall.
    shape: tuple[int, int]
    #: The metres between samples in range, if known.
    pixel_size: float | None
    #: How many of them a side has.
    samples: int
    #: What was wrong with it, short of an error.
    notes: tuple[str, ...] = ()

    def way(self, count: int) -> Places:
        """The positions of up to `count` points along the track, if it has any."""
        return {}

    @abstractmethod
    def grid(self, cell: float | None, view: View) -> Grid:
        """The scene in cells of `cell` metres, or of a share of its range."""

    def require_cells(self, columns: int, samples: float, cell: float | None) -> None:
        if MIN_CELLS <= columns <= min(MAX_CELLS, MAX_STRETCH * samples):
            return
        if cell is None:
            cause = f"it is too small, with {samples:.0f} pixels a side; {MIN_CELLS} are needed"
        elif columns < MIN_CELLS:
            cause = f"its range of {columns * cell:.3g} m is too short for cells of {cell:.3g} m"
        elif columns > MAX_CELLS:
            cause = f"its range is more than {MAX_CELLS:,} cells of {cell:.3g} m"
        else:
            cause = (
                f"its samples of {self.pixel_size:.3g} m are too coarse for cells of {cell:.3g} m"
            )
        raise ValueError(f"{self.name}: {cause}")


class ImageScene(Scene):
    """An image with pings in rows, port on the left, and the track in the middle or at one edge.

    Parameters
    ----------
    image : array-like of shape (n_pings, n_samples)
    pixel_size : float, optional
        The side of a pixel in metres. Without it, objects are sized as a share of the range.
    sides : {"auto", "both", "port", "starboard"}
    name : str
        What errors call it.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        pixel_size: float | None = None,
        sides: Sides = "auto",
        name: str = "image",
    ) -> None:
        require_choice(sides, "sides", get_args(Sides))
        self.name, self.pixels = name, as_array(image, name)
        if self.pixels.ndim != 2 or min(self.pixels.shape) < MIN_CELLS:
            raise ValueError(
                f"{name} has shape {self.pixels.shape}; an image must be grey, with at least "
                f"{MIN_CELLS} pings of {MIN_CELLS} samples"
            )
        self.shape = height, width = self.pixels.shape
        if pixel_size is not None:
            pixel_size = as_number(pixel_size, "pixel_size", 1e-4, 1e3)
        self.pixel_size = pixel_size
        if self.pixels.dtype.kind != "u":
            echoes, recorded = as_echoes(self.pixels, name)
            self.pixels = np.where(recorded, echoes, np.nan)
        if sides == "auto":
            sides = find_sides(self.pixels[:: max(height // 128, 1)])
        self._sides = ("port", "starboard") if sides == "both" else (sides,)
        self.samples = width // len(self._sides)

    def grid(self, cell: float | None, view: View) -> Grid:
        (height, width), samples = self.shape, self.samples
        if cell is None:
            columns = float(min(SIDE_CELLS, 2 * samples) if samples >= MIN_CELLS else samples)
        elif self.pixel_size is None:
            raise ValueError(
                f"{self.name}: its scale is unknown, but the model or the object size calls for "
                f"cells of {cell:.3g} m; give its pixel size (--pixel-size)"
            )
        else:
            columns = samples * self.pixel_size / cell
        self.require_cells(round(columns), samples, cell)
        rows = max(round(height * columns / samples * view.along), 1)
        across = round(columns * view.across)
        down, out = height / rows, samples / across  # pixels in a cell

        def strip(side: str, block: Block) -> Strip:
            top, bottom = block.first * down, min(block.last * down, height)
            pings = self.pixels[math.floor(top) : math.ceil(bottom)]
            detail = pings[:, :samples][:, ::-1] if side == "port" else pings[:, -samples:]
            box = (0, top % 1, samples, min(bottom - math.floor(top), len(pings)))
            cells = Image.fromarray(np.ascontiguousarray(detail, np.float32)).resize(
                (across, block.last - block.first), Image.Resampling.BICUBIC, box
            )

            def locate(row: Array, column: Array) -> Places:
                x = samples - column * out if side == "port" else width - samples + column * out
                return {"x": x, "y": top + row * down}

            return Strip(side, np.asarray(cells).clip(0), detail, locate)

        return Grid(
            (rows, across),
            math.nan if self.pixel_size is None else self.pixel_size * out,
            1.0,
            self._sides,
            lambda block: [strip(side, block) for side in self._sides],
            lambda y: y / down,
        )
