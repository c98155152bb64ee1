"""The search of a scene: its strips through the first stages, and their candidates as contacts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import Rows
from itlrs.sonar.detecting import CLUSTER_WINDOW, Peaks, cluster
from itlrs.sonar.features import frames_in
from itlrs.sonar.filters import Cells
from itlrs.sonar.normalizing import Seabed
from itlrs.sonar.scenes import Block, Grid, Strip
from itlrs.sonar.shapes import Neighborhoods

POSITION = ("longitude", "latitude", "easting", "northing")
#: Lengths are in metres. What is not known is NaN.
CONTACT = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("score", "f8"),
        ("side", "U9"),
        ("ping", "f8"),
        ("time", "M8[ms]"),
        *((name, "f8") for name in ("range", "size", "height", *POSITION, "resolution")),
        # Its place among the scene's cells.
        ("row", "i8"),
        ("column", "i8"),
    ]
)
Contacts: TypeAlias = NDArray[np.void]

#: The candidates that are kept on each side of a square image.
CANDIDATES = 30
#: A block also reports peaks this far into its margins, since its neighbour may see them moved.
SEAM = CLUSTER_WINDOW[0] // 2


@dataclass(frozen=True)
class Sighting:
    """The candidates of one strip, with the detector's scores."""

    block: Block
    strip: Strip
    contacts: Contacts
    near: Neighborhoods

    def above(self, threshold: float) -> "Sighting":
        """Those that score more, with their sizes, which are worth measuring only now."""
        kept = np.flatnonzero(self.contacts["score"] > threshold)
        near = self.near if len(kept) == len(self.contacts) else self.near.take(kept)
        contacts = self.contacts[kept]
        if len(kept) and not np.isnan(cell := contacts["resolution"][0]):
            _, ground, _ = near.seabed.geometry(
                near.peaks.rows, np.maximum(near.peaks.columns - 1, 0)
            )
            contacts["range"] = ground * cell
            contacts["size"], contacts["height"] = near.size * cell, near.height * cell
        return replace(self, contacts=contacts, near=near)


@dataclass(frozen=True)
class Search:
    """The stages that need no training."""

    normalizer: Callable[[Cells], Seabed]
    detector: Callable[[Seabed], Cells]

    def __call__(self, grid: Grid, block: Block, gamma: float = 1.0) -> Iterator[Sighting]:
        for strip in grid.strips(block):
            seabed = self.normalizer(strip.cells if gamma == 1 else strip.cells**gamma)
            seabed = replace(Seabed.of(seabed), altitude=strip.altitude)
            response = self.detector(seabed)
            peaks = cluster(response)
            rows = peaks.rows + block.first
            own = np.flatnonzero((rows >= block.start - SEAM) & (rows < block.stop + SEAM))
            quota = round(CANDIDATES * frames_in(response[: block.stop - block.start]))
            near = Neighborhoods(seabed, response, peaks, own[:quota])
            yield Sighting(block, strip, _contacts(near.peaks, strip, block, grid.cell), near)


def _contacts(peaks: Peaks, strip: Strip, block: Block, cell: float) -> Contacts:
    # A peak lies where the highlight ends, so the object is a cell nearer.
    columns: dict[str, Any] = strip.locate(peaks.rows + 0.5, np.maximum(peaks.columns - 0.5, 0))
    columns |= {"score": peaks.scores, "side": strip.side, "resolution": cell}
    columns |= {"row": peaks.rows + block.first, "column": peaks.columns}
    contacts = np.empty(len(peaks), CONTACT)
    for name in CONTACT.names or ():
        contacts[name] = columns.get(name, "NaT" if name == "time" else np.nan)
    return contacts


def ranked(parts: Sequence[Contacts]) -> tuple[Contacts, Rows]:
    """The contacts of successive strips as one array, and those that count once, best first."""
    contacts, kept = np.concatenate(parts), np.flatnonzero(once_each(parts))
    return contacts, kept[np.argsort(-contacts["score"][kept], kind="stable")]


def once_each(parts: Iterable[Contacts]) -> NDArray[np.bool_]:
    """Which contacts of successive strips remain, if two blocks' sights of one peak count once."""
    kept: list[NDArray[np.bool_]] = [np.ones(0, bool)]
    previous: dict[str, tuple[Contacts, NDArray[np.bool_]]] = {}
    for part in parts:
        kept.append(np.ones(len(part), bool))
        if not len(part):
            continue
        side = part["side"][0]
        if side in previous:
            before, is_kept = previous[side]
            same = abs(before["row"][:, None] - part["row"]) <= CLUSTER_WINDOW[0] // 2
            same &= abs(before["column"][:, None] - part["column"]) <= CLUSTER_WINDOW[1] // 2
            wins = before["score"][:, None] >= part["score"]
            is_kept &= ~(same & ~wins).any(axis=1)
            kept[-1] &= ~(same & wins).any(axis=0)
        previous[side] = part, kept[-1]
    return np.concatenate(kept)
