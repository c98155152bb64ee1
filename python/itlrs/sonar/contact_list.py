"""Contact lists: written as CSV and GeoJSON, and read back with a reviewer's marks."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from itlrs.sonar.reading import read_text
from itlrs.sonar.searching import Contacts

#: The columns between ``file`` and ``label``, with their decimal places.
DECIMALS = {
    "x": 1,
    "y": 1,
    "score": 4,
    "side": None,
    "ping": 0,
    "time": None,
    "range": 2,
    "size": 2,
    "height": 2,
    "longitude": 7,
    "latitude": 7,
    "easting": 2,
    "northing": 2,
    "resolution": 6,
}
HEADER = ",".join(("file", *DECIMALS, "label"))
ACCEPTED = ("accept", "accepted", "1", "yes", "y", "true", "object", "target")
REJECTED = ("reject", "rejected", "0", "no", "n", "false", "clutter")
MAX_BYTES = 1_000_000_000
#: The header is looked for in this many lines.
TITLE_LINES = 50


def records(contacts: Contacts) -> Iterator[tuple[Any, ...]]:
    """Each contact's columns, rounded, with None for what is not known."""
    columns = []
    for name, decimals in DECIMALS.items():
        values = contacts[name]
        if name == "time":
            column = [None if text == "NaT" else text for text in values.astype(str).tolist()]
        elif decimals is None:
            column = values.tolist()
        else:
            column = [
                None if math.isnan(value) else int(value) if value.is_integer() else value
                for value in values.round(decimals).tolist()
            ]
        columns.append(column)
    return zip(*columns, strict=True)


def csv_line(file: Path, record: tuple[Any, ...]) -> str:
    """With an empty label, and no line ending."""
    # An absolute path cannot begin like a formula, and quotes keep it in one cell.
    name = str(file.absolute()).replace('"', '""')
    return f'"{name}",' + "".join("," if value is None else f"{value}," for value in record)


def write_csv(out: IO[str], rows: Iterable[tuple[Path, tuple[Any, ...]]]) -> None:
    out.write(HEADER + "\n")
    out.writelines(csv_line(*row) + "\n" for row in rows)


def write_geojson(out: IO[str], rows: Iterable[tuple[Path, tuple[Any, ...]]]) -> None:
    """A contact without longitude and latitude has no geometry, as RFC 7946 allows no other."""
    out.write('{"type": "FeatureCollection", "features": [')
    for at, (file, record) in enumerate(rows):
        properties = {"file": str(file), **dict(zip(DECIMALS, record, strict=True))}
        point = [properties["longitude"], properties["latitude"]]
        geometry = None if None in point else {"type": "Point", "coordinates": point}
        feature = {"type": "Feature", "geometry": geometry, "properties": properties}
        out.write((",\n" if at else "\n") + json.dumps(feature))
    out.write("\n]}\n")


def is_untouched(path: Path) -> bool:
    """Whether it is a list as `write_csv` leaves it, with nothing of a reviewer's in it."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows, names = csv.reader(file), HEADER.split(",")
        try:
            is_ours = next(rows, names) == names
            return is_ours and all(len(row) == len(names) and not row[-1] for row in rows if row)
        except csv.Error:
            return False


@dataclass(frozen=True)
class Mark:
    file: str
    x: float
    y: float
    is_accepted: bool
    #: The metres in a cell when it was found, or NaN.
    resolution: float
    #: The list and the line, for messages.
    origin: str


def read_marks(path: Path) -> list[Mark]:
    """The marked rows of a contact list, as the report or a spreadsheet saved it."""
    text = read_text(path, MAX_BYTES)
    try:
        delimiter, skipped, names = _header(text, path)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        table = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ValueError(f"{path}: it is not a contact list ({error})") from None
    rows = [
        (number, row, dict(zip(names, row, strict=False)))
        for number, row in table
        if number > skipped and any(row) and not row[0].startswith("#")
    ]
    comma = _has_decimal_commas((cells for _, _, cells in rows), delimiter)
    marks = []
    for number, row, cells in rows:
        origin, label = f"{path}, line {number}", cells.get("label", "").lower()
        if any(row[len(names) :]):
            raise ValueError(f"{origin}: it has {len(row)} cells, but the header has {len(names)}")
        if label in ("", "label"):  # unmarked, or the header again where lists were joined
            continue
        label = re.sub(r"^([01])[.,]0+$", r"\1", label)
        if label not in ACCEPTED + REJECTED:
            raise ValueError(
                f"{origin}: the label {cells['label']!r} is not known; write 'accept' or 'reject' "
                "(or yes and no, or 1 and 0), or leave it empty"
            )
        x, y = (_number(cells.get(name, ""), comma, f"{origin}: {name}") for name in "xy")
        size = cells.get("resolution")
        resolution = _number(size, comma, f"{origin}: resolution") if size else math.nan
        marks.append(Mark(cells.get("file", ""), x, y, label in ACCEPTED, resolution, origin))
    return marks


def _header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its names."""
    needed = ("file", "x", "y", "label")
    for number, line in enumerate(text.split("\n", TITLE_LINES)[:TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if set(needed) <= set(names):
                if twice := [name for name in needed if names.count(name) > 1]:
                    raise ValueError(f"{path}, line {number}: two columns are named {twice[0]}")
                return delimiter, number, names
    raise ValueError(f"{path}: no line names the columns {', '.join(needed)} of a contact list")


def _has_decimal_commas(rows: Iterable[dict[str, str]], delimiter: str) -> bool | None:
    """From the first number that leaves no doubt. None if there is none."""
    for cells in rows:
        for name in "score", "x", "y", "resolution":
            if found := re.fullmatch(r"-?\d*([.,])(\d{1,2}|\d{4,})", cells.get(name, "")):
                return found[1] == ","
    return False if delimiter == "," else None


def _number(text: str, comma: bool | None, what: str) -> float:
    plain = re.sub(r"[\s']", "", text)
    if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?", plain):
        if comma is None:
            raise ValueError(f"{what} is {text!r}, which is ambiguous; save it without separators")
        plain = plain.replace("." if comma else ",", "")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not np.isfinite(value) or value < 0:
        raise ValueError(f"{what} is {text!r}; it must be a number, and not negative")
    return value
