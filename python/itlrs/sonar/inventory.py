"""From the paths on a command line to sonar files, and to what is known of their objects."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from itlrs.sonar.contact_list import Mark, read_marks
from itlrs.sonar.examples import Marks
from itlrs.sonar.reading import IMAGE_FORMATS, read_labels
from itlrs.sonar.recognizer import Truth
from itlrs.sonar.scenes import OBJECT_CELLS

SONAR_SUFFIXES = {".xtf", *IMAGE_FORMATS}
LIST_SUFFIXES = {".csv", ".tsv", ".txt"}
WORKBOOK_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers"}


def sonar_files(inputs: Iterable[Path]) -> list[Path]:
    """The files named, and the images and recordings in the folders named, each once."""
    found: dict[Path, Path] = {}
    for given in inputs:
        paths = [given]
        if given.is_dir():
            paths = [
                path
                for path in sorted(given.rglob("*"))
                if path.suffix.lower() in SONAR_SUFFIXES
                and not any(part.startswith(".") for part in path.relative_to(given).parts)
                and not path.is_dir()
            ]
        for path in paths:
            found.setdefault(path.resolve(), path.parent.resolve() / path.name)
    return list(found.values())


@dataclass(frozen=True)
class Labelled:
    files: list[Path]
    labels: list[Truth]
    #: That which the marked contacts were found with, if known.
    object_size: float | None


def labelled_files(inputs: Sequence[Path]) -> Labelled:
    """Those with YOLO labels, or marks in the contact lists among `inputs`.

    Without a list, an image that has no label file is an empty scene.
    """
    for path in inputs:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            raise ValueError(f"{path}: save the contact list as CSV")
    lists = [path for path in inputs if path.suffix.lower() in LIST_SUFFIXES and path.is_file()]
    files = sonar_files(path for path in inputs if path not in lists)
    marks: dict[Path, list[Mark]] = defaultdict(list)
    for path in lists:
        if not (own := read_marks(path)):
            raise ValueError(f"{path}: no contact is marked; fill in its label column")
        located: dict[str, Path] = {}
        for mark in own:
            if mark.file not in located:
                located[mark.file] = _located(mark, path.parent, files)
            marks[located[mark.file]].append(mark)

    listing = cache(_listing)
    labels: dict[Path, Truth] = {}
    for file in files:
        name = f"{file.stem}.txt".lower()
        places = [listing(folder).get(name) for folder in _label_folders(file)]
        if label_file := next(filter(None, places), None):
            labels[file] = read_labels(label_file)
        elif not lists and file.suffix.lower() != ".xtf":
            labels[file] = np.empty((0, 4))
    for file, own in marks.items():
        points = ([(m.x, m.y) for m in own if m.is_accepted == kind] for kind in (True, False))
        labels[file] = Marks(*points)
    if not labels:
        raise ValueError("nothing is labelled: give images with YOLO labels, or a marked list")
    sizes = [m.resolution for own in marks.values() for m in own if not math.isnan(m.resolution)]
    object_size = OBJECT_CELLS * float(np.median(sizes)) if sizes else None
    return Labelled(list(labels), list(labels.values()), object_size)


def _listing(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.glob("*")}


def _label_folders(file: Path) -> list[Path]:
    """Its own, and YOLO's: the same path with ``labels`` for the last ``images``."""
    parts = list(file.parent.parts)
    at = max((at for at, part in enumerate(parts) if part.lower() == "images"), default=None)
    beside = [] if at is None else [Path(*parts[:at], "labels", *parts[at + 1 :])]
    return [file.parent, file.parent / "labels", *beside]


def _located(mark: Mark, folder: Path, files: list[Path]) -> Path:
    """The file that a mark names: where it says, or among those given if it has moved."""
    parts = re.split(r"[\\/]", mark.file)

    def shared(file: Path) -> int:
        pairs = zip(reversed(file.parts), reversed(parts), strict=False)
        return next((at for at, (a, b) in enumerate(pairs) if a != b), len(parts))

    for path in folder / mark.file, Path(mark.file):
        if path.is_file():
            return path.parent.resolve() / path.name
    best = max(map(shared, files), default=0)
    matches = [file for file in files if shared(file) == best] if best else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{mark.origin}: {mark.file} could be {matches[0]} or {matches[1]}")
    raise ValueError(f"{mark.origin}: {mark.file!r} is not there; if it moved, name its folder too")
