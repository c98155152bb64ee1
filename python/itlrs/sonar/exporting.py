"""Fitted scikit-learn stages as plain arrays, through their public interfaces."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from itlrs.estimators import MaxEntProjection, MIProjection, MISelector
from itlrs.inputs import Array
from itlrs.sonar import classifying, plain
from itlrs.sonar.fusing import Fusion

AFFINE = (
    StandardScaler,
    PCA,
    LinearDiscriminantAnalysis,
    LogisticRegression,
    MISelector,
    MIProjection,
    MaxEntProjection,
)
OURS = (
    classifying.GaussianClassifier,
    classifying.DiscriminatoryFilter,
    classifying.AttractorClassifier,
    classifying.SquashingScaler,
)


class UnsavableError(TypeError):
    """A stage that has no form as plain arrays."""


def as_plain(stage: Any, is_last: bool = True) -> plain.Plain:
    """What gives the stage's scores, or its `transform` unless it `is_last`."""
    kind = type(stage)  # a subclass could compute anything
    if kind is Pipeline:
        steps = [step for _, step in stage.steps if step not in (None, "passthrough")]
        return plain.Chain(tuple(as_plain(step, is_last and step is steps[-1]) for step in steps))
    if kind is Fusion:
        committee = stage.scorer_
        members = tuple(as_plain(member) for member in committee.members)
        return plain.Fused(members, committee.rule, committee.thresholds)
    if kind in OURS:
        scorer: plain.Plain = stage.scorer_
        return scorer
    if kind in (MIProjection, MaxEntProjection) and stage.network_ is not None:
        return _network(stage)
    if kind is MLPClassifier and stage.activation == "relu":
        layers = map(plain.Affine, stage.coefs_, stage.intercepts_)
        return plain.Chain(tuple(step for layer in layers for step in (plain.Relu(), layer))[1:])
    if kind in AFFINE:
        return _probed(
            stage.decision_function if is_last else stage.transform, stage.n_features_in_
        )
    if kind is GradientBoostingClassifier and stage.init is None and stage.loss == "log_loss":
        return _trees(stage)
    raise UnsavableError(kind.__name__)


def _probed(function: Callable[[Array], Array], n_features: int) -> plain.Affine:
    outputs = np.reshape(function(np.eye(n_features + 1, n_features)), (n_features + 1, -1))
    return plain.Affine(outputs[:-1] - outputs[-1], outputs[-1])


def _network(projection: Any) -> plain.Chain:
    steps: list[plain.Plain] = [
        plain.Affine(projection.axes_, -projection.mean_ @ projection.axes_)
    ]
    for layer in projection.network_.map.layers(projection.network_.parameters):
        steps += [plain.Affine(layer[:-1], layer[-1]), plain.Tanh()]
    return plain.Chain(tuple(steps))


def _trees(boosting: Any) -> plain.Plain:
    trees = [estimator.tree_ for estimator in boosting.estimators_[:, 0]]
    if max(tree.max_depth for tree in trees) > plain.MAX_DEPTH:
        raise UnsavableError(f"GradientBoostingClassifier deeper than {plain.MAX_DEPTH}")
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    own = np.arange(len(children))[:, None]
    summed = plain.Trees(
        roots.astype(np.int32),
        np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        np.concatenate([tree.threshold for tree in trees]),
        np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        boosting.learning_rate * np.concatenate([tree.value.ravel() for tree in trees]),
    )
    origin = np.zeros((1, boosting.n_features_in_))
    prior = boosting.decision_function(origin) - summed(origin)[0]
    return plain.Chain((summed, plain.Affine(np.eye(1), prior)))
