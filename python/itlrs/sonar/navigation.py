"""Where and when each ping was, from headers that are often partly wrong."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError

from itlrs.inputs import Array, Rows
from itlrs.sonar.filters import running_median
from itlrs.sonar.scenes import Places
from itlrs.sonar.searching import POSITION
from itlrs.sonar.xtf import Records

KNOT, SOUND, METRES_PER_DEGREE = 1852 / 3600, 1500, 111_200
#: In metres a second: the fastest that is believed, and what is assumed if nothing says.
FASTEST, USUAL_SPEED = 15, 2
#: A fix is wild if it lies this many metres, and this many usual steps, off its neighbours.
WILD_METRES, WILD_STEPS = 10, 10
#: Speed and course are taken over this many pings, to average out the fixes' jitter.
BASELINE = 50
LONGEST_CABLE = 20_000
WGS84 = Geod(ellps="WGS84")


def to_degrees(crs: str) -> Transformer:
    """From a projected system in metres to longitude and latitude."""
    try:
        system = CRS.from_user_input(crs)
    except CRSError:
        raise ValueError(f"crs is {crs!r}; give a code such as 'EPSG:32619'") from None
    if not system.is_projected or system.axis_info[0].unit_conversion_factor != 1:
        raise ValueError(f"crs is {crs!r}, {system.name}; it must be projected, in metres")
    return Transformer.from_crs(system, "EPSG:4326", always_xy=True)


@dataclass(frozen=True)
class Track:
    """The sonar's way, with an entry for each ping."""

    #: Longitude and latitude, or easting and northing. NaN if there is no fix at all.
    x: Array
    y: Array
    is_degrees: bool
    heading: Array
    #: How far behind that place the sonar is, along the heading. XTF leaves its layback to us.
    astern: Array
    #: The metres travelled to the next ping.
    steps: Array
    times: NDArray[np.datetime64]
    projection: Transformer | None

    @classmethod
    def of(
        cls, pings: Records, is_degrees: bool, reach: float, crs: str | None, notes: list[str]
    ) -> "Track":
        """`reach` is the slant range, which limits how fast the sonar can ping."""
        every, times = np.arange(len(pings)), _times(pings)
        x, y, is_degrees, fixed = _fixes(pings, is_degrees)
        period = _period(times) or 2 * reach / SOUND
        steps, course = _motion(x[fixed], y[fixed], is_degrees, fixed, len(pings))
        if steps is None or np.median(steps) > FASTEST * period:
            speeds = _finite(pings["SensorSpeed"]) * KNOT
            speeds = speeds[(speeds > 0.05) & (speeds < FASTEST)]
            if not len(speeds):
                notes.append(f"it has no usable track or speed, so {USUAL_SPEED} m/s is assumed")
            steps = np.full(
                len(pings), period * (np.median(speeds) if len(speeds) else USUAL_SPEED)
            )

        steps = np.minimum(steps, FASTEST * period)

        heading, astern = _finite(pings["SensorHeading"]), _finite(pings["Layback"])
        astern[abs(astern) > LONGEST_CABLE] = 0
        known = fixed[abs(heading[fixed]) <= 360]
        if heading[known].any():  # a missing heading reads 0 throughout
            course = np.interp(every, known, np.unwrap(heading[known], period=360))
        if not len(fixed) or course is None:
            notes.append("it has no usable positions or headings, so its contacts have no position")
            x = y = course = np.full(len(pings), np.nan)
        else:
            x, y = (np.interp(every, fixed, values[fixed]) for values in (x, y))
            # Before the first fix and after the last, by dead reckoning.
            travelled = np.cumsum(steps)
            astern += np.clip(travelled, *travelled[fixed[[0, -1]]]) - travelled
        projection = None if crs is None else to_degrees(crs)
        return cls(x, y, is_degrees, course, astern, steps, times, projection)

    def positions(self, pings: Rows, to_starboard: Array) -> Places:
        """Of points this many metres abeam of the sonar."""
        if not len(pings) or np.isnan(self.x[0]):
            return {}
        astern, x, y = self.astern[pings], self.x[pings], self.y[pings]
        bearing = np.radians(self.heading[pings]) + np.arctan2(to_starboard, -astern)
        distance, own, other = np.hypot(to_starboard, astern), POSITION[:2], POSITION[2:]
        if self.is_degrees:
            x, y, _ = WGS84.fwd(list(x), list(y), list(np.degrees(bearing)), list(distance))
        else:
            x, y = x + distance * np.sin(bearing), y + distance * np.cos(bearing)
            own, other = other, own
        places: dict[str, Any] = dict(zip(own, (x, y), strict=True))
        if self.projection is not None:
            way = "INVERSE" if self.is_degrees else "FORWARD"
            converted = np.array(self.projection.transform(list(x), list(y), direction=way))
            converted[np.isinf(converted)] = np.nan
            places |= dict(zip(other, converted, strict=True))
        return places


