"""Pictures for the report: a thumbnail of each contact, and an overview of each scene."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from itlrs.sonar.scenes import Block, Grid, Strip
from itlrs.sonar.searching import Sighting

#: A thumbnail at most in pixels, and in cells, of which this many lie before the contact.
THUMBNAIL, THUMBNAIL_CELLS, BEFORE = (108, 72), (54, 36), 19
#: An overview's side is at most this wide, and a longer line is squeezed to this height.
SIDE_WIDTH, HEIGHT = 400, 16_000
#: The grey level of plain seabed.
SEABED = 66


def as_jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=75, optimize=True)
    return file.getvalue()


def toned(strip: Strip) -> Image.Image:
    """The strip's detail, with most of the fading in range taken out."""
    echoes = np.nan_to_num(strip.detail) if strip.detail.dtype.kind == "f" else strip.detail
    some = echoes[:: max(len(echoes) // 48, 1)]
    totals = some.sum(axis=1)
    some = np.sort(some[totals >= 0.25 * totals.max()], axis=0)  # without the blank pings
    profile = some[len(some) // 2].astype(np.float32)
    profile = np.convolve(np.pad(profile, 8, "edge"), np.full(17, 1 / 17), "valid")
    usual = max(float(np.median(profile)), float(some.mean()) / 2) or 1.0
    gain = SEABED / (0.75 * np.maximum(profile, usual / 2) + 0.25 * usual)
    levels: NDArray[Any] = echoes * gain.astype(np.float32)
    return Image.fromarray(np.minimum(levels, 255, out=levels).astype(np.uint8))


def thumbnail(seen: Sighting, picture: Image.Image, contact: np.void) -> bytes:
    """With range increasing to the right, whichever the side."""
    rows, columns = seen.strip.cells.shape
    across, down = picture.width / columns, picture.height / rows
    left = int(contact["column"]) - BEFORE
    top = int(contact["row"]) - seen.block.first + 0.5 - THUMBNAIL_CELLS[1] / 2
    right, bottom = left + THUMBNAIL_CELLS[0], top + THUMBNAIL_CELLS[1]
    box = round(left * across), round(top * down), round(right * across), round(bottom * down)
    crop = picture.crop(box)
    return as_jpeg(
        crop.resize(THUMBNAIL, Image.Resampling.BILINEAR) if crop.width > THUMBNAIL[0] else crop
    )


def overview_rows(
    grid: Grid, block: Block, sides: Sequence[tuple[str, Image.Image]]
) -> NDArray[np.uint8]:
    """A block's own share of the overview, port on the left."""
    (rows, columns), pieces = grid.shape, []
    width = min(sides[0][1].width, SIDE_WIDTH)
    scale = min(width / columns, HEIGHT / rows)
    height = int(np.ceil(block.stop * scale) - np.ceil(block.start * scale))
    for side, picture in sides:
        down = picture.height / (block.last - block.first)
        top, bottom = ((row - block.first) * down for row in (block.start, block.stop))
        box = 0, top, picture.width, min(bottom, picture.height)
        piece = np.asarray(picture.resize((width, max(height, 1)), Image.Resampling.BOX, box))
        pieces.append(piece[:height, :: -1 if side == "port" else 1])
    return np.hstack(pieces)


def overview_places(grid: Grid, contacts: NDArray[np.void]) -> NDArray[np.float64]:
    """Where contacts lie in the overview, as fractions of its width and height."""
    out = contacts["column"] / grid.shape[1]
    across = np.where(contacts["side"] == "port", 1 - out, len(grid.sides) - 1 + out)
    return np.column_stack([across / len(grid.sides), (contacts["row"] + 0.5) / grid.shape[0]])
