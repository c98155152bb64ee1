"""What `itlrs.train` minimises. A measure that is to be maximised has its sign flipped here.

The criteria that use a kernel share two settings.

sigma : float, array-like or KernelRule, optional
    A fixed kernel size, or a rule from `itlrs.kernel_rules`. The default follows the spread.
tolerance : float, optional
    As in `itlrs.gauss_sums`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.inputs import Array, as_number, as_sizes, require_choice
from itlrs.kernel_rules import KernelRule, Proportional
from itlrs.measures.correntropy import matched
from itlrs.measures.dependence import class_information, information, of_kind
from itlrs.measures.differentiable import Evaluation, Wanted
from itlrs.measures.entropy import entropy
from itlrs.measures.parzen import Parzen, scaled
from itlrs.measures.spread import Spread, default_factor
from itlrs.measures.uniformity import Region, as_box, squared_error
from itlrs.optim.surface import TOLERATED_RISE
from itlrs.sums import Solver

#: From the outputs and the kernel size to the value, and its gradient by the outputs.
Loss: TypeAlias = Callable[[Array, Array], tuple[float, Array]]
Takes: TypeAlias = Literal["nothing", "targets", "errors", "labels"]
InformationKind: TypeAlias = Literal["cs", "ed", "shannon"]

#: Training needs each density to fewer digits than a measure reports: see `Solver.slack`.
SLACK = 1e7


class Criterion(ABC):
    """To add a criterion, define `bind`, and try it with `itlrs.check_gradient`."""

    #: What `y` is to it. "errors" are targets that the outputs are subtracted from.
    takes: ClassVar[Takes] = "nothing"

    @abstractmethod
    def bind(self, batch: Batch) -> Loss:
        """The loss on one batch. Whatever does not depend on the outputs belongs in here."""

    @property
    def rule(self) -> KernelRule | None:
        """What moves the kernel size between epochs, if anything does."""
        return None

    def kernel_size(self, batch: Batch, outputs: Array, progress: float) -> Array:
        """The size that the loss is given until the next epoch. Empty if it needs none."""
        return np.empty(0)

    def tolerated_rise(self, value: float, batch: Batch) -> float:
        """By how much a step may raise the loss before it counts as diverging (5-19)."""
        return TOLERATED_RISE * abs(value)

    def curvature(self, batch: Batch) -> float:
        """The factor from ``J.T @ J`` to the loss's Hessian, where that is known."""
        return 1.0

    def offset(self, batch: Batch, outputs: Array) -> Array:
        """What to add to the outputs after training, for a loss that cannot see a shift."""
        return np.zeros(outputs.shape[1])


@dataclass(frozen=True, kw_only=True)
class KernelCriterion(Criterion):
    sigma: ArrayLike | KernelRule | None = None
    tolerance: float | None = None

    default_rule: ClassVar[KernelRule] = Proportional()

    @property
    def rule(self) -> KernelRule | None:
        if self.sigma is None:
            return self.default_rule
        return self.sigma if isinstance(self.sigma, KernelRule) else None

    def kernel_size(self, batch: Batch, outputs: Array, progress: float) -> Array:
        if self.rule is None:
            return as_sizes(self.sigma, outputs.shape[1], "sigma")  # type: ignore[arg-type]
        return self.rule.size(self._under_kernel(batch, outputs), batch.shares, progress)

    def _under_kernel(self, batch: Batch, outputs: Array) -> Array:
        return outputs

    def _estimator(self, batch: Batch) -> Callable[[Array, Array], Parzen]:
        solver = Solver.checked("auto", self.tolerance, False)._replace(slack=SLACK)
        return lambda points, sigma: Parzen(points, sigma, batch.shares, solver)


def _signed(sign: float, evaluation: Evaluation) -> tuple[float, Array]:
    value, gradients = evaluation
    return (value, gradients[0]) if sign > 0 else (-value, -gradients[0])


def _errors(batch: Batch, outputs: Array) -> Array:
    assert batch.targets is not None
    return outputs - batch.targets


@dataclass(frozen=True, kw_only=True)
class MinEntropy(KernelCriterion):
    """Minimises the outputs' `renyi_entropy` of order `alpha`. The map must keep their scale."""

    alpha: float = 2
    _sign: ClassVar[float] = 1

    def bind(self, batch: Batch) -> Loss:
        estimate, alpha = self._estimator(batch), as_number(self.alpha, "alpha", 0)

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            parzen = estimate(self._under_kernel(batch, outputs), sigma)
            return _signed(self._sign, entropy(parzen, alpha, True, True))

        return loss

    def tolerated_rise(self, value: float, batch: Batch) -> float:
        """A share of the entropy's whole range (5-23), since its zero means nothing."""
        return TOLERATED_RISE * math.log(len(batch.inputs))


class MaxEntropy(MinEntropy):
    """Maximises the outputs' `renyi_entropy` of order `alpha`. The map must keep them bounded."""

    _sign = -1


class MinErrorEntropy(MinEntropy):
    """Minimises the `renyi_entropy` of ``outputs - y``.

    Entropy cannot see a shift, so afterwards the errors' mean, outliers aside, is taken off.
    """

    takes = "errors"
    # Silverman's size suits a density. A fit is more efficient with a wider one.
    default_rule = Proportional(0.7)

    def _under_kernel(self, batch: Batch, outputs: Array) -> Array:
        return _errors(batch, outputs)

    def offset(self, batch: Batch, outputs: Array) -> Array:
        errors = _errors(batch, outputs)
        weights = Spread.of(errors).inliers.T * (1.0 if batch.shares is None else batch.shares)
        return np.asarray(-np.average(errors, axis=0, weights=weights))


