"""Labelled candidates: what a recogniser learns from, and is scored on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array
from itlrs.sonar.features import frames_in
from itlrs.sonar.filters import Cells, Mask
from itlrs.sonar.scenes import Block, Grid, Scene, View
from itlrs.sonar.scoring import MARGIN, as_boxes, as_rows, best_scores, inside
from itlrs.sonar.searching import CONTACT, Contacts, Search, once_each
from itlrs.sonar.shapes import Neighborhoods

#: Objects are few, so each scene is also learned from larger, smaller, stretched and recontrasted.
VIEWS = (
    View(),
    View(0.85, 0.85),
    View(1.17, 1.17),
    View(1.13, 0.87),
    View(0.89, 1.15),
    View(0.96, 0.75, 0.8),
    View(1.03, 1.3, 1.25),
    View(0.77, 0.96, 1.25),
    View(1.3, 1.03, 0.8),
)
#: A mark stands for a box of this many cells: in range, and along the track.
MARK_CELLS = 15, 11
#: Candidates within this many cells of a box, but not its best, are neither object nor clutter.
DOUBT_CELLS = 5


@dataclass(frozen=True)
class Marks:
    """A reviewer's verdicts on some contacts of a scene, as rows of their x and y.

    Unlike boxes, they say nothing of the rest of the scene.
    """

    accepted: ArrayLike
    rejected: ArrayLike


@dataclass(frozen=True)
class Examples:
    """The candidates of one scene in one view."""

    contacts: Contacts
    features: Cells
    #: Where each lies along the track, in cells of the plain view.
    along: Array
    #: Each strip's candidates, and its area in frames.
    strips: list[tuple[slice, float]]
    #: Whether it is the one sight of its peak that counts.
    is_single: Mask
    #: For each candidate and object, whether it lies on it.
    hits: Mask
    #: The strongest on each object, and those known to lie near none.
    is_object: Mask
    is_clutter: Mask
    is_false_alarm: Mask
    images: float

    def scored(self, scores: Array) -> tuple[Array, Array]:
        """Each object's best score, and the scores of the false alarms."""
        return best_scores(self.hits, scores), scores[self.is_false_alarm & self.is_single]


def examples_of(
    scene: Scene,
    truth: ArrayLike | Marks,
    cell: float | None,
    views: Sequence[View],
    search: Search,
    describe: Callable[[Neighborhoods], Array],
) -> Iterator[Examples]:
    """The scene's candidates in each view, labelled by its boxes or its marks."""
    height, width = scene.shape
    plain = scene.grid(cell, View())
    pixels = np.array([width / len(plain.sides) / plain.shape[1], height / plain.shape[0]])
    rejected = None
    if isinstance(truth, Marks):
        accepted, rejected = (
            np.pad(as_rows(points, "marks", ("x", "y")), ((0, 0), (0, 2)))
            + np.r_[0, 0, pixels * MARK_CELLS]
            for points in (truth.accepted, truth.rejected)
        )
        for x, y, *_ in np.r_[accepted, rejected]:
            if not (0 <= x <= width and 0 <= y <= height):
                raise ValueError(
                    f"{scene.name}: a mark at x = {x:g}, y = {y:g} lies outside it, which is "
                    f"{width} by {height}"
                )
    else:
        accepted = as_boxes(truth, "boxes") * [width, height, width, height]
        accepted[:, 2:] += 2 * MARGIN * np.array([width, min(height, width)])
    wider = accepted + np.r_[0, 0, 2 * DOUBT_CELLS * pixels]

    for view in views:
        grid = plain if view == View() else scene.grid(cell, view)
        blocks = Block.covering(grid.shape[0])
        if rejected is not None:
            blocks = _holding(blocks, grid, np.r_[accepted[:, 1], rejected[:, 1]])
        parts, tables, strips, count = [], [], [], 0
        for block in blocks:
            for sighting in search(grid, block, view.gamma):
                if len(sighting.contacts):
                    parts.append(sighting.contacts)
                    tables.append(describe(sighting.near))
                    count += len(parts[-1])
                    rows = slice(count - len(parts[-1]), count)
                    strips.append((rows, frames_in(sighting.strip.cells)))
        contacts = np.concatenate(parts) if parts else np.empty(0, CONTACT)
        x, y, strength = contacts["x"], contacts["y"], contacts["score"]
        hits = inside(x, y, accepted)
        is_object = (hits & (strength[:, None] == best_scores(hits, strength))).any(axis=1)
        is_false_alarm = np.asarray(~hits.any(axis=1))
        if rejected is not None:
            # An unmarked candidate may be an object. The faintest hardly ever are, and a model
            # that has seen none of them could score them anyhow.
            is_rejected = inside(x, y, rejected).any(axis=1)
            marked = strength[is_object | is_rejected]
            faint = min(np.median(strength), marked.min()) if len(marked) else 0
            is_false_alarm &= is_rejected | (strength < faint)
        yield Examples(
            contacts,
            np.concatenate(tables or [np.empty((0, 0))], dtype=np.float32),
            plain.row_at(y),
            strips,
            once_each(parts),
            hits,
            is_object,
            is_false_alarm & ~inside(x, y, wider).any(axis=1),
            is_false_alarm,
            grid.images * sum(block.stop - block.start for block in blocks) / grid.shape[0],
        )


def _holding(blocks: list[Block], grid: Grid, y: Array) -> list[Block]:
    at = np.searchsorted([block.stop for block in blocks[:-1]], grid.row_at(y), "right")
    return [blocks[number] for number in np.unique(at)]
