"""Fusion of classifiers, or of sensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import clone

from itlrs.inputs import (
    Array,
    as_count,
    as_number,
    as_numbers,
    as_samples,
    require_choice,
    require_same,
)
from itlrs.sonar.classifying import BinaryClassifier, log_odds
from itlrs.sonar.filters import Mask
from itlrs.sonar.plain import Rule, combined
from itlrs.sonar.scoring import as_rows


def and_thresholds(scores: ArrayLike, is_object: ArrayLike, detection_probability: float) -> Array:
    """A threshold for each column, such that the least clutter reaches them all.

    At least this share of the objects does. The choice is the best there is for two columns, and
    for more it cannot be bettered by moving any two.

    Examples
    --------
    >>> and_thresholds([[5, 1], [3, 4], [4, 5], [2, 9], [9, 2]], [1, 1, 1, 0, 0], 0.6)
    array([3., 4.])
    """
    table, truth = (
        as_samples(scores, "scores")[0],
        as_numbers(is_object, "is_object")[0].ravel() > 0,
    )
    require_same("rows", scores=len(table), is_object=len(truth))
    objects, clutter = table[truth], table[~truth]
    share = as_number(detection_probability, "detection_probability", 1e-9, 1 + 1e-9)
    needed = as_count(int(np.ceil(share * len(objects) * (1 - 1e-9))), "the number of objects")

    def passing(rows: Array, thresholds: Array) -> Array:
        return rows[(rows >= thresholds).all(axis=1)]

    best, before = objects.min(axis=0), None
    best[0] = np.sort(objects[:, 0])[-needed]
    fewest = len(passing(clutter, best))
    while fewest != before:
        before = fewest
        for pair in combinations(range(len(best)), 2):
            trial = best.copy()
            trial[list(pair)] = -np.inf
            left = passing(objects, trial)[:, pair]
            for level in np.sort(left[:, 0])[: len(left) - needed + 1]:
                trial[list(pair)] = level, np.sort(left[left[:, 0] >= level, 1])[-needed]
                if (count := len(passing(clutter, trial))) < fewest:
                    best, fewest = trial.copy(), count
    return np.asarray(best)


def fuzzy_and(confidences: ArrayLike) -> Array:
    """The least of each row of confidences, or of log-odds."""
    table, _ = as_samples(confidences, "confidences")
    return combined(table, "fuzzy", np.zeros(1))


def match_contacts(*contacts: ArrayLike, radius: float) -> Array:
    """The contacts that every sensor saw, to fuse with `and_thresholds` or `fuzzy_and`.

    Parameters
    ----------
    *contacts : array-like
        For each sensor, rows of (x, y, score) in one system of coordinates.
    radius : float
        How far apart two sensors may place one object.

    Returns
    -------
    ndarray
        Rows of the first sensor's x and y, and then each sensor's best score there.

    Examples
    --------
    >>> match_contacts([(0, 0, 3), (9, 9, 5)], [(0, 1, 7)], radius=2)
    array([[0., 0., 3., 7.]])
    """
    as_count(len(contacts), "the number of sensors", 2)
    matched, *others = (as_rows(rows, "contacts", ("x", "y", "score")) for rows in contacts)
    for other in others:
        near = KDTree(other[:, :2]).query_ball_point(matched[:, :2], as_number(radius, "radius", 0))
        best = np.array([other[rows, 2].max(initial=-np.inf) for rows in near])
        matched = np.c_[matched, best][np.isfinite(best)]
    return matched


@dataclass(frozen=True)
class Committee:
    """The fitted members of a `Fusion`."""

    members: list[Any]
    rule: Rule
    thresholds: Array

    def scores(self, table: Array) -> Array:
        return np.transpose([log_odds(member, table) for member in self.members])

    def __call__(self, table: Array) -> Array:
        return combined(self.scores(table), self.rule, self.thresholds)[:, None]


class Fusion(BinaryClassifier):
    """Several classifiers as one.

    Parameters
    ----------
    classifiers : sequence
        Any of scikit-learn's kind, pipelines too.
    rule : {"mean", "fuzzy", "and"}
        The mean of their log-odds; the least, which is the fuzzy AND of their confidences; or the
        least margin over thresholds that `and_thresholds` chooses on the training rows.
    detection_probability : float
        What "and" chooses its thresholds for.
    """

    def __init__(
        self, classifiers: Sequence[Any], rule: Rule = "mean", detection_probability: float = 0.95
    ) -> None:
        self.classifiers = classifiers
        self.rule = rule
        self.detection_probability = detection_probability

    def _learn(self, table: Array, is_object: Mask) -> Committee:
        require_choice(self.rule, "rule", get_args(Rule))
        count = as_count(len(self.classifiers), "the number of classifiers")
        members = [clone(classifier).fit(table, is_object) for classifier in self.classifiers]
        committee = Committee(members, self.rule, np.zeros(count))
        if self.rule == "and":
            scores = committee.scores(table)
            levels = and_thresholds(scores, is_object, self.detection_probability)
            committee.thresholds[:] = levels - 1e-9  # so that the objects at them pass
        return committee
