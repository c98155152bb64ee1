"""Linear projection that keeps the most information about the classes (chapter 8's LQMIC)."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from itlrs.inputs import Array, Indices, Seed, as_count, as_generator, as_labels, require_choice
from itlrs.measures.parzen import Parzen
from itlrs.measures.quadratic import KINDS, quadratic
from itlrs.measures.spread import Spread, silverman_factor
from itlrs.sums import Solver


class MIProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The linear projection with the highest quadratic mutual information with the labels."""

    def __init__(
        self,
        n_components: int = 2,
        *,
        criterion: str = "cs",
        max_iter: int = 200,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.criterion = criterion
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, y = validate_data(self, X, y, dtype=np.float64)
        require_choice(self.criterion, "criterion", KINDS)
        k = as_count(self.n_components, "n_components", 1, table.shape[1])
        labels = as_labels(y, len(table), "y")
        generator = as_generator(self.random_state)
        self.mean_ = table.mean(axis=0)
        scale = Spread.of(table).deviation
        z = (table - self.mean_) / scale
        values, vectors = np.linalg.eigh(z.T @ z / len(z))
        whitening = vectors / np.sqrt(values + z.shape[1] / len(z))
        z = z @ whitening
        shares = 1 / np.bincount(labels.view(np.intp))[labels, None]
        shares /= shares.sum()
        sigma = np.full(k, 0.7 * silverman_factor(min(len(z), 2000), k))

        def loss(flat: Array) -> tuple[float, Array]:
            q, r = np.linalg.qr(flat.reshape(-1, k))
            parzen = Parzen(z @ q, sigma, shares, Solver())
            value, gradients = quadratic([parzen], labels, self.criterion, (0,))
            pull = z.T @ gradients[0]
            return -value, -((pull - q @ (q.T @ pull)) @ np.linalg.inv(r).T).ravel()

        starts = [_between(z, labels)[:, :k], np.eye(len(values))[:, ::-1][:, :k]]
        starts.append(generator.normal(size=starts[0].shape))
        options = {"maxiter": as_count(self.max_iter, "max_iter"), "ftol": 1e-6}
        runs = [
            minimize(loss, s.ravel(), jac=True, method="L-BFGS-B", options=options) for s in starts
        ]
        best = min(runs, key=lambda run: run.fun)
        if best.status == 1:
            warnings.warn("no convergence; raise max_iter", ConvergenceWarning, stacklevel=2)
        self.components_ = (whitening @ np.linalg.qr(best.x.reshape(-1, k))[0]).T / scale
        self.n_iter_ = best.nit
        self._n_features_out = k
        return self

    def transform(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return (
            validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        ) @ self.components_.T


def _between(z: Array, labels: Indices) -> Array:
    means = np.array([z[labels == code].mean(axis=0) for code in np.unique(labels)])
    return np.linalg.eigh(means.T @ means)[1][:, ::-1]
