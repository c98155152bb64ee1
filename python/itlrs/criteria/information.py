"""Criteria of mutual information."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.criteria.base import KernelCriterion, Loss, Takes, signed
from itlrs.inputs import Array, as_numbers, as_sizes, renumbered, require_choice
from itlrs.kernel_rules import KernelRule
from itlrs.measures.dependence import information, of_kind
from itlrs.measures.entropy import smoothed_entropy
from itlrs.measures.parzen import Parzen, scaled
from itlrs.measures.relevance import Target, relevance, target_size
from itlrs.measures.spread import default_factor

InformationKind: TypeAlias = Literal["cs", "ed", "shannon"]


@dataclass(frozen=True, kw_only=True)
class InformationCriterion(KernelCriterion):
    """What the criteria of mutual information share.

    kind : {"cs", "ed", "shannon"}
        Either kind of `qmi`, or `mutual_information`, which is maximised without self-pairs and
        with a little smoothing.
    standardize : bool
        Unless `sigma` is a fixed size, whether to measure the outputs in their own standard
        deviations, which `sigma` is then in too. Otherwise a map can raise the information by
        growing, and the kernel chases it.
    """

    kind: InformationKind = "cs"
    standardize: bool = True

    def __post_init__(self) -> None:
        require_choice(self.kind, "kind", get_args(InformationKind))

    @property
    def rule(self) -> KernelRule | None:
        return None if self.sigma is None and self.standardize else super().rule

    def kernel_size(self, batch: Batch, outputs: Array, progress: float) -> Array:
        if self.sigma is None and self.standardize:
            return np.full(outputs.shape[1], self._factor(batch, outputs.shape[1]))
        return super().kernel_size(batch, outputs, progress)

    def bind(self, batch: Batch) -> Loss:
        plain = self._bind_plain(batch)
        return _on_standardized(plain, batch) if self._is_standardized else plain

    @abstractmethod
    def _bind_plain(self, batch: Batch) -> Loss: ...

    @property
    def _is_standardized(self) -> bool:
        return self.standardize and (self.sigma is None or isinstance(self.sigma, KernelRule))

    def _under_kernel(self, batch: Batch, outputs: Array) -> Array:
        return _standardized(batch, outputs)[0] if self._is_standardized else outputs

    def _factor(self, batch: Batch, n_outputs: int) -> float:
        return default_factor(max(len(batch.inputs), 2), n_outputs, n_outputs)


def _standardized(batch: Batch, outputs: Array) -> tuple[Array, Array, Array]:
    """The outputs with mean 0 and deviation 1, their deviations, and the shares of the rows."""
    shares = np.full(len(outputs), 1 / len(outputs)) if batch.shares is None else batch.shares[:, 0]
    centred = outputs - outputs[0]
    centred -= shares @ centred
    deviation = np.sqrt(shares @ (centred * centred))
    deviation[deviation == 0] = 1
    centred /= deviation
    return centred, deviation, shares


def _on_standardized(plain: Loss, batch: Batch) -> Loss:
    """`plain` of the standardised outputs."""

    def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
        standard, deviation, shares = _standardized(batch, outputs)
        value, gradient = plain(standard, sigma)
        radial = np.einsum("ij,ij->j", gradient, standard)
        gradient -= shares[:, None] * (standard * radial + np.einsum("ij->j", gradient))
        return value, gradient / deviation

    return loss


class MinQMI(InformationCriterion):
    """Minimises the mutual information between the outputs, to make them independent."""

    def _bind_plain(self, batch: Batch) -> Loss:
        estimate = self._estimator(batch)

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            if len(sigma) < 2:
                raise ValueError("MinQMI compares outputs, but the map has one; set n_outputs")
            columns = range(len(sigma))
            estimates = [estimate(outputs[:, [at]], sigma[[at]]) for at in columns]
            if self.kind == "shannon":
                value, gradients = information(estimates, 1, True, columns)
            else:
                value, gradients = of_kind(estimates, None, self.kind, columns)
            return value, np.concatenate([gradients[at] for at in columns], axis=1)

        return loss


@dataclass(frozen=True, kw_only=True)
class MaxQMI(InformationCriterion):
    """Information filtering: maximises the mutual information of the outputs and `y`.

    `target_sigma` is the kernel size of `y`. By default it is `sigma` if that is one number, and
    otherwise follows `itlrs.kernel_size`.
    """

    target_sigma: ArrayLike | None = None
    takes: ClassVar[Takes] = "targets"

    def _bind_plain(self, batch: Batch) -> Loss:
        estimate, other = self._estimator(batch), self._other(batch)
        size = self.target_sigma
        if size is None and isinstance(self.sigma, int | float | np.number):
            size = self.sigma
        elif size is None:
            size = target_size(other, batch.shares)
        fixed = estimate(other, as_sizes(size, other.shape[1], "target_sigma"))
        return _maximizing(estimate, fixed, self.kind)

    def _other(self, batch: Batch) -> Array:
        assert batch.targets is not None
        return batch.targets

    def _factor(self, batch: Batch, n_outputs: int) -> float:
        return default_factor(max(len(batch.inputs), 2), n_outputs, n_outputs + 1, 2)


class InfoMax(MaxQMI):
    """Maximises the mutual information of the outputs and the inputs, as the map receives them."""

    takes = "nothing"

    def _other(self, batch: Batch) -> Array:
        return batch.inputs


class MaxClassQMI(InformationCriterion):
    """Class information filtering: maximises the mutual information of the outputs and labels."""

    takes = "labels"

    def _bind_plain(self, batch: Batch) -> Loss:
        assert batch.labels is not None
        labels = batch.labels
        if labels.max() >= len(labels):  # a batch's codes must be below its own size
            labels = renumbered(labels)
        return _maximizing(self._estimator(batch), labels, self.kind)


def _maximizing(estimate: Callable[[Array, Array], Parzen], target: Target, kind: str) -> Loss:
    def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
        parzen = estimate(outputs, sigma)
        evaluation = relevance(parzen, target, kind, True)
        if kind == "ed":
            other = target.log_height if isinstance(target, Parzen) else 0
            evaluation = scaled(evaluation, parzen.log_height + other)
        return signed(-1, evaluation)

    return loss


@dataclass(frozen=True, kw_only=True)
class MinMarginalEntropy(KernelCriterion):
    """Minimises the outputs' entropies, less half the log determinant of their covariance.

    For a square linear map that is the outputs' mutual information up to a constant, with no
    joint density to estimate. `sigma` is in each output's own standard deviations.

    `compression` c, one number or one for each output, takes each entropy through
    ``asinh(c * y) / c``. That widens the kernel in heavy tails, where samples are few.
    """

    compression: ArrayLike = 0.0

    def _under_kernel(self, batch: Batch, outputs: Array) -> Array:
        return _standardized(batch, outputs)[0]

    def bind(self, batch: Batch) -> Loss:
        estimate, compression = (
            self._estimator(batch),
            as_numbers(self.compression, "compression")[0],
        )
        share = 1 / len(batch.inputs) if batch.shares is None else batch.shares

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            correlation = outputs.T @ (outputs * share)
            sign, log_determinant = np.linalg.slogdet(correlation)
            if sign <= 0:
                return math.inf, np.zeros_like(outputs)
            value, gradient = -log_determinant / 2, outputs @ np.linalg.inv(correlation) * -share
            for at, strength in enumerate(np.broadcast_to(compression, len(sigma)).tolist()):
                column = outputs[:, [at]]
                parzen = estimate(compressed(column, strength), sigma[[at]])
                part, slopes = smoothed_entropy(parzen)
                stretch = 1 + np.square(strength * column)
                value += part + parzen.mean(np.log(stretch)) / 2
                pull = slopes[0] / np.sqrt(stretch) + share * strength**2 * column / stretch
                gradient[:, at] += pull[:, 0]
            return value, gradient

        return _on_standardized(loss, batch)


def compressed(values: Array, strength: float) -> Array:
    return np.arcsinh(strength * values) / strength if strength else values
