"""From whatever users pass to a scene."""

import os
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from itlrs.sonar.reading import File, Sides, read_image
from itlrs.sonar.scenes import ImageScene, Scene

Source: TypeAlias = Scene | File | ArrayLike


def open_scene(
    source: Source,
    *,
    pixel_size: float | None = None,
    sides: Sides = "auto",
    crs: str | None = None,
    frequency: float | None = None,
    warn: bool = True,
) -> Scene:
    """An array, an image file or an XTF recording as a scene.

    Parameters
    ----------
    source : array-like, path or Scene
    pixel_size, sides
        For images: see `ImageScene`.
    crs, frequency, warn
        For recordings: see `Recording`.
    """
    if isinstance(source, Scene):
        return source
    if not isinstance(source, str | os.PathLike):
        return ImageScene(source, pixel_size=pixel_size, sides=sides)
    if Path(source).suffix.lower() == ".xtf":
        from itlrs.sonar.recording import Recording  # images need neither pyxtf nor pyproj

        return Recording(source, crs=crs, frequency=frequency, warn=warn)
    return ImageScene(read_image(source), pixel_size=pixel_size, sides=sides, name=str(source))
