"""A side-scan simulator, for tests and demonstrations. It says nothing of field performance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from itlrs.inputs import Array, Seed, as_count, as_generator, as_number
from itlrs.sonar.filters import area_means

#: The sonar flies at about this share of its range above the seabed.
ALTITUDE = 0.16
#: Speckle is the mean of this many independent echoes.
LOOKS = 6
#: The noise, as a share of the seabed's echo.
NOISE = 0.05


@dataclass(frozen=True)
class Simulation:
    """A simulated scene.

    Attributes
    ----------
    image : ndarray of uint8, shape (n_pings, 2 * n_samples)
        Port on the left, in slant range.
    boxes : ndarray of shape (n_objects, 4)
        Around each object and its shadow, as `read_labels` gives them.
    heights : ndarray of shape (n_objects,)
        Theirs, in metres.
    altitude : ndarray of shape (n_pings,)
        The sonar's, in metres.
    pixel_size : float
        The metres between samples, and between pings.
    """

    image: NDArray[np.uint8]
    boxes: Array
    heights: Array
    altitude: Array
    pixel_size: float


def simulate(
    n_pings: int = 512,
    n_samples: int = 256,
    *,
    slant_range: float = 30.0,
    n_objects: int = 3,
    n_rocks: int = 12,
    ripples: float = 0.02,
    random_state: Seed = None,
) -> Simulation:
    """Traces sound over a seabed with ripples, rocks, and cylinders and cones to find.

    The image has speckle, attenuation with range, bands of gain, and the sonar's heave and roll.

    Parameters
    ----------
    n_pings, n_samples : int
        The samples are those of each side.
    slant_range : float
        In metres.
    n_objects, n_rocks : int
    ripples : float
        Their height in metres.
    random_state : int or Generator, optional
    """
    n, m = as_count(n_pings, "n_pings", 64, 100_000), as_count(n_samples, "n_samples", 64, 4096)
    reach, generator = as_number(slant_range, "slant_range", 10, 500), as_generator(random_state)
    n_objects, step = as_count(n_objects, "n_objects", 0, n), reach / m
    along, across = (np.arange(n) + 0.5) * step, (np.arange(2 * m) - m + 0.5) * step

    def wander(metres: float, shape: tuple[int, ...] = (n,)) -> Array:
        """Smooth noise of unit size, with features about this long."""
        knots = generator.normal(size=[int(size * step / metres) + 4 for size in shape])
        for axis, size in enumerate(shape):
            factors = np.where(np.arange(len(shape)) == axis, size / knots.shape[axis], 1)
            knots = ndimage.zoom(knots, factors, order=1)
        return np.asarray(knots)

    altitude = ALTITUDE * reach * (1 + 0.03 * np.tanh(ndimage.gaussian_filter1d(wander(8), 5)))
    angle = generator.uniform(0, np.pi)
    phase = (np.cos(angle) * along[:, None] + np.sin(angle) * across) * 7 + wander(3, (n, 2 * m))
    relief = as_number(ripples, "ripples", 0, 1) * np.sin(phase) * (wander(15, (n, 2 * m)) > 0)
    hardness = np.exp(0.12 * wander(10, (n, 2 * m)))

    boxes, heights = [], []
    for at in range(n_objects + as_count(n_rocks, "n_rocks", 0, 10 * n)):
        is_object = at < n_objects
        # Objects take a stretch of track each, so that none hides another.
        place = (
            (at + generator.uniform(0.25, 0.75)) / n_objects if is_object else generator.random()
        )
        y, x = place * n * step, generator.choice([-1, 1]) * generator.uniform(0.25, 0.8) * reach
        rows = slice(max(int((y - 2) / step), 0), int((y + 2) / step) + 1)
        columns = slice(max(int((x - 2) / step) + m, 0), int((x + 2) / step) + m + 1)
        shape = (_object if is_object else _rock)(
            along[rows, None] - y, across[columns] - x, generator
        )
        relief[rows, columns] += shape
        hardness[rows, columns] *= np.where(shape > 0, 1.5 if is_object else 1.2, 1)
        if is_object:
            # The shadow ends where the ray over the object's top meets the seabed.
            flying, top = altitude[int(y / step)], shape.max()
            near = np.hypot(abs(x) - 1, flying - top)
            far = min(np.hypot((abs(x) + 0.5) * flying / (flying - top), flying), reach)
            centre = 0.5 + np.sign(x) * (near + far) / (4 * reach)
            boxes.append((centre, place, (far - near) / (2 * reach), 2.4 / (n * step)))
            heights.append(top)

    roll, sides = 0.08 * wander(1.5)[:, None], []
    for sign, half in (-1, np.s_[:, m - 1 :: -1]), (1, np.s_[:, m:]):
        echoes = _traced(relief[half] / step, hardness[half], altitude / step)
        echoes *= np.exp(sign * roll * np.linspace(0, 1, m) - np.linspace(0, 0.9, m))
        echoes[:, : m // 128 + 1] = 4  # the transmit pulse
        sides.append(echoes[:, ::sign])
    gain = np.exp(0.1 * np.sign(wander(6)))[:, None]
    image = 70 * gain * (np.hstack(sides) + NOISE) * generator.gamma(LOOKS, 1 / LOOKS, (n, 2 * m))
    return Simulation(
        image.clip(0, 255).astype(np.uint8),
        np.reshape(boxes, (-1, 4)),
        np.array(heights),
        altitude,
        step,
    )


def _object(y: Array, x: Array, generator: np.random.Generator) -> Array:
    """The height of a cylinder on its side, or of a cone without its tip."""
    if generator.random() < 0.3:
        return np.asarray(np.clip(1.6 * (0.55 - np.hypot(y, x)), 0, 0.45))
    angle, radius = generator.uniform(-1.2, 1.2), generator.uniform(0.22, 0.28)
    along, across = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
    top = radius + np.sqrt(np.maximum(radius**2 - across**2, 0))
    return np.where((abs(along) < 1) & (abs(across) < radius), top, 0)


def _rock(y: Array, x: Array, generator: np.random.Generator) -> Array:
    """The height of a few rounded lumps."""
    size = generator.uniform(0.15, 0.5)
    lumps = [
        np.sqrt(np.maximum(size**2 - (y - dy) ** 2 - (x - dx) ** 2, 0))
        * generator.uniform(0.4, 0.9)
        for dy, dx in generator.normal(0, size / 2, (3, 2))
    ]
    return np.asarray(np.max(lumps, axis=0))


def _traced(relief: Array, hardness: Array, altitude: Array) -> Array:
    """One side's echoes in slant range, with plain seabed about 1. Lengths are in samples."""
    m, depth = relief.shape[1], altitude[:, None] - relief
    ground = np.arange(m) + 0.5
    bearing = np.arctan2(ground, depth)
    is_lit = bearing >= np.maximum.accumulate(bearing, axis=1)
    # Lambert's law against flat seabed's, which a time-varied gain has levelled, and flattened.
    facing = np.maximum(1 + np.gradient(relief, axis=1) * ground / depth, 0) ** 0.7
    edges = np.sqrt(np.maximum(np.arange(m + 1) ** 2 - altitude[:, None] ** 2, 0))
    return area_means(is_lit * facing * hardness, edges).astype(np.float64)
