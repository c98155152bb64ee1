"""Training a classifier on labelled candidates, and scoring it on those it has not seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from itlrs.inputs import Array, Rows
from itlrs.sonar.classifying import GaussianClassifier, SquashingScaler, log_odds
from itlrs.sonar.examples import Examples
from itlrs.sonar.exporting import UnsavableError, as_plain
from itlrs.sonar.filters import Cells, Mask
from itlrs.sonar.reducing import default_classifier
from itlrs.sonar.splitting import grouped_folds

FOLDS = 5
#: With too few separate scenes, the folds are made of stretches of track of this many cells.
STRETCH = 48
#: For each object's row: how many of the hardest rows of clutter are kept, and of the others.
HARD, EASY = 6, 2
#: The most rows that decide which are hard.
SCREENING_ROWS = 60_000


@dataclass(frozen=True)
class Foreign:
    """A fitted pipeline with a stage that cannot be saved, which `name` names."""

    pipeline: Any
    name: str

    def __call__(self, table: Array) -> Array:
        return log_odds(self.pipeline, table)[:, None]


def learn(
    examples: Sequence[Sequence[Examples]],
    groups: Rows,
    reducer: Any,
    classifier: Any,
    each: Callable[[Callable[..., Any], list[Any], str], list[Any]],
) -> tuple[Callable[[Array], Array], list[Array]]:
    """A scorer trained on every view of every scene, and held-out scores of each first view.

    `each` calls a function with each of some arguments, in parallel.
    """
    flat = [(at, view) for at, views in enumerate(examples) for view in views if len(view.along)]
    if not flat:
        raise ValueError("the detector found no candidates: are the scenes blank?")
    table, along, is_object, is_clutter = (
        np.concatenate([getattr(view, name) for _, view in flat])
        for name in ("features", "along", "is_object", "is_clutter")
    )
    counts = [len(view.along) for _, view in flat]
    scenes = np.repeat([at for at, _ in flat], counts)
    is_plain = np.repeat([view is examples[at][0] for at, view in flat], counts)
    stretches = scenes * 2**32 + (along // STRETCH).astype(np.int64)
    folds = _folds((groups[scenes], stretches), is_object & is_plain, is_clutter & is_plain)

    def without(fold: int) -> Rows:
        return np.flatnonzero((is_object | is_clutter) & (folds != fold))

    fit = partial(_fitted, table, is_object, reducer, classifier)
    used = np.unique(folds)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out scores tell
        final, *others = each(fit, [(without(fold),) for fold in (-1, *used)], "folds")
    scores = np.zeros(len(table))
    for fold, scorer in zip(used, others, strict=True):
        if (rows := is_plain & (folds == fold)).any():
            scores[rows] = scorer(table[rows].astype(np.float64))[:, 0]
    sizes = [len(views[0].along) for views in examples]
    return final, np.split(scores[is_plain], np.cumsum(sizes)[:-1])


def _folds(choices: Sequence[Any], is_object: Mask, is_clutter: Mask) -> Rows:
    """By the first choice of units that leaves both classes outside every fold."""
    for name, rows in ("an object", is_object), ("clutter", is_clutter):
        if not rows.any():
            raise ValueError(
                f"only one class is labelled: no candidate is marked as {name}, and training "
                "needs both objects and clutter"
            )
    for units in choices:
        folds = grouped_folds(units, is_object, FOLDS)
        if all(np.ptp(folds[rows]) for rows in (is_object, is_clutter)):
            return folds
    raise ValueError(
        f"{is_object.sum()} objects and {is_clutter.sum()} pieces of clutter are too few to train "
        "and test on; each must be labelled in at least two places"
    )


def _fitted(
    table: Cells, is_object: Mask, reducer: Any, classifier: Any, rows: Rows
) -> Callable[[Array], Array]:
    rows = _instructive(table, is_object, rows)
    if classifier is None and reducer is not None:
        classifier = GaussianClassifier()
    elif classifier is None:
        classifier = default_classifier(int(is_object[rows].sum()), table.shape[1])
    stages = [clone(stage) for stage in (reducer, classifier) if stage is not None]
    pipeline = make_pipeline(SquashingScaler(), *stages)
    pipeline.fit(table[rows].astype(np.float64), is_object[rows])
    try:
        return as_plain(pipeline)
    except UnsavableError as error:
        return Foreign(pipeline, str(error))


def _instructive(table: Cells, is_object: Mask, rows: Rows) -> Rows:
    """The objects, the clutter most like them, and a little of the rest."""
    objects, clutter = rows[is_object[rows]], rows[~is_object[rows]]
    if len(clutter) <= (HARD + EASY) * len(objects):
        return rows
    some = np.r_[objects, clutter[:: -(-len(clutter) // SCREENING_ROWS)]]
    centre, unit = table[some].mean(axis=0), table[some].std(axis=0) + 1e-6
    screen = LogisticRegression(C=0.01, tol=1e-3).fit(
        (table[some] - centre) / unit, is_object[some]
    )
    ranked = clutter[np.argsort(-(table @ (screen.coef_[0] / unit))[clutter], kind="stable")]
    hard, easy = np.split(ranked, [HARD * len(objects)])
    return np.sort(np.r_[objects, hard, easy[:: len(easy) // (EASY * len(objects))]])
