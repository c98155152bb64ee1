"""An XTF recording as a scene: blocks of pings, corrected for slant range and speed."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from itlrs.inputs import Array, Rows, as_number
from itlrs.sonar import xtf
from itlrs.sonar.filters import Cells, area_means, running_median
from itlrs.sonar.navigation import Track
from itlrs.sonar.normalizing import track_bottom
from itlrs.sonar.reading import WATER_STEP, File, water_step
from itlrs.sonar.scenes import Block, Grid, Places, Scene, Strip, View

#: A sonar that hovers is taken to move a cell in this many pings, and one that jumps, this many
#: cells in a ping.
MOST_PINGS, MOST_CELLS = 64, 16
#: The samples of a side that are held at once, and those in which the bottom is looked for.
CHUNK, BOTTOM_SAMPLES = 2**20, 512
#: Under the sonar, where one sample spreads over more than this many cells, nothing is resolved.
SMEAR = 3
#: Pictures have about this many pixels a side at most, if cells are fewer.
DETAIL = 600


class Recording(Scene):
    """An XTF file. Only the pings' headers are held; samples are read a block at a time.

    Its waterfall has a row for each ping, with port's samples from far to near and then
    starboard's from near to far.

    Parameters
    ----------
    path : path
    crs : str, optional
        The projected system of its positions, such as "EPSG:32619". With it, contacts have both
        longitude and latitude and easting and northing; without, only what was recorded.
    frequency : float, optional
        In kHz, to choose among channels. By default the highest.
    warn : bool
        Whether to issue its `notes`, such as that it is cut off, as warnings.
    """

    pixel_size: float

    def __init__(
        self,
        path: File,
        *,
        crs: str | None = None,
        frequency: float | None = None,
        warn: bool = True,
    ) -> None:
        self.path, self.name = Path(path), str(path)
        frequency = None if frequency is None else as_number(frequency, "frequency", 0)
        with self._naming_errors():
            index = xtf.index(self.path, frequency)
        self._channels, self._numbers = index.channels, index.pings["PingNumber"].copy()
        traces = next(iter(self._channels.values())).traces
        traces = traces[traces["count"] > 0]
        # A few damaged headers must not set the size of everything.
        rank = int(0.999 * (len(traces) - 1))
        self._reach = float(np.partition(traces["range"], rank)[rank])
        self.pixel_size = float(np.median(traces["range"] / traces["count"]))
        self.samples = round(self._reach / self.pixel_size)
        width = sum(int(channel.traces["count"].max()) for channel in self._channels.values())
        self.shape = len(index.pings), width
        self.track = Track.of(index.pings, index.is_degrees, self._reach, crs, index.notes)
        recorded = index.pings["SensorPrimaryAltitude"]
        is_sound = (recorded > 0) & (recorded < self._reach)
        self._altitude = running_median(np.where(is_sound, recorded, 0), 5)
        self.notes = tuple(index.notes)
        self._is_port_reversed = self._port_runs_inward()
        for note in self.notes if warn else ():
            warnings.warn(f"{self.name}: {note}", UserWarning, stacklevel=2)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    def _port_runs_inward(self) -> bool:
        """Most recorders store it from far to near. The water column shows if this one did not."""
        if (port := self._channels.get("port")) is None:
            return True
        traces = port.traces[port.traces["count"] > 0]
        traces = traces[traces["count"] == traces["count"][len(traces) // 2]]
        with self.path.open("rb") as file:
            rows = xtf.samples(file, traces[:: -(-len(traces) // 64)], port.sample, False)
        profile = rows.mean(axis=0)
        return water_step(profile) < WATER_STEP * water_step(profile[::-1])

    def way(self, count: int) -> Places:
        pings = np.linspace(0, self.shape[0] - 1, min(count, self.shape[0])).astype(np.intp)
        return self.track.positions(pings, np.zeros(len(pings)))

    def grid(self, cell: float | None, view: View) -> Grid:
        if cell is None:
            raise ValueError(
                f"{self.name}: the model was trained on images of unknown scale, so it has no size "
                "in metres; give the objects' size (--object-size), or train with --pixel-size"
            )
        self.require_cells(round(self._reach / cell), self.samples, cell)
        down, out = cell / view.along, cell / view.across
        # Where each ping starts, in rows of cells.
        starts = np.r_[0, np.cumsum(np.clip(self.track.steps / down, 1 / MOST_PINGS, MOST_CELLS))]
        rows, columns = max(int(starts[-1]), 1), math.ceil(self._reach / out)
        finer = max(min(self.samples, DETAIL) // columns, 1)

        def strips(block: Block) -> list[Strip]:
            edges = np.arange(block.first * finer, block.last * finer + 1) / finer
            first = int(np.searchsorted(starts, edges[0], "right")) - 1
            last = min(int(np.searchsorted(starts, edges[-1])), self.shape[0])
            # The same edges, in pings from the block's first.
            edges = np.interp(edges, starts[first : last + 1], np.arange(last + 1.0 - first))
            with self._naming_errors(), self.path.open("rb") as file:
                grounds, altitude = self._ground(file, first, last, out / finer, columns * finer)
            return [
                self._strip(side, *ground, altitude, edges, first, finer, out)
                for side, ground in grounds.items()
            ]

        return Grid(
            (rows, columns),
            out,
            rows * down / (2 * self._reach),
            tuple(self._channels),
            strips,
            lambda y: np.interp(y + 0.5, np.arange(len(starts)), starts),
        )

    def _ground(
        self, file: BinaryIO, first: int, last: int, cell: float, columns: int
    ) -> tuple[dict[str, tuple[Cells, Array]], Array]:
        """Each side's pings in ground range, with the cells that each reaches; and the altitude."""
        altitude = self._altitude[first:last].copy()
        sides = {
            side: (np.empty((last - first, columns), np.float32), np.empty(last - first))
            for side in self._channels
        }
        squares = (np.arange(columns + 1, dtype=np.float32) * np.float32(cell)) ** 2
        widest = max(self.shape[1] // len(sides), columns)
        parts = math.ceil((last - first) * widest / CHUNK)
        for some in np.array_split(np.arange(last - first), min(parts, last - first)):
            own = slice(some[0], some[-1] + 1)
            read = {side: self._read(file, side, some + first) for side in sides}
            if not altitude[own].all():
                heard = np.min([_altitude_from(*side) for side in read.values()], axis=0)
                altitude[own] = np.where(altitude[own] > 0, altitude[own], heard)
            for side, (echoes, traces) in read.items():
                height = altitude[own] * (not self._channels[side].is_ground_range)
                edges = np.sqrt(squares + np.square(height, dtype=np.float32)[:, None])
                edges *= (traces["count"] / np.maximum(traces["range"], 1e-3)).astype("f4")[:, None]
                sides[side][0][own] = area_means(echoes, edges)
                reach = np.sqrt(np.maximum(traces["range"] ** 2 - height**2, 0))
                sides[side][1][own] = reach / cell
        return sides, altitude

    def _read(self, file: BinaryIO, side: str, pings: Rows) -> tuple[Cells, xtf.Records]:
        channel = self._channels[side]
        traces = channel.traces[pings]
        echoes = xtf.samples(
            file, traces, channel.sample, side == "port" and self._is_port_reversed
        )
        if traces["weight"].any():
            echoes *= np.exp2(-traces["weight"].clip(-30, 30), dtype=np.float32)[:, None]
        return echoes, traces

    def _strip(
        self,
        side: str,
        ground: Cells,
        reach: Array,
        altitude: Array,
        edges: Array,
        first: int,
        finer: int,
        cell: float,
    ) -> Strip:
        across = np.broadcast_to(edges.astype(np.float32), (ground.shape[1], len(edges)))
        detail = np.ascontiguousarray(area_means(ground.T, across).T)
        cells: Any = detail
        if finer > 1:
            cells = sum(detail[at::finer] for at in range(finer))
            cells = sum(cells[:, at::finer] for at in range(finer))
        # A row reaches only as far as the shortest of its pings.
        pings = np.minimum(edges[::finer].astype(np.intp), len(reach) - 1)
        shortest = np.minimum(np.minimum.reduceat(reach, pings)[:-1], reach[pings[1:]]) / finer
        channel, port = self._channels[side], self._channels.get("port")
        flying, ends = altitude[pings[:-1]] / cell, np.arange(1, cells.shape[1] + 1)
        nearest = flying * (self.pixel_size / cell / SMEAR * (not channel.is_ground_range))
        cells = np.where((nearest[:, None] < ends) & (ends <= shortest[:, None]), cells, np.nan)

        def locate(row: Array, column: Array) -> Places:
            place = np.interp(row * finer, np.arange(len(edges)), edges)
            own = np.minimum(place.astype(np.intp), len(altitude) - 1)
            ping, ground = own + first, column * cell
            traces = channel.traces[ping]
            slant = ground if channel.is_ground_range else np.hypot(ground, altitude[own])
            sample = np.floor(slant * traces["count"] / np.maximum(traces["range"], 1e-3))
            nadir = 0 if port is None else port.traces["count"][ping]
            return {
                "x": nadir - 1 - sample if side == "port" else nadir + sample,
                "y": ping,
                "ping": self._numbers[ping],
                "time": self.track.times[ping],
            } | self.track.positions(ping, -ground if side == "port" else ground)

        return Strip(side, cells, detail, locate, flying)


def _altitude_from(echoes: Cells, traces: xtf.Records) -> Array:
    """In metres, from the first echo of the seabed. A ping without samples gets the range."""
    reach = float(traces["range"].max()) or 1.0
    per_metre = traces["count"] / np.maximum(traces["range"], 1e-3)
    edges = np.linspace(0, reach, BOTTOM_SAMPLES + 1) * per_metre[:, None]
    bottom = track_bottom(area_means(echoes, edges)) * reach / BOTTOM_SAMPLES
    return np.where(traces["count"].any(), bottom, reach)
