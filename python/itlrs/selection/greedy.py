"""Searches that add or drop a column at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

Subset: TypeAlias = tuple[int, ...]
Scored: TypeAlias = tuple[float, Subset]

#: Of the candidates scored on few rows, this many, or this share, are scored again on all.
FINALISTS, FINALIST_SHARE = 4, 0.06
#: While more columns than this remain, backward search drops a share of them at each step.
ONE_BY_ONE, DROPPED_SHARE = 64, 0.1


@dataclass
class Search:
    """Greedy searches over `n_columns`, which keep the best subset that they saw of each size."""

    n_columns: int
    #: Each subset's score on all rows, and on few enough to try many.
    scores: Callable[[Sequence[Subset]], list[float]]
    rough_scores: Callable[[Sequence[Subset]], list[float]] | None
    #: Pairs that say more together than apart, which no step of one column would find.
    pairs: Sequence[Subset] = ()
    best: dict[int, Scored] = field(default_factory=dict)

    def forward(self, start: Subset, size: int) -> Subset:
        path = [start]
        while len(path[-1]) < size:
            candidates = [(*path[-1], new) for new in range(self.n_columns) if new not in path[-1]]
            leaps = [(*before, *pair) for before in path[-2:-1] for pair in self.pairs]
            path.append(
                self.pick(candidates, [each for each in leaps if len(set(each)) == len(each)])
            )
        return path[-1]

    def backward(self, subset: Subset, size: int) -> Subset:
        while len(subset) > size:
            candidates = [tuple(other for other in subset if other != old) for old in subset]
            count = min(int(DROPPED_SHARE * len(subset)), len(subset) - max(size, ONE_BY_ONE))
            if count > 1:
                least_missed = _highest((self.rough_scores or self.scores)(candidates), count)
                candidates = [tuple(old for at, old in enumerate(subset) if at not in least_missed)]
            subset = self.pick(candidates)
        return subset

    def forward_backward(self, largest: int) -> Subset:
        """Sweeps up and down from the best subset of any size, until that stays the best."""
        subset: Subset = ()
        while True:
            self.forward(subset, largest)
            self.backward(self._overall(), 1)
            if set(self._overall()) == set(subset):
                return subset
            subset = self._overall()

    def _overall(self) -> Subset:
        return max(self.best.values(), key=lambda scored: (scored[0], -len(scored[1])))[1]

    def pick(self, candidates: Sequence[Subset], seeded: Iterable[Subset] = ()) -> Subset:
        count = max(FINALISTS, int(FINALIST_SHARE * len(candidates)))
        if self.rough_scores is not None and len(candidates) > count:
            candidates = [candidates[at] for at in _highest(self.rough_scores(candidates), count)]
        candidates = [*candidates, *seeded]
        scores = self.scores(candidates)
        (at,) = _highest(scores, 1)
        known = self.best.get(len(candidates[at]))
        if known is None or scores[at] > known[0]:
            self.best[len(candidates[at])] = scores[at], candidates[at]
        return candidates[at]


def _highest(scores: Sequence[float], count: int) -> list[int]:
    return sorted(range(len(scores)), key=lambda at: -scores[at])[:count]
