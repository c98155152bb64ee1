"""Images and their YOLO label files."""

import math
import os
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from itlrs.inputs import Array
from itlrs.sonar.filters import area_means
from itlrs.sonar.normalizing import as_echoes

File: TypeAlias = str | os.PathLike[str]
Sides: TypeAlias = Literal["auto", "both", "port", "starboard"]

IMAGE_FORMATS = {
    ".bmp": "BMP",
    ".gif": "GIF",
    ".jpeg": "JPEG",
    ".jpg": "JPEG",
    ".pgm": "PPM",
    ".png": "PNG",
    ".ppm": "PPM",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
}
#: 2,048 samples by 73,000 pings. Pillow itself refuses a little more.
MAX_PIXELS = 150_000_000
MAX_LABEL_BYTES = 10_000_000
#: A step from dark to bright of this ratio ends a water column.
WATER_STEP = 2.5


def read_image(path: File) -> NDArray[Any]:
    """An image's echoes, with pings in rows: its grey levels at full depth, or its luminance."""
    with Path(path).open("rb") as file:
        try:
            with Image.open(file, formats=sorted(set(IMAGE_FORMATS.values()))) as image:
                if math.prod(image.size) > MAX_PIXELS:
                    raise Image.DecompressionBombError
                ImageOps.exif_transpose(image, in_place=True)
                is_deep = image.mode[0] in "IF"
                return np.asarray(image if is_deep else image.convert("L"))
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            cause = f"it has more than {MAX_PIXELS:,} pixels; cut it into shorter images"
        except UnidentifiedImageError:
            cause = "it is not an image or an XTF recording"
        except (OSError, SyntaxError, ValueError, TypeError, EOFError, MemoryError) as error:
            cause = f"the image is damaged ({str(error) or type(error).__name__})"
    raise ValueError(f"{path}: {cause}")


def read_text(path: File, limit: int) -> str:
    """The text of a file that a user may have saved from an editor or a spreadsheet."""
    if Path(path).stat().st_size > limit:
        raise ValueError(f"{path}: it is larger than {limit:,} bytes")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None


def read_labels(path: File) -> Array:
    """The boxes of a YOLO label file, whatever their class.

    Returns
    -------
    ndarray of shape (n_boxes, 4)
        Centre x, centre y, width and height, as fractions of the image.
    """
    boxes: list[tuple[float, ...]] = []
    for number, line in enumerate(read_text(path, MAX_LABEL_BYTES).splitlines(), 1):
        fields = line.partition("#")[0].replace(";", " ").replace(", ", " ").split()
        if len(fields) == 1:
            fields = fields[0].replace(",", " ").split()
        is_header = len(fields) == 5 and not boxes and not any(map(str.isdigit, line))
        if not fields or is_header:
            continue
        try:
            # Once the fields are apart, a comma can only be a decimal one.
            x, y, width, height = (float(field.replace(",", ".")) for field in fields[1:])
        except ValueError:
            raise ValueError(
                f"{path}, line {number}: expected a class, centre x, centre y, width and height, "
                f"but found {line[:80]!r}"
            ) from None
        if not all(0 <= value <= 1.01 for value in (x, y, width, height)):
            raise ValueError(
                f"{path}, line {number}: positions and sizes must be fractions of the image, "
                f"from 0 to 1, but found {line[:80]!r}"
            )
        boxes.append((x, y, width, height))
    return np.reshape(boxes, (-1, 4))


def water_step(profile: NDArray[Any]) -> float:
    """The largest ratio of the echoes just past a range to those before it, in the near range."""
    levels = area_means([profile], [np.linspace(0, np.size(profile), 65)])[0].astype(np.float64)
    levels += 0.02 * levels.mean() + 1e-30
    # Against all that came before, and against the last of it: a fading echo makes no such step.
    ends = np.arange(3, 44)
    ranked = np.sort(np.where(np.arange(64) < ends[:, None], levels, np.inf), axis=1)
    before = np.maximum(ranked[ends - 3, ends // 2], levels[ends - 2])
    return float((levels[ends[:, None] + np.arange(1, 5)].mean(axis=1) / before).max())


def find_sides(image: ArrayLike) -> Sides:
    """Whether an image holds "both" sides or only "port" or "starboard", by its water column.

    Port is on the left. An image with no water column is taken to hold both.

    Examples
    --------
    >>> find_sides([[0] * 20 + [9] * 80])
    'starboard'
    """
    echoes, _ = as_echoes(image, "image")
    profile, half = echoes.mean(axis=0), echoes.shape[1] // 2
    if not half or min(water_step(profile[:half][::-1]), water_step(profile[-half:])) > WATER_STEP:
        return "both"
    port, starboard = water_step(profile[::-1]), water_step(profile)
    if max(port, starboard) < WATER_STEP * min(port, starboard):
        return "both"
    return "port" if port > starboard else "starboard"
