"""The report: one page that holds all its pictures, and needs no network."""

import base64
import hashlib
import io
import math
from collections.abc import Iterable
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import jinja2
import numpy as np
from PIL import Image

from itlrs.sonar import contact_list
from itlrs.sonar.findings import Findings
from itlrs.sonar.pictures import BEFORE, THUMBNAIL_CELLS, as_jpeg
from itlrs.sonar.recognizer import Recognizer

#: The overviews together take about this much at most. Beyond it they shrink.
OVERVIEW_BYTES = 40_000_000


def write_report(
    out: IO[str],
    lines: Iterable[tuple[Path, Findings, int]],
    n_lines: int,
    n_contacts: int,
    recognizer: Recognizer,
    errors: list[str],
) -> list[str]:
    """From each file, its findings and how many of them to show. Returns the files' notes."""
    paths, described, contacts, notes = [], [], [], []
    for number, (path, findings, count) in enumerate(lines):
        paths.append(path)
        notes += [f"{path}: {note}" for note in findings.notes]
        overview = _within(findings.overview.tobytes(), OVERVIEW_BYTES / n_lines)
        way = np.where(np.isnan(findings.way), None, findings.way.round(7))  # type: ignore[call-overload]
        described.append({"picture": _text(overview), "way": way.tolist()})
        for at, record in enumerate(contact_list.records(findings.contacts[:count])):
            place = findings.places[at].round(6).tolist()
            contacts.append((number, place, record, findings.thumbnail(at)))
    score = list(contact_list.DECIMALS).index("score")
    contacts.sort(key=lambda contact: -contact[2][score])
    shared = takewhile(
        lambda parts: len(set(parts)) == 1, zip(*(p.parent.parts for p in paths), strict=False)
    )
    root = Path(*(parts[0] for parts in shared))
    for line, path in zip(described, paths, strict=True):
        line |= {
            "name": str(Path(*path.parts[len(root.parts) :])),
            "cell": contact_list.csv_line(path, ()),
        }

    threshold = recognizer.threshold_
    data: dict[str, Any] = {
        # Marks are kept in the browser under this, so they never land on another list.
        "key": hashlib.sha256(ascii([paths, [row[:3] for row in contacts]]).encode()).hexdigest(),
        "header": contact_list.HEADER,
        "columns": list(contact_list.DECIMALS),
        "threshold": threshold if math.isfinite(threshold) else None,
        "lines": described,
    }
    page = files("itlrs.sonar") / "page"
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string((page / "report.html").read_text("utf-8"))
    out.writelines(
        template.generate(
            style=(page / "report.css").read_text("utf-8"),
            script=(page / "report.js").read_text("utf-8"),
            data=data,
            contacts=((*row[:3], _text(row[3])) for row in contacts),
            n_shown=len(contacts),
            title=root.name if len(paths) > 1 else paths[0].name,
            n_contacts=n_contacts,
            has_model=recognizer.scorer_ is not None,
            before=BEFORE / THUMBNAIL_CELLS[0],
            problems=errors + notes,
        )
    )
    return notes


def _text(jpeg: bytes | memoryview) -> str:
    return base64.b64encode(jpeg).decode()


def _within(jpeg: bytes, limit: float) -> bytes:
    if len(jpeg) <= limit:
        return jpeg
    with Image.open(io.BytesIO(jpeg)) as picture:
        return as_jpeg(picture.reduce(math.ceil(math.sqrt(len(jpeg) / limit))))
