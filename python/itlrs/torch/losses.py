"""The common uses of the measures, as modules whose value is to be minimised."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from itlrs.measures.parzen import LOG_SQRT_4_PI
from itlrs.torch import functional


class _Loss(nn.Module):
    """Holds the measure's options. A `sigma` that is a parameter is learned."""

    sigma: Any

    def __init__(self, sigma: Any = None, **options: Any) -> None:
        super().__init__()
        if isinstance(sigma, Tensor) and not isinstance(sigma, nn.Parameter):
            self.register_buffer("sigma", sigma)
        else:
            self.sigma = sigma
        self.options = options

    def extra_repr(self) -> str:
        settings = {"sigma": self.sigma, **self.options}
        return ", ".join(f"{key}={value!r}" for key, value in settings.items())


class _DependenceLoss(_Loss):
    def __init__(self, sigma: Any = None, *, maximize: bool = True, **options: Any) -> None:
        super().__init__(sigma, **options)
        self.sign = -1.0 if maximize else 1.0


def _rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(1) if tensor.ndim > 2 else tensor


def _errors(output: Tensor, target: Tensor) -> Tensor:
    if output.shape != target.shape and not (
        len(output) == len(target) == output.numel() == target.numel()
    ):
        raise ValueError(
            f"output has shape {tuple(output.shape)}, but target {tuple(target.shape)}"
        )
    dtype = torch.promote_types(torch.promote_types(output.dtype, target.dtype), torch.float32)
    return output.to(dtype) - target.reshape(output.shape).to(dtype)


class ErrorEntropyLoss(_Loss):
    """The `renyi_entropy` of ``output - target``, whose options it takes.

    It ignores the errors' mean, so add their median to the bias after training.

    Examples
    --------
    >>> ErrorEntropyLoss(sigma=1.0)(torch.tensor([1.0, 2.0]), torch.tensor([0.0, 1.0]))
    tensor(1.2655)
    """

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        errors = _rows(_errors(output, target))
        return functional.renyi_entropy(errors, sigma=self.sigma, **self.options)


class CorrentropyLoss(_Loss):
    """1 less the `correntropy` of output and target, element by element, at a kernel height of 1.

    It is like the squared error for errors well below `sigma`, and ignores those far above.

    Examples
    --------
    >>> CorrentropyLoss(sigma=1.0)(torch.tensor([0.0, 1000.0]), torch.zeros(2))
    tensor(0.5000)
    """

    def __init__(self, sigma: float | Tensor = 1.0) -> None:
        if sigma is None or isinstance(sigma, str):
            raise TypeError(f"sigma is {sigma!r}; give the size of an ordinary error")
        super().__init__(sigma)

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        errors = _errors(output, target)
        # In float64, or small errors would round away beside the 1.
        each = errors.flatten().double()
        kernel = functional.correntropy(each, torch.zeros_like(each), sigma=self.sigma)
        loss: Tensor = 1 - kernel * self.sigma * math.exp(LOG_SQRT_4_PI)
        return loss.to(errors.dtype)


class CSDivergenceLoss(_Loss):
    """The `cs_divergence` of two batches, whose options it takes."""

    def forward(self, X: Tensor, Y: Tensor) -> Tensor:
        return functional.cs_divergence(_rows(X), _rows(Y), sigma=self.sigma, **self.options)


class MMDLoss(_Loss):
    """The `squared_mmd` of two batches, whose options it takes."""

    def forward(self, X: Tensor, Y: Tensor) -> Tensor:
        return functional.squared_mmd(_rows(X), _rows(Y), sigma=self.sigma, **self.options)


class HSICLoss(_DependenceLoss):
    """The `hsic` of two variables, as a penalty on dependence, or negated with `maximize`."""

    def __init__(self, sigma: Any = None, *, maximize: bool = False, **options: Any) -> None:
        super().__init__(sigma, maximize=maximize, **options)

    def forward(self, X: Tensor, Y: Tensor) -> Tensor:
        return self.sign * functional.hsic(_rows(X), _rows(Y), sigma=self.sigma, **self.options)


class QMILoss(_DependenceLoss):
    """The `qmi` of two variables, negated unless ``maximize=False``."""

    def forward(self, X: Tensor, Y: Tensor) -> Tensor:
        return self.sign * functional.qmi(_rows(X), _rows(Y), sigma=self.sigma, **self.options)


class ClassMILoss(_DependenceLoss):
    """The `class_mutual_information` of features and labels, negated unless ``maximize=False``."""

    def forward(self, X: Tensor, labels: Tensor) -> Tensor:
        options = {"sigma": self.sigma, **self.options}
        return self.sign * functional.class_mutual_information(_rows(X), labels, **options)