class MaxCorrentropy(KernelCriterion):
    """Maximises the `correntropy` of the outputs and `y`, which gives up on gross errors."""

    takes = "errors"
    default_rule = Proportional(1.0)

    def kernel_size(self, batch: Batch, outputs: Array, progress: float) -> Array:
        # The kernel sits at an error of 0, so it is the spread about 0 that counts.
        twice = batch.take(np.tile(np.arange(len(outputs)), 2))
        errors = _errors(batch, outputs)
        return super().kernel_size(twice, np.concatenate([errors, -errors]), progress)

    def bind(self, batch: Batch) -> Loss:
        estimate, targets = self._estimator(batch), batch.targets
        assert targets is not None

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            ours, theirs = estimate(outputs, sigma), estimate(targets, sigma)
            return _signed(-1, scaled(matched(ours, theirs), ours.log_height))

        return loss


@dataclass(frozen=True, kw_only=True)
class MinIntegratedSquaredError(KernelCriterion):
    """Fisher's criterion: minimises the outputs' `integrated_squared_error` to a uniform `box`."""

    box: ArrayLike = (-1.0, 1.0)
    region: Region = "box"

    def bind(self, batch: Batch) -> Loss:
        require_choice(self.region, "region", get_args(Region))
        estimate = self._estimator(batch)
        return lambda outputs, sigma: _signed(
            1,
            squared_error(
                estimate(outputs, sigma), as_box(self.box, len(sigma)), self.region, True
            ),
        )


@dataclass(frozen=True)
class MinSquaredError(Criterion):
    """Minimises the mean over the samples of ``|outputs - y|**2``, for comparison."""

    takes = "errors"

    def bind(self, batch: Batch) -> Loss:
        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            errors = _errors(batch, outputs)
            weighted = errors * (1 / len(errors) if batch.shares is None else batch.shares)
            return float((weighted * errors).sum()), 2 * weighted

        return loss

    def curvature(self, batch: Batch) -> float:
        return 2 / len(batch.inputs)


@dataclass(frozen=True, kw_only=True)
class InformationCriterion(KernelCriterion):
    """What the criteria of mutual information share.

    kind : {"cs", "ed", "shannon"}
        Either kind of `qmi`, or `mutual_information`, which is maximised without self-pairs.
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
        if not self._is_standardized:
            return plain

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            standard, deviation, shares = _standardized(batch, outputs)
            value, gradient = plain(standard, sigma)
            gradient -= shares[:, None] * standard * np.einsum("ij,ij->j", gradient, standard)
            return value, gradient / deviation

        return loss

    @abstractmethod
    def _bind_plain(self, batch: Batch) -> Loss: ...

    @property
    def _is_standardized(self) -> bool:
        return self.standardize and (self.sigma is None or isinstance(self.sigma, KernelRule))

    def _under_kernel(self, batch: Batch, outputs: Array) -> Array:
        return _standardized(batch, outputs)[0] if self._is_standardized else outputs

    def _factor(self, batch: Batch, n_outputs: int) -> float:
        return default_factor(max(len(batch.inputs), 2), n_outputs, n_outputs)

    def _between(self, estimates: list[Parzen], self_pairs: bool, wanted: Wanted) -> Evaluation:
        if self.kind == "shannon":
            return information(estimates, 1, self_pairs, wanted)
        return of_kind(estimates, None, self.kind, wanted)


def _standardized(batch: Batch, outputs: Array) -> tuple[Array, Array, Array]:
    """The outputs with mean 0 and deviation 1, their deviations, and the shares of the rows."""
    shares = np.full(len(outputs), 1 / len(outputs)) if batch.shares is None else batch.shares[:, 0]
    centred = outputs - outputs[0]
    centred -= shares @ centred
    deviation = np.sqrt(shares @ (centred * centred))
    deviation[deviation == 0] = 1
    centred /= deviation
    return centred, deviation, shares


class MinQMI(InformationCriterion):
    """Minimises the mutual information between the outputs, to make them independent."""

    def _bind_plain(self, batch: Batch) -> Loss:
        estimate = self._estimator(batch)

        def loss(outputs: Array, sigma: Array) -> tuple[float, Array]:
            if len(sigma) < 2:
                raise ValueError("MinQMI compares outputs, but the map has one; set n_outputs")
            columns = range(len(sigma))
            estimates = [estimate(outputs[:, [at]], sigma[[at]]) for at in columns]
            value, gradients = self._between(estimates, True, columns)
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
            spread = Spread.of(other, batch.shares)
            n = spread.n_varying
            size = spread.sigma(default_factor(spread.n_effective, n, n + 1, 2))
        fixed = estimate(other, as_sizes(size, other.shape[1], "target_sigma"))
        return lambda outputs, sigma: _signed(
            -1, self._between([estimate(outputs, sigma), fixed], False, (0,))
        )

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
        estimate, labels = self._estimator(batch), batch.labels
        if labels.max() >= len(labels):  # a batch's codes must be below its own size
            labels = np.unique(labels, return_inverse=True)[1].astype(np.uintp)
        if self.kind != "shannon":
            return lambda y, sigma: _signed(
                -1, of_kind([estimate(y, sigma)], labels, self.kind, (0,))
            )
        if np.bincount(labels.view(np.intp)).max() < 2:  # as in a small batch, by chance
            return lambda y, sigma: (0.0, np.zeros_like(y))
        return lambda y, sigma: _signed(
            -1, class_information(estimate(y, sigma), labels, 1, False, True)
        )
