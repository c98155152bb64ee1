"""Training on parts of the data at a time (chapter 6)."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from itlrs.inputs import (
    Array,
    Indices,
    Rows,
    Seed,
    as_count,
    as_generator,
    as_number,
    as_samples,
    require_choice,
)
from itlrs.measures.density import by_group
from itlrs.measures.limits import equivalent_kernel_size
from itlrs.measures.parzen import Parzen
from itlrs.measures.spread import Spread
from itlrs.sums import Solver

#: A suggested batch has this share of the highest relative entropy among these sizes and draws.
PLATEAU, SMALLEST_SUGGESTION, LARGEST_SUGGESTION, DRAWS = 0.9, 8, 2048, 8
ROWS_PER_COLUMN = 4
#: The rarest class is kept whole if it has at most these shares of the commonest, and of a batch.
RARE, ROOM_FOR_RARE = 0.5, 0.8


class Batch(NamedTuple):
    """Rows of the training data."""

    inputs: Array
    #: A table, for a criterion that takes targets.
    targets: Array | None = None
    #: Codes, for a criterion that takes labels or batches that go by them.
    labels: Indices | None = None
    #: A positive column that sums to 1, or None if all are equal.
    shares: Array | None = None

    def take(self, rows: Rows | slice) -> "Batch":
        shares = None if self.shares is None else self.shares[rows] / self.shares[rows].sum()
        return Batch(
            self.inputs[rows],
            None if self.targets is None else self.targets[rows],
            None if self.labels is None else self.labels[rows],
            shares,
        )


#: From a batch's size to its rows.
Draw: TypeAlias = Callable[[int], Rows]


def _sequential(data: Batch, generator: np.random.Generator) -> Draw:
    start = 0

    def draw(size: int) -> Rows:
        nonlocal start
        start += size
        return np.arange(start - size, start) % len(data.inputs)

    return draw


def _random(data: Batch, generator: np.random.Generator) -> Draw:
    return lambda size: generator.choice(len(data.inputs), size, replace=False)


def _representative(data: Batch, generator: np.random.Generator) -> Draw:
    order = np.argsort(np.einsum("ij,ij->i", data.inputs, data.inputs), kind="stable")

    def draw(size: int) -> Rows:
        bounds = np.arange(size + 1) * len(order) // size
        return order[generator.integers(bounds[:-1], bounds[1:])]

    return draw


def _keep_rare(data: Batch, generator: np.random.Generator) -> Draw:
    assert data.labels is not None
    classes = sorted(by_group(np.arange(len(data.labels)), data.labels), key=len)

    def draw(size: int) -> Rows:
        parts: list[Rows] = []
        whole = len(classes[0]) <= min(RARE * len(classes[-1]), ROOM_FOR_RARE * size)
        for at, members in enumerate(classes):
            share = len(members) if whole and at == 0 else -(-size // (len(classes) - at))
            parts.append(generator.choice(members, min(share, len(members)), replace=False))
            size -= len(parts[-1])
        return np.concatenate(parts)

    return draw


SELECTIONS: dict[str, Callable[[Batch, np.random.Generator], Draw]] = {
    "random": _random,
    "sequential": _sequential,
    "representative": _representative,
    "keep_rare": _keep_rare,
}


@dataclass(frozen=True)
class Batches:
    """How `itlrs.train` splits the data. An epoch on a batch of B costs B² pairs, not N².

    Batches of one size hover near the optimum without settling on it. A growing batch ends as
    the whole set, and stays so until the run converges.

    Parameters
    ----------
    size : int, optional
        By default `suggested_batch_size` of the inputs.
    epochs : int
        How many epochs each batch gets.
    count : int, optional
        How many batches to draw. By default they last until the run stops.
    selection : {"random", "sequential", "representative", "keep_rare"}
        "sequential" takes consecutive rows, and wraps around. "representative" takes one row
        from each stratum of the inputs' magnitude. "keep_rare" is chapter 8's rule: it takes `y`
        as labels, keeps the rare class whole, and shares the rest equally among the others.
    growth : float
        Each batch is this many times the size of the last.
    """

    size: int | None = None
    _: KW_ONLY
    epochs: int = 3
    count: int | None = None
    selection: str = "random"
    growth: float = 1.0

    def __post_init__(self) -> None:
        as_count(self.epochs, "epochs")
        as_count(2 if self.size is None else self.size, "size", 2)
        as_count(1 if self.count is None else self.count, "count")
        require_choice(self.selection, "selection", SELECTIONS)
        as_number(self.growth, "growth", 1)

    def draw(self, data: Batch, generator: np.random.Generator) -> Iterator[Batch]:
        """The batches in turn. One that would hold every row is `data` itself, and the last."""
        size: float = self.size or suggested_batch_size(data.inputs, random_state=generator)
        rows = SELECTIONS[self.selection](data, generator)
        for _ in itertools.islice(itertools.count(), self.count):
            if round(size) >= len(data.inputs):
                yield data
                return
            yield data.take(rows(round(size)))
            size *= self.growth


def suggested_batch_size(X: ArrayLike, *, random_state: Seed = None) -> int:
    """The size from which more samples add no `relative_entropy`, as in figure 7-7.

    It is the smallest of 8, 11, 16, ..., 2,048 whose random subsamples come within 10% of the
    highest, at their `equivalent_kernel_size`. In many dimensions that curve is flat, so the size
    is also at least four for each column.

    Examples
    --------
    >>> t = np.arange(33) / 100
    >>> x = np.sin(20 * t) + 2 * np.sin(40 * t) + 3 * np.sin(60 * t)
    >>> suggested_batch_size(np.column_stack([x[1:], x[:-1]]), random_state=0) <= 16
    True
    """
    (table, _), generator = as_samples(X, "X"), as_generator(random_state)
    largest = min(len(table), LARGEST_SUGGESTION)
    if largest <= SMALLEST_SUGGESTION:
        return largest
    spread = Spread.of(table[generator.choice(len(table), largest, replace=False)])

    def relative(size: int) -> float:
        sigma = equivalent_kernel_size(size, spread.n_varying)[0] * spread.extent
        sample = table[generator.choice(len(table), size, replace=False)]
        return -math.log(Parzen(sample, sigma, None, Solver()).potential()[0]) / math.log(size)

    steps = np.arange(2 * math.log2(largest / SMALLEST_SUGGESTION) + 0.01)
    sizes = [min(round(SMALLEST_SUGGESTION * 2 ** (step / 2)), largest) for step in steps]
    curve = np.array([np.mean([relative(size) for _ in range(DRAWS)]) for size in sizes])
    plateau = sizes[int(np.argmax(curve >= PLATEAU * curve.max()))]
    return min(max(plateau, ROWS_PER_COLUMN * spread.n_varying), len(table))
