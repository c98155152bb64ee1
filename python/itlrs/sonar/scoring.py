"""Scores of a recogniser: what it finds against what it raises in vain."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import Array, Rows, as_labels, as_number, as_numbers, renumbered, require_same
from itlrs.sonar.filters import Mask

#: A contact may lie this share of the image outside a box and still find it.
MARGIN = 0.005
RESAMPLES, CONFIDENCE = 400, 0.95
#: The rates of false alarms and the probabilities of detection that a table shows.
RATES, PROBABILITIES = (0.5, 1, 2, 5), (1.0, 0.95, 0.9)


class Estimate(NamedTuple):
    """A value and its 95% interval, from resampling whole groups. That is NaN for one group."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        interval = "" if math.isnan(self.low) else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.2f}{interval}"


def inside(x: Array, y: Array, boxes: Array, margin: float = 0.0) -> Mask:
    """For each point and each box of (centre x, centre y, width, height), whether it lies in it."""
    across = abs(x[:, None] - boxes[:, 0]) <= boxes[:, 2] / 2 + margin
    return np.asarray(across & (abs(y[:, None] - boxes[:, 1]) <= boxes[:, 3] / 2 + margin))


def as_rows(values: ArrayLike, name: str, columns: tuple[str, ...]) -> Array:
    table, _ = as_numbers(values, name)
    if table.size and (table.ndim != 2 or table.shape[1] != len(columns)):
        raise ValueError(f"{name} has shape {table.shape}; its rows must be ({', '.join(columns)})")
    return table.reshape(-1, len(columns))


def as_boxes(values: ArrayLike, name: str) -> Array:
    boxes = as_rows(values, name, ("x", "y", "width", "height"))
    if boxes.size and not 0 <= boxes.min() <= boxes.max() <= 1.01:
        raise ValueError(f"{name} must be fractions of the image, from 0 to 1")
    return boxes