def _finite(values: NDArray[Any]) -> Array:
    return np.where(np.isfinite(values), values, 0).astype(np.float64)


def _times(pings: Records) -> NDArray[np.datetime64]:
    year, month, day, hour, minute, second, hundredths = (
        pings[name].astype(np.int32)
        for name in ("Year", "Month", "Day", "Hour", "Minute", "Second", "HSeconds")
    )
    dates = ((year - 1970) * 12 + month - 1).astype("M8[M]").astype("M8[ms]")
    seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second
    times = dates + (seconds.astype(np.int64) * 1000 + hundredths * 10).astype("m8[ms]")
    is_valid = (year >= 1970) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(is_valid & (day <= 31), times, np.datetime64("NaT", "ms"))


def _period(times: NDArray[np.datetime64]) -> float | None:
    lag = max(min(BASELINE, len(times) - 1), 1)
    periods = (times[lag:] - times[:-lag]) / np.timedelta64(1, "s") / lag
    periods = periods[(periods > 0) & (periods < 60)]
    return float(np.median(periods)) if len(periods) else None


def _fixes(pings: Records, is_degrees: bool) -> tuple[Array, Array, bool, Rows]:
    """The coordinates, whether they are degrees after all, and the pings whose fix is good."""
    for source in "Sensor", "Ship":
        x, y = (pings[f"{source}{axis}coordinate"].copy() for axis in "XY")
        fixed = np.flatnonzero((abs(x) < 1e8) & (abs(y) < 1e8) & ((x != 0) | (y != 0)))
        if len(fixed):
            break
    else:
        return x, y, is_degrees, fixed
    # Headers misstate the unit. No track is as short as this in metres, or as far out in degrees.
    could_be = (abs(x[fixed]) <= 360) & (abs(y[fixed]) <= 90)
    is_short = 0 < np.ptp(np.percentile(y[fixed], [5, 95])) < 0.5 and np.std(x[fixed]) < 0.5
    is_degrees = bool(could_be.mean() > 0.5 and (is_degrees or is_short))
    if is_degrees:
        fixed = fixed[could_be]
        middle = np.sort(x[fixed])[len(fixed) // 2]
        x[fixed] = middle + (x[fixed] - middle + 180) % 360 - 180  # across the date line

    east, north = _metres(x[fixed], y[fixed], is_degrees)
    is_new = _changes(east, north)
    east, north = east[is_new], north[is_new]
    if len(east) > 2:
        off = np.hypot(east - running_median(east, 11), north - running_median(north, 11))
        usual = np.median(np.hypot(np.diff(east), np.diff(north)))
        fixed = fixed[(off <= max(WILD_METRES, WILD_STEPS * usual))[np.cumsum(is_new) - 1]]
    return x, y, is_degrees, fixed


def _metres(x: Array, y: Array, is_degrees: bool) -> tuple[Array, Array]:
    """East and north, well enough for short distances."""
    if not is_degrees or not len(x):
        return x, y
    return x * METRES_PER_DEGREE * math.cos(math.radians(np.median(y))), y * METRES_PER_DEGREE


def _changes(x: Array, y: Array) -> NDArray[np.bool_]:
    """Which fixes are new: one is repeated until the next arrives."""
    return np.asarray(np.diff(x + 1j * y, prepend=np.nan) != 0)


def _motion(
    x: Array, y: Array, is_degrees: bool, pings: Rows, count: int
) -> tuple[Array, Array] | tuple[None, None]:
    """The metres from each ping to the next, and the course in degrees."""
    is_new = _changes(x, y)
    (east, north), pings = _metres(x[is_new], y[is_new], is_degrees), pings[is_new]
    if len(pings) < 2:
        return None, None
    lag = min(math.ceil(BASELINE * len(pings) / count), len(pings) - 1)
    spans, middles = pings[lag:] - pings[:-lag], (pings[lag:] + pings[:-lag]) / 2
    # The median passes over the jump where two lines were joined into one file.
    east, north = (
        np.interp(
            np.arange(count), middles, running_median((v[lag:] - v[:-lag]) / spans, 4 * lag + 1)
        )
        for v in (east, north)
    )
    return np.hypot(east, north), np.degrees(np.arctan2(east, north))
