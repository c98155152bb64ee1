"""What a criterion is, and what those with a kernel share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.inputs import Array, as_sizes
from itlrs.kernel_rules import KernelRule, Proportional
from itlrs.measures.differentiable import Evaluation
from itlrs.measures.parzen import Parzen
from itlrs.optim.surface import TOLERATED_RISE
from itlrs.sums import Solver

#: From the outputs and the kernel size to the value, and its gradient by the outputs.
Loss: TypeAlias = Callable[[Array, Array], tuple[float, Array]]
Takes: TypeAlias = Literal["nothing", "targets", "errors", "labels"]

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


def signed(sign: float, evaluation: Evaluation) -> tuple[float, Array]:
    value, gradients = evaluation
    return (value, gradients[0]) if sign > 0 else (-value, -gradients[0])
