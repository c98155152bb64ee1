"""All that a survey needs of one file: its contacts and their pictures, and how they are stored."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from PIL import Image

from itlrs.inputs import Array
from itlrs.sonar import pictures
from itlrs.sonar.recognizer import Recognizer
from itlrs.sonar.scenes import Block, Scene
from itlrs.sonar.searching import CONTACT, POSITION, Contacts, ranked
from itlrs.sonar.writing import replacing

#: The most contacts that a report shows, and that one file lists without a model or ``--all``.
SHOWN = 20_000
WAY_POINTS = 200


@dataclass(frozen=True)
class Findings:
    #: Best first.
    contacts: Contacts
    #: For the first `SHOWN`: their places in the overview, and where each one's JPEG ends.
    places: Array
    thumbnail_ends: NDArray[np.int64]
    thumbnails: NDArray[np.uint8]
    overview: NDArray[np.uint8]
    #: Longitude, latitude, easting and northing along the track.
    way: Array
    notes: NDArray[np.str_]

    @classmethod
    def of(
        cls,
        scene: Scene,
        recognizer: Recognizer,
        all: bool,
        threads: int = 1,
        progress: Callable[[float], object] | None = None,
    ) -> "Findings":
        """`progress` gets each share of the scene as it is done."""
        grid = recognizer.grid(scene)
        blocks, best = Block.covering(grid.shape[0]), _Best()
        is_capped = not all and recognizer.scorer_ is None

        def examine(block: Block) -> tuple[list[Contacts], list[bytes], NDArray[np.uint8]]:
            least = -np.inf if all else best.floor if is_capped else recognizer.threshold_
            sightings = recognizer.sightings(grid, block, least)
            sides = [(seen.strip.side, pictures.toned(seen.strip)) for seen in sightings]
            thumbnails = [
                pictures.thumbnail(seen, picture, contact)
                if contact["score"] >= best.floor
                else b""
                for seen, (_, picture) in zip(sightings, sides, strict=True)
                for contact in seen.contacts
            ]
            parts = [seen.contacts for seen in sightings]
            return parts, thumbnails, pictures.overview_rows(grid, block, sides)

        parts, overview = [], []
        parallel = Parallel(min(threads, len(blocks)), backend="threading", return_as="generator")
        for found, thumbnails, rows in parallel(map(delayed(examine), blocks)):
            best.add(np.concatenate(found)["score"], thumbnails)
            parts += found
            overview.append(rows)
            if progress:
                progress(1 / len(blocks))
        contacts, kept = ranked(parts)
        del parts
        contacts = contacts[kept[:SHOWN] if is_capped else kept]
        jpegs = [best.thumbnails[at][1] for at in kept[:SHOWN]]
        way = scene.way(WAY_POINTS)
        unknown = np.full(max(map(len, way.values()), default=0), np.nan)
        return cls(
            contacts,
            pictures.overview_places(grid, contacts[:SHOWN]),
            np.cumsum([0, *map(len, jpegs)]),
            np.frombuffer(b"".join(jpegs), np.uint8),
            np.frombuffer(pictures.as_jpeg(Image.fromarray(np.vstack(overview))), np.uint8),
            np.transpose([way.get(name, unknown) for name in POSITION]),
            np.array(scene.notes, str),
        )

    def thumbnail(self, at: int) -> memoryview:
        return self.thumbnails.data[self.thumbnail_ends[at] : self.thumbnail_ends[at + 1]]

    def store(self, path: Path, key: str) -> None:
        # From another process, the dtype arrives with empty metadata, which NumPy warns of.
        arrays: dict[str, Any] = vars(self) | {"contacts": self.contacts.view(CONTACT)}
        with replacing(path, "wb") as file:
            np.savez(file, key=key, **arrays)

    @classmethod
    def stored(cls, path: Path, key: str) -> "Findings | None":
        """None unless it is there, whole, and under this key."""
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                values: dict[str, Any] = {field.name: arrays[field.name] for field in fields(cls)}
                is_current = arrays["key"] == key and values["contacts"].dtype == CONTACT
                return cls(**values) if is_current else None
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None


class _Best:
    """The thumbnails of the best contacts so far, by their order of arrival."""

    def __init__(self) -> None:
        self.thumbnails: dict[int, tuple[float, bytes]] = {}
        self.floor, self._count = -np.inf, 0

    def add(self, scores: Array, thumbnails: list[bytes]) -> None:
        for at, (score, jpeg) in enumerate(zip(scores, thumbnails, strict=True), self._count):
            if score >= self.floor:
                self.thumbnails[at] = score, jpeg
        self._count += len(scores)
        # Some are second sights at a seam, so more are kept than will be shown.
        if len(self.thumbnails) > 1.5 * SHOWN:
            best = sorted(self.thumbnails.items(), key=lambda item: (-item[1][0], item[0]))
            self.thumbnails = dict(best[: int(1.25 * SHOWN)])
            self.floor = best[len(self.thumbnails) - 1][1][0]
