"""Trained stages as plain arrays: what a model file holds, and all that scoring needs.

Each takes a table with a row for each candidate. A classifier returns one column of scores.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from itlrs.inputs import Array

Rule: TypeAlias = Literal["mean", "fuzzy", "and"]

#: No saved tree is deeper.
MAX_DEPTH = 64


@dataclass(frozen=True)
class Affine:
    matrix: Array
    offset: Array

    def __call__(self, table: Array) -> Array:
        return table @ self.matrix + self.offset


@dataclass(frozen=True)
class Tanh:
    def __call__(self, table: Array) -> Array:
        return np.tanh(table)


@dataclass(frozen=True)
class Relu:
    def __call__(self, table: Array) -> Array:
        return np.maximum(table, 0)


@dataclass(frozen=True)
class Squash:
    """Linear within a few units of the centre, and logarithmic beyond."""

    centre: Array
    unit: Array

    def __call__(self, table: Array) -> Array:
        return 2 * np.arcsinh((table - self.centre) / (2 * self.unit))


@dataclass(frozen=True)
class Trees:
    """The sum of some trees, whose nodes are numbered together. A leaf is its own child."""

    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: Array
    #: For each node: where to go at or below the threshold, and where above.
    children: NDArray[np.int32]
    values: Array

    def __call__(self, table: Array) -> Array:
        single, rows = table.astype(np.float32), np.arange(len(table))[:, None]  # as in training
        nodes = np.tile(self.roots, (len(table), 1))
        for _ in range(MAX_DEPTH):
            above = single[rows, self.features.take(nodes)] > self.thresholds.take(nodes)
            nodes, before = self.children.take(2 * nodes + above), nodes
            if np.array_equal(nodes, before):
                break
        return np.asarray(self.values.take(nodes).sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Quadratic:
    """The difference of the energies that two banks of filters pass, or their log-ratio."""

    first: Affine
    second: Affine
    is_ratio: bool

    def __call__(self, table: Array) -> Array:
        a, b = (np.square(bank(table)).sum(axis=1) for bank in (self.first, self.second))
        return np.asarray(np.log((a + 1) / (b + 1)) if self.is_ratio else a - b)[:, None]


@dataclass(frozen=True)
class Attractors:
    """The log-odds of the attractors' confidences, weighted by their radial basis functions."""

    centres: Array
    radii: Array
    confidences: Array

    def __call__(self, table: Array) -> Array:
        scores = []
        for rows in np.array_split(table, 1 + len(table) * len(self.radii) // 2**20):
            squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.centres.T
            pull = -(squares + (self.centres**2).sum(axis=1)) / self.radii**2
            pull = np.exp(pull - pull.max(axis=1, keepdims=True))
            scores.append(np.log((pull @ self.confidences) / (pull @ (1 - self.confidences))))
        return np.concatenate(scores)[:, None]


@dataclass(frozen=True)
class Chain:
    steps: tuple["Plain", ...]

    def __call__(self, table: Array) -> Array:
        for step in self.steps:
            table = step(table)
        return table


@dataclass(frozen=True)
class Fused:
    members: tuple["Plain", ...]
    rule: Rule
    thresholds: Array

    def __call__(self, table: Array) -> Array:
        scores = np.hstack([member(table) for member in self.members])
        return combined(scores, self.rule, self.thresholds)[:, None]


def combined(scores: Array, rule: Rule, thresholds: Array) -> Array:
    """The mean of each row of scores, or the least margin by which they pass their thresholds."""
    return np.asarray((np.mean if rule == "mean" else np.min)(scores - thresholds, axis=1))


Plain: TypeAlias = Affine | Tanh | Relu | Squash | Trees | Quadratic | Attractors | Chain | Fused