@dataclass(frozen=True)
class Evaluation:
    """The scores that objects and false alarms got. Make one with `of_scenes` or `of_candidates`.

    Attributes
    ----------
    objects : ndarray
        Each object's best score, which is -inf if no candidate lay on it.
    false_alarms : ndarray
        The scores of the other candidates.
    object_groups, false_alarm_groups : ndarray of int
        The group of scenes that each came from.
    images : ndarray
        The number of images in each group.
    """

    objects: Array
    false_alarms: Array
    object_groups: Rows
    false_alarm_groups: Rows
    images: Array

    @classmethod
    def of_scenes(
        cls,
        contacts: Sequence[ArrayLike],
        boxes: Sequence[ArrayLike],
        groups: ArrayLike | None = None,
    ) -> "Evaluation":
        """A contact in a box finds that object, and any other is a false alarm.

        Parameters
        ----------
        contacts, boxes : sequence of array-like
            For each scene, rows of (x, y, score) and of (x, y, width, height), in fractions.
        groups : array-like, optional
            A label for each scene, shared by those that overlap.

        Examples
        --------
        >>> contacts, boxes = [(0.3, 0.3, 9), (0.8, 0.1, 5)], [(0.3, 0.3, 0.1, 0.1)]
        >>> Evaluation.of_scenes([contacts], [boxes]).detection_probability(0).value
        1.0
        """
        require_same("scenes", contacts=len(contacts), boxes=len(boxes))
        scores = []
        for found, true in zip(contacts, boxes, strict=True):
            x, y, score = as_rows(found, "contacts", ("x", "y", "score")).T
            hits = inside(x, y, as_boxes(true, "boxes"), MARGIN)
            scores.append((best_scores(hits, score), score[~hits.any(axis=1)]))
        return cls.pooled(scores, as_groups(groups, len(boxes)), np.ones(len(boxes)))

    @classmethod
    def of_candidates(
        cls, scores: ArrayLike, is_object: ArrayLike, groups: ArrayLike | None = None
    ) -> "Evaluation":
        """From one score for each candidate, as in Tables 8-3 and 8-4. A group is one image."""
        values, truth = as_numbers(scores, "scores")[0], as_numbers(is_object, "is_object")[0] > 0
        if values.ndim != 1 or values.shape != truth.shape:
            raise ValueError(f"scores has shape {values.shape}, and is_object {truth.shape}")
        codes = as_groups(groups, len(values))
        images = np.ones(codes.max() + 1)
        return cls(values[truth], values[~truth], codes[truth], codes[~truth], images)

    @classmethod
    def pooled(
        cls, scores: Sequence[tuple[Array, Array]], groups: Rows, images: Array
    ) -> "Evaluation":
        """From each scene's scores of objects and of false alarms."""
        objects, false_alarms = zip(*scores, strict=True)
        return cls(
            np.concatenate(objects),
            np.concatenate(false_alarms),
            np.repeat(groups, [len(part) for part in objects]),
            np.repeat(groups, [len(part) for part in false_alarms]),
            np.bincount(groups, images).astype(np.float64),
        )

    def __post_init__(self) -> None:
        if not len(self.objects):
            raise ValueError("there are no objects, so nothing can be said about detection")
        for scores, groups in ("objects", "object_groups"), ("false_alarms", "false_alarm_groups"):
            order = np.argsort(-getattr(self, scores), kind="stable")
            for name in scores, groups:
                object.__setattr__(self, name, getattr(self, name)[order])

    def threshold(self, false_alarms_per_image: float) -> float:
        """The score that contacts must exceed, for no more false alarms than this."""
        rate = as_number(false_alarms_per_image, "false_alarms_per_image", 0)
        return self._threshold(rate, np.ones(len(self.images)))

    def at(self, threshold: float) -> tuple[float, float]:
        """The share of objects that score above `threshold`, and the false alarms per image."""
        false_alarms = np.count_nonzero(self.false_alarms > threshold) / self.images.sum()
        return float(np.mean(self.objects > threshold)), float(false_alarms)

    def _threshold(self, rate: float, counts: Array) -> float:
        allowed = np.floor(rate * (counts @ self.images) + 1e-9)
        at = np.searchsorted(np.cumsum(counts[self.false_alarm_groups]), allowed, "right")
        return float(self.false_alarms[at]) if at < len(self.false_alarms) else -math.inf

    def detection_probability(self, false_alarms_per_image: float) -> Estimate:
        """The share of all objects that is found, at one threshold for all images."""
        rate = as_number(false_alarms_per_image, "false_alarms_per_image", 0)

        def share(counts: Array) -> float:
            found = self.objects > self._threshold(rate, counts)
            return _share(found, counts[self.object_groups])

        return self._estimate(share)

    def false_alarm_probability(self, detection_probability: float) -> Estimate:
        """The share of the false candidates that pass with this share of the true ones."""
        wanted = as_number(detection_probability, "detection_probability", 1e-9, 1 + 1e-9)

        def share(counts: Array) -> float:
            found = np.cumsum(counts[self.object_groups] * np.isfinite(self.objects))
            if not found[-1]:
                return math.nan
            weakest = self.objects[np.searchsorted(found, wanted * found[-1] * (1 - 1e-9))]
            return _share(self.false_alarms >= weakest, counts[self.false_alarm_groups])

        return self._estimate(share)

    def _estimate(self, statistic: Callable[[Array], float]) -> Estimate:
        n, generator = len(self.images), np.random.default_rng(0)
        draws = (np.bincount(generator.integers(n, size=n), minlength=n) for _ in range(RESAMPLES))
        values = np.array([statistic(counts.astype(np.float64)) for counts in draws])
        values, tail = values[~np.isnan(values)], (1 - CONFIDENCE) / 2
        has_spread = n > 1 and len(values)
        low, high = np.quantile(values, [tail, 1 - tail]) if has_spread else (math.nan, math.nan)
        return Estimate(statistic(np.ones(n)), float(low), float(high))

    def curve(self) -> tuple[Array, Array]:
        """False alarms per image and the share of objects found, as the threshold falls."""
        false_alarms, found = self._counts()
        return false_alarms / self.images.sum(), found / len(self.objects)

    def roc(self) -> tuple[Array, Array]:
        """The shares of the false and of the true candidates that pass, as the threshold falls."""
        false_alarms, found = self._counts()
        return false_alarms / max(false_alarms[-1], 1), found / max(found[-1], 1)

    def _counts(self) -> tuple[Rows, Rows]:
        levels = np.unique(
            -np.r_[np.inf, self.objects[np.isfinite(self.objects)], self.false_alarms]
        )
        return (
            np.searchsorted(-self.false_alarms, levels, "right"),
            np.searchsorted(-self.objects, levels, "right"),
        )

    def __str__(self) -> str:
        lines = [
            f"{len(self.objects)} objects in {round(self.images.sum(), 1):g} images; "
            f"the detector keeps {np.isfinite(self.objects).mean():.0%} of them, and "
            f"{len(self.false_alarms)} false candidates",
            "False alarms per image   Objects found (95% interval)",
            *(f"{rate:>22}   {self.detection_probability(rate)}" for rate in RATES),
            "True candidates passed   False candidates passed",
            *(f"{p:>22.2f}   {self.false_alarm_probability(p)}" for p in PROBABILITIES),
        ]
        return "\n".join(lines)


def best_scores(hits: Mask, scores: Array) -> Array:
    """For each box, the best score of the contacts in it."""
    return np.asarray(np.where(hits, scores[:, None], -np.inf).max(axis=0, initial=-np.inf))


def as_groups(groups: ArrayLike | None, n: int) -> Rows:
    if not n:
        raise ValueError("there is nothing to score")
    if groups is None:
        return np.arange(n)
    return renumbered(as_labels(groups, n, "groups")).view(np.intp)


def _share(chosen: Mask, weights: Array) -> float:
    return float(weights[chosen].sum() / weights.sum()) if weights.any() else math.nan
