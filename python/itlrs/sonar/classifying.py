"""The classifiers of chapter 2, with scikit-learn's interface. Each tells two classes apart."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from itlrs.estimators.common import checked, required
from itlrs.inputs import Array, as_count, as_number, require_same
from itlrs.measures.spread import Spread
from itlrs.sonar import plain
from itlrs.sonar.filters import Mask


class BinaryClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose score is positive for the second of `classes_`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from rows of features and their two classes."""
        table, labels = checked(self, X, reset=True), column_or_1d(required(self, y), warn=True)
        require_same("rows", X=len(table), y=len(labels))
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; training needs objects and clutter")
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes"
            )
        self.scorer_ = self._learn(table, codes == 1)
        return self

    @abstractmethod
    def _learn(self, table: Array, is_object: Mask) -> Any:
        """A function from a table to a column of scores."""

    def decision_function(self, X: ArrayLike) -> Array:
        """Each row's score."""
        table = checked(self, X, reset=False)
        return np.asarray(self.scorer_(table)[:, 0])

    def predict_proba(self, X: ArrayLike) -> Array:
        """The confidence in each class, taking the score as log-odds."""
        return np.asarray(expit(np.outer(self.decision_function(X), [-1, 1])))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's class."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def log_odds(classifier: Any, table: Array) -> Array:
    """Any fitted scikit-learn classifier's scores for its second class."""
    if hasattr(classifier, "decision_function"):
        return np.asarray(classifier.decision_function(table), np.float64)
    confidence = np.clip(classifier.predict_proba(table)[:, 1], 1e-6, 1 - 1e-6)
    return np.asarray(np.log(confidence / (1 - confidence)))


def _standardizing(table: Array) -> plain.Affine:
    deviation = table.std(axis=0)
    deviation[deviation == 0] = 1
    return plain.Affine(np.diag(1 / deviation), -table.mean(axis=0) / deviation)


def _moments(rows: Array, ridge: float) -> Array:
    return rows.T @ rows / len(rows) + as_number(ridge, "ridge", 1e-12) * np.eye(rows.shape[1])


class GaussianClassifier(BinaryClassifier):
    """The multivariate Gaussian (MVG) classifier: a log-likelihood ratio, with no prior.

    Parameters
    ----------
    ridge : float
        Added to each class's variances, as a share of each column's own.

    Examples
    --------
    >>> GaussianClassifier().fit([[0], [1], [8], [9]], [0, 0, 1, 1]).predict([[2], [7]])
    array([0, 1])
    """

    def __init__(self, ridge: float = 1e-3) -> None:
        self.ridge = ridge

    def _learn(self, table: Array, is_object: Mask) -> plain.Plain:
        scaling, banks, volumes = _standardizing(table), [], []
        for rows in scaling(table[~is_object]), scaling(table[is_object]):
            variances, axes = np.linalg.eigh(_moments(rows - rows.mean(axis=0), self.ridge))
            whitening = axes / np.sqrt(2 * variances)
            banks.append(plain.Affine(whitening, -rows.mean(axis=0) @ whitening))
            volumes.append(np.log(variances).sum() / 2)
        offset = plain.Affine(np.eye(1), np.array([volumes[0] - volumes[1]]))
        return plain.Chain((scaling, plain.Quadratic(banks[0], banks[1], False), offset))


class DiscriminatoryFilter(BinaryClassifier):
    """The optimal discriminatory filter classifier (ODFC).

    One bank of linear filters passes as much energy of objects as it can for a unit of the
    clutter's, and another does the reverse. The score is the logarithm of their ratio. The
    dissertation only names the method, so this is our reading of it.

    Parameters
    ----------
    n_filters : int
        In each bank.
    ridge : float
        As in `GaussianClassifier`.
    """

    def __init__(self, n_filters: int = 1, ridge: float = 1e-2) -> None:
        self.n_filters = n_filters
        self.ridge = ridge

    def _learn(self, table: Array, is_object: Mask) -> plain.Plain:
        count, scaling = as_count(self.n_filters, "n_filters"), _standardizing(table)
        rows = np.c_[scaling(table), np.ones(len(table))]  # so that a filter has a bias
        objects, clutter = (_moments(rows[side], self.ridge) for side in (is_object, ~is_object))
        banks = []
        for passed, stopped in (objects, clutter), (clutter, objects):
            filters = eigh(passed, stopped)[1][:, -count:]
            banks.append(plain.Affine(filters[:-1], filters[-1]))
        return plain.Chain((scaling, plain.Quadratic(banks[0], banks[1], True)))


class AttractorClassifier(BinaryClassifier):
    """Dobeck's k-nearest-neighbour attractor network, trained in one pass.

    A sample that no attractor of its class covers becomes one: a radial basis function that reaches
    its k-th neighbour. Its confidence is the share of objects among them, with the classes weighted
    equally. The dissertation only outlines the method, so this is our reading of it.

    Parameters
    ----------
    n_neighbors : int
    """

    def __init__(self, n_neighbors: int = 15) -> None:
        self.n_neighbors = n_neighbors

    def _learn(self, table: Array, is_object: Mask) -> plain.Plain:
        k = min(as_count(self.n_neighbors, "n_neighbors") + 1, len(table))
        scaling = _standardizing(table)
        rows = scaling(table)
        distances, neighbors = NearestNeighbors(n_neighbors=k).fit(rows).kneighbors(rows)
        covered, chosen = np.zeros(len(rows), bool), []
        for at, near in enumerate(neighbors[:, : k // 2 + 1]):
            if not covered[at]:
                chosen.append(at)
                covered[near[is_object[near] == is_object[at]]] = True
        count = is_object[neighbors[chosen]].sum(axis=1)
        # One more neighbour, shared as the classes are, keeps confidences off 0 and 1.
        objects, clutter = count / is_object.mean() + 1, (k - count) / (1 - is_object.mean()) + 1
        radii = np.maximum(distances[chosen, -1], 1e-6)
        network = plain.Attractors(rows[chosen], radii, objects / (objects + clutter))
        return plain.Chain((scaling, network))


class SquashingScaler(TransformerMixin, BaseEstimator):
    """Scales each column robustly, and draws in the long tails that counts of pixels have."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns each column's centre and spread."""
        table = checked(self, X, reset=True)
        unit = np.maximum(Spread.of(table).deviation, table.std(axis=0) / 2)
        self.scorer_ = plain.Squash(np.median(table, axis=0), unit)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The scaled rows."""
        table = checked(self, X, reset=False)
        return self.scorer_(table)
