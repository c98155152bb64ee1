"""Chapter 8's reductions of the features, and the default classifier, which is built on one."""

from collections.abc import Callable
from typing import Any

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from itlrs.estimators import MaxEntProjection, MIProjection, MISelector
from itlrs.inputs import as_count, require_choice
from itlrs.sonar.fusing import Fusion

#: Each reduction for a number of outputs, and the number that Table 8-3 has.
REDUCERS: dict[str, tuple[Callable[[Any], Any], int | None]] = {
    "pca": (lambda n: PCA(n, random_state=0), 1),
    "maxent": (lambda n: MaxEntProjection(n, random_state=0), 3),
    "lda": (lambda n: LinearDiscriminantAnalysis(n_components=n), 1),
    "qmi": (
        lambda n: MISelector(n, criterion="cs", search="forward_backward", random_state=0),
        None,
    ),
    "lqmic": (lambda n: MIProjection(n, criterion="cs", random_state=0), 1),
    "nlqmic": (lambda n: MIProjection(n, criterion="cs", hidden=(4,), random_state=0), 1),
}
#: The projection works in at most this many principal axes, with this many objects' rows for each.
AXES, ROWS_PER_AXIS = 110, 12
#: The network stops early, after about this many objects' rows.
ROWS_SHOWN = 30_000


def reducer(name: str, n_components: int | None = None) -> Any:
    """One of chapter 8's reductions, as a scikit-learn transformer.

    Parameters
    ----------
    name : {"pca", "maxent", "lda", "qmi", "lqmic", "nlqmic"}
    n_components : int, optional
        By default as in Table 8-3. For "qmi" it is the most to consider, by default 15.
    """
    require_choice(name, "name", REDUCERS)
    make, default = REDUCERS[name]
    return make(default if n_components is None else as_count(n_components, "n_components"))


def default_classifier(n_objects: int, n_features: int) -> Fusion:
    """The mean log-odds of an information-theoretic projection, boosted trees and a small network.

    On real scenes they score about alike, and better together than any does alone.
    """
    axes = max(min(AXES, n_objects // ROWS_PER_AXIS, n_features), 1)
    projection = MIProjection(1, sigma=0.6, n_init=1, random_state=0)
    linear = make_pipeline(PCA(axes, random_state=0), projection, LogisticRegression())
    trees = GradientBoostingClassifier(
        n_estimators=250,
        learning_rate=0.05,
        max_depth=4,
        min_samples_leaf=min(max(n_objects // 8, 1), 30),
        max_features=0.04,
        subsample=0.5,
        random_state=0,
    )
    epochs = min(max(ROWS_SHOWN // n_objects, 5), 60)
    network = MLPClassifier(hidden_layer_sizes=128, alpha=0.7, max_iter=epochs, random_state=0)
    return Fusion([linear, trees, network])
