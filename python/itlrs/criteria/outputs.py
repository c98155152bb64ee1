"""Criteria of the outputs alone, or of their errors."""

import math
from dataclasses import dataclass
from typing import ClassVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from itlrs.batches import Batch
from itlrs.criteria.base import Criterion, KernelCriterion, Loss, signed
from itlrs.inputs import Array, as_number, require_choice
from itlrs.kernel_rules import Proportional
from itlrs.measures.correntropy import matched
from itlrs.measures.entropy import entropy
from itlrs.measures.parzen import scaled
from itlrs.measures.spread import Spread
from itlrs.measures.uniformity import Region, as_box, squared_error
from itlrs.optim.surface import TOLERATED_RISE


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
            return signed(self._sign, entropy(parzen, alpha, True, True))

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
            return signed(-1, scaled(matched(ours, theirs), ours.log_height))

        return loss


@dataclass(frozen=True, kw_only=True)
class MinIntegratedSquaredError(KernelCriterion):
    """Fisher's criterion: minimises the outputs' `integrated_squared_error` to a uniform `box`."""

    box: ArrayLike = (-1.0, 1.0)
    region: Region = "box"

    def bind(self, batch: Batch) -> Loss:
        require_choice(self.region, "region", get_args(Region))
        estimate = self._estimator(batch)
        return lambda outputs, sigma: signed(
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
